"""The HTML pages that users open."""

from functools import cache, partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from eigenage.store.files import replacing


def write_page(path: Path, template: str, **values: object) -> None:
    """Every value is escaped, so users' text stays text."""
    page = _templates().get_template(template).render(values)
    with replacing(path) as unfinished:
        unfinished.write_text(page, encoding="utf-8", errors="backslashreplace")


@cache
def _templates() -> Environment:
    loader = PackageLoader("eigenage")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.filters |= {
        "whole": "{:,}".format,
        "number": _number,
        "signed": partial(_number, sign="+"),
        "percent": lambda share: "" if share is None else f"{share:.0%}",
        "p_value": lambda p: "p < 0.001" if p < 0.001 else f"p = {p:.2g}",
    }
    return pages


def _number(value: float | None, digits: int = 2, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}z.{digits}f}"
