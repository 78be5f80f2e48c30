"""Every field of the declarations and the unknowns that Python makes."""

import pytest

from bccheck.model.facts import CALLED_FROM_OUTSIDE, CustomOpOptions, Declaration, Site, Unknown
from bccheck.model.location import Piece
from bccheck.readers.options import Wrapper
from tests.readers.python.support import HEAD, fields, kernels, parts, read, schemas, text_at

F = "f(Tensor x) -> Tensor"
FUNCTION = "def f(x: Tensor) -> Tensor: ...\n"
INFERRED = f"d::{F}"
STANDS_IN = (
    "the code that makes its schema cannot be followed, so its function's signature stands in",
    "",
)


def only(source, *more, **options):
    reading = read(source, *more, **options)
    (found,) = reading.declarations + reading.unknowns
    return found


def test_a_plain_declaration():
    site, pieces = Site("ops.py"), (Piece(0, 13, F),)
    assert only(f"lib.define('{F}')") == Declaration(f"d::{F}", "ops.py", 3, site, pieces=pieces)


SPACED = "`torch.library.define` takes `(...) -> ...`, spaced so and on one line"
IMPL = 'a library of the kind "IMPL" takes only kernels'
UNKNOWN_NAMESPACE = {"placeholder_namespace": "library"}


@pytest.mark.parametrize(
    ("source", "namespace", "expected"),
    [
        ("lib.define(schema=S)", "d", {}),
        ("lib.define(' d::' + S)", "d", {"repeats_namespace": True}),
        ("lib.define('e::' + S)", "e",
         {"refusal": "it names the namespace `e` in a library for `d`"}),
        ("Library('e', 'IMPL').define(S)", "e", {"refusal": IMPL}),
        ("Library(kind='IMPL', ns='e').define(S)", "e", {"refusal": IMPL}),
        ("torch.library._scoped_library('e', 'DEF').define(S)", "e", {}),
        ("lib.define(S, tags=(torch.Tag.out, torch.Tag.core))", "d", {"tags": {"out"}}),
        ("Library(x, 'DEF').define(S)", "library", UNKNOWN_NAMESPACE),
        ("lib.define(f'{x}::{S}')", "library", UNKNOWN_NAMESPACE),
        ("x.y().define(S)", "x_y_", {"placeholder_namespace": "x_y_"}),
        ("A_b1.define(schema=S)", "A_b1", {"placeholder_namespace": "A_b1"}),
        ("x.define('e::' + S)", "e", {}),
        ("Fragment('e').define(S)", "e", {}),
        ("Fragment(namespace='e').define(S)", "e", {}),
        ("Fragment(ns='e').define(S)", "e", {}),
        ("Fragment(lib).define(S)", "d", {}),
        ("m = Fragment('no name')\nm.define(S)", "m", {"placeholder_namespace": "m"}),
        ("class A(Base): pass\nA('e').define(S)", "e", {}),
        ("from torch.ao.quantization.fx._decomposed import quantized_decomposed_lib as m\n"
         "m.define(S)", "quantized_decomposed", {}),
        ("torch.library.define('e', S)", "e", {}),
        ("torch.library.define(lib, S)", "d", {}),
        ("torch.library.define('e::f', S[1:])", "e", {}),
        ("torch.library.define(schema=S[1:], qualname='e::f', lib=lib)", "e", {}),
        ("torch._custom_ops.custom_op('e::f', S[1:])", "e", {}),
    ],
)  # fmt: skip
def test_the_namespace_and_the_refusal(source, namespace, expected):
    found = only(f"from torch.library import Library\nS = '{F}'\n{source}")
    assert found.text == f"{namespace}::{F}"
    assert fields(found, "site", "pieces", "through") == expected


@pytest.mark.parametrize(
    ("signature", "refusal"),
    [("'()->()'", SPACED), ("' () -> ()'", SPACED), ("'(\\n) -> ()'", SPACED),
     ("f'({x} a)->()'", "")],
)  # fmt: skip
def test_the_function_define_wants_its_signature_spaced(signature, refusal):
    assert only(f"torch.library.define('d::f', {signature})").refusal == refusal


