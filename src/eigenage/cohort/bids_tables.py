"""A BIDS folder's participants.tsv, and its tables of sessions: one for all, or one a person."""

import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from eigenage.cohort.cells import column_name, read_table
from eigenage.cohort.table import MAP_IT, our_records
from eigenage.cohort.values import given, unit_in
from eigenage.config import InputSettings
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
    def __init__(self, root: Path, inputs: InputSettings) -> None:
        self.path = root / "participants.tsv"
        if inputs.is_for_training and not self.path.exists():
            raise EigenageError(
                f"{root} has no participants.tsv, which must give the ages. If this is a folder of "
                "derivatives, name the raw dataset as the subjects, and this as inputs.derivatives."
            )
        self._root, self._age_column = root, column_name(inputs.columns.get("age", "age"))
        # A table without a sidecar of its own counts in the unit of the one above it.
        unit = self._stated_unit(self.path) or unit_in(self._age_column) or "year"
        self.participants = self._by_person(self.path, inputs, unit)
        everyones = root / "sessions.tsv"
        self._session_unit = unit = self._stated_unit(everyones) or unit
        self._sessions = self._by_person(everyones, inputs, unit)

    def listings(self, name: str, own_table: Path | None) -> list[Listing]:
        listings = self.participants.get(name, []) + self._sessions.get(name, [])
        if own_table:
            unit = self._stated_unit(own_table) or self._session_unit
            records = read_table(own_table, "session_id", "session").records()
            listings += [self._listing(*record, unit) for record in records]
        return listings

    def _by_person(self, path: Path, inputs: InputSettings, unit: str) -> dict[str, list[Listing]]:
        if not path.exists():
            return {}
        table = read_table(
            path, column_name(inputs.columns.get("participant_id", "participant_id"))
        )
        table.check_unique([self._age_column])
        has_ages = self._age_column in table.header or self._has_session_tables()
        if inputs.is_for_training and not has_ages:
            raise table.lacks(f"a column named {self._age_column}", MAP_IT.format("age"))
        # The age may be in the tables of sessions alone, and they need no other column.
        columns = {
            ours: theirs
            for ours, theirs in inputs.columns.items()
            if column_name(theirs) in table.header or (ours != "age" and path == self.path)
        }
        listings = defaultdict(list)
        for line, values in our_records(table, inputs.model_copy(update={"columns": columns})):
            if name := given(values, "participant_id").removeprefix("sub-"):
                listings[f"sub-{name}"].append(self._listing(line, values, unit))
        return dict(listings)

    def _listing(self, line: int, values: dict[str, str], unit: str) -> Listing:
        session = given(values, "session_id") or given(values, "session")
        values["age"] = values.get(self._age_column, "")
        return Listing(line, session.removeprefix("ses-"), values, unit)

    def _has_session_tables(self) -> bool:
        return any(any(self._root.glob(name)) for name in ("sessions.tsv", "*/*_sessions.tsv"))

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
        if unit := unit_in(f"{units} {units}s"):  # BIDS has them in the singular
            return unit
        raise EigenageError(f"{sidecar}: the age's Units must be years, months, weeks or days.")
