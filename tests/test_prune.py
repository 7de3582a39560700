"""Withdrawing people from a finished synthetic study."""

import hashlib
from pathlib import Path

import pytest
from changing_study import cut_short
from helpers import contents, eigenage, other_scan, write_study

from eigenage.cohort.scan import Identity


def marks_of(row):
    """Every name that the person or their scan goes by."""
    image = hashlib.sha256(Path(row["t1"]).read_bytes()).hexdigest()[:24]
    return [row["participant_id"], Identity(row["participant_id"]).key, image]


def files_with(marks, folder):
    return {
        path
        for path, content in contents(folder).items()
        if any(mark in str(path.relative_to(folder)) or mark.encode() in content for mark in marks)
    }


def prune(changing, *flags, **options):
    return eigenage("prune", changing.write(), *flags, **options)


@pytest.mark.parametrize("rerun_first", [False, True])
def test_a_withdrawn_training_person_leaves_no_trace(changing, rerun_first):
    row = changing.person("train")
    marks, splits = marks_of(row), changing.results("people/splits.csv")
    old_network, old_arrays = (
        changing.stored("networks/*/*.safetensors"),
        changing.stored("**/*.npy"),
    )
    changing.rows.remove(row)
    retraining = {"networks": 1, "train_jobs": 1}
    if rerun_first:
        assert changing.rerun() == retraining
    assert len(files_with(marks, changing.folder)) > 4

    prune(changing, typed="y\n")
    assert not files_with(marks, changing.folder)
    assert not any(path.exists() for path in old_network + old_arrays)
    assert (changing.folder / "results/models/eigen1-2").exists() == rerun_first
    others = [split for split in splits if split["participant_id"] != row["participant_id"]]
    assert changing.results("people/splits.csv") == others

    assert changing.rerun() == ({} if rerun_first else retraining)
    assert ("Nothing to be done" in changing.said) == rerun_first
    assert changing.results("people/splits.csv") == others


def test_prune_lists_first_and_a_test_persons_going_costs_no_network(changing):
    row = changing.person("test")
    changing.rows.remove(row)
    before = contents(changing.write())
    listed = prune(changing, succeeds=False)
    assert contents(changing.folder) == before
    assert f"predictions.csv: 1, about {row['participant_id']}\n" in listed

    prune(changing, "--yes")
    assert not files_with(marks_of(row), changing.folder)
    for gone in before.keys() - contents(changing.folder).keys():
        path = gone.relative_to(changing.folder)
        assert f"  {path}\n" in listed or any(f"  {up}/ (" in listed for up in path.parents), path
    assert "nothing to remove" in prune(changing)
    assert changing.rerun() == {}


def test_earlier_scans_settings_and_half_written_files_go_too(changing):
    row = changing.person("validation")
    row["participant_id"], marks = "=" + row["participant_id"], marks_of(row)
    row["t1"] = other_scan(changing.folder.parent / "rescan.nii", seed=500)
    changing.settings["grid"] = {"shape": [26, 32, 30], "voxel_mm": 8}
    changing.rerun()
    assert "Rows of" not in prune(changing, succeeds=False)
    stored = changing.stored(f"scans/*/{marks[-1]}*")[0]
    stored.with_name(f".0123456789ab.{stored.name}").write_bytes(b"half")

    changing.rows.remove(row)
    prune(changing, "--yes")
    assert not files_with(marks + marks_of(row), changing.folder)
    assert len(changing.stored("scans/*/*")) == 27 * (2 + 3 + 3)  # both grids of everyone else


def test_faulty_rows_and_other_settings_cost_no_stored_work(changing):
    stored = changing.stored("[ns]*/*/*")
    changing.person("train")["t1"] = "mistyped.nii"
    changing.person("test")["age"] = "4o"
    cut_short(changing.own_copy(changing.person("validation"), "half-copied"))
    changing.settings |= {"segmenter": "fsl", "max_excluded_share": 0.2}
    changing.settings |= {"experiments": ["moment4"], "batches": 5}
    prune(changing, "--yes")
    assert changing.stored("[ns]*/*/*") == stored


def test_a_replaced_scan_goes_once_its_successor_is_mapped(changing):
    row = changing.person("test")
    old_files = f"scans/*/{marks_of(row)[-1]}*"
    row["t1"] = other_scan(changing.folder.parent / "rescan.nii", seed=500)
    prune(changing, "--yes")
    assert len(changing.stored(old_files)) == 5
    changing.rerun("--until", "segment")
    prune(changing, "--yes")
    assert not changing.stored(old_files)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [row | {"t1": "/unmounted/t1.nii"} for row in rows], "28 of 28 rows"),
        (lambda rows: rows[:1], "too small"),
    ],
)
def test_a_table_that_has_gone_wrong_is_no_reason_to_delete(changing, change, message):
    before = contents(write_study(changing.folder, change(changing.rows)))
    assert message in eigenage("prune", changing.folder, "--yes", succeeds=False)
    assert contents(changing.folder) == before
