"""An expression has the value that Python gives it, or else is unknown."""

import re

import pytest

from tests.readers.python.support import run, shown

COMPARISONS = [
    f"({left} {operator} 2)" for operator in ("==", "!=", "<", "<=", ">", ">=") for left in "123"
]
EXPRESSIONS = [
    "7 + 2, 7 - 2, 7 * 3, 7 / 2, 7 // 2, 7 % 4, 7**2, 7 << 2, 7 >> 1, 6 | 3, 6 & 3, -7, +8, not 7",
    ", ".join(COMPARISONS),
    "None is None, None is not None, 0 is None, 'a' is not None, () is None, {} is None",
    "True is True, True is False, True is not False, 1 is True, 0 is not False, None is False",
    "(lambda: 1) is None, 2**127, 1 << 127, 1**128, 0.5**-128, 65 * 65, 2.0 * 65, 200**2",
    "'ab' * 2, 2 * 'ab', len('a' * 64), len(64 * (1,)), 'a' + 'b', ((1,) + (2, 3))[2]",
    "'a' in 'cab', 'x' in 'cab', 'x' not in 'cab', 'a' not in 'cab', 'a' in '', 1 in (1, 2)",
    "3 in [1, 2], 3 not in {1, 2}, 'k' in {'k': len}, 'j' in {'k': len}, 1 in (len, 1)",
    "'abcdef'[1], 'abcdef'[1:3], 'abcdef'[:2], 'abcdef'[4:], 'abcdef'[::2], 'abc'[::-1]",
    "(1, 2)[-1], [len, 3][1], {'k': 1}['k'], {(1, 2): 3}[1, 2], {None: 4}[None], (1, 2)[1:][0]",
    "'%s' % 'a', '%d-%s' % (1, 'b'), '%r' % 'a', '%%%s' % None, '%f' % 1",
    "'{}-{}'.format(1, 'a'), '{1}{0}'.format('a', 'b'), '{k}'.format(k=None), '{{}}'.format()",
    "f'{1}{None}x{True}{1.5}', f'{\"a\"!r}', f'{\"a\"!s}', f'{1!r}', f'a', f'x{\"\"}'",
    "'aB'.upper(), 'aB'.lower(), 'xax'.strip('x'), 'xax'.lstrip('x'), 'xax'.rstrip('x')",
    "'ab'.startswith('a'), 'ab'.endswith('a'), 'ab'.removeprefix('a'), 'ab'.removesuffix('b')",
    "'a.b.c'.partition('.')[2], 'a.b.c'.rpartition('.')[2], 'a.b.c'.rsplit('.', 1)[0]",
    "'a.b.c'.split('.', maxsplit=1)[1], 'a\\nb'.splitlines()[1], 'aa'.replace('a', 'b', 1)",
    "'-'.join(['a', 'b']), '-'.join('ab'), '-'.join(c for c in ('a', 'b')), 'x' + '-'.join([])",
    "{'k': 1}.get('k'), {'k': 1}.get('j'), {'k': 1}.get('j', 2), {'k': 0}.get('k', 2)",
    "list({'k': 1}.keys())[0], list({'k': 1}.values())[0], list({'k': 1}.items())[0][1]",
    "int('12'), int('f', 16), float(2), bool(0), bool('a'), bool({'k': 1}), len('abc'), len({})",
    "len([len, len]), bool([len]), str(1), str(None), 'x' + str(), dict(a=1)['a'], len(dict())",
    "tuple('ab')[1], list({'k': 1})[0], len(set([1, 2])), len(frozenset([1])), sorted([2, 1])[0]",
    "list(range(2, 9, 3))[2], len(range(4096)), list(zip('ab', (1, 2)))[1][1]",
    "list(enumerate(['a'], 5))[0][0], len(set(['a', 'a'])), len({1, 1}), len(list('aa'))",
    "isinstance('a', str), isinstance(1, str), isinstance(lambda: 1, str), isinstance((), str)",
    "callable(lambda: 1), callable(None), callable('a'), callable(1), callable(1.5), callable({})",
    "0 or 'a', 'a' or 'b', 0 and 'a', 'a' and 'b', None or 0 or 3, 1 and 0 and 3, 1 and 2 and 3",
    "() or 'a', {} or 'b', ([len] or 'c') is None, (lambda: 1) and 'd', ({1: 2} or 0)[1]",
    "'a' if 1 else 'b', 'a' if '' else 'b', 'a' if () else 'b', (n := 4) + n",
    "[*(1, 2), 3, *[4]][3], len({1, 2}), len([*range(4095), *(1,)]), (lambda a, b=2: a - b)(5)",
    "[n * 2 for n in (1, 2, 3) if n != 2][1], len({n for n in (1, 2)}), len([n for n in ()])",
    "[a + b for a in ('a', 'b') for b in ('c', 'd') if a < b if b != 'c'][1]",
    "{k: v + 1 for k, v in {'a': 1, 'b': 2}.items()}['b'], [k for k in {'a': 1}][0]",
]


