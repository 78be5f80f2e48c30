"""Lint gives an error for a backward or a `setup_context` exactly where PyTorch fails."""

import random

import torch

from tests.conformance.test_mismatches import fails
from tests.helpers import library, write


def generated(rng, name):
    """A schema, the calls that it allows, and a backward and a setup that may be a little off."""

    def near(count):
        return count + rng.choice([0] * 12 + [-1, 1])

    is_list, returns = rng.random() < 0.3, rng.randint(1, 2)
    required, defaulted, is_keyed = rng.randint(0, 2), rng.randint(0, 1), rng.random() < 0.2
    items = [f"Tensor{'[]' * is_list} x", *(f"int a{n}" for n in range(required))]
    items += ["int b=0"] * defaulted
    count = len(items)
    items += ["*, int k=0"] * is_keyed
    schema = f"{name}({', '.join(items)}) -> ({', '.join(['Tensor'] * returns)})"
    calls = [[1] * (required + extra) for extra in range(defaulted + 1)]

    keyed = ", keyword_only_inputs" if is_keyed != (rng.random() < 0.1) else ""
    inputs = "".join(f"i{n}, " for n in range(max(near(count), 1)))
    grads = "".join(f", g{n}" for n in range(max(near(returns), 1)))
    gradients = "[g0], " if is_list else "g0, "
    gradients += "None, " * (near(count) - 1)
    source = (
        f"def keep_{name}(ctx, inputs, output{keyed}): {inputs} = inputs\n"
        f"def back_{name}(ctx{grads}): return {gradients}\n"
        f'torch.library.register_autograd("graded::{name}", back_{name}, setup_context=keep_{name})'
    )
    return schema, calls, source


def differentiate(operator, values, is_list):
    x = torch.ones(2, requires_grad=True)
    result = operator([x] if is_list else x, *values)
    sum(each.sum() for each in (result if isinstance(result, tuple) else [result])).backward()


def test_backwards_and_setups(agree):
    rng = random.Random(14)
    cases, schemas, sources = {}, [], ["import torch"]
    with torch.library._scoped_library("graded", "FRAGMENT") as defined:
        for name in (f"f{n}" for n in range(400)):
            schema, calls, source = generated(rng, name)
            defined.define(schema)
            is_pair = "Tensor, Tensor" in schema

            def kernel(*values, is_pair=is_pair, **keywords):
                return (torch.ones(2), torch.ones(2)) if is_pair else torch.ones(2)

            defined.impl(name, kernel, "CPU")
            exec(source.removesuffix(")") + ", lib=defined)", {"torch": torch, "defined": defined})
            operator = getattr(torch.ops.graded, name)
            failed = any(fails(differentiate, operator, call, "[]" in schema) for call in calls)
            cases[name] = f"{source} for {schema}", failed
            schemas.append(schema)
            sources.append(source)
    write({"src/ops.cpp": library(*schemas, namespace="graded"), "src/grads.py": sources})
    agree("backward", "autograd-mismatch", cases, level="error")
