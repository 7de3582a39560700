"""From a delimited text file, as people save them, to cells under named columns."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from eigenage.errors import EigenageError

MAX_TABLE_BYTES = 64 * 2**20
SEPARATORS = "\t,;|"
MAX_TITLE_ROWS = 50

Line = tuple[int, list[str]]  # its number, and its cells


def read_cells(path: Path, key_column: str) -> tuple[list[str], list[Line]]:
    """The header, which is the first row with `key_column`, and the rows below it."""
    text = _read_text(path)
    for separator in SEPARATORS:
        lines = _split(text, separator, path)
        for _, cells in islice(lines, MAX_TITLE_ROWS):
            header = [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in cells]
            if key_column in header:
                return header, [_one_row(line, len(header), separator, path) for line in lines]
    raise EigenageError(
        f"{path} has no column named {key_column}. It needs a header row, with tabs, commas or "
        "semicolons between the columns."
    )


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise EigenageError(f"{path} is over the limit of 64 MiB. Remove the unused columns.")
        content = path.read_bytes()
    except OSError as error:
        raise EigenageError(f"can't read the subject table {path}: {error.strerror}") from None
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise EigenageError(f"{path} is not a text table. Save it as TSV or CSV, in UTF-8.")
    return text


def _split(text: str, separator: str, path: Path) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:  # a cell of over 128 KiB
        raise _stray_quote(path, number) from None


def _one_row(line: Line, columns: int, separator: str, path: Path) -> Line:
    number, cells = line
    if any("\n" in cell and cell.count(separator) >= columns - 1 for cell in cells):
        raise _stray_quote(path, number)
    return number, [cell.strip() for cell in cells]


def _stray_quote(path: Path, number: int) -> EigenageError:
    return EigenageError(
        f"{path}, line {number}: a quotation mark makes one cell of the rows below. Remove it."
    )
