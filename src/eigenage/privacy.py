"""Keeping single people out of what may be shared."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

MIN_PEOPLE = 5
MERGED = "all others"

T = TypeVar("T")


def with_small_cells_merged(
    cells: Mapping[str, list[T]], people: Callable[[Iterable[T]], int]
) -> dict[str, list[T]]:
    """Small cells join the next smallest too, or the total less the others would show them."""
    kept, merged = dict(cells), list[T]()
    for name in sorted(cells, key=lambda name: (people(cells[name]), name)):
        if people(cells[name]) < MIN_PEOPLE or 0 < people(merged) < MIN_PEOPLE:
            merged += kept.pop(name)
    return kept | ({MERGED: merged} if people(merged) >= MIN_PEOPLE else {})
