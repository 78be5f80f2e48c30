"""The operators that Python calls and looks up, and the tests and handlers around them."""

import pytest

from bccheck.model.facts import Role
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from bccheck.readers.options import Converter
from tests.readers.python.support import HEAD, calls, described, read, text_at

COMPUTED = "reason=the name of its operator is computed"
CUSTOM_OP = "@torch.library.custom_op('d::f')\ndef f(x: Tensor) -> Tensor: ...\n"
CALL, LOOKUP = "call d::f.*", "lookup d::f.*"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("torch.ops.d.f(1)", [CALL]),
        ("torch.ops.d.f.out(1)", ["call d::f.out"]),
        ("torch.ops.d.f.default(1)", ["call d::f"]),
        ("torch._ops.ops.d.f(1)", [CALL]),
        ("from executorch.exir.dialects._ops import ops as e\ne.edge.d.f(1)", [CALL]),
        ("from torch import ops\ndef g(): ops.d.f(1)", [CALL]),
        ("from torch import (\n nn,\n ops as o,\n)\ndef g(): o.d.f(1)", [CALL]),
        ("from torch.ops.d import f\ndef g(): f(1)", [CALL]),
        ("import torch.ops.d as n\ndef g(): n.f(1)", [CALL]),
        ("from anywhere import aten\naten.f(1)", ["call aten::f.*"]),
        ("from anywhere import aten as a\na.f(1)", ["call aten::f.*"]),
        ("torch.ops.aten.__and__(1)", ["call aten::__and__.*"]),
        ("torch.ops.d.__dir__(); torch.ops.d(); torch.ops(); torch.opsy.d.f(); x.ops.d.f()", []),
        ("torch.ops.load_library.f(); torch.ops.higher_order.cond(1)", []),
        ("torch.ops.d.f.overloads()", [LOOKUP]),
        ("torch.ops.d.f.out.name()", ["lookup d::f.out"]),
        ("x(torch.ops.d.f._schema)", [LOOKUP]),
        ("{torch.ops.d.f: 1}", [LOOKUP]),
        ("a = torch.ops.d.f", [f"{LOOKUP} is_alias"]),
        ("a = torch.ops.d.f\na.out(1)", ["call d::f.out"]),
        ("a = torch.ops.d.f\ntorch.ops.d.g(1)", [f"{LOOKUP} is_alias", "call d::g.*"]),
        ("x.a = torch.ops.d.f", [LOOKUP]),
        ("n = torch.ops.d\na = n.f\ndef g(): a(1)", [CALL]),
        ("n, m = torch.ops.d, 1\ndef g(): n.f(1)", [CALL]),
        ("n: object = torch.ops.d\ndef g(): n.f(1)", [CALL]),
        ("def g():\n a = torch.ops.d.f\n x(y(\n a(1)))", [CALL]),
        ("def g():\n a = torch.ops.d.f\n def h(): x(a(1))", [CALL]),
        ("def g():\n a = torch.ops.d.f\n return lambda: [a(1) for n in x]", [CALL]),
        ("def g():\n global a\n a = torch.ops.d.f\n a(1)", [CALL]),
        ("class A:\n def __init__(self): self.a = torch.ops.d\n def g(self): self.a.f(1)", [CALL]),
        ("class A:\n a = torch.ops.d\n @staticmethod\n def g(self): self.a.f(1)", []),
        ("class A:\n def g(self): torch.ops.d.f(1)", [CALL]),
        ("async def g(): await torch.ops.d.f(1)", [CALL]),
        ("def g(op=torch.ops.d.f): op(1)", [LOOKUP, CALL]),
        ("def ns(): return torch.ops.d\ndef g(): ns().f(1)", [CALL]),
        ("def g(*a, **k): return torch.ops.d.f(*a, **k)\ndef h(): g(1)", [CALL, CALL]),
        ("def g(*a): torch.ops.d.f(*a)\ng(1)", [CALL]),
        ("def g(b, *a): return torch.ops.d.f(*a)\ng(1)", [CALL]),
        ("class A:\n def __init__(self, op): self.op = op\n"
         " def __call__(self, *a): return self.op(*a)\na = A(torch.ops.d.f)\na(1)",
         [LOOKUP, LOOKUP, CALL]),
        (CUSTOM_OP + "f(1)", ["call d::f"]),
        (CUSTOM_OP + "def g(): f(1)", ["call d::f"]),
        (CUSTOM_OP + "x(f)", ["lookup d::f"]),
        (CUSTOM_OP.replace("d::f", "d::f.out") + "f(1)", ["call d::f.out"]),
        (CUSTOM_OP.replace("'d::f'", "'f'") + "f(1)", []),
        (CUSTOM_OP.replace("'d::f'", "f'd::{y}'") + "f(1)", []),
        (CUSTOM_OP.replace("'d::f'", "y") + "f(1)", []),
        ("getattr(torch.ops.d, 'f')(1)", [CALL]),
        ("for n in 'f', 'g': getattr(torch.ops.d, n)(1)", [CALL, "call d::g.*"]),
        ("getattr(torch.ops.d, 'f', None)(1)", [f"{CALL} is_guarded is_optional"]),
        ("x(getattr(torch.ops.d.f, 'out', None))",
         ["lookup d::f.out is_guarded is_optional", LOOKUP]),
        ("getattr(torch.ops.d.f, x)(1)", [LOOKUP]),
        ("getattr(torch.ops.d, x)(1)", [f"call d::.* {COMPUTED}"]),
        ("getattr(torch.ops.d, 'a b')", [f"call d::.* {COMPUTED}"]),
        ("x(torch.ops.d)", [f"call d::.* {COMPUTED}"]),
        ("dir(torch.ops.d); hasattr(torch.ops.d, 'f'); getattr(torch.ops, x)", []),
        ("hasattr(torch.ops.d.f, 'out')", [LOOKUP]),
        ("a, b = torch.ops.d.f(1)", [f"{CALL} results=2"]),
        ("[a] = torch.ops.d.f(1)", [f"{CALL} results=1"]),
        ("a, *b = torch.ops.d.f(1)", [CALL]),
        ("x.a = torch.ops.d.f(1)", [CALL]),
        ("torch.add(1); torch._add(1)", []),
        ("def g(): 'torch.ops.d.f(1)'  # torch.ops.d.f(1)", []),
    ],
)  # fmt: skip
def test_the_uses_in_a_program(source, expected):
    assert sorted(calls(source)) == sorted(expected)


