"""The probe, run in this process on stand-ins for old and new builds of PyTorch."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace as Namespace

import pytest

from bccheck.readers import live_probe
from tests.helpers import write

PRESENT, ABSENT = Namespace(is_available=lambda: True), Namespace(is_available=lambda: False)


class Schema(str):
    name = property(lambda self: self.partition("(")[0].partition(".")[0])
    overload_name = property(lambda self: self.partition("(")[0].partition(".")[2])


def fake_torch(*schemas, native=(), **attributes):
    functions = Namespace(_jit_get_all_schemas=lambda: list(map(Schema, schemas)), **dict(native))
    return Namespace(**{"__file__": None, "_C": functions} | attributes)


@pytest.fixture
def probe(monkeypatch):
    def run(torch, imports=(), libraries=()):
        request = json.dumps({"imports": imports, "libraries": libraries})
        monkeypatch.setattr(sys, "argv", ["-c", "answer.json", request])
        monkeypatch.setattr(sys, "path", ["", "site"])
        monkeypatch.setitem(sys.modules, "torch", torch)
        live_probe.main()
        return json.loads(Path("answer.json").read_text())

    return run


def test_the_oldest_pytorch_tells_only_its_schemas(probe):
    assert probe(fake_torch("aten::f(int a,\nint b) -> ()")) == {
        "version": "",
        "schemas": ["aten::f(int a, int b) -> ()"],
        "folder": "",
        "lacks": [],
        "core": [],
        "upgraded": [],
    }


def test_a_new_one_tells_its_methods_core_operators_and_upgraders(probe):
    schemas = ["aten::a()", "aten::a.x()", "aten::a.y()", "aten::scripted()", "zoo::a()"]
    tags = {
        ("aten::a", ""): [7],
        ("aten::a", "x"): [1, 7],
        ("aten::a", "y"): [1],
        ("zoo::a", ""): [7],
    }
    native = {
        "_get_operation_overload": lambda *name: (0, 0, tags[name]) if name in tags else None,
        "_jit_get_custom_class_schemas": lambda: ["method()"],
        "_get_operator_version_map": lambda: {"a": [Namespace(old_schema=s) for s in "xy"]},
    }
    about = {"__version__": "2.13.0", "__file__": "site/torch/__init__.py"}
    assert probe(fake_torch(*schemas, native=native, Tag=Namespace(core=7), **about)) == {
        "version": "2.13.0",
        "schemas": [*schemas, "method()"],
        "folder": "site/torch",
        "lacks": [],
        "core": ["aten::a", "aten::a.x"],
        "upgraded": ["x", "y"],
    }


@pytest.mark.parametrize(
    ("attributes", "lacks"),
    [
        ({"version": Namespace(cuda=None)}, ["cuda"]),
        ({"version": Namespace(cuda="13.0")}, []),
        ({"version": Namespace(cuda=None, hip="7.0")}, []),
        ({"distributed": ABSENT}, ["distributed"]),
        ({"distributed": PRESENT}, []),
        ({"backends": Namespace(mkldnn=ABSENT, mkl=ABSENT)}, ["mkldnn", "mkl"]),
        ({"backends": Namespace(mkl=PRESENT)}, []),
    ],
)
def test_the_parts_that_a_build_lacks(probe, attributes, lacks):
    assert probe(fake_torch(**attributes))["lacks"] == lacks


def test_libraries_are_loaded_and_then_modules_of_the_working_directory(probe):
    loaded = []
    write({"probed_module.py": "import torch; torch.ops.load_library('from the module')"})
    probe(fake_torch(ops=Namespace(load_library=loaded.append)), ["probed_module"], ["a.so"])
    del sys.modules["probed_module"]
    assert loaded == ["a.so", "from the module"]
    assert sys.path == [os.getcwd(), "site"]
