"""Every use is checked, or listed with the reason why it is not."""

import os

import pytest
import yaml

import bccheck
from tests.helpers import commit, write


def block(*schemas, namespace="demo", macro="TORCH_LIBRARY"):
    calls = " ".join(f'm.def("{schema}");' for schema in schemas)
    return f"{macro}({namespace}, m) {{ {calls} }}\n"


SCAN = "scan(Tensor x, int step) -> Tensor"
WRONG_CALL = "import torch\ndef run(x): return torch.ops.demo.scan(x)\n"
STARRED_CALL = "import torch\ndef run(x): return torch.ops.demo.scan(*x)\n"
FAKE = 'import torch\n@torch.library.register_fake("demo::scan")\ndef fake({}): return x\n'


def rules(cli, *arguments):
    findings = cli(*arguments, "--format", "json").json["findings"]
    return [f"{each['level']} {each['rule']}" for each in findings if not each["allowed"]]


@pytest.mark.parametrize(
    ("name", "source", "kind", "reason"),
    [
        ("a.py", WRONG_CALL, "call", None),
        ("a.py", STARRED_CALL, "call", "`*`"),
        ("a.py", FAKE.format("x, step"), "fake", None),
        ("a.py", FAKE.format("x, *more"), "fake", "`*args`"),
        ("a.py", FAKE.format("x").replace("def", "@unseen\ndef"), "fake", "decorator"),
        ("a.py", FAKE.format("x").replace("demo", "other"), "fake", "no input declares"),
        ("a.py", "import torch\nALL = [torch.ops.demo.scan]", "lookup", None),
        ("a.py", "import torch\ndef f(n): getattr(torch.ops.demo, n)()", "call", "computed"),
        ("a.cpp", 'TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("scan", &f); }', "kernel", "`f`"),
        ("a.cpp", 'TORCH_LIBRARY_IMPL(aten, CPU, m) { m.impl("add", &f); }', "kernel", "no input"),
    ],
)
def test_a_use_is_listed_and_counted(cli, repository, name, source, kind, reason):
    commit({"ops.cpp": block(SCAN), name: source})
    (use,) = cli("uses", "--format", "json").json["uses"]
    assert (use["kind"], use["location"]["path"], use["checked"]) == (kind, name, not reason)
    assert reason in use["reason"] if reason else use["reason"] is None
    summary = bccheck.lint(".").summary
    assert (summary.uses_checked, summary.uses_unchecked) == ((0, 1) if reason else (1, 0))
    assert len(bccheck.uses(unchecked=True).uses) == bool(reason)


def test_the_text_has_each_use_under_its_schema(cli, repository):
    commit({"ops.cpp": block(SCAN, "fold() -> int"), "a.py": STARRED_CALL})
    assert cli("uses", "--op", "sc*").out.splitlines()[:4] == [
        f"demo::{SCAN}",
        "  declared       ops.cpp:1",
        "  call           a.py:2  torch.ops.demo.scan(*x)",
        "                 not checked: it passes arguments with `*` or `**`",
    ]
    typo = cli("uses", "--op", "demo::scna")
    assert (typo.code, "demo::scan" in typo.err) == (2, True)


@pytest.mark.parametrize(
    ("config", "found"),
    [
        ("sources: [csrc]", ["pkg/a.py", "tools/a.py"]),
        ("sources: [csrc]\nexclude: [tools]", ["pkg/a.py"]),
        ("sources: [csrc]\nuses_in: [pkg]", ["pkg/a.py"]),
        ("uses_in: [., tests]", ["pkg/a.py", "tests/test_a.py", "tools/a.py"]),
    ],
)
def test_where_uses_are_sought(cli, repository, config, found):
    toy = 'torch.library.define("toy::f", "() -> int")\n'
    callers = {
        "pkg/a.py": WRONG_CALL,
        "tools/a.py": WRONG_CALL,
        "tests/test_a.py": WRONG_CALL + toy,
    }
    before = block("scan(Tensor x) -> Tensor")
    commit({"csrc/o.cpp": before, "bccheck.yaml": f"version: 1\n{config}", **callers})
    write({"csrc/o.cpp": block(SCAN)})
    for command in ["lint"], ["check", "--internal", "*"]:
        findings = cli(*command, "--format", "json").json["findings"]
        assert sorted(each["new_location"]["path"] for each in findings) == found
    assert cli("dump").out == f"demo::{SCAN}\n"


