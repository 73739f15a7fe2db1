"""Only time that has really passed ages a record."""

from datetime import datetime, timedelta

import pytest

from edge_app.record import retention
from edge_app.record.archive import Archive
from edge_app.record.store import About, create_record

TODAY = datetime.now().astimezone()


@pytest.fixture
def expired(tmp_path, monkeypatch):
    """Gives a function that says whether a record of today has outlived 30 days, by a clock and an uptime in days."""
    archive = Archive(tmp_path)
    create_record(archive.reserve(), About(bundle="", backend="", started=TODAY, ending="complete"))

    def asked(clock, uptime=0, boot="first"):
        monkeypatch.setattr(retention, "boot_id", lambda: boot)
        monkeypatch.setattr(retention, "uptime", timedelta(uptime).total_seconds)
        return bool(retention.expired(archive, 30, TODAY + timedelta(clock)))

    return asked


def test_days_count_whether_the_device_is_on_or_off(expired):
    assert [expired(0), expired(20, 20), expired(29, boot="second"), expired(31, boot="third")] == [0, 0, 0, 1]


def test_a_jump_while_it_runs_does_not_count_but_the_days_after_it_do(expired):
    assert [expired(0), expired(3650), expired(3679, 29), expired(3681, 31)] == [0, 0, 0, 1]


def test_nor_does_a_jump_at_boot_even_before_the_clock_was_ever_noted(expired):
    assert [expired(3650), expired(3651, boot="second")] == [0, 0]


def test_a_jump_that_is_put_right_is_forgotten(expired):
    assert [expired(0), expired(3650), expired(1, 1), expired(31, 31)] == [0, 0, 0, 1]
