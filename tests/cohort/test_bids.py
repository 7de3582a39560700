import json
from pathlib import Path

import pytest
from helpers import read_rows, subjects, verdicts, write_files

from eigenage.errors import EigenageError

ONE_PERSON = "participant_id\tage\nsub-01\t30\n"
TWO_SESSIONS = [f"sub-01/ses-{name}/anat/sub-01_ses-{name}_T1w.nii.gz" for name in ("post", "pre")]
MAP = "label-GM_probseg.nii.gz"


@pytest.fixture
def read(tmp_path):
    def read(images, participants=ONE_PERSON, tables=(), **inputs):
        root = write_files(tmp_path / "my study", images)
        write_files(root, {"participants.tsv": participants, **dict(tables)})
        return subjects(root, **inputs)

    return read


def files(rows):
    return [(row.identity.session, row.identity.run, row.scan.source.path.name) for row in rows]


def test_each_t1_is_a_scan_and_nothing_else_is(read):
    wanted = ["acq-fast_run-01_T1w.nii", "run-01_T1w.nii.gz", "run-10_part-mag_T1w.nii.gz"]
    others = ["T2w.nii.gz", "run-01_T1w.json", "part-phase_T1w.nii", "space-MNI152_T1w.nii.gz"]
    strays = [
        "sub-01/anat/._sub-01_T1w.nii",
        "sourcedata/sub-01/anat/sub-01_T1w.nii",
        "sub-01.html",
    ]
    rows = read([f"sub-01/anat/sub-01_{name}" for name in wanted + others] + strays)
    runs = ["acq-fast_run-1", "1", "10"]
    assert files(rows) == [("", run, f"sub-01_{n}") for run, n in zip(runs, wanted, strict=True)]
    assert {row.scan.age for row in rows} == {30}


def test_ages_go_by_id_and_nobody_is_dropped_in_silence(read):
    people = "Participant_ID,Age\nsub-c,89+\nb,41\nsub-a,20\nsub-d,50\nsub-emptyroom,n/a\n7,60\n"
    people += "sub-a,20.0\nsub-e,30\nsub-e,31\n"
    images = [f"sub-{name}/anat/sub-{name}_T1w.nii" for name in ("a", "b", "c", "e", "007")]
    rows = read([*images, "sub-b/anat/sub-b_ce-gad_T1w.nii"], people)
    assert [(name, verdict) for name, *_, verdict in verdicts(rows)] == [
        *(("sub-007", "not listed"), ("sub-7", "no image"), ("sub-a", 20), ("sub-b", 41)),
        *(("sub-b", "contrast-enhanced"), ("sub-c", "not an age"), ("sub-d", "no image")),
        *(("sub-e", "conflicting rows"), ("sub-emptyroom", "no image")),
    ]
    assert [row.is_counted for row in rows].count(False) == 3


LONG_FORM = "participant_id\tsession_id\tage\nsub-01\tses-pre\t30\nsub-01\tses-post\t32.5\n"
OWN_TABLE = {"sub-01/sub-01_sessions.tsv": "session_id\tage\nses-pre\t30\nses-post\t32.5\n"}
IN_MONTHS = json.dumps({"Age": {"Units": "Months"}})


@pytest.mark.parametrize(
    ("participants", "tables"),
    [
        (ONE_PERSON, OWN_TABLE),
        ("participant_id\nsub-01\n", OWN_TABLE),
        (ONE_PERSON, {"sessions.tsv": LONG_FORM}),
        (LONG_FORM, {}),
        (LONG_FORM.replace("30", "360").replace("32.5", "390"), {"participants.json": IN_MONTHS}),
        (
            ONE_PERSON,
            {"sub-01/sub-01_sessions.tsv": "session_id\tage\npre\t360\npost\t390\n"}
            | {"sessions.json": IN_MONTHS},
        ),
    ],
)
def test_each_session_has_its_own_age(read, participants, tables):
    rows = read(TWO_SESSIONS, participants, tables)
    assert verdicts(rows) == [("sub-01", "post", "", 32.5), ("sub-01", "pre", "", 30)]


