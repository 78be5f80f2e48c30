import json
import zipfile

import pytest

from tests.helpers import write

OLD = "aten::f.ov(Tensor x, int n=1) -> Tensor"
CHANGES = {
    "renamed": OLD.replace(" n=", " m="),
    "default": OLD.replace("=1", "=2"),
    "appended": OLD.replace("=1", "=1, int k=0"),
    "removed": "aten::g() -> ()",
}
KERNEL, ANY_CALL = "appended removed", "renamed default removed"
ATEN = "import torch\naten = torch.ops.aten\n"
LIB = 'lib = Library("aten", "IMPL")\n'
TORCH_LIB = f"from torch.library import Library\n{LIB}"


def archive(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as file:
        for member, text in members.items():
            file.writestr(f"model/{member}", text)


def hits(report, path):
    found = []
    for name, schema in CHANGES.items():
        write({"a.txt": [OLD, "aten::unused() -> ()"], "b.txt": schema})
        result = report("a.txt", "b.txt", "--used-by", path)
        assert {op for _, op in result.found} <= {"aten::f.ov"}
        found += [name] * result.code
    return " ".join(found)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("u.yaml", "backend: XLA\nsupported:\n  - f.ov", KERNEL),
        ("u.yaml", "- op: f.ov\n  kernels: []", KERNEL),
        ("u.txt", "# ours\naten::f", "renamed default appended removed"),
        ("u.cpp", 'TORCH_LIBRARY_IMPL(aten, XLA, m) { m.impl("f.ov", f); }', KERNEL),
        ("u.cpp", 'auto op = d.findSchemaOrThrow("aten::f", "ov");', KERNEL),
        ("u.cpp", "at::_ops::f_ov::call(x, 1);", KERNEL),
        ("u.cpp", 'TORCH_LIBRARY_IMPL(aten, XLA, m) { m.impl("f", f); }', ""),
        ("u.py", 'lib = Library("aten", "IMPL")\nlib.impl("f.ov", f, "XLA")', KERNEL),
        ("u.py", f'{LIB}for n in ["h", "f.ov"]: lib.impl(n, f)', KERNEL),
        ("u.py", f'{LIB}T = {{"f": 1}}\nfor n, k in T.items(): lib.impl(f"{{n}}.ov", k)', KERNEL),
        ("u.py", f'{LIB}for n, k in [("f", f)]: lib.impl(n + ".ov", k)', KERNEL),
        ("u.py", "import torch\ntorch.ops.aten.f.ov(x, 3)", "removed"),
        ("u.py", f"{ATEN}aten.f(x, n=3)", "renamed removed"),
        ("u.py", f"{ATEN}aten.f(x)", "default removed"),
        ("u.py", f"{ATEN}aten.f(*arguments)", ANY_CALL),
        ("u.py", f"{ATEN}table = {{aten.f.ov: 1}}", ANY_CALL),
        ("u.py", "from torch import ops as o\nf = o.aten.f\nf(x, 3)", "removed"),
    ],
)
def test_how_an_operator_is_used_decides_what_counts(report, name, text, expected):
    write({name: text})
    assert hits(report, name) == expected


def test_an_exported_program_names_every_argument(report):
    inputs = [{"name": "x", "arg": {"as_tensor": {}}}, {"name": "n", "arg": {"as_int": 3}}]
    graph = {"nodes": [{"target": "torch.ops.aten.f.ov", "inputs": inputs}]}
    archive("m.pt2", {"models/model.json": json.dumps(graph), "data.pkl": "never read"})
    assert hits(report, "m.pt2") == "renamed removed"


def test_torchscript_goes_by_position(report):
    archive("m.pt", {"code/__torch__.py": "def forward(x):\n  return torch.f(x, 3)"})
    assert hits(report, "m.pt") == "removed"


def test_a_list_size_that_changes_the_default_hits_calls_that_leave_it_out(report):
    write({name: f"aten::f(int[{name}] n=1) -> ()" for name in "23"})
    write({"u.py": f"{ATEN}aten.f([1, 2])"})
    archive("m.pt", {"code/__torch__.py": "torch.f()"})
    assert [report("2", "3", "--used-by", path).code for path in ("u.py", "m.pt")] == [0, 1]


