"""Which files are saved models, and how much of them is read."""

import pickle
import zipfile

import pytest

from bccheck.common import limits
from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import UNSEEN, Call, Value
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


def test_a_pickled_graph_has_the_calls_of_its_code():
    lines = [
        "a = torch.ops.a.f(x, n=torch.ops.b.g.out());  x = None",
        "b = torch.ops.a.f(a, n=b)",
        "return torch._private(torch.relu(torch.ops.b.g.default(1)), torch.ops.c.uncalled)",
        "my.torch.ops.a.h(torch.nn.relu(torch.ops.a.b.c.d()))",
    ]
    found = read({"m/data.pkl": b"ctorch.fx\xff\n    " + "\n    ".join(lines).encode()})

    def call(namespace, name, overload, *positional, **keywords):
        use = Use(namespace, name, overload, Role.CALLER, Location("m.pt/data.pkl", 1))
        return use._replace(call=Call(positional, keywords), source=f"{name}(...)", kind="call")

    private = Call((UNSEEN, UNSEEN), {}, is_of_function=True)
    assert found.warnings == []
    assert found.uses == [
        call("a", "f", None, UNSEEN, n=UNSEEN),
        call("aten", "_private", None)._replace(call=private, is_tentative=True),
        Use("aten", "relu", None, Role.FUNCTION, ("m.pt/data.pkl", 1), is_tentative=True, kind=""),
        call("b", "g", "", Value("int", 1)),
        call("b", "g", "out"),
    ]


@pytest.mark.parametrize(
    "line", ["if torch.ops.b.g(torch.ops.a.f(", "torch.ops.b.g(*torch.ops.a.f(*x))"]
)
def test_a_call_whose_arguments_are_not_seen_is_said_to_be_unchecked(line):
    found = read({"m/data.pkl": f"torch.fx\n{line}\ntorch._private(*x)"})
    assert [(use.name, use.call) for use in found.uses] == [
        ("f", None),
        ("_private", None),
        ("g", None),
    ]
    assert found.warnings == [
        "not checked, as its arguments are not seen: a::f, b::g in m.pt/data.pkl"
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
    for name in "m.pt", "m.pkl":
        (use,) = read(pickle.dumps(f"{FX}\n", 2), name).uses
        assert (use.op, use.location, use.call) == ("zoo::f", (name, 1), Call((UNSEEN,), {}))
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
