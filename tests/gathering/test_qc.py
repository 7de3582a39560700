"""Flags, shared images, and the pages of pictures."""

import base64
import io

import nibabel as nib
import numpy as np
import pytest
from bs4 import BeautifulSoup
from helpers import AXIS_ORDERS, nifti, read_rows, subjects, verdicts, volume_of, write_files
from PIL import Image
from scipy import ndimage

from eigenage.cohort.scan import Identity, Row, Scan
from eigenage.cohort.source import Source
from eigenage.config.preprocessing import PAPER_GRID, Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.gathering import qc_pages
from eigenage.gathering.flags import find_flags, flags_against
from eigenage.gathering.qc import find_same_brains, write_qc
from eigenage.gathering.screening import screen
from eigenage.imaging.job import segment_batch
from eigenage.imaging.pictures import TILE_PIXELS, picture
from eigenage.imaging.tissues.segmentation import segmentation
from eigenage.imaging.volume import box_at
from eigenage.store.layout import Store
from eigenage.store.receipts import Receipt

SCAN = phantom(50, seed=7, voxel_mm=4)


@pytest.fixture
def inspect(tmp_path, monkeypatch):
    """Take images, by id, to the rows of qc.csv."""
    monkeypatch.chdir(tmp_path)

    def inspect(images, site_of=lambda name: ""):
        store, rows = Store(tmp_path, Preprocessing("builtin", PAPER_GRID)), []
        for line, (name, (image, kind)) in enumerate(images.items(), start=2):
            source = Source(tmp_path / f"{line}.nii", kind)
            source.path.write_bytes(image.to_bytes() if image else b"")
            identity = Identity(*name.split("@"))
            rows.append(Row(line, identity, Scan(identity, 50, source, site=site_of(name))))
        receipt = Receipt("segment", "")
        segment_batch({row.scan.key: row.scan.source for row in rows}, store, None, receipt)
        screening = screen(rows, [receipt.path])
        screening = screening.without(find_same_brains(screening))
        write_qc(tmp_path / "qc.csv", tmp_path / "qc.html", screening, store)
        return read_rows(tmp_path / "qc.csv")

    return inspect


def ordinary(count):
    return {f"p{n}": (nifti(phantom(50, n + 10, 4).t1, 4), "t1") for n in range(count)}


def panels(path):
    page = BeautifulSoup(path.read_text(), "html.parser")
    return page, [
        (card.b.text, card.select_one(".verdict").text, bool(card.img))
        for card in page.find_all("figure")
    ]


COPIES = {
    "another format": (nib.MGHImage(SCAN.t1, np.diag([4, 4, 4, 1])), "t1"),
    "another axis order": (nifti(SCAN.t1, 4).as_reoriented(AXIS_ORDERS[29]), "t1"),
    "other units": (nifti(SCAN.t1 * 0.37, 4), "t1"),
    "padding": (nifti(np.pad(SCAN.t1, 3), 4), "t1"),
    "a wrong header": (nifti(SCAN.t1[::-1], 3.9), "t1"),
    "its own map": (None, "gm"),
}


@pytest.mark.parametrize(("copy", "kind"), COPIES.values(), ids=COPIES)
def test_one_scan_under_two_ids_is_used_under_neither(inspect, copy, kind):
    original = nifti(SCAN.t1, 4)
    copy = copy or nifti(segmentation(volume_of(original), "t1", Preprocessing()).grey.full(), 4)
    rows = inspect({"a": (original, "t1"), "b": (copy, kind)} | ordinary(2))
    reasons = [row["reason"].split(" has")[0] for row in rows]
    assert reasons == ["shared image: line 3", "shared image: line 2", "", ""]


def test_one_scan_under_two_ages_is_used_under_neither(tmp_path):
    table = "participant_id,session,age\na,1,61\na,2,71\na,3,71\nb,1,50\n"
    rows = subjects(write_files(tmp_path, {"t": table}) / "t", t1_pattern="{participant_id}.nii")
    assert [each[-1] for each in verdicts(screen(rows, []).rows)] == ["shared image"] * 3 + [50]


def test_one_path_listed_twice_for_one_person_and_age_counts_once(tmp_path):
    table = "participant_id,session,age\nb,1,50\nb,2,50\nb,3,50\n"
    rows = subjects(write_files(tmp_path, {"t": table}) / "t", t1_pattern="{participant_id}.nii")
    first, *later = screen(rows, []).rows
    assert first.scan
    assert [(row.scan, row.is_counted, row.reason.split(":")[0]) for row in later] == [
        (None, False, "repeats line 2")
    ] * 2


