"""What `support` holds against a use, what it leaves unchecked, and what it warns of."""

import pytest

import bccheck
from bccheck.commands.usage.fitting import fit_of, misfit
from bccheck.model.facts import Requirement, Role
from bccheck.model.location import Location
from bccheck.schema.parser import parse
from tests.commands.helpers import X, obstacles, refusal, schemas, stored, uses_in
from tests.helpers import DATA, library, snapshot, write

CALLER, SCRIPTED = Role.CALLER, Role.SCRIPTED
ONE = "(int n) -> Tensor"
RELU = "aten::relu(Tensor self) -> Tensor"
CUSTOM_OP = '@torch.library.custom_op("d::f", mutates_args=())\ndef f(x: torch.Tensor) -> None: ...'


def python(*lines):
    write({"u.py": ["import torch", *lines]})
    return "u.py"


@pytest.mark.parametrize(
    ("use", "details", "texts", "message"),
    [
        (stored(CALLER), {}, [], "missing"),
        (stored(CALLER), {"is_guarded": True}, [], "missing"),
        (stored(CALLER), {"is_optional": True}, [], ""),
        (stored(CALLER), {"is_versioned": True}, [], ""),
        (stored(CALLER), {}, ONE, "needs `n`"),
        (stored(CALLER), {"is_guarded": True}, ONE, ""),
        (stored(CALLER), {"reason": "it cannot be followed"}, ONE, ""),
        (stored(CALLER), {}, [ONE, ".a(int m) -> ()"], "no overload fits the call"),
        (stored(CALLER), {}, [ONE, ".a() -> ()"], ""),
        (stored(CALLER, 1), {"results": 3}, ONE, ""),
        (stored(CALLER, 1), {"results": 3}, "(int n) -> (int, int)",
         "returns 2 values, but 3 are unpacked"),
        (stored(Role.EXECUTORCH), {}, "(int n=1) -> ()",
         "the ExecuTorch program holds 0 arguments, but the schema has 1"),
        (stored(SCRIPTED, X, None), {}, "(Tensor a, Tensor b) -> ()", "does not take None as `b`"),
        (stored(SCRIPTED, None), {"is_tentative": True}, "(Tensor a) -> ()", ""),
        (stored(Role.EXPORTED, a=None), {}, "(Tensor a) -> ()", ""),
        (stored(SCRIPTED, 1), {"results": 2}, ONE, "returns 1 value, but the model takes 2"),
        (stored(SCRIPTED), {"results": 2}, "() -> ()", "returns 0 values, but the model takes 2"),
        (stored(SCRIPTED), {"results": 3}, "() -> (int, int)",
         "returns 2 values, but the model takes 3"),
        (stored(SCRIPTED), {"results": 2}, "() -> (int, int)", ""),
        (stored(SCRIPTED), {"results": 1}, "() -> ()", ""),
        (stored(SCRIPTED), {"results": 0}, "() -> Tensor", ""),
        (stored(SCRIPTED), {"results": 2}, "() -> Tensor[]", ""),
        (stored(SCRIPTED), {"results": 2}, "() -> ...", ""),
    ],
)  # fmt: skip
def test_why_a_call_does_not_fit(use, details, texts, message):
    assert misfit(use._replace(**details), list(map(parse, schemas(texts)))) == message


def test_a_kernel_is_told_its_first_fault_unless_that_is_in_doubt():
    (use,) = uses_in("u.cpp", 'void k();\nTORCH_LIBRARY_IMPL(d, CPU, m) { m.impl("f", &k); }')
    both = list(map(parse, schemas(["(int a) -> ()", "(int a, int b) -> ()"])))
    assert misfit(use, both) == "`k` takes 0 arguments, but the schema has 1"
    assert misfit(use._replace(doubt="if it is so"), both) == ""


