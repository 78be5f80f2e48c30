"""One gzipped file: a JSON header, then a line for each distinct schema.

A line starts with three bit masks of releases: those that have the schema, those whose
`native_functions.yaml` declares it, and those whose Python does.
"""

import gzip
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.common.writing import replace_file
from bccheck.readers.languages import Language

PATH = os.path.join(os.path.dirname(__file__), "torch.txt.gz")
_CREDIT = "Operator schemas of PyTorch (https://github.com/pytorch/pytorch), BSD-3-Clause"
_INSTEAD = (
    "Give the path of that build's wheel (`pip download --no-deps`) or of its"
    " native_functions.yaml, or install it and give torch@live"
)


class Row(NamedTuple):
    text: str
    releases: int
    in_yaml: int
    in_python: int


class Releases(NamedTuple):
    builds: dict[str, str]
    """For each release, oldest first, the build that its schemas came from."""
    rows: list[Row]

    def name(self, spelling: str) -> str:
        """`2.8` for `2.8.0`, `v2.8.1` or `2.8.0+cpu`."""
        match = re.fullmatch(r"v?(\d+\.\d+)(?:\.\d+)?(?:\+[\w.]+)?", spelling)
        if match and match[1] in self.builds:
            return match[1]
        if re.fullmatch(r"nightly|main|v?[\d.]+[-.]?(?:dev|a|b|rc).*", spelling):
            raise BccheckError(f"torch@{spelling}: only final releases are bundled. {_INSTEAD}")
        known = ", ".join(f"torch@{release}" for release in (*self.builds, "live"))
        raise BccheckError(f"torch@{spelling}: unknown release; the known ones are {known}")

    def bit(self, release: str) -> int:
        return 1 << list(self.builds).index(release)

    def schemas(self, release: str) -> list[str]:
        bit = self.bit(release)
        return [row.text for row in self.rows if row.releases & bit]

    def languages(self, mask: int) -> dict[str, Language]:
        """The schemas of these releases, each with the language in which PyTorch declares it."""
        return {row.text: _language(row, mask) for row in self.rows if row.releases & mask}


def _language(row: Row, mask: int) -> Language:
    if row.in_yaml & mask:
        return "yaml"
    return "python" if row.in_python & mask else "cpp"


@cache
def bundled(path: str = PATH) -> Releases:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        header, *lines = file.read().splitlines()
    fields = (line.split(" ", 3) for line in lines)
    rows = [Row(text, int(a, 16), int(b, 16), int(c, 16)) for a, b, c, text in fields]
    return Releases(json.loads(header)["builds"], rows)


def add_release(
    release: str, build: str, schemas: Mapping[str, Language], path: str = PATH
) -> None:
    """Add or replace one release."""
    known = bundled(path) if os.path.exists(path) else Releases({}, [])
    builds = known.builds | {release: build}
    order = sorted(builds, key=lambda name: tuple(map(int, name.split("."))))
    masks: dict[str, Counter[Language]] = defaultdict(Counter)
    for index, name in enumerate(order):
        languages = schemas if name == release else known.languages(known.bit(name))
        for text, language in languages.items():
            masks[text][language] += 1 << index
    lines = [json.dumps({"credit": _CREDIT, "builds": {name: builds[name] for name in order}})]
    for text, mask in sorted(masks.items()):
        lines.append(f"{mask.total():x} {mask['yaml']:x} {mask['python']:x} {text}")
    replace_file(path, gzip.compress("\n".join(lines).encode(), mtime=0))
    bundled.cache_clear()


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
