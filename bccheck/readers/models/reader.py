"""Tells what kind of saved model a file is, by its content, and hands it to that reader."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from bccheck.common import limits
from bccheck.common.errors import BccheckError, counted
from bccheck.common.files import too_large
from bccheck.model.facts import Requirement, Use
from bccheck.model.location import Location
from bccheck.readers.languages import MODEL_SUFFIXES
from bccheck.readers.models import exported, lite, scripted, stored_python

HEAD_BYTES = 64
_ZIP = b"PK\x03\x04"
_NEVER_PICKLES = tuple(each for each in MODEL_SUFFIXES if each not in (".pt", ".pth"))
_FX = b"torch.fx"
_GRAPH = re.compile(r"(?:[^/]+/)?(?:models/[^/]+|serialized_exported_program)\.json")
_MARKS = re.compile(r"(?:[^/]+/)?(?:archive_format|version|\.data/version)")
_VERSION = re.compile(r"[^/]+/(?:\.data/)?version")
_COMPILED = re.compile(rf"(?:[^/]+/)?{exported.COMPILED_FOLDER}.+")
_CODE = re.compile(r"[^/]+/(?:\.data/ts_code/)?code/.+\.py")
_PICKLE = re.compile(r"[^/]+/data\.pkl")
_PACKAGE = re.compile(r"[^/]+/\.data/extern_modules")
_CONSTANTS = re.compile(r"[^/]+/constants\.pkl")
_BYTECODE = re.compile(r"[^/]+/bytecode\.pkl")
_PARTS_OF_PROGRAMS = (_GRAPH, _COMPILED, _CODE, _CONSTANTS, _BYTECODE)
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class SavedModel(NamedTuple):
    uses: list[Use]
    requirements: list[Requirement]
    """What a release must be to open it."""
    warnings: list[str]
    """What of it cannot be checked."""

    def add(self, facts: Iterable[Use | Requirement]) -> SavedModel:
        for fact in facts:
            if isinstance(fact, Use):
                self.uses.append(fact)
            else:
                self.requirements.append(fact)
        return self


def has_magic_of_a_model(head: bytes) -> bool:
    return head.startswith(_ZIP) or head[4:8] in (b"ET12", b"PTMF")


def is_pickle(head: bytes) -> bool:
    return re.match(rb"\x80[\x02-\x05]", head) is not None


def read_model(file: IO[bytes], name: str) -> SavedModel | None:
    """None stands for a file that holds no program, such as one of weights alone."""
    head = file.read(HEAD_BYTES)
    file.seek(0)
    try:
        if head.startswith(_ZIP):
            with zipfile.ZipFile(file) as archive:
                return _read_archive(_Members(archive, name))
        if has_magic_of_a_model(head):
            return _read_flatbuffer(file, name, head)
        if is_pickle(head) and not name.lower().endswith(_NEVER_PICKLES):
            return _read_bare_pickle(file, name)
        if _holds_no_program(head, name.lower()):
            return None
        is_pointer = head.startswith(b"version https://git-lfs")
        raise ValueError("it is a Git LFS pointer" if is_pointer else "its format is not known")
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise BccheckError(f"{name}: is not a readable saved model: {error}") from None


def _read_bare_pickle(file: IO[bytes], name: str) -> SavedModel | None:
    """Before it wrote archives, `torch.save` put the pickle first and the weights after it."""
    data = file.read(limits.MODEL_BYTES)
    model = SavedModel([], [], [])
    if _FX in data:
        model.add(stored_python.uses(data, Location(name, 1), model.warnings))
    return _without_higher_order(model, name) if model.uses else None


def _holds_no_program(head: bytes, name: str) -> bool:
    is_safetensors = head[4:9] == b"\0\0\0\0{"
    # Python itself has `.pth` files, which are text that adds to `sys.path`.
    is_text = re.fullmatch(rb"(?!version https:)[\s!-~]*", head) is not None
    if name.endswith(".pth"):
        return is_safetensors or is_text
    return name.endswith(".pt") and is_safetensors


def _read_flatbuffer(file: IO[bytes], name: str, head: bytes) -> SavedModel:
    from bccheck.readers.models import executorch
    from bccheck.readers.models.tables import root_of

    location = Location(name, 1)
    with root_of(file, name) as root:
        if head[4:8] == b"PTMF":
            return SavedModel([], [], []).add(lite.facts_of_flatbuffer(root, location))
        executorch.require_whole(head, root.size_of_file)
        warnings = [
            f"not checked, as delegates hide their operators: {counted(count, 'part')} of {name}"
            f" for {backend}"
            for backend, count in sorted(Counter(executorch.delegates(root)).items())
        ]
        return SavedModel(list(executorch.uses(root, location)), [], warnings)


class _Members:
    """The members of one archive, with one limit on all that is read of them."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive = archive
        self._budget = limits.MODEL_BYTES
        self.name = name
        self.top = Location(name, 1)
        self.paths = archive.namelist()

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        return list(filter(pattern.fullmatch, self.paths))

    def location(self, path: str) -> Location:
        is_at_top = "/" not in path or path.startswith(exported.COMPILED_FOLDER)
        return Location(f"{self.name}/{path if is_at_top else path.partition('/')[2]}", 1)

    def read(self, path: str, most: int = limits.MODEL_BYTES) -> bytes:
        limit = min(self._budget, most)
        with self._open(path) as file:
            data = file.read(limit + 1)  # The size that the header claims may be a lie.
        if len(data) > limit:
            exceeded = limits.MODEL_BYTES if limit == self._budget else limit
            raise too_large(self.location(path).path, exceeded)
        self._budget -= len(data)
        return data

    def has(self, path: str, word: bytes) -> bool:
        """A pickle of plain data may be huge, so it is searched a part at a time."""
        part = b""
        with self._open(path) as file:
            while word not in part and (more := file.read(2**20)):
                part = part[-len(word) :] + more
                if file.tell() > limits.ARCHIVE_BYTES:
                    raise too_large(self.location(path).path, limits.ARCHIVE_BYTES)
        return word in part

    def _open(self, path: str) -> IO[bytes]:
        if self._archive.getinfo(path).compress_type not in _COMPRESSIONS:
            raise zipfile.BadZipFile("PyTorch does not compress in that way")
        return self._archive.open(path)


