"""What is written to, and what shares memory."""

import pytest

from tests.helpers import detect
from tests.rules.tables import cases, schemas, verdict


@cases("""
Tensor x => Tensor(a!) x
> mutation-added: `x` was `Tensor` and is now `Tensor(a!)`: it is written to
> [x; unbound; callers saved kernels; silent]

Tensor(a!)? x => Tensor? x
> mutation-removed: `x` was `Tensor(a!)?` and is now `Tensor?`: it is no longer written to
> [x; unbound; callers saved kernels; silent]

# A list has one C++ type, whether it is written to or not.
Tensor[] x => Tensor(a!)[] x
> mutation-added: `x` was `Tensor[]` and is now `Tensor(a!)[]`: it is written to
> [x; unbound; callers saved; silent]

Tensor(a!)[] x => Tensor[] x
> mutation-removed: `x` was `Tensor(a!)[]` and is now `Tensor[]`: it is no longer written to
> [x; unbound; callers saved; silent]

(Tensor x) -> Tensor => (Tensor(a) x) -> Tensor(a)
> aliasing-changed: `x` was `Tensor` and is now `Tensor(a)`; return 1 was `Tensor` and is now
> `Tensor(a)` [x; unbound; callers saved; silent]

(Tensor(a) x, Tensor(b) y) -> Tensor(a) => (Tensor(a) x, Tensor(b) y) -> Tensor(b)
> aliasing-changed: return 1 was `Tensor(a)` and is now `Tensor(b)`
> [return 1; unbound; callers saved; silent]

(Tensor(a!) x) -> Tensor(a) => (Tensor(a!) x) -> Tensor(a!)
> aliasing-changed: return 1 was `Tensor(a)` and is now `Tensor(a!)`
> [return 1; unbound; callers saved kernels; silent]

Tensor(a) x => Tensor(a -> *) x
> aliasing-changed: `x` was `Tensor(a)` and is now `Tensor(a -> *)`
> [x; unbound; callers saved; silent]

(Tensor(a!) x, Tensor(b) y) -> Tensor(a!) => (Tensor(c!) x, Tensor(d) y) -> Tensor(c!)
> alias-relabelled: the alias sets of `x`, `y`, return 1 have other labels [x; nobody]
""")
def test_a_change(given, expected):
    assert verdict(*schemas(given)) == expected


@cases("""
# A return that follows its argument into or out of mutation is part of that change.
(Tensor x) -> Tensor => (Tensor(a!) x) -> Tensor(a!)
> mutation-added

(Tensor(a!) x) -> Tensor(a!) => (Tensor x) -> Tensor
> mutation-removed

(Tensor(a) x) -> Tensor(a) => (Tensor(b!) x) -> Tensor(b!)
> mutation-added

(Tensor x, Tensor(b) y) -> Tensor => (Tensor(a!) x, Tensor(b) y) -> Tensor(b)
> mutation-added aliasing-changed

(Tensor x, Tensor(b) y) -> Tensor(b) => (Tensor(a!) x, Tensor(b) y) -> Tensor
> mutation-added aliasing-changed

(Tensor x) -> Tensor => (Tensor(a!) x) -> Tensor(*)
> mutation-added aliasing-changed

Tensor x, Tensor y => Tensor(a!) x, Tensor(a) y
> mutation-added aliasing-changed

# With whom a mutated argument shares memory is part of it too.
Tensor(a) x, Tensor(a) y => Tensor(b!) x, Tensor(c) y
> mutation-added

# A value of another type is one change, whatever becomes of its annotation.
Tensor(a!) x => int x
> argument-type-changed

Tensor(a) x => int x
> argument-type-changed

Tensor(a!) x => Tensor[] x
> mutation-removed argument-type-changed

Tensor(a!) x => Any x
> mutation-removed argument-type-widened

Tensor(a!) x, Tensor(b!) y => Tensor(a!) x, Tensor(a!) y
> aliasing-changed

Tensor(a) x => Tensor(*) x
> aliasing-changed

Tensor(a -> *) x => Tensor(b -> *) x
> alias-relabelled

Tensor(a -> b) x => Tensor(a) x
> aliasing-changed

Tensor(a -> *) x => Tensor(a -> b) x
> aliasing-changed

Tensor(a -> b) x => Tensor(* -> b) x
> aliasing-changed

Tensor(a)[] x => Tensor(b)[] x
> alias-relabelled

Tensor(a)[] x, Tensor(b) y => Tensor(b)[] x, Tensor(b) y
> aliasing-changed

Tensor! x => Tensor(a!) x
> alias-relabelled

# Labels may follow positions, so new ones are only the echo of these.
Tensor x, Tensor(a1!) y => Tensor(a0!) y
> argument-removed

Tensor x, Tensor(a1!) y => Tensor(a0!) y, Tensor x
> arguments-reordered

Tensor(a0!) y => Tensor x, Tensor(a1!) y
> required-argument-added

Tensor x, Tensor(a!) y => Tensor(a!) x, Tensor(b!) y
> mutation-added

Tensor x, Tensor(a!) y => Tensor(c) x, Tensor(b!) y
> aliasing-changed

# PyTorch's check passes these additions, so the labels are all that it objects to.
Tensor(a!) y => Tensor(b!) y, int n=0
> alias-relabelled defaulted-argument-added

Tensor(a!) y => Tensor(b!) y, *, Tensor(c!) out
> alias-relabelled required-out-argument-added
""")
def test_each_cause_is_reported_once(given, expected):
    assert [found.rule.id for found in detect(*schemas(given))] == expected.split()


@pytest.mark.parametrize("mark", ["(a)", "(a!)"])
def test_an_annotation_that_stays_is_no_cause(mark):
    found = detect(*schemas([f"Tensor{mark} x => Tensor{mark}? x"]))
    assert [each.rule.id for each in found] == ["argument-type-widened"]
