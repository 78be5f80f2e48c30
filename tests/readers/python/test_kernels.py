"""The kernels, fakes and backward functions that Python registers."""

import pytest

from bccheck.model.facts import Role
from bccheck.model.signatures import NOTHING, UNSEEN, Body, Parameter, PythonKernel, Value
from tests.readers.python.support import HEAD, calls, described, kernels, read, text_at

START = "import x; from torch.library import *\ndef g(x): ...\ndef h(x): ...\n"
CUSTOM_OP = "op = custom_op('d::f', h, schema='() -> ()')\n"
ANY = "dispatch_key=any backend"
COMPUTED = "reason=the name of its operator is computed"
UNFOLLOWED = "reason=its function, or a decorator of that, cannot be followed"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("lib.impl('f', g)", "kernel d::f g"),
        ("lib.impl('e::f.out', g, 'CPU')", "kernel e::f.out dispatch_key=CPU g"),
        ("lib.impl(op_name='f', fn=g, dispatch_key='Meta')", "fake d::f dispatch_key=Meta g"),
        ("lib.impl(torch.ops.e.f.default, g)", "kernel e::f g"),
        ("from functools import wraps\nlib.impl('f', wraps(g)(x))", f"kernel d::f {UNFOLLOWED}"),
        ("lib.impl('f')", f"kernel d::f {UNFOLLOWED}"),
        ("lib.impl('f', x)", f"kernel d::f {UNFOLLOWED}"),
        ("lib.impl('f', g, x)", "kernel d::f g"),
        ("lib.impl(x, g)", f"kernel d::.* {COMPUTED}"),
        ("lib.impl(x, g, 'Meta')", f"fake d::.* {COMPUTED}"),
        ("lib._register_fake('f', g)", "fake d::f g"),
        ("Library('e', 'IMPL', 'CPU').impl('f', g)", "kernel e::f dispatch_key=CPU g"),
        ("Library('e', 'IMPL', dispatch_key='Meta').impl('f', g)", "fake e::f dispatch_key=Meta g"),
        ("Library('e', 'IMPL', 'CPU').impl('f', g, 'XPU')", "kernel e::f dispatch_key=XPU g"),
        ("Library(x, 'IMPL').impl('f', g)", "kernel ::f g"),
        ("x.impl('f', g)", "kernel ::f g"),
        ("x.impl(op_name='f', fn=g)", "kernel ::f g"),
        ("Fragment('e').impl('f', g)", "kernel e::f g"),
        ("x.MY_LIB.impl(torch.ops.e.f.out, g)", "kernel e::f.out g"),
        ("impl('d::f', 'cpu', g)", "kernel d::f dispatch_key=cpu g"),
        ("impl('d::f', 'meta')(g)", "fake d::f dispatch_key=meta g"),
        ("impl(qualname='d::f', types=('cpu', 'cuda'), func=g)", f"kernel d::f {ANY} g"),
        ("impl('d::f', ('cpu', 'meta'), g)", "kernel d::f g"),
        ("impl(x, 'cpu', func=g)", f"kernel ::.* {COMPUTED}"),
        ("impl(x, types='cpu')(g)", f"kernel ::.* {COMPUTED}"),
        ("impl(lib, 'f', 'CPU')(g)", "kernel d::f dispatch_key=CPU g"),
        ("impl(lib=lib, name='f')(g)", "kernel d::f g"),
        ("impl(Library('e', 'IMPL', 'Meta'), 'f')(g)", "fake e::f dispatch_key=Meta g"),
        ("impl(x, 'f')(g)", "kernel ::f g"),
        ("from compat import impl\nimpl(lib, 'f')(g)", "kernel d::f g"),
        ("register_fake('d::f')(g)", "fake d::f g"),
        ("register_fake(torch.ops.d.f, func=g)", "fake d::f.* g"),
        ("impl_abstract('d::f', g)", "fake d::f g"),
        ("x.register_fake('d::f', g)", "fake d::f g"),
        ("x.register_fake(qualname='d::f', func=g)", "fake d::f g"),
        ("x.register_fake(op='d::f', func=g)", "fake d::f g"),
        ("x.register_fake(f'{y}::f', g)", f"fake ::.* {COMPUTED}"),
        ("x.register_fake(torch.ops.d.f.out, g)", "fake d::f.out g"),
        ("x.register_fake(g)", f"fake ::.* {COMPUTED}"),
        ("@x().register_fake\ndef k(): ...", f"fake ::.* {COMPUTED}"),
        ("from compat import register_fake\nregister_fake('d::f')(g)", "fake d::f g"),
        ("register_kernel('d::f', 'cpu', g)", f"kernel d::f {ANY} g"),
        ("register_kernel('d::f', 'meta')(g)", "fake d::f dispatch_key=Meta g"),
        ("register_kernel('d::f', device_types='meta', func=g)", "fake d::f dispatch_key=Meta g"),
        ("register_autograd('d::f', g)", "backward d::f g"),
        ("register_autograd('d::f', backward=g, setup_context=h)", "setup d::f h, backward d::f g"),
        ("lib.impl('k', register_fake('d::f', g))", "fake d::f g, kernel d::k g"),
        ("triton_op('d::f', g)", "kernel d::f dispatch_key=CompositeExplicitAutograd g"),
        (CUSTOM_OP + "op.register_fake(g)", f"kernel d::f {ANY} h, fake d::f g"),
        (CUSTOM_OP + "@op.register_kernel('cpu')\ndef k(): ...",
         f"kernel d::f {ANY} h, kernel d::f {ANY} k"),
        (CUSTOM_OP + "register_autograd(op, g)", f"kernel d::f {ANY} h, backward d::f g"),
        ("op = custom_op(x, h)\nop.register_fake(g)",
         f"kernel ::.* {COMPUTED}, fake ::.* {COMPUTED}"),
        ("for op, fn in {torch.ops.d.f: g, torch.ops.d.k: h}.items(): lib.impl(op, fn)",
         "kernel d::f.* g, kernel d::k.* h"),
        ("T = {}\ndef add(op, fn): T[op] = fn\nadd('d::f', g)\n"
         "def later():\n for op, fn in T.items(): lib.impl(op, fn)", "kernel d::f g"),
        ("T = {}\ndef add(op, fn): T[op] = fn\nadd('d::f', g)\n"
         "def later():\n for op, fn in T.items(): lib.impl(op, other)", ""),
        ("if hasattr(torch.ops.d, 'f'): lib.impl('f', g)", "kernel d::f is_guarded is_optional g"),
        ("if 'default' in torch.ops.d.f.overloads(): lib.impl('f', g); lib.impl('f.out', g)",
         "kernel d::f is_guarded is_optional g, kernel d::f.out g"),
        ("try: lib.impl('f', g)\nexcept TypeError: pass", "kernel d::f is_guarded g"),
        ("register_vmap('d::f', g)", "lookup d::f"),
        ("register_vmap(x, g)", f"lookup ::.* {COMPUTED}"),
        ("register_autocast('d::f', 'cuda', x)", "lookup d::f needs_only_a_name"),
        ("if hasattr(torch.ops.d, 'f'): register_vmap('d::f')",
         "lookup d::f is_guarded is_optional"),
        ("lib._register_effectful_op('f', x)", "lookup d::f needs_only_a_name marks_effect"),
        ("lib.impl(torch.fx.node.has_side_effect(torch.ops.e.f.out), g)",
         "lookup e::f.out needs_only_a_name marks_effect, kernel e::f.out g"),
        ("torch.fx.node._side_effectful_functions.add(torch.ops.d.f.default)",
         "lookup d::f needs_only_a_name marks_effect"),
        ("torch.fx.node.has_side_effect(g)", ""),
        ("x.impl(y, g); lib.other('f', g); torch.nn.impl(1)", ""),
        ("from compat import impl\nimpl('f', g)", ""),
    ],
)  # fmt: skip
def test_what_a_call_registers(source, expected):
    assert ", ".join(kernels(START + source)) == expected


