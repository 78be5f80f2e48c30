"""TorchScript archives, whose code is printed as Python."""

import textwrap

import pytest

from bccheck.model.facts import ANY_CLASS, Requirement, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from bccheck.schema.model import Type
from tests.readers.models.building import read, refusal

PROBE = "__torch__.torch.classes.acme.Probe"
INT, TENSOR = Type("int"), Type("Tensor")
ONE, STEPS = Value("int", 1), Value("int", 100)


def at(line):
    return Location("m.pt/code/m.py", line)


def uses(code):
    model = read({"m/code/m.py": textwrap.dedent(code)})
    assert (model.requirements, model.warnings) == ([], [])
    return model.uses


def method(owner, name, line, *values):
    use = Use("", name, None, Role.SCRIPTED, at(line), Call((UNSEEN, *values), {}), owner=owner)
    return use._replace(is_tentative=owner == ANY_CLASS)


def saved(call, version):
    code = f"class M:\n  def f(self, a: int):\n    return {call}"
    return {"m/code/m.py": code, "m/constants.pkl": "", "m/version": f"{version}\n"}


def test_a_call_has_its_values_their_types_and_its_number_of_results():
    code = "def f(x: Tensor):\n  a, b, c = ops.zoo.blend(x, 1, w=None)\n  d = torch.rand()"
    call = Call((UNSEEN, ONE), {"w": NOTHING}, types=(TENSOR, INT))
    assert uses(code) == [
        Use("zoo", "blend", None, Role.SCRIPTED, at(2), call, results=3),
        Use("aten", "rand", None, Role.SCRIPTED, at(3), Call((), {}), is_tentative=True, results=1),
    ]


@pytest.mark.parametrize(
    ("code", "operators"),
    [
        ("ops.prim.dtype(x)", ["prim::dtype"]),
        (
            "int(x); float(x); bool(x); str(x)",
            ["aten::Int", "aten::Float", "aten::Bool", "aten::str"],
        ),
        ("annotate(List[int], []); ops.zoo(x); torch.a.b(x); torch.relu(x)", ["aten::relu"]),
        ("x : typing.Dict[str, Optional[Tuple[int]]]", []),
        ("List.x[0]; f()[0]", ["aten::__getitem__"] * 2),
    ],
)
def test_what_may_be_torchscripts_own_construct_is_tentative(code, operators):
    assert [(use.op, use.is_tentative) for use in uses(code)] == [(op, True) for op in operators]


def test_a_subscript_is_a_use_with_no_call():
    use = Use("aten", "__getitem__", None, Role.SCRIPTED, at(2), is_tentative=True)
    assert uses("\nx[0]") == [use]


@pytest.mark.parametrize("name", ["from", "lambda", "try", "yield", "async", "await"])
def test_a_name_that_python_reserves_is_read(name):
    (use,) = uses(f"def f({name}: int):\n  {name} = 1\n  ops.zoo.f({name}, {name}=1, to_=1)")
    assert use.call == Call((UNSEEN,), {name: ONE, "to_": ONE}, types=(INT,))


@pytest.mark.parametrize(
    ("written", "known"),
    [
        ("Device", Type("Device")),
        ("Optional[List[int]]", Type("?", (Type("[]", (INT,)),))),
        ("List[Any]", None),
        ("Dict[str, int]", None),
        (PROBE, None),
    ],
)
def test_the_type_of_a_parameter(written, known):
    (use,) = uses(f"def f(x: {written}, y):\n  ops.zoo.f(x, y)")
    assert use.call.types == (known, None)


@pytest.mark.parametrize(
    ("body", "known"),
    [
        ("x = -1.5", Type("float")),
        ("x = 'a'", Type("str")),
        ("x = None", None),
        ("x = g()", None),
        ("x = self.n", INT),
        ("x = n", None),
        ("x = earlier", None),
        ("y = t\nx = y", TENSOR),
        ("if t:\n  y = t\nx = y", TENSOR),
        ("x = unchecked_cast(int, t)", INT),
        ("if t:\n  x = 1\nelse:\n  x = 2", INT),
        ("if t:\n  x = None\nelse:\n  x = t", None),
        ("x, y = 1, 2", None),
    ],
)
def test_the_type_of_a_variable(body, known):
    start = "class M:\n  n : int\n  def g(earlier: int):\n    pass\n  def f(self, t: Tensor):\n"
    (use,) = uses(start + textwrap.indent(f"{body}\nops.zoo.f(x)", "    "))
    assert use.call.types == (known,)


