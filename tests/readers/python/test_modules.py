"""How imports are followed, and what a file offers to the others."""

import gc
import weakref

import pytest

from bccheck.common import limits
from bccheck.model.facts import Export, Reading, Unknown
from bccheck.readers.project import SourceFile, Unparsable
from bccheck.readers.python.modules import forget_modules, parsed
from bccheck.readers.python.reader import unfollowed_call
from tests.readers.python.support import HEAD, SHOW, Files, calls, kernels, read, schemas, shown

A, B = "N = 'a'", "N = 'b'"


@pytest.mark.parametrize(
    ("statement", "files"),
    [
        ("from m import N", {"p/q/m.py": A, "p/m.py": B}),
        ("from m import N", {"m.py": A, "x/m.py": B}),
        ("from m import N", {"m/__init__.py": A, "m.py": B}),
        ("from m import N", {"src/m.py": A, "x/m.py": B}),
        ("from m import N", {"../m.py": A, "x/m.py": B}),
        ("from m import N", {"x/y/m.py": A}),
        ("from y.m import N", {"x/y/m.py": A, "x/z/m.py": B}),
        ("from m import K as N", {"m.py": "K = 'a'; N = 'b'"}),
        ("from . import N", {"p/q/__init__.py": A, "p/__init__.py": B}),
        ("from .. import N", {"p/q/__init__.py": B, "p/__init__.py": A}),
        ("from .m import N", {"p/q/m.py": A, "p/m.py": B}),
        ("from ..m import N", {"p/q/m.py": B, "p/m.py": A}),
        ("from ...m import N", {"m.py": A, "p/m.py": B}),
        ("import m.k\nN = m.k.N", {"m/k.py": A, "m/__init__.py": B}),
        ("import m.k as j\nN = j.N", {"m/k.py": A, "m/__init__.py": B}),
        ("import m\nN = m.C.D.N", {"m.py": "class C:\n class D: N = 'a'"}),
        ("from top.lib.m import N", {"lib/m.py": A}),
        ("from m import N", {"m.py": "from k import N", "k.py": A}),
        ("from m import k\nN = k.N", {"m/__init__.py": "from . import k", "m/k.py": A}),
        ("from m import *\nfrom k import *", {"m.py": B, "k.py": A}),
        ("from m import *\nfrom k import *", {"m.py": A, "k.py": ""}),
        ("from m import N", {"m.py": "from j import *\nfrom k import *", "j.py": B, "k.py": A}),
        ("from m import N",
         {"m.py": "from j import *\nfrom k import *", "j.py": A, "k.py": "NO = 1"}),
        ("from m import N", {"m.py": "from k import *", "k.py": "from j import *\nfrom m import *",
                             "j.py": A}),
        ("from m import N", {"m/__init__.py": "from .k import *", "m/k.py": A}),
        ("from m import N", {"m.py": "def __getattr__(name): return {'N': 'a'}[name]"}),
        ("import importlib\nN = importlib.import_module('m').N", {"m.py": A}),
        ("import importlib\nN = importlib.import_module(f'{__package__}.m').N", {"p/q/m.py": A}),
        ("import importlib\nN = importlib.import_module(f'{__name__}.m').N", {"p/q/m.py": A}),
        ("import m\nm.N = 'a'\nN = m.get()", {"m.py": B + "\ndef get(): return N"}),
        ("from m import N", {"m.py": "def g(): return 'a'\nN = g()\ndef g(): return 'b'"}),
        ("from m import N", {"m.py": "K = 'a'\ndef g(k=K): return k\nK = 'b'\nN = g()"}),
        ("from m import N", {"m.py": "K = 'a'\ndef g(*, k=K): return k\nK += 'b'\nN = g()"}),
        ("from m import N", {"m.py": "K = 'a'\nclass C: k = K\nK, J = 'b', 1\nN = C.k"}),
        ("from m import N",
         {"m.py": "import j as k\nN = k.N\nimport i as k", "j.py": A, "i.py": B}),
        ("from m import N",
         {"m.py": "class C: k = 'a'\nclass D(C): pass\nclass C: k = 'b'\nN = D.k"}),
        ("from m import C\nclass D(C): pass\nN = D().N", {"m.py": "class C: N = 'a'"}),
        ("from m import str as s\nN = s('a')", {"m.py": "from builtins import str"}),
        ("from m import P\nN, _ = P", {"m.py": "P = 'a', 'b'"}),
        ("from m import K\nif K > 1: N = 'b'\nelse: N = 'a'", {"m.py": "K = 1"}),
        ("if TYPE_CHECKING: from m import N", {"m.py": A}),
    ],
)  # fmt: skip
def test_where_an_import_leads(statement, files):
    assert shown(f"{statement}\nshow(N)", files, path="p/q/ops.py") == ["a"]


