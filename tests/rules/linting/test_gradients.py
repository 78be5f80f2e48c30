"""All that is said of a backward, a `setup_context` or a derivative that does not fit."""

from tests.rules.tables import cases, linted


def registered(given, keep="keep(ctx, inputs, output, **more): pass", back="back(*all): ..."):
    """A signature, and then the one function that is at stake, with no `def`."""
    signature, head, *body = given
    other = back if head.startswith("keep") else keep
    registration = 'register_autograd("demo::f", back, setup_context=keep)'
    python = [f"def {head}", *body, f"def {other}", registration]
    return [f"op: f{signature}", *(f"a.py: {line}" for line in python)]


@cases("""
(Tensor x) -> (Tensor, Tensor)
back(ctx, grad): ...
> error: takes 1 gradient, but the schema has 2 returns

(Tensor x) -> Tensor
back(ctx, one, two): ...
> error: takes 2 gradients, but the schema has 1 return

(Tensor x) -> Tensor
back(): ...
> error: takes 0 gradients, but the schema has 1 return

(Tensor x) -> Tensor
back(ctx, one, two=None, *, three=0): ...

(Tensor x) -> (Tensor, Tensor)
back(ctx, *grads): ...

(Tensor x, Tensor(a!) y, Tensor(b!) z) -> Tensor
back(ctx, grad): ...
> error: cannot be registered, since the operator writes to `y`

(Tensor x, int n, *, int k) -> Tensor
back(ctx, grad): return (grad,)
> error: returns 1 gradient, but the schema has 2 positional arguments

(Tensor x) -> Tensor
back(ctx, grad): return grad, None, None
> warning: returns 3 gradients, but the schema has 1 positional argument,
> though PyTorch 2.13 drops a surplus `None`

(Tensor x) -> Tensor
back(ctx, grad): return grad, grad, None
> error: returns 3 gradients, but the schema has 1 positional argument

# Of several paths, the one that is sure to fail is told of.
(Tensor x, int n) -> Tensor
back(ctx, grad):
    if ctx.n: return grad, None, None
    return (grad,)
> error: returns 1 gradient, but the schema has 2 positional arguments

# With a list of tensors, a call needs a gradient for each argument that it passes.
(Tensor[] x, int n) -> Tensor
back(ctx, grad): return grad, None

(Tensor[]? x, int n) -> Tensor
back(ctx, grad): return grad, None, None
> error: returns 3 gradients, but the schema has 2 positional arguments

(int[] x, int n=1) -> Tensor
back(ctx, grad): return None, None

(Tensor[] x, int n, int k=1) -> Tensor
back(ctx, grad): return (grad,)
> error: returns 1 gradient, but the schema has 3 positional arguments

(Tensor[] x, int n=1) -> Tensor
back(ctx, grad): return (grad,)
> error: always returns 1 gradient, but with a list of tensors a call needs 1 to 2

(int n=1) -> Tensor[]
back(ctx, grad): return (None,)
> error: always returns 1 gradient, but with a list of tensors a call needs 0 to 1

(Tensor[] x, int n=1) -> Tensor
back(ctx, grad):
    if ctx.n: return grad, None
    return (grad,)
""")
def test_a_backward(given, expected):
    level, _, message = expected.partition(": ")
    whole = f"{level} autograd-mismatch a.py:2: the backward `back` {message} @2"
    assert linted(registered(given)) == (expected and whole)


