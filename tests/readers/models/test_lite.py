"""Models for the lite interpreter, as pickled bytecode and as FlatBuffers."""

import os
import pickle
import pickletools

import pytest

from bccheck.common import limits
from bccheck.model.facts import Requirement, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import UNSEEN, Call, Value
from tests.readers.models.building import Tag, flatbuffer, read, refusal

TOP = Location("m.pt", 1)
BYTECODE = Location("m.pt/bytecode.pkl", 1)


def function(*operators, constants=()):
    return "forward", (("constants", constants), ("operators", operators)), ()


def archive(*root):
    return {"m/bytecode.pkl": pickle.dumps(root, 2)}


def pickled(*functions, version=8):
    return archive(version, *(function(*operators) for operators in functions))


def flat(*functions, version=9, operator_version=10):
    values = [{0: Tag(16), 1: {2: [dict(enumerate(op)) for op in ops]}} for ops in functions]
    return flatbuffer({0: version, 4: [{0: Tag(1)}, *values], 10: operator_version}, b"PTMF")


both_formats = pytest.mark.parametrize(("model", "place"), [(pickled, BYTECODE), (flat, TOP)])


@both_formats
def test_an_operator_is_listed_with_the_number_of_its_arguments(model, place):
    first = [("zoo::blend", "out", 2), ("zoo::none", "", 0)]
    second = [("zoo::old", "x"), ("zoo::all", "", -1)]
    uses = [
        Use("zoo", "blend", "out", Role.LITE, place, Call((UNSEEN, UNSEEN), {})),
        Use("zoo", "none", "", Role.LITE, place, Call((), {})),
        Use("zoo", "old", "x", Role.LITE, place),
        Use("zoo", "all", "", Role.LITE, place),
    ]
    assert read(model(first, second)) == (uses, [], [])


@both_formats
@pytest.mark.parametrize(("version", "opens"), [(3, False), (4, True), (9, True), (10, False)])
def test_the_versions_of_bytecode_that_open(model, place, version, opens):
    refused = Requirement("", f"version {version} of the lite bytecode", place, "")
    assert read(model([], version=version)).requirements == ([] if opens else [refused])


@pytest.mark.parametrize("model", [pickled, flat])
def test_an_operator_has_at_most_1024_arguments(model):
    assert len(read(model([("zoo::f", "", 1024)])).uses[0].call.positional) == 1024
    assert refusal(model([("zoo::f", "", 1025)])) == "it gives zoo::f 1,025 arguments"


@pytest.mark.parametrize(("version", "more"), [(7, [Value("int", 100)]), (8, [])])
def test_an_old_flatbuffer_gets_its_upgraders(version, more):
    (use,) = read(flat([("aten::linspace", "", 2)], operator_version=version)).uses
    assert use.call.positional == (UNSEEN, UNSEEN, *more)


def test_a_flatbuffer_without_a_version_is_of_version_0():
    model = read(flatbuffer({4: [{0: Tag(16), 1: {}}]}, b"PTMF"))
    assert [each.what for each in model.requirements] == ["version 0 of the lite bytecode"]


def test_the_oldest_bytecode_has_no_version():
    model = read(archive(function(("zoo::f", ""))))
    assert ([use.op for use in model.uses], model.requirements) == (["zoo::f"], [])


class Payload:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("finish", [bytes, pickletools.optimize])
def test_bytecode_is_listed_and_never_unpickled(protocol, finish):
    shared = ("zoo::f", "", 1)
    constants = (Payload(), [1, 2, 3], {"a": 1, "b": 2}, {1}, None, 0.5)
    root = (8, function(shared, ("zoo::g", ""), constants=constants), function(shared))
    model = read({"m/bytecode.pkl": finish(pickle.dumps(root, protocol))})
    assert [use.op for use in model.uses] == ["zoo::f", "zoo::g", "zoo::f"]
    assert not os.path.exists("unpickled")


def test_only_methods_are_taken_from_the_code_beside_bytecode():
    code = "class M:\n  p : __torch__.torch.classes.acme.Probe\n  x = ops.zoo.g()"
    model = read(pickled([("zoo::f", "")]) | {"m/code/m.py": code, "m/constants.pkl": ""})
    assert [use.op for use in model.uses] == ["zoo::f", "Probe.__setstate__"]


def test_bytecode_needs_no_code_and_gets_its_upgraders():
    members = pickled([("aten::linspace", "", 2)]) | {"m/constants.pkl": "", "m/version": "7"}
    assert read(members).uses[0].call.positional == (UNSEEN, UNSEEN, Value("int", 100))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (flat(), "it holds no program"),
        (pickled(), "its bytecode holds no program"),
        ({"m/bytecode.pkl": pickle.dumps(8)}, "its bytecode holds no program"),
        ({"m/bytecode.pkl": pickle.STOP}, "its bytecode is damaged"),
        ({"m/bytecode.pkl": pickle.BINGET + b"\0."}, "its bytecode is damaged"),
        (archive(8, ("forward",)), "a function in its bytecode is malformed"),
        (archive(8, ("forward", (("types", ()),))), "a function in its bytecode is malformed"),
        (pickled([("zoo::f",)]), "an operator in its bytecode is malformed"),
        (pickled([("zoo::f", "", "2")]), "an operator in its bytecode is malformed"),
    ],
)
def test_damage_is_refused(content, reason):
    assert refusal(content) == reason


def test_the_parts_and_operators_of_all_functions_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MODEL_ITEMS", 1000)
    operators = [("zoo::f", "")] * 498
    assert len(read(pickled(operators, operators)).uses) == 996
    too_many = pickled(operators, [*operators, ("zoo::g", "")])
    assert refusal(too_many) == "it has more than the limit of 1,000 items"


def test_a_pickle_has_four_instructions_for_each_item_of_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MODEL_ITEMS", 5)
    fitting = pickle.NONE * 20 + pickle.STOP
    assert refusal({"m/bytecode.pkl": fitting}) == "its bytecode holds no program"
    assert refusal({"m/bytecode.pkl": pickle.NONE + fitting}) == "its bytecode is too long"


@pytest.mark.parametrize(("given", "steps_at"), [(3, 2), (0, 0)])
def test_the_steps_of_an_upgrader_come_before_the_out_argument(given, steps_at):
    (use,) = read(flat([("aten::linspace", "out", given)], operator_version=7)).uses
    assert len(use.call.positional) == given + 1
    assert use.call.positional[steps_at] == Value("int", 100)
