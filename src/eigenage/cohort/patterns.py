"""Image paths made from a table's columns, such as `t1/{participant_id}.nii.gz`."""

import os
import re
from bisect import bisect_left
from itertools import takewhile
from pathlib import Path
from string import Formatter

from eigenage.cohort.cells import column_name
from eigenage.cohort.scan import IDENTITY_COLUMNS
from eigenage.cohort.values import Values, given
from eigenage.errors import EigenageError, UnusableScanError


class PathPattern:
    """`{column:03}` pads with zeros. One `*`, late in the file's name, stands for any text."""

    def __init__(self, pattern: str, folder: Path) -> None:
        start, self._star, self._ending = os.path.expanduser(pattern).partition("*")  # noqa: PTH111
        self._folder = folder
        self._listings: dict[str, list[str]] = {}
        try:
            self._parts = [
                (text, column_name(field or ""), int((width or "0").removesuffix("d")))
                for text, field, width, _ in Formatter().parse(start)
            ]
        except ValueError:
            self._parts = []
        self.columns = [column for _, column, _ in self._parts if column]
        if not self.columns:
            raise EigenageError(
                f"the pattern {pattern} needs columns in braces, before any *, such as "
                "{participant_id} or {participant_id:03}."
            )
        # Directly after a column, a * would give person 1 the scan of person 12.
        if self._star and (self._parts[-1][1] or re.search(r"[*/{]", self._ending)):
            raise EigenageError(
                f"the pattern {pattern} may have one *, in the file's name, after all columns and "
                "not touching one: t1/{participant_id}_*.nii.gz."
            )

    def path(self, values: Values) -> Path:
        start = "".join(text + _filling(values, name, width) for text, name, width in self._parts)
        if not self._star:
            return self._folder / start
        folder, _, name = start.rpartition("/")
        names = self._matches(folder, name)
        if len(names) > 1:
            raise UnusableScanError(
                f"several files: {names[0]} and {names[1]} both fit the pattern. Make it stricter"
            )
        return self._folder / folder / (names[0] if names else f"{name}*{self._ending}")

    def _matches(self, folder: str, start: str) -> list[str]:
        if folder not in self._listings:
            self._listings[folder] = sorted(path.name for path in (self._folder / folder).glob("*"))
        listing = self._listings[folder]
        later = (listing[n] for n in range(bisect_left(listing, start), len(listing)))
        alike = takewhile(lambda name: name.startswith(start), later)
        return [name for name in alike if name[len(start) :].endswith(self._ending)]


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
