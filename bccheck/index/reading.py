"""Hands one file to the reader for its language."""

from __future__ import annotations

from bccheck.common import limits
from bccheck.model.facts import Reading, Unknown
from bccheck.model.location import Location
from bccheck.readers.languages import Language
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import Project, SourceFile, Unparsable


def read_source(
    file: SourceFile,
    language: Language,
    options: SourceOptions,
    project: Project,
    *,
    named_as: str = "",
) -> Reading:
    """Raises Unparsable.

    `named_as` is the path by which the user gave this very file as an input.
    """
    if language != "yaml":  # YAML has limits of its own.
        require_small(file)
    match language:
        case "yaml":
            from bccheck.index.autogen import with_generated
            from bccheck.readers.native_yaml import read_native_yaml

            native = read_native_yaml(file.text, file.path, project, is_named=bool(named_as))
            return with_generated(native, project)
        case "tablegen":
            from bccheck.readers.names import read_tablegen

            return read_tablegen(file)
        case "cpp":
            from bccheck.readers.cpp.reader import converters_in, read_cpp

            reading = read_cpp(file, options.macros_for(named_as or file.path), project)
            return reading.with_names(converters_in(file)) if options.reads_names else reading
        case "python":
            from bccheck.readers.python.reader import read_python

            return read_python(file, options, project)


def require_small(file: SourceFile) -> None:
    if len(file.text) > limits.CODE_BYTES:
        raise Unparsable(f"the file is larger than the limit of {limits.CODE_BYTES >> 20} MiB")


def unreadable(path: str, error: Unparsable, content: str) -> Reading:
    """`content` is any text that changes when the file does."""
    unknown = Unknown(Location(path, error.line), str(error), "", path, content, is_whole_file=True)
    return Reading(unknowns=(unknown,))
