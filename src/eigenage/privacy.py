"""What a shared file may say about a set of people. Every writer of such a file asks here.

Of under five people it gives only their number, and their MAE in whole years. Any more can give
away one person: the MAE and the RMSE of two people are together their two errors.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

MIN_PEOPLE = 5
MERGED = "all others"


def is_enough(people: Any) -> Any:
    """For a count of people, or an array of counts."""
    return people >= MIN_PEOPLE


def shareable(figures: Mapping[str, Any], people: int) -> dict[str, Any]:
    """What may be shared of figures that describe so many people."""
    if is_enough(people):
        return dict(figures)
    return {name: round(value, 0) for name, value in figures.items() if name.endswith("mae")}


def with_small_cells_merged[T](
    cells: Mapping[str, list[T]], people: Callable[[Iterable[T]], int]
) -> dict[str, list[T]]:
    """Small cells join the next smallest too, or the total less the others would show them."""
    kept, merged = dict(cells), list[T]()
    for name in sorted(cells, key=lambda name: (people(cells[name]), name)):
        if not is_enough(people(cells[name])) or (merged and not is_enough(people(merged))):
            merged += kept.pop(name)
    return kept | ({MERGED: merged} if is_enough(people(merged)) else {})
