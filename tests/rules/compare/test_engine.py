"""Whole operators: removals, overloads that take calls, printers and the forward rule."""

import pytest

from bccheck.common import limits
from bccheck.model.snapshot import Order
from bccheck.rules.compare.engine import compare
from tests.helpers import detect, snapshot
from tests.rules.tables import cases, schemas, sides, unwrapped, verdict

CLASS = "__torch__.torch.classes.d."


def dumps(given):
    """Each line is a name and its arguments."""
    return [[f"{line.replace('@', CLASS)} -> ()" for line in side] for side in sides(given)]


@cases("""
- d::f(int n)
+ d::g(str s)
> operator-removed: the operator was removed
> [callers saved kernels; torch.ops.d.f(1) fails] operator-added: it was added [nobody]

- d::f.a()
> operator-removed: the overload was removed [callers saved kernels; torch.ops.d.f.a() fails]

- size(@A self)
> operator-removed: the method was removed [callers saved kernels; None fails]
""")
def test_an_operator_comes_or_goes(given, expected):
    assert verdict(*dumps(given)) == expected.replace("torch.ops.d.f(", "f(")


@cases("""
- d::f(int n)
+ a::f(str s)
+ b::f(int n)
> it probably moved to `b::f`

- d::f.a(int n)
+ e::f.b(int n)

- d::f(int n)
+ f(int n)

- size(@A self)
+ d::size(int n)

- d::f.a(int n)
+ d::f.b(int m)
+ d::f.c(str n)
> it was probably renamed to `d::f.c`

- d::f.a(int n)
+ d::f.b(int m)

- size(@A self)
+ size(@B self)

# A name that only gains or loses words is alike, and so is one with a letter more.
- d::scan(int n)
+ d::fold(int n)
+ d::scan_with_a_long_name(int n)
> it was probably renamed to `d::scan_with_a_long_name`

- d::_old_and_slow_scan(int n)
+ d::scan(int n)
> it was probably renamed to `d::scan`

- d::scan(int n)
+ d::scans(int n)
> it was probably renamed to `d::scans`

- d::scan_up(int n)
+ d::scan_down(int n)

# A signature of several arguments that no other shares is sign enough.
- d::scan(int a, int b)
+ d::fold(int a, int b)
> it was probably renamed to `d::fold`

- d::scan(int a, int b)
+ d::fold(int a, int b)
+ d::pool(int a, int b)

- d::scan(int a, int b)
- d::pool(int a, int b)
+ d::fold(int a, int b)

- d::scan(int a, int b)
+ e::fold(int a, int b)
""")
def test_where_a_removed_operator_went(given, expected):
    assert unwrapped(found.hit.hint for found in detect(*dumps(given))) == expected


def captures(old, new, orders=(Order.KEPT, Order.KEPT)):
    pair = (
        snapshot(lines)._replace(order=order)
        for lines, order in zip((old, new), orders, strict=True)
    )
    return [found for found in compare(*pair) if found.rule.id == "overload-captures-calls"]


@cases("""
+ d::f.any(Scalar n)
  d::f.int(int n)
> d::f.any takes torch.ops.d.f(1) from d::f.int

  d::f.int(int n)
+ d::f.any(Scalar n)

+ d::f.str(str n)
  d::f.int(int n)

# Every usual value of every argument is tried, and the first that is taken is enough.
+ d::f.int(int n)
  d::f.float(float n)
> d::f.int takes torch.ops.d.f(1) from d::f.float

+ d::f.two(str s, Scalar n)
  d::f.one(str s, int n=5)
> d::f.two takes torch.ops.d.f("text0", 2) from d::f.one

+ d::f.str(str[] n)
  d::f.int(int[] n)

+ d::f.all(...)
  d::f.int(int n)
> d::f.all takes torch.ops.d.f(1) from d::f.int

+ d::f.any(*, Scalar n)
  d::f.int(*, int n)
> d::f.any takes torch.ops.d.f(n=1) from d::f.int

+ d::f.any(Scalar m)
  d::f.str(str n)
  d::f.int(int n)
  d::f.float(float n)
> d::f.any takes torch.ops.d.f(1) from d::f.int d::f.any takes torch.ops.d.f(0.5) from d::f.float

- d::f.gone(str n)
+ d::f.any(Scalar n)
  d::f.int(int n)
> d::f.any takes torch.ops.d.f(1) from d::f.int

- d::f.two(int n, int m)
+ d::f.two(int n, int m=0)
  d::f.one(int n)
> d::f.two takes torch.ops.d.f(1) from d::f.one

- d::f.a(*, int n)
+ d::f.a(int n)
  d::f.b(int n)
> d::f.a takes torch.ops.d.f(1) from d::f.b

# The call never reached the last overload.
  d::f.first(int n)
+ d::f.any(Scalar n)
  d::f.last(int n)

# That the call no longer fits its own overload is reported already.
+ d::f.any(Scalar n)
- d::f.b(int n)
+ d::f.b(str n)

# Where a name repeats, the order is not that of `torch.ops`.
+ d::f.any(Scalar n)
  d::f.b(str n)
  d::f.b(int n)

+ d::f.any(Scalar n)
- d::f.b(str n)
  d::f.b(int n)
""")
def test_an_overload_takes_calls(given, expected):
    found = captures(*dumps(given))
    told = (f"{f.new.schema.op} takes {f.witness.code} from {f.old.schema.op}" for f in found)
    assert unwrapped(told) == expected


