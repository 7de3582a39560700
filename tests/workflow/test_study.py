"""The real workflow, on small synthetic cohorts."""

import os
import re
import shutil
from pathlib import Path

import definitions
import nibabel as nib
import numpy as np
import pytest
from helpers import (
    QUICK_STUDY,
    jobs,
    networks,
    nifti,
    other_scan,
    path_without_fast,
    results,
    run,
    write_study,
)

from eigenage.demo.phantoms import phantom

TWO_FOLDS = {"repeats": 2, "batches": 2}


@pytest.fixture(scope="module")
def study(tmp_path_factory, people):
    folder = write_study(tmp_path_factory.mktemp("study"), people, **TWO_FOLDS)
    run(folder)
    return folder


@pytest.fixture(scope="module")
def sets(study):
    return {row.pop("participant_id"): row for row in results(study, "people/splits.csv")}


def test_the_table_follows_from_the_predictions_and_the_splits(study, sets):
    single, ensemble, *_ = results(study, "results.csv")
    predictions = results(study, "people/predictions.csv")
    held_out = {name: {row["fold_0"], row["fold_1"]} - {"train"} for name, row in sets.items()}
    assert {row["participant_id"]: {row["split"]} for row in predictions} == {
        name: split for name, split in held_out.items() if split
    }
    # Only the one network that did not train on a validation person may predict them.
    voters = {(row["split"], row["networks"]) for row in predictions}
    assert voters == {("test", "2"), ("validation", "1")}

    tested = [row for row in predictions if row["split"] == "test"]
    gaps = np.array([float(row["predicted_age"]) - float(row["age"]) for row in tested])
    assert (single["kind"], ensemble["kind"]) == ("single", "ensemble")
    assert float(ensemble["mae"]) == pytest.approx(abs(gaps).mean(), abs=1e-3)
    assert float(ensemble["rmse"]) == pytest.approx((gaps**2).mean() ** 0.5, abs=1e-3)
    trained_on = sum(row[fold] == "train" for row in sets.values() for fold in ("fold_0", "fold_1"))
    assert int(single["n_train"]) == round(trained_on / 2)


def test_the_papers_recipe_keeps_the_best_network_on_its_learning_curve(six_people, tmp_path):
    run(write_study(tmp_path, six_people, training=QUICK_STUDY["training"] | {"recipe": "paper"}))
    curve = results(tmp_path, "people/curves/eigen1-2/0.csv")
    best = min(curve, key=lambda epoch: float(epoch["validation_loss"]))
    gaps = [
        abs(float(row["predicted_age"]) - float(row["age"]))
        for row in results(tmp_path, "people/predictions.csv")
        if row["split"] == "validation"
    ]
    assert len(curve) == 6
    assert np.mean(gaps) == pytest.approx(float(best["validation_mae"]), abs=1e-3)


def test_the_baselines_are_fitted_to_each_networks_training_people(study, people, sets):
    qc = results(study, "people/qc.csv")
    volumes = np.array([[float(row[f"{name}_ml"]) for name in ("gm", "wm", "csf")] for row in qc])
    ages = np.array([float(row["age"]) for row in people])
    folds = np.array([list(sets[row["participant_id"]].values()) for row in qc]).T[:2]
    test, guesses, ridges = folds[0] == "test", [], []
    for train in folds == "train":
        scaled = volumes / volumes[train].std(axis=0)
        guesses.append(ages[train].mean())
        ridges.append(definitions.ridge(scaled[train], ages[train], scaled[test]))
    expected = [abs(np.mean(each, axis=0) - ages[test]).mean() for each in (guesses, ridges)]
    rows = results(study, "results.csv")[2:]
    assert [(row["experiment"], row["kind"]) for row in rows] == [
        *(("mean-age", "baseline"), ("tissue-ridge", "baseline"))
    ]
    assert [float(row["mae"]) for row in rows] == pytest.approx(expected, abs=1e-3)


def test_kfold_tests_everyone_once_with_networks_that_never_saw_them(people, tmp_path):
    settings = {"design": "kfold", "folds": 2, "seed": 1}
    run(write_study(tmp_path, people, **settings))
    predicted = {row["participant_id"]: row for row in results(tmp_path, "people/predictions.csv")}
    assert [(row["split"], row["networks"]) for row in predicted.values()] == [("test", "1")] * 28
    ensemble = results(tmp_path, "results.csv")[1]
    errors = [abs(float(row["predicted_age"]) - float(row["age"])) for row in predicted.values()]
    assert (ensemble["n_test"], ensemble["networks"]) == ("28", "2")
    assert float(ensemble["mae"]) == pytest.approx(np.mean(errors), abs=1e-3)

    # New ages for one fold's people change the others' predictions, and none of their own.
    folds = {r["participant_id"]: r["test_fold"] for r in results(tmp_path, "people/splits.csv")}
    aged = [row | {"age": 99} if folds[row["participant_id"]] == "0" else row for row in people]
    assert jobs(run(write_study(tmp_path, aged, **settings)), "train") == 1
    for row in results(tmp_path, "people/predictions.csv"):
        is_same = row["predicted_age"] == predicted[row["participant_id"]]["predicted_age"]
        assert is_same == (folds[row["participant_id"]] == "0")


def test_ids_appear_only_under_people_and_in_no_file_name(study):
    files = [path for path in (study / "results").rglob("*") if path.is_file()]
    assert {path.parent.name for path in files if b"synthetic-" in path.read_bytes()} == {"people"}
    assert not list(study.rglob("*synthetic*"))


def test_a_fresh_run_with_the_same_seed_gives_the_same_predictions(study, people, tmp_path):
    run(write_study(tmp_path, people[::-1], repeats=2, batches=1))
    assert results(tmp_path, "people/predictions.csv") == results(study, "people/predictions.csv")
    assert networks(tmp_path) == networks(study)


