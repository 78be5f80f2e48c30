import os

import pytest

from bccheck.common import limits
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import SourceFile
from bccheck.readers.python.reader import read_python
from tests.fuzz_targets import NoFiles
from tests.helpers import read_tree, write

F = "f(Tensor x) -> Tensor"
IMPORTS = "import torch\nfrom torch import Tensor\nfrom torch.library import Library, custom_op\n"
LIB = 'lib = Library("d", "DEF")\n'
FUNCTION = "def f(x: Tensor) -> Tensor: ...\n"


def read(source, **others):
    return read_tree({"ops.py": IMPORTS + source} | {f"{k}.py": v for k, v in others.items()})


@pytest.mark.parametrize(
    "source",
    [
        f'{LIB}lib.define("{F}")',
        f'Library("d", "FRAGMENT").define("{F}", tags=())',
        f'{LIB}lib.define("""\n  f(\n    Tensor x\n  ) -> Tensor\n""")',
        'torch.library.define("d::f", "(Tensor x) -> Tensor")',
        'from torch.library import define as d\nd(schema="(Tensor x) -> Tensor", qualname="d::f")',
        f'ns = "d"\nlib = torch.library.Library(ns, "DEF")\nlib.define("{F}")',
        f'{LIB}n = "g"\nn = "f"\nlib.define(f"{{n}}(Tensor x) -> Tensor")\nn = "h"',
        f'{LIB}lib.define("f" + "(%s x) -> {{}}".format("Tensor") % "Tensor")',
        f'{LIB}for schema in ["{F}"]:\n  lib.define(schema)',
        f'{LIB}def register():\n  if not hasattr(torch.ops.d, "f"):\n    lib.define("{F}")',
        f'{LIB}def add(schema):\n  lib.define(schema)\nadd("{F}")',
        "class Fragment:\n  def __init__(self, ns):\n    self.lib = Library(ns, 'FRAGMENT')\n"
        f"  def define(self, s):\n    self.lib.define(s)\nFragment('d').define('{F}')",
        f'@custom_op("d::f", mutates_args=())\n{FUNCTION}',
        f'@torch.library.triton_op("d::f", mutates_args={{}})\n{FUNCTION}',
        f'{FUNCTION}custom_op("d::f", f, mutates_args=())',
        '@custom_op("d::f", mutates_args=(), schema="(Tensor x) -> Tensor")\ndef g(x): ...',
        f'{LIB}{FUNCTION}lib.define("f" + torch.library.infer_schema(f, mutates_args=()))',
        f'{LIB}{FUNCTION}direct_register_custom_op("f", f, [], target_lib=lib)',
        f'{LIB}add = lib.define\nadd("{F}")',
        f'{LIB}lib.define("{F}")\nflags.define("verbose", False)',
    ],
)
def test_forms_of_one_declaration(source):
    assert read(source) == ([f"d::{F}"], [])


def test_libraries_and_constants_from_other_modules():
    core = f'{IMPORTS}{LIB}ARGUMENTS = "Tensor x"'
    source = 'from .core import lib\nimport core\nlib.define(f"f({core.ARGUMENTS}) -> Tensor")'
    assert read(source, core=core) == ([f"d::{F}"], [])


@pytest.mark.parametrize(
    ("signature", "mutated", "schema"),
    [
        ("(n: int, a: Tensor) -> None", '["a"]', "(SymInt n, Tensor(a1!) a) -> ()"),
        ("(a: list[Tensor], b: 'Tensor | None') -> None", '"unknown"',
         "(Tensor(a0!)[] a, Tensor(a1!)? b) -> ()"),
        ("(*, s: str = 'a', t: torch.dtype = torch.float) -> tuple[Tensor, int]", "()",
         '(*, str s="a", ScalarType t=float32) -> (Tensor, SymInt)'),
    ],
)  # fmt: skip
def test_inference(signature, mutated, schema):
    source = f'@custom_op("d::f", mutates_args={mutated})\ndef f{signature}: ...'
    assert read(source) == ([f"d::f{schema}"], [])


@pytest.mark.parametrize(
    ("helper", "use"),
    [
        ('def mark(f):\n  return custom_op("d::" + f.__name__, f, mutates_args=())', "@mark\n{}"),
        ('def mark(n):\n  return custom_op(f"d::{n}", mutates_args=())', '@mark("f")\n{}'),
        ("from torch.library import custom_op as mark", '@mark("d::f", mutates_args=())\n{}'),
        (
            f"{LIB}def mark(n, f):\n  lib.define(n + torch.library.infer_schema(f))",
            '{}mark(\n    "f", f\n)',
        ),
    ],
)
def test_a_file_with_no_marker_that_uses_the_projects_helper(helper, use):
    files = {"p/impl.py": IMPORTS + helper, "p/__init__.py": "from .impl import (\n  mark,\n)"}
    files["ops.py"] = "from torch import Tensor\nfrom p import mark\n" + use.format(FUNCTION)
    assert read_tree(files)[0] == [f"d::{F}"]


