"""Statements run as they do in Python. Where that cannot be told, every way is taken."""

import pytest

from tests.readers.python.support import read, run, schemas, shown

PROGRAMS = [
    "a = b = 1; a += 2; show(a); show(b)",
    "a: int = 1; a: str; show(a)",
    "a, [b, c] = 1, (2, 3); show(f'{a}{b}{c}')",
    "a, *b = 1, 2; show(a)",
    "t = ['a']; t.append('b'); t.extend(['c']); t += ['d']\nfor n in t: show(n)",
    "t = {'a'}; t.add('b'); show(len(t))",
    "t = {'a': 1}; t['b'] = 2; t['a'] = 3; show(t['a'] - t['b'])",
    "t = {'a': 1}; t.setdefault('a', 2); t.setdefault('b', 3); show(t['a']); show(t['b'])",
    "t = {'a': 1}; t.setdefault('b', 3)\nfor n in t: show(n)",
    "t = {'a': 1}; t.update({'a': 2, 'b': 3}, b=4); show(t['a']); show(t['b'])",
    "t = {'a': 1, 'b': 2}; del t['a'], t['b']; t['c'] = 3\nfor n in t: show(n)",
    "class A: t = ['a']\nA.t.append('b')\nshow(A.t[1])",
    "n = 2\nif n == 1: show(1)\nelif n == 2: show(2)\nelif n > 1: show(3)\nelse: show(4)",
    "if 0: show(1)\nelse:\n if 0: show(2)\n show(3)",
    "if not 0 and 1: show(1)\nif 1 and 0: show(2)\nif 0 or 1: show(3)\nif 0 or not 1: show(4)",
    "def g(): pass\nclass A: pass\nif not g or not A or {} or (): show(1)\nelse: show(2)",
    "for n in 1, 2, 3, 4:\n if n == 2: continue\n if n == 4: break\n show(n)\nelse: show(5)",
    "for n in (): show(1)\nelse: show(2)",
    "for n in 1, 2: pass\nshow(n)",
    "n = 0\nwhile n < 3:\n n += 1\n if n == 2: continue\n show(n)\nelse: show(9)",
    "n = 0\nwhile n < 5:\n n += 1\n if n == 3: break\n show(n)\nelse: show(9)\nshow(8)",
    "n = 0\nwhile n < 255:\n n += 1\n if n > 254: show(n)",
    "def g():\n for n in 1, 2:\n  show(n)\n  return\n show(3)\ng()",
    "def g():\n for n in 1, 2:\n  break\n show(3)\ng()",
    "def g(n):\n while n:\n  show(n)\n  return\n show(3)\ng(1)",
    "def g(n):\n while n:\n  show(n)\n  break\n show(3)\ng(1)",
    "def g():\n try: return\n finally: show(1)\n show(2)\ng()",
    "def g():\n try: show(1)\n finally: return\n show(2)\ng()",
    "try: show(1)\nexcept OSError: pass\nelse: show(2)\nfinally: show(3)",
    "import contextlib\ndef g():\n with contextlib.nullcontext(): return\n show(1)\ng(); show(2)",
    "import contextlib\nwith contextlib.suppress(OSError):\n raise OSError\n show(1)\nshow(2)",
    "def g(a, /, b, c=3, *d, e=5, **k): show(f'{a}{b}{c}{len(d)}{e}{len(k)}')\n"
    "g(1, 2); g(1, 2, 4, 0, 0, e=6, z=0); g(7, b=8); g(*(9, 9), **{'c': 0})",
    "def g(*a, **k): show(a[1] + k['z'])\ng(1, 2, z=3)",
    "n = 1\ndef g(a=n): show(a)\nn = 2\ng()",
    "def g(n): return lambda: n\na, b = g(1), g(2)\nshow(a()); show(b())",
    "def g(): return\nshow(g())",
    "def g(n):\n if n: return 'a'\n return 'b'\nshow(g(1)); show(g(0))",
    "def g(n):\n if n < 6:\n  show(n)\n  g(n + 1)\ng(0)",
    "def g():\n n = 1\n def h():\n  nonlocal n\n  n = 1\n  show(2)\n h()\n show(n)\ng()",
    "n = 1\ndef g():\n n = 2\n show(n)\ng(); show(n)",
    "n = 1\n[n for n in (2, 3)]\nshow(n)",
    "def g(f): f(1)\ng(show)",
    "list(map(show, [1, 2])); list(map(show, {3: 4}))",
    "from functools import partial\ndef g(a, b, c): show(f'{a}{b}{c}')\n"
    "partial(g, 1, c=3)(2); partial(g, 1, c=3)(b=2, c=4)",
    "def mark(n):\n def apply(f):\n  show(n)\n  return f\n return apply\n"
    "@mark(1)\n@mark(2)\ndef g(): pass",
    "def mark(c):\n show(c.__name__)\n return c\n@mark\nclass A: n = 1\nshow(A.n)",
    "import functools\ndef g(): pass\n@functools.wraps(g)\ndef h(): pass\nshow(h.__name__)",
    "def g(): pass\ng.n = 1\nshow(g.n); show(g.__name__)",
    "class A:\n def __init__(self, n): self.n = n\n def m(self, k): return self.n + k\n"
    "show(A(1).m(2)); show(A.m(A(3), 4))",
    "class A:\n n = 1\n @classmethod\n def c(cls): return cls.n\n @staticmethod\n"
    " def s(k): return k\n @property\n def p(self): return self.n + 10\nclass B(A): n = 2\n"
    "show(A.c()); show(B().c()); show(A().s(3)); show(B.s(4)); show(B().p)",
    "class A: n = 1\nclass B: n = 2; m = 3\nclass C(A): pass\nclass D(C, B): pass\n"
    "show(D.n); show(D().m)",
    "class A:\n def m(self): return self.n\nclass B(A):\n n = 1\n"
    " def m(self): return super().m() + 1\nshow(B().m())",
    "class A:\n def m(self, /): return self.n\nclass B(A):\n n = 1\n"
    " def m(self, /): return super().m() + 1\nshow(B().m())",
    "n = 1\nclass A:\n n = 2\n k = n\n def m(self): return n\nshow(A().m()); show(A.k)",
    "class A: n = 'a'\na = A()\na.n = 'b'\na.f = lambda n: n\nshow(a.f(3)); show(a.n)",
    "t = ['b', 'a', 'c']; t.sort(); t.reverse(); show(t[0] + t[1])",
    "t = ['a']; t.clear(); t.append('b'); show(t[0])",
    "t = {'a': 1}; t.clear(); t['b'] = 2; show(len(t))",
    "class A:\n def __call__(self, n): show(n)\nA()(1)",
    "from typing import *\nT = TypeVar('T')\nclass A(Generic[T]): n = 1\nclass B(A[int]): pass\n"
    "show(B.n)",
    "from dataclasses import dataclass\n@dataclass\nclass A:\n a: int\n b: int = 5\n@dataclass\n"
    "class B(A):\n a: int\n c: int = 6\n d: int = 7\n"
    " def __post_init__(self): show(f'{self.a}{self.b}{self.c}{self.d}')\nB(1, 2, 3); B(1, d=4)",
    "import enum\nclass A(enum.Enum): X = 'x'\nshow(A.X.value)",
    "class A:\n def __init_subclass__(cls, n=0): show(f'A{cls.__name__}{n}')\n"
    "class B(A, n=1):\n def __init_subclass__(cls): show('B' + cls.__name__)\nclass C(B): pass",
    "class A: n = 1\nshow(getattr(A, 'n')); show(getattr(A(), 'n', 2))",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_does_what_it_does_in_python(program):
    assert shown(program) == run(program)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("if x: show(1)\nelif y: show(2)\nelse: show(3)", "1 2 3"),
        ("if x: show(1)\nelif 1: show(2)\nelse: show(3)", "1 2"),
        ("if x and 0: show(1)\nif x or 1: show(2)\nelse: show(3)", "2"),
        ("if x and 1: show(1)\nelse: show(2)\nif not x or 0: show(3)\nelse: show(4)", "1 2 3 4"),
        ("both = x and True\nif both: show(1)\nelse: show(2)", "1 2"),
        ("if f'a{x}' and lib: show(1)\nelse: show(2)", "1"),
        ("a = f'{x}' + 'a'\nif a: show(1)\nelse: show(2)", "1 2"),
        ("if TYPE_CHECKING: show(1)\nelse: show(2)\nif not t.TYPE_CHECKING: show(3)", "2 3"),
        ("class A: ON = False\nif A.ON: show(1)\nif A.ON is not False: show(2)", "1 2"),
        ("ON = None\ndef g():\n if ON is None: show(1)\n else: show(2)\ng()", "1 2"),
        ("def g(on):\n if on is None: show(1)\n else: show(2)\ng(None)", "1"),
        ("ON = 0\ndef g():\n if ON == 0: show(1)\n else: show(2)\ng()", "1"),
        ("if 1: raise E\nshow(1)", "1"),
        ("raise E(show(1))\nshow(2)", "1"),
        ("with x: raise E\nshow(1)", "1"),
        ("with x(show(1)), 'a' as b: show(b)", "1 a"),
        ("with pytest.raises(E):\n show(1)\n raise E\nshow(2)", "1 2"),
        ("assert show(1), show(2)", "1 2"),
        ("match show(1):\n case 1 if show(2): show(3)\n case _: show(4)", "1 2 3 4"),
        ("for n in x: show(1)\nelse: show(2)", "1 2"),
        ("async for n in (1, 2): show(n)\nasync with x: show(3)", "1 2 3"),
        ("while x: show(1)\nelse: show(2)", "1 2"),
        ("while True:\n show(1)\n if x: break\nshow(2)", "1 2"),
        ("try: show(1)\nexcept A: show(2)\nexcept B: show(3)", "1 2 3"),
        ("def g():\n if x: return\n else: return\n show(1)\ng()", ""),
        ("def g():\n if x: return\n show(1)\ng()", "1"),
        ("for n in 1, 2:\n if x: break\n show(n)", "1 2"),
        ("for n in 1, 2:\n show(n)\n if x: break\n else: continue", "1 2"),
        ("for n in 1, 2:\n show(n)\n if x: break\n else: break", "1"),
        ("for n in 1, 2:\n if x: continue\n show(n)\n break", "1 2"),
        ("for n in 1, 2:\n if x: return\n show(n)\n break", "1"),
        ("for n in 1, 2:\n for k in x:\n  if x: break\n show(n)\n break", "1"),
        ("for n in 1, 2:\n if x: continue\n for k in 3, 4:\n  show(n + k)\n  break\n break", "4 5"),
        ("def g():\n for n in 1, 2:\n  if x: break\n  return\n show(3)\ng()", "3"),
        ("n = 0\nwhile n < 1:\n n += 1\n if show(1): break\nelse: raise E\nshow(2)", "1 2"),
        ("a = 1\nif x: a = 1\nshow(a)", "1"),
        ("a = 1\ndel a, x[show(1)]\nx.t[show(2)] = 0\n[1][0] = 3", "1 2"),
        ("if x: a = 1\nshow(a)", "1"),
        ("a = 1\nif x: a = 2\nelse: show(a)", "1"),
        ("a = 1\nif x:\n a = 2\n raise E\nshow(a)", "1"),
        ("def g(a):\n if x:\n  a = 2\n  return\n show(a)\ng(1)", "1"),
        ("if x:\n def g(): return 1\nelse:\n def g(): return 2\nshow(g())", "1"),
        ("g = None\nif x:\n def g(): return 1\nshow(g())", "1"),
        ("t = []\nu = t\nfor n in [*u]: show(1)", ""),
        ("def g(t):\n for n in t: show(1)\ng([])", ""),
        ("t = []\nfor n in t: show(1)", "1"),
        ("t = {}\nfor n in t.values(): show(1)", "1"),
        ("class A: t = []\nfor n in A.t: show(1)", "1"),
        ("t = [1]\ndef g():\n t = []\n t.append(2)\nfor n in t: show(n)", "1"),
    ],
)
def test_each_way_that_may_be_taken_is_taken(program, expected):
    assert " ".join(shown(program)) == expected


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("a = 1\nif x: a = 2\nshow(a)", ["{2, 1}"]),
        ("a = 1\nif x: a = True\nshow(a)", ["{True, 1}"]),
        ("a = None\nif x: a = 2\nshow(a)", ["{2, None}"]),
        ("a = 'ab'\nif x: a = 'ac'\nshow(a)", ['a{"ac", "ab"}']),
        ("a = g\nif x: a = [h]\nshow(a)", ["{(h), g}"]),
        ("a = g\nif x: a = h\nshow(a)", ["{h, g}"]),
        ("a = g()\nif x: a = h()\nshow(a)", ["{h(), g()}"]),
        ("a = [*g]\nif x: a = [*h]\nshow(a)", ["{[*h], [*g]}"]),
        ("try: from p import a\nexcept ImportError: from q import a\nshow(a)", ["{p.a}"]),
        ("a = q\nwith suppress(ImportError): from p import a\nshow(a)", ["{p.a}"]),
        ("a = q\nwith raises(E): a = p\nshow(a)", ["{p}"]),
        ("a = q\nmatch x:\n case 1: a = p\nshow(a)", ["{p, q}"]),
        ("for n in 1, 2:\n if x: continue\n a = n\n break\nshow(a)", ["{2, 1}"]),
        ("a = 1\nfor n in 1, 2:\n if x: break\nelse: a = 2\nshow(a)", ["{2, 1}"]),
        ("a = 1\nwhile x: pass\nelse: a = 2\nshow(a)", ["2"]),
        ("t = [7, 'a']; t.sort(); show(t)", ['{t.sort() with (7, "a")}']),
        ("t = [7, 8]; t.sort(key=x); show(t)", ["{t.sort(key=x) with (7, 8)}"]),
        ("t = {7}; t.discard(x); show(t)", ["{t.discard(x) with (7)}"]),
        ("a = 1\nfor n in x:\n a = 2\n break\nshow(a)", ["{2, 1}"]),
        ("a = 1\nfor n in x:\n show(a)\n a += 1", ["{a with 1}"]),
        ("a, b = 1, 2\nwhile x:\n show(b)\n a += b", ["2"]),
        ("a = 1\nwhile True:\n show(a)\n a += 1", ["{a with 1}"]),
        ("n = 0\nwhile n < 256:\n n += 1\n if n > 300: show(1)", ["1"]),
        ("a = y\nfor n in a: show(n)", ["{a with y}"]),
        ("a, b = 1, 2, 3\nshow(b)", ["{(1, 2, 3), 1}"]),
        ("a, b = x\nshow(a)", ["{x, 0}"]),
        ("a, *b = 1, 2\nshow(b)", ["{*b with 2}"]),
        ("t = [7]; t[0] = 8; show(t)", ["{t[0] with (7), 8}"]),
        ("t = [7]; del t[0]; show(t)", ["{t[0] with (7)}"]),
        ("t = {7: 8}; del t[x]; show(t)", ["{t[x] with dict}"]),
        ("t = [7]; a = 8; t.insert(0, a); show(t)", ["{t.insert(0, a) with (7), 8}"]),
        ("t = [7]; a = y; t.extend(a); show(t)", ["{t.extend(a) with (7), y}"]),
        ("t = {7: 8}; t.update(x); show(t)", ["{t.update(x) with dict}"]),
        ("t = {7: 8}; t.setdefault(x); show(t)", ["{t.setdefault(x) with dict}"]),
        ("t = {7: 8}; t[x] = 9\nfor n in t: show(n)", ["7", "{x}"]),
        ("t = [7]\ndef g(): t.append(8)\nfor n in t: show(n)", ["7", "{t}"]),
        ("t = {7: 8}\ndef g(): t[9] = 0\nfor n in t.values(): show(n)", ["8", "{t}"]),
        ("t = [7]\ndef g():\n global t\n t = []\n t.add(8)\nfor n in t: show(n)", ["7", "{t}"]),
        ("a = 1\ndef g():\n global a\n a = 2\n show(0)\ng(); show(a)", ["0", "{2, 1}"]),
        ("class A: n = 1\nif x: A.n = 2\nshow(A.n)", ["{2, 1}"]),
        ("class A: pass\nshow(A.n)", ['{A, "n"}']),
        ("def g(): pass\nshow(g())", ["{?}"]),
        ("def g():\n if x: return 1\n return 2\nshow(g())", ["{1, 2}"]),
        ("def g(a, b=1): show(b)\nk = y\ng(0, **k)", ["{k with y}"]),
        ("def g(a, b=1): show(a)\ng(0, **k)", ["0"]),
        ("def g(a, b=1): show(b)\ng(*x)", ["{g(*x)}"]),
        ("def g(a): show(a)\ng()", ["{?}"]),
        ("a = y\nlist(map(show, a))", ["{map(show, a) with y}"]),
    ],
)
def test_what_may_differ_from_run_to_run_is_unknown(program, expected):
    assert shown(program) == expected


