"""What a table's cells mean."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from math import nan
from pathlib import Path

lazy from dateutil import parser

from eigenage.cohort.designs import SETS
from eigenage.cohort.scan import Identity, Row, Scan
from eigenage.cohort.source import Source
from eigenage.cohort.tables.cells import SPILLED
from eigenage.config.settings import InputSettings
from eigenage.errors import UnusableScanError

MISSING = {"", "n/a", "#n/a", "na", "nan", "null"}
SEXES = {word: sex for sex in ("female", "male") for word in (sex, sex[0])}

Values = Mapping[str, str]  # a line's cells, by column


def given(values: Values, column: str) -> str:
    value = values.get(column, "")
    return "" if value.lower() in MISSING else value


def users_path(written: str | Path, folder: Path) -> Path:
    """A path as written in a file that lies in `folder`."""
    return folder / os.path.expanduser(written)  # noqa: PTH111 (Path's own raises for ~unknown)


def check_fits_header(values: Values) -> None:
    if values.get(SPILLED):
        raise UnusableScanError("more cells than columns: is a separator inside a value?")


def parse_date(text: str) -> date:
    """Raises a ValueError unless the text can mean only one day."""
    with suppress(ValueError):
        return date.fromisoformat(text[:10])
    could_start_with_day = not text[:4].isdigit()
    must_start_with_day = could_start_with_day and "." in text
    # Whatever the text leaves open makes the two readings differ.
    one = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=could_start_with_day)
    if one != parser.parse(text, default=datetime(2001, 2, 2), dayfirst=must_start_with_day):
        raise ValueError(text)
    return one.date()


def scan_row(
    line: int | None,
    identity: Identity,
    age: Callable[[], float],
    source: Source,
    values: Values,
    inputs: InputSettings,
) -> Row:
    """A scan to predict does without an age; the row then says why it has none."""
    sex, site = SEXES.get(given(values, "sex").lower(), given(values, "sex")), given(values, "site")
    group, split, years, reason = group_in(values), None, nan, ""
    try:
        split = _split(values) if inputs.is_for_training else None
        years = age()
    except UnusableScanError as error:
        if inputs.is_for_training:
            return Row(line, identity, reason=str(error), group=group)
        reason = "" if str(error) == "no age" else str(error)
    scan = Scan(identity, years, source, split, sex, site, group)
    return Row(line, identity, scan, reason, group=group)


def group_in(values: Values) -> str | None:
    return given(values, "group") if "group" in values else None


def _split(values: Values) -> str | None:
    """Empty only where there are groups: those outside the control group need none."""
    if "split" not in values:
        return None
    split = given(values, "split").lower()
    if split not in SETS and (split or "group" not in values):
        raise UnusableScanError(
            f"unknown split: {values['split']!r} is not train, validation or test"
        )
    return split
