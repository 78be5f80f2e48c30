import json
import pickle
import zipfile

import pytest

from tests.helpers import DATA, library, write

MODELS = DATA / "models"
BLEND = "blend(Tensor x, Tensor y, float w=0.5, int steps=1) -> Tensor"
HEADER = "import torch\nfrom typing import *\nfrom torch import Tensor\n"
CUSTOM_OP = '@torch.library.custom_op("d::f", mutates_args=())\n'

BRANCH = {
    "schema_version": {"major": 8},
    "target": "torch.ops.higher_order.cond",
    "outputs": [{"as_tensors": [{"name": "y"}]}],
}


def fitting(cli, *arguments):
    """The first and the last release that fit."""
    rows = cli("support", *arguments, "--format", "json").json["releases"]
    releases = [row["release"] for row in rows if row["fits"]]
    return releases and f"{releases[0]} {releases[-1]}"


def problems(cli, path, *inputs):
    result = cli(
        "support", path, *(word for each in inputs for word in ("--on", each)), "--format", "json"
    )
    (row,) = result.json["releases"]
    assert result.code == (not row["fits"])
    return [f"{each['op']}: {each['message']}" for each in row["problems"]]


@pytest.mark.parametrize(
    ("member", "text"),
    [
        ("m/models/model.json", '{"target": "torch.ops.higher_order.novel"}'),
        ("m/data.pkl", "torch.fx\ntorch.ops.higher_order.novel(torch.ops.aten.relu.default(x))"),
    ],
)
def test_a_higher_order_operator_is_said_to_be_unchecked(cli, member, text):
    with zipfile.ZipFile("m.pt2", "w") as archive:
        archive.writestr(member, text)
    answer = cli("support", "m.pt2", "--on", "torch@2.13", "--format", "json").json
    assert answer["ok"] and answer["warnings"] == [
        "not checked, as higher-order operators have no schema: `novel` in m.pt2"
    ]


@pytest.mark.parametrize("name", ["script.pt", "export-2.13.pt2", "lite.ptl", "compiled.pt2"])
def test_a_model_runs_on_a_pytorch_and_its_libraries(cli, name):
    write(
        {
            "lib/ops.cpp": library(BLEND, namespace="zoo"),
            "narrow.txt": "zoo::blend(Tensor x) -> Tensor",
        }
    )
    assert problems(cli, MODELS / name, "torch@2.13", "lib") == []
    assert problems(cli, MODELS / name, "torch@2.14", "lib") == ["aten::cholesky: missing"]
    assert problems(cli, MODELS / name, "torch@2.13") == ["zoo::blend: missing"]
    (problem,) = problems(cli, MODELS / name, "torch@2.13", "narrow.txt")
    assert problem.startswith("zoo::blend: ") and "missing" not in problem


def test_the_verdict_is_one_line(cli):
    write({"ops.cpp": library(BLEND, namespace="TORCH_EXTENSION_NAME")})
    arguments = "support", MODELS / "script.pt", "--on", "ops.cpp"
    assert cli(*arguments, "--on", "torch@2.13").out == "yes: it fits ops.cpp + torch@2.13\n"
    alone = cli(*arguments)
    assert alone.out.endswith("\nno: 2 problems on ops.cpp\n")
    assert "no input is a PyTorch" in alone.err


def test_two_pytorchs_are_not_taken_together(cli):
    result = cli("support", MODELS / "script.pt", "--on", "torch@2.13", "--on", "torch@2.14")
    assert (result.code, "cannot both be given" in result.err) == (2, True)


def test_a_project_brings_its_own_operators_and_its_kernels_are_judged(cli):
    kernel = "at::Tensor k(at::Tensor x, int64_t n);\n"
    kernel += 'TORCH_LIBRARY_IMPL(aten, X, m) { m.impl("relu", &k); }'
    write(
        {
            "app/ops.cpp": library("own() -> int") + kernel,
            "app/a.py": "import torch\ntorch.ops.demo.own()",
        }
    )
    assert problems(cli, "app", "torch@2.13") == [
        "aten::relu: `k` takes 2 arguments, but the schema has 1"
    ]


