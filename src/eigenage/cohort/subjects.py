"""A study's rows, from whatever its config names as the subjects. No image is opened."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from eigenage.cohort import biobank
from eigenage.cohort.bids import bids_rows, is_bids
from eigenage.cohort.cells import column_name, read_table
from eigenage.cohort.conflicts import without_conflicts
from eigenage.cohort.scan import Row
from eigenage.cohort.table import table_rows
from eigenage.cohort.values import users_path
from eigenage.cohort.withdrawals import without_withdrawn
from eigenage.config import InputSettings
from eigenage.errors import EigenageError

MAX_ROWS = 100_000
_OF_TABLES = ("t1_pattern", "gm_pattern", "columns.t1", "columns.gm", "columns.run")
_OF_BIDS = ("derivatives", "one_age_for_all_sessions")
IDLE_SETTINGS = {
    "a subject table": (*_OF_BIDS, "archives"),
    "a BIDS folder": (*_OF_TABLES, "archives"),
    "a UK Biobank table": (*_OF_TABLES, *_OF_BIDS, "columns.age", "columns.session"),
}


def read_subjects(path: Path, inputs: InputSettings, config_folder: Path) -> list[Row]:
    try:
        found, withdrawals = _find_rows(path, inputs, config_folder)
        rows = list(islice(found, MAX_ROWS + 1))
    except OSError as error:
        raise EigenageError(f"can't read {error.filename or path}: {error.strerror}") from None
    if len(rows) > MAX_ROWS:
        raise EigenageError(f"{path} has too many scans; the limit is {MAX_ROWS:,}.")
    if inputs.withdrawals:
        withdrawals.append(users_path(inputs.withdrawals, config_folder))
    return without_conflicts(without_withdrawn(rows, withdrawals))


def _find_rows(path: Path, inputs: InputSettings, folder: Path) -> tuple[Iterator[Row], list[Path]]:
    """The rows, and any lists of withdrawals that come with them."""
    if path.is_dir():
        if is_bids(path):
            _check_settings_apply(inputs, "a BIDS folder")
            return bids_rows(path, inputs, folder), []
        path = biobank.table_in(path)
    if mapped := inputs.columns.get("participant_id"):
        table = read_table(path, column_name(mapped))
    else:
        table = read_table(path, "participant_id", *biobank.EID_COLUMNS)
    has_eids = any(column in table.header for column in biobank.EID_COLUMNS)
    withdrawals = biobank.withdrawal_lists(path) if has_eids else []
    if mapped or "participant_id" in table.header:
        _check_settings_apply(inputs, "a subject table")
        return table_rows(table, inputs, folder), withdrawals
    _check_settings_apply(inputs, "a UK Biobank table")
    return biobank.biobank_rows(table, inputs, folder), withdrawals


def _check_settings_apply(inputs: InputSettings, form: str) -> None:
    chosen = {*inputs.model_dump(exclude_defaults=True), *(f"columns.{c}" for c in inputs.columns)}
    for setting in sorted(chosen.intersection(IDLE_SETTINGS[form])):
        raise EigenageError(f"inputs.{setting} would have no effect on {form}. Remove it.")