def test_star_imports():
    source = "from typing import *\nfrom torch.library import *\nfrom torch import *\n"
    files = {"ops.py": f'{source}@custom_op("d::f", mutates_args=())\n{FUNCTION}'}
    assert read_tree(files) == ([f"d::{F}"], [])


def test_vllms_wrapper_has_its_own_namespace():
    source = "from vllm.utils import direct_register_custom_op\n" + FUNCTION
    source += 'direct_register_custom_op(op_name="g", op_func=f, mutates_args=["x"])'
    assert read(source) == (["vllm::g(Tensor(a0!) x) -> Tensor"], [])


def test_a_wrapper_named_in_the_config(cli):
    write({"ops.py": f"from outside import op\nfrom torch import Tensor\n@op\n{FUNCTION}"})
    assert cli("dump", ".").code == 2
    write({"bccheck.yaml": "wrappers: [{name: op, namespace: d}]"})
    assert cli("dump", ".").out == f"d::{F}\n"


@pytest.mark.parametrize(
    ("source", "unknown"),
    [
        (f"{LIB}lib.define(make_schema())", "5 : its schema is computed"),
        (f'{LIB}lib.define(f"f({{arguments()}}) -> ()")', "5 d::f: its schema is computed"),
        (f"{LIB}lib.define(", "5 : the file has a syntax error"),
        (f'{LIB}s = "x"\nfor _ in range(99):\n  s += s\nlib.define(s)', "its schema is computed"),
    ],
)
def test_what_text_cannot_tell_is_unknown(source, unknown):
    schemas, (found,) = read(source)
    assert schemas == []
    assert unknown in found


@pytest.mark.parametrize(
    ("parameters", "found"),
    [
        ("k: int, s: float = 3.14", [("unknown-edited", "d::f")]),
        ("s: float = scale()", [("argument-removed", "d::f")]),
    ],
)
def test_a_computed_default_leaves_the_rest_compared(cli, report, parameters, found):
    source = IMPORTS + '@custom_op("d::f", mutates_args=())\ndef f({}) -> int: ...'
    write({"a.py": source.format("k: int, s: float = scale()"), "b.py": source.format(parameters)})
    assert report("a.py", "b.py").found == found
    assert "a.py:5: d::f: the default of `s` is computed" in cli("dump", "a.py").err


@pytest.mark.parametrize(
    ("first", "step", "use"),
    [
        ("(1, 1)", "(a, a)", "lib.define(str(a))"),
        ("(1, 1)", "{1: (a,) * 2}[1]", "lib.define(str(a))"),
        ("int", "tuple[a, a]", '@custom_op("d::f", mutates_args=())\ndef f(x: a) -> int: ...'),
        ("int", "a | a", '@custom_op("d::f", mutates_args=())\ndef f(x: a) -> int: ...'),
    ],
)
def test_a_value_that_doubles_again_and_again_is_an_unknown(first, step, use, monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 20_000)
    schemas, unknowns = read(f"{LIB}a = {first}\n" + f"a = {step}\n" * 60 + use)
    assert (schemas, len(unknowns)) == ([], 1)


@pytest.mark.parametrize(
    ("call", "found"),
    [("", [("operator-removed", "d::f")]), ("add(compute())", [("unknown-edited", "d::f")])],
)
def test_a_helper_that_loses_its_last_caller_hides_no_removal(report, call, found):
    helper = f'{IMPORTS}{LIB}lib.define("k() -> int")\ndef add(schema):\n  lib.define(schema)\n'
    write({"a.py": f'{helper}add("{F}")', "b.py": helper + call})
    assert report("a.py", "b.py").found == found


def test_a_helper_that_loses_a_caller_in_another_file_hides_no_removal(report):
    helper = f"{IMPORTS}{LIB}def define_op(schema):\n  lib.define(schema)\n"
    write({"a/h.py": f'{helper}lib.define("{F}")', "b/h.py": f'{helper}lib.define("k() -> int")'})
    write({"a/user.py": 'from h import define_op\ndefine_op("k() -> int")'})
    assert report("a", "b").found == [("operator-removed", "d::f")]


def test_nothing_is_run():
    assert read(f'import os\nos.mkdir("ran")\n{LIB}lib.define("{F}")')[0] == [f"d::{F}"]
    assert not os.path.exists("ran")


@pytest.mark.parametrize(
    "opening",
    [
        "if TYPE_CHECKING:",
        "if typing.TYPE_CHECKING:",
        "if False and x:",
        "if 0:",
        "ON = False\nif ON:",
    ],
)
def test_an_arm_that_never_runs_declares_nothing(opening):
    assert read(f'{LIB}{opening}\n  lib.define("{F}")') == ([], [])


