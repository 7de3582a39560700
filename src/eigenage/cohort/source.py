"""Where a scan's image comes from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from errno import EACCES, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, EPERM
from pathlib import Path
from stat import S_ISREG
from typing import IO

from eigenage.errors import UnopenedScanError, UnusableScanError
from eigenage.preprocessing import ScanKind

MAX_FILE_BYTES = 2**30
REASONS = {
    **dict.fromkeys((ENOENT, ENOTDIR, ENAMETOOLONG, ELOOP), "file not found"),
    **dict.fromkeys((EACCES, EPERM), "no permission to read"),
}


@dataclass(frozen=True)
class Source:
    """An image file, holding a T1 or a ready grey-matter map."""

    path: Path
    kind: ScanKind

    def read(self) -> bytes:
        with self.opened() as file:
            return file.read()

    def check(self) -> None:
        """Raise what `read` would, without reading."""
        with self.opened():
            pass

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """A fault of the machine, such as an I/O error, stays an OSError and blames no scan."""
        try:
            status = self.path.stat()
            if not S_ISREG(status.st_mode):
                raise UnusableScanError("not a file: give the path of the image itself")
            check_size(status.st_size)
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            if reason := REASONS.get(error.errno or 0):
                raise UnopenedScanError(reason) from None
            raise

    def stamp(self) -> tuple[object, ...]:
        """Changes whenever the file may have changed, and costs no reading."""
        try:
            status = self.path.stat()
        except OSError:
            return (self.kind, str(self.path))
        # ctime catches a replacement that kept the size and mtime, and a change of permissions.
        return (self.kind, str(self.path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnusableScanError("too large: the limit for one image file is 1 GiB")