@pytest.mark.parametrize(
    ("statement", "files", "expected"),
    [
        ("from m import N", {"x/m.py": A, "y/m.py": A}, "m.N"),
        ("from m import N", {"x/m/__init__.py": A}, "m.N"),
        ("from m import N", {"xm.py": A, "m.py": "K = 1"}, "m.N"),
        ("from .m import N", {"x/m.py": A}, ".m.N"),
        ("from top import N", {"__init__.py": A}, "top.N"),
        ("from json import N", {"json.py": A}, "json.N"),
        ("from torch.m import N", {"torch/m.py": A}, "torch.m.N"),
        ("from m import N", {"m.py": "from json import *", "json.py": A}, "m.N"),
        ("from m import N", {"m.py": "from k import N", "k.py": "from m import N"}, "k.N"),
        ("from m import N", {"m/__init__.py": "def __getattr__(n): return 'a'", "m/N.py": ""},
         "m.N"),
        ("from m import *", {}, "?"),
        ("from torch import *", {}, "torch.N"),
        ("from typing import *", {}, "?"),
        ("import m\nN = m.N", {"m.py": "N = N.x"}, "N.x"),
        ("import importlib\nN = importlib.import_module(f'{x}.m').N", {"m.py": A},
         "importlib.import_module(f'{x}.m'), \"N\""),
        ("import importlib\na = x\nN = importlib.import_module(a).N", {},
         'importlib.import_module(a) with x, "N"'),
    ],
)  # fmt: skip
def test_where_an_import_does_not_lead(statement, files, expected):
    assert shown(f"{statement}\nshow(N)", files) == [f"{{{expected}}}"]


@pytest.mark.parametrize(
    "source",
    [
        "from m import N\nK = N + 'a'\nx(f'{N}', N.upper(), N[0], len(N))",
        "from m import N\nif N > 1: raise E",
        "from m import N\nif N(): x",
        "from m import N\ndef g():\n if N > 1: lib.define('f() -> ()')",
        "from m import N\ndef g():\n for n in N: torch.ops.d.f(*N, getattr(x, N))",
        "from m import N\nclass A(N): pass",
    ],
)
def test_a_module_is_opened_only_if_a_value_is_needed(source):
    files = Files({"m.py": A, "ops.py": HEAD + source})
    files.read("ops.py")
    assert files.opened == {"ops.py"}


def test_a_link_leads_to_the_module_itself():
    class Linked(Files):
        def open(self, path):
            return super().open("real/m.py" if path == "link.py" else path)

    texts = {"real/m.py": "from .k import N", "real/k.py": A}
    files = Linked(texts | {"ops.py": f"{HEAD}{SHOW}from link import N\nshow(N)"})
    assert [each.text for each in files.read("ops.py").declarations] == ["d::f(a)"]


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [("\n)", 2, "the file has a syntax error: unmatched ')'"), (None, 1, "the file is too large")],
)
@pytest.mark.parametrize("module", ["m", "hub"])
def test_an_import_that_cannot_be_read(text, line, reason, module):
    files = {"m.py": text and f"# N{text}", "hub.py": "from m import *"}
    found = read(f"from {module} import N\nlib.define(N)", files).unreadable_imports
    assert found == (Unknown(("m.py", line), reason, file="m.py", is_whole_file=True),)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("x\0", "the file has a syntax error: source code string cannot contain null bytes"),
        ("x" + " + x" * 2000, "the file nests too deeply"),
        ("x" + ".y" * 20_000, "the file nests too deeply"),
    ],
    ids=["null", "sum", "attributes"],
)
def test_a_file_that_cannot_be_read(source, reason):
    with pytest.raises(Unparsable) as raised:
        read(source)
    assert (str(raised.value), raised.value.line) == (reason, 1)


def test_the_steps_are_limited(monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 1000)
    assert read("1\n" * 1000, head="") == Reading()
    with pytest.raises(
        Unparsable, match=r"^the file takes over the limit of 1,000 steps to follow$"
    ):
        read("1\n" * 1001, head="")


