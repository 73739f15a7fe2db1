"""What a release stored opens, whole, in this version. The files beside this are never made anew."""

import shutil
from pathlib import Path

import pytest

from edge_app.frames.host import decode_image
from edge_app.inference.backend import GOLDEN_TOLERANCE, cpu_models, golden_deviations
from edge_app.inference.bundle import GRAPHS, open_bundle
from edge_app.record.store import add_to_record, read_record
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.matching.geometry import align
from tests.support import polyp_reid, read_json

STORED = {number: Path(__file__).with_name(f"format-{number}") for number in (1, 2)}


def within(stored, now):
    """Later versions may say more."""
    if isinstance(stored, dict):
        return all(key in now and within(value, now[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(now) and all(map(within, stored, now))
    return stored == now


def exported(number, folder, open_page):
    """The record, once its export has been checked against the summary that was stored with it."""
    (folder / "records").mkdir()
    record = read_record(Path(shutil.copy(STORED[number] / "R00001.sqlite", folder / "records")), to_resume=True)
    (config := folder / "config.yaml").write_text(f"data_dir: {folder}")
    polyp_reid("records", "export", "--config", config, "--out", folder / "out")
    assert within(read_json(STORED[number] / "summary.json"), read_json(folder / "out/R00001.json"))
    assert open_page(folder / "out/R00001.html").locator("img").count() > 2
    return record


def test_a_record_of_format_1(tmp_path, open_page):
    record = exported(1, tmp_path, open_page)
    kinds = {"sighted", "numbered", "matched", "withdrawn", "noted", "unnoted", "doubted", "confirmed"}
    assert {event.kind for event in record.events} == kinds
    assert len([decode_image(view) for view in record.views.values()]) == 17


def test_a_procedure_that_was_begun_in_format_1_goes_on_in_its_record(tmp_path):
    before = read_record(path := Path(shutil.copy(STORED[1] / "R00001.sqlite", tmp_path)))
    newer = read_record(Path(shutil.copy(STORED[2] / "R00001.sqlite", tmp_path / "newer")), to_resume=True)
    sighted = Gallery(newer.events).sightings[1].latest.model_copy(update={"sighting": 99})
    add_to_record(path, before.about, [sighted])
    assert read_record(path, to_resume=True).events == [*before.events, sighted]


def test_a_record_of_format_2(tmp_path, open_page):
    record = exported(2, tmp_path, open_page)
    assert {event.kind for event in record.events} == {"sighted", "numbered", "suggested", "matched"}
    first, other, again = (sighting.latest.wide_views[0] for sighting in Gallery(record.events).sightings.values())
    assert [len(first), len(other), len(again)] == [249, 256, 213]
    assert align(first, again).onto > 20 > align(first, other).onto  # well above what chance gives


def test_the_thresholds_of_a_bundle_of_format_1_mean_what_they_did():
    manifest = open_bundle(STORED[1] / "bundle").manifest
    assert (manifest.thresholds.same, manifest.mucosa.share) == (0.435, 0.6)
    assert (1 - manifest.scores.same, 1 - manifest.scores.new, manifest.scores.recent) == pytest.approx((0.435, 0.5, 0))


@pytest.mark.parametrize("number", STORED)
@pytest.mark.parametrize("graph", GRAPHS)
def test_a_stored_bundle_gives_its_golden_outputs(number, graph):
    bundle = open_bundle(STORED[number] / "bundle")
    assert (bundle.manifest.format, len(bundle.networks)) == (number, 2 + number)
    assert max(golden_deviations(cpu_models(bundle, graph)).values()) < GOLDEN_TOLERANCE / 4


@pytest.mark.parametrize("number", STORED)
def test_a_stored_bundle_takes_a_recording_through_the_core(number, recording, tmp_path):
    boxes, bundle = recording.with_name("boxes.txt"), STORED[number] / "bundle"
    polyp_reid("run", recording, "--boxes", boxes, "--bundle", bundle, "--out", tmp_path)
    summary = read_json(tmp_path / "summary.json")
    assert summary["bundle"] == open_bundle(bundle).hash
    assert summary["polyps"]
