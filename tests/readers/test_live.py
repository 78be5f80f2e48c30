"""Asking another Python: real ones with a stand-in for PyTorch, and shell scripts."""

import os
import platform
import signal
import sys

import pytest

from bccheck.common.errors import BccheckError
from bccheck.readers import live
from bccheck.readers.options import LiveOptions
from bccheck.releases.store import bundled
from tests.helpers import fake_torch, write

RELU = "aten::relu(Tensor self) -> Tensor"
CPU_ONLY = "version = Namespace(cuda=None)"
TRACEBACK = ["Traceback (most recent call last):", "  File x", "OSError: no"]
ANSWER = """echo noise; echo '[["", "site"], "3.12.4"]'"""


@pytest.fixture
def install(monkeypatch):
    return lambda *torch: monkeypatch.setenv("PYTHONPATH", fake_torch(*torch))


def python_that(script):
    write({"bin/python": f"#!/bin/sh\n{script}\n"})
    os.chmod("bin/python", 0o700)
    return "bin/python"


def error_of(ask, argument):
    with pytest.raises(BccheckError) as caught:
        ask(argument)
    return str(caught.value)


def test_the_paths_and_the_version_are_on_the_last_line():
    markers = {"python_full_version": "3.12.4", "python_version": "3.12"}
    expected = ["site"], markers | {"executable": "bin/python"}
    assert live.ask_for_paths(python_that(ANSWER)) == expected


@pytest.mark.parametrize(
    ("variable", "folder", "is_active"),
    [
        ("VIRTUAL_ENV", "bin", True),
        ("CONDA_PREFIX", "bin", True),
        ("OTHER", "bin", False),
        ("VIRTUAL_ENV", "empty", False),
    ],
)
def test_the_default_python_is_the_active_environments(monkeypatch, variable, folder, is_active):
    python_that(ANSWER)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "env")
    monkeypatch.setenv("PATH", folder)
    _, markers = live.ask_for_paths(None)
    expected = (
        ("bin/python", "3.12.4") if is_active else (sys.executable, platform.python_version())
    )
    assert (markers["executable"], markers["python_full_version"]) == expected


@pytest.mark.parametrize("script", ["", "echo hello", "echo 1"])
def test_a_program_that_is_no_python(script):
    message = error_of(live.ask_for_paths, python_that(script))
    assert message == "`bin/python` does not answer as a Python does"


def test_a_python_that_is_missing_or_hangs(monkeypatch):
    message = error_of(live.ask_for_paths, "bin/none")
    assert message == "doctor: cannot run `bin/none`: No such file or directory"
    monkeypatch.setattr(live, "_PATIENCE_SECONDS", 0.01)
    message = error_of(live.ask_torch, LiveOptions(python_that("exec sleep 5")))
    assert message == "torch@live: no answer in 0.01 seconds"


def test_a_whole_answer_counts_even_after_a_crash():
    python = python_that('echo "$4" > "$3"; kill -9 $$')
    answer = live.ask_torch(LiveOptions(python, ("mine",), ("l.so",)))
    assert answer == {"imports": ["mine"], "libraries": ["l.so"]}


@pytest.mark.parametrize(
    ("said", "last", "ending", "quoted"),
    [
        ([], 'echo { > "$3"', "exited with code 0", []),
        (list("12345 78"), "exit 3", "exited with code 3", list("345 78")),
        (TRACEBACK, "exit 1", "exited with code 1", TRACEBACK[2:]),
        (TRACEBACK, "exit 0", "exited with code 0", TRACEBACK),
        (TRACEBACK, "kill -9 $$", f"crashed ({signal.strsignal(9)}, signal 9)", TRACEBACK),
        ([], r"printf '\377' >&2", "exited with code 0", ["\ufffd"]),
    ],
)
def test_the_last_lines_of_a_failure_are_quoted(said, last, ending, quoted):
    write({"said": said})
    message = error_of(live.ask_torch, LiveOptions(python_that(f"cat said >&2; {last}")))
    first = f"torch@live: `bin/python` {ending} before PyTorch had listed its operators"
    assert message.split("\n  | ") == [first, *quoted]


def test_a_python_without_pytorch():
    write({"said": [*TRACEBACK, "ModuleNotFoundError: No module named 'torch'"]})
    assert error_of(live.ask_torch, LiveOptions(python_that("cat said >&2"))) == (
        "torch@live: PyTorch is not installed for `bin/python`;"
        " name a Python that has it with --python"
    )


def test_imports_and_libraries_add_operators_and_noise_does_not(cli, install):
    install([RELU], 'print("d::noise() -> ()")')
    write({"mine.py": 'import torch\ntorch.schemas.append("d::a() -> ()")', "l.so": "d::b() -> ()"})
    write({"m.so": "d::c() -> ()"})
    libraries = "--load-library", "l.so", "--load-library", "m.so"
    result = cli("dump", "torch@live", "--import", "mine", *libraries)
    assert result == (0, f"{RELU}\nd::a() -> ()\nd::b() -> ()\nd::c() -> ()\n", "")


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ("raise ModuleNotFoundError(\"No module named 'torch'\")", [], "PyTorch is not installed"),
        ("import os; os.kill(os.getpid(), 11)", [], "crashed (Segmentation fault"),
        ("raise SystemExit(0)", [], "before PyTorch had listed its operators"),
        ("", ["--import", "absent"], "No module named 'absent'"),
        ("", ["--python", "no/such/python"], "cannot run `no/such/python`"),
    ],
)
def test_a_missing_or_crashing_pytorch_is_exit_2(cli, install, more, options, message):
    install([RELU], more)
    result = cli("dump", "torch@live", *options)
    assert result.code == 2
    assert message in result.err and "Traceback" not in result.err


def test_what_a_build_lacks_is_not_removed(report, install):
    kept = [s for s in bundled().schemas("2.13") if not s.startswith(("cuda::", "aten::relu("))]
    install(kept, CPU_ONLY)
    result = report("torch@2.13", "torch@live")
    assert result.found == [("operator-removed", "aten::relu")]
    assert "builds differ" in result.json["notes"][0]


def test_existing_schemas_behaves_as_pytorchs_script(report, install):
    upgraded = "aten::old(int a) -> ()"
    install(
        ["aten::old(int b) -> ()", "aten::f(int a=1) -> ()", "aten::g(Tensor(b!) x) -> ()"],
        f"_C._get_operator_version_map = lambda: {{0: [Namespace(old_schema={upgraded!r})]}}",
    )
    write({"s.txt": [upgraded, "aten::f(int a) -> ()", "aten::g(Tensor(a!) x) -> ()"]})
    findings = report("--existing-schemas", "s.txt").json["findings"]
    errors = {f["op"]: bool(f["allowed"]) for f in findings if f["level"] == "error"}
    assert errors == {"aten::g": False, "aten::old": True}
    assert ("aten::f", "forward", "warning") in [
        (f["op"], f["direction"], f["level"]) for f in findings
    ]
