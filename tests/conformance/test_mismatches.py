"""Lint gives an error for a kernel, a fake or a call exactly where PyTorch fails."""

import ctypes
import faulthandler
import itertools
import os
import random
from pathlib import Path

import pytest
import torch

from tests.conformance.cpp_programs import PRELUDE, compile_library
from tests.helpers import library, write
from tests.rules.linting.test_declarations import DECLARATIONS, HEAD

# Each C++ type, with the type that a schema would usually give it.
PARAMETERS = {
    "const at::Tensor&": "Tensor",
    "at::Tensor&": "Tensor(a!)",
    "const std::optional<at::Tensor>&": "Tensor?",
    "at::TensorList": "Tensor[]",
    "const c10::List<std::optional<at::Tensor>>&": "Tensor?[]",
    "int64_t": "int",
    "kinds::Index": "SymInt",
    "c10::SymInt": "SymInt",
    "const c10::SymInt&": "SymInt",
    "std::optional<int64_t>": "SymInt?",
    "std::optional<c10::SymInt>": "SymInt?",
    "at::IntArrayRef": "int[2]",
    "kinds::Shape": "SymInt[]",
    "c10::SymIntArrayRef": "SymInt[]",
    "at::OptionalIntArrayRef": "int[]?",
    "at::OptionalSymIntArrayRef": "SymInt[]?",
    "std::optional<c10::SymIntArrayRef>": "SymInt[]?",
    "double": "float",
    "bool": "bool",
    "std::string_view": "str",
    "const at::Scalar&": "Scalar",
    "at::ScalarType": "ScalarType",
    "std::optional<at::Layout>": "Layout?",
    "c10::Device": "Device",
}
RETURNS = {
    "void": "()",
    "at::Tensor": "Tensor",
    "int64_t": "int",
    "c10::SymInt": "SymInt",
    "std::vector<at::Tensor>": "Tensor[]",
    "std::tuple<at::Tensor, double>": "(Tensor, float)",
}
TRIAL = """
extern "C" EXPORTED bool loads(int kernel, const char* name, const char* schema) {
  try {
    torch::Library m(torch::Library::FRAGMENT, "tried", std::nullopt, __FILE__, __LINE__);
    m.def(schema);
    switch (kernel) { CASES }
    return true;
  } catch (const c10::Error&) {
    return false;
  }
}
"""


def edited(items, choices, rng):
    """The list as it is, or with one item replaced, added or dropped."""
    items, index = list(items), rng.randrange(len(items) + 1)
    edit = rng.choice(["none", "none", "replace", "replace", "add", "drop"])
    if edit != "none":
        items[index : index + (edit != "add")] = [] if edit == "drop" else [rng.choice(choices)]
    return items


def test_cpp_kernels(agree):
    rng = random.Random(12)
    kernels = [
        (rng.choice(list(RETURNS)), rng.choices(list(PARAMETERS), k=rng.randint(1, 3)))
        for _ in range(60)
    ]
    functions = [
        f"{returns} k{n}({', '.join(takes)}) {{ throw 0; }}"
        for n, (returns, takes) in enumerate(kernels)
    ]
    switch = "\n".join(
        f"case {n}: m.impl(name, c10::DispatchKey::CPU, &k{n}); break;" for n in range(len(kernels))
    )
    write({"trial.cpp": [PRELUDE, *functions, TRIAL.replace("CASES", switch)]})
    compile_library("trial.cpp", "trial.so")
    loads = ctypes.CDLL("./trial.so").loads
    loads.restype = ctypes.c_bool

    cases, schemas, block = {}, [], []
    for (n, (returns, takes)), attempt in itertools.product(enumerate(kernels), range(10)):
        types = edited([PARAMETERS[each] for each in takes], list(PARAMETERS.values()), rng)
        if rng.random() < 0.2:
            types = [each.replace("SymInt", "int") for each in types]
        result = RETURNS[returns if rng.random() < 0.9 else rng.choice(list(RETURNS))]
        name = f"f{n}_{attempt}"
        schema = f"{name}({', '.join(f'{t} a{i}' for i, t in enumerate(types))}) -> {result}"
        cases[name] = f"{functions[n]} for {schema}", not loads(n, name.encode(), schema.encode())
        schemas.append(schema)
        block.append(f'm.impl("{name}", &k{n});')
    source = [PRELUDE, *functions, "TORCH_LIBRARY_IMPL(demo, CPU, m) {", *block, "}"]
    write({"src/ops.cpp": library(*schemas), "src/cpu.cpp": source})
    agree("C++ kernel", "cpp-kernel-mismatch", cases)


