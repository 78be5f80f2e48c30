"""Finding and reading files, and the wording of errors."""

import io
import ntpath
import os
from types import SimpleNamespace

import pytest

from bccheck.common import files, limits
from bccheck.common.errors import BccheckError, counted, did_you_mean
from tests.helpers import write

MIB = 2**20


def error_of(read, *arguments):
    with pytest.raises(BccheckError) as caught:
        read(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((0, "file"), "0 files"),
        ((1, "entry", "entries"), "1 entry"),
        ((2000, "entry", "entries"), "2,000 entries"),
    ],
)
def test_counting(arguments, text):
    assert counted(*arguments) == text


def test_at_most_three_near_words_are_offered():
    known = iter(["lint123", "lint1", "check", "lint12", "lint1234"])
    assert did_you_mean("lint", known) == "; did you mean `lint1` or `lint12` or `lint123`?"
    assert did_you_mean("lint", ["check"]) == ""


@pytest.mark.parametrize("size", [0, 1, 2 * MIB])
def test_an_input_may_reach_the_limit(monkeypatch, size):
    monkeypatch.setattr(limits, "INPUT_BYTES", 2 * MIB)
    write({"a": bytes(size)})
    assert files.read_file("a") == files.read_stream(io.BytesIO(bytes(size)), "a") == bytes(size)


def test_an_input_may_not_pass_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "INPUT_BYTES", 2 * MIB)
    write({"a": bytes(2 * MIB + 1)})
    assert error_of(files.read_file, "a") == "a: larger than the limit of 2 MiB"


def test_a_pipe_has_no_size_and_is_held_to_the_limit_too(monkeypatch):
    monkeypatch.setattr(limits, "INPUT_BYTES", 3)
    reading, writing = os.pipe()
    os.write(writing, b"four")
    os.close(writing)
    assert "larger than the limit" in error_of(files.read_file, f"/dev/fd/{reading}")
    os.close(reading)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("old.tx", "no such file or directory; did you mean `old.txt`?"),
        ("dumps/new.tx", "no such file or directory; did you mean `new.txt`?"),
        ("nowhere/old.tx", "no such file or directory"),
        ("link", "is a link to gone, which does not exist"),
        ("dumps", "cannot be read: Is a directory"),
    ],
)
def test_why_a_file_cannot_be_read(path, cause):
    write({"old.txt": "", "dumps/new.txt": ""})
    os.symlink("gone", "link")
    assert error_of(files.read_file, path) == f"{path}: {cause}"


@pytest.mark.parametrize(
    ("name", "start", "found"),
    [
        ("near", "top/a/b", "top/a/near"),
        ("near", "top", "top/near"),
        ("link", "top/a", "top/link"),
        ("outside", "top/a", None),
        ("outside", ".", "outside"),
        ("a name that no folder has", ".", None),
    ],
)
def test_the_search_upward_ends_at_the_top_of_a_repository(name, start, found):
    write(dict.fromkeys(["outside", "top/.git", "top/near", "top/a/near", "top/a/b/c"], ""))
    os.symlink("gone", "top/link")
    assert files.find_upward(name, start) == found


@pytest.mark.parametrize(("folder", "top"), [("top", "."), ("top/a/b", "../.."), (".", None)])
def test_the_top_of_a_repository(monkeypatch, folder, top):
    write({"top/.git/HEAD": "", "top/a/b/c": ""})
    monkeypatch.chdir(folder)
    assert files.repository_top() == top


@pytest.mark.parametrize(
    ("path", "inside"),
    [("a/b/c", "b/c"), ("a", ""), ("a/..b", "..b"), ("ab/c", None), (".", None)],
)
def test_a_path_inside_a_folder(path, inside):
    assert files.path_inside(path, "a") == inside


def test_paths_on_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "os", SimpleNamespace(path=ntpath, sep="\\"))
        assert files.path_inside(r"C:\a\b\c", r"C:\a") == "b/c"
        assert files.path_inside(r"D:\a\b", r"C:\a") is None
        assert files.as_typed(r"Z:\a\..\b") == r"Z:\b"