def test_one_age_serves_several_sessions_only_when_the_config_says_so(read):
    assert verdicts(read(TWO_SESSIONS[:1])) == [("sub-01", "post", "", 30)]
    assert {row.reason.split(":")[0] for row in read(TWO_SESSIONS)} == {
        "one age for several sessions"
    }
    assert [row.scan.age for row in read([], one_age_for_all_sessions=True)] == [30, 30]


def test_the_persons_age_is_that_of_their_first_visit_to_the_scanner(read):
    t1 = "sub-01/ses-y8/anat/sub-01_ses-y8_T1w.nii"
    assert read([t1, "sub-01/ses-y0/meg/x", "sub-01/ses-y9/func/x"])[0].scan.age == 30
    assert read(["sub-01/ses-y0/func/x"])[0].reason.startswith("one age for several sessions")


def test_a_files_name_must_agree_with_its_folder(read):
    names = ["sub-01_ses-pre_T1w.nii", "sub-01_ses-post_T1w.nii", "sub-02_ses-pre_T1w.nii"]
    images = [*(f"sub-01/anat/{name}" for name in names), f"sub-01/ses-x/anat/{names[0]}"]
    assert [each[-1] for each in verdicts(read(images, LONG_FORM))] == ["misfiled"] * 2 + [32.5, 30]


@pytest.mark.parametrize(
    ("column", "sidecar", "age"),
    [
        ("age_on_scan_day", {}, 96),
        ("age_mo", {}, 8),
        ("age", {"age": "Age in years"}, 96),
        ("age", {"age": {"Description": "Age in months"}}, 8),
        ("age", {"age": {"units": "month"}}, 8),
        ("age", {"age": {"Units": "yrs", "Description": "12 months apart"}}, 96),
    ],
)
def test_an_ages_unit_is_taken_from_wherever_it_is_stated(read, column, sidecar, age):
    tables = {"participants.json": json.dumps(sidecar)}
    people = f"participant_id\t{column}\nsub-01\t96\n"
    assert read(TWO_SESSIONS[:1], people, tables, columns={"age": column})[0].scan.age == age


def test_a_session_does_not_borrow_anothers_age(read):
    table = {"sub-01/sub-01_sessions.tsv": "session_id\tage\nses-pre\t30\nses-post\tn/a\n"}
    assert verdicts(read(TWO_SESSIONS[:1], tables=table)) == [("sub-01", "post", "", "no age")]


def test_a_mapped_age_and_a_split_column_are_used(read):
    people = "participant_id\tage\tScan age\tsplit\nsub-01\t30\t33\tTest\n"
    (row,) = read(TWO_SESSIONS[:1], people, columns={"age": "scan_age"})
    assert (row.scan.age, row.scan.fixed_split) == (33, "test")


@pytest.mark.parametrize(
    "pipeline", ["derivatives/smriprep", "derivatives/fMRIPrep-23.2/fmriprep", "derivatives"]
)
def test_the_native_map_replaces_the_runs_that_it_was_made_from(read, pipeline):
    t1s = [f"sub-01/ses-a/anat/sub-01_ses-a_run-0{run}_T1w.nii.gz" for run in (1, 2)]
    made = [
        MAP,
        f"space-MNI152NLin2009cAsym_{MAP}",
        MAP.replace("GM", "WM"),
        "desc-preproc_T1w.nii",
    ]
    images = t1s + [f"{pipeline}/sub-01/anat/sub-01_{name}" for name in made]
    (row,) = read([*images, "derivatives/freesurfer/sub-01/mri/T1.mgz"])
    assert (files([row]), row.scan.source.kind) == ([("a", "", f"sub-01_{MAP}")], "gm")
    assert [row.identity.run for row in read([], ready_maps=False)] == ["1", "2"]


def test_a_map_of_one_run_keeps_its_name_and_other_runs_are_segmented(read, tmp_path):
    write_files(tmp_path, [f"elsewhere/fmriprep/sub-01/anat/sub-01_run-2_{MAP}"])
    t1s = [f"sub-01/anat/sub-01_run-0{run}_T1w.nii.gz" for run in (1, 2)]
    rows = read(t1s, derivatives="elsewhere")
    assert [(row.identity.run, row.scan.source.kind) for row in rows] == [("1", "t1"), ("2", "gm")]


