"""A short day. PROCEDURES=12 makes it a whole one, with MINUTES to each; -s prints the figures."""

import os
import random
import time
from datetime import datetime

import pytest

from edge_app.record.archive import Archive
from edge_app.record.report import report
from edge_app.record.store import read_record
from edge_app.record.summary import summary
from edge_app.reid.gallery.events import Sighted
from tests.support import FIRST, OTHER, WALL, screens, write_video
from tests.tower.rig import until
from tests.tower.soak import Day

WHOLE_DAY = "PROCEDURES" in os.environ
PROCEDURES = int(os.environ.get("PROCEDURES", 3))
MINUTES = float(os.environ.get("MINUTES", 2 if WHOLE_DAY else 0))
KILLS = 50 if WHOLE_DAY else 4
MEGABYTES_OF_SLACK = 12  # the allocator's; a frame is a third of one


@pytest.fixture
def day(tmp_path):
    day = Day(tmp_path)
    yield day
    day.service.stop(kill=True)
    day.cable.pull()


def whole_records(service):
    """No event is stored without its views."""
    records = [read_record(path) for path in Archive(service.data).paths()]
    for record in records:
        assert all(set(event.views) <= record.views.keys() for event in record.events if isinstance(event, Sighted))
    return records


def stored(record):
    return [event.model_dump(mode="json") for event in record.events]


def test_a_clinic_day_loses_nothing_mixes_no_patients_and_leaks_nothing(day):
    survived = [
        Day.pull_the_cable,
        Day.jump_the_clocks,
        Day.fill_the_disk,
        *[Day.stall_the_display] * bool(day.monitor),
    ]
    fatal = [Day.kill, Day.fail_an_inference_call, Day.spoil_an_inference_result]
    began, restarted, usages = time.monotonic(), max(PROCEDURES // 4, 1), []
    for patient in range(PROCEDURES):
        # One process serves the rest of the day, so that a leak has time to show.
        day.procedure(fatal * (patient < restarted) + survived, MINUTES)
        usages.append(day.usage())
    took, dropped = time.monotonic() - began, day.status["dropped"]
    assert day.service.stop() == 0

    records = whole_records(day.service)
    assert len(records) == PROCEDURES
    events, first, last = list(map(stored, records)), usages[restarted - 1], usages[-1]
    lost = [event for patient, event in day.announced if event not in events[patient]]
    print(f"\n{PROCEDURES} procedures: {day.seconds:.0f} s of video in {took:.0f} s, {day.frames} frames")
    print(f"Dropped by the last process: {dropped}\nFaults: {dict(day.injected)}")
    print(f"Announced {len(day.announced)}, lost {len(lost)}\nAfter procedure {restarted}: {first}\nAt the end: {last}")
    print("Megabytes after each procedure:", *(usage.megabytes for usage in usages))
    assert (len(day.announced) > 8 * PROCEDURES, lost) == (True, [])
    assert (last.threads <= first.threads, last.files <= first.files) == (True, True)
    # A leak raises the floor. A few of the overlay's pictures, at 3 MB each, come and go.
    assert min(usage.megabytes for usage in usages[-2:]) <= first.megabytes + MEGABYTES_OF_SLACK
    for patient, record in enumerate(records):
        outcome = summary(record)
        assert (outcome["ending"], outcome["notices"], outcome["undecided"]) == ("complete", [], [])
        assert [(polyp["id"], polyp["status"]) for polyp in outcome["polyps"]] == [(1, "removed"), (2, "seen")]
        assert [polyp["sightings"][0]["match"] for polyp in outcome["polyps"]] == [None, None]
        assert "Seen again" in report(record)
        if patient:  # the clock is where the last patient's jump left it
            started = record.about.started
            assert started is None if patient % 2 else started.year >= datetime.now().year + 9


def test_kill_9_at_random_moments_loses_nothing_announced_a_second_earlier(tower, tmp_path):
    stretches = [WALL, (FIRST[0], FIRST[0] + 16), WALL, (OTHER[0], OTHER[0] + 16)] * 3
    write_video(tmp_path / "day.mp4", [image for stretch in stretches for image in screens(*stretch)])
    service, rng, announced = tower(source="day.mp4"), random.Random(0), []
    for turn in range(KILLS):
        service.start()
        if not turn:  # so that something is at stake, however busy the machine is
            until(service.events)
        time.sleep(rng.uniform(0, 3))
        killed = time.monotonic()
        service.stop(kill=True)
        announced += service.events(before=killed - 1)
        events = [event for record in whole_records(service) for event in stored(record)]
        assert all(event in events for event in announced)
    print(f"\n{KILLS} kills at random moments: announced {len(announced)}, lost 0")
    assert announced
