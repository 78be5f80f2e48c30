"""How each kind of use takes a change, and which schemas a use may mean."""

import pytest

import bccheck
from bccheck.commands.usage.catalogue import Catalogue
from bccheck.model.facts import ANY_CLASS, Role, Use
from bccheck.model.location import Location
from bccheck.policy.profiles import Profile
from bccheck.schema.parser import parse
from tests.commands.helpers import X, refusal, schemas, stored, used_by, uses_in, verdict
from tests.helpers import library, write

OLD = "(Tensor x, int n=1) -> Tensor"
CHANGES = {
    "operator-removed": (OLD, "d::g() -> ()"),
    "argument-renamed": (OLD, "(Tensor x, int m=1) -> Tensor"),
    "defaulted-argument-added": (OLD, "(Tensor x, int n=1, int k=0) -> Tensor"),
    "default-added": ("(Tensor x, int n) -> Tensor", OLD),
    "int-made-symint": (OLD, "(Tensor x, SymInt n=1) -> Tensor"),
    "symint-made-int": ("(Tensor x, SymInt n=1) -> Tensor", OLD),
    "alias-relabelled": ("(Tensor(a!) x) -> ()", "(Tensor(b!) x) -> ()"),
    "inferred-names-replaced": ("(int _0) -> int _0", "(int n) -> int"),
    "operator-added": ("d::g() -> ()", ["d::g() -> ()", OLD]),
}


def use(role, overload="", line=1, name="f", **details):
    return Use("d", name, overload, role, Location("u", line), **details)


@pytest.mark.parametrize(
    ("user", "levels"),
    [
        # A column for each of CHANGES: an error, a warning, info, or not hit.
        (use(Role.LISTED), "e e e i i w i w i"),
        (use(Role.KERNEL), "e - e i - - - - i"),
        (use(Role.KERNEL, follows_symint=True), "e - e i e e - - i"),
        (use(Role.KERNEL, is_versioned=True), "w - w i - - - - i"),
        (use(Role.PYTHON_KERNEL), "e - e i - - - - i"),
        (use(Role.DERIVATIVE), "e - e i - - - - i"),
        (use(Role.NAMED), "e e e i - - - e i"),
        (use(Role.CALLER), "e e - i i w - - i"),
        (use(Role.CALLER, is_optional=True), "- e - i i w - - i"),
        (use(Role.EXPORTED), "e e - i i - - e i"),
        (use(Role.SHIM), "e - - - - - - - i"),
    ],
)
def test_each_role_is_hit_by_its_own_changes(user, levels):
    def level(rule):
        found = used_by([user], *CHANGES[rule]).findings
        return next((each.level[0] for each in found if each.rule == rule), "-")

    assert " ".join(map(level, CHANGES)) == levels


@pytest.mark.parametrize(
    ("user", "change", "remarks", "breaks"),
    [
        (use(Role.NAMED), "argument-renamed",
         ("a converter is written for the old signature",), ("callers", "saved", "kernels")),
        (use(Role.NAMED), "defaulted-argument-added", (), ("kernels",)),
        (use(Role.KERNEL, follows_symint=True), "int-made-symint",
         ("a kernel under `symint:` is written for the old signature",), ("kernels",)),
    ],
)  # fmt: skip
def test_a_finding_says_why_a_use_breaks_where_its_rule_does_not(user, change, remarks, breaks):
    (finding,) = used_by([user, use(Role.SHIM)], *CHANGES[change]).findings
    assert (finding.remarks, finding.breaks) == (remarks, breaks)


@pytest.mark.parametrize(
    ("spelled", "change", "is_hit"),
    [
        ("Tensor x, int m=1", "argument-renamed", False),
        ("Tensor x, int n=1", "argument-renamed", True),
        ("Tensor x, int n=1", "default-added", False),
    ],
)
def test_a_converter_is_adapted_if_only_the_new_schema_has_its_names(spelled, change, is_hit):
    uses = uses_in("u.cpp", f'auto rule = add("aten::f({spelled}) -> Tensor");')
    old, new = (f"aten::f{each}" for each in CHANGES[change])
    assert used_by(uses, old, new).ok != is_hit