def test_uses_are_in_the_order_of_their_lines():
    assert calls("def g(): torch.ops.d.f(1)\ntorch.ops.d.a(1)") == [CALL, "call d::a.*"]


@pytest.mark.parametrize(
    ("source", "span", "written"),
    [
        ("é = torch.ops.d.f(\n'é',  k = 2)", "torch.ops.d.f(\n'é',  k = 2)",
         "torch.ops.d.f('é', k=2)"),
        ("x(torch.ops.d.f.out)", "torch.ops.d.f.out", ""),
        ("torch.ops.d.f.overloads()", "torch.ops.d.f.overloads", ""),
        ("a = torch.ops.d.f", "torch.ops.d.f", ""),
        ("y = getattr(torch.ops.d,  x)", "getattr(torch.ops.d,  x)", "getattr(torch.ops.d, x)"),
    ],
)  # fmt: skip
def test_the_place_and_the_source_of_a_use(source, span, written):
    (use,) = read(source).calls
    assert (use.location.path, use.role) == ("ops.py", Role.CALLER)
    assert (text_at(use.location, HEAD + source), use.source) == (span, written)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("torch.ops.d.f(1)", [True]),
        ("class A: b = torch.ops.d.f(1)", [True]),
        ("def g(): torch.ops.d.f(1)", [False]),
        ("x(lambda: torch.ops.d.f(1))", [False]),
        ("if x: torch.ops.d.f(1)", [False]),
        ("a = torch.ops.d.f if x else None\na(1)", [False, False]),
    ],
)
def test_whether_an_import_looks_it_up(source, expected):
    assert [use.is_at_import for use in read(source).calls] == expected


