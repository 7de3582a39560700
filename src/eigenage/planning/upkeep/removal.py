"""Finding all that a study's folder holds about scans that are no longer in its table.

Work on the remaining scans is spared, whatever settings it was done with.
"""

from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from pathlib import Path

from eigenage.cohort.people.exclusions import cause_of
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.model.card import CARD, WEIGHTS, Card, read_card
from eigenage.planning.jobs import COHORT, Jobs, finished
from eigenage.planning.study import FROZEN, Study
from eigenage.planning.upkeep.people_tables import tables_with_leavers
from eigenage.progress import with_progress
from eigenage.store.files import PARTIAL_FILES, stored_record
from eigenage.store.layout import SplitFolder, hash_image, image_key
from eigenage.store.outcomes import read_outcomes
from eigenage.store.receipts import LOGS, RECEIPTS
from eigenage.store.results_folder import MODELS, PEOPLE, RESULTS, SET_ASIDE, opened_ledger

RULES_ABOUT_SCANS = ("segment", "project", "evaluate")
QC_PAGES = ("qc.html", "qc-[0-9]*.html")
RESULTS_ABOUT_PEOPLE = ("scatter.html", "results.csv", "curves/*/*.csv")
SNAKEMAKES_NOTES = (
    *("log", "slurm_logs", "metadata*", "incomplete", "locks", "scripts", "iocache", "backups"),
)