def test_uses_are_located_and_strangers_listed(report):
    write({"p/a.py": f"{ATEN}aten.qr(x)\naten.nothing(x)", "p/tests/b.py": f"{ATEN}aten.qr(x)"})
    result = report("torch@2.13", "torch@2.14", "--used-by", "p").json
    place = {"path": "p/a.py", "line": 3, "column": 1, "end_line": 3, "end_column": 11}
    assert [f["used_at"] for f in result["findings"]] == [[place]]
    assert "neither side has 1 operator in use: aten::nothing (p/a.py:4)" in result["notes"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("none.py", "uses no operators"),
        ("prose.txt", "prose.txt:1: expected an operator's name"),
        ("cut.pt2", "is not a readable saved model"),
        ("bomb.pt2", "larger than the limit of 64 MiB"),
    ],
)
def test_a_path_that_cannot_be_judged_is_exit_2(report, path, message):
    write({"none.py": "x = 1", "prose.txt": "Dear reader", "cut.pt2": b"PK\3\4cut"})
    archive("bomb.pt2", {"models/model.json": " " * 2**26 * (path == "bomb.pt2") + "{}"})
    result = report("torch@2.13", "torch@2.14", "--used-by", path)
    assert result.code == 2
    assert message in result.err


def fitting(cli, *arguments):
    rows = cli("support", *arguments, "--format", "json").json["releases"]
    return [row["release"] for row in rows if row["fits"]]


def test_support_judges_names_and_visible_calls(cli):
    write({"u.py": f"{ATEN}aten.qr(x)\naten._assert_tensor_metadata(x, device=d)"})
    assert fitting(cli, "u.py") == [f"2.{minor}" for minor in range(6, 14)]
    assert "torch@2.14  no    aten::qr: missing (u.py:3)" in cli("support", "u.py").out


def test_support_judges_kernels_by_the_release_they_were_built_for(cli):
    write({"u.yaml": "backend: X\nsupported: [rrelu_with_noise]", "v.txt": "aten::nothing"})
    assert fitting(cli, "u.yaml", "--built-for", "2.5") == [f"2.{minor}" for minor in range(6)]
    assert cli("support", "v.txt").code == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("u.py", f'{LIB}lib.impl(pick(), f); lib.impl("f.ov", f)'),
        ("u.cpp", 'TORCH_LIBRARY_IMPL(aten, X, m) {\nm.impl(pick(), f); m.impl("f.ov", f); }'),
    ],
)
def test_a_kernel_with_a_computed_name_is_noted(cli, name, text):
    write({name: text, "a.txt": OLD})
    result = cli("check", "a.txt", "a.txt", "--used-by", name)
    assert f"name is computed: 1 registration, first at {name}:2" in result.out


@pytest.mark.parametrize(("call", "code"), [("f(x, 3)", 1), ("f(x, n=3)", 0), ("f(x)", 0)])
def test_an_argument_made_keyword_only_hits_only_callers_that_pass_it_by_position(
    report, call, code
):
    write({"a.txt": OLD, "b.txt": OLD.replace("int n", "*, int n"), "u.py": f"{ATEN}aten.{call}"})
    assert report("a.txt", "b.txt", "--used-by", "u.py").code == code


