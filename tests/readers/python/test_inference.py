"""The schemas that PyTorch infers from annotations, and the releases that take each spelling."""

import pytest

from tests.readers.python.support import read

IMPORTS = (
    "import collections.abc, numbers, functools, kit; from typing import *;"
    " from kit import D, T, make; from torch.types import Number;"
    " from torch.library import custom_op, infer_schema\n"
)
OPAQUE = "class H: pass\ntorch._library.opaque_object.register_opaque_type(cls=H)\n"


def reading(signature, keywords="", start=""):
    return read(f"{IMPORTS}{start}@custom_op('d::f', {keywords})\ndef f{signature}: ...")


def inferred(*source, **more):
    (found,) = reading(*source, **more).declarations
    return found.text.removeprefix("d::f"), *found.unknown_parts


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("Tensor", "Tensor"),
        ("int", "SymInt"),
        ("Number", "Scalar"),
        ("torch.dtype", "ScalarType"),
        ("Optional[torch.device]", "Device?"),
        ("None | str", "str?"),
        ("List[float]", "float[]"),
        ("list[Optional[Tensor]]", "Tensor?[]"),
        ("Optional[Sequence[bool]]", "bool[]?"),
        ("Union[int, float, bool]", "Scalar"),
        ("Union[Number, int, None]", "Scalar?"),
        ("Optional[int] | float | bool", "Scalar?"),
        ("int | float | bool", "Scalar"),
        ("Union[int, int]", "SymInt"),
        ("' Optional[int]'", "SymInt?"),
        ("list['int']", "SymInt[]"),
        ("Alias", "SymInt[]"),
        ("H", "PyObject"),
    ],
)
def test_the_type_of_a_parameter(annotation, expected):
    found = inferred(f"(a: {annotation}) -> None", start=f"Alias = list[int]\n{OPAQUE}")
    assert found == (f"({expected} a) -> ()",)


@pytest.mark.parametrize(
    ("signature", "keywords", "expected"),
    [
        ("() -> 'None'", "", "() -> ()"),
        ("() -> List[Tensor]", "", "() -> Tensor[]"),
        ("() -> Tuple[Tensor, int]", "", "() -> (Tensor, SymInt)"),
        ("() -> tuple['Tensor']", "", "() -> ((Tensor))"),
        ("(a: int, *, b: int, c: int) -> int", "", "(SymInt a, *, SymInt b, SymInt c) -> SymInt"),
        ("(a: int = -1, b: float = 0.5, c: bool = True, d: str | None = None) -> None", "",
         "(SymInt a=-1, float b=0.5, bool c=True, str? d=None) -> ()"),
        ("(a: str = 'x', b: torch.dtype = torch.half) -> None", "",
         '(str a="x", ScalarType b=float16) -> ()'),
        ("(a: torch.device = torch.device('cuda', 0)) -> None", "", '(Device a="cuda:0") -> ()'),
        ("(n: int, a: Tensor, b: Tensor) -> None", "mutates_args={'b'}",
         "(SymInt n, Tensor a, Tensor(a2!) b) -> ()"),
        ("(n: int, a: list[Tensor]) -> None", "mutates_args='unknown'",
         "(SymInt n, Tensor(a1!)[] a) -> ()"),
        ("(a: Tensor) -> None", "mutates_args={}", "(Tensor a) -> ()"),
        ("(a: Tensor) -> Tensor", "mutates_args=['a'], tags=[torch.Tag.core]",
         "(Tensor(a0!) a) -> Tensor"),
        ("(a: Tensor) -> Tensor", "mutates_args=['a'], tags=torch.Tag.inplace",
         "(Tensor(a0!) a) -> Tensor(a0!)"),
        ("(*, a: Tensor, b: Tensor) -> None", "mutates_args=['a', 'b'], tags=[torch.Tag.out]",
         "(*, Tensor(a0!) a, Tensor(a1!) b) -> (Tensor(a0!), Tensor(a1!))"),
    ],
)  # fmt: skip
def test_a_whole_signature(signature, keywords, expected):
    assert inferred(signature, keywords) == (expected,)


A_TYPE = "the type of `a` is not known"


