"""The arguments of calls and the signatures of kernels, as far as source shows them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from bccheck.schema.model import Type


class Value(NamedTuple):
    """`kind` is a schema type's name, or `none`, `list`, `tuple`, `dict` or `tensor0d`."""

    kind: str
    data: Any = None


NOTHING = Value("none")
UNSEEN = Value("unseen")
"""An expression in a user's code whose value is not known."""


def gradients_in(result: Value) -> tuple[Value, ...] | None:
    """The gradients that a backward returns, or None if their number cannot be seen."""
    if result.kind in ("unseen", "list"):
        return None
    return result.data if result.kind == "tuple" else (result,)


class Call(NamedTuple):
    positional: tuple[Value, ...]
    keywords: Mapping[str, Value]
    is_open: bool = False
    """Whether `*` or `**` passes more, so that these are only the arguments that can be seen."""
    is_of_function: bool = False
    """Whether it calls `torch._name`, whose parser takes more than the schema shows."""
    types: tuple[Type | None, ...] = ()
    """In TorchScript, the type of each positional argument, where that is known."""


class Body(NamedTuple):
    """What a function plainly does. A number stands for the parameter in that position."""

    writes: frozenset[int] = frozenset()
    unpacks: frozenset[tuple[str, tuple[str, ...]]] = frozenset()
    """The parameters that it takes apart, each with the names of the parts. `*` is any number."""
    returns: frozenset[tuple[int, int]] = frozenset()
    """Each place in its result that may be a parameter or a view of one, with that parameter."""
    asks: frozenset[tuple[int, str]] = frozenset()
    """The parameters of which it asks `bool`, `len` or `data_ptr`, each with that word."""
    returns_meta: bool = False
    """Whether it returns a tensor that it made on the literal device `meta`."""
    concrete_size: str = ""
    """A call such as `x.size`, if it makes a tensor of sizes that are not symbolic."""


class CppKernel(NamedTuple):
    """Each type is the one that PyTorch infers, or an empty string if it is not known."""

    function: str
    parameters: tuple[str, ...]
    returns: tuple[str, ...] | None
    """None if even their number is not known."""
    takes_symint: bool
    """Whether it takes a `SymInt` by value, which is how PyTorch tells a kernel that wants them."""
    is_boxed: bool = False
    """Whether it is behind the stable ABI's wrapper, so that nothing is checked at load."""
    body: Body = Body()
    names: tuple[str, ...] = ()
    """Those of its parameters."""
    is_native: bool = False
    """Whether torchgen declares it, which gives it `SymInt`s only if its name has `_symint`."""
    scope: tuple[str, ...] | None = None
    """The namespaces and classes around its function, if they are known."""

    @property
    def label(self) -> str:
        return self.function


class Parameter(NamedTuple):
    name: str
    default: Value | None = None
    by_position: bool = True
    by_name: bool = True


class PythonKernel(NamedTuple):
    function: str
    parameters: tuple[Parameter, ...]
    takes_more: bool
    """Whether it has `*args`."""
    takes_more_names: bool
    """Whether it has `**kwargs`."""
    kind: str = "kernel"
    """The kind of use that it is, such as `fake` or `backward`."""
    results: tuple[Value, ...] = ()
    """What each of its `return` statements gives, as far as that is plain."""
    body: Body = Body()
    taken_by_wrapper: int | None = None
    """If a wrapper only forwards to it, how many leading arguments that keeps for itself."""
    is_in_out_wrapper: bool = False
    """Whether PyTorch's `out_wrapper` takes the out arguments for it."""
    may_be_extended: bool = False
    """Whether a wrapper adds to its results on some path."""

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the parameters that take a value by position."""
        return tuple(each.name for each in self.parameters if each.by_position)

    @property
    def label(self) -> str:
        return f"the {self.kind} `{self.function}`"

    @property
    def is_for_autograd(self) -> bool:
        """Whether it is passed a context, where others are passed the operator's arguments."""
        return self.kind in ("backward", "setup")
