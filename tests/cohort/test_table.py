import io
import zipfile
from collections import Counter
from datetime import datetime

import openpyxl
import pytest
import xlwt
from helpers import read_rows, subjects, verdicts, write_files

from eigenage.errors import EigenageError

CLEAN = "participant_id,age,t1\n007,38.5,a b.nii\nZoë,61,t1/ö.nii.gz\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **inputs):
        path = tmp_path / "subjects.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return subjects(path, **inputs)

    return read


def xlsx(*sheets):
    """Each sheet is a list of rows. A cell may be a value and its number format."""
    book, content = openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.create_sheet() for _ in sheets):
        for row, column, value, number_format in cells_of(sheets[book.index(sheet) - 1]):
            sheet.cell(row + 1, column + 1, value).number_format = number_format
    book.save(content)
    return content.getvalue()


def xls(*sheets):
    book, content = xlwt.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.add_sheet(str(number))
        for row, column, value, number_format in cells_of(rows):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=number_format))
    book.save(content)
    return content.getvalue()


def cells_of(rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))


def inflating(size):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(size))
    return content.getvalue()


HEADER = ["Participant ID", "Age", "T1"]
SHEET = [
    ["Cohort"],
    [],
    HEADER,
    [(7, "000"), (38.5, "0"), "a b.nii"],
    [],
    ["Zoë", 61, "t1/ö.nii.gz"],
]

