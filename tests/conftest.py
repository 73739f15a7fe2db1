import os
import shutil
from pathlib import Path

import pytest

from edge_app.inference.backend import open_models
from edge_app.inference.bundle import DEFAULT_BUNDLE, open_bundle
from tests.support import ROOT, mot_text, phantom, polyp_reid, screens, write_video

# The model hub's client overflows, now and then, if this is set to years. An hour is as good as no limit.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT", "10")), 3600))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT / os.environ.get("SHARED", "../shared")
    if not (folder / "data").is_dir():
        pytest.skip(f"needs the real images in {folder}/data, which may not be published")
    return folder.resolve()


@pytest.fixture(scope="session")
def models():
    with open_models(open_bundle(), "cpu") as opened:
        yield opened


@pytest.fixture
def bundle_copy(tmp_path):
    return Path(shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle"))


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """The phantom as a video, with its true boxes in boxes.txt beside it."""
    folder = tmp_path_factory.mktemp("recording")
    (folder / "boxes.txt").write_text(mot_text(boxes for _, boxes in phantom()))
    return write_video(folder / "Jane Doe 1961.mp4", screens(), muxer={"movflags": "faststart"})


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    polyp_reid("demo", "--out", out)
    return out


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a report, and fails the test if it logs an error or asks for anything but itself."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def opened(path):
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not trouble
