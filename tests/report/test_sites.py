"""How far sites differ."""

from pathlib import Path

import numpy as np
import pytest

from eigenage.cohort.scan import Identity, Scan
from eigenage.cohort.source import Source
from eigenage.evaluation.ensemble import Prediction
from eigenage.report.sites import site_effects


def effects(offsets, mean_ages, seed=0, people=40):
    random, tested = np.random.default_rng(seed), []
    for site, (offset, mean_age) in enumerate(zip(offsets, mean_ages, strict=True)):
        for number, age in enumerate(random.normal(mean_age, 10, people)):
            scan = Scan(Identity(f"{site}-{number}"), age, Source(Path(), "t1"), site=str(site))
            tested.append(Prediction(scan, {"gap": offset - 0.3 * age + random.normal(0, 4)}))
    return site_effects(tested)


def test_offsets_are_not_mistaken_for_age_bias_and_their_intervals_hold():
    found = [effects([-3, 0, 3], [40, 55, 45], seed).rows for seed in range(200)]
    means = np.mean([[row["offset"] for row in rows] for rows in found], axis=0)
    np.testing.assert_allclose(means, [-3, 0, 3], atol=0.15)
    assert 0.91 < np.mean([rows[1]["low"] < 0 < rows[1]["high"] for rows in found]) < 0.99


def test_sites_of_different_ages_are_entangled_with_age():
    near, far = (effects([0, 0], [40, 40 + apart], people=2000) for apart in (10, 30))
    assert (near.age_share, far.age_share) == pytest.approx((25 / 125, 225 / 325), abs=0.03)
    assert (near.is_entangled, far.is_entangled) == (False, True)


def test_one_site_or_sites_of_under_five_people_give_nothing():
    assert effects([0], [40]) is None
    assert effects([0, 5], [40, 40], people=4) is None
