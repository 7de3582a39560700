"""From held-out controls to an interval and an age-bias correction, and applying them."""

from collections.abc import Sequence
from dataclasses import astuple
from math import ceil, hypot, isnan
from typing import Literal, TypedDict

import numpy as np

from eigenage.cohort.scan import Scan
from eigenage.imaging.volume import Doubles
from eigenage.model.card import Calibration
from eigenage.store.files import digest

COVERAGE_PERCENT = 90
MIN_CONTROLS = 9  # the fewest among whom a 90% quantile exists
CROSS_FITTING_PARTS = 10
# How far morphometry's ages lie off on a new scanner. docs/accuracy.md gives the grounds.
SITE_OFFSET_SD_YEARS = 7
SDS_TO_COVER = 1.645

Estimate = Literal["predicted_age", "gap", "corrected_gap"]


class Estimates(TypedDict, total=False):
    """What a model says about one scan."""

    predicted_age: float
    lower: float  # the ends of the interval, if the model has one
    upper: float
    gap: float  # if the age is known
    corrected_gap: float
    interval_note: str
    flags: str


def calibrated(predicted: Doubles, ages: Doubles, fits_offset: bool = False) -> Calibration:
    """From one scan of each person. The interval is split conformal."""
    people, gaps = len(ages), predicted - ages
    offset = -float(gaps.mean()) if fits_offset and people else 0
    if people < MIN_CONTROLS:
        note = f"no interval or corrected gap: {people} held-out controls, of {MIN_CONTROLS} needed"
        return Calibration(people=people, offset=offset, note=note)
    # With an offset, each error is what it would have been under the others' offset.
    errors = np.abs(gaps + offset) * (people / (people - 1) if fits_offset else 1)
    half_width = np.sort(errors)[ceil((people + 1) * COVERAGE_PERCENT / 100) - 1]
    slope = np.polyfit(ages, gaps, 1)[0] if np.ptp(ages) else 0
    return Calibration(
        people=people,
        offset=offset,
        half_width=ceil(half_width * 10) / 10,  # or it would be one person's error
        gap_slope=slope,
        gap_intercept=gaps.mean() + offset - slope * ages.mean(),
    )


def for_a_new_site(calibration: Calibration) -> Calibration:
    """With an interval that also allows for an unknown offset."""
    if calibration.half_width is None:
        return calibration
    is_calibrated = calibration.site_ages is not None  # then another site's offset is in it too
    offsets = [SDS_TO_COVER * SITE_OFFSET_SD_YEARS] * (1 + is_calibrated)
    half_width = round(hypot(calibration.half_width, *offsets), 1)
    note = "widened for a scanner that the model doesn't know. " + (
        "The age has the offset of the site that the model was calibrated for"
        if is_calibrated
        else "`eigenage calibrate` narrows it"
    )
    return calibration.model_copy(update={"half_width": half_width, "note": note})


def without_an_interval(calibration: Calibration, why: str) -> Calibration:
    return calibration.model_copy(update={"half_width": None, "note": f"no interval: {why}"})


def estimates(calibration: Calibration, predicted: float, age: float) -> Estimates:
    """`predicted` is the members' mean; an unknown age is NaN."""
    predicted += calibration.offset
    cells = Estimates(predicted_age=predicted, interval_note=calibration.note)
    if (half_width := calibration.half_width) is not None:
        cells |= {"lower": predicted - half_width, "upper": predicted + half_width}
    if not isnan(age):
        cells["gap"] = predicted - age
        if calibration.gap_slope is not None and calibration.gap_intercept is not None:
            trend = calibration.gap_slope * age + calibration.gap_intercept
            cells["corrected_gap"] = cells["gap"] - trend
    return cells


def cross_fitted(
    scans: Sequence[Scan], predicted: Sequence[float], fits_offset: bool = False
) -> tuple[Calibration, list[Estimates]]:
    """The calibration by all these controls, and each scan's estimates by other people's."""
    firsts = first_scans(scans)
    people = sorted((scans[n].identity.person for n in firsts), key=digest)
    part_of = {person: rank % CROSS_FITTING_PARTS for rank, person in enumerate(people)}
    parts = np.array([part_of[scans[n].identity.person] for n in firsts])
    pairs = np.array([(predicted[n], scans[n].age) for n in firsts]).T

    def by(chosen: slice | np.ndarray) -> Calibration:
        return calibrated(pairs[0, chosen], pairs[1, chosen], fits_offset)

    without = {part: by(parts != part) for part in set(part_of.values())}
    return by(slice(None)), [
        estimates(without[part_of[scan.identity.person]], age, scan.age)
        for scan, age in zip(scans, predicted, strict=True)
    ]


def first_scans(scans: Sequence[Scan]) -> list[int]:
    """The position of each person's earliest scan."""
    firsts: dict[str, int] = {}
    for n in sorted(range(len(scans)), key=lambda n: (scans[n].age, astuple(scans[n].identity))):
        firsts.setdefault(scans[n].identity.person, n)
    return list(firsts.values())
