import os
import shutil

from click.testing import CliRunner

from bccheck.cli.add_release import add_release
from bccheck.index.selection import PACKAGED_YAML
from bccheck.releases import store
from tests.helpers import fake_torch, write


def test_all_releases_are_bundled_compactly():
    assert list(store.bundled().builds)[:17] == [f"2.{minor}" for minor in range(17)]
    assert os.path.getsize(store.PATH) < 1_000_000


def test_an_unknown_release_lists_the_known_ones(cli):
    result = cli("dump", "torch@1.9")
    assert result.code == 2
    assert "torch@2.0, torch@2.1, " in result.err


def test_history_marks_the_breaking_step(cli):
    (operator,) = cli("history", "torch.ops.aten.qr.default", "--format", "json").json["operators"]
    present, absent = operator["spans"]
    assert (present["releases"][-1], absent["schemas"]) == ("2.13", [])
    assert "BREAKING in 2.14 [operator-removed]" in cli("history", "qr").out


def test_history_suggests_near_names(cli):
    assert "did you mean `aten::cholesky`" in cli("history", "choleski").err


def test_adding_a_release_keeps_the_others(monkeypatch):
    shutil.copy(store.PATH, "store.gz")
    schemas = {"aten::f(Tensor x) -> ()": "yaml", "d::f() -> ()": "python", "d::g() -> ()": "cpp"}
    write({"site/torch/ops.py": 'import torch\ntorch.library.define("d::f", "() -> ()")'})
    write({f"site/{PACKAGED_YAML}": "- func: f(Tensor x) -> ()"})
    installed = '__version__, __file__ = "3.0.1", "site/torch/__init__.py"'
    monkeypatch.setenv("PYTHONPATH", fake_torch(schemas, installed))
    assert CliRunner().invoke(add_release, ["--store", "store.gz"]).exit_code == 0
    added = store.bundled(os.path.abspath("store.gz"))
    assert added.languages(added.bit("3.0")) == schemas
    assert added.languages(added.bit("3.0") - 1) == store.bundled().languages(-1)


def test_a_cpu_only_build_is_not_bundled(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", fake_torch(["d::f() -> ()"], "version = Namespace(cuda=None)"))
    assert "built without cuda" in CliRunner().invoke(add_release, ["--store", "s.gz"]).output
    assert not os.path.exists("s.gz")
