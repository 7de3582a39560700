"""Intervals, the bias correction, and the report's statistics, on made-up predictions."""

from math import nan

import numpy as np
import pytest

from eigenage.cohort.scan import Identity, Scan
from eigenage.evaluation.ensemble import Prediction
from eigenage.model.calibration import calibrated, cross_fitted, estimates
from eigenage.model.familiarity import known_scans, summarised_ages, unusual
from eigenage.model.metrics import coverage
from eigenage.privacy import with_small_cells_merged
from eigenage.report.patients import group_differences
from eigenage.report.retest import icc
from eigenage.report.subgroups import by_age, people


def scans_of(ages, prefix="", **labels):
    return [
        Scan(Identity(f"{prefix}{n}"), age, None, **{key: each[n] for key, each in labels.items()})
        for n, age in enumerate(ages)
    ]


def biased(ages, random):
    return 15 + 0.7 * ages + 3 * random.standard_t(5, ages.shape)


@pytest.mark.parametrize("fits_offset", [False, True])
@pytest.mark.parametrize("count", [9, 19, 99])
def test_the_interval_holds_nine_in_ten_new_people_however_few_it_is_fitted_on(count, fits_offset):
    random, held = np.random.default_rng(0), []
    for _ in range(400):
        ages = random.uniform(20, 80, count + 20)
        predicted = biased(ages, random) + 10 * fits_offset
        fitted = calibrated(predicted[:count], ages[:count], fits_offset)
        new = [
            estimates(fitted, *pair) for pair in zip(predicted[count:], ages[count:], strict=True)
        ]
        held += [
            row["lower"] <= age <= row["upper"] for row, age in zip(new, ages[count:], strict=True)
        ]
        assert coverage(new) == np.mean(held[-20:])
    assert 0.885 < np.mean(held) < 0.92


def test_too_few_people_give_a_gap_but_no_interval_and_say_why():
    cells = estimates(calibrated(np.arange(8.0), np.arange(8.0)), 50, 45)
    assert cells.keys() == {"predicted_age", "gap", "interval_note"}
    assert "8 held-out controls, of 9 needed" in cells["interval_note"]


def test_the_correction_removes_the_trend_and_needs_an_age():
    ages = np.linspace(20, 80, 30)
    fitted = calibrated(15 + 0.7 * ages, ages)
    cells = estimates(fitted, 15 + 0.7 * 30 + 4, 30)
    assert (cells["gap"], cells["corrected_gap"]) == pytest.approx((10, 4))
    assert not {"gap", "corrected_gap"} & estimates(fitted, 50, nan).keys()


def test_nobody_enters_their_own_fit_and_a_second_scan_enters_none():
    random = np.random.default_rng(0)
    ages = random.uniform(20, 80, 30)
    scans = [*scans_of(ages), Scan(Identity("0", "later"), ages[0] + 1, None)]
    predicted = np.append(biased(ages, random), 50)
    whole, usual = cross_fitted(scans, predicted)
    assert whole == calibrated(*(x[np.argsort(ages)] for x in (predicted[:30], ages)))

    def fits(rows):
        return np.array([(r["upper"] - r["lower"], r["gap"] - r["corrected_gap"]) for r in rows])

    for wild, others_change in [(0, True), (30, False)]:
        changed = fits(cross_fitted(scans, predicted + 500 * (np.arange(31) == wild))[1])
        np.testing.assert_allclose(changed[[0, 30]], fits(usual)[[0, 30]])
        assert (not np.allclose(changed, fits(usual))) == others_change


def test_icc_is_shrout_and_fleiss_second_form():
    random = np.random.default_rng(0)
    # Variances of 9 between people, 1 from noise, and 2 between the visits.
    values = random.normal(0, 3, (40_000, 1)) + random.normal(0, 1, (40_000, 2)) + [0, 2]
    assert icc(values) == pytest.approx(9 / 12, abs=0.005)


