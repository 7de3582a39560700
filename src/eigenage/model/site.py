"""Adapting a model to a new site's controls. Its weights stay as they are."""

from collections.abc import Sequence
from statistics import fmean, stdev

from eigenage.cohort.people.exclusions import describe_causes
from eigenage.cohort.scan import Row, Scan
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.gathering.flags import norms_of
from eigenage.model.calibration import MIN_CONTROLS, cross_fitted, estimates, first_scans
from eigenage.model.card import Card, images_seen_by
from eigenage.model.familiarity import summarised_ages
from eigenage.model.metrics import metrics
from eigenage.model.predicting import Model
from eigenage.progress import with_progress
from eigenage.store.layout import hash_image

FAR_BELOW = 0.75  # of the test MAE


def adapted(model: Model, rows: Sequence[Row], are_surely_new: bool) -> tuple[Card, list[Row]]:
    """The new card, and the rows with those left out that could not be read."""
    _check_enough(rows)
    known_images = images_seen_by(model.folder, model.card)
    settled, scans, predicted, measured = [], [], [], []
    for row in with_progress(rows, "predicting: scan"):
        try:
            if row.scan:
                if known_images and hash_image(row.scan.source.read()) in known_images:
                    raise EigenageError(
                        f"the model was trained on these controls, such as the one in {row.place}. "
                        "The interval would be too narrow. Use people who were not in its cohort."
                    )
                age, measures = model.read(row.scan.source)
                scans.append(row.scan)
                predicted.append(age)
                measured.append(measures)
            settled.append(row)
        except UnusableScanError as error:
            settled.append(row.with_faulty_image(str(error)))
    _check_enough(settled)

    card = model.card
    if not are_surely_new:
        _check_errors_are_those_of_new_people(card, scans, predicted)
    before = [estimates(card.calibration, p, s.age) for s, p in zip(scans, predicted, strict=True)]
    calibration, after = cross_fitted(scans, predicted, fits_offset=True)
    ages = summarised_ages(scans)
    calibration = calibration.model_copy(update={"site_ages": ages.range})
    changes = {"calibration": calibration, "known_scans": [*card.known_scans, norms_of(measured)]}
    people = calibration.people
    site_metrics = {"before": metrics(before, people), "after": metrics(after, people)}
    return card.model_copy(update=changes | {"site_metrics": site_metrics}), settled


def _check_errors_are_those_of_new_people(
    card: Card, scans: Sequence[Scan], predicted: Sequence[float]
) -> None:
    """A model holds no ids, but it is far too accurate for the people that it was trained on."""
    errors = [abs(predicted[n] - scans[n].age) for n in first_scans(scans)]
    mae, tested = fmean(errors), card.test_metrics.get("mae", 0)
    if mae < FAR_BELOW * tested and mae + 2 * stdev(errors) / len(errors) ** 0.5 < tested:
        raise EigenageError(
            f"the model seems to have been trained on these controls: its MAE is {mae:.1f} years "
            f"for them, and was {tested:.1f} for its test people. The interval would be too "
            "narrow. Use people who were not in its cohort. If these were not, pass --force."
        )


def _check_enough(rows: Sequence[Row]) -> None:
    if (people := len({row.identity.person for row in rows if row.scan})) < MIN_CONTROLS:
        raise EigenageError(
            f"calibrating takes at least {MIN_CONTROLS} controls with an age and a usable scan, "
            f"and there are {people}.\n{describe_causes(rows)}".rstrip()
        )
