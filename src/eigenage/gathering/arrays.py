"""Stacking the scans' features into the cohort's arrays, each followed by its checksum."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from eigenage.config.channels import AXES, Axis, Channels
from eigenage.gathering.cohort import Cohort
from eigenage.imaging.stored import read_morphometry
from eigenage.progress import with_progress
from eigenage.projection.view import read_view
from eigenage.store.files import replacing

CHECKSUM_BYTES = 4
BYTES_AT_ONCE = 2**20


def ensure_arrays(
    cohort: Cohort, channels_by_axis: Sequence[Channels], morphometry: bool = False
) -> list[Path]:
    """Stack each array that is missing or damaged, and return the files of all."""
    files: list[Path] = []
    for axis, channels in zip(AXES, channels_by_axis, strict=True):
        paths = {channel: cohort.array_path(axis, channel) for channel in channels}
        if missing := tuple(channel for channel, path in paths.items() if not _is_sound(path)):
            _stack_channels(cohort, axis, missing)
        files += paths.values()
    if morphometry and not _is_sound(cohort.morphometry_path):
        _stack_morphometry(cohort)
    return files + [cohort.morphometry_path] * morphometry


def _is_sound(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            np.lib.format.read_magic(file)
            (pixels,), _, dtype = np.lib.format.read_array_header_1_0(file)
            checksum, size = 0, pixels * dtype.itemsize
            for done in range(0, size, BYTES_AT_ONCE):
                checksum = crc32(file.read(min(BYTES_AT_ONCE, size - done)), checksum)
            return file.read() == checksum.to_bytes(CHECKSUM_BYTES)
    except FileNotFoundError, ValueError:
        return False


def _stack_channels(cohort: Cohort, axis: Axis, channels: Channels) -> None:
    entries = with_progress(cohort.entries, f"gathering, {axis}: scan")
    views = (read_view(cohort.store.channels_path(e.map_key, axis), channels) for e in entries)
    paths = [cohort.array_path(axis, channel) for channel in channels]
    _stack(paths, cohort.starts(axis)[-1], (view.images.values() for view in views))


def _stack_morphometry(cohort: Cohort) -> None:
    files = [cohort.store.morphometry_path(entry.map_key) for entry in cohort.entries]
    scans = ([read_morphometry(file)] for file in with_progress(files, "gathering: scan"))
    _stack([cohort.morphometry_path], len(files) * read_morphometry(files[0]).size, scans)


def _stack(paths: Sequence[Path], size: int, scans: Iterable[Iterable[NDArray[Any]]]) -> None:
    """Each scan has a part for each path. One is appended at a time, so memory doesn't grow."""
    header = {"descr": np.dtype(np.float16).str, "fortran_order": False, "shape": (size,)}
    with ExitStack() as stack:
        partials = [stack.enter_context(replacing(path)) for path in paths]
        checksums = {stack.enter_context(partial.open("wb")): 0 for partial in partials}
        for file in checksums:
            np.lib.format.write_array_header_1_0(file, header)
        for parts in scans:
            for file, part in zip(checksums, parts, strict=True):
                file.write(content := part.tobytes())
                checksums[file] = crc32(content, checksums[file])
        for file, checksum in checksums.items():
            file.write(checksum.to_bytes(CHECKSUM_BYTES))
