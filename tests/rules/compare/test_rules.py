import ast
import re

import pytest
from hypothesis import given, settings

from bccheck.policy.profiles import PROFILES, Profile
from bccheck.rules.catalogue import RULES
from bccheck.rules.compare.change import Change
from bccheck.rules.registry import Scope, detectors
from bccheck.schema.parser import parse
from tests.helpers import detect, write
from tests.strategies import pairs


def rules_of(*scopes):
    chosen = [rule for rule in RULES.values() if rule.scope in scopes]
    return pytest.mark.parametrize("rule", chosen, ids=lambda rule: rule.id)


def between(old, new):
    """A side is an argument list, or a whole signature."""
    sides = (text if " -> " in text else f"({text}) -> Tensor" for text in (old, new))
    return detect(*(f"d::f{side}" for side in sides))


@rules_of(Scope.SCHEMAS)
def test_an_example_fires_its_own_rule_and_no_other(rule):
    direction = "forward" if rule.id == "forward-incompatible" else "backward"
    found = [d for d in detect(rule.old, rule.new, forward=True) if d.direction == direction]
    if rule.id == "overload-captures-calls":
        found = [d for d in found if d.rule.id != "operator-added"]
    assert [(d.rule.id, d.breaks) for d in found] == [(rule.id, rule.breaks)]


@rules_of(Scope.SCHEMAS)
def test_no_rule_fires_on_unchanged_schemas(rule):
    """The engine drops equal pairs before any rule runs, so each rule is called by itself."""
    for schema in map(parse, rule.old + rule.new):
        change = Change(schema, schema)
        assert [each.id for each, detect in detectors(Scope.SCHEMAS) if list(detect(change))] == []


def write_example(folder, lines):
    files = {}
    for line in lines:
        if named := re.fullmatch(r"(?://|#) ([\w-]+\.\w+)", line):
            text = files[f"{folder}/{named[1]}"] = []
        else:
            text.append(line)
    write(files | {f"{folder}/kept.yaml": "- func: kept(Tensor x) -> Tensor"})


@rules_of(Scope.SOURCES)
def test_an_example_in_source_fires_its_own_rule_and_no_other(rule, report):
    write_example("old", rule.old)
    write_example("new", rule.new)
    assert [found for found, _ in report("old", "new").found] == [rule.id]
    assert report("old", "old").found == report("new", "new").found == []


@rules_of(Scope.LINT)
def test_an_example_for_lint_fires_its_own_rule_and_no_other(rule, cli):
    write_example(".", rule.new)
    flags = ["--compile"] * rule.needs_compile
    assert [found for found, _ in cli("lint", ".", "--format", "json", *flags).found] == [rule.id]


@rules_of(Scope.USES)
def test_an_example_on_users_fails_by_its_own_rule_and_no_other(rule, report):
    write_example("old", rule.old)
    write_example("new", rule.new)
    findings = report("old", "new", "--internal", "*").json["findings"]
    assert [found["rule"] for found in findings if found["level"] != "info"] == [rule.id]
    assert report("new", "new", "--internal", "*").found == []


@rules_of(*Scope)
def test_explain_shows_the_whole_rule(rule, cli):
    assert re.fullmatch(r"[a-z]+(-[a-z]+)*", rule.id)
    shown = " ".join(cli("explain", rule.id).out.split())
    for part in (rule.summary, rule.fix, *rule.old, *rule.new):
        assert part and " ".join(part.split()) in shown
    assert f"\n{rule.id} " in cli("explain").out


OUT = "*, Tensor(a!) out"
# The levels are those of standard, torch and strict.
CHANGES = [
    ("Tensor x", f"Tensor x, {OUT}", "required-out-argument-added", "error warning error"),
    (OUT, f"{OUT}, int k", "required-out-argument-added", "error warning error"),
    (OUT, f"{OUT}, Tensor(b!) more", "required-out-argument-added", "error warning error"),
    ("ScalarType n", "Layout n", "enum-type-swapped", "error warning error"),
    ("int[2] n", "SymInt[2] n", "list-broadcast-lost", "warning warning error"),
    ("SymInt n", "int n", "symint-made-int", "warning warning error"),
    ("int n", "ScalarType n", "enum-int-swapped", "warning warning error"),
    ("ScalarType n", "int n", "enum-int-swapped", "warning warning error"),
    ("float n", "Scalar n", "argument-conversion-changed", "warning warning error"),
    ("int n", "Scalar n", "argument-conversion-changed", "warning warning error"),
    ("bool n", "bool? n", "argument-conversion-changed", "warning warning error"),
    ("int[] n", "Any n", "argument-conversion-changed", "warning warning error"),
    ("Device d", "Any d", "argument-conversion-changed", "warning warning error"),
    ("int n", "int? n", "argument-type-widened", "info info error"),
    ("int n", "int n, int m=0", "defaulted-argument-added", "info info error"),
    ("() -> int?", "() -> int", "return-type-narrowed", "info info error"),
    ("int n", "SymInt n", "int-made-symint", "info info info"),
    ("Tensor(a!) x", "Tensor(b!) x", "alias-relabelled", "info error info"),
    ("Tensor! x", "Tensor(a!) x", "alias-relabelled", "info error info"),
]


