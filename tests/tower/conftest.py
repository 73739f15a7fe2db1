import pytest

from tests.reid.painted import seen_clearly, toy_models
from tests.support import phantom
from tests.tower.rig import Signal, Tower
from tests.tower.room import opened_room


@pytest.fixture
def tower(tmp_path):
    """Gives a function that sets up a service, which is stopped after the test."""
    towers = []

    def made(**settings):
        towers.append(Tower(tmp_path, **settings))
        return towers[-1]

    yield made
    for made in towers:
        if made.process:
            made.stop(kill=True)


@pytest.fixture
def signal(tmp_path):
    phantom()
    signal = Signal(tmp_path / "Jane Doe").plug()
    yield signal
    signal.unplug()


@pytest.fixture(scope="module")
def toys():
    with seen_clearly():
        yield toy_models()


@pytest.fixture
def empty_room(toys):
    with opened_room(toys) as room:
        yield room


@pytest.fixture
def room(empty_room):
    """With polyp 1, at the angle 0, marked and in view."""
    assert empty_room.visit(0) == [1]
    empty_room.press("mark")
    return empty_room
