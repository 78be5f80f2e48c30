"""Rules on one side alone, and on the uses that a change leaves behind.

Importing a module registers its rules.
"""

from typing import Any

from bccheck.rules.linting import (
    autograd,
    callers,
    changes,
    compiling,
    cpp_kernels,
    python_kernels,
    schemas,
    twins,
)
from bccheck.rules.registry import Problem, Rule, Scope, detectors

__all__ = [
    "autograd",
    "callers",
    "changes",
    "compiling",
    "cpp_kernels",
    "find_problems",
    "python_kernels",
    "schemas",
    "twins",
]


def find_problems(subject: Any, scope: Scope = Scope.LINT) -> list[tuple[Rule, Problem]]:
    """`subject` is a `Side`, or for the scope of uses a `ChangedTree`."""
    found = ((rule, problem) for rule, detect in detectors(scope) for problem in detect(subject))
    return list(dict.fromkeys(found))
