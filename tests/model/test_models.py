"""Saved models: predicting, calibrating and fine-tuning, from a real run on synthetic scans."""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from helpers import (
    QUICK_STUDY,
    contents,
    eigenage,
    from_another_scanner,
    jobs,
    networks,
    nifti,
    read_rows,
    results,
    run,
    write_files,
    write_study,
)

from eigenage import load_model
from eigenage.cohort.designs import SETS
from eigenage.config.preprocessing import FIXES, METHODS, Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import EigenageError

MISMATCH = "does not describe the weights"


@pytest.fixture
def model(clinical_study, tmp_path):
    """A copy, away from its study."""
    return shutil.copytree(clinical_study / "results/models/eigen1-2", tmp_path / "model")


@pytest.fixture(scope="module")
def studied(clinical_study):
    rows = results(clinical_study, "people/predictions.csv")
    return {(r["participant_id"], r["session"]): r for r in rows if r["experiment"] == "eigen1-2"}


def card_of(folder):
    return json.loads((folder / "card.json").read_text())


def test_a_model_is_two_files_that_name_no_person_and_no_path(model, clinical_study, studied):
    assert sorted(path.name for path in model.iterdir()) == ["card.json", "weights.safetensors"]
    for content in contents(model).values():
        assert b"person" not in content
        assert str(clinical_study.parent).encode() not in content
    card, tested = card_of(model), [row for row in studied.values() if row["split"] == "test"]
    assert (card["format"], card["members"], card["calibration"]["people"]) == (2, 2, 24)
    assert card["training_ages"]["range"] == [25, 75]  # they are 25.25 to 70.25
    ensemble = results(clinical_study, "results.csv")[2]
    assert (card["test_metrics"]["mae"], ensemble["n_test"]) == (float(ensemble["mae"]), "30")
    first_errors = sorted(abs(float(row["gap"])) for row in tested if row["session"] == "1")
    assert 0 <= card["calibration"]["half_width"] - first_errors[22] < 0.1  # 23 = ceil(25 x 0.9)


def test_patients_are_predicted_as_test_controls_are_and_reach_no_network(
    clinical_study, clinical_rows, studied, tmp_path
):
    applied = [row for row in studied.values() if row["split"] == "applied"]
    assert [(row["networks"], bool(row["corrected_gap"])) for row in applied] == [("2", True)] * 12
    study = shutil.copytree(clinical_study, tmp_path / "study")
    config = (study / "config.yaml").read_text()
    write_study(study, [row for row in clinical_rows if row["group"] == "Control"])
    (study / "config.yaml").write_text(config)
    assert jobs(run(study), "train") == 0
    assert results(study, "results.csv") == results(clinical_study, "results.csv")
    assert card_of(study / "results/models/moment2") == card_of(
        clinical_study / "results/models/moment2"
    )


def test_predict_gives_the_studys_own_predictions_and_one_bad_scan_stops_no_other(
    model, clinical_study, clinical_rows, studied, tmp_path
):
    table, output = clinical_study / "subjects.tsv", tmp_path / "ages.csv"
    said = eigenage("predict", model, table, "-o", output, "--allow-unfamiliar", succeeds=False)
    assert "brain ages for 70 of 71 scans" in said
    assert "person999.nii: file not found" in said
    *rows, bad = read_rows(output)
    assert [row["file"] for row in rows] == [row["t1"] for row in clinical_rows[:-1]]
    assert (bad["status"], bad["reason"], bad["predicted_age"]) == (
        "excluded",
        "file not found",
        "",
    )
    columns = {"test": ["predicted_age", "gap"], "applied": ["lower", "upper", "corrected_gap"]}
    pairs = [
        (float(row[column]), float(theirs[column]))
        for row in rows
        if (theirs := studied.get((row["participant_id"], row["session"])))
        for column in columns.get(theirs["split"], ())
    ]
    assert sum("unlike the scanners" in row["flags"] for row in rows) < len(rows) / 10
    assert len(pairs) == 30 * 2 + 12 * 3
    np.testing.assert_allclose(*zip(*pairs, strict=True), atol=1e-3)


def test_python_takes_scans_maps_tables_and_bids_folders_with_or_without_ages(
    model, clinical_rows, studied, tmp_path
):
    t1, saved = Path(clinical_rows[0]["t1"]), load_model(model)
    write_files(tmp_path, {"bids/sub-x/anat/sub-x_T1w.nii.gz": t1.read_bytes()})
    write_files(tmp_path, {"a.csv": f"participant_id,t1\na,{t1}"})
    write_files(tmp_path, {"b.csv": f"participant_id,age,t1\nb,89+,{t1}\nc,30,{t1}"})
    table = saved.predict([t1, *(tmp_path / name for name in ("bids", "a.csv", "b.csv"))])
    expected = float(studied["person000", "1"]["predicted_age"])
    assert table.participant_id.tolist() == ["0-1", "sub-x", "a", "b", "c"]
    np.testing.assert_allclose(table.predicted_age, expected, atol=1e-3)
    assert table.gap.isna().tolist() == [True] * 4 + [False]
    assert [reason.split(":")[0] for reason in table.reason] == ["", "", "", "not an age", ""]

    eigenage("segment", t1, "-o", tmp_path / "gm.nii")
    assert "goes under gm" in saved.predict(tmp_path / "gm.nii").reason[0]
    ready = saved.predict(str(tmp_path / "gm.nii"), kind="gm")
    assert ready.predicted_age[0] == pytest.approx(expected, abs=1e-3)


