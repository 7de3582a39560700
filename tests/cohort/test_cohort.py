from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import subjects, write_files

from eigenage.cohort.batches import make_batches
from eigenage.cohort.designs import Holdout, KFold, LeaveOneSiteOut
from eigenage.cohort.people.exclusions import check_excluded_share
from eigenage.cohort.people.groups import check_groups, with_controls_marked
from eigenage.cohort.scan import Identity, Row, Scan
from eigenage.cohort.source import Source
from eigenage.config.settings import USUAL_CONTROL_GROUPS, Config
from eigenage.errors import EigenageError

HOLDOUT = Holdout(folds=1, repeats=3, seed=0)


def scan(name, session="", age=50, split=None):
    return Scan(Identity(str(name), session), age, Source(Path("x"), "t1"), split)


def rows_of(scans):
    return [Row(line, each.identity, each) for line, each in enumerate(scans, start=2)]


def test_one_test_set_and_three_disjoint_validation_sets_take_15_percent_each():
    counts = Counter(HOLDOUT.sets(scan(number)) for number in range(20_000))
    assert {sets: count / 20_000 for sets, count in counts.items()} == pytest.approx(
        {
            ("test", "test", "test"): 0.15,
            ("validation", "train", "train"): 0.15,
            ("train", "validation", "train"): 0.15,
            ("train", "train", "validation"): 0.15,
            ("train", "train", "train"): 0.40,
        },
        abs=0.01,
    )


@pytest.mark.parametrize("folds", [2, 5, 10])
def test_kfold_tests_everyone_once_and_validates_on_people_from_the_other_folds(folds):
    design = KFold(folds, repeats=4, seed=0)
    sets = np.array([design.sets(scan(number)) for number in range(6000)]).reshape(-1, folds, 3)
    is_test, is_validation = sets == "test", sets == "validation"
    assert (is_test.sum(axis=1) == 1).all()
    assert (is_test.all(axis=2) == is_test.any(axis=2)).all()
    assert is_validation.sum(axis=2).max() == 1
    np.testing.assert_allclose(is_test.mean(axis=0), 1 / folds, atol=0.02)
    np.testing.assert_allclose(is_validation.mean(axis=0), 0.15, atol=0.02)


def test_a_site_left_out_gives_its_fold_no_scan_and_no_person():
    scans = [replace(scan(number), site="ABC"[number % 3]) for number in range(90)]
    scans.append(replace(scan(0, "travelled"), site="B"))
    scans += [replace(scan(f"ill at {s}"), site=s, is_control=False) for s in "CD"]
    design = LeaveOneSiteOut.for_cohort(Config(subjects="s"), scans)
    design.check(rows_of(scans))
    sets = np.array([design.sets(each) for each in scans]).reshape(len(scans), 3, 3)
    sites, people = np.array([(each.site, each.identity.person) for each in scans]).T
    is_predicted, is_fitted = (
        np.isin(sets, ["test", "applied"]),
        np.isin(sets, ["train", "validation"]),
    )
    assert (is_predicted.sum(axis=1) == 1).all()
    for fold, site in enumerate("ABC"):
        assert is_predicted[sites == site, fold].all()
        was_there = np.isin(people, people[sites == site])
        assert np.array_equal(is_fitted[:-2, fold].all(axis=1), ~was_there[:-2])
    assert not is_fitted[-2:].any()


@pytest.mark.parametrize(
    ("sites", "message"),
    [(["A", "A"], "two sites"), (["A", "B", ""], "1 have"), (["A", "A", "B"], "site B has 1")],
)
def test_leaving_sites_out_needs_sites(sites, message):
    scans = [replace(scan(number), site=site) for number, site in enumerate(sites)]
    design = LeaveOneSiteOut.for_cohort(Config(subjects="s"), scans)  # `prune` needs it anyway
    with pytest.raises(EigenageError, match=message):
        design.check(rows_of(scans))


