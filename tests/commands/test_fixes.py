"""What `--fix` writes, and what it leaves alone."""

import json
import os
import re
from pathlib import Path

import pytest

import bccheck
from tests.helpers import commit, git, library, write

FAKE = 'import torch\n@torch.library.register_fake("demo::scan")\n'
INTERNAL = "check", "--internal", "*"

ALIAS = "op = torch.ops.demo.scan"


def schema(arguments):
    return library(f"scan({arguments}) -> Tensor")


def after_fixing(cli, path, *command):
    """The file after the safe fixes, and after the others."""
    texts = []
    for flags in ["--fix"], ["--fix", "--unsafe-fixes"]:
        cli(*command, *flags)
        texts.append(Path(path).read_text())
    return texts


def assert_fixed(cli, path, before, expected, is_safe, *command):
    assert after_fixing(cli, path, *command) == [expected if is_safe else before, expected]
    assert "fixed" not in cli(*command, "--fix", "--unsafe-fixes").out


@pytest.mark.parametrize(
    ("arguments", "before", "after", "is_safe"),
    [
        ("Tensor x, int n=1", "x, n", "x, n=1", True),
        ("Tensor x, int n=1", "x, n: int = (2)", "x, n: int = 1", True),
        ("Tensor x, *, str n='a\\\\\\\\b'", "x, *, n", 'x, *, n="a\\\\b"', True),
        ("Tensor x, int n=1, bool b=True", "x, n", "x, n=1, b=True", False),
        ("Tensor x, int n, int m", "x, m", "x, n, m", False),
        ("Tensor x, *, int[] n=[1]", "x", "x, *, n=[1]", False),
        ("Tensor x, *, int m, int n", "x, *, m", "x, *, m, n", False),
        ("Tensor x, *, int n", "x, *, m", "x, *, n", False),
        ("Tensor x, Tensor? y=None", "x: T", "x: T, y: torch.Tensor | None = None", False),
        ("Tensor x, int n", "\n    x,  # größe\n", "\n    x,  # größe\n    n,\n", False),
        ("Tensor x, int n", "\n    x  # one\n", "\n    x,  # one\n    n\n", False),
        ("Tensor x, int lambda", "x", "x", False),
        ("Tensor x", "x, n", "x, n", False),
    ],
)
def test_the_parameters_of_a_fake(cli, arguments, before, after, is_safe):
    before, after = (f"{FAKE}def fake({each}): return x\n" for each in (before, after))
    write({"ops.cpp": schema(arguments), "ops.py": before})
    assert_fixed(cli, "ops.py", before, after, is_safe, "lint", ".")


@pytest.mark.parametrize(
    ("before", "after", "is_safe"),
    [
        ("torch.ops.demo.scan(f(n=1), n=n)", "torch.ops.demo.scan(f(n=1), m=n)", True),
        (
            "def f(x, *, n): return g('é', n, n=n).n",
            "def f(x, *, m): return g('é', m, n=m).n",
            True,
        ),
        ("def f(x, *, n): return x\nf(1, n=2)", "def f(x, *, m): return x\nf(1, n=2)", False),
        ("def f(x, *, n): return x\ng(f, n=2)", "def f(x, *, m): return x\ng(f, n=2)", False),
        ("def f(x, *, n): return f'{n=}'", "def f(x, *, m): return f'{m=}'", False),
        (f"{ALIAS}\nop(x, n=1)", f"{ALIAS}\nop(x, m=1)", True),
        (f"{ALIAS}\nif c: op = g\nop(x, n=1)", f"{ALIAS}\nif c: op = g\nop(x, m=1)", False),
        (f"{ALIAS} if c else g\nop(x, n=1)", f"{ALIAS} if c else g\nop(x, m=1)", False),
        (
            f"{ALIAS}\ntry: g()\nexcept E: op(x, n=1)",
            f"{ALIAS}\ntry: g()\nexcept E: op(x, m=1)",
            False,
        ),
        ("def f(x, *, n):\n class C: n = 1", None, False),
        ("def f(x, *, n):\n from a import m", None, False),
        ("def f(x, *, n): return m * n", None, False),
        ("def f(x, *, n): return g(lambda n: n)", None, False),
        ("def f(x, *, n): return g(**locals())", None, False),
    ],
)
def test_a_renamed_argument(cli, repository, before, after, is_safe):
    head = FAKE if before.startswith("def") else "import torch\n"
    before, after = (f"{head}{each or before}\n" for each in (before, after))
    commit({"ops.cpp": schema("Tensor x, *, int n"), "ops.py": before})
    write({"ops.cpp": schema("Tensor x, *, int m")})
    assert_fixed(cli, "ops.py", before, after, is_safe, *INTERNAL)