@pytest.mark.parametrize(
    ("version", "ranges", "wanted"),
    [
        ("2.9", [("2.10", "")], "0 needs PyTorch 2.10 or later"),
        ("2.10.0.dev1", [("2.10", "")], None),
        ("2.4.1", [("2.3", "2.4")], None),
        ("2.5", [("2.3", "2.4")], "0 needs PyTorch 2.3 to 2.4"),
        ("2.5", [("2.1", "2.1")], "0 needs PyTorch 2.1"),
        ("2.3", [("2.10", ""), ("2.4", "")], "0 needs PyTorch 2.10 or later"),
        ("2.3", [("", ""), ("2.4", "")], "no known release takes it: 0"),
        ("", [("2.4", "")], None),
    ],
)
def test_the_requirement_that_asks_for_most_is_named(version, ranges, wanted):
    needs = [Requirement("d::f", str(n), Location("u", n), *each) for n, each in enumerate(ranges)]
    fit = fit_of([], needs, snapshot([])._replace(torch_version=version))
    assert obstacles(fit.problems) == ([f"u:0: d::f: {wanted}"] if wanted else [])


def test_each_model_has_its_own_requirement():
    needs = [Requirement("", "it", Location(name, 1), "2.9") for name in "ba"]
    fit = fit_of([stored(CALLER)], needs, snapshot([])._replace(torch_version="2.8"))
    assert [each.location.path for each in fit.problems] == ["a", "b", "model"]


@pytest.mark.parametrize(
    ("role", "details", "new", "message"),
    [
        (Role.KERNEL, {}, "(float n, int m=1) -> ()", "`m`"),
        (Role.KERNEL, {"is_versioned": True}, "(float n, int m=1) -> ()", None),
        (CALLER, {}, "(float m) -> ()", "argument 1 was `n` and is now `m`"),
        (CALLER, {}, "(float n, *, Tensor(a!) out) -> ()", "`out`"),
        (CALLER, {}, "(Scalar n) -> ()", None),
        (CALLER, {}, "(float n) -> ()", None),
        (CALLER, {}, "d::g() -> ()", "missing"),
    ],
)
def test_a_break_since_the_release_that_it_was_built_for(role, details, new, message):
    uses = [stored(role)._replace(call=None, location=Location("u", n), **details) for n in (1, 2)]
    old = snapshot(["d::e() -> ()", "d::f(float n) -> ()"])
    fit = fit_of(uses, [], snapshot(schemas(new)), old)
    found = [(each.op, message in each.message, each.location) for each in fit.problems]
    assert found == ([("d::f", True, ("u", 1))] if message else [])


def test_each_release_names_what_changed_unless_one_is_known_to_fit():
    write({"u.yaml": "backend: X\nsupported:\n- rrelu_with_noise\n- qr", "v.txt": "z::b\nz::a"})
    found = bccheck.support("u.yaml", "v.txt")
    changes = {fit.release: obstacles(fit.changes) for fit in found.releases if fit.changes}
    written = "`noise` was `Tensor` and is now `Tensor(b!)`: it is written to"
    assert changes == {"2.6": [f"u.yaml:3: aten::rrelu_with_noise: {written}"]}
    assert [fit.release for fit in found.releases if not fit.fits] == ["2.14", "2.15", "2.16"]
    assert (found.ok, found.in_no_release, found.has_symbols) == (True, ("z::a", "z::b"), False)
    built = bccheck.support("u.yaml", built_for="torch@2.13")
    assert [fit.release for fit in built.releases if fit.fits] == [f"2.{n}" for n in range(6, 14)]
    assert not any(fit.changes for fit in built.releases)


def test_a_listed_kernel_is_said_to_need_a_release_to_go_by():
    write({"u.yaml": "backend: X\nsupported: [rrelu_with_noise, relu, stft, qr]"})
    assert bccheck.support("u.yaml", on="torch@2.14").warnings == (
        "not checked without --built-for: the signatures of 2 kernels whose schema differs"
        " between releases, such as `aten::rrelu_with_noise`",
    )
    built = bccheck.support("u.yaml", on="torch@2.6", built_for="2.5")
    ops = [each.op for each in built.releases[0].problems]
    assert (built.ok, built.warnings, ops) == (False, (), ["aten::rrelu_with_noise"])


