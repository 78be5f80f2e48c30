"""Asks the user's Python, in a child process, where its packages are and what PyTorch registers."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from typing import Any

from bccheck.common.errors import BccheckError
from bccheck.readers.options import LiveOptions

_PATIENCE_SECONDS = 600
_LINES_QUOTED = 6
_PATHS_PROBE = "import json, sys; print(); print(json.dumps([sys.path, sys.version.split()[0]]))"


def ask_for_paths(python: str | None) -> tuple[list[str], dict[str, str]]:
    """The folders that a Python imports from, and its version as markers name it.

    By default it is the active environment's, since bccheck may be installed apart from that.
    """
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    python = python or (active and shutil.which("python")) or sys.executable
    child = _run([python, "-c", _PATHS_PROBE], "doctor")
    try:
        paths, version = json.loads(child.stdout.splitlines()[-1])
    except (IndexError, TypeError, ValueError):
        raise BccheckError(f"`{python}` does not answer as a Python does") from None
    markers = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
    return list(filter(None, paths)), {**markers, "executable": python}


def _run(command: list[str], purpose: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except OSError as error:
        raise BccheckError(f"{purpose}: cannot run `{command[0]}`: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise BccheckError(f"{purpose}: no answer in {_PATIENCE_SECONDS} seconds") from None


def ask_torch(options: LiveOptions) -> dict[str, Any]:
    """The answer that live_probe.py writes."""
    python = options.python or sys.executable
    with open(os.path.join(os.path.dirname(__file__), "live_probe.py"), encoding="utf-8") as file:
        probe = file.read()
    request = json.dumps({"imports": options.imports, "libraries": options.libraries})
    with tempfile.TemporaryDirectory() as scratch:
        target = os.path.join(scratch, "answer.json")
        child = _run([python, "-c", probe, target, request], "torch@live")
        try:
            # A whole answer counts even if PyTorch then crashes on its way out.
            with open(target, encoding="utf-8") as file:
                return dict(json.load(file))
        except (OSError, ValueError):
            raise BccheckError(f"torch@live: {_failure(python, child)}") from None


def _failure(python: str, child: subprocess.CompletedProcess[bytes]) -> str:
    lines = child.stderr.decode(errors="replace").strip().splitlines()
    if lines and lines[-1].endswith("No module named 'torch'"):
        return f"PyTorch is not installed for `{python}`; name a Python that has it with --python"
    if "Traceback (most recent call last):" in lines and child.returncode > 0:
        lines = [line for line in lines if not line.startswith((" ", "Traceback"))]
    if child.returncode < 0:
        ending = f"crashed ({signal.strsignal(-child.returncode)}, signal {-child.returncode})"
    else:
        ending = f"exited with code {child.returncode}"
    said = "".join(f"\n  | {line}" for line in lines[-_LINES_QUOTED:])
    return f"`{python}` {ending} before PyTorch had listed its operators{said}"
