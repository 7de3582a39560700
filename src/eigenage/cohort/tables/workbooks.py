"""Excel workbooks, as the text that their cells show."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

lazy import xlrd
lazy from openpyxl import load_workbook

from eigenage.errors import EigenageError

XLSX_MAGIC, XLS_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAX_UNPACKED_BYTES = 256 * 2**20

Line = tuple[int, list[str]]  # its number, and its cells
Sheet = Iterable[list[str]]


def read_sheets(content: bytes, path: Path) -> list[Iterator[Line]] | None:
    """Each sheet's rows that aren't empty, or None if this is no workbook."""
    if not content.startswith((XLSX_MAGIC, XLS_MAGIC)):
        return None
    with _blaming(path):
        sheets = _xlsx(content, path) if content.startswith(XLSX_MAGIC) else _xls(content)
    return [_lines(sheet, path) for sheet in sheets]


def _lines(sheet: Sheet, path: Path) -> Iterator[Line]:
    with _blaming(path):
        yield from (line for line in enumerate(sheet, start=1) if "".join(line[1]).strip())


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except EigenageError, MemoryError:
        raise
    except Exception as error:  # the bytes are in memory, so any fault is the file's own
        raise EigenageError(
            f"{path} is not a readable Excel workbook: {error}. Save it again, with no password, "
            "as .xlsx or CSV."
        ) from None


def _xlsx(content: bytes, path: Path) -> list[Sheet]:
    if sum(part.file_size for part in ZipFile(io.BytesIO(content)).infolist()) > MAX_UNPACKED_BYTES:
        raise EigenageError(f"{path} unpacks to over the limit of 256 MiB. Save it as CSV.")
    warnings.filterwarnings("ignore", module="openpyxl")  # about features that hold no values
    book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state too few rows
    return [
        ([_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows())
        for sheet in book.worksheets
    ]


def _xls(content: bytes) -> list[Sheet]:
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())

    def shown(cell: xlrd.sheet.Cell) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _shown(xlrd.xldate_as_datetime(cell.value, book.datemode), None)
        if cell.ctype in (xlrd.XL_CELL_ERROR, xlrd.XL_CELL_BOOLEAN):  # both are held as numbers
            return "#N/A"
        style = book.xf_list[cell.xf_index]
        return _shown(cell.value, book.format_map[style.format_key].format_str)

    return [(list(map(shown, row)) for row in sheet.get_rows()) for sheet in book.sheets()]


def _shown(value: object, number_format: str | None) -> str:
    """Numbers keep all their digits, and what a format such as "sub-"000 puts in front."""
    if isinstance(value, datetime):
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        if padded := re.fullmatch(r'((?:"[^"]*"|\\.)*)(0+)', number_format or ""):
            return re.sub(r'["\\]', "", padded[1]) + f"{int(value):0{len(padded[2])}}"
        return str(int(value))
    return "" if value is None else str(value)
