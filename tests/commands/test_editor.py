"""A project as an editor has it."""

import os

import pytest

from bccheck import BccheckError
from bccheck.commands import editor as module
from bccheck.commands.editor import Editor
from bccheck.workspace import Options, Workspace
from tests.helpers import library, write

SCHEMA = library("scan(Tensor x) -> Tensor", "scan.two(int n) -> int", "other(int n) -> int")
CALL = 'import torch\nf(torch.ops.demo.scan.default(x), "demo::other", torch.ops.demo.other)\n'
WRONG = "import torch\ntorch.ops.demo.other()\n"
FAKE = 'import torch\n@torch.library.register_fake("demo::scan")\ndef fake(x): return x\n'


def real(name):
    return os.path.realpath(name)


@pytest.fixture
def workspaces():
    return []


@pytest.fixture
def editor(workspaces):
    def open_workspace():
        workspaces.append(Workspace(Options(), iter, print))
        return workspaces[-1]

    write({"src/ops.cpp": SCHEMA, "src/calls.py": CALL, "src/fakes.py": FAKE})
    made = Editor(open_workspace)
    yield made
    made.forget()


def opening(editor, files):
    for name, text in files.items():
        editor.update(real(name), text)
    editor.read(trusts_the_disk=False)
    return [(each.location.path, each.op) for each in editor.findings(with_edits=False)]


def test_a_file_that_was_never_saved_is_read(editor):
    assert opening(editor, {"src/new.py": WRONG, "../outside.py": WRONG}) == [
        ("src/new.py", "demo::other")
    ]


def test_findings_are_those_of_open_files_and_of_the_operators_that_they_declare(editor):
    assert editor.findings(with_edits=False) == []
    write(
        {
            "a.py": WRONG,
            "b.py": WRONG,
            "c.py": WRONG.replace("()", "()  # bccheck: ignore[call-mismatch]"),
        }
    )
    write({"more.cpp": library("other(int a, int a) -> int", namespace="more")})
    assert opening(editor, {"a.py": WRONG}) == [("a.py", "demo::other")]
    editor.close(real("a.py"))
    editor.close(real("never.py"))
    assert opening(editor, {}) == []
    expected = [("a.py", "demo::other"), ("b.py", "demo::other")]
    assert opening(editor, {"src/ops.cpp": SCHEMA}) == expected


def test_the_configs_sources_are_the_project(editor):
    write({"bccheck.yaml": "sources: [src/ops.cpp]", "more.cpp": ""})
    opened = {"src/calls.py": WRONG, "more.cpp": library("twice(int a, int a) -> int")}
    assert opening(editor, opened) == [("src/calls.py", "demo::other")]


def test_edits_are_made_only_if_they_are_asked_for(editor):
    opening(
        editor, {"src/fakes.py": FAKE, "src/ops.cpp": library("scan(Tensor x, int n=1) -> Tensor")}
    )
    assert [len(editor.findings(with_edits=each)[0].edits) for each in (False, True)] == [0, 1]


@pytest.mark.parametrize(
    ("name", "text", "is_read"),
    [
        ("src/calls.py", WRONG, True),
        ("src/calls.py", "\N{BYTE ORDER MARK}" + WRONG.replace("\n", "\r\n"), True),
        ("src/calls.py", f"# coding: latin-1\n{WRONG}# é\n", True),
        ("src/ops.cpp", f"// # coding: latin-1\n{SCHEMA}// é€\n", True),
        ("src/ops.cpp", f"# coding: ascii\n{SCHEMA}// é€\n", True),
        ("src/calls.py", f"# coding: latin-1\n{WRONG}# €\n", False),
        ("src/calls.py", f"# coding: unheard-of\n{WRONG}", False),
        ("src/calls.py", WRONG + "def (", False),
    ],
)
def test_a_buffer_that_cannot_be_read_keeps_its_last_good_text(editor, name, text, is_read):
    good = CALL + "# good\n" if name.endswith(".py") else SCHEMA
    opening(editor, {name: good})
    opening(editor, {name: text})
    assert [editor.has_read(real(name), each) for each in (text, good)] == [is_read, not is_read]
    assert editor.text_of("none.py") == ""


