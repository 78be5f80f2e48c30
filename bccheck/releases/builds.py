"""Which operators depend on how PyTorch was built, and not on its version."""

import re
from collections.abc import Iterable

_PARTS = {
    "cuda": r"cuda::|\w+\(__torch__\.torch\.classes\.cuda\.",
    "distributed": r"_?c10d\w*::|_dtensor::|symm_mem::"
    r"|\w+\(__torch__\.torch\.classes\.(?:c10d|dist_rpc)\.",
    "mkl": r"mkl::",
    "mkldnn": r"(?:mkldnn\w*|onednn|mkl)::|\w+\(__torch__\.torch\.classes\.mkldnn\.",
}
# Kernel overrides that are numbered at import, by what else is installed.
_OF_ONE_INSTALLATION = r"_native::"


def build_dependent(missing_parts: Iterable[str]) -> re.Pattern[str]:
    """Matches the schemas that a build without those parts may lack."""
    return re.compile("|".join([_OF_ONE_INSTALLATION, *(_PARTS[part] for part in missing_parts)]))
