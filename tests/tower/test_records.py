import csv
import json
from datetime import datetime, timedelta

import pytest

from edge_app.record.archive import Archive
from edge_app.record.store import About, create_record
from tests.support import AGAIN, FIRST, WALL, read_json, screens, write_video


@pytest.fixture
def source(tmp_path):
    return str(write_video(tmp_path / "a.mp4", screens(*FIRST) + screens(*WALL) + screens(*AGAIN)))


def test_list_show_export_and_delete(tower, source, tmp_path):
    service = tower(source=source, paced=False)
    assert service.run("records", "list").stdout == "No records.\n"
    service.run("serve")
    assert service.run("records", "list").stdout.split()[-3:] == ["complete", "polyps:", "1"]
    assert "Polyp 1: seen. In view at 0:00, 0:01" in service.run("records", "show", "1").stdout
    service.run("records", "export", "--out", out := tmp_path / "stick")
    assert read_json(out / "R00001.json") == json.loads(service.run("records", "show", "R00001", "--json").stdout)
    rows = list(csv.DictReader((out / "R00001.csv").read_text().splitlines()))
    assert [(row["polyp"], row["matched_sighting"]) for row in rows] == [("1", ""), ("1", rows[0]["sighting"])]
    assert "exists already" in service.run("records", "export", "--out", out, status=2).stderr
    assert "no record ../1" in service.run("records", "show", "../1", status=2).stderr
    service.run("records", "delete", "1", input="n\n", status=1)
    assert len(service.records()) == 1
    service.run("records", "delete", "1", "--yes")
    service.run("serve")
    listed = json.loads(service.run("records", "list", "--json").stdout)
    assert ([record["record"] for record in listed], listed) == (["R00002"], service.records())


def test_a_damaged_record_hides_no_other_and_stops_no_service(tower, source, tmp_path):
    service = tower(source=source, paced=False)
    Archive(service.data).reserve().write_text("junk" * 99)
    service.run("serve")
    done = service.run("records", "list", status=2)
    assert ("R00002" in done.stdout, "R00001.sqlite is damaged" in done.stderr) == (True, True)
    assert "R00001.sqlite is damaged" in service.run("records", "export", "--out", tmp_path / "out", status=2).stderr
    assert [path.stem for path in (tmp_path / "out").iterdir()] == ["R00002"] * 3


@pytest.mark.parametrize(("rule", "kept"), [({}, [1, 2, 3, 4]), ({"retention_days": 30}, [2, 3, 4])])
def test_only_a_retention_rule_deletes_and_never_by_an_unset_clock(tower, source, rule, kept):
    service, now = tower(source=source, paced=False, **rule), datetime.now().astimezone()
    for started in (now - timedelta(31), None, now - timedelta(29)):
        create_record(Archive(service.data).reserve(), About(bundle="", backend="", started=started, ending="complete"))
    service.run("serve")
    assert [int(path.stem[1:]) for path in Archive(service.data).paths()] == kept