@pytest.mark.parametrize(
    "source",
    [
        "x.define('verbose')",
        "my_lib.define('verbose')",
        "x.define(y)",
        "x.define('def f(): pass')",
        "x.custom_op('f')(g)",
        "x.custom_op(y)(g)",
        "def add(name): lib.define(name)\nadd('f')",
        "other.library.Library('d', 'DEF')",
    ],
)
def test_what_declares_nothing(source):
    reading = read(source)
    assert (reading.declarations, reading.unknowns, reading.libraries) == ((), (), ())


COMPUTED = "its schema is computed"
NOT_FOLLOWED = "it calls a helper that cannot be followed"


@pytest.mark.parametrize(
    ("source", "reason", "op", "written", "could_be"),
    [
        ("lib.define(x)", COMPUTED, "", "{x}", "d::*"),
        ("lib.define('f' + x)", COMPUTED, "", "f{x}", "d::f*"),
        ("lib.define(f'f.out({x})')", COMPUTED, "d::f.out", "f.out({x})", "d::f*"),
        ("lib.define(f'{x}() -> ()')", COMPUTED, "", "{x}() -> ()", "d::*"),
        ("MyLib.define(x)", COMPUTED, "", "{x}", "*"),
        ("my_lib.define('f' + x)", COMPUTED, "", "f{x}", "*"),
        ("torch.library.Library('AB', 'DEF').define(x)", COMPUTED, "", "{x}", "AB::*"),
        ("torch.library.define('e::f', x)", COMPUTED, "", "e::f{x}", "e::f*"),
        ("torch.library.custom_op('e::f', x)", "its function is not found", "e::f",
         "e::f({x}) -> {...}", "e::f*"),
        ("x(torch.library.define)('a', k=1)", NOT_FOLLOWED, "", '("a", 1)', "*"),
        ("[torch.library.custom_op][2](1)", NOT_FOLLOWED, "", "(1)", "*"),
        ("{1: lib.define}[2].y(1)", NOT_FOLLOWED, "", "(1)", "*"),
    ],
)  # fmt: skip
def test_an_unknown(source, reason, op, written, could_be):
    found = only(source)
    assert found == Unknown(("ops.py", 3), reason, op, "ops.py", written, could_be=could_be)
    assert text_at(found.location, HEAD + source) == source


@pytest.mark.parametrize("held", ["torch.library.impl", "other.define", "torch.define"])
def test_a_call_that_was_given_no_declaring_function_is_no_unknown(held):
    assert schemas(f"x({held})(1)") == []


@pytest.mark.parametrize(
    ("name", "function", "reason"),
    [
        ("a", "x", "its function is not found"),
        ("z", "x", "its function is not found"),
        ("infer_schema(x)", "g", "the return has no annotation"),
    ],
)
def test_the_worst_of_several_problems_is_the_reason(name, function, reason):
    start = "from torch.library import infer_schema\ndef g(): ...\n"
    assert only(f"{start}lib.define({name} + infer_schema({function}))").reason == reason


def test_an_unknown_part_leaves_the_rest_known():
    found = only("lib.define(f'f({T} a, int b={x()}) -> ()')")
    assert found.text == 'd::f(<T> a, int b="<computed>") -> ()'
    assert fields(found, "site", "pieces") == {
        "unknown_parts": (
            ("the default of `b` is computed", "x()"),
            ("the type of `a` is not known", "T"),
        )
    }


