"""Kernels, fakes and calls against their schemas, on one side."""

import pytest

from tests.helpers import library, write

SCAN = "scan(Tensor x, int step=1, *, bool exact=False) -> Tensor"


@pytest.fixture
def lint(cli):
    def run(files, *options):
        write({f"src/{name}": text for name, text in files.items()})
        findings = cli("lint", "src", "--format", "json", *options).json["findings"]
        return [f"{each['level']} {each['rule']}: {each['message']}" for each in findings]

    return run


def assert_says(found, expected):
    assert [expected in line for line in found] == ([True] if expected else []), found


def kernel(prototype, given="&scan", macro="TORCH_LIBRARY_IMPL"):
    return f'{prototype};\n{macro}(demo, CPU, m) {{ m.impl("scan", {given}); }}\n'


@pytest.mark.parametrize(
    ("takes", "prototype", "expected"),
    [
        ("Tensor(a!) x, int[2] n", "at::Tensor scan(at::Tensor& x, at::IntArrayRef n)", ""),
        ("SymInt n", "at::Tensor scan(int64_t n)", ""),
        ("SymInt n", "at::Tensor scan(c10::SymInt n)", ""),
        ("SymInt n", "at::Tensor scan(const c10::SymInt& n)", "must take `n` by value"),
        ("int n", "at::Tensor scan(c10::SymInt n)", "takes `n` as `SymInt`"),
        ("SymInt n, SymInt k", "at::Tensor scan(c10::SymInt n, int64_t k)", "takes `k` as `int`"),
        ("Tensor? x", "at::Tensor scan(at::Tensor x)", "write `const std::optional<at::Tensor>&`"),
        (
            "Tensor x, int n",
            "at::Tensor scan(at::Tensor x)",
            "takes 1 argument, but the schema has 2",
        ),
        ("Tensor x", "void scan(at::Tensor x)", "returns 0 values, but the schema has 1"),
        ("Tensor x", "bool scan(at::Tensor x)", "has `bool` as return 1"),
        (
            "int n",
            "at::Tensor scan(int n)",
            "as `C++ int`, but the schema has `int`; write `int64_t`",
        ),
        ("float? p", "at::Tensor scan(std::optional<float> p)", "as `C++ float?`"),
        ("Tensor x", "at::Tensor scan(Unheard x)", ""),
        ("SymInt n", "at::Tensor scan(c10::SymInt num_vectors = std::vector<int>().size())", ""),
        ("SymInt[] n", "at::Tensor scan(c10::ArrayRef<c10::SymInt> shapeList)", ""),
        ("SymInt[] n", "using S = std::vector<c10::SymInt>; at::Tensor scan(S n)", "`n` by value"),
        ("SymInt[]? n", "at::Tensor scan(std::optional<c10::SymIntArrayRef> n)", "`n` by value"),
        ("SymInt[]? n", "at::Tensor scan(at::OptionalSymIntArrayRef n)", ""),
        ("float n", "at::Tensor scan(int64_t numStacks)", "takes `n` as `int`"),
        ("float n", "at::Tensor scan(int64_t Stack)", "takes `n` as `int`"),
        ("Tensor x", "at::Tensor scan(double x); at::Tensor scan(bool x)", ""),
    ],
)
def test_a_cpp_kernel(lint, takes, prototype, expected):
    files = {"ops.cpp": library(f"scan({takes}) -> Tensor"), "cpu.cpp": kernel(prototype)}
    assert_says(lint(files), expected)


@pytest.mark.parametrize(("returns", "expected"), [("c10::SymInt", ""), ("int64_t", "return 1")])
def test_a_symint_is_returned_as_one(lint, returns, expected):
    source = library("scan(SymInt n) -> SymInt") + kernel(f"{returns} scan(int64_t n)")
    assert_says(lint({"ops.cpp": source}), expected)


def test_a_boxed_kernel_of_the_stable_abi(lint):
    prototype = "torch::stable::Tensor scan(torch::stable::Tensor x, int64_t step)"
    source = kernel(prototype, "TORCH_BOX(&scan)", "STABLE_TORCH_LIBRARY_IMPL")
    assert_says(lint({"ops.cpp": library(SCAN), "cpu.cpp": source}), "takes 2 arguments")


@pytest.mark.parametrize(
    ("own", "wanted", "expected"),
    [
        ("float", "float", "write `double`"),
        ("int", "float", "write `double`"),
        ("std::optional<float>", "float?", "as `C++ float?`"),
        ("double", "float", ""),
        ("int", "int", ""),
    ],
)
def test_a_narrow_number_behind_a_box(lint, own, wanted, expected):
    source = kernel(f"bool scan({own} n)", "TORCH_BOX(&scan)", "STABLE_TORCH_LIBRARY_IMPL")
    assert_says(lint({"ops.cpp": library(f"scan({wanted} n) -> bool") + source}), expected)


