"""An operator that is reached through another object is still a use of it."""

import pytest

from tests.commands.test_uses import SCAN, block, rules
from tests.helpers import commit, write

CUSTOM_OP = """import torch
@torch.library.custom_op("demo::scan", mutates_args=())
def scan(x: torch.Tensor{}) -> torch.Tensor: return x + 1
"""
BYPASS = """
class Bypass:
    def __init__(self, op, fn): self.op, self.fn = op, fn
    def __call__(self, *args, **kwargs):
        if torch.compiler.is_compiling(): return self.op(*args, **kwargs)
        return self.fn(*args, **kwargs)
def plain(x): ...
quick = Bypass(scan, plain)
def run(x): return quick(x)
"""
IN_A_FACTORY = """
def make(rank):
    table = {1: scan}
    class Layer:
        def run(x): return table[rank](x)
"""


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (BYPASS, "error call-mismatch"),
        (IN_A_FACTORY, "error call-mismatch"),
        ("def run(x): return checkpoint(scan, x)", "warning call-rebound"),
    ],
)
def test_the_gate_finds_an_indirect_call(cli, repository, use, expected):
    commit({"ops.py": CUSTOM_OP.format("") + use})
    write({"ops.py": CUSTOM_OP.format(", step: int") + use})
    assert expected in rules(cli, "check", "--internal", "*")


@pytest.mark.parametrize(
    "source",
    [
        "def run(x, y=None, op=demo.scan): return op(x, 1) if y is None else op(x, 1, y)",
        """
class Layer:
    def __init__(self, key):
        self.key, self.op = key, demo.scan if key.shape.is_flat() else demo.fold
    def run(self, x):
        key_shape = self.key.shape
        if key_shape == FLAT: return self.op(x, 1)
        return self.op(x)
""",
        "def run(x): return helper(demo, x)",
        "@made_elsewhere().register_fake\ndef fake(x): ...",
    ],
)
def test_a_use_whose_operator_cannot_be_told_is_listed(cli, source):
    python = f"import torch\ndemo = torch.ops.demo\n{source}"
    write({"ops.cpp": block(SCAN, "fold(Tensor x) -> Tensor"), "a.py": python})
    report = cli("lint", ".", "--format", "json").json
    assert report["findings"] == [] and report["summary"]["uses_unchecked"] > 0


def test_a_typed_look_up_is_held_to_the_schema(cli):
    call = 'auto op = d.findSchemaOrThrow("demo::scan", "").typed<at::Tensor({})>();'
    write({"ops.cpp": block(SCAN), "call.cpp": call.format("const at::Tensor&, int64_t")})
    assert rules(cli, "lint", ".") == []
    write({"call.cpp": call.format("const at::Tensor&")})
    assert rules(cli, "lint", ".") == ["error cpp-kernel-mismatch"]


def test_the_gate_lists_a_caller_that_cannot_be_read(cli, repository):
    commit({"ops.cpp": block(SCAN), "a.py": "import torch\ntorch.ops.demo.scan(x, 1) if"})
    write({"ops.cpp": block(SCAN.replace("step", "step, int n=0"))})
    assert cli("check", "--fail-on-unknown").code == 1


def test_new_returns_under_an_unedited_call(cli, repository):
    commit({"ops.cpp": block(SCAN), "a.py": "import torch\ntorch.ops.demo.scan(x, 1).sum()"})
    write({"ops.cpp": block(SCAN.replace("-> Tensor", "-> (Tensor, Tensor)"))})
    assert rules(cli, "check", "--internal", "*") == ["warning call-rebound"]


def test_used_by_passes_an_adapted_call_through_an_alias_in_another_module(cli):
    write(
        {
            "old.txt": "demo::scan(Tensor x) -> Tensor",
            "new.txt": f"demo::{SCAN}",
            "user/a.py": "import torch\nop = torch.ops.demo.scan",
            "user/b.py": "from a import op\ndef run(x): return op(x, 1)",
        }
    )
    assert cli("check", "old.txt", "new.txt", "--used-by", "user").code == 0