def cohort(ages, gaps, prefix, **labels):
    scans = scans_of(ages, prefix, **labels)
    return [Prediction(scan, {"gap": gap}) for scan, gap in zip(scans, gaps, strict=True)]


def test_a_groups_difference_is_net_of_age_sex_and_site_and_its_interval_holds():
    random, rows = np.random.default_rng(0), []

    def drawn(name, count, youngest, share, effect, noise):
        ages = random.uniform(youngest, 80, count)
        male, far = random.random((2, count)) < share
        gaps = (
            -0.3 * ages + 0.004 * ages**2 + 2 * male + 5 * far + random.normal(effect, noise, count)
        )
        labels = {"sex": np.where(male, "m", "f"), "site": np.where(far, "A", "B")}
        return cohort(ages, gaps, name, group=[name] * count, **labels)

    for _ in range(300):
        rows += group_differences(
            drawn("c", 80, 20, 0.3, 0, 2), drawn("p", 25, 55, 0.7, 3, 5), ["c"]
        )
    assert np.mean([row["difference"] for row in rows]) == pytest.approx(3, abs=0.2)
    assert 0.93 < np.mean([row["low"] < 3 < row["high"] for row in rows]) < 0.99
    assert all((row["p"] < 0.05) == (row["low"] > 0) for row in rows)


@pytest.mark.parametrize("shared", [0, 1, 2])
def test_a_group_that_is_nearly_a_site_of_its_own_gets_no_difference(shared):
    ages = np.linspace(20, 80, 30)
    controls = cohort(ages, ages % 3, "c", site="A" * 30)
    patients = cohort(ages, ages % 4, "p", group="p" * 30, site="A" * shared + "B" * 30)
    assert group_differences(controls, patients, ["c"]) == [{"name": "p", "people": 30}]


def test_a_rare_group_is_left_out_and_a_convert_counts_as_a_patient():
    ages = np.linspace(20, 80, 12)
    before = cohort(ages - 3, ages * 0, "p", group=["HC"] * 12)
    after = cohort(ages, 5 + ages * 0, "p", group=["AD"] * 11 + ["rare"])
    (row,) = group_differences(cohort(ages, ages * 0, "c"), before + after, ["hc"])
    assert (row["name"], row["people"], row["difference"]) == ("AD", 11, pytest.approx(5))


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ({"a": 9, "b": 5}, {"a": 9, "b": 5}),
        ({"a": 9, "b": 3, "c": 2}, {"a": 9, "all others": 5}),
        ({"a": 9, "b": 6, "c": 1}, {"a": 9, "all others": 7}),
        ({"a": 2, "b": 2}, {}),
    ],
)
def test_no_small_cell_is_shown_or_can_be_worked_out(sizes, shown):
    cells = with_small_cells_merged({name: [0] * size for name, size in sizes.items()}, len)
    assert {name: len(cell) for name, cell in cells.items()} == shown


def test_age_bands_hold_everyone_and_at_least_five_people_each():
    ages = [21, 33, 34, 35, 36, 41, 42, 43, 44, 45, 79]
    bands = by_age(cohort(ages, ages, "") * 3, years=10)
    assert {name: people(band) for name, band in bands.items()} == {"20 to 39": 5, "40 to 79": 6}
    assert not by_age(cohort(ages[:4], ages[:4], "") * 3, years=10)


def test_a_scan_like_those_of_a_smaller_site_is_familiar():
    scans = scans_of([50] * 40, site="A" * 30 + "B" * 10)
    measures = {scan.key: {"voxel_mm": 1 if scan.site == "A" else 2} for scan in scans}
    known = known_scans(scans, measures)
    flagged = [bool(unusual({"voxel_mm": mm}, 50, 50, {}, known)) for mm in (1, 2, 4)]
    assert flagged == [False, False, True]


def test_quantiles_need_five_people_between_them():
    shown = [bool(summarised_ages(scans_of(range(30, 30 + n))).quantiles) for n in (5, 19, 20)]
    assert shown == [False, False, True]
