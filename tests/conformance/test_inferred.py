"""Schemas that PyTorch infers from C++ types are those that bccheck reads from the source."""

import random

import bccheck
from tests.conformance.cpp_programs import PRELUDE, compile_library, custom_class, function
from tests.helpers import write

FUNCTIONS, CLASSES = 112, 4
OLDER_FORMS = """
struct Functor : c10::OperatorKernel { double operator()(at::Tensor x, bool b) { return 0; } };
at::Tensor plain(const at::Tensor& x, int64_t n) { return x; }
static auto first = torch::RegisterOperators("made::first", &plain)
    .op("made::chained", [](at::Tensor x, double gain) { return x.clone(); })
    .op("made::deduced", [](at::Tensor x) { return plain(x, 1); })
    .op("made::nothing", [](at::Tensor x) { x.zero_(); })
    .op("made::written(Tensor x, int n=2) -> Tensor", &plain)
    .op("made::templated", torch::RegisterOperators::options()
        .kernel<decltype(plain), &plain>(c10::DispatchKey::CPU))
    .op(torch::RegisterOperators::options().schema("made::functor").catchAllKernel<Functor>());
static torch::RegisterOperators second("made::second", &plain);
"""


def test_inferred_schemas_equal_those_that_a_compiled_library_registers(cli, tally):
    rng = random.Random(11)
    headers, sources, given = zip(*(function(n, rng) for n in range(FUNCTIONS)), strict=True)
    classes = [custom_class(n, rng) for n in range(CLASSES)]
    block = [f'm.def("f{n}", {expression});' for n, expression in enumerate(given)]
    block += [f'm.class_<C{n}>("Class{n}"){calls};' for n, (_, calls) in enumerate(classes)]
    block.append('m.def("takes", [](const c10::intrusive_ptr<C0>& c) -> int64_t { return 0; });')
    write({"src/include/ops.h": [PRELUDE, *headers, *(definition for definition, _ in classes)]})
    source = ['#include "ops.h"', "using namespace used;", *sources, OLDER_FORMS]
    write({"src/ops.cpp": [*source, "TORCH_LIBRARY(made, m) {", *block, "}"]})
    compile_library("src/ops.cpp", "made.so", "-Isrc/include")

    printed = cli("dump", "torch@live", "--load-library", "made.so").out.splitlines()
    registered = {line for line in printed if line.startswith("made") or ".made." in line}
    assert set(bccheck.dump("src")) == registered
    assert len(registered) == FUNCTIONS + 9 + CLASSES * 13
    tally["schemas inferred from C++"] = len(registered)
