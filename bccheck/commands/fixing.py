"""Applies the edits of findings, in passes, until there is no more to fix."""

from __future__ import annotations

import contextlib
import difflib
import io
import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bccheck.common.errors import BccheckError, counted
from bccheck.common.files import as_typed, read_file
from bccheck.common.writing import replace_file
from bccheck.model.findings import Report
from bccheck.model.snapshot import Snapshot
from bccheck.readers.editing import encoding_of, patch_together
from bccheck.readers.text import decode_source
from bccheck.workspace import Workspace

_MOST_PASSES = 20


def with_files(report: Report, new: Sequence[Snapshot], workspace: Workspace) -> Report:
    """Keeps the bytes of each file that has edits, if the work tree has it as it was read."""
    files = {}
    for path in {edit.location.path for finding in report.findings for edit in finding.edits}:
        real = _real_path(report, path)
        with contextlib.suppress(BccheckError):
            data = workspace.buffers.get(real) or read_file(real)
            if decode_source(data, path) in (each.text_of(path) for each in new):
                files[path] = data
    return report._replace(presentation=report.presentation._replace(files=files))


def _real_path(report: Report, path: str) -> str:
    return os.path.realpath(os.path.join(report.presentation.folder, path))


class Fixed(NamedTuple):
    before: Report
    after: Report
    originals: dict[str, bytes]
    """By their real paths, the files that the workspace's buffers hold fixed."""
    findings: int


def fix_in_buffers(
    make_report: Callable[[Workspace], Report], workspace: Workspace, *, unsafe: bool
) -> Fixed:
    """Nothing is written, so that each file can later be replaced in one step."""
    before = report = make_report(workspace)
    say, workspace.say = workspace.say, lambda kind, message: None  # A pass would repeat it all.
    originals: dict[str, bytes] = {}
    count = 0
    tried: list[dict[str, bytes]] = []
    for _ in range(_MOST_PASSES):
        files = report.presentation.files
        fixes = [f.edits for f in report.findings if f.edits and (unsafe or f.edits_are_safe)]
        patches = patch_together(fixes, files)
        # Two operators may each want their own default in one function.
        if not patches.files or patches.files in tried:
            break
        tried.append(patches.files)
        count += patches.fixes
        for path, data in patches.files.items():
            real, (folder, name) = _real_path(report, path), os.path.split(path)
            originals.setdefault(real, files[path])
            workspace.buffers[real] = data
            # If the file is a link, a walk of the tree meets it under its own name.
            workspace.buffers[os.path.join(_real_path(report, folder), name)] = data
        report = make_report(workspace)
    workspace.say = say
    originals = {path: data for path, data in originals.items() if data != workspace.buffers[path]}
    for path, reason in patches.refusals.items():
        say("warning", f"{path}: is not fixed, since {reason}")
    return Fixed(before, report, originals, count)


def write_fixes(fixed: Fixed, workspace: Workspace) -> Report:
    """Returns the report of what remains."""
    for path, original in fixed.originals.items():
        # One fix may span files, so either all are written or none is.
        is_same = os.path.isfile(path) and read_file(path) == original
        if not is_same or not os.access(path, os.W_OK):
            reason = "it is read-only" if is_same else "it changed since it was read"
            workspace.say("warning", f"{as_typed(path)}: nothing is fixed, since {reason}")
            return fixed.before
    for path in fixed.originals:
        replace_file(path, workspace.buffers[path])
    if not fixed.originals:
        return fixed.before
    done = f"fixed {counted(fixed.findings, 'finding')} in {counted(len(fixed.originals), 'file')}"
    if fixed.before.presentation.is_work_tree:
        return fixed.after._replace(notes=(*fixed.after.notes, done))
    # What is about to be committed or pushed still has the faults.
    findings = tuple(f._replace(edits=(), edits_are_safe=False) for f in fixed.before.findings)
    notes = (*fixed.before.notes, f"{done} of the work tree; `git add` them, and run again")
    return fixed.before._replace(findings=findings, notes=notes)


def diff_of(fixed: Fixed, workspace: Workspace) -> Iterator[str]:
    """Each line has the ending that it has in the file, or the patch would not apply."""
    for path, original in sorted(fixed.originals.items()):
        old, new = (_lines_as_saved(data, path) for data in (original, workspace.buffers[path]))
        name = as_typed(path).replace(os.sep, "/")
        for line in difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"):
            if line.endswith("\n"):
                yield line
            else:
                yield line + "\n"
                yield "\\ No newline at end of file\n"


def _lines_as_saved(data: bytes, path: str) -> list[str]:
    # Plain UTF-8 keeps a byte-order mark, which a patch counts as part of the first line.
    text = data.decode(encoding_of(data, path).removesuffix("-sig"), "surrogateescape")
    return io.StringIO(text, newline="\n").readlines()
