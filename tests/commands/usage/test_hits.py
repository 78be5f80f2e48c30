"""Which calls and kernels a change hits under `--used-by`."""

import pytest

from bccheck.model.facts import Role
from tests.commands.helpers import X, stored, used_by, uses_in, verdict

TWO = "(int a, int b=1) -> int"
PAIR, TRIPLE = "(int n) -> (int, int)", "(int n) -> (int, int, int)"


@pytest.mark.parametrize(
    ("old", "new", "rule", "hit", "spared"),
    [
        (TWO, "(int a, int c=1) -> int", "argument-renamed",
         ["f(1, b=2)", "f(*x)", "f(1, 2, 3)"], ["f(1, 2)", "f(1)", "f(1, c=2)"]),
        (TWO, "(int a) -> int", "argument-removed", ["f(1, 2)", "f(1, b=2)"], ["f(1)"]),
        (TWO, "(int a, *, int b=1) -> int", "argument-made-keyword-only",
         ["f(1, 2)"], ["f(1, b=2)", "f(1)"]),
        (TWO, "(int a, int b=2) -> int", "default-changed", ["f(1)"], ["f(1, 2)", "f(1, b=2)"]),
        (TWO, "(int a, int b) -> int", "default-removed", ["f(1)"], ["f(1, 2)"]),
        (TWO, "(int a, int b=1, *, int c) -> int", "required-argument-added",
         ["f(1)", "f(1, 2)", "f(1, z=2)"], ["f(1, c=2)"]),
        (TWO, "(int a, int b=1, int c=1) -> int", "", [], ["f(1)", "f(*x)", "f(1, 2, 3, 4)"]),
        ("(int a, int b) -> int", "(int a, str b) -> int", "argument-type-changed",
         ["f(1, 2)", "f(1, y)", "f(*x)", "f(1, [2])"], ["f(1, 'a')"]),
        ("(int? n) -> int", "(int n) -> int", "argument-type-changed",
         ["f(None)", "f(n)", "f(*x)"], ["f(1)"]),
        ("(Tensor? n) -> int", "(Tensor n) -> int", "argument-type-changed",
         ["f(None)", "f(n)"], []),
        ("(int n) -> int", "(float n) -> int", "argument-type-changed", ["f(n)"], ["f(1)"]),
        ("(int n) -> int", "(bool n) -> int", "argument-type-changed", ["f(2)", "f(1)"], []),
        ("(bool n) -> int", "(float n) -> int", "argument-type-changed", ["f(True)"], []),
        ("(float n) -> int", "(Scalar n) -> int", "argument-conversion-changed",
         ["f(1)", "f(n)"], ["f(1.5)"]),
        ("(int[2] n) -> int", "(int[3] n) -> int", "list-size-changed",
         ["f(1)", "f([y, z])"], ["f([1, 2])"]),
        ("(int[2] n=1) -> int", "(int[3] n=1) -> int", "list-size-changed", ["f()"], ["f([1, 2])"]),
        ("(float n=1.) -> int", "(Scalar n=1.) -> int", "argument-conversion-changed",
         ["f(1)"], ["f()"]),
        (PAIR, TRIPLE, "return-count-changed",
         ["a, b = f(1)", "a = f(1)", "a, b, c, d = f(1)"], ["a, b, c = f(1)"]),
        ("(Tensor x) -> ()", "(Tensor(a!) x) -> ()", "mutation-added", ["f(x)"], []),
    ],
)  # fmt: skip
def test_a_call_is_hit_by_what_breaks_that_call(old, new, rule, hit, spared):
    lines = [line.replace("f(", "torch.ops.d.f(") for line in (*hit, *spared)]
    report = used_by(uses_in("u.py", "\n".join(lines)), old, new)
    found = {
        each.rule: [[*hit, *spared][place.line - 2] for place in each.used_at]
        for each in report.findings
    }
    assert found == ({rule: hit} if hit else {})


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("a = f(x, 1)", "error return-type-changed"),
        ("a, b = f(x, 1)", ""),
        ("f(x, 1)", "error return-type-changed"),
    ],
)
def test_only_a_call_that_unpacks_its_result_shows_that_it_knows_the_new_returns(call, expected):
    uses = uses_in("u.py", call.replace("f(", "torch.ops.d.f("))
    old, new = "(Tensor x) -> (int, int)", "(Tensor x, int n) -> (int, str)"
    assert verdict(used_by(uses, old, new)) == expected


