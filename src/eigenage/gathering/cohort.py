"""The gathered cohort: its scans in a fixed order, and one array for each axis and channel."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eigenage.cohort.scan import Identity
from eigenage.errors import EigenageError
from eigenage.storage import REPAIR, digest, read_record, write_record
from eigenage.store import Store


@dataclass(frozen=True)
class Entry:
    identity: Identity
    age: float
    sets: tuple[str, ...]  # by fold
    map_key: str


class Cohort:
    def __init__(self, entries: list[Entry], store: Store) -> None:
        self.entries = entries
        self.store = store
        self.grid = store.preprocessing.grid
        self.folder = store.gathered_folder(self._key([entry.map_key for entry in entries]))

    @classmethod
    def read(cls, path: Path, store: Store) -> "Cohort":
        entries = [
            Entry(Identity(**scan["identity"]), scan["age"], tuple(scan["sets"]), scan["map_key"])
            for scan in read_record(path)["scans"]
        ]
        return cls(entries, store)

    def write(self, path: Path) -> None:
        write_record(path, {"scans": [asdict(entry) for entry in self.entries]})

    def rows(self, fold: int, name: str) -> list[int]:
        """The positions of the scans in one set."""
        return [row for row, entry in enumerate(self.entries) if entry.sets[fold] == name]

    def fold_key(self, fold: int) -> str:
        """Stands for all the data that a training sees, and so for nothing about a test person."""
        seen = (entry for entry in self.entries if entry.sets[fold] != "test")
        return self._key([(entry.map_key, entry.age, entry.sets[fold]) for entry in seen])

    def array_path(self, axis: str, channel: str) -> Path:
        return self.folder / f"{axis}.{channel}.npy"

    def array(self, axis: str, channel: str) -> NDArray[np.float16]:
        """One channel of every scan, mapped from disk."""
        path = self.array_path(axis, channel)
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except (FileNotFoundError, ValueError) as error:
            raise EigenageError(f"{path} is missing or damaged. {REPAIR}") from error

    def _key(self, contents: object) -> str:
        return digest(self.store.preprocessing.channel_settings(), contents)
