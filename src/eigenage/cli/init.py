"""`eigenage init`: write a study's config."""

import shlex
from pathlib import Path
from typing import Any

from eigenage.bundle import WORKFLOW_ROOT
from eigenage.cli.input_flags import input_settings
from eigenage.cohort.exclusions import describe_causes
from eigenage.cohort.subjects import read_subjects
from eigenage.cohort.values import users_path
from eigenage.config import InputSettings
from eigenage.config_file import checked, read_settings
from eigenage.config_template import commented_config
from eigenage.errors import EigenageError


def init(folder: Path, subjects: Path, preset: str | None, **flags: Any) -> None:
    config = folder / "config.yaml"
    if config.exists():
        raise EigenageError(f"{config} already exists. Edit it, or choose another folder.")
    if folder.resolve() == subjects.resolve():
        raise EigenageError(f"the study would write into {subjects}. Give it a folder of its own.")
    given = input_settings(**flags)
    rows = read_subjects(subjects, checked(InputSettings, given, "init"), Path())
    usable, causes = sum(bool(row.scan) for row in rows), describe_causes(rows)
    if not usable:
        raise EigenageError(f"{subjects} has no usable row.\n{causes}".rstrip())

    chosen = read_settings(WORKFLOW_ROOT / "config" / f"{preset}.yaml") if preset else {}
    chosen["subjects"] = _as_seen_from(folder, str(subjects))
    chosen["inputs"] = {
        key: _as_seen_from(folder, value, key.endswith("pattern"))
        if isinstance(value, str)
        else value
        for key, value in given.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(commented_config(chosen), encoding="utf-8")

    print(f"Wrote {config}. Of {len(rows):,} rows, {usable:,} are usable.")
    if causes:
        print(causes)
    print(f"Look it over, then start the study with: eigenage run {shlex.quote(str(folder))}")


def _as_seen_from(folder: Path, typed: str, is_pattern: bool = False) -> str:
    """Relative for a path inside the study, so that the two can move together."""
    path, folder = users_path(typed, Path()), folder.resolve()
    # A table itself is not resolved: its image paths are relative to a link, not to its target.
    fixed = next(up for up in (*path.parents, Path()) if not (is_pattern and "{" in str(up)))
    start = fixed.resolve()
    shown = str(start.relative_to(folder) if start.is_relative_to(folder) else start)
    if is_pattern:
        shown = shown.replace("{", "{{").replace("}", "}}")
    return str(shown / path.relative_to(fixed))