@pytest.mark.parametrize("expressions", EXPRESSIONS)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_a_value_is_pythons(expressions):
    program = f"for i, value in enumerate([{expressions}]): show(f'{{i}}: {{value}}')"
    assert shown(program) == run(program)


@pytest.mark.parametrize(
    "expression",
    [
        *("1 // 0", "2 ** 128", "1 ** 129", "1 << 129", "0 << 129", "0.5 ** (-129)", "(-1) ** 0.5"),
        *("'a' * 65", "65 * 'a'", "(1,) * 65", "1 ^ 2", "~1", "1 < 'a'", "1 < 2 < 3", "1 in 2"),
        *("'%5s' % 'a'", "'%(k)s' % 1", "'%d' % 'a'", "'{:5}'.format(1)", "'{0.real}'.format(1)"),
        *("'a'.zfill(5)", "'a'.split(1, 2, 3)", "'ab'[2]", "(1, 2).count(1)", "int('x')"),
        *("range(4097)", "range(0, 1, 0)", "sorted((1, 2), reverse=True)", "dict(((1, 2),))"),
        *("1 in ()", "x + 1", "x is None", "x in (1, 2)", "1 in (x, 2)", "(1, 2)[x]", "-x"),
        *("len(x)", "int(x)", "'a'.strip(x)", "'-'.join(x)", "callable(x)", "isinstance(x, str)"),
        *("isinstance(1, int)", "x and 'a'", "'a' and x and 'b'"),
    ],
)
def test_what_is_not_worked_out_stands_as_it_is_written(expression):
    (found,) = shown(f"show({expression})")
    assert found.partition(" with ")[0].strip("{}") == expression


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("show(x)", "{x}"),
        ("import a.b as c\nshow(c.d)", "{a.b.d}"),
        ("show(len)", "{len}"),
        ("show(__name__)", "{__name__}"),
        ("show(...)", "{ellipsis_value}"),
        ("show((1, 'a', None))", '{(1, "a", None)}'),
        ("show({'k': 1})", "{dict}"),
        ("show(list[int, x])", "{list[int, x]}"),
        ("show(x | None)", "{typing.Union[x, None]}"),
        ("show(x() | None)", "{typing.Union[x(), None]}"),
        ("class A: pass\nshow(1 | A)", "{typing.Union[1, A]}"),
        ("def g(a, b=1) -> int: pass\nshow([g])", "{(g(a, b=1) -> int)}"),
        ("show([lambda a: a])", "{(<lambda>(a))}"),
        ("show(((((((1,),),),),),))", "{(((((...)))))}"),
        ("show('a' + x)", "a{x}"),
        ("show(x + 'a')", "{x}a"),
        ("show('a%s%s' % (x, 1))", "a{x}1"),
        ("show('a{}{k}'.format(x, k=y))", "a{x}{y}"),
        ("show('-'.join(['a', x]))", "a-{x}"),
        ("show(str(x))", "{x}"),
        ("show(f'a{x}b'.upper())", "A{x}B"),
        ("import textwrap\nshow(textwrap.dedent(f'  a{x}'))", "a{x}"),
        ("show(x or 'a')", "{x}"),
        ("a = y\nshow('b' if x else a)", '{"b", y}'),
        ("show('' or x)", "{x}"),
        ("show('ab' if x else 'ac')", 'a{"ab", "ac"}'),
        ("show(1 if x else 2)", "{1, 2}"),
        ("a = 7\nshow(f'{a:03}')", "{{a:03} with 7}"),
        ("a = x\nshow(f'{a!r}')", "{{a!r} with x}"),
        ("a = 7\nshow(x(a, k='b'))", "{x(a, k='b') with 7}"),
        ("a = 7; b = y\nshow(b - a)", "{b - a with y, 7}"),
        ("a = 7; b = y()\nshow(b[a])", "{b[a] with y(), 7}"),
        ("a = 7; b = y()\nshow(b or a)", "{b or a with y(), 7}"),
        ("a = 7\nshow(await a)", "{await a with 7}"),
        ("a = y\nshow('bc'[a:])", "{'bc'[a:] with a: with y, None, None}"),
        ("a = 'b'\nshow(a.zfill(c))", '{a.zfill(c) with "b"}'),
        ("a = (7,)\nshow(a.count(1))", "{a.count(1) with (7)}"),
        ("a = y\nshow(len(a))", "{len(a) with y}"),
        ("a = 'b'\nshow(x().c)", '{x(), "c"}'),
        ("a = y\nshow(getattr(x, a))", "{getattr(x, a) with y}"),
        ("a = 7\nshow([a for n in x])", "{[a for n in x] with 7}"),
        ("show([n for n in (7, 8) if x])", "{[n for n in (7, 8) if x]}"),
        ("show({n: 1 for n in (x,)})", "{{n: 1 for n in (x,)}}"),
        ("show([*x, 1])", "{[*x, 1]}"),
        ("show([*range(4096), *()])", "{[*range(4096), *()]}"),
        ("show({x: 1})", "{{x: 1}}"),
        ("show({**x})", "{{**x}}"),
        ("show({}.get('k', 1))", "{{}.get('k', 1) with dict}"),
        ("show({1: 2}.get(x, 1))", "{{1: 2}.get(x, 1) with dict}"),
        ("show({1: 2}.get())", "{{1: 2}.get() with dict}"),
        ("show({1: 2}.keys(1))", "{{1: 2}.keys(1) with dict}"),
        ("show({1: 2}.copy())", "{{1: 2}.copy() with dict}"),
        ("show(f'a{x}'.endswith('b'))", "{f'a{x}'.endswith('b')}"),
        ("show(len([x()]))", "{len([x()]) with (x())}"),
        ("class A: pass\nshow(callable(A))", "{callable(A)}"),
    ],
)
def test_an_unknown_shows_what_it_is_made_of(program, expected):
    # Python 3.10 prints a field of an f-string as a whole f-string.
    assert [re.sub(r"f'(\{.*?\})'", r"\1", each) for each in shown(program)] == [expected]


