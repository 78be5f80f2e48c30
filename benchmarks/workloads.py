"""The inputs of each benchmark, and the commands that bccheck and its peer run on them."""

import gzip
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.project import DECLARING_FILE, UNRELATED_FILE, write_project

ROOT = Path(__file__).resolve().parent.parent
BCCHECK = [str(Path(sys.executable).with_name("bccheck")), "check"]
CLICK = ["env", sys.executable, "-c", "import click"]
PARSE_ALL = [sys.executable, str(ROOT / "benchmarks" / "parse_peer.py")]
_PARSE_WITH_TORCHGEN = (
    "import sys; from torchgen.gen import parse_native_yaml\n"
    "for path in sys.argv[2:]: parse_native_yaml(path, sys.argv[1])"
)
_FIND_TORCHGEN = "import torchgen; print(torchgen.__path__[0])"


class Workload(NamedTuple):
    name: str
    ours: list[str]
    exit_code: int | None
    """None if it may pass or fail."""
    peer: list[str]
    folder: Path
    most_time: float
    """The target, as a share of the peer's time."""
    most_memory: float | None = None
    """The target, as a share of the peer's memory."""
    most_megabytes: float | None = None
    prepare: Callable[[], None] = lambda: None
    """Runs before each turn, and is not timed."""


def workloads(scratch: Path, torch_python: str) -> Iterator[Workload]:
    yield from _dumps(scratch, torch_python)
    yield _native_functions(scratch, torch_python)
    yield _doctor(scratch, torch_python)
    yield from _hooks(scratch)
    yield _lint(scratch)
    yield from _allowlists(scratch)
    yield from _multiples(scratch)


def _dumps(scratch: Path, torch_python: str) -> Iterator[Workload]:
    peer = [torch_python, str(ROOT / "benchmarks" / "torch_peer.py")]
    recent = [str(ROOT / "schemas" / f"torch-{version}.txt") for version in ("2.13", "2.14")]
    yield Workload("dumps 2.13 to 2.14", BCCHECK + recent, 1, peer + recent, scratch, 1 / 10, 1 / 6)
    older = [f"torch-{version}.txt" for version in ("1.12", "1.13")]
    for name in older:
        packed = (ROOT / "tests" / "data" / f"{name}.gz").read_bytes()
        (scratch / name).write_bytes(gzip.decompress(packed))
    yield Workload("dumps 1.12 to 1.13", BCCHECK + older, 1, peer + older, scratch, 1 / 5)


def _native_functions(scratch: Path, torch_python: str) -> Workload:
    torchgen = subprocess.check_output([torch_python, "-c", _FIND_TORCHGEN], text=True).strip()
    native = Path(torchgen, "packaged", "ATen", "native")
    text = (native / "native_functions.yaml").read_text(encoding="utf-8")
    (scratch / "old.yaml").write_text(text, encoding="utf-8")

    def edit_afresh() -> None:
        edited = text.replace("- func: _print(str s)", f"- func: _print(str s{time.time_ns()})")
        (scratch / "new.yaml").write_text(edited, encoding="utf-8")

    files = ["old.yaml", "new.yaml"]
    peer = [torch_python, "-c", _PARSE_WITH_TORCHGEN, str(native / "tags.yaml"), *files]
    name = "native_functions.yaml, one edit"
    return Workload(name, BCCHECK + files, 1, peer, scratch, 1 / 5, prepare=edit_afresh)


def _doctor(scratch: Path, torch_python: str) -> Workload:
    cache = scratch / "doctor"
    ours = ["env", f"XDG_CACHE_HOME={cache}", BCCHECK[0], "doctor", "--python", torch_python]
    peer = [torch_python, "-c", "import torch, torchao, executorch.exir"]
    forget = partial(shutil.rmtree, cache, ignore_errors=True)
    return Workload("doctor, cold cache", ours, None, peer, scratch, 1, prepare=forget)


def _hooks(scratch: Path) -> Iterator[Workload]:
    edits = {
        "hook, no operator touched": (UNRELATED_FILE, 0, 3.0),
        "hook, an operator removed": (DECLARING_FILE, 1, 10.0),
    }
    for name, (path, exit_code, most_time) in edits.items():
        top = scratch / f"repository{exit_code}"
        write_project(top)
        git = ["git", "-C", str(top), "-c", "user.name=bench", "-c", "user.email=b@example.com"]
        for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "start"]):
            subprocess.run([*git, "-c", "gc.auto=0", *step], check=True)
        variables = ["PRE_COMMIT=1", "GIT_INDEX_FILE=.git/index", f"XDG_CACHE_HOME={scratch}"]
        hook = ["env", *variables, *BCCHECK, "--staged"]
        prepare = partial(_stage_fresh_edit, top, path, (top / path).read_text(encoding="utf-8"))
        yield Workload(name, hook, exit_code, CLICK, top, most_time, prepare=prepare)


def _stage_fresh_edit(top: Path, path: str, text: str) -> None:
    all_but_the_last_line = "".join(text.splitlines(True)[:-1])
    (top / path).write_text(f"{all_but_the_last_line}# {time.time_ns()}\n", encoding="utf-8")
    subprocess.run(["git", "-C", top, "add", path], check=True)


def _lint(scratch: Path) -> Workload:
    write_project(scratch / "tree")
    # A cache folder that cannot be made is never used, so each run is cold.
    ours = ["env", f"XDG_CACHE_HOME={os.devnull}", BCCHECK[0], "lint", "."]
    return Workload("lint, cold cache", ours, 0, PARSE_ALL, scratch / "tree", 1, most_megabytes=300)


def _allowlists(scratch: Path) -> Iterator[Workload]:
    patterns = {"glob": "op: 'big::op{n}_*'", "regex": "regex: '^big::op{n}_(?:scan|sweep)\\('"}

    def command(kind: str, count: int) -> list[str]:
        files = {
            f"step{count}.txt": "big::op{n}_scan(Tensor x, int step) -> Tensor",
            f"stride{count}.txt": "big::op{n}_scan(Tensor x, int stride) -> Tensor",
            f"{kind}{count}.yaml": f"- {patterns[kind]}\n  reason: renamed",
        }
        for name, line in files.items():
            heading = "allow:\n" if name.endswith(".yaml") else ""
            lines = (line.format(n=n) + "\n" for n in range(count))
            (scratch / name).write_text(heading + "".join(lines), encoding="utf-8")
        old, new, allowlist = files
        return [*BCCHECK, old, new, "--allowlist", allowlist]

    for kind in patterns:
        name = f"2,000 breaks, 2,000 {kind} entries"
        yield Workload(name, command(kind, 2000), 0, command(kind, 200), scratch, 15)


def _multiples(scratch: Path) -> Iterator[Workload]:
    lines = (ROOT / "schemas" / "torch-2.13.txt").read_text(encoding="utf-8").splitlines()
    operators = [line for line in lines if "::" in line.partition("(")[0]]

    def command(times: int) -> list[str]:
        names = [f"old{times}.txt", f"new{times}.txt"]
        old = [f"copy{n}_{line}\n" for n in range(times) for line in operators]
        new = (line.replace("(", "(int extra, ", 1).replace(", )", ")", 1) for line in old)
        for name, side in zip(names, (old, new), strict=True):
            (scratch / name).write_text("".join(side), encoding="utf-8")
        return BCCHECK + names

    for times in (10, 100):
        name = f"{times} releases, every line changed"
        yield Workload(name, command(times), 1, command(1), scratch, times, times)
