"""Which declaration succeeds which where a name repeats, and which builds lose an operator."""

import pytest

from bccheck.common import limits
from bccheck.model.facts import Declaration, Site
from bccheck.model.snapshot import Snapshot
from bccheck.rules.compare.engine import compare
from tests.helpers import detect
from tests.rules.tables import cases, sides, unwrapped


def declared(line, number):
    """`FILE: ARGUMENTS`, where ` if A` may follow the file. The file `dump` is no source."""
    place, _, arguments = line.partition(": ")
    path, _, test = place.partition(" if ")
    site = None if path == "dump" else Site(path, test, test or True)
    return Declaration(f"d::f({arguments}) -> ()", path, number, site)


def found_in(given):
    numbered = ([declared(line, n) for n, line in enumerate(side, 1)] for side in sides(given))
    return compare(*(Snapshot("", each) for each in numbered))


def places(found):
    return " to ".join(str(e.declaration.location) for e in (found.old, found.new) if e)


@cases("""
# In a dump, a schema that accepts the old one is chosen before a nearer one.
- dump: int a, int b
+ dump: int a, int b, int c
+ dump: int a, int b, int c=0, int d=0
> defaulted-argument-added dump:1 to dump:2 defaulted-argument-added dump:1 to dump:2
> operator-added dump:1

# Then a new one is chosen before one that was there already.
- dump: int a, int b
  dump: int a, str b
+ dump: int x, int y
> argument-renamed dump:1 to dump:2 argument-renamed dump:1 to dump:2

- dump: int a, int b
  dump: int a
> argument-removed dump:1 to dump:1

- dump: int a, int b
+ dump: str x, str y
+ dump: int a, int c
> argument-renamed dump:1 to dump:2 operator-added dump:1

- dump: int a
+ dump: str x
+ dump: int x
> argument-renamed dump:1 to dump:2 operator-added dump:1

- dump: int a
+ dump: str x
+ dump: str a
> argument-type-changed dump:1 to dump:2 operator-added dump:1

  dump: int a
+ dump: str b
+ dump: str b
> operator-added dump:2

# In source a twin's successor is in its own arm, or else in its own file.
- a.cpp if A: int a
- a.cpp if B: int b
+ a.cpp if A: int b
+ a.cpp if B: int a
> argument-renamed a.cpp:1 to a.cpp:1 argument-renamed a.cpp:2 to a.cpp:2

- x/a.cpp if A: int a
- y/a.cpp if A: int b
+ x/a.cpp: int b
+ y/a.cpp: int a
> argument-renamed x/a.cpp:1 to x/a.cpp:1 argument-renamed y/a.cpp:2 to y/a.cpp:2

# A file that has moved is known by its name, and one that is renamed by its language.
- a.cpp: int a
- b.cpp: int b
+ x/a.cpp: int b
+ x/b.cpp: int a
> argument-renamed a.cpp:1 to x/a.cpp:1 argument-renamed b.cpp:2 to x/b.cpp:2

- a.cpp: int a
- a.py: int b
+ b.cpp: int b
+ b.py: int a
> argument-renamed a.cpp:1 to b.cpp:1 argument-renamed a.py:2 to b.py:2

- a.cpp: int a
+ b.py: int a
+ c.py: int b
> argument-renamed a.cpp:1 to c.py:2

- dump: int a
+ a.cpp: int a
+ b.py: int b
> argument-renamed dump:1 to b.py:2

- a.cpp: int a
+ dump: int a
+ dump: int b
> operator-added dump:2

# A twin that is new beside an unchanged one is for lint to judge.
  a.cpp: int a
+ b.cpp: int b

  a.cpp: int a
- a.cpp: int b
> argument-renamed a.cpp:2 to a.cpp:1

  a.cpp: int a
- b.cpp: int b
> argument-renamed b.cpp:2 to a.cpp:1 twin-removed b.cpp:2 to a.cpp:1

  a.cpp: str s
  a.cpp: int a
+ a.cpp: int b
> argument-renamed a.cpp:2 to a.cpp:3

- a.cpp: int a
- b.cpp: int a
+ a.cpp: int b
+ b.cpp: int b
> argument-renamed a.cpp:1 to a.cpp:1

- a.cpp: int a
- b.cpp: int a
+ a.cpp: int b
+ b.cpp: int b=0
> argument-renamed a.cpp:1 to a.cpp:1 argument-renamed b.cpp:2 to b.cpp:2
> default-added b.cpp:2 to b.cpp:2
""")
def test_successors(given, expected):
    assert unwrapped(f"{found.rule.id} {places(found)}" for found in found_in(given)) == expected