FORMS = {
    "xlsx": xlsx([["Notes"]], SHEET),
    "xls": xls([["Notes"]], SHEET),
    "units in the header": CLEAN.replace("participant_id,age", "ParticipantID,Age (years)"),
    "a row of totals": CLEAN + "Total,99.5,\n",
    "Markdown": "```\n" + CLEAN.replace(",", "|").replace("t1\n", "t1\n---|---|---\n") + "```",
    "a row of units": CLEAN.replace("t1\n", "t1\n,(years),\n"),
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


@pytest.mark.parametrize("workbook", [xlsx, xls])
def test_what_excel_made_of_an_id_or_an_age_is_not_misread(read, workbook):
    date = (datetime(2024, 5, 20), "d-mmm")
    rows = read(workbook([HEADER, [1234567.0, 40, "x"], ["007", date, "y"], ["c", True, "z"]]))
    assert read(workbook([HEADER, [(7, '"sub-"000'), 40, "x"]]))[0].identity.person == "sub-007"
    assert verdicts(rows)[:2] == [("1234567", "", "", 40), ("007", "", "", "not an age")]
    assert ([row.line for row in rows], rows[2].scan) == ([2, 3, 4], None)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(read):
    with pytest.raises(EigenageError, match="limit of 256 MiB"):
        read(inflating(2**28 + 1))


def test_mapped_columns_take_the_place_of_ours(read):
    columns = {"participant_id": "Subject-Nr", "age": "age at SCAN", "t1": "File", "session": "V"}
    table = "subject nr;age;Age at scan;file;v\n01;20;31,5;x.nii;2\n"
    assert verdicts(read(table, columns=columns)) == [("01", "2", "", 31.5)]


def test_without_ready_maps_the_t1_is_used(read):
    (row,) = read("participant_id,age,t1,gm\na,30,t1.nii,gm.nii\n", ready_maps=False)
    assert (row.scan.source.kind, row.scan.source.path.name) == ("t1", "t1.nii")


def test_a_pattern_makes_paths_and_ids_stay_text_in_them(read, tmp_path):
    ids = ["007", "{age}", "$(x) *", "../up", ".."]
    table = "participant_id,age,Scan Site\n" + "".join(f"{name},30,A\n" for name in ids) + "b,30,\n"
    rows = read(table, t1_pattern="{scan site}/{participant_id}.nii")
    assert [row.scan.source.path for row in rows[:3]] == [tmp_path / f"A/{n}.nii" for n in ids[:3]]
    assert [row.reason.split(":")[0] for row in rows[3:]] == ["no image path"] * 3


def test_a_star_finds_one_file_and_never_somebody_elses(read, tmp_path):
    write_files(tmp_path, ["t1/001-HH.nii", "t1/001-HH.json", "t1/0021-HH.nii", "gm/003.nii"])
    write_files(tmp_path, ["t1/003-HH.nii", "t1/004-HH.nii", "t1/004-Guys.nii"])
    patterns = {
        "t1_pattern": "t1/{participant_id:03}-*.nii",
        "gm_pattern": "gm/{participant_id:03d}.nii",
    }
    *found, twice = read("participant_id,age\n1,30\n2,30\n3,30\n4,30\n", **patterns)
    assert [row.scan.source.path.name for row in found] == ["001-HH.nii", "002-*.nii", "003.nii"]
    assert twice.reason.startswith("several files: 004-Guys.nii and 004-HH.nii")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"columns": {"age": "Alter"}}, "needs a column named alter. Its columns are: part"),
        ({"columns": {"age": "age_months"}}, "gives ages in months"),
        ({"t1_pattern": "{site}.nii"}, "needs a column named site"),
        ({"t1_pattern": "t1.nii"}, "needs columns in braces"),
        ({"t1_pattern": "{participant_id.nii"}, "needs columns in braces"),
        ({"t1_pattern": "{participant_id}*.nii"}, "not touching one"),
        ({"t1_pattern": "*{participant_id}.nii"}, "not touching one"),
        ({"t1_pattern": "*_{participant_id}.nii"}, "a column after a"),
        ({"withdrawals": "absent.txt"}, "can't read the table .*absent.txt"),
        ({"withdrawals": "subjects.csv"}, "line 1: there must be one id a line"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(read, inputs, message):
    with pytest.raises(EigenageError, match=message):
        read(CLEAN, **inputs)


@pytest.mark.parametrize("listed", ["007\n", '\ufeffid\r\n\r\n"7",\r\n', "sub-007", xlsx([[7]])])
def test_a_withdrawn_person_loses_their_row_and_their_name(read, tmp_path, listed):
    write_files(tmp_path, {"gone": listed})
    rows = read(CLEAN + "007,99,again.nii\n", withdrawals="gone")
    assert verdicts(rows) == [("", "", "", "withdrawn"), ("Zoë", "", "", 61), verdicts(rows)[0]]


@pytest.mark.parametrize("listed", ["1.00E+06", '"1,000,001"', "1\u00a0000\u00a0001"])
def test_a_withdrawal_that_a_spreadsheet_has_mangled_is_not_lost(read, tmp_path, listed):
    write_files(tmp_path, {"gone": listed})
    with pytest.raises(EigenageError, match="a spreadsheet seems to have made"):
        read(CLEAN, withdrawals="gone")


def test_a_withdrawal_with_a_note_beside_it_is_not_lost(read, tmp_path):
    write_files(tmp_path, {"gone": "007 # asked in May"})
    with pytest.raises(EigenageError, match="one id a line"):
        read(CLEAN, withdrawals="gone")


def test_bids_name_for_the_session_column_is_understood(read):
    rows = read("participant_id,session_id,age,t1\na,1,30,x\na,2,31,y\n")
    assert verdicts(rows) == [("a", "1", "", 30), ("a", "2", "", 31)]


def test_ixis_published_table_gives_each_scan_its_age(real_data):
    rows = subjects(
        real_data / "tables/IXI.csv",
        columns={"participant_id": "IXI_ID"},
        t1_pattern="../ixi-2mm/t1/IXI{participant_id:03}-*.nii.gz",
    )
    scans = [row.scan for row in rows if row.scan and row.scan.source.path.exists()]
    listed = read_rows(real_data / "ixi-2mm/subjects.tsv", "\t")
    assert {f"t1/{scan.source.path.name}": scan.age for scan in scans} == {
        row["t1"]: float(row["age"]) for row in listed
    }
    assert len(scans) == len(listed)
    conflicting = Counter(name for name, *_, cause in verdicts(rows) if cause == "conflicting rows")
    assert conflicting == {"219": 2, "328": 2}


BAD_TABLES = {
    "no column named participant_id": "id,age,t1\n",
    "needs a column named age. Its columns are: participant_id, t1": "participant_id,t1\n",
    "needs a column of image paths": "participant_id,age\n",
    "two columns named age": "participant_id,age,Age,t1\n",
    "line 2: a quotation mark": CLEAN.replace("007", '"007'),
    "line 3: a quotation mark": 'participant_id,age,t1,note\na,1,x,moved\nb,2,y,"\nc,3,z,"\n',
    "not a text table": b"\x1f\x8b\x08\x00\x00\x00!\x00\x81\x8d",
    "not a readable Excel workbook": xlsx(SHEET)[:-40],
    "with no password": xls(SHEET)[:600],
    "2 sheets with a column named participant_id": xlsx(SHEET, SHEET),
    "gives ages in months": CLEAN.replace("t1\n", "t1\nThe id,Age in months,\n"),
    "the limit is 100,000": CLEAN + "a,1,x\n" * 100_000,
}


@pytest.mark.parametrize(("message", "content"), BAD_TABLES.items(), ids=BAD_TABLES)
def test_a_bad_table_is_refused_with_its_cause(read, message, content):
    with pytest.raises(EigenageError, match=message):
        read(content)
