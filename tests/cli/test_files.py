"""Nothing is lost, whatever is run at the same time, or named by mistake."""

import codecs
import gzip
import os
import resource
import subprocess
from pathlib import Path

import pytest

from bccheck.common import limits
from tests.helpers import COMMAND, commit, library, spawn, write

OPS = library("f(int a) -> int")


def allow(number):
    return "allow", f"a::f{number}", "--old", f"a::f{number}() -> ()", "--reason", "r"


def test_runs_that_overlap_each_keep_their_entry():
    write(
        {
            "bccheck-allow.yaml": [
                "allow:",
                *(f"  - {{op: z::f{n}, reason: r}}" for n in range(3000)),
            ]
        }
    )
    runs = [subprocess.Popen([*COMMAND, *allow(n)], stdout=subprocess.DEVNULL) for n in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    assert Path("bccheck-allow.yaml").read_text().count("op: a::") == 4
    assert os.listdir() == ["bccheck-allow.yaml"]


TEXT = "# caf\xe9\r\nallow:\n  - {op: z::f, reason: d\xe9j\xe0 vu}\r\n"


@pytest.mark.parametrize(
    "original",
    [
        TEXT.encode("latin-1"),
        b"# \xd6\xd0\xce\xc4 \x81\x85\nallow:\n  - {op: z::f, reason: r}\n",
        *(
            TEXT.encode(each)
            for each in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "utf-32")
        ),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        codecs.BOM_UTF32_BE + TEXT.encode("utf-32-be"),
        codecs.BOM_UTF8 + TEXT.encode("latin-1"),
        TEXT.replace("\r\n", "\n").replace("\n", "\r").encode(),
    ],
)
def test_the_bytes_of_an_allowlist_stay_as_they_are(cli, report, original):
    write(
        {
            "bccheck-allow.yaml": original,
            "a.txt": ["z::f() -> ()", "a::f1() -> ()"],
            "b.txt": "b::g() -> ()",
        }
    )
    assert cli(*allow(1)).code == 0
    assert Path("bccheck-allow.yaml").read_bytes().startswith(original)
    assert report("a.txt", "b.txt").json["summary"]["allowed"] == 2


def test_a_latin_1_no_break_space_loses_no_line_of_a_dump(cli):
    write({"a.txt": b"\xa0a::f() -> ()\na::g() -> ()\xa0\n"})
    assert cli("dump", "a.txt").out == "a::f() -> ()\na::g() -> ()\n"


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "log"])
def test_the_file_behind_standard_output_is_added_to(path):
    write({"a.txt": "a::f() -> ()", "log": "earlier\n"})
    with open("log", "a") as log:
        spawn("check", "a.txt", "a.txt", "-o", f"json={path}", stdout=log)
    earlier, summary, *rest = Path("log").read_text().splitlines()
    assert (earlier, summary[:8], rest[0]) == ("earlier", "0 broken", "{")


def test_a_short_write_is_exit_2():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    with open("out.txt", "w") as out:
        env = os.environ | {"PYTHONUNBUFFERED": "1"}
        done = spawn("dump", "torch@2.8", stdout=out, env=env, preexec_fn=limit)
    assert (done.returncode, "cannot be written" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "dump src/ops.cpp -f src/ops.cpp",
        "dump src/ops.cpp -f src/names.h",
        "dump src -f link",
        "dump old.txt -f ./old.txt",
        "check old.txt src -o json=old.txt",
        "check --base HEAD -o json=src/ops.cpp",
        "check old.txt src -o json=bccheck-allow.yaml",
        "check old.txt src --used-by uses -o text=uses",
        "lint src -o junit=bccheck.yaml",
    ],
)
def test_an_output_never_replaces_an_input(repository, cli, command):
    files = {
        "src/ops.cpp": OPS,
        "src/names.h": "//",
        "old.txt": "demo::f() -> ()",
        "uses": "demo::f",
    }
    files |= {"bccheck-allow.yaml": "allow: []", "bccheck.yaml": "version: 1"}
    commit(files)
    os.symlink("src/ops.cpp", "link")
    result = cli(*command.split())
    assert (result.code, "is read by this command" in result.err) == (2, True)
    assert {name: Path(name).read_text() for name in files} == files


