"""Predictions in cells of at least five people: by age, sex and site."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from statistics import fmean

from eigenage.cohort.scan import Scan, count_people
from eigenage.evaluation.ensemble import Prediction
from eigenage.model.metrics import coverage
from eigenage.privacy import is_enough, with_small_cells_merged
from eigenage.store.files import Record

SUBGROUP_COLUMNS = ("experiment", "by", "name", "people", "mae", "mean_gap", "coverage")

Cells = dict[str, list[Prediction]]


def people(predictions: Iterable[Prediction]) -> int:
    return count_people(each.scan for each in predictions)


def by_age(predictions: Sequence[Prediction], years: int) -> Cells:
    """Bands of so many years, each joined with the next until it has enough people."""
    bands: list[list[Prediction]] = [[]]
    ordered = sorted(predictions, key=lambda each: each.scan.age)
    for _, band in groupby(ordered, key=lambda each: each.scan.age // years):
        if is_enough(people(bands[-1])):
            bands.append([])
        bands[-1] += band
    if not is_enough(people(bands[-1])) and (short := bands.pop()) and bands:
        bands[-1] += short

    def start(prediction: Prediction) -> int:
        return int(prediction.scan.age // years) * years

    return {f"{start(band[0])} to {start(band[-1]) + years - 1}": band for band in bands}


def by_label(predictions: Sequence[Prediction], label: Callable[[Scan], str]) -> Cells:
    cells = defaultdict(list)
    for each in predictions:
        cells[label(each.scan) or "not given"].append(each)
    return with_small_cells_merged(dict(sorted(cells.items())), people)


def error_tables(tested: Sequence[Prediction]) -> dict[str, list[Record]]:
    """A table with one row would only repeat the total."""
    tables = {
        "Sex": by_label(tested, lambda scan: scan.sex),
        "Site": by_label(tested, lambda scan: scan.site),
        "Age": by_age(tested, years=10),
    }
    return {
        title: [{"name": name} | _errors(cell) for name, cell in cells.items()]
        for title, cells in tables.items()
        if len(cells) > 1
    }


def subgroup_rows(experiment: str, tested: Sequence[Prediction]) -> list[Record]:
    """The same tables, as rows of subgroups.csv."""
    return [
        row | {"experiment": experiment, "by": title.lower(), "mean_gap": row["gap"]}
        for title, rows in error_tables(tested).items()
        for row in rows
    ]


def _errors(cell: Sequence[Prediction]) -> Record:
    gaps = [each.estimates["gap"] for each in cell]
    covered = coverage([each.estimates for each in cell])
    return {
        "people": people(cell),
        "mae": fmean(map(abs, gaps)),
        "gap": fmean(gaps),
        "coverage": covered,
    }
