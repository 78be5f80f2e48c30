"""What a kernel receives when Python passes a value for a type.

A model of PyTorch's conversions, kept true by the conformance suite.
"""

import re
from functools import lru_cache

from bccheck.model.signatures import NOTHING, UNSEEN, Value
from bccheck.schema.dialect import COMPUTED_DEFAULT, DEVICES
from bccheck.schema.model import ENUMS, INT, LIST, OPTIONAL, TUPLE, Argument, Default, Type

_TRUE = Value("bool", True)
_ZERO_DIM = Value("tensor0d", 3)
_NUMBERS = ("bool", "int", "float", "complex")
_UNBOXED = ("int", "SymInt", "float", "bool", "Tensor")
_REPEATABLE = (("int", (INT,)), ("bool", (INT,)), ("float", (Type("float"),)))
ENUM_MEMBERS = {
    "ScalarType": {7: "float64", 4: "int64", 6: "float32"},
    "Layout": {0: "strided", 1: "sparse_coo"},
    "MemoryFormat": {2: "channels_last", 0: "contiguous_format"},
}

_INTEGERS = {"int", "SymInt", *ENUMS}
_SCRIPT_CONVERSIONS = {
    "Tensor": {"Tensor", "float", "complex", "Scalar", *_INTEGERS},
    "Scalar": {"float", "complex", "Scalar", *_INTEGERS},
    "int": {"Scalar", *_INTEGERS},
    "float": {"float", "Scalar"},
    "bool": {"bool", "float", "Scalar", *_INTEGERS},
    "str": {"str", "Device"},
    "Device": {"Device"},
}
"""For each type of a TorchScript value, the types of the arguments that take it."""
_SCRIPT_TYPES = {name for names in _SCRIPT_CONVERSIONS.values() for name in names}


def is_unseen(value: Value) -> bool:
    """Whether it, or an item of it, is UNSEEN."""
    return value == UNSEEN or (value.kind in ("list", "tuple") and UNSEEN in value.data)


@lru_cache(maxsize=4096)
def usual_values(written: Type, size: int | None, seed: int) -> list[Value]:
    """What callers normally pass, the plainest first. Different seeds give different values."""
    name = written.name
    if name == OPTIONAL:
        return [*usual_values(written.members[0], size, seed), NOTHING]
    if name == LIST:
        return _usual_lists(written.members[0], size, seed)
    if name == "Union":
        return [v for member in written.members for v in usual_values(member, None, seed)]
    if name in (TUPLE, "Dict"):
        members = [usual_values(member, None, seed) for member in written.members]
        kind = "tuple" if name == TUPLE else "dict"
        if not all(members):
            return []
        ends = dict.fromkeys(tuple(values[end] for values in members) for end in (0, -1))
        return [Value(kind, end) for end in ends]
    if name in ENUMS:
        numbers = list(ENUM_MEMBERS[name])
        return [Value(name, numbers[seed % len(numbers)])]
    if written.is_class or name in ("Tensor", "Generator"):
        return [Value(name, seed)]
    whole, fraction = Value("int", seed + 1), Value("float", seed + 0.5)
    truth = [Value("bool", seed % 2 == 1), Value("bool", seed % 2 == 0)]
    text = Value("str", f"text{seed}")
    return {
        "int": [whole],
        "SymInt": [whole],
        "float": [fraction, whole],
        "complex": [Value("complex", (seed + 1) * 1j), fraction],
        "Scalar": [whole, fraction, _TRUE, Value("complex", 1j)],
        "bool": truth,
        "SymBool": truth,
        "str": [text],
        "Device": [Value("Device", "cpu"), Value("str", "cpu")],
        "NoneType": [NOTHING],
        "Any": [whole, text, Value("Tensor", seed), NOTHING],
    }.get(name, [])


def _usual_lists(element: Type, size: int | None, seed: int) -> list[Value]:
    items = usual_values(element, None, seed)
    length = min(size or 2, 8)
    lists = [Value("list", (item,) * length) for item in items]
    if element.core.name == "Any" or element.name == LIST:
        lists = lists[:1]
    broadcast = items[:1] if size and element.name in ("int", "float") else []
    return [*lists, *broadcast, Value("list", ())]


def odd_values(written: Type) -> list[Value]:
    """What also binds, and callers pass now and then."""
    required = written.required
    if required.name == TUPLE:
        usual = usual_values(required, None, 0)
        return [
            Value("tuple", (*whole.data[:index], odd, *whole.data[index + 1 :]))
            for whole in usual[:1]
            for index, member in enumerate(required.members)
            for odd in odd_values(member)
        ]
    if required.name in ("int", "SymInt"):
        return [_ZERO_DIM, _TRUE, Value("int", 2**53 + 1)]
    return {
        "float": [_ZERO_DIM],
        "complex": [_ZERO_DIM],
        "bool": [NOTHING, Value("int", 2)],
        "SymBool": [NOTHING, Value("int", 2)],
        "Dict": [Value("dict", ())],
    }.get(required.name, [])


