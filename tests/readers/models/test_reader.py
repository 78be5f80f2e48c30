"""Which files are saved models, and how much of them is read."""

import pickle
import zipfile

import pytest

from bccheck.common import limits
from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.readers.models.reader import has_magic_of_a_model
from tests.readers.models.building import read, refusal, zipped

MIB = 2**20
SAFETENSORS = b"\x02\0\0\0\0\0\0\0{}"
POINTER = b"version https://git-lfs.github.com/spec/v1\n"
UNKNOWN = "its format is not known"
CODE = {"m/code/m.py": "ops.zoo.f()"}
FX = "ctorch.fx.graph_module\n torch.ops.zoo.f(x)"


@pytest.mark.parametrize(
    ("head", "has_magic"),
    [(b"PK\x03\x04", True), (b"1234ET12+", True), (b"1234PTMF", True), (b"ET12PK\x03\x04", False)],
)
def test_the_first_bytes_of_a_model(head, has_magic):
    assert has_magic_of_a_model(head) is has_magic


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("w.pt", pickle.dumps({}, 2)),
        ("W.PT", pickle.dumps({}, 5)),
        ("w.pth", pickle.dumps({}, 2)),
        ("w.pt", SAFETENSORS),
        ("w.pth", SAFETENSORS),
        ("site.pth", b"import site\n../lib\n"),
        ("site.pth", b""),
        ("w.pt", {"w/data.pkl": "torch.ops.zoo.f(x)", "w/version": "3"}),
        ("w.pt", {"w/data.pkl": "", "w/net.py": "torch.ops.zoo.f(x)"}),
        ("project.zip", CODE),
        ("project.zip", {"m/version": "1.0"}),
    ],
    ids=range(11),
)
def test_what_holds_no_program_is_passed_over(name, content):
    assert read(content, name) is None


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("m.pt", POINTER, "it is a Git LFS pointer"),
        ("m.pth", POINTER, "it is a Git LFS pointer"),
        ("m.pt", b"text", UNKNOWN),
        ("m.pth", b"\xff", UNKNOWN),
        ("m.pte", pickle.dumps({}, 2), UNKNOWN),
        ("m.pt2", SAFETENSORS, UNKNOWN),
        ("m.pt", b"PK\x03\x04", "File is not a zip file"),
        ("M.PT", {"m/notes.txt": ""}, "it holds neither a program nor weights"),
    ],
    ids=range(8),
)
def test_what_should_hold_a_program_is_refused(name, content, reason):
    assert refusal(content, name) == reason


@pytest.mark.parametrize("mark", ["m/archive_format", "version", "m/.data/version"])
def test_an_archive_of_any_name_is_known_by_its_marks(mark):
    (use,) = read(CODE | {mark: "1"}, "m.bin").uses
    assert use.location == ("m.bin/code/m.py", 1)


def test_a_member_at_the_top_keeps_its_whole_path():
    (use,) = read({"serialized_exported_program.json": '{"target": "torch.ops.a.b.c"}'}).uses
    assert use.location == ("m.pt/serialized_exported_program.json", 1)


def test_a_pickled_graph_is_searched_for_the_names_that_it_calls():
    text = b"ctorch.fx\xff torch.ops.b.g.out(x) torch.ops.a.f(x) torch.ops.b.g.default(x)"
    place = Location("m.pt/data.pkl", 1)
    assert read({"m/data.pkl": text * 2 + b" torch.ops.c.uncalled"}).uses == [
        Use("a", "f", None, Role.CALLER, place, source="f(...)"),
        Use("b", "g", "", Role.CALLER, place, source="g(...)"),
        Use("b", "g", "out", Role.CALLER, place, source="g(...)"),
    ]


def test_a_package_has_modules_and_torchscript():
    members = {
        "m/.data/extern_modules": "",
        "m/net/a.py": "torch.ops.zoo.a(x)",
        "m/net/b.txt": FX,
        "m/.data/ts_code/code/c.py": "ops.zoo.c(x)  # torch.ops.zoo.d(x)",
    }
    found = [(use.op, use.role) for use in read(members).uses]
    assert found == [("zoo::a", Role.CALLER), ("zoo::c", Role.SCRIPTED)]


def test_the_pickle_of_torchscript_is_not_searched():
    assert (
        read({"m/code/m.py": "class M: pass", "m/constants.pkl": "", "m/data.pkl": FX}).uses == []
    )


def test_a_large_pickle_is_searched_to_its_end(monkeypatch):
    assert len(read({"m/data.pkl": " " * (MIB - 4) + FX}).uses) == 1
    monkeypatch.setattr(limits, "MODEL_BYTES", MIB)
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2 * MIB)
    assert read({"m/data.pkl": " " * 2 * MIB}) is None
    too_large = "m.pt/data.pkl: larger than the limit of {} MiB"
    assert refusal({"m/data.pkl": FX.ljust(3 * MIB)}) == too_large.format(1)
    assert refusal({"m/data.pkl": " " * 3 * MIB}) == too_large.format(2)


def test_a_graph_in_a_bare_pickle():
    use = Use("zoo", "f", None, Role.CALLER, Location("m.pt", 1), source="f(...)")
    assert read(pickle.dumps(FX, 2)) == ([use], [], [])
    assert read(pickle.dumps("torch.ops.zoo.f(x)", 2)) is None


def test_only_pytorchs_compression_is_read():
    assert len(read(zipped(CODE, zipfile.ZIP_DEFLATED)).uses) == 1
    assert refusal(zipped(CODE, zipfile.ZIP_BZIP2)) == "PyTorch does not compress in that way"


def test_the_members_of_an_archive_share_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES", 3 * MIB)
    members = {f"m/models/{name}.json": "{}".ljust(MIB) for name in "abc"}
    assert read(members).uses == []
    members["m/models/a.json"] += " "
    assert refusal(members) == "m.pt/models/c.json: larger than the limit of 3 MiB"


def test_code_has_a_limit_of_its_own(monkeypatch):
    monkeypatch.setattr(limits, "CODE_BYTES", MIB)
    assert read({"m/code/m.py": "#" * MIB}).uses == []
    assert refusal({"m/code/m.py": "#" * (MIB + 1)}) == (
        "m.pt/code/m.py: larger than the limit of 1 MiB"
    )


def test_a_flatbuffer_that_is_not_on_disk_has_the_limit_of_an_input(monkeypatch):
    monkeypatch.setattr(limits, "INPUT_BYTES", MIB)
    assert refusal(b"1234ET12" + bytes(MIB)) == "m.pt: larger than the limit of 1 MiB"
