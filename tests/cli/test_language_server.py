"""The language server in this process, with a clock that the tests turn."""

import json
import os
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import bccheck
from bccheck.cli import language_server
from bccheck.cli.language_server import Server
from bccheck.commands.editor import Editor
from tests.helpers import library, write

SCAN = "demo::scan(Tensor x, int step=1) -> Tensor"
SCHEMA = library(SCAN.removeprefix("demo::"))
SHORTER = library("scan(Tensor x) -> Tensor")
FAKE = 'import torch\n@torch.library.register_fake("demo::scan")\ndef fake(x, step=1): return x\n'
CALL = "import torch\ny = '\N{TEST TUBE}', torch.ops.demo.scan(x, 1)\n"
WRONG = CALL.replace("1)", "1, 2)")
MISMATCH = {"calls.py": ["call-mismatch"]}


def uri(name):
    return Path(name).absolute().as_uri()


def span(*numbers):
    start, end = ({"line": line, "character": at} for line, at in (numbers[:2], numbers[2:]))
    return {"start": start, "end": end}


class Client:
    """It stands in for the event loop too."""

    def __init__(self, monkeypatch, root=".", cache=None, **abilities):
        monkeypatch.setattr(language_server, "asyncio", SimpleNamespace(get_running_loop=self.loop))
        self.timers, self.received, self.diagnostics = [], [], {}
        self.server = Server(cache)
        self.server.protocol.set_writer(self, include_headers=False)
        self.welcome = self.ask("initialize", capabilities=abilities, rootUri=root and uri(root))
        self.tell("initialized")

    def loop(self):
        return self

    def call_later(self, seconds, callback):
        timer = SimpleNamespace(seconds=seconds, run=callback)
        timer.cancel = lambda: timer in self.timers and self.timers.remove(timer)
        self.timers.append(timer)
        return timer

    def wait(self):
        """Runs the next timer, and gives the rules that are then shown in each file."""
        self.timers.pop(0).run()
        found = {Path(uri).name: [e["code"] for e in d] for uri, d in self.diagnostics.items()}
        return {name: rules for name, rules in found.items() if rules}

    def write(self, data):
        self.received.append(message := json.loads(data))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]

    def _send(self, method, params, name, **header):
        if name:
            method = f"textDocument/{method}"
            params["textDocument"] = {"uri": uri(name), **params.pop("document", {})}
        message = {"jsonrpc": "2.0", "method": method, "params": params, **header}
        self.server.protocol.handle_message(self.server.protocol.structure_message(message))

    def tell(self, method, name=None, **params):
        self._send(method, params, name)

    def ask(self, method, name=None, **params):
        self._send(method, params, name, id=1)
        return self.received[-1]["result"]

    def at(self, method, name, line, character, **params):
        return self.ask(method, name, position={"line": line, "character": character}, **params)

    def open(self, name, text):
        self.tell("didOpen", name, document={"languageId": "", "version": 1, "text": text})
        return self.wait()

    def type(self, name, text):
        self.tell("didChange", name, document={"version": 2}, contentChanges=[{"text": text}])

    def shown_messages(self):
        return [e["params"] for e in self.received if e.get("method") == "window/showMessage"]


@pytest.fixture(autouse=True)
def collections(monkeypatch):
    """What the server asks of the garbage collector, which would slow and freeze the tests."""
    calls = []
    fake = {name: partial(calls.append, name) for name in ("unfreeze", "collect", "freeze")}
    monkeypatch.setattr(language_server, "gc", SimpleNamespace(**fake))
    return calls


@pytest.fixture
def client(monkeypatch):
    write({"ops.cpp": SCHEMA, "fakes.py": FAKE, "calls.py": CALL})
    return Client(monkeypatch)


def test_the_server_gives_its_name(client):
    assert client.welcome["serverInfo"] == {"name": "bccheck", "version": bccheck.__version__}


@pytest.mark.parametrize(
    ("files", "root", "expected"),
    [
        ({"a/bccheck.yaml": "", ".git/HEAD": ""}, "a/b", "a"),
        ({"a/.git/HEAD": ""}, "a/b", "a"),
        ({}, "a/b", "a/b"),
        ({"bccheck.yaml": ""}, None, "."),
    ],
)
def test_the_server_works_from_the_top_of_the_project(monkeypatch, files, root, expected):
    write({"a/b/file": "", **files})
    expected = os.path.abspath(expected)
    Client(monkeypatch, root)
    assert os.getcwd() == expected