@pytest.mark.parametrize(
    "source",
    [
        'ON = False\ndef go():\n  if ON:\n    lib.define("{}")',
        'from flags import ON\nif ON:\n  lib.define("{}")',
        'ON = False\ndef on():\n  global ON\n  ON = True\nstart()\nif ON:\n  lib.define("{}")',
        'T = {{}}\ndef add(s):\n  if s not in T:\n    raise E\n  lib.define(s)\nadd("{}")',
        'def run(f, s):\n  f(s)\nrun(lib.define, "{}")',
        'go = lambda s: lib.define(s)\ngo("{}")',
        'while x:\n  assert lib.define("{}")',
    ],
)
def test_what_may_run_is_read(source):
    assert read(LIB + source.format(F), flags="ON = False") == ([f"d::{F}"], [])


def test_a_list_that_other_code_fills_is_not_taken_for_empty():
    source = f"{LIB}ALL = []\ndef later(s):\n  ALL.append(s)\nfor s in ALL:\n  lib.define(s)"
    assert read(source) == ([], ["9 : its schema is computed"])


def test_helpers_are_followed_through_any_number_of_files_whatever_they_are_called():
    files = {"m0.py": f'{IMPORTS}{LIB}def h0(n):\n  lib.define(n + "(Tensor x) -> Tensor")'}
    for n in range(1, 12):
        files[f"m{n}.py"] = f"import m{n - 1}\ndef h{n}(name):\n  m{n - 1}.h{n - 1}(name)"
    files["user.py"] = 'from m11 import *\nh11("f")'
    assert read_tree(files) == ([f"d::{F}"], [])


def test_a_use_of_a_helper_that_cannot_be_read_is_an_unknown_at_its_own_line():
    helper = f'{IMPORTS}{LIB}def add(n, rest):\n  lib.define(f"{{n}}({{rest}}) -> ()")'
    files = {"h.py": helper, "u.py": 'from h import add\nadd("f", one())\nadd(two(), "")'}
    assert read_tree(files) == (
        [],
        ["2 d::f: its schema is computed", "3 : its schema is computed"],
    )


@pytest.mark.parametrize(
    ("helper", "use"),
    [
        ("from torch.library import custom_op", f'@custom_op("d::f", mutates_args=())\n{FUNCTION}'),
        ("try:\n  from torch.library import define\nexcept ImportError:\n  define = None",
         'define("d::f", "(Tensor x) -> Tensor")'),
        (f"{LIB}class Op:\n  def __init__(self, f):\n    self.f = f\n    self.add()\n"
         "  def add(self):\n    lib.define(self.f.__name__ + torch.library.infer_schema(self.f))",
         f"class Own(Op):\n  def __init__(self, f):\n    super().__init__(f)\n@Own\n{FUNCTION}"),
        (f"{LIB}class Op:\n  def __init_subclass__(cls):\n    lib.define(cls.schema)",
         f'class Own(Op):\n  schema = "{F}"'),
        (f"{LIB}@dataclass\nclass Op:\n  schema: str\n  def __post_init__(self):\n"
         "    lib.define(self.schema)", f'Op(schema="{F}")'),
        (f"{LIB}def inner(proto):\n  def deco(f):\n"
         "    lib.define(proto.__name__ + torch.library.infer_schema(proto))\n  return deco\n"
         "def lazy(module):\n  def deco(stub):\n    @inner(stub)\n    def run(*a): ..."
         "\n  return deco",
         f'@lazy("geometry")\n{FUNCTION}'),
        ("import functools\ndef timed(f):\n  @functools.wraps(f)\n  def g(*a): ...\n  return g",
         f'{FUNCTION}torch.library.custom_op("d::f", timed(f), mutates_args=())'),
        ("def own(f):\n  def g(x: Tensor) -> Tensor: ...\n  return g",
         '@torch.library.custom_op("d::f", mutates_args=())\n@own\ndef f(y): ...'),
        (f"{LIB}DONE = False\ndef go(s):\n  global DONE\n  if other():\n    DONE = True\n"
         "    return\n  if not DONE:\n    lib.define(s)", f'go("{F}")'),
        (LIB, f'list(map(lib.define, ["{F}"]))'),
        (LIB, f'T = {{1: "{F}", 2: "g() -> ()"}}\ndel T[2]\nfor s in T.values():\n  lib.define(s)'),
        (f"{LIB}N = 'g'\ndef make():\n  return N + '(Tensor x) -> Tensor'",
         "import helper\nhelper.N = 'f'\nlib.define(make())"),
    ],
)  # fmt: skip
def test_forms_that_go_through_another_module(helper, use):
    source = f"import torch\nfrom torch import Tensor\nfrom helper import *\n{use}"
    assert read_tree({"deep/helper.py": IMPORTS + helper, "deep/ops.py": source}) == (
        [f"d::{F}"],
        [],
    )


