"""What a real run on six synthetic people, two in each set, lets out of results/people/."""

import json
import re

import numpy as np
import pytest
from helpers import results, run, write_study
from safetensors.numpy import load_file

from eigenage import load_model


@pytest.fixture(scope="module")
def study(tmp_path_factory, people):
    splits = ["train", "validation", "test"] * 2
    rows = [row | {"split": split} for row, split in zip(people, splits, strict=False)]
    # A second scan makes no second person.
    rows += [people[6 + n] | {"split": "test", "run": n} for n in range(1, 5)]
    for row in rows[6:]:
        row["participant_id"] = rows[2]["participant_id"]
    folder = write_study(tmp_path_factory.mktemp("small"), rows, repeats=2)
    (folder / "said").write_text(run(folder))
    return folder


def filled(row):
    return {column for column, cell in row.items() if cell}


def test_the_table_gives_whole_years_and_the_whole_table_stays_with_the_data(study):
    shared, whole = results(study, "results.csv"), results(study, "people/results.csv")
    about_training = {"experiment", "kind", "n_train", "n_test", "networks", "parameters"}
    for row, exact in zip(shared, whole, strict=True):
        assert filled(row) - about_training - {"time_to_best_s", "time_total_s"} == {"mae"}
        assert (row["n_test"], float(row["mae"])) == ("6", round(float(exact["mae"])))
        assert {"rmse", "mae_low", "mae_high"} <= filled(exact)
    assert "only 2 test people" in (study / "said").read_text()


def test_so_do_the_curves(study):
    for epoch in results(study, "curves/eigen1-2/0.csv"):
        assert filled(epoch) == {"epoch", "seconds", "validation_mae"}
        assert float(epoch["validation_mae"]) % 1 == 0
    assert all(len(filled(epoch)) == 5 for epoch in results(study, "people/curves/eigen1-2/0.csv"))


def test_so_does_the_report(study):
    table = re.search('(?s)id="results".*?</table>', (study / "results/report.html").read_text())
    assert set(re.findall(r"\d+\.\d+", table[0])) == {"3.36", "3.18"}  # the published MAEs
    assert len(re.findall(r"<b>\d+</b>", table[0])) == 4


def test_the_model_holds_no_statistics_of_two_ages_and_predicts_as_before(study, people):
    folder = study / "results/models/eigen1-2"
    card = json.loads((folder / "card.json").read_text())
    assert card["test_metrics"].keys() == {"design", "scans", "mae", "beats_guessing"}
    assert (card["training_ages"]["quantiles"], card["known_scans"]) == ({}, [{}])
    ages = [float(people[n]["age"]) for n in (0, 3)]
    numbers = [a.item() for a in load_file(folder / "weights.safetensors").values() if a.size == 1]
    assert not np.isclose(numbers, [[np.mean(ages)], [np.std(ages, ddof=1)]], atol=1e-3).any()
    saved, members = load_file(folder / "weights.safetensors"), study.glob("work/store/n*/*/*.saf*")
    first_layers = [load_file(member)["stacks.0.0.0.weight"].tolist() for member in members]
    assert saved["0.stacks.0.0.0.weight"].tolist() in first_layers
    name, t1 = people[5]["participant_id"], people[5]["t1"]
    (row,) = (r for r in results(study, "people/predictions.csv") if r["participant_id"] == name)
    predicted = load_model(folder).predict(t1).predicted_age[0]
    assert predicted == pytest.approx(float(row["predicted_age"]), abs=1e-3)
