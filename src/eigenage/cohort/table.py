"""The subject table: one row a scan."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from eigenage.cohort.cells import read_cells
from eigenage.cohort.scan import IDENTITY_COLUMNS, Identity, Row, Scan, Source
from eigenage.cohort.splits import SETS
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.preprocessing import ScanKind

MAX_ROWS = 100_000
MAX_AGE = 120
KINDS: tuple[ScanKind, ...] = ("gm", "t1")  # a ready map is preferred
COLUMNS = (*IDENTITY_COLUMNS, "age", "split", *KINDS)
MISSING = {"", "n/a", "#n/a", "na", "nan", "null"}


def read_table(path: Path) -> list[Row]:
    """Every row, in the table's order. No image is opened."""
    header, lines = read_cells(path, key_column="participant_id")
    _check_header(header, path)
    if len(lines) > MAX_ROWS:
        raise EigenageError(f"{path} has {len(lines):,} rows; the limit is {MAX_ROWS:,}.")
    rows = [_parse_row(line, header, cells, path.parent) for line, cells in lines]
    return _without_split_conflicts(_without_repeats(rows))


def users_path(written: str, folder: Path) -> Path:
    """A path as written in a file that lies in `folder`."""
    return folder / os.path.expanduser(written)  # noqa: PTH111 (Path's own raises for ~unknown)


def _check_header(header: Sequence[str], path: Path) -> None:
    for column in COLUMNS:
        if header.count(column) > 1:
            raise EigenageError(f"{path} has two columns named {column}. Remove or rename one.")
    found = f"Its columns are: {', '.join(filter(None, header))}."
    if "age" not in header:
        raise EigenageError(f"{path} needs a column named age. {found}")
    if not any(kind in header for kind in KINDS):
        raise EigenageError(
            f"{path} needs a column of image paths, named t1 (skull-stripped scans) or gm "
            f"(grey-matter maps). {found}"
        )


def _parse_row(line: int, header: Sequence[str], cells: Sequence[str], folder: Path) -> Row:
    values = dict(zip(header, cells, strict=False))
    identity = Identity(*(_given(values, column) for column in IDENTITY_COLUMNS))
    try:
        if any(cells[len(header) :]):
            raise UnusableScanError("more cells than columns: is a separator inside a value?")
        if not identity.participant_id:
            raise UnusableScanError("no participant_id")
        age, source = _parse_age(values.get("age", "")), _parse_source(values, folder)
        split = _parse_split(values.get("split", "")) if "split" in header else None
    except UnusableScanError as error:
        return Row(line, identity, reason=str(error))
    return Row(line, identity, Scan(identity, age, source, split))


def _given(values: Mapping[str, str], column: str) -> str:
    value = values.get(column, "")
    return "" if value.lower() in MISSING else value


def _parse_age(text: str) -> float:
    if text.lower() in MISSING:
        raise UnusableScanError("no age")
    text = unicodedata.normalize("NFKC", text)  # full-width digits
    is_number = re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text)
    if not is_number or (age := float(text.replace(",", "."))) > MAX_AGE:
        raise UnusableScanError(f"not an age: {text!r} is no number of years from 0 to {MAX_AGE}")
    return age


def _parse_source(values: Mapping[str, str], folder: Path) -> Source:
    for kind in KINDS:
        if path := _given(values, kind):
            return Source(users_path(path, folder), kind)
    raise UnusableScanError("no image path")


def _parse_split(text: str) -> str:
    if text.lower() not in SETS:
        raise UnusableScanError(f"unknown split: {text!r} is not train, validation or test")
    return text.lower()


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    """Count identical rows once, and leave out all rows that disagree about one scan."""
    twins: dict[str, list[Row]] = defaultdict(list)
    versions: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    for row in rows:
        if scan := row.scan:
            twins[scan.key].append(row)
            versions[scan.key].add((scan.age, scan.source, scan.fixed_split))

    def settle(row: Row) -> Row:
        if not row.scan:
            return row
        first, *others = twins[row.scan.key][:2]
        if len(versions[row.scan.key]) > 1:
            return row.left_out(
                f"conflicting rows: line {(others[0] if row is first else first).line} has the "
                "same id. A person's scans need different session or run values"
            )
        return row if row is first else row.left_out(f"repeats line {first.line}", is_repeat=True)

    return [settle(row) for row in rows]


def _without_split_conflicts(rows: Sequence[Row]) -> list[Row]:
    splits: dict[str, set[str | None]] = defaultdict(set)
    for row in rows:
        if row.scan:
            splits[row.identity.person].add(row.scan.fixed_split)
    return [
        row.left_out("conflicting splits: all scans of one person must be in the same set")
        if row.scan and len(splits[row.identity.person]) > 1
        else row
        for row in rows
    ]
