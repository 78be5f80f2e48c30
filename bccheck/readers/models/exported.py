"""`torch.export` graphs and AOTInductor packages, which write their calls in the same JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from bccheck.model.facts import Requirement, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from bccheck.readers.python.visible_calls import literal
from bccheck.readers.schema_text import named_use
from bccheck.schema.model import CLASS_PREFIX

COMPILED_FOLDER = "data/aotinductor/"
_POSITIONAL = 1
_MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)
"""What JSON of another shape raises."""
_KINDS = {
    "as_tensor": "Tensor",
    "as_scalar_type": "ScalarType",
    "as_layout": "Layout",
    "as_memory_format": "MemoryFormat",
}
_VIEW = re.compile(r"_(\w+?)_(base_index|length)")
_OPERATOR = re.compile(r"torch\.ops\.(\w+)\.(\w+)\.(\w+)")
_HIGHER_ORDER = re.compile(r"torch\.ops\.higher_order\.(\w+)")
_SHIM = re.compile(rb"\baoti_torch_(?:cpu|cuda|xpu|mps)_(\w+?)(?:_v\d+)?\(")

# These facts are from `torch.export.load` and `torch/_export/serde/schema.py` in each release.
# A loader takes only its own major version of the format: the first and last release of each.
_RELEASES_OF_MAJOR = {
    1: ("2.1", "2.1"),
    2: ("2.2", "2.2"),
    5: ("2.3", "2.4"),
    7: ("2.5", "2.5"),
    8: ("2.6", ""),
}
# Loaders refuse a kind of argument that they do not know, and before 2.9 any such field.
_FIRST_RELEASE_OF_KEY = {
    "constant_input": "2.4",
    "is_hop_single_tensor_return": "2.7",
    "treespec_namedtuple_fields": "2.7",
    "as_optional_tensor": "2.8",
    "as_complex": "2.9",
    "guards_code": "2.9",
    "as_int_lists": "2.10",
    "as_string_to_argument": "2.10",
    "as_nested_tensors": "2.11",
    "as_float_lists": "2.12",
}

# The format numbers the dtypes, and every release knows those before the first of these.
_FIRST_RELEASE_OF_DTYPE = {
    28: "2.6",
    **dict.fromkeys((29, 30), "2.7"),
    **dict.fromkeys((31, 32), "2.9"),
    **dict.fromkeys((33, 34, 35), "2.12"),
}


def facts_of_graph(
    data: bytes, location: Location, archive: Location
) -> Iterator[Use | Requirement]:
    """Higher-order operators take graphs and operators, so all of the program is searched."""
    root = json.loads(data)
    if not isinstance(root, dict):
        raise ValueError(f"{location.path} is not an exported program")
    objects = list(_objects(root))
    yield from filter(None, (_use_in(each, location) for each in objects))
    yield from _requirements(root.get("schema_version"), objects, archive)


def _use_in(node: dict[str, Any], location: Location) -> Use | None:
    match = _HIGHER_ORDER.match(str(node.get("target")))
    if match is None:
        use = _operator(str(node.get("target") or node.get("as_operator")), location)
        return _called(use, node) if use and "inputs" in node else use
    if match[1] == "call_torchbind":
        return _method_use(node, location)
    if match[1].startswith("auto_functionalized"):
        return _functionalized(node, location)
    return Use("higher_order", match[1], None, Role.EXPORTED, location)


def _operator(target: str, location: Location) -> Use | None:
    match = _OPERATOR.fullmatch(target)
    if match is None:
        return None
    overload = "" if match[3] == "default" else match[3]
    return Use(match[1], match[2], overload, Role.EXPORTED, location)


def _functionalized(node: dict[str, Any], location: Location) -> Use | None:
    """A call of an operator that mutates: the operator, and then its arguments by name.

    A mutated argument `x` may be described as a view, by `_x_base_index` and the like. A list
    has `_x_length`, and its items are `x_0` and so on.
    """
    try:
        first, *rest = node["inputs"]
        use = _operator(_member_of(first["arg"])[1], location)
        views = [match[1] for each in rest if (match := _VIEW.fullmatch(each["name"]))]
    except _MALFORMED:
        raise ValueError("the inputs of a functionalized call are malformed") from None
    prefixes = ("_all_bases", *(f"_{name}_" for name in views))
    inputs = [each for each in rest if not each["name"].startswith(prefixes)]
    for name in views:
        whole, _, index = name.rpartition("_")
        if not (index.isdigit() and whole in views):
            inputs.append({"name": name, "arg": {}})
    return use and _called(use, {"inputs": inputs})


def _requirements(
    version: object, objects: list[dict[str, Any]], archive: Location
) -> Iterator[Requirement]:
    major = version.get("major") if isinstance(version, dict) else version
    if isinstance(major, int) and major:
        first, last = _RELEASES_OF_MAJOR.get(major, ("", ""))
        yield Requirement("", f"version {major} of the export format", archive, first, last)
    keys = {key for item in objects for key in item}
    for key in sorted(keys & _FIRST_RELEASE_OF_KEY.keys()):
        yield Requirement("", f"`{key}` in a graph", archive, _FIRST_RELEASE_OF_KEY[key])
    for dtype in sorted(set(map(_dtype_of, objects))):
        if dtype >= min(_FIRST_RELEASE_OF_DTYPE):
            first = _FIRST_RELEASE_OF_DTYPE.get(dtype, "")
            yield Requirement("", f"dtype number {dtype} in a graph", archive, first)
    if major == 8 and any(map(_has_ambiguous_result, objects)):
        what = "a `torch.cond` or its like that returns one tensor, as 2.6 saved it,"
        yield Requirement("", what, archive, "2.6", "2.7")


def _dtype_of(item: dict[str, Any]) -> int:
    number = item.get("dtype", item.get("as_scalar_type"))
    return number if isinstance(number, int) else 0


def _has_ambiguous_result(node: dict[str, Any]) -> bool:
    """Later loaders take a list of one tensor for a lone tensor, unless the node says which."""
    match node:
        case {"target": str(target), "outputs": [{"as_tensors": [_]}]}:
            return ".higher_order." in target and node.get("is_hop_single_tensor_return") is None
    return False


def requirements_of_layout(
    graph: str, members: list[str], archive: Location
) -> Iterator[Requirement]:
    """`graph` is the path of an exported program among the `members` of its archive."""
    if any(each.endswith("_weights_config.json") for each in members):
        yield Requirement("", "this layout of archive", archive, "2.9")
    elif "models/" in graph:
        yield Requirement("", "this layout of archive", archive, "2.8")


def requirement_of_package(member: str, archive: Location) -> Requirement:
    """Packages have had a top folder since 2.8, and older loaders do not look into it."""
    first = "2.6" if member.startswith(COMPILED_FOLDER) else "2.8"
    return Requirement("", "this layout of AOTInductor package", archive, first)


def uses_by_proxy(data: bytes, location: Location) -> Iterator[Use]:
    """The calls that compiled code leaves to PyTorch's dispatcher."""
    for item in _objects(json.loads(data)):
        if "target" not in item or "inputs" not in item:
            continue
        if item["target"] == "call_torchbind":
            yield _method_use(item, location)
        elif use := named_use(str(item["target"]), "", Role.COMPILED, location):
            yield _called(use, item)
        else:
            raise ValueError(f"{location.path} calls `{item['target']}`, which is no operator")


