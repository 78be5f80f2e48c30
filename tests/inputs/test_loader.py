"""Each spelling of an input, to its snapshot."""

import io
import os
import sys
import zipfile
from contextlib import ExitStack

import pytest

from bccheck.common import cache_files
from bccheck.common.errors import BccheckError
from bccheck.index.run import Index
from bccheck.inputs.loader import Loader, is_archive, is_stream, nearest_file, revision_of
from bccheck.model.snapshot import Order
from bccheck.readers import native_yaml
from bccheck.readers.options import BuildMacro, SourceOptions
from tests.helpers import commit, library, write

PYTHON = 'import torch\ntorch.library.define("demo::p", "() -> ()")\n'
TREE = {
    "src/ops.cpp": library("c() -> ()"),
    "src/ops.py": PYTHON,
    "src/ops.yaml": "- func: demo::y(Tensor x) -> ()\n",
    "src/ops.txt": "demo::t() -> ()\n",
}


@pytest.fixture
def load():
    with ExitStack() as resources:

        def loaded(spelling, buffers=(), with_uses=False, **options):
            loader = Loader(Index, resources, buffers=dict(buffers))
            return loader.load(spelling, SourceOptions(**options), with_uses=with_uses)

        yield loaded


def places(snapshot):
    return [f"{each.name.name} {each.location}" for each in snapshot.declarations]


def archive(name, files):
    with zipfile.ZipFile(name, "w") as file:
        for path, content in files.items():
            file.writestr(path, content)


def test_paths_and_revisions(load, repository):
    archive("a.zip", {"ops.py": PYTHON})
    commit(TREE)
    lone = {
        "src/ops.cpp": "c src/ops.cpp:2",
        "src/ops.py": "p src/ops.py:2",
        "src/ops.yaml": "y src/ops.yaml:1",
        "src/ops.txt": "t src/ops.txt:1",
    }
    for prefix in "", "HEAD:":
        for path, place in lone.items():
            found = load(prefix + path)
            assert (found.name, places(found)) == (prefix + path, [place])
            assert found.is_source == (path != "src/ops.txt")
            assert found.text_of(path) == (TREE[path] if found.is_source else "")
            assert found.text_of("src/absent.py") == ""
            assert not found.is_source or found.declarations[0].site.file == ""
        for folder in "src", ".":
            found = load(prefix + folder)
            assert (found.name, places(found)) == (prefix + folder, list(lone.values())[:3])
        assert places(load(prefix + "a.zip")) == [f"p {prefix}a.zip/ops.py:2"]
    os.chdir("src")
    for spelling in "HEAD:./ops.py", "HEAD:../src/ops.py", "HEAD:src/ops.py":
        assert places(load(spelling)) == ["p src/ops.py:2"]


def test_what_names_no_input(load, repository):
    commit({"empty.txt": " \n"})
    hint = "for the revision, write `main:PATH`, or use --base and --head"
    errors = {
        "main": f"main: no such file or directory; {hint}",
        "empty.tx": "empty.tx: no such file or directory; did you mean `empty.txt`?",
        "empty.txt": "empty.txt: is empty, so it holds no schemas",
        "main:empty.txt": "main:empty.txt: is empty, so it holds no schemas",
        "main:src": "main:src: `main` has no file or folder `src`",
        "main:a.zip": "main:a.zip: that revision has no such file",
    }
    for spelling, message in errors.items():
        with pytest.raises(BccheckError) as raised:
            load(spelling)
        assert str(raised.value) == message


def test_a_revision_outside_a_repository(load):
    with pytest.raises(BccheckError, match=r"^main:a: no such file, and as REV:PATH: \w"):
        load("main:a")


def test_kinds_of_spelling():
    write({"a:b.zip": "", "A.TGZ": "", "folder.zip/a": ""})
    os.mkfifo("pipe")
    spellings = ["-", "/dev/fd/63", "pipe", "a:b.zip", "A.TGZ", "v1:a.whl", "folder.zip", "x.zip"]
    assert list(filter(is_stream, spellings)) == spellings[:3]
    assert list(filter(is_archive, spellings)) == spellings[3:6]
    assert list(map(revision_of, ["v:a:b", "a:b.zip", ":a", "a"])) == ["v", "", "", ""]


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("src/ops.cpp", "c:2"),
        ("src/ops.py", "p:2"),
        ("src/ops.yaml", "y:1"),
        ("src/ops.txt", "t:1"),
    ],
)
def test_standard_input_is_known_by_its_text_and_read_once(monkeypatch, path, place):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TREE[path].encode())))
    loader = Loader(Index, ExitStack())
    found = loader.load("-", SourceOptions())
    assert (found.name, places(found)) == ("<stdin>", [place.replace(":", " <stdin>:")])
    with pytest.raises(BccheckError) as raised:
        loader.load("-", SourceOptions())
    assert str(raised.value) == "standard input (`-`) is closed, or stands for more than one input"


@pytest.mark.parametrize(
    ("name", "is_source"), [("a.txt", False), ("a.log.gz", False), ("a", True)]
)
def test_a_log_that_quotes_source_is_still_a_dump(load, name, is_source):
    write({name: PYTHON})
    assert load(name).is_source == is_source


def test_a_bundled_release(load):
    found = load("torch@2.8.0")
    assert (found.name, found.release, found.torch_version) == ("torch@2.8", "2.8", "2.8")
    assert (found.order, found.declarations[1].location) == (Order.LOST, ("torch@2.8", 2))


