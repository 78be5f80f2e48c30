"""Gathers the uses in a file, a directory or an archive."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from bccheck.commands.usage.models import Found, models_in_archive, models_in_folder
from bccheck.common.errors import BccheckError, counted
from bccheck.common.files import not_found, opened, read_file
from bccheck.inputs.loader import Loader, is_archive
from bccheck.model.facts import Requirement, Role, Use
from bccheck.model.snapshot import Snapshot
from bccheck.readers import names
from bccheck.readers.languages import MODEL_SUFFIXES, language_of
from bccheck.readers.models import reader
from bccheck.readers.options import SourceOptions
from bccheck.readers.text import decode
from bccheck.releases.store import bundled
from bccheck.schema.names import name_of

if TYPE_CHECKING:
    from bccheck.inputs.packages import Package


@dataclass
class Usage:
    uses: list[Use] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What could not be searched."""
    sources: list[Snapshot] = field(default_factory=list)
    """The source that was read, for the operators that it declares itself."""
    models: list[str] = field(default_factory=list)
    """A model may well use no operator, if all of it is compiled or delegated."""
    packages: list[Package] = field(default_factory=list)
    """Those that have compiled code or requirements, and so need use no operator either."""

    @property
    def asks_for_more(self) -> bool:
        """Whether there is something to judge beside its uses."""
        return bool(self.requirements or self.models or self.packages)


def collect_uses(
    paths: Sequence[str], loader: Loader, options: SourceOptions, *, with_packages: bool = False
) -> Usage:
    usage = Usage()
    for path in paths:
        packages = loader.packages(path) if with_packages else []
        packages = [each for each in packages if each.libraries or each.requires]
        found = _Collector(loader, options._replace(reads_names=True), packages).collect(path)
        usage.packages += packages
        usage.uses += found.uses
        usage.requirements += found.requirements
        usage.warnings += found.warnings
        usage.sources += found.sources
        usage.models += found.models
    return usage


class _Collector:
    """Gathers the uses of one path."""

    def __init__(self, loader: Loader, options: SourceOptions, packages: list[Package]) -> None:
        self._loader = loader
        self._options = options
        self._usage = Usage(packages=packages)

    def collect(self, path: str) -> Usage:
        self._add(path)
        usage = self._usage
        if computed := {use.location for use in usage.uses if not use.name and use.kind != "call"}:
            places = f"{counted(len(computed), 'registration')}, first at {min(computed)}"
            usage.warnings.append(f"not checked, as the operator's name is computed: {places}")
        usage.uses = sorted(_with_dots_decided(usage.uses), key=lambda use: use.location)
        is_sure = any(use.role is not Role.FUNCTION for use in usage.uses)
        if not (is_sure or usage.asks_for_more):
            raise BccheckError(
                "\n  ".join([f"{path}: uses no operators that bccheck can see", *usage.warnings])
            )
        return usage

    def _add(self, path: str) -> None:
        if not os.path.exists(path):
            raise not_found(path)
        if os.path.isdir(path):
            self._add_tree(path, models_in_folder(path, self._options.exclude))
        elif self._usage.packages and not is_archive(path):
            return  # It is one compiled library.
        elif language_of(path):
            self._add_source(path, is_file=True)
        elif not (is_archive(path) or _may_be_a_model(path)):
            self._usage.uses.extend(names.uses_in_list(decode(read_file(path), path), path))
        elif _may_be_a_model(path) and (model := _model_at(path)):
            self._add_model(path, model)
        elif is_archive(path):
            self._add_tree(path, models_in_archive(path, self._options.exclude))
        else:
            raise BccheckError(
                f"{path}: holds weights or data alone, or Python that names no operator"
            )

    def _add_tree(self, path: str, found: Found) -> None:
        for name, model in found.models.items():
            self._add_model(name, model)
        self._usage.warnings += found.warnings
        self._add_source(path, is_file=False)

    def _add_source(self, path: str, *, is_file: bool) -> None:
        snapshot = self._loader.load(path, self._options, with_uses=True).with_uses(None)
        for unknown in snapshot.unknowns:
            fault = f"{unknown.location}: {unknown.reason}"
            if unknown.is_whole_file and is_file:
                raise BccheckError(fault)
            if unknown.is_whole_file or unknown.is_compiled:
                self._usage.warnings.append(f"not searched for uses: {fault}")
        for use in (*uses_of_pytorch(snapshot), *snapshot.converters()):
            # What `*` passes is not known, so the call may pass anything.
            is_open = use.call and use.call.is_open
            self._usage.uses.append(use._replace(call=None) if is_open else use)
        self._usage.requirements.extend(snapshot.requirements)
        self._usage.sources.append(snapshot)

    def _add_model(self, name: str, model: reader.SavedModel) -> None:
        self._usage.models.append(name)
        self._usage.uses.extend(filter(_may_be_an_operators, model.uses))
        self._usage.requirements.extend(model.requirements)
        self._usage.warnings.extend(model.warnings)


def _with_dots_decided(uses: list[Use]) -> Iterator[Use]:
    """The uses that have a name. In a list, `add.out` is ATen's, but `acme.scan` is a library's."""
    seen = {use.op for use in uses if not use.is_alias}
    for use in uses:
        if use.is_alias and use.op in seen:
            continue  # Another module calls it, and that call decides.
        is_dotted = use.role is Role.LISTED and use.overload and "::" not in use.source
        if is_dotted and use.name not in _names_in_aten():
            yield use._replace(is_tentative=True)
            yield use._replace(namespace=use.name, name=use.overload or "", overload=None)
        elif use.name and use.role not in (Role.AROUND, Role.NATIVE):
            yield use


def uses_of_pytorch(snapshot: Snapshot) -> list[Use]:
    """A snapshot's uses, less each `torch.NAME` that has never been an operator."""
    return list(filter(_may_be_an_operators, snapshot.uses))


def _may_be_an_operators(use: Use) -> bool:
    is_of_a_function = use.is_tentative and use.role in (Role.CALLER, Role.FUNCTION)
    return not is_of_a_function or use.name in _names_in_aten()


@cache
def _names_in_aten() -> set[str]:
    names = (name_of(row.text) for row in bundled().rows)
    return {name.name for name in names if name.namespace == "aten"}


def _model_at(path: str) -> reader.SavedModel | None:
    with opened(path) as file:
        return reader.read_model(file, path)


def _may_be_a_model(path: str) -> bool:
    if not os.path.isfile(path):
        return False  # A pipe can be read only once, so it is taken for a list.
    with opened(path) as file:
        head = file.read(reader.HEAD_BYTES)
    is_named_so = path.lower().endswith(MODEL_SUFFIXES)
    return is_named_so or reader.has_magic_of_a_model(head) or reader.is_pickle(head)
