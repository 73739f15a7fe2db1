import re

import pytest
import yaml

from edge_app.common.errors import InputError
from edge_app.common.machine import temperature
from edge_app.config.schema import Config, load_config
from edge_app.reid.controls.commands import Action
from edge_app.tower.pedal import Keys
from tests.support import ROOT, polyp_reid

EXAMPLE = ROOT / "deploy/config.yaml"


def test_the_example_is_valid_and_has_every_setting():
    assert load_config(EXAMPLE).pedal == Config().pedal
    uncommented = yaml.safe_load(re.sub(r"(?m)^(\s*)#(?=[a-z_]+:)", r"\1", EXAMPLE.read_text()))
    assert Config.model_validate(uncommented).model_fields_set == Config.model_fields.keys()


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("datadir: x", "Did you mean 'data_dir'"),
        ("capture: {Rate: 50}", "capture: unknown key 'Rate'. Did you mean 'rate'"),
        ("pedal: {keys: {KEY_B: marc}}", "'mark'"),
        ("retention_days: 0", "retention_days"),
        ("retention_days: yes", "retention_days"),
        ("retention_days: 0x1e", "retention_days"),
        ("retention_days: 300\nretention_days: 3", "'retention_days' is given twice"),
        ("capture: {rate: 50, rate: 60}", "'rate' is given twice"),
        pytest.param("#" * 70_000, "over 64 kB", id="too long"),
        ("source: rtsp://admin:hunter2@camera: [", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, text, advice):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=advice) as refusal:
        load_config(tmp_path / "a.yaml")
    assert "hunter2" not in str(refusal.value)


def test_values_are_read_as_people_mean_them(tmp_path):
    (tmp_path / "a.yaml").write_text("retention_days: 030\npaced: no\nsound: off\ndata_dir: 2027-01-08")
    read = load_config(tmp_path / "a.yaml")
    assert (read.retention_days, read.paced, read.sound_sink, read.data_dir.name) == (30, False, None, "2027-01-08")


@pytest.mark.parametrize("source", ["rtsp//admin:hunter2@camera", "hunter2.mp4", "gone/hunter2.mp4"])
def test_a_source_that_cannot_be_used_is_not_named_to_the_journal(tmp_path, source):
    (tmp_path / "hunter2.mp4").write_text("no video")
    (tmp_path / "a.yaml").write_text(f"source: {source}\ndata_dir: data\ndisplay: none")
    said = polyp_reid("serve", "--config", tmp_path / "a.yaml", status=2).stderr
    assert "the config's source" in said and "hunter2" not in said


@pytest.mark.parametrize(
    ("events", "actions"),
    [
        pytest.param([(1, 1, 0), (1, 2, 0.5), (1, 2, 3), (1, 0, 4)], ["mark"], id="a resting foot"),
        pytest.param([(1, 1, 0), (1, 0, 0.01), (1, 1, 0.02), (1, 0, 0.2), (1, 1, 1)], ["mark"] * 2, id="bounce"),
        pytest.param([(2, 1, 0), (2, 0, 0.5)], ["undo"], id="short"),
        pytest.param([(2, 1, 0), (2, 0, 1.8)], [], id="a change of mind"),
        pytest.param([(2, 1, 0), (2, 2, 2.1), (2, 2, 5), (2, 0, 6)], ["end"], id="long"),
        pytest.param([(2, 0, 0), (9, 1, 1)], [], id="stray"),
    ],
)
def test_presses(events, actions):
    done = []
    keys = Keys({1: Action.mark, 2: Action.undo}, {2: Action.end}, done.append)
    for key, value, time in events:
        keys.wait(time)
        keys.event(key, value, time)
    assert done == actions


def test_the_hottest_sensor_counts_and_a_sleeping_one_is_passed_over(tmp_path):
    for zone, text in enumerate(["48500\n", "", "61250\n"]):
        (tmp_path / f"thermal_zone{zone}").mkdir()
        (tmp_path / f"thermal_zone{zone}/temp").write_text(text)
    assert temperature(tmp_path) == 61.25


@pytest.mark.parametrize(
    ("display", "may_store"),
    [
        ("auto", False),
        ("videoscale ! video/x-raw,width=640 ! kmssink connector-id=2", False),
        ("overlay.mp4", True),
        ("x264enc ! filesink location=kmssink", True),
        ("tee name=t ! kmssink t. ! filesink location=a", True),
        ("queue name=q filesink location=a q. ! kmssink", True),
    ],
)
def test_only_a_display_that_can_store_nothing_goes_unredacted(display, may_store):
    assert Config(display=display).display_may_store == may_store