@pytest.mark.parametrize(
    ("old", "new", "arguments", "expected"),
    [
        (TWO, "(int a, int c=1) -> int", (1, 2), ""),
        (TWO, "(int a, int b=2) -> int", (1,), "error default-changed"),
        ("(int? n) -> int", "(int n) -> int", (1,), ""),
        ("(int? n) -> int", "(int n) -> int", (None,), "error argument-type-changed"),
        # TorchScript makes no float of an int, and its calls are never written for a new schema.
        ("(int n) -> int", "(float n) -> int", (1,), "error argument-type-changed"),
        ("(int a) -> int", "(int a, int b) -> int", (1, 2), "error required-argument-added"),
        ("(float n) -> int", "(Scalar n) -> int", (1,), ""),
    ],
)
def test_a_scripted_call(old, new, arguments, expected):
    assert verdict(used_by([stored(Role.SCRIPTED, *arguments)], old, new)) == expected


@pytest.mark.parametrize(
    ("new", "by_position", "is_hit"),
    [
        ("(Tensor x, int k=0, int n=1) -> ()", "xn", True),
        ("(Tensor x, int k=0, int n=1) -> ()", "x", False),
        ("(Tensor x, int k=0, int n=1) -> ()", "", False),
        ("(Tensor x, *, int n=1) -> ()", "xn", True),
        ("(Tensor x, *, int n=1) -> ()", "x", False),
        ("(int n, Tensor x) -> ()", "x", True),
        ("(Tensor x, int m=1) -> ()", "x", True),
    ],
)
def test_an_exported_call_leaves_no_gap_among_what_was_positional(new, by_position, is_hit):
    use = stored(Role.EXPORTED, x=X, n=2)._replace(by_position=frozenset(by_position))
    assert used_by([use], "(Tensor x, int n=1) -> ()", new).ok != is_hit


def test_an_exported_program_does_not_mind_the_loss_of_varargs():
    report = used_by([stored(Role.EXPORTED, x=X)], "(Tensor x, ...) -> ()", "(Tensor x) -> ()")
    assert report.findings == ()


