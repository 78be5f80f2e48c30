"""What `bccheck explain` prints, for a catalogue with one rule of each kind."""

import pytest

from bccheck.reports import rule_reference
from bccheck.rules.catalogue import RULES
from bccheck.rules.registry import Scope, Severity

CHANGE = RULES["argument-renamed"]._replace(
    id="change",
    severity=Severity.MISSED,
    breaks=("callers", "saved"),
    silent=True,
    summary="It changed.",
    explanation="That hurts.",
    fix="undo it",
    old=("kept", "gone"),
    new=("kept", "fresh"),
)
QUIET = CHANGE._replace(id="new", severity=Severity.FORWARD, breaks=(), silent=False)
LINT = CHANGE._replace(id="lint", scope=Scope.LINT, needs_compile=True, old=())
USES = CHANGE._replace(
    id="uses",
    scope=Scope.USES,
    severity=Severity.INVALID,
    old=("f(x, step)", "end"),
    new=("f(x, steps)", "end"),
)


@pytest.fixture
def catalogue(monkeypatch):
    rules = {rule.id: rule for rule in (CHANGE, QUIET, LINT, USES)}
    monkeypatch.setattr(rule_reference, "RULES", rules)


def test_the_list(cli, catalogue):
    assert cli("explain").out.split("\n") == [
        "rule    standard  torch     strict",
        "change  error     warning   error     It changed.",
        "new     --forward --forward --forward It changed.",
        "lint    --compile --compile --compile It changed.",
        "uses    error     error     error     It changed.",
        "",
    ]


def test_the_manual(cli, catalogue):
    def section(name, example):
        return f"## {name}\n\nIt changed. That hurts.\n\n```diff\n{example}\n```\n\nFix: undo it.\n"

    assert cli("explain", "--format", "markdown").out.partition("|---|---|---|\n")[2] == "\n".join(
        [
            "| [change](#change) | error/warning/error | callers, saved (can be silent) |",
            "| [new](#new) | --forward | nobody |",
            "| [lint](#lint) | --compile | (lint) |",
            "| [uses](#uses) | error | uses in the tree |",
            "",
            section("change", "- gone\n  kept\n+ fresh"),
            section("new", "- gone\n  kept\n+ fresh"),
            section("lint", "  kept\n  fresh"),
            section("uses", "- f(x, step)\n+ f(x, steps)\n  end"),
        ]
    )


def test_one_rule():
    assert rule_reference.rule_as_text(CHANGE).split("\n\n") == [
        "change: It changed.",
        "That hurts.",
        "Breaks: callers, saved (can be silent)\n"
        "Level:  standard: error, torch: warning, strict: error",
        "Example:\n  - gone\n    kept\n  + fresh",
        "The safe way: undo it.\n",
    ]
    assert "\n\nReported by `bccheck lint`\nLevel: " in rule_reference.rule_as_text(LINT)


@pytest.mark.parametrize(
    ("show", "width", "before_explanation", "before_fix"),
    [
        (rule_reference.rule_as_text, 88, "", "The safe way: "),
        (rule_reference.rule_as_markdown, 100, "It changed. ", "Fix: "),
    ],
)
@pytest.mark.parametrize(("excess", "gap"), [(0, " "), (1, "\n")])
def test_paragraphs_are_filled_but_not_broken_at_hyphens(
    show, width, before_explanation, before_fix, excess, gap
):
    def text(before):
        return "x" * (width + excess - len(before) - len(" one-two.")) + " one-two"

    shown = show(CHANGE._replace(explanation=text(before_explanation) + ".", fix=text(before_fix)))
    assert shown.count(f"x{gap}one-two.\n") == 2


def test_the_command_shows_the_rule_that_it_is_given(cli):
    rule = RULES["default-changed"]
    assert cli("explain", rule.id) == (0, rule_reference.rule_as_text(rule), "")
    assert cli("explain", rule.id, "--format=markdown").out == rule_reference.rule_as_markdown(rule)