def uses_of_the_shim(source: bytes, location: Location) -> Iterator[Use]:
    """The C shim also has functions that stand for no operator."""
    for name in sorted(set(_SHIM.findall(source))):
        yield Use(
            "aten", name.decode(), None, Role.SHIM, location, is_mangled=True, is_tentative=True
        )


def _objects(root: Any) -> Iterator[dict[str, Any]]:
    waiting = [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += reversed(item)
        elif isinstance(item, dict):
            waiting += (child for child in item.values() if isinstance(child, dict | list))
            yield item


def _called(use: Use, node: dict[str, Any]) -> Use:
    inputs, outputs = node["inputs"], node.get("outputs")
    try:
        keywords = {str(each["name"]): _argument(each["arg"]) for each in inputs}
        by_position = frozenset(each["name"] for each in inputs if each.get("kind") == _POSITIONAL)
    except _MALFORMED:
        raise ValueError(f"the inputs of {use.op} are malformed") from None
    results = len(outputs) if isinstance(outputs, list) else None
    return use._replace(call=Call((), keywords), by_position=by_position, results=results)


def _method_use(node: dict[str, Any], location: Location) -> Use:
    """`call_torchbind` takes the object, the method's name, and then the method's arguments."""
    try:
        receiver, method, *rest = (each["arg"] for each in node["inputs"])
        owner = _member_of(receiver)[1]["class_fqn"].removeprefix(CLASS_PREFIX)
        call = Call((UNSEEN, *map(_argument, rest)), {})
        return Use("", str(_member_of(method)[1]), None, Role.SCRIPTED, location, call, owner=owner)
    except _MALFORMED:
        raise ValueError("the inputs of a method call are malformed") from None


def _member_of(union: dict[str, Any]) -> tuple[str, Any]:
    if "$type" in union:
        return union["$type"], union["$value"]
    # PyTorch 2.1 writes every member, the unused ones as null.
    return next(((tag, value) for tag, value in union.items() if value is not None), ("", None))


def _argument(union: dict[str, Any]) -> Value:
    tag, value = _member_of(union)
    if tag in ("as_int", "as_bool", "as_string"):
        return literal(value)
    if tag == "as_float":
        return literal(float(value))
    if tag == "as_floats":  # Infinity is written as a string.
        return Value("list", tuple(literal(float(item)) for item in value))
    if tag in ("as_ints", "as_bools", "as_strings"):
        return Value("list", tuple(map(literal, value)))
    if tag == "as_tensors":
        return Value("list", (Value("Tensor"),) * len(value))
    if tag in _KINDS:
        return Value(_KINDS[tag], 0)
    return NOTHING if tag == "as_none" else UNSEEN
