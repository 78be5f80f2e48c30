"""The private cache, which may fail in any way but must never give wrong bytes."""

import os
import sys
import zlib
from pathlib import Path

import pytest

from bccheck.common import cache_files, limits
from tests.helpers import write

OWN = [f"pieces-{digit * 16}" for digit in "0123"]


@pytest.fixture(autouse=True)
def folder():
    cache_files.keep_in("deep/cache")
    yield Path("deep/cache")
    cache_files.keep_in(None)


def test_what_is_stored_is_private_and_can_be_loaded(folder):
    assert cache_files.load("a") is None
    cache_files.store("a", b"old")
    cache_files.store("a", b"payload")
    assert cache_files.load("a") == b"payload"
    assert os.listdir(folder) == ["a"]
    assert (folder / "a").read_bytes() == zlib.crc32(b"payload").to_bytes(4, "big") + b"payload"
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / "a")] == [0o700, 0o600]


@pytest.mark.parametrize("directory", [None, "file", "file/cache", "shared"])
def test_without_a_private_folder_nothing_is_kept(directory):
    write({"file": "", "shared/other": ""})
    os.chmod("shared", 0o777)
    cache_files.keep_in(directory)
    cache_files.store("a", b"payload")
    assert (cache_files.private_folder(directory), cache_files.load("a")) == (None, None)
    assert list(Path().rglob("a*")) == []


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b""])
def test_a_damaged_file_is_a_miss(folder, damage):
    cache_files.store("a", b"payload")
    (folder / "a").write_bytes(damage((folder / "a").read_bytes()))
    assert cache_files.load("a") is None


@pytest.mark.parametrize(("mode", "data"), [(0o755, b"x"), (0o620, None), (0o602, None)])
def test_a_file_that_others_may_write_is_not_read(mode, data):
    write({"a": b"x"})
    os.chmod("a", mode)
    assert cache_files.read_private("a") == data


def test_another_users_file_is_not_read_where_there_are_users(monkeypatch):
    cache_files.store("a", b"x")
    status = os.stat("deep/cache/a")
    monkeypatch.setattr(os, "geteuid", lambda: status.st_uid + 1)
    assert cache_files.is_private(status) is False
    monkeypatch.delattr(os, "geteuid")
    assert cache_files.is_private(status) is True


def test_the_limits_on_one_file(monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 21)
    cache_files.store("a", bytes(10))
    cache_files.store("b", bytes(11))
    assert (cache_files.load("a"), cache_files.load("b")) == (bytes(10), None)
    monkeypatch.setattr(limits, "CACHE_BYTES", 14)
    assert cache_files.load("a") == bytes(10)
    monkeypatch.setattr(limits, "CACHE_BYTES", 13)
    assert cache_files.load("a") is None


def test_a_failure_to_store_leaves_nothing_behind(folder):
    write({folder / "a/inside": "", folder / f"b.{os.getpid()}": "left by a crash"})
    os.chmod(folder, 0o700)
    for name in ("a", "b", "no/such/folder"):
        cache_files.store(name, b"payload")
    assert os.listdir(folder) == ["a"]


def test_what_is_pending_is_saved_once_and_only_if_it_is_new(folder):
    cache_files.store_later("a", lambda: b"replaced")
    cache_files.store_later("a", [b"once"].pop)
    cache_files.store_later("b", lambda: None)
    assert cache_files.load("a") is None
    cache_files.save_pending()
    cache_files.save_pending()
    assert (cache_files.load("a"), (folder / "b").exists()) == (b"once", False)


@pytest.mark.parametrize(
    ("limit", "value", "kept"),
    [("CACHE_FILES", 3, [0, 2, 3]), ("CACHE_BYTES", 30, [0, 2, 3]), ("CACHE_BYTES", 29, [0, 3])],
)
def test_storing_drops_the_oldest_of_our_own_files(folder, monkeypatch, limit, value, kept):
    for name, age in {OWN[0]: 1, OWN[1]: 3, OWN[2]: 2, "notes.txt": 4}.items():
        cache_files.store(name, bytes(6))
        os.utime(folder / name, (100 - age, 100 - age))
    monkeypatch.setattr(limits, limit, value)
    cache_files.store(OWN[3], bytes(6))
    assert sorted(os.listdir(folder)) == ["notes.txt", *(OWN[index] for index in kept)]


def test_a_stamp_changes_with_the_code_and_with_python(monkeypatch):
    def stamp(files, time=1):
        write(files)
        for name in files:
            os.utime(name, (time, time))
        cache_files.stamp_of.cache_clear()
        return cache_files.stamp_of("code")

    stamps = [
        stamp({"code/a.py": ""}),
        stamp({"code/a.py": "longer"}),
        stamp({"code/a.py": "longer"}, time=2),
        stamp({"code/inner/\udcff.py": ""}),
    ]
    assert stamp({"code/__pycache__/a.pyc": ""}) == stamps[-1]
    monkeypatch.setattr(sys, "version", "another")
    assert len({*stamps, stamp({})}) == 5
    assert {len(bytes.fromhex(each)) for each in stamps} == {8}
