"""A scan: whose it is, and the file that it comes from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from errno import EACCES, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, EPERM
from functools import cached_property
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO
from unicodedata import normalize

from eigenage.errors import UnopenedScanError, UnusableScanError
from eigenage.preprocessing import ScanKind
from eigenage.storage import digest

MAX_FILE_BYTES = 2**30
REASONS = {
    **dict.fromkeys((ENOENT, ENOTDIR, ENAMETOOLONG, ELOOP), "file not found"),
    **dict.fromkeys((EACCES, EPERM), "no permission to read"),
}
IDENTITY_COLUMNS = ("participant_id", "session", "run")


@dataclass(frozen=True)
class Source:
    """An image file, holding a T1 or a ready grey-matter map."""

    path: Path
    kind: ScanKind

    def read(self) -> bytes:
        with self._opened() as file:
            return file.read()

    def check(self) -> None:
        """Raise what `read` would, without reading."""
        with self._opened():
            pass

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """A fault of the machine, such as an I/O error, stays an OSError and blames no scan."""
        try:
            status = self.path.stat()
            if not S_ISREG(status.st_mode):
                raise UnusableScanError(f"not a file: {self.path}")
            if status.st_size > MAX_FILE_BYTES:
                raise UnusableScanError("too large: the limit for one image file is 1 GiB")
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            if reason := REASONS.get(error.errno or 0):
                raise UnopenedScanError(f"{reason}: {self.path}") from None
            raise

    def stamp(self) -> tuple[object, ...]:
        """Changes whenever the file may have changed, and costs no reading."""
        try:
            status = self.path.stat()
        except OSError:
            return (self.kind, str(self.path))
        # ctime catches a replacement that kept the size and mtime, and a change of permissions.
        return (self.kind, str(self.path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True)
class Identity:
    participant_id: str
    session: str = ""
    run: str = ""

    @cached_property
    def person(self) -> str:
        """Ids that differ only in case, or in how accents are encoded, are one person."""
        return normalize("NFC", self.participant_id.casefold())

    @cached_property
    def key(self) -> str:
        return digest(self.person, self.session, self.run)

    def columns(self) -> dict[str, str]:
        return {column: getattr(self, column) for column in IDENTITY_COLUMNS}


@dataclass(frozen=True)
class Scan:
    identity: Identity
    age: float
    source: Source
    fixed_split: str | None = None

    @property
    def key(self) -> str:
        return self.identity.key


@dataclass(frozen=True)
class Row:
    """A row of the subject table: a scan, or the reason why it gives none."""

    line: int
    identity: Identity
    scan: Scan | None = None
    reason: str = ""
    is_repeat: bool = False

    def left_out(self, reason: str, is_repeat: bool = False) -> "Row":
        return Row(self.line, self.identity, None, reason, is_repeat)
