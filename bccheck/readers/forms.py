"""The functions of PyTorch that register something: what each makes, and how it is called.

The Python reader follows a call by its row here, and the markers that find files come from the
same rows, so that no form can be read but never searched for.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

Makes = Literal[
    "library",
    "schema",
    "custom_op",
    "inferred",
    "impl",
    "kernel",
    "fake",
    "backward",
    "decomposition",
    "lookup",
    "effect",
    "device",
]
Home = Literal["torch.library", "Library", "torch", "registry"]


class At(NamedTuple):
    """Where a call has an argument: its position, and the keywords that releases have given it."""

    position: int | None = None
    keywords: str = ""


class Form(NamedTuple):
    name: str
    makes: Makes
    subject: At
    """The operator, or else the namespace, the function or the device that the call is about."""
    function: At = At()
    dispatch_key: At = At()
    home: Home = "torch.library"
    """A method of `Library` counts the library as its first argument. A function of `torch` stands
    in several of PyTorch's modules. A registry is a decorator that is known by its name alone."""
    first_release: str | None = None
    is_method_of_custom_op: bool = False


_NAME, _BODY = At(0, "name qualname"), At(1, "fn func_or_schema")
_OPERATOR, _IN_LIBRARY = At(0, "op qualname fn"), At(1, "op_name")

_TRANSFORMS: list[tuple[str, Makes, str]] = [
    ("register_autograd", "backward", "2.4"),
    ("register_vmap", "lookup", "2.5"),
    ("register_torch_dispatch", "lookup", "2.5"),
    ("register_autocast", "lookup", "2.7"),
]
FORMS = (
    Form("Library", "library", At(0, "ns")),
    Form("_scoped_library", "library", At(0, "ns")),
    Form("define", "schema", At(0, "qualname")),
    Form("custom_op", "custom_op", _NAME, _BODY, first_release="2.4"),
    Form("triton_op", "custom_op", _NAME, _BODY, first_release="2.6"),
    Form("infer_schema", "inferred", At(0, "prototype_function"), first_release="2.5"),
    Form("impl", "impl", At(0, "qualname lib"), At(2, "func"), At(2, "dispatch_key")),
    Form("impl_abstract", "fake", At(0, "qualname"), At(1, "func"), first_release="2.2"),
    Form(
        "register_fake",
        "fake",
        At(0, "op qualname"),
        At(1, "func fn"),
        first_release="2.4",
        is_method_of_custom_op=True,
    ),
    Form(
        "register_kernel",
        "kernel",
        At(0, "op"),
        At(2, "func fn"),
        first_release="2.4",
        is_method_of_custom_op=True,
    ),
    *(
        Form(name, makes, At(0, "op"), At(1), first_release=release, is_method_of_custom_op=True)
        for name, makes, release in _TRANSFORMS
    ),
    Form("register_effect", "effect", _OPERATOR, is_method_of_custom_op=True),
    Form("define", "schema", At(0), home="Library"),
    Form("impl", "kernel", _IN_LIBRARY, At(2, "fn"), At(3, "dispatch_key"), home="Library"),
    Form("_register_fake", "fake", _IN_LIBRARY, At(2, "fn"), home="Library"),
    Form("_register_effectful_op", "effect", _IN_LIBRARY, home="Library"),
    Form("register_meta", "fake", At(0, "op"), home="registry"),
    Form("register_decomposition", "decomposition", At(0, "aten_op ops"), home="registry"),
    Form("register_lowering", "decomposition", At(0, "aten_fn"), home="registry"),
    Form("py_impl", "kernel", At(), dispatch_key=At(0, "k"), home="registry"),
    Form("has_side_effect", "effect", _OPERATOR, home="torch"),
    Form("_register_effectful_op", "effect", _OPERATOR, home="torch"),
    Form("_side_effectful_functions.add", "effect", _OPERATOR, home="torch"),
    Form("rename_privateuse1_backend", "device", At(0, "backend_name"), home="torch"),
    Form("_rename_privateuse1_backend", "device", At(0, "backend_name"), home="torch"),
)


def forms_in(home: Home) -> dict[str, Form]:
    return {form.name: form for form in FORMS if form.home == home}


def words_for(*makes: Makes) -> tuple[str, ...]:
    """The words by which the calls that make these can be found, but for the registries'."""
    forms = (form for form in FORMS if form.makes in makes and form.home != "registry")
    return tuple(dict.fromkeys(form.name.partition(".")[0] for form in forms))


REGISTRIES = forms_in("registry")

REORDERING_METHODS = ("t", "T", "transpose", "permute", "expand", "expand_as")
COPYING_METHODS = ("contiguous", "reshape", "flatten")
"""These copy a tensor that has been reordered, and otherwise give a view."""
VIEW_METHODS = (
    *("view", "view_as", "detach", "squeeze", "unsqueeze", "narrow", "select", "slice"),
    *REORDERING_METHODS,
    *COPYING_METHODS,
)
"""The methods of a tensor, in Python and C++, whose result may share its memory."""
