"""What is kept of the grammar between runs. `test_tables.py` has the cache in real processes."""

import lark
import pytest

from bccheck.common import cache_files, limits
from bccheck.schema import cached


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(cache_files, "_directory", str(tmp_path / "cache"))
    monkeypatch.setattr(cache_files, "_pending", {})
    return tmp_path / "cache"


def test_the_grammar_is_built_once_and_then_loaded(monkeypatch):
    built = cached.grammar.__wrapped__()
    monkeypatch.setattr(lark.Lark, "__init__", None)
    assert cached.grammar.__wrapped__().parse("int", start="type") == built.parse("int", "type")


def test_the_newest_pieces_are_kept_and_written_only_if_there_are_new_ones(monkeypatch, own_cache):
    monkeypatch.setattr(limits, "CACHED_PIECES", 2)
    cached.known.__wrapped__().update(a=1, b=2, c=3)
    cache_files.save_pending()
    assert cached.known.__wrapped__() == {"b": 2, "c": 3}
    (file,) = own_cache.iterdir()
    file.unlink()
    cache_files.save_pending()
    assert not file.exists()
