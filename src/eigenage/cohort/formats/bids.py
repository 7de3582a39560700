"""A BIDS folder: each T1 or ready map, with the age that its tables give it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import nan
from pathlib import Path

from eigenage.cohort.formats.bids_images import Person, find_people
from eigenage.cohort.formats.bids_tables import Listing, Tables
from eigenage.cohort.scan import Identity, Row, unlisted_row
from eigenage.cohort.tables.ages import parse_age
from eigenage.cohort.tables.columns import Columns
from eigenage.cohort.tables.values import Values, check_fits_header, scan_row, users_path
from eigenage.config.settings import InputSettings
from eigenage.errors import UnusableScanError

AGE_CAP = 89
NOBODY = "sub-emptyroom"  # MEG studies list the empty room as a participant
CONTRAST_AGENT = re.compile("(^|_)ce-(?!(none|no|pre|native)(_|$))", re.IGNORECASE)


def is_bids(folder: Path) -> bool:
    return (folder / "participants.tsv").exists() or any(folder.glob("sub-*/"))


def bids_rows(
    root: Path, columns: Columns, inputs: InputSettings, config_folder: Path
) -> Iterator[Row]:
    """A row for each image, and one for each participant who has none."""
    derivatives = users_path(inputs.derivatives, config_folder) if inputs.derivatives else None
    tables = Tables(root, columns, inputs)
    people = find_people(root, derivatives, inputs.ready_maps)
    rows: list[Row] = []
    for name in sorted(people.keys() | tables.participants.keys()):
        person = people.get(name, Person())
        if name in tables.participants or not inputs.is_for_training:
            rows += _persons_rows(name, person, tables.listings(name, person.session_table), inputs)
        else:
            rows.append(unlisted_row(Identity(name), tables.path))
    if columns.used:  # only now, since any of the tables of sessions may hold a column
        columns.require(tables.path, *["age"] * inputs.is_for_training)
    is_capped = not any(row.scan and row.scan.age > AGE_CAP for row in rows)
    return (_without_capped_age(row, inputs) if is_capped else row for row in rows)


def _without_capped_age(row: Row, inputs: InputSettings) -> Row:
    if not (row.scan and row.scan.age == AGE_CAP):
        return row
    reason = (
        f"capped age: BIDS writes {AGE_CAP} for everyone of that age or older. Give the exact age, "
        f"such as {AGE_CAP}.5"
    )
    if inputs.is_for_training:
        return row.left_out(reason)
    return replace(row, scan=replace(row.scan, age=nan), reason=reason)


def _persons_rows(
    name: str, person: Person, listings: Sequence[Listing], inputs: InputSettings
) -> Iterator[Row]:
    line = listings[0].line if listings else None
    scans = person.scans(len({each.age for each in listings if each.session and each.age}) > 1)
    for path in person.misfiled:
        reason = f"misfiled: its name and its folder disagree on whose it is ({path})"
        yield Row(line, Identity(name), reason=reason)
    if not (scans or person.misfiled):
        reason = f"no image: found no {name}/[ses-*/]anat/*_T1w.nii[.gz], nor a map of one session"
        if person.has_unit1:
            reason = (
                "only a UNIT1 image: MP2RAGE's noisy background and contrast differ from a T1w's. "
                "Remove the background, and save the result as *_T1w.nii.gz"
            )
        yield Row(line, Identity(name), reason=reason, is_counted=name != NOBODY)
    sessions = {session for session, _ in scans}
    is_first_visit = len(sessions) == 1 and all(min(sessions) <= s for s in person.mri_sessions)
    for (session, run), source in sorted(scans.items()):
        identity = Identity(name, session, re.sub(r"^run-(\d+)$", r"\1", run))
        if CONTRAST_AGENT.search(run):
            reason = "contrast-enhanced: its vessels would be taken for tissue"
            yield Row(line, identity, reason=reason, is_counted=False)
            continue
        try:
            age = partial(
                _age, session, listings, is_first_visit or inputs.one_age_for_all_sessions
            )
            yield scan_row(line, identity, age, source, _values(session, listings), inputs)
        except UnusableScanError as error:
            yield Row(line, identity, reason=str(error))


def _values(session: str, listings: Sequence[Listing]) -> Values:
    """The person's, and over them the session's."""
    own = [each for each in listings if each.session == session]
    values = {
        column: cell for each in (*listings[:1], *own) for column, cell in each.values.items()
    }
    if len({each.values["split"].lower() for each in listings if "split" in each.values}) > 1:
        raise UnusableScanError(
            "conflicting splits: all scans of one person must be in the same set"
        )
    return values


def _age(session: str, listings: Sequence[Listing], shares_age: bool) -> float:
    """The session's own age. The person's stands in only where it can't be another session's."""
    aged = [each for each in listings if each.age]
    own = [each for each in aged if each.session == session]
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