def test_a_misspelt_folder_of_uses_is_refused(cli, repository):
    commit({"o.cpp": block(SCAN), "bccheck.yaml": "version: 1\nuses_in: [pgk]"})
    assert "`uses_in` names pgk" in cli("lint").err


def test_with_no_input_the_project_is_read_from_any_folder(cli, repository):
    commit({"csrc/o.cpp": block(SCAN), "pkg/a.py": WRONG_CALL})
    os.chdir("csrc")
    assert "../pkg/a.py:2" in cli("lint").out


def test_an_unset_macro_binds_by_name_and_init_sets_it(cli, repository):
    unset = {"namespace": "TORCH_EXTENSION_NAME"}
    others = "def more(x): return torch.ops.moe.fold(), torch.ops.quantized.scan()\n"
    files = {"a.cpp": block(SCAN, **unset), "b.cpp": block("fold() -> int", **unset)}
    commit({**files, "a.py": WRONG_CALL + others})
    assert rules(cli, "lint") == ["warning call-mismatch"]
    assert "`TORCH_EXTENSION_NAME` stands for `demo`" in cli("lint").out
    cli("init")
    with open("bccheck.yaml") as file:
        macros = yaml.safe_load(file)["macros"]
    assert {path: list(each.values()) for path, each in macros.items()} == {
        "a.cpp": ["demo"],
        "b.cpp": ["moe"],
    }
    assert rules(cli, "lint") == ["error call-mismatch"]


@pytest.mark.parametrize(
    ("source", "added", "options", "expected"),
    [
        (STARRED_CALL, "bool full", [], ["warning use-unchecked"]),
        (STARRED_CALL, "bool full", ["--profile", "strict"], ["error use-unchecked"]),
        (STARRED_CALL, "bool full", ["--level", "call-rebound=off"], []),
        (STARRED_CALL, "bool full=False", [], []),
        (FAKE.format("x, *more"), "bool full=False", [], ["warning use-unchecked"]),
    ],
)
def test_the_gate_names_an_unchecked_use(cli, repository, source, added, options, expected):
    commit({"o.cpp": block(SCAN), "a.py": source})
    write({"o.cpp": block(SCAN.replace("step", f"step, {added}"))})
    assert rules(cli, "check", "--internal", "*", *options) == expected
    assert "0 uses checked, 1 not" in cli("check").out
    write({"a.py": source.replace("*x", "x, *x").replace("x, *more", "x, step, *more")})
    assert rules(cli, "check", "--internal", "*") == []


def test_a_stored_entry_for_call_rebound_covers_an_unchecked_call(cli, repository):
    entry = "version: 1\nallow: [{op: demo::scan, rule: call-rebound, reason: seen}]"
    commit({"o.cpp": block(SCAN), "a.py": STARRED_CALL, "bccheck-allow.yaml": entry})
    write({"o.cpp": block(SCAN.replace("step", "step, bool full"))})
    assert rules(cli, "check", "--internal", "*") == []


def test_only_a_new_use_is_missing_from_a_fragment(cli, repository):
    commit({"o.cpp": block(SCAN, macro="TORCH_LIBRARY_FRAGMENT")})
    write({"a.py": WRONG_CALL.replace("scan", "scann")})
    assert (rules(cli, "check"), rules(cli, "lint")) == (["warning operator-missing"], [])


def test_an_unknown_declaration_excuses_only_what_it_could_be(cli, repository):
    computed = "import torch\ntorch.library.Library('{}', 'FRAGMENT').define(unseen())"
    commit({"o.cpp": block("fold() -> int"), "a.py": WRONG_CALL, "b.py": computed.format("other")})
    assert rules(cli, "lint") == ["warning operator-missing"]
    write({"b.py": computed.format("demo")})
    assert rules(cli, "lint") == []


