"""Withdrawing people from a finished synthetic study."""

import csv
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from changing_study import cut_short
from helpers import contents, eigenage, other_scan, read_rows, write_files, write_study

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


@pytest.mark.parametrize(
    "mistake",
    [
        lambda line: line.replace("\t", ";"),
        lambda line: line.replace("\t", ",", 1),
        lambda line: line.replace("\t", " "),
        lambda line: line.replace("\t", " ", 1),
        lambda line: line.rstrip(),
        lambda line: "\t" + line.partition("\t")[2],
    ],
)
def test_a_garbled_row_is_no_withdrawal(changing, mistake):
    table = changing.write() / "subjects.tsv"
    lines = table.read_text().splitlines(keepends=True)
    table.write_text("".join([*lines[:5], mistake(lines[5]), *lines[6:]]))
    before = contents(changing.folder)
    assert "line 6" in eigenage("prune", changing.folder, "--yes", succeeds=False)
    assert contents(changing.folder) == before


def test_nor_is_a_first_row_that_has_joined_the_header(changing):
    changing.rows = [row | {"note": "x"} for row in changing.rows]
    table = changing.write() / "subjects.tsv"
    table.write_text(table.read_text().replace("\n", "", 1))
    assert "line 1:" in eigenage("prune", changing.folder, "--yes", succeeds=False)


def test_ids_that_differ_by_zeros_and_new_sessions_cost_nobody_elses_rows(changing):
    for row, name in zip(changing.rows, ["007", "7", "008"], strict=False):
        row["participant_id"] = name
    changing.rerun("--until", "qc")
    people = changing.folder / "results/people"
    rated = (people / "qc.csv").read_text().replace("\n008,", "\n8,")
    write_files(people, {"set-aside/x/people/qc.csv": rated})
    changing.rows = [row | {"session": "new"} for row in changing.rows[1:]]
    prune(changing, "--yes")
    assert (
        read_rows(people / "set-aside/x/people/qc.csv") == [*csv.DictReader(rated.split("\n"))][1:]
    )
    left = {row["participant_id"] for row in read_rows(people / "splits.csv")}
    assert left == {row["participant_id"] for row in changing.rows}


def test_everyone_can_withdraw_by_a_list_or_by_force(changing):
    marks = [mark for row in changing.rows for mark in marks_of(row)]
    copy = shutil.copytree(changing.folder, changing.folder.with_name("copy"))
    write_study(copy, changing.rows[:1])
    eigenage("prune", copy, "--yes", "--force")
    assert not files_with(marks[3:], copy)

    write_files(copy, {"gone": "\n".join(marks[::3])})
    changing.settings["inputs"] = {"withdrawals": str(copy / "gone")}
    assert "28 of the 28 ids" in prune(changing, "--yes")
    assert files_with(marks, changing.folder) == {changing.folder / "subjects.tsv"}


def test_a_model_goes_if_nothing_shows_that_it_is_free_of_them(changing):
    models = changing.folder / "results/models"
    shutil.copytree(models / "eigen1-2", changing.folder / "results/people/set-aside/x/models/old")
    shutil.copytree(models / "eigen1-2", changing.folder / "results/calibrated")
    outside = shutil.copytree(models / "eigen1-2", changing.folder.with_name("outside"))
    (models / "linked").symlink_to(outside)
    write_files(models, {"eigen1-2/notes.txt": "mine"})
    shutil.rmtree(changing.folder / "work")
    changing.rows.remove(changing.person("train"))
    assert "eigen1-2/weights.safetensors" in prune(changing, "--yes")
    assert not list(changing.folder.rglob("weights.safetensors"))
    assert list(contents(models).values()) == [b"mine"]
    assert len(contents(outside)) == 2


def test_a_table_saved_by_a_spreadsheet_loses_only_the_rows_of_those_who_left(changing):
    people = changing.folder / "results/people"
    rows = [row | {"rating": "très\nbien"} for row in read_rows(people / "qc.csv")]
    with (people / "qc.csv").open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    older = shutil.copytree(people, changing.folder.with_name("older"))
    older = shutil.copytree(older, people / "set-aside/x/people")
    mine = ["qc-2024.html", "set-aside/x/people/notes.txt"]
    write_files(people, mine)
    before = contents(older), (people / "qc.csv").read_bytes()
    prune(changing, "--yes")
    assert (contents(older), (people / "qc.csv").read_bytes()) == before

    marks = marks_of(changing.rows.pop(3))
    prune(changing, "--yes")
    assert not files_with(marks, changing.folder)
    assert all((people / name).exists() for name in mine)
    for folder in (people, older):
        with (folder / "qc.csv").open(encoding="utf-8-sig", newline="") as file:
            assert list(csv.DictReader(file, delimiter=";")) == rows[:3] + rows[4:]


def test_linked_logs_and_a_closed_pipe_stop_nothing(changing, tmp_path):
    logs = changing.folder / "work/logs"
    logs.symlink_to(write_files(logs.rename(tmp_path / "logs"), {"other.log": "mine"}))
    marks = marks_of(changing.rows.pop())
    reading, writing = os.pipe()
    os.close(reading)
    for command in (["check"], ["prune", "--yes"]):
        command = [sys.executable, "-m", "eigenage", *command, changing.write()]
        ended = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
        assert (ended.returncode, ended.stderr) == (0, b"")
    assert not files_with(marks, changing.folder)
    assert list(contents(logs).values()) == [b"mine"]


def test_prune_says_what_it_could_not_remove_and_removes_the_rest(changing, tmp_path):
    (fold,) = {path.parent for path in changing.stored("networks/*/*.safetensors")}
    fold.symlink_to(fold.rename(tmp_path / "elsewhere"))
    row = changing.person("train")
    changing.rows.remove(row)
    said = prune(changing, "--yes", succeeds=False)
    assert fold.name in said.partition("this is still there")[2]
    assert "Removed." not in said
    assert not files_with(marks_of(row), changing.folder / "results")