def test_an_argument_with_another_default_is_not_a_renamed_one(cli, repository):
    call = "import torch\ntorch.ops.demo.scan(keep=True)\n"
    commit({"ops.cpp": schema("bool keep=True"), "ops.py": call})
    write({"ops.cpp": schema("bool drop=False")})
    assert after_fixing(cli, "ops.py", *INTERNAL) == [call, call]


@pytest.mark.parametrize(
    ("others", "is_safe", "is_edited"),
    [
        ("static at::Tensor scan(const c10::SymInt& n) {}", True, False),
        ("namespace b { at::Tensor scan(const c10::SymInt& n) {} }", True, False),
        ("at::Tensor scan(Size n);", False, False),
    ],
)
def test_a_namesake_of_a_cpp_kernel(cli, others, is_safe, is_edited):
    kernel = "at::Tensor scan(c10::SymInt const& n) {}\n"
    kernel += 'TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("scan", &scan); }'
    write({"ops.cpp": schema("SymInt n") + kernel, "others.cpp": others})
    (finding,) = bccheck.lint(".").findings
    paths = {edit.location.path for edit in finding.edits}
    assert (finding.edits_are_safe, "others.cpp" in paths) == (is_safe, is_edited)


def test_two_operators_that_want_other_defaults_end_the_passes(cli):
    kernel = '@torch.library.register_fake("demo::fold")\ndef fake(a=1): ...'
    write(
        {
            "ops.cpp": library("scan(int a=1) -> int", "fold(int a=2) -> int"),
            "ops.py": FAKE + kernel,
        }
    )
    assert "fixed" not in cli("lint", ".", "--fix", "--unsafe-fixes").out


def test_a_file_behind_a_link_is_fixed(cli, lacking):
    lacking.rename("../real.py")
    lacking.symlink_to("../real.py")
    result = cli("lint", ".", "--fix")
    assert (result.code, result.err, lacking.is_symlink()) == (0, "", True)


@pytest.mark.parametrize(
    ("arguments", "before", "after", "is_safe"),
    [
        ("SymInt n", "const c10::SymInt& n", "c10::SymInt n", True),
        ("int n, float? e=None", "int64_t n", "int64_t n, std::optional<double> e", False),
        ("Tensor(a!) y, Tensor x", "torch::Tensor x", "torch::Tensor& y, torch::Tensor x", False),
        ("int n, bool b", "\n  int64_t n", "\n  int64_t n,\n  bool b", False),
        ("int n, bool b", "int64_t /* n */", "int64_t /* n */, bool b", False),
        ("int n, bool b=True", "int64_t n = 1", "int64_t n = 1, bool b = true", False),
        ("int n, Generator g", "int64_t n", "int64_t n", False),
    ],
)
def test_a_cpp_kernel_in_each_file_that_has_it(cli, arguments, before, after, is_safe):
    registration = 'TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("scan", &acme::scan); }'
    definition = "at::Tensor acme::scan({}) {{ return scan(1); }}\nvoid scan(int, int, int);\n"
    write({"ops.h": f"namespace acme {{ at::Tensor scan({before}); }}"})
    write({"ops.cpp": ['#include "ops.h"', schema(arguments), registration]})
    write({"scan.cu": definition.format(before)})
    assert_fixed(cli, "scan.cu", *map(definition.format, (before, after)), is_safe, "lint", ".")
    assert f"scan({after});" in Path("ops.h").read_text()


