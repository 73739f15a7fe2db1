import io

import pytest
from pypdf import PdfReader

from edge_app.record.report import report
from edge_app.record.store import read_record
from tests.support import read_json


def test_the_report_shows_polyps_timeline_and_each_match_side_by_side(demo, open_page):
    page, summary = open_page(demo / "report.html"), read_json(demo / "summary.json")
    assert page.locator("section.polyp h2").all_inner_texts() == ["Polyp 1", "Polyp 2"]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for index, polyp in enumerate(summary["polyps"]):
        first, again = polyp["sightings"]
        section, lane = page.locator("section.polyp").nth(index), page.locator(".lane").nth(index)
        assert again["match"]["reason"] in section.locator("h3").inner_text()
        earlier, later = (
            figure.locator("img").first.bounding_box() for figure in section.locator(".match figure").all()
        )
        assert earlier["y"] == later["y"]
        assert earlier["x"] + earlier["width"] < later["x"]
        whole = lane.bounding_box()
        starts = [(bar.bounding_box()["x"] - whole["x"]) / whole["width"] for bar in lane.locator("a").all()]
        assert starts == pytest.approx([s["start"] / summary["seconds"] for s in (first, again)], abs=0.01)


def test_a_match_is_a_large_pair_that_enlarges_and_has_a_word_for_its_distance(demo, open_page):
    page = open_page(demo / "report.html")
    match = page.locator(".match").first
    picture = match.locator("img").first
    before = picture.bounding_box()
    assert (before["width"] > 450, picture.evaluate("image => image.naturalWidth")) == (True, 400)
    assert match.locator("b").inner_text() in ("very like", "like", "somewhat like")
    picture.click()
    assert picture.bounding_box()["height"] == page.viewport_size["height"]
    picture.click()
    assert picture.bounding_box()["height"] == before["height"]


def test_printed_each_page_has_its_number_and_code_and_each_match_its_polyps_name(demo, open_page, tmp_path):
    record = read_record(demo / "record.sqlite")
    record.about.record = "R00012"
    (tmp_path / "report.html").write_text(report(record))
    pages = PdfReader(io.BytesIO(open_page(tmp_path / "report.html").pdf(prefer_css_page_size=True))).pages
    texts = [" ".join(page.extract_text().split()) for page in pages]
    assert len(texts) > 1
    for number, text in enumerate(texts, 1):
        assert ("R00012" in text, f"Page {number} of {len(texts)}" in text) == (True, True)
        assert text.count(", seen again at") == text.count("This sighting")