def test_an_editor_that_can_is_asked_to_watch_the_config_and_the_allowlist(client, monkeypatch):
    assert len(client.received) == 1
    able = Client(monkeypatch, workspace={"didChangeWatchedFiles": {"dynamicRegistration": True}})
    watchers = [{"globPattern": "**/bccheck.yaml"}, {"globPattern": "**/bccheck-allow.yaml"}]
    method = "workspace/didChangeWatchedFiles"
    assert able.received[-1]["params"]["registrations"] == [
        {"id": "watch", "method": method, "registerOptions": {"watchers": watchers}}
    ]


def test_a_diagnostic(client):
    client.open("calls.py", WRONG)
    write({"calls.py": WRONG})
    (finding,) = bccheck.lint(".").findings
    assert client.diagnostics[uri("calls.py")] == [
        {
            "range": span(1, 10, 1, 38),  # The emoji counts twice.
            "message": f"demo::scan: {finding.message}",
            "severity": 1,
            "code": "call-mismatch",
            "source": "bccheck",
        }
    ]


def test_a_warning_with_no_columns_spans_its_line(client):
    line = "TORCH_LIBRARY_FRAGMENT(demo, m) { m.def(SCHEMA); }"
    client.open("fakes.py", FAKE)
    client.open("ops.cpp", f'#define SCHEMA "idle(Tensor x) -> ()"\n{line}')
    (found,) = client.diagnostics[uri("ops.cpp")]
    assert (found["code"], found["severity"]) == ("no-effect", 2)
    assert found["range"] == span(1, 0, 1, len(line))


def test_diagnostics_follow_the_buffers(client):
    assert client.open("calls.py", CALL) == {}
    assert client.diagnostics == {uri("calls.py"): []}
    longer = library("scan(Tensor x, int step, int more) -> Tensor")
    assert client.open("ops.cpp", longer) == MISMATCH | {"fakes.py": ["python-kernel-mismatch"]}
    client.tell("didClose", "ops.cpp")
    assert client.wait() == {}


@pytest.mark.parametrize(
    ("method", "name", "params"),
    [("didSave", "calls.py", {}), ("workspace/didChangeWatchedFiles", None, {"changes": []})],
)
def test_the_disk_is_read_when_the_editor_tells_of_it(client, method, name, params):
    client.open("calls.py", CALL)
    write({"ops.cpp": SHORTER})
    client.tell(method, name, **params)
    assert (client.wait(), client.timers) == (MISMATCH, [])


def test_while_typing_the_disk_is_looked_at_only_after_a_pause(client):
    client.open("calls.py", CALL)
    for _ in range(2):
        client.type("calls.py", CALL)
        client.type("calls.py", CALL)
        assert [timer.seconds for timer in client.timers] == [0.01]
        client.wait()
        assert [timer.seconds for timer in client.timers] == [0.2]
    assert (client.wait(), client.timers) == ({}, [])
    write({"more/ops.cpp": library("scan.two(Tensor x, int a, int b) -> Tensor")})
    client.type("calls.py", WRONG)
    assert [client.wait() for _ in range(3)] == [MISMATCH, MISMATCH, {}]


def test_typing_just_after_a_save_does_not_put_off_the_disk(client):
    client.open("calls.py", CALL)
    write({"more/ops.cpp": library("scan.two(Tensor x, int a, int b) -> Tensor")})
    client.tell("didSave", "calls.py")
    client.type("calls.py", WRONG)
    assert (client.wait(), client.timers) == ({}, [])


def test_a_question_is_answered_from_the_latest_edit_which_is_read_once(client):
    assert client.at("hover", "calls.py", 1, 27) is None
    client.open("calls.py", CALL)
    client.type("calls.py", "\n" + CALL)
    assert client.at("hover", "calls.py", 2, 27)["contents"]["value"] == SCAN
    assert [timer.seconds for timer in client.timers] == [0.2]
    count = len(client.received)
    client.at("hover", "calls.py", 2, 27)
    assert len(client.received) == count + 1


def test_garbage_is_collected_now_and_then_and_a_new_index_is_frozen(client, collections):
    counts = []
    for _ in range(5):
        client.open("calls.py", CALL)
        counts.append(len(collections))
    assert (collections, counts) == (["unfreeze", "collect", "freeze", "collect"], [3, 3, 3, 4, 4])


def test_an_error_is_shown_once_and_again_if_it_comes_back(client):
    assert client.open("calls.py", WRONG) == MISMATCH
    for config, expected in ("a: 1", {}), ("a: 1", {}), ("", MISMATCH), ("a: 1", {}):
        write({"bccheck.yaml": config})
        assert client.open("calls.py", WRONG) == expected
    first, second = client.shown_messages()
    assert first == second
    assert (first["type"], first["message"][:41]) == (
        1,
        "bccheck: bccheck.yaml:1: unknown key `a`;",
    )
    assert client.at("hover", "calls.py", 1, 27) is None