def test_another_voxel_size_or_an_unseen_age_is_flagged(model, tmp_path):
    for name, voxel_mm in {"same": 4, "finer": 2}.items():
        nib.save(nifti(phantom(50, 1, voxel_mm).t1, voxel_mm), tmp_path / f"{name}.nii")
    write_files(
        tmp_path, {"t.csv": "participant_id,age,t1\na,50,same.nii\nb,9,same.nii\nc,50,finer.nii"}
    )
    table = load_model(model).predict(tmp_path / "t.csv", allow_unfamiliar=True)
    usual, child, finer = table["flags"]
    assert (usual, child) == ("", "age outside the training range of 25 to 75")
    assert "low voxel size: 2 mm, against 4" in finer


def test_a_network_withholds_another_scanners_ages_until_it_is_calibrated(
    model, clinical_rows, tmp_path
):
    rows = [from_another_scanner(tmp_path, seed) for seed in range(300, 316)]
    controls = write_study(tmp_path / "controls", rows[4:]) / "subjects.tsv"
    new, own, output = [row["t1"] for row in rows[:4]], clinical_rows[0]["t1"], tmp_path / "a.csv"
    said = eigenage("predict", model, own, *new, "-o", output, succeeds=False)
    assert "4 ages are withheld" in said
    home, *away = read_rows(output)
    assert {(row["status"], row["predicted_age"], row["lower"]) for row in away} == {
        ("withheld", "", "")
    }
    assert all("calibrate" in row["reason"] and "morphometry" in row["reason"] for row in away)

    eigenage("predict", model, *new, "-o", output, "--allow-unfamiliar")
    for row in (allowed := read_rows(output)):
        assert (row["status"], row["lower"], row["interval_note"][:11]) == ("ok", "", "no interval")
        assert "unlike the scanners" in row["flags"]

    eigenage("calibrate", model, controls, "-o", tmp_path / "adapted", "--force")
    adapted = load_model(tmp_path / "adapted")
    after, offset = adapted.predict([own, *new]), adapted.card.calibration.offset
    assert abs(offset) > 0.1
    assert after.lower.notna().all()
    # The first scanner's scans don't get the new site's offset.
    expected = [
        float(home["predicted_age"]),
        *(float(r["predicted_age"]) + offset for r in allowed),
    ]
    np.testing.assert_allclose(after.predicted_age, expected, atol=1e-3)


def test_a_model_of_format_1_knows_no_scanner_and_gives_flagged_scans_no_interval(
    model, clinical_rows, tmp_path
):
    card = card_of(model) | {"format": 1}
    del card["scanners"], card["about"], card["algorithm_versions"]["template"]
    (model / "card.json").write_text(json.dumps(card))
    nib.save(nifti(phantom(50, 1, 2).t1, 2), tmp_path / "finer.nii")
    table = load_model(model).predict([clinical_rows[1]["t1"], tmp_path / "finer.nii"])
    assert table.predicted_age.notna().all()
    assert table["flags"].astype(bool).tolist() == table.lower.isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.safetensors", lambda old: old[:-1] + b"?", "missing, damaged, or not the one"),
        ("card.json", lambda old: old[:300], "card.json is damaged"),
        ("card.json", lambda old: old.replace(b'"format": 2', b'"format": 3'), "a newer eigenage"),
        (
            "card.json",
            lambda old: old.replace(b'"project": ', b'"project": 9'),
            "another version of",
        ),
        ("card.json", lambda old: old.replace(b'"members": 2', b'"members": 1'), MISMATCH),
        ("card.json", lambda old: old.replace(b'"members": 2', b'"members": 9999999'), MISMATCH),
        ("card.json", lambda old: old.replace(b'"tuned"', b'"paper"'), MISMATCH),
        ("card.json", lambda old: old.replace(b" 26,", b" 260,"), MISMATCH),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model, name, change, message):
    (model / name).write_bytes(change((model / name).read_bytes()))
    with pytest.raises(EigenageError, match=message):
        load_model(model)


