"""The gathered cohort: its scans in a fixed order, and one array for each axis and channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eigenage.channels import AXES, Channels
from eigenage.storage import damaged, digest, read_record, write_record
from eigenage.store import Store

Box = Sequence[int]  # top, left, rows and columns of the brain in an image


@dataclass(frozen=True)
class Entry:
    key: str  # the scan's
    age: float
    sets: Sequence[str]  # by fold
    map_key: str
    boxes: Sequence[Box]  # by axis
    person: str = ""  # a digest


class Cohort:
    def __init__(self, entries: list[Entry], store: Store) -> None:
        self.entries = entries
        self.store = store
        self.grid = store.preprocessing.grid
        self.folder = store.gathered / self._key([entry.map_key for entry in entries])

    @classmethod
    def read(cls, path: Path, store: Store) -> "Cohort":
        return cls([Entry(**scan) for scan in read_record(path)["scans"]], store)

    def write(self, path: Path) -> None:
        write_record(path, {"scans": list(map(vars, self.entries))})

    def rows(self, fold: int, name: str) -> list[int]:
        """The positions of the scans in one set."""
        return [row for row, entry in enumerate(self.entries) if entry.sets[fold] == name]

    def seen(self, fold: int) -> list[Entry]:
        """The scans that the fold's networks train or validate on."""
        return [entry for entry in self.entries if entry.sets[fold] in ("train", "validation")]

    def fold_key(self, fold: int) -> str:
        """Stands for all the data that a training sees, and so for nothing about a test person."""
        return self._key([(each.map_key, each.age, each.sets[fold]) for each in self.seen(fold)])

    def boxes(self, axis: str) -> list[Box]:
        return [entry.boxes[AXES.index(axis)] for entry in self.entries]

    def starts(self, axis: str) -> list[int]:
        """Where each scan's box starts in an array of this axis, and where the last one ends."""
        return [0, *accumulate(rows * columns for *_, rows, columns in self.boxes(axis))]

    def array_path(self, axis: str, channel: str) -> Path:
        return self.folder / f"{axis}.{channel}.npy"

    def array(self, axis: str, channel: str) -> NDArray[np.float16]:
        """One channel's pixels inside each scan's box, end to end, mapped from disk."""
        path = self.array_path(axis, channel)
        try:
            return np.asarray(np.lib.format.open_memmap(path, mode="r"))
        except (FileNotFoundError, ValueError) as error:
            raise damaged(path) from error

    def _key(self, contents: object) -> str:
        return digest(self.store.preprocessing.channel_settings(), contents)


class Images:
    """Some channels of one axis, for any of a cohort's scans."""

    def __init__(self, cohort: Cohort, axis: str, channels: Channels) -> None:
        self.shape = (*cohort.grid.image_shape(AXES.index(axis)), len(channels))
        self._arrays = [cohort.array(axis, channel) for channel in channels]
        self.boxes, self._starts = cohort.boxes(axis), cohort.starts(axis)

    def read(self, packs: NDArray[np.int64]) -> NDArray[np.float16]:
        """A table of scans on the whole grid, as (packs, rows, columns, scans, channels)."""
        *image_shape, channels = self.shape
        images = np.zeros((len(packs), *image_shape, packs.shape[1], channels), np.float16)
        for (pack, place), scan in np.ndenumerate(packs):
            top, left, rows, columns = self.boxes[scan]
            box = images[pack, top : top + rows, left : left + columns, place]
            for channel, array in enumerate(self._arrays):
                box[:, :, channel] = array[self._pixels(int(scan))].reshape(rows, columns)
        return images

    def cropped(self, scans: Sequence[int]) -> NDArray[np.float16]:
        """For each channel, the pixels in these scans' boxes, end to end."""
        parts = list(map(self._pixels, scans))
        return np.block([[array[part] for part in parts] for array in self._arrays])

    def cropped_bytes(self, scans: Sequence[int]) -> int:
        pixels = sum(self._starts[scan + 1] - self._starts[scan] for scan in scans)
        return pixels * sum(array.itemsize for array in self._arrays)

    def _pixels(self, scan: int) -> slice:
        return slice(self._starts[scan], self._starts[scan + 1])
