"""Which files of a tree are looked at."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from bccheck import globs
from bccheck.trees.tree import is_under

_SKIPPED_FOLDERS = {
    "build": r"_?build|build[-_.]?(?:temp|lib|debug|release).*|dist"
    r"|cmake-(?:out|build).*|buck-out|bazel-.*|.*\.egg-info|__pycache__|\.git",
    "vendored": r"third[-_]?party|3rdparty|_?vendor|vendored|external|extern"
    r"|node_modules|site-packages|\.?venv|\.tox",
    "test": r"tests?",
    "example": r"examples?",
    "benchmark": r"bench|benchmarks?",
}
_SKIPPED = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _SKIPPED_FOLDERS.items()))


class Selection:
    """The files under `roots`. A folder that is skipped by its name counts if it is named."""

    def __init__(self, roots: Sequence[str] = ("",), exclude: Sequence[str] = ()) -> None:
        self.roots = sorted(roots, key=len, reverse=True)
        self._exclude = [pattern.strip("/").removeprefix("./") for pattern in exclude]

    def choose(self, paths: Iterable[str]) -> tuple[list[str], Counter[str]]:
        """The paths to read, and how many were skipped for each reason."""
        chosen = []
        skipped: Counter[str] = Counter()
        for path in paths:
            root = next((root for root in self.roots if is_under(path, root)), None)
            if root is None:
                continue
            if reason := self._reason_to_skip(path, root):
                skipped[reason] += 1
            else:
                chosen.append(path)
        return chosen, skipped

    def _reason_to_skip(self, path: str, root: str) -> str:
        if path == root:
            return ""
        for pattern in self._exclude:
            if globs.matches(pattern, path) or globs.matches(f"{pattern}/*", path):
                return "excluded"
        for folder in path[len(root) :].split("/")[:-1]:
            if match := _SKIPPED.fullmatch(folder):
                return match.lastgroup or ""
        return ""
