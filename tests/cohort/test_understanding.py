"""A cohort is read as the user meant it, or the study says what is unclear."""

import pytest
import yaml
from helpers import eigenage, results, run, subjects, verdicts, write_files, write_study

from eigenage.cohort.designs import KFold
from eigenage.cohort.people.groups import check_groups, with_controls_marked
from eigenage.cohort.subjects import read_cohort
from eigenage.cohort.tables.ages import parse_age
from eigenage.config.settings import USUAL_CONTROL_GROUPS, InputSettings
from eigenage.errors import EigenageError, UnusableScanError


@pytest.fixture
def read(tmp_path):
    def read(header, *lines, **inputs):
        write_files(tmp_path, {"t.csv": "\n".join([header, *lines])})
        return read_cohort(tmp_path / "t.csv", InputSettings(**inputs), tmp_path)

    return read


@pytest.fixture
def controls(read):
    """Whether each person is a control, given their cells in one more column."""

    def controls(header, labels, names=USUAL_CONTROL_GROUPS, **inputs):
        lines = (f"p{n},40,{n}.nii,{label}" for n, label in enumerate(labels))
        reading = read(f"participant_id,age,t1,{header}", *lines, **inputs)
        check_groups(reading.rows, reading.columns.labels, names)
        return [row.scan.is_control for row in with_controls_marked(reading.rows, names)]

    return controls


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("Diagnosis", ["CONTROL", "SCHZ"]),
        ("DX_bl", ["0", "1"]),
        ("primary diagnosis", ["", *"abcdefghijklm"]),
        ("Research Group", ["A", "B"]),
        ("is_patient", ["no", "yes"]),
        ("Gruppe", ["HC", "MS"]),
        ("cohort", ["NC", "AD"]),
        ("status", ["TD", "patient"]),
        ("condition", list("abcdefghijklm")),
        ("dx_update", ["a", "b"]),
    ],
)
def test_a_column_of_groups_must_be_mapped_or_set_aside(controls, header, labels):
    with pytest.raises(EigenageError, match=r"seems to hold groups .* `control_group: all`"):
        controls(header, labels)
    assert all(controls(header, labels, ["all"]))
    mapped = controls(header, labels, labels[:1], columns={"group": header})
    assert mapped == [label == labels[0] for label in labels]


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("diagnosis", ["control", "Healthy"]),
        ("diagnosis_date", ["2020", "2021"]),
        ("age_group", ["young", "old"]),
        ("handedness", ["L", "R"]),
        ("patient", list("abcdefghijklm")),
    ],
)
def test_other_columns_stop_nothing(controls, header, labels):
    assert all(controls(header, labels))


def test_so_must_one_that_names_a_folder(controls):
    with pytest.raises(EigenageError, match="seems to hold groups"):
        controls("dx", ["CN", "AD"], t1_pattern="{dx}/{participant_id}.nii")


def test_a_control_is_known_under_any_spelling_and_a_doubtful_label_is_asked_about(controls):
    spellings = ["Healthy control", "control.", "HealthyControls", "Control-Group", "H.C."]
    assert controls("group", [*spellings, "CNS"]) == [True] * 5 + [False]
    for doubtful in ("disease control", "non-control", "contrl", "CN+", "NC"):
        with pytest.raises(EigenageError, match="unclear whether the people labelled"):
            controls("group", ["CN", doubtful])
        assert controls("group", ["CN", doubtful], ["cn"]) == [True, False]


def test_a_site_or_a_group_is_one_in_any_spelling(read):
    lines = ("a,30,x,St Mary,AD", "b,30,y,St Mary,AD", "c,30,z,st.mary,ad", "d,30,w,Mary,AD+")
    scans = [row.scan for row in read("participant_id,age,t1,site,group", *lines).rows]
    assert [(s.site, s.group) for s in scans] == [("St Mary", "AD")] * 3 + [("Mary", "AD+")]


def test_gender_is_sex_unless_the_table_has_both(read):
    assert read("participant_id,age,t1,Gender", "a,30,x,F").rows[0].scan.sex == "female"
    both = read("participant_id,age,t1,gender,sex", "a,30,x,F,M")
    assert (both.rows[0].scan.sex, list(both.columns.ignored)) == ("male", ["gender"])


@pytest.mark.parametrize(
    "header", ["age_month", "AgeMonths", "Interview Age", "Age (m)", "age_mnth_t1"]
)
def test_months_never_pass_for_years(read, tmp_path, header):
    table, columns = (f"participant_id,{header},t1", "a,96,x"), {"age": header}
    with pytest.raises(EigenageError, match=r"ages in months.*`age_unit: months`"):
        read(*table, columns=columns)
    assert read(*table, columns=columns, age_unit="months").rows[0].scan.age == 8
    assert read(*table, columns=columns, age_unit="years").rows[0].scan.age == 96
    bids = {"participants.tsv": "\n".join(table), "sub-a/anat/sub-a_T1w.nii": ""}
    root = write_files(tmp_path / "bids", bids)
    with pytest.raises(EigenageError, match="ages in months"):
        subjects(root, columns=columns)
    assert subjects(root, columns=columns, age_unit="months")[0].scan.age == 8


@pytest.mark.parametrize(
    "text", ["045Y", "45Y", "45 years", "45 yrs.", "45 y.o.", "45 years old", "540M", "540 months"]
)
def test_an_age_may_carry_its_unit(text):
    assert parse_age(text) == 45


@pytest.mark.parametrize("text", ["45M", "45F", "45 years 3 months", "0", "0.0", "000Y"])
def test_an_age_that_is_unclear_or_zero_is_none(text):
    with pytest.raises(UnusableScanError, match=r"not an age|no age: 0"):
        parse_age(text)


