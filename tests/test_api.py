import json
from datetime import datetime
from pathlib import Path

import pytest

import bccheck
from tests.helpers import write


def test_check_gives_what_the_command_gives(report):
    write({"list.yaml": "allow: [{op: aten::qr, reason: r, until: 2020-01-02}]"})
    sides = "torch@2.13", "torch@2.14"
    result = bccheck.check(*sides, allowlist=Path("list.yaml"), today=datetime(2020, 1, 1, 12))
    assert (result.ok, result.summary.broken, result.summary.allowed) == (False, 6, 2)
    expected = report(*sides, "--allowlist", "list.yaml", "--today", "2020-01-01").json
    assert json.loads(bccheck.render(result, "json")) == expected


def test_filters_and_the_changelog():
    write({"a.txt": ["a::f() -> ()", "b::f() -> ()"], "b.txt": ["a::f() -> ()", "a::g() -> ()"]})
    result = bccheck.check("a.txt", "b.txt", namespaces=["a"], changelog=True)
    assert (result.ok, [finding.op for finding in result.findings]) == (True, ["a::g"])
    write({"uses.txt": "a::f"})
    assert bccheck.check("a.txt", "b.txt", used_by=["uses.txt"]).ok


@pytest.mark.parametrize("options", [{"profile": "lax"}, {"forward": True}, {"allowlist": "no"}])
def test_bad_arguments_raise_the_one_error(options):
    with pytest.raises(bccheck.BccheckError, match=f"{next(iter(options.values()))}"):
        bccheck.check("torch@2.8", "torch@2.8", **options)