def test_a_call_outside_a_function_has_no_types():
    assert uses("ops.zoo.f(1)")[0].call == Call((ONE,), {})


def test_a_method_belongs_to_the_class_of_its_object():
    code = f"""\
        class M(Module):
          p : {PROBE}
          def f(self: __torch__.M, q: {PROBE}2):
            a = None
            a = self.p
            b = {PROBE}.__new__({PROBE}3)
            (a).scan(1)
            (q).scan()
            (b).f()
        class N(Module):
          def g(self: __torch__.N):
            (self.p).scan()
    """
    assert uses(code) == [
        Use("", "__setstate__", None, Role.SCRIPTED, at(2), owner="acme.Probe"),
        method("acme.Probe", "scan", 7, ONE),
        method("acme.Probe2", "scan", 8),
        method("acme.Probe3", "f", 9),
        method(ANY_CLASS, "scan", 12),
    ]


@pytest.mark.parametrize(
    "call", ["(own).scan()", "(x).f()", "(x).elsewhere()", "CONSTANTS.c0.scan()", "scan(x)"]
)
def test_a_method_of_the_models_own_is_no_use(call):
    code = f"def f(own: __torch__.Own, x):\n  {call}"
    assert read({"m/code/m.py": code, "m/code/n.py": "def elsewhere(): pass"}).uses == []


def test_of_code_that_is_no_python_only_the_names_are_read():
    code = "ops.zoo.f(torch.relu(x))\n$ (p).scan(my.torch.g(x))"
    model = read({"m/code/m.py": code, "m/code/n.py": "ops.zoo.g()"})
    assert model.uses[:-1] == [
        Use("zoo", "f", None, Role.SCRIPTED, at(1)),
        Use("aten", "relu", None, Role.SCRIPTED, at(1), is_tentative=True),
        method(ANY_CLASS, "scan", 2)._replace(call=None),
    ]
    assert model.uses[-1].op == "zoo::g"
    assert model.warnings == [
        "only the names of operators are checked: m.pt/code/m.py:2:"
        " the file has a syntax error: invalid syntax"
    ]


def test_a_stray_byte_in_code_is_no_obstacle():
    assert [use.op for use in read({"m/code/m.py": b"ops.zoo.f('\xff')"}).uses] == ["zoo::f"]


@pytest.mark.parametrize(
    ("written", "version", "call"),
    [
        ("torch.linspace(a, 1)", 7, Call((UNSEEN, ONE, STEPS), {})),
        ("torch.linspace(a, 1)", 8, Call((UNSEEN, ONE), {}, types=(INT, INT))),
        ("torch.linspace(a, 1, 1)", 7, Call((UNSEEN, ONE, ONE), {})),
        ("torch.linspace(a, 1, steps=1)", 7, Call((UNSEEN, ONE), {"steps": ONE})),
        ("torch.logspace(a, 1, None, 1)", 8, Call((UNSEEN, ONE, STEPS, ONE), {})),
        ("torch.logspace(a, 1)", 9, Call((UNSEEN, ONE), {}, types=(INT, INT))),
        ("ops.zoo.linspace(a, 1)", 0, Call((UNSEEN, ONE), {}, types=(INT, INT))),
        ("torch.linspace(a, $", 7, None),
    ],
)
def test_an_upgrader_supplies_the_steps_in_an_old_file(written, version, call):
    assert [use.call for use in read(saved(written, version)).uses] == [call]


@pytest.mark.parametrize(("version", "opens"), [(0, False), (1, True), (10, True), (11, False)])
def test_the_file_versions_that_open(version, opens):
    what = f"version {version} of the TorchScript format"
    refused = Requirement("", what, Location("m.pt", 1), "")
    assert read(saved("a", version)) == ([], [] if opens else [refused], [])


def test_the_version_under_data_counts_first_and_only_for_torchscript():
    assert read(saved("a", 11) | {"m/.data/version": "3"}).requirements == []
    assert read({"m/code/m.py": "", "m/version": "11"}).requirements == []


@pytest.mark.parametrize("code", [{}, {"m/code/m.py": "def f(): pass"}])
def test_a_model_without_a_class_is_refused(code):
    assert refusal({"m/constants.pkl": "", **code}) == "its code is missing"
