"""A reading, and the record of all that it rests on."""

import pickle

import pytest

from bccheck.common import limits
from bccheck.index.tree_files import RecordingProject, TreeFiles, Visible, mark_of, name_key
from bccheck.model.facts import Export, Exports, Reading, Unknown
from bccheck.model.location import Location
from bccheck.readers.options import BuildMacro, SourceOptions
from bccheck.readers.project import SourceFile, Unparsable
from tests.helpers import library
from tests.index.scans import HELPER, PLAIN, MemoryTree

NOTHING = Visible({}, {})
DAMAGED = "x".encode("utf-16")[:-1] + b"\xd8"


def files_of(contents, options=PLAIN):
    return TreeFiles(MemoryTree(contents), options, list(contents))


def stored(read, key):
    return pickle.loads(dict(read.blobs)[key])


def test_a_file_without_facts_stores_nothing():
    files = files_of({"a.py": "x = 1"})
    entry, blobs, probed = files.read("a.py", NOTHING)
    assert entry[:6] == ("", "", "", "", "", frozenset())
    assert (entry.depends, entry.declared, entry.used) == (mark_of("a.py"), "", "")
    assert (blobs, probed, files.last_definitions) == ([], {"a.py": files.stamps["a.py"]}, {})


def test_definitions_uses_and_names_are_stored_apart():
    source = (
        f"{HELPER}add('d::f')\ntorch.ops.e.g()\n"
        "torch.library.impl('e::k', 'cpu', lambda: 1)\nTABLE = ['aten::abs']"
    )
    files = files_of({"a.py": source}, SourceOptions(reads_names=True))
    read = files.read("a.py", NOTHING)
    entry, definitions = read.entry, stored(read, read.entry.definitions)
    assert [each.text for each in definitions.declarations] == ["d::f() -> int"]
    assert (definitions.kernels, definitions.calls, definitions.names) == ((), (), ())
    assert (definitions.exports, definitions.looked_up) == (frozenset(), frozenset())
    assert files.last_definitions == {entry.definitions: definitions}
    assert [use.op for use in stored(read, entry.uses)] == ["e::k", "e::g"]
    assert [use.op for use in stored(read, entry.names)] == ["aten::abs"]
    assert entry.exports == {Export("add")}
    assert sorted(entry.used.split(" ")) == ["e", "g", "k"]


@pytest.mark.parametrize(
    ("path", "source", "declared"),
    [
        ("a.cpp", library("f() -> int"), {"demo:"}),
        ("a.cpp", library("f() -> int", "g() -> int", namespace="aten"), {"aten:f", "aten:g"}),
        ("a.cpp", library("f() -> int", namespace="SOME_MACRO"), {":f"}),
        ("a.cpp", 'TORCH_LIBRARY_FRAGMENT(demo, m) { m.def("f", &gone); }', {"demo:"}),
        ("a.cpp", "TORCH_LIBRARY(demo, m) {}", {"demo:"}),
        ("a.cpp", "TORCH_LIBRARY_FRAGMENT(demo, m) { add(m); }", {"demo:"}),
        ("a.cpp", "TORCH_LIBRARY_FRAGMENT(aten, m) { add(m); }", set()),
        ("a.cpp", "TORCH_LIBRARY_IMPL(demo, CPU, m) { add(m); }", set()),
        ("a.py", "import torch\ndef f(): torch.library.define('demo::f', '() -> int')", {"demo:"}),
    ],
)
def test_the_packets_that_a_file_declares(path, source, declared):
    assert set(files_of({path: source}).read(path, NOTHING).entry.declared.split()) == declared


@pytest.mark.parametrize(
    ("source", "files_read"),
    [
        (library("f() -> int"), ("a.cpp", "b.h")),
        ("TORCH_LIBRARY(demo, m) { add(m); }", ("a.cpp", "b.h")),
        ("TORCH_LIBRARY(demo, m) {}", ()),
    ],
)
def test_the_files_that_a_declaration_was_read_from(source, files_read):
    read = files_of({"a.cpp": f'#include "b.h"\n{source}', "b.h": ""}).read("a.cpp", NOTHING)
    assert stored(read, read.entry.definitions).files_read == files_read


