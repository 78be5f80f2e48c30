"""The warnings of what `torch.compile` cannot take, and the comments that accept a finding."""

import pytest

from tests.helpers import commit, library, write

SCAN = "scan(Tensor x, Tensor? y) -> Tensor"
FAKE = '@torch.library.register_fake("demo::scan")\ndef fake(x, y): {}'
KERNEL = '@torch.library.impl("demo::scan", "{}")\ndef scan(x, y): {}'


def rules(cli, *arguments):
    findings = cli(*arguments, "--format", "json").json["findings"]
    return [each["rule"] for each in findings if not each["allowed"]]


@pytest.mark.parametrize(
    ("key", "body", "is_aliased"),
    [
        ("CPU", "return x", True),
        ("CPU", "return x.contiguous()", True),
        ("CPU", "return x[:2]", True),
        ("CPU", "return x[y]", False),
        ("CPU", "z = x.t(); return z.view(-1)", True),
        ("CPU", "return x + 1 if y is None else y", True),
        ("CPU", "\n if y is None: y = x + 1\n return y", True),
        ("CPU", "x = x.clone(); return x", False),
        ("CPU", "z = x.t(); return z.contiguous()", False),
        ("CPU", "\n for x in range(2): pass\n return x", False),
        ("CompositeImplicitAutograd", "return x", False),
    ],
)
def test_a_python_kernel_that_returns_an_argument(cli, key, body, is_aliased):
    write({"ops.cpp": library(SCAN), "ops.py": ["import torch", KERNEL.format(key, body)]})
    assert rules(cli, "lint", ".") == ["undeclared-alias"] * is_aliased


@pytest.mark.parametrize(
    ("body", "writes"),
    [("x += 1", True), ("torch.neg(y, out=x)", True), ("x = x + 1; x += 1", False)],
)
def test_a_python_kernel_that_writes_to_an_argument(cli, body, writes):
    kernel = KERNEL.format("CPU", f"{body}; return x.clone()")
    write({"ops.cpp": library(SCAN), "ops.py": ["import torch", kernel]})
    assert rules(cli, "lint", ".") == ["undeclared-mutation"] * writes


@pytest.mark.parametrize(
    ("key", "body", "expected"),
    [
        ("CPU", "return x;", "undeclared-alias"),
        ("CPU", "if (y) return *y; return x + 1;", "undeclared-alias"),
        ("CPU", "auto z = y.value_or(x + 1); return z.view({-1});", "undeclared-alias"),
        ("CPU", "auto z = x.t(); return z.contiguous();", None),
        ("CPU", "x = x.clone(); return x;", None),
        ("CPU", "auto f = [&]() { return x; }; return f() + 1;", None),
        ("CPU", 'TORCH_CHECK(false, "no"); return x;', None),
        ("CPU", "auto a = x.accessor<int, 2>(); a[0][1] += 1; return {};", "undeclared-mutation"),
        ("CPU", "int* p = x.data_ptr<int>(); if (y) p[0] = 1; return {};", "undeclared-mutation"),
        ("CPU", "auto a = x.accessor<int, 1>(); if (a[0] == 1) f(); return {};", None),
        ("Meta", "return at::empty({x.size(0)});", "meta-concrete-sizes"),
        ("Meta", "TORCH_CHECK(x.size(0) > 0); return at::empty({1});", None),
        ("Autograd", "return Scan::apply(x);", "autograd-kernel-only"),
    ],
)
def test_a_cpp_kernel(cli, key, body, expected):
    kernel = f"at::Tensor scan(at::Tensor x, std::optional<at::Tensor> y) {{ {body} }}\n"
    kernel += f'TORCH_LIBRARY_IMPL(demo, {key}, m) {{ m.impl("scan", &scan); }}'
    write({"ops.cpp": library(SCAN), "kernel.cpp": kernel})
    found = rules(cli, "lint", ".", "--compile", "--level", "fake-missing=off")
    assert found == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("body", "is_wrong"),
    [
        ("return x.new_empty(1 if y else 2)", True),
        ("return x.new_empty(x.data_ptr() % 2)", True),
        ("return x.new_empty(len(x))", True),
        ("z = torch.empty(1, device='meta'); return z", True),
        ("z = torch.empty(1, device='meta'); return x.new_empty(z.shape)", False),
        ("return x.new_empty(len(x.shape) if y is None else 2)", False),
    ],
)
def test_a_fake(cli, body, is_wrong):
    write({"ops.cpp": library(SCAN), "ops.py": ["import torch", FAKE.format(body)]})
    assert rules(cli, "lint", ".") == ["fake-untraceable"] * is_wrong