def test_what_the_inputs_do_not_show_is_not_checked(cli):
    write({"u.py": "from torch import ops\nops.quantized.add(x), ops.demo.f(x), ops.aten.relu(x)"})
    write({"native.yaml": "- func: relu(Tensor self) -> Tensor"})
    write({"ops.cpp": 'TORCH_LIBRARY(demo, m) { m.def("g() -> int"); m.def("f", pick()); }'})
    arguments = "support", "u.py", "--on", "native.yaml", "--on", "ops.cpp"
    result = cli(*arguments)
    assert (result.code, result.out.count("not checked: ")) == (0, 2)
    assert cli(*arguments, "--fail-on-unknown").code == 1


def test_a_wheel_says_its_release_and_that_its_libraries_are_unread(cli):
    with zipfile.ZipFile("torch.whl", "w") as wheel:
        wheel.writestr("torch-2.8.0.dev20250501.dist-info/RECORD", "")
        wheel.writestr("torch/lib/libtorch.so", "")
    result = cli("support", MODELS / "export-2.13.pt2", "--on", "torch.whl")
    assert "needs PyTorch 2.9 or later" in result.out
    assert "torch/lib/libtorch.so:1: it is a compiled library" in result.err


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("export-2.1.pt2", "2.1 2.1"),
        ("export-2.13.pt2", "2.9 2.13"),
        ("compiled.pt2", "2.8 2.13"),
        ("script.pt", "2.0 2.13"),
        ("delegated.pte", "2.0 2.16"),
    ],
)
def test_a_release_must_be_able_to_open_the_file(cli, name, expected):
    assert fitting(cli, MODELS / name) == expected


@pytest.mark.parametrize(
    ("member", "graph", "expected"),
    [
        ("serialized_exported_program.json", {"schema_version": {"major": 5}}, "2.3 2.4"),
        ("serialized_exported_program.json", {"schema_version": {"major": 8}}, "2.6 2.16"),
        ("m/models/m.json", {"schema_version": {"major": 8}}, "2.8 2.16"),
        ("m/models/m.json", {"nodes": [{"arg": {"as_float_lists": []}}]}, "2.12 2.16"),
        ("m/models/m.json", {"schema_version": {"major": 9}}, []),
        ("m/models/m.json", {"x": {"dtype": 13}}, "2.8 2.16"),
        ("m/models/m.json", {"x": {"dtype": 31}}, "2.9 2.16"),
        ("m/models/m.json", {"x": {"as_scalar_type": 33}}, "2.12 2.16"),
        ("m/models/m.json", {"x": {"dtype": 36}}, []),
        ("serialized_exported_program.json", BRANCH, "2.6 2.7"),
        ("m/models/m.json", BRANCH | {"is_hop_single_tensor_return": False}, "2.8 2.16"),
    ],
)
def test_the_format_of_an_export_decides_who_opens_it(cli, member, graph, expected):
    with zipfile.ZipFile("m.pt2", "w") as archive:
        archive.writestr(member, json.dumps(graph))
    assert fitting(cli, "m.pt2") == expected


@pytest.mark.parametrize(
    ("signature", "first"),
    [
        ("(n: List[int], m: Sequence[float], t: Tensor | None) -> tuple[Tensor, Tensor]", "2.4"),
        ("(n: list[int]) -> Tensor", "2.7"),
        ("(n: Optional[list[int]]) -> Tensor", "2.7"),
        ("(n: collections.abc.Sequence[int]) -> Tensor", "2.7"),
        ("(n: int) -> tuple[list[Tensor], Tensor]", "2.7"),
        ("(n: 'Optional[Tensor]') -> Tensor", "2.5"),
        ("(n: int) -> 'Tuple[Tensor, Tensor]'", "2.7"),
        ("(n: str = 'a') -> Tensor", "2.5"),
        ("(n: torch.dtype = torch.int8) -> Tensor", "2.5"),
        ("(n: torch.Generator) -> Tensor", "2.10"),
        ("(n: Optional[List[Tensor]]) -> Tensor", "2.15"),
        ("(n: List[str]) -> Tensor", None),
    ],
)
def test_each_spelling_works_from_its_release(cli, signature, first):
    write({"u.py": f"import collections.abc\n{HEADER}{CUSTOM_OP}def f{signature}: ..."})
    assert fitting(cli, "u.py") == (f"{first} 2.16" if first else [])


