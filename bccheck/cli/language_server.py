"""Turns the messages of the language server protocol into questions to an `Editor`."""

from __future__ import annotations

import asyncio
import gc
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from bccheck.commands.editor import Editor
from bccheck.common.errors import BccheckError
from bccheck.common.files import ALLOWLIST_NAME, CONFIG_NAME, find_upward, repository_top
from bccheck.common.matching import group
from bccheck.model.facts import Declaration
from bccheck.model.findings import ERROR, Finding
from bccheck.model.location import Location
from bccheck.version import __version__
from bccheck.workspace import Options, Workspace

# Edits that came while the last reading ran are taken in before the next one starts.
_PAUSE_SECONDS = 0.01
# To look at each file on disk takes a tenth of an answer's time, so it waits for typing to stop.
_IDLE_SECONDS = 0.2
_READINGS_A_COLLECTION = 4


class Server(LanguageServer):
    def __init__(self, cache: str | None) -> None:
        super().__init__("bccheck", __version__)
        self._editor = Editor(lambda: Workspace(Options(), iter, lambda *_: None, cache=cache))
        self._published: set[str] = set()
        self._pending: asyncio.TimerHandle | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._trusts_the_disk = False
        self._readings = 0
        self._last_error = ""
        handlers: dict[str, Callable[[Any], object]] = {
            types.INITIALIZED: self._start,
            types.TEXT_DOCUMENT_DID_OPEN: self._edited,
            types.TEXT_DOCUMENT_DID_CHANGE: self._edited,
            types.TEXT_DOCUMENT_DID_SAVE: lambda _: self._read_soon(),
            types.TEXT_DOCUMENT_DID_CLOSE: self._closed,
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES: lambda _: self._read_soon(),
            types.TEXT_DOCUMENT_HOVER: self._hover,
            types.TEXT_DOCUMENT_DEFINITION: self._definition,
            types.TEXT_DOCUMENT_REFERENCES: self._references,
            types.TEXT_DOCUMENT_CODE_ACTION: self._code_actions,
        }
        for method, handler in handlers.items():
            # pygls sets attributes on a handler, which a bound method does not take.
            self.feature(method)(partial(handler))

    def _start(self, _: types.InitializedParams) -> None:
        if self.workspace.root_path:
            os.chdir(self.workspace.root_path)
        config = find_upward(CONFIG_NAME, ".")
        os.chdir((os.path.dirname(config) if config else repository_top()) or ".")
        # Unless it is asked to, an editor does not tell of a config that another program changed.
        abilities = self.client_capabilities.workspace
        watching = abilities.did_change_watched_files if abilities else None
        if watching and watching.dynamic_registration:
            watchers = [types.FileSystemWatcher(f"**/{e}") for e in (CONFIG_NAME, ALLOWLIST_NAME)]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            watch = types.Registration("watch", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self.client_register_capability(types.RegistrationParams([watch]))

    def _edited(self, params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        self._editor.update(_path_of(uri), self.workspace.get_text_document(uri).source)
        self._read_soon(is_typing=isinstance(params, types.DidChangeTextDocumentParams))

    def _closed(self, params: types.DidCloseTextDocumentParams) -> None:
        self._editor.close(_path_of(params.text_document.uri))
        self._read_soon()

    def _read_soon(self, *, is_typing: bool = False) -> None:
        self._trusts_the_disk = is_typing and (self._trusts_the_disk or self._pending is None)
        for timer in filter(None, (self._pending, self._idle)):
            timer.cancel()
        self._pending = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._catch_up)

    def _look_at_the_disk(self) -> None:
        if self._editor.is_behind_the_disk():
            self._read_soon()

    def _catch_up(self) -> None:
        if self._pending is None:
            return
        self._pending.cancel()
        self._pending = None
        is_new = False
        try:
            is_new = self._editor.read(trusts_the_disk=self._trusts_the_disk)
            findings, self._last_error = self._editor.findings(with_edits=False), ""
        except BccheckError as error:
            self._editor.forget()
            if str(error) != self._last_error:
                shown = types.ShowMessageParams(types.MessageType.Error, f"bccheck: {error}")
                self.window_show_message(shown)
            findings, self._last_error = [], str(error)
        by_uri = group(findings, lambda finding: self._uri_of(finding.location.path))
        for uri in sorted({*self._published, *by_uri, *self.workspace.text_documents}):
            diagnostics = list(map(self._diagnostic, by_uri.get(uri, ())))
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
        self._published = set(by_uri)
        self._readings += 1
        if is_new or self._readings % _READINGS_A_COLLECTION == 0:
            _free_garbage(is_new)
        if self._trusts_the_disk:
            loop = asyncio.get_running_loop()
            self._idle = loop.call_later(_IDLE_SECONDS, self._look_at_the_disk)

    def _uri_of(self, path: str) -> str:
        """An open file keeps the client's spelling, which may lead through a link."""
        real = os.path.realpath(path)
        opened = (each.uri for each in self.workspace.text_documents.values())
        return next((uri for uri in opened if _path_of(uri) == real), from_fs_path(real) or "")

    def _range(self, location: Location) -> types.Range:
        lines = self._editor.text_of(location.path).split("\n")

        def position(line: int, column: int | None) -> types.Position:
            text = lines[line - 1] if line <= len(lines) else ""
            before = text[: column - 1] if column else text
            return types.Position(line - 1, self.workspace.position_codec.client_num_units(before))

        end = position(location.end_line or location.line, location.end_column)
        return types.Range(position(location.line, location.column or 1), end)

    def _place(self, location: Location) -> types.Location:
        return types.Location(self._uri_of(location.path), self._range(location))

    def _diagnostic(self, finding: Finding) -> types.Diagnostic:
        levels = types.DiagnosticSeverity
        return types.Diagnostic(
            self._range(finding.location),
            message=f"{finding.op}: {finding.message}",
            severity=levels.Error if finding.level == ERROR else levels.Warning,
            code=finding.rule,
            source="bccheck",
        )

    def _declared_at(self, params: Any) -> list[Declaration]:
        self._catch_up()
        document = self.workspace.get_text_document(params.text_document.uri)
        place = document.position_codec.position_from_client_units(document.lines, params.position)
        path = _path_of(document.uri)
        return self._editor.declarations_at(path, place.line + 1, place.character + 1)

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        schemas = "\n".join(dict.fromkeys(each.text for each in self._declared_at(params)))
        content = types.MarkupContent(types.MarkupKind.PlainText, schemas)
        return types.Hover(content) if schemas else None

    def _definition(self, params: types.DefinitionParams) -> list[types.Location]:
        return [self._place(each.locate()) for each in self._declared_at(params)]

    def _references(self, params: types.ReferenceParams) -> list[types.Location]:
        declarations = self._declared_at(params)
        places = [each.locate() for each in declarations if params.context.include_declaration]
        places += (use.location for use in self._editor.uses_of(declarations))
        return list(map(self._place, places))

    def _code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        self._catch_up()
        actions = []
        for finding in filter(self._can_mend, self._editor.findings(with_edits=True)):
            place, asked = self._place(finding.location), params.range
            start, end = place.range.start.line, place.range.end.line
            is_near = asked.start.line <= end and start <= asked.end.line
            if place.uri == params.text_document.uri and is_near:
                actions.append(self._action(finding))
        return actions

    def _can_mend(self, finding: Finding) -> bool:
        """Edits of a buffer's last good text would land in the wrong places."""
        uris = {self._uri_of(edit.location.path) for edit in finding.edits}
        opened = (each for each in self.workspace.text_documents.values() if each.uri in uris)
        return bool(uris) and all(self._editor.has_read(_path_of(e.uri), e.source) for e in opened)

    def _action(self, finding: Finding) -> types.CodeAction:
        by_uri = group(finding.edits, lambda edit: self._uri_of(edit.location.path))
        changes = {
            uri: [types.TextEdit(self._range(location), text) for location, text in edits]
            for uri, edits in by_uri.items()
        }
        return types.CodeAction(
            f"{finding.op}: {finding.fix}" + ("" if finding.edits_are_safe else " (unsafe)"),
            types.CodeActionKind.QuickFix,
            [self._diagnostic(finding)],
            is_preferred=finding.edits_are_safe,
            edit=types.WorkspaceEdit(dict(changes)),
        )


def _path_of(uri: str) -> str:
    return os.path.realpath(to_fs_path(uri) or uri)


def _free_garbage(has_new_index: bool) -> None:
    """This is done while nobody waits. An index is frozen, as going over it would take long."""
    if has_new_index:
        gc.unfreeze()
    gc.collect()
    if has_new_index:
        gc.freeze()