@pytest.mark.parametrize(
    ("registration", "expected"),
    [
        ('\n#include "kernels.inc"\n', "error cpp-kernel-mismatch"),
        ('m.impl("scan", widen(&f));', "warning cpp-kernel-mismatch"),
    ],
)
def test_a_kernel_out_of_plain_sight(cli, repository, registration, expected):
    kernel = f"Tensor f(Tensor x);\nTORCH_LIBRARY_IMPL(demo, CPU, m) {{ {registration} }}"
    commit({"o.cpp": block(SCAN), "cpu.cpp": kernel, "kernels.inc": 'm.impl("scan", &f);'})
    assert rules(cli, "lint") == [expected]


def test_a_kernel_that_keeps_the_old_order(cli, repository):
    kernel = 'void f(int64_t w, int64_t h);\nTORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", f); }'
    commit({"o.cpp": block("f(int w, int h) -> ()"), "cpu.cpp": kernel})
    write({"o.cpp": block("f(int h, int w) -> ()")})
    assert rules(cli, "check", "--internal", "*") == ["warning call-rebound"]


@pytest.mark.parametrize(
    "use",
    [
        "@scan.register_fake\ndef _(x): return x",
        "@torch.library.register_fake(scan)\ndef _(x): return x",
        "def run(x): return scan(x)",
        "def run(x): return held(x)",
        "def run(x): a, b, c = scan(x, 1)",
    ],
)
def test_a_use_of_a_custom_op_in_another_file(cli, repository, use):
    declaring = """
        import torch
        @torch.library.custom_op("demo::scan", mutates_args=())
        def scan(x: torch.Tensor, step: int) -> tuple[torch.Tensor, torch.Tensor]: ...
        class Handle:
            def __init__(self, target): self.target = target
            def __call__(self, *args, **kwargs): return self.target(*args, **kwargs)
        held = Handle(scan)
    """
    commit({"ops.py": declaring, "use.py": f"import torch\nfrom ops import scan, held\n{use}"})
    assert [each.split()[0] for each in rules(cli, "lint")] == ["error"]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("torch._softmax(input=x, dim=1, half_to_float=False, out=x)", []),
        ("torch._efficientzerotensor(2, 3, requires_grad=True)", []),
        ("torch._softmax(x, 1)", ["error call-mismatch"]),
        ("torch.softmax(x, any_keyword=1), torch._no_operator(x)", []),
        ("torch.cholesky(x)", ["warning operator-missing"]),
    ],
)
def test_a_function_of_torch_stands_for_its_operator(cli, repository, call, expected):
    write({"a.py": f"import torch\ndef run(x): return torch._neg_view(x), {call}"})
    assert rules(cli, "lint", "a.py", "--on", "torch@2.14") == expected


@pytest.mark.parametrize(
    ("new", "parameters", "code"),
    [
        ("Tensor x, int step, bool full=False", "x, step", 1),
        ("Tensor x, int step, bool full=False", "x, step, full=False", 0),
        ("Tensor x, int start, int step", "x, start, step", 0),
        ("Tensor x, int start, int step", "x, step, start=0", 1),
        ("Tensor(a!) x, int step", "x, step", 1),
    ],
)
def test_used_by_passes_a_kernel_that_is_adapted(cli, repository, new, parameters, code):
    schemas = {"old.txt": f"demo::{SCAN}", "new.txt": f"demo::scan({new}) -> Tensor"}
    write({**schemas, "a.py": FAKE.format(parameters)})
    assert cli("check", "old.txt", "new.txt", "--used-by", "a.py").code == code


def test_lint_names_the_command_that_lists_its_unchecked_uses(cli):
    write({"calls.py": "import torch\ndef run(x): return torch.ops.aten.relu(*x)\n"})
    summary = cli("lint", ".", "--on", "torch@2.13").out.splitlines()[-1]
    assert summary.endswith("0 uses checked, 1 not (see `bccheck uses --on torch@2.13`)")
