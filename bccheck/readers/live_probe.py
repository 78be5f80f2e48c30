"""Runs inside the user's Python, which may be old, and writes what its PyTorch registers.

Arguments: the file to write, then a JSON object with `imports` and `libraries`.
"""

import importlib
import json
import os
import sys
from typing import Any


def _core_operators(torch: Any, schemas: Any) -> Any:
    core = getattr(getattr(torch, "Tag", None), "core", None)
    for schema in schemas if core is not None else ():
        if schema.name.startswith("aten::"):
            found = torch._C._get_operation_overload(schema.name, schema.overload_name)
            if found and core in found[-1]:
                yield schema.name + ("." + schema.overload_name if schema.overload_name else "")


def _missing_parts(torch: Any) -> Any:
    if hasattr(torch, "version") and not (
        torch.version.cuda or getattr(torch.version, "hip", None)
    ):
        yield "cuda"
    if hasattr(torch, "distributed") and not torch.distributed.is_available():
        yield "distributed"
    for part in ("mkldnn", "mkl"):
        backend = getattr(getattr(torch, "backends", None), part, None)
        if backend is not None and not backend.is_available():
            yield part


def main() -> None:
    target, request = sys.argv[1], json.loads(sys.argv[2])
    # At the top of PyTorch's repository, `torch` in the working directory is unbuilt source.
    sys.path[:] = [entry for entry in sys.path if entry]
    torch = importlib.import_module("torch")
    sys.path.insert(0, os.getcwd())
    for library in request["libraries"]:
        torch.ops.load_library(library)
    for module in request["imports"]:
        importlib.import_module(module)
    operators = torch._C._jit_get_all_schemas()
    methods: Any = getattr(torch._C, "_jit_get_custom_class_schemas", list)()
    upgraders: Any = getattr(torch._C, "_get_operator_version_map", dict)()
    answer = {
        "version": str(getattr(torch, "__version__", "")),
        "schemas": [str(schema).replace("\n", " ") for schema in operators + methods],
        "folder": os.path.dirname(torch.__file__ or ""),
        "lacks": list(_missing_parts(torch)),
        "core": list(_core_operators(torch, operators)),
        "upgraded": [entry.old_schema for entries in upgraders.values() for entry in entries],
    }
    with open(target, "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main()