def test_a_long_loop_leaves_steps_for_the_rest_of_the_file(monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 1000)
    program = "for n in range({}): n\nshow(n)"
    assert shown(program.format(230)) == ["229"]
    assert shown(program.format(270))[0].startswith("{")


def test_a_value_with_very_many_parts_is_given_up():
    program = "a = (range(4000),) * {}\nshow(len(a))"
    assert shown(program.format(12)) == ["12"]
    assert shown(program.format(13))[0].startswith("{")


def test_parsed_modules_are_kept_until_they_are_forgotten():
    tree = parsed("x = 1")
    assert parsed("x = 1") is tree
    forget_modules()
    assert parsed("x = 1") is not tree


def test_the_syntax_trees_of_a_reading_are_freed_with_no_collection():
    gc.disable()
    try:
        source = "class A:\n def m(self, s):\n  if s: lib.define(s)\nA().m(x)"
        tree = weakref.ref(parsed(HEAD + source).body[-2])
        read(source)
        forget_modules()
        assert tree() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(("digits", "is_number"), [(128, True), (129, False)])
def test_a_huge_integer_is_not_known(digits, is_number):
    number = "0x" + "f" * digits
    assert shown(f"show({number})") == [str(int(number, 16)) if is_number else "{bytes_value}"]


@pytest.mark.parametrize(
    ("path", "is_read"),
    [("torch/library.py", False), ("a/torch/_library/b.py", False), ("mytorch/library.py", True)],
)
def test_the_files_that_implement_pytorchs_functions_are_not_read(path, is_read):
    assert bool(schemas("lib.define('f() -> ()')", path=path)) == is_read


@pytest.mark.parametrize(
    ("source", "helpers"),
    [
        ("def g(s): lib.define(s)", "g"),
        ("def g(*, s): lib.define(f'f({s}) -> ()')", "g"),
        ("def g(*s): lib.define(*s)", "g"),
        ("def g(**k): lib.define(k['s'])", "g"),
        ("def g(): lib.define('f() -> ()')", "g"),
        ("def g(): lib.define(x)", ""),
        ("def g(): lib.impl('f', x)", ""),
        ("def g(a): lib.impl('f', x)", ""),
        ("def g(a): lib.impl(a, x)", "g"),
        ("def g(a): lib.impl('f', a)", "g"),
        ("def g(a): a.impl('f', x)", "g"),
        ("def g(a): torch.library.register_vmap(a)", "g"),
        ("def g(a): torch.fx.node.has_side_effect(a)", "g"),
        ("def g(a): a.define(x)", "g"),
        ("def g(a): x.define(a)", "g"),
        ("def g(a): x.define(y)", ""),
        ("def g(a): a.define('word')", ""),
        ("def g(a): x.define(f' def {a}(): pass')", ""),
        ("def define(a): x.define(a)", ""),
        ("def g(s): lib.define(s)\ndef h(s): g(s)\ndef k(s): h(s)", "g h k"),
        ("def k(s): h(s)\ndef h(s): g(s)\ndef g(s): lib.define(s)", "g h k"),
        ("def g(s): lib.define(s)\ndef h(s): g('f() -> ()')", "g"),
        ("def g(s): lib.define(s)\ndef h(s): g(x)", "g"),
        ("def g(s): lib.define(s)\ndef h(s): g(x(y[0], s.z) if x else 'a')", "g"),
        ("def g(s): lib.define(s)\ndef h(s): g(s.z() if x else y)", "g h"),
        ("def g(s): lib.define(s)\ndef h(s): g([1, s][x])", "g h"),
        ("def g(s): lib.define(s)\ndef h(s): g(f'{s}a'[x])", "g h"),
        ("def g(s): lib.define(s)\ndef h(a): g('f' + torch.library.infer_schema(a))", "g h"),
        ("def g(s): lib.define(s)\ndef h(): return g\ndef k(): return h", "g h k"),
        ("def g(s): lib.define(s)\nh = g\nk = [{1: g}]\nn = 1", "g h k"),
        ("def g():\n def h(s): lib.define(s)", "g"),
        ("class A:\n def m(self): lib.define(self.s)\nclass B(A): pass\na = A()\nb = A", "A B a b"),
        ("class A:\n class B:\n  def m(self, s): lib.define(s)", "A"),
        ("class A:\n def __init__(self): self.f = lib.define\na = A()", "a"),
        ("def _(s): lib.define(s)", ""),
        ("g = lambda s: lib.define(s)", "g"),
        ("g = lib.define", "g"),
        ("g = torch.library.custom_op('d::f')", "g"),
        ("g = x(torch.library.custom_op)", "g"),
        ("from torch.library import custom_op", ""),
        ("from torch.library import custom_op as g", "g"),
        ("import functools\ng = functools.wraps(x)", ""),
    ],
)
def test_the_helpers_that_a_file_offers(source, helpers):
    assert read(source).exports == set(map(Export, helpers.split()))