@pytest.mark.parametrize(
    ("source", "line", "pieces"),
    [
        ("lib.define(\n 'f(int a, '  # 'b'\n \"int b) -> ()\")", 4,
         [(0, 3, "f(int a, "), (1, 3, "int b) -> ()")]),
        ("lib.define('''f(\n) -> ()''')", 3, [(0, 15, "f(\n) -> ()")]),
        ('lib.define("""f() -> ()""")', 3, [(0, 15, "f() -> ()")]),
        ("é = 0; lib.define('f() -> ()')", 3, [(0, 20, "f() -> ()")]),
        ("S = 'f() -> ()'\nlib.define(S)", 3, [(0, 6, "f() -> ()")]),
        ("S = '() -> ()'\nlib.define('f' + S)", 3, [(0, 6, "() -> ()")]),
        ("S = '() -> ()'\nlib.define(f'f{S}')", 3, [(0, 6, "() -> ()")]),
        ("N = 'f'\nlib.define(\n f'{N}() -> ()')", 5, [(0, 4, "{N}() -> ()")]),
        ("lib.define('f(' + ') -> ()')", 3, [(0, 13, "f("), (0, 20, ") -> ()")]),
        ("S = ' f() -> ();'\nlib.define(S.strip().split(';')[0])", 3, [(0, 6, " f() -> ();")]),
        ("S = 'f(' + ('a' if 1 else 'b')\nlib.define(\n S + ')')", 3,
         [(0, 6, "f("), (0, 14, "a"), (0, 28, "b")]),
        ("@torch.library.custom_op('d::f')\n"
         "async  def  g(\n a: int, *, b: int = 1, c: int\n) -> int: ...",
         4, [(0, 13, "g", ""), (1, 2, "a: int", "a"), (1, 13, "b: int = 1", "b"),
             (1, 25, "c: int", "c")]),
    ],
)  # fmt: skip
def test_a_declaration_stands_where_its_arguments_are_written(source, line, pieces):
    found = only(source)
    assert (found.line, found.pieces) == (line, tuple(Piece(*each) for each in pieces))


def test_a_schema_from_another_file_stands_there():
    found = only("import a\nlib.define(a.S)", {"a.py": f"\nS = '{F}'"})
    assert (found.location, found.site.file) == (("a.py", 2), "a.py")


def test_declarations_are_in_the_order_of_their_lines():
    source = "A = 'a() -> ()'\nlib.define('b() -> ()')\nlib.define(A)"
    assert schemas(source) == ["d::a() -> ()", "d::b() -> ()"]


def test_an_unknown_is_owed_to_the_outermost_call_with_arguments():
    kit = {"kit.py": "def add(lib, text): lib.define(text)"}
    source = "import kit\ndef inner(s): kit.add(lib, s)\ndef outer(): inner(x)\nouter()"
    assert text_at(only(source, kit).location, HEAD + source) == "inner(x)"


def test_the_calls_that_lead_to_a_declaration():
    kit = {"kit.py": "def add(lib, s): put(lib, s)\ndef put(lib, s): lib.define(s)"}
    found = only("import kit\nkit.add(lib, 'f() -> ()')", kit)
    assert found.through == (("ops.py", "kit.add(lib, 'f() -> ()')"), ("kit.py", "put(lib, s)"))


@pytest.mark.parametrize(
    ("source", "owners"),
    [
        ("Library('e', 'DEF')", [("e", ("ops.py", 4))]),
        ("Library(kind='DEF', ns='e')", [("e", ("ops.py", 4))]),
        ("Library('e', 'IMPL')", []),
        ("Library(x, 'DEF')", []),
        ("import a\na.lib.define('f() -> ()')", []),
    ],
)
def test_a_library_that_owns_its_namespace(source, owners):
    others = {"a.py": "import torch\nlib = torch.library.Library('a', 'DEF')"}
    assert list(read(f"from torch.library import Library\n{source}", others).libraries) == owners


@pytest.mark.parametrize(
    ("keywords", "options", "more"),
    [
        ("mutates_args=()", (None, False, False), {}),
        ("mutates_args=(), schema=S", ((), False, False), {}),
        ("mutates_args=['x'], schema=S", (("x",), False, False), {}),
        ("mutates_args=[y], schema=S", (None, False, False), {}),
        ("mutates_args='unknown', schema=S", (None, False, False), {}),
        ("manual_schema=S", (None, False, False), {}),
        ("device_types='cpu'", (None, True, False), {}),
        ("device_types=['cpu']", (None, True, False), {}),
        ("device_types=()", (None, False, False), {}),
        ("device_types=y", (None, False, False), {}),
        ("tags=torch.Tag.out", (None, False, True), {"tags": {"out"}}),
        ("tags=[torch.Tag.core, y()]", (None, False, True), {}),
        ("tags=[torch.Tag.inplace]", (None, False, False), {"tags": {"inplace"}}),
        ("mutates_args=None", (None, False, False),
         {"refusal": "`mutates_args` is None, not a list of names"}),
    ],
)  # fmt: skip
def test_what_custom_op_is_told(keywords, options, more):
    found = only(f"S = '{F[1:]}'\n@torch.library.custom_op('d::f', {keywords})\n{FUNCTION}")
    expected = {"custom_op": CustomOpOptions(*options), **more}
    assert (found.text, fields(found, "site", "pieces", "through")) == (INFERRED, expected)


