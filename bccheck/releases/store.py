"""One gzipped file: a JSON header, then each distinct schema behind a bit mask of its releases."""

import gzip
import json
import os
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from bccheck.errors import BccheckError
from bccheck.files import replace_file

PATH = os.path.join(os.path.dirname(__file__), "torch.txt.gz")
_CREDIT = "Operator schemas of PyTorch (https://github.com/pytorch/pytorch), BSD-3-Clause"


class Releases(NamedTuple):
    builds: dict[str, str]
    """For each release, oldest first, the build that its schemas came from."""
    rows: list[tuple[int, str]]

    def name(self, spelling: str) -> str:
        """`2.8` for `2.8.0`, `v2.8.1` or `2.8.0+cpu`."""
        match = re.fullmatch(r"v?(\d+\.\d+)(?:\.\d+)?(?:\+[\w.]+)?", spelling)
        if match is None or match[1] not in self.builds:
            known = ", ".join(f"torch@{release}" for release in (*self.builds, "live"))
            raise BccheckError(f"torch@{spelling}: unknown release; the known ones are {known}")
        return match[1]

    def schemas(self, release: str) -> list[str]:
        bit = 1 << list(self.builds).index(release)
        return [text for mask, text in self.rows if mask & bit]


@cache
def bundled(path: str = PATH) -> Releases:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        header, *lines = file.read().splitlines()
    rows = [(int(mask, 16), text) for mask, _, text in (line.partition(" ") for line in lines)]
    return Releases(json.loads(header)["builds"], rows)


def add_release(release: str, build: str, schemas: Iterable[str], path: str = PATH) -> None:
    """Add or replace one release."""
    known = bundled(path) if os.path.exists(path) else Releases({}, [])
    builds = known.builds | {release: build}
    order = sorted(builds, key=lambda name: tuple(map(int, name.split("."))))
    masks: dict[str, int] = {}
    for index, name in enumerate(order):
        for text in schemas if name == release else known.schemas(name):
            masks[text] = masks.get(text, 0) | 1 << index
    header = json.dumps({"credit": _CREDIT, "builds": {name: builds[name] for name in order}})
    lines = [header, *(f"{masks[text]:x} {text}" for text in sorted(masks))]
    replace_file(path, gzip.compress("\n".join(lines).encode(), mtime=0))
    bundled.cache_clear()
