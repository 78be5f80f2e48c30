"""Fixes that respell a schema, or the name of an operator."""

import re
from string import ascii_lowercase

from bccheck.model.location import Edit, Location
from bccheck.rules.compare.replacements import Replacements
from bccheck.rules.mending.sources import Sources
from bccheck.rules.registry import Fix, Problem
from bccheck.schema.parser import parse


def respelled(location: Location | None, pattern: str, text: str, sources: Sources) -> list[Edit]:
    if location is None or not location.column:
        return []
    source = sources.file(location.path)
    return source.respelled(pattern, text, source.span(location))


def drop_namespace(problem: Problem, sources: Sources) -> Fix:
    """A string that is not given straight to `define` may be needed whole for something else."""
    assert problem.origin
    declaration, schema = problem.origin.entry
    pattern = rf"(?<![\w:])({re.escape(schema.namespace)}::){re.escape(schema.name)}\b"
    edits = respelled(problem.location, pattern, "", sources)[:1]
    source = sources.file(declaration.path)
    before = "".join(source.text[: source.offset(*each.start)][-200:] for each in edits)
    return Fix(edits if re.search(r"""define\(\s*["']+\Z""", before) else (), is_safe=True)


def respell_derivative(problem: Problem, sources: Sources) -> Fix:
    use, (declaration, _) = problem.found_in
    text = declaration.text.removeprefix("aten::")
    if declaration.site is None or text == use.source:
        return Fix()  # A dump spells some types otherwise than PyTorch's YAML does.
    return Fix(respelled(problem.location, r"(?s)(.+)", text, sources))


def mark_mutation(problem: Problem, sources: Sources) -> Fix:
    use, (declaration, schema) = problem.found_in
    edits = []
    if declaration.custom_op:
        function = sources.file(use.location.path).function_at(use.location)
        edits.append(function.mutating(problem.argument))
    if not declaration.custom_op or declaration.custom_op.mutated is not None:
        taken = {label for each in schema.arguments if each.alias for label in each.alias.labels}
        index = [each.name for each in schema.arguments].index(problem.argument)
        # Another argument may be marked in the same pass, so each starts from a letter of its own.
        labels = (each for each in ascii_lowercase[index:] if each not in taken)
        marked = f"Tensor({next(labels, f'a{index}')}!)"
        edits += respelled(declaration.locate(problem.argument), r"(Tensor)\b", marked, sources)[:1]
    return Fix(edits)


def follow_rename(problem: Problem, sources: Sources) -> Fix:
    """A function's place is its definition, so its registration is sought in all of its file."""
    assert sources.old
    use, (_, gone) = problem.found_in
    before = {each.text for each in sources.old.declarations}
    after = {each.text for side in sources.new for each in side.declarations}
    added, removed = (list(map(parse, sorted(each))) for each in (after - before, before - after))
    successor = Replacements(added, removed).renamed(gone)
    if successor is None or successor.overload != gone.overload:
        return Fix()
    namespace, name = re.escape(gone.namespace), re.escape(gone.name)
    source = sources.file(use.location.path)
    # The namespace may have the operator's name too.
    at_use = rf"""(?:[."']|::)({name})\b(?!(?:\.|::){name}\b)"""
    edits = respelled(use.location, at_use, successor.name, sources)[:1]
    pattern = rf"""(?:["']{namespace}::|ops\.{namespace}\.|impl\((?:\w+,)?\s*["'])({name})\b"""
    return Fix(edits or source.respelled(pattern, successor.name))
