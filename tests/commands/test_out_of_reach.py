"""Which old operators are not counted as removed beside a build, and the note that says so."""

import pytest

from bccheck.commands.out_of_reach import beyond_pytorchs_source
from bccheck.model.snapshot import Build
from tests.commands.helpers import checked, declared, source
from tests.helpers import snapshot

YAML = "native_functions.yaml"
RELU = declared("aten::relu() -> ()", file=YAML)
PRIM = declared("prims::abs() -> ()", file="prims.py")


def texts(names):
    return [f"{name}() -> ()" for name in names.split()]


def release(names, version="2.13"):
    return snapshot(texts(names))._replace(name=f"torch@{version}", release=version)


def live(names, *lacks):
    build = Build("2.13.0+cpu", lacks, frozenset(), (), "")
    return snapshot(texts(names))._replace(name="torch@live", build=build)


def removed(old, new):
    report = checked(old, new)
    return " ".join(each.op for each in report.findings), *report.notes


BUILD = "aten::abs aten::add.int prims::acos debugprims::load_tensor quantized::add own::f"


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ([RELU], "aten::abs"),
        ([RELU._replace(path="<stdin>")], "aten::abs"),
        ([PRIM], "prims::acos"),
        ([RELU, PRIM], "aten::abs debugprims::load_tensor prims::acos"),
        ([declared("quantized::mul() -> ()")], "quantized::add"),
        ([declared("quantized::mul() -> ()", file="o.py")], ""),
        ([declared("own::g() -> ()")], "own::f"),
        ([declared("NAME::f() -> ()")], "own::f"),
        ([declared("aten::own() -> ()", file=YAML)], ""),
    ],
)
def test_source_answers_for_what_it_could_declare(facts, expected):
    assert removed(live(BUILD), source(*facts))[0] == expected


def test_the_note_names_the_three_largest_libraries():
    old = release(f"{BUILD} quantized::mul quantized::cat prims::abs _native::f")
    assert removed(old, source(RELU, declared("_native::g() -> ()")))[1] == (
        "not counted as removed: 9 schemas of torch@2.13 that source could not declare"
        " (3 in `quantized`, 2 in `prims`, 1 in `aten`)"
    )


def test_a_class_answers_for_its_own_methods():
    method = "{}(__torch__.torch.classes.{} _0) -> ()".format
    old = snapshot(
        [method("bias", "quantized.LinearPackedParamsBase"), method("wait", "c10d.Work")]
    )
    new = source(declared(method("unpack", "quantized.LinearPackedParamsBase")))
    assert removed(old._replace(release="2.13"), new)[0] == "LinearPackedParamsBase.bias"


@pytest.mark.parametrize(("version", "expected"), [("2.13", "aten::abs"), ("2.14", "")])
def test_a_release_is_asked_only_for_its_own_operators(version, expected):
    new = source(declared("aten::qr.Q() -> ()", file=YAML))
    assert removed(release("aten::abs", version), new)[0] == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (release("aten::relu", "2.0"), "aten::own"),
        (release("aten::relu", "2.1"), "aten::own cuda::synchronize prims::abs"),
        (live("aten::relu"), "aten::own cuda::synchronize prims::abs"),
        (live("aten::relu", "cuda"), "aten::own prims::abs"),
    ],
)
def test_pytorchs_source_declares_more_than_a_build_registers(new, expected):
    own = declared("aten::own() -> ()", file=YAML)
    generated = declared("aten::own.out() -> ()", file=YAML, tags=frozenset({"generated"}))
    others = (declared(text) for text in texts("lazy::f cuda::synchronize"))
    found, note = removed(source(RELU, PRIM, own, generated, *others), new)
    assert found == expected
    count = 5 - len(expected.split())
    assert note.startswith(
        f"not counted as removed: {count} schemas of source that `import torch` does not register ("
    )


PARTS = "aten::abs cuda::f mkl::f _native::f"
DIFFER = (
    "builds differ: torch@live is 2.13.0+cpu{}, and the bundled release is the official Linux"
    " x86-64 wheel; {} that depend on the build (such as `cuda::`) are not counted as"
    " removed"
).format


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (release(PARTS), live("d::f", "cuda", "mkl"),
         ("aten::abs", DIFFER(", without cuda or mkl", "3 schemas"))),
        (release(PARTS), live("d::f"), ("aten::abs cuda::f mkl::f", DIFFER("", "1 schema"))),
        (live(PARTS, "cuda"), release("d::f"),
         ("aten::abs cuda::f mkl::f", DIFFER(", without cuda", "1 schema"))),
        (release(PARTS), release("d::f"), ("_native::f aten::abs cuda::f mkl::f",)),
        (snapshot(texts(PARTS)), live("d::f", "cuda"), ("_native::f aten::abs cuda::f mkl::f",)),
    ],
)  # fmt: skip
def test_two_builds_differ_in_their_optional_parts(old, new, expected):
    assert removed(old, new) == expected


def test_what_a_build_has_beside_pytorchs_source():
    def names(side):
        return {str(each.name) for each in beyond_pytorchs_source(side)}

    of_any, of_one = (names(source(RELU, torch_version=each)) for each in ("", "2.0.1+cpu"))
    assert {"aten::add.int", "prims::abs"} < of_one & of_any
    assert "aten::abs" not in of_one | of_any
    assert "_c10d_functional::all_reduce" in of_any - of_one
    assert names(source(PRIM)) == names(source(RELU, is_source=False)) == set()
