import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

from tests.helpers import ROOT, commit, library, write

NASTY = "<img src=x>[a](b)`*c*`\x1b[31m##[error]%0A@team"
PATH = "src/::error a,b\n::warning::<i>.cpp"
OLD = ["keep(int a=1) -> ()", "gone() -> ()", "ok() -> ()", "soft(SymInt n) -> ()"]
NEW = [f"keep(int a=1, str s='{NASTY}', *, Tensor! out) -> ()", "soft(int n) -> ()", "odd"]


@pytest.fixture
def rendered(cli, repository):
    allowlist = {"allow": [{"op": "demo::ok", "reason": f"{NASTY}\n::error::x"}]}
    commit({PATH: library(*OLD), "bccheck-allow.yaml": json.dumps(allowlist)})
    write({PATH: library(*NEW, "new() -> int")})
    os.chdir("src")

    def render(format, command="check"):
        result = cli(command, "--format", format)
        assert result.code == 1
        assert "\x1b" not in result.out and "##[" not in result.out
        return result.out

    return render


@pytest.mark.parametrize("command", ["check", "diff"])
def test_json(rendered, command):
    report = json.loads(rendered("json", command))
    jsonschema.validate(report, json.loads((ROOT / "schemas/report.schema.json").read_text()))
    summary = {"old": 4, "new": 3, "broken": 2, "allowed": 1, "added": 1, "unknown": 1}
    summary |= {"uses_checked": 0, "uses_unchecked": 0}
    assert (report["ok"], report["summary"]) == (False, summary)
    (keep,) = (f for f in report["findings"] if f["rule"] == "required-out-argument-added")
    place = {"path": PATH, "line": 2, "column": 81, "end_line": 2, "end_column": 92}
    assert (keep["new"], keep["new_location"]) == (f"demo::{NEW[0]}", place)


@pytest.mark.parametrize("command", ["check", "diff"])
def test_text_holds_no_workflow_command(rendered, command):
    assert not re.search(r"(?m)^\s*::", rendered("text", command))


def test_github(rendered, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", os.path.abspath("../summary.md"))
    write({"../summary.md": "earlier\n"})
    commands = re.findall(r"(?m)^\s*::(\w+) ?(.*?)::(.*)", rendered("github"))
    assert [kind for kind, _, _ in commands] == ["error", "error", "warning", "warning"]
    properties = dict(map(unquote, each.split("=")) for each in commands[1][1].split(","))
    title = "required-out-argument-added: demo::keep"
    assert properties == {"file": PATH, "line": "2", "col": "81", "endColumn": "92", "title": title}
    assert "%0A@team" in unquote(commands[1][2])
    assert Path("../summary.md").read_text().startswith("earlier\n## bccheck failed")


def test_githubs_limits(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    write({"b.txt": "d::f() -> ()"})
    out = cli("check", "torch@2.13", "b.txt", "--format", "github").out
    assert len(re.findall("(?m)^::error ", out)) == 10
    assert "::notice title=bccheck::4456 more findings" in out
    assert 2**19 < os.path.getsize("summary.md") <= 2**20


@pytest.mark.parametrize("command", ["check", "diff"])
def test_markdown(rendered, command):
    html = MarkdownIt().render(rendered("markdown", command))
    ours = {"h2", "h3", "h4", "ul", "li", "p", "strong", "code", "pre"}
    assert set(re.findall(r"<(\w+)", html)) <= ours
    assert "@team" not in re.sub(r"(?s)<code.*?</code>", "", html)


def test_release_notes_are_grouped_by_namespace_and_kind(cli):
    write({"a.txt": ["b::f(int a) -> ()", "a::g(int a) -> ()"]})
    write({"b.txt": ["b::f(int b) -> ()", "a::g(int a=1) -> ()", "a::h() -> ()"]})
    headings = re.findall("(?m)^###+ (.*)", cli("diff", "a.txt", "b.txt", "--format=markdown").out)
    assert headings == ["`a`", "Harmless", "Added", "`b`", "Breaking"]
    assert "a: added (1)\n  + a::h() -> ()\n" in cli("diff", "a.txt", "b.txt").out


def test_sarif(rendered):
    (run,) = Sarif.model_validate_json(rendered("sarif")).runs
    assert [r.level.value for r in run.results] == ["error", "error", "warning", "note"]
    assert {r.rule_id for r in run.results} <= {rule.id for rule in run.tool.driver.rules}
    place = run.results[1].locations[0].physical_location
    assert (unquote(place.artifact_location.uri), place.region.start_line) == (PATH, 2)
    assert not re.search(r"(?<!\\)\]\(", run.results[1].message.text)


def test_gitlab(rendered):
    issues = json.loads(rendered("gitlab"))
    assert [issue["severity"] for issue in issues] == ["critical", "critical", "minor", "info"]
    assert len({issue["fingerprint"] for issue in issues}) == 4
    assert issues[0]["location"] == {"path": PATH, "lines": {"begin": 3}}


def outcomes(xml):
    (suite,) = JUnitXml.fromstring(xml.encode())
    return [[type(result) for result in case.result] for case in suite]


def test_junit(rendered):
    assert outcomes(rendered("junit")) == [[Failure], [Failure], [], [Skipped], [Skipped]]


def test_junit_tells_of_bad_input(cli):
    assert cli("check", "no.txt", "no.txt", "-o", "junit=r.xml").code == 2
    assert outcomes(Path("r.xml").read_text()) == [[Error]]


def test_a_clean_run_in_several_formats(cli):
    outputs = [f"--output={name}={name}" for name in ("sarif", "gitlab", "junit")]
    result = cli("check", "torch@2.13", "torch@2.13.0", *outputs)
    assert result == (0, "0 broken, 0 allowed, 0 added; 4,466 schemas compared\n", "")
    assert json.loads(Path("sarif").read_text())["runs"][0]["results"] == []
    assert json.loads(Path("gitlab").read_text()) == []
    assert outcomes(Path("junit").read_text()) == [[]]


def test_silent_breaks_come_first_and_many_removals_are_grouped(cli):
    write({"a.txt": ["z::f(int a=1) -> ()", *(f"d::g{n}() -> ()" for n in range(100))]})
    write({"b.txt": "z::f(int a=2) -> ()"})
    assert re.findall("(?m)^error.*", cli("check", "a.txt", "b.txt").out) == [
        "error[default-changed] z::f (silent: wrong results with no error)",
        "error[operator-removed] 100 schemas in d",
    ]


@pytest.mark.parametrize("format", ["gitlab", "sarif"])
def test_fingerprints_differ_and_survive_moved_lines(cli, format):
    def prints(blank):
        calls = "import torch\n" + "torch.ops.demo.scan()\ntorch.library.define(x, y)\n" * 2
        write({"ops.cpp": blank + library("scan(Tensor x) -> Tensor")})
        write({"a.py": blank + calls, "b.py": blank + calls})
        return re.findall(r'"[0-9a-f]{32}"', cli("lint", ".", "--format", format).out)

    assert len(set(prints(""))) == 8
    assert prints("") == prints("\n\n")
