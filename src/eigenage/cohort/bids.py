"""A BIDS folder: each T1 or ready map, with the age that its tables give it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from eigenage.cohort.bids_images import Person, find_people
from eigenage.cohort.bids_tables import Listing, Tables
from eigenage.cohort.scan import Identity, Row, unlisted_row
from eigenage.cohort.values import Values, check_fits_header, parse_age, scan_row, users_path
from eigenage.config import InputSettings
from eigenage.errors import UnusableScanError

NOBODY = "sub-emptyroom"  # MEG studies list the empty room as a participant
CONTRAST_AGENT = re.compile("(^|_)ce-(?!(none|no|pre|native)(_|$))", re.IGNORECASE)


def is_bids(folder: Path) -> bool:
    return (folder / "participants.tsv").exists() or any(folder.glob("sub-*/"))


def bids_rows(root: Path, inputs: InputSettings, config_folder: Path) -> Iterator[Row]:
    """A row for each image, and one for each participant who has none."""
    derivatives = users_path(inputs.derivatives, config_folder) if inputs.derivatives else None
    tables = Tables(root, inputs)
    people = find_people(root, derivatives, inputs.ready_maps)
    for name in sorted(people.keys() | tables.participants.keys()):
        person = people.get(name, Person())
        if name in tables.participants or not inputs.is_for_training:
            yield from _persons_rows(
                name, person, tables.listings(name, person.session_table), inputs
            )
        else:
            yield unlisted_row(Identity(name), tables.path)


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
