"""`eigenage prune`: remove every trace of the scans that have left the subject table."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from eigenage.cli.study_folder import inside_study
from eigenage.errors import EigenageError
from eigenage.planning import controller
from eigenage.upkeep.traces import Rows, find_files, find_rows


def prune(folder: Path, configfile: Path | None, yes: bool) -> None:
    with inside_study(folder, configfile) as study:
        controller.check_idle()
        study.check_cohort()
        files, tables = find_files(study), list(find_rows(study))
        if not (tables or any(files.values())):
            print("There is nothing to remove.")
            return
        _list(files, tables)
        if not yes:
            _ask()
            controller.check_idle()
        for table in tables:
            table.remove()
        for path in (path for paths in files.values() for path in paths):
            _remove(path)
    print("Removed. `eigenage run` brings the study up to date, if it is not.")


def _list(files: Mapping[str, Sequence[Path]], tables: Sequence[Rows]) -> None:
    print(f"To be removed from {Path.cwd()}")
    for table in tables:
        people = sorted({row.get("participant_id", "") for row in table.removed})
        print(f"\nRows of {table.path}: {len(table.removed)}, about {', '.join(people)}")
    for kind, paths in files.items():
        if paths:
            print(f"\n{kind}:")
        for path in paths:
            inside = f"/ ({sum(file.is_file() for file in path.rglob('*'))} files)"
            print(f"  {path}{inside if path.is_dir() else ''}")


def _ask() -> None:
    print("\nRemove all this? It can't be undone. [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise EigenageError("nothing was removed. Answer y, or pass --yes.")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
