"""How a study's cohort was understood, as `init` and `check` show it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from eigenage.cohort.people.exclusions import describe_causes
from eigenage.cohort.people.groups import is_control_label
from eigenage.cohort.scan import Row, count_people
from eigenage.errors import UnusableScanError
from eigenage.planning.study import Study
from eigenage.progress import with_progress

SHOWN = 20  # of each kind of thing


def with_files_checked(rows: Sequence[Row]) -> list[Row]:
    """Leave out each row whose file can't be opened. No image is read."""

    def checked(row: Row) -> Row:
        try:
            if row.scan:
                row.scan.source.check()
        except UnusableScanError as error:
            return row.with_faulty_image(str(error))
        return row

    return list(map(checked, with_progress(rows, "looking for files: row")))


def describe_cohort(study: Study, rows: Sequence[Row]) -> Iterator[str]:
    scans, columns = [row.scan for row in rows if row.scan], study.reading.columns
    t1s = sum(scan.source.kind == "t1" for scan in scans)
    yield f"{study.subjects} has {len(rows):,} rows, and {len(scans):,} are usable."
    used = (name if name == role else f"{name} (as {role})" for name, role in columns.used.items())
    yield f"Columns used: {_listed(used)}"
    yield f"Columns ignored: {_listed(columns.ignored)}"
    if columns.garbled:
        yield f"Lines whose cells don't fit the header: {_listed(columns.garbled, '; ')}"
    yield (
        f"{len(scans):,} scans of {count_people(scans):,} people: {t1s:,} T1s for the "
        f"{study.config.segmenter} segmenter, and {len(scans) - t1s:,} ready maps."
    )
    if ages := [scan.age for scan in scans]:
        yield f"Ages: {min(ages):.1f} to {max(ages):.1f} years; the median is {median(ages):.1f}."
    yield from _groups(rows, study.config.control_group)
    if alike := _spellings(rows):
        yield f"Ids that may be one person's, and so share a set: {_listed(alike, '; ')}"
    yield f"Design: {study.config.design}. Experiments: {_listed(study.experiments)}."
    yield from map(str, study.reading.withdrawals)
    yield f"{len(rows) - len(scans):,} rows are left out."
    yield from describe_causes(rows, SHOWN).splitlines()


def _groups(rows: Sequence[Row], control_groups: Sequence[str]) -> Iterator[str]:
    scans, by_label = [row.scan for row in rows if row.scan], defaultdict(list)
    if all(row.group is None for row in rows):
        yield "Groups: there is no group column, so everyone counts as a control."
        return
    for scan in scans:
        by_label[scan.group or ""].append(scan)
    others = count_people(scan for scan in scans if not scan.is_control)
    yield f"Groups: {others:,} people are outside the control group, and will only be predicted."
    for label in sorted(by_label, key=lambda label: (-len(by_label[label]), label))[:SHOWN]:
        role = "controls" if is_control_label(label, control_groups) else "not controls"
        yield f"  {label or '(empty)'}: {count_people(by_label[label]):,} people, {role}"
    if len(by_label) > SHOWN:
        yield f"  and {len(by_label) - SHOWN:,} smaller groups"


def _spellings(rows: Iterable[Row]) -> list[str]:
    by_set = defaultdict(set)
    for row in rows:
        if row.identity.dealt_as:
            by_set[row.identity.dealt_as].add(row.identity.participant_id)
    return [" and ".join(sorted(ids)) for ids in by_set.values()]


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    names = list(names)
    more = [f"and {len(names) - SHOWN:,} more"] * (len(names) > SHOWN)
    return separator.join(names[:SHOWN] + more) or "none"