@cases("""
(Tensor x) -> Tensor
keep(context, inputs, output): pass
> has no parameter `ctx`, which is passed by name

(Tensor x) -> Tensor
keep(ctx, inputs, /, output): pass
> has no parameter `ctx`, which is passed by name

(Tensor x) -> Tensor
keep(ctx, inputs): pass
> has no parameter `output`, which is passed by name

(Tensor x, *, int n) -> Tensor
keep(ctx, inputs, output): pass
> has no parameter `keyword_only_inputs`, which is passed by name

(Tensor x) -> Tensor
keep(ctx, inputs, output, keyword_only_inputs): pass
> requires `keyword_only_inputs`, which is not passed

(Tensor x) -> Tensor
keep(ctx, spare=0, **more): pass

(Tensor x, *, int n) -> Tensor
keep(ctx, inputs, output, keyword_only_inputs): x, n = inputs
> unpacks 2 inputs, but the schema has 1 positional argument

(Tensor x, int n) -> Tensor
keep(ctx, inputs, output): x, n, *rest = inputs

(Tensor x) -> (Tensor, Tensor)
keep(ctx, inputs, output): (x,) = inputs; (y,) = output
> unpacks 1 output, but the schema has 2

(Tensor x) -> (Tensor, Tensor)
keep(ctx, inputs, output): y, z = output

(Tensor x) -> Tensor
keep(ctx, inputs, output): y, z = output

(Tensor x) -> (Tensor, Tensor)
keep(ctx, inputs, output): (y,) = ctx
""")
def test_a_setup(given, expected):
    whole = f"error autograd-mismatch a.py:2: the setup `keep` {expected} @2"
    whole += " [fix: take what PyTorch passes, and unpack every input]"
    assert linted(registered(given)) == (expected and whole)


@cases("""
op: f(Tensor x) -> Tensor
a.py: class F(torch.autograd.Function):
a.py:     def forward(ctx, x, n): return torch.ops.demo.f(x)
a.py:     def backward(ctx, grad): return (grad,)
> error autograd-mismatch a.py:4:
> the backward `F.backward` returns 1 gradient, but its forward is passed 2 inputs @2

# A backward for two operators is wrong for one only if every path is.
op: f(Tensor x) -> Tensor
op: h(Tensor x, int n) -> Tensor
a.py: def back(ctx, grad): return (grad,)
a.py: for name in "f", "h": register_autograd(f"demo::{name}", back)
> error autograd-mismatch a.py:2: the backward `back` returns 1 gradient,
> but the schema has 2 positional arguments @3 [op: demo::h]

native_functions.yaml: - func: f(Tensor self) -> Tensor
derivatives.yaml: - name: h(Tensor self) -> Tensor
> error autograd-mismatch derivatives.yaml:1: this entry is for an operator that is not declared
> [op: aten::h] [schema: none] [fix: delete the entry, or give it the operator's new name]

op: f(Tensor x) -> Tensor
derivatives.yaml: - name: h(Tensor self) -> Tensor
""")
def test_which_functions_are_held_to_which_schemas(given, expected):
    assert linted(given) == expected


@cases("""
native_functions.yaml: - func: f(Tensor self, int n=1) -> Tensor
f(Tensor self, int n) -> Tensor
> spells another schema, `f(Tensor self, int n) -> Tensor`

native_functions.yaml: - func: f(Tensor self) -> Tensor
f(Tensor self) -> (Tensor)
> does not repeat the declared schema letter for letter

native_functions.yaml: - func: f(Tensor self) -> Tensor
f(Tensor) -> Tensor
> spells a schema that does not parse: expected a name, found `)`

native_functions.yaml: - func: f(Tensor x) -> Tensor
f(Tensor x) -> Tensor
> has a formula for `self`, which is no argument

ops.yaml: - func: aten::f(Tensor self) -> Tensor
aten::f(Tensor self) -> (Tensor)

# A dump prints some types under other names, so only the names of the arguments count.
dump.txt: aten::f(Tensor self, int n) -> Tensor
f(Tensor self, DeviceIndex n) -> Tensor

dump.txt: aten::f(Tensor self, int n) -> Tensor
f(Tensor self, int k) -> Tensor
> spells another schema, `f(Tensor self, int k) -> Tensor`
""")
def test_a_derivative(given, expected):
    declared, spelled = given
    path = declared.partition(":")[0]
    entry = [f"derivatives.yaml: - name: {spelled}", "derivatives.yaml:   self: grad"]
    whole = (
        f"error autograd-mismatch derivatives.yaml:1: this entry {expected}"
        f" (the schema is at {path}:1) [op: aten::f]"
        " [fix: spell the declared schema in the entry, and adapt its formulas]"
    )
    assert linted([declared, *entry], on=[path] * (path == "dump.txt")) == (expected and whole)