ONE = Value("int", 1)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", Call((), {})),
        ("x, 1, k=None", Call((UNSEEN, ONE), {"k": NOTHING})),
        ("1, *x, 2, k=1", Call((ONE,), {"k": ONE}, is_open=True)),
        ("1, **x", Call((ONE,), {}, is_open=True)),
    ],
)
def test_the_arguments_that_can_be_seen(arguments, expected):
    (use,) = read(f"torch.ops.d.f({arguments})").calls
    assert use.call == expected


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("True", Value("bool", True)),
        ("-1.5", Value("float", -1.5)),
        ("-1", Value("int", -1)),
        ("2j", Value("complex", 2j)),
        ("'a'", Value("str", "a")),
        ("torch.float32", Value("ScalarType", 6)),
        ("torch.long", Value("ScalarType", 4)),
        ("[1, (x,)]", Value("list", (ONE, Value("tuple", (UNSEEN,))))),
        *((each, UNSEEN) for each in ("b'a'", "-x", "-'a'", "[1, *x]", "np.float32", "torch.pi")),
    ],
)
def test_the_value_of_an_argument(argument, expected):
    (use,) = read(f"torch.ops.d.f({argument})").calls
    assert use.call.positional == (expected,)


UNSURE = "reason=a test around it may decide which operator it calls"
EITHER = "if fast_path: a = torch.ops.d.f\nelse: a = torch.ops.d.g\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (EITHER + "a(1)", [CALL, "call d::g.*"]),
        (EITHER + "a.out(1)", ["call d::f.out", "call d::g.out"]),
        (EITHER + "if fast_path: a(1)", [CALL]),
        (EITHER + "if fast_path: pass\nelse: a(1)", ["call d::g.*"]),
        (EITHER + "if self.other: a(1)", [CALL, "call d::g.*"]),
        (EITHER + "for n in x: a(1)", [CALL, "call d::g.*"]),
        (EITHER + "if IS_FAST: a(1)", [f"{CALL} {UNSURE}", f"call d::g.* {UNSURE}"]),
        (EITHER + "if slow: a = torch.ops.d.h\na(1)", ["call d::h.*", CALL, "call d::g.*"]),
        ("a = torch.ops.d.f if n1 > 2 else x\nif n1 > 3: a(1)", [f"{CALL} {UNSURE}"]),
        ("a = torch.ops.d.f if self.n > 2 else x\nif self.m > 3: a(1)", [CALL]),
        ("a = x or torch.ops.d.f\na(1)", [CALL]),
        ("{'a': torch.ops.d.f, 'b': torch.ops.d.g}[x](1)", [CALL, "call d::g.*"]),
        ("a = (torch.ops.d.f, len)[key]\nif key > 1: a(1)", [f"{CALL} {UNSURE}"]),
        ("(torch.ops.d.f, torch.ops.d.g)[0](1)", [CALL]),
        ("def ns():\n if x: return torch.ops.d\n return torch.ops.e\nns().f(1)",
         [CALL, "call e::f.*"]),
        ("def g(n, op=torch.ops.d.f):\n if n: op(1)", [f"{CALL} {UNSURE}"]),
        ("try: a = torch.ops.d.f\nexcept Exception: a = None\na(1)",
         [f"{CALL} is_guarded is_optional"]),
        ("a = torch.ops.d.f if hasattr(torch.ops.d, 'f') else x\na(1)\ntorch.ops.d.g(1)",
         [f"{CALL} is_guarded is_optional", "call d::g.*"]),
    ],
)  # fmt: skip
def test_an_alias_that_a_branch_chose(source, expected):
    assert [each for each in calls(source) if each.startswith("call")] == expected