def test_no_test_persons_age_or_scan_reaches_a_network(study, people, sets, tmp_path):
    changed = [
        row | {"age": 119 - seed, "t1": other_scan(tmp_path / f"{seed}.nii", 100 + seed)}
        if sets[row["participant_id"]]["fold_0"] == "test"
        else row
        for seed, row in enumerate(people)
    ]
    changed.remove(next(row for row in changed if row not in people))
    run(write_study(tmp_path, changed, **TWO_FOLDS))
    assert results(tmp_path, "results.csv")[0]["mae"] != results(study, "results.csv")[0]["mae"]
    assert networks(tmp_path) == networks(study)


def test_a_copy_of_an_interrupted_study_tests_nobody_it_trained_on(six_people, people, tmp_path):
    moved = people[6] | {"split": "train"}
    first, copy = tmp_path / "first", tmp_path / "copy"
    run(write_study(first, [*six_people, moved]))
    run(write_study(first, [*six_people, moved | {"split": "test"}]), "--until", "gather")
    shutil.copytree(first, copy)
    for path in copy.rglob("*"):
        os.utime(path, (1e9, 1e9))
    run(copy)
    single = results(copy, "results.csv")[0]
    assert (single["n_train"], single["n_test"]) == ("2", "3")


def test_bad_rows_and_scans_are_left_out_until_there_are_too_many(six_people, people, tmp_path):
    folder = tmp_path / "a study's folder"
    (tmp_path / "cut.nii.gz").write_bytes(Path(people[6]["t1"]).read_bytes()[:5000])
    nib.save(nifti(phantom(50, 0, 4).grey, (4, 7, 4)), tmp_path / "long.nii")
    nib.save(nib.load(people[7]["t1"]), tmp_path / "copy.nii")
    nib.save(nifti(np.full((3, 3, 3), 0.5), 8), tmp_path / "speck.nii")
    cases = [
        ("=$(x) {y} ../é", {"gm": other_scan(tmp_path / "{a} $(b).nii", 50, "gm")}, ""),
        ("old", {"age": "89+", "t1": people[8]["t1"]}, "not an age"),
        ("absent", {"t1": "absent.nii"}, "file not found"),
        ("cut", {"t1": "../cut.nii.gz"}, "damaged image"),
        ("long", {"gm": "../long.nii"}, "the brain doesn't fit the grid"),
        ("speck", {"gm": "../speck.nii"}, "too little grey matter"),
        ("twin", {"t1": people[7]["t1"], "split": "train"}, "shared image"),
        ("other twin", {"t1": "../copy.nii"}, "shared image"),
    ]
    rows = six_people + [
        {"participant_id": name, "age": 40, "split": "test"} | cells for name, cells, _ in cases
    ]

    said = run(write_study(folder, rows), succeeds=False)
    last_words = "\n".join(said.splitlines()[-10:])
    assert "7 of 14 rows are unusable, which is over the limit of 10%" in last_words
    assert not (folder / "results/results.csv").exists()
    qc = results(folder, "people/qc.csv")
    assert [re.split(r":| \(", row["reason"])[0] for row in qc[6:]] == [
        reason for *_, reason in cases
    ]
    assert [row["status"] for row in qc] == ["ok"] * 7 + ["excluded"] * 7
    assert qc[6]["participant_id"] == "'=$(x) {y} ../é"
    assert float(qc[6]["gm_ml"]) == pytest.approx(phantom(45, 50, 4).grey.sum() * 0.064, abs=0.1)

    assert "7 scans used, 7 excluded" in run(write_study(folder, rows, max_excluded_share=0.5))
    assert results(folder, "results.csv")[0]["n_test"] == "3"


def test_fsl_runs_subject_by_subject_and_is_needed_only_for_new_scans(
    six_people, tmp_path, path_with_fake_fast
):
    named = {
        "name": "Mine",
        "sagittal": "moment4",
        "coronal": "eigen1-3",
        "axial": "moment2+eigen9",
    }
    settings = {"segmenter": "fsl", "batches": "auto", "experiments": [named], "ensembles": []}
    folder = write_study(tmp_path / "study", six_people, **settings)

    said = run(folder, succeeds=False, PATH=path_without_fast())
    assert "`fast` is not on PATH" in said
    assert "segmenter: builtin" in said
    assert not list(folder.glob("work/**/*.*"))

    said = run(folder, PATH=path_with_fake_fast)
    assert (jobs(said, "segment"), jobs(said, "project")) == (6, 18)
    assert [row["experiment"] for row in results(folder, "results.csv")[:-2]] == ["Mine"]

    write_study(folder, six_people, **settings | {"batches": 1})
    assert jobs(run(folder, PATH=path_without_fast()), "segment") == 1


@pytest.mark.parametrize(
    ("settings", "count", "message"),
    [
        ({"segmentor": "fsl"}, 28, "unknown key 'segmentor'. Did you mean 'segmenter'?"),
        ({"subjects": "absent.tsv"}, 28, "can't read the table"),
        ({}, 5, "the cohort is too small to split: of 5 usable people"),
    ],
)
def test_a_study_that_cannot_start_gets_one_line(people, tmp_path, settings, count, message):
    said = run(write_study(tmp_path, people[:count], **settings), succeeds=False)
    assert re.fullmatch(rf"Using profile .*\neigenage: .*{re.escape(message)}.*\n", said)


def test_broken_yaml_gets_one_line_that_says_where(tmp_path):
    (tmp_path / "config.yaml").write_text("subjects: a.tsv\ngrid: [1\n")
    assert re.fullmatch(r"eigenage: .*not valid YAML.*line 2.*\n", run(tmp_path, succeeds=False))
