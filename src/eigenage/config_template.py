"""A config file in which every setting stands under its description."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from eigenage.config import Config, Section


def commented_config(chosen: Mapping[str, Any]) -> str:
    """The chosen settings, and the defaults of the others."""
    return "\n\n".join(_entries(Config, chosen)) + "\n"


def _entries(section: type[Section], chosen: Mapping[str, Any]) -> Iterator[str]:
    for key, field in section.model_fields.items():
        lines = textwrap.wrap(field.description or "", width=94, break_on_hyphens=False)
        comment = textwrap.indent("\n".join(lines), "# ")
        if isinstance(field.default, Section):
            inner = "\n".join(_entries(type(field.default), chosen.get(key, {})))
            yield f"{comment}\n{key}:\n{textwrap.indent(inner, '  ')}"
        else:
            value = chosen.get(key, field.default)
            flow = None if isinstance(value, list | tuple | dict) else False
            setting = yaml.safe_dump(
                {key: value}, default_flow_style=flow, allow_unicode=True, width=96
            )
            yield f"{comment}\n{setting.rstrip()}"