def integer_parameters(rng):
    """Such as `["a", "b=1", "*", "c=1"]`."""
    names = list("abcd"[: rng.randint(1, 4)])
    star, first_default = rng.randint(0, len(names) + 1), rng.randint(0, len(names))
    items = [name + "=1" * (index >= first_default) for index, name in enumerate(names)]
    return [*items[:star], "*", *items[star:]] if star < len(names) else items


def is_python(source):
    try:
        compile(source, "", "exec")
    except SyntaxError:
        return False
    return True


def fails(action, *arguments, **keywords):
    try:
        action(*arguments, **keywords)
    except (RuntimeError, TypeError, ValueError):
        return True
    return False


def any_call_fails(operator, calls, count):
    """With another number of values, PyTorch hands on the wrong number or crashes. So it forks."""

    def run(keywords):
        result = operator(torch.empty(1, device="meta"), **keywords)
        if (len(result) if isinstance(result, tuple) else 1) != count:
            raise ValueError

    child = os.fork()
    if child == 0:
        faulthandler.disable()
        os._exit(any(fails(run, call) for call in calls))
    return os.waitpid(child, 0)[1] != 0


def test_fakes(agree):
    rng = random.Random(13)
    cases, schemas, functions = {}, [], ["import torch"]
    with torch.library._scoped_library("faked", "FRAGMENT") as defined:
        while len(cases) < 500:
            name, items, count = f"f{len(cases)}", integer_parameters(rng), rng.randint(1, 3)
            takes = edited(items, ["a", "b=1", "c", "e", "e=1", "*", "*rest", "**more"], rng)
            values = ["x.new_empty(())"] * (count if rng.random() < 0.85 else rng.randint(2, 4))
            function = f"def {name}(x, {', '.join(takes)}): return {', '.join(values)}"
            if not is_python(function):
                continue
            typed = ", ".join(item if item == "*" else f"int {item}" for item in items)
            schema = f"{name}(Tensor x, {typed}) -> ({', '.join(['Tensor'] * count)})"
            defined.define(schema)
            exec(function, scope := {})
            defined.impl(name, scope[name], "Meta")
            operator = getattr(torch.ops.faked, name)
            names = [item[0] for item in items if item != "*"]
            # Every call that the schema allows: each argument has its default, or another value.
            values = itertools.product([1, 2], repeat=len(names))
            calls = [dict(zip(names, each, strict=True)) for each in values]
            failed = any_call_fails(operator, calls, count)
            cases[name] = f"{function} for {schema}", failed
            schemas.append(schema)
            functions += [f'@torch.library.register_fake("demo::{name}")', function]
    write({"src/ops.cpp": library(*schemas), "src/fakes.py": functions})
    agree("fake", "python-kernel-mismatch", cases)


def test_fakes_run_once_they_are_fixed(cli, tally):
    rng = random.Random(14)
    schemas, functions = {}, ["import torch"]
    while len(schemas) < 150:
        name, items = f"f{len(schemas)}", integer_parameters(rng)
        takes = [each[0] if rng.random() < 0.3 else each for each in items if rng.random() < 0.7]
        function = f"def {name}(x, {', '.join(takes)}): return x.new_empty(())"
        if is_python(function) and ("*" in takes) == ("*" in items):
            typed = ", ".join(item if item == "*" else f"int {item}" for item in items)
            schemas[name] = f"{name}(Tensor x, {typed}) -> Tensor", items
            functions += [f'@torch.library.register_fake("fixed::{name}")', function]
    declared = library(*(schema for schema, _ in schemas.values()), namespace="fixed")
    write({"src/ops.cpp": declared, "src/fakes.py": functions})

    def failing():
        with torch.library._scoped_library("fixed", "FRAGMENT") as defined:
            source = Path("src/fakes.py").read_text().replace("@torch", "# ")
            exec(source, scope := {})
            for name, (schema, items) in schemas.items():
                defined.define(schema)
                defined.impl(name, scope[name], "Meta")
                names = [item[0] for item in items if item != "*"]
                operator, x = getattr(torch.ops.fixed, name), torch.empty(1, device="meta")
                values = itertools.product([1, 2], repeat=len(names))
                if any(fails(operator, x, **dict(zip(names, v, strict=True))) for v in values):
                    yield name

    before = list(failing())
    result = cli("lint", "src", "--fix", "--unsafe-fixes")
    assert (list(failing()), result.code) == ([], 0) and len(before) > 50
    tally["fakes that run once they are fixed"] = len(before)