MUTATING = '@torch.library.custom_op("demo::f", mutates_args={})\n'
MUTATING += "def f(x: torch.Tensor) -> None:\n x.zero_()"
LAMBDA = (
    'TORCH_LIBRARY(demo, m) {{ m.def("f(int n, int k) -> int", [](int64_t n{}) {{ return n; }}); }}'
)
DEFINE = 'torch.library.Library("demo", "DEF").define("{}f({}) -> Tensor")\n'
WRITING = DEFINE + '@torch.library.impl("demo::f", "cpu")\ndef f(x):\n x.zero_(); return x + 1'
AUTOGRAD = DEFINE.format("", "Tensor x, int n, int k") + (
    "def keep(ctx, inputs, output): x, n{} = inputs\ndef backward(ctx, g): return g, None{}\n"
    'torch.library.register_autograd("demo::f", backward, setup_context=keep)'
)


@pytest.mark.parametrize(
    ("path", "template", "before", "after", "is_safe"),
    [
        ("a.py", DEFINE, ("demo::", "int n"), ("", "int n"), True),
        ("a.py", DEFINE, ("", "double e, int64_t n"), ("", "float e, int n"), False),
        ("a.py", WRITING, ("", "Tensor x"), ("", "Tensor(a!) x"), False),
        ("a.py", MUTATING, ["()"], ['("x",)'], False),
        ("a.py", AUTOGRAD, ("", ""), (", k", ", None"), False),
        ("a.cpp", LAMBDA, [""], [", int64_t k"], False),
        ("derivatives.yaml", "- name: g(Tensor self{}) -> Tensor", [""], [", int n"], False),
    ],
)
def test_other_fixes(cli, path, template, before, after, is_safe):
    head = "import torch\n" * path.endswith(".py")
    before, after = (f"{head}{template.format(*each)}\n" for each in (before, after))
    write({path: before, "native_functions.yaml": "- func: g(Tensor self, int n) -> Tensor"})
    assert_fixed(cli, path, before, after, is_safe, "lint", ".")


def test_a_renamed_operator(cli, repository):
    before = f"{FAKE}def fake(x, n): return torch.ops.demo.scan.default(x, n).scan\n"
    commit({"ops.cpp": schema("Tensor x, int n"), "ops.py": before})
    write({"ops.cpp": schema("Tensor x, int n").replace("scan", "sweep")})
    assert_fixed(cli, "ops.py", before, before.replace("scan", "sweep", 2), False, *INTERNAL)


@pytest.fixture
def lacking(cli):
    """A fake that a safe fix mends."""
    write({"ops.cpp": schema("Tensor x, int n=1"), "ops.py": f"{FAKE}def fake(x, n): return x"})
    return Path("ops.py")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n{text}".replace("fake(x", "größe(x").encode("latin-1"),
        lambda text: b"# \xe9\r" + text.encode(),
    ],
)
def test_a_file_keeps_its_form(cli, lacking, saved):
    text = lacking.read_text()
    lacking.write_bytes(saved(text))
    lacking.chmod(0o750)
    assert cli("lint", ".", "--fix").code == 0
    assert lacking.read_bytes() == saved(text.replace("x, n", "x, n=1"))
    assert lacking.stat().st_mode & 0o777 == 0o750


def test_a_diff_writes_nothing_and_the_report_names_the_flag(cli, lacking):
    before = lacking.read_text()
    result = cli("lint", ".", "--diff")
    assert result.code == 1 and "+def fake(x, n=1): return x\n" in result.out
    assert "--fix can mend 1 finding" in cli("lint", ".").out and lacking.read_text() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("last", ["", "\n"])
def test_git_applies_a_diff_as_fix_would(cli, repository, lacking, encoding, line_end, last):
    text = (lacking.read_text() + last).replace("\n", line_end)
    lacking.write_bytes(text.encode(encoding))
    Path("fix.patch").write_bytes(cli("lint", ".", "--diff").out.encode())
    git("apply", "fix.patch")
    assert lacking.read_bytes() == text.replace("x, n", "x, n=1").encode(encoding)


def test_a_diff_shows_a_control_character_as_text(cli, lacking):
    lacking.write_bytes(lacking.read_bytes() + b"  # \x1b[2J\r# ##[error]\n")
    assert "# \\x1b[2J\\r# #\\x23[error]\n" in cli("lint", ".", "--diff").out