def test_a_copy_in_another_session_is_a_repeat_and_a_second_scan_is_not(inspect):
    images = {"a@1": (nifti(SCAN.t1, 4), "t1"), "a@2": COPIES["other units"]}
    rows = inspect(images | {"a@3": ordinary(1)["p0"]})
    assert [row["reason"].split(":")[0] for row in rows] == ["", "repeats line 2", ""]


def test_each_site_is_compared_with_itself(inspect):
    def site(name, count, voxel_mm):
        scans = (phantom(50, 100 * len(name) + n, voxel_mm).t1 for n in range(count))
        return {f"{name}{n}": (nifti(t1, voxel_mm), "t1") for n, t1 in enumerate(scans)}

    images = site("main", 12, 4) | site("second", 8, 2.8) | site("few", 2, 2.8)
    images |= {"main_odd": site("m", 1, 2.8)["m0"], "few_child": (nifti(SCAN.t1, 3), "t1")}
    rows = inspect(images, site_of=lambda name: name[:3])
    flags = {row["participant_id"]: row["flags"] for row in rows if row["flags"]}
    assert set(flags) == {"main_odd", "few_child"}
    assert "low voxel size" in flags["main_odd"]
    assert "low grey matter" in flags["few_child"]
    assert "voxel size" not in flags["few_child"]


def test_a_site_whose_few_people_happen_to_be_alike_gets_the_usual_spread():
    volumes = [*600 * np.exp(np.random.default_rng(0).normal(0, 0.1, 100)), *[900] * 9, 1150, 1800]
    measured = {n: {"gm_ml": ml} for n, ml in enumerate(volumes)}
    assert set(find_flags(measured, {n: "AB"[n >= 100] for n in measured})) == {110}


def test_thick_slices_are_flagged_without_a_cohort_and_new_columns_come_last(inspect):
    t1 = phantom(50, 7, 2).t1
    plain, thick = inspect(
        {"a": (nifti(SCAN.t1, 4), "t1"), "b": (nifti(t1[:, :, ::3], (2, 2, 6)), "t1")}
    )
    assert (plain["flags"], thick["status"], thick["slice_mm"]) == ("", "ok", "6.0")
    assert "thick slices: 6 mm" in thick["flags"]
    assert list(thick)[14:18] == ["voxel_mm", "contrast", "sharpness", "slice_mm"]


def test_a_released_models_norms_judge_new_measures_and_released_measures_need_no_new_ones():
    norms = {"voxel_mm": {"median": 2, "log_sd": 0.08}}
    (flag,) = flags_against(norms, {"voxel_mm": 1.817, "slice_mm": 6.0})
    assert flag.text.startswith("thick slices")
    assert not flags_against(norms, {"voxel_mm": 2})


def test_a_flag_marks_four_robust_deviations_and_needs_a_cohort():
    logs = np.random.default_rng(0).normal(0, 0.1, 2001)
    logs[:200] = 5  # a tenth are wild, and must not hide the two below
    logs[-2:] = -0.55, 0.4
    flags = find_flags({n: {"gm_ml": 600 * np.exp(each)} for n, each in enumerate(logs)})
    assert set(flags) == {*range(200), 1999}
    assert flags[1999][0].text.startswith("low grey matter: 346")
    assert not find_flags({n: {"gm_ml": 600 + 900 * (n == 0)} for n in range(7)})
    assert not find_flags({n: {"gm_ml": 600 + 30 * (n == 0)} for n in range(50)})


