"""What a fix may look at: the files of the new side, and the schemas of the old."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

from bccheck.common.matching import left_over
from bccheck.model.facts import Use
from bccheck.model.snapshot import Snapshot
from bccheck.readers.languages import language_of
from bccheck.readers.python.editing import NoEdit, PythonSource
from bccheck.rules.compare.change import Change
from bccheck.rules.registry import Fix, Problem, Rule
from bccheck.schema.model import Argument, Schema
from bccheck.schema.parser import parse


class Sources:
    def __init__(self, new: Sequence[Snapshot], old: Snapshot | None = None) -> None:
        self.new, self.old = new, old
        self.file = cache(self._file)

    def _file(self, path: str) -> PythonSource:
        """The methods that need Python raise NoEdit for any other file."""
        return PythonSource(path, next(filter(None, (s.text_of(path) for s in self.new)), ""))

    def fix_for(self, rule: Rule, problem: Problem) -> Fix:
        try:
            return rule.mend(problem, self) if rule.mend and problem.origin else Fix()
        except NoEdit:
            return Fix()

    def naming(self, word: str, beside: str) -> Iterator[PythonSource]:
        """A file, and the others of its language that have this word."""
        paths = {path for each in self.new if each.tree for path in each.tree.naming(word)}
        same = {path for path in paths if language_of(path) == language_of(beside)}
        return map(self.file, [beside, *sorted(same - {beside})])

    def is_shared(self, function: str, use: Use) -> bool:
        """Whether more than one schema may rely on how the Python function of a use is written."""
        here = (each for side in self.new for each in side.uses if each.location == use.location)
        if use.overload is None or any(each.op != use.op for each in here if each.kernel):
            return True
        if function == "_":
            return False
        files = self.naming(function, use.location.path)
        return any(count > 1 for count in accumulate(each.takers_of(function) for each in files))

    def is_only_the_operator(self, callee: Sequence[str], path: str) -> bool:
        """An alias that is bound twice may stand for another function too."""
        if not callee or "ops" in callee[:-2]:
            return bool(callee)
        alias = callee[-2] if callee[1:] and callee[-1] == "default" else callee[-1]
        own = self.file(path).bindings_of(callee[0]) if callee[0] != "self" else 0
        return own < 2 and sum(each.bindings_of(alias) for each in self.naming(alias, path)) < 2

    def change_to(self, schema: Schema) -> Change | None:
        declared = self.old.declarations if self.old else ()
        former = [each for each in declared if each.text.startswith(schema.op + "(")]
        return Change(parse(former[0].text), schema) if former else None

    def renames(self, schema: Schema) -> dict[str, str]:
        """The new name of each argument that kept all else."""
        change, now = self.change_to(schema), {each.name for each in schema.arguments}
        return {
            match.old.name: match.new.name
            for match in (change.arguments if change else ())
            if match.old.name not in now and match.old._replace(name=match.new.name) == match.new
        }

    def lacking(
        self, schema: Schema, wanted: Sequence[Argument], names: Sequence[str]
    ) -> dict[int, list[Argument]]:
        """The arguments that a shorter list of names lacks, by their place in that list."""
        change = self.change_to(schema)
        absent = [each.name for _, each in (change.added if change else ()) if each in wanted]
        if len(absent) != len(wanted) - len(names):
            absent = left_over([each.name for each in wanted], list(names))
        places: dict[int, list[Argument]] = {}
        kept = 0
        for argument in wanted if len(wanted) > len(names) else ():
            if argument.name in absent:
                places.setdefault(kept, []).append(argument)
            else:
                kept += 1
        return places
