"""Gathers the uses in a file, a directory or an archive."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bccheck.errors import BccheckError, counted
from bccheck.facts import Requirement, Use
from bccheck.files import not_found, opened, read_file
from bccheck.inputs.loader import Loader, is_archive
from bccheck.snapshot import Snapshot
from bccheck.sources import name_lists
from bccheck.sources.markers import language_of
from bccheck.sources.models import reader
from bccheck.sources.options import SourceOptions
from bccheck.sources.text import decode
from bccheck.usage.models import Found, models_in_archive, models_in_folder


class Usage(NamedTuple):
    uses: list[Use]
    requirements: list[Requirement]
    warnings: list[str]
    """What could not be searched."""
    sources: list[Snapshot]
    """The source that was read, for the operators that it declares itself."""


def collect_uses(paths: Sequence[str], loader: Loader, options: SourceOptions) -> Usage:
    usage = Usage([], [], [], [])
    for path in paths:
        found = _Collector(loader, options._replace(reads_names=True)).collect(path)
        usage.uses.extend(found.uses)
        usage.requirements.extend(found.requirements)
        usage.warnings.extend(found.warnings)
        usage.sources.extend(found.sources)
    return usage


class _Collector:
    """Gathers the uses of one path."""

    def __init__(self, loader: Loader, options: SourceOptions) -> None:
        self._loader = loader
        self._options = options
        self._usage = Usage([], [], [], [])
        self._has_model = False

    def collect(self, path: str) -> Usage:
        self._add(path)
        usage = self._usage
        named = sorted((use for use in usage.uses if use.name), key=lambda use: use.location)
        if not (named or usage.requirements or self._has_model):
            raise BccheckError(f"{path}: uses no operators that bccheck can see")
        if computed := sorted({use.location for use in usage.uses if not use.name}):
            count = counted(len(computed), "registration")
            usage.warnings.append(
                f"not checked, as the operator's name is computed: {count}, first at {computed[0]}"
            )
        return usage._replace(uses=named)

    def _add(self, path: str) -> None:
        if not os.path.exists(path):
            raise not_found(path)
        if os.path.isdir(path):
            self._add_tree(path, models_in_folder(path, self._options.exclude))
        elif language_of(path):
            self._add_source(path, is_file=True)
        elif not (is_archive(path) or _may_be_a_model(path)):
            self._usage.uses.extend(name_lists.uses_in_list(decode(read_file(path), path), path))
        elif _may_be_a_model(path) and (model := _model_at(path)):
            self._add_model(path, model)
        elif is_archive(path):
            self._add_tree(path, models_in_archive(path, self._options.exclude))
        else:
            raise BccheckError(f"{path}: holds weights or data alone, so it uses no operators")

    def _add_tree(self, path: str, found: Found) -> None:
        models, skipped = found
        for name, model in models.items():
            self._add_model(name, model)
        if skipped:
            count = counted(len(skipped), "file")
            self._usage.warnings.append(
                f"not read as models, as their folders are skipped: {count}, first {skipped[0]}"
            )
        self._add_source(path, is_file=False)

    def _add_source(self, path: str, *, is_file: bool) -> None:
        snapshot = self._loader.load(path, self._options, with_uses=True)
        for unknown in snapshot.unknowns:
            fault = f"{unknown.location}: {unknown.reason}"
            if unknown.is_whole_file and is_file:
                raise BccheckError(fault)
            if unknown.is_whole_file or unknown.is_compiled:
                self._usage.warnings.append(f"not searched for uses: {fault}")
        self._usage.uses.extend([*snapshot.uses, *snapshot.names])
        self._usage.requirements.extend(snapshot.requirements)
        self._usage.sources.append(snapshot)

    def _add_model(self, name: str, model: reader.SavedModel) -> None:
        self._has_model = True
        self._usage.uses.extend(model.uses)
        self._usage.requirements.extend(model.requirements)
        for backend, count in sorted(Counter(model.delegates).items()):
            self._usage.warnings.append(
                f"not checked, as delegates hide their operators: {counted(count, 'part')} of"
                f" {name} for {backend}"
            )


def _model_at(path: str) -> reader.SavedModel | None:
    with opened(path) as file:
        return reader.read_model(file, path)


def _may_be_a_model(path: str) -> bool:
    if not os.path.isfile(path):
        return False  # A pipe can be read only once, so it is taken for a list.
    with opened(path) as file:
        head = file.read(reader.HEAD_BYTES)
    return path.lower().endswith(reader.SUFFIXES) or reader.has_magic_of_a_model(head)