def test_kfold_would_train_on_a_split_columns_test_people_and_so_refuses():
    with pytest.raises(EigenageError, match="the table has a split column"):
        KFold(5, 1, 0).check(rows_of([scan("a", split="test")]))


def test_only_people_whose_every_row_is_a_controls_are_trained_on(tmp_path):
    lines = ["a,1,50,HC", "b,1,50,hc", "b,2,55,MCI", "c,1,50,", "d,1,50,hc", "d,2,n/a,AD"]
    table = write_files(tmp_path, {"t": "\n".join(["participant_id,run,age,group", *lines])}) / "t"
    rows = subjects(table, t1_pattern="{participant_id}{run}")

    def controls(*names):
        return [row.scan.is_control for row in with_controls_marked(rows, names)[:-1]]

    assert controls(*USUAL_CONTROL_GROUPS) == [True, False, False, False, False]
    assert controls("hc", "mci") == [True, True, True, False, False]
    assert controls("all") == [True] * 5
    with pytest.raises(EigenageError, match="groups are '', 'AD', 'MCI', 'hc', and none is"):
        check_groups(rows, {}, ["healthy"])


def test_a_patient_is_predicted_by_the_networks_that_would_have_tested_them():
    for control in map(scan, range(30)):
        patient, design = replace(control, is_control=False), KFold(5, 3, 0)
        assert HOLDOUT.sets(replace(patient, fixed_split="train")) == ("applied",) * 3
        pairs = set(zip(design.sets(control), design.sets(patient), strict=True))
        assert pairs == {("test", "applied"), ("validation", "unused"), ("train", "unused")}


def test_a_split_follows_from_the_seed_and_the_person_alone():
    first = [HOLDOUT.sets(scan(f"sub-{n}")) for n in range(100)]
    assert first == [HOLDOUT.sets(scan(f"SUB-{n}", "later", age=n)) for n in range(100)]
    assert first != [Holdout(1, 3, seed=1).sets(scan(f"sub-{n}")) for n in range(100)]


def test_an_id_is_one_person_however_its_accents_are_encoded():
    composed, decomposed = Identity("Ren\u00e9e"), Identity("RENE\u0301E")
    assert (composed.person, composed.key) == (decomposed.person, decomposed.key)
    assert composed.person != Identity("Renee").person


def test_a_set_needs_two_people_however_many_scans_it_has():
    others = [scan(n, split=split) for n, split in enumerate(["train", "validation"] * 2)]
    HOLDOUT.check(rows_of([*others, scan("a", split="test"), scan("b", split="test")]))
    one_person = [scan("a", session, split="test") for session in "12"]
    with pytest.raises(EigenageError, match="the test set gets 1 and needs 2"):
        HOLDOUT.check(rows_of(others + one_person))


def test_a_study_stops_only_past_the_share_of_failures_and_repeats_are_none():
    rows = rows_of(map(scan, range(20)))
    rows[:2] = [row.left_out(f"file not found: {row.line}") for row in rows[:2]]
    rows += [rows[5].left_out("repeats line 7", is_counted=False)] * 10
    check_excluded_share(rows, 0.1)
    rows[2] = rows[2].left_out("no age")
    with pytest.raises(EigenageError, match=r"(?s)3 of 20 rows.*2 like line 2: file not found"):
        check_excluded_share(rows, 0.1)


@pytest.mark.parametrize(("people", "count"), [(100, 100), (140, 4), (30_000, 256)])
def test_automatic_batches_hold_every_scan_once(people, count):
    scans = list(map(scan, range(people)))
    batches = make_batches(scans, "auto", "builtin")
    assert len(batches) == count
    assert sorted(key for batch in batches.values() for key in batch) == sorted(
        s.key for s in scans
    )


def test_a_new_scan_changes_one_batch():
    before, after = (make_batches(list(map(scan, range(n))), 8, "builtin") for n in (200, 201))
    assert sum(before[name] != after[name] for name in after) == 1