@pytest.mark.parametrize(
    ("old", "new", "kernel", "expected"),
    [
        ("(SymInt n) -> int", "(int n) -> int", "int64_t k(c10::SymInt)", "error symint-made-int"),
        ("(SymInt n) -> int", "(int n) -> int", "int64_t k(int64_t)", ""),
        ("(int n) -> int", "(SymInt n) -> int", "int64_t k(c10::SymInt)", ""),
        ("(int n) -> int", "(int n) -> float", "int64_t k(int64_t)", "error return-type-changed"),
        ("(int n) -> int", "(int n) -> float", "double k(int64_t)", ""),
        ("(int n) -> int", "(int n) -> float", "Own k(int64_t)", "error return-type-changed"),
        ("(int n) -> int", "(bool n) -> int", "int64_t k(bool)", ""),
        ("(int n) -> int", "(bool n) -> int", "int64_t k(Own)", "error argument-type-changed"),
        ("(int n) -> int", "(int n, int m=1) -> int", "int64_t k(int64_t, Own)", ""),
        ("(int n) -> int", "(int n, int m=1) -> int", "int64_t k(int64_t)",
         "error defaulted-argument-added"),
        ("(int n) -> int", "(int m) -> int", "int64_t k(int64_t n)", ""),
        ("(int n) -> int", "(int n=1) -> int", "int64_t k(int64_t n)", ""),
        ("(int n) -> int", "(int n=1) -> int", "int64_t other()", "info default-added"),
        ("(int n=2) -> int", "(int n=1) -> int", "int64_t k(int64_t n)", ""),
        ("(int w, int h) -> ()", "(int h, int w) -> ()", "void k(int64_t h, int64_t w)", ""),
        ("(int w, int h) -> ()", "(int h, int w) -> ()", "void k(int64_t w, int64_t h)",
         "error arguments-reordered"),
        ("(int w, int h) -> ()", "(int h, int w) -> ()", "void k(int64_t a, int64_t b)",
         "error arguments-reordered"),
        ("(int w, bool h) -> ()", "(bool h, int w) -> ()", "void k(bool a, int64_t b)", ""),
        ("(int w, bool h) -> ()", "(bool h, int w) -> ()", "void k(bool w, int64_t h)",
         "error arguments-reordered"),
        ("(Tensor x) -> ()", "(Tensor(a!) x) -> ()", "void k(at::Tensor x)",
         "error mutation-added"),
    ],
)  # fmt: skip
def test_a_cpp_kernel_is_hit_unless_it_is_seen_to_fit(old, new, kernel, expected):
    uses = uses_in("u.cpp", f'{kernel};\nTORCH_LIBRARY_IMPL(d, CPU, m) {{ m.impl("f", &k); }}')
    assert verdict(used_by(uses, old, new)) == expected


def test_a_kernel_behind_an_adapter_is_not_seen_to_fit():
    source = 'void k(int64_t, bool);\nTORCH_LIBRARY_IMPL(d, CPU, m) { m.impl("f", widen(&k)); }'
    report = used_by(uses_in("u.cpp", source), "(int n) -> ()", "(int n, bool b=True) -> ()")
    assert verdict(report) == "error defaulted-argument-added"


@pytest.mark.parametrize(
    ("old", "new", "parameters", "expected"),
    [
        ("int a", "int a, int b=1", "a, b=1", ""),
        ("int a", "int a, int b=1", "a, *more", "error defaulted-argument-added"),
        ("int a", "int b", "a", ""),
        ("int a", "int b", "*more", ""),
        ("*, int a", "*, int b", "*, a", "error argument-renamed"),
        ("*, int a", "*, int b", "*, b", ""),
        ("int a", "*, int a", "n", "error argument-made-keyword-only"),
        ("int a", "*, int a", "a", ""),
        ("*, int a=1", "*, int a=2", "*, a=1", ""),
    ],
)
def test_a_python_kernel_is_handed_keywords_by_name(old, new, parameters, expected):
    uses = uses_in("u.py", f'@torch.library.register_fake("d::f")\ndef k({parameters}): ...')
    assert verdict(used_by(uses, f"({old}) -> ()", f"({new}) -> ()")) == expected


@pytest.mark.parametrize(
    ("gradients", "expected"), [("g, None", "error required-argument-added"), ("g, None, None", "")]
)
def test_a_backward_must_have_a_gradient_for_a_new_argument(gradients, expected):
    source = f'def back(ctx, g): return {gradients}\ntorch.library.register_autograd("d::f", back)'
    old, new = "(Tensor x, int a) -> Tensor", "(Tensor x, int a, int b) -> Tensor"
    assert verdict(used_by(uses_in("u.py", source), old, new)) == expected


@pytest.mark.parametrize(
    ("use", "is_hit"), [("f(1)", True), ("f('a')", False), ("f.any(1)", False), ("f(*a)", True)]
)
def test_a_new_overload_takes_only_the_calls_that_leave_the_choice(use, is_hit):
    kept = [".any(Any n) -> int", "d::b() -> int", "d::a() -> int"]
    report = used_by(uses_in("u.py", f"torch.ops.d.{use}"), kept, [".int(int n) -> int", *kept])
    assert ("overload-captures-calls" in verdict(report)) == is_hit