@pytest.mark.parametrize(
    ("value", "is_library"), [("lib", "True"), ("'d'", "False"), ("None", "False")]
)
def test_a_helper_can_tell_a_library_from_a_name(value, is_library):
    program = f"show(isinstance({value}, torch.library.Library))\nshow(callable({value}))"
    assert shown(program) == [is_library, "False"]


@pytest.mark.parametrize("join", ["a + 'b' * N", "f'{a}{\"b\" * N}'"])
@pytest.mark.parametrize(("more", "is_known"), [(0, True), (1, False)])
def test_a_string_may_be_as_long_as_a_line(join, more, is_known):
    program = f"a = 'a' * 64 * 64 * 16\nN = {more}\nshow(len({join}))"
    assert (shown(program) == ["65536"]) == is_known


def test_a_replacement_that_could_be_huge_is_not_tried():
    start = "a = 'a' * 64 * 64 * 4\n"
    assert shown(start + "show(len(a.replace('b', 'c')))") == ["16384"]
    assert shown(start + "show(len(a.replace('b', a)))")[0].startswith("{")
    assert shown(start + "show(len(a.format(k=a)))")[0].startswith("{")


def test_any_row_of_a_table_may_pass_a_filter():
    program = "for n, _ in [row for row in [('a', 1), ('b', 2)] if x]: show(n)"
    *known, rest = shown(program)
    assert (known, rest.startswith("{[row for row in")) == (["a", "b"], True)


def test_only_the_start_of_a_deep_list_describes_it():
    numbers = ", ".join(map(str, range(16)))
    assert shown("show((range(17),))") == [f"{{(({numbers}, 16))}}"]
    assert shown("show(((range(17),),))") == [f"{{((({numbers})))}}"]


@pytest.mark.parametrize(
    "expression",
    ["await CALL", "(yield CALL)", "x[CALL:]", "{CALL: 1}", "{1: CALL}", "x(*CALL)", "x(**CALL)",
     "x(k=CALL)", "1 < x < CALL", "[1 for n in x if CALL]", "[CALL for n in x]", "f'{CALL}'",
     "1 if CALL else 2", "x or CALL", "x if y else CALL", "CALL.x", "getattr(x, 'y', CALL)",
     "hasattr(CALL, 'y')"],
)  # fmt: skip
def test_a_registration_may_stand_anywhere_in_an_expression(expression):
    assert shown(expression.replace("CALL", "show(1)")) == ["1"]


OTHER = {"other.py": "A = 'a'; ONE = 1; ZERO = 0; PAIR = ('p', 'q'); TABLE = {'a': 'b'}"}


@pytest.mark.parametrize(
    "expression",
    [
        *("A + A", "-ONE", "A.upper()", "TABLE[A]", "TABLE.get(A)", "PAIR[ONE]", "'xy'[ONE:]"),
        *("len(PAIR)", "'-'.join([A, A])", "'{k}'.format(k=A)", "f'{A}{ONE}'", "[*PAIR][1]"),
        *("'y' if ONE else 'n'", "'y' if ZERO else 'n'", "ZERO or ZERO or A", "ONE and ZERO and A"),
        *("dict(**TABLE)['a']", "A.upper().lower()", "getattr(other, 'A'.lower().upper())"),
        *("[n for n in PAIR][0]", "(A if other.ONE > 2 else A) + 'b'"),
    ],
)
def test_a_value_may_come_from_another_module(expression):
    imports = "import other\nfrom other import A, ONE, ZERO, PAIR, TABLE\n"
    own = f"{OTHER['other.py']}\nclass other: {OTHER['other.py']}\n"
    assert shown(f"{imports}show({expression})", OTHER) == run(f"{own}show({expression})")
