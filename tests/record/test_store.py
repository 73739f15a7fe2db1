import random
import sqlite3
from contextlib import closing, suppress

import pytest

from edge_app.common.errors import DeviceError, InputError
from edge_app.record.store import About, add_to_record, create_record, read_record
from edge_app.record.summary import summary
from edge_app.reid.gallery.events import Doubted

ABOUT = About(version="0", bundle="b", backend="cpu")

# Format 1, written out. Every later release has to open it.
FORMAT_1 = """
PRAGMA user_version = 1;
CREATE TABLE procedure (about TEXT NOT NULL);
CREATE TABLE events (id INTEGER PRIMARY KEY, event TEXT NOT NULL);
CREATE TABLE views (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
INSERT INTO procedure VALUES ('{"version":"0.1.0","bundle":"ab","backend":"cpu","ending":"complete","frames":300,
  "damaged_frames":0,"seconds":10.0,"frames_inside":300,"boxes_unused":0,"dropped_frames":2,"record":"R00007",
  "started":"2027-03-01T09:30:00+01:00","heartbeat":{"boot":"b","uptime":99.5,"outside_seconds":0}}');
INSERT INTO views VALUES (1, x'ffd8');
INSERT INTO events (event) VALUES
  ('{"kind":"sighted","time":2,"sighting":1,"start":1,"end":2,"ended":true,
    "embedding":[1,0],"contrast":0.5,"view_times":[0],"views":[1],"companions":[]}'),
  ('{"kind":"numbered","time":2,"sighting":1,"polyp":1}'),
  ('{"kind":"sighted","time":5,"sighting":4,"start":4,"end":5,"ended":true,
    "embedding":[1,0],"contrast":0.5,"view_times":[],"views":[],"companions":[]}'),
  ('{"kind":"matched","time":5,"sighting":4,"polyp":1,"earlier":1,"distance":0.1}'),
  ('{"kind":"withdrawn","time":6,"sighting":4,"rejected":false}'),
  ('{"kind":"noted","time":7,"sighting":1,"note":"mark"}'),
  ('{"kind":"noted","time":7,"sighting":1,"note":"removed"}'),
  ('{"kind":"unnoted","time":8,"sighting":1}'),
  ('{"kind":"doubted","time":9,"since":9}'),
  ('{"kind":"confirmed","time":9}');
"""


def write(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def test_a_record_of_format_1_opens_whole(tmp_path):
    record = read_record(write(tmp_path / "record #1?.sqlite", FORMAT_1))
    outcome = summary(record)
    assert record.views == {1: b"\xff\xd8"}
    assert (outcome["record"], outcome["started"], len(record.events)) == ("R00007", "2027-03-01T09:30:00+01:00", 10)
    assert [(polyp["id"], polyp["status"], polyp["sightings"][0]["end"]) for polyp in outcome["polyps"]] == [
        (1, "marked", 2)
    ]
    assert outcome["undecided"][0]["corrections"] == [{"time": 6, "was": 1}]


def test_a_later_format_and_a_damaged_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="format 99"):
        read_record(write(tmp_path / "later", "PRAGMA user_version = 99"))
    (tmp_path / "junk").write_text("junk" * 100)
    with pytest.raises(InputError, match="damaged"):
        read_record(tmp_path / "junk")


def test_a_failed_write_leaves_no_part_of_itself(tmp_path):
    path, event = tmp_path / "record.sqlite", Doubted(time=1, since=1)
    create_record(path, ABOUT)
    add_to_record(path, ABOUT, [event], {1: b"a"})
    with pytest.raises(DeviceError):
        add_to_record(path, ABOUT, [event], {2: b"b", 1: b"c"})
    stored = read_record(path)
    assert (stored.events, stored.views, stored.about.ending) == ([event], {1: b"a"}, "open")


def test_no_flipped_bit_changes_a_record_unnoticed(tmp_path):
    old = read_record(write(tmp_path / "old", FORMAT_1))
    create_record(path := tmp_path / "record.sqlite", old.about, old.events, {1: bytes(range(256))})
    whole, content, refused = read_record(path), path.read_bytes(), 0
    used = [place for place, byte in enumerate(content) if byte]
    for place in random.Random(0).sample(used, 1500):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :])
        refused += 1
        with suppress(InputError):
            found = read_record(path)
            refused -= 1
            assert found.events == whole.events and (found.views == whole.views or found.damaged_views), place
            assert summary(found) | {"notices": []} == summary(whole) | {"notices": []}, place
    assert refused > 500  # so the flips did reach the data, and not only empty pages