def test_one_age_in_words_costs_one_row(read):
    rows = read("participant_id,age,t1", "a,six months,x", "b,30,y").rows
    assert [each[-1] for each in verdicts(rows)] == ["not an age", 30]


def test_every_spelling_of_an_id_is_dealt_into_one_set_and_nobody_else_moves(read):
    def sets(*spellings):
        lines = [f"{form.format(n)},{form},40,x" for form in spellings for n in range(40)]
        rows = read("participant_id,session,age,t1", *lines).rows
        return [KFold(5, 3, 0).sets(row.scan) for row in rows], {r.identity.person for r in rows}

    usual, _ = sets("sub-x{}")
    assert sets("sub-x{}", "X{}") == (usual * 2, {f"sub-x{n}" for n in range(40)})
    usual, _ = sets("{:03}")
    dealt, people = sets("{:03}", "{}")
    assert (dealt, len(people)) == (usual * 2, 80)
    rows = read("participant_id,age,t1", "sub-x,30,a", "X,30,b").rows
    assert [each[-1] for each in verdicts(rows)] == ["conflicting rows"] * 2


def test_someone_called_sum_is_a_person_and_a_row_of_totals_is_listed(read, tmp_path):
    write_files(tmp_path, ["SUM.nii"])
    rows = read("participant_id,age", "SUM,30", "Mean,45", t1_pattern="{participant_id}.nii").rows
    assert [each[-1] for each in verdicts(rows)] == [30, "taken for a row of totals"]
    assert not rows[1].is_counted


def test_stars_in_folders_find_the_one_file(read, tmp_path):
    series = ["A/MPR/2007/I1", "A/MPR/2008/I12", "B/MPR/2007/I3", "B/MPR_2/2007/I3"]
    write_files(tmp_path, [f"ADNI/{each}/{name}.nii" for each in series for name in ("x", "._x")])
    lines = ("A,1,30,I1", "A,2,31,I12", "B,1,30,I3", "C,1,30,I4")
    pattern = f"{tmp_path}/ADNI/{{participant_id}}/*/*/{{image}}/*.nii"
    first, second, twice, absent = read(
        "participant_id,run,age,Image", *lines, t1_pattern=pattern
    ).rows
    found = [row.scan.source.path for row in (first, second, absent)]
    expected = [f"{series[0]}/x.nii", f"{series[1]}/x.nii", "C/*/*/I4/*.nii"]
    assert found == [tmp_path / "ADNI" / each for each in expected]
    assert twice.reason.startswith("several files: MPR/2007/I3/x.nii and MPR_2/2007/I3/x.nii")


@pytest.mark.parametrize("entry", ["IXI012", "12", "IXI012_HH_1211", "IXI012-HH-1211.nii.gz"])
def test_a_withdrawal_that_nearly_matches_is_not_lost(read, tmp_path, entry):
    table = ("participant_id,age,t1", "IXI012-HH-1211,30,x", "IXI013-HH-1212,30,y")
    write_files(tmp_path, {"gone": entry, "strangers": "IXI014-HH-1213\nixi013-hh-1212\n120"})
    with pytest.raises(EigenageError, match="resembles the id IXI012-HH-1211"):
        read(*table, withdrawals="gone")
    (counts,) = read(*table, withdrawals="strangers").withdrawals
    assert (counts.matched, counts.entries) == (1, 3)


def test_init_and_check_show_the_reading_and_no_study_starts_in_doubt(people, tmp_path):
    rows = [
        row | {"diagnosis": "SCHZ" if n < 3 else "Healthy control", "gender": "F", "iq": n}
        for n, row in enumerate(people)
    ]
    table, study = write_study(tmp_path, rows) / "subjects.tsv", tmp_path / "study"
    write_files(tmp_path, {"gone": "nobody\nsomebody"})
    said = eigenage("init", study, "--subjects", table, "--withdrawals", tmp_path / "gone")
    assert "start the study" not in said
    assert "can't start yet: the column diagnosis" in said
    assert "the column diagnosis" in run(study, succeeds=False)
    ages = sorted(float(row["age"]) for row in rows)
    for shown in (said, eigenage("check", study, succeeds=False)):
        assert "Columns used: participant_id, age, t1, gender (as sex)\n" in shown
        assert "Columns ignored: diagnosis, iq\n" in shown
        assert f"Ages: {ages[0]:.1f} to {ages[-1]:.1f} years" in shown
        assert "Withdrawals: 0 of the 2 ids" in shown

    settings = yaml.safe_load((study / "config.yaml").read_text()) | {"repeats": 1}
    settings["inputs"]["columns"] = {"group": "diagnosis"}
    (study / "config.yaml").write_text(yaml.safe_dump(settings))
    said = eigenage("check", study)
    assert "  Healthy control: 25 people, controls\n  SCHZ: 3 people, not controls\n" in said
    assert "Withdrawals: 0 of the 2 ids" in run(study, "--dry-run")


def test_a_study_whose_scans_all_fail_says_so_when_asked_only_for_qc(people, tmp_path):
    write_study(tmp_path, [row | {"t1": f"absent-{n}.nii"} for n, row in enumerate(people)])
    said = eigenage("init", tmp_path / "new", "--subjects", tmp_path / "subjects.tsv")
    assert "can't start yet: 28 of 28 rows are unusable" in said
    said = run(tmp_path, "results/people/qc.csv")
    assert len(results(tmp_path, "people/qc.csv")) == 28
    assert "0 scans used, 28 excluded" in said
    assert "28 like line 2: file not found" in said
    assert "can't go on to training: 28 of 28 rows" in said
