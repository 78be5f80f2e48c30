import gzip
import os
import resource
import subprocess
from pathlib import Path

import pytest

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.readers.dump import is_from_old_printer, read_dump
from tests.helpers import COMMAND, ROOT, spawn, write

LINES = ["d::a(Tensor x) -> Tensor", 'd::b(str mode="a b", int[2] n=1) -> ()']
CLEAN = "".join(f"{line}\n" for line in LINES)


def logged(prefix, suffix=""):
    marked = (f"{prefix}processing existing schema:  {line}{suffix}\n" for line in LINES)
    return f"{prefix}+ python check.py\n{''.join(marked)}Broken ops: [\n\td::c() -> ()\n]\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("\n", " \t\r\n\r\n").encode(),
        CLEAN.rstrip().encode(),
        f"# caf\xe9\n{CLEAN}".encode("cp1252"),
        (CLEAN * 2).encode(),
        gzip.compress(CLEAN.encode("utf-16"), mtime=0),
        logged("Feb 29 08:19:04 ").encode() + b"g++ " + b"-Ipath " * 20_000,
        logged("2024-05-01T10:00:00.1234567Z \x1b[36;1m", "\x1b[0m").encode(),
    ],
    ids=lambda data: "",
)
def test_files_as_people_have_them(cli, data):
    write({"däta.txt": data})
    assert cli("dump", "däta.txt") == cli("dump", "-", stdin=data) == (0, CLEAN, "")


def test_process_substitution_and_a_c_locale():
    write({"älter.txt": CLEAN})
    script = '"$@" check älter.txt <(head -1 älter.txt)'
    env = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = subprocess.run(["bash", "-c", script, "-", *COMMAND], env=env, capture_output=True)
    assert done.returncode == 1
    assert "--> älter.txt:2" in done.stdout.decode()


def test_lines_that_are_no_schemas_are_skipped_and_counted(cli):
    write({"a.txt": f"Schemas\nx.py:3: UserWarning: no NumPy\n  warnings.warn(\n{CLEAN}"})
    result = cli("dump", "a.txt")
    assert (result.code, result.out) == (0, CLEAN)
    assert "skipped 3 lines that are not schemas, first line 1: Schemas" in result.err


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "bad.txt: no such file"),
        (b"", "bad.txt: is empty"),
        (b"Dear reader,\nthis is prose.\n", "bad.txt: holds no schemas"),
        (CLEAN[:-12].encode(), "bad.txt:2:28: expected"),
        (CLEAN.encode() + b"aten:", "bad.txt:3:6: expected"),
        (b"d::a(Tensor x) -> Tensor\n  f(int) -> ()\n", "bad.txt:2:8: expected a name"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip data is damaged or cut off"),
        (CLEAN.encode("utf-16")[:-1], "damaged or cut off"),
        (b"\x7fELF\0\0\1", "is a binary file"),
        (b"d::a(" + b"int x, " * 10_000, "bad.txt:1: the line is longer than the limit"),
        (b"d::a(" + b"(" * 20_000 + b")" * 20_000 + b" x) -> ()", "nest at most 32"),
        (b"d::a(int[99999999] x=1) -> ()", "repeated at most 1024"),
        (CLEAN.encode() + b"\n" * 2_000_001, "more than the limit of 2,000,000 lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_exit_2_on_either_side_or_both(cli, data, message):
    write({"good.txt": CLEAN} | ({} if data is None else {"bad.txt": data}))
    for sides in (("good.txt", "bad.txt"), ("bad.txt", "good.txt"), ("bad.txt", "bad.txt")):
        result = cli("check", *sides)
        assert (result.code, result.out) == (2, "")
        assert message in result.err


def test_a_gzip_bomb_is_refused_under_a_memory_cap():
    write({"bomb.gz": gzip.compress(b"\n" * 2**24) * (8 * limits.INPUT_BYTES >> 24)})
    cap = (2**30, 2**30)
    done = spawn("lint", "bomb.gz", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap))
    assert done.returncode == 2
    assert done.stderr == "error: bomb.gz: larger than the limit of 128 MiB\n"


def test_a_dump_is_the_same_bytes_for_the_same_operators(cli):
    assert cli("dump", "torch@2.13").out == (ROOT / "schemas" / "torch-2.13.txt").read_text()
    write({"a.txt": [LINES[1].replace("n=1", "n = [1,1]"), LINES[0]]})
    assert cli("dump", "a.txt", "-f", "out.txt.gz").out == ""
    assert gzip.decompress(Path("out.txt.gz").read_bytes()).decode() == CLEAN


def read(text):
    dump = read_dump(text, "a.txt")
    assert {each.path for each in dump.declarations} <= {"a.txt"}
    return [(each.text, each.line, each.column) for each in dump.declarations], dump.skipped


@pytest.mark.parametrize(
    "decoration",
    ["", "  ", "- ", "*  ", "\u200b", "[10:00:00] ", "2024-05-01 10:00:00,5 ", "\x1b[1m", "\udca0"],
)
def test_a_schema_behind_a_decoration_keeps_its_column(decoration):
    assert read(f"{decoration}{LINES[0]}\n") == ([(LINES[0], 1, len(decoration) + 1)], [])


@pytest.mark.parametrize(
    ("text", "lines", "skipped"),
    [
        ("d::a\n\ufeffd::b\n", [("d::a", 1, 1), ("d::b", 2, 1)], []),
        ("# d::a\n\n- prose\nd::b\n", [("d::b", 4, 1)], [3]),
        ("d::a\nf(__torch__", [("d::a", 1, 1), ("f(__torch__", 2, 0)], []),
        ("d::a\nDone", [("d::a", 1, 1)], [2]),
        ("done\nd::a", [("d::a", 2, 1)], [1]),
        ("done", [], [1]),
        ("d::a\nprocessing existing schema: x\n", [("x", 2, 29)], []),
        ("d::a\n print('processing existing schema: x')\n", [("d::a", 1, 1)], [2]),
        ('d::a\n print("processing existing schema: x")\n', [("d::a", 1, 1)], [2]),
        ("d::a\n # processing existing schema: x\n", [("d::a", 1, 1)], []),
    ],
)
def test_which_lines_count(text, lines, skipped):
    assert read(text) == (lines, skipped)


def test_both_sides_of_each_limit(monkeypatch):
    monkeypatch.setattr(limits, "DUMP_LINES", 2)
    monkeypatch.setattr(limits, "LINE_LENGTH", 4)
    assert len(read("d::a\nd::b\n")[0]) == 2
    errors = {
        "d::a\nd::b\n\n": "a.txt: has more than the limit of 2 lines",
        "d::a\nd::bb\n": "a.txt:2: the line is longer than the limit of 4 characters",
        "d::a\0": "a.txt: is a binary file, not a list of schemas",
    }
    for text, message in errors.items():
        with pytest.raises(BccheckError, match=f"^{message}$"):
            read(text)


@pytest.mark.parametrize(
    ("last", "is_old"),
    [
        ("aten::g(int myLayout, int Layouts) -> (int)", True),
        ("prim::g() -> (int)", False),
        ("aten::g() -> int", False),
        ("aten::g(ScalarType? x) -> (int)", False),
        ("aten::g(int a, MemoryFormat x) -> (int)", False),
    ],
)
def test_the_old_printer_brackets_every_return_and_names_no_enum(last, is_old):
    assert is_from_old_printer([*["aten::f() -> (int)"] * 199, last]) == is_old
