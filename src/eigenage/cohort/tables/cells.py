"""From a table, as people save them, to cells under named columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from eigenage.cohort.tables.workbooks import Line, read_sheets
from eigenage.errors import EigenageError

MAX_TABLE_BYTES = 64 * 2**20
SEPARATORS = "\t,;|"
MAX_TITLE_ROWS = 50
SPILLED = ""  # stands for any cells past the last column


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    lines: Iterator[Line]
    garbled: list[int] = field(default_factory=list)  # of the lines gone through

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each line's number, and its cells by column. A table can be gone through once."""
        blank, firsts = dict.fromkeys(self.header, ""), dict[int, int]()  # lines, by width
        for number, cells in self.lines:
            firsts.setdefault(len(cells), number)
            values = blank | dict(zip(self.header, map(str.strip, cells), strict=False))
            values[SPILLED] = "".join(cells[len(self.header) :]).strip()
            if values[SPILLED] or _has_wrong_separator(cells, len(self.header)):
                self.garbled.append(number)
            yield number, values
        if [2 * width - 1 for width in firsts] == [len(self.header)]:  # it has swallowed a row
            self.garbled.append(min(firsts.values()) - 1)

    def check_unique(self, columns: Collection[str]) -> None:
        for column in columns:
            if self.header.count(column) > 1:
                raise EigenageError(
                    f"{self.path} has two columns named {column}. Remove or rename one."
                )

    def lacks(self, what: str, cure: str) -> EigenageError:
        return lacking(self.path, self.header, what, cure)


def lacking(path: Path, header: Sequence[str], what: str, cure: str) -> EigenageError:
    columns = ", ".join(filter(None, header[:40]))
    return EigenageError(f"{path} needs {what}. Its columns are: {columns}. {cure}")


def column_name(header: str) -> str:
    """The same for `Participant ID` as for participant_id, and for `Age (years)` as for age."""
    name = re.sub(r"[\s_-]+", "_", header.strip().lower())
    name = re.sub(r"^participant\.?id$", "participant_id", name)
    return re.sub(r"^age_?[(\[]?(in_)?y(ea)?r?s?[)\]]?$", "age", name)


def read_table(path: Path, *id_columns: str, has_limit: bool = True) -> Table:
    """The header is the first row that has one of `id_columns`."""
    content = _read(path) if has_limit else path.read_bytes()
    if (sheets := read_sheets(content, path)) is None:
        text = _decoded(content, path)
        readings = (_headed(path, _split(text, mark, path), id_columns) for mark in SEPARATORS)
        tables = list(islice(filter(None, readings), 1))
    else:
        tables = list(filter(None, (_headed(path, sheet, id_columns) for sheet in sheets)))
    if not tables:
        raise EigenageError(
            f"{path} has no column named {id_columns[0]}. It needs a header row, with tabs, commas "
            "or semicolons between the columns. If the ids have another header, name it under "
            "inputs.columns in the config, or with `init --column participant_id=HEADER`."
        )
    if len(tables) > 1:
        raise EigenageError(
            f"{path} has {len(tables)} sheets with a column named {id_columns[0]}. Save the one "
            "that lists the scans as a file of its own."
        )
    return tables[0]


def read_list(path: Path) -> list[str]:
    """The entries of a file that has one a line."""
    content = _read(path)
    if (readings := read_sheets(content, path)) is None:
        readings = [_split(re.sub(f"[{SEPARATORS}]", ",", _decoded(content, path)), ",", path)]
    entries = []
    for number, cells in (line for lines in readings for line in lines):
        entries.append("".join(cells).strip())
        if entries[-1] not in map(str.strip, cells):
            raise EigenageError(f"{path}, line {number}: there must be one id a line, and no more.")
    return entries


def without_rows(path: Path, unwanted: Collection[int], rows: Collection[int]) -> bytes:
    """A text table, as it was saved, less some of its rows. A row is known by its first line."""
    content = path.read_bytes()
    text, kept, is_wanted = _decoded(content, path), [], True
    for number, line in enumerate(io.StringIO(text, newline=""), start=1):
        is_wanted = number not in unwanted if number in rows else is_wanted
        kept += [line] * is_wanted
    # Excel knows UTF-8 only by its mark.
    return "".join(kept).encode("utf-8" if text.encode() == content else "utf-8-sig")


def _has_wrong_separator(cells: list[str], columns: int) -> bool:
    """Whether a row that is short of cells would have enough if it were split at other marks."""
    if len(cells) >= columns:
        if any(cells[1:]):
            return False
        cells = cells[:1]  # a spreadsheet has filled the row up with empty cells
    parts = [part for cell in cells for part in re.split(f"[{SEPARATORS}]", cell)]
    has_spaces_instead = any(len(cell.split()) - 1 == columns - len(cells) for cell in cells)
    return len(cells) < columns and (len(parts) >= columns or has_spaces_instead)


def _headed(path: Path, lines: Iterator[Line], id_columns: Collection[str]) -> Table | None:
    for _, cells in islice(lines, MAX_TITLE_ROWS):
        header = list(map(column_name, cells))
        if any(column in header for column in id_columns):
            return Table(path, header, lines)
    return None


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise EigenageError(f"{path} is over the limit of 64 MiB. Remove the unused columns.")
        return path.read_bytes()
    except OSError as error:
        raise EigenageError(f"can't read the table {path}: {error.strerror}") from None


def _decoded(content: bytes, path: Path) -> str:
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise EigenageError(f"{path} is not a text table. Save it as TSV, CSV or Excel.")
    return text


def _split(text: str, separator: str, path: Path) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    number, widest = 1, 0
    try:
        for cells in reader:
            if joined := "".join(cells).strip():
                widest = max(widest, len(cells))
                if "\n" in joined and _holds_rows(cells, separator, widest):
                    raise _stray_quote(path, number)
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:  # a cell of over 128 KiB
        raise _stray_quote(path, number) from None


def _holds_rows(cells: list[str], separator: str, columns: int) -> bool:
    return columns > 1 and any("\n" in c and c.count(separator) >= columns - 1 for c in cells)


def _stray_quote(path: Path, number: int) -> EigenageError:
    return EigenageError(
        f"{path}, line {number}: a quotation mark makes one cell of the rows below. Remove it."
    )
