import gzip
import io
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from bccheck.common import limits
from tests.helpers import commit, library, write

OLD, NEW = (library(f"scan(Tensor x, int {name}) -> Tensor") for name in ("step", "stride"))
RENAMED = [("argument-renamed", "demo::scan")]
PYTHON = 'import torch\ntorch.library.define("demo::py", "() -> int")\n'
FORMATS = {
    ".zip": "zip",
    ".tar": "tar",
    ".tar.gz": "gztar",
    ".tar.bz2": "bztar",
    ".tar.xz": "xztar",
}


def packed(folder, files, suffix=".tar.gz"):
    write({f"{folder}/{name}": content for name, content in files.items()})
    shutil.make_archive(folder, FORMATS[suffix], ".", folder)
    return folder + suffix


def wheel(name, files):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return name


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_archive_is_a_directory_less_its_top_folder(report, suffix):
    old = packed("acme-1.0", {"csrc/ops.cpp": OLD}, suffix)
    new = wheel("acme.whl", {"csrc/ops.cpp": NEW, "acme.dist-info/RECORD": ""})
    result = report(old, new)
    assert result.found == RENAMED
    assert result.json["findings"][0]["old_location"]["path"] == f"{old}/csrc/ops.cpp"
    assert report(old, "acme-1.0").found == []


def test_it_is_read_as_its_folder_is(cli):
    files = {
        "bccheck.yaml": "version: 1\nmacros: {NS: demo}",
        "ops.cpp": '#include "linked/name.h"\nTORCH_LIBRARY(NS, m) { m.def(NAME "() -> int"); }',
        "include/name.h": '#define NAME "kept"',
        "ops_hip.py": PYTHON,
        "tests/ops.cpp": library("skipped() -> int"),
    }
    os.mkdir("acme")
    os.symlink("include", "acme/linked")
    of_archive, of_folder = cli("dump", packed("acme", files)), cli("dump", "acme")
    assert of_archive.out == of_folder.out == "demo::kept() -> int\ndemo::py() -> int\n"
    assert of_archive.err.replace(".tar.gz", "") == of_folder.err


def test_its_gitignore_means_nothing(cli):
    name = packed("acme", {".gitignore": "made/", "made/ops.cpp": OLD})
    assert "demo::scan" in cli("dump", name).out


@pytest.mark.parametrize("side", ["acme", "acme.tar.gz"])
def test_what_sources_names_is_read_on_every_side(cli, side):
    files = {"ops.py": PYTHON, "external/ops.cpp": OLD, "tests/ops.cpp": library("toy() -> int")}
    packed("acme", files)
    write({"bccheck.yaml": "sources: [., external]"})
    assert re.findall(r"demo::(\w+)", cli("dump", side).out) == ["py", "scan"]


def test_what_only_a_wheel_reads_is_not_taken_for_removed(report):
    files = {"acme/ops.py": PYTHON, "acme/tests/ops.cpp": OLD}
    write({f"tree/src/{name}": text for name, text in files.items()})
    name = wheel("a.whl", files | {"a.dist-info/RECORD": ""})
    result = report(name, "tree")
    assert (result.code, result.json["notes"][0][:23]) == (0, "not compared: 1 schema ")
    write({"tree/src/acme/tests/ops.cpp": None})
    assert report(name, "tree").found == [("operator-removed", "demo::scan")]


@pytest.mark.parametrize(
    "damage", [lambda data: data.replace(b"step", b"stop"), lambda data: data[:-3]]
)
def test_the_checksum_at_the_end_is_checked(cli, damage):
    tar = Path(packed("acme", {"ops.cpp": OLD}, ".tar")).read_bytes()
    write({"a.tar.gz": damage(gzip.compress(tar, 0))})
    result = cli("dump", "a.tar.gz")
    assert (result.code, "not a readable archive" in result.err) == (2, True)


def test_a_header_that_was_wiped_is_not_the_end(cli):
    name = packed("acme", {"a.cpp": OLD, "b.cpp": NEW}, ".tar")
    data = Path(name).read_bytes()
    with tarfile.open(name) as archive:
        start = archive.getmembers()[-1].offset
    write({name: data[:start] + bytes(512) + data[start + 512 :]})
    result = cli("dump", name)
    assert (result.code, "data follows" in result.err) == (2, True)