def test_a_helper_is_found_wherever_the_project_puts_it_on_the_path():
    helper = f"{IMPORTS}{LIB}def add(name):\n  lib.define(name + '(Tensor x) -> Tensor')"
    files = {"a/utils/guard.py": helper, "b/ops.py": "from guard import add\nadd('f')"}
    assert read_tree(files) == ([f"d::{F}"], [])


@pytest.mark.parametrize("tags", ["torch.Tag.inplace", "[torch._C.Tag.inplace]", "TAGS"])
def test_a_tag_counts_by_its_value(tags):
    source = f'TAGS = (torch.Tag.inplace,)\n@custom_op("d::f", mutates_args=["x"], tags={tags})\n'
    assert read(source + FUNCTION)[0] == ["d::f(Tensor(a0!) x) -> Tensor(a0!)"]


def test_a_registered_opaque_type():
    handle = (
        "from torch._library.opaque_object import register_opaque_type as add\nclass H: ...\nadd(H)"
    )
    source = 'from h import H\n@custom_op("d::f", mutates_args=())\ndef f(h: H) -> None: ...'
    assert read(source, h=handle) == (["d::f(PyObject h) -> ()"], [])


def test_source_is_decoded_as_python_does_it():
    source = f'# coding: shift_jis\n{IMPORTS}{LIB}m = "\u8868"\nlib.define("{F}")'
    assert read_tree({"o.py": source.encode("shift_jis")}) == ([f"d::{F}"], [])


WRAPPED = "from outside import op\nfrom torch import Tensor\n" + "".join(
    f'@op("module", writes=["x"])\ndef {name}(x: Tensor, y: Tensor) -> None: ...\n' for name in "fg"
)


@pytest.mark.parametrize(
    ("keys", "arguments"),
    [
        ("", "Tensor x, Tensor y"),
        (", mutates: writes", "Tensor(a0!) x, Tensor y"),
        (", mutates: all", "Tensor(a0!) x, Tensor(a1!) y"),
    ],
)
def test_a_wrapper_that_is_named_by_its_function(cli, keys, arguments):
    config = f"wrappers: [{{name: op, namespace: d, named_by: function{keys}}}]"
    write({"ops.py": WRAPPED, "bccheck.yaml": config})
    assert cli("dump", ".").out == f"d::f({arguments}) -> ()\nd::g({arguments}) -> ()\n"


def test_a_string_that_functions_share_is_taken_for_no_name(cli):
    write({"ops.py": WRAPPED, "bccheck.yaml": "wrappers: [{name: op, namespace: d}]"})
    result = cli("dump", ".")
    assert (result.out, result.err.count("`named_by: function`")) == ("", 2)


@pytest.mark.parametrize("edit", ['f.__annotations__["n"] = float', "f.__signature__ = other()"])
def test_a_signature_that_is_changed_at_run_time_is_unknown(edit):
    source = f"""
        import torch
        def f(n: int) -> int: ...
        {edit}
        torch.library.custom_op("d::f", f, mutates_args=())
    """
    (unknown,) = read_tree({"ops.py": source})[1]
    assert "d::f: the code that makes its schema cannot be followed" in unknown


def test_a_value_that_lies_too_deep_does_not_hide_the_file():
    chain = "".join(f"def f{n + 1}(): return f{n}() + ''\n" for n in range(400))
    source = """import torch
from b import f400
torch.library.define(f400(), "() -> int")
torch.library.define("d::b", "() -> int")
"""
    schemas, unknowns = read_tree({"a.py": source, "b.py": f"def f0(): return 'd::a'\n{chain}"})
    assert (schemas, unknowns) == (["d::b() -> int"], ["3 : its schema is computed"])


def test_a_functions_own_table_is_no_registry():
    source = (
        "def encode(f):\n  out = {}\n  out['a'] = f\n  return out\n"
        "def check(node, define):\n  for name in out:\n    define(name)\n"
    )
    reading = read_python(SourceFile("o.py", source), SourceOptions(), NoFiles())
    assert reading.exports == set()


def test_a_name_comes_through_hubs_of_star_imports():
    files = {
        "p/__init__.py": "",
        "p/hub.py": "from p.inner import *\nfrom p.other import *\nfrom os import *",
        "p/inner.py": "from .names import *",
        "p/other.py": "OTHER = 'b'",
        "p/names.py": "NAME = 'a'",
        "p/ops.py": f"from p.hub import *\n{IMPORTS}{LIB}lib.define(NAME + OTHER + '() -> int')",
    }
    assert read_tree(files) == (["d::ab() -> int"], [])
