"""Backward functions, `setup_context` and `derivatives.yaml` are held to the schema."""

import pytest

from tests.helpers import commit, library, write

SCAN = "scan(Tensor x, int step) -> Tensor"
REGISTER = 'torch.library.register_autograd("demo::scan", backward, setup_context=keep)'
KEEP = "def keep(ctx, inputs, output): x, step = inputs"
BACKWARD = "def backward(ctx, grad): return grad, None"


def findings(cli, *arguments):
    found = cli(*arguments, "--format", "json").json["findings"]
    return [f"{each['level']} {each['rule']}: {each['message']}" for each in found]


def assert_only(found, expected):
    """`expected` is None, or the level and a part of the message of the one finding."""
    assert len(found) == (expected is not None), found
    if expected:
        assert found[0].startswith(f"{expected[0]} autograd-mismatch") and expected[1] in found[0]


@pytest.mark.parametrize(
    ("schema", "body", "expected"),
    [
        (SCAN, "return grad, None", None),
        (SCAN, "return (grad,) + (None,) * 1", None),
        (SCAN, "return grad, *[None] * 1", None),
        (SCAN, "return helper(grad)", None),
        (SCAN.replace("Tensor x", "Tensor(a!) x"), "return grad, None", ("error", "writes to `x`")),
        (SCAN, "return first + rest", None),
        (SCAN, "return grad * 2", ("error", "returns 1 gradient,")),
        (SCAN, "return (grad,) if ctx else None", None),
        (SCAN, "\n if ctx: return None\n return grad, None", ("error", "returns 1 gradient,")),
        (SCAN, "return grad, None, None", ("warning", "surplus")),
        (SCAN, "return grad, None, grad", ("error", "returns 3 gradients")),
        ("scan(Tensor[] x, int step) -> Tensor", "return grad, None, None", ("error", "3 grad")),
        ("scan(Tensor x, int step=1) -> Tensor[]", "return grad, None", ("error", "1 to 2")),
        ("scan(Tensor x, int step) -> (Tensor, Tensor)", "return grad, None", ("error", "takes 1")),
    ],
)
def test_a_backward(cli, schema, body, expected):
    python = ["import torch", KEEP, f"def backward(ctx, grad): {body}", REGISTER]
    write({"ops.cpp": library(schema), "ops.py": python})
    assert_only(findings(cli, "lint", "."), expected)


@pytest.mark.parametrize(
    ("schema", "keep", "expected"),
    [
        (SCAN, "(ctx, inputs, output): x, = inputs", ("error", "unpacks 1 input,")),
        (SCAN, "(ctx, inputs, output): x, *_ = inputs", None),
        (SCAN, "(ctx, inputs, output): a, b, c, *_ = inputs", ("error", "unpacks 3 inputs")),
        (SCAN, "(ctx, inputs, output): ctx.n = inputs[1]", None),
        (SCAN, "(ctx, inputs, output): ctx.n = inputs[2]", ("error", "unpacks 3 inputs")),
        (SCAN, "(ctx, inputs, output): ctx.n = len(inputs) > 2 and inputs[2]", None),
        (SCAN, "(ctx, inputs, output): inputs = inputs[:1]; x, = inputs", None),
        (SCAN, "(ctx, args, output): pass", ("error", "no parameter `inputs`")),
        (SCAN, "(ctx, inputs, output, more): pass", ("error", "requires `more`")),
        (SCAN.replace(")", ", *, int n)"), "(ctx, inputs, output): pass", ("error", "keyword_")),
        (SCAN.replace(")", ", *, int n)"), "(ctx, inputs, output, keyword_only_inputs): 0", None),
    ],
)
def test_a_setup(cli, schema, keep, expected):
    python = ["import torch", f"def keep{keep}", BACKWARD, REGISTER]
    write({"ops.cpp": library(schema), "ops.py": python})
    assert_only(findings(cli, "lint", "."), expected)


def test_the_advice_for_a_setup_is_not_about_gradients(cli):
    python = ["import torch", "def keep(ctx, inputs, output): x, = inputs", BACKWARD, REGISTER]
    write({"ops.cpp": library(SCAN), "ops.py": python})
    assert "unpack every input" in cli("lint", ".").out


def test_the_method_of_a_custom_op_in_another_file(cli):
    write(
        {
            "ops.py": """
                import torch
                def scan(x: torch.Tensor, step: int, mode: int) -> torch.Tensor: return x + 1
                op = torch.library.triton_op("demo::scan", mutates_args=())(scan)
            """,
            "grads.py": ["from ops import op", BACKWARD, "op.register_autograd(backward)"],
        }
    )
    assert_only(findings(cli, "lint", "."), ("error", "3 positional arguments"))


def test_a_backward_for_two_operators_may_take_a_path_for_each(cli):
    python = """
        import torch
        def backward(ctx, grad):
            if ctx.is_scan: return grad, None
            return grad, None, None
        for name in "scan", "fold":
            torch.library.register_autograd(f"demo::{name}", backward)
    """
    write({"ops.cpp": library(SCAN, "fold(Tensor x, int a, int b) -> Tensor"), "ops.py": python})
    assert findings(cli, "lint", ".") == []