def test_cpp_kernels_load_once_they_are_fixed(cli, tally):
    added = "Tensor Tensor(a!) Tensor? Tensor[] int int? int[] int[]? SymInt SymInt[] float float?"
    added += " bool bool? str str? Scalar Scalar? ScalarType ScalarType? Device Device?"
    schemas = [f"k{n}(Tensor x, {kind} y) -> Tensor" for n, kind in enumerate(added.split())]
    functions = [f"at::Tensor k{n}(at::Tensor x) {{ return x; }}" for n in range(len(schemas))]
    functions.append(f"at::Tensor k{len(schemas)}(const c10::SymInt& n) {{ return {{}}; }}")
    schemas.append(f"k{len(schemas)}(SymInt n) -> Tensor")
    block = " ".join(f'm.impl("k{n}", &k{n});' for n in range(len(schemas)))
    kernels = [PRELUDE, *functions, f"TORCH_LIBRARY_IMPL(demo, CPU, m) {{ {block} }}"]
    write({"src/ops.cpp": library(*schemas), "src/cpu.cpp": kernels})
    assert cli("lint", "src", "--format", "json").json["summary"]["errors"] == len(schemas)
    assert cli("lint", "src", "--fix", "--unsafe-fixes").code == 0
    fixed = Path("src/cpu.cpp").read_text().partition("TORCH_LIBRARY_IMPL")[0]
    trials = "".join(f"case {n}: m.impl(name, &k{n}); break;" for n in range(len(schemas)))
    write({"fixed.cpp": fixed + TRIAL.replace("CASES", trials)})
    compile_library("fixed.cpp", "fixed.so")
    loads = ctypes.CDLL("./fixed.so").loads
    loads.restype = ctypes.c_bool
    assert [s for n, s in enumerate(schemas) if not loads(n, b"k%d" % n, s.encode())] == []
    tally["C++ kernels that load once they are fixed"] = len(schemas)


def test_results(agree):
    types = "() Tensor Tensor? Tensor[] Tensor?[] int SymInt float bool int[] str Scalar"
    one = "torch.zeros(1, dtype=torch.int64)"
    values = ["None", one, f"({one},)", f"[{one}, {one}]", "1", "1.5", "'a'", "[]", "[1]", "[None]"]
    cases, schemas, functions = {}, [], ["import torch"]
    with torch.library._scoped_library("returned", "FRAGMENT") as defined:
        for kind, value in itertools.product(types.split(), values):
            name = f"f{len(cases)}"
            schemas.append(f"{name}(Tensor x) -> {kind}")
            defined.define(schemas[-1])
            defined.impl(name, lambda x, value=value: eval(value), "CPU")
            cases[name] = f"{value} for {kind}", fails(getattr(torch.ops.returned, name), eval(one))
            functions += [
                f'@torch.library.impl("demo::{name}", "cpu")',
                f"def _(x): return {value}",
            ]
    write({"src/ops.cpp": library(*schemas), "src/kernels.py": functions})
    agree("result", "python-kernel-mismatch", cases)


@pytest.mark.parametrize(("code", "is_refused"), DECLARATIONS)
def test_declarations(code, is_refused):
    namespace = f"declared{DECLARATIONS.index((code, is_refused))}"
    assert fails(exec, HEAD + code.replace("demo", namespace), {}) == is_refused


VALUES = {
    "int": "2",
    "SymInt": "-1",
    "float": "0.5",
    "bool": "True",
    "str": "'mean'",
    "int[]": "[1, 2]",
    "int[2]": "3",
    "float[]": "(0.5, 1)",
    "int?": "None",
    "Scalar": "1.5",
    "Tensor?": "None",
    "ScalarType": "torch.float32",
}


def test_calls(agree):
    rng = random.Random(14)
    cases, schemas, lines = {}, [], ["import torch"]
    with torch.library._scoped_library("called", "FRAGMENT") as defined:
        while len(cases) < 600:
            name, overloads = f"f{len(cases)}", []
            for overload in ["", ".other"][: rng.randint(1, 2)]:
                types = rng.choices(list(VALUES), k=rng.randint(1, 3))
                items = [f"{kind} {letter}" for kind, letter in zip(types, "abc", strict=False)]
                items += rng.choice([[], ["int d=1"], ["*", "int d=1"]])
                overloads.append(f"{name}{overload}({', '.join(items)}) -> ()")
            by_position = rng.randint(0, len(types))
            given = [
                f"{'abc'[index]}=" * (index >= by_position) + VALUES[kind]
                for index, kind in enumerate(types)
            ]
            given = edited(given, [*VALUES.values(), "a=1", "d=2", "e=2"], rng)
            call = f"torch.ops.called.{name}({', '.join(given)})"
            if not is_python(call):
                continue
            for schema in overloads:
                defined.define(schema)
                defined.impl(
                    schema.partition("(")[0], lambda *_, **__: None, "CompositeExplicitAutograd"
                )
            cases[name] = f"{call} for {overloads}", fails(eval, call, {"torch": torch})
            schemas += overloads
            lines.append(call)
    write({"src/ops.cpp": library(*schemas, namespace="called"), "src/calls.py": lines})
    agree("call", "call-mismatch", cases)
