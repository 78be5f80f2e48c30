"""The least that PyTorch must do to compare two dumps: no reasons, no allowlist.

Usage: python torch_peer.py OLD NEW
"""

import contextlib
import sys
from typing import Any

import torch


def schemas_in(path: str) -> list[Any]:
    schemas = []
    with open(path, encoding="utf-8") as file:
        for line in file:
            with contextlib.suppress(RuntimeError):  # It names a class that is not registered.
                schemas.append(torch._C.parse_schema(line.strip()))
    return schemas


def main(old: str, new: str) -> int:
    candidates: dict[str, list[Any]] = {}
    for schema in schemas_in(new):
        candidates.setdefault(schema.name, []).append(schema)
    status = 0
    for schema in schemas_in(old):
        if not any(c.is_backward_compatible_with(schema) for c in candidates.get(schema.name, ())):
            print(schema)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
