import errno
import os
import shutil
import stat

import pytest

from kinlens.errors import DataError
from kinlens.io.files import atomic_write, write_text

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and owners")


def raise_permission_error(*_):
    raise PermissionError(errno.EPERM, "Operation not permitted")


@pytest.fixture
def foreign_file(tmp_path):
    if os.geteuid():
        pytest.skip("only root can create a file of another owner")
    (path := tmp_path / "a.xmp").write_text("old content")
    os.chown(path, 1234, 5678)
    return path


@pytest.mark.parametrize("mode", [0o660, 0o400, 0o600, 0o755])
def test_existing_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "a.csv").write_text("old")
    path.chmod(mode)
    os.utime(path, (1, 1))
    with atomic_write(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"new")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "new")
    assert path.stat().st_mtime > 1


def test_new_file_gets_the_default_mode(tmp_path):
    write_text(tmp_path / "a", "new")
    (tmp_path / "b").touch()
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "b").stat().st_mode


@pytest.mark.parametrize("text", ["new", "new and longer content"])
@pytest.mark.parametrize("may_assign_owner", [True, False])
def test_existing_file_keeps_its_owner(foreign_file, monkeypatch, may_assign_owner, text):
    if not may_assign_owner:
        monkeypatch.setattr(os, "chown", raise_permission_error)
    write_text(foreign_file, text)
    status = foreign_file.stat()
    assert (status.st_uid, status.st_gid, foreign_file.read_text()) == (1234, 5678, text)
    assert list(foreign_file.parent.iterdir()) == [foreign_file]


def test_full_disk_leaves_a_foreign_file_whole(foreign_file, monkeypatch):
    def copy_partially(reader, writer):
        writer.write(reader.read(2))
        writer.flush()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "chown", raise_permission_error)
    monkeypatch.setattr(shutil, "copyfileobj", copy_partially)
    with pytest.raises(DataError, match="No space"):
        write_text(foreign_file, "new and longer content")
    assert foreign_file.read_text() == "old content"
