"""The gathered cohort: its scans in a fixed order, and one array for each axis and channel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eigenage.config.channels import AXES, Axis, Channels
from eigenage.gathering.features import AxisImages, Features
from eigenage.store.files import damaged, digest, read_record, write_record
from eigenage.store.layout import SplitFolder, Store
from eigenage.store.outcomes import Box, Measures


@dataclass(frozen=True)
class Entry:
    key: str  # the scan's
    age: float
    sets: Sequence[str]  # by split
    map_key: str
    boxes: Sequence[Box]  # by axis
    person: str  # a digest
    tissue_ml: Measures


class Cohort:
    def __init__(self, entries: list[Entry], store: Store) -> None:
        self.entries = entries
        self.store = store
        self.grid = store.preprocessing.grid
        self.folder = store.gathered / self._key([entry.map_key for entry in entries])

    @classmethod
    def read(cls, path: Path, store: Store) -> Cohort:
        return cls([Entry(**scan) for scan in read_record(path)["scans"]], store)

    def write(self, path: Path) -> None:
        write_record(path, {"scans": list(map(vars, self.entries))})

    def rows(self, split: int, name: str) -> list[int]:
        """The positions of the scans in one set."""
        return [row for row, entry in enumerate(self.entries) if entry.sets[split] == name]

    def features(
        self, rows: Sequence[int], channels_by_axis: Sequence[Channels], morphometry: bool = False
    ) -> Features:
        """Of these scans and channels; no others are read."""
        entries, images = [self.entries[row] for row in rows], []
        for number, (axis, channels) in enumerate(zip(AXES, channels_by_axis, strict=False)):
            arrays, starts = [self.array(axis, each) for each in channels], self.starts(axis)
            places = [entry.boxes[number] for entry in entries], [starts[row] for row in rows]
            images.append(AxisImages(self.grid.image_shape(number), arrays, *places))
        ages = np.array([entry.age for entry in entries])
        features = Features(ages, [entry.tissue_ml for entry in entries], images)
        if not morphometry:
            return features
        everyones = _mapped(self.morphometry_path).reshape(len(self.entries), -1)
        return replace(features, morphometry=everyones[list(rows)])

    def fitted_on(self, split: int) -> list[Entry]:
        """The scans that the split's members train or validate on."""
        return [entry for entry in self.entries if entry.sets[split] in ("train", "validation")]

    def split_folder(self, split: int) -> SplitFolder:
        """Its name stands for all the data that a member sees, and for no test person's."""
        data = [(each.map_key, each.age, each.sets[split]) for each in self.fitted_on(split)]
        return self.store.split(self._key(data))

    def boxes(self, axis: Axis) -> list[Box]:
        return [entry.boxes[AXES.index(axis)] for entry in self.entries]

    def starts(self, axis: Axis) -> list[int]:
        """Where each scan's box starts in an array of this axis, and where the last one ends."""
        return [0, *accumulate(rows * columns for *_, rows, columns in self.boxes(axis))]

    def array_path(self, axis: Axis, channel: str) -> Path:
        return self.folder / f"{axis}.{channel}.npy"

    def array(self, axis: Axis, channel: str) -> NDArray[np.float16]:
        """One channel's pixels inside each scan's box, end to end, mapped from disk."""
        return _mapped(self.array_path(axis, channel))

    @property
    def morphometry_path(self) -> Path:
        return self.folder / f"morphometry-{self.store.preprocessing.methods['template']}.npy"

    def _key(self, contents: object) -> str:
        return digest(self.store.preprocessing.channel_settings(), contents)


def _mapped(path: Path) -> NDArray[np.float16]:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (FileNotFoundError, ValueError) as error:
        raise damaged(path) from error
