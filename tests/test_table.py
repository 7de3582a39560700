import pytest

from eigenage.cohort.table import read_table
from eigenage.errors import EigenageError

CLEAN = "participant_id,age,t1\n007,38.5,a b.nii\nZoë,61,t1/ö.nii.gz\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "subjects.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("38.5", "38,5"),
    "a quoted decimal comma": CLEAN.replace("38.5", '"38,5"'),
    "spaces": CLEAN.replace(",", " , "),
    "header spelling": CLEAN.replace("participant_id,age,t1", "Participant ID,AGE,T1"),
    "a title": 'Cohort "A"; 2026\n\n' + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,\n\n"),
    "notes": CLEAN.replace("t1\n", "t1,note\n").replace("nii\n", 'nii,"two\nlines" long\n'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_forms_of_one_table(read, tmp_path, content):
    scans = [(r.identity.participant_id, r.scan.age, r.scan.source.path) for r in read(content)]
    assert scans == [("007", 38.5, tmp_path / "a b.nii"), ("Zoë", 61, tmp_path / "t1/ö.nii.gz")]


def test_an_empty_cell_between_tabs_shifts_nothing(read):
    (row,) = read("participant_id\tsession\tage\tgm\tt1\na\t\t30\tn/a\tx.nii\n")
    assert (row.identity.session, row.scan.age, row.scan.source.kind) == ("", 30, "t1")


@pytest.mark.parametrize("name", ["β1", "Иван", "Müller", "李"])
def test_one_foreign_id_among_many_is_read_as_written(read, name):
    lines = ["participant_id,age,t1", *(f"s{n},30,s{n}.nii" for n in range(30)), f"{name},30,x"]
    assert read("\n".join(lines))[-1].identity.participant_id == name


def test_a_ready_map_is_preferred(read):
    (row,) = read("participant_id,age,t1,gm\na,30,t1.nii,gm.nii\n")
    assert (row.scan.source.kind, row.scan.source.path.name) == ("gm", "gm.nii")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        *((f"a,{age},x", "no age") for age in ("", "n/a", "NaN")),
        *((f"a,{age},x", "not an age") for age in ("89+", "20-25", "-4", "999", "inf", "4_0")),
        (",30,x", "no participant_id"),
        ("a,30", "no image path"),
        ("a,30,5,x", "more cells than columns"),
    ],
)
def test_an_unusable_row_keeps_its_place_and_gets_a_reason(read, line, reason):
    *good, bad = read(f"{CLEAN}\n{line}\n")
    assert [bool(row.scan) for row in good] == [True, True]
    assert (bad.line, bad.scan) == (5, None)
    assert bad.reason.startswith(reason)


def test_identical_rows_count_once_and_conflicting_ones_not_at_all(read):
    rows = read("participant_id,run,age,t1\na,,30,x\na,,30.0,x\nb,,40,y\nB,,41,y\nb,2,40,z\n")
    assert [row.reason.split(" has")[0] for row in rows] == [
        *("", "repeats line 2", "conflicting rows: line 5", "conflicting rows: line 4", "")
    ]


def test_a_split_column_cannot_put_one_person_in_two_sets(read):
    lines = ["a,1,30,w,train", "A,2,32,x,test", "b,1,40,y,Test", "c,1,40,z,dev"]
    rows = read("\n".join(["participant_id,session,age,t1,split", *lines]))
    causes = [row.reason.split(":")[0] for row in rows]
    assert causes == ["conflicting splits", "conflicting splits", "", "unknown split"]
    assert rows[2].scan.fixed_split == "test"


BAD_TABLES = {
    "no column named participant_id": "id,age,t1\n",
    "needs a column named age. Its columns are: participant_id, t1": "participant_id,t1\n",
    "needs a column of image paths": "participant_id,age\n",
    "two columns named age": "participant_id,age,Age,t1\n",
    "line 2: a quotation mark": CLEAN.replace("007", '"007'),
    "line 3: a quotation mark": 'participant_id,age,t1,note\na,1,x,moved\nb,2,y,"\nc,3,z,"\n',
    "not a text table": b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00\x81\x8d",
    "the limit is 100,000": CLEAN + "a,1,x\n" * 100_000,
}


@pytest.mark.parametrize(("message", "content"), BAD_TABLES.items(), ids=BAD_TABLES)
def test_a_bad_table_is_refused_with_its_cause(read, message, content):
    with pytest.raises(EigenageError, match=message):
        read(content)
