"""A job's receipt: what it found, what it worked from, and which files it left.

Receipts alone decide what is stale. Snakemake's own signs miss a file replaced by an older one,
and any change of settings once `.snakemake/` is lost.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from eigenage.store.files import sound_record, write_record

RECEIPTS = Path("work/receipts")
LOGS = Path("work/logs")


@dataclass(frozen=True)
class Receipt:
    job: str  # such as segment/batch7
    stamp: str  # a digest of all that the job works from

    @property
    def path(self) -> Path:
        return receipt_path(self.job)

    def write(
        self, facts: Mapping[str, object], files: Iterable[Path] = (), missed: Iterable[Path] = ()
    ) -> None:
        """`missed` are files that the job could not open. It runs again once they can be."""
        sizes = {str(file): file.stat().st_size for file in files}
        terms = {"stamp": self.stamp, "files": sizes, "missed": list(map(str, missed))}
        write_record(self.path, {**facts, **terms})

    def holds(self) -> bool:
        """Whether running the job again would change nothing."""
        record = sound_record(self.path)
        return (
            record is not None
            and record["stamp"] == self.stamp
            and all(_size(file) == size for file, size in record["files"].items())
            and not any(os.access(file, os.R_OK) for file in record["missed"])
        )


def receipt_path(job: str) -> Path:
    return RECEIPTS / f"{job}.json"


def file_digest(path: Path) -> str | None:
    """Stands for the content of a file that an earlier job makes."""
    try:
        return sha256(path.read_bytes()).hexdigest()
    except FileNotFoundError:
        return None


def _size(file: str) -> int | None:
    try:
        return os.stat(file).st_size  # noqa: PTH116 (a Path costs more than the call)
    except FileNotFoundError:
        return None
