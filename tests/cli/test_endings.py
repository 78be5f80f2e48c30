"""How the process ends, and how it treats a terminal."""

import os
import pty
import re
import signal
import subprocess
from importlib.metadata import version

import pytest

from bccheck.cli import output
from tests.helpers import COMMAND, library, spawn, write

LONG = ", ".join(f"int[] argument{n}" for n in range(30))
OLD, NEW = (f'd::f({LONG}, int {name}, str s="[bold]x[/]") -> ()' for name in ("step", "stride"))
CHECK = ["check", "a.txt", "b.txt"]


@pytest.fixture(autouse=True)
def sides():
    write({"a.txt": OLD, "b.txt": NEW})


def in_terminal(**env):
    ours, theirs = pty.openpty()
    spawn(*CHECK, stdout=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "40"} | env)
    os.close(theirs)
    shown = b""
    while not shown.endswith((b"compared\r\n", b"compared\x1b[0m\r\n")):
        shown += os.read(ours, 65536)
    return shown.decode().replace("\r\n", "\n")


def test_a_terminal_gets_the_same_text_with_the_changed_word_marked():
    plain, coloured = spawn(*CHECK).stdout, in_terminal()
    assert f"  - {OLD}\n  + {NEW}\n" in plain
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain == in_terminal(NO_COLOR="1")
    assert re.findall(r"\x1b\[1;7;3\dm(\w+)", coloured) == ["step", "stride"]


def test_version():
    assert spawn("--version").stdout == f"bccheck {version('bccheck')}\n"


def test_a_closed_pipe_keeps_the_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    done = spawn(*CHECK, stdout=writer)
    assert (done.returncode, done.stderr) == (1, "")


def test_an_unwritable_output_is_exit_2():
    with open("/dev/full", "w") as full:
        done = spawn(*CHECK, stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "no/r.json: cannot be written" in spawn(*CHECK, "-o", "json=no/r.json").stderr
    assert "another format" in spawn(*CHECK, "-o", "json=r", "-o", "sarif=r").stderr


def test_ctrl_c():
    os.mkfifo("pipe")
    child = subprocess.Popen(
        [*COMMAND, "check", "pipe", "b.txt"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("pipe", "w"):  # It opens once bccheck is reading.
        child.send_signal(signal.SIGINT)
    assert child.communicate()[1].strip() == b"error: interrupted"
    assert child.returncode == 130


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("check a.txt", "expected two inputs"),
        ("check", "or run in a git repository"),
        ("check a.txt b.txt --base main", "not both"),
        ("check a.txt c.txt", "c.txt: no such file or directory; did you mean"),
        ("check - -", "standard input"),
        ("check a.txt b.txt --namespace dd", "did you mean `d`"),
        ("check a.txt b.txt --today soon", "--today: `soon` is not a date"),
        ("check a.txt b.txt --allowlist none.yaml", "none.yaml: no such file"),
        ("check a.txt b.txt --output xml=r", "unknown format `xml`"),
        ("check a.txt b.txt --profile lax", "'lax' is not one of"),
        ("explain argument-rename", "did you mean `argument-renamed`"),
        ("chek", "No such command"),
    ],
)
def test_bad_usage_is_exit_2(cli, words, message):
    result = cli(*words.split(), stdin=OLD.encode())
    assert result.code == 2
    assert message in result.err


def test_a_long_scan_shows_progress_only_in_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(output, "_QUIET_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    assert (list(output.progress(["a", "b"])), capsys.readouterr().err) == (["a", "b"], "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert list(output.progress(["a", "b"])) == ["a", "b"]
    assert "Reading" in capsys.readouterr().err


def test_a_module_that_was_put_off_loads_when_it_is_needed():
    write({"plain/o.cpp": library("f() -> int")})  # Listing this folder takes `tempfile`.
    assert spawn("dump", "plain").stdout == "demo::f() -> int\n"