def test_an_alias_stands_for_at_most_16_operators():
    table = ", ".join(f"torch.ops.d.f{n}" for n in range(17))
    assert sum(each.startswith("call") for each in calls(f"({table})[x](1)")) == 16


GUARDED, OPTIONAL = "is_guarded", "is_guarded is_optional"
HANDLED = "doubt=but a `try` handles the error"
FAILS = f"{OPTIONAL} reason=it is meant to fail {HANDLED}"
ASKS = "hasattr(torch.ops.d, 'f')"


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("if x: USE", ""),
        (f"if {ASKS}: USE", OPTIONAL),
        (f"{ASKS} and USE", OPTIONAL),
        (f"if {ASKS}: pass\nelse: USE", GUARDED),
        (f"if not {ASKS}: USE", GUARDED),
        (f"if not {ASKS}: return\nUSE", OPTIONAL),
        (f"if x and {ASKS}: USE", OPTIONAL),
        (f"if x or {ASKS}: USE", GUARDED),
        (f"if x or not {ASKS}: return\nUSE", OPTIONAL),
        (f"if x and not {ASKS}: return\nUSE", GUARDED),
        (f"if {ASKS} or hasattr(torch.ops, 'd'): USE", OPTIONAL),
        ("if hasattr(torch.ops.d, 'g'): USE", GUARDED),
        ("if hasattr(torch.ops.d.f, 'default'): USE", GUARDED),
        ("if hasattr(torch.ops, 'e'): USE", GUARDED),
        ("if hasattr(torch.ops.d, x): USE", OPTIONAL),
        ("if hasattr(torch._ops.ops.d, 'f'): USE", OPTIONAL),
        ("if hasattr(torch, 'compile'): USE", GUARDED),
        ("if hasattr(torchvision, 'f'): USE", ""),
        ("if hasattr(x(), 'f'): USE", ""),
        ("if getattr(torch.ops.d, 'f', None): USE", OPTIONAL),
        ("if getattr(torch.ops.d, 'f', None) is not None: USE", OPTIONAL),
        ("if getattr(torch.ops.d, 'f', None) is None: USE", GUARDED),
        ("if 'f' in dir(torch.ops.d): USE", OPTIONAL),
        ("if 'g' in dir(torch.ops.d): USE", GUARDED),
        ("if 'f' not in dir(torch.ops.d): USE", GUARDED),
        ("if 'f' not in dir(torch.ops.d): return\nUSE", OPTIONAL),
        ("if 'out' in torch.ops.d.f.overloads(): USE", OPTIONAL),
        ("if 'other' in torch.ops.d.f.overloads(): USE", ""),
        (f"ready = {ASKS}\nif ready: USE", OPTIONAL),
        (f"ready = {ASKS}\nif x and not hasattr(ready, 'y'): USE", GUARDED),
        (f"def ready(): return {ASKS}\nif ready(): USE", OPTIONAL),
        (f"def ready():\n {ASKS}" + "\n x" * 10 + "\nif ready(): USE", OPTIONAL),
        (f"def ready():\n {ASKS}" + "\n x" * 11 + "\nif ready(): USE", ""),
        ("try: USE\nexcept AttributeError: pass", OPTIONAL),
        ("try: USE\nexcept TypeError: pass", f"{GUARDED} {HANDLED}"),
        ("try: USE\nexcept KeyError: pass", GUARDED),
        ("try: USE\nexcept KeyError: pass\nexcept RuntimeError: pass", f"{OPTIONAL} {HANDLED}"),
        ("try: USE\nexcept: pass", f"{OPTIONAL} {HANDLED}"),
        ("try: USE\nexcept Exception:\n x()\n raise", GUARDED),
        ("try: USE\nfinally: pass", ""),
        ("try: pass\nexcept Exception: USE", ""),
        ("try: x()\nexcept Exception: return\nUSE", ""),
        ("with contextlib.suppress(AttributeError): USE", OPTIONAL),
        ("with x, suppress(AttributeError): USE", OPTIONAL),
        ("with x(AttributeError), y: USE", ""),
        ("with x, pytest.raises(E): USE", FAILS),
        ("with self.assertRaisesRegex(E): USE", FAILS),
        ("with assert_raises(E): USE", FAILS),
        ("with getattr(self, 'raises')(E): USE", FAILS),
        ("if len(x._schema.arguments) > 2: USE",
         "is_guarded reason=it stands under a test of a schema"),
        ("if torch.__version__ >= '2.4': USE", "is_versioned"),
        ("if TORCH_VERSION > x: USE", "is_versioned"),
        ("if is_torch_equal_or_newer('2'): pass\nelse: USE", "is_versioned"),
        ("if cuda_version > 12: USE", ""),
        ("NEW = x(torch.__version__)\nif NEW: USE", "is_versioned"),
        ("NEW = x(torch.__version__)\nif hasattr(x, 'y'): USE", ""),
    ],
)  # fmt: skip
def test_what_stands_around_a_call(program, expected):
    found = calls(program.replace("USE", "torch.ops.d.f.out(1)"))
    assert [each for each in found if "f.out" in each] == [f"call d::f.out {expected}".strip()]


