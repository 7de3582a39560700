"""Where a scan's image comes from."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from errno import EACCES, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, EPERM
from pathlib import Path
from stat import S_ISREG
from typing import IO

from eigenage.config.preprocessing import ScanKind
from eigenage.errors import UnopenedScanError, UnusableScanError

MAX_FILE_BYTES = 2**30
REASONS = {
    **dict.fromkeys((ENOENT, ENOTDIR, ENAMETOOLONG, ELOOP), "file not found"),
    **dict.fromkeys((EACCES, EPERM), "no permission to read"),
}
# In place of a file that it has not fetched, git-annex leaves a link or a line of text.
ANNEXED = "/annex/objects/"
MAX_POINTER_BYTES = 1024
NOT_FETCHED = "not fetched: DataLad has not downloaded this file. Run `datalad get` on it"

PAIR_NAME = re.compile(r"(.*\.)(hdr|img|HDR|IMG)(\.gz|\.GZ)?", re.DOTALL)
OTHER_HALF = {"hdr": "img", "img": "hdr", "HDR": "IMG", "IMG": "HDR"}
PAIR_MARK = b"hdr+img "  # a pair is read as this, the header's size in digits, a line end, and both


@dataclass(frozen=True)
class Source:
    """An image file, or either half of a .hdr/.img pair. It holds a T1 or a grey-matter map."""

    path: Path
    kind: ScanKind

    def read(self) -> bytes:
        with self.opened() as file:
            content = file.read()
        if not (other := self._other_half()):
            return content
        with _opened(other) as file:
            halves = content, file.read()
        header, voxels = halves if ".hdr" in self.path.name[-7:].lower() else halves[::-1]
        return b"%b%d\n%b%b" % (PAIR_MARK, len(header), header, voxels)

    def check(self) -> None:
        """Raise what `read` would, without reading."""
        with self.opened():
            pass
        if other := self._other_half():
            with _opened(other):
                pass

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        with _opened(self.path) as file:
            yield file

    def stamp(self) -> tuple[object, ...]:
        """Changes whenever the image may have changed, and costs no reading."""
        other = self._other_half()
        return (self.kind, *_stamp(self.path), *(_stamp(other) if other else ()))

    def _other_half(self) -> Path | None:
        """Either half may be gzipped. One that is packed like this half is preferred."""
        if not (named := PAIR_NAME.fullmatch(self.path.name)):
            return None
        stem, half, packing = named.groups("")
        names = (stem + OTHER_HALF[half] + each for each in (packing, "", ".gz"))
        return next(filter(os.path.lexists, map(self.path.with_name, names)), None)


def halves_of(content: bytes) -> tuple[bytes, bytes] | None:
    """The header file and the voxel file, if `Source.read` read a pair."""
    if not content.startswith(PAIR_MARK):
        return None
    size, _, both = content.removeprefix(PAIR_MARK).partition(b"\n")
    return both[: int(size)], both[int(size) :]


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnusableScanError("too large: the limit for one image file is 1 GiB")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """A fault of the machine, such as an I/O error, stays an OSError and blames no scan."""
    try:
        status = _status(path)
        if not S_ISREG(status.st_mode):
            raise UnusableScanError("not a file: give the path of the image itself")
        check_size(status.st_size)
        if status.st_size <= MAX_POINTER_BYTES and ANNEXED.encode() in path.read_bytes():
            raise UnusableScanError(NOT_FETCHED)  # fetching changes its stamp
        with path.open("rb") as file:
            yield file
    except OSError as error:
        if error.errno == ENOENT and ANNEXED in os.path.realpath(path):
            raise UnopenedScanError(NOT_FETCHED, path) from None
        if reason := REASONS.get(error.errno or 0):
            raise UnopenedScanError(reason, path) from None
        raise


def _status(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except UnicodeEncodeError as error:
        raise UnusableScanError(
            f"not a valid path: this computer's encoding, {error.encoding}, lacks one of its "
            "characters. Set LC_ALL=C.UTF-8, or rename the file"
        ) from None
    except ValueError:
        raise UnusableScanError("not a valid path: it holds a NUL character. Remove it") from None


def _stamp(path: Path) -> tuple[object, ...]:
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        # A broken link, no file at all, and a path that can't be used each have their own reason.
        return (str(path), type(error).__name__, os.path.lexists(path))
    # ctime catches a replacement that kept the size and mtime, and a change of permissions.
    return (str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