class Removal:
    """`tables` have rows to remove. `files` go whole, and are listed by kind."""

    def __init__(self, study: Study) -> None:
        self.study, self.ledger = study, opened_ledger()
        self._done, self._unreadable = Jobs(study).survey(), 0
        # Someone whose row was deleted has left, even if their files are still there to be found.
        self._listed = [row for row in study.rows if row.line]
        self.tables = list(tables_with_leavers(self._listed, self.ledger))
        self.files = {kind: sorted(filter(_holds_data, paths)) for kind, paths in self._files()}

    def __bool__(self) -> bool:
        return bool(self.tables) or any(self.files.values())

    def doubts(self) -> Iterator[str]:
        """The signs that the table has gone wrong, and that not all who are missing have left."""
        rows, reading = self.study.rows, self.study.reading
        for line in reading.columns.garbled:
            yield f"{line}: its cells don't fit the header. Look for a wrong separator or two rows"
        for row in rows:
            if cause_of(row) in ("no participant_id", "not an eid"):
                yield f"{row.place}: {row.reason}"
        counted = [row for row in rows if row.is_counted]
        if (failed := self._unreadable + sum(not row.scan for row in counted)) > len(counted) / 2:
            yield f"{failed} of {len(counted)} rows are unusable. Is a disk not mounted?"
        withdrawn = sum(each.matched for each in reading.withdrawals)
        for table in (table for table in self.tables if table.path.name == "qc.csv"):
            gone, people = len(table.people_gone), len({*table.ids.values()} - {""})
            if gone - withdrawn > people / 2:
                yield f"the table seems too small: it lacks {gone} of the {people} in {table.path}"

    def _files(self) -> Iterator[tuple[str, Iterable[Path]]]:
        store = self.study.store
        splits = {folder: SplitFolder(folder).images() for folder in store.members.glob("*/")}
        named = self._named_images()
        images = {*named.values(), *self._stand_ins(named, filter(None, splits.values()))}
        stored = [file for file in store.scans.glob("*/*") if image_key(file.name) not in images]
        tainted = [
            folder for folder, used in splits.items() if used and set(used.values()) - images
        ]
        clean = {folder.name for folder, used in splits.items() if used and folder not in tainted}
        models = dict(self._models())
        proven = {f: card for f, card in models.items() if card and {*card.training_data} <= clean}
        anyone_left = bool(self.tables or stored or tainted)

        yield "Maps, pictures and channels", stored
        yield "Networks and checkpoints that saw those scans", tainted
        yield (
            "Networks that may have seen them: their list of scans is lost. Run the study first "
            "to keep those in use",
            [folder for folder, used in splits.items() if not used],
        )
        yield (
            "Saved models that saw them, or of which no record shows that they did not",
            _files_of(models.keys() - proven),
        )
        yield (
            "Fine-tuned models. Before the next run, make sure that the model under "
            "training.start_from never saw them",
            _files_of(f for f, card in proven.items() if card.fine_tuned_from and anyone_left),
        )
        yield "Records, arrays and pages that are out of date", self._outdated()
        if anyone_left:
            yield "Pages that may show them, and that you may have changed", self._changed_pages()
        yield "Logs and leftovers, which can hold ids and paths", self._logs_and_leftovers()

    def _named_images(self) -> dict[str, str]:
        """The keys of the images that the table names, by scan."""
        images = {
            key: image_key(outcome["map_key"])
            for job in finished(self._done["segment"])
            for key, outcome in read_outcomes(job.path).items()
            if "map_key" in outcome
        }
        for row in with_progress(self.study.rows, "reading changed batches: row"):
            try:
                if (scan := row.scan) and scan.key not in images:
                    images[scan.key] = hash_image(scan.source.read())
            except UnusableScanError:
                self._unreadable += 1
        return images

    def _stand_ins(self, named: dict[str, str], used: Iterable[dict[str, str]]) -> set[str]:
        """The earlier images of rows with no map now: a typo or a bad copy is no withdrawal."""
        maps = {image_key(path.name): path for path in self.study.store.grey_maps()}
        keys = (row.identity.key for row in self._listed)
        unmapped = {key for key in keys if named.get(key) not in maps}
        records = {image: stored_record(maps[image]) for image in maps.keys() - named.values()}
        return {
            *(image for image, record in records.items() if record and record["scan"] in unmapped),
            *(scans[key] for scans in used for key in unmapped & scans.keys()),
        }

    def _models(self) -> Iterator[tuple[Path, Card | None]]:
        """Each saved model in results/, with its card if that can be read."""
        elsewhere = (
            file.parent for file in RESULTS.rglob(WEIGHTS) if file.with_name(CARD).exists()
        )
        for folder in {*MODELS.glob("*/"), *SET_ASIDE.glob("*/models/*/"), *elsewhere}:
            if folder.is_symlink() and not self.ledger.is_ours(folder / WEIGHTS):
                continue  # it lies outside the study
            try:
                yield folder, read_card(folder)
            except EigenageError:
                yield folder, None

    def _outdated(self) -> Iterator[Path]:
        done = self._done
        for rule in RULES_ABOUT_SCANS:
            current = {job.path for job in finished(done[rule])}
            yield from set((RECEIPTS / rule).rglob("*.json")) - current
        if not finished(done["results"]):
            yield from filter(self.ledger.is_ours, _matching(PEOPLE, RESULTS_ABOUT_PEOPLE))
        if not finished(done["qc"]):
            yield from filter(self.ledger.is_ours, _matching(PEOPLE, QC_PAGES))
            yield from (job.path for job in done["qc"])  # it names scans that show one brain
        if not finished(done["gather"]):
            yield from (COHORT, *self.study.store.gathered.glob("*/"))

    def _changed_pages(self) -> Iterator[Path]:
        """With the other files about people that have no row for each."""
        later_pages = takewhile(Path.exists, (PEOPLE / f"qc-{n}.html" for n in count(2)))
        in_place = (PEOPLE / "qc.html", *later_pages, *_matching(PEOPLE, RESULTS_ABOUT_PEOPLE))
        yield from self.ledger.in_the_way(in_place)
        for folder in SET_ASIDE.glob("*/people"):
            yield from _matching(folder, (*QC_PAGES, *RESULTS_ABOUT_PEOPLE))

    def _logs_and_leftovers(self) -> Iterator[Path]:
        # By name, since the folder of logs may be a link to one that holds other files.
        yield from (LOGS / name for rule in self._done for name in (rule, f"{rule}.log"))
        yield from (FROZEN, *Path("work").glob(PARTIAL_FILES))
        for folder in (PEOPLE, *SET_ASIDE.glob("*/people"), *MODELS.glob("*/")):
            yield from folder.glob(PARTIAL_FILES)
        yield from _matching(Path(".snakemake"), SNAKEMAKES_NOTES)


def _files_of(models: Iterable[Path]) -> Iterator[Path]:
    """Not their folders, which may also hold files of the user's."""
    return (folder / name for folder in models for name in (CARD, WEIGHTS))


def _matching(folder: Path, patterns: Iterable[str]) -> Iterator[Path]:
    return (path for pattern in patterns for path in folder.glob(pattern))


def _holds_data(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()