@pytest.mark.parametrize(
    "config",
    [
        "exclude: ['*']",
        "exclude: [ops.cpp]",
        "sources: [fakes.py]",
        "sources: [no]",
        "uses_in: [no]",
    ],
)
def test_a_config_that_leaves_nothing_to_check_leaves_no_diagnostic(client, config):
    write({"bccheck.yaml": "sources: [ops.cpp]"})
    client.open("bccheck.yaml", "sources: [ops.cpp]")
    assert client.open("calls.py", WRONG) == MISMATCH
    write({"bccheck.yaml": f"{config}\nsources: [ops.cpp]" if "uses" in config else config})
    client.tell("didSave", "bccheck.yaml")
    assert client.wait() == {}


def test_a_file_keeps_the_spelling_under_which_it_was_opened(client):
    os.symlink(os.getcwd(), "../link")
    client.open(os.path.abspath("../link/calls.py"), WRONG)
    assert list(client.diagnostics) == [uri(os.path.abspath("../link/calls.py"))]


def test_hover_definition_and_references(client):
    client.open("calls.py", CALL)
    assert client.at("hover", "calls.py", 1, 10) == {
        "contents": {"kind": "plaintext", "value": SCAN}
    }
    assert client.at("hover", "calls.py", 1, 9) is None
    schema = {"uri": uri("ops.cpp"), "range": span(1, 9, 1, 45)}
    assert client.at("definition", "calls.py", 1, 27) == [schema]
    uses = [
        {"uri": uri("calls.py"), "range": span(1, 10, 1, 35)},
        {"uri": uri("fakes.py"), "range": span(2, 4, 2, 8)},
    ]
    for included in ([], [schema]):
        context = {"includeDeclaration": bool(included)}
        assert client.at("references", "calls.py", 1, 27, context=context) == included + uses


def test_hover_shows_each_overload_once(client):
    client.open("calls.py", CALL)
    client.open("ops.cpp", SCHEMA + SCHEMA + library("scan.two() -> int"))
    assert client.at("hover", "calls.py", 1, 27)["contents"]["value"].split("\n") == [
        SCAN,
        "demo::scan.two() -> int",
    ]


def actions(client, name, first, last):
    return client.ask(
        "codeAction", name, range=span(first, 0, last, 0), context={"diagnostics": []}
    )


@pytest.mark.parametrize(
    ("parameters", "end", "text", "mark"),
    [("x, step", 16, "=1", ""), ("x", 10, ", step=1", " (unsafe)")],
)
def test_a_fix(client, parameters, end, text, mark):
    write({"fakes.py": FAKE.replace("x, step=1", parameters)})
    (finding,) = bccheck.lint(".").findings
    client.open("ops.cpp", SCHEMA)
    assert actions(client, "fakes.py", 2, 2) == [
        {
            "title": f"demo::scan: {finding.fix}{mark}",
            "kind": "quickfix",
            "diagnostics": client.diagnostics[uri("fakes.py")],
            "isPreferred": not mark,
            "edit": {
                "changes": {uri("fakes.py"): [{"range": span(2, end, 2, end), "newText": text}]}
            },
        }
    ]


def test_a_fix_is_offered_only_where_it_belongs_and_for_the_text_that_was_read(client):
    wrong = FAKE.replace("step=1", "step")
    client.open("calls.py", WRONG)
    client.open("fakes.py", wrong)
    client.type("calls.py", WRONG + "def (")
    asked = [("fakes.py", 0, 3), ("fakes.py", 0, 1), ("fakes.py", 3, 3), ("calls.py", 0, 3)]
    assert [len(actions(client, *each)) for each in asked] == [1, 0, 0, 0]
    client.type("fakes.py", wrong + "def (")
    assert actions(client, "fakes.py", 0, 3) == []


def test_edits_are_not_worked_out_until_they_are_asked_for(client, monkeypatch):
    asked = []
    monkeypatch.setattr(Editor, "findings", lambda _, with_edits: asked.append(with_edits) or [])
    client.open("calls.py", CALL)
    actions(client, "calls.py", 0, 0)
    assert asked == [False, True]


def test_the_command_serves_with_the_users_cache(cli, client, monkeypatch, tmp_path):
    caches = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(Server, "__init__", lambda _, cache: caches.append(cache))
        patch.setattr(Server, "start_io", lambda _: print("serving"))
        assert cli("server", "--stdio") == (0, "serving\n", "")
    assert caches == [str(tmp_path / "bccheck")]
    Client(monkeypatch, cache=caches[0]).open("calls.py", CALL)
    assert list(Path(caches[0]).glob("index-*"))
