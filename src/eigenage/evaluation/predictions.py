"""Each scan's predicted age, and each network's learning curve."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from statistics import fmean

from eigenage.cohort.scan import IDENTITY_COLUMNS, Scan
from eigenage.evaluation.tested import Members
from eigenage.spreadsheet import write_csv
from eigenage.storage import Record

PREDICTION_COLUMNS = (*IDENTITY_COLUMNS, "experiment", "split", "age", "predicted_age", "networks")


def write_predictions(
    path: Path, experiments: Mapping[str, Members], scans: Sequence[Scan]
) -> None:
    write_csv(path, PREDICTION_COLUMNS, _prediction_rows(experiments, scans))


def write_curves(folder: Path, experiments: Mapping[str, Members]) -> None:
    for experiment, members in experiments.items():
        for member in members:
            curve = member["curve"]
            write_csv(folder / experiment / f"{member['name']}.csv", list(curve[0]), curve)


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