def test_gradients_that_cannot_be_counted_are_listed(cli):
    python = ["import torch", KEEP, "def backward(ctx, grad): return helper(grad)", REGISTER]
    write({"ops.cpp": library(SCAN), "ops.py": python})
    uses = cli("uses", ".", "--format", "json").json["uses"]
    assert [(use["kind"], use["checked"]) for use in uses] == [("setup", True), ("backward", False)]


@pytest.mark.parametrize(
    ("forward", "more", "gradients", "is_wrong"),
    [
        ("ctx, x, step", "", "grad, None", False),
        ("ctx, x, step", "", "grad, None, None", False),
        ("ctx, x, step, mode", "", "grad, None", True),
        ("ctx, x, step, mode=0", "", "grad, None", False),
        ("ctx, x, step, mode=0", "    def run(x): return Scan.apply(x, 1, 2)", "grad, None", True),
        ("x, step", "    def setup_context(ctx, inputs, output): pass", "grad, None", False),
        ("x, step, mode=0", "    def setup_context(ctx, inputs, output): pass", "grad, None", True),
    ],
)
def test_a_function_around_an_operator(cli, forward, more, gradients, is_wrong):
    python = [
        "import torch",
        "class Scan(torch.autograd.Function):",
        f"    def forward({forward}): return torch.ops.demo.scan(x, step)",
        f"    def backward(ctx, grad): return {gradients}",
        more,
    ]
    write({"ops.cpp": library(SCAN), "ops.py": python})
    assert_only(findings(cli, "lint", "."), ("error", "`Scan.backward`") if is_wrong else None)


@pytest.mark.parametrize(
    "registration",
    [
        'register_autograd("demo::scan", lambda ctx, grad: (grad, None))',
        'register_vmap("demo::scan", batched)',
        'register_autocast("demo::scan", "cuda", torch.half)',
        'register_torch_dispatch("demo::scan", Mode, handler)',
    ],
)
def test_a_removal_leaves_a_transform_behind(cli, repository, registration):
    kept = "kept(Tensor x) -> Tensor"
    commit(
        {"ops.cpp": library(SCAN, kept), "ops.py": f"import torch\ntorch.library.{registration}"}
    )
    write({"ops.cpp": library(kept)})
    (found,) = findings(cli, "check", "--internal", "*")
    assert found.startswith("error user-left-behind")


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        ("scan(Tensor self, int step=1) -> Tensor", None),
        ("scan.out(Tensor self, int step=1, *, Tensor(a!) out) -> Tensor(a!)", None),
        ("scan(Tensor self, int step) -> Tensor", ("error", "spells another schema")),
        ("scan(Tensor self,  int step=1) -> Tensor", ("error", "letter for letter")),
        ("scan(Tensor self, int step=1) -> (Tensor)", ("error", "letter for letter")),
        ("scan(Tensor self, int) -> Tensor", ("error", "does not parse")),
        ("sweep(Tensor self) -> Tensor", ("error", "not declared")),
    ],
)
def test_a_derivative(cli, spelled, expected):
    native = "- func: scan(Tensor self, int step=1) -> Tensor\n  autogen: scan.out\n"
    native += "  dispatch:\n    CPU: scan\n"
    derivative = f"- name: {spelled}\n  self: grad\n"
    write({"native_functions.yaml": native, "derivatives.yaml": derivative})
    assert_only(findings(cli, "lint", "."), expected)


def test_a_formula_is_for_an_argument_or_a_result(cli):
    schema = "scan(Tensor self, Tensor other) -> (Tensor values, Tensor)"
    entry = f"- name: {schema}\n  self, other: f()\n  values: g()\n  result1: g()\n"
    write({"native_functions.yaml": f"- func: {schema}", "derivatives.yaml": entry})
    assert findings(cli, "lint", ".") == []
    write({"derivatives.yaml": entry.replace("self, other:", "self, weight:")})
    assert_only(findings(cli, "lint", "."), ("error", "a formula for `weight`"))


CUSTOM_OP = """import torch
@torch.library.custom_op("demo::scan", mutates_args=())
def scan(x: torch.Tensor, step: int) -> torch.Tensor: return x + step
"""


@pytest.mark.parametrize(
    ("registration", "before", "after", "expected"),
    [
        ("register_autograd(backward)", "scan", "sweep", ["warning user-left-behind"]),
        ("register_vmap(backward)", "scan", "sweep", ["warning user-left-behind"]),
        ("register_autocast('cpu', None)", "scan", "sweep", ["warning user-left-behind"]),
        ("register_autocast('cpu', None)", "int)", "int, n: int)", []),
        (
            "register_autograd(backward, setup_context=keep)",
            "x: torch.Tensor, step: int",
            "step: int, x: torch.Tensor",
            ["warning call-rebound"],
        ),
    ],
)
def test_an_internal_custom_op_changes(cli, repository, registration, before, after, expected):
    uses = ["from ops import scan", KEEP, BACKWARD, f"scan.{registration}"]
    commit({"ops.py": CUSTOM_OP, "uses.py": uses})
    write({"ops.py": CUSTOM_OP.replace(before, after)})
    found = findings(cli, "check", "--internal", "*")
    assert [each.partition(":")[0] for each in found] == expected
