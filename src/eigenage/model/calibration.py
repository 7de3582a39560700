"""From held-out controls to an interval and an age-bias correction, and applying them."""

from collections.abc import Sequence
from dataclasses import astuple
from math import ceil, isnan
from typing import Literal, TypedDict

import numpy as np

from eigenage.cohort.scan import Scan
from eigenage.imaging.volume import Doubles
from eigenage.model.card import Calibration
from eigenage.store.files import digest

COVERAGE_PERCENT = 90
MIN_CONTROLS = 9  # the fewest among whom a 90% quantile exists
CROSS_FITTING_PARTS = 10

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