@pytest.mark.parametrize(
    ("signature", "expected", "reason", "source"),
    [
        ("(a: kit.T) -> None", "(<kit.T> a) -> ()", A_TYPE, "kit.T"),
        ("(a: C) -> None", "(<C> a) -> ()", A_TYPE, "C"),
        ("(a: Made) -> None", "(<Made> a) -> ()", A_TYPE, "Made = make() with kit.make"),
        ("(a: Optional[list[Made]]) -> None", "(<make_with_kit.make>[]? a) -> ()", A_TYPE,
         "make() with kit.make"),
        ("(a: Maybe) -> None", "(<make_with_kit.make>? a) -> ()", A_TYPE, "make() with kit.make"),
        ("(a: None | C) -> None", "(<C>? a) -> ()", A_TYPE, "C"),
        ("(a: dict[str, C]) -> None", "(<dict_str_C> a) -> ()", A_TYPE, "dict[str, C]"),
        ("(a: Optional[C | D]) -> None", "(<typing.Union_C_kit.D>? a) -> ()", A_TYPE,
         "typing.Union[C, kit.D]"),
        ("(a: 'not python!') -> None", "(<_> a) -> ()", A_TYPE, "?"),
        ("() -> C", "() -> <C>", "the type of the return is not known", "C"),
        ("() -> tuple[int, C]", "() -> (SymInt, <C>)", "the type of a return is not known", "C"),
        ("(a: int = Made) -> None", '(SymInt a="<computed>") -> ()',
         "the default of `a` is computed", "make() with kit.make"),
        ("(a: str = f'x{D}') -> None", '(str a="<computed>") -> ()',
         "the default of `a` is computed", '"x{kit.D}"'),
        ("(a: torch.device = torch.device(D)) -> None", '(Device a="<computed>") -> ()',
         "the default of `a` is computed", "kit.D"),
    ],
)  # fmt: skip
def test_a_part_that_is_not_known(signature, expected, reason, source):
    start = "class C: pass\nMade = make()\nMaybe = Optional[Made]\n"
    assert inferred(signature, start=start) == (expected, (reason, source))


def test_a_type_that_is_not_known_may_be_mutated():
    found = inferred("(b: T, a: Optional[T]) -> None", "mutates_args=['a']")
    assert found[0] == "(<kit.T> b, <kit.T>(a1!)? a) -> ()"


NOT_TAKEN = "the type of {} is not one that PyTorch takes"
STARRED = "it has positional-only or `*` parameters"


@pytest.mark.parametrize(
    ("signature", "mutated", "reason"),
    [
        ("(a: int, /) -> None", "()", STARRED),
        ("(*a: int) -> None", "()", STARRED),
        ("(**a: int) -> None", "()", STARRED),
        ("(a) -> None", "()", "`a` has no annotation"),
        ("()", "()", "the return has no annotation"),
        *(
            (f"(a: {annotation}) -> None", "()", NOT_TAKEN.format("`a`"))
            for annotation in (
                *("dict", "list[str]", "Any", "numbers.Number", "int | float", "List['int']"),
                *("tuple[int, int]", "list[int, int]", "Number | str", "None"),
            )
        ),
        ("() -> str", "()", NOT_TAKEN.format("the return")),
        ("() -> Optional[list[Tensor]]", "()", NOT_TAKEN.format("the return")),
        ("() -> Sequence[Tensor]", "()", NOT_TAKEN.format("the return")),
        ("() -> tuple[int, str]", "()", NOT_TAKEN.format("a return")),
        ("() -> Tuple['int']", "()", "a return is in quotes inside `typing.Tuple`"),
        ("(a: list[int]=[]) -> None", "()",
         "the default of `a` is a collection, which PyTorch does not take"),
        ("(a: Tensor) -> None", '"a"', "`mutates_args` is a string, not a list of names"),
        ("(a: Tensor) -> None", '["b"]', "`mutates_args` names `b`, no parameter"),
        ("(a: int) -> None", '["a"]', "`mutates_args` names `a`, no tensor"),
    ],
)  # fmt: skip
def test_what_pytorch_refuses(signature, mutated, reason):
    found = reading(signature, f"mutates_args={mutated}")
    (unknown,) = found.unknowns
    listed = mutated.replace("[", "(").replace("]", ")")
    assert (unknown.op, unknown.reason, unknown.is_refused) == ("d::f", reason, True)
    assert unknown.source == f"d::f({{f{signature}, mutating {listed}}}) -> {{...}}"
    assert [each.what for each in found.requirements if not each.first] == [reason]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("S = infer_schema(f, x)", "its `mutates_args` is computed"),
        ("S = infer_schema(f, [x])", "its `mutates_args` is computed"),
        ("S = infer_schema(f, f'a{x}')", "its `mutates_args` is computed"),
        ("S = infer_schema(f, [f'a{x}'])", "its `mutates_args` is computed"),
        ("S = infer_schema(f, **x)", "its `mutates_args` is computed"),
        ("S = infer_schema(f, ['a'], tags=x(torch.Tag.out))", "its tags are computed"),
        ("f.__annotations__['a'] = int; S = infer_schema(f)",
         "its `__annotations__` is set at run time"),
        ("f.__signature__ = x; S = infer_schema(f)", "its `__signature__` is set at run time"),
    ],
)  # fmt: skip
def test_what_cannot_be_inferred_is_not_refused(source, reason):
    start = f"{IMPORTS}def f(a: Tensor) -> None: ...\n{source}\n"
    found = read(start + "lib.define('f' + S)\nlib.define('g' + S)")
    assert [each.text for each in found.declarations] == ["d::f(Tensor a) -> ()"]
    assert [(each.reason, each.is_refused) for each in found.unknowns] == [(reason, False)]
    assert all(each.first for each in found.requirements)


