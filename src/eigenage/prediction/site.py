"""Adapting a model to a new site's controls. Its weights stay as they are."""

from collections.abc import Sequence

from eigenage.cohort.exclusions import describe_causes
from eigenage.cohort.scan import Row
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.evaluation.calibration import MIN_CONTROLS, cross_fitted, estimates
from eigenage.evaluation.export import metrics
from eigenage.evaluation.familiarity import summarised_ages
from eigenage.gathering.flags import norms_of
from eigenage.learning.card import Card
from eigenage.prediction.model import Model
from eigenage.progress import with_progress


def adapted(model: Model, rows: Sequence[Row]) -> tuple[Card, list[Row]]:
    """The new card, and the rows with those left out that could not be read."""
    _check_enough(rows)
    settled, scans, predicted, measured = [], [], [], []
    for row in with_progress(rows, "predicting: scan"):
        try:
            if row.scan:
                age, measures = model.read(row.scan.source)
                scans.append(row.scan)
                predicted.append(age)
                measured.append(measures)
            settled.append(row)
        except UnusableScanError as error:
            settled.append(row.with_faulty_image(str(error)))
    _check_enough(settled)

    card = model.card
    before = [estimates(card.calibration, p, s.age) for s, p in zip(scans, predicted, strict=True)]
    calibration, after = cross_fitted(scans, predicted, fits_offset=True)
    ages = summarised_ages([scan.age for scan in scans])
    calibration = calibration.model_copy(update={"site_ages": ages.range})
    changes = {"calibration": calibration, "known_scans": [*card.known_scans, norms_of(measured)]}
    site_metrics = {"before": metrics(before), "after": metrics(after)}
    return card.model_copy(update=changes | {"site_metrics": site_metrics}), settled


def _check_enough(rows: Sequence[Row]) -> None:
    if (people := len({row.identity.person for row in rows if row.scan})) < MIN_CONTROLS:
        raise EigenageError(
            f"calibrating takes at least {MIN_CONTROLS} controls with an age and a usable scan, "
            f"and there are {people}.\n{describe_causes(rows)}".rstrip()
        )
