"""A study's rows, from whatever its config names as the subjects. No image is opened."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import get_args

from eigenage.cohort.formats import biobank
from eigenage.cohort.formats.bids import bids_rows, is_bids
from eigenage.cohort.formats.subject_table import table_rows
from eigenage.cohort.people.conflicts import without_conflicts
from eigenage.cohort.people.spellings import with_ids_joined, with_labels_joined
from eigenage.cohort.people.withdrawals import WithdrawalList, without_withdrawn
from eigenage.cohort.scan import Row
from eigenage.cohort.tables.cells import column_name, read_table
from eigenage.cohort.tables.columns import LABEL_COLUMNS, Columns
from eigenage.cohort.tables.values import users_path
from eigenage.config.settings import Column, InputSettings
from eigenage.errors import EigenageError

MAX_ROWS = 100_000
_OF_TABLES = ("t1_pattern", "gm_pattern", "columns.t1", "columns.gm", "columns.run")
_OF_BIDS = ("derivatives", "one_age_for_all_sessions")
IDLE_SETTINGS = {
    "a subject table": (*_OF_BIDS, "archives"),
    "a BIDS folder": (*_OF_TABLES, "archives"),
    "a UK Biobank table": (*_OF_TABLES, *_OF_BIDS, "age_unit", "columns.age", "columns.session"),
}


@dataclass(frozen=True)
class Reading:
    """A cohort's rows, and how its tables were understood."""

    rows: list[Row]
    columns: Columns
    withdrawals: list[WithdrawalList]


def read_subjects(path: Path, inputs: InputSettings, config_folder: Path) -> list[Row]:
    return read_cohort(path, inputs, config_folder).rows


def read_cohort(path: Path, inputs: InputSettings, config_folder: Path) -> Reading:
    try:
        found, columns, lists = _find_rows(path, inputs, config_folder)
        rows = list(islice(found, MAX_ROWS + 1))
    except OSError as error:
        raise EigenageError(f"can't read {error.filename or path}: {error.strerror}") from None
    if len(rows) > MAX_ROWS:
        raise EigenageError(f"{path} has too many scans; the limit is {MAX_ROWS:,}.")
    if inputs.withdrawals:
        lists.append(users_path(inputs.withdrawals, config_folder))
    remaining, withdrawals = without_withdrawn(rows, list(dict.fromkeys(lists)))
    rows = without_conflicts(with_labels_joined(with_ids_joined(remaining)))
    return Reading(rows, columns, withdrawals)


def _find_rows(
    path: Path, inputs: InputSettings, folder: Path
) -> tuple[Iterator[Row], Columns, list[Path]]:
    """The rows, their columns, and any lists of withdrawals that come with them."""
    if path.is_dir():
        if is_bids(path):
            _check_settings_apply(inputs, "a BIDS folder")
            columns = Columns(inputs, ("participant_id", "session", "age", *LABEL_COLUMNS))
            return bids_rows(path, columns, inputs, folder), columns, []
        path = biobank.table_in(path)
    if mapped := inputs.columns.get("participant_id"):
        table = read_table(path, column_name(mapped))
    else:
        table = read_table(path, "participant_id", *biobank.EID_COLUMNS)
    has_eids = any(column in table.header for column in biobank.EID_COLUMNS)
    lists = biobank.withdrawal_lists(path) if has_eids else []
    if mapped or "participant_id" in table.header:
        _check_settings_apply(inputs, "a subject table")
        columns = Columns(inputs, [c for c in get_args(Column) if c != "gm" or inputs.ready_maps])
        return table_rows(table, columns, inputs, folder), columns, lists
    _check_settings_apply(inputs, "a UK Biobank table")
    columns = Columns(inputs, LABEL_COLUMNS)
    return biobank.biobank_rows(table, columns, inputs, folder), columns, lists


def _check_settings_apply(inputs: InputSettings, form: str) -> None:
    chosen = {*inputs.model_dump(exclude_defaults=True), *(f"columns.{c}" for c in inputs.columns)}
    for setting in sorted(chosen.intersection(IDLE_SETTINGS[form])):
        raise EigenageError(f"inputs.{setting} would have no effect on {form}. Remove it.")