def delivered(value: Value, written: Type, size: int | None = None) -> Value | None:
    """The value as the kernel receives it, or None if the call is refused."""
    name, kind = written.name, value.kind
    if value == UNSEEN:
        return value
    if name == OPTIONAL:
        return value if value == NOTHING else delivered(value, written.members[0], size)
    if name in (LIST, TUPLE, "Dict"):
        return _container(value, written, size)
    if name in ("Any", "Union", "Scalar"):
        return _inferred(value, written)
    if name in ENUMS and kind in (name, "int", "bool", "tensor0d"):
        return Value(name, int(value.data))
    if name == "Tensor":
        return value if kind in ("Tensor", "tensor0d", "none") else None
    if name == "Device" and kind == "str":
        # Any word may be a backend's name for PrivateUse1.
        return Value(name, value.data) if re.fullmatch(r"[a-z_]+(?::\d+)?", value.data) else None
    if name in ("bool", "SymBool") and kind in (*_NUMBERS, "tensor0d", "none"):
        return Value("bool", bool(value.data))
    if name in ("int", "SymInt", "QScheme"):
        fits = kind in ("int", "bool", "tensor0d") or (name == "int" and kind in ENUMS)
        return Value("int", int(value.data)) if fits else None
    if name == "float" and kind in ("bool", "int", "float", "tensor0d"):
        return Value(name, float(value.data))
    if name == "complex" and kind in (*_NUMBERS, "tensor0d"):
        return Value(name, complex(value.data))
    same = kind == name or (name, kind) == ("NoneType", "none")
    return value if same or (name == "AnyClassType" and Type(kind).is_class) else None


def script_takes(given: Type, wanted: Type, *, may_repeat: bool = False) -> bool:
    """Whether TorchScript matches a value of that type. It converts less than Python does.

    With `may_repeat`, a lone number stands for a list of such numbers.
    """
    if wanted.core.name not in _SCRIPT_TYPES:
        return True
    if given.name == OPTIONAL:
        return wanted.name == OPTIONAL and script_takes(given.required, wanted)
    wanted = wanted.required
    if wanted.name != LIST:
        return wanted.name in _SCRIPT_CONVERSIONS.get(given.name, ())
    if wanted.core.name in _INTEGERS:
        wanted = wanted.with_core(INT)
    is_repeated = may_repeat and given.name in ("int", "float") and wanted.members == (given,)
    return given == wanted or is_repeated


def _container(value: Value, written: Type, size: int | None) -> Value | None:
    members = written.members
    # Lists of anything but plain numbers and tensors are filled from whatever can be iterated.
    if written.name != "Dict" and not (written.name == LIST and members[0].name in _UNBOXED):
        if value.kind == "Tensor":
            value = Value("list", (_ZERO_DIM, _ZERO_DIM))
        elif value.kind == "str":
            value = Value("list", tuple(Value("str", letter) for letter in value.data))
        elif value.kind == "dict":
            value = Value("list", value.data[:1])
    is_repeatable = (value.kind, members[:1]) in _REPEATABLE
    if written.name == LIST and size and is_repeatable:
        return Value("list", (delivered(value, members[0]),) * min(size, 1024))
    if written.name == "Dict":
        kind, fits = "dict", value.kind == "dict" or value == Value("list", ())
    elif written.name == TUPLE:
        kind, fits = "tuple", value.kind in ("list", "tuple") and len(value.data) == len(members)
    else:
        kind, fits = "list", value.kind in ("list", "tuple")
        members = members * len(value.data) if fits else ()
    if not fits or (members[:1] == (Type("Tensor"),) and kind == "list" and NOTHING in value.data):
        return None
    items = tuple(map(delivered, value.data, members))
    return None if None in items else Value(kind, items)


def _inferred(value: Value, written: Type) -> Value | None:
    """These types convert nothing: the value must already be one of their members."""
    if value.kind in ("ScalarType", "Layout"):
        value = Value("int", value.data)
    if value.kind == "MemoryFormat" or (value.kind in ("list", "dict") and not value.data):
        return None
    if written.name == "Any":
        return value
    if written.name == "Scalar":
        return value if value.kind in _NUMBERS else None
    return value if any(delivered(value, member) == value for member in written.members) else None


def default_value(argument: Argument) -> Value | None:
    return None if argument.default is None else _of_default(argument.default, argument.type.core)


def _of_default(default: Default, core: Type) -> Value:
    if default.kind in ("list", "repeated"):
        return Value("list", tuple(_of_default(item, core) for item in default.items))
    if default.kind == "device":
        return Value("Device", default.value)
    is_member = default.kind == "int" and core.name in ENUMS
    return Value(core.name if is_member else default.kind, default.value)


def foreign_device(value: Value | None, written: Type) -> str:
    """The name of the device that this value is, if PyTorch knows it only from a backend."""
    if value is None or written.required.name != "Device" or value.kind not in ("str", "Device"):
        return ""
    name = str(value.data).partition(":")[0]
    return "" if name in DEVICES or name == COMPUTED_DEFAULT else name
