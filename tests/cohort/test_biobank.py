"""Mock-ups of UK Biobank's layout, with made-up people."""

import pytest
from helpers import subjects, verdicts, write_files, zipped

from eigenage.errors import EigenageError, UnusableScanError

GREY, BRAIN = "T1/T1_fast/T1_brain_pve_1.nii.gz", "T1/T1_brain.nii.gz"
INSIDE = {GREY: "grey", BRAIN: "brain", "T1/T1.nii.gz": "head", GREY.replace("_1", "_2"): "white"}
ARCHIVES = ["1000001_20252_2_0", "1000001_20252_3_0", "1000002_20252_3_0"]
BODY = "1000001,0,50,60,63\n1000002,1,41,NA,55\n1000003,1,44,,\n"
DIALECTS = {
    "CSV": '"eid","31-0.0","21003-0.0","21003-2.0","21003-3.0"\n' + BODY,
    "R": ("f.eid,f.31.0.0,f.21003.0.0,f.21003.2.0,f.21003.3.0\n" + BODY).replace(",", "\t"),
    "RAP": "eid,p31,p21003_i0,p21003_i2,p21003_i3\n" + BODY.replace(",0,", ",Female,"),
    "RAP, prefixed": ",".join(
        f"participant.{name}" for name in ("eid", "p31", "p21003_i0", "p21003_i2", "p21003_i3")
    )
    + f"\n{BODY}",
}
RIGHT = [("1000001", "2", "", 60), ("1000001", "3", "", 63), ("1000002", "3", "", 55)]


def delivered(folder, table=DIALECTS["CSV"], under="", archives=ARCHIVES):
    write_files(folder, {f"{under}{name}.zip": zipped(INSIDE) for name in archives})
    return write_files(folder, {"ukb.csv": table}) / "ukb.csv"


@pytest.mark.parametrize("table", DIALECTS.values(), ids=DIALECTS)
def test_each_dialect_gives_each_visit_its_age_and_its_ready_map(tmp_path, table):
    rows = subjects(delivered(tmp_path, table))
    assert verdicts(rows) == RIGHT
    assert [row.scan.sex for row in rows] == ["female", "female", "male"]
    assert {(row.scan.source.kind, row.scan.source.read()) for row in rows} == {("gm", b"grey")}


@pytest.mark.parametrize("under", ["", "zips/", "Bulk/Brain MRI/T1/10/"])
def test_archives_are_found_from_the_table_or_its_folder_or_a_setting(tmp_path, under):
    table = delivered(tmp_path / "my data", under=under)
    write_files(table.parent, [f"{under}1000003_20253_2_0.zip", "notes.txt"])
    write_files(table.parent, {"README.txt": "The eid is in each name."})
    elsewhere = write_files(tmp_path / "tables", {"ukb.csv": DIALECTS["R"]}) / "ukb.csv"
    assert verdicts(subjects(table)) == verdicts(subjects(table.parent)) == RIGHT
    assert verdicts(subjects(elsewhere, archives="../my data")) == RIGHT


def test_unpacked_and_repacked_archives_give_the_same_images(tmp_path):
    table = delivered(tmp_path, archives=ARCHIVES[:1])
    for name in ARCHIVES[:2]:
        write_files(tmp_path / name, INSIDE)
    nested = {f"{ARCHIVES[2]}/{name}": content for name, content in INSIDE.items()}
    write_files(tmp_path, {f"{ARCHIVES[2]}.zip": zipped(nested)})
    assert [row.scan.source.read() for row in subjects(table)] == [b"grey"] * 3
    assert [row.scan.source.read() for row in subjects(table, ready_maps=False)] == [b"brain"] * 3


def test_a_change_inside_an_unpacked_archive_is_noticed(tmp_path):
    folder = write_files(tmp_path / ARCHIVES[0], INSIDE)
    source = subjects(delivered(tmp_path, archives=[]))[0].scan.source
    stamps = {source.stamp()}
    for change in ({GREY: "another"}, ["T1/unusable/T1.nii.gz"]):
        write_files(folder, change)
        stamps.add(source.stamp())
    assert len(stamps) == 3


@pytest.mark.parametrize("is_zipped", [True, False])
@pytest.mark.parametrize(
    ("inside", "reason"),
    [
        (
            {name.replace("T1/", "T1/unusable/", 1): "x" for name in INSIDE},
            "rejected by UK Biobank",
        ),
        (INSIDE | {"T1/unusable/T1.nii.gz": "x"}, "rejected by UK Biobank"),
        ({BRAIN: "brain"}, "incomplete archive: .* `ready_maps: false`"),
    ],
)
def test_an_unusable_archive_gives_no_image(tmp_path, is_zipped, inside, reason):
    if is_zipped:
        write_files(tmp_path, {f"{ARCHIVES[0]}.zip": zipped(inside)})
    else:
        write_files(tmp_path / ARCHIVES[0], inside)
    with pytest.raises(UnusableScanError, match=reason):
        subjects(delivered(tmp_path, archives=[]))[0].scan.source.read()


