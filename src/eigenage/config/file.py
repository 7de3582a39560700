"""Reading and writing a config file, and saying what is wrong with it."""

import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from eigenage.config.section import Section
from eigenage.config.settings import Config
from eigenage.errors import EigenageError


class _UniqueKeyLoader(yaml.SafeLoader):
    """YAML itself keeps the last of two equal keys, and drops the other without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                raise ValueError(f"line {key.start_mark.line + 1} sets '{key.value}' a second time")
        return super().construct_mapping(node, deep)


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a YAML file, not yet checked."""
    try:
        settings = yaml.load(path.read_text("utf-8"), _UniqueKeyLoader)
    except OSError as error:
        raise EigenageError(f"can't read {path}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise EigenageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise EigenageError(f"{path} must hold settings, such as `subjects: subjects.tsv`")
    return settings


def check_config(settings: Mapping[str, Any], path: Path) -> Config:
    """Check the settings that came from the file at `path`."""
    return checked(Config, settings, str(path))


def checked[S: Section](section: type[S], settings: Mapping[str, Any], origin: str) -> S:
    try:
        return section.model_validate(settings)
    except ValidationError as error:
        raise EigenageError(f"{origin}: {_explain(error)}") from None


def _explain(error: ValidationError) -> str:
    """The first faulty setting, with each form that it could have taken."""
    keys = {key for section in Section.__subclasses__() for key in section.model_fields}
    faults: dict[str, list[str]] = {}
    for fault in error.errors():
        where = ".".join(str(part) for part in fault["loc"] if part in keys)
        message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        faults.setdefault(where, []).append(message.replace("Field required", "is required"))
    where, messages = next(iter(faults.items()))
    explanation = ", or ".join(dict.fromkeys(messages))
    return f"{where}: {explanation}" if where else explanation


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