NEW = dumps(["+ d::f.a(Scalar n)", "  d::f.b(float n)"])
WIDENED = dumps(["- d::f.a(int n)", "+ d::f.a(Scalar n)", "  d::f.b(float n)"])
WIDENED_LAST = [side[::-1] for side in WIDENED]
SURE = "`d::f.a` now takes some calls that name no overload", ("torch.ops.d.f(0.5)", False)
UNSURE = "`d::f.a` now takes `torch.ops.d.f(0.5)`, if it is registered first", None


@pytest.mark.parametrize(
    ("change", "orders", "expected"),
    [
        (NEW, "KEPT KEPT", SURE),
        (NEW, "KEPT DOUBTFUL", UNSURE),
        (NEW, "KEPT LOST", None),
        (NEW, "LOST KEPT", None),
        (WIDENED, "KEPT DOUBTFUL", SURE),
        (WIDENED, "LOST KEPT", UNSURE),
        (WIDENED_LAST, "KEPT KEPT", None),
        (WIDENED_LAST, "KEPT LOST", UNSURE),
    ],
)
def test_a_capture_is_as_certain_as_the_order(change, orders, expected):
    found = captures(*change, [Order[name] for name in orders.split()])
    assert [(f.hit.message, f.witness) for f in found] == ([expected] if expected else [])
    assert all(f.silent and f.breaks == ("callers", "saved") for f in found)


@pytest.mark.parametrize("excess", [0, 1])
def test_captures_are_sought_among_a_bounded_number_of_overloads(excess):
    others = [f"d::f.o{n}(str s) -> ()" for n in range(limits.RIVAL_OVERLOADS - 2 + excess)]
    assert len(captures(*(side + others for side in NEW))) == 1 - excess


@pytest.mark.parametrize(("excess", "count"), [(0, 2), (1, 1)])
def test_a_rule_speaks_once_of_a_huge_schema(excess, count):
    rest = "".join(f", int n{n}" for n in range(limits.ITEMIZED_ARGUMENTS - 2 + excess))
    assert len(detect(*schemas([f"int a, int b{rest} => int? a, int? b{rest}"]))) == count


@cases("""
int[] n=[3, 3] => int[] n=3
> printer-changed

int[] n=3 => int[] n=[3, 3, 3]
> printer-changed

int[] n=3 => int[] n=[3]
> default-changed

int[] n=3 => int[] n=[3, 4]
> default-changed

int[] n=[3, 3] => int[] n=[3, 3, 3]
> default-changed

int[] n=3 => int[] n
> default-removed

int m, int[] n=3 => int m
> argument-removed

int[] n=[3, 3], int[] m=[3, 3], int[] k=3 => int[] n=[3, 3], int[] m=[3, 3, 3], int[] k=3
> default-changed

(int[] n=3) -> (int, int) => (int[] n=3) -> int
> return-count-changed

(PyObject x) -> PyObject[] => (my.Plan x) -> my.Plan[]
> printer-changed

Tensor[]()[] x => Tensor(a)[][] x
> printer-changed

Tensor[]()[] x => Tensor[](a)[] x
> aliasing-changed

Tensor[](b)[] x, int[] n=3 => Tensor(a)[][] x, int[] n=3
> aliasing-changed

() -> (int) => () -> int

() -> ((int)) => () -> (int)
> return-type-changed

PyObject x => t x
> argument-type-changed

PyObject x => my.Plan[] x
> argument-type-changed
""")
def test_what_the_printer_loses(given, expected):
    assert [found.rule.id for found in detect(*schemas(given))] == expected.split()


