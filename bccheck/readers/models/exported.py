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

_POSITIONAL = 1
_KINDS = {
    "as_tensor": "Tensor",
    "as_scalar_type": "ScalarType",
    "as_layout": "Layout",
    "as_memory_format": "MemoryFormat",
}
_VIEW = re.compile(r"_(\w+?)_(base_index|length)")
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


class Graph:
    """One exported program."""

    def __init__(self, data: bytes, location: Location) -> None:
        self._root = json.loads(data)
        self._location = location
        if not isinstance(self._root, dict):
            raise ValueError(f"{location.path} is not an exported program")

    def uses(self) -> Iterator[Use]:
        """Higher-order operators take graphs and operators, so all of it is searched."""
        for item in _objects(self._root):
            if item.get("target") == "torch.ops.higher_order.call_torchbind":
                yield _method_use(item, self._location)
            elif str(item.get("target")).startswith("torch.ops.higher_order.auto_functionalized"):
                yield from self._functionalized(item.get("inputs"))
            elif match := _HIGHER_ORDER.match(str(item.get("target"))):
                yield Use("higher_order", match[1], None, Role.EXPORTED, self._location)
            elif use := self._use(item.get("target") or item.get("as_operator")):
                yield (
                    _with_results(_with_inputs(use, item["inputs"]), item)
                    if "inputs" in item
                    else use
                )

    def _use(self, target: object) -> Use | None:
        match = re.fullmatch(r"torch\.ops\.(\w+)\.(\w+)\.(\w+)", str(target))
        if match is None:
            return None
        overload = "" if match[3] == "default" else match[3]
        return Use(match[1], match[2], overload, Role.EXPORTED, self._location)

    def _functionalized(self, inputs: Any) -> Iterator[Use]:
        """A call of an operator that mutates: the operator, and then its arguments by name.

        A mutated argument `x` may be described as a view, by `_x_base_index` and the like.
        """
        try:
            first, *rest = inputs
            use = self._use(_member_of(first["arg"])[1])
            names = [str(each["name"]) for each in rest]
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ValueError("the inputs of a functionalized call are malformed") from None
        views = [match for name in names if (match := _VIEW.fullmatch(name))]
        lists = tuple(f"{match[1]}_" for match in views if match[2] == "length")
        mutated = [match[1] for match in views if not (lists and match[1].startswith(lists))]
        prefixes = ("_all_bases", *(f"_{name}_" for name in mutated))
        plain = [each for each in rest if not each["name"].startswith(prefixes)]
        if use:
            yield _with_inputs(use, plain + [{"name": name, "arg": {}} for name in mutated])

    def requirements(self, path: str, neighbours: list[str], name: str) -> Iterator[Requirement]:
        """`path` is this graph's among the `neighbours` in the archive called `name`."""
        location = Location(name, 1)
        if any(each.endswith("_weights_config.json") for each in neighbours):
            yield Requirement("", "this layout of archive", location, "2.9")
        elif "models/" in path:
            yield Requirement("", "this layout of archive", location, "2.8")
        version = self._root.get("schema_version")
        major = version.get("major") if isinstance(version, dict) else version
        if isinstance(major, int) and major:
            first, last = _RELEASES_OF_MAJOR.get(major, ("", ""))
            yield Requirement("", f"version {major} of the export format", location, first, last)
        keys = {key for item in _objects(self._root) for key in item}
        for key in sorted(keys & _FIRST_RELEASE_OF_KEY.keys()):
            yield Requirement("", f"`{key}` in a graph", location, _FIRST_RELEASE_OF_KEY[key])
        dtypes = (_dtype_of(item) for item in _objects(self._root))
        for dtype in sorted({each for each in dtypes if each >= min(_FIRST_RELEASE_OF_DTYPE)}):
            first = _FIRST_RELEASE_OF_DTYPE.get(dtype, "")
            yield Requirement("", f"dtype number {dtype} in a graph", location, first)
        if major == 8 and any(map(_has_ambiguous_result, _objects(self._root))):
            what = "a `torch.cond` or its like that returns one tensor, as 2.6 saved it,"
            yield Requirement("", what, location, "2.6", "2.7")


def _dtype_of(item: dict[str, Any]) -> int:
    number = item.get("dtype", item.get("as_scalar_type"))
    return number if isinstance(number, int) else 0


def _has_ambiguous_result(node: dict[str, Any]) -> bool:
    """Later loaders take a list of one tensor for a lone tensor, unless the node says which."""
    match node:
        case {"target": str(target), "outputs": [{"as_tensors": [_]}]}:
            return ".higher_order." in target and node.get("is_hop_single_tensor_return") is None
    return False


def requirement_of_package(member: str, name: str) -> Requirement:
    """Packages have had a top folder since 2.8, and older loaders do not look into it."""
    first = "2.6" if member.startswith("data/") else "2.8"
    return Requirement("", "this layout of AOTInductor package", Location(name, 1), first)


def uses_by_proxy(data: bytes, location: Location) -> Iterator[Use]:
    """The calls that compiled code leaves to PyTorch's dispatcher."""
    for item in _objects(json.loads(data)):
        if "target" not in item or "inputs" not in item:
            continue
        if item["target"] == "call_torchbind":
            yield _method_use(item, location)
        elif use := named_use(str(item["target"]), "", Role.COMPILED, location):
            yield _with_results(_with_inputs(use, item["inputs"]), item)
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


def _with_inputs(use: Use, inputs: Any) -> Use:
    try:
        keywords = {str(each["name"]): _argument(each["arg"]) for each in inputs}
        by_position = frozenset(each["name"] for each in inputs if each.get("kind") == _POSITIONAL)
    except (AttributeError, LookupError, TypeError, OverflowError):
        raise ValueError(f"the inputs of {use.op} are malformed") from None
    return use._replace(call=Call((), keywords), by_position=by_position)


def _with_results(use: Use, node: dict[str, Any]) -> Use:
    outputs = node.get("outputs")
    return use._replace(results=len(outputs)) if isinstance(outputs, list) else use


def _method_use(node: dict[str, Any], location: Location) -> Use:
    """`call_torchbind` takes the object, the method's name, and then the method's arguments."""
    try:
        receiver, method, *rest = (each["arg"] for each in node["inputs"])
        owner = _member_of(receiver)[1]["class_fqn"].removeprefix(CLASS_PREFIX)
        call = Call((UNSEEN, *map(_argument, rest)), {})
        return Use("", str(_member_of(method)[1]), None, Role.SCRIPTED, location, call, owner=owner)
    except (AttributeError, LookupError, TypeError, OverflowError):
        raise ValueError("the inputs of a method call are malformed") from None


def _member_of(union: dict[str, Any]) -> tuple[str, Any]:
    if "$type" in union:
        return union["$type"], union["$value"]
    if len(union) == 1:
        return next(iter(union.items()))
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
