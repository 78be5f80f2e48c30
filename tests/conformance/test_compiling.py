"""The example of each warning for `torch.compile` fails in PyTorch, and its repair does not."""

import pytest
import torch
from torchgen.model import FunctionSchema

from tests.conformance.cpp_programs import PRELUDE, compile_library
from tests.helpers import write

PYTHON = """import torch
lib = torch.library.Library("warned", "FRAGMENT")
lib.define("scan(Tensor x) -> Tensor")
lib.impl("scan", lambda x: x + 1, "CPU")
torch.library.register_fake("warned::scan", lambda x: torch.empty_like(x), lib=lib)
"""
FAKE = PYTHON.splitlines()[-1]
IN_PLACE = PYTHON.replace("Tensor x) -> Tensor", "Tensor(a!) x) -> ()").replace(FAKE, "")
IN_PLACE = IN_PLACE.replace("x + 1", "None") + FAKE.replace("torch.empty_like(x)", "None")


def opcheck(library):
    torch.library.opcheck(torch.ops.warned.scan.default, (torch.ones(3),))


def compiled(library):
    x = torch.ones(3)
    torch._dynamo.reset()
    torch._dynamo.mark_dynamic(x, 0)
    torch.compile(lambda x: torch.ops.warned.scan(x + 1), fullgraph=True, backend="aot_eager")(x)


def inferred(library):
    with torch.inference_mode():
        torch.ops.warned.scan(torch.ones(3))


def destroyed(library):
    library._destroy()


def fails(source, action):
    exec(source, scope := {})
    try:
        action(scope["lib"])
    except Exception:
        return True
    finally:
        scope["lib"]._op_defs.clear()
        scope["lib"]._destroy()
        vars(torch.ops.warned).pop("scan", None)
    return False


def rules(cli, files):
    write(files)
    return {rule for rule, _ in cli("lint", *files, "--compile", "--format", "json").found}


@pytest.mark.parametrize(
    ("rule", "right", "old", "new", "action"),
    [
        ("undeclared-alias", PYTHON, "x + 1", "x.view(-1)", opcheck),
        ("undeclared-mutation", PYTHON, "x + 1", "x.add_(1).clone()", opcheck),
        ("fake-untraceable", PYTHON, "torch.empty_like(x)", "x.new_empty(len(x))", compiled),
        ("fake-untraceable", PYTHON, "like(x)", "like(x if bool(x) else x)", compiled),
        ("fake-untraceable", PYTHON, "like(x)", "like(x, layout=x.data_ptr() and None)", compiled),
        ("fake-untraceable", PYTHON, "like(x)", "like(x, device='meta')", opcheck),
        ("fake-missing", PYTHON, FAKE, "", compiled),
        ("autograd-kernel-only", PYTHON, '"CPU"', '"Autograd"', inferred),
        ("namespace-repeated", PYTHON, 'define("scan', 'define("warned::scan', destroyed),
    ],
)
def test_an_example_in_python(cli, rule, right, old, new, action):
    assert not fails(right, action) and rules(cli, {"ops.py": right}) == set()
    wrong = right.replace(old, new)
    assert fails(wrong, action) and rules(cli, {"ops.py": wrong}) == {rule}


def test_a_return_with_an_alias_mark(cli):
    wrong = IN_PLACE.replace("-> ()", "-> Tensor(a!)").replace("x: None", "x: x")
    assert not fails(IN_PLACE, compiled) and rules(cli, {"ops.py": IN_PLACE}) == set()
    assert fails(wrong, compiled) and rules(cli, {"ops.py": wrong}) == {"alias-not-compilable"}


@pytest.mark.parametrize(
    ("result", "is_wrong"),
    [("at::empty({x.size(0)}", True), ("at::empty_symint({x.sym_size(0)}", False)],
)
def test_a_meta_kernel_in_cpp(cli, result, is_wrong):
    name = f"scan{is_wrong:d}"
    source = f"""{PRELUDE}
        #include <ATen/ops/empty.h>
        static at::Tensor shape(const at::Tensor& x) {{ return {result}, x.options()); }}
        TORCH_LIBRARY_FRAGMENT(sized, m) {{ m.def("{name}(Tensor x) -> Tensor"); }}
        TORCH_LIBRARY_IMPL(sized, Meta, m) {{ m.impl("{name}", &shape); }}
    """
    assert rules(cli, {"ops.cpp": source}) == ({"meta-concrete-sizes"} if is_wrong else set())
    compile_library("ops.cpp", f"{name}.so")
    torch.ops.load_library(f"./{name}.so")

    class Model(torch.nn.Module):
        def forward(self, x):
            return getattr(torch.ops.sized, name)(x)

    def export():
        torch.export.export(Model(), (torch.ones(3),), dynamic_shapes=({0: torch.export.Dim("n")},))

    if is_wrong:
        with pytest.raises(RuntimeError, match=r"(?i)constraints violated|symbolic"):
            export()
    else:
        export()


@pytest.mark.parametrize("star", ["", "*, "])
def test_an_out_overload(cli, star):
    functional = f"demo::scan(Tensor x, {star}int step) -> Tensor"
    out = "demo::scan.out(Tensor x, *, int step, Tensor(a!) out) -> Tensor(a!)"
    signatures = [FunctionSchema.parse(each.removeprefix("demo::")) for each in (functional, out)]
    is_paired = signatures[0].signature() == signatures[1].signature()
    found = rules(cli, {"ops.yaml": f"- func: {functional}\n- func: {out}\n"})
    assert is_paired == bool(star) == ("out-variant-differs" not in found)
