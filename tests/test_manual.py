"""The manual points only at what exists."""

import re
from collections import Counter

import pytest

from tests.support import ROOT

SOURCES = ("edge_app", "tests", "deploy", "calibration", "benchmarks", "docs")
PAGES = [ROOT / "README.md", ROOT / "calibration/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_hazard_names_a_test_that_exists():
    tests = {name for path in ROOT.glob("tests/**/test_*.py") for name in re.findall(r"def (\w+)", path.read_text())}
    rows = [line for line in (ROOT / "docs/hazards.md").read_text().splitlines() if line.startswith("| ")][1:]
    assert rows
    for row in rows:
        named = set(re.findall(r"`(test_\w+)`", row))
        assert named and named <= tests, row


def test_every_source_file_that_the_manual_names_exists():
    sources = [path.as_posix() for folder in SOURCES for path in (ROOT / folder).rglob("*.py")]
    for page in PAGES:
        for name in re.findall(r"`([\w/]+/\w+\.py)`", page.read_text()):
            assert any(source.endswith(f"/{name}") for source in sources), (page.name, name)


def test_no_folder_has_more_than_16_modules():
    modules = Counter(path.parent for folder in SOURCES for path in (ROOT / folder).rglob("*.py"))
    assert not [folder for folder, count in modules.items() if count > 16]
