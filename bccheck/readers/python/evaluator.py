"""The state of one reading of a Python file, which its parts share.

The parts call each other, as Python's expressions, statements and calls do. None of the project's
code is run: they work out what they can from its text, and give up on a value rather than guess.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bccheck.common import limits
from bccheck.readers.options import Wrapper
from bccheck.readers.project import Project
from bccheck.readers.python.branches import Branches
from bccheck.readers.python.calls import Calls
from bccheck.readers.python.expressions import Expressions
from bccheck.readers.python.frames import Frames
from bccheck.readers.python.guards import Guards
from bccheck.readers.python.modules import Modules
from bccheck.readers.python.objects import Objects
from bccheck.readers.python.operator_uses import OperatorUses
from bccheck.readers.python.recorder import Recorder
from bccheck.readers.python.statements import Statements
from bccheck.readers.python.tables import Tables
from bccheck.readers.python.torch_api import KNOWN_LIBRARIES
from bccheck.readers.python.values import Class, Lazy, Ref, Scope


class TooMuchWork(Exception):
    pass


class Evaluator:
    def __init__(self, path: str, wrappers: tuple[Wrapper, ...], project: Project) -> None:
        self.path = path
        self.project = project
        self.is_muted = False
        """Set while a value is worked out. What is registered on the way is another reading's."""
        self._steps = 0
        self.owners: list[Scope | Class] = []
        """Whatever binds names, and so may be in a circle with the values that it binds."""
        self.modules = Modules(self)
        self.expressions = Expressions(self)
        self.objects = Objects(self)
        self.tables = Tables(self)
        self.branches = Branches(self)
        self.guards = Guards(self)
        self.statements = Statements(self)
        self.calls = Calls(self, wrappers)
        self.frames = Frames(self)
        self.recorder = Recorder(self)
        self.uses = OperatorUses(self)

    def close(self) -> None:
        """Cuts the circles, which frees the syntax trees in a fraction of a collection's time."""
        for owner in *self.owners, self.branches, self.expressions:
            vars(owner).clear()
        vars(self).clear()

    def records_in(self, scope: Scope) -> bool:
        """What stands in a function of another file is found by that file's own reading."""
        return not self.is_muted and scope.module.path == self.path

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > limits.EVALUATION_STEPS:
            raise TooMuchWork

    @property
    def steps_left(self) -> int:
        return limits.EVALUATION_STEPS - self._steps

    def force(self, value: Any) -> Any:
        """The value, with a pending import or call followed."""
        if isinstance(value, Ref):
            self.spend()
            return KNOWN_LIBRARIES.get(value.dotted) or self.modules.resolve(value)
        if not isinstance(value, Lazy):
            return value
        if value.compute is not None:
            self.spend()
            compute, value.compute = value.compute, None
            try:
                with self.muted():
                    value.value = self.force(compute())
            except RecursionError:
                # A value that lies too deep is only unknown. The rest of the file can be read.
                if self.is_muted:
                    raise
        return value.value

    def known(self, node: ast.AST | None, scope: Scope) -> Any:
        return self.force(self.expressions.evaluate(node, scope))

    @contextmanager
    def muted(self) -> Iterator[None]:
        was_muted, self.is_muted = self.is_muted, True
        try:
            yield
        finally:
            self.is_muted = was_muted

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Another module runs from its top, whatever call or branch first needed it."""
        running, self.frames.running = self.frames.running, []
        taken, self.branches.taken = self.branches.taken, []
        try:
            with self.muted():
                yield
        finally:
            self.frames.running, self.branches.taken = running, taken