def test_an_earlier_output_beside_the_sources_is_replaced(cli):
    write({"ops.cpp": OPS, "schemas.txt": "stale"})
    assert cli("dump", ".", "-f", "schemas.txt").code == 0
    assert Path("schemas.txt").read_text() == "demo::f(int a) -> int\n"


def test_a_regex_that_backtracks_is_named(report, monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.05)
    write(
        {
            "bccheck-allow.yaml": [
                "allow:",
                "  - {regex: sound, reason: r}",
                "  - {regex: '(\\w+\\s*)+$x', reason: r}",
            ]
        }
    )
    write({"a.txt": f"a::{'f' * 50}() -> ()", "b.txt": "a::g() -> ()"})
    result = report("a.txt", "b.txt")
    assert (result.code, "bccheck-allow.yaml:3: the regex" in result.err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "check ../D/a.txt ../D/b.txt --format sarif",
        "check ../D/a.txt ../D/src --format lintrunner",
        "check --base HEAD --config ../D/bccheck.yaml",
        "check --staged --allowlist ../D/allow.yaml",
        "check --base HEAD --path ../D/src",
    ],
)
def test_paths_on_two_drives(repository, cli, monkeypatch, command):
    """`../D` stands for another drive, to which Windows has no relative path."""
    commit({"ops.cpp": OPS})
    write({"../D/a.txt": "a::f() -> ()", "../D/b.txt": "a::g() -> ()", "../D/src/ops.cpp": OPS})
    write({"../D/bccheck.yaml": "version: 1", "../D/allow.yaml": "allow: [{op: '*', reason: r}]"})
    write({"ops.cpp": library("g() -> int")})
    subprocess.run(["git", "add", "-A"], check=True)
    relpath, drive = os.path.relpath, os.path.abspath("../D")

    def as_on_windows(path, start="."):
        if len({os.path.abspath(each).startswith(drive) for each in (path, start)}) > 1:
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return relpath(path, start)

    monkeypatch.setattr(os.path, "relpath", as_on_windows)
    result = cli(*command.split())
    assert (result.code == 2) == ("--path" in command), result.err


@pytest.mark.parametrize("before", [b"# caf\xe9\nimport torch\n", b"import torch\n\n\n# \xe9\n"])
def test_a_stray_byte_in_a_python_comment_hides_no_operator(cli, before):
    write({"p/o.py": before + b'torch.library.define("a::f", "() -> int")\n'})
    assert cli("dump", "p").out == "a::f() -> int\n"


def test_an_allowlist_opens_with_a_stray_byte_in_a_name(cli):
    write({"a.txt": "a::f() -> ()", "bccheck-allow.yaml": b"allow: [{op: z\xe9, reason: r}]"})
    assert cli("check", "a.txt", "a.txt").code == 0


@pytest.mark.parametrize(
    ("content", "reason", "cause"),
    [
        ("# \udce9\nallow: []\n".encode("utf-16", "surrogatepass"), "r", "UTF-32 text is damaged"),
        (gzip.compress(b"allow: []\n", mtime=0), "r", "is gzipped"),
        (b"allow: []\n\n# \x1b\n", "r", "bccheck-allow.yaml:3: not valid YAML"),
        (b"allow: []\n", "caf\udce9", "the reason has a byte"),
    ],
)
def test_allow_names_what_keeps_it_from_editing(cli, content, reason, cause):
    write({"bccheck-allow.yaml": content})
    result = cli("allow", "a::f", "--keep", "--reason", reason)
    assert (result.code, cause in result.err) == (2, True)
    assert Path("bccheck-allow.yaml").read_bytes() == content


def test_the_file_behind_standard_input_is_not_overwritten():
    write({"a.txt": "a::f() -> ()", "b.txt": "a::f() -> ()"})
    with open("a.txt") as old:
        code = subprocess.call([*COMMAND, "check", "-", "b.txt", "-o", "json=a.txt"], stdin=old)
    assert (code, Path("a.txt").read_text().strip()) == (2, "a::f() -> ()")


def test_two_reports_cannot_go_to_one_file_under_two_names(cli):
    write({"a.txt": "a::f() -> ()"})
    result = cli("check", "a.txt", "a.txt", "-o", "json=out", "-o", "junit=./out")
    assert (result.code, "another format" in result.err) == (2, True)


def test_a_link_to_nothing_is_named_as_one(cli):
    os.symlink("gone.txt", "a.txt")
    assert "a.txt: is a link to gone.txt" in cli("dump", "a.txt").err