@pytest.mark.parametrize(
    ("code", "first"),
    [
        (CUSTOM_OP.replace("custom_op", "triton_op"), "2.6"),
        (CUSTOM_OP.replace("()", '"unknown"'), "2.5"),
        (CUSTOM_OP.replace("()", "(), tags=[]"), "2.8"),
        (f"from __future__ import annotations\n{CUSTOM_OP}", "2.5"),
        (f"if torch.__version__ >= '2.4':\n  {CUSTOM_OP}  ", "2.0"),
        (f"if hasattr(torch.library, 'custom_op'):\n  {CUSTOM_OP}  ", "2.0"),
        (f"if hasattr(config, 'fast'):\n  {CUSTOM_OP}  ", "2.4"),
        ("try:\n  from torch.library import custom_op\nexcept ImportError:\n  custom_op = skip\n"
         + CUSTOM_OP.replace("torch.library.", ""), "2.0"),
    ],
)  # fmt: skip
def test_so_does_each_function_unless_the_code_asks_for_it(cli, code, first):
    write({"u.py": f"{HEADER}{code}def f(x: Tensor) -> Tensor: return torch.ops.aten.relu(x)"})
    assert fitting(cli, "u.py") == f"{first} 2.16"


def test_the_newest_spelling_is_the_one_that_is_named(cli):
    write({"u.py": f"{HEADER}{CUSTOM_OP}def f(n: list[int]) -> Tensor: ..."})
    assert problems(cli, "u.py", "torch@2.3") == [
        "d::f: `list[...]` instead of `typing.List` needs PyTorch 2.7 or later"
    ]


def test_another_tools_list_names_no_operators(cli):
    write({"app/shaders.yaml": "- func: int4mm\n  file: a.metal\n- op: replace_all"})
    write({"app/kernels.yaml": "- op: relu.out\n  kernels: []\n- op: qr"})
    assert fitting(cli, "app") == "2.0 2.13"


def zipped(name, members):
    with zipfile.ZipFile(name, "w") as archive:
        for member, content in members.items():
            archive.writestr(f"m/{member}", content)
    return name


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ("d::f(Tensor? b) -> Tensor", None),
        ("d::f(Tensor b) -> Tensor", "does not take None as `b`"),
        ("d::f(Tensor? b) -> (Tensor, Tensor)", "returns 2 values, but the model takes 1"),
    ],
)
def test_a_scripted_call_is_held_to_none_and_to_its_results(cli, schema, problem):
    write({"lib.txt": schema})
    zipped("m.pt", {"code/m.py": "def f():\n  x = ops.d.f(None)"})
    assert problems(cli, "m.pt", "lib.txt") == ([f"d::f: {problem}"] if problem else [])


@pytest.mark.parametrize(("more", "expected"), [("", []), (", int j", ["d::f: needs `j`"])])
def test_a_functionalized_call_has_its_arguments(cli, more, expected):
    names = ["k", "_x_base_index", "_x_size", "_ys_length", "_ys_0_base_index", "_all_bases"]
    inputs = [{"name": "", "arg": {"as_operator": "torch.ops.d.f.default"}}]
    inputs += ({"name": name, "arg": {"as_int": 0}} for name in names)
    node = {"target": "torch.ops.higher_order.auto_functionalized_v2", "inputs": inputs}
    write({"lib.txt": f"d::f(Tensor(a!) x, Tensor(b!)[] ys, int k{more}) -> ()"})
    assert (
        problems(cli, zipped("m.pt2", {"models/m.json": json.dumps(node)}), "lib.txt") == expected
    )