def test_a_path_is_reported_as_probed_only_once():
    source = '#include "b.h"\n#include "gone.h"\n' + library("f() -> int")
    files = files_of({"a.cpp": source, "c.cpp": source, "b.h": ""})
    first, second = (files.read(path, NOTHING) for path in ("a.cpp", "c.cpp"))
    assert (first.probed["b.h"], first.probed["gone.h"]) == (files.stamps["b.h"], "")
    assert list(second.probed) == ["c.cpp"]
    for key in "c.cpp", "b.h", "*/b.h", "*/gone.h":
        assert mark_of(key) in second.entry.depends


def test_an_unreadable_file_is_one_unknown_that_changes_with_it():
    def unknown(source):
        (found,) = files_of({"a.py": source}).read_aside("a.py", NOTHING).unknowns
        return found

    first, other = unknown(f"{HELPER}(\n"), unknown(f"{HELPER}[\n")
    assert first == Unknown(
        Location("a.py", 4), first.reason, "", "a.py", first.source, is_whole_file=True
    )
    assert "never closed" in first.reason
    assert first.source != other.source


def test_a_file_that_cannot_be_decoded_is_found_and_then_says_why():
    files = files_of({"a.cpp": DAMAGED})
    assert files.terms_in("a.cpp") == ("<declares>", "")
    (unknown,) = files.read_aside("a.cpp", NOTHING).unknowns
    assert unknown.reason == "the UTF-16 or UTF-32 text is damaged or cut off"


def test_a_file_that_is_gone_is_empty():
    files = files_of({})
    assert (files.text_of("a.py"), files.terms_in("a.py")[0].split()) == ("", [])
    assert files.stamps["a.py"] == ""


@pytest.mark.parametrize(
    ("path", "spare", "reasons"),
    [
        ("a.py", 0, []),
        ("a.py", 1, ["the file is larger than the limit of 1 MiB"]),
        ("a.yaml", 1, []),
    ],
)
def test_the_limit_on_code(monkeypatch, path, spare, reasons):
    monkeypatch.setattr(limits, "CODE_BYTES", 2**20)
    reading = files_of({path: "#" * (2**20 + spare)}).read_aside(path, NOTHING)
    assert [each.reason for each in reading.unknowns] == reasons


def test_a_reader_gets_the_macros_of_its_file():
    options = SourceOptions((BuildMacro("NS", "one", "x"), BuildMacro("NS", "two", "y")))
    files = files_of({"x/a.cpp": library("f() -> int", namespace="NS")}, options)
    assert files.read_aside("x/a.cpp", NOTHING).declarations[0].text == "one::f() -> int"


@pytest.mark.parametrize("reads_names", [False, True])
def test_names_in_cpp_are_read_only_if_they_are_asked_for(reads_names):
    options = SourceOptions(reads_names=reads_names)
    files = files_of({"a.cpp": 'auto s = "aten::abs(Tensor x) -> Tensor";'}, options)
    assert len(files.read_aside("a.cpp", NOTHING).names) == reads_names
    assert ("<names>" in files.terms_in("a.cpp")[0]) == reads_names


def test_a_list_of_words_in_a_tree_is_nobodys_list_of_operators():
    assert files_of({"a.yaml": "- abs"}).read_aside("a.yaml", NOTHING) == Reading()


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("a.h", "*/a.h"),
        ("x/y/a.py", "*/a.py"),
        ("w/x/y/__init__.py", "*/y/__init__.py"),
        ("__init__.py", "*/__init__.py"),
    ],
)
def test_the_name_by_which_a_file_is_sought(path, key):
    assert name_key(path) == key


