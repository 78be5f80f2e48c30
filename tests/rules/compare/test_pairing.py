import pytest

from bccheck.rules.compare import pairing
from tests.helpers import detect, library, write

SCAN, RENAMED = "scan(Tensor x, int step) -> Tensor", "scan(Tensor x, int stride) -> Tensor"
KEPT = "kept(Tensor x) -> Tensor"


@pytest.mark.parametrize(
    ("new", "hint"),
    [
        (f"other::{SCAN}", "; it probably moved to `other::scan`"),
        ("d::scan_v2(Tensor x, int step) -> Tensor", "; it was probably renamed to `d::scan_v2`"),
        ("d::scan.int(Tensor x, int step) -> Tensor", "; it was probably renamed to `d::scan.int`"),
        ("d::fold(str name) -> Tensor", ""),
    ],
)
def test_a_removal_says_where_the_operator_went(new, hint):
    assert detect(f"d::{SCAN}", new)[0].hit.message_with_hint == f"the operator was removed{hint}"


def test_a_shared_prefix_is_no_sign_of_a_rename():
    old = [f"d::_foreach_{name}(Tensor x) -> ()" for name in ("abs", "cos")]
    assert not any(";" in d.hit.message for d in detect(old, "d::_foreach_zero(Tensor x) -> ()"))


OVERLOADS = ["f.int(int n) -> int", "f.Scalar(Scalar n) -> int"]


def test_overloads_that_change_places_in_source(report):
    result = compared(report, {"o.cpp": library(*OVERLOADS)}, {"o.cpp": library(*OVERLOADS[::-1])})
    assert result.found == [("overload-captures-calls", "demo::f.int")]
    assert report("b", "a").json["findings"][0]["witness"] == "torch.ops.demo.f(1)"


@pytest.mark.parametrize(("others", "witnesses"), [(0, [None]), (20, [])])
def test_a_sorted_dump_does_not_show_where_a_new_overload_is(report, others, witnesses):
    old = [f"d::{OVERLOADS[0]}", *(f"d::g{n}() -> int" for n in range(others))]
    write({"a.txt": sorted(old), "b.txt": sorted([*old, f"d::{OVERLOADS[1]}"])})
    assert [f["witness"] for f in report("a.txt", "b.txt").json["findings"]] == witnesses


def test_in_a_dump_any_namesake_may_accept_and_else_the_nearest_explains():
    other = "d::scan(str name) -> str"
    wider = "d::scan(Tensor x, int step=1) -> Tensor"
    assert [d.rule.id for d in detect([f"d::{SCAN}", other], [other, wider])] == ["default-added"]
    (found,) = detect([f"d::{SCAN}", other], [other, f"d::{RENAMED}"])
    assert (found.rule.id, found.witness) == ("argument-renamed", None)


def test_methods_are_told_apart_by_their_class():
    one, other = (f"__getstate__(__torch__.torch.classes.d.{name} _0) -> int _0" for name in "AB")
    (found,) = detect([one, other], [other])
    assert (found.rule.id, found.schema.op) == ("operator-removed", "A.__getstate__")


@pytest.mark.parametrize("name", ["d::f", "d::f.o{n}"])
def test_thousands_of_overloads_take_linear_work(name, monkeypatch):
    tried = []
    judge = pairing.is_backward_compatible
    monkeypatch.setattr(pairing, "is_backward_compatible", lambda *s: tried.append(1) or judge(*s))
    old, new = (
        [f"{name.format(n=n)}(int a{n}{more}) -> ()" for n in range(2000)]
        for more in ("", ", int b=0")
    )
    assert [d.rule.id for d in detect(old, new)] == ["defaulted-argument-added"] * 2000
    assert len(tried) <= 10 * 2000


def test_a_schema_of_thousands_of_arguments_gives_a_bounded_report():
    old, new = (
        [f"d::f({', '.join(f'{kind} a{n}' for n in range(1000))}) -> ()"] for kind in ("int", "str")
    )
    assert [d.rule.id for d in detect(old, new)] == ["argument-type-changed"]


def twins(in_yaml, in_python):
    return {
        "ops.yaml": f"- func: demo::{in_yaml}\n",
        "ops.py": f'import torch\nlib = torch.library.Library("demo", "DEF")\n'
        f'lib.define("{in_python}")\n',
    }


def compared(report, old, new):
    write({f"{side}/{n}": t for side, files in (("a", old), ("b", new)) for n, t in files.items()})
    return report("a", "b")