@pytest.mark.parametrize(
    ("others", "new", "expected"),
    [
        ([], "d::g() -> ()", "warning operator-removed"),
        ([use(Role.CALLER, line=2)], "d::g() -> ()", "error operator-removed"),
        ([], ".other(int n) -> ()", ""),
        ([], "(int n) -> ()", ""),
    ],
)
def test_a_public_function_only_minds_that_no_overload_is_left(others, new, expected):
    uses = [use(Role.FUNCTION, None), use(Role.CALLER, name="h"), *others]
    assert verdict(used_by(uses, OLD, new)) == expected


def test_a_public_function_that_is_looked_for_first_is_not_missed():
    uses = [use(Role.FUNCTION, None, is_optional=True), use(Role.CALLER, name="h")]
    assert used_by(uses, OLD, "d::g() -> ()").findings == ()


@pytest.mark.parametrize(
    ("user", "missed"),
    [
        (use(Role.CALLER, "a", source="f.a(1)"), "renamed changed gone"),
        (use(Role.CALLER, None, source="f(1)"), "changed gone"),
        (use(Role.SCRIPTED, None), "changed gone"),
        (use(Role.LISTED, None), "renamed changed gone"),
        (use(Role.CALLER, None), "gone"),
        (use(Role.NAMED, None, source="d::f"), "gone"),
        (use(Role.KERNEL, None, name="f_a", is_mangled=True), "renamed changed gone"),
    ],
)
def test_who_misses_an_overload(user, missed):
    fates = {"renamed": "f.b(int n)", "changed": "f.b(str s)", "gone": "g()"}
    uses = [user._replace(namespace="aten")]
    is_ok = {
        fate: used_by(uses, "aten::f.a(int n) -> ()", f"aten::{new} -> ()").ok
        for fate, new in fates.items()
    }
    assert " ".join(fate for fate in fates if not is_ok[fate]) == missed


@pytest.mark.parametrize(
    ("role", "is_hit"),
    [(Role.LISTED, True), (Role.SCRIPTED, True), (Role.CALLER, True), (Role.KERNEL, False)],
)
def test_who_a_new_overload_may_capture(role, is_hit):
    kept = [".any(Any n) -> int", "d::b() -> int", "d::a() -> int"]
    report = used_by([use(role, None)], kept, [".int(int n) -> int", *kept])
    assert verdict(report) == "warning overload-captures-calls" * is_hit


def test_every_use_has_a_part_in_forward_compatibility():
    new = "(Tensor x, int n=1, int[] dims=[0]) -> Tensor"
    report = used_by([use(Role.SHIM)], OLD, new, profile=Profile(forward="warn"))
    assert verdict(report) == "warning forward-incompatible"


@pytest.mark.parametrize(
    ("source", "variants", "is_hit"),
    [
        ("torch.relu(x)", "method", True),
        ("torch.relu(x)", "function", False),
        ("torch.ops.aten.relu(x)", "method", False),
        ('TABLE = {"relu": lower, "aten::relu": lower}', "method", False),
    ],
)
def test_a_lost_binding_hits_only_calls_of_the_function(source, variants, is_hit):
    entry = "- func: relu(Tensor self) -> Tensor\n  variants: {}"
    write({"a/native_functions.yaml": entry.format("function, method")})
    write({"b/native_functions.yaml": entry.format(variants)})
    write({"u.py": f"import torch\ntorch.ops.aten.other()\n{source}"})
    rules = [each.rule for each in bccheck.check("a", "b", used_by="u.py").findings]
    assert rules == ["binding-removed"] * is_hit


@pytest.mark.parametrize(
    ("guard", "is_hit"), [("True", True), ("hasattr(torch.ops.demo, 'f')", False)]
)
def test_a_lost_build_spares_a_use_that_asks_first(guard, is_hit):
    write({"a/o.cpp": library("f() -> int"), "b/o.cpp": f"#if A\n{library('f() -> int')}#endif"})
    write({"u.py": f"import torch\nif {guard}: torch.ops.demo.f()"})
    report = bccheck.check("a", "b", used_by="u.py")
    assert verdict(report) == "warning build-condition-added" * is_hit


