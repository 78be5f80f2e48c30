"""Which files are read for an operator that another module offers."""

import pytest

from bccheck.index.tree_files import TreeFiles
from tests.helpers import library, write

TREE = {
    "ops.cpp": library("turn(Tensor x) -> Tensor"),
    "acme/__init__.py": "",
    "acme/kernels/__init__.py": "from . import rope",
    "acme/kernels/rope.py": "import torch\nrope = torch.ops.demo.turn",
}


@pytest.mark.parametrize(
    "caller",
    [
        "import acme\nacme.kernels.rope.rope(x, 1)",
        "from acme.kernels import rope\nrope.rope(x, 1)",
        "from acme.kernels.rope import rope\nrope(x, 1)",
    ],
)
def test_an_alias_with_the_name_of_its_module_is_followed(cli, caller):
    write(TREE | {"model.py": caller})
    assert "model.py:2" in cli("lint", ".").out


@pytest.mark.parametrize(
    "text",
    ["def f(rope): return rope", "import torch\nALL = (torch.ops.aten.abs, torch.ops.aten.neg)"],
)
def test_a_namesake_and_a_table_are_not_read(cli, monkeypatch, text):
    paths, read = [], TreeFiles.read
    monkeypatch.setattr(TreeFiles, "read", lambda *given: paths.append(given[1]) or read(*given))
    write(TREE | {"model.py": text})
    assert cli("lint", ".").code == 0
    assert "acme/kernels/rope.py" in paths
    assert "model.py" not in paths
