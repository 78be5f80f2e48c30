"""`bccheck server`, with a real client. test_language_server.py has the details."""

import asyncio
import sys
from pathlib import Path

import pytest_lsp
from lsprotocol import types

from tests.helpers import git, library, write

SCHEMA = library("scan(Tensor x, int step=1) -> Tensor")
FAKE = 'import torch\n@torch.library.register_fake("demo::scan")\ndef fake(x, step=1): return x\n'
CALL = "import torch\ny = '\N{TEST TUBE}', torch.ops.demo.scan(x, 1)\n"


@pytest_lsp.fixture(
    config=pytest_lsp.ClientServerConfig([sys.executable, "-m", "bccheck", "server"])
)
async def client(lsp_client: pytest_lsp.LanguageClient, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"ops.cpp": SCHEMA, "fakes.py": FAKE, "calls.py": CALL})
    git("init", "-q")
    write({"sub/README": ""})
    lsp_client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda _: None)
    abilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(
        types.InitializeParams(abilities, root_uri=(tmp_path / "sub").as_uri())
    )
    yield
    await lsp_client.shutdown_session()


def document(name):
    return types.TextDocumentIdentifier(Path(name).absolute().as_uri())


async def typed(client, name, text):
    """Puts the text into a buffer, and gives the rules that are then shown in each file."""
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(document(name).uri, "", 1, text))
    )
    return await shown(client)


async def shown(client):
    # An answer comes after the diagnostics of all earlier edits.
    await client.text_document_hover_async(
        types.HoverParams(document("ops.cpp"), types.Position(0, 0))
    )
    return {
        Path(uri).name: [d.code for d in found]
        for uri, found in client.diagnostics.items()
        if found
    }


async def test_diagnostics_follow_the_buffers(client):
    wrong = CALL.replace("1)", "1, 2)")
    assert await typed(client, "calls.py", wrong) == {"calls.py": ["call-mismatch"]}
    (diagnostic,) = client.diagnostics[document("calls.py").uri]
    assert diagnostic.range.start == types.Position(1, 10)  # The emoji counts twice.
    assert await typed(client, "calls.py", wrong + "def (") == {"calls.py": ["call-mismatch"]}
    longer = SCHEMA.replace("step=1", "step=1, int more=2")
    assert await typed(client, "ops.cpp", longer) == {"fakes.py": ["python-kernel-mismatch"]}
    client.text_document_did_close(types.DidCloseTextDocumentParams(document("ops.cpp")))
    assert await shown(client) == {"calls.py": ["call-mismatch"]}


async def test_a_file_that_becomes_ignored_is_dropped(client):
    write({"more/ops.cpp": library("scan.two(Tensor x, int a, int b) -> Tensor")})
    wider = CALL.replace("1)", "1, 2)")
    assert await typed(client, "calls.py", wider) == {}
    write({".gitignore": "more/"})
    assert await typed(client, "calls.py", wider) == {"calls.py": ["call-mismatch"]}


async def test_a_change_on_disk_is_seen_once_typing_stops(client):
    assert await typed(client, "calls.py", CALL) == {}
    write({"ops.cpp": library("scan(Tensor x) -> Tensor")})
    edited = types.VersionedTextDocumentIdentifier(2, document("calls.py").uri)
    change = types.TextDocumentContentChangeWholeDocument(CALL + "\n")
    client.text_document_did_change(types.DidChangeTextDocumentParams(edited, [change]))
    while not client.diagnostics[edited.uri]:
        await asyncio.wait_for(client.wait_for_notification("textDocument/publishDiagnostics"), 30)
    assert await shown(client) == {"calls.py": ["call-mismatch"]}


def test_without_pygls_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    result = cli("server")
    advice = "install it with `pip install 'bccheck[server]'`"
    assert result == (2, "", f"error: the server needs pygls; {advice}\n")