@pytest.mark.parametrize(
    "source",
    [
        "x.custom_op('d::f')(f)",
        "x.triton_op(name='d::f', fn=f)",
        "from compat import custom_op\ncustom_op('d::f')(f)",
        "torch._custom_op.impl.custom_op(qualname='d::f')(f)",
        "torch._library.custom_ops.custom_op('d::f', f)",
        "lib.define(torch.library.infer_schema(f, op_name='f'))",
        "lib.define('f' + torch.library.infer_schema(prototype_function=f))",
        "op = torch.library.custom_op if x else other\nop('d::f', f)",
        "try: from torch.library import custom_op as op\nexcept E: op = None\nop('d::f', f)",
        "def op(*a): lib.define(1)\nif x: op = torch.library.custom_op\nop('d::f', f)",
        "getattr(torch.library, 'custom_op', None)('d::f', f)",
        "torch.library.custom_op('d::f', staticmethod(f))",
        "torch.library.custom_op('d::f', torch.compiler.allow_in_graph(f))",
    ],
)
def test_ways_to_an_inferred_schema(source):
    assert schemas(FUNCTION + source) == [INFERRED]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("lib.define('g' + x(torch.library.infer_schema(f)))", INFERRED),
        ("lib.define('g(' + x(torch.library.infer_schema(f)))", "d::g(Tensor x) -> Tensor"),
        ("torch.library.define('e::g', x(inspect.signature(f)))", f"e::{F}"),
        ("def mark(fn): lib.define(x(fn))\nmark(f)", INFERRED),
        ("def h(): ...\ndef mark(fn): lib.define(x(inspect.signature(f)))\nmark(h)", INFERRED),
        ("infer_schema(f, ['x'], tags=torch.Tag.inplace); lib.define(x)",
         "d::f(Tensor(a0!) x) -> Tensor(a0!)"),
        ("def h(): ...\ntorch.library.infer_schema(f); inspect.signature(h); lib.define(x)",
         INFERRED),
        ("def h(): ...\ninspect.signature(h); inspect.signature(f); lib.define(x)", INFERRED),
        ("infer_schema(f, mutates_args=['x']); infer_schema(f); lib.define(x)",
         "d::f(Tensor(a0!) x) -> Tensor"),
        ("@torch.library.custom_op('d::g', mutates_args=y)\n" + FUNCTION,
         "d::g(Tensor x) -> Tensor"),
    ],
)  # fmt: skip
def test_a_functions_signature_stands_in_for_a_schema_that_is_made_of_it(source, text):
    found = only(f"import inspect; from torch.library import infer_schema\n{FUNCTION}{source}")
    assert (found.text, found.unknown_parts) == (text, (STANDS_IN,))
    assert (found.is_function_signature, found.pieces[0].text) == (True, "f")


def test_a_signature_that_stands_in_may_have_what_pytorch_refuses():
    source = "def f(a, b: dict, c: int = ()) -> Tuple['int']: ...\n"
    found = only(
        f"import inspect\nfrom typing import *\n{source}lib.define(x(inspect.signature(f)))"
    )
    assert found.text == 'd::f(<None> a, <dict> b, SymInt c="<computed>") -> ((SymInt))'
    assert (found.unknown_parts[0], len(found.unknown_parts)) == (STANDS_IN, 4)


@pytest.mark.parametrize(
    "source",
    [
        "def mark(fn, n): lib.define(y)\nmark(f, 1)",
        "def mark(fn): lib.define(y)\nmark(lambda *a: 1)",
        "import inspect\ninspect.signature(x); lib.define(y)",
    ],
)
def test_no_signature_stands_in_if_the_function_is_in_doubt(source):
    assert schemas(FUNCTION + source) == ["? {y}"]


