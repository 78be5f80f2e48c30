"""How fixes reach the files, and what the run then says."""

import os
from pathlib import Path

import pytest

import bccheck
from bccheck.commands import fixing
from tests.helpers import commit, git, library, write

FAKE = 'import torch\n@torch.library.register_fake("demo::f")\ndef fake(x, n={}): return x + 1\n'
WRONG, RIGHT = FAKE.format(2), FAKE.format(1)
SCHEMA = library("f(Tensor x, int n=1) -> Tensor")


@pytest.fixture
def wrong():
    others = "".join(WRONG.replace("def fake", f"def {name}") for name in ("one", "two"))
    write({"o.cpp": SCHEMA, "a.py": WRONG, "sub/b.py": others})


def test_a_report_keeps_the_files_that_it_has_edits_for(wrong):
    files = bccheck.lint(".").presentation.files
    assert files == {path: Path(path).read_bytes() for path in ("a.py", "sub/b.py")}


def test_what_is_fixed_is_counted_and_what_is_noted_is_said_once(cli, wrong):
    write({"tests/t.cpp": SCHEMA})
    result = cli("lint", ".", "--fix", "--format", "json")
    assert (result.found, result.json["notes"]) == ([], ["fixed 3 findings in 2 files"])
    assert result.err == "note: .: skipped 1 path (1 test)\n"
    assert Path("a.py").read_text() == RIGHT
    assert cli("lint", ".", "--fix", "--format", "json").json["notes"] == []


def test_the_whole_patch(cli):
    write({"o.cpp": SCHEMA, "sub/b.py": WRONG.rstrip()})
    before, after = (each.splitlines()[-1] for each in (WRONG, RIGHT))
    assert cli("lint", ".", "--diff").out.splitlines() == [
        *("--- a/sub/b.py", "+++ b/sub/b.py", "@@ -1,3 +1,3 @@"),
        *(f" {line}" for line in WRONG.splitlines()[:2]),
        *(
            f"-{before}",
            "\\ No newline at end of file",
            f"+{after}",
            "\\ No newline at end of file",
        ),
    ]


@pytest.mark.parametrize("reason", ["it is read-only", "it changed since it was read"])
def test_either_every_file_is_written_or_none(cli, wrong, monkeypatch, reason):
    def write_fixes(*arguments, real=fixing.write_fixes):
        if "changed" in reason:
            os.remove("sub/b.py")
        return real(*arguments)

    monkeypatch.setattr(fixing, "write_fixes", write_fixes)
    monkeypatch.setattr(os, "access", lambda path, mode: not path.endswith("b.py"))
    result = cli("lint", ".", "--fix", "--format", "json")
    assert result.err == f"warning: sub/b.py: nothing is fixed, since {reason}\n"
    assert (len(result.found), Path("a.py").read_text()) == (3, WRONG)


def test_what_is_staged_keeps_its_findings_but_offers_no_more_edits(cli, repository):
    commit({"o.cpp": SCHEMA})
    write({"a.py": WRONG})
    git("add", "-A")
    check = "check", "--staged", "--base", "HEAD", "--format", "json"
    (offered,) = cli(*check).json["findings"]
    result = cli(*check, "--fix").json
    assert result["notes"] == [
        "fixed 1 finding in 1 file of the work tree; `git add` them, and run again"
    ]
    assert offered["edits"] and offered["edits_are_safe"]
    assert result["findings"] == [offered | {"edits": [], "edits_are_safe": False}]
    assert Path("a.py").read_text() == RIGHT
