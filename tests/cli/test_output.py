"""The standard streams, the endings and the help, in this process."""

import errno
import gc
import io
import os
import re
import runpy
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

import bccheck.cli.main
from bccheck import BccheckError
from bccheck.cli import output
from bccheck.cli.main import run
from bccheck.commands import one_side
from bccheck.common import cache_files


def raising(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (BccheckError("bad"), 2, "bad"),
        (KeyboardInterrupt, 130, "interrupted"),
        (MemoryError, 2, "out of memory while reading or comparing the inputs"),
        (OSError(errno.EIO, "it broke", "disk"), 2, "disk: it broke"),
        (OSError("it broke"), 2, "the system: it broke"),
        (KeyError("k"), 3, "this is a bug in bccheck; please report it with the lines above"),
    ],
)
def test_each_ending_has_its_code_and_its_message(monkeypatch, capsys, error, code, message):
    monkeypatch.setattr(one_side, "require_schemas", raising(error))
    assert run(["dump", "torch@2.0"]) == code
    *above, last = capsys.readouterr().err.splitlines()
    assert (last, "KeyError: 'k'" in above) == (f"error: {message}", code == 3)


def test_an_unknown_command(cli):
    result = cli("main")
    assert (result.code, result.err.split("\n")[0]) == (
        2,
        "Usage: bccheck [OPTIONS] COMMAND [ARGS]...",
    )
    assert "No such command 'main'" in result.err


def test_the_help_groups_every_command_with_its_whole_summary(cli):
    text = cli("--help").out.partition("Show this message and exit.")[2]
    assert "".join(re.findall(r"(?m)^ ( \w+)", text)) == (
        " check diff allow lint uses dump support doctor history init server explain"
    )
    jobs = ["Compare two sides", "Look at one project", "Ask what runs where", "Set up and learn"]
    assert re.findall(r"(?m)^(\w.*):$", text) == jobs
    assert "..." not in text
    assert "  check  Print what breaks, and exit 1 if anything does.\n" in text


@pytest.mark.parametrize(("command", "flag"), [("dump", "--import"), ("allow", "--import-module")])
def test_the_help_of_the_options_for_an_installed_pytorch(cli, command, flag):
    assert (
        f"--python EXE The Python that has torch@live. {flag} MODULE Import this before asking"
        " torch@live. --load-library FILE Load this before asking torch@live."
    ) in " ".join(cli(command, "--help").out.split())


@pytest.mark.parametrize(
    ("words", "offered"), [("d", "diff dump doctor"), ("explain default-c", "default-changed")]
)
def test_completion(monkeypatch, capsys, words, offered):
    monkeypatch.setenv("_BCCHECK_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"bccheck {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    with pytest.raises(SystemExit):
        run([])
    assert capsys.readouterr().out.replace("plain,", "").split() == offered.split()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"XDG_CACHE_HOME": "/x", "LOCALAPPDATA": "/l"}, "/x/bccheck"),
        ({"XDG_CACHE_HOME": "", "LOCALAPPDATA": "/l"}, "/l/bccheck"),
        ({"XDG_CACHE_HOME": "", "LOCALAPPDATA": "", "HOME": "/h"}, "/h/.cache/bccheck"),
        ({"XDG_CACHE_HOME": "relative"}, None),
    ],
)
def test_where_the_cache_is(cli, monkeypatch, variables, expected):
    calls = []
    monkeypatch.setattr(cache_files, "keep_in", calls.append)
    monkeypatch.setattr(cache_files, "save_pending", lambda: calls.append("saved"))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (cli("--version").code, calls) == (0, [expected, "saved"])


