"""The peer of `lint`: parses every Python file under the working directory, and does no more."""

import ast
import contextlib
import warnings
from pathlib import Path

warnings.simplefilter("ignore")
for path in Path().rglob("*.py"):
    with contextlib.suppress(SyntaxError, ValueError, OSError):
        ast.parse(path.read_bytes())
