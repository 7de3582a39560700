"""Saving an experiment's ensemble as a model that stands alone."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version

from eigenage.config.preprocessing import FIXES
from eigenage.config.recipes import RECIPES
from eigenage.evaluation.ensemble import Ensemble, FinishedStudy
from eigenage.learning.job import stored_member
from eigenage.learning.kinds import Blueprint
from eigenage.learning.predictor import Predictor, Weights, restored
from eigenage.model.card import Card, write_card
from eigenage.model.metrics import metrics
from eigenage.model.weights import write_weights
from eigenage.privacy import is_enough

PACKAGES = ("eigenage", "torch", "numpy", "numba", "nibabel", "snakemake", "deepbet")
APPROXIMATE = "approximate: the model averages all folds, but each control was predicted by one"


def save_model(folder: Path, ensemble: Ensemble, study: FinishedStudy, guessing: float) -> None:
    """`guessing` is the MAE of guessing the mean age."""
    config, members, calibration = study.config, ensemble.members, ensemble.calibration
    experiment, preprocessing = study.experiments[ensemble.name], study.store.preprocessing
    if study.design.tests_everyone and not calibration.note:
        calibration = calibration.model_copy(update={"note": APPROXIMATE})
    files = ([study.store.split(s).member(key) for s, key in each["parts"]] for each in members)
    weights = [stored_member(parts)[0] for parts in files]
    if not (is_enough(study.fewest_people["train"]) or study.start):  # whose scales it keeps
        recipe, template = RECIPES[config.training.recipe], preprocessing.methods["template"]
        blueprint = Blueprint(experiment, recipe, preprocessing.grid, template)
        weights = [_without_age_statistics(restored(blueprint, each)) for each in weights]
    card = Card(
        experiment=experiment,
        recipe=config.training.recipe,
        members=len(members),
        weights_sha256=write_weights(folder, weights),
        segmenter=config.segmenter,
        grid=config.grid,
        placement=preprocessing.placement,
        algorithm_versions={**FIXES, **preprocessing.methods},
        training_ages=study.training_ages,
        known_scans=study.known_scans,
        scanners=study.scanners,
        calibration=calibration,
        test_metrics={"design": config.design, "beats_guessing": ensemble.beats(guessing)}
        | metrics([p.estimates for p in ensemble.by_set["test"]], ensemble.test_people),
        fine_tuned_from=study.start.weights_sha256 if study.start else None,
        training_data=sorted({split for each in members for split, _ in each["parts"]}),
        software=software_versions(),
    )
    write_card(folder, card)


def _without_age_statistics(member: Predictor) -> Weights:
    member.forget_age_statistics()
    return member.weights()


def software_versions() -> dict[str, str]:
    versions = {"python": python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