@pytest.mark.parametrize("spelling", ["src", "src/ops.py", "src/ops.cpp"])
def test_unsaved_buffers_stand_in_for_their_files(load, spelling):
    write({"src/ops.py": PYTHON, "src/ops.cpp": '#include "ops.h"\n' + library("c() -> ()")})
    write({"src/ops.h": ""})
    edits = {"src/ops.py": PYTHON.replace("demo", "new"), "src/ops.h": "#define demo new\n"}
    buffers = {os.path.realpath(path): text.encode() for path, text in edits.items()}
    assert {each.name.namespace for each in load(spelling, buffers).declarations} == {"new"}


def test_a_macro_for_some_paths_reaches_a_lone_file_by_its_spelling(load):
    write(TREE)
    found = load("src/ops.cpp", macros=(BuildMacro("demo", "acme", "src"),))
    assert [each.text for each in found.declarations] == ["acme::c() -> ()"]


def test_a_lone_file_that_cannot_be_read_is_an_unknown_that_changes_with_it(load):
    sources = set()
    for text in "- func: [\n", "- func: [[\n":
        write({"src/a.yaml": text})
        (unknown,) = load("src/a.yaml").unknowns
        assert (unknown.location.path, unknown.is_whole_file) == ("src/a.yaml", True)
        sources.add(unknown.source)
    assert len(sources) == 2


def test_the_entries_of_a_lone_file_are_parsed_once_across_runs(load, monkeypatch, tmp_path):
    monkeypatch.setattr(cache_files, "_directory", str(tmp_path / "cache"))
    entries, read = [], native_yaml._lone_entry
    monkeypatch.setattr(native_yaml, "_lone_entry", lambda text: entries.append(text) or read(text))

    def parsed(names):
        entries.clear()
        write({"a.yaml": [f"- func: {name}(Tensor x) -> ()" for name in names]})
        assert [each.name.name for each in load("a.yaml").declarations] == names
        cache_files.save_pending()
        return len(entries)

    many = [f"op{number}" for number in range(101)]
    assert [parsed(many[1:]), parsed(many), parsed(["new", *many])] == [100, 101, 1]


def test_only_a_package_has_its_compiled_libraries_listed(load):
    write({".git/HEAD": "", "pkg/ops.py": PYTHON, "pkg/_C.so": "", "other/_D.so": ""})
    assert not load("pkg").unknowns
    (unknown,) = load("pkg", lists_compiled=True).unknowns
    assert unknown.location == ("pkg/_C.so", 1) and "more" not in unknown.reason


def test_a_wheel_is_read_whole_and_tells_pytorchs_version(load):
    files = {"torch/tests/ops.py": PYTHON, "torch-2.6.0.dist-info/METADATA": "", "torch/a.so": ""}
    archive("A.WHL", files)
    archive("a.zip", files)
    wheel, other = load("A.WHL"), load("a.zip")
    assert (wheel.is_wheel, wheel.torch_version) == (True, "2.6.0")
    assert places(wheel) == ["p A.WHL/torch/tests/ops.py:2"]
    assert [each.location.path for each in wheel.unknowns] == ["A.WHL/torch/a.so"]
    assert (other.is_wheel, places(other)) == (False, [])


@pytest.mark.parametrize(
    ("spelling", "options", "names"),
    [
        (".", {}, "ab"),
        (".", {"sources": ("lib/tests", "../outside")}, "abt"),
        (".", {"sources": ("lib/tests",), "is_project": True}, "t"),
        (".", {"sources": (".",), "is_project": True}, "ab"),
        ("lib", {"sources": ("lib/tests", "app")}, "bt"),
        ("lib", {"sources": ("tests",), "is_project": True}, "t"),
        (".", {"exclude": ("app",)}, "b"),
    ],
)
def test_sources_are_from_the_configs_folder(load, repository, spelling, options, names):
    files = {"app/a.cpp": "a", "lib/b.cpp": "b", "lib/tests/t.cpp": "t"}
    write({path: library(f"{name}() -> ()") for path, name in files.items()})
    assert "".join(each.name.name for each in load(spelling, **options).declarations) == names


@pytest.mark.parametrize("is_project", [False, True])
def test_a_skipped_folder_under_uses_in_is_read_for_uses_alone(load, is_project):
    call = "import torch\ntorch.ops.demo.c()\n"
    write({"ops.cpp": library("c() -> ()"), "a.py": call, "tests/b.py": call + PYTHON})
    uses_in = ("tests",) if is_project else ("tests", "absent")
    found = load(".", with_uses=True, uses_in=uses_in, is_project=is_project)
    assert (places(found), places(found.elsewhere)) == (["c ops.cpp:2"], ["p tests/b.py:4"])
    assert "tests/b.py" in {use.location.path for use in found.with_uses(None).uses}


def test_the_nearest_file_of_a_name(repository):
    archive("with.zip", {"conf": "zipped", "ops.py": ""})
    archive("without.zip", {"ops.py": ""})
    commit({"conf": "top", "a/conf": "near", "a/b/ops.py": "", "c/ops.py": "", "c/ops.txt": ""})
    found = {
        "a": ("a/conf", b"near"),
        "a/b/ops.py": ("a/conf", b"near"),
        "c": ("conf", b"top"),
        "HEAD:a/b": ("HEAD:a/conf", b"near"),
        "HEAD:c/ops.py": ("HEAD:conf", b"top"),
        "with.zip": ("with.zip/conf", b"zipped"),
    }
    found |= dict.fromkeys(["without.zip", "c/ops.txt", "-", "torch@2.8"])
    assert {spelling: nearest_file("conf", spelling) for spelling in found} == found
    assert nearest_file("other", "a") is nearest_file("other", "HEAD:a") is None
