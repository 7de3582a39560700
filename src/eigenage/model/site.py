"""Adapting a model to a new site's controls. Its weights stay as they are."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import cast

from eigenage.cohort.people.exclusions import describe_causes
from eigenage.cohort.scan import Row, Scan
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.gathering.flags import norms_of
from eigenage.imaging.registration.template import shipped_template
from eigenage.model.calibration import MIN_CONTROLS, Estimates, cross_fitted, first_scans
from eigenage.model.card import Card, Scanner, images_seen_by
from eigenage.model.familiarity import summarised_ages
from eigenage.model.metrics import metrics
from eigenage.model.predicting import Model, Reading
from eigenage.model.scanners import known_scanners
from eigenage.progress import with_progress
from eigenage.store.layout import hash_image

FAR_BELOW = 0.75  # of the test MAE


def adapted(model: Model, rows: Sequence[Row], are_surely_new: bool) -> tuple[Card, list[Row]]:
    """The new card, and the rows with those left out that could not be read."""
    _check_enough(rows)
    known_images = images_seen_by(model.folder, model.card)
    settled, scans, readings = [], [], []
    for row in with_progress(rows, "predicting: scan"):
        try:
            if row.scan:
                if known_images and hash_image(row.scan.source.read()) in known_images:
                    raise EigenageError(
                        f"the model was trained on these controls, such as the one in {row.place}. "
                        "The interval would be too narrow. Use people who were not in its cohort."
                    )
                readings.append(model.read(row.scan.source))
                scans.append(row.scan)
            settled.append(row)
        except UnusableScanError as error:
            settled.append(row.with_faulty_image(str(error)))
    _check_enough(settled)

    card, predicted = model.card, [reading.predicted for reading in readings]
    if not are_surely_new:
        _check_errors_are_those_of_new_people(card, scans, predicted)
    before = [
        cast(Estimates, model.answer(reading, scan.age, allow_unfamiliar=True))
        for scan, reading in zip(scans, readings, strict=True)
    ]
    calibration, after = cross_fitted(scans, predicted, fits_offset=True)
    ages = summarised_ages(scans)
    calibration = calibration.model_copy(update={"site_ages": ages.range})
    changes = {
        "calibration": calibration,
        "known_scans": [*card.known_scans, norms_of([reading.measures for reading in readings])],
        "scanners": _with_the_new_scanner(card, scans, readings),
    }
    people = calibration.people
    site_metrics = {"before": metrics(before, people), "after": metrics(after, people)}
    return card.model_copy(update=changes | {"site_metrics": site_metrics}), settled


def _with_the_new_scanner(
    card: Card, scans: Sequence[Scan], readings: Sequence[Reading]
) -> list[Scanner]:
    """The earlier scanners keep the calibration that they had."""
    if not (card.scanners or card.blueprint.kind.holds_on_other_scanners):
        return []  # or it would withhold the ages of the very scans that it was trained on
    earlier = [
        scanner.model_copy(update={"calibration": scanner.calibration or card.calibration})
        for scanner in card.scanners
    ]
    traits = {scan.key: reading.traits for scan, reading in zip(scans, readings, strict=True)}
    return earlier + known_scanners(scans, traits, shipped_template(card.blueprint.template))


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