def test_no_damage_to_a_zip_gives_a_wrong_image_or_stops_the_study(tmp_path):
    source, whole = subjects(delivered(tmp_path))[0].scan.source, zipped({GREY: "grey" * 9})
    flipped = (whole[:n] + bytes([whole[n] ^ 0x5A]) + whole[n + 1 :] for n in range(len(whole)))
    outcomes = set()
    for content in (*flipped, *(whole[:n] for n in range(len(whole)))):
        source.path.write_bytes(content)
        try:
            outcomes.add(source.read())
        except UnusableScanError:
            outcomes.add("refused")
    assert outcomes == {b"grey" * 9, "refused"}


def test_every_archive_and_every_imaging_visit_is_accounted_for(tmp_path):
    archives = ["1000001_20252_2_0", "1000003_20252_2_0", "1000009_20252_2_0"]
    rows = subjects(delivered(tmp_path, archives=archives))
    assert verdicts(rows) == [
        *(RIGHT[0], ("1000001", "3", "", "no archive"), ("1000002", "3", "", "no archive")),
        *(("1000003", "2", "", "no age"), ("1000009", "2", "", "not listed")),
    ]
    assert [row.is_counted for row in rows] == [True, False, False, True, False]


@pytest.mark.parametrize(
    ("day", "age"),
    [
        *((day, 65.48) for day in ("2015-09-08", "2015/09/08", "08.09.2015", "8 Sep 2015")),
        *((day, 65.5) for day in ("15/09/2015", "9/15/2015", "2015-09-15T10:00:00")),
        *((day, "no age") for day in ("08/09/2015", "2015", "42262", "")),
    ],
)
@pytest.mark.parametrize("month", ["March", "3"])
def test_without_field_21003_the_age_comes_from_a_date_that_is_not_ambiguous(
    tmp_path, month, day, age
):
    table = f"eid,p34,p52,p53_i2\n1000001.0,1950,{month},{day}\n1.00E+06,1950,3,2015-09-08\n"
    rows = subjects(delivered(tmp_path, table, archives=ARCHIVES[:1]))
    assert verdicts(rows) == [("1000001", "2", "", age), ("1.00E+06", "2", "", "not an eid")]


def test_withdrawal_lists_beside_the_table_take_effect_unasked(tmp_path):
    table = delivered(tmp_path, archives=[*ARCHIVES, "1000009_20252_2_0"])
    write_files(
        tmp_path, {"w12345_20260101.csv": "1000001\r\n", "w12345_2026-06-01 (1).csv": "1000009\n"}
    )
    gone = ("", "", "", "withdrawn")
    assert verdicts(subjects(table)) == verdicts(subjects(tmp_path)) == [gone, gone, RIGHT[2], gone]


def test_the_people_who_were_never_scanned_count_towards_no_limit(tmp_path):
    others = "".join(f"{eid},0,50,,\n" for eid in range(2_000_000, 2_100_001))
    assert verdicts(subjects(delivered(tmp_path, DIALECTS["RAP"] + others))) == RIGHT


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ukb.csv": "eid,21003-0.0\n"}, "needs the age at an imaging visit"),
        ({"ukb.csv": DIALECTS["CSV"]}, "found no archives"),
        ({"a.csv": DIALECTS["CSV"], "b.tab": DIALECTS["R"]}, "Name one as the subjects"),
        ({"scan.nii": ""}, "no participants.tsv, .* and no UK Biobank table"),
    ],
)
def test_an_unclear_delivery_is_refused_with_its_cure(tmp_path, files, message):
    with pytest.raises(EigenageError, match=message):
        subjects(write_files(tmp_path, files))


@pytest.mark.parametrize(("separator", "encoding"), [("|", "utf-8"), ("\t", "utf-16")])
def test_a_table_that_loads_by_name_is_found_in_its_folder(tmp_path, separator, encoding):
    table = delivered(tmp_path)
    table.write_text(DIALECTS["RAP"].replace(",", separator), encoding)
    assert verdicts(subjects(tmp_path)) == RIGHT


@pytest.mark.parametrize("eid", ["1.000001E+06", '"1,000,001"', "1\u00a0000\u00a0001"])
def test_an_eid_that_a_spreadsheet_has_kept_all_digits_of_is_read(tmp_path, eid):
    assert verdicts(subjects(delivered(tmp_path, DIALECTS["RAP"].replace("1000001", eid)))) == RIGHT


def test_a_list_of_eids_is_no_second_table(tmp_path):
    delivered(write_files(tmp_path, {"subset.txt": "eid\n1000001\n"}))
    assert verdicts(subjects(tmp_path)) == RIGHT