def test_a_file_behind_a_linked_folder_has_its_real_path_and_a_stamp_that_says_so():
    files = files_of({"real/a.h": "text", "link/a.h": "text", "other/a.h": "text"})
    files.tree.real_path = lambda path: path.replace("link/", "real/")
    project = RecordingProject(files, "b.cpp", NOTHING)
    assert project.open("link/a.h") == SourceFile("real/a.h", "text")
    assert files.stamps["link/a.h"].startswith(files.stamps["real/a.h"])
    assert files.stamps["link/a.h"] != files.stamps["real/a.h"] == files.stamps["other/a.h"]
    assert files.stamps["link/gone.h"] == ""


def test_a_project_records_what_it_found_and_sought():
    files = files_of({"a.cpp": "", "x/b.h": "b", "x/c.h": "c", "y/c.h": "c", "notes.txt": ""})
    project = RecordingProject(files, "a.cpp", NOTHING)
    assert project.open("x/b.h") is project.open("x/b.h")
    assert project.open("gone.h") is project.open("notes.txt") is None
    assert project.files_named("c.h") == ["x/c.h", "y/c.h"]
    assert project.files_named("d.h") == project.files_named("notes.txt") == []
    assert project.found == {"a.cpp", "x/b.h"}
    assert project.sought == {"*/b.h", "*/gone.h", "*/c.h", "*/d.h"}
    assert project.probed == {path: files.stamps[path] for path in ("a.cpp", "x/b.h", "gone.h")}


def test_a_reading_rests_on_a_header_that_is_too_large(monkeypatch):
    monkeypatch.setattr(limits, "CODE_BYTES", 3)
    project = RecordingProject(files_of({"b.h": "long"}), "a.cpp", NOTHING)
    project.open("gone.h")
    with pytest.raises(Unparsable):
        project.remembered("key", lambda: project.open("b.h"))
    assert (project.found, project.sought) == ({"a.cpp", "b.h"}, {"*/b.h", "*/gone.h"})


def test_what_is_remembered_is_found_once_and_each_reading_rests_on_it():
    files = files_of({"b.h": "text", "c.h": ""})
    first, second = (RecordingProject(files, path, NOTHING) for path in ("a.cpp", "z.cpp"))
    first.open("c.h")
    second.open("gone.h")
    assert first.remembered("key", lambda: first.open("b.h").text) == "text"
    assert second.remembered("key", pytest.fail) == "text"
    assert (first.found, first.sought) == ({"a.cpp", "b.h", "c.h"}, {"*/b.h", "*/c.h"})
    assert (second.found, second.sought) == ({"z.cpp", "b.h"}, {"*/b.h", "*/gone.h"})


def test_the_pieces_of_a_files_last_version_are_not_read_again():
    files = files_of({})
    old = RecordingProject(files, "a.yaml", NOTHING)
    assert [old.piece(text, str.upper) for text in ("a", "b\udc80")] == ["A", "B\udc80"]
    assert old.piece("a", pytest.fail) == "A"
    files.pieces_of = {"a.yaml": old.pieces}.get
    new = RecordingProject(files, "a.yaml", NOTHING)
    assert (new.piece("a", pytest.fail), new.piece("c", str.upper)) == ("A", "C")
    assert list(new.pieces.values()) == ["A", "C"]


def test_a_file_sees_the_exports_of_others_and_its_importers_see_its_own_too():
    seen = {"a.py": frozenset({Export("add"), Export("run", ("d", "f"))})}
    visible = pickle.loads(pickle.dumps(Visible(seen, {"a.py": frozenset({Export("own")})})))
    itself, importer = (RecordingProject(files_of({}), path, visible) for path in ("a.py", "b.py"))
    assert itself.exports_named_in("a.py") == Exports({"add"}, {"run"})
    assert importer.exports_named_in("a.py") == Exports({"add", "own"}, {"run"})
    assert importer.exports_named_in("b.py") == Exports()
    assert importer.asked == {"a.py": visible.named_in("a.py", "b.py")[1], "b.py": ""}


def test_the_digest_of_what_a_file_sees_tells_helpers_from_aliases():
    exports = [Export("a"), Export("b"), Export("a", ()), Export("b", ())]
    digests = {Visible({"a.py": frozenset({e})}, {}).named_in("a.py", "a.py")[1] for e in exports}
    assert len(digests) == 4
