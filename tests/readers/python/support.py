"""Reads Python from memory, and describes the facts briefly but whole."""

import re

from bccheck.model.facts import Exports
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import SourceFile, Unparsable
from bccheck.readers.python.reader import read_python

HEAD = 'import torch; from torch import Tensor\nlib = torch.library.Library("d", "FRAGMENT")\n'
SHOW = 'def show(value): lib.define(f"f({value})")\n'


class Files:
    """A project in which each file sees every export of the others that it names."""

    def __init__(self, texts):
        self.texts = texts
        self.exports = {}
        self.reader = ""
        self.opened = set()

    def open(self, path):
        if path not in self.texts:
            return None
        if self.texts[path] is None:
            raise Unparsable("the file is too large")
        self.opened.add(path)
        return SourceFile(path, self.texts[path])

    def files_named(self, name):
        return [path for path in self.texts if path.rpartition("/")[2] == name]

    def remembered(self, key, find):
        return find()

    def piece(self, text, read):
        return read(text)

    def exports_named_in(self, path):
        words = set(re.findall(r"\w+", self.texts[path]))
        offered = (
            each for file in self.exports.keys() - {self.reader} for each in self.exports[file]
        )
        named = [each for each in offered if each.name in words]
        helpers = frozenset(each.name for each in named if each.is_helper)
        return Exports(helpers, frozenset(each.name for each in named if not each.is_helper))

    def read(self, path, **options):
        """The other files are read first, in their order, for their exports."""
        for reader in [*(each for each in self.texts if each != path), path]:
            self.reader = reader
            self.opened.clear()
            try:
                reading = read_python(self.open(reader), SourceOptions(**options), self)
            except Unparsable:
                if reader == path:
                    raise
            else:
                self.exports[reader] = reading.exports
        return reading


def read(source, others=(), path="ops.py", head=HEAD, **options):
    return Files({**dict(others), path: head + source}).read(path, **options)


def parts(reading):
    """What is found at import, and then in each function that is read without a caller."""
    return [reading, *(helper.reading for helper in reading.helpers)]


def schemas(source, *more, **options):
    """Those that an import declares, and then the source of each unknown, after a `?`."""
    reading = read(source, *more, **options)
    known = [each.text for each in reading.declarations]
    return known + [f"? {each.source}" for each in reading.unknowns]


def shown(program, *more, **options):
    """What a program passes to `show`. The source of what is not known is in braces, and last."""
    found = schemas(SHOW + program, *more, **options)
    return [text.partition("f(")[2][:-1] for text in found]


def run(program):
    """What Python itself passes to `show`."""
    values = []
    exec(program, {"show": lambda value: values.append(str(value))})
    return values


def text_at(location, source):
    lines = source.split("\n")[location.line - 1 : location.end_line]
    lines[-1] = lines[-1][: location.end_column - 1]
    return "\n".join(lines)[location.column - 1 :]


def fields(fact, *ignored):
    """The optional fields of a fact that are set."""
    defaults = fact._field_defaults
    pairs = ((name, getattr(fact, name)) for name in defaults if name not in ignored)
    return {name: value for name, value in pairs if value != defaults[name]}


def described(use, *ignored):
    """As in `call d::f.out is_guarded`. An overload that PyTorch chooses is `*`."""
    overload = {None: ".*", "": ""}.get(use.overload, f".{use.overload}")
    rest = fields(use, "kind", "call", "kernel", "source", *ignored)
    words = [name if value is True else f"{name}={value}" for name, value in rest.items()]
    return " ".join([f"{use.kind} {use.namespace}::{use.name}{overload}", *words])


def calls(source, *more, **options):
    return [described(use, "is_at_import") for use in read(source, *more, **options).calls]


def kernels(source, *more, **options):
    """Each with the name of its function."""
    found = read(source, *more, **options).kernels
    return [f"{described(use)} {use.source}".strip() for use in found]
