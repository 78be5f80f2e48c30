"""Saved models, read as zip, JSON and text. Nothing is unpickled or loaded."""

from __future__ import annotations

import ast
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from bccheck import limits
from bccheck.arguments import NOTHING, UNSEEN, Call, Value
from bccheck.errors import BccheckError
from bccheck.facts import Role, Use
from bccheck.files import too_large
from bccheck.location import Location
from bccheck.sources.project import Unparsable
from bccheck.sources.python.modules import parse_module
from bccheck.sources.python.visible_calls import dotted_name, literal, visible_call

SUFFIXES = (".pt2", ".pt", ".pth", ".ptl", ".jit", ".torchscript")
_GRAPH = re.compile(r"(?:^|/)(?:models/[^/]+|serialized_exported_program)\.json$")
_CODE = re.compile(r"(?:^|/)code/.+\.py$")
_POSITIONAL = 1
_CASTS = {"int": "Int", "float": "Float", "bool": "Bool", "str": "str"}
_TYPE_CONSTRUCTORS = (
    "List",
    "Dict",
    "Tuple",
    "Optional",
    "Union",
    "Future",
    "Final",
    "RRef",
    "Await",
)


def uses_in_archive(path: str) -> Iterator[Use]:
    budget = limits.MODEL_BYTES
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                is_graph = _GRAPH.search(member.filename)
                if not is_graph and not _CODE.search(member.filename):
                    continue
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("PyTorch does not compress in that way")
                name = f"{path}/{member.filename.partition('/')[2] or member.filename}"
                limit = budget if is_graph else min(budget, limits.CODE_BYTES)
                with archive.open(member) as file:
                    data = file.read(limit + 1)  # The size that the header claims may be a lie.
                if len(data) > limit:
                    raise too_large(name, limits.MODEL_BYTES if limit == budget else limit)
                budget -= len(data)
                text = data.decode(errors="replace")
                yield from _exported(text, name) if is_graph else _scripted(text, name)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise BccheckError(f"{path}: is not a readable saved model: {error}") from None


def _exported(text: str, path: str) -> Iterator[Use]:
    """Higher-order operators hold graphs and operators as arguments, so all of it is searched."""
    waiting = [json.loads(text)]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += reversed(item)
        elif isinstance(item, dict):
            waiting += (child for child in item.values() if isinstance(child, dict | list))
            target = item.get("target") or item.get("as_operator")
            match = re.fullmatch(r"torch\.ops\.(\w+)\.(\w+)\.(\w+)", str(target))
            if match and match[1] != "higher_order":
                overload = "" if match[3] == "default" else match[3]
                use = Use(match[1], match[2], overload, Role.EXPORTED, Location(path, 1))
                yield _with_inputs(use, item["inputs"]) if "inputs" in item else use


def _with_inputs(use: Use, inputs: Any) -> Use:
    try:
        keywords = {str(each["name"]): _argument(each["arg"]) for each in inputs}
        by_position = frozenset(each["name"] for each in inputs if each.get("kind") == _POSITIONAL)
    except (AttributeError, LookupError, TypeError):
        raise ValueError(f"the inputs of {use.op} are malformed") from None
    return use._replace(call=Call((), keywords), by_position=by_position)


def _argument(tagged: dict[str, Any]) -> Value:
    value: Any
    tag, value = (
        (tagged["$type"], tagged["$value"])
        if "$type" in tagged
        else next(iter(tagged.items()), ("", None))
    )
    if tag in ("as_int", "as_bool", "as_string"):
        return literal(value)
    if tag == "as_float":
        return literal(float(value))
    if tag in ("as_ints", "as_floats", "as_bools", "as_strings"):
        return Value("list", tuple(map(literal, value)))
    if tag == "as_tensors":
        return Value("list", (Value("Tensor"),) * len(value))
    kinds = {
        "as_tensor": "Tensor",
        "as_scalar_type": "ScalarType",
        "as_layout": "Layout",
        "as_memory_format": "MemoryFormat",
    }
    return Value(kinds[tag], 0) if tag in kinds else NOTHING if tag == "as_none" else UNSEEN


def _scripted(text: str, path: str) -> Iterator[Use]:
    # TorchScript allows a few names that Python reserves.
    readable = re.sub(r"\b(from|lambda|try|yield|async|await)\b(?=[=,)]|: | =)", r"\1_", text)
    try:
        module = parse_module(readable)
    except Unparsable:
        yield from _scripted_names(text, path)
        return
    for node in ast.walk(module):
        if isinstance(node, ast.Subscript) and dotted_name(node.value)[-1:] not in (
            [c] for c in _TYPE_CONSTRUCTORS
        ):
            yield Use("aten", "__getitem__", None, Role.SCRIPTED, Location(path, node.lineno))
        if not isinstance(node, ast.Call):
            continue
        match dotted_name(node.func):
            case ["ops", namespace, name]:
                pass
            case ["torch", name]:
                namespace = "aten"
            case [cast] if cast in _CASTS:
                namespace, name = "aten", _CASTS[cast]
            case _:
                continue
        yield Use(
            namespace, name, None, Role.SCRIPTED, Location(path, node.lineno), visible_call(node)
        )


def _scripted_names(text: str, path: str) -> Iterator[Use]:
    """For code that is not quite Python: the operators are found, but not their calls."""
    for number, line in enumerate(text.split("\n"), 1):
        for namespace, name in re.findall(r"(?<![\w.])(?:ops\.(\w+)|torch)\.(\w+)\(", line):
            yield Use(namespace or "aten", name, None, Role.SCRIPTED, Location(path, number))