@pytest.mark.parametrize(
    "registration",
    [
        "lib.impl(a, k)",
        "lib.impl('f', a)",
        "torch.library.Library(a, 'IMPL').impl('f', k)",
        "torch.library.Library(a, 'FRAGMENT').define('f() -> ()')",
        "torch.library.register_vmap(a)",
        "torch.library.custom_op('d::f', k, mutates_args=a)",
        "lib.define(f'f({a} b) -> ()')",
        "x(torch.library.define)(a)",
        "def m(b: a) -> None: ...\n torch.library.custom_op('d::f', m)",
        "def m(b: int = a) -> None: ...\n torch.library.custom_op('d::f', m)",
    ],
)
@pytest.mark.parametrize(("passed", "is_helper"), [("b", True), ("y", False)])
def test_a_caller_of_a_helper_is_one_if_it_hands_on_an_argument(registration, passed, is_helper):
    source = f"def k(*a): ...\ndef g(a):\n {registration}\ndef h(b): g({passed})"
    assert (Export("h") in read(source).exports) == is_helper


@pytest.mark.parametrize(
    ("value", "is_helper"),
    [("[[b]]", True), ("[[[b]]]", False), ("[*range(15), b]", True), ("[*range(16), b]", False)],
)
def test_an_argument_is_sought_only_near_the_start_of_a_list(value, is_helper):
    source = f"def g(a): lib.define(a)\ndef h(b): g({value})"
    assert (Export("h") in read(source).exports) == is_helper


@pytest.mark.parametrize(
    ("source", "aliases"),
    [
        ("a = torch.ops.d.f.out; n = torch.ops.d", {("a", "d.f.out"), ("n", "d")}),
        ("f = torch.ops.d.f", {("f", "d.f")}),
        ("o = torch.ops", {("o", "")}),
        ("aten = torch.ops.aten; _ = torch.ops.d.f", set()),
        ("a = torch.ops.d.f if x else torch.ops.d.g", {("a", "d.f"), ("a", "d.g")}),
        ("def ns(): return torch.ops.d", {("ns", "d")}),
        ("class A:\n def ns(self): return torch.ops.d", set()),
        ("def g():\n def ns(): return torch.ops.d", set()),
        ("def g(*a): return torch.ops.d.f(*a)", {("g", "d.f")}),
        ("@torch.library.custom_op('d::f')\ndef g(): ...", {("g", "d.f.default")}),
        ("from m import a", set()),
        ("from m import a as b", {("b", "e.f")}),
    ],
)
def test_the_aliases_that_a_file_offers(source, aliases):
    found = read(source, {"m.py": "import torch\na = torch.ops.e.f"}).exports
    assert {(each.name, ".".join(each.target)) for each in found} == aliases


KIT = HEAD + "def add(s): lib.define(s)\n"


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("from kit import add\nadd(S)", {"kit.py": KIT}),
        ("from kit import *\nadd(S)", {"kit.py": KIT}),
        ("import kit\nkit.add(S)", {"libs/kit/__init__.py": KIT}),
        ("from torch.kit import add\nadd(S)", {"torch/kit.py": KIT}),
        ("import kit\nkit.ALL['a'](S)", {"kit.py": KIT + "ALL = {'a': add}"}),
        ("import kit\nkit.outer(S)", {"kit.py": KIT + "def outer(s): add(s)"}),
        ("import kit\nkit.run(lib.define, S)", {"kit.py": "def run(f, s): f(s)"}),
        ("import kit\nclass B(kit.A): s = S",
         {"kit.py": KIT + "class A:\n def __init_subclass__(c): add(c.s)"}),
        ("from hub import define\ndefine('d', S)", {"hub.py": "from torch.library import *"}),
        ("import hub\nhub.define('d', S)", {"hub.py": "from torch.library import define"}),
        ("import kit\nlib.define(kit.N + S)",
         {"kit.py": KIT + "def text(s):\n torch.library.register_vmap('d::g')\n"
          " x(torch.library.define)(1)\n return s\nN = text('')"}),
        ("import kit\nkit.lib.define(S)", {"kit.py": KIT + "add('g() -> ()'); lib.impl('g', x)"}),
    ],
)  # fmt: skip
def test_a_declaration_through_another_file(source, files):
    reading = read(f"S = 'f() -> ()'\n{source}", files)
    assert [each.text for each in reading.declarations] == ["d::f() -> ()"]
    assert (reading.unknowns, reading.kernels) == ((), ())