def test_a_recursion_that_may_go_on_leaves_an_unknown():
    first, second, rest = shown("def g(n, *, k):\n show(n + k)\n if x: g(n + 1, k=k)\ng(0, k=1)")
    assert (first, second, rest.startswith("{n + k with g(n + 1, k=k) with 2")) == ("1", "2", True)


def test_a_recursion_with_no_end_is_unknown():
    assert schemas("def g(n): return g(n + 1)\nlib.define(g(0))") == ["? {?}"]


@pytest.mark.parametrize(("depth", "found"), [(24, "d::f() -> ()"), (25, "? {g1(s) with ")])
def test_calls_are_followed_24_deep(depth, found):
    chain = "".join(f"def g{n + 1}(s): g{n}(s)\n" for n in range(1, depth))
    (schema,) = schemas(f"def g1(s): lib.define(s)\n{chain}g{depth}('f() -> ()')")
    assert schema.startswith(found)


@pytest.mark.parametrize(
    ("program", "namespace"),
    [
        ("m = None\nif x: m = lib", "d"),
        ("m = other()\nif x: m = lib", "d"),
        ("m = Library('d', 'IMPL')\nif x: m = lib", "d"),
        ("m = lib\nif x: m = Library('d', 'IMPL')", "d"),
        ("m = lib\nif x: m = Library('e', 'DEF')", "m"),
        ("import a, b\nm = a.lib if x else b.lib", "a"),
        ("import a\nm = a.lib if x else a.same", "a"),
    ],
)
def test_the_library_that_a_branch_leaves(program, namespace):
    others = {"a.py": "import torch\nsame = lib = torch.library.Library('a', 'DEF')"}
    source = f"from torch.library import Library\n{program}\nm.define('f() -> ()')"
    (found,) = read(source, others).declarations
    assert (found.text, found.refusal) == (f"{namespace}::f() -> ()", "")


