"""Which files eigenage wrote. It replaces or deletes one only while nobody has changed it."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from eigenage.store.files import digest


class Ledger:
    """Two lines for each file written: a digest of its path, and one of its path and content."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def is_ours(self, file: Path) -> bool:
        return file.is_file() and _entry(file, file) in self._entries

    def has_had_our_file(self, path: Path) -> bool:
        return digest(str(path)) in self._entries

    def note(self, drafts: Mapping[Path, Path]) -> None:
        """Enter each draft under the path that it is about to get."""
        entries = {_entry(target, draft) for target, draft in drafts.items()}
        entries |= {digest(str(target)) for target in drafts}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:  # appended, since several commands may run at once
            file.write("".join(f"{entry}\n" for entry in sorted(entries - self._entries)))
        self._entries.update(entries)

    def in_the_way(self, files: Iterable[Path]) -> list[Path]:
        """Those that exist, and that a user wrote or changed."""
        return [file for file in files if file.exists() and not self.is_ours(file)]

    @cached_property
    def _entries(self) -> set[str]:
        with suppress(OSError):
            return set(self.path.read_text(errors="replace").split())
        return set()


def _entry(path: Path, content: Path) -> str:
    with content.open("rb") as file:
        return digest(str(path), hashlib.file_digest(file, "sha256").hexdigest())