@pytest.mark.parametrize(("old", "new", "rule_id", "levels"), CHANGES)
def test_levels_where_pytorchs_verdict_is_not_the_whole_truth(old, new, rule_id, levels):
    (found,) = between(old, new)
    assert found.rule.id == rule_id
    assert [Profile(name).level(found.rule) for name in PROFILES] == levels.split()


@pytest.mark.parametrize(
    ("old", "new", "breaks", "silent"),
    [
        ("*, int a=1, int b=2", "*, int b=2, int a=1", "kernels", True),
        ("*, int a=1", "*, int z=0, int a=1", "kernels", False),
        ("*, int a=1", "int z=0, *, int a=1", "kernels", False),
        ("int[] n", "int[2] n", "", False),
        (OUT, "Tensor(a!) out", "", False),
        ("() -> int a", "() -> int b", "", False),
        ("() -> (int, int)", "() -> ((int, int))", "kernels", False),
        ("int[2] n", "int[] n", "callers", False),
        ("int[2] n", "int[3] n", "callers", True),
        ("int[2] n=1", "int[3] n=1", "callers saved", True),
        ("Tensor x, int a=1, int b=2", "Tensor x, int b=2", "callers saved kernels", True),
        ("Scalar n=1", "Scalar n=1.0", "callers saved", True),
        ("int n=1", "int n=2", "callers saved", True),
        ("int n", "int m", "callers saved", False),
        ("int n", "*, int n", "callers saved", False),
        ("Tensor[] n", "Tensor?[] n", "saved kernels", False),
        ("int a=1, int b=2", "int z=0, int a=1, int b=2", "callers saved kernels", True),
        ("int a, int b, int c", "int a, str z, int b, int c", "callers saved kernels", False),
    ],
)
def test_one_cause_gives_one_finding_that_says_who_breaks(old, new, breaks, silent):
    (found,) = between(old, new)
    assert Profile().level(found.rule) == "error"
    assert (found.breaks, found.silent) == (tuple(breaks.split()), silent)


def test_a_call_that_moves_to_another_overload():
    other = "d::f.b(float n) -> ()"
    found = detect(["d::f.a(int n) -> ()", other], ["d::f.a(Scalar n) -> ()", other])
    (captured,) = (d for d in found if d.rule.id == "overload-captures-calls")
    assert (captured.schema.op, captured.silent) == ("d::f.b", True)
    assert captured.witness.code == "torch.ops.d.f(0.5)"
    assert len(detect([other, "d::f.a(int n) -> ()"], [other, "d::f.a(Scalar n) -> ()"])) == 1


@pytest.mark.parametrize(
    ("old", "new", "witness"),
    [
        ("int from", "int start", 'torch.ops.d.f.default(**{"from": 1})'),
        ("Tensor x, int n=1", "Tensor x, int n=2", "torch.ops.d.f.default(x)"),
        ("Tensor? x", "Tensor x", None),
        ("Tensor x", "Tensor(a!) x", None),
    ],
)
def test_witnesses(old, new, witness):
    (found,) = between(old, new)
    assert (found.witness and found.witness.code) == witness


@settings(max_examples=500)
@given(pairs(repeat_names=True) | pairs())
def test_a_witness_is_an_expression_over_torch_and_the_old_arguments(pair):
    for found in detect(*pair, forward=True):
        assert found.hit.message
        if found.witness and found.witness.code:
            nodes = ast.walk(ast.parse(found.witness.code, mode="eval"))
            free = {node.id for node in nodes if isinstance(node, ast.Name)}
            assert free <= {"torch", *(argument.name for argument in found.schema.arguments)}


def test_among_several_new_arguments_the_one_of_the_same_type_is_the_renamed_one():
    found = between("Tensor x, int step", "Tensor x, float gain, int stride")
    (renamed,) = (each for each in found if each.rule.id == "argument-renamed")
    assert (renamed.hit.match.old.name, renamed.hit.match.new.name) == ("step", "stride")