@pytest.mark.parametrize(
    ("source", "role", "span"),
    [
        ("lib.impl('f', g)", Role.PYTHON_KERNEL, "g"),
        ("lib.impl(torch.ops.d.f, lambda x: x)", Role.PYTHON_KERNEL, "lambda"),
        ("lib.impl('f', x)", Role.PYTHON_KERNEL, "lib.impl('f', x)"),
        ("lib.impl(torch.ops.d.f, x)", Role.PYTHON_KERNEL, "lib.impl(torch.ops.d.f, x)"),
        ("lib.impl(x, g)", Role.KERNEL, "lib.impl(x, g)"),
        ("register_vmap(torch.ops.d.f)", Role.CALLER, "register_vmap(torch.ops.d.f)"),
        ("register_vmap(x)", Role.KERNEL, "register_vmap(x)"),
    ],
)
def test_a_registration_is_one_use_at_its_function(source, role, span):
    reading = read(START + source)
    (use,) = reading.kernels + reading.calls
    assert (use.role, text_at(use.location, HEAD + START + source)) == (role, span)


def test_an_operator_that_a_helper_registers_for_is_not_also_looked_up():
    source = f"{START}{CUSTOM_OP}def add(made): made.register_fake(g)\nadd(op)"
    assert (kernels(source)[1:], calls(source)) == (["fake d::f g"], [])


