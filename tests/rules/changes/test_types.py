"""A change of type is of one kind, and names a value that it refuses or alters."""

from tests.rules.tables import cases, schemas, verdict

INCOMPATIBLE = """
float n => int n
> argument-type-changed: `n` was `float` and is now `int`, so 2.5 is refused
> [n; value; callers saved kernels; f(2.5) fails]

# That 3 arrives as 3.0 proves less than a value that is no longer equal.
int n => float n
> argument-type-changed: `n` was `int` and is now `float`, so 9007199254740993 arrives as
> 9007199254740992.0 [n; value; callers saved kernels; silent; f(9007199254740993) differs]

# TorchScript takes a bool for a number.
bool b => int b
> argument-type-changed: `b` was `bool` and is now `int`, so None is refused
> [b; value; callers kernels; f(None) fails]

bool b => Scalar b
> argument-type-changed: `b` was `bool` and is now `Scalar`, so None is refused
> [b; value; callers kernels; f(None) fails]

bool b => float b
> argument-type-changed: `b` was `bool` and is now `float`, so None is refused
> [b; value; callers saved kernels; f(None) fails]

int? n => int n
> argument-type-changed: `n` was `int?` and is now `int`, so None is refused
> [n; value; callers saved kernels; f(None) fails]

Tensor x => str x
> argument-type-changed: `x` was `Tensor` and is now `str`, so a tensor is refused
> [x; value; callers saved kernels; f(x) fails]

int[] n => float[] n
> argument-type-changed: `n` was `int[]` and is now `float[]`, so [3, 3] arrives as [3.0, 3.0]
> [n; value; callers saved kernels; silent; f([3, 3]) differs]

Tensor[] x => Tensor?[] x
> argument-type-changed: `x` was `Tensor[]` and is now `Tensor?[]` [x; value; saved kernels]

() -> int => () -> int?
> return-type-changed: return 1 was `int` and is now `int?`
> [return 1; unbound; callers saved kernels]
"""

RESIZED = """
int[2] n => int[] n
> list-size-changed: `n` was `int[2]` and is now `int[]`, so 3 is refused
> [n; value; callers; f(3) fails]

int[2] n => int[3] n
> list-size-changed: `n` was `int[2]` and is now `int[3]`, so 3 arrives as [3, 3, 3], not [3, 3]
> [n; value; callers; silent; f(3) differs]

SymInt[2] n=1 => SymInt[1] n=1
> list-size-changed: `n` was `SymInt[2]` and is now `SymInt[1]`, and its default has 1 item, not 2
> [n; value; callers saved; silent]

int[] n=[1, 2] => int[2] n=[1, 2]
> list-size-changed: `n` was `int[]` and is now `int[2]` [n; value; nobody]

int[] n => int[2] n=1
> default-added: `n` now defaults to 1 [n; nobody]
> list-size-changed: `n` was `int[]` and is now `int[2]` [n; value; nobody]

# In C++ this is a `std::array`.
bool[2] mask => bool[3] mask
> list-size-changed: `mask` was `bool[2]` and is now `bool[3]` [mask; value; kernels]

int[] n => SymInt[2] n
> list-size-changed: `n` was `int[]` and is now `SymInt[2]` [n; value; nobody]

SymInt[] n => int[2] n
> list-size-changed: `n` was `SymInt[]` and is now `int[2]` [n; value; kernels]

() -> int[2] => () -> int[3]
> list-size-changed: return 1 was `int[2]` and is now `int[3]` [return 1; unbound; nobody]
"""

ALIKE_TO_PYTORCH = """
ScalarType t => Layout t
> enum-type-swapped: `t` was `ScalarType` and is now `Layout`, so torch.float32 is refused
> [t; value; callers saved kernels; silent; f(torch.float32) fails]

() -> Layout => () -> MemoryFormat
> enum-type-swapped: return 1 was `Layout` and is now `MemoryFormat`
> [return 1; unbound; callers saved kernels; silent]

int t => ScalarType t
> enum-int-swapped: `t` was `int` and is now `ScalarType`, so 3 arrives as ScalarType number 3
> [t; value; callers saved kernels; silent; f(3) differs]

ScalarType t => SymInt t
> enum-int-swapped: `t` was `ScalarType` and is now `SymInt`, so torch.float32 is refused
> [t; value; callers saved kernels; silent; f(torch.float32) fails]

() -> Layout => () -> int
> enum-int-swapped: return 1 was `Layout` and is now `int`
> [return 1; unbound; callers saved kernels; silent]

int[2] n => SymInt[2] n
> list-broadcast-lost: `n` was `int[2]` and is now `SymInt[2]`, so 3 is refused
> [n; value; callers; f(3) fails]

SymInt n => int n
> symint-made-int: `n` was `SymInt` and is now `int`, so a dynamic size becomes a constant
> [n; value; callers kernels]

() -> SymInt => () -> int
> symint-made-int: return 1 was `SymInt` and is now `int`, so a dynamic size becomes a constant
> [return 1; value; callers kernels]

int[] n => SymInt[] n
> int-made-symint: `n` was `int[]` and is now `SymInt[]` [n; nobody]

() -> int[2] => () -> SymInt[2]
> int-made-symint: return 1 was `int[2]` and is now `SymInt[2]` [return 1; nobody]

t[] items => tVal[] items
"""

LOOSER = """
# The message tells of the usual value, and the witness passes the one that fails.
float n => Scalar n
> argument-conversion-changed: `n` was `float` and is now `Scalar`, so 3 arrives as 3, not 3.0
> [n; value; callers kernels; silent; f(torch.tensor(3)) fails]

int n => Scalar n
> argument-conversion-changed: `n` was `int` and is now `Scalar`, so torch.tensor(3) is refused
> [n; value; callers kernels; f(torch.tensor(3)) fails]

bool b => bool? b
> argument-conversion-changed: `b` was `bool` and is now `bool?`, so None arrives as None, not False
> [b; value; callers kernels; silent; f(None) differs]

Device d => Any d
> argument-conversion-changed: `d` was `Device` and is now `Any`, so "cpu" arrives as "cpu", not
> torch.device("cpu") [d; value; callers kernels; silent; f("cpu") differs]

int n => int? n
> argument-type-widened: `n` was `int` and is now `int?` [n; kernels]

SymInt n => SymInt? n
> argument-type-widened: `n` was `SymInt` and is now `SymInt?` [n; kernels]

Layout n => Layout? n
> argument-type-widened: `n` was `Layout` and is now `Layout?` [n; kernels]

() -> Scalar => () -> float
> return-type-narrowed: return 1 was `Scalar` and is now `float` [return 1; kernels]
"""


@cases(INCOMPATIBLE + RESIZED + ALIKE_TO_PYTORCH + LOOSER)
def test_a_change(given, expected):
    assert verdict(*schemas(given)) == expected