DEFINE = "lib.define('f() -> ()')"


@pytest.mark.parametrize(
    ("program", "branch", "condition"),
    [
        ("DEFINE", "", True),
        ("if A: DEFINE", "if A", "A"),
        ("if A: pass\nelse: DEFINE", "unless A", ("not", "A")),
        ("if A: pass\nelif B: DEFINE", "unless A, if B", ("and", ("not", "A"), "B")),
        ("if A:\n if B: pass\n elif C: pass\n DEFINE", "if A", "A"),
        ("if A:\n if B: DEFINE", "if A, if B", ("and", "A", "B")),
        ("if not A or B and C: DEFINE", "if not A or (B and C)",
         ("or", ("not", "A"), ("and", "B", "C"))),
        ("A and DEFINE", "if A", "A"),
        ("A or DEFINE", "unless A", ("not", "A")),
        ("A and B\nDEFINE", "", True),
        ("DEFINE if A else 0", "if A", "A"),
        ("0 if A else DEFINE", "unless A", ("not", "A")),
        ("for n in A: DEFINE", "", True),
        ("try: DEFINE\nexcept E: pass", "", True),
        ("try: pass\nexcept E: DEFINE", "unless no error", True),
        ("try:\n import a.b\n DEFINE\nexcept E: pass", "if import a", "import a"),
        ("try: from a.b import c\nexcept E: DEFINE", "unless import a", ("not", "import a")),
        ("try:\n import torch.x\n from . import a\n DEFINE\nexcept E: pass", "", True),
        ("try:\n import a\n DEFINE\nfinally: pass", "", True),
        ("if A: raise E\nDEFINE", "", True),
        ("def g():\n if A: return\n DEFINE\ng()", "unless A", ("not", "A")),
        ("def g():\n if A: return\n elif B: pass\n DEFINE\ng()", "unless A", ("not", "A")),
        ("def g():\n if A: return\n lib.impl\ng()\nDEFINE", "", True),
        ("def g():\n import a\n if a.B: DEFINE\ng()", "if a.B", "a.B"),
        ("def g(a):\n if a: DEFINE\ng(x())", "if a", True),
        ("if 'f' not in A: DEFINE", "if 'f' not in A", True),
        ("if 'f' in A: DEFINE", "if 'f' in A", True),
        ("if A(torch.ops.d): DEFINE", "if A(torch.ops.d)", True),
        ("def g():\n global A\nif A: DEFINE", "if A", True),
        ("A = True\ndef g():\n if A: DEFINE\ng()", "if A", True),
        ("A = False\ndef g():\n if A: DEFINE\ng()", "if A", "A"),
        ("A = False\ndef g():\n if not A: DEFINE\ng()", "if not A", True),
        ("A = 1\nclass C: B = 1\ndef g():\n if A and C.B: DEFINE\ng()", "if A and C.B", True),
    ],
)  # fmt: skip
def test_the_builds_that_have_a_declaration(program, branch, condition):
    (found,) = read(program.replace("DEFINE", DEFINE)).declarations
    assert found.site == ("ops.py", branch, condition)


def test_a_branch_in_another_files_helper_is_no_condition():
    helper = {"kit.py": "def add(lib, text):\n if A: lib.define(text)"}
    (found,) = read("import kit\nif B: kit.add(lib, 'f() -> ()')", helper).declarations
    assert found.site == ("ops.py", "if B", "B")