def test_a_registry_in_another_file_is_that_files_own():
    other = f"{HEAD}{TORCHS}def add(s):\n @register_meta(torch.ops.d.f)\n def g(): lib.define(s)"
    assert calls("import m\nm.add(1)", {"m.py": other}) == []


def test_the_name_of_a_device():
    source = (
        "torch.utils.rename_privateuse1_backend('npu')\ntorch._C._rename_privateuse1_backend(x)"
    )
    assert read(source).devices == {"npu"}


TORCHS = "from torch._decomp import register_decomposition, register_meta\n"
OWN = "def register_meta(op): return x\n"
DOUBT = "doubt=if this `register_meta` calls it as PyTorch's does"
META = "dispatch_key=Meta"


@pytest.mark.parametrize(
    ("start", "decorator", "expected"),
    [
        (TORCHS, "register_meta(aten.f.out)", [f"fake aten::f.out {META}"]),
        (TORCHS, "register_meta(op=[aten.f, (aten.k.default,), len, aten])",
         [f"fake aten::f.* {META}", f"fake aten::k {META}"]),
        (TORCHS, "register_decomposition(ops=aten.f)", [f"decomposition aten::f.* {META}"]),
        (TORCHS, "register_meta(x())", [f"fake ::.* {COMPUTED}"]),
        (TORCHS + "def ops(): return [aten.f]\n", "register_meta(ops())",
         ["lookup aten::f.*", f"fake aten::f.* {META}"]),
        (TORCHS + "if x: a = aten.f\nelse: a = aten.k\n", "register_meta(a)",
         [f"fake aten::f.* {META}", f"fake aten::k.* {META}"]),
        (TORCHS + "import functools\nm = functools.partial(register_meta, k=1)\n", "m(aten.f)",
         [f"fake aten::f.* {META}"]),
        (TORCHS + "m = register_meta(aten.f)\n", "m", [f"fake aten::f.* {META}"]),
        (OWN, "register_meta(aten.f)", [f"fake aten::f.* {DOUBT} {META}"]),
        ("", "kit.register_meta(aten.f)", [f"fake aten::f.* {DOUBT} {META}"]),
        ("", "aten.f.out.py_impl(DispatchKey.Meta)", [f"fake aten::f.out {META}"]),
        ("", "aten.f.py_impl(k=torch._C.DispatchKey.CPU)", ["kernel aten::f.* dispatch_key=CPU"]),
        ("a = aten.f if x else aten.k\n", "a.py_impl(DispatchKey.Meta)",
         ["lookup aten::f.*", "lookup aten::k.*", f"fake aten::f.* {META}",
          f"fake aten::k.* {META}"]),
        ("", "aten.f.out.py_impl(FakeMode)", ["lookup aten::f.out"]),
        ("", "x().py_impl(DispatchKey.Meta)", []),
    ],
)  # fmt: skip
def test_pytorchs_registries(start, decorator, expected):
    source = f"aten = torch.ops.aten\n{start}@{decorator}\ndef g(x): ..."
    assert sorted(calls(source)) == sorted(expected)
    registered = [use for use in read(source).calls if use.dispatch_key]
    assert all((use.role, use.source) == (Role.PYTHON_KERNEL, "g") for use in registered)


