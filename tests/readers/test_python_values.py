"""The reader follows plain Python as Python itself runs it."""

import pytest

from tests.helpers import read_tree

HEAD = "import contextlib, textwrap, torch\nlib = torch.library.Library('d', 'DEF')\n"
HELPER = "def add(name): lib.define(f'{name}() -> int')\n"
PROGRAMS = [
    "add({'a': 'x'}.get('a')); add({'a': 'x'}.get('b', 'y'))",
    "add('_'.join(['a', 'b']).upper().replace('B', 'c'))",
    "add(textwrap.dedent('  a'))",
    "add('a' if len({'k': 1}) == 1 else 'b'); add('c' if bool(()) else 'd')",
    "add('' or 'a'); add('b' and 'c'); add(None or '' or 'd')",
    "add(name := 'a'); add(name + 'b')",
    "name: str = 'a'; add(name)",
    "for key, value in {k: k * 2 for k in 'a b'.split()}.items(): add(key + '_' + value)",
    "for n in 'a b c d'.split():\n if n == 'b': continue\n if n == 'd': break\n add(n)",
    "for n in ('a',): add(n)\nelse: add('b')",
    "def f():\n for n in ('a', 'b'):\n  add(n)\n  return\n add('c')\nf()",
    "n = 0\nwhile n < 5:\n n += 1\n if n == 3: break\n add(f'a{n}')",
    "with contextlib.nullcontext(): add('a')",
    "with contextlib.suppress(ImportError): add('a')",
    "t = {'a': 1, 'b': 2}\ndel t['a']\nt['c'] = 3\nfor n in t: add(n)",
    "def f(x): add(x if isinstance(x, str) else 'b')\nf('a'); f(1)",
    "def f(x): add('a' if callable(x) else 'b')\nf(f); f('x')",
    "def f(x=None): add('a' if x is None else x)\nf(); f('b')",
    "a, (b, c) = 'a', ('b', 'c'); add(c + b + a)",
    "add('abcd'[1:3]); add(['x', 'y'][-1]); add('n%d' % 2); add('{k}'.format(k='z'))",
    "for i, n in enumerate(sorted(['b', 'a'])): add(f'{n}{i}')",
    "add(lib.ns)",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_declares_what_it_would_when_run(program):
    defined = []
    library = type("Library", (), {"ns": "d", "define": lambda self, text: defined.append(text)})
    exec(f"import contextlib, textwrap\n{HELPER}{program}", {"lib": library()})
    assert read_tree({"ops.py": HEAD + HELPER + program}) == (
        sorted(f"d::{t}" for t in defined),
        [],
    )


@pytest.mark.parametrize(
    "program",
    [
        "add(f'{1:03}')",
        "add('a' * 10**9)",
        "add(other or 'a')",
        "add(str(1 // 0))",
        "first, *rest = other; add(rest[0])",
        "t = ['a']; t[other] = 'b'; add(t[0])",
        "t = ['a', 'b']; del t[other]; add(t[0])",
    ],
)
def test_what_cannot_be_followed_is_unknown(program):
    schemas, unknowns = read_tree({"ops.py": HEAD + HELPER + program})
    assert schemas == [] and unknowns


def test_each_case_of_a_match_may_be_taken():
    program = "match other:\n case 1: add('a')\n case _: add('b')"
    assert read_tree({"ops.py": HEAD + HELPER + program})[0] == ["d::a() -> int", "d::b() -> int"]


def test_a_name_comes_through_hubs_of_star_imports():
    files = {
        "p/__init__.py": "",
        "p/hub.py": "from p.inner import *\nfrom p.other import *\nfrom os import *",
        "p/inner.py": "from .names import *",
        "p/other.py": "OTHER = 'b'",
        "p/names.py": "NAME = 'a'",
        "p/ops.py": f"from p.hub import *\n{HEAD}{HELPER}add(NAME + OTHER)",
    }
    assert read_tree(files) == (["d::ab() -> int"], [])


@pytest.mark.parametrize(
    "source",
    [
        "torch.library.define(lib, 'f(Tensor x) -> Tensor')",
        "torch._custom_ops.custom_op('d::f', '(Tensor x) -> Tensor')",
    ],
)
def test_older_spellings(source):
    assert read_tree({"ops.py": HEAD + source}) == (["d::f(Tensor x) -> Tensor"], [])
