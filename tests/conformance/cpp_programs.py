"""Seeded C++ functions and classes, written in the ways that real libraries write them."""

import subprocess
from pathlib import Path

import torch
from torch.utils import cpp_extension

PRELUDE = """
#include <torch/custom_class.h>
#include <torch/library.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/op_registration/op_registration.h>
#define EXPORTED __attribute__((visibility("default")))
namespace kinds {
using Index = int64_t;
typedef std::vector<Index> Shape;
template <typename T> using Maybe = std::optional<T>;
using at::Tensor;
}
"""
VALUES = [
    "at::Tensor",
    "kinds::Tensor",
    "int64_t",
    "kinds::Index",
    "double",
    "bool",
    "std::string",
    "at::Scalar",
    "std::vector<at::Tensor>",
    "kinds::Shape",
    "std::vector<double>",
    "std::vector<std::string>",
    "c10::List<int64_t>",
    "std::optional<at::Tensor>",
    "kinds::Maybe<double>",
    "std::optional<std::vector<int64_t>>",
    "c10::Dict<std::string, at::Tensor>",
    "c10::Device",
    "at::ScalarType",
    "c10::SymInt",
]
PARAMETERS = [
    *VALUES,
    "const at::Tensor&",
    "at::Tensor const &",
    "const std::optional<at::Tensor>&",
    "at::IntArrayRef",
    "at::TensorList",
    "c10::SymIntArrayRef",
    "at::OptionalIntArrayRef",
    "std::string_view",
    "const c10::List<std::optional<at::Tensor>>&",
    "std::optional<at::ScalarType>",
    "std::optional<at::Layout>",
    "at::MemoryFormat",
    "std::optional<at::Generator>",
    "std::array<bool, 2>",
    "std::tuple<int64_t, at::Tensor>",
    "std::vector<std::vector<int64_t>>",
    "c10::complex<double>",
]
DEFAULTS = {
    "int64_t": ["0", "-3", "1'000"],
    "double": ["0.5", "1e-5", "2.0"],
    "bool": ["true"],
    "std::string": ['"mean"'],
    "std::optional<at::Tensor>": ["std::nullopt", "torch::arg::none()"],
    "kinds::Shape": ["torch::List<int64_t>()", "std::vector<int64_t>{1, 2}"],
    "std::vector<std::string>": ["torch::List<std::string>()"],
}
BODY = "{ throw 0; }"


def result(rng):
    members = ", ".join(rng.choices(VALUES, k=rng.randint(1, 3)))
    return rng.choice(["void", "at::Tensor", rng.choice(VALUES), f"std::tuple<{members}>"])


def parameter_list(types, rng):
    return ", ".join(f"{kind} p{n}" if rng.random() < 0.8 else kind for n, kind in enumerate(types))


def function(number, rng):
    """Its lines for the header and for the source, and the expression that registers it."""
    name, returns = f"f{number}", result(rng)
    types = rng.choices(PARAMETERS, k=rng.randint(0, 5))
    takes = parameter_list(types, rng)
    form = number % 7
    if form == 0:
        return "", f"static {returns} {name}({takes}) {BODY}", f"&{name}"
    if form == 1:
        header = f"namespace a::b {{ EXPORTED {returns} {name}({takes}); }}"
        return header, f"{returns} a::b::{name}({takes}) {BODY}", f"TORCH_FN(a::b::{name})"
    if form == 2:
        return "", "", f"[]({takes}) -> {returns} {BODY}"
    if form == 3:
        header = f"namespace used {{ inline auto {name}({takes}) -> {returns} {BODY} }}"
        return header, "", name
    if form == 4:
        both = f"{returns} {name}({takes}) {BODY}\nvoid {name}(char other) {{}}"
        return "", both, f"static_cast<{returns} (*)({', '.join(types)})>(&{name})"
    if form == 5:
        source = (
            f"namespace {{ {returns} {name}({takes}) {BODY} }}\nnamespace x {{ void {name}(); }}"
        )
        return "", source, f"torch::dispatch(c10::DispatchKey::CPU, &{name})"
    source = f"struct S{number} {{ static {returns} run({takes}) {BODY} }};"
    return "", source, f"&S{number}::run"


def custom_class(number, rng):
    """Its definition, and the calls that follow `class_<C>(...)`."""
    name = f"C{number}"
    own = f"c10::intrusive_ptr<{name}>"
    made_from = rng.choices(VALUES, k=rng.randint(0, 3))
    field, state = (
        rng.choice(VALUES[:7]),
        rng.choice(["std::string", "std::tuple<at::Tensor, bool>"]),
    )
    members = [f"{name}({', '.join(made_from)}) {{}}", f"{field} field;"]
    calls = [
        f".def(torch::init<{', '.join(made_from)}>())",
        f'.def_readwrite("field", &{name}::field)',
        f'.def_property("view", [](const {own}& self) {{ return self->field; }})',
        f".def_pickle([](const {own}& self) -> {state} {BODY}, []({state} s) -> {own} {BODY})",
    ]
    members.append(f"static {result(rng)} make{number}({', '.join(made_from)}) {BODY}")
    calls.append(f'.def_static("made{number}", &{name}::make{number})')
    for index in range(6):
        returns = rng.choice([result(rng), own])
        required = rng.choices([*VALUES, own], k=rng.randint(0, 2))
        optional = rng.choices(list(DEFAULTS), k=rng.randint(0, 2))
        takes = parameter_list(required + optional, rng)
        members.append(f"{returns} m{index}({takes}) {BODY}")
        names = [f'torch::arg("r{n}")' for n in range(len(required))]
        names += [f'torch::arg("o{n}") = {rng.choice(DEFAULTS[k])}' for n, k in enumerate(optional)]
        given = f"&{name}::m{index}"
        if index % 3 == 2:
            given = f"[]({', '.join(filter(None, [own + ' self', takes]))}) -> {returns} {BODY}"
        details = f', "", {{{", ".join(names)}}}' if index % 2 else ""
        calls.append(f'.def("m{index}", {given}{details})')
    body = "\n  ".join(members)
    return f"struct {name} : torch::CustomClassHolder {{\n  {body}\n}};", "\n  ".join(calls)


def compile_library(source, output, *flags):
    libraries = Path(torch.__file__).parent / "lib"
    includes = [f"-I{path}" for path in cpp_extension.include_paths()]
    linking = [f"-L{libraries}", "-lc10", "-ltorch_cpu"]
    command = ["c++", "-std=c++20", "-shared", "-fPIC", "-w", *flags, *includes, source]
    subprocess.run([*command, *linking, "-o", output], check=True)