@pytest.mark.parametrize(
    ("decorator", "argument"),
    [
        ("return f", "a"),
        ("return other(f)", "a"),
        ("def w(b: int) -> None: ...\n return w", "b"),
        ("def w(*b): ...\n return w", "a"),
        ("@functools.wraps(f)\n def w(b: int) -> None: ...\n return w", "a"),
        ("@functools.wraps(wrapped=g)\n def w(*b): ...\n return w", "c"),
    ],
)
def test_the_signature_that_a_decorator_leaves(decorator, argument):
    source = f"{IMPORTS}def g(c: int) -> None: ...\ndef mark(f):\n {decorator}\n"
    (found,) = read(source + "@custom_op('d::f')\n@mark\ndef f(a: int) -> None: ...").declarations
    assert found.text == f"d::f(SymInt {argument}) -> ()"


QUOTED = ("an annotation in quotes or under `from __future__ import annotations`", "2.5")
DEFAULT = ("a string, device or dtype as a default", "2.5")
FUTURE = "from __future__ import annotations\n"


@pytest.mark.parametrize(
    ("signature", "keywords", "start", "expected"),
    [
        ("(a: List[int] = None, b: int = x) -> None", "", "from kit import annotations\n", []),
        ("() -> None", "mutates_args='unknown'", "", [('`mutates_args="unknown"`', "2.5")]),
        ("() -> None", "tags=()", "", [("`tags` in `custom_op`", "2.8")]),
        ("(a: list[int]) -> None", "", "", [("`list[...]` instead of `typing.List`", "2.7")]),
        ("(a: collections.abc.Sequence[int]) -> None", "", "",
         [("`collections.abc.Sequence` instead of typing's", "2.7")]),
        ("(a: torch.Generator) -> None", "", "", [("`Generator` as a type", "2.10")]),
        ("(a: C) -> None", "", "class C: pass\n", []),
        ("(a: H) -> None", "", OPAQUE, [("an opaque type", "2.10")]),
        ("() -> H", "", OPAQUE, [("an opaque type", "2.10"), ("returning an opaque type", "2.12")]),
        ("(a: Optional[List[Tensor]]) -> None", "", "", [("an optional list of tensors", "2.15")]),
        ("(a: Optional[List[Optional[Tensor]]]) -> None", "", "",
         [("an optional list of tensors", "2.15")]),
        ("(a: 'List[Tensor]') -> None", "", "", [QUOTED]),
        ("(a: int) -> None", "", FUTURE, [QUOTED]),
        ("() -> Tuple[int, int]", "", FUTURE,
         [QUOTED, ("`Tuple` in a quoted or postponed annotation", "2.7")]),
        ("(a: str = 'x') -> None", "", "", [DEFAULT]),
        ("(a: torch.dtype = torch.int8) -> None", "", "", [DEFAULT]),
    ],
)  # fmt: skip
def test_the_first_release_that_takes_a_spelling(signature, keywords, start, expected):
    found = reading(signature, keywords, start).requirements
    assert [(each.what, each.first) for each in found] == [
        ("`torch.library.custom_op`", "2.4"),
        *expected,
    ]
    assert len({(each.op, each.location) for each in found}) == 1
    assert (found[0].op, found[0].location.path) == ("d::f", "ops.py")


FAKE = "torch.library.register_fake('d::f', x)"


@pytest.mark.parametrize(
    ("source", "is_required"),
    [
        (f"{FAKE}\nlib.impl('g', x)", True),
        (f"if hasattr(torch.ops.d, 'f'): {FAKE}", True),
        (f"if hasattr(torch.library, 'register_fake'): {FAKE}", False),
        (f"if hasattr(torch.library, x): {FAKE}", False),
        (f"if torch.__version__ > '2.4': {FAKE}", False),
        (f"try: {FAKE}\nexcept AttributeError: pass", False),
        ("getattr(torch.library, 'register_fake', y)('d::f', x)", False),
        ("fake = torch.library.register_fake if y else z\nfake('d::f', x)", False),
        ("torch._custom_ops.impl_abstract('d::f', x)", False),
    ],
)
def test_code_that_asks_for_a_function_needs_no_release(source, is_required):
    required = [("d::f", "`torch.library.register_fake`", ("ops.py", 3), "2.4", "")]
    assert list(read(source).requirements) == required * is_required
