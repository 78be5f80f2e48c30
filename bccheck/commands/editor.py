"""A project as an editor has it: what lint finds in its buffers, and where its operators are."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import PurePath

from bccheck.commands.lint import findings_of
from bccheck.commands.one_side import load_own
from bccheck.common.errors import BccheckError
from bccheck.common.files import CONFIG_NAME, as_typed, repository_top
from bccheck.model.facts import Declaration, Use
from bccheck.model.findings import Finding
from bccheck.model.location import Location
from bccheck.model.snapshot import Question, Snapshot, packet_of_fact
from bccheck.readers.editing import Source, parses
from bccheck.readers.languages import language_of
from bccheck.readers.python.modules import forget_modules
from bccheck.readers.text import python_encoding, with_plain_line_endings
from bccheck.rules.linting.side import Side
from bccheck.workspace import Workspace

# The index keeps what it learns of each version of a buffer, so it is begun anew now and then.
_READINGS_AN_INDEX = 100


class Editor:
    """Paths are real ones. Those in what it returns are from the working directory."""

    def __init__(self, open_workspace: Callable[[], Workspace]) -> None:
        self._open_workspace = open_workspace
        self._workspace: Workspace | None = None
        self._readings = 0
        self._buffers: dict[str, bytes] = {}
        self._disk = _Disk(())
        self._snapshots: list[Snapshot] = []

    def update(self, path: str, text: str) -> None:
        """A buffer that does not parse keeps its last good text."""
        text = text.removeprefix("\N{BYTE ORDER MARK}")
        forget_modules()
        if language_of(path) and parses(text, path):
            with contextlib.suppress(SyntaxError, UnicodeError):
                encoding = python_encoding(text.encode()) if path.endswith(".py") else "utf-8"
                self._buffers[path] = text.encode(encoding)

    def close(self, path: str) -> None:
        self._buffers.pop(path, None)

    def forget(self) -> None:
        """The next reading starts from the disk, with the config as it then is."""
        if self._workspace:
            self._workspace.__exit__(None, None, None)
        self._workspace, self._readings, self._snapshots = None, 0, []

    def text_of(self, path: str) -> str:
        return next(filter(None, (each.text_of(path) for each in self._snapshots)), "")

    def has_read(self, path: str, text: str) -> bool:
        """Whether places in what it returns are right for this text."""
        plain = with_plain_line_endings(text.removeprefix("\N{BYTE ORDER MARK}"))
        return self.text_of(as_typed(path)) == plain

    def is_behind_the_disk(self) -> bool:
        opened = {as_typed(p) for p in self._buffers if os.path.basename(p) != CONFIG_NAME}
        return self._disk.has_changed(beside=opened)

    def read(self, *, trusts_the_disk: bool) -> bool:
        """Catches up with the buffers, and says whether it began anew for that."""
        is_behind = not trusts_the_disk and self.is_behind_the_disk()
        if is_behind or self._readings >= _READINGS_AN_INDEX:
            self.forget()
        self._workspace = self._workspace or self._opened()
        self._readings += 1
        try:
            self._read(self._workspace)
        except BccheckError:
            if not trusts_the_disk or not self.is_behind_the_disk():
                raise
            return self.read(trusts_the_disk=False)
        return self._readings == 1

    def findings(self, *, with_edits: bool) -> list[Finding]:
        """Those in the open files, and anywhere those of the operators that they declare."""
        snapshots, workspace = self._snapshots, self._workspace
        if workspace is None:
            return []
        opened = set(map(as_typed, self._buffers))
        declared = [each for side in snapshots for each in side.declarations if each.path in opened]
        names = {each.name.name for each in declared}
        used = (use for side in snapshots for use in side.uses if use.location.path in opened)
        side = Side(snapshots, only=names | {use.name for use in used})
        ops = {str(each.name) for each in declared}
        found = findings_of(side, snapshots, (), workspace, with_edits=with_edits)
        return [f for f in found if not f.allowed and (f.op in ops or f.location.path in opened)]

    def _opened(self) -> Workspace:
        """A first run fills the cache. The second only copies it, so that hooks can write it."""
        with self._open_workspace() as first:
            snapshots = self._read(first)
            read = [path for each in snapshots if each.tree for path in each.tree.files()]
            self._disk = _Disk([*read, CONFIG_NAME])
        workspace = self._open_workspace()
        workspace.index.may_save = False
        return workspace

    def _read(self, workspace: Workspace) -> list[Snapshot]:
        workspace.buffers.clear()
        workspace.buffers.update(self._buffers)
        is_project = workspace.config_path or repository_top()
        snapshots = load_own([] if is_project else ["."], workspace, reads_names=False)
        opened = set(map(as_typed, self._buffers))
        declared = (each for side in snapshots for each in side.declarations if each.path in opened)
        known = {packet for each in snapshots for packet in each.own_packets()}
        files = {os.path.relpath(path, snapshots[0].name).replace(os.sep, "/") for path in opened}
        question = Question(set(map(packet_of_fact, declared)), files, known)
        self._snapshots = [each.with_uses(question) for each in snapshots]
        return self._snapshots

    def declarations_at(self, path: str, line: int, column: int) -> list[Declaration]:
        """Of the operator whose name, kernel or schema is there."""
        shown = as_typed(path)
        source = Source(shown, self.text_of(shown))
        offset = source.offset(line, column)
        every = [each for side in self._snapshots for each in side.declarations]

        def is_at(location: Location, *, up_to: str = "\0") -> bool:
            start, end = source.span(location) if location.path == shown else (0, -1)
            return start <= offset <= end and up_to not in source.text[start:offset]

        if here := [each for each in every if each.path == shown and is_at(each.locate())]:
            return here
        uses = (use for side in self._snapshots for use in side.uses if use.name)
        # What stands among the arguments of a call is for another language server to explain.
        found = [u for u in uses if is_at(u.location, up_to="(" if u.kind == "call" else "\0")]
        side = Side(self._snapshots, only={use.name for use in found})
        meant = [entry.declaration for use in found for entry in side.meant_by(use)]
        words = re.finditer(r"\w+::\w+", source.text)
        quoted = {word[0] for word in words if word.start() <= offset <= word.end()}
        return list(dict.fromkeys(meant)) or [each for each in every if each.name.packet in quoted]

    def uses_of(self, declarations: list[Declaration]) -> Iterator[Use]:
        question = Question(set(map(packet_of_fact, declarations)))
        snapshots = [each.with_uses(question) for each in self._snapshots]
        side = Side(snapshots, only={each.name.name for each in declarations})
        for use in side.listed():
            if use.name and any(entry.declaration in declarations for entry in side.meant_by(use)):
                yield use


class _Disk:
    """Tells whether any of some files has changed, or gained a neighbour that may be source."""

    def __init__(self, paths: Sequence[str]) -> None:
        folders = {os.path.dirname(path) or "." for path in paths}
        above = {parent for folder in folders for parent in PurePath(folder, "file").parents}
        ignoring = (str(each / ".gitignore") for each in above)
        self._times = {path: _time_of(path) for path in (*paths, *ignoring)}
        self._folders = {each: (_time_of(each), _sources_in(each)) for each in folders}

    def has_changed(self, beside: Set[str]) -> bool:
        touched = (each for each, (time, _) in self._folders.items() if time != _time_of(each))
        if any(_sources_in(folder) != self._folders[folder][1] for folder in touched):
            return True
        return any(time != _time_of(p) and p not in beside for p, time in self._times.items())


def _sources_in(folder: str) -> set[str]:
    """An editor's own files come and go all the time. A name with no suffix may be a folder's."""
    names = os.listdir(folder) if os.path.isdir(folder) else ()
    return {name for name in names if language_of(name) or name.isidentifier()}


def _time_of(path: str) -> int:
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return status.st_mtime_ns + status.st_ctime_ns  # Some tools put the first one back.
