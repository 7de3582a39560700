"""A subject table: one row a scan."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from eigenage.cohort.scan import IDENTITY_COLUMNS, Identity, Row
from eigenage.cohort.source import Source
from eigenage.cohort.tables.ages import check_is_in_years, parse_age
from eigenage.cohort.tables.cells import Table
from eigenage.cohort.tables.columns import MAP_IT, Columns
from eigenage.cohort.tables.patterns import PathPattern
from eigenage.cohort.tables.values import (
    Values,
    check_fits_header,
    given,
    group_in,
    scan_row,
    users_path,
)
from eigenage.config.preprocessing import ScanKind
from eigenage.config.settings import InputSettings
from eigenage.errors import UnusableScanError

PUNCTUATION = re.compile(r"[-:]+|```.*")  # of a Markdown table
# A cell that describes the age column, as `Age in months` does and `six months` does not.
DESCRIPTION = re.compile(r"\W*(age|in|months?|mos?|weeks?|days?)\b\D*", re.IGNORECASE)
TOTAL = re.compile(r"(grand )?totals?:?|sum|mean|average")

Finders = Mapping[ScanKind, PathPattern | None]


def table_rows(
    table: Table, columns: Columns, inputs: InputSettings, config_folder: Path
) -> Iterator[Row]:
    """Every row, in the table's order."""
    if not inputs.age_unit:
        check_is_in_years(inputs.columns.get("age", ""), table.path)
    records = columns.records(table)
    columns.require(table.path, *["age"] * inputs.is_for_training)
    finders = _image_finders(table, {*table.header, *columns.used.values()}, inputs, config_folder)
    for column in (column for each in finders.values() if each for column in each.columns):
        if column in table.header:
            columns.use(column, "part of a path")
    for line, values in records:
        identity = Identity(*(given(values, column) for column in IDENTITY_COLUMNS))
        age = partial(parse_age, given(values, "age"), inputs.age_unit or "years")
        if not inputs.age_unit and DESCRIPTION.fullmatch(values.get("age", "")):
            check_is_in_years(values["age"], table.path)
        if _is_about_nobody(identity, values):
            continue
        try:
            check_fits_header(values)
            if not identity.participant_id:
                raise UnusableScanError("no participant_id")
            if _is_a_total(identity, values, finders, table.path.parent):
                if any(finders.values()):  # it could also be a person whose file is missing
                    reason = "taken for a row of totals: no image fits the pattern"
                    yield Row(line, identity, reason=reason, is_counted=False)
                continue
            if inputs.is_for_training:
                age()  # of two faults, the age's is named
            source = _source(values, finders, table.path.parent)
            yield scan_row(line, identity, age, source, values, inputs)
        except UnusableScanError as error:
            yield Row(line, identity, reason=str(error), group=group_in(values))


def _is_about_nobody(identity: Identity, values: Values) -> bool:
    """A row of units, or of punctuation."""
    if identity.participant_id:
        is_label = PUNCTUATION.fullmatch(identity.person)
    else:
        is_label = re.fullmatch(r"\D*", values.get("age", ""))
    return bool(is_label) and not _names_an_image(values)


def _is_a_total(identity: Identity, values: Values, finders: Finders, folder: Path) -> bool:
    """Someone can be called SUM, and then has an image."""
    if not TOTAL.fullmatch(identity.person) or _names_an_image(values):
        return False
    try:
        return not os.path.lexists(_source(values, finders, folder).path)
    except UnusableScanError:
        return True


def _names_an_image(values: Values) -> bool:
    return bool(re.search(r"\w", given(values, "t1") + given(values, "gm")))


def _image_finders(
    table: Table, columns: set[str], inputs: InputSettings, config_folder: Path
) -> Finders:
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


def _source(values: Values, finders: Finders, folder: Path) -> Source:
    for kind, pattern in finders.items():
        if pattern:
            path = pattern.path(values)
            if kind == "t1" or "t1" not in finders or path.exists():
                return Source(path, kind)
        elif written := given(values, kind):
            return Source(users_path(written, folder), kind)
    raise UnusableScanError("no image path")
