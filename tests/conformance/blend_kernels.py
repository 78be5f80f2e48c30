"""One operator in many versions, each with real kernels for PyTorch and for ExecuTorch.

Version N lives in the namespace `zNN`, which is as long as `zoo`, so that a model is pointed at it
by replacing those bytes.
"""

import subprocess
from pathlib import Path
from typing import NamedTuple

import executorch.codegen.gen as codegen
from executorch.codegen.model import ETKernelKey
from executorch.extension.pybindings import _portable_lib
from torchgen.model import BackendMetadata, Location, NativeFunction
from torchgen.selective_build.selector import SelectiveBuilder

from tests.conformance.cpp_programs import compile_library

ORIGINAL = "float w=0.5, int steps=1, float gain=2.0"
VERSIONS = [
    ORIGINAL,
    f"{ORIGINAL}, bool fast=False",
    f"{ORIGINAL}, *, bool fast=False",
    f"{ORIGINAL}, *, bool fast",
    "float weight=0.5, int steps=1, float gain=2.0",
    "float weight, int steps=1, float gain=2.0",
    "float w=0.5, int rounds=1, float gain=2.0",
    "float w=0.5, int steps=1, float boost=2.0",
    "float w=0.75, int steps=1, float gain=2.0",
    "float w=0.5, int steps=1, float gain=3.0",
    "float w, int steps, float gain=2.0",
    "float w, int steps, float gain",
    "*, float w=0.5, int steps=1, float gain=2.0",
    "float w=0.5, float gain=2.0",
    "int steps=1, float gain=2.0",
    "float gain=2.0, int steps=1, float w=0.5",
    "int steps=1, float w=0.5, float gain=2.0",
    "float tilt=0.0, float w=0.5, int steps=1, float gain=2.0",
    "float w=0.5, int steps=1, float tilt=0.0, float gain=2.0",
    "int w=1, int steps=1, float gain=2.0",
    "float w=0.5, float steps=1.0, float gain=2.0",
    "float w=0.5, SymInt steps=1, float gain=2.0",
    "float? w=0.5, int steps=1, float gain=2.0",
    "Scalar w=0.5, int steps=1, float gain=2.0",
    "float w=0.5, int? steps=1, float gain=2.0",
    f".v2 {ORIGINAL}",
]
# What each argument is multiplied by. A renamed one plays the same part.
FACTORS = {"w": 1, "weight": 1, "steps": 10, "rounds": 10, "gain": 100, "boost": 100, "tilt": 1000}
CPP = {
    "float": ("double", "{}"),
    "int": ("int64_t", "{}"),
    "SymInt": ("int64_t", "{}"),
    "bool": ("bool", "{}"),
    "float?": ("std::optional<double>", "*{}"),
    "int?": ("std::optional<int64_t>", "*{}"),
    "Scalar": ("const Scalar&", "number({})"),
}


class Version(NamedTuple):
    namespace: str
    text: str

    @property
    def arguments(self):
        return self.text.removeprefix(".v2 ")

    def schema(self, is_out=False):
        overload = "v2" * self.text.startswith(".v2")
        if not is_out:
            name = f"blend.{overload}".rstrip(".")
            return f"{self.namespace}::{name}(Tensor x, {self.arguments}) -> Tensor"
        out = "Tensor(a!) out" if "*" in self.arguments else "*, Tensor(a!) out"
        name = f"{self.namespace}::blend.{overload}out"
        return f"{name}(Tensor x, {self.arguments}, {out}) -> Tensor(a!)"

    def cpp(self):
        """The kernel's parameters after `x`, and the number that it adds to `x`."""
        pairs = [
            each.partition("=")[0].split() for each in self.arguments.split(", ") if each != "*"
        ]
        parameters = ", ".join(f"{CPP[kind][0]} {name}" for kind, name in pairs)
        terms = (f"{FACTORS.get(name, 0)} * {CPP[kind][1].format(name)}" for kind, name in pairs)
        return parameters, " + ".join(terms)


ALL = [Version(f"z{number:02}", text) for number, text in enumerate(VERSIONS)]
SAVED_WITH = Version("zoo", ORIGINAL)


def build_for_pytorch(folder):
    lines = [
        "#include <torch/library.h>",
        "#include <ATen/core/Tensor.h>",
        "using at::Scalar;",
        "static double number(const Scalar& s) { return s.toDouble(); }",
    ]
    for version in (SAVED_WITH, *ALL):
        parameters, sum = version.cpp()
        schema = version.schema().partition("::")[2]
        lines.append(
            f'TORCH_LIBRARY_FRAGMENT({version.namespace}, m) {{ m.def("{schema}");'
            f' m.impl("{schema.partition("(")[0]}", c10::DispatchKey::CompositeExplicitAutograd,'
            f" +[](const at::Tensor& x, {parameters}) {{ return x.add({sum}); }}); }}"
        )
    (folder / "kernels.cpp").write_text("\n".join(lines))
    compile_library(folder / "kernels.cpp", folder / "kernels.so")
    return folder / "kernels.so"


def build_for_executorch(folder):
    """The code that unpacks the arguments is what ExecuTorch's own generator writes."""
    headers = "core/evalue core/event_tracer_hooks kernel/kernel_includes kernel/operator_registry"
    lines = [f"#include <executorch/runtime/{each}.h>" for each in headers.split()]
    lines += [
        "#include <executorch/runtime/platform/profiler.h>",
        "namespace torch::executor {",
        "static double number(Scalar s) { return s.to<double>(); }",
    ]
    generate = codegen.ComputeCodegenUnboxedKernels(
        SelectiveBuilder.get_nop_selector(), False, False
    )
    entries = []
    for version in ALL:
        parameters, sum = version.cpp()
        lines.append(
            f"Tensor& {version.namespace}(KernelRuntimeContext&, const Tensor& x, {parameters},"
            " Tensor& out) { for (int i = 0; i < x.numel(); i++) out.mutable_data_ptr<float>()[i]"
            f" = x.const_data_ptr<float>()[i] + {sum}; return out; }}"
        )
        entry = {"func": version.schema(is_out=True), "tags": ["out"]}
        function, _ = NativeFunction.from_yaml(entry, Location("", 1), {"out", "pt2_compliant_tag"})
        kernel = BackendMetadata(version.namespace, False, "torch::executor")
        entries.append(generate((function, (ETKernelKey(default=True), kernel))))
    lines.append(f"static Kernel kernels[] = {{{''.join(entries)}}};")
    lines.append("static auto registered = register_kernels({kernels, std::size(kernels)}); }")
    (folder / "edge.cpp").write_text("\n".join(lines))
    include = Path(codegen.__file__).parent.parent / "include"
    c10 = include / "executorch/runtime/core/portable_type/c10"
    flags = ["-std=c++17", "-shared", "-fPIC", "-w", "-DC10_USING_CUSTOM_GENERATED_MACROS"]
    inputs = [f"-I{include}", f"-I{c10}", folder / "edge.cpp", _portable_lib.__file__]
    subprocess.run(["c++", *flags, *inputs, "-o", folder / "edge.so"], check=True)
    return folder / "edge.so"