@pytest.mark.parametrize(
    ("path", "is_doubted"),
    [("torch/_meta.py", False), ("a/torch/_refs/b.py", False), ("mytorch/_meta.py", True)],
)
def test_pytorchs_own_registry_is_not_doubted(path, is_doubted):
    (use,) = read(f"{OWN}@register_meta(torch.ops.aten.f)\ndef g(x): ...", path=path).calls
    assert bool(use.doubt) == is_doubted


def test_a_registry_that_registers_through_a_library_is_followed():
    source = "def register_meta(op): return lambda fn: lib.impl(op, fn, 'Meta')\n"
    source += "@register_meta('f')\ndef g(x): ..."
    assert (kernels(source), calls(source)) == ([f"fake d::f {META} g"], [])


def kernel(source, register="lib.impl('f', g)"):
    (use,) = read(f"import functools\n{source}\n{register}").kernels
    return use.kernel


def test_every_kind_of_parameter():
    parameters = (
        Parameter("a", by_name=False),
        Parameter("b", Value("int", 1)),
        Parameter("c", UNSEEN),
        Parameter("d", NOTHING, by_position=False),
        Parameter("e", by_position=False),
    )
    found = kernel("def g(a, /, b=1, c=x, *rest, d=None, e, **more): ...")
    assert found == PythonKernel("g", parameters, True, True)


INNER = "def k(a, b): a.zero_(); return 1\n"
PLAIN = PythonKernel(
    "k",
    (Parameter("a"), Parameter("b")),
    False,
    False,
    results=(Value("int", 1),),
    body=Body(writes=frozenset({0})),
)
FORWARDED = PLAIN._replace(taken_by_wrapper=0)
EXTENDED = FORWARDED._replace(may_be_extended=True)
BOUND = PLAIN._replace(parameters=PLAIN.parameters[1:], body=Body())
WRAP = "def wrap(f):\n @functools.wraps(f)\n def w(*a, **k): return f(*a, **k)\n return w\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (INNER + "g = k", PLAIN),
        (INNER + "g = functools.partial(k, 1)", BOUND),
        (INNER + "g = functools.partial(k, b=1)", None),
        (f"class A:\n {INNER}g = A().k", BOUND),
        (f"class A:\n {INNER} __call__ = k\ng = A()", BOUND),
        (f"@torch.no_grad()\n@once_differentiable\n{INNER}g = k", PLAIN),
        (f"@torch.no_grad()\n@other\n{INNER}g = k", None),
        (f"@out_wrapper()\n{INNER.replace('b)', 'b, *, is_out)')}g = k",
         PLAIN._replace(is_in_out_wrapper=True)),
        (f"def same(f): return f\n@same\n{INNER}g = k", PLAIN),
        (f"{WRAP}@wrap\n{INNER}g = k", FORWARDED),
        (f"{WRAP}{INNER}g = wrap(wrap(wrap(wrap(k))))", FORWARDED),
        (INNER + "def g(*a): return k(*a)", FORWARDED),
        (INNER + "def g(*a):\n if x: return k(*a)\n return k(*a)", FORWARDED),
        (INNER + "def g(*a): return x(k(*a))", EXTENDED._replace(results=())),
        (INNER + "def g(*a): k(*a)", EXTENDED._replace(results=())),
        (INNER + "def g(*a):\n if x: return k(*a)\n return x", EXTENDED),
        (INNER + "def m(*a): return x(k(*a))\ndef g(*a): return m(*a)",
         EXTENDED._replace(results=())),
        (INNER + "def g(c, *a): return k(*a)", PLAIN._replace(taken_by_wrapper=1, body=Body())),
        (INNER + "def g(c, /, *a): return k(*a)", PLAIN._replace(taken_by_wrapper=1, body=Body())),
        (INNER + "def m(c, *a): return k(*a)\ndef g(c, d, *a): return m(*a)",
         PLAIN._replace(taken_by_wrapper=3, body=Body())),
        (INNER + "class A:\n def __init__(self): self.f = k\n"
         " def __call__(self, *a): return self.f(*a)\ng = A()", FORWARDED),
        ("def g(*a): return x(*a)", None),
    ],
)  # fmt: skip
def test_the_function_that_a_call_reaches(source, expected):
    assert kernel(source) == expected


