"""Saves a program that calls an operator under one schema, and runs it under another."""

import itertools

import torch

from tests.conformance.oracle import defined, shown

_namespaces = (f"saved{number}" for number in itertools.count())


def _result(real, tensors):
    """A value of the return's type, which is the argument itself where they alias."""
    for argument, tensor in tensors:
        if real.alias_info and argument.alias_info:
            return tensor if argument.alias_info.is_write else tensor.view(-1)
    fresh = tensors[0][1].clone() if tensors else None
    return {"Tensor": fresh, "Tensor[]": [fresh], "(int, int)": (1, 1)}.get(real.type.str(), 1)


def _kernel(log):
    def run(schema, values):
        """Does what its schema says: writes, aliases and returns."""
        named = dict(zip((argument.name for argument in schema.arguments), values, strict=True))
        tensors = [(a, named[a.name]) for a in schema.arguments if torch.is_tensor(named[a.name])]
        log.append(
            (
                schema.overload_name,
                {k: shown(v) for k, v in named.items() if not torch.is_tensor(v)},
            )
        )
        for argument, tensor in tensors:
            if argument.alias_info and argument.alias_info.is_write:
                tensor.add_(1)
        results = tuple(_result(real, tensors) for real in schema.returns)
        return results[0] if len(results) == 1 else results or None

    return run


def _source(call, schema):
    """It uses the result and then the inputs, so that writes and aliasing show."""
    names = [a.name for a in schema.arguments if a.type.name == "Tensor"]
    copies = "".join(f"    {name} = seed * {n + 2}\n" for n, name in enumerate(names))
    use = {
        ("Tensor",): f"total = {call}.add_(1)",
        ("int", "int"): f"total = seed + {call}[1]",
        ("?",): f"count = {call}\n    total = seed if count is None else seed + count",
        (): f"{call}\n    total = seed",
    }[tuple(result.type.name for result in schema.returns)]
    return (
        f"def forward(self, seed):\n{copies}    {use}\n    return {' + '.join(['total', *names])}\n"
    )


def _save(kind, source, path):
    if kind == "script":
        function = source.replace("(self, ", "(").replace(".default(", "(")
        torch.jit.CompilationUnit(function).forward.save(path)
    else:
        scope = {"torch": torch}
        exec(source, scope)
        module = type("Program", (torch.nn.Module,), {"forward": scope["forward"]})()
        torch.export.save(torch.export.export(module, (torch.ones(2),)), path)


def _run(kind, path, log):
    log.clear()
    program = torch.jit.load(path) if kind == "script" else torch.export.load(path).module()
    return shown(program(torch.ones(2))), list(log)


def saved_and_rerun(kind, call, schema, old, new, renamed=None):
    """Saves `call` as a `script` or `export` file. Returns its path, its namespace, and whether
    it does under `new` what it did under `old`."""
    namespace, log = next(_namespaces), []
    path = f"{namespace}.{'pt' if kind == 'script' else 'pt2'}"
    with defined(old, namespace, _kernel(log)):
        _save(kind, _source(call.replace("ops.demo.", f"ops.{namespace}."), schema), path)
        output, calls = _run(kind, path, log)
    assert calls, "the program does not reach the operator"
    with defined(new, namespace, _kernel(log)):
        try:
            new_output, new_calls = _run(kind, path, log)
        except Exception:
            return path, namespace, False
    same_values = all(
        overload == new_overload
        and all(
            new_values.get((renamed or {}).get(k, k), "dropped") == v for k, v in values.items()
        )
        for (overload, values), (new_overload, new_values) in zip(calls, new_calls, strict=False)
    )
    return path, namespace, output == new_output and len(calls) == len(new_calls) and same_values
