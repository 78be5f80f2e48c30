"""Words with a fixed meaning, and the choice between what PyTorch reads and what it prints."""

from enum import Enum

from bccheck.common.errors import BccheckError

_CONTEXT = 500


class SchemaError(BccheckError):
    """Says what is wrong and where, as an offset into the schema's text."""

    def __init__(self, problem: str, offset: int | None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.offset = offset or 0

    def pointer(self, text: str) -> str:
        """The text with a caret under the fault. Only a very long text is cut."""
        start = max(0, self.offset - _CONTEXT)
        excerpt = text[start : self.offset + _CONTEXT]
        flat = "".join(" " if character.isspace() else character for character in excerpt)
        return f"  | {flat}\n  | {' ' * (self.offset - start)}^"


COMPUTED_DEFAULT = "<computed>"
"""Stands for a default that source cannot tell, so that the rest of the schema is compared."""


class Dialect(Enum):
    ANY = "everything that some PyTorch reads or prints"
    REGISTRATION = "only what PyTorch 2.13 accepts in a declaration"

    # It is part of a key that is looked up for each argument, and Enum's own hash is slow.
    __hash__ = object.__hash__

    def tolerate(self, problem: str, offset: int | None) -> None:
        """Let pass a form that PyTorch would not register, unless that is the question."""
        if self is Dialect.REGISTRATION:
            raise SchemaError(problem, offset)


def _words(text: str) -> list[str]:
    return text.split()


RESERVED = frozenset(
    _words(
        "and as assert break class continue def del elif else Ellipsis False for global if"
        " import in is None NoneType not or pass raise return True while with"
    )
)

TYPE_NAMES = frozenset(
    _words(
        "Tensor int float complex bool str Scalar SymInt SymBool ScalarType Layout MemoryFormat"
        " Device Stream Storage Generator QScheme Quantizer Capsule Any AnyClassType AnyEnumType"
        " NoneType SymFloat PyObject"
    )
)
TYPE_SYNONYMS = {
    "None": "NoneType",
    "DeviceIndex": "int",
    "ConstQuantizerPtr": "int",
    "Dimname": "str",
    "torch._C.Generator": "PyObject",
}
TYPES_OF_OTHER_VERSIONS = frozenset({"Dimname", "SymFloat", "PyObject"})
DICT_KEYS = frozenset(_words("int float complex bool str Tensor Device Any"))

DEVICES = frozenset(
    _words(
        "cpu cuda ipu xpu mkldnn opengl opencl ideep hip ve fpga maia xla lazy vulkan mps meta"
        " hpu mtia privateuseone"
    )
)

CONSTANTS = {"strided": 0, "contiguous_format": 0, "Mean": 1, "long": 4, "float": 6, "complex": 9}

# In the order of c10::ScalarType, so that a name's index is its value.
DTYPE_NAMES = _words(
    "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool"
    " qint8 quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16"
    " float8_e5m2 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64"
    " uint1 uint2 uint3 uint4 uint5 uint6 uint7 int1 int2 int3 int4 int5 int6 int7"
    " float8_e8m0fnu float4_e2m1fn_x2"
)
DTYPES = {name: value for value, name in enumerate(DTYPE_NAMES)} | {
    "short": 2,
    "int": 3,
    "long": 4,
    "half": 5,
    "float": 6,
    "double": 7,
    "chalf": 8,
    "cfloat": 9,
    "cdouble": 10,
    "bit": 30,
}
