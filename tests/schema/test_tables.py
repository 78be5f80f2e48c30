import os
import pickle
import zlib
from pathlib import Path

import pytest

from tests.helpers import spawn

SCHEMA = "d::f(int x=1) -> ()\n"


@pytest.fixture(params=["grammar", "pieces"])
def cached(monkeypatch, request):
    """One file of the cache, with the other one gone so that it is needed."""
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    assert dumped() == SCHEMA
    grammar, pieces = sorted(Path("cache/bccheck").iterdir())
    file, other = (grammar, pieces) if request.param == "grammar" else (pieces, grammar)
    other.unlink()
    return file


def dumped():
    done = spawn("dump", "-", input=SCHEMA)
    return done.stdout + done.stderr


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


def plant(file):
    payload = pickle.dumps(Planted())
    file.write_bytes(zlib.crc32(payload).to_bytes(4, "big") + payload)


def test_a_damaged_cache_is_rebuilt(cached):
    whole = cached.read_bytes()
    cached.write_bytes(whole[:50])
    assert dumped() == SCHEMA
    assert cached.stat().st_size > 50


def test_a_cache_that_cannot_be_written_changes_nothing(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("file"))
    assert dumped() == SCHEMA


@pytest.mark.parametrize("opened", ["file", "folder", "nothing"])
def test_only_a_private_cache_is_loaded(cached, opened):
    plant(cached)
    if opened != "nothing":
        (cached if opened == "file" else cached.parent).chmod(0o777)
    assert dumped() == SCHEMA
    assert os.path.exists("planted") == (opened == "nothing")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_cache_is_not_loaded(cached):
    plant(cached)
    os.chown(cached, 12345, 12345)
    assert dumped() == SCHEMA
    assert not os.path.exists("planted")


def test_known_types_and_defaults_need_no_grammar(cached):
    dumped()
    done = spawn("dump", "-", input=SCHEMA, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.stdout, "lark" in done.stderr) == (SCHEMA, False)
