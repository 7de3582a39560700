"""Putting a job's files into results/, where users also keep and change files of their own."""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from eigenage.store.files import PARTIAL_FILES, partial_path, sound_record
from eigenage.store.ledger import Ledger
from eigenage.store.receipts import receipt_path

RESULTS = Path("results")
PEOPLE, MODELS = RESULTS / "people", RESULTS / "models"
SET_ASIDE = PEOPLE / "set-aside"  # a changed file may say anything about anyone
LEDGER = RESULTS / ".written"
# For each job that writes results: its files whose names differ from run to run.
VARYING_FILES = {
    "qc": ("people/qc-*.html",),
    "results": (
        "curves/*/*.csv",
        "people/curves/*/*.csv",
        "people/results.csv",
        "tables/subgroups.csv",
    ),
}
SECONDS_TO_TOUCH = 1  # after a job, Snakemake touches its receipt and then its other files


def publish(job: str, write: Callable[[Path], object]) -> list[Path]:
    """Let `write` fill an empty folder, move its files into results/, and return them."""
    drafts_folder, ledger = partial_path(PEOPLE / job), Ledger(LEDGER)
    for leftover in PEOPLE.glob(PARTIAL_FILES.replace("*", job)):  # of a job that was killed
        shutil.rmtree(leftover)
    try:
        write(drafts_folder)
        found = sorted(file for file in drafts_folder.rglob("*") if file.is_file())
        drafts = {RESULTS / file.relative_to(drafts_folder): file for file in found}
        ledger.note(drafts)
        _set_aside(list(drafts), ledger)
        for target, draft in drafts.items():
            _move(draft, target)
    finally:
        shutil.rmtree(drafts_folder, ignore_errors=True)
    varying = {file for pattern in VARYING_FILES[job] for file in RESULTS.glob(pattern)}
    outdated = sorted(filter(ledger.has_had_our_file, varying - drafts.keys()))
    _set_aside(outdated, ledger)  # or a changed one would pass for a result of this run
    for file in filter(ledger.is_ours, outdated):
        remove_with_empty_folder(file)
    return list(drafts)


def opened_ledger() -> Ledger:
    """A study that has no ledger gets one from its receipts, which list each file's size."""
    ledger = Ledger(LEDGER)
    if not LEDGER.exists() and (unchanged := list(_unchanged_since_their_receipts())):
        ledger.note({file: file for file in unchanged})
    return ledger


def set_aside_since(moment: float) -> Iterator[str]:
    """A sentence for each file."""
    for folder in sorted(SET_ASIDE.glob("*/")):
        if folder.name >= _folder_name(moment):
            for file in sorted(file for file in folder.rglob("*") if file.is_file()):
                yield (
                    f"{RESULTS / file.relative_to(folder)} was not as eigenage had written it. "
                    f"Your version is now {file}"
                )


def remove_with_empty_folder(file: Path) -> None:
    file.unlink()
    if not (file.parent.is_symlink() or any(file.parent.iterdir())):
        file.parent.rmdir()


def _set_aside(targets: list[Path], ledger: Ledger) -> None:
    """A model's files go together, since one is of no use without the other."""
    units = defaultdict(list)
    for target in targets:
        units[target.parent if target.is_relative_to(MODELS) else target].append(target)
    folder = SET_ASIDE / _folder_name(time.time())
    for unit in filter(ledger.in_the_way, units.values()):
        for file in filter(Path.exists, unit):
            _move(file, folder / file.relative_to(RESULTS))


def _folder_name(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime(moment))


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)  # a folder in results/ may be a link to another disk


def _unchanged_since_their_receipts() -> Iterator[Path]:
    for receipt in map(receipt_path, VARYING_FILES):
        for name, size in (sound_record(receipt) or {}).get("files", {}).items():
            file, latest = Path(name), receipt.stat().st_mtime + SECONDS_TO_TOUCH
            if file.is_file() and file.stat().st_size == size and file.stat().st_mtime < latest:
                yield file
