"""The bundles that have been installed on a device. One file says which is in use, so a switch is atomic."""

from pathlib import Path

from edge_app.common.files import read_text, write_whole
from edge_app.inference.bundle import DEFAULT_BUNDLE


class InstalledBundles:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "bundles"
        self._history = self.folder / "history"

    def history(self) -> list[Path]:
        """Returns the folders of the bundles that have been in use: the shipped one first, and the current one last."""
        names = read_text(self._history).split() if self._history.exists() else []
        return [DEFAULT_BUNDLE, *(self.folder / name for name in names)]

    def switch(self, history: list[Path]) -> None:
        write_whole(self._history, "".join(f"{path.name}\n" for path in history[1:]))
