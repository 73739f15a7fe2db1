"""The pause, as it is kept across a restart. A procedure that is kept out of the records has nowhere else to say so."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from edge_app.common.files import sync_folder

# The procedure under way is paused; it is kept out of the records altogether; the next one is to be.
Pause = Literal["paused", "kept-out", "keep-next-out"]


def write_pause(data_dir: Path, pause: Pause | None) -> None:
    """Stores the pause as the name of an empty file, for which even a full disk has room."""
    if pause:
        (data_dir / pause).touch()
    for other in set(get_args(Pause)) - {pause}:
        (data_dir / other).unlink(missing_ok=True)
    sync_folder(data_dir)


def read_pause(data_dir: Path) -> Pause | None:
    with suppress(OSError):  # the recorder reports the disk
        return next((pause for pause in reversed(get_args(Pause)) if (data_dir / pause).exists()), None)
    return None
