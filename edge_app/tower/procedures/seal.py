"""Proof that a record is missing no press that ended its procedure or parted its patients.

A failed disk can lose such a press, and then nothing on the disk shows that it has. So each one changes a random word
that is kept in RAM, and that the record repeats. A procedure is resumed without a question only if the two agree.
"""

import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path


class Seal:
    def __init__(self, data_dir: Path) -> None:
        name = hashlib.sha256(bytes(data_dir.resolve())).hexdigest()[:16]
        self._path = Path(os.environ.get("RUNTIME_DIRECTORY", "/dev/shm"), f"polyp-reid-{name}.seal")
        self.word = ""

    def holds(self, word: str) -> bool:
        with suppress(OSError):
            return bool(word) and self._path.read_text() == word
        return False

    def renew(self) -> None:
        self.word = secrets.token_hex(8)
        with suppress(OSError):  # without a seal nothing can be proved, which is safe
            self._path.unlink(missing_ok=True)
            with self._path.open("x") as file:
                file.write(self.word)