def test_what_macos_adds_does_not_hide_the_top_folder(report):
    files = {"acme/tests.cpp": OLD, "__MACOSX/acme/._tests.cpp": "\0", "._acme": "\0"}
    result = report(wheel("a.zip", files), packed("acme", {"tests.cpp": NEW}))
    assert result.json["findings"][0]["old_location"]["path"] == "a.zip/tests.cpp"


def test_an_archive_may_be_at_a_revision(repository, report):
    packed("acme", {"ops.cpp": OLD})
    commit({})
    assert report("HEAD:acme.tar.gz", packed("acme", {"ops.cpp": NEW})).found == RENAMED


def test_compiled_libraries_are_unread(report):
    name = wheel("a.whl", {"a/ops.py": PYTHON, "a/_C.abi3.so": "", "a.libs/libb.so.1": ""})
    (unknown,) = report(name, name).json["unknowns"]
    assert unknown["reason"].endswith("cannot be read; there is 1 more")
    assert [report(name, name, *more).code for more in ([], ["--fail-on-unknown"])] == [0, 1]


def test_an_operator_whose_source_was_compiled_is_not_taken_for_removed(report):
    source = packed("acme", {"ops.cpp": OLD, "ops.py": PYTHON})
    result = report(source, wheel("a.whl", {"ops.py": PYTHON, "_C.so": ""}))
    assert (result.code, result.found) == (0, [("unknown-edited", "demo::scan")])
    assert report(source, wheel("b.whl", {"ops.py": PYTHON})).code == 1


@pytest.mark.parametrize("suffix", [".zip", ".tar.gz"])
def test_limits_are_on_the_members_that_are_read(cli, monkeypatch, suffix):
    monkeypatch.setattr(limits, "INPUT_BYTES", 2**20)
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2 * 2**20)
    assert cli("dump", packed("a", {"ops.cpp": OLD, "lib.so": bytes(2**23)}, suffix)).code == 0
    one = cli("dump", packed("b", {"ops.cpp": OLD + "/" * 2**20}, suffix))
    assert (one.code, "ops.cpp: larger than the limit of 1 MiB" in one.err) == (2, True)
    many = cli("dump", packed("c", {f"{n}.cpp": OLD + "/" * 2**19 for n in range(5)}, suffix))
    assert (many.code, "together: larger than the limit of 2 MiB" in many.err) == (2, True)


@pytest.mark.parametrize(
    ("suffix", "kept"), [(".zip", 0.5), (".tar.gz", 0.8), (".tar", 0.25), (".tar.xz", 0.0)]
)
def test_an_archive_that_is_cut_off_is_exit_2(cli, suffix, kept):
    name = packed("a", {f"{n}.cpp": library(f"f{n}() -> int") for n in range(40)}, suffix)
    os.truncate(name, int(os.path.getsize(name) * kept))
    result = cli("dump", name)
    assert (result.code, f"{name}: is not a readable archive: " in result.err) == (2, True)


def test_a_tar_that_ends_between_two_members_is_exit_2(cli):
    with tarfile.open("a.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        for name in ("a.cpp", "b.cpp"):
            info = tarfile.TarInfo(name)
            info.size = len(OLD)
            archive.addfile(info, io.BytesIO(OLD.encode()))
    os.truncate("a.tar", 1024)
    assert "damaged or cut off" in cli("dump", "a.tar").err


def test_a_member_outside_the_archive_is_exit_2(cli):
    result = cli("dump", wheel("a.zip", {"ops.cpp": OLD, "../.gitignore": "*"}))
    assert (result.code, "`../.gitignore` lies outside it" in result.err) == (2, True)


def test_pytorchs_wheel_gives_its_yaml_and_its_python(cli):
    files = {
        "torchgen/packaged/ATen/native/native_functions.yaml": "- func: f(Tensor x) -> Tensor",
        "torch/ops.py": PYTHON,
        "torch/library.py": "def define(name, schema, lib):\n  lib.define(name + schema)",
        "torch/include/torch/library.h": "void add(torch::Library& m) { m.def(text()); }",
    }
    result = cli("dump", wheel("torch.whl", files))
    assert (result.out, result.err) == ("aten::f(Tensor x) -> Tensor\ndemo::py() -> int\n", "")


def test_a_link_to_nothing_is_no_file(cli):
    write({"ops.cpp": OLD})
    with tarfile.open("a.tar", "w") as archive:
        link = tarfile.TarInfo("empty.cpp")
        link.type = tarfile.SYMTYPE
        archive.addfile(link)
        archive.add("ops.cpp")
    assert cli("dump", "a.tar").code == 0