def test_a_signature_stands_in_only_once():
    source = f"import inspect\n{FUNCTION}inspect.signature(f)\nlib.define(x)\nlib.define(y)"
    assert schemas(source) == [INFERRED, "? {y}"]


@pytest.mark.parametrize("store", ["ALL.append(fn)", "ALL.append((1, fn))", "ALL[fn.x] = fn"])
def test_a_function_in_a_table_that_a_loop_declares(store):
    source = f"ALL = []\ndef mark(fn): {store}\ndef later():\n for n in ALL: lib.define(n)\n"
    reading = read(f"{source}@mark\n{FUNCTION}@mark\ndef g(x): ...")
    (found,) = reading.declarations
    assert (found.text, found.unknown_parts) == (f"library::{F}", (STANDS_IN,))
    assert "mark" in {each.name for each in reading.exports}


@pytest.mark.parametrize(
    ("source", "condition"),
    [
        ("def g(): DEFINE", CALLED_FROM_OUTSIDE),
        ("def g():\n if A: DEFINE", ("and", "A", CALLED_FROM_OUTSIDE)),
        ("def g():\n def h(): DEFINE", True),
        ("class A:\n def g(self): DEFINE", True),
    ],
)
def test_a_function_that_nothing_calls_is_read_by_itself(source, condition):
    reading = read(source.replace("DEFINE", f"lib.define('{F}')"))
    (found,) = [each for part in parts(reading) for each in part.declarations]
    assert (reading.declarations, found.site.condition) == ((), condition)


@pytest.mark.parametrize(
    ("source", "quoted"),
    [
        (f"x('{F}')", [(3, F)]),
        (f"lib.define(\n'{F}')\nx('{F}')", [(5, F)]),
        ("lib.define('f(int a, '\n'int b) -> int')", []),
        (f"import a\nx('{F}')\nlib.define(a.S)", [(4, F)]),
        ("x('not a schema) -> int')", []),
    ],
)
def test_a_schema_that_is_only_quoted(source, quoted):
    found = read(source, {"a.py": f"\n\n\nS = '{F}'"}).quoted_schemas
    assert [(each.location.line, each.source) for each in found] == quoted


OP = Wrapper("kit.op", "e")
WRITES = "(Tensor(a0!) x) -> Tensor"


@pytest.mark.parametrize(
    ("wrapper", "call", "text", "guess"),
    [
        (OP, "op(f)", f"e::{F}", ()),
        (OP, "op()(f)", f"e::{F}", ()),
        (OP, "op('g')(f)", f"e::g{F[1:]}", ("op", "f")),
        (OP, "op('g', f)", f"e::g{F[1:]}", ("op", "f")),
        (OP, "op('n::g', 'cuda')(f)", f"n::g{F[1:]}", ("op", "f")),
        *((OP, f"op({key}='g', fn=f)", f"e::g{F[1:]}", ()) for key in ("op_name", "name",
          "qualname")),
        *((OP, f"op({key}=f)", f"e::{F}", ()) for key in ("op_func", "func")),
        (OP, "op(lib, f)", INFERRED, ()),
        (OP, "op(f, into=lib)", INFERRED, ()),
        (OP, "op(f, lib='n')", f"n::{F}", ()),
        (OP, "op(f, target_lib=x)", f"op::{F}", ()),
        (OP, "op('g() -> ()')", "e::g() -> ()", ()),
        (OP, "op('n::g() -> ()')", "n::g() -> ()", ()),
        (OP, "op(op_schema='g() -> ()')", "e::g() -> ()", ()),
        (OP, "op(schema='g() -> ()')", "e::g() -> ()", ()),
        (OP, "op(f, schema='() -> ()')", "e::f() -> ()", ()),
        (OP, "op(f, mutates_args=['x'])", f"e::f{WRITES}", ()),
        (OP, "op('g', x, schema='() -> ()')", "e::g() -> ()", ()),
        (OP, "op(f, mutates_args=['x'], tags=torch.Tag.inplace)", f"e::f{WRITES}(a0!)", ()),
        (Wrapper("op"), "op(f)", f"op::{F}", ()),
        (OP._replace(named_by="string"), "op('g', f, ['x'])", f"e::g{WRITES}", ()),
        (OP._replace(named_by="function"), "op('g')(f)", f"e::{F}", ()),
        (OP._replace(mutates="all"), "op(f)", f"e::f{WRITES}", ()),
        (OP._replace(mutates="writes"), "op(f, writes=['x'])", f"e::f{WRITES}", ()),
        (OP._replace(mutates="writes"), "op(f, mutates_args=['x'])", f"e::{F}", ()),
    ],
)  # fmt: skip
def test_a_wrapper_from_the_config(wrapper, call, text, guess):
    source = f"from kit import op\n{FUNCTION}{call}"
    found = only(source, wrappers=(wrapper,))
    assert (found.text, found.named_by_wrapper, found.refusal) == (text, guess, "")
    assert found.through == ()


