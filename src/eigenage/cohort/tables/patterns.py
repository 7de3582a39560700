"""Image paths made from a table's columns, such as `t1/{participant_id}.nii.gz`."""

import os
import re
from bisect import bisect_left
from itertools import takewhile
from pathlib import Path
from string import Formatter

from eigenage.cohort.scan import IDENTITY_COLUMNS
from eigenage.cohort.tables.cells import column_name
from eigenage.cohort.tables.values import Values, given
from eigenage.errors import EigenageError, UnusableScanError

STAR = "\0"  # stands for the pattern's own *, since a value may hold one too


class PathPattern:
    """`{column:03}` pads with zeros. A `*` stands for any text within one name."""

    def __init__(self, pattern: str, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[str, list[tuple[str, Path]]] = {}
        marked = os.path.expanduser(pattern).replace("*", STAR)  # noqa: PTH111
        try:
            self._parts = [
                (text, column_name(field or ""), int((width or "0").removesuffix("d")))
                for text, field, width, _ in Formatter().parse(marked)
            ]
        except ValueError:
            self._parts = []
        self.columns = [column for _, column, _ in self._parts if column]
        if not self.columns:
            raise EigenageError(
                f"the pattern {pattern} needs columns in braces, such as {{participant_id}} or "
                "{participant_id:03}."
            )
        if re.search(r"\}\*|\*\{", pattern):
            raise EigenageError(
                f"the pattern {pattern} would give person 1 the scan of person 12. Put each * "
                "apart from the columns, not touching one: t1/{participant_id}_*.nii.gz."
            )
        if re.search(r"\*[^/]*\{", pattern):
            raise EigenageError(
                f"the pattern {pattern} has a column after a * in one name. Put the columns of "
                "each name first: {participant_id}/*/scan_{session}_*.nii.gz."
            )

    def path(self, values: Values) -> Path:
        """The one file that fits. If none does, the path keeps its stars."""
        filled = "".join(text + _filling(values, name, width) for text, name, width in self._parts)
        first, *others = self._matches(filled) or [self._folder / filled.replace(STAR, "*")]
        if others:
            shared = os.path.commonpath([first, others[0]])
            raise UnusableScanError(
                f"several files: {first.relative_to(shared)} and {others[0].relative_to(shared)} "
                "both fit the pattern. Make it stricter"
            )
        return first

    def _matches(self, filled: str) -> list[Path]:
        if STAR not in filled:
            return [self._folder / filled]
        folders, slash, name = filled.rpartition("/")
        listing, start = self._listing(folders or slash), name.partition(STAR)[0]
        later = (listing[n] for n in range(bisect_left(listing, (start,)), len(listing)))
        alike = takewhile(lambda entry: entry[0].startswith(start), later)
        # Only the rest is compiled, since it is the same for every row.
        rest = re.compile(".*".join(map(re.escape, name[len(start) :].split(STAR))))
        return [path for found, path in alike if rest.fullmatch(found, len(start))]

    def _listing(self, folders: str) -> list[tuple[str, Path]]:
        """By name, all that is in the folders that fit. Each is listed once, for all rows."""
        if folders not in self._listings:
            paths = (path for folder in self._matches(folders) for path in folder.glob("[!.]*"))
            self._listings[folders] = sorted((path.name, path) for path in paths)
        return self._listings[folders]


def _filling(values: Values, column: str, width: int) -> str:
    if not column:
        return ""
    if not (value := given(values, column)):
        raise UnusableScanError(f"no image path: the pattern needs a value for {column}")
    if column in IDENTITY_COLUMNS and ("/" in value or value in (".", "..")):
        raise UnusableScanError(
            f"no image path: {value!r} can't be part of a file's name. List the paths in a column"
        )
    return value.zfill(width)