def test_the_report_counts_the_operators_in_use_and_names_the_strangers():
    uses = [
        use(Role.CALLER, name="z", line=5),
        use(Role.CALLER, line=7),
        use(Role.KERNEL, line=3),
        use(Role.CALLER, line=7),
        use(Role.CALLER, name="y", line=4),
        use(Role.CALLER, name="y", line=9),
        use(Role.CALLER, name="asked_for", is_optional=True),
        use(Role.NAMED, name="just_a_word", is_tentative=True),
        use(Role.NAMED, name="g", is_tentative=True),
        use(Role.FUNCTION, name="h"),
    ]
    kept = ["d::g() -> ()", "d::h() -> ()"]
    report = used_by(uses, [OLD, *kept], kept)
    assert [each.used_at for each in report.findings] == [(("u", 7), ("u", 3))]
    assert report.presentation.remarks == ("5 operators used",)
    assert report.notes == ("neither side has 2 operators in use: d::y (u:4), d::z (u:5)",)


def test_words_that_name_no_operator_are_no_uses():
    uses = [use(Role.NAMED, name="word", is_tentative=True)]
    assert refusal(used_by, uses, OLD, OLD) == "--used-by: uses no operators that bccheck can see"


@pytest.mark.parametrize(
    ("namespace", "listed", "is_hit"),
    [("demo", "demo::f", True), ("demo", "other::f", False), ("demo", "demo::g", False)],
)
def test_an_edited_unknown_is_matched_by_its_name(namespace, listed, is_hit):
    for side in "ab":
        source = library("kept() -> int", namespace=namespace)
        write({f"{side}/o.cpp": source.replace("}", f'm.def("f", &{side}); }}')})
    write({"u.txt": listed})
    assert verdict(bccheck.check("a", "b", used_by="u.txt")) == "warning unknown-edited" * is_hit


BOX, BAG = (f"size(__torch__.torch.classes.d.{name} _0) -> int _0" for name in ("Box", "Bag"))
CATALOGUE = [
    *(BOX, BAG, "d::size() -> ()", "e::size.out() -> ()"),
    *("aten::a_b() -> ()", "aten::a.b() -> ()", "aten::a.c() -> ()", "d::a.b() -> ()"),
]


@pytest.mark.parametrize(
    ("user", "indices"),
    [
        (use(Role.CALLER, name="size", owner="d.Box"), [0]),
        (use(Role.CALLER, name="size", owner=ANY_CLASS), [0, 1]),
        (use(Role.CALLER, name="other", owner="d.Box"), []),
        (use(Role.CALLER, None, name="size"), [2]),
        (use(Role.CALLER, "out", name="size"), []),
        (use(Role.CALLER, None, name="size")._replace(namespace=""), [2, 3]),
        (use(Role.KERNEL, name="a_b", is_mangled=True), [5, 4]),
        (use(Role.KERNEL, name="a", is_mangled=True), []),
    ],
)
def test_what_a_name_covers(user, indices):
    assert Catalogue(CATALOGUE).named(user) == [parse(CATALOGUE[index]) for index in indices]


@pytest.mark.parametrize(
    ("arguments", "overloads"),
    [
        ((X, 1), "int"),
        ((X, "a"), "name"),
        ((X, ...), "int"),
        ((..., "a"), "name"),
        ((X, ..., ...), "names"),
        ((X, [[1]]), "int name"),
        ((), "int name names other"),
    ],
)
def test_a_call_reaches_the_overloads_that_fit_it_best(arguments, overloads):
    texts = [
        ".int(Tensor x, int dim) -> ()",
        ".name(Tensor x, str dim) -> ()",
        ".names(Tensor x, str[] dims, int n) -> ()",
        ".other(int n, Tensor x, Tensor y) -> ()",
    ]
    call = stored(Role.CALLER, *arguments)._replace(overload=None)
    assert " ".join(each.overload for each in Catalogue(schemas(texts)).reached(call)) == overloads