def test_the_page_shows_the_worst_first_and_ids_stay_text(inspect, tmp_path):
    hostile = '<img src=x onerror="alert(1)">&amp;'
    images = ordinary(9) | {
        "unreadable": (None, "t1"),
        "small": (nifti(SCAN.t1, 3.6), "t1"),
        "child": (nifti(phantom(5, 8, 4).t1, 3.2), "t1"),
        hostile: (nifti(SCAN.t1 > 0, 4), "t1"),
        "ready": (nifti(phantom(50, 9, 4).grey, 4), "gm"),
    }
    rows = {row["participant_id"]: row for row in inspect(images)}
    assert (rows["child"]["status"], rows["p0"]["flags"]) == ("ok", "")
    assert "low grey matter" in rows["child"]["flags"]
    assert (rows["ready"]["input"], rows["ready"]["wm_ml"]) == ("gm", "")
    assert rows["unreadable"]["reason"].endswith(f"({tmp_path / '11.nii'})")
    brain_ml = sum(float(rows["small"][f"{tissue}_ml"]) for tissue in ("gm", "wm", "csf"))
    assert brain_ml == pytest.approx((SCAN.t1 > 0).sum() * 0.36**3, abs=0.2)

    page, shown = panels(tmp_path / "qc.html")
    assert shown[:4] == [
        *((hostile, "excluded", True), ("child", "flagged", True), ("small", "flagged", True)),
        ("unreadable", "excluded", False),
    ]
    assert sorted(shown[4:]) == [(name, "ok", True) for name in (*ordinary(9), "ready")]
    for image in page.find_all("img"):
        jpeg = base64.b64decode(image["src"].removeprefix("data:image/jpeg;base64,"))
        assert Image.open(io.BytesIO(jpeg)).size == (3 * TILE_PIXELS, TILE_PIXELS)


def test_many_cards_go_on_linked_pages(inspect, tmp_path, monkeypatch):
    monkeypatch.setattr(qc_pages, "PANELS_A_PAGE", 2)
    inspect({str(n): (None, "t1") for n in range(5)})
    first, shown = panels(tmp_path / "qc.html")
    for link in first.find_all("a"):
        shown += panels(tmp_path / link["href"])[1]
    assert [name for name, *_ in shown] == list("01234")


def test_a_picture_has_the_front_and_the_top_where_the_page_says():
    ramp = np.ix_(*[np.linspace(1, 2, 30)] * 3)
    tiles = {}
    for name, axis in {"front": 1, "top": 2}.items():
        volume = volume_of(nifti(np.broadcast_to(ramp[axis], (30, 30, 30)), (4, 4, 4)))
        pixels = np.asarray(Image.open(io.BytesIO(picture(volume, None))).convert("L"), float)
        tiles[name] = [tile[20:-20, 20:-20] for tile in np.hsplit(pixels, 3)]
    (sagittal, _, axial), (_, coronal, _) = tiles["front"], tiles["top"]
    assert sagittal[:, -1].mean() > sagittal[:, 0].mean() + 50
    assert axial[0].mean() > axial[-1].mean() + 50
    assert coronal[0].mean() > coronal[-1].mean() + 50


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_resampled_copy_is_left_out_under_another_id_and_kept_as_a_rescan(inspect, mirror):
    turned = ndimage.rotate(np.pad(SCAN.grey, 4), 15, (0, 1), reshape=False, order=1)
    copy = nifti(ndimage.zoom(turned, 4 / 3, order=1)[::mirror], 3), "gm"
    rows = inspect({"a": (nifti(SCAN.t1, 4), "t1"), "b": copy} | ordinary(3))
    reasons = [row["reason"].split(" shows")[0] for row in rows]
    assert reasons == ["same brain: line 3", "same brain: line 2", "", "", ""]
    rows = inspect({"a@1": (nifti(SCAN.t1, 4), "t1"), "a@2": copy})
    assert [row["status"] for row in rows] == ["ok", "ok"]


def test_maps_in_a_templates_space_and_native_ones_are_not_mixed(inspect):
    def in_fsls_box(seed, scale):
        grey = ndimage.zoom(phantom(50, seed, 4).grey, 2 * scale, order=1)
        margins = (np.add(grey.shape, 40) - (91, 109, 91)) // 2
        values = np.pad(grey, 20)[box_at(margins, (91, 109, 91))]
        return nifti(values, 2), "gm"

    def left_out(images):
        return [row["reason"].split(", and")[0] for row in inspect(images)]

    normalised = {f"mni{n}": in_fsls_box(n, 1.13) for n in (1, 2)}
    assert left_out(normalised | ordinary(3)) == [
        *["another space: it is in a template's space"] * 2,
        *[""] * 3,
    ]
    assert left_out(normalised | ordinary(1))[::2] == [
        "",
        "another space: it is in the person's own space",
    ]
    assert left_out({"only turned": in_fsls_box(1, 1)} | ordinary(2)) == [""] * 3
