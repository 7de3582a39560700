"""report.html of a real run on synthetic scans, as text and in a browser."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
import yaml
from bs4 import BeautifulSoup
from helpers import eigenage, results, run, write_study
from PIL import Image
from playwright.sync_api import sync_playwright

from eigenage.cohort.scan import Identity, Scan
from eigenage.evaluation.ensemble import Prediction
from eigenage.report.patients import covariate_names

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def page(clinical_study):
    return BeautifulSoup((clinical_study / "results/report.html").read_text(), "html.parser")


def rows(page, table):
    lines = page.select(f"#{table} tr")[1:]
    return [[" ".join(cell.text.split()) for cell in line.find_all("td")] for line in lines]


def pixels(image):
    content = base64.b64decode(image["src"].partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(content)))


def test_it_leads_with_the_answer_and_sets_the_table_beside_the_papers(page, clinical_study):
    table = results(clinical_study, "results.csv")
    assert f"within {float(table[2]['mae']):.1f} years" in " ".join(page.p.text.split())
    shown = rows(page, "results")
    assert [row[2][:4] for row in shown] == [f"{float(row['mae']):.2f}"[:4] for row in table]
    assert [row[4] for row in shown] == ["3.36", "3.54", "3.18", "", "", ""]
    assert "another cohort" in page.select_one("#results").text


def test_it_names_nobody_and_has_no_cell_of_under_five(page, clinical_study):
    assert not re.search(r"person\d|Tiny|\.nii", page.text + str(page.find_all("svg")))
    assert str(clinical_study.parent) not in str(page)
    for table in ("by-sex", "by-site", "by-age"):
        people = [int(row[1]) for row in rows(page, table)]
        assert (min(people) >= 5, sum(people)) == (True, 24)
    assert rows(page, "left-out") == [["file not found", "1"]]
    assert len(page.find("svg").find_all("circle")) <= 24 // 5
    scatter = (clinical_study / "results/people/scatter.html").read_text()
    assert scatter.count("<circle") == 30 + 12


def test_its_subgroups_follow_from_the_predictions(page, clinical_study, clinical_rows):
    women = {row["participant_id"] for row in clinical_rows if row["sex"] == "F"}
    gaps = [
        float(row["gap"])
        for row in results(clinical_study, "people/predictions.csv")
        if (row["experiment"], row["split"]) == ("eigen1-2", "test")
        and row["participant_id"] in women
    ]
    expected = ["female", "12", f"{np.abs(gaps).mean():.1f}", f"{np.mean(gaps):+z.1f}"]
    assert rows(page, "by-sex")[0][:4] == expected
    ((group, people, difference, *_),) = rows(page, "groups")
    assert (group, people) == ("<b>Ill</b>", "12")
    assert 5 < float(difference) < 25  # they were made to look 20 years older
    assert [row[0] for row in rows(page, "retest")] == ["predicted age", "gap", "corrected gap"]


def test_its_pictures_show_a_brain_on_black(page):
    images = page.find_all("img")
    assert len(images) == 3 * (8 + 1)
    for picture in map(pixels, images):
        assert picture.max() > 100
        assert not picture[[0, -1]].any()


def test_its_methods_say_what_ran(page):
    methods = " ".join(page.select_one("#methods").text.split())
    for fact in (
        "70 scans of 64 people",
        "32 voxels of 8 mm",
        "40 epochs, in batches of 8",
    ):
        assert fact in methods
    assert re.search(r"torch \d.* on CPU", methods)
    assert not re.search("deepbet|fine-tuned|ready", methods)
    assert "Johan Jönemo and Anders Eklund" in page.select_one(".references").text
    assert not page.select("#caution")


def test_only_labels_that_vary_are_named_as_covariates(page):
    assert "with age, its square, sex and site as covariates" in " ".join(page.text.split())
    scans = [Scan(Identity(sex), 50, None, sex=sex) for sex in "fm"]
    assert covariate_names([Prediction(scan, {}) for scan in scans]) == ["age", "its square", "sex"]


def test_a_model_that_is_worse_than_guessing_compares_no_groups(
    clinical_study, clinical_rows, tmp_path
):
    study = shutil.copytree(clinical_study, tmp_path / "study")
    rows = [r | {"age": 100 - r["age"]} if r["split"] == "test" else r for r in clinical_rows]
    write_study(study, rows, **yaml.safe_load((study / "config.yaml").read_text()))
    assert "Caution: eigen1-2 does no better than guessing" in run(study)
    page = BeautifulSoup((study / "results/report.html").read_text(), "html.parser")
    assert "no better than guessing" in page.p.text
    assert not page.select("#groups")
    model = study / "results/models/eigen1-2"
    assert "Caution" in eigenage("predict", model, rows[0]["t1"], "-o", tmp_path / "ages.csv")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_each_page_fits_a_desktop_and_a_phone_and_fetches_nothing(clinical_study):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        tab, events = browser.new_page(offline=True), []
        tab.on("request", lambda request: events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        for name, charts in {"report": 4, "people/qc": 0, "people/scatter": 1}.items():
            address = (clinical_study / f"results/{name}.html").as_uri()
            events.clear()
            tab.goto(address)
            assert events == [address]
            assert tab.evaluate("[...document.images].every(image => image.naturalWidth)")
            for width in (1280, 360):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
                boxes = [chart.bounding_box() for chart in tab.locator("svg").all()]
                assert [box["width"] > 300 for box in boxes] == [True] * charts
            if charts:  # the first has the true and the predicted ages
                assert len(drawn_points(tab.locator("svg").first)) >= {"report": 2}.get(name, 30)
        browser.close()


def drawn_points(chart):
    """The different places at which the browser shows a point inside the chart."""
    frame = chart.bounding_box()
    boxes = (point.bounding_box() for point in chart.locator("circle").all() if point.is_visible())
    return {
        (box["x"], box["y"])
        for box in boxes
        if 0 < box["x"] - frame["x"] < frame["width"]
        and 0 < box["y"] - frame["y"] < frame["height"]
    }
