"""Whatever has happened to a study, running it gives the results of a fresh run."""

import os
import random
import shutil
from pathlib import Path

import pytest
from changing_study import cut_short, fault
from helpers import eigenage, other_scan, outcome, run, write_study

SETS = ("train", "validation", "test")


def touch_or_move(study, dice):
    study.own_copy(dice.choice(study.rows), f"moved-{dice.random()}")


def replace_scan(study, dice):
    scan = study.own_copy(dice.choice(study.rows), f"replaced-{dice.random()}")
    os.utime(other_scan(scan, dice.randrange(2000, 10**6)), (0, 0))


def add_person(study, dice):
    study.add(dice.choice(SETS))


def correct_age(study, dice):
    study.person(dice.choice(SETS))["age"] = str(dice.randrange(20, 80))


def withdraw(study, dice):
    study.rows.remove(study.person(dice.choice(SETS)))


def prune(study, dice):
    eigenage("prune", study.write(), "--yes")


def change_experiments(study, dice):
    study.settings["experiments"] = dice.sample(["eigen1-2", "moment2", "eigen12"], 2)


def change_repeats(study, dice):
    study.settings["repeats"] = 3 - study.settings.get("repeats", 1)


def change_a_setting(study, dice):
    grid = {"shape": [26, 32, dice.choice([28, 30])], "voxel_mm": 8}
    training = study.settings["training"] | {"loss": "mae"}
    study.settings |= dice.choice([{"grid": grid}, {"training": training}])


def change_batches(study, dice):
    study.settings["batches"] = dice.choice([1, 3])


def damage_files(study, dice):
    for pattern in ("work/**/*.safetensors", "work/**/*.json", "work/**/*.npy", "results/**/*.csv"):
        if files := sorted(study.folder.glob(pattern)):
            dice.choice([Path.unlink, cut_short])(dice.choice(files))


def lose_snakemakes_records(study, dice):
    shutil.rmtree(study.folder / ".snakemake", ignore_errors=True)


def stop_half_way(study, dice):
    run(study.write(), "--until", dice.choice(["segment", "project", "gather"]))


def suffer_a_fault(study, dice):
    study.add(dice.choice(SETS))
    run(study.write(), succeeds=False, **fault(dice.choice(["killed:0", "full:0"])))


EVENTS = (
    *(touch_or_move, replace_scan, add_person, correct_age, withdraw, prune, change_experiments),
    *(change_repeats, change_a_setting, change_batches, damage_files, lose_snakemakes_records),
    *(stop_half_way, suffer_a_fault),
)


@pytest.mark.parametrize(
    ("seed", "events_a_run"),
    [(0, 7), *(pytest.param(*case, marks=pytest.mark.slow) for case in [(1, 1), (2, 2), (3, 4)])],
)
def test_a_study_brought_up_to_date_equals_a_fresh_one(changing, tmp_path, seed, events_a_run):
    dice = random.Random(seed)
    events = dice.sample(EVENTS, len(EVENTS))
    for start in range(0, len(events), events_a_run):
        for event in events[start : start + events_a_run]:
            event(changing, dice)
        changing.rerun()
        fresh = write_study(tmp_path / f"fresh-{start}", changing.rows, **changing.settings)
        run(fresh)
        history = [event.__name__ for event in events[: start + events_a_run]]
        assert outcome(changing.folder) == outcome(fresh), history
    assert "Nothing to be done" in run(changing.folder)
