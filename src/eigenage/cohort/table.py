"""A subject table: one row a scan."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import get_args

from eigenage.cohort.cells import Table, column_name
from eigenage.cohort.patterns import PathPattern
from eigenage.cohort.scan import IDENTITY_COLUMNS, Identity, Row
from eigenage.cohort.source import Source
from eigenage.cohort.values import (
    Values,
    check_fits_header,
    given,
    group_in,
    parse_age,
    scan_row,
    unit_in,
    users_path,
)
from eigenage.config import Column, InputSettings
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.preprocessing import ScanKind

MAP_IT = "Name yours under inputs.columns in the config, or with `init --column {}=HEADER`."


def our_records(table: Table, inputs: InputSettings) -> Iterator[tuple[int, dict[str, str]]]:
    """The table's records, with the mapped columns under our names too."""
    theirs = {ours: column_name(header) for ours, header in inputs.columns.items()}
    for ours, header in theirs.items():
        if header not in table.header:
            raise table.lacks(f"a column named {header}", f"Correct inputs.columns.{ours}.")
    if "session_id" in table.header and "session" not in table.header:  # as BIDS names it
        theirs.setdefault("session", "session_id")
    table.check_unique([theirs.get(ours, ours) for ours in get_args(Column)])
    for line, values in table.records():
        yield line, values | {ours: values.get(header, "") for ours, header in theirs.items()}


def table_rows(table: Table, inputs: InputSettings, config_folder: Path) -> Iterator[Row]:
    """Every row, in the table's order."""
    columns = {*table.header, *inputs.columns}
    if "age" not in columns and inputs.is_for_training:
        raise table.lacks("a column named age", MAP_IT.format("age"))
    _check_in_years(unit_in(inputs.columns.get("age", "")), table)
    finders = _image_finders(table, columns, inputs, config_folder)
    for line, values in our_records(table, inputs):
        age = values.get("age", "")
        identity = Identity(*(given(values, column) for column in IDENTITY_COLUMNS))
        if not re.search(r"\d", age):  # it may be a row of units or descriptions
            _check_in_years(unit_in(age), table)
        if _is_about_nobody(identity, values):
            continue
        try:
            check_fits_header(values)
            if not identity.participant_id:
                raise UnusableScanError("no participant_id")
            if inputs.is_for_training:
                parse_age(age)  # of two faults, the age's is named
            source = _source(values, finders, table.path.parent)
            yield scan_row(line, identity, partial(parse_age, age), source, values, inputs)
        except UnusableScanError as error:
            yield Row(line, identity, reason=str(error), group=group_in(values))


def _is_about_nobody(identity: Identity, values: Values) -> bool:
    """A row of units, of totals, or of a Markdown table's punctuation."""
    if identity.participant_id:
        is_label = re.fullmatch(r"(grand )?totals?:?|sum|mean|average|[-:]+|```.*", identity.person)
    else:
        is_label = re.fullmatch(r"\D*", values.get("age", ""))
    return bool(is_label) and not re.search(r"\w", given(values, "t1") + given(values, "gm"))


def _check_in_years(unit: str | None, table: Table) -> None:
    if unit not in (None, "year"):
        raise EigenageError(f"{table.path} gives ages in {unit}s. Convert them to years.")


def _image_finders(
    table: Table, columns: set[str], inputs: InputSettings, config_folder: Path
) -> dict[ScanKind, PathPattern | None]:
    """For each kind of image on offer, a ready map first: its pattern, or None for its column."""
    patterns: dict[ScanKind, str | None] = {"gm": inputs.gm_pattern, "t1": inputs.t1_pattern}
    finders = {
        kind: PathPattern(pattern, config_folder) if pattern else None
        for kind, pattern in patterns.items()
        if (pattern or kind in columns) and (kind == "t1" or inputs.ready_maps)
    }
    if not finders:
        raise table.lacks(
            "a column of image paths, named t1" + " or gm" * inputs.ready_maps,
            f"{MAP_IT.format('t1')} Or give a pattern, as inputs.t1_pattern or with "
            "`init --t1-pattern 't1/{participant_id}.nii.gz'`.",
        )
    for column in (column for each in finders.values() if each for column in each.columns):
        if column not in columns:
            raise table.lacks(f"a column named {column}", "Correct the pattern of image paths.")
    return finders


def _source(values: Values, finders: Mapping[ScanKind, PathPattern | None], folder: Path) -> Source:
    for kind, pattern in finders.items():
        if pattern:
            path = pattern.path(values)
            if kind == "t1" or "t1" not in finders or path.exists():
                return Source(path, kind)
        elif written := given(values, kind):
            return Source(users_path(written, folder), kind)
    raise UnusableScanError("no image path")
