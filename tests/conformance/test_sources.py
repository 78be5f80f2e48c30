"""What is read from source, against what PyTorch registers when the source is loaded."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torchgen
from hypothesis import given, settings
from hypothesis import strategies as st
from torchgen.gen import parse_native_yaml

import bccheck
from bccheck.schema.parser import parse
from tests.conformance.cpp_programs import compile_library
from tests.helpers import write

TORCH = Path(torch.__file__).parent
NATIVE = Path(torchgen.__file__).parent / "packaged" / "ATen" / "native"


def live(cli, *options):
    result = cli("dump", "torch@live", *options)
    assert result.code == 0, result.err
    return set(result.out.splitlines())


def test_native_functions_yaml(cli, tally):
    ours = bccheck.dump(NATIVE / "native_functions.yaml")
    parsed = parse_native_yaml(str(NATIVE / "native_functions.yaml"), str(NATIVE / "tags.yaml"))
    assert {parse(text).op for text in ours} == {
        f"aten::{f.func.name}" for f in parsed.native_functions
    }
    assert set(ours) <= live(cli)
    tally["schemas of native_functions.yaml"] = len(ours)


# Prints each schema that the module's own top-level code causes to be registered.
RECORD_DEFINITIONS = """
import inspect, sys, torch
original = torch.library.Library.define
def define(self, schema, *args, **kwargs):
    before = set(self._op_defs)
    result = original(self, schema, *args, **kwargs)
    module = next(frame for frame in inspect.stack(0) if frame.function == "<module>")
    for name in self._op_defs - before if module.filename == sys.argv[2] else ():
        packet, _, overload = name.partition(".")
        print(torch._C._get_schema(packet, overload))
    return result
torch.library.Library.define = define
__import__(sys.argv[1])
"""


@pytest.mark.parametrize(
    "module",
    [
        "torch.ao.quantization.fx._decomposed",
        "torch.distributed._symmetric_memory",
        "torch.nn.attention.varlen",
        "torch.distributed.tensor.experimental._context_parallel._cp_custom_ops",
    ],
)
def test_pytorchs_own_python(module, cli, tally):
    stem = TORCH.parent.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    command = [sys.executable, "-c", RECORD_DEFINITIONS, module, str(path)]
    registered = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    ours = set(map(parse, bccheck.dump(path)))
    assert ours == set(map(parse, registered.splitlines()))
    tally["schemas of PyTorch's own Python"] += len(ours)


def test_a_compiled_extension(cli, tally):
    source = Path(__file__).with_name("extension.cpp")
    compile_library(source, "extension.so", "-DEXTENSION_NAME=extension")
    registered = {
        s for s in live(cli, "--load-library", "extension.so") if s.startswith("extension")
    }
    assert set(bccheck.dump(source, macros={"EXTENSION_NAME": "extension"})) == registered
    assert len(registered) == 12
    tally["schemas of a compiled extension"] = len(registered)


HEADER = """
import typing
from collections.abc import Sequence
from typing import List, Optional, Tuple, Union
import torch
from torch import Tensor
from torch.types import Number
EPS = 1e-5
Shape = List[int]
"""
BASES = {
    "Tensor": [],
    "torch.Tensor": [],
    "int": ["0", "-1", "2 ** 10"],
    "float": ["EPS", "1.0", "1 / 3", "2"],
    "bool": ["True"],
    "str": ["'a b'", "''"],
    "Number": ["1", "0.5"],
    "Union[int, float, bool]": ["1"],
    "torch.dtype": ["torch.float", "torch.bfloat16", "torch.long"],
    "torch.device": ["torch.device('cpu')", "torch.device('cuda', 1)"],
    "Shape": [],
    "complex": [],
}
SHAPES = ["{}", "{}", "Optional[{}]", "{} | None", "list[{}]", "List[{}]", "Sequence[{}]", "'{}'"]
SHAPES += ["typing.Sequence[Optional[{}]]", "Optional[list[{}]]", "Union[None, {}]", "tuple[{}]"]
RETURNS = ["None", "Tensor", "'Tensor'", "list[Tensor]", "int", "float", "bool", "Number", "str"]
RETURNS += [
    "tuple[Tensor, int]",
    "Tuple[Tensor]",
    "tuple[()]",
    "Optional[Tensor]",
    "tuple[Tensor, ...]",
]


@st.composite
def functions(draw):
    parameters, tensors = [], []
    for index in range(draw(st.integers(0, 4))):
        base = draw(st.sampled_from(["Tensor", "int"]) | st.sampled_from(list(BASES)))
        shape = draw(st.just("{}") | st.sampled_from(SHAPES))
        choices = BASES[base] * (shape == "{}") + ["None"] * (shape == "Optional[{}]")
        default = draw(st.sampled_from(["", *choices]))
        if "*" not in parameters and (
            draw(st.integers(0, 5)) == 0 or (not default and "=" in str(parameters))
        ):
            parameters.append("*")
        parameters.append(f"p{index}: {shape.format(base)}" + (f" = {default}" if default else ""))
        tensors += [f"p{index}"] * base.endswith("Tensor")
    mutated = draw(
        st.just("unknown")
        | st.lists(st.sampled_from(tensors or ["p9"]), max_size=len(tensors), unique=True)
    )
    return f"def f({', '.join(parameters)}) -> {draw(st.sampled_from(RETURNS))}: ...\n", mutated


@settings(max_examples=1500)
@given(functions())
def test_inference_agrees_with_infer_schema(tally, generated):
    definition, mutated = generated
    scope = {}
    exec(HEADER + definition, scope)
    try:
        theirs = [parse("demo::f" + torch.library.infer_schema(scope["f"], mutates_args=mutated))]
    except ValueError:
        theirs = []
    decorator = f"@torch.library.custom_op('demo::f', mutates_args={mutated!r})\n"
    write(
        {"ops.py": f"{HEADER}torch.library.define('demo::z', '() -> ()')\n{decorator}{definition}"}
    )
    assert [parse(text) for text in bccheck.dump("ops.py")[:-1]] == theirs
    tally[f"generated functions {'inferred alike' if theirs else 'refused alike'}"] += 1