def _read_archive(members: _Members) -> SavedModel | None:
    is_named_as_a_model = members.name.lower().endswith(MODEL_SUFFIXES)
    if not is_named_as_a_model and not members.matching(_MARKS):
        return None  # Any project may have a folder called `code` or `models`.
    model = SavedModel([], [], [])
    model.add(_uses_in_python(members, model.warnings))
    if not model.uses and not any(map(members.matching, _PARTS_OF_PROGRAMS)):
        if is_named_as_a_model and not any(path.endswith(".pkl") for path in members.paths):
            raise ValueError("it holds neither a program nor weights")
        return None
    for path in members.matching(_GRAPH):
        model.add(exported.requirements_of_layout(path, members.paths, members.top))
        model.add(exported.facts_of_graph(members.read(path), members.location(path), members.top))
    if compiled := members.matching(_COMPILED):
        model.add(_compiled_uses(members, compiled))
        model.requirements.append(exported.requirement_of_package(compiled[0], members.top))
    _add_torchscript(model, members)
    return _without_higher_order(model, members.name)


def _add_torchscript(model: SavedModel, members: _Members) -> None:
    """A lite model is TorchScript with bytecode beside the code."""
    bytecode, is_scripted = members.matching(_BYTECODE), bool(members.matching(_CONSTANTS))
    for path in bytecode:
        model.add(lite.facts_of_bytecode(members.read(path), members.location(path)))
    texts = {
        members.location(path).path: members.read(path, limits.CODE_BYTES).decode(errors="replace")
        for path in members.matching(_CODE)
    }
    if is_scripted and not bytecode and not any("class " in text for text in texts.values()):
        raise ValueError("its code is missing")
    # The lite interpreter does not run the code, but only the code says whose methods are called.
    model.add(use for use in scripted.uses(texts, model.warnings) if use.owner or not bytecode)
    if is_scripted and (versions := members.matching(_VERSION)):
        version = int(members.read(min(versions)))  # Of two, PyTorch takes `.data/version`.
        model.uses[:] = [scripted.upgraded(use, version) for use in model.uses]
        if version not in scripted.FILE_VERSIONS:
            what = f"version {version} of the TorchScript format"
            model.requirements.append(Requirement("", what, members.top, ""))


def _without_higher_order(model: SavedModel, name: str) -> SavedModel:
    """PyTorch defines such operators as `cond` in Python, so no list of schemas has them."""
    operators = sorted({f"`{use.name}`" for use in model.uses if use.namespace == "higher_order"})
    if operators:
        listed = ", ".join(operators)
        model.warnings.append(
            f"not checked, as higher-order operators have no schema: {listed} in {name}"
        )
    return model._replace(uses=[use for use in model.uses if use.namespace != "higher_order"])


def _uses_in_python(members: _Members, warnings: list[str]) -> Iterator[Use]:
    """The calls in a pickled FX graph, or in the modules of a `torch.package`."""
    if members.matching(_CONSTANTS):
        return  # TorchScript runs no Python.
    is_package = bool(members.matching(_PACKAGE))
    for path in members.paths:
        is_module = is_package and path.endswith(".py") and not _CODE.fullmatch(path)
        if is_module or (_PICKLE.fullmatch(path) and members.has(path, _FX)):
            yield from stored_python.uses(members.read(path), members.location(path), warnings)


def _compiled_uses(members: _Members, paths: list[str]) -> list[Use]:
    by_proxy: list[Use] = []
    of_the_shim: list[Use] = []
    calls_by_proxy = False
    for path in paths:
        if path.endswith(".json"):
            by_proxy += exported.uses_by_proxy(members.read(path), members.location(path))
        elif path.endswith(".cpp") and not path.endswith(".kernel.cpp"):
            source = members.read(path)
            of_the_shim += exported.uses_of_the_shim(source, members.location(path))
            calls_by_proxy |= b"aoti_torch_proxy_executor_call_function(proxy_executor" in source
    if calls_by_proxy and not by_proxy:
        raise ValueError("the list of the operators that it calls is missing")
    return by_proxy + of_the_shim