def with_fake(schema, function):
    fake = f'import torch\n@torch.library.register_fake("demo::scan")\ndef scan{function}'
    return {"ops.cpp": library(schema), "fakes.py": fake}


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("x, reverse", "it lacks `step` ("),
        ("_step, _reverse", "it lacks `x` ("),
        ("input, step", "it lacks `reverse` ("),
        ("x", "it lacks `step`, `reverse` ("),
        ("x, start, step, reverse", "requires `start`,"),
    ],
)
def test_the_argument_that_is_missing_is_named(lint, parameters, expected):
    schema = "scan(Tensor x, int step, bool reverse) -> Tensor"
    assert_says(lint(with_fake(schema, f"({parameters}): return out")), expected)


@pytest.mark.parametrize(
    ("returns", "value", "expected"),
    [
        ("Tensor?", "x, x", "returns 2 values"),
        ("Tensor[]", "torch.empty_like(x)", "returns a tensor where the schema has `Tensor[]`"),
        ("Tensor", "(x,)", "returns a tuple where"),
        ("(Tensor, int)", "x, 0.5", "returns a float where the schema has `int`"),
        ("Tensor[]", "x, x", ""),
        ("int", "x.new_zeros(())", ""),
        ("int", "queue.full()", ""),
    ],
)
def test_the_shape_of_a_result(lint, returns, value, expected):
    assert_says(lint(with_fake(f"scan(Tensor x) -> {returns}", f"(x): return {value}")), expected)


@pytest.mark.parametrize(
    ("key", "expected"),
    [('"Meta"', "the fake `scan`"), ('"CPU"', "the kernel `scan`")],
)
def test_the_dispatch_key_says_whether_it_is_a_fake(lint, key, expected):
    source = f"""
        import torch
        def scan(): ...
        torch.library.Library("demo", "IMPL").impl("scan", scan, {key})
    """
    assert_says(lint({"ops.cpp": library(SCAN), "k.py": source}), expected)


@pytest.mark.parametrize("rename", ["", 'torch.utils.rename_privateuse1_backend("npu")'])
@pytest.mark.parametrize(
    "code",
    [
        'define("demo::to", "(Device d) -> Tensor"); torch.ops.demo.to("npu:0")',
        """define("demo::to", '(Device d="npu") -> Tensor')""",
    ],
)
def test_a_device_that_only_a_backend_could_have_named(lint, rename, code):
    found = lint(
        {"ops.py": f"import torch\ntorch.library.{code}", "b.py": f"import torch\n{rename}"}
    )
    assert_says(found, "" if rename else "`npu` is no device")
    assert all(each.startswith("warning") for each in found)


def test_a_kernel_behind_a_projects_macro(lint):
    source = """
        #define ON_CPU(name, f) m.impl(name, torch::dispatch(c10::DispatchKey::CPU, TORCH_FN(f)))
        at::Tensor scan(at::Tensor x);
        TORCH_LIBRARY_IMPL(demo, CPU, m) { ON_CPU("scan", scan); }
    """
    assert_says(lint({"ops.cpp": library(SCAN), "cpu.cpp": source}), "takes 1 argument")


def test_a_kernel_need_fit_only_one_of_two_builds(lint):
    files = {
        "cpu.cpp": library("scan(Tensor x) -> Tensor") + kernel("at::Tensor scan(at::Tensor x)"),
        "gpu.cpp": library(SCAN),
    }
    assert_says(lint(files), "warning declared-twice")


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("(other, name=1, *, exact=False): return x + 1", ""),
        ("(*args, **kwargs): return args[0]", ""),
        ("(x, step=1, exact=False, spare=0): return x + 1", ""),
        ("(x, *, exact=False): return x + 1", "it lacks `step`"),
        ("(x, step=1): return x + 1", "has no parameter `exact`"),
        ("(x, step, *, exact=False): return x + 1", "needs a default for `step`"),
        ("(x, step=1, *, exact): return x + 1", "needs a default for `exact`"),
        ("(x, step=1, *, exact=False, more): return x + 1", "requires `more`"),
        ("(x, exact=1): return x + 1", "gets `exact` both by position and by name"),
        ("(x, step=1, *, exact=False): return x + 1, y", "returns 2 values"),
        ("(x, step=2, *, exact=False): return x + 1", "warning kernel-default-differs"),
    ],
)
@pytest.mark.parametrize(
    "decorator",
    [
        'torch.library.register_fake("demo::scan")',
        "torch.library.register_fake(torch.ops.demo.scan.default)",
        'torch.library.register_kernel("demo::scan", "cpu")',
        'torch.library.impl("demo::scan", "cpu")',
        'helpers.fake("scan")',
    ],
)
def test_a_python_kernel(lint, decorator, function, expected):
    files = {
        "ops.cpp": library(SCAN),
        "helpers.py": 'import torch\ndef fake(n): return torch.library.register_fake(f"demo::{n}")',
        "fakes.py": f"import torch, helpers\n@{decorator}\ndef scan{function}",
    }
    assert_says(lint(files), expected)


