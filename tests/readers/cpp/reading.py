"""Runs the C++ reader on files that are held in memory."""

import posixpath

from bccheck.model.facts import Exports
from bccheck.readers.cpp.builds import builds_of
from bccheck.readers.cpp.lexer import lex_fragment
from bccheck.readers.cpp.preprocessor import Unit
from bccheck.readers.cpp.reader import read_cpp
from bccheck.readers.options import BuildMacro
from bccheck.readers.project import SourceFile, Unparsable

TOO_LARGE = object()


class Files:
    """A project. As in a real one, a file outside the tree can be opened but is not listed."""

    def __init__(self, texts=None, exports=None):
        self._texts = texts or {}
        self._exports = exports or {}
        self._found = {}

    def open(self, path):
        if self._texts.get(path) is TOO_LARGE:
            raise Unparsable("the file is too large")
        return SourceFile(path, self._texts[path]) if path in self._texts else None

    def files_named(self, name):
        listed = (path for path in self._texts if not path.startswith("../"))
        return [path for path in listed if posixpath.basename(path) == name]

    def remembered(self, key, find):
        if key not in self._found:
            self._found[key] = find()
        return self._found[key]

    def exports_named_in(self, path):
        return Exports(frozenset(self._exports.get(path, ())))


def given(macros):
    return {
        name: value if isinstance(value, BuildMacro) else BuildMacro(name, value)
        for name, value in macros.items()
    }


def read(source, headers=None, path="ops.cpp", **macros):
    return read_cpp(SourceFile(path, source), given(macros), Files(headers))


def preprocessed(source, headers=None, path="ops.cpp", **macros):
    return Unit(SourceFile(path, source), given(macros), Files(headers))


def builds(source, headers=None, **macros):
    """The code of each build, with a space between each two tokens."""
    unit = preprocessed(source, headers, **macros)
    return [spaced(build.tokens) for build in builds_of(unit, given(macros))]


def spaced(tokens):
    return " ".join(token.text for token in tokens)


def tokens_of(code):
    return list(lex_fragment(code))


def block(body, before="", macro="TORCH_LIBRARY_FRAGMENT(d, m)"):
    """If `before` is one line, the body starts on line 3."""
    return f"{before}\n{macro} {{\n{body}\n}}\n"


def declared(source, headers=None, **options):
    """The schemas in their order, and then the reasons of the unknowns."""
    reading = read(source, headers, **options)
    reasons = [unknown.reason for unknown in reading.unknowns]
    return [declaration.text for declaration in reading.declarations] + reasons


def span(location):
    """Locations are equal if their lines are, so their columns have to be compared apart."""
    return location.line, location.column, location.end_line, location.end_column
