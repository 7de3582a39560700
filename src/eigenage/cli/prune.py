"""`eigenage prune`: remove every trace of the scans that have left the subject table."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from eigenage.cli.study import inside_study
from eigenage.errors import EigenageError
from eigenage.planning import controller
from eigenage.planning.upkeep.removal import Removal
from eigenage.progress import log, say
from eigenage.store.results_folder import RESULTS, remove_with_empty_folder

DOUBTS_SHOWN = 10


def prune(folder: Path, configfile: Path | None, yes: bool, force: bool) -> None:
    with inside_study(folder, configfile) as study:
        controller.check_idle()
        for withdrawals in study.reading.withdrawals:
            say(str(withdrawals))
        removal = Removal(study)
        if not force:
            _check_no_doubts(removal)
        if not removal:
            say("There is nothing to remove.")
            return
        say("\n".join([f"To be removed from {Path.cwd()}", *_listing(removal)]))
        if not yes:
            _ask()
            controller.check_idle()
        _remove(removal)
        if left := Removal(study):
            raise EigenageError(
                "\n".join(["this is still there. Remove it, or prune again.", *_listing(left)])
            )
    say("Removed. `eigenage run` brings the study up to date, if it is not.")


def _check_no_doubts(removal: Removal) -> None:
    if doubts := list(islice(removal.doubts(), DOUBTS_SHOWN)):
        raise EigenageError(
            "nothing was removed, because people may be missing from the table by mistake. Mend "
            "it, or pass --force if it is right." + "".join(f"\n  {doubt}" for doubt in doubts)
        )


def _listing(removal: Removal) -> Iterator[str]:
    for table in removal.tables:
        people = ", ".join(sorted(set(table.leavers.values())))
        yield f"\nRows of {table.path}: {len(table.leavers)}, about {people}"
    for kind, paths in removal.files.items():
        if paths:
            yield f"\n{kind}:"
        for path in paths:
            inside = f"/ ({sum(file.is_file() for file in path.rglob('*'))} files)"
            yield f"  {path}{inside if path.is_dir() else ''}"


def _ask() -> None:
    say("\nRemove all this? It can't be undone. [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise EigenageError("nothing was removed. Answer y, or pass --yes.")


def _remove(removal: Removal) -> None:
    """One failure stops nothing else. Rows go last, so that a second prune finds who has left."""
    for path in (path for paths in removal.files.values() for path in paths):
        with _going_on(path):
            if path.is_dir():
                shutil.rmtree(path)
            elif path.is_relative_to(RESULTS):
                remove_with_empty_folder(path)
            else:
                path.unlink()
    for table in removal.tables:
        with _going_on(table.path):
            table.remove_leavers(removal.ledger)


@contextmanager
def _going_on(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning("%s: %s", path, error.strerror or error)