def test_a_wrapper_that_only_forwards_is_held_to_its_target(lint):
    source = """
        import torch
        def short(x): return x
        @torch.library.register_fake("demo::scan")
        def wrapper(*args, **kwargs): return short(*args, **kwargs)
    """
    assert_says(lint({"ops.cpp": library(SCAN), "fakes.py": source}), "`short` takes 1 argument")


def test_a_function_that_is_both_kernel_and_fake_is_reported_once(lint):
    source = """
        import torch
        @torch.library.register_fake("demo::scan")
        @torch.library.register_kernel("demo::scan", "cpu")
        def short(x): return x
    """
    assert_says(lint({"ops.cpp": library(SCAN), "fakes.py": source}), "takes 1 argument")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("scan(x, 2, exact=True)", ""),
        ("scan(x, 2, True)", "error call-mismatch"),
        ("scan(x, stride=2)", "`stride`"),
        ("scan()", "needs `x`"),
        ("scan(x, 'two')", "`step`"),
        ("scan(torch.int8)", "`x`"),
        ("scan(*x, stride=2)", "`stride`"),
        ("scan(*x)", ""),
        ("if hasattr(torch.ops.demo, 'scan'): scan()", "needs `x`"),
        ("if getattr(x, 'fast', False): scan()", "error call-mismatch"),
        ("if len(scan._schema.arguments) == 0: scan()", ""),
        ("with pytest.raises(RuntimeError): scan()", ""),
        ("try: scan()\n    except Exception: pass", "warning call-mismatch"),
        ("def other(op=scan): op()", "needs `x`"),
        ("op = scan if x else abs; op()", "error call-mismatch"),
        ("low, high = scan(x, 2)", "warning call-mismatch"),
        ("torch.ops.demo.sweep(x)", ""),  # A fragment does not own its namespace.
    ],
)
def test_a_call_through_a_re_export(lint, statement, expected):
    files = {
        "ops.cpp": library(SCAN),
        "pkg/_ops.py": "import torch\nscan = torch.ops.demo.scan.default",
        "pkg/__init__.py": "from ._ops import scan",
        "use.py": f"import torch\nfrom pkg import scan\ndef run(x):\n    {statement}",
    }
    assert_says(lint(files), expected)


def test_a_call_is_not_judged_where_another_package_has_the_default_overload(lint):
    files = {
        "ops.cpp": library("scan.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)"),
        "use.py": "import torch\ndef run(x): return torch.ops.demo.scan(x, 1)",
    }
    assert lint(files) == []


def test_a_backend_is_held_to_a_release(lint):
    source = """
        at::Tensor relu(const at::Tensor& x, bool inplace);
        at::Tensor abs(const at::Tensor& x);
        TORCH_LIBRARY_IMPL(aten, XLA, m) { m.impl("relu", &relu); m.impl("abs", &abs); }
    """
    assert_says(lint({"xla.cpp": source}, "--on", "torch@2.13"), "`relu` takes 2 arguments")


@pytest.mark.parametrize(("test", "expected"), [("x", "call-mismatch"), ("VERSION < (2, 1)", "")])
def test_code_for_another_version_is_not_held_to_a_release(lint, test, expected):
    source = f"import torch\ndef run(x):\n    if {test}: torch.ops.aten.relu(x, x)"
    assert_says(lint({"use.py": source}, "--on", "torch@2.13"), expected)


@pytest.mark.parametrize("path", ["made.py", "use.py"])
def test_a_call_of_what_custom_op_returns(lint, path):
    files = {
        "made.py": 'import torch\n@torch.library.custom_op("demo::scan", mutates_args=())\n'
        "def scan(x: torch.Tensor, step: int) -> torch.Tensor: ...\n",
        "use.py": "from made import scan\n",
    }
    files[path] += "def run(x): return scan(x, 1), scan(x)"
    assert_says(lint(files), "needs `step`")


def test_one_tensor_is_not_two(lint):
    files = {
        "ops.cpp": library("scan(Tensor x) -> (Tensor, Tensor)"),
        "fakes.py": 'import torch\n@torch.library.register_fake("demo::scan")\n'
        "def scan(x): return torch.empty_like(x)",
    }
    assert_says(lint(files), "returns 1 value, but the schema has 2")


@pytest.mark.parametrize(
    ("decorator", "expected"),
    [("staticmethod", "takes 1 argument"), ("torch.no_grad()", "takes 1 argument"), ("other", "")],
)
def test_a_kernel_under_a_decorator(lint, decorator, expected):
    source = f"""
        import torch
        from elsewhere import other
        class Kernels:
            @{decorator}
            def scan(x): return x
        torch.library.register_kernel("demo::scan", "cpu", Kernels.scan)
    """
    assert_says(lint({"ops.cpp": library(SCAN), "cpu.py": source}), expected)
