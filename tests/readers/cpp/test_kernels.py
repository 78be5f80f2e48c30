import pytest

from bccheck.model.facts import FALLS_THROUGH, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import Body, CppKernel
from tests.readers.cpp.reading import block, read, span

HERE = Location("ops.cpp", 3)
IMPL = "TORCH_LIBRARY_IMPL(d, CPU, m)"
F = "namespace n { Tensor f(Tensor x, SymInt k) { return x; } }"
RETURNS_X = Body(returns=frozenset({(0, 0)}))
OF_F = CppKernel(
    "`n::f`", ("Tensor", "SymInt"), ("Tensor",), True, False, RETURNS_X, ("x", "k"), False, ("n",)
)
OPEN, MEMBER = "it takes any arguments", "it is a member function"
COMPUTED = "its function is computed"


def kernels(body, before=F, macro=IMPL, headers=None):
    return read(block(body, before, macro), headers).kernels


def registered(function, before=F, macro=IMPL):
    (use,) = kernels(f'm.impl("f", {function});', before, macro)
    return use


def test_all_that_is_known_of_a_kernel():
    (use,) = kernels('m.impl("f.out",\n  &n::f);')
    assert use == Use(
        "d", "f", "out", Role.KERNEL, HERE, kernel=OF_F, source="&n::f", dispatch_key="CPU"
    )
    assert span(use.location) == (3, 8, 4, 8)


@pytest.mark.parametrize(
    ("macro", "call", "key", "kind"),
    [
        ("TORCH_LIBRARY_IMPL(d, Meta, m)", 'impl("f", n::f)', "Meta", "fake"),
        (IMPL, 'impl("f", c10::DispatchKey::Meta, n::f)', "Meta", "fake"),
        ("TORCH_LIBRARY(d, m)", 'impl("f", torch::kCUDA, n::f)', "CUDA", "kernel"),
        ("TORCH_LIBRARY(d, m)", 'impl("f", dispatch(at::kXPU, n::f))', "XPU", "kernel"),
        ("TORCH_LIBRARY(d, m)", 'impl("f", n::f)', "", "kernel"),
        ("TORCH_LIBRARY(d, m)", 'def("f() -> ()", n::f, {tag})', "", "kernel"),
    ],
)
def test_the_dispatch_key(macro, call, key, kind):
    (use,) = kernels(f"m.{call};", macro=macro)
    assert (use.op, use.kernel, use.dispatch_key, use.kind) == ("d::f", OF_F, key, kind)


@pytest.mark.parametrize(
    "library",
    [
        "auto m = MAKE_TORCH_LIBRARY_IMPL(d, Meta);",
        'Library m(Library::IMPL, "d", c10::DispatchKey::Meta, __FILE__, __LINE__);',
    ],
)
def test_a_library_in_a_variable_has_its_key(library):
    (use,) = read(f'{library} m.impl("f", g);').kernels
    assert (use.op, use.dispatch_key, use.kind) == ("d::f", "Meta", "fake")


def test_a_constant_in_a_lambda_is_no_key():
    function = "[](Tensor x) { return x[0].to(at::kFloat); }"
    use = registered(function, macro="TORCH_LIBRARY_IMPL(d, Meta, m)")
    assert (use.dispatch_key, use.kind) == ("Meta", "fake")


@pytest.mark.parametrize(
    ("macro", "call", "namespace", "placeholder"),
    [
        ("void add(Library& m)", 'm.impl("f", g)', "", "add"),
        ("void add(Library& m)", 'm.impl("e::f", g)', "e", ""),
        ("void add()", 'm.impl("f", g)', "", "_ops"),
        ("void add()", 'RegisterOperators("f", g)', "", ""),
    ],
)
def test_a_kernel_whose_library_is_elsewhere(macro, call, namespace, placeholder):
    (use,) = kernels(f"{call};", macro=macro)
    assert (use.namespace, use.name, use.placeholder_namespace) == (namespace, "f", placeholder)
    assert use.dispatch_key == ""


def test_a_kernel_is_sought_from_where_it_is_registered():
    body = 'auto name = "f"; auto local = &f; m.impl(name, local); m.impl(name, widen(local));'
    plain, adapted = read(block(body, f"{F} namespace n {{", IMPL) + "}").kernels
    assert (plain.op, plain.kernel.scope, adapted.kernel.scope) == ("d::f", ("n",), ("n",))


def test_a_kernel_for_each_name():
    body = 'for (auto s : {"a", "b"}) m.impl(s, g);\nm.impl(\n#if A\n"c"\n#else\n"e"\n#endif\n, g);'
    assert [use.name for use in kernels(body)] == ["a", "b", "c", "e"]


def test_a_computed_name_counts_only_on_a_library():
    reason = "the name of its operator is computed"
    assert kernels("m.impl(name, g); x.impl(other, g); m.impl();") == (
        Use("d", "", None, Role.KERNEL, HERE, reason=reason),
    )