@pytest.mark.parametrize(
    "wrapper",
    [
        "def g(*a, c=1): return k(*a)",
        "def g(*a): return k(1, *a)",
        "def g(*a): return k(*a, b=1)",
        "def g(*a, **m): return k(*a)",
        "def g(*a): a = a[1:]; return k(*a)",
        "def g(*a): return k(*a) if x else other(*a)",
        "def g(*a):\n if False: k(*a)",
    ],
)
def test_a_wrapper_that_does_more_than_forward_is_the_kernel(wrapper):
    assert kernel(INNER + wrapper).function == "g"


def test_a_backward_that_a_wrapper_may_add_to_has_no_known_gradients():
    source = INNER + "def g(*a):\n if x: return k(*a)\n return x"
    found = kernel(source, "torch.library.register_autograd('d::f', g)")
    assert found == EXTENDED._replace(kind="backward", results=())


def test_a_wrapper_that_may_spare_the_dispatcher_stands_for_its_operator():
    source = f"{INNER}def g(*a):\n if x: return k(*a)\n return torch.ops.d.f(*a)\ng(1)"
    assert [use.source for use in read(source).calls] == ["torch.ops.d.f(*a)", "g(1)"]


def test_the_key_set_is_no_argument():
    assert kernel(INNER, "lib.impl('f', k, with_keyset=True)") == BOUND


FUNCTION = """
class A({base}):
    def forward({parameters}):
        torch.ops.aten.relu(1)
        return torch.ops.d.f.out(1)
    def backward(ctx, grad):
        return -grad
    {more}
"""


def around(base="torch.autograd.Function", parameters="ctx, a, b", more="", after=""):
    source = FUNCTION.format(base=base, parameters=parameters, more=more) + after
    found = [use for use in read(source).calls if use.role is Role.AROUND]
    assert all(text_at(use.location, HEAD + source) == "backward" for use in found)
    return found


def test_the_backward_of_a_function_that_calls_an_operator():
    (use,) = around()
    expected = PythonKernel("A.backward", (), False, False, "backward", (Value("Tensor", 0),))
    assert (described(use), use.source) == ("backward d::f.out results=2", "A.backward")
    assert use.kernel == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"parameters": "ctx, a, /, b, c=1"}, ["results=2"]),
        ({"parameters": "a, b=1", "more": "def setup_context(): ..."}, ["results=2"]),
        ({"after": "A.apply(1, 2, 3, *x); B.apply(1, 2, 3, 4); A.other(1, 2, 3, 4)"},
         ["results=3"]),
        ({"parameters": "*args"}, ["results=0 reason=its forward takes `*args`"]),
        ({"base": "Mixin, Function"}, ["results=2"]),
        ({"base": "Function.Module"}, []),
    ],
)  # fmt: skip
def test_how_many_gradients_a_backward_owes(changes, expected):
    assert [described(use).partition("out ")[2] for use in around(**changes)] == expected


@pytest.mark.parametrize(
    "methods",
    [
        "def forward(ctx): torch.ops.d.f(1)",
        "def backward(ctx): torch.ops.d.f(1)",
        "def forward(ctx): x(torch.ops.d.f)\n def backward(ctx): torch.ops.d.f(1)",
        "def forward(ctx): getattr(torch.ops.d, x)(1)\n def backward(ctx): ...",
        "def forward(ctx): torch._f(1)\n def backward(ctx): ...",
    ],
)
def test_a_function_whose_forward_calls_no_known_operator(methods):
    found = read(f"class A(Function):\n {methods}", reads_names=True).calls
    assert Role.AROUND not in [use.role for use in found]