@pytest.mark.parametrize(
    ("files", "is_behind"),
    [
        ({}, False),
        ({"src/fakes.py": FAKE + "\n"}, True),
        ({"src/fakes.py": None}, True),
        ({"src/new.py": ""}, True),
        ({"src/folder/notes": ""}, True),
        ({"src/.gitignore": ""}, True),
        ({".gitignore": ""}, True),
        ({"bccheck.yaml": "version: 1"}, True),
        ({"src/calls.py": CALL + "\n"}, False),
        ({"src/.calls.py.swp": ""}, False),
    ],
)
def test_what_puts_it_behind_the_disk(editor, files, is_behind):
    write({"bccheck.yaml": ""})
    for path in ("src", "src/fakes.py", "bccheck.yaml"):
        os.utime(path, (0, 0))
    opening(editor, {"src/calls.py": CALL, "bccheck.yaml": ""})
    write(files)
    assert editor.is_behind_the_disk() == is_behind
    assert editor.read(trusts_the_disk=False) == is_behind
    assert not editor.is_behind_the_disk()


def test_a_file_whose_time_is_put_back_has_still_changed(editor):
    os.utime("src/fakes.py", (0, 0))
    opening(editor, {})
    write({"src/fakes.py": FAKE + "\n"})
    os.utime("src/fakes.py", (0, 0))
    assert editor.is_behind_the_disk()


def test_the_index_is_begun_anew_now_and_then_and_only_a_first_reading_saves_it(
    editor, workspaces, monkeypatch
):
    monkeypatch.setattr(module, "_READINGS_AN_INDEX", 2)
    assert [editor.read(trusts_the_disk=True) for _ in range(5)] == [True, False, True, False, True]
    assert [each.index.may_save for each in workspaces] == [True, False] * 3


def test_a_file_that_changes_under_a_trusting_reading_starts_it_anew(editor, monkeypatch):
    def fail_once(*arguments, **options):
        monkeypatch.setattr(module, "load_own", load_own)
        raise BccheckError("it changed")

    load_own = module.load_own
    opening(editor, {})
    for trusts_the_disk in (True, False):
        monkeypatch.setattr(module, "load_own", fail_once)
        with pytest.raises(BccheckError, match="it changed"):
            editor.read(trusts_the_disk=trusts_the_disk)
    write({"src/new.py": ""})
    assert not editor.read(trusts_the_disk=True)
    monkeypatch.setattr(module, "load_own", fail_once)
    assert editor.read(trusts_the_disk=True)


def test_what_is_declared_at_each_place(editor):
    def names_along(name, line, length):
        """A letter for each column: the start of the operator's name there."""
        found = (editor.declarations_at(real(name), line, at) for at in range(1, length + 1))
        return "".join("".join(each.name.name[0] for each in here) or " " for here in found)

    opening(editor, {"src/calls.py": CALL, "src/fakes.py": FAKE})
    line = 'f(torch.ops.demo.scan.default(x), "demo::other", torch.ops.demo.other)'
    want = "  ssssssssssssssssssssssssssss     oooooooooooo  ooooooooooooooooooooo"
    assert names_along("src/calls.py", 2, len(line)) == want
    line = '  m.def("other(int n) -> int");'
    want = "         oooooooooooooooooooo  "
    assert names_along("src/ops.cpp", 4, len(line)) == want
    assert names_along("src/fakes.py", 3, 12) == "    sssss   "
    assert names_along("src/fakes.py", 1, 12) == " " * 12


def test_a_kernel_is_found_inside_its_macro_though_no_argument_of_a_call_is(editor):
    line = 'TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("other", TORCH_FN(run)); }'
    opening(editor, {"src/ops.cpp": f"{line}\n{SCHEMA}"})
    (found,) = editor.declarations_at(real("src/ops.cpp"), 1, line.index("run") + 1)
    assert found.text == "demo::other(int n) -> int"


def test_the_uses_of_an_overload_are_found_in_files_that_are_not_open(editor):
    write({"more.py": "import torch\ntorch.ops.demo.scan.two(1)\ngetattr(torch.ops.demo, x)(1)"})
    opening(editor, {})
    for line, expected in (2, ["src/calls.py:2", "src/fakes.py:3"]), (3, ["more.py:2"]):
        declarations = editor.declarations_at(real("src/ops.cpp"), line, 12)
        assert [str(use.location) for use in editor.uses_of(declarations)] == expected
