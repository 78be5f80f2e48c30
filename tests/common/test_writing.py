"""Writing files so that nothing is lost."""

import errno
import fcntl
import os
import sys
from pathlib import Path

import pytest

from bccheck.common.errors import BccheckError
from bccheck.common.writing import locked, replace_file
from tests.helpers import write


def failing(code):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    return fail


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def is_locked(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def test_a_file_is_made_or_replaced_and_keeps_its_mode_and_its_links():
    write({"old": "longer text"})
    os.chmod("old", 0o741)
    os.symlink("old", "link")
    replace_file("link", b"a")
    replace_file("new", b"b")
    assert contents() == {"old": b"a", "link": b"a", "new": b"b"}
    assert (os.stat("old").st_mode & 0o777, os.readlink("link")) == (0o741, "old")


def test_the_group_is_kept_even_where_the_owner_cannot_be(monkeypatch):
    def chown(path, owner, group):
        given.append((Path(path).read_bytes(), owner, group))
        if owner != -1:
            raise PermissionError

    write({"a": "old"})
    status, given = os.stat("a"), []
    monkeypatch.setattr(os, "chown", chown)
    replace_file("a", b"new")
    assert given == [(b"new", -1, status.st_gid), (b"new", status.st_uid, -1)]
    assert contents() == {"a": b"new"}


def test_windows_has_no_owners_to_keep(monkeypatch):
    write({"a": "old"})
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.delattr(os, "chown")
        replace_file("a", b"new")
    assert contents() == {"a": b"new"}


@pytest.mark.parametrize(
    ("function", "stand_in", "cause"),
    [
        ("fsync", failing(errno.ENOSPC), "No space left on device"),
        (
            "access",
            lambda path, mode: (path, mode) != (os.path.realpath("a"), os.W_OK),
            "Permission denied",
        ),
    ],
)
def test_a_failure_leaves_the_old_file_whole(monkeypatch, function, stand_in, cause):
    write({"a": "old"})
    monkeypatch.setattr(os, function, stand_in)
    with pytest.raises(BccheckError, match=f"^a: cannot be written: {cause}$"):
        replace_file("a", b"new")
    assert contents() == {"a": b"old"}


@pytest.mark.parametrize(("name", "written"), [("stdout", ("ab", "")), ("stderr", ("", "ab"))])
def test_a_standard_stream_stays_open(capfd, name, written):
    replace_file(f"/dev/{name}", b"a")
    replace_file(f"/dev/{name}", b"b")
    assert capfd.readouterr() == written


@pytest.mark.parametrize("descriptor", [1, 2])
def test_the_log_that_a_standard_stream_goes_to_is_not_replaced(descriptor):
    write({"log": "a"})
    original = os.dup(descriptor)
    try:
        with open("log", "ab") as log:
            os.dup2(log.fileno(), descriptor)
        replace_file("log", b"b")
    finally:
        os.dup2(original, descriptor)
        os.close(original)
    assert contents() == {"log": b"ab"}


def test_a_file_that_is_named_by_its_descriptor_is_appended_to():
    write({"log": "a"})
    with open("log", "ab") as log:
        replace_file(f"/dev/fd/{log.fileno()}", b"b")
    assert contents() == {"log": b"ab"}


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        replace_file("pipe", b"a")
        assert reader.read() == b"a"


def test_the_lock_is_on_the_folder_of_the_real_file_and_ends_with_an_error():
    write({"real/a": ""})
    os.symlink("real/a", "link")
    with pytest.raises(KeyError), locked("link"):
        assert (is_locked("real"), is_locked(".")) == (True, False)
        raise KeyError
    assert not is_locked("real")


def test_a_file_system_without_locks_is_no_obstacle(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    with locked("a"):
        replace_file("a", b"new")
    assert contents() == {"a": b"new"}


def test_a_folder_that_is_missing_cannot_be_locked():
    message = "^no/a: cannot be written: No such file or directory$"
    with pytest.raises(BccheckError, match=message), locked("no/a"):
        pass


def test_on_windows_a_run_waits_until_the_lock_file_is_gone(monkeypatch):
    write({"a.lock": "held"})
    waits = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "O_TEMPORARY", os.O_CLOEXEC, raising=False)
        patch.setattr("time.sleep", lambda seconds: waits.append(seconds) or os.unlink("a.lock"))
        with locked("a"):
            pass
    assert (waits, contents()) == ([0.05], {"a.lock": b""})
