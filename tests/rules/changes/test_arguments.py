"""Which arguments and returns there are: their names, their order and their defaults."""

from tests.rules.tables import cases, schemas, verdict

REMOVED_AND_RENAMED = """
Tensor x, int step => Tensor x
> argument-removed: argument 2, `step`, was removed
> [step; passed; callers saved kernels; f(x, 2) fails]

int a=5, int b=6 => int b=6
> argument-removed: argument 1, `a`, was removed
> [a; passed; callers saved kernels; silent; f(1) differs]

# The usual sample, 1, is the default of the argument that it now goes to.
int a=5, int b=1 => int b=1
> argument-removed: argument 1, `a`, was removed
> [a; passed; callers saved kernels; silent; f(42) differs]

int a=5, str s="" => str s=""
> argument-removed: argument 1, `a`, was removed [a; passed; callers saved kernels; f(1) fails]

Tensor x, *, int n=5 => Tensor x
> argument-removed: argument 2, `n`, was removed [n; passed; callers saved kernels; f(x, n=2) fails]

Tensor x, int step => Tensor x, int stride
> argument-renamed: argument 2 was `step` and is now `stride`
> [step/stride; by_keyword; callers saved; f(x=x, step=2) fails]

# An exported program then loads, and takes the default.
int step=5 => int stride=5
> argument-renamed: argument 1 was `step` and is now `stride`
> [step/stride; by_keyword; callers saved; silent; f(step=1) fails]

int _1 => int n
> argument-renamed: argument 1 was `_1` and is now `n` [_1/n; by_keyword; callers saved; f(_1=1)
> fails]

int _0 => int _1
> argument-renamed: argument 1 was `_0` and is now `_1` [_0/_1; by_keyword; callers saved; f(_0=1)
> fails]

Tensor _0, int _1 => Tensor x, int n
> inferred-names-replaced: `_0` is now `x`, `_1` is now `n` [_0/x; by_keyword; saved]

(int n) -> int _0 => (int n) -> int
> inferred-names-replaced: its returns are no longer named `_0` and so on [unbound; nobody]

# Between the same neighbours, as many on each side were renamed, whatever their types.
int a, Tensor x => int? b, Tensor x
> argument-renamed: argument 1 was `a` and is now `b` [a/b; by_keyword; callers saved; f(a=1, x=x)
> fails] argument-type-widened: `b` was `int` and is now `int?` [a/b; kernels]

int a, Tensor x => Tensor x, int b
> argument-removed: argument 1, `a`, was removed [a; passed; callers saved kernels; f(1, x) fails]
> required-argument-added: the new argument 2, `b`, has no default
> [b; callers saved kernels; f(1, x) fails]

# Otherwise each takes the first of its type that is left, and none overtakes another.
int a, int b => str s, int c, int d
> argument-renamed: argument 1 was `a` and is now `c` [a/c; by_keyword; callers saved; f(a=1, b=2)
> fails] argument-renamed: argument 2 was `b` and is now `d` [b/d; by_keyword; callers saved;
> f(a=1, b=2) fails] required-argument-added: the new argument 1, `s`, has no default
> [s; callers saved kernels; f(1, 2) fails]

int a, str b => int c
> argument-removed: argument 2, `b`, was removed [b; passed; callers saved kernels; f(1, "text1")
> fails] argument-renamed: argument 1 was `a` and is now `c`
> [a/c; by_keyword; callers saved; f(a=1, b="text1") fails]

int n, int n => int n
> argument-removed: argument 2, `n`, was removed [n; passed; callers saved kernels; f(1, 2) fails]
"""

ADDED = """
Tensor x => Tensor x, int step
> required-argument-added: the new argument 2, `step`, has no default
> [step; callers saved kernels; f(x) fails]

# Only a call that passes every positional argument still binds.
int a, int b=5 => int z, int a, int b=5
> required-argument-added: the new argument 1, `z`, has no default
> [z; callers saved kernels; silent; f(1, 2) differs]

*, Tensor(a!) out => int n, *, Tensor(a!) out
> required-argument-added: the new argument 1, `n`, has no default
> [n; callers saved kernels; f(out=out) fails]

*, Tensor(a!) out => *, Tensor(b!) low, Tensor(a!) out
> required-argument-added: the new argument 1, `low`, has no default
> [low; callers saved kernels; f(out=out) fails]

Tensor x => Tensor x, *, Tensor(a!) out
> required-out-argument-added: the new out argument `out` has no default
> [out; callers saved kernels; f(x) fails]

*, Tensor(a!) out => *, Tensor(a!) out, int k
> required-out-argument-added: the new argument `k` has no default
> [k; callers saved kernels; f(out=out) fails]

Tensor x => Tensor x, bool full=False
> defaulted-argument-added: `full` was added, with a default [full; kernels]

*, Tensor(a!) out => int n=0, *, Tensor(a!) out
> defaulted-argument-added: `n` was added, with a default [n; kernels]

*, Tensor(a!) out => *, Tensor(a!) out, int n=0
> defaulted-argument-added: `n` was added, with a default [n; kernels]

int step=5 => int start=0, int step=5
> argument-inserted: `start` was inserted before `step`
> [step/start; by_position; callers saved kernels; silent; f(1) differs]

int step=5 => str mode="", int step=5
> argument-inserted: `mode` was inserted before `step`
> [step/mode; by_position; callers saved kernels; f(1) fails]

*, int step=1 => *, bool full=False, int step=1
> argument-inserted-before-keywords: `full` was inserted before the keyword-only `step`
> [full; kernels]

*, Tensor(a!) out => *, Tensor(b!)? low=None, Tensor(a!) out
> argument-inserted-before-keywords: `low` was inserted before the keyword-only `out`
> [low; kernels]

Tensor x => Tensor x, ...
> varargs-changed: the arguments now end in `...` [unbound; saved kernels]

() -> ... => () -> ()
> varargs-changed: the returns no longer end in `...` [unbound; saved kernels]
"""