@pytest.mark.parametrize(
    ("start", "test", "is_versioned"),
    [
        ("major = x(torch.__version__)", "major > 1", True),
        ("major = x(torch.__version__)", "hasattr(x, 'y')", False),
        ("major = x(cuda.__version__)", "major > 1", False),
    ],
)
def test_a_local_variable_may_hold_the_version(start, test, is_versioned):
    (use,) = read(f"def g():\n {start}\n if {test}: torch.ops.d.f(1)").calls
    assert use.is_versioned == is_versioned


@pytest.mark.parametrize(
    ("program", "is_fallback"),
    [
        (f"if not {ASKS}: DEFINE", True),
        (f"if {ASKS}: DEFINE", False),
        (f"if {ASKS}: pass\nelse: DEFINE", True),
        (f"if x and not {ASKS}: DEFINE", True),
        ("if not hasattr(torch.ops, x): DEFINE", True),
        ("if 'f' not in dir(torch.ops.d): DEFINE", True),
        ("if 'f' in dir(torch.ops.d): DEFINE", False),
        ("if not hasattr(torch, 'compile'): DEFINE", False),
        ("try: x\nexcept E: DEFINE", True),
        ("try: DEFINE\nexcept E: x", False),
    ],
)
def test_a_declaration_for_where_the_operator_is_missing(program, is_fallback):
    (found,) = read(program.replace("DEFINE", "lib.define('f() -> ()')")).declarations
    assert found.is_fallback == is_fallback


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("torch.add(1)", [(Role.FUNCTION, " aten::add.* is_tentative", None)]),
        ("from torch import add\nadd(1)", [(Role.FUNCTION, " aten::add.* is_tentative", None)]),
        ("def g(): torch._add(1)",
         [(Role.CALLER, "call aten::_add.* is_tentative", Call((ONE,), {}, is_of_function=True))]),
        ("torch.nn.relu(1); torch.Size(1); torch.__x(1); add(1); x(torch.add); a = torch.add", []),
    ],
)  # fmt: skip
def test_a_function_of_torch_may_be_an_operator(source, expected):
    found = read(source, reads_names=True).calls
    assert [(use.role, described(use, "is_at_import"), use.call) for use in found] == expected


def test_names_are_read_only_if_they_are_asked_for():
    source = "x('aten::relu')\n@convert\ndef add(): ...\n@other\ndef sub(): ..."
    converters = (Converter("kit.convert"),)
    found = read(source, reads_names=True, converters=converters).names
    assert [(use.op, *use.location) for use in found] == [
        ("aten::relu", "ops.py", 3),
        ("aten::add", "ops.py", 5),
    ]
    assert read(source, converters=converters).names == ()