def test_a_helper_that_is_lost_behind_an_import_is_an_unknown():
    files = {"kit.py": KIT, "hub.py": "add = make()"}
    assert schemas("from hub import add\nadd(1)", files) == ["? (1)"]
    assert schemas("from hub import add\nadd(1)", {"hub.py": "add = make()"}) == []


@pytest.mark.parametrize(
    ("source", "followed", "alone"),
    [
        ("def g(s): lib.define(s)\ng('f() -> ()')", [3], [3]),
        ("def g(s): lib.define(s)\ndef h(): g('f() -> ()')", [3], [3, 4]),
        ("def g(s):\n if s: lib.define(s)\ng('')", [], [3]),
        ("def g(s):\n lib.define(s)\n g(s)", [], [3]),
        ("def g(s):\n def h(): lib.define(s)\ng('a() -> ()'); g('b() -> ()')", [], [4, 4, 4]),
    ],
)
def test_which_functions_have_found_a_caller(source, followed, alone):
    reading = read(source)
    assert sorted(each.line for each in reading.followed) == followed
    assert [each.location.line for each in reading.helpers] == alone


ALIASES = HEAD + (
    "a = torch.ops.d.f\ndef ns(): return torch.ops.d\ndef w(*a): return torch.ops.d.f(*a)\n"
    "@torch.library.custom_op('d::f', schema='() -> ()')\ndef op(): ...\n"
    "def use(s): torch.ops.d.g(getattr(torch.ops.d, x)); lib.define(s)\n"
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from m import a\ndef g(): a(1)", ["call d::f.*"]),
        ("import m\ndef g(): m.a.out(1)", ["call d::f.out"]),
        ("from m import *\ndef g(): a(1)", ["call d::f.*"]),
        ("import m\ndef g(): m.ns().f(1)", ["call d::f.*"]),
        ("import m\ndef g(): m.w(1)", ["call d::f.*"]),
        ("import m\ndef g(): m.op(1)", ["call d::f"]),
        ("import m\ndef g(): x(m.op)", ["lookup d::f"]),
        ("import m\nm.use(x)", []),
        ("import k\ndef g(): k.aten.f(1)", ["call aten::f.*"]),
        ("import m\nif hasattr(m.a, 'out'): m.a.out(1)",
         ["lookup d::f.*", "call d::f.out is_guarded is_optional"]),
    ],
)  # fmt: skip
def test_a_use_through_another_file(source, expected):
    assert (
        calls(source, {"m.py": ALIASES, "k.py": "import torch\naten = torch.ops.aten"}) == expected
    )


def test_a_kernel_from_another_file():
    source = "import m\nm.op.register_fake(m.use)"
    assert kernels(source, {"m.py": ALIASES}) == ["fake d::f use"]
    assert read(source, {"m.py": ALIASES}).kernels[0].location == ("m.py", 8)


def test_a_module_with_very_many_aliases():
    aliases = "".join(f"a{n} = torch.ops.d.f\n" for n in range(120))
    assert calls(f"{aliases}def g(): a119(1)") == ["call d::f.*"]


@pytest.mark.parametrize(
    ("text", "source", "callee"),
    [
        ("from outside import op\nop(1)", "op(1)", "op"),
        ("import outside\n@outside.op\ndef f(): ...", "outside.op", "outside.op"),
        ("def g():\n from outside import op; op(1)", "op(1)", "op"),
        ("op = make()\nop(1)", "op(1)", "op"),
        ("from outside import op\nop(2)", "op(1)", None),
        ("from kit import add\nadd(1)", "add(1)", None),
        ("from torch.library import define\ndefine(1)", "define(1)", None),
        ("\nop(1)", "op(1)", None),
        ("\nop(1", "op(1)", None),
    ],
)
def test_a_call_that_can_no_longer_be_followed(text, source, callee):
    project = Files({"kit.py": KIT, "ops.py": text})
    expected = callee and Unknown(("ops.py", 2), f"`{callee}` cannot be followed", source=source)
    assert unfollowed_call(SourceFile("ops.py", text), source, project) == expected