def test_the_edits_in_each_format(cli, lacking):
    (finding,) = bccheck.lint(".").findings
    assert [(e.location.line, e.location.column, e.text) for e in finding.edits] == [(3, 14, "=1")]
    (listed,) = cli("lint", ".", "--format", "json").json["findings"]
    assert (listed["edits"][0]["text"], listed["edits_are_safe"]) == ("=1", True)
    (result,) = cli("lint", ".", "--format", "sarif").json["runs"][0]["results"]
    (replacement,) = result["fixes"][0]["artifactChanges"][0]["replacements"]
    assert replacement["deletedRegion"]["endColumn"] == 14
    message = json.loads(cli("lint", ".", "--format", "lintrunner").out)
    assert message["replacement"] == message["original"].replace("x, n", "x, n=1")


def test_edits_that_overlap_wait_for_another_pass(cli):
    kernel = '@torch.library.register_fake("demo::fold")\ndef fake(x): return x'
    schemas = "scan(Tensor x, int a=1) -> Tensor", "fold(Tensor x, int a=1, int b=2) -> Tensor"
    write({"ops.cpp": library(*schemas), "ops.py": FAKE + kernel})
    assert cli("lint", ".", "--fix", "--unsafe-fixes").code == 0
    assert "fake(x, a=1, b=2)" in Path("ops.py").read_text()


def test_a_file_that_would_not_parse_is_left_alone(cli, lacking):
    write({"ops.cpp": schema("Tensor x, int n, int m"), "ops.py": f"{FAKE}def f(x, n=1): return x"})
    result = cli("lint", ".", "--fix", "--unsafe-fixes")
    assert result.code == 1 and "would no longer parse" in result.err


def test_a_file_that_changes_meanwhile_is_left_alone(cli, lacking, monkeypatch):
    from bccheck.commands import fixing

    def write_late(*arguments, write_fixes=fixing.write_fixes):
        lacking.write_text("# mine")
        return write_fixes(*arguments)

    monkeypatch.setattr(fixing, "write_fixes", write_late)
    result = cli("lint", ".", "--fix")
    assert (result.code, lacking.read_text()) == (1, "# mine") and "changed since" in result.err


@pytest.mark.parametrize("unstaged", ["", "\n# mine"])
def test_a_hook_keeps_unstaged_work_and_fails_until_the_fix_is_staged(cli, repository, unstaged):
    fake = f"{FAKE}def fake(x, n): return x"
    commit({"ops.cpp": schema("Tensor x, int n"), "ops.py": fake})
    write({"ops.cpp": schema("Tensor x, int n=1")})
    git("add", "-A")
    write({"ops.py": fake + unstaged})
    result = cli("check", "--staged", "--fix")
    assert result.code == 1 and ("unstaged changes" in result.err) == bool(unstaged)
    assert Path("ops.py").read_text().strip() == (
        fake + unstaged if unstaged else fake.replace("n)", "n=1)")
    )
    git("add", "-A")
    assert cli("check", "--staged").code == bool(unstaged)


@pytest.mark.parametrize(
    "command", ["lint HEAD:", "check --base HEAD --head HEAD", "check . HEAD:"]
)
def test_only_the_work_tree_is_fixed(cli, repository, lacking, command):
    commit({})
    result = cli(*command.split(), "--fix")
    assert result.code == 2 and "work tree" in result.err


def test_from_a_subfolder_and_not_what_is_accepted(cli, repository, lacking):
    write(
        {"sub/b.py": f"{FAKE}def fake(x, n): return x  # bccheck: ignore[python-kernel-mismatch]"}
    )
    os.chdir("sub")
    assert cli("lint", "--fix").code == 0
    assert "n=1" in Path("../ops.py").read_text() and "n=1" not in Path("b.py").read_text()


PROTOTYPE = "at::Tensor scan(const at::Tensor& x, int64_t n{})"


