"""Real AOTInductor, lite and ExecuTorch models, read by bccheck and run on changed kernels."""

import ctypes
import faulthandler
import os
import zipfile
from pathlib import Path

import pytest
import torch
from executorch import exir
from executorch.extension.pybindings import portable_lib
from torch.jit.mobile import _load_for_lite_interpreter

import bccheck
from bccheck.model.facts import Role
from tests.conformance import blend_kernels
from tests.conformance.blend_kernels import ALL, SAVED_WITH
from tests.helpers import uses_in_model, write

pytestmark = pytest.mark.filterwarnings("ignore")  # Most of these runtimes are deprecated or new.
X = torch.eye(2)
FILES = ["compiled.pt2", "lite.ptl", "flatbuffer.ptl", "edge.pte"]


class Blend(torch.nn.Module):
    def forward(self, x):
        return torch.ops.zoo.blend(torch.relu(x), 0.25, 3)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    torch.ops.load_library(blend_kernels.build_for_pytorch(folder))
    ctypes.CDLL(blend_kernels.build_for_executorch(folder))
    library = torch.library.Library("zoo", "FRAGMENT")
    library.define(SAVED_WITH.schema(is_out=True).removeprefix("zoo::"))

    scripted = torch.jit.script(Blend())
    scripted._save_for_lite_interpreter(str(folder / "lite.ptl"))
    scripted._save_for_lite_interpreter(str(folder / "flatbuffer.ptl"), _use_flatbuffer=True)
    program = torch.export.export(Blend(), (X,))
    torch._inductor.aoti_compile_and_package(program, package_path=str(folder / "compiled.pt2"))
    (folder / "edge.pte").write_bytes(exir.to_edge(program).to_executorch().buffer)
    return folder


def pointed_at(version, source):
    """A copy of the model that calls this version's operator."""
    target = Path(source.name).absolute()
    names = b"zoo::blend", f"{version.namespace}::blend".encode()
    if not zipfile.is_zipfile(source):
        target.write_bytes(source.read_bytes().replace(*names))
        return target
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.namelist():
            new.writestr(member, old.read(member).replace(*names))
    return target


def run(path):
    if path.suffix == ".pt2":
        return torch._inductor.aoti_load_package(str(path))(X)
    if path.suffix == ".ptl":
        return _load_for_lite_interpreter(str(path))(X)
    return portable_lib._load_for_executorch(str(path)).forward((X,))[0]


def outcome_of_running(path):
    """In a child, since a runtime may abort."""
    expected = Blend()(X)
    if child := os.fork():
        return {0: "same", 1: "silent"}.get(
            os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), "fails"
        )
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        faulthandler.disable()
        os._exit(0 if torch.equal(run(path), expected) else 1)
    finally:
        os._exit(2)


def outcome_of_checking(path, version):
    is_out = path.suffix == ".pte"
    old = version._replace(text=SAVED_WITH.text)
    write({"old.txt": old.schema(is_out), "new.txt": version.schema(is_out)})
    errors = [
        each for each in bccheck.check("old.txt", "new.txt", used_by=[path]).findings if each.fails
    ]
    if not errors:
        return "same"
    return "silent" if all(each.silent for each in errors) else "fails"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("compiled.pt2", {"zoo::blend"}),  # `relu` is compiled in.
        ("lite.ptl", {"aten::relu", "zoo::blend"}),
        ("flatbuffer.ptl", {"aten::relu", "zoo::blend"}),
        ("edge.pte", {"aten::relu.out", "zoo::blend.out"}),
    ],
)
def test_the_operators_are_read(models, name, expected, tally):
    assert {use.op for use in uses_in_model(models / name) if use.role is not Role.SHIM} == expected
    tally["saved models whose operators match their graphs"] += 1


@pytest.mark.parametrize("version", ALL, ids=lambda version: version.text)
@pytest.mark.parametrize("name", FILES)
def test_the_verdict_is_what_happens(models, name, version, tally):
    path = pointed_at(version, models / name)
    outcome = outcome_of_running(path)
    assert outcome_of_checking(path, version) == outcome
    tally[f"runs of a saved model on a changed kernel that end as bccheck says: {outcome}"] += 1
