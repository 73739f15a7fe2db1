from tests.tower.conftest import signal, tower  # noqa: F401
