import time

import pytest

from edge_app.record.store import add_to_record, read_about
from edge_app.tower.control import ask
from tests.support import AGAIN, FIRST
from tests.tower.rig import until


@pytest.fixture
def crashed(tower, signal):
    """A service that was killed with a marked polyp in view."""
    signal.showing = FIRST
    service = tower(source=signal.address).start()
    service.sees(1)
    ask(service.socket, {"command": "mark"})
    until(lambda: [polyp["status"] for record in service.records() for polyp in record["polyps"]] == ["marked"])
    service.stop(kill=True)
    signal.showing = AGAIN
    return service


def change_heartbeat(service, change):
    about = read_about(path := service.data / "records/R00001.sqlite")
    about.heartbeat = about.heartbeat.model_copy(update=change(about.heartbeat))
    add_to_record(path, about)


def test_within_the_limits_the_procedure_goes_on(crashed):
    crashed.start().sees(1)
    assert crashed.procedure()["polyps"] == [{"id": 1, "status": "marked"}]
    crashed.run("ctl", "end")
    crashed.stop()
    record = crashed.records()[0]  # the polyp in view may have started the next
    assert record["polyps"][0]["sightings"][1]["match"]["earlier"] == record["polyps"][0]["sightings"][0]["sighting"]


@pytest.mark.parametrize("change", [lambda beat: {"boot": "another"}, lambda beat: {"uptime": beat.uptime - 60}])
def test_after_a_reboot_or_a_minute_it_goes_on_but_in_doubt(crashed, change):
    change_heartbeat(crashed, change)
    crashed.start().sees(None)
    time.sleep(1)
    assert crashed.procedure()["confirm_patient"]
    assert 1 not in crashed.procedure()["in_view"]
    crashed.run("ctl", "confirm")
    crashed.sees(1)
    until(lambda: len(list(crashed.data.glob("records/*.sqlite"))) == 1)


def test_after_three_minutes_it_is_closed_as_interrupted(crashed):
    change_heartbeat(crashed, lambda beat: {"uptime": beat.uptime - 200})
    crashed.start().sees(1)
    until(lambda: crashed.procedure()["record"] == "R00002")
    summaries = [(record["ending"], record["polyps"][0]["status"]) for record in crashed.records()]
    assert summaries == [("interrupted", "marked"), ("open", "seen")]
