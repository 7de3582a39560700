"""The results table: each row's errors, how sure they are, and how it compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TypedDict, cast

import numpy as np

from eigenage.evaluation.members import Members, ScoredScans
from eigenage.evaluation.statistics import bootstrap_intervals, holm, sign_flip_p_values
from eigenage.imaging.volume import Doubles
from eigenage.model.metrics import accuracy
from eigenage.privacy import shareable

ABOUT_THE_TRAINING = (
    *("experiment", "kind", "n_train", "n_test", "networks", "parameters"),
    *("time_to_best_s", "time_total_s"),
)
LEVEL = 0.05
SEED_ERRORS = 2  # a difference within this many standard errors over seeds may be luck in training


class ResultRow(TypedDict, total=False):
    """A row of results.csv, in the order of its columns. docs/outputs.md explains each."""

    experiment: str
    kind: str
    n_train: int
    mae: float
    mae_sd: float
    rmse: float
    rmse_sd: float
    parameters: int
    time_to_best_s: float
    time_total_s: float
    n_test: int
    networks: int
    mae_low: float
    mae_high: float
    r: float
    r2: float
    compared_with: str
    mae_difference: float
    difference_low: float
    difference_high: float
    difference_sd: float
    p: float
    p_holm: float
    differs: str


RESULT_COLUMNS = list(ResultRow.__annotations__)


@dataclass(frozen=True)
class Result:
    experiment: str
    kind: str  # single, ensemble or baseline
    members: Members
    tested: ScoredScans

    @cached_property
    def by_repeat(self) -> Doubles:
        return self.tested.by_repeat(self.members)

    def predictions(self) -> Doubles:
        """A row for each repeat if the repeats are scored singly, or else their mean."""
        by_repeat = self.by_repeat
        return by_repeat if self.kind == "single" else by_repeat.mean(axis=0, keepdims=True)

    def errors(self) -> Doubles:
        return np.asarray(np.abs(self.predictions() - self.tested.ages).mean(axis=0))

    def mae_by_repeat(self) -> Doubles:
        return np.asarray(np.abs(self.by_repeat - self.tested.ages).mean(axis=1))


def results_table(
    experiments: Mapping[str, Members],
    ensembles: Sequence[str],
    baselines: Mapping[str, Members],
    tested: ScoredScans,
) -> list[ResultRow]:
    results = [Result(name, "single", members, tested) for name, members in experiments.items()]
    results += [Result(name, "ensemble", experiments[name], tested) for name in ensembles]
    results += [Result(name, "baseline", members, tested) for name, members in baselines.items()]
    rows = [
        cast(ResultRow, {**_description(result), **accuracy(result.predictions(), tested.ages)})
        for result in results
    ]
    intervals = bootstrap_intervals(np.array([each.errors() for each in results]), tested.people)
    for row, (low, high) in zip(rows, intervals.tolist(), strict=True):
        row |= {"mae_low": low, "mae_high": high}
    _add_comparisons(rows, results)
    return rows


def shared_table(table: Sequence[ResultRow], people: int) -> list[ResultRow]:
    """What may be shared of the table, with so many test people."""
    return [
        cast(
            ResultRow,
            {k: v for k, v in row.items() if k in ABOUT_THE_TRAINING} | shareable(row, people),
        )
        for row in table
    ]


def guessing_mae(table: Sequence[ResultRow]) -> float:
    baselines = {row["experiment"]: row["mae"] for row in table if row["kind"] == "baseline"}
    return baselines["mean-age"]


def _description(result: Result) -> ResultRow:
    members = result.members
    cells: ResultRow = {"experiment": result.experiment, "kind": result.kind}
    cells["n_train"] = round(fmean(member["n_train"] for member in members))
    cells["n_test"] = len(result.tested.scans)
    if result.kind != "baseline":
        counted = members[:1] if result.kind == "single" else members
        cells |= {
            "networks": len(members),
            "parameters": sum(m["fit"]["parameters"] for m in counted),
        }
    if result.kind == "single":
        for time in ("time_to_best_s", "time_total_s"):
            cells[time] = round(fmean(member["fit"][time] for member in members), 1)
    return cells


def _add_comparisons(rows: Sequence[ResultRow], results: Sequence[Result]) -> None:
    """Singles are set against the first experiment's, and all others against its ensemble."""
    single = results[0]
    ensemble = Result(single.experiment, "ensemble", single.members, single.tested)
    pairs = [
        (row, result, single if result.kind == "single" else ensemble)
        for row, result in zip(rows, results, strict=True)
        if result.members is not single.members
    ]
    if not pairs:
        return
    differences = np.array([result.errors() - first.errors() for _, result, first in pairs])
    intervals = bootstrap_intervals(differences, single.tested.people).tolist()
    p_values = sign_flip_p_values(differences, single.tested.people).tolist()
    for n, (row, result, first) in enumerate(pairs):
        row |= {"compared_with": first.experiment, "mae_difference": float(differences[n].mean())}
        row |= {"difference_low": intervals[n][0], "difference_high": intervals[n][1]}
        by_seed = result.mae_by_repeat() - first.mae_by_repeat()
        row["p"] = p_values[n]
        if len(by_seed) > 1:
            row["difference_sd"] = float(by_seed.std(ddof=1))
    repeats = max(len(result.by_repeat) for result in results)
    for kind in ("single", "ensemble", "baseline"):
        _judge([row for row, result, _ in pairs if result.kind == kind], repeats)


def _judge(family: Sequence[ResultRow], repeats: int) -> None:
    for row, p_holm in zip(family, holm([row["p"] for row in family]), strict=True):
        luck = SEED_ERRORS * row.get("difference_sd", 0) / repeats**0.5
        differs = p_holm < LEVEL and abs(row["mae_difference"]) > luck
        row |= {"p_holm": p_holm, "differs": "yes" if differs else "no"}
