"""`bccheck server`, with a real client."""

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


async def actions(client, name, line):
    place = types.Range(types.Position(line, 0), types.Position(line, 0))
    asked = types.CodeActionParams(document(name), place, types.CodeActionContext([]))
    return await client.text_document_code_action_async(asked)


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


async def test_a_change_on_disk_and_a_new_file_are_seen(client):
    assert await typed(client, "calls.py", CALL) == {}
    write({"ops.cpp": library("scan(Tensor x) -> Tensor")})
    assert await typed(client, "calls.py", CALL) == {"calls.py": ["call-mismatch"]}
    write({"more/ops.cpp": library("scan.two(Tensor x, int n) -> Tensor")})
    assert await typed(client, "calls.py", CALL) == {}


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


async def test_from_a_call_to_its_schema_and_its_uses(client):
    await typed(client, "calls.py", CALL)
    at = {"text_document": document("calls.py"), "position": types.Position(1, 27)}
    hover = await client.text_document_hover_async(types.HoverParams(**at))
    assert hover.contents.value == "demo::scan(Tensor x, int step=1) -> Tensor"
    (place,) = await client.text_document_definition_async(types.DefinitionParams(**at))
    assert place.uri == document("ops.cpp").uri
    at = {"text_document": document("ops.cpp"), "position": place.range.start}
    asked = types.ReferenceParams(types.ReferenceContext(False), **at)
    uses = await client.text_document_references_async(asked)
    assert [Path(each.uri).name for each in uses] == ["calls.py", "fakes.py"]
    on_an_argument = types.HoverParams(document("calls.py"), types.Position(1, 31))
    assert await client.text_document_hover_async(on_an_argument) is None


async def test_a_fix_is_offered_only_for_the_text_that_was_read(client):
    wrong = FAKE.replace("step=1", "step")
    await typed(client, "fakes.py", wrong)
    (action,) = await actions(client, "fakes.py", 2)
    (edit,) = action.edit.changes[document("fakes.py").uri]
    assert (edit.range.start, edit.new_text, action.is_preferred) == (
        types.Position(2, 16),
        "=1",
        True,
    )
    assert not await actions(client, "fakes.py", 0)
    await typed(client, "fakes.py", wrong.replace("(x, ", "((x, "))
    assert not await actions(client, "fakes.py", 2)


async def test_a_bad_config_is_shown_once(client):
    write({"bccheck.yaml": "nonsense: 1"})
    for _ in range(2):
        await typed(client, "calls.py", CALL)
    assert ["nonsense" in each.message for each in client.messages] == [True]


def test_without_pygls_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    result = cli("server")
    assert result.code == 2 and "bccheck[server]" in result.err
