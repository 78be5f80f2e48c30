"""A build of PyTorch against source: only what the source could declare counts as removed."""

import json

import pytest

from bccheck.releases.store import bundled
from tests.helpers import fake_torch, library, write

YAML = "torchgen/packaged/ATen/native/native_functions.yaml"


def declared_in(language, release="2.13"):
    languages = bundled().languages(bundled().bit(release))
    return [text for text, found in languages.items() if found == language]


def wheel(without=(), more=()):
    """What the wheel of 2.13 declares, less some operators, as a folder."""

    def kept(language):
        return [text for text in declared_in(language) if not text.startswith(without)]

    parts = (text.partition("(") for text in [*kept("python"), *more])
    calls = [f"torch.library.define({name!r}, {'(' + rest!r})" for name, _, rest in parts]
    write({f"wheel/{YAML}": [f"- func: {json.dumps(text)}" for text in kept("yaml")]})
    write({"wheel/torch/ops.py": ["import torch", *calls]})
    return "wheel"


def test_the_bundle_knows_where_each_operator_is_declared():
    names = {
        each: {text.partition("(")[0] for text in declared_in(each)}
        for each in ("yaml", "python", "cpp")
    }
    assert {"aten::relu", "aten::relu.out"} <= names["yaml"]
    assert "prims::abs" in names["python"]
    assert {"aten::add.int", "quantized::linear"} <= names["cpp"]


def test_a_wheel_answers_for_its_yaml_and_its_python(report):
    result = report("torch@2.13", wheel(without=("aten::qr(", "debugprims::")))
    assert [op for _, op in result.found] == ["aten::qr", "debugprims::load_tensor"]
    assert (
        f"{len(declared_in('cpp')):,} schemas of torch@2.13 that wheel" in result.json["notes"][0]
    )


def test_the_yaml_alone_answers_for_no_python(report):
    write({"u.py": "import torch\ntorch.ops.prims.abs(x)\ntorch.ops.aten.qr(x)"})
    result = report("torch@2.13", f"{wheel(without=('aten::qr(',))}/{YAML}", "--used-by", "u.py")
    assert result.found == [("operator-removed", "aten::qr")]
    assert "not compared: 1 operator in use: prims::abs (u.py:2)" in result.json["notes"][1]


def test_a_wheel_declares_more_than_importing_it_registers(report):
    result = report(wheel(more=["lazy::f() -> int"]), "torch@2.14")
    assert result.found == report("torch@2.13", "torch@2.14").found != []
    assert "(1 in `lazy`)" in result.json["notes"][0]


def test_a_library_that_extends_aten_answers_for_none_of_it(report):
    write({"ops.yaml": "- func: mine.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)"})
    assert report("torch@2.13", "ops.yaml").found == []


@pytest.mark.parametrize("namespace", ["demo", "TORCH_EXTENSION_NAME"])
def test_a_loaded_library_is_held_to_its_source(report, monkeypatch, namespace):
    loaded = [
        "aten::relu(Tensor self) -> Tensor",
        "demo::f() -> int",
        "demo::g() -> int",
        "other::h() -> int",
    ]
    monkeypatch.setenv("PYTHONPATH", fake_torch(loaded))
    write({"ops.cpp": library("f() -> int", "new() -> int", namespace=namespace)})
    removed = {op for _, op in report("torch@live", "ops.cpp").found}
    assert removed - {"demo::f"} == {"demo::g"}
    assert ("operator-removed", f"{namespace}::new") in report("ops.cpp", "torch@live").found


@pytest.mark.parametrize(("lacks", "code"), [("mkl", 0), ("mkldnn", 0), ("neither", 1)])
def test_mkl_is_a_part_of_its_own(report, monkeypatch, lacks, code):
    schemas = [text for text in bundled().schemas("2.5") if not text.startswith("mkl::")]
    parts = f"backends = Namespace({lacks}=Namespace(is_available=lambda: False))"
    monkeypatch.setenv("PYTHONPATH", fake_torch(schemas, parts))
    assert report("torch@2.5", "torch@live").code == code


@pytest.mark.parametrize(
    "version", ["2.14.0.dev20260701", "2.14.0a0+gitabc", "2.14.0-rc1", "nightly"]
)
def test_a_nightly_is_not_bundled_and_says_what_to_give(cli, version):
    result = cli("check", "torch@2.13", f"torch@{version}")
    assert (result.code, "wheel" in result.err, "native_functions.yaml" in result.err) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("test", "is_narrower"), [("not (A and B)", False), ("not (A or B)", True)]
)
def test_a_negated_guard_of_two_parts(report, test, is_narrower):
    source = 'import torch\nfrom env import A, B\nif {}: torch.library.define("d::f", "() -> int")'
    write({"old/o.py": source.format("not A"), "new/o.py": source.format(test)})
    assert report("old", "new").found == [("build-condition-added", "d::f")] * is_narrower
