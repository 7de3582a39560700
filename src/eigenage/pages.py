"""The HTML pages that users open."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from eigenage.storage import replacing


def write_page(path: Path, template: str, **values: object) -> None:
    """Every value is escaped, so users' text stays text."""
    page = _templates().get_template(template).render(values)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="backslashreplace")


@cache
def _templates() -> Environment:
    loader = PackageLoader("eigenage")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
