"""The workloads on a real checkout. Each timed hook stages an edit that no earlier run has seen."""

import itertools
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from bccheck.index.run import Index
from bccheck.inputs.loader import Loader
from bccheck.readers.options import SourceOptions
from benchmarks.workloads import BCCHECK, CLICK, PARSE_ALL, Workload

NATIVE = "aten/src/ATen/native/native_functions.yaml"
HEADER = "c10/core/ScalarType.h"

Edit = Callable[[int], tuple[str, str]]
"""Gives the path and the new text of a file, which differ for each number."""


def workloads_on(checkout: Path, scratch: Path) -> Iterator[Workload]:
    top = scratch / "tree"
    subprocess.run(["git", "clone", "-q", "--shared", checkout, top], check=True)
    cache = scratch / "cache"
    start = ["env", f"XDG_CACHE_HOME={cache}", "PRE_COMMIT=1", "GIT_INDEX_FILE=.git/index"]
    hook = [*start, *BCCHECK, "--staged"]
    numbers = itertools.count()

    def staging(edit: Edit | None, *, is_cold: bool = False) -> Callable[[], None]:
        def prepare() -> None:
            subprocess.run(["git", "reset", "-q", "--hard"], cwd=top, check=True)
            if edit:
                path, text = edit(next(numbers))
                (top / path).write_text(text, encoding="utf-8")
                subprocess.run(["git", "add", path], cwd=top, check=True)
            if is_cold:
                shutil.rmtree(cache, ignore_errors=True)

        return prepare

    is_pytorch = (top / NATIVE).exists()
    lint = Workload("cold lint", [*start, BCCHECK[0], "lint", "."], None, PARSE_ALL, top, 0.8)
    lint = lint._replace(prepare=staging(None, is_cold=True))
    yield lint._replace(most_time=1.5, most_megabytes=400) if is_pytorch else lint
    if is_pytorch:
        edit = _schema_edits(top)
        name = "one schema edited"
        yield Workload(
            f"cold gate, {name}", hook, 1, PARSE_ALL, top, 1, prepare=staging(edit, is_cold=True)
        )
        yield Workload(f"warm hook, {name}", hook, 1, CLICK, top, 15, prepare=staging(edit))
        name = "warm hook, a macro and a function added to a header"
        yield Workload(name, hook, 0, CLICK, top, 30, prepare=staging(_header_edits(top)))
    else:
        name = "warm hook, an operator renamed"
        yield Workload(name, hook, None, CLICK, top, 8, prepare=staging(_renames(top)))


def _schema_edits(top: Path) -> Edit:
    """Renames the first argument of another operator each time."""
    text = (top / NATIVE).read_text(encoding="utf-8")
    places = [match.end() for match in re.finditer(r"(?m)^- func: [\w.]+\(Tensor self", text)]
    random.Random(0).shuffle(places)
    return lambda n: (NATIVE, f"{text[: places[n]]}_{n}{text[places[n] :]}")


def _header_edits(top: Path) -> Edit:
    text = (top / HEADER).read_text(encoding="utf-8")
    added = "#define FRESH_{0} {0}\ninline int64_t fresh_{0}(int64_t n) {{ return n + {0}; }}\n"
    return lambda n: (HEADER, text + added.format(n))


def _renames(top: Path) -> Edit:
    """Renames another operator each time, in its declaration alone."""
    sites = []
    for each in Loader(Index, ExitStack()).load(str(top), SourceOptions()).declarations:
        assert each.site is not None
        lines = (top / each.site.file).read_text(encoding="utf-8").split("\n")
        if f"{each.name.name}(" in lines[each.line - 1]:
            sites.append((each.site.file, lines, each.line - 1, each.name.name))
    if not sites:
        sys.exit(f"{top}: no operator is declared by a literal name")
    random.Random(0).shuffle(sites)

    def edit(number: int) -> tuple[str, str]:
        path, lines, index, name = sites[number % len(sites)]
        renamed = lines[index].replace(f"{name}(", f"{name}_{number}(")
        return path, "\n".join([*lines[:index], renamed, *lines[index + 1 :]])

    return edit
