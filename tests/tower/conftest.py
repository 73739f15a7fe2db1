import pytest

from tests.support import phantom
from tests.tower.rig import Signal, Tower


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
