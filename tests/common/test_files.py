import errno
import os

from edge_app.common.files import files_under


def test_a_folder_that_cannot_be_read_is_named_and_the_rest_go_on(tmp_path, monkeypatch):
    for name in ("locked", "open"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.png").touch()

    def scandir(path, real=os.scandir):  # permissions would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    said = []
    assert list(files_under(tmp_path, said.append)) == [tmp_path / "open/1.png"]
    assert said == [f"Cannot read {tmp_path / 'locked'}: Permission denied."]


def test_a_linked_folder_is_followed_but_a_loop_is_not(tmp_path):
    for name in ("given", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere/1.png").touch()
    (tmp_path / "given/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "given")
    assert list(files_under(tmp_path / "given", print)) == [tmp_path / "given/link/1.png"]
