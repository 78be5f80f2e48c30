import re
import shlex

import pytest

from bccheck.reports import FORMATS
from tests.helpers import commit, library, write

CUSTOM_OP = 'import torch\n@torch.library.custom_op("demo::f", mutates_args=())\n'


@pytest.mark.parametrize(
    ("schemas", "found", "code"),
    [
        (["f(Tensor! x) -> ()", "g(Tensor x) -> Tensor"], [], 0),
        (["f(Tensor x) -> ()"], ["no-effect"], 0),
        (["f(Tensor) -> int", "g(int a=1, int b) -> int"], ["malformed"] * 2, 1),
        (["f(float x=inf) -> int", "other::g() -> int"], ["refused"] * 2, 1),
        (["f(double x, int64_t n) -> int", "g(t x) -> int"], ["type-variable"] * 3, 1),
        (["f(int a, int a) -> int"], ["repeated-argument"], 1),
        (["f(int a) -> int", "f(int b) -> int"], ["declared-twice"], 1),
        (["f(int a) -> int", "f(int a) -> int"], ["declared-twice"], 1),
    ],
)
def test_problems(cli, schemas, found, code):
    write({"ops.cpp": library(*schemas)})
    result = cli("lint", "ops.cpp", "--format", "json")
    assert ([rule for rule, _ in result.found], result.code) == (found, code)
    assert cli("lint", "ops.cpp").code == code


def test_twins_in_two_files_may_differ_in_spelling(cli):
    write({"a.cpp": library("f(Tensor! a) -> int"), "b.cpp": library("f(Tensor(a!) a) -> int")})
    assert cli("lint", ".").code == 0


@pytest.mark.parametrize("parameters", ["x", "*, x: torch.Tensor"])
def test_a_function_that_custom_op_does_not_take_is_refused(cli, parameters):
    write({"ops.py": f"{CUSTOM_OP}def f({parameters}) -> int: ..."})
    assert cli("lint", "ops.py", "--format", "json").found == [("refused", "demo::f")]


def test_unknowns_fail_only_when_asked(cli):
    write({"ops.cpp": library("f() -> int", "g")})
    assert [cli("lint", ".", *flag).code for flag in ([], ["--fail-on-unknown"])] == [0, 1]


def test_a_release_has_only_its_real_slips(cli):
    findings = cli("lint", "torch@2.13", "--format", "json").json["findings"]
    assert [finding["op"] for finding in findings if finding["level"] == "error"] == [
        "cuda::_exchange_device",
        "cuda::_maybe_exchange_device",
        "cuda::_set_device",
        "static_runtime::clamp_nan_to_num",
    ]
    assert {finding["rule"] for finding in findings if finding["level"] != "error"} == {"no-effect"}


def test_the_json_report_keeps_its_fields(cli):
    write({"ops.cpp": library("f(Tensor x) -> ()")})
    result = cli("lint", "ops.cpp", "--format", "json").json
    summary = {"schemas": 1, "errors": 0, "warnings": 1, "unknown": 0}
    assert summary.items() <= result["summary"].items()
    fields = {
        "level": "warning",
        "rule": "no-effect",
        "op": "demo::f",
        "schema": "demo::f(Tensor x) -> ()",
    }
    (finding,) = result["findings"]
    assert fields.items() <= finding.items()
    assert {"path": "ops.cpp", "line": 2}.items() <= finding["location"].items()


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_has_the_finding(cli, format):
    write({"ops.cpp": library("f(double x) -> int")})
    result = cli("lint", "ops.cpp", "--format", format)
    assert result.code == (format != "lintrunner")
    assert "type-variable" in result.out and "write `float`" in result.out


def test_levels_apply(cli):
    write({"ops.cpp": library("f(Tensor x) -> ()"), "bccheck.yaml": "rules: {no-effect: error}"})
    assert cli("lint", ".").code == 1
    assert cli("lint", ".", "--level", "no-effect=off", "--format", "json").found == []


def test_only_an_entry_that_names_the_rule_excuses_it(cli, repository):
    commit({"ops.cpp": library("f(double x) -> int")})
    write({"bccheck-allow.yaml": "allow:\n  - {op: demo::f, reason: a break}"})
    printed = re.search(r"accept it: bccheck (.*)", cli("lint", ".").out)[1]
    assert cli(*shlex.split(printed)).code == cli("lint", ".").code == 0
    assert cli("allow", "--prune").out.endswith("1 dropped, 1 kept\n")
    assert cli("lint", ".").code == 0
