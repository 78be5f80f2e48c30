"""`check` fails on the mismatches that a change made, and on no others."""

from pathlib import Path

import pytest

from tests.helpers import library, write

ONE, TWO = "scan(Tensor x) -> Tensor", "scan(Tensor x, int step) -> Tensor"
THREE = "scan(Tensor x, int step, bool exact) -> Tensor"
SWAPPED = "scan(Tensor x, bool exact, int step) -> Tensor"
KEPT = "kept(Tensor x) -> Tensor"
INTERNAL = ("--internal", "*")


def fake(parameters):
    return f'@torch.library.register_fake("demo::scan")\ndef scan({parameters}): return x'


@pytest.fixture
def gate(report):
    def run(old, new, *options):
        for side, (schema, python) in (("old", old), ("new", new)):
            files = {
                "ops.cpp": library(KEPT, *filter(None, [schema])),
                "use.py": f"import torch\n{python}",
            }
            write({f"{side}/{name}": text for name, text in files.items()})
        findings = report("old", "new", *options).json["findings"]
        return [
            f"{each['level']} {each['rule']}"
            for each in findings
            if each["level"] != "info" and not each["allowed"]
        ]

    return run


MISMATCH = ["error python-kernel-mismatch"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ((ONE, fake("x")), (TWO, fake("x, step")), []),
        ((ONE, fake("x")), (TWO, fake("x")), MISMATCH),
        ((TWO, fake("x, step")), (TWO, fake("x")), MISMATCH),
        ((TWO, ""), (TWO, fake("x")), MISMATCH),
        ((TWO, fake("x")), (TWO, "\n\n" + fake("x")), []),
        ((THREE, fake("x")), (THREE, fake("x, step")), []),
        ((TWO, fake("x")), (THREE, fake("x")), []),
        ((TWO, fake("x, *, step")), (ONE, fake("x, *, step")), MISMATCH),
        ((ONE, fake("x")), (None, fake("x")), ["error user-left-behind"]),
        ((ONE, fake("x")), (None, ""), []),
        ((THREE, fake("x, step, exact")), (SWAPPED, fake("x, exact, step")), []),
        (
            (THREE, fake("x, step, exact")),
            (SWAPPED, fake("x, step, exact")),
            ["warning call-rebound"],
        ),
    ],
)
def test_an_internal_operator_and_its_fake(gate, old, new, expected):
    assert gate(old, new, *INTERNAL) == expected


@pytest.mark.parametrize(
    ("python", "expected"),
    [
        ("def run(x): torch.ops.demo.scan(x, 2)", ["error call-rebound"]),
        ("def run(x): torch.ops.demo.scan(x, step=2)", []),
        ("def run(x): torch.ops.demo.scan(*x)", ["warning use-unchecked"]),
        ("TABLE = [torch.ops.demo.scan]", ["warning call-rebound"]),
        ("scan = torch.ops.demo.scan.default", []),
    ],
)
def test_an_unedited_call_of_an_internal_operator(gate, python, expected):
    old = "scan(Tensor x, int step=1) -> Tensor"
    new = "scan(Tensor x, int start=0, int step=1) -> Tensor"
    assert gate((old, python), (new, python), *INTERNAL) == expected


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [("int64_t a, int64_t b", ["call-rebound"]), ("int64_t b, int64_t a", [])],
)
def test_a_cpp_kernel_gets_an_internal_operators_keywords_by_position(report, parameters, expected):
    def source(arguments, parameters):
        kernel = (
            f'void f({parameters}) {{}}\nTORCH_LIBRARY_IMPL(demo, CPU, m) {{ m.impl("f", &f); }}'
        )
        return library(f"f(*, {arguments}) -> ()") + kernel

    write({"old/a.cpp": source("int a, int b", "int64_t a, int64_t b")})
    write({"new/a.cpp": source("int b, int a", parameters)})
    assert [rule for rule, _ in report("old", "new", *INTERNAL).found] == expected


def test_only_the_operators_that_are_named_are_internal(gate):
    sides = (ONE, ""), (TWO, "")
    assert gate(*sides, "--internal", "demo::sc*") == []
    assert gate(*sides, "--internal", "other::*") == ["error required-argument-added"]


def test_accepting_a_break_does_not_accept_the_user_left_behind(gate, cli):
    sides = (ONE, fake("x")), (TWO, fake("x"))
    assert len(gate(*sides)) == 2
    write({"a.yaml": "version: 1\nallow:\n- {op: demo::scan, reason: planned}"})
    assert gate(*sides, "--allowlist", "a.yaml") == MISMATCH
    entry = "{op: demo::scan, rule: python-kernel-mismatch, reason: next}"
    write({"a.yaml": f"version: 1\nallow:\n- {entry}"})
    assert gate(*sides, "--allowlist", "a.yaml", *INTERNAL) == []


def test_the_profile_and_the_namespace_apply(gate):
    sides = (TWO, fake("x, step")), (TWO, fake("x"))
    assert gate(*sides, "--profile", "torch") == ["warning python-kernel-mismatch"]
    write({f"{side}/more.cpp": library(ONE, namespace="other") for side in ("old", "new")})
    assert gate(*sides, "--namespace", "other") == []


def test_init_offers_private_namespaces_and_names(cli, repository):
    write({"a.cpp": library(ONE, namespace="_C"), "b.cpp": library(ONE, "_" + TWO)})
    cli("init")
    assert '# internal:\n#   - "_C::*"\n#   - "demo::_*"\n' in Path("bccheck.yaml").read_text()
