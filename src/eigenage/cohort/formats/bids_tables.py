"""A BIDS folder's participants.tsv, and its tables of sessions: one for all, or one a person."""

import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from eigenage.cohort.tables.ages import check_is_in_years, unit_in, unit_named
from eigenage.cohort.tables.cells import column_name, read_table
from eigenage.cohort.tables.columns import Columns
from eigenage.cohort.tables.values import given
from eigenage.config.settings import InputSettings
from eigenage.errors import EigenageError


class Listing(NamedTuple):
    """A line of one of the dataset's tables. With no session, it is about the person."""

    line: int
    session: str
    values: dict[str, str]
    unit: str

    @property
    def age(self) -> str:
        return given(self.values, "age")


class Tables:
    def __init__(self, root: Path, columns: Columns, inputs: InputSettings) -> None:
        self.path = root / "participants.tsv"
        if inputs.is_for_training and not self.path.exists():
            raise EigenageError(
                f"{root} has no participants.tsv, which must give the ages. If this is a folder of "
                "derivatives, name the raw dataset as the subjects, and this as inputs.derivatives."
            )
        self._columns, self._chosen_unit = columns, inputs.age_unit
        self._id_column = column_name(inputs.columns.get("participant_id", "participant_id"))
        self._age_column = column_name(inputs.columns.get("age", "age"))
        # A table without a sidecar of its own counts in the unit of the one above it.
        everyones = root / "sessions.tsv"
        stated = self._unit(self.path) or unit_in(self._age_column)
        if not (stated or self._unit(everyones)):
            check_is_in_years(self._age_column, self.path)
        unit = stated or "years"
        self.participants = self._by_person(self.path, unit)
        self._session_unit = self._unit(everyones) or unit
        self._sessions = self._by_person(everyones, self._session_unit)

    def listings(self, name: str, own_table: Path | None) -> list[Listing]:
        listings = self.participants.get(name, []) + self._sessions.get(name, [])
        if own_table:
            unit = self._unit(own_table) or self._session_unit
            records = self._columns.records(read_table(own_table, "session_id", "session"))
            listings += [_listing(*record, unit) for record in records]
        return listings

    def _by_person(self, path: Path, unit: str) -> dict[str, list[Listing]]:
        if not path.exists():
            return {}
        listings = defaultdict(list)
        for line, values in self._columns.records(read_table(path, self._id_column)):
            if name := given(values, "participant_id").removeprefix("sub-"):
                listings[f"sub-{name}"].append(_listing(line, values, unit))
        return dict(listings)

    def _unit(self, table: Path) -> str | None:
        return self._chosen_unit or self._stated_unit(table)

    def _stated_unit(self, table: Path) -> str | None:
        """Of the ages, according to the table's sidecar."""
        sidecar = table.with_suffix(".json")
        try:
            columns = dict(json.loads(sidecar.read_bytes())) if sidecar.exists() else {}
        except (ValueError, TypeError) as error:
            raise EigenageError(f"{sidecar} is not a valid sidecar: {error}. Mend it.") from None
        entry = next((columns[key] for key in columns if column_name(key) == self._age_column), "")
        if not isinstance(entry, dict) or not (units := entry.get("Units") or entry.get("units")):
            return unit_in(str(entry))
        if unit := unit_named(units):  # BIDS has them in the singular
            return unit
        raise EigenageError(f"{sidecar}: the age's Units must be years, months, weeks or days.")


def _listing(line: int, values: dict[str, str], unit: str) -> Listing:
    session = given(values, "session_id") or given(values, "session")
    return Listing(line, session.removeprefix("ses-"), values, unit)
