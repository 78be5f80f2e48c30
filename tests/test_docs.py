"""Runs the manual: a block with a title is a file, and a `console` block a shell session."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import bccheck
from tests.helpers import DATA, ROOT, fake_torch, fences, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSIONS = [page for page in PAGES if "```console" in page.read_text()]


def pattern_of(shown):
    """A line that is only `...` stands for any lines, and elsewhere `...` for any text."""
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    )
    return "".join(lines)


@pytest.mark.usefixtures("on_path")
@pytest.mark.parametrize("page", SESSIONS, ids=lambda page: page.name)
def test_commands_print_what_the_page_shows(page, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", fake_torch(["aten::relu(Tensor self) -> Tensor"]))
    shutil.copytree(DATA / "models", "models")
    for info, content in fences(page):
        if "title=" in info:
            write({info.partition("title=")[2]: content})
        for step in re.split(r"(?m)^\$ ", content)[1:] if info == "console" else ():
            command, _, shown = step.partition("\n")
            printed = subprocess.run(["bash", "-c", f"({command}) 2>&1"], stdout=subprocess.PIPE)
            text = printed.stdout.decode()
            assert re.fullmatch(pattern_of(shown), text), f"$ {command}\n{text}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_stands_in_a_block_that_is_not_run(page):
    unrun = (content for info, content in fences(page) if info != "console")
    assert not any(re.search(r"(?m)^(\$ )?bccheck ", content) for content in unrun)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    inlines = (c for t in MarkdownIt().parse(page.read_text()) for c in t.children or ())
    for target in filter(None, (t.attrGet("href") or t.attrGet("src") for t in inlines)):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
        assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_rule_reference_is_up_to_date(cli):
    written = (ROOT / "docs" / "rules.md").read_text()
    assert written == cli("explain", "--format", "markdown").out, "run `make docs`"


def test_every_public_name_is_documented():
    page = Path(ROOT, "docs", "api.md").read_text()
    assert [name for name in bccheck.__all__ if f"`{name}" not in page] == []
