"""What sets a built package apart from a source tree."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bccheck.model.facts import Unknown
from bccheck.model.location import Location
from bccheck.trees.tree import Listing

PACKAGED_YAML = "torchgen/packaged/ATen/native/native_functions.yaml"
_COMPILED = re.compile(r"\.(?:so(?:\.\d+)*|pyd|dylib|dll)$")


def without_torchs_headers(listing: Listing) -> Listing:
    """PyTorch's wheel declares its operators in its packaged YAML and in its Python.

    Its headers and its code generator only hold the means by which operators are declared.
    """
    if PACKAGED_YAML not in listing.files:
        return listing
    kept = [path for path in listing.files if not path.startswith(("torch/include/", "torchgen/"))]
    return listing._replace(files=[*kept, PACKAGED_YAML])


def compiled_libraries(listing: Listing) -> Iterator[Unknown]:
    """They may register any operator. Strings taken from them are too damaged to trust."""
    if paths := list(filter(_COMPILED.search, listing.files)):
        reason = "it is a compiled library, whose operators cannot be read"
        if others := len(paths) - 1:
            reason += f"; there {'is' if others == 1 else 'are'} {others:,} more"
        yield Unknown(Location(paths[0], 1), reason, "", "*", "compiled code", is_compiled=True)


def torch_version(listing: Listing) -> str:
    """The version of PyTorch's wheel, or an empty string for any other tree."""
    matches = (re.match(r"torch-(\d[^/]*)\.dist-info/", path) for path in listing.files)
    return next((match[1] for match in matches if match), "")
