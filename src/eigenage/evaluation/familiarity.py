"""What a model has seen, and whether a scan or an age lies outside it."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import ceil, floor, isnan

import numpy as np

from eigenage.gathering.flags import Norms, flags_against
from eigenage.learning.card import Ages
from eigenage.storage import Record

PERCENTILES = (5, 25, 50, 75, 95)


def summarised_ages(ages: Sequence[float]) -> Ages:
    quantiles = np.percentile(ages, PERCENTILES)
    return Ages(
        range=(5 * floor(min(ages) / 5), 5 * ceil(max(ages) / 5)),
        quantiles={f"{p}%": round(q) for p, q in zip(PERCENTILES, quantiles, strict=True)},
    )


def unfamiliar(
    measures: Record, row: Record, ages: Mapping[str, tuple[int, int]], known: Sequence[Norms]
) -> str:
    """For a row with its `age` and `predicted_age`. A scan need only be like one known cohort's."""
    texts = [flag.text for flag in min((flags_against(n, measures) for n in known), key=len)]
    for (whose, (low, high)), name in product(ages.items(), ("age", "predicted_age")):
        if not (isnan(row[name]) or low <= row[name] <= high):
            texts.append(f"{name.replace('_', ' ')} outside the {whose} range of {low} to {high}")
    return "; ".join(texts)