@pytest.mark.parametrize(("run", "code"), [(lambda: 1, 1), (raising(KeyboardInterrupt), 130)])
@pytest.mark.parametrize("trouble", [AttributeError, OSError, ValueError])
def test_the_process_flushes_what_it_can_and_exits_at_once(monkeypatch, run, code, trouble):
    calls = []
    with monkeypatch.context() as patch, warnings.catch_warnings(record=True) as warned:
        patch.setattr(bccheck.cli.main, "run", run)
        patch.setattr(output, "use_utf8", lambda: calls.append("utf-8"))
        patch.setattr(gc, "set_threshold", lambda *limits: calls.append(limits))
        patch.setattr(os, "_exit", calls.append)
        patch.setattr(sys, "stdout", SimpleNamespace(flush=raising(trouble)))
        patch.setattr(sys, "stderr", SimpleNamespace(flush=lambda: calls.append("flushed")))
        warnings.simplefilter("always")
        runpy.run_module("bccheck", run_name="__main__")
        warnings.warn("hidden", FutureWarning, stacklevel=1)
        warnings.warn("shown", UserWarning, stacklevel=1)
    assert calls == [(2_000_000, 50, 50), "utf-8", "flushed", code]
    assert [str(each.message) for each in warned] == ["shown"]


@pytest.mark.parametrize("buffering", [-1, 0])
def test_the_streams_are_utf_8_with_plain_line_endings(monkeypatch, buffering):
    with open("out", "wb", buffering) as out, open("err", "wb") as err:
        streams = [io.TextIOWrapper(each, "ascii", newline="\r\n") for each in (out, err)]
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", streams[0])
            patch.setattr(sys, "stderr", streams[1])
            output.use_utf8()
            assert isinstance(sys.stdout.buffer, io.BufferedWriter)
            assert (sys.stdout is streams[0]) == bool(buffering)
            for stream in (sys.stdout, sys.stderr):
                print("é\udce9", file=stream, flush=True)
        del stream
        os.write(out.fileno(), b"still open")
    assert [Path(name).read_bytes().split(b"\n") for name in ("out", "err")] == [
        ["é\\udce9".encode(), b"still open"],
        ["é\\udce9".encode(), b""],
    ]


def test_closed_streams(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        patch.setattr(sys, "stderr", None)
        output.use_utf8()
        output.say("note", "nobody hears this")
        assert not output.wants_colour()
        with pytest.raises(BccheckError, match=r"^standard output is closed$"):
            output.write("")


def test_only_a_reader_that_has_gone_away_is_no_failure(monkeypatch):
    full = SimpleNamespace(write=len, flush=raising(OSError(errno.ENOSPC, "full")))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", SimpleNamespace(write=raising(BrokenPipeError)))
        output.write("a")
        patch.setattr(sys, "stderr", full)
        output.say("note", "a")
        patch.setattr(sys, "stdout", full)
        with pytest.raises(BccheckError, match=r"^standard output cannot be written: full$"):
            output.write("a")


def test_no_line_can_pass_for_a_command(capsys):
    output.say("note", "a b\x1b\n  ::error \n  |   ^ ")
    output.write_lines(["a\nb", "c"])
    assert capsys.readouterr() == ("a\\nb\nc\n", "note: a b\\x1b\n  | ::error\n  |   ^ \n")


@pytest.mark.parametrize(
    ("is_terminal", "term", "no_colour", "expected"),
    [
        (True, "xterm", "", True),
        (False, "xterm", "", False),
        (True, "dumb", "", False),
        (True, "xterm", "1", False),
    ],
)
def test_who_gets_colour(cli, monkeypatch, is_terminal, term, no_colour, expected):
    monkeypatch.setenv("TERM", term)
    monkeypatch.setenv("NO_COLOR", no_colour)
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    out = cli("check", "torch@2.0", "torch@2.0", "-o", "text=r", "-o", "gitlab=-").out
    assert (out.startswith("\x1b[1;32m0 broken"), out.endswith("\n[]\n")) == (expected, True)
    assert Path("r").read_text().startswith("0 broken")


@pytest.mark.parametrize(("is_terminal", "tracked"), [(True, [["b", "c"]]), (False, [])])
def test_a_bar_shows_the_rest_of_a_scan_after_half_a_second(monkeypatch, is_terminal, tracked):
    def track(paths, title, console, transient):
        assert (title, console.stderr, transient) == ("Reading", True, True)
        shown.append(paths)
        return paths

    shown, clock = [], iter([10, 10.5, 10.6])
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setattr(output, "time", SimpleNamespace(monotonic=clock.__next__))
    monkeypatch.setattr("rich.progress.track", track)
    assert (list(output.progress(["a", "b", "c"])), shown) == (["a", "b", "c"], tracked)