@pytest.mark.parametrize(
    ("options", "code"),
    [([], 1), (["--profile", "torch"], 0), (["--level", "defaulted-argument-added=warning"], 0)],
)
def test_a_hit_kernel_is_an_error_unless_the_level_is_pinned(report, options, code):
    write({"a.txt": OLD, "b.txt": CHANGES["appended"], "u.yaml": "- op: f.ov"})
    assert report("a.txt", "b.txt", "--used-by", "u.yaml", *options).code == code


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"u.cpp": 'constexpr auto k = "aten::f";\nd.findSchemaOrThrow(k, "ov");'}, KERNEL),
        ({"k.h": '#define K "aten::f"',
          "u.cpp": '#include "k.h"\nd.findSchemaOrThrow(K, "ov");'}, KERNEL),
        ({"a.cpp": 'void add(torch::Library& m) { m.impl("f.ov", f); }',
          "b.cpp": "TORCH_LIBRARY_IMPL(aten, X, m) { add(m); }"}, KERNEL),
        ({"a.cpp": 'void add(torch::Library& m) { m.impl("f.ov", f); }',
          "b.cpp": "TORCH_LIBRARY_IMPL(other, X, m) { add(m); }"}, ""),
        ({"c.py": f"{TORCH_LIB}", "u.py": 'from c import lib\nlib.impl("f.ov", f)'}, KERNEL),
        ({"c.py": TORCH_LIB.replace("aten", "e"),
          "u.py": 'from c import lib\nlib.impl("f.ov", f)'}, ""),
        ({"c.py": f"{TORCH_LIB}def put(name, f):\n  lib.impl(name, f)",
          "u.py": 'from c import put\nput("f.ov", f)'}, KERNEL),
        ({"a.py": f"{ATEN}scan = aten.f.ov", "b.py": "from a import scan as run",
          "u.py": "import b\ndef g(x):\n  return b.run(x, n=3)"}, "renamed removed"),
        ({"u.py": f"{ATEN}class A:\n  def __init__(s): s.o = aten\n  def g(s): s.o.f(x, 3)"},
         "removed"),
        ({"u.py": f"{ATEN}def ns(): return aten\ndef g(o=aten): ns().f(x), o.f(x, n=3)"}, ANY_CALL),
        ({"u.cpp": 'TORCH_LIBRARY_IMPL(aten, X, m) { for (auto n : {"f.ov"}) m.impl(n, f); }'},
         KERNEL),
        ({"u.py": "import torch\ntorch.library.register_fake(torch.ops.aten.f.ov)(f)"}, KERNEL),
        ({"u.py": f"{ATEN}class A:\n  def g(self):\n    assert [lambda: aten.f(x, 3)]"}, "removed"),
    ],
)  # fmt: skip
def test_uses_are_read_as_declarations_are(report, files, expected):
    write({f"app/{name}": text for name, text in files.items()})
    assert hits(report, "app") == expected


def test_a_look_up_with_a_computed_name_is_noted(cli):
    write({"u.cpp": 'd.findSchemaOrThrow("aten::f", "ov");\nd.findSchemaOrThrow(pick(), "");'})
    write({"a.txt": OLD})
    assert "first at u.cpp:2" in cli("check", "a.txt", "a.txt", "--used-by", "u.cpp").out


def test_naming_inferred_arguments_is_an_error_only_for_an_exported_program(report):
    write({"a.txt": "d::f(int _0) -> int _0", "b.txt": "d::f(int n) -> int"})
    write({"u.py": "import torch\ntorch.ops.d.f(1)"})
    graph = {"target": "torch.ops.d.f.default", "inputs": [{"name": "_0", "arg": {"as_int": 1}}]}
    archive("m.pt2", {"models/model.json": json.dumps(graph)})
    options = [], ["--used-by", "u.py"], ["--used-by", "m.pt2"], ["--profile", "torch"]
    results = [report("a.txt", "b.txt", *each) for each in options]
    assert [(each.code, len(each.found)) for each in results] == [(0, 1), (0, 0), (1, 1), (1, 1)]


def test_a_user_that_cannot_be_read_fails_under_fail_on_unknown(cli):
    write({"u/a.py": "torch.ops.aten.cholesky(x", "u/b.py": "import torch\ntorch.ops.aten.relu(x)"})
    check = "check", "torch@2.13", "torch@2.14", "--used-by", "u"
    assert (cli(*check).code, cli(*check, "--fail-on-unknown").code) == (0, 1)
    result = cli("support", "u", "--on", "torch@2.14", "--fail-on-unknown")
    assert (result.code, result.out.partition(":")[0]) == (1, "unknown")
