"""The members of an archive, their links and their limits."""

import io
import os
import stat
import tarfile
import zipfile
from contextlib import contextmanager

import pytest

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.trees.archive import open_archive
from bccheck.trees.tree import Listing, blob_id
from tests.helpers import write


def zipped(members):
    """A member's value is its bytes, or the text of a link."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, value in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (stat.S_IFLNK if isinstance(value, str) else stat.S_IFREG) << 16
            archive.writestr(info, value)
    return file.getvalue()


def tarred(members, link_type=tarfile.SYMTYPE):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, value in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(value, str):
                info.type, info.linkname, value = link_type, value, b""
            elif name.endswith("/"):
                info.type = tarfile.DIRTYPE
            info.size = len(value)
            archive.addfile(info, io.BytesIO(value))
    return file.getvalue()


PACKERS = {"a.ZIP": zipped, "a.tar": tarred}


def opened(name, data, will_read=lambda path: False):
    return open_archive(io.BytesIO(data), name, will_read)


@contextmanager
def fails(message):
    with pytest.raises(BccheckError) as error:
        yield
    assert str(error.value) == message


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize(
    ("written", "listed"),
    [
        (["top/", "top/b", "top/a/", "top/a/c/d"], ["a/c/d", "b"]),
        (["alone"], ["alone"]),
        (["one/a", "two/b"], ["one/a", "two/b"]),
        (["/Xa", "./b", "c/../d", "..e"], ["..e", "Xa", "b", "d"]),
        (["top/a", "top/._a", "__MACOSX/top/a"], ["a"]),
    ],
)
def test_the_paths_of_the_members(name, written, listed):
    with opened(name, PACKERS[name](dict.fromkeys(written, b""))) as tree:
        assert tree.listing() == Listing(listed, [])


def test_a_zip_from_windows():
    with opened("a.whl", zipped({"a\\": b"", "a\\b": b"B", "c": b""})) as tree:
        assert (tree.paths, tree.read("a/b")) == (["a/b", "c"], b"B")


@pytest.mark.parametrize("name", PACKERS)
def test_links_are_followed(name):
    members = {"real/a": b"A", "real/link": "a", "folder": "real", "broken": "gone"}
    with opened(f"dist/{name}", PACKERS[name](members)) as tree:
        assert tree.top == os.path.realpath("dist")
        assert tree.links() == {"real/link": "real/a", "folder": "real", "broken": "gone"}
        assert (tree.real_path("folder/link"), tree.content_ids(["real/a"])) == ("real/link", {})
        assert (tree.read("folder/link"), tree.content_id("folder/link")) == (b"A", blob_id(b"A"))
        assert tree.read("broken") is tree.content_id("broken") is None
        with tree.open("folder/link") as stream:
            assert stream.read() == b"A"
        with fails(f"dist/{name}/broken: is a link to nothing in the archive"), tree.open("broken"):
            pass


def test_a_hard_link_names_its_target_from_the_top():
    data = tarred({"top/a/file": b"A", "top/b/link": "top/a/file"}, tarfile.LNKTYPE)
    with opened("a.tar", data) as tree:
        assert tree.read("b/link") == b"A"


def test_a_link_with_no_text_leads_to_its_folder():
    with opened("a.tar", tarred({"a/link": "", "b": b""})) as tree:
        assert tree.links() == {"a/link": "a"}


def test_a_tar_keeps_what_will_be_read_and_an_id_is_made_once():
    file = io.BytesIO(tarred({"kept": b"K", "hashed": b"H", "late": b"L"}))
    with open_archive(file, "a.tar", lambda path: path == "kept") as tree:
        tree.content_id("hashed")
        file.truncate(0)
        assert (tree.read("kept"), tree.content_id("hashed")) == (b"K", blob_id(b"H"))
        with fails("a.tar/late: is not a readable archive: unexpected end of data"):
            tree.read("late")


def test_damage_to_one_member_is_told_when_that_is_read():
    message = "a.zip/a: is not a readable archive: Bad CRC-32 for file 'a'"
    with opened("a.zip", zipped({"a": b"sound"}).replace(b"sound", b"sick!")) as tree:
        with fails(message):
            tree.read("a")
        with fails(message), tree.open("a") as stream:
            stream.read()


TAR = tarred({"a": b"A", "b": b"B"})


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.zip", b"text", "File is not a zip file"),
        ("a.tar", b"text", "file could not be opened successfully"),
        ("a.tar", TAR[:1024], "it is damaged or cut off"),
        ("a.tar", TAR + b"X", "it is damaged: data follows the mark of its end"),
        ("a.tar", TAR + bytes(2**21), "too much data follows its last file"),
    ],
    ids=range(5),
)
def test_an_archive_that_cannot_be_read(monkeypatch, name, data, cause):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2**21)
    with fails(f"{name}: is not a readable archive: {cause}"), opened(name, data):
        pass


def test_padding_within_the_limit_is_no_damage(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2**21)
    with opened("a.tar", TAR + bytes(2**20)) as tree:
        assert tree.paths == ["a", "b"]


def test_a_member_outside_is_named_as_it_was_written():
    message = "a.zip: its member `a/../../b` lies outside it"
    with fails(message), opened("a.zip", zipped({"a/../../b": b""})):
        pass


def test_the_limit_on_the_number_of_files(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 2)
    with opened("a.tar", TAR) as tree:
        assert tree.paths == ["a", "b"]
    with fails("a.tar: has more than 2 files"), opened("a.tar", tarred(dict.fromkeys("abc", b""))):
        pass


@pytest.mark.parametrize("name", PACKERS)
def test_each_file_counts_once_towards_the_limit_on_their_size(monkeypatch, name):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2**20)
    half = bytes(2**19)
    with opened(name, PACKERS[name]({"a": half, "link": "a", "b": half, "c": b"1"})) as tree:
        assert [tree.read(path) for path in ("a", "link", "a", "b")] == [half] * 4
        with fails(f"{name}: its source files together: larger than the limit of 1 MiB"):
            tree.read("c")


def test_a_file_that_is_too_large_is_named(monkeypatch):
    monkeypatch.setattr(limits, "INPUT_BYTES", 0)
    with fails("a.tar/a: larger than the limit of 0 MiB"), opened("a.tar", TAR, bool):
        pass


def test_a_fork_reads_at_a_place_of_its_own():
    write({"a.tar": TAR})
    with (
        open("a.tar", "rb") as file,
        open_archive(file, "a.tar", lambda path: False) as tree,
        open(os.dup(file.fileno()), "rb", buffering=0) as shared,
    ):
        shared.seek(7)
        tree.reopen()
        assert (tree.read("b"), tree.read("a"), shared.tell()) == (b"B", b"A", 7)
    with opened("HEAD:a.tar", TAR) as tree:
        tree.reopen()
        assert tree.read("b") == b"B"
