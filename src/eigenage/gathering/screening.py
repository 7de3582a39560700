"""What became of each row of the cohort, once its scan has been read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from eigenage.cohort.scan import Row, Scan
from eigenage.store.outcomes import Outcome, Traits, read_outcomes

# Over that of our template. Brains in MNI space have about 1.4, and few people over 1.2.
SIZE_IN_A_TEMPLATES_SPACE = 1.2


@dataclass(frozen=True)
class Screening:
    rows: list[Row]
    # Of the per-scan jobs, by scan key; empty for a scan yet to be read.
    outcomes: dict[str, Outcome]

    @property
    def scans(self) -> list[Scan]:
        """The usable scans, in an order that doesn't depend on the table's."""
        return sorted((row.scan for row in self.rows if row.scan), key=lambda scan: scan.key)

    def without(self, same_brains: Mapping[str, str]) -> Screening:
        """Leave out these scans, each of which shows the brain of another person's scan."""
        places = {row.scan.key: row.place for row in self.rows if row.scan}

        def settle(row: Row) -> Row:
            if not (row.scan and (other := places.get(same_brains.get(row.scan.key, "")))):
                return row
            return row.with_faulty_image(
                f"same brain: {other} shows it under another id. Give both one id, or remove one"
            )

        return Screening(list(map(settle, self.rows)), self.outcomes)


def screen(rows: Sequence[Row], projected: Iterable[Path]) -> Screening:
    """Leave out the rows whose scans failed, according to the `project` jobs' records."""
    outcomes: dict[str, Outcome] = defaultdict(Outcome)
    for path in projected:
        for key, outcome in read_outcomes(path).items():
            outcomes[key] |= outcome
    rows = [
        row.with_faulty_image(reason)
        if row.scan and (reason := outcomes[row.scan.key].get("reason"))
        else row
        for row in rows
    ]
    rows = _without_repeats(_without_shared_images(rows, outcomes), outcomes)
    return Screening(_in_one_space(rows, outcomes), outcomes)


def are_in_a_templates_space(scans: Iterable[Traits]) -> bool:
    """For those that have a template's box. A brain that was only turned into it keeps its size."""
    sizes = [traits["size"] for traits in scans if traits["has_a_templates_box"]]
    return bool(sizes) and median(sizes) > SIZE_IN_A_TEMPLATES_SPACE


def _in_one_space(rows: list[Row], outcomes: dict[str, Outcome]) -> list[Row]:
    """A brain in a template's space has lost its size and shape. The rarer kind is left out."""
    keys = (row.scan.key for row in rows if row.scan)
    traits = {key: outcomes[key]["traits"] for key in keys if "traits" in outcomes[key]}
    if not are_in_a_templates_space(traits.values()):
        return rows
    boxed = {key for key, each in traits.items() if each["has_a_templates_box"]}
    odd, its, most = boxed, "a template's space", "each person's own"
    if len(boxed) > len(traits) / 2:
        odd, its, most = traits.keys() - boxed, "the person's own space", "a template's"
    reason = f"another space: it is in {its}, and most scans are in {most}. Give all in one space"
    return [r.with_faulty_image(reason) if r.scan and r.scan.key in odd else r for r in rows]


def _marks(row: Row, outcomes: dict[str, Outcome]) -> list[str]:
    """Two rows that share a mark have one image."""
    if not (scan := row.scan):
        return []
    return outcomes[scan.key].get("fingerprints") or [str(scan.source.path)]


def _without_shared_images(rows: Sequence[Row], outcomes: dict[str, Outcome]) -> list[Row]:
    """Under two ids, a brain could be trained on and tested. Under two ages, one is wrong."""

    def claim(row: Row) -> tuple[str, float | None]:
        return row.identity.person, row.scan.age if row.scan else None

    first_owners: dict[str, Row] = {}
    second_owners: dict[str, Row] = {}
    for row in rows:
        for mark in _marks(row, outcomes):
            if claim(first_owners.setdefault(mark, row)) != claim(row):
                second_owners.setdefault(mark, row)

    def settle(row: Row) -> Row:
        for mark in filter(second_owners.__contains__, _marks(row, outcomes)):
            first, second = first_owners[mark], second_owners[mark]
            other = second if claim(first) == claim(row) else first
            return row.with_faulty_image(
                f"shared image: {other.place} has it under another id or age. Correct the wrong one"
            )
        return row

    return [settle(row) for row in rows]


def _without_repeats(rows: Sequence[Row], outcomes: dict[str, Outcome]) -> list[Row]:
    """Rows that still share an image have one person and age. A copy would pass for a retest."""
    owners: dict[str, Row] = {}

    def settle(row: Row) -> Row:
        marks = _marks(row, outcomes)
        first = next((owners[mark] for mark in marks if mark in owners), row)
        owners.update(dict.fromkeys(marks, first))
        if first is row:
            return row
        reason = f"repeats {first.place}: it has the same image, person and age"
        return row.left_out(reason, is_counted=False)

    return [settle(row) for row in rows]
