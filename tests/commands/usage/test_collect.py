"""What is gathered from each kind of path, and what is said to be passed over."""

import os
import shutil
import zipfile

import pytest

from tests.commands.helpers import refusal, usage_of
from tests.helpers import DATA, write

MODEL = (DATA / "models/custom.pte").read_bytes()
CALL = "import torch\ntorch.ops.d.f(x)"
NOTHING_SEEN = "uses no operators that bccheck can see"


def test_several_paths_add_up_each_in_the_order_of_its_lines():
    write({"b.txt": "d::g", "m.pte": MODEL})
    write({"a.py": f'{CALL}\ntorch.library.register_fake("d::h")(k)\ntorch.ops.d.i(x)'})
    kernels = "m.impl(one(), f);", "m.impl(two(), f);", 'm.impl("j", f);'
    write({"c.cpp": ["TORCH_LIBRARY_IMPL(d, X, m) {", *kernels, "}"]})
    usage = usage_of("b.txt", "m.pte", "c.cpp", "a.py")
    assert [use.op for use in usage.uses if use.namespace == "d"] == [f"d::{n}" for n in "gjfhi"]
    assert [each.name for each in usage.sources] == ["c.cpp", "a.py"]
    assert (usage.models, usage.packages) == (["m.pte"], [])
    assert usage.warnings == [
        "not checked, as the operator's name is computed: 2 registrations, first at c.cpp:2"
    ]


def test_a_call_with_a_computed_name_is_no_registration():
    write({"a.py": f"{CALL}\ngetattr(torch.ops.d, name)(x)"})
    usage = usage_of("a.py")
    assert ([use.op for use in usage.uses], usage.warnings) == (["d::f"], [])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("add.out", [("aten::add.out", False)]),
        ("acme::scan.out", [("acme::scan.out", False)]),
        ("scan", [("aten::scan", False)]),
        ("acme.scan", [("aten::acme.scan", True), ("acme::scan", False)]),
    ],
)
def test_a_dot_in_a_list_stands_before_an_overload_or_after_a_library(line, expected):
    write({"u.txt": line})
    uses = usage_of("u.txt").uses
    assert [(use.op, use.is_tentative) for use in uses] == expected
    assert (uses[-1].overload is None) == ("out" not in line)


@pytest.mark.parametrize(
    ("source", "ops"),
    [
        ("torch.relu(x), torch._neg_view(x), torch.load(1), torch._no_operator(x)",
         ["aten::_neg_view", "aten::relu"]),
        ("torch._neg_view(x), torch.fft_c2c(x), torch.sym_not(x), torch.broadcast_in_dim(x)",
         ["aten::_neg_view"]),
        ("alias = torch.ops.d.g", ["d::g"]),
        ("""
class F(torch.autograd.Function):
    def forward(ctx, x): return torch.ops.d.g(x)
    def backward(ctx, g): return g
""", ["d::g"]),
    ],
)  # fmt: skip
def test_what_is_no_use_of_an_operator_is_dropped(source, ops):
    write({"a.py": f"import torch\n{source}"})
    assert sorted(use.op for use in usage_of("a.py").uses) == ops


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "p: no such file or directory"),
        ({"p/a.py": "import torch\ntorch.relu(x)"}, f"p: {NOTHING_SEEN}"),
        ({"p/tests/m.pte": MODEL, "p/a.zip": ""},
         f"p: {NOTHING_SEEN}\n"
         "  not read as models, as their folders are skipped: 1 file, first p/tests/m.pte\n"
         "  not searched unless named: 1 archive, first p/a.zip"),
    ],
)  # fmt: skip
def test_a_path_with_nothing_to_judge_is_refused(files, message):
    write(files)
    assert refusal(usage_of, "p") == message


def test_a_file_that_does_not_parse_is_refused_alone_and_noted_in_a_folder():
    write({"p/a.py": f"{CALL} if", "p/b.py": CALL})
    fault = refusal(usage_of, "p/a.py")
    assert fault.startswith("p/a.py:2: ")
    assert usage_of("p").warnings == [f"not searched for uses: {fault}"]


def test_an_unknown_schema_hides_no_use_but_a_compiled_library_may():
    write({"p/a.py": f"{CALL}\ntorch.library.define('d::g', pick())", "p/_C.so": ""})
    assert usage_of("p/a.py").warnings == []
    (warning,) = usage_of(os.path.basename(shutil.make_archive("w", "zip", "p"))).warnings
    assert warning.startswith("not searched for uses: w.zip/_C.so:1: it is a compiled library")


@pytest.mark.parametrize("name", ["weights.PT", "weights.bin"])
def test_weights_are_known_by_their_name_or_their_first_bytes(name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("w/data.pkl", "")
    message = f"{name}: holds weights or data alone, or Python that names no operator"
    assert refusal(usage_of, name) == message


def test_a_file_with_a_models_name_is_never_taken_for_a_list():
    write({"m.PTE": "aten::add", "model.bin": MODEL})
    assert refusal(usage_of, "m.PTE").startswith("m.PTE: is not a")
    assert usage_of("model.bin").models == ["model.bin"]


@pytest.mark.parametrize("is_packed", [False, True])
def test_which_models_of_a_tree_are_read(is_packed):
    read = ["B.PTE", "a.pte", "sub/c.pte"]
    others = ["._a.pte", "old/d.pte", "tests/e.pte", "tests/f.pte", "tests/g.zip", "h.ZIP", "i.tgz"]
    write({f"p/{name}": MODEL for name in (*read, *others, "notes.md")})
    top = os.path.basename(shutil.make_archive("p", "tar", ".", "p")) if is_packed else "p"
    usage = usage_of(top, exclude=("old",))
    assert sorted(usage.models) == [f"{top}/{name}" for name in read]
    assert usage.warnings == [
        f"not read as models, as their folders are skipped: 2 files, first {top}/tests/e.pte",
        f"not searched unless named: 2 archives, first {top}/h.ZIP",
    ]


def test_folders_of_tools_are_not_searched_unless_they_are_named():
    folders = [".git", "bazel-out", "node_modules/deep", "own", "site-packages"]
    write({f"p/{folder}/m.pte": MODEL for folder in folders})
    usage = usage_of("p", "p/site-packages")
    assert (usage.models, usage.warnings) == (["p/own/m.pte", "p/site-packages/m.pte"], [])


def test_each_folder_is_walked_once_whatever_links_lead_to_it():
    write({"store/m.pte": MODEL, "up/p/z/m.pte": MODEL, "up/beside.pte": MODEL})
    links = {"a": "z", "b": "../../store", "c": "../../store", "d": ".."}
    for name, target in links.items():
        os.symlink(target, f"up/p/{name}")
    os.mkfifo("up/p/pipe.pte")
    os.symlink("up/p", "link")
    assert usage_of("link").models == ["link/b/m.pte", "link/z/m.pte"]


def test_every_model_that_cannot_be_read_is_named():
    write({"p/a.pte": ""})
    os.symlink("nowhere", "p/b.pte")
    first, second, advice = refusal(usage_of, "p").split("\n")
    assert (first.partition(":")[0], second.partition(":")[0]) == ("p/a.pte", "p/b.pte")
    assert advice == "to pass a file over, add it to `exclude`"


def test_a_folder_that_cannot_be_listed_is_refused(monkeypatch):
    def deny(path):
        raise PermissionError(13, "Permission denied", path)

    write({"p/m.pte": MODEL})
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", deny)
        assert refusal(usage_of, "p") == "p: cannot be read: Permission denied"
