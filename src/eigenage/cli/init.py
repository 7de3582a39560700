"""`eigenage init`: write a study's config."""

import shlex
from pathlib import Path

from eigenage.bundle import WORKFLOW_ROOT
from eigenage.cohort.exclusions import describe_causes
from eigenage.cohort.table import read_table
from eigenage.config import read_settings
from eigenage.config_template import commented_config
from eigenage.errors import EigenageError


def init(folder: Path, subjects: Path, preset: str | None) -> None:
    config = folder / "config.yaml"
    if config.exists():
        raise EigenageError(f"{config} already exists. Edit it, or choose another folder.")
    rows = read_table(subjects)
    usable, causes = sum(bool(row.scan) for row in rows), describe_causes(rows)
    if not usable:
        raise EigenageError(f"{subjects} has no usable row.\n{causes}".rstrip())
    chosen = read_settings(WORKFLOW_ROOT / "config" / f"{preset}.yaml") if preset else {}
    chosen["subjects"] = str(_as_seen_from(folder, subjects))
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(commented_config(chosen), encoding="utf-8")

    print(f"Wrote {config}. Of the table's {len(rows)} rows, {usable} are usable.")
    if causes:
        print(causes)
    print(f"Look it over, then start the study with: eigenage run {shlex.quote(str(folder))}")


def _as_seen_from(folder: Path, table: Path) -> Path:
    """Relative for a table inside the study, so that the two can move together."""
    # The table itself is not resolved: its image paths are relative to a link, not to its target.
    table, folder = table.parent.resolve() / table.name, folder.resolve()
    return table.relative_to(folder) if table.is_relative_to(folder) else table
