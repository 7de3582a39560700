"""Saving an experiment's ensemble as a model that stands alone."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version

import numpy as np

from eigenage.evaluation.calibration import coverage
from eigenage.evaluation.predictions import Ensemble, Seen
from eigenage.evaluation.results import accuracy
from eigenage.learning.card import Card, write_card
from eigenage.learning.saved_weights import Weights, without_age_statistics, write_weights
from eigenage.planning.study import Study
from eigenage.preprocessing import VERSIONS
from eigenage.privacy import is_enough, shareable
from eigenage.storage import Record, read_arrays

PACKAGES = ("eigenage", "torch", "numpy", "numba", "nibabel", "snakemake", "deepbet")
APPROXIMATE = "approximate: the model averages all folds, but each control was predicted by one"


def save_model(folder: Path, ensemble: Ensemble, seen: Seen, study: Study, guessing: float) -> None:
    """`guessing` is the MAE of guessing the mean age."""
    config, members, calibration = study.config, ensemble.members, ensemble.calibration
    if config.splits.is_kfold and not calibration.note:
        calibration = calibration.model_copy(update={"note": APPROXIMATE})
    files = (study.store.fold(each["data"]).network(each["key"]) for each in members)
    weights: list[Weights] = [read_arrays(file)[0] for file in files]
    if not (is_enough(seen.fewest_people["train"]) or study.start):  # whose scales it keeps
        weights = list(map(without_age_statistics, weights))
    card = Card(
        experiment=study.experiments[ensemble.name],
        recipe=config.training.recipe,
        members=len(members),
        weights_sha256=write_weights(folder, weights),
        segmenter=config.segmenter,
        grid=config.grid,
        placement=config.preprocessing.placement,
        algorithm_versions=VERSIONS,
        training_ages=seen.ages,
        known_scans=seen.known_scans,
        calibration=calibration,
        test_metrics={"design": config.design, "beats_guessing": ensemble.beats(guessing)}
        | metrics([p.cells for p in ensemble.by_split["test"]], ensemble.test_people),
        fine_tuned_from=study.start.card.weights_sha256 if study.start else None,
        training_data=sorted({each["data"] for each in members}),
        software=software_versions(),
    )
    write_card(folder, card)


def metrics(rows: list[Record], people: int) -> Record:
    """What may be shared about the uncorrected predictions for so many people."""
    predicted, gaps = np.array([(row["predicted_age"], row["gap"]) for row in rows]).T
    figures = accuracy(predicted[None], (predicted - gaps).round(6))
    figures |= {"mean_gap": float(gaps.mean()), "coverage": coverage(rows)}
    return {"scans": len(rows)} | shareable(
        {k: v and round(v, 4) for k, v in figures.items()}, people
    )


def software_versions() -> dict[str, str]:
    versions = {"python": python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
