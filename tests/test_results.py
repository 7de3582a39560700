import pytest

from eigenage.evaluation.results import ensemble_row, single_row

AGES = {"a": 30, "b": 60}
MEMBERS = [
    {"test": test, "n_train": n, "parameters": 7, "time_to_best_s": n / 10, "time_total_s": n}
    for test, n in [({"a": 33, "b": 56}, 10), ({"a": 29, "b": 60}, 20)]
]
SHARED = {"experiment": "e", "n_train": 15, "n_test": 2, "networks": 2}


def test_a_single_row_has_the_mean_and_sample_deviation_of_the_members_errors():
    rmse = 12.5**0.5, 0.5**0.5
    assert single_row("e", MEMBERS, AGES) == pytest.approx(
        SHARED
        | {"kind": "single", "parameters": 7, "time_to_best_s": 1.5, "time_total_s": 15}
        | {"mae": 2, "mae_sd": 3 / 2**0.5}
        | {"rmse": sum(rmse) / 2, "rmse_sd": (rmse[0] - rmse[1]) / 2**0.5}
    )


def test_one_member_has_no_deviation():
    assert single_row("e", MEMBERS[:1], AGES)["mae_sd"] is None


def test_an_ensemble_row_has_the_error_of_the_averaged_predictions():
    assert ensemble_row("e", MEMBERS, AGES) == pytest.approx(
        SHARED | {"kind": "ensemble", "parameters": 14, "mae": 1.5, "rmse": 2.5**0.5}
    )