@pytest.mark.parametrize(
    ("function", "before", "reason"),
    [
        ("CppFunction::makeFallthrough()", "", FALLS_THROUGH),
        ("makeFromBoxedFunction<&n::f>()", F, "it is boxed, and takes any arguments"),
        ("g", "", "the prototype of `g` is not found"),
        ("", "", COMPUTED),
        ("&C::f", "struct C { void f(); };", MEMBER),
        ("(void (C::*)()) g", "", MEMBER),
        ("g", "void g(Args... args);", OPEN),
        ("g", "void g(bool, Stack* stack);", OPEN),
        ("g", "void g(StableIValue);", OPEN),
        ("widen(g)", "", COMPUTED),
        ("widen(n::f, g)", f"{F} void g();", COMPUTED),
        ("widen(n::f, [] {})", F, COMPUTED),
        ("widen(1 + n::f)", F, COMPUTED),
        ("widen(n::f + 1)", F, COMPUTED),
        ("widen(&C::f)", "struct C { void f(); };", COMPUTED),
        ("widen(g)", "void g(Stack*);", COMPUTED),
    ],
)
def test_why_a_kernel_is_unchecked(function, before, reason):
    use = registered(function, before)
    assert (use.op, use.kernel, use.reason, use.doubt) == ("d::f", None, reason, "")


@pytest.mark.parametrize(
    ("function", "before"),
    [
        ("&C::f", "struct C { static void f(); }; void C::f() {}"),
        ("(void (*)(a::B)) g", ""),
        ("static_cast<void(a::B)>(g)", ""),
        ("g", "void g(bool Stack);"),
        ("g", "void g(bool b = Stack);"),
    ],
)
def test_what_only_looks_like_a_member_or_a_stack(function, before):
    assert registered(function, before).reason == ""


@pytest.mark.parametrize(
    "function",
    [
        "widen(&n::f)",
        "widen(n::f, 1)",
        "widen(other, n::f)",
        "Widen<n::f>::call()",
        "Pack<decltype(&n::f), n::f>::call",
    ],
)
def test_behind_an_adapter_only_the_number_of_arguments_is_known(function):
    pack = "template <class F, F f> struct Pack { static void call(Arguments... all); };"
    use = registered(function, f"{F} {pack}")
    assert use.kernel == CppKernel("`n::f`", ("", ""), None, False, names=("x", "k"), scope=("n",))
    assert (use.doubt, use.reason) == ("unless its adapter changes the arguments", "")


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        ("BATCH(n::f)", "a macro or an adapter makes its batching rule"),
        ("plumbing<n::f>", "a macro or an adapter makes its batching rule"),
        ("g", "the prototype of `g` is not found"),
    ],
)
def test_a_batching_rule_has_other_arguments_than_its_operator(function, reason):
    use = registered(function, macro="TORCH_LIBRARY_IMPL(d, FuncTorchBatched, m)")
    assert (use.kernel, use.reason) == (None, reason)


def test_a_lambda_is_a_kernel_and_its_source_is_cut_short():
    use = registered(f"[](bool {'b' * 90}) {{}}")
    assert use.kernel == CppKernel("the lambda", ("bool",), (), False, names=("b" * 90,))
    assert use.source == "[](bool " + "b" * 72


def test_a_cast_function_goes_by_its_last_word():
    assert registered("(void (*)()) a::g").kernel == CppKernel("`g`", (), (), False)


def test_a_variable_has_no_scope_of_a_function():
    assert registered("n::v", "namespace n { auto v = [] {}; }").kernel.scope is None


def test_the_body_and_the_names_come_from_the_definition():
    declaration = "namespace n { Tensor f(Tensor, SymInt); }"
    assert registered("n::f", declaration + F + declaration).kernel == OF_F
    other = "namespace n { Tensor f(Tensor x, SymInt k) { x.zero_(); } }"
    assert registered("n::f", F + other).kernel == OF_F._replace(body=Body())


@pytest.mark.parametrize(
    ("written", "plain", "boxed"),
    [
        ("int", "C++ int", "int"),
        ("std::vector<size_t>", "C++ size_t[]", "int[]"),
        ("optional<float>", "C++ float?", "C++ float?"),
        ("Dict<int, float>", "", ""),
        ("vector<Other>", "", ""),
    ],
)
def test_a_number_that_pytorch_refuses_keeps_its_name(written, plain, boxed):
    before = f"tuple<{written}, bool> g({written});"
    for function, kind in (("&g", plain), ("TORCH_BOX(&g)", boxed)):
        kernel = registered(function, before).kernel
        assert (kernel.parameters, kernel.returns) == ((kind,), (kind, "bool"))
        assert kernel.is_boxed is (function != "&g")


def test_an_unknown_return_type_may_be_any_number_of_results():
    assert registered("g", "Results g();").kernel.returns is None


def test_a_file_that_is_included_in_a_block_sees_its_functions():
    listed = '\nm.impl("a", f); m.impl("b", other); m.def("c() -> ()", f);'
    listed += 'void add(Library& l) { l.impl("e", f); }'
    headers = {"x/list.inc": listed, "k.h": 'm.impl("g", f);'}
    before = f'#include "k.h"\n{F} namespace n {{'
    reading = read(block('#include "x/list.inc"', before, IMPL) + "}", headers)
    kernel, place = OF_F._replace(function="`f`"), Location("x/list.inc", 2)
    assert reading.kernels == (
        Use("d", "a", "", Role.KERNEL, place, kernel=kernel, source="f", dispatch_key="CPU"),
    )
    assert "*" in reading.looked_up