@pytest.mark.parametrize(
    ("registered", "header", "source"),
    [
        ("cpu::scan", "namespace cpu { P; }", "namespace cpu { P {} } namespace b { OLD {} }"),
        ("a::b::scan", "namespace a::b { P; }", "namespace a { namespace b { P {} } OLD {} }"),
        ("K::scan", "struct K { static P; }; struct L { static OLD; };", ""),
        ("scan", "P;", "P {} void g(int a, int b) { Timer scan(a, b); }"),
        ("scan", "P;", "namespace { OLD {} } __global__ void scan(float* x, int n) {}"),
        ("scan", "P;", "P try { return x; } catch (...) {}"),
        ("scan", "P;", 'extern "C" { P {} } void g() { P; }'),
        ("K<2>::scan", "template <int N> struct K { static P; };", "template <int N> MEMBER {}"),
        ("scan<float>", "template <class T> P;", "template <class T> P {} template INSTANCE;"),
    ],
)
def test_a_cpp_fix_edits_the_kernel_and_no_namesake(cli, registered, header, source):
    def files(added):
        prototype = PROTOTYPE.format(added)
        parts = {
            "OLD": PROTOTYPE.format(""),
            "MEMBER": prototype.replace("scan", "K<N>::scan"),
            "INSTANCE": prototype.replace("scan", "scan<float>"),
            "P": prototype,
        }
        texts = {"k.h": header, "k.cpp": source}
        return {n: re.sub("|".join(parts), lambda m: parts[m[0]], t) for n, t in texts.items()}

    write(files(""))
    write({"ops.cpp": registering(registered, "Tensor x, int n, bool full=False")})
    cli("lint", ".", "--fix", "--unsafe-fixes")
    assert {name: Path(name).read_text().strip() for name in files("")} == files(", bool full")


def registering(function, arguments):
    block = f'TORCH_LIBRARY_IMPL(demo, CPU, m) {{ m.impl("scan", &{function}); }}'
    return f'#include "k.h"\n{schema(arguments)}\n{block}\n'


@pytest.mark.parametrize(
    "definition",
    [
        PROTOTYPE.format("") + " { bool full = n > 1; }",
        "at::Tensor scan(const at::Tensor& x,\n#if A\nint64_t n\n#else\nint64_t\n#endif\n) {}",
    ],
)
def test_no_cpp_fix_where_it_would_not_compile(cli, definition):
    write({"k.h": PROTOTYPE.format("") + ";", "k.cpp": definition})
    write({"ops.cpp": registering("scan", "Tensor x, int n, bool full=False")})
    assert [finding.edits for finding in bccheck.lint(".").findings] == [()]


def test_a_default_in_a_comment_is_no_default(cli):
    write({"k.h": PROTOTYPE.format(" = 1") + ";", "k.cpp": PROTOTYPE.format(" /* = 1 */") + " {}"})
    write({"ops.cpp": registering("scan", "Tensor x, int n, bool full=False")})
    cli("lint", ".", "--fix", "--unsafe-fixes")
    assert "n = 1, bool full = false);" in Path("k.h").read_text()
    assert "/* = 1 */, bool full) {}" in Path("k.cpp").read_text()


@pytest.mark.parametrize(
    ("path", "added", "rules"),
    [
        ("k.cpp", "", ["cpp-kernel-mismatch"]),
        ("ops.cpp", "", ["use-unchecked"]),
        ("k.cpp", ", bool full", []),
    ],
)
def test_a_definition_that_its_prototype_left_behind(report, repository, path, added, rules):
    def files(arguments, declared, defined):
        texts = {"k.h": PROTOTYPE.format(declared) + ";", "ops.cpp": registering("scan", arguments)}
        return texts | {path: texts.get(path, "") + PROTOTYPE.format(defined) + " {}"}

    commit(files("Tensor x, int n", "", ""))
    write(files("Tensor x, int n, bool full=False", ", bool full", added))
    assert [(f["level"], f["rule"]) for f in report().json["findings"]] == [
        ("warning", rule) for rule in rules
    ]


@pytest.mark.parametrize(
    ("operators", "is_safe"),
    [("aten.f.default", True), ("[aten.f.default, aten.f.dim]", False)],
)
def test_a_default_that_other_overloads_share_is_not_safe_to_change(cli, operators, is_safe):
    entries = ["- func: f(Tensor x, int n=1) -> ()", "- func: f.dim(Tensor x, int n=2) -> ()"]
    function = f"@register_meta({operators})\ndef meta(x, n=3): pass"
    write(
        {
            "native_functions.yaml": entries,
            "a.py": ["import torch", "aten = torch.ops.aten", function],
        }
    )
    findings = cli("lint", ".", "--format", "json").json["findings"]
    assert {each["edits_are_safe"] for each in findings if each["edits"]} == {is_safe}
