"""Times how soon a running server answers an edit in a real checkout, and watches its memory."""

import json
import statistics
import subprocess
import time
from pathlib import Path

import click

import bccheck
from benchmarks.run import measure
from benchmarks.workloads import BCCHECK, CLICK


class Client:
    def __init__(self, root: Path) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.server = subprocess.Popen([BCCHECK[0], "server"], cwd=root, **pipes)
        self.send("initialize", {"rootUri": root.as_uri(), "capabilities": {}}, id=1)
        self.receive()
        self.send("initialized", {})

    def send(self, method: str, params: dict, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> dict:
        headers = dict(line.split(b": ") for line in iter(self.server.stdout.readline, b"\r\n"))
        return json.loads(self.server.stdout.read(int(headers[b"Content-Length"])))

    def wait_for(self, word: str) -> None:
        while word not in json.dumps(self.receive()):
            pass

    def megabytes(self) -> int:
        return int(subprocess.check_output(["ps", "-o", "rss=", str(self.server.pid)])) // 1024


@click.command()
@click.argument("tree", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--edits", default=1000)
def main(tree: Path, edits: int) -> None:
    """Each edit adds a call with a keyword that no earlier edit had."""
    operators, listed, _ = bccheck.uses(tree)
    calls = [u for u in listed if u.kind == "call" and u.checked and u.source.startswith("torch.")]
    middle = calls[len(calls) // 2]
    _time(tree, Path(middle.location.path), middle.source.partition("(")[0], edits)
    # The hardest file is the one that declares the most.
    in_python = [each for each in operators if each.location.path.endswith(".py")]
    largest = statistics.mode(each.location.path for each in in_python)
    op = next(each.op for each in in_python if each.location.path == largest)
    _time(tree, Path(largest), f"torch.ops.{op.replace('::', '.')}", edits)


def _time(tree: Path, path: Path, callee: str, edits: int) -> None:
    text, document = path.read_text(encoding="utf-8"), {"uri": path.as_uri(), "version": 0}
    client = Client(tree)
    opened = {**document, "languageId": "python", "text": text}
    client.send("textDocument/didOpen", {"textDocument": opened})
    client.wait_for("publishDiagnostics")
    seconds, peer, memory = [], [], []
    for number in range(edits):
        change = {"text": f"{text}\ndef run(): return {callee}(fresh_{number}_=1)\n"}
        started = time.perf_counter()
        client.send(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )
        client.wait_for(f"fresh_{number}_")
        seconds.append(time.perf_counter() - started)
        if number % max(edits // 10, 1) == edits // 20:
            peer += (measure(CLICK, tree).seconds for _ in range(3))
            memory.append(client.megabytes())
    client.server.kill()
    ours, theirs = statistics.median(seconds), statistics.median(peer)
    click.echo(f"{path.relative_to(tree)}, {len(text.splitlines())} lines")
    click.echo(
        f"{ours:.2f} s an edit, {ours / theirs:.1f}x click's start; {max(seconds):.2f} s at most"
    )
    click.echo(f"MB along the way: {memory}")


if __name__ == "__main__":
    main()
