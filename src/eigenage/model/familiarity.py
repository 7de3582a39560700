"""What a model has seen, and whether a scan or an age lies outside it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from math import ceil, floor, isnan

import numpy as np

from eigenage.cohort.scan import Scan, count_people
from eigenage.gathering.flags import Norms, flags_against, norms_of
from eigenage.model.card import Ages
from eigenage.privacy import shareable
from eigenage.store.outcomes import Measures

PERCENTILES = (5, 25, 50, 75, 95)


def summarised_ages(scans: Sequence[Scan]) -> Ages:
    ages = [scan.age for scan in scans]
    quantiles = {f"{p}%": round(np.percentile(ages, p)) for p in PERCENTILES}
    return Ages(
        range=(5 * floor(min(ages) / 5), 5 * ceil(max(ages) / 5)),
        quantiles=shareable(quantiles, count_people(scans) // 4),  # the people between two
    )


def known_scans(scans: Sequence[Scan], measures: Mapping[str, Measures]) -> list[Norms]:
    """The norms of all these scans, and of each site's. `measures` are by scan key."""
    by_site = defaultdict(list)
    for scan in scans:
        by_site[scan.site].append(scan)
    everyones, *sites = (
        shareable(norms_of([measures[scan.key] for scan in each]), count_people(each))
        for each in (scans, *(by_site[site] for site in sorted(by_site)))
    )
    return [everyones, *(norms for norms in sites if norms and norms != everyones)]


def unusual(
    measures: Measures,
    age: float,
    predicted_age: float,
    ranges: Mapping[str, tuple[int, int]],
    known: Sequence[Norms],
) -> list[str]:
    """Its flags. A scan need only be like one known cohort's."""
    texts = [flag.text for flag in min((flags_against(n, measures) for n in known), key=len)]
    ages = {"age": age, "predicted age": predicted_age}
    for (whose, (low, high)), (name, years) in product(ranges.items(), ages.items()):
        if not (isnan(years) or low <= years <= high):
            texts.append(f"{name} outside the {whose} range of {low} to {high}")
    return texts