@pytest.mark.parametrize(
    ("new", "path"), [(twins(RENAMED, SCAN), "b/ops.yaml"), (twins(SCAN, RENAMED), "b/ops.py")]
)
def test_an_unchanged_twin_hides_no_break(report, new, path):
    findings = compared(report, twins(SCAN, SCAN), new).json["findings"]
    paths = {finding["rule"]: finding["new_location"]["path"] for finding in findings}
    assert (len(findings), paths["argument-renamed"]) == (2, path)
    assert "declared-twice" in paths


def test_the_same_edit_to_both_twins_is_one_finding(report):
    assert len(compared(report, twins(SCAN, SCAN), twins(RENAMED, RENAMED)).found) == 1


def test_twins_that_always_disagreed_are_no_finding(report):
    assert compared(report, twins(SCAN, RENAMED), twins(SCAN, RENAMED)).found == []


def test_the_other_arm_of_an_if_hides_no_break(report):
    def arms(second):
        return {"o.cpp": f"#ifdef A\n{library(SCAN)}#else\n{library(second)}#endif\n"}

    assert compared(report, arms(SCAN), arms(RENAMED)).found == [("argument-renamed", "demo::scan")]


def test_a_move_between_files_and_languages_is_no_change(report):
    result = compared(report, {"ops.cpp": library(SCAN)}, twins(SCAN, SCAN))
    assert (result.code, result.found, result.json["summary"]["added"]) == (0, [], 0)


@pytest.mark.parametrize(
    ("new", "removed"),
    [
        ({"o.cpp": library(KEPT), "p.cpp": library("scan")}, False),
        ({"o.cpp": library(KEPT).replace("}", "m.def(computed());}")}, False),
        ({"o.cpp": library(KEPT), "p.cpp": library().replace("}", "m.def(computed());}")}, True),
        ({"o.cpp": library(KEPT, "another")}, True),
        ({"o.cpp": library(KEPT).replace("}", 'm.class_<C>("C").def("g", &C::g);}')}, True),
    ],
)
def test_only_its_own_unknown_keeps_an_operator_from_being_removed(report, new, removed):
    result = compared(report, {"o.cpp": library(KEPT, SCAN)}, new)
    assert result.found == [("operator-removed" if removed else "unknown-edited", "demo::scan")]
    assert result.json["summary"]["unknown"] >= 1
    assert report("a", "b", "--fail-on-unknown").code == 1


def test_a_malformed_declaration_can_be_repaired_but_not_added(report):
    broken = {"o.cpp": library(KEPT, "scan(Tensor x, int) -> Tensor")}
    repaired = compared(report, broken, {"o.cpp": library(KEPT, SCAN)})
    assert repaired.code == 0
    assert "a/o.cpp:3 is malformed" in repaired.err
    assert report("b", "a").err.startswith("error: a/o.cpp:3:28: expected a name")


def test_a_twin_that_is_altered_beside_an_unchanged_one_is_judged(report):
    source = 'import torch\nlib = torch.library.Library("demo", "DEF")\n'
    source += f'lib.define("{SCAN}")\nlib.define("{{}}")'
    result = compared(report, {"o.py": source.format(SCAN)}, {"o.py": source.format(RENAMED)})
    assert result.found == [("argument-renamed", "demo::scan"), ("declared-twice", "demo::scan")]


def test_overloads_that_only_change_their_order_and_their_printer_are_compared():
    whole, any_number = "d::f.a(int x) -> {}", "d::f.b(Scalar x) -> {}"
    old = [each.format("(int)") for each in (whole, any_number)]
    new = [each.format("int") for each in (any_number, whole)]
    assert [found.rule.id for found in detect(old, new)] == ["overload-captures-calls"]
    assert detect(old, new[::-1]) == []


def test_a_new_class_does_not_succeed_its_neighbour(cli):
    def classes(*names):
        structs = "".join(f"struct {name} {{ int64_t size(); }};" for name in names)
        methods = "".join(f'm.class_<{n}>("{n}").def("size", &{n}::size);' for n in names)
        return f"{structs} TORCH_LIBRARY(d, m) {{ {methods} }}"

    write({"a/o.cpp": classes("A"), "b/o.cpp": classes("A", "B"), "c/o.cpp": classes("B")})
    assert cli("diff", "a", "b", "--format", "json").found == [("operator-added", "B.size")]
    assert cli("check", "a", "c", "--format", "json").found == [("operator-removed", "A.size")]


@pytest.mark.parametrize(("file", "rules"), [("b.cpp", ["overload-captures-calls"]), ("a.cpp", [])])
def test_overloads_have_an_order_only_within_one_file(report, file, rules):
    wide, narrow = "f.wide(Scalar n) -> int", "f(int n) -> int"
    write({"old/b.cpp": library(narrow), "new/b.cpp": library(narrow)})
    write({f"new/{file}": library(wide, narrow) if file == "b.cpp" else library(wide)})
    assert [rule for rule, _ in report("old", "new").found] == rules