@pytest.mark.parametrize(
    ("source", "is_missing"),
    [
        (KERNEL.format("CPU", "..."), True),
        (KERNEL.format("Meta", "..."), False),
        (KERNEL.format("CompositeExplicitAutograd", "..."), False),
        (FAKE.format("..."), False),
        ("for name in names(): torch.library.Library('demo', 'IMPL').impl(name, f)", False),
    ],
)
def test_a_missing_fake_is_reported_only_when_asked(cli, source, is_missing):
    write({"ops.cpp": library(SCAN), "ops.py": ["import torch", source]})
    assert rules(cli, "lint", ".") == []
    write({"bccheck.yaml": "version: 1\ncompile: true\n"})
    assert rules(cli, "lint", ".") == ["fake-missing"] * is_missing


def test_a_tag_lets_an_operator_return_what_it_writes(cli):
    schema = '"fill(Tensor(a!) x) -> Tensor(a!)"'
    write({"a.cpp": f"TORCH_LIBRARY(a, m) {{ m.def({schema}, {{at::Tag::inplace}}); }}"})
    python = f"torch.library.Library('b', 'DEF').define({schema}, tags=[torch.Tag.inplace])"
    write({"b.py": ["import torch", python]})
    assert rules(cli, "lint", ".", "--compile") == []


def test_the_gate_sees_the_kernels_in_files_that_did_not_change(cli, repository):
    block = 'TORCH_LIBRARY_IMPL(demo, {}, m) {{ m.impl("scan", &f); }}\n'
    commit({"ops.cpp": library(SCAN), "cpu.cpp": block.format("CPU")})
    write({"grad.cpp": block.format("Autograd")})
    assert rules(cli, "check") == []
    commit({})
    write({"cpu.cpp": None})
    assert rules(cli, "check") == ["autograd-kernel-only"]


@pytest.mark.parametrize(
    ("rest", "is_accepted"),
    [
        (")  # bccheck: ignore[call-mismatch]", True),
        ("\n)  # noqa  # bccheck: ignore[no-effect, call-mismatch]", True),
        (")  # bccheck: ignore[no-effect]", False),
        ('); note = "# bccheck: ignore[call-mismatch]"', False),
        ("); note = 'it\\'s // bccheck: ignore[call-mismatch]'", False),
        ("); note = '#'  # it isn't run; bccheck: ignore[call-mismatch]", True),
        (")\n# bccheck: ignore[call-mismatch]", False),
    ],
)
@pytest.mark.parametrize("inputs", [["."], ["src"], ["src/ops.cpp", "src/run.py"]])
def test_a_comment_accepts_a_finding_on_its_line(cli, repository, inputs, rest, is_accepted):
    write(
        {"src/ops.cpp": library(SCAN), "src/run.py": f"import torch\ntorch.ops.demo.scan(x{rest}"}
    )
    result = cli("lint", *inputs)
    assert (result.code == 0) == ("a comment on its line" in result.out) == is_accepted


def test_a_comment_accepts_no_break(cli, repository):
    commit({"ops.yaml": f"- func: {SCAN}"})
    write({"ops.yaml": f"- func: {SCAN.replace(' x', ' z')}  # bccheck: ignore[argument-renamed]"})
    assert rules(cli, "check") == ["argument-renamed"]


def test_the_size_of_a_list_is_no_concrete_size(cli):
    kernel = "at::Tensor scan(at::TensorList all) { return at::empty({all.size()}); }\n"
    kernel += 'TORCH_LIBRARY_IMPL(demo, Meta, m) { m.impl("scan", &scan); }'
    write({"ops.cpp": library("scan(Tensor[] all) -> Tensor"), "kernel.cpp": kernel})
    assert rules(cli, "lint", ".", "--compile") == []
