"""`eigenage init`: write a study's config."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from eigenage.cli.input_flags import PATH_FLAGS, input_settings
from eigenage.cli.study import WORKFLOW_ROOT
from eigenage.cohort.people.exclusions import describe_causes
from eigenage.cohort.subjects import read_cohort
from eigenage.cohort.tables.values import users_path
from eigenage.config.file import checked, commented_config, read_settings
from eigenage.config.settings import InputSettings
from eigenage.errors import EigenageError
from eigenage.planning.study import Study
from eigenage.planning.upkeep.description import describe_cohort, with_files_checked
from eigenage.progress import say


def init(
    folder: Path, subjects: Path, preset: str | None, control_group: list[str] | None, **flags: Any
) -> None:
    config = folder / "config.yaml"
    if config.exists():
        raise EigenageError(f"{config} already exists. Edit it, or choose another folder.")
    if folder.resolve() == subjects.resolve():
        raise EigenageError(f"the study would write into {subjects}. Give it a folder of its own.")
    given = input_settings(**flags)
    reading = read_cohort(subjects, checked(InputSettings, given, "init"), Path())
    if not any(row.scan for row in reading.rows):
        causes = describe_causes(reading.rows)
        raise EigenageError(f"{subjects} has no usable row.\n{causes}".rstrip())

    chosen = read_settings(WORKFLOW_ROOT / "config" / f"{preset}.yaml") if preset else {}
    chosen["subjects"] = _as_seen_from(folder, str(subjects))
    chosen["inputs"] = {
        key: _as_seen_from(folder, value, key.endswith("pattern"))
        if f"--{key.replace('_', '-')}" in PATH_FLAGS
        else value
        for key, value in given.items()
    }
    if control_group:
        chosen["control_group"] = control_group
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(commented_config(chosen), encoding="utf-8")

    study = Study(chosen, config, reading)
    with suppress(EigenageError):  # while the controls are unclear, so is the design
        study.check_cohort()
        # Written out, so that a growing cohort never changes them by itself.
        config.write_text(commented_config(chosen | study.chosen_by_auto), encoding="utf-8")
    rows = with_files_checked(study.rows)
    say("\n".join([*describe_cohort(study, rows), "", f"Wrote {config}."]))
    try:
        study.check_usable(rows)
    except EigenageError as error:
        say(f"The study can't start yet: {str(error).splitlines()[0]}")
        say(f"Then check it again with: eigenage check {shlex.quote(str(folder))}")
    else:
        say(f"Look it over, then start the study with: eigenage run {shlex.quote(str(folder))}")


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
