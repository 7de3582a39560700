"""UK Biobank's T1 archives (field 20252), zipped or unpacked: finding them, and their images."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from errno import EINVAL
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from eigenage.cohort.source import Source, check_size
from eigenage.config.preprocessing import ScanKind
from eigenage.errors import UnusableScanError

ARCHIVE_NAME = re.compile(r"(\d+)_(\d+)_(\d)_\d+(\.zip)?", re.IGNORECASE)  # eid, field, visit
T1_FIELD = "20252"
CLOUD_FOLDERS = ("Bulk/Brain MRI/T1", "Brain MRI/T1")  # beside millions of other files
SEARCH_DEPTH = 3
REJECTED = "T1/unusable"
# In order of preference. UK Biobank's own FAST ran on T1_brain.
MEMBERS = {
    "gm": ("T1/T1_fast/T1_brain_pve_1.nii.gz",),
    "t1": ("T1/T1_brain.nii.gz", "T1/T1_unbiased_brain.nii.gz", "T1/T1.nii.gz"),
}


class ZippedArchive(Source):
    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            with super().opened() as file, ZipFile(file) as archive:
                # Zipped again after unpacking, T1/ lies one folder down.
                top = f"{self.path.stem}/"
                members = {each.filename.removeprefix(top): each for each in archive.infolist()}
                name = _member(self.kind, lambda name: any(m.startswith(name) for m in members))
                check_size(members[name].file_size)
                with archive.open(members[name]) as image:
                    yield image
        except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
            if isinstance(error, OSError) and error.errno != EINVAL:  # a seek to before the start
                raise
            raise UnusableScanError(f"damaged archive: {error}. Fetch it again") from None


class UnpackedArchive(Source):
    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        name = _member(self.kind, lambda name: os.path.lexists(self.path / name))
        with Source(self.path / name, self.kind).opened() as image:
            yield image

    def stamp(self) -> tuple[object, ...]:
        names = (REJECTED, *MEMBERS[self.kind])
        return tuple(Source(self.path / name, self.kind).stamp() for name in names)


def find_archives(folder: Path, kind: ScanKind) -> dict[tuple[str, str], Source]:
    """By eid and visit. Of two copies, a zip is preferred, and then the first by path."""
    start = next((folder / name for name in CLOUD_FOLDERS if (folder / name).is_dir()), folder)
    archives: dict[tuple[str, str], Source] = {}
    for is_unpacked, path, eid, visit in sorted(_search(str(start), SEARCH_DEPTH)):
        archive = UnpackedArchive if is_unpacked else ZippedArchive
        archives.setdefault((eid, visit), archive(Path(path), kind))
    return archives


def _search(folder: str, depth: int) -> Iterator[tuple[bool, str, str, str]]:
    for entry in os.scandir(folder):
        if named := ARCHIVE_NAME.fullmatch(entry.name):
            eid, field, visit, suffix = named.groups()
            if field == T1_FIELD:
                yield not suffix, entry.path, eid, visit
        elif depth and entry.name[0] != "." and entry.is_dir() and os.access(entry, os.R_OK):
            yield from _search(entry.path, depth - 1)


def _member(kind: ScanKind, holds: Callable[[str], bool]) -> str:
    if holds(REJECTED):
        raise UnusableScanError("rejected by UK Biobank: its archive has a T1/unusable folder")
    if name := next(filter(holds, MEMBERS[kind]), None):
        return name
    cure = (
        "With `ready_maps: false` under inputs, T1s are used" if kind == "gm" else "Fetch it again"
    )
    raise UnusableScanError(f"incomplete archive: it has no {MEMBERS[kind][0]}. {cure}")
