"""Finding all that a study's folder holds about scans that are no longer in its table.

Work on the remaining scans is spared, whatever settings it was done with.
"""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from eigenage.cohort.exclusions import check_excluded_share
from eigenage.cohort.scan import IDENTITY_COLUMNS, UNLISTED, Identity, Row
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.gathering.qc_pages import page_paths
from eigenage.learning.card import CARD, read_card
from eigenage.planning.jobs import COHORT, Jobs
from eigenage.planning.study import FROZEN, Study
from eigenage.progress import with_progress
from eigenage.receipts import LOGS, RECEIPTS
from eigenage.spreadsheet import as_text
from eigenage.storage import PARTIAL_FILES, replacing, sound_record, stored_record
from eigenage.store import FoldFolder, hash_image, image_key
from eigenage.upkeep.survey import Survey, finished, survey

PEOPLE = Path("results/people")
PEOPLE_TABLES = ("predictions.csv", "qc.csv", "splits.csv")
RULES_ABOUT_SCANS = ("segment", "project", "evaluate")
SNAKEMAKES_NOTES = ("log", "slurm_logs", "metadata*", "incomplete", "locks", "scripts", "iocache")


@dataclass(frozen=True)
class Rows:
    """The rows of a CSV file, parted into those that stay and those that go."""

    path: Path
    kept: list[list[str]]  # with the header
    removed: list[dict[str, str]]

    def remove(self) -> None:
        with (
            replacing(self.path) as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            csv.writer(file, lineterminator="\n").writerows(self.kept)


def find_files(study: Study) -> dict[str, list[Path]]:
    """Files and folders, under a description of each kind."""
    store, done = study.store, survey(Jobs(study))
    folds = {folder: _seen(FoldFolder(folder)) for folder in store.networks.glob("*/")}
    named = _named_images(study, done)
    images = {*named.values(), *_stand_ins(study, named, filter(None, folds.values()))}
    tainted = [folder for folder, seen in folds.items() if seen and set(seen.values()) - images]
    found = {
        "Maps, pictures and channels": [
            file for file in store.scans.glob("*/*") if image_key(file.name) not in images
        ],
        "Networks and checkpoints that saw those scans": tainted,
        "Saved models with those networks": list(_models_with(tainted)),
        "Networks that may have: their list of scans is lost. Run the study first to keep those "
        "in use": [folder for folder, seen in folds.items() if not seen],
        "Records, arrays and pages that are out of date": list(_outdated(study, done)),
        "Logs and leftovers, which can hold ids and paths": list(_logs_and_leftovers()),
    }
    return {kind: sorted(filter(Path.exists, paths)) for kind, paths in found.items()}


def find_rows(study: Study) -> Iterator[Rows]:
    """In the tables under results/people/."""
    written = [Identity(*map(as_text, row.identity.columns().values())) for row in _listed(study)]
    scans, people = {each.key for each in written}, {each.person for each in written}
    for path in filter(Path.exists, (PEOPLE / name for name in PEOPLE_TABLES)):
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = list(csv.reader(file))
        rows = Rows(path, lines[:1], [])
        for line in lines[1:]:
            cells = dict(zip(lines[0], line, strict=False))
            who = Identity(*(cells.get(column, "") for column in IDENTITY_COLUMNS))
            is_listed = who.key in scans if "session" in cells else who.person in people
            if is_listed or cells.get("reason", "").startswith(UNLISTED):
                rows.kept.append(line)
            else:
                rows.removed.append(cells)
        if rows.removed:
            yield rows


def _models_with(folds: Iterable[Path]) -> Iterator[Path]:
    names = {folder.name for folder in folds}
    for card in Path("results/models").glob(f"*/{CARD}"):
        with suppress(EigenageError):  # the next run writes a damaged one again
            if names.intersection(read_card(card.parent).training_data):
                yield card.parent


def _listed(study: Study) -> list[Row]:
    """Someone whose row was deleted has left, even if their files are still there to be found."""
    return [row for row in study.rows if row.line]


def _seen(folder: FoldFolder) -> dict[str, str] | None:
    record = sound_record(folder.seen)
    return record["scans"] if record else None


def _named_images(study: Study, done: Survey) -> dict[str, str]:
    """The keys of the images that the table names, by scan."""
    images = {
        key: image_key(outcome["map_key"])
        for receipt in finished(done["segment"])
        for key, outcome in receipt.read()["scans"].items()
        if "map_key" in outcome
    }
    rows = []
    for row in with_progress(study.rows, "reading changed batches: row"):
        try:
            if (scan := row.scan) and scan.key not in images:
                images[scan.key] = hash_image(scan.source.read())
            rows.append(row)
        except UnusableScanError as error:
            rows.append(row.with_faulty_image(str(error)))
    # So many faults are more likely a disk that isn't mounted than a wish to delete.
    check_excluded_share(rows, study.config.max_excluded_share)
    return images


def _stand_ins(study: Study, named: dict[str, str], seen: Iterable[dict[str, str]]) -> set[str]:
    """The earlier images of rows that have no map now: a typo or a bad copy is no withdrawal."""
    maps = {image_key(path.name): path for path in study.store.maps()}
    keys = (row.identity.key for row in _listed(study))
    unmapped = {key for key in keys if named.get(key) not in maps}
    records = {image: stored_record(maps[image]) for image in maps.keys() - named.values()}
    return {
        *(image for image, record in records.items() if record and record["scan"] in unmapped),
        *(scans[key] for scans in seen for key in unmapped & scans.keys()),
    }


def _outdated(study: Study, done: Survey) -> Iterator[Path]:
    for rule in RULES_ABOUT_SCANS:
        yield from set((RECEIPTS / rule).rglob("*.json")) - {
            job.path for job in finished(done[rule])
        }
    if not finished(done["results"]):
        yield PEOPLE / "scatter.html"
    if not finished(done["qc"]):
        yield from page_paths(PEOPLE / "qc.html")
    if not finished(done["gather"]):
        yield from (COHORT, *study.store.gathered.glob("*/"))


def _logs_and_leftovers() -> Iterator[Path]:
    yield from (LOGS, FROZEN)
    yield from Path("work").glob(PARTIAL_FILES)
    yield from (*PEOPLE.glob(f"{PARTIAL_FILES}.csv"), *PEOPLE.glob(f"{PARTIAL_FILES}.html"))
    for name in SNAKEMAKES_NOTES:
        yield from Path(".snakemake").glob(name)
