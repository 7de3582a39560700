"""Reading bytes that may be gzipped. Like gunzip, and unlike Python, it ignores trailing bytes."""

import io
from typing import Any

from isal.igzip_lib import DECOMP_GZIP, IgzipDecompressor

GZIP_MAGIC = b"\x1f\x8b\x08"
CHUNK_BYTES = 2**17  # stays in the CPU's cache


def inflating(content: bytes) -> io.BufferedIOBase:
    if content.startswith(GZIP_MAGIC):
        return io.BufferedReader(_Inflater(content))
    return io.BytesIO(content)


def skip(file: io.BufferedIOBase, count: int) -> None:
    while count > 0 and (skipped := file.read(min(count, CHUNK_BYTES))):
        count -= len(skipped)


class _Inflater(io.RawIOBase):
    def __init__(self, content: bytes) -> None:
        self._content, self._packed = content, io.BytesIO(content)
        self._member = IgzipDecompressor(flag=DECOMP_GZIP)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        plain = b""
        while not plain and (not self._member.eof or self._has_another_member()):
            packed = b""
            if self._member.needs_input and not (packed := self._packed.read(CHUNK_BYTES)):
                raise EOFError("the file is cut short")
            plain = self._member.decompress(packed, min(len(buffer), CHUNK_BYTES))
            if self._member.eof:
                self._packed.seek(-len(self._member.unused_data), io.SEEK_CUR)
        buffer[: len(plain)] = plain
        return len(plain)

    def _has_another_member(self) -> bool:
        """Some programs write many, end to end."""
        if self._content.startswith(GZIP_MAGIC, self._packed.tell()):
            self._member = IgzipDecompressor(flag=DECOMP_GZIP)
        return not self._member.eof
