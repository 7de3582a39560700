"""The results table, the predictions and the learning curves, from each experiment's members."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from math import sqrt
from pathlib import Path
from statistics import fmean, stdev

from eigenage.cohort.scan import IDENTITY_COLUMNS, Scan
from eigenage.config import Config
from eigenage.spreadsheet import write_csv
from eigenage.storage import Record, read_record

PAPER_COLUMNS = (
    *("experiment", "kind", "n_train", "mae", "mae_sd", "rmse", "rmse_sd"),
    *("parameters", "time_to_best_s", "time_total_s"),
)
RESULT_COLUMNS = (*PAPER_COLUMNS, "n_test", "networks")
PREDICTION_COLUMNS = (*IDENTITY_COLUMNS, "experiment", "split", "age", "predicted_age", "networks")

Members = Sequence[Record]  # as the `evaluate` job wrote them
Ages = Mapping[str, float]  # by scan key


def read_experiments(config: Config, evaluated: Sequence[str]) -> dict[str, Members]:
    """Each experiment's members, from its `evaluate` record."""
    return {
        experiment.name: read_record(Path(path))["members"]
        for experiment, path in zip(config.experiments, evaluated, strict=True)
    }


def write_table(
    path: Path, experiments: Mapping[str, Members], scans: Sequence[Scan], config: Config
) -> list[Record]:
    """Write the results table, and return its rows."""
    ages = {scan.key: scan.age for scan in scans}
    rows = [single_row(name, members, ages) for name, members in experiments.items()]
    rows += [
        ensemble_row(name, members, ages)
        for name, members in experiments.items()
        if config.has_ensemble(name)
    ]
    write_csv(path, RESULT_COLUMNS, rows)
    return rows


def write_predictions(
    path: Path, experiments: Mapping[str, Members], scans: Sequence[Scan]
) -> None:
    write_csv(path, PREDICTION_COLUMNS, _prediction_rows(experiments, scans))


def write_curves(folder: Path, experiments: Mapping[str, Members]) -> None:
    for experiment, members in experiments.items():
        for repeat, member in enumerate(members):
            curve = member["curve"]
            write_csv(folder / experiment / f"{repeat}.csv", list(curve[0]), curve)


def single_row(experiment: str, members: Members, ages: Ages) -> Record:
    """What to expect of one network: the mean and spread over the members."""
    row = _common_cells(experiment, members)
    row |= {"kind": "single", "parameters": members[0]["parameters"]}
    errors = [_errors(member["test"], ages) for member in members]
    for metric in ("mae", "rmse"):
        values = [error[metric] for error in errors]
        row |= {metric: fmean(values), f"{metric}_sd": stdev(values) if values[1:] else None}
    for time in ("time_to_best_s", "time_total_s"):
        row[time] = round(fmean(member[time] for member in members), 1)
    return row


def ensemble_row(experiment: str, members: Members, ages: Ages) -> Record:
    averaged = {key: fmean(votes) for key, votes in _votes(members, "test").items()}
    return (
        _common_cells(experiment, members)
        | {"kind": "ensemble", "parameters": sum(member["parameters"] for member in members)}
        | _errors(averaged, ages)
    )


def _common_cells(experiment: str, members: Members) -> Record:
    return {
        "experiment": experiment,
        "n_train": round(fmean(member["n_train"] for member in members)),
        "n_test": len(members[0]["test"]),
        "networks": len(members),
    }


def _errors(predicted: Ages, ages: Ages) -> dict[str, float]:
    gaps = [age - ages[key] for key, age in predicted.items()]
    return {"mae": fmean(map(abs, gaps)), "rmse": sqrt(fmean(gap**2 for gap in gaps))}


def _votes(members: Members, split: str) -> dict[str, list[float]]:
    """Each scan's predictions, from the members that had it in this set."""
    votes = defaultdict(list)
    for member in members:
        for key, age in member[split].items():
            votes[key].append(age)
    return votes


def _prediction_rows(experiments: Mapping[str, Members], scans: Sequence[Scan]) -> Iterator[Record]:
    ordered = sorted(scans, key=lambda scan: astuple(scan.identity))
    for experiment, members in experiments.items():
        for split in ("test", "validation"):
            votes = _votes(members, split)
            for scan in (scan for scan in ordered if scan.key in votes):
                yield scan.identity.columns() | {
                    "experiment": experiment,
                    "split": split,
                    "age": scan.age,
                    "predicted_age": fmean(votes[scan.key]),
                    "networks": len(votes[scan.key]),
                }