@pytest.mark.parametrize(
    ("source", "on", "message"),
    [
        ("torch.ops.z.b(), torch.ops.z.a()", [],
         "u.py, u.py: uses none of PyTorch's operators, only z::a, z::b"),
        ("T = {'z::word': 1}", [], "u.py, u.py: uses none of PyTorch's operators"),
        ("T = {'z::word': 1}", ["d.txt"],
         "no operator is in use that these inputs or PyTorch could have"),
        ("torch.ops.d.f(1)", ["torch@2.0", "torch@2.1"],
         "--on takes its inputs together, so torch@2.0 and torch@2.1 cannot both be given;"
         " leave it out to see every release"),
    ],
)  # fmt: skip
def test_a_question_with_no_answer_is_refused(source, on, message):
    write({"d.txt": schemas(ONE)})
    assert refusal(bccheck.support, python(source), "u.py", on=on) == message


@pytest.mark.parametrize("on", [[], ["--on", "torch@2.14"]])
def test_a_public_function_whose_operator_went_is_only_a_warning(cli, on):
    guarded = "try: torch.qr(x), torch.cholesky(x)\nexcept Exception: pass"
    versioned = "if torch.__version__ < '2.14': torch.qr(x)"
    python("torch.ops.aten.relu(x), torch.relu(x)", guarded, versioned, *["torch.cholesky(x)"] * 2)
    result = cli("support", "u.py", *on, "--fail-on-unknown")
    release = "torch@2.14" if on else "2.14"
    warning = f"u.py:6: `torch.cholesky` may not work on {release}, which lacks `aten::cholesky`"
    assert (result.code, result.err) == (0, f"warning: {warning}\n")


def test_each_kind_of_use_is_judged_once_and_own_operators_not_at_all():
    write({"app/o.cpp": library("own() -> int").replace("}", 'm.def("vague", &f); }')})
    calls = ["demo.own(1)", "demo.vague()", "d.f(1)", "d.f()", "d.f( )", "d.g()"]
    write({"app/u.py": ["import torch", *(f"torch.ops.{each}" for each in calls)]})
    write({"d.txt": schemas(ONE)})
    found = bccheck.support("app", on="d.txt")
    (fit,) = found.releases
    assert obstacles(fit.problems) == ["app/u.py:5: d::f: needs `n`", "app/u.py:7: d::g: missing"]
    assert (found.ok, fit.release, found.in_no_release, found.warnings) == (False, "d.txt", (), ())


def test_an_operator_of_pytorchs_is_judged_though_the_project_declares_it_too():
    write({"app/o.cpp": library("qr() -> int", namespace="aten"), "d.txt": RELU})
    write({"app/u.py": "import torch\ntorch.ops.aten.qr()"})
    (fit,) = bccheck.support("app", on="d.txt").releases
    assert obstacles(fit.problems) == ["app/u.py:2: aten::qr: missing"]


@pytest.mark.parametrize(
    ("word", "problems"), [("d::f", []), ("d::word", []), ("aten::qr", ["aten::qr"])]
)
def test_a_string_counts_only_if_some_schema_has_its_name(word, problems):
    write({"d.txt": [*schemas(ONE), RELU]})
    found = bccheck.support(python("torch.ops.d.f(1)", f"T = {{'{word}': 1}}"), on="d.txt")
    assert [each.op for each in found.releases[0].problems] == problems


