import pytest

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
