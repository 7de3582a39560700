"""Test-retest reliability, among the test people who have two scans."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple
from statistics import fmean

import numpy as np

from eigenage.evaluation.ensemble import Prediction
from eigenage.imaging.volume import Doubles
from eigenage.privacy import is_enough
from eigenage.store.files import Record

RESAMPLES = 1000


def reliability(tested: Sequence[Prediction]) -> Record | None:
    by_person = defaultdict(list)
    for each in sorted(tested, key=lambda each: (each.scan.age, astuple(each.scan.identity))):
        by_person[each.scan.identity.person].append(each)
    pairs = [scans[:2] for scans in by_person.values() if scans[1:]]
    if not is_enough(len(pairs)):
        return None
    random, rows = np.random.default_rng(0), []
    for column in ("predicted_age", "gap", "corrected_gap"):
        if all(column in first.estimates for first, _ in pairs):
            values = np.array([[p.estimates[column] for p in pair] for pair in pairs])
            resampled = [icc(random.choice(values, len(values))) for _ in range(RESAMPLES)]
            low, high = np.quantile(resampled, [0.025, 0.975])
            rows.append(
                {"name": column.replace("_", " "), "icc": icc(values), "low": low, "high": high}
            )
    apart = fmean(second.scan.age - first.scan.age for first, second in pairs)
    return {"people": len(pairs), "years_apart": apart, "rows": rows}


def icc(values: Doubles) -> float:
    """ICC(2,1), of absolute agreement, for a row a person and a column a visit."""
    people, visits = values.shape
    by_person, by_visit = values.mean(axis=1), values.mean(axis=0)
    between_people, between_visits = visits * by_person.var(ddof=1), people * by_visit.var(ddof=1)
    residuals = values - by_person[:, None] - by_visit + values.mean()
    error = np.square(residuals).sum() / ((people - 1) * (visits - 1))
    total = between_people + (visits - 1) * error + visits * (between_visits - error) / people
    return float((between_people - error) / total) if total else 1.0
