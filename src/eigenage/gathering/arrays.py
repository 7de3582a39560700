"""Stacking the scans' channels into the cohort's arrays, each followed by its checksum."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from isal.isal_zlib import crc32

from eigenage.config.channels import AXES, Axis, Channels
from eigenage.gathering.cohort import Cohort
from eigenage.progress import with_progress
from eigenage.projection.view import read_view
from eigenage.store.files import replacing

CHECKSUM_BYTES = 4
BYTES_AT_ONCE = 2**20


def ensure_arrays(cohort: Cohort, channels_by_axis: Sequence[Channels]) -> list[Path]:
    """Stack each array that is missing or damaged, and return the files of all."""
    files: list[Path] = []
    for axis, channels in zip(AXES, channels_by_axis, strict=True):
        paths = {channel: cohort.array_path(axis, channel) for channel in channels}
        if missing := tuple(channel for channel, path in paths.items() if not _is_sound(path)):
            _stack(cohort, axis, missing)
        files += paths.values()
    return files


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


def _stack(cohort: Cohort, axis: Axis, channels: Channels) -> None:
    """Append one scan at a time, so that memory doesn't grow with the cohort."""
    shape = (cohort.starts(axis)[-1],)
    header = {"descr": np.dtype(np.float16).str, "fortran_order": False, "shape": shape}
    with ExitStack() as stack:
        files, checksums = {}, dict.fromkeys(channels, 0)
        for channel in channels:
            partial = stack.enter_context(replacing(cohort.array_path(axis, channel)))
            files[channel] = stack.enter_context(partial.open("wb"))
            np.lib.format.write_array_header_1_0(files[channel], header)
        for entry in with_progress(cohort.entries, f"gathering, {axis}: scan"):
            view = read_view(cohort.store.channels_path(entry.map_key, axis), channels)
            for channel, file in files.items():
                file.write(pixels := view.images[channel].tobytes())
                checksums[channel] = crc32(pixels, checksums[channel])
        for channel, file in files.items():
            file.write(checksums[channel].to_bytes(CHECKSUM_BYTES))