def test_twins_in_source_have_a_witness():
    (found,) = found_in(["- a.cpp: int a", "+ a.cpp: int b", "  b.cpp: int a"])
    assert found.witness == ("torch.ops.d.f.default(a=1)", True)


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("int a{}", "str a{}", "argument-type-changed"),
        ("int a={}", "int a={}, int b=0", "defaulted-argument-added"),
        ("int[{}] a", "int[{}] a, int b=0", "defaulted-argument-added"),
        ("int x, int a{}", "int x, int a{}=0", "default-added"),
    ],
)
def test_among_very_many_repeats_each_finds_its_successor(old, new, rule):
    numbers = range(1, limits.RIVAL_OVERLOADS + 2)
    before, after = ([f"d::f({side.format(n)}) -> ()" for n in numbers] for side in (old, new))
    found = [(f.rule.id, f.new.declaration.text) for f in detect(before, after)]
    assert found == [(rule, text) for text in after]


def test_among_very_many_repeats_one_that_is_like_none_is_still_judged():
    many = [f"d::f(int a{n}) -> ()" for n in range(limits.RIVAL_OVERLOADS + 1)]
    (found,) = detect([*many, "d::f(int b) -> ()"], [*many, "d::f(int c) -> ()"])
    assert found.hit.message == "argument 1 was `b` and is now `c`"


@cases("""
  a.cpp: int a
- b.cpp: int a
> twin-removed b.cpp:2 to a.cpp:1: it is no longer declared at b.cpp:2, only in other files

- a.cpp: int a
+ b.cpp: int a

- a.cpp: int a
+ a.cpp if A: int a
> build-condition-added a.cpp:1 to a.cpp:1: it is now declared only if `A`

- a.cpp if A: int a
+ b.cpp if B: int a
> build-condition-added a.cpp:1 to b.cpp:1: it is now declared only if `B`, and was declared if `A`

- a.cpp if A: int a
+ a.cpp: int a

  a.cpp if A: int a
- a.cpp if B: int a
> build-condition-added a.cpp:1 to a.cpp:1:
> it is now declared only if `A`, and was declared if `A or B`

# A file may be one build's alone, so only one that the operator has moved to makes up for it.
  a.cpp: int a
- b.cpp: int a
+ b.cpp if A: int a
> build-condition-added b.cpp:2 to b.cpp:2: it is now declared only if `A`

- a.cpp: int a
+ a.cpp if A: int a
+ b.cpp: int a

- dump: int a
+ a.cpp if A: int a
""")
def test_builds_that_lose_an_operator(given, expected):
    found = found_in(given)
    assert unwrapped(f"{f.rule.id} {places(f)}: {f.hit.message}" for f in found) == expected
    assert all(each.breaks == ("callers", "saved", "kernels") for each in found)


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        (("torch", "Tensor", "torch.fft"), None),
        ((), None),
        (("torch",), "`Tensor.f`"),
        (("torch.fft",), "`Tensor.f` or `torch.f`"),
    ],
)
def test_spellings_that_python_loses(now, lost):
    old, new = (
        declared("a.yaml: int a", line)._replace(bindings=bindings)
        for line, bindings in ((1, ("torch", "Tensor")), (2, now))
    )
    found = compare(Snapshot("", [old]), Snapshot("", [new]))
    assert [(f.rule.id, places(f), f.hit.message) for f in found] == [
        ("binding-removed", "a.yaml:1 to a.yaml:2", f"it can no longer be called as {lost}")
    ] * bool(lost)