def test_a_difference_of_printers_breaks_nobody():
    message = "one side was printed with less detail than the other"
    assert verdict(*schemas(["int[] n=[3, 3] => int[] n=3"])) == (
        f"printer-changed: {message} [nobody]"
    )


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ("(int? t) -> int => (ScalarType? t) -> Layout", []),
        ("(Tensor[] x) -> Tensor[] => (Tensor(a!)[] x) -> Tensor(a)[]", ["printer-changed"]),
        ("Tensor[](b) x => Tensor(a)[](b) x", ["printer-changed"]),
        ("Tensor[] x => Tensor(a)[](b) x", ["aliasing-changed"]),
        ("Tensor x => Tensor(a) x", ["aliasing-changed"]),
    ],
)
def test_what_the_printer_before_1_13_lost(change, rules):
    old, new = map(snapshot, schemas([change]))
    printed = old._replace(has_old_printer=True)
    assert [found.rule.id for found in compare(printed, new)] == rules
    assert [found.rule.id for found in compare(new, printed)] == rules
    alike = compare(printed, new._replace(has_old_printer=True))
    assert alike == compare(old, new) != []


@cases("""
int a => int a, int b=0

int? a => int a

*, int a => int a

int a, int b=0 => int a

*, Tensor(a!) out => int n=0, *, Tensor(a!) out

int a => int a, ...
> `...` was added or removed

() -> (int, int) => () -> int
> it has 1 return, and had 2

int a => int a, *, Tensor(a!) low, Tensor(b!) high
> the old runtime takes 0 arguments from the first out argument on, and gets `low`, `high`

*, Tensor(a!) out => int a
> the old runtime takes 1 argument from the first out argument on, and gets none

int a => int b
> the old runtime has `a` where new programs pass `b`

*, Tensor(a!) out => *, Tensor(a!) y
> the old runtime has `out` where new programs pass `y`

int a => int? a
> the old runtime takes `a` as `int`, not `int?`

int[2] a => int[3] a
> the old runtime takes `a` as `int[2]`, not `int[3]`

Tensor x => Tensor(a!) x
> the old runtime takes `x` as `Tensor`, not `Tensor(a!)`

int a => *, int a
> `a` is now keyword-only

int a => int a=1
> the default of `a` is 1, but none on the old runtime

int a => int a, int b
> the old runtime has no `b`, and new programs always pass it

int a => int a, int[] b=[]
> the new `b` has a list default, which saved programs spell out

int a => int a, int[] b=3
> the new `b` has a list default, which saved programs spell out
""")
def test_why_an_old_runtime_fails(given, expected):
    found = [each for each in detect(*schemas(given), forward=True) if each.direction == "forward"]
    assert [(f.rule.id, f.hit.message, f.breaks) for f in found] == (
        [("forward-incompatible", expected, ("saved",))] if expected else []
    )


@cases("""
- d::f(int a)
> forward-incompatible: it was removed, which PyTorch's forward rule rejects too

- d::f(int[] a=[3, 3])
+ d::f(int[] a=3)
> printer-changed: the default of `a` is 3, but [3, 3] on the old runtime

# Where a name repeats, any schema of it may serve.
- d::f(int? a)
+ d::f(int? a=None)
+ d::f(int a)

- d::f(int a)
+ d::f(str b)
+ d::f(int a=1)
> forward-incompatible: the default of `a` is 1, but none on the old runtime
""")
def test_the_forward_rule_on_whole_operators(given, expected):
    old, new = dumps(given)
    found = [each for each in detect(old, new, forward=True) if each.direction == "forward"]
    assert unwrapped(f"{f.rule.id}: {f.hit.message}" for f in found) == expected
    assert all(each.old.declaration.text == old[0] for each in found)
    assert all(each.direction == "backward" for each in detect(old, new))
