"""Meta functions, decompositions and lowerings are held to the schema as Python kernels are."""

import pytest

from tests.helpers import commit, library, write

SCAN = "- func: demo::scan(Tensor x, int step) -> Tensor\n"
OUT = "- func: demo::scan.out(Tensor x, int step, *, Tensor(a!) y) -> Tensor(a!)\n"
HEAD = """import functools, torch
from torch._decomp import register_decomposition
from torch._inductor import lowering as L
from torch._meta_registrations import register_meta
from torch._prims_common.wrappers import out_wrapper, elementwise_type_promotion_wrapper
demo = torch.ops.demo
"""


def levels(cli, *arguments):
    findings = cli(*arguments, "--format", "json").json["findings"]
    return [each["level"] for each in findings if each["rule"] == "python-kernel-mismatch"]


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("@register_meta([demo.scan.default])\ndef f({}): ...", "fake"),
        ("@register_meta(demo.scan)\ndef f({}): ...", "fake"),
        ("@register_meta(demo.scan.out)\n@out_wrapper('y')\ndef f({}): ...", "fake"),
        (
            "@register_decomposition(demo.scan)\n@out_wrapper(pass_is_out=True)\n"
            "@elementwise_type_promotion_wrapper(kind=1)\ndef f({}, *, is_out): ...",
            "decomposition",
        ),
        ("def f({}): ...\nL.register_lowering(demo.scan)(f)", "decomposition"),
        ("def all():\n @L.register_lowering(demo.scan)\n def f({}): ...", "decomposition"),
        (
            "mine = functools.partial(register_decomposition, registry=dict())\n"
            "@mine(demo.scan)\ndef f({}): ...",
            "decomposition",
        ),
        ("@demo.scan.default.py_impl(torch._C.DispatchKey.CPU)\ndef f({}): ...", "kernel"),
        (
            "def f({}): ...\nlib = torch.library.Library('demo', 'IMPL', 'Meta')\n"
            "for op, fn in {{demo.scan.default: f}}.items(): lib.impl(op, fn)",
            "fake",
        ),
    ],
)
def test_a_registered_function(cli, source, kind):
    write({"ops.yaml": SCAN + OUT, "rules.py": HEAD + source.format("x, step")})
    assert levels(cli, "lint", ".") == []
    uses = cli("uses", ".", "--format", "json").json["uses"]
    assert [(use["kind"], use["checked"]) for use in uses if use["kind"] != "lookup"] == [
        (kind, True)
    ]
    write({"rules.py": HEAD + source.format("x")})
    assert levels(cli, "lint", ".") == ["error"]


@pytest.mark.parametrize(("result", "expected"), [("x, 1", []), ("x, x, x", ["error"]), ("x", [])])
def test_the_results_of_a_decomposition_are_only_counted(cli, result, expected):
    source = f"@register_decomposition(demo.scan)\ndef f(x, step): return {result}"
    write({"ops.yaml": SCAN.replace("-> Tensor", "-> (Tensor, Tensor)"), "rules.py": HEAD + source})
    assert levels(cli, "lint", ".") == expected


def test_a_function_for_a_mode_is_passed_other_things(cli):
    source = "@demo.scan.default.py_impl(Mode)\ndef f(mode, x, step): ..."
    write({"ops.yaml": SCAN, "rules.py": HEAD + source})
    assert levels(cli, "lint", ".") == []


def test_a_namesake_of_a_registry_gives_a_warning(cli):
    source = "from compiler import register_lowering\n@register_lowering(demo.scan)\ndef f(n): ..."
    write({"ops.yaml": SCAN, "rules.py": HEAD + source})
    assert levels(cli, "lint", ".") == ["warning"]


def test_a_table_that_other_files_fill(cli):
    table = """
        import torch
        SHAPES = {}
        def shape_of(op):
            def keep(fn):
                SHAPES[op] = fn
                return fn
            return keep
        def activate(lib):
            for op, fn in SHAPES.items():
                lib.impl(op, fn)
    """
    shapes = "import torch\nfrom table import shape_of\n"
    shapes += "@shape_of(torch.ops.demo.scan.default)\ndef f(x): ..."
    write({"ops.yaml": SCAN, "table.py": table, "shapes.py": shapes})
    assert levels(cli, "lint", ".") == ["error"]
    write({"table.py": table.replace("impl(op, fn)", "impl(op, adapted(fn))")})
    assert levels(cli, "lint", ".") == []


def test_the_gate_keeps_each_overload_that_a_function_fitted(cli, repository):
    schemas = SCAN + SCAN.replace("scan(", "scan.dim(").replace("step", "step, int dim")
    schemas += SCAN.replace("scan(", "scan.far(").replace("step", "step, int a, int b")
    source = HEAD + "@L.register_lowering(demo.scan)\ndef f(x, step, dim=0): ..."
    commit({"ops.yaml": schemas, "rules.py": source})
    write({"ops.yaml": schemas.replace("int b", "int b, int c=0")})
    assert levels(cli, "check") == []
    write({"ops.yaml": schemas.replace("int dim", "int dim, int c=0")})
    assert (levels(cli, "check"), levels(cli, "lint", ".")) == (["error"], [])


@pytest.mark.parametrize(("argument", "is_warned"), [("scale", True), ("inplace", False)])
def test_a_new_argument_that_reaches_a_spare_parameter(report, repository, argument, is_warned):
    fake = '@torch.library.register_fake("demo::relu")\ndef relu(x, inplace=False): return x'
    commit({"ops.cpp": library("relu(Tensor x) -> Tensor"), "fakes.py": f"import torch\n{fake}"})
    write({"ops.cpp": library(f"relu(Tensor x, bool {argument}=False) -> Tensor")})
    found = [f for f in report().json["findings"] if f["rule"] == "python-kernel-mismatch"]
    message = "the parameter `inplace` of the fake `relu` is now passed `scale`"
    assert [(f["level"], f["message"][: len(message)]) for f in found] == (
        [("warning", message)] if is_warned else []
    )
