"""The operators read from saved models, against those in their graphs."""

import zipfile

import pytest
import torch

import bccheck
from bccheck.rules.compare.calls import why_refused
from bccheck.schema.parser import parse
from tests.helpers import uses_in_model


class Branching(torch.nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos() * 2, (x,))


class Looping(torch.nn.Module):
    def forward(self, x):
        parts = x.chunk(2)
        total = parts[0].clone().uniform_(0.0, 1.0)
        for step in range(int(x.size(0))):
            if bool(total.sum() > float(step)):
                total = total + torch.softmax(parts[1], dim=-1).to(dtype=torch.float32)
        return total


def convolutional():
    nn = torch.nn
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(36, 2)), torch.ones(1, 3, 8, 8)


MODELS = {
    "convolutional": convolutional,
    "transformer": lambda: (torch.nn.TransformerEncoderLayer(8, 2, 16), torch.ones(3, 1, 8)),
    "recurrent": lambda: (torch.nn.LSTM(4, 4), torch.ones(2, 1, 4)),
    "branching": lambda: (Branching(), torch.ones(2)),
    "looping": lambda: (Looping(), torch.ones(4)),
}


@pytest.mark.parametrize("name", [name for name in MODELS if name != "looping"])
def test_exported(name, tally):
    model, example = MODELS[name]()
    program = torch.export.export(model.eval(), (example,))
    torch.export.save(program, "model.pt2")
    graphs = (m.graph for m in program.graph_module.modules() if hasattr(m, "graph"))
    targets = {n.target for graph in graphs for n in graph.nodes}
    expected = {target.name() for target in targets if isinstance(target, torch._ops.OpOverload)}
    assert {use.op for use in uses_in_model("model.pt2")} == expected
    assert bccheck.support("model.pt2", on="torch@2.13").ok
    tally["saved models whose operators match their graphs"] += 1


@pytest.mark.parametrize("name", [name for name in MODELS if name != "branching"])
def test_scripted(name, tally):
    torch.jit.script(MODELS[name]()[0].eval()).save("model.pt")
    loaded = torch.jit.load("model.pt")
    kinds = set()

    def visit(block):
        for node in block.nodes():
            # The loader puts implicit conversions back; the file does not hold them.
            kinds.update([] if node.kind().endswith("Implicit") else [node.kind()])
            for inner in node.blocks():
                visit(inner)

    for module in loaded.modules():
        for method in module._c._method_names():
            graph = module._c._get_method(method).graph.copy()
            torch._C._jit_pass_inline(graph)
            visit(graph)
    assert bccheck.support("model.pt", on="torch@2.13").ok
    ours = {use.op for use in uses_in_model("model.pt")}
    # Indexing a tuple and indexing a list look the same in the saved code.
    assert {op for op in ours if op.startswith("aten::")} | {"aten::__getitem__"} == {
        kind for kind in kinds if kind.startswith("aten::")
    } | {"aten::__getitem__"}
    tally["saved models whose operators match their graphs"] += 1


class Identity(torch.nn.Module):
    def forward(self, x):
        return x


def rewritten(parameter, call, version=b"10"):
    """Writes a real archive with another `forward`, and says whether PyTorch loads it."""
    torch.jit.script(Identity()).save("real.pt")
    with zipfile.ZipFile("real.pt") as real, zipfile.ZipFile("model.pt", "w") as model:
        for name in real.namelist():
            data = version if name.endswith("version") else real.read(name)
            if name.endswith(".py"):
                head = data.decode().partition("    x: Tensor")[0]
                data = f"{head}    a: {parameter}) -> Tensor:\n    return {call}\n"
            if not name.endswith("debug_pkl"):
                model.writestr(name, data)
    try:
        torch.jit.load("model.pt")
    except RuntimeError:
        return False
    return True


def test_the_types_that_a_scripted_call_may_pass(tally):
    wanted = "Tensor int SymInt float bool str Scalar complex Device ScalarType int[] int[2]"
    wanted += " float[] float[2] Tensor[] Tensor?[] Tensor? int? int[]? Scalar? Device?"
    given = "Tensor int float bool str Device List[int] List[float] List[Tensor] Optional[int]"
    given += " List[Optional[Tensor]] Optional[List[int]]"
    library, wrong = torch.library.Library("typed", "FRAGMENT"), []
    for index, written in enumerate(wanted.split()):
        schema = f"typed::f{index}({written} a, int z) -> Tensor"
        library.define(schema.removeprefix("typed::"))
        for parameter in given.split():
            loads = rewritten(parameter, f"ops.typed.f{index}(a, 1)")
            (use,) = uses_in_model("model.pt")
            wrong += [(parameter, written)] * (loads == bool(why_refused(use.call, parse(schema))))
            tally["typed calls in scripted models"] += 1
    assert wrong == []


@pytest.mark.parametrize("version", [b"3", b"7", b"8", b"9", b"10", b"11"])
@pytest.mark.parametrize("call", ["linspace(0, 1)", "logspace(0, 1)", "gelu(a)", "rfft(a, 1)"])
def test_old_and_new_versions_of_a_scripted_file(cli, version, call):
    loads = rewritten("Tensor", f"torch.{call}", version)
    assert cli("support", "model.pt", "--on", "torch@2.13").code == (not loads)
