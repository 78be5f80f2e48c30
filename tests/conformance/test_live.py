"""The installed PyTorch as an input."""

import bccheck
from tests.helpers import write


def test_a_cpu_build_lacks_nothing_of_its_bundled_release(report):
    result = report("torch@2.13", "torch@live", "--profile", "torch")
    assert (result.code, result.found) == (0, [])
    assert "builds differ" in result.json["notes"][0]
    assert report("torch@live", "torch@2.13").code == 0


def test_the_drop_in_for_pytorchs_scripts(cli, report):
    assert cli("dump", "torch@live", "--filename", "schemas.txt").code == 0
    assert report("--existing-schemas", "schemas.txt").code == 0
    upgraded = "aten::linspace(Scalar start, Scalar end, int? steps=None, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor"  # noqa: E501
    core = "aten::relu(Tensor input) -> Tensor"
    appended = "aten::cumsum(Tensor self, int dim=0) -> Tensor"
    write(
        {
            "schemas.txt": [upgraded, core, appended],
            "bccheck-allow.yaml": [
                "allow:",
                "  - {op: aten::relu, reason: r}",
                "  - {op: aten::cumsum, reason: r, core: true}",
            ],
        }
    )
    findings = report("--existing-schemas", "schemas.txt").json["findings"]
    backward = {f["op"]: f for f in findings if f["direction"] == "backward"}
    assert "upgrader" in backward["aten::linspace"]["allowed"]["reason"]
    assert backward["aten::relu"]["allowed"] is None
    assert backward["aten::cumsum"]["allowed"]["core"]
    assert {f["level"] for f in findings if f["direction"] == "forward"} == {"warning"}


def test_an_imported_module_adds_its_operators(cli):
    write({"mine.py": "import torch\ntorch.library.define('mine::f', '(Tensor! x) -> ()')"})
    lines = cli("dump", "torch@live", "--import", "mine").out.splitlines()
    assert [line for line in lines if line.startswith("mine::")] == bccheck.dump("mine.py")
