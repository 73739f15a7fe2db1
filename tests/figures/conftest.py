import pytest

from edge_app.figures.reading.images import read_figure


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data/figures"


@pytest.fixture(scope="session")
def views(shared):
    """Real endoscopy, each from another sequence, that no head has seen."""
    from edge_app.common.tables import read_table

    table = shared / "data/colon/dev/pairs-plain/segments.csv"
    paths = sorted({row.cells["path"] for row in read_table(table, ["path"])})
    return [read_figure(table.parent / path) for path in paths[:: len(paths) // 8][:8]]


@pytest.fixture(scope="session")
def scans(data):
    return [read_figure(path) for path in sorted((data / "captions/images").iterdir())[::250]]