def test_a_map_averaged_over_sessions_is_given_no_sessions_age(read):
    maps = ["anat/sub-01_" + MAP, "ses-pre/anat/sub-01_ses-pre_" + MAP]
    rows = read(TWO_SESSIONS + [f"derivatives/fmriprep/sub-01/{name}" for name in maps], LONG_FORM)
    assert [(row.scan.age, row.scan.source.path.name) for row in rows] == [
        (32.5, Path(TWO_SESSIONS[0]).name),
        (30, f"sub-01_ses-pre_{MAP}"),
    ]


def test_nor_is_it_when_the_t1s_are_gone(read):
    (row,) = read([f"derivatives/fmriprep/sub-01/anat/sub-01_{MAP}"], tables=OWN_TABLE)
    assert row.reason.startswith("no image")


@pytest.mark.parametrize(
    ("extra", "inputs", "message"),
    [
        ({"participants.tsv": "participant_id\tsex\n"}, {}, "needs a column named age"),
        ({"participants.json": "{"}, {}, "participants.json is not a valid sidecar"),
        ({"participants.json": '{"age": {"Units": "decades"}}'}, {}, "Units must be years"),
        ({f"derivatives/{x}mriprep/sub-01/x": "" for x in "fs"}, {}, "Name one as inputs.deriv"),
        ({}, {"gm_pattern": "{age}"}, "gm_pattern would have no effect on a BIDS folder"),
        ({}, {"derivatives": "absent"}, "has no sub-"),
    ],
)
def test_an_unclear_dataset_is_refused_with_its_cure(read, extra, inputs, message):
    with pytest.raises(EigenageError, match=message):
        read(TWO_SESSIONS, tables=extra, **inputs)


def test_a_folder_of_derivatives_alone_is_told_where_the_ages_are(tmp_path):
    with pytest.raises(EigenageError, match="name the raw dataset as the subjects"):
        subjects(write_files(tmp_path, [f"sub-01/anat/sub-01_{MAP}"]))


@pytest.mark.parametrize(("dataset", "aged"), [("ds000117", 16), ("ds000247", 5), ("ds000248", 0)])
def test_published_tables(real_data, read, dataset, aged):
    table = real_data / f"tables/{dataset}_participants.tsv"
    ages = dict(list(row.values())[:2] for row in read_rows(table, "\t"))
    del ages["sub-emptyroom"]
    rows = read([f"{name}/anat/{name}_T1w.nii.gz" for name in ages], table.read_bytes())
    assert {name: verdict for name, *_, verdict in verdicts(rows[:-1])} == {
        name: "no age" if age == "n/a" else float(age) for name, age in ages.items()
    }
    assert sum(bool(row.scan) for row in rows) == aged


def test_an_age_of_89_is_a_cap_unless_someone_is_older(read):
    images = [f"sub-{name}/anat/sub-{name}_T1w.nii" for name in "ab"]
    rows = read(images, "participant_id,age\na,89\nb,88\n")
    assert [each[-1] for each in verdicts(rows)] == ["capped age", 88]
    assert [row.scan.age for row in read([], "participant_id,age\na,89\nb,91\n")] == [89, 91]


@pytest.mark.parametrize("space", ["individual", "scanner"])
def test_a_persons_own_space_is_no_template(read, space):
    name = f"sub-01_space-{space}_T1w.nii"
    assert files(read([f"sub-01/anat/{name}"])) == [("", "", name)]
    assert files(read(["sub-01/anat/sub-01_T1w.nii"])) == [("", "", "sub-01_T1w.nii")]


def test_a_person_with_only_an_mp2rage_is_told_why(read):
    (row,) = read(["sub-01/anat/sub-01_UNIT1.nii.gz"])
    assert row.reason.startswith("only a UNIT1 image")


def test_any_table_may_hold_a_column_and_a_missing_age_is_named(read):
    table = {"sub-01/sub-01_sessions.tsv": "session_id\tdx\nses-post\tAD\n"}
    people = "participant_id\tage_at_scan\nsub-01\t39\n"
    with pytest.raises(EigenageError, match=r"named age\. .* age_at_scan, .*--column age=HEADER"):
        read(TWO_SESSIONS[:1], people, table)
    (row,) = read([], people, columns={"age": "age_at_scan", "group": "dx"})
    assert (row.scan.age, row.scan.group) == (39, "AD")
