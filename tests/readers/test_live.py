import pytest

from bccheck.releases.store import bundled
from tests.helpers import fake_torch, write

RELU = "aten::relu(Tensor self) -> Tensor"
CPU_ONLY = "version = Namespace(cuda=None)"


@pytest.fixture
def install(monkeypatch):
    return lambda *torch: monkeypatch.setenv("PYTHONPATH", fake_torch(*torch))


def test_imports_and_libraries_add_operators_and_noise_does_not(cli, install):
    install([RELU], 'print("d::noise() -> ()")')
    write({"mine.py": 'import torch\ntorch.schemas.append("d::a() -> ()")', "l.so": "d::b() -> ()"})
    result = cli("dump", "torch@live", "--import", "mine", "--load-library", "l.so")
    assert result == (0, f"{RELU}\nd::a() -> ()\nd::b() -> ()\n", "")


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ("raise ModuleNotFoundError(\"No module named 'torch'\")", [], "PyTorch is not installed"),
        ("import os; os.kill(os.getpid(), 11)", [], "crashed (Segmentation fault"),
        ("raise SystemExit(0)", [], "before PyTorch had listed its operators"),
        ("", ["--import", "absent"], "No module named 'absent'"),
        ("", ["--python", "no/such/python"], "cannot run `no/such/python`"),
    ],
)
def test_a_missing_or_crashing_pytorch_is_exit_2(cli, install, more, options, message):
    install([RELU], more)
    result = cli("dump", "torch@live", *options)
    assert result.code == 2
    assert message in result.err and "Traceback" not in result.err


def test_what_a_build_lacks_is_not_removed(report, install):
    kept = [s for s in bundled().schemas("2.13") if not s.startswith(("cuda::", "aten::relu("))]
    install(kept, CPU_ONLY)
    result = report("torch@2.13", "torch@live")
    assert result.found == [("operator-removed", "aten::relu")]
    assert "builds differ" in result.json["notes"][0]


def test_existing_schemas_behaves_as_pytorchs_script(report, install):
    upgraded = "aten::old(int a) -> ()"
    install(
        ["aten::old(int b) -> ()", "aten::f(int a=1) -> ()", "aten::g(Tensor(b!) x) -> ()"],
        f"_C._get_operator_version_map = lambda: {{0: [Namespace(old_schema={upgraded!r})]}}",
    )
    write({"s.txt": [upgraded, "aten::f(int a) -> ()", "aten::g(Tensor(a!) x) -> ()"]})
    findings = report("--existing-schemas", "s.txt").json["findings"]
    errors = {f["op"]: bool(f["allowed"]) for f in findings if f["level"] == "error"}
    assert errors == {"aten::g": False, "aten::old": True}
    assert ("aten::f", "forward", "warning") in [
        (f["op"], f["direction"], f["level"]) for f in findings
    ]