MOVED = """
Tensor x, int a, int b => Tensor x, int b, int a
> arguments-reordered: the order `a`, `b` is now `b`, `a`
> [a; by_position; callers saved kernels; silent; f(x, 2, 3) differs]

int a, str b => str b, int a
> arguments-reordered: the order `a`, `b` is now `b`, `a`
> [a; by_position; callers saved kernels; f(1, "text1") fails]

*, int a, int b => *, int b, int a
> keyword-arguments-reordered: the order `a`, `b` is now `b`, `a` [a; kernels; silent]

*, int a, str b => *, str b, int a
> keyword-arguments-reordered: the order `a`, `b` is now `b`, `a` [a; kernels]

# It is the reordering that takes each across the `*`.
int a, *, int b => int b, *, int a
> arguments-reordered: the order `a`, `b` is now `b`, `a`
> [a; by_position; callers saved kernels; f(1, b=2) fails]

int a, int b=5 => int a, *, int b=5
> argument-made-keyword-only: `b` is now keyword-only [b; by_position; callers saved; f(1, 2) fails]

int a, int b => *, int a, int b
> argument-made-keyword-only: `a`, `b` are now keyword-only
> [a; by_position; callers saved; f(1, 2) fails]

*, int a, int b => int a, int b
> argument-made-positional: `a`, `b` are no longer keyword-only [a; nobody]

*, int a, Tensor(a!) out => int a, Tensor(a!) out
> out-argument-made-positional: `out` is now positional, and so no out argument [out; nobody]
"""

DEFAULTS = """
Tensor x, int step=1 => Tensor x, int step
> default-removed: `step` is now required (it defaulted to 1)
> [step; omitted; callers saved; f(x) fails]

int step => int step=1
> default-added: `step` now defaults to 1 [step; nobody]

int step=1 => int step=2
> default-changed: the default of `step` was 1 and is now 2
> [step; omitted; callers saved; silent; f() differs]

Scalar n=1 => Scalar n=True
> default-changed: the default of `n` was 1 and is now True
> [n; omitted; callers saved; silent; f() differs]

Device d="cpu" => Device? d="cpu"
> default-changed: the default of `d` was a device "cpu" and is now a str "cpu"
> [d; omitted; callers saved; silent; f() differs]
> argument-type-widened: `d` was `Device` and is now `Device?` [d; kernels]

# Only a keyword can skip a default that stands before a required list.
int n=1, int[] dims => int n=2, int[] dims
> default-changed: the default of `n` was 1 and is now 2
> [n; omitted; callers saved; silent; f(dims=[2, 2]) differs]

int[] dims, int n=1 => int[] dims, int n=2
> default-changed: the default of `n` was 1 and is now 2
> [n; omitted; callers saved; silent; f([1, 1]) differs]

# A default that only takes the shape of a new type is no second cause.
int n=1 => int[2] n=1
> argument-type-changed: `n` was `int` and is now `int[2]`, so 3 arrives as [3, 3]
> [n; value; callers saved kernels; silent; f(3) differs]

int n=1 => int[2] n=2
> default-changed: the default of `n` was 1 and is now 2
> [n; omitted; callers saved; silent; f() differs]
> argument-type-changed: `n` was `int` and is now `int[2]`, so 3 arrives as [3, 3]
> [n; value; callers saved kernels; silent; f(3) differs]

int[] n=[1, 2] => int[2] n=[2, 1]
> default-changed: the default of `n` was [1, 2] and is now [2, 1]
> [n; omitted; callers saved; silent; f() differs]
> list-size-changed: `n` was `int[]` and is now `int[2]` [n; value; nobody]

int[] n=[] => int[2]? n=None
> default-changed: the default of `n` was [] and is now None
> [n; omitted; callers saved; silent; f() differs]
> list-size-changed: `n` was `int[]` and is now `int[2]?` [n; value; kernels]
"""

RETURNS = """
() -> int => () -> (int, int)
> return-count-changed: it returned 1 value and now returns 2 [unbound; callers saved kernels]

() -> () => () -> int
> return-count-changed: it returned 0 values and now returns 1 [unbound; callers saved kernels]

() -> (int, int) => () -> ((int, int))
> returns-regrouped: the same result is now 1 return, not 2 [kernels]

() -> (int, int) => () -> ((int, str))
> return-count-changed: it returned 2 values and now returns 1 [unbound; callers saved kernels]

() -> NoneType => () -> ()
> returns-regrouped: the same result is now 0 returns, not 1 [kernels]

() -> (int a, int b) => () -> (int a, int c)
> return-renamed: return 2 was `b` and is now `c` [return 2; unbound; nobody]

() -> int => () -> int n
> return-renamed: return 1 was unnamed and is now `n` [return 1; unbound; nobody]
"""


@cases(REMOVED_AND_RENAMED + ADDED + MOVED + DEFAULTS + RETURNS)
def test_a_change(given, expected):
    assert verdict(*schemas(given)) == expected


@cases("""
() -> (int a, int b) => () -> (int, int b)
> return-renamed: return 1 was `a` and is now unnamed [return 1; unbound; callers]

() -> (int, int b) => () -> (int a, int b)
> return-renamed: return 1 was unnamed and is now `a` [return 1; unbound; nobody]

() -> int a => () -> int b
> return-renamed: return 1 was `a` and is now `b` [return 1; unbound; nobody]
""")
def test_callers_know_atens_several_returns_by_name(given, expected):
    assert verdict(*(each.replace("d::", "aten::") for each in schemas(given))) == expected
