"""Generates schemas, and pairs a few edits apart, as text."""

import re
from typing import NamedTuple

from hypothesis import strategies as st

DEFAULTS = {
    **dict.fromkeys(["int", "SymInt"], ("0", "1", "-1", "Mean")),
    **dict.fromkeys(["int?", "SymInt?", "float?", "Scalar?"], ("None", "1", "1.0")),
    **dict.fromkeys(["int[]", "SymInt[]", "float[]"], ("[]", "[1, 2]")),
    **dict.fromkeys(["int[2]", "SymInt[2]", "int[3]", "float[2]"], ("1", "[1, 2]", "[]")),
    **dict.fromkeys(
        ["Tensor?", "int[]?", "int[2]?", "SymInt[]?", "Device?", "Generator?"], ("None",)
    ),
    **dict.fromkeys(["ScalarType?", "Layout?", "MemoryFormat?", "bool?", "str?"], ("None",)),
    **dict.fromkeys(["Tensor", "Tensor[]", "Tensor?[]", "Tensor[]?", "Scalar[]", "SymBool"], ()),
    **dict.fromkeys(["Any", "(int, int)", "(Scalar, int?)", "Dict(str, int)", "str[]"], ()),
    **dict.fromkeys(
        ["Union(int, str)", "Union(int, str, None)", "Union(int, str)?", "complex"], ()
    ),
    **dict.fromkeys(["NoneType", "bool[2]", "bool[3]", "int?[]"], ()),
    "float": ("1", "0.5", "1e-5"),
    "Scalar": ("1", "1.0", "True"),
    "bool": ("False", "True"),
    "str": ('"a"', "'b, c'"),
    "ScalarType": ("long", "float32"),
    "Layout": ("strided",),
    "MemoryFormat": ("contiguous_format",),
    "Device": ('"cpu"',),
}
CALLABLE_TYPES = list(DEFAULTS)
ALL_TYPES = [*DEFAULTS, "t", "u", "t[]", "Future(int)", "Future(Scalar)", "RRef(int)", "Stream"]
NAMES = ["self", "x", "y", "dim", "size", "out", "from", "mode", "k", "torch"]
ALIASES = ["", "(a)", "(a!)", "(b!)", "!", "(a -> *)", "(*)", "(a|b)"]


class Part(NamedTuple):
    type: str
    name: str
    alias: str = ""
    default: str = ""

    def __str__(self):
        annotated = re.sub("^Tensor", f"Tensor{self.alias}", self.type)
        return f"{annotated} {self.name}".strip() + (f"={self.default}" if self.default else "")


def _default(draw, type_name):
    return draw(st.sampled_from(["", *DEFAULTS.get(type_name, ())]))


def _part(draw, types, name):
    type_name = draw(st.sampled_from(["Tensor", "int"]) | st.sampled_from(types))
    return Part(
        type_name, name, draw(st.just("") | st.sampled_from(ALIASES)), _default(draw, type_name)
    )


def _text(arguments, star, returns):
    items, defaulted = [], False
    for index, part in enumerate(arguments):
        # A required argument can follow a defaulted one only as a keyword.
        if "*" not in items and (index >= star or (defaulted and not part.default)):
            items.append("*")
        defaulted |= bool(part.default)
        items.append(str(part))
    results = ", ".join(str(part._replace(default="")) for part in returns)
    return f"demo::f({', '.join(items)}) -> ({results})"


def _near(type_name, types):
    """Types that PyTorch may take for compatible, which a random choice would seldom give."""
    swaps = [("SymInt", "int"), ("int", "SymInt"), ("int", "Scalar"), ("float", "Scalar")]
    swaps += [("int", "ScalarType"), ("ScalarType", "int"), ("ScalarType", "Layout"), ("?", "")]
    near = [type_name + "?", "Any", *(type_name.replace(a, b) for a, b in swaps)]
    return [each for each in near if each in types and each != type_name] or types


def _edit(draw, parts, types, names):
    unused = [name for name in names if name not in [part.name for part in parts]] or names
    kind = draw(st.sampled_from(["append", "insert", *["edit"] * 5 * bool(parts)]))
    if kind != "edit":
        place = len(parts) if kind == "append" else draw(st.integers(0, len(parts)))
        parts.insert(place, _part(draw, types, draw(st.sampled_from(unused))))
        return
    index = draw(st.integers(0, len(parts) - 1))
    part = parts[index]
    kind = draw(
        st.sampled_from(["near", "near", "type", "drop", "move", "name", "default", "alias"])
    )
    if kind in ("drop", "move"):
        del parts[index]
        if kind == "move":
            parts.insert(draw(st.integers(0, len(parts))), part)
    elif kind in ("near", "type"):
        new = draw(st.sampled_from(_near(part.type, types) if kind == "near" else types))
        parts[index] = part._replace(
            type=new, default=part.default * (part.default in DEFAULTS.get(new, ()))
        )
    elif kind == "default":
        parts[index] = part._replace(default=_default(draw, part.type))
    else:
        value = draw(st.sampled_from(unused if kind == "name" else ALIASES))
        parts[index] = part._replace(**{kind: value})


@st.composite
def pairs(draw, types=tuple(ALL_TYPES), repeat_names=False):
    names = draw(st.lists(st.sampled_from(NAMES), max_size=4, unique=not repeat_names))
    arguments = [_part(draw, types, name) for name in names]
    returns = [_part(draw, types, "") for _ in range(draw(st.integers(0, 2)))]
    star = draw(st.integers(0, 6))
    old = _text(arguments, star, returns)
    for _ in range(draw(st.sampled_from([1, 1, 2, 3]))):
        target = draw(st.sampled_from([*["arguments"] * 6, "returns", "star"]))
        if target == "star":
            star = draw(st.integers(0, 6))
        elif target == "returns":
            _edit(draw, returns, types, ["", "r"])
        else:
            _edit(draw, arguments, types, NAMES[:2] if repeat_names else NAMES)
    new = _text(arguments, star, returns)
    return (old, new) if draw(st.booleans()) else (new, old)