def test_what_cannot_be_judged_is_listed_with_its_reason():
    signature = """
        import torch
        lib = torch.library.Library("d", "DEF")
        def guard(f): lib.define(f.__name__ + outside(torch.library.infer_schema(f)))
        @guard
        def f(n: int) -> None: ...
    """
    write({"lib/s.py": signature, "lib/o.cpp": library().replace("}", 'm.def("g", &k); }')})
    write({"n.yaml": "- func: add.Tensor(Tensor self, Tensor other) -> Tensor"})
    calls = "demo.g()", "d.f()", "aten.add(x, x)", "aten.add.int(1, 2)"
    found = bccheck.support(python(*(f"torch.ops.{each}" for each in calls)), on=["lib", "n.yaml"])
    assert (found.ok, found.releases[0].release) == (True, "lib + n.yaml")
    assert obstacles(found.unchecked) == [
        "u.py:5: aten::add.int: PyTorch declares it in code that no input holds",
        "u.py:3: d::f: its schema cannot be read",
        "u.py:2: demo::g: its schema cannot be read",
    ]


@pytest.mark.parametrize(
    ("namespace", "problems"),
    [
        ("TORCH_EXTENSION_NAME", ["aten::f", "prim::f", "prims::f", "z::g"]),
        ("demo", ["aten::f", "prim::f", "prims::f", "z::f", "z::g"]),
    ],
)
def test_an_unset_namespace_may_be_any_librarys_but_not_pytorchs(namespace, problems):
    write({"o.cpp": library("f() -> int", namespace=namespace)})
    write({"u.txt": ["aten::f", "prim::f", "prims::f", "z::f", "z::g"]})
    assert [
        each.op for each in bccheck.support("u.txt", on="o.cpp").releases[0].problems
    ] == problems


NO_TORCH = "no input is a PyTorch; add one, such as `--on torch@2.13`"
NO_RELEASE = (
    "not checked, as no input says which release of PyTorch it is: file formats, and how custom"
    " operators are written"
)


@pytest.mark.parametrize(
    ("source", "dump", "warnings"),
    [
        ("torch.ops.aten.qr(x)", "d::f() -> ()", [NO_TORCH]),
        ("torch.ops.aten.qr(x)", RELU, []),
        ("torch.ops.e.g(x)", "d::f() -> ()", []),
        (CUSTOM_OP, RELU, [NO_RELEASE]),
        ("torch.ops.aten.relu(x), torch.qr(x)", f"{RELU}\nthe end\n",
         ["d.txt: skipped 1 line that is not a schema, first line 2: the end"]),
    ],
)  # fmt: skip
def test_what_the_verdict_rests_on(source, dump, warnings):
    write({"d.txt": dump})
    assert list(bccheck.support(python(source), on="d.txt").warnings) == warnings


@pytest.mark.parametrize(("call", "is_warned"), [("g()", True), ("f(1)", False)])
def test_what_is_missing_may_be_unread(call, is_warned):
    more = 'm.def("named", &k);\nm.def(one());\nm.def(two()); }'
    write({"o.cpp": library("f() -> int").replace("}", more)})
    warnings = bccheck.support(python(f"torch.ops.demo.{call}"), on="o.cpp").warnings
    (_, first, _) = bccheck.dump("o.cpp").unknowns
    expected = f"what is missing may be among 2 unread declarations, as at o.cpp:4: {first.reason}"
    assert warnings == (expected,) * is_warned


def test_a_runtime_needs_a_kernel_for_each_aten_operator_of_a_program():
    model = DATA / "models/delegated.pte"
    log1p = "aten::log1p.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)"
    write({"listed.yaml": "- op: gt.Scalar_out\n  kernels: []", "own.yaml": f"- func: {log1p}"})
    write({"log1p.txt": log1p, "backend.yaml": "backend: X\nsupported: [relu]"})

    def problems(*on):
        found = bccheck.support(model, on=on).releases[0].problems
        assert all(each.location.path == str(model) for each in found)
        return [f"{each.op}: {each.message}" for each in found]

    unlisted = "the runtime lists no kernel for it"
    assert problems("torch@2.13", "backend.yaml") == []
    assert problems("torch@2.13", "listed.yaml", "own.yaml") == [
        f"aten::where.self_out: {unlisted}"
    ]
    assert problems("log1p.txt", "listed.yaml") == [
        "aten::gt.Scalar_out: missing",
        "aten::where.self_out: missing",
        f"aten::log1p.out: {unlisted}",
    ]