@pytest.mark.parametrize("wrapper", [OP, OP._replace(mutates="writes")])
def test_unseen_keywords_may_tell_a_wrapper_what_is_mutated(wrapper):
    found = only(f"from kit import op\n{FUNCTION}op(f, **more)", wrappers=(wrapper,))
    assert found.is_function_signature


VLLM = "direct_register_custom_op"
OWN = f"import torch\ndef {VLLM}(*a): ...\nMy_LIB = torch.library.Library('own', 'DEF')\n"


@pytest.mark.parametrize(
    ("module", "text", "namespace"),
    [
        ("vllm.utils", "", "vllm"),
        ("sglang.utils", "", "sglang"),
        ("kit", OWN, "own"),
        ("kit", OWN + "lib = torch.library.Library('other', 'DEF')", "vllm"),
    ],
)
def test_the_namespace_of_vllms_wrapper(module, text, namespace):
    source = f"from {module} import {VLLM}\n{FUNCTION}{VLLM}('f', f)"
    assert schemas(source, {"kit.py": text}) == [f"{namespace}::{F}"]


UNFOLLOWED = "reason=its function, or a decorator of that, cannot be followed"
ANY = "dispatch_key=any backend"


@pytest.mark.parametrize(
    ("wrapper", "call", "expected"),
    [
        (OP, "op(f)", ["kernel e::f f"]),
        (OP, "op('h', f, fake_impl=g)", ["kernel e::h f", "fake e::h g"]),
        (OP._replace(fake="meta"), "op(f, meta=g)", [f"kernel e::f {ANY} f", "fake e::f g"]),
        (OP._replace(named_by="function"), "op(f)", [f"kernel e::f {UNFOLLOWED}"]),
        (OP, f"{VLLM}('h', f)", [f"kernel vllm::h {ANY} f"]),
        (OP, "lib.impl('k', op(f))", ["kernel e::f f", "kernel d::k f"]),
    ],
)
def test_the_kernels_of_a_wrapper(wrapper, call, expected):
    source = f"from kit import op, {VLLM}\n{FUNCTION}def g(x): ...\n{call}"
    assert kernels(source, wrappers=(wrapper,)) == expected


def test_the_code_of_a_wrapper_is_not_read():
    source = "def op(fn):\n def inner(): lib.define(x)\n lib.define(y)\n"
    assert read(source, wrappers=(OP,)).helpers == ()


def test_a_declaring_function_that_an_imported_key_chooses():
    source = "from keys import KEY\nTABLE = {'a': lib.define}\nTABLE[KEY]('f() -> ()')"
    assert schemas(source, {"keys.py": "KEY = 'a'"}) == ["d::f() -> ()"]
    assert [each[0] for each in schemas(source)] == ["?"]


@pytest.mark.parametrize(
    ("table", "change", "added"),
    [("{'f': 1}", "same['g'] = 1", "d::g() -> ()"), ("['f']", "same.append('g')", "?")],
)
def test_a_table_that_is_changed_through_another_name(table, change, added):
    loop = "for name in names: lib.define(name + '() -> ()')"
    first, second = schemas(f"names = {table}\nsame = names\n{change}\n{loop}")
    assert first == "d::f() -> ()" and second.startswith(added)


def test_a_computed_name_keeps_the_namespace_that_it_spells():
    (use,) = read("torch.library.register_fake(f'e::{name()}', g)").kernels
    assert (use.namespace, use.name) == ("e", "")