def test_a_call_that_an_overload_in_cpp_may_serve_is_not_checked(cli):
    write({"native.yaml": "- func: size.int(Tensor self, int dim) -> int"})
    zipped("m.pt", {"code/m.py": "def f(x):\n  return torch.size(x)"})
    result = cli("support", "m.pt", "--on", "native.yaml")
    assert (result.code, "not checked: aten::size" in result.out) == (0, True)


def test_executorch_brings_its_own_operators(cli):
    assert problems(cli, MODELS / "custom.pte", "torch@2.13") == ["zoo::blend.out: missing"]


def scripted(call, version=10, parameters="x: Tensor"):
    code = f"class M(Module):\n  def forward(self: M, {parameters}):\n    return {call}"
    return zipped("m.pt", {"code/m.py": code, "constants.pkl": "", "version": f"{version}\n"})


@pytest.mark.parametrize(
    ("call", "version", "expected"),
    [
        ("torch.rfft(x, 1, False, True)", 3, []),
        ("ops.prim.NoSuchConstruct(torch.relu(x))", 3, "2.0 2.16"),
        ("torch.linspace(0, 1)", 7, "2.0 2.16"),
        ("torch.linspace(0, 1, None, dtype=None)", 7, "2.0 2.16"),
        ("torch.linspace(0, 1)", 8, []),
        ("torch.logspace(0, 1)", 8, "2.0 2.16"),
        ("torch.logspace(0, 1)", 9, []),
        ("torch.relu(x)", 10, "2.0 2.16"),
        ("torch.relu(x)", 11, []),
    ],
)
def test_the_version_of_a_scripted_file(cli, call, version, expected):
    assert fitting(cli, scripted(call, version)) == expected


@pytest.mark.parametrize(
    ("parameter", "value", "fits"),
    [
        ("n: bool", "n", False),
        ("n: str", "n", True),
        ("n: Optional[str]", "n", False),
        ("n: List[int]", "n", True),
        ("n: List[float]", "n", False),
        ("n: __torch__.Own", "n", True),
        ("n: bool", "'a'", True),
        ("n: bool", "1.5", False),
    ],
)
def test_a_scripted_call_needs_an_overload_of_its_types(cli, parameter, value, fits):
    write({"lib.txt": "d::f(str mode) -> Tensor\nd::f.sizes(SymInt[] sizes) -> Tensor"})
    assert (not problems(cli, scripted(f"ops.d.f({value})", 10, parameter), "lib.txt")) == fits


def test_a_variable_that_changes_its_type_has_none(cli):
    write({"lib.txt": "d::f(Tensor? x) -> Tensor"})
    zipped("m.pt", {"code/m.py": "def f(a: str):\n  b = None\n  b = a\n  return ops.d.f(b)"})
    assert problems(cli, "m.pt", "lib.txt") == []


@pytest.mark.parametrize(
    ("bytecode", "version", "expected"), [(8, 7, "2.0 2.16"), (8, 8, []), (10, 7, []), (3, 7, [])]
)
def test_the_versions_of_a_lite_file(cli, bytecode, version, expected):
    function = ("forward", (("operators", (("aten::linspace", "out", 3),)),))
    members = {"bytecode.pkl": pickle.dumps((bytecode, function), 2), "version": str(version)}
    assert fitting(cli, zipped("m.ptl", {"constants.pkl": "", **members})) == expected


def test_the_calls_of_a_pickled_graph_are_held_to_their_schemas(cli):
    code = "torch.fx\na = torch.ops.q.a.default(x, 3)\nb = torch.cholesky(torch.no_such(a))\n"
    write({"graph.pkl": pickle.dumps(code, 2), "q.txt": "q::a(Tensor x) -> Tensor"})
    result = cli("support", "graph.pkl", "--on", "torch@2.14", "--on", "q.txt")
    assert (result.code, result.out.count("q::a: "), "no_such" in result.out) == (1, 1, False)
    assert "torch.cholesky" in result.out + result.err
