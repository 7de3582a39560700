"""From a delimited text file, as people save them, to cells under named columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from eigenage.errors import EigenageError

MAX_TABLE_BYTES = 64 * 2**20
SEPARATORS = "\t,;|"
MAX_TITLE_ROWS = 50
SAVE_AS_TEXT = "Save it as TSV or CSV, in UTF-8."


def read_cells(path: Path, key_column: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, which is the first row with `key_column`, and each later row with its line."""
    text = _read_text(path)
    for separator in SEPARATORS:
        rows = _split(text, separator)
        try:
            for _, cells in islice(rows, MAX_TITLE_ROWS):
                if key_column in (header := _column_names(cells)):
                    break
            else:
                continue
        except csv.Error:
            continue  # the quotes make no sense with this separator
        try:
            return header, list(rows)
        except csv.Error as error:
            raise EigenageError(f"{path} has a quotation mark out of place: {error}") from None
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
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise EigenageError(f"{path} is not a text table. {SAVE_AS_TEXT}")
    return text


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, since an unclosed quote would otherwise swallow the rows below it.
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}, {error}") from None


def _column_names(cells: Collection[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.lower()) for cell in cells]
