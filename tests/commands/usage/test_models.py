"""Saved models. tests/conformance/test_runtimes.py runs the same kinds on real kernels."""

import os
import pickle
import shutil
import zipfile

import pytest

from bccheck.commands.usage.runtimes import why_unfit
from bccheck.common import limits
from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import Call
from bccheck.schema.parser import parse
from tests.helpers import DATA, commit, uses_in_model, write

MODELS = DATA / "models"
BLEND = "zoo::blend(Tensor x, Tensor y, float w=0.5, int steps=1) -> Tensor"
OUT = (
    "zoo::blend.out(Tensor x, Tensor y, float w=0.5, int steps=1, *, Tensor(a!) out) -> Tensor(a!)"
)
PROBE = "__torch__.torch.classes.acme.Probe"


def zipped(name, members):
    with zipfile.ZipFile(name, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


@pytest.mark.parametrize(
    ("edit", "by_runtime"),
    [
        # The columns are ExecuTorch, the lite interpreter and AOTInductor.
        (("steps=1", "steps=1, bool fast=False"), ("fails", "same", "same")),
        (("float w", "float weight"), ("same", "same", "silent")),
        (("int steps", "int rounds"), ("same", "same", "fails")),
        (("steps=1", "steps=2"), ("same", "silent", "same")),
        (("w=0.5", "w=0.75"), ("same", "same", "same")),
        (("Tensor x, Tensor y", "Tensor y, Tensor x"), ("silent", "silent", "same")),
        (("float w=0.5", "int w=1"), ("fails", "fails", "fails")),
        (("float w", "float? w"), ("same", "same", "same")),
        (("Tensor x", "Tensor(b!) x"), ("silent", "silent", "silent")),
        (("blend", "mix"), ("fails", "fails", "fails")),
    ],
)
@pytest.mark.parametrize(
    ("name", "column"),
    [("custom.pte", 0), ("lite.ptl", 1), ("flatbuffer.ptl", 1), ("compiled.pt2", 2)],
)
def test_each_runtime_binds_in_its_own_way(report, name, column, edit, by_runtime):
    write({"a.txt": [BLEND, OUT], "b.txt": [BLEND.replace(*edit), OUT.replace(*edit)]})
    findings = report("a.txt", "b.txt", "--used-by", MODELS / name).json["findings"]
    outcomes = {"silent" if each["silent"] else "fails" for each in findings} or {"same"}
    assert outcomes == {by_runtime[column]}


def test_only_the_edit_that_the_runtime_sees_is_blamed(report):
    write({"a.txt": OUT, "b.txt": OUT.replace("steps=1", "rounds=1, bool fast=False")})
    (finding,) = report("a.txt", "b.txt", "--used-by", MODELS / "custom.pte").json["findings"]
    assert finding["message"].endswith("program holds 5 arguments, but the schema has 6")
    assert (finding["level"], finding["breaks"]) == ("error", ["saved", "kernels"])


def test_delegates_are_named(report):
    result = report("torch@2.13", "torch@2.14", "--used-by", MODELS / "delegated.pte")
    assert result.json["notes"][0].endswith(f"2 parts of {MODELS}/delegated.pte for XnnpackBackend")


def test_a_package_may_hold_an_exported_and_a_compiled_model():
    members = {"m/data/aotinductor/a/a.cpp": "aoti_torch_cpu_addmm_out(aoti_torch_cpu_qr_v2("}
    for name in ("export-2.13.pt2", "compiled.pt2"):
        with zipfile.ZipFile(MODELS / name) as source:
            members |= {f"m/{n.partition('/')[2]}": source.read(n) for n in source.namelist()}
    found = {(use.role.name, use.name) for use in uses_in_model(zipped("m.pt2", members))}
    assert found >= {
        ("EXPORTED", "relu"),
        ("COMPILED", "blend"),
        ("SHIM", "addmm_out"),
        ("SHIM", "qr"),
    }


def test_the_shim_is_hit_only_by_a_removal(report):
    source = "aoti_torch_cpu_f_out(a); aoti_torch_cpu_no_operator();"
    zipped("m.pt2", {"m/data/aotinductor/model/a.wrapper.cpp": source})
    write({name: f"aten::f.out(int {name}) -> ()" for name in "ab"} | {"c": "aten::g() -> ()"})
    results = [report("a", new, "--used-by", "m.pt2") for new in "bc"]
    assert [each.code for each in results] == [0, 1]
    assert results[0].json["notes"] == ["1 operator used"]


def test_an_export_from_2_1_has_its_values():
    (use,) = [use for use in uses_in_model(MODELS / "export-2.1.pt2") if use.name == "sum"]
    assert [value.kind for value in use.call.keywords.values()] == [
        "Tensor",
        "list",
        "bool",
        "none",
    ]


@pytest.mark.parametrize(
    ("code", "is_hit"),
    [
        (f"def f(self: M, p: {PROBE}):\n    return (p).describe()", True),
        (f"def f(self: M):\n    p = {PROBE}.__new__({PROBE})\n    return (p).describe()", True),
        (f"p : {PROBE}\n  def f(self: M):\n    p = self.p\n    return (p).describe()", True),
        ("def f(self: M):\n    p = ops.acme.make()\n    return (p).describe()", True),
        (f"def f(self: M, p: {PROBE}2):\n    return (p).describe()", False),
        ("def f(self: M, p: __torch__.Own):\n    return torch.relu((p).describe())", False),
    ],
)
def test_a_scripted_model_uses_the_methods_that_it_calls(report, code, is_hit):
    write({name: f"describe({PROBE} _0) -> {name} _0" for name in ("int", "str")})
    zipped("m.pt", {"m/code/__torch__.py": f"class M(Module):\n  {code}"})
    assert report("int", "str", "--used-by", "m.pt").code == is_hit


@pytest.fixture
def removal(report):
    write({"a.txt": [BLEND, OUT], "b.txt": "zoo::other() -> ()"})
    return lambda path: report("a.txt", "b.txt", "--used-by", path)


def test_every_model_in_a_folder_is_read_and_weights_are_passed_over(repository, removal):
    names = ["compiled.pt2", "custom.pte", "flatbuffer.ptl"]
    commit({".gitignore": "*.pt*", "app/notes.md": ""})
    write({f"app/{name}": (MODELS / name).read_bytes() for name in names})
    write({"app/old.pth": pickle.dumps({}, 2), "app/site.pth": "../lib\n", "app/tests/x.pte": ""})
    zipped("app/weights.pt", {"w/data.pkl": "", "w/version": "3"})
    shutil.make_archive("app", "gztar", ".", "app")
    for path in ("app", "app.tar.gz"):
        result = removal(path).json
        places = {place["path"] for each in result["findings"] for place in each["used_at"]}
        assert sorted(place.split("/")[1] for place in places) == names
        assert f"skipped: 1 file, first {path}/tests/x.pte" in result["notes"][0]
    assert "holds weights or data alone" in removal("app/weights.pt").err


def test_each_unreadable_model_in_a_folder_is_named(removal):
    whole = (MODELS / "script.pt").read_bytes()
    pointer = "version https://git-lfs.github.com/spec/v1\n"
    write({"m/good.pt": whole, "m/cut.pt": whole[:-30], "m/lfs.pth": pointer, "m/empty.pte": ""})
    result = removal("m")
    assert (result.code, "Git LFS pointer" in result.err) == (2, True)
    assert all(f"m/{name}: is not a" in result.err for name in ("cut.pt", "lfs.pth", "empty.pte"))
    write({"bccheck.yaml": "version: 1\nexclude: [cut.pt, lfs.pth, empty.pte]"})
    assert removal("m").code == 1


@pytest.mark.parametrize("name", ["custom.pte", "delegated.pte", "flatbuffer.ptl"])
@pytest.mark.parametrize("kept", [0.02, 0.3, 0.7])
def test_a_flatbuffer_that_is_cut_off_is_exit_2(removal, name, kept):
    whole = (MODELS / name).read_bytes()
    write({name: whole[: int(len(whole) * kept)]})
    assert f"{name}: is not a readable saved model" in removal(name).err


def test_a_flatbuffer_may_be_large_but_not_endless(removal, monkeypatch):
    shutil.copy(MODELS / "custom.pte", "m.pte")
    os.truncate("m.pte", 2 * limits.INPUT_BYTES)
    assert removal("m.pte").code == 1
    monkeypatch.setattr(limits, "MODEL_ITEMS", 20)
    assert "more than the limit of 20 items" in removal("m.pte").err


@pytest.mark.parametrize(
    "members",
    [
        {"m/data.pkl": "ctorch.fx.graph_module\n y = torch.ops.zoo.blend.default(x, x)"},
        {"m/.data/extern_modules": "", "m/net.py": "torch.ops.zoo.blend(x, x)"},
        {"m/.data/extern_modules": "", "m/.data/ts_code/code/m.py": "ops.zoo.blend(x, x)"},
    ],
)
def test_a_pickled_graph_or_a_package_behind_a_link_is_read(removal, members):
    write({"store/notes.md": "", "app/notes.md": ""})
    zipped("store/m.pt", members)
    os.symlink("../store", "app/models")
    os.symlink("..", "app/up")
    assert removal("app").found[0] == ("operator-removed", "zoo::blend")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"m/constants.pkl": "", "m/data.pkl": ""}, "its code is missing"),
        ({"m/code/m.py": "ops.zoo.blend(x, x)\ndef ("}, "only the names of operators are checked"),
        (
            {"m/data/aotinductor/a.cpp": "aoti_torch_proxy_executor_call_function(proxy_executor"},
            "operators that it calls is missing",
        ),
    ],
)
def test_a_part_that_is_missing_or_damaged_is_named(removal, members, message):
    result = removal(zipped("m.pt2", members))
    assert message in result.out + result.err


@pytest.mark.parametrize(("role", "fails"), [(Role.LITE, True), (Role.COMPILED, False)])
def test_only_compiled_code_gets_none_for_an_optional_that_it_leaves_out(role, fails):
    use = Use("d", "f", "", role, Location("model", 1), Call((), {}))
    assert bool(why_unfit(use, parse("d::f(Tensor? bias) -> ()"))) == fails
