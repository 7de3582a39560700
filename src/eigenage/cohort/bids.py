"""A BIDS folder: each T1 or ready map, with the age that its tables give it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from eigenage.cohort.bids_images import Person, find_people
from eigenage.cohort.cells import column_name, read_table
from eigenage.cohort.scan import Identity, Row
from eigenage.cohort.source import Source
from eigenage.cohort.table import MAP_IT, our_records
from eigenage.cohort.values import (
    check_fits_header,
    given,
    parse_age,
    unit_in,
    usable_row,
    users_path,
)
from eigenage.config import InputSettings
from eigenage.errors import EigenageError, UnusableScanError

NOBODY = "sub-emptyroom"  # MEG studies list the empty room as a participant


class Listing(NamedTuple):
    """A line of one of the dataset's tables. With no session, it is about the person."""

    line: int
    session: str
    values: dict[str, str]
    unit: str

    @property
    def age(self) -> str:
        return given(self.values, "age")


def is_bids(folder: Path) -> bool:
    return (folder / "participants.tsv").exists() or any(folder.glob("sub-*/"))


def bids_rows(root: Path, inputs: InputSettings, config_folder: Path) -> Iterator[Row]:
    """A row for each image, and one for each participant who has none."""
    derivatives = users_path(inputs.derivatives, config_folder) if inputs.derivatives else None
    tables = _Tables(root, inputs)
    people = find_people(root, derivatives, inputs.ready_maps)
    for name in sorted(people.keys() | tables.participants.keys()):
        person = people.get(name, Person())
        participant = tables.participants.get(name, [])
        line, scans = participant[0].line if participant else None, person.scans
        if not scans:
            reason = f"no image: found no {name}/[ses-*/]anat/*_T1w.nii[.gz]"
            yield Row(line, Identity(name), reason=reason, is_counted=name != NOBODY)
        listings = participant + tables.sessions_of(name, person)
        shares_age = inputs.one_age_for_all_sessions or len({session for session, _ in scans}) == 1
        for (session, run), source in sorted(scans.items()):
            identity = Identity(name, session, re.sub(r"^run-(\d+)$", r"\1", run))
            yield _row(line, identity, source, listings, shares_age, tables.has_splits)


def _row(
    line: int | None,
    identity: Identity,
    source: Source,
    listings: Sequence[Listing],
    shares_age: bool,
    has_splits: bool,
) -> Row:
    try:
        if re.search("(^|_)ce-", identity.run):
            reason = "contrast-enhanced: its vessels would be taken for tissue"
            return Row(line, identity, reason=reason, is_counted=False)
        if not listings:
            raise UnusableScanError(
                "not listed: participants.tsv lacks this id. Letter case and leading zeros count"
            )
        splits = {each.values["split"].lower() for each in listings if "split" in each.values}
        split = " and ".join(sorted(splits)) if has_splits else None
        return usable_row(line, identity, _age(identity, listings, shares_age), source, split)
    except UnusableScanError as error:
        return Row(line, identity, reason=str(error))


def _age(identity: Identity, listings: Sequence[Listing], shares_age: bool) -> float:
    """The session's own age. The person's stands in only where it can't be another session's."""
    aged = [each for each in listings if each.age]
    own = [each for each in aged if each.session == identity.session]
    if not own and aged:
        if any(each.session for each in aged):
            raise UnusableScanError("no age: other sessions have one, but not this one")
        if not shares_age:
            raise UnusableScanError(
                "one age for several sessions: give each its own in the person's sessions.tsv, or "
                "set `one_age_for_all_sessions: true` under inputs if they are close in time"
            )
    for each in own or aged:
        check_fits_header(each.values)
    ages = {parse_age(each.age, each.unit) for each in own or aged}
    if len(ages) > 1:
        raise UnusableScanError(
            "conflicting rows: the tables give several ages. Remove all but one"
        )
    return ages.pop() if ages else parse_age("")


class _Tables:
    """participants.tsv, and the tables of sessions: one for all, or one for each person."""

    def __init__(self, root: Path, inputs: InputSettings) -> None:
        self._root, self._age_column = root, column_name(inputs.columns.get("age", "age"))
        self._unit = cache(self._unit_in_sidecar)
        path = root / "participants.tsv"
        if not path.exists():
            raise EigenageError(
                f"{root} has no participants.tsv, which must give the ages. If this is a folder of "
                "derivatives, name the raw dataset as the subjects, and this as inputs.derivatives."
            )
        self.participants = self._by_person(path, inputs)
        everyones = root / "sessions.tsv"
        self._sessions = self._by_person(everyones, inputs) if everyones.exists() else {}
        self.has_splits = any("split" in each[0].values for each in self.participants.values())

    def sessions_of(self, name: str, person: Person) -> list[Listing]:
        if not (path := person.session_table):
            return self._sessions.get(name, [])
        unit = self._unit(path.with_suffix(".json"), self._unit(self._root / "sessions.json"))
        records = read_table(path, "session_id", "session").records()
        return self._sessions.get(name, []) + [self._listing(*each, unit) for each in records]

    def _by_person(self, path: Path, inputs: InputSettings) -> dict[str, list[Listing]]:
        # The age column may be in the tables of sessions alone.
        columns = {ours: theirs for ours, theirs in inputs.columns.items() if ours != "age"}
        table = read_table(path, column_name(columns.get("participant_id", "participant_id")))
        table.check_unique([self._age_column])
        if self._age_column not in table.header and not self._has_session_tables():
            raise table.lacks(f"a column named {self._age_column}", MAP_IT.format("age"))
        unit, listings = self._unit(path.with_suffix(".json")), defaultdict(list)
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

    def _unit_in_sidecar(self, path: Path, otherwise: str = "") -> str:
        """A table without a sidecar of its own counts as participants.json says, or in years."""
        described = {}
        try:
            if path.exists():
                sidecar = json.loads(path.read_bytes())
                described = {column_name(key): sidecar[key] for key in sidecar}
            stated = str(described.get(self._age_column, {}).get("Units") or "")
        except (ValueError, TypeError, AttributeError) as error:
            raise EigenageError(f"{path} is not a valid sidecar: {error}. Mend it.") from None
        if stated and not stated.lower().startswith("y") and not unit_in(stated):
            raise EigenageError(f"{path}: the age's Units must be years, months, weeks or days.")
        if stated:
            return unit_in(stated) or "year"
        general = self._root / "participants.json"
        if path != general:
            return otherwise or self._unit(general)
        return unit_in(self._age_column) or "year"
