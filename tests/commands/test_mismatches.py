"""Which mismatches are a change's fault, and which uses the gate counts."""

import pytest

import bccheck
from tests.commands.helpers import verdict
from tests.helpers import library, write

ONE, TWO, THREE = "f(int a) -> int", "f(int a, int b) -> int", "f(int a, int b, int c) -> int"


def gate(old, new, **options):
    """Each side is its schemas, then its lines of Python."""
    for side, (schemas, *lines) in ("a", old), ("b", new):
        source = library("kept() -> int", *filter(None, schemas.split(";")))
        write({f"{side}/o.cpp": source.replace("_FRAGMENT", "")})
        write({f"{side}/u.py": ["import torch", "demo = torch.ops.demo", *lines]})
    return bccheck.check("a", "b", **{"internal": "*", **options})


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ([ONE, "demo.f()"], [ONE, "", "demo.f()"], []),
        ([ONE, "demo.f()"], [ONE, "demo.f(1, 2)"], []),
        ([ONE, "demo.f()"], [ONE, "demo.f(1, 2)", "demo.f()"], [("call-mismatch", 3)]),
        ([ONE, "demo.f(1)"], [ONE, "demo.f(1, 2)"], [("call-mismatch", 3)]),
        ([f"{ONE};g(int a) -> int", "demo.g()"],
         [f"{ONE};g(int a) -> int", "demo.f()", "demo.g(1)"], [("call-mismatch", 3)]),
        # It was wrong, and is wrong in the same way.
        ([ONE, "demo.f(1, 2, 3)"], [TWO, "demo.f(1, 2, 3)"], []),
        ([TWO, "demo.f(1)"], [THREE, "demo.f(1)"], []),
        # It was wrong, but is now wrong in another way.
        ([ONE, "demo.f(1, 2)"], [THREE, "demo.f(1, 2)"], [("call-mismatch", 3)]),
        ([ONE, "demo.f(1)"], ["", "demo.f(1)"], [("user-left-behind", 3)]),
        ([ONE, "demo.f(1)"], ["", "demo.f(1)", "demo.g()"],
         [("user-left-behind", 3), ("operator-missing", 4)]),
        ([ONE, "demo.f(1, *x)"], [TWO, "demo.f(1, *x)"], [("use-unchecked", 3)]),
        ([TWO, "demo.f(1, 2, *x)"], [ONE, "demo.f(1, 2, *x)"], [("call-mismatch", 3)]),
        ([ONE], [f"{ONE};log(Tensor x) -> ()"], []),
    ],
)  # fmt: skip
def test_only_what_the_change_made_wrong_is_reported(old, new, found):
    assert [(each.rule, each.location.line) for each in gate(old, new).findings] == found


@pytest.mark.parametrize(("profile", "level"), [("standard", "error"), ("torch", "warning")])
def test_a_new_lint_error_counts_as_a_mismatch(profile, level):
    fresh = f"{ONE};g(int a) -> int;g(int b) -> int"
    assert verdict(gate([ONE], [fresh], profile=profile)) == f"{level} declared-twice"


def test_only_the_uses_of_what_changed_are_counted():
    uses = [
        *("demo.f(1)", "demo.f(a=1)", "demo.f(*x)", "demo.kept()", "demo.new()"),
        *("getattr(demo, name)()", "@made_elsewhere().register_fake\ndef k(x): ..."),
    ]
    old, new = f"{ONE};new() -> int", "f(int a, int b=1) -> int;new() -> int"
    assert gate([ONE, *uses], [new, *uses]).summary[-2:] == (2, 3)
    assert gate([ONE], [old, *uses], forward="warn").summary[-2:] == (0, 0)


def test_a_namespace_narrows_the_uses_too():
    for side, call in ("a", "f(1)"), ("b", "f()"):
        write({f"{side}/{name}.cpp": library(ONE, namespace=name) for name in "de"})
        write({f"{side}/u.py": ["import torch", f"torch.ops.d.{call}", f"torch.ops.e.{call}"]})
    assert [each.op for each in bccheck.check("a", "b", namespaces="e").findings] == ["e::f"]


def test_the_gate_reads_no_file_that_uses_only_what_stayed(parsed):
    for side, schema in ("a", ONE), ("b", TWO):
        write({f"{side}/o.cpp": library(schema, "untouched() -> int")})
        write({f"{side}/near.py": "import torch\ntorch.ops.demo.f(1)"})
        write({f"{side}/far.py": "import torch\ntorch.ops.demo.untouched('wrongly')"})
    assert verdict(bccheck.check("a", "b", internal="*")) == "error call-mismatch"
    assert "far.py" not in parsed


def test_two_lone_files_have_their_uses_compared():
    for side, call in ("a", "f(1)"), ("b", "f()"):
        define = 'torch.library.define("d::f", "(int a) -> int")'
        write({f"{side}.py": ["import torch", define, f"torch.ops.d.{call}"]})
    assert verdict(bccheck.check("a.py", "b.py")) == "error call-mismatch"


@pytest.mark.parametrize("keeps_another", [False, True])
def test_a_fake_that_goes_is_judged_beside_the_kernels_of_other_files(keeps_another):
    fake = 'import torch\n@torch.library.register_fake("demo::f")\ndef fake(x): return x + 1'
    kernel = 'TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &k); }'
    for side in "ab":
        write({f"{side}/o.cpp": library("f(Tensor x) -> Tensor"), f"{side}/k.cpp": kernel})
        write({f"{side}/other.py": fake * keeps_another})
    write({"a/u.py": fake})
    rules = [each.rule for each in bccheck.check("a", "b", compile=True).findings]
    assert rules == ["fake-missing"] * (not keeps_another)
