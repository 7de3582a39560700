import numpy as np
import pytest
from scipy import stats

from eigenage.cohort.scan import Identity, Scan
from eigenage.evaluation import statistics
from eigenage.evaluation.members import scored_scans
from eigenage.evaluation.results import results_table
from eigenage.evaluation.statistics import bootstrap_intervals, holm, sign_flip_p_values
from eigenage.learning.predictor import FitReport


def table(ages, ensembles=(), baselines=(), **experiments):
    """Each experiment is given as its predictions by repeat, and is split into two folds."""
    scans = [Scan(Identity(str(n)), age, None) for n, age in enumerate(ages)]
    members = {
        name: [
            {"repeat": repeat, "n_train": 10 * (repeat + 1)}
            | {
                "fit": FitReport(
                    parameters=7, time_to_best_s=repeat + 1, time_total_s=10 * (repeat + 1)
                )
            }
            | {"predicted": {"test": {scans[n].key: each[n] for n in range(fold, len(ages), 2)}}}
            for fold in (0, 1)
            for repeat, each in enumerate(predictions)
        ]
        for name, predictions in experiments.items()
    }
    simple = {name: members.pop(name) for name in baselines}
    rows = results_table(
        members, ensembles, simple, scored_scans(scans, next(iter(members.values())))
    )
    return {(row["experiment"], row["kind"]): row for row in rows}


def holds(row, **cells):
    return {column: row[column] for column in cells} == pytest.approx(cells)


def test_singles_average_the_repeats_errors_and_an_ensemble_their_predictions():
    single, ensemble = table([30, 60], ["e"], e=[[33, 56], [29, 60]]).values()
    rmse = 12.5**0.5, 0.5**0.5
    assert holds(single, n_train=15, n_test=2, networks=4, parameters=7, time_total_s=15)
    assert holds(single, mae=2, mae_sd=3 / 2**0.5, rmse=sum(rmse) / 2, r2=1 - 6.5 / 225)
    assert holds(single, rmse_sd=(rmse[0] - rmse[1]) / 2**0.5, time_to_best_s=1.5)
    assert holds(ensemble, parameters=28, mae=1.5, rmse=2.5**0.5, mae_low=1, mae_high=2)
    assert not {"mae_sd", "compared_with"} & ensemble.keys()


def test_r_is_pearsons_and_what_is_undefined_is_left_empty():
    ages, predicted = [20, 35, 50, 80], [30, 31, 60, 62]
    single, guess = table(ages, baselines=["guess"], e=[predicted], guess=[[45] * 4]).values()
    assert holds(single, r=stats.pearsonr(ages, predicted)[0])
    assert not {"mae_sd"} & single.keys()
    assert not {"r", "networks", "parameters"} & guess.keys()
    assert not {"r", "r2"} & table([50] * 4, e=[predicted])["e", "single"].keys()


def test_the_interval_is_that_of_people_however_many_scans_each_has(monkeypatch):
    errors = np.random.default_rng(0).exponential(5, 200)
    expected = stats.bootstrap([errors], np.mean, method="percentile", rng=0).confidence_interval
    once = bootstrap_intervals(errors[None], np.arange(200))
    np.testing.assert_allclose(once[0], expected, atol=0.06)
    monkeypatch.setattr(statistics, "DRAWS_AT_ONCE", 70_000)
    thrice = bootstrap_intervals(np.repeat(errors, 3)[None], np.repeat(np.arange(200), 3))
    np.testing.assert_allclose(thrice, once, atol=0.06)


def test_the_p_value_is_the_exact_permutation_tests_over_people():
    differences = np.random.default_rng(1).normal([[0], [0.5], [1]], 1, (3, 12))
    exact = [
        stats.permutation_test([each], np.mean, permutation_type="samples").pvalue
        for each in differences
    ]
    ours = sign_flip_p_values(np.repeat(differences, 2, axis=1), np.repeat(np.arange(12), 2))
    np.testing.assert_allclose(ours, exact, atol=0.015)
    assert sign_flip_p_values(np.zeros((1, 5)), np.arange(5)) == 1


def test_holms_adjustment():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.9]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])


def test_an_experiment_differs_only_beyond_the_luck_of_people_and_of_seeds():
    random = np.random.default_rng(0)
    ages = random.uniform(20, 80, 400)

    def repeats(*errors):
        return ages + random.normal(0, np.array(errors)[:, None], (len(errors), 400))

    rows = table(
        ages,
        ensembles=["better"],
        first=repeats(5, 5, 5, 5),
        same=repeats(5, 5, 5, 5),
        better=repeats(4, 4, 4, 4),
        one_bad_seed=repeats(5, 5, 5, 12),
    )
    first, same, better, unlucky, ensemble = rows.values()
    assert [row["differs"] for row in (same, better, unlucky, ensemble)] == [
        "no",
        "yes",
        "no",
        "yes",
    ]
    assert holds(better, mae_difference=better["mae"] - first["mae"])
    assert better["difference_low"] < better["mae_difference"] < better["difference_high"] < 0
    assert holds(unlucky, p_holm=3 * unlucky["p"])
    assert (unlucky["p_holm"] < 0.001, unlucky["difference_sd"] > 2) == (True, True)
    # Against the first experiment's ensemble, though that has no row.
    assert ensemble["mae_difference"] == pytest.approx(-0.4, abs=0.2)