def test_a_model_keeps_its_methods_and_gets_every_fix(model, clinical_rows, monkeypatch):
    def predicted():
        return load_model(model).predict(clinical_rows[0]["t1"]).predicted_age[0]

    before = predicted()
    for step in FIXES:
        monkeypatch.setitem(FIXES, step, FIXES[step] + 1)
    for step in METHODS:  # they have no code, so the model can't use them by mistake
        monkeypatch.setitem(METHODS, step, [*METHODS[step], 99])
    assert set(Preprocessing().methods.values()) == {99}
    assert predicted() == before


def test_calibrating_undoes_a_sites_offset_using_its_controls_alone(model, clinical_rows, tmp_path):
    # At this site everyone is twenty years older than they look.
    site = [
        row | {"age": row["age"] + 20} for row in clinical_rows if row["split"] in ("test", "")
    ][:-1]
    table, adapted = write_study(tmp_path / "site", site) / "subjects.tsv", tmp_path / "adapted"
    before = contents(model)
    said = eigenage("calibrate", model, table, "-o", adapted)
    assert contents(model) == before
    assert "from 24 controls" in said

    is_control = [row["group"] == "Control" for row in site]
    everyone = load_model(model).predict(table, allow_unfamiliar=True)[is_control]
    old, new = everyone[:24], load_model(adapted).predict(table)[:24]  # their first scans
    assert old.gap.mean() < -15
    assert (new.gap.mean(), new.corrected_gap.mean()) == pytest.approx((0, 0), abs=1e-6)
    assert np.ptp(new.predicted_age - old.predicted_age) < 1e-6
    (young,) = load_model(adapted).predict(
        write_study(tmp_path / "young", [clinical_rows[1] | {"age": 30}]) / "subjects.tsv"
    )["flags"]
    assert "age outside the calibration range of 40 to 100" in young
    figures = card_of(adapted)["site_metrics"]
    assert figures["before"]["mae"] == pytest.approx(everyone.gap.abs().mean(), abs=1e-3)
    # Cross-fitted, it is a little above the error under an offset that saw everyone.
    fitted = (everyone.gap - old.gap.mean()).abs().mean()
    assert fitted < figures["after"]["mae"] < 1.15 * fitted
    assert figures["after"]["coverage"] > 0.8 > figures["before"]["coverage"]
    assert f"{figures['after']['mae']:.2f}" in said

    write_study(tmp_path / "site", site[:8])
    said = eigenage("calibrate", model, table, "-o", tmp_path / "few", succeeds=False)
    assert "at least 9 controls" in said
    assert not (tmp_path / "few").exists()


def test_a_model_is_not_calibrated_or_tested_on_the_people_that_it_learnt_from(
    model, clinical_study, clinical_rows, tmp_path
):
    def calibrate(model, rows, *flags, **options):
        table = write_study(tmp_path / "site", rows) / "subjects.tsv"
        return eigenage("calibrate", model, table, "-o", tmp_path / "new", *flags, **options)

    in_its_study = clinical_study / "results/models/eigen1-2"
    assert "was trained on these" in calibrate(in_its_study, clinical_rows, succeeds=False)
    # Away from its study, only errors far below its test error tell.
    rows = clinical_rows[24:48]
    predicted = load_model(model).predict(row["t1"] for row in rows).predicted_age
    known = [row | {"age": age + 0.5} for row, age in zip(rows, predicted, strict=True)]
    assert "seems to have been trained" in calibrate(model, known, succeeds=False)
    assert "from 24 controls" in calibrate(model, known, "--force")

    rows = [row | {"split": split} for row, split in zip(rows, SETS * 2, strict=False)]
    training = QUICK_STUDY["training"] | {"start_from": str(in_its_study)}
    study = write_study(tmp_path / "study", rows, training=training)
    assert "trained on 2 of this study's test scans" in run(study, succeeds=False)


def test_fine_tuning_starts_from_the_models_weights_and_the_report_says_so(
    model, six_people, tmp_path
):
    training = QUICK_STUDY["training"] | {
        "start_from": "../model",
        "learning_rate": 1e-9,
        "epochs": 1,
    }
    study = write_study(tmp_path / "study", six_people, training=training, experiments=["eigen3"])
    assert "the model needs `experiments: [eigen1-2]`" in eigenage("check", study, succeeds=False)
    # With no grid or experiments in the config, they are the model's.
    (study / "config.yaml").write_text(
        json.dumps({"subjects": "subjects.tsv", "repeats": 1, "batches": 1, "training": training})
    )
    run(study)
    tuned = load_model(study / "results/models/eigen1-2")
    ours, theirs = (each._members[0].weights() for each in (tuned, load_model(model)))
    for name in ("stacks.0.0.0.weight", "head.2.weight", "channel_scales", "age_mean"):
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6)
    assert tuned.card.fine_tuned_from == card_of(model)["weights_sha256"]
    assert "only if none of the test people" in (study / "results/report.html").read_text()

    trained = networks(study)
    shutil.rmtree(model)
    shutil.copytree(study / "results/models/eigen1-2", model)
    assert jobs(run(study), "train") == 1
    assert networks(study) > trained
