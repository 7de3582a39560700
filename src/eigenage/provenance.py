"""Noticing that Snakemake has lost its records of what made a study's files.

Without them it sees no change of settings, and would call old results up to date.
"""

from pathlib import Path

_MARK = Path(".snakemake/eigenage-provenance")


def is_lost(study: Path) -> bool:
    has_files = (study / "work").exists() or (study / "results").exists()
    return has_files and not (study / _MARK).exists()


def mark_as_whole() -> None:
    """Note, in the working directory, that Snakemake has a record of every file."""
    _MARK.touch()
