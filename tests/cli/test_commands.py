"""What `dump`, `init`, `support`, `doctor` and `uses` print, and the codes that they give."""

import gzip
import json
import os
from pathlib import Path

import pytest
import yaml

from bccheck.cli import doctor, support
from bccheck.model.findings import Diagnosis, Fit, Obstacle, Support
from bccheck.model.location import Location
from bccheck.reports import fits
from tests.helpers import library, write

PARTLY_KNOWN = library("f() -> int").replace("}", 'm.def("g", &elsewhere); }')


def test_a_dump_goes_to_standard_output_or_to_a_file(cli):
    write({"a.txt": "d::g() -> ()\nd::f() -> ()"})
    expected = 0, "d::f() -> ()\nd::g() -> ()\n", ""
    assert cli("dump", "a.txt") == cli("dump", "a.txt", "-f", "-", "--fail-on-unknown") == expected
    assert cli("dump", "a.txt", "-f", "out") == cli("dump", "a.txt", "-f", "o.gz") == (0, "", "")
    packed = Path("o.gz").read_bytes()
    assert gzip.decompress(packed).decode() == Path("out").read_text() == expected[1]
    assert packed[4:8] == bytes(4)  # With no time in it, the same schemas give the same file.


def test_a_dump_that_lacks_something(cli):
    write({"o.cpp": PARTLY_KNOWN, "none.cpp": PARTLY_KNOWN.replace('m.def("f() -> int");', "")})
    result = cli("dump", "o.cpp")
    assert (result.code, result.err.split("\n")[-2]) == (0, "note: 1 schema written, 1 unknown")
    assert cli("dump", "o.cpp", "--fail-on-unknown")[:2] == (1, "demo::f() -> int\n")
    write({"h.cpp": 'void add(torch::Library& m) { m.def("f() -> int"); }'})
    expected = "error: no schema is known in full, so there is nothing to write\n"
    assert cli("dump", "h.cpp").err.endswith(expected)


def test_init_writes_at_the_top_and_replaces_only_by_force(cli, repository):
    write({"a/o.cpp": library("f() -> int", "g() -> int"), "a/p.cpp": library("h() -> int")})
    write({"q.cpp": 'TORCH_LIBRARY_FRAGMENT(demo, m) { m.def("i", &elsewhere); }'})
    write({"bccheck.yaml": "zzz: 1"})
    os.chdir("a")
    assert cli("init") == (2, "", "error: ../bccheck.yaml: exists already; --force replaces it\n")
    assert cli("init", "--force").out == "wrote ../bccheck.yaml: 3 schemas in 3 files, 1 unknown\n"
    text = Path("../bccheck.yaml").read_text()
    expected = {"version": 1, "profile": "standard", "allowlist": "bccheck-allow.yaml"}
    assert (yaml.safe_load(text), text.endswith('#   - "*::_*"\n')) == (expected, True)


def added_by_init(cli, files):
    write(files)
    assert cli("init").code == 0
    return Path("bccheck.yaml").read_text(encoding="utf-8").partition('#   - "*::_*"\n')[2]


def calls(*names):
    return ["import torch", *(f"torch.ops.{name}()" for name in names)]


@pytest.mark.parametrize(
    ("called", "expected"),
    [
        ([], "# macros:\n#   MY_NS: its_value\n"),
        (["a.both", "OTHER_NS.f", "demo.h"], "# macros:\n#   MY_NS: its_value\n"),
        (["a.f"], "\nmacros:\n  MY_NS: a\n"),
        (["a.f", "a.g"], "\nmacros:\n  MY_NS: a\n"),
        (["a.f", "b.g"], "\nmacros:\n  f.cpp:\n    MY_NS: a\n  é.cpp:\n    MY_NS: b\n"),
        (["a.f", "b.f", "c.g"], "\nmacros:\n  é.cpp:\n    MY_NS: c\n#   MY_NS: its_value\n"),
    ],
)
def test_init_takes_the_values_of_macros_from_the_calls(cli, called, expected):
    files = {
        "f.cpp": library("f() -> int", "both() -> int", namespace="MY_NS"),
        "é.cpp": library("g() -> int", "both() -> int", namespace="MY_NS"),
        "h.cpp": library("h() -> int"),
    }
    assert added_by_init(cli, files | {"u.py": calls(*called)}) == expected


def test_init_goes_through_every_macro(cli):
    files = {f"{n}.cpp": library(f"{n.lower()}() -> int", namespace=f"MY_{n}") for n in "CBA"}
    hints = "#   MY_B: its_value\n#   MY_C: its_value\n"
    assert added_by_init(cli, files | {"u.py": calls("x.a")}) == f"\nmacros:\n  MY_A: x\n{hints}"


def test_init_names_what_looks_private(cli):
    source = library("_f() -> int", namespace="_b") + library("_f() -> int", namespace="a")
    assert added_by_init(cli, {"o.cpp": source + library("f_() -> int")}).split("\n") == [
        "",
        "# These look private. Internal operators may change while their uses in the tree fit.",
        "# internal:",
        '#   - "_b::*"',
        '#   - "a::_*"',
        "",
    ]


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


@pytest.mark.parametrize("ok", [True, False])
def test_support(cli, monkeypatch, ok):
    problems = (Obstacle("d::f", "missing", Location("u.py", 1)),) * 6
    found, asked = Support(ok, (Fit("2.8", problems),), warnings=("w",)), []
    monkeypatch.setattr(support, "find_support", lambda *given: asked.append(given) or found)
    for words, expected in [
        ("", lines(fits.table(found, 5))),
        ("--all", lines(fits.table(found, None))),
        ("--format json", fits.render_json(found)),
        ("--on x --built-for 2.0 --fail-on-unknown", lines(fits.verdict(found))),
    ]:
        assert cli("support", "p", *words.split()) == (int(not ok), expected, "warning: w\n")
    *given, workspace = asked[-1]
    assert (given, workspace.fail_on_unknown) == ([("p",), ("x",), "2.0"], True)
    assert (workspace.may_fork, workspace.progress.__name__) == (True, "progress")


@pytest.mark.parametrize("ok", [True, False])
def test_doctor_reads_no_config(cli, monkeypatch, ok):
    write({"bccheck.yaml": "zzz: 1"})
    found, asked = Diagnosis(ok, "2.8", "site", (), ("w",)), []
    monkeypatch.setattr(doctor, "run_doctor", lambda *given: asked.append(given) or found)
    for words, expected in [
        ("--format json", fits.diagnosis_as_json(found)),
        ("site --ignore p --python py", lines(fits.diagnosis_as_table(found))),
    ]:
        assert cli("doctor", *words.split()) == (int(not ok), expected, "warning: w\n")
    site, ignored, workspace = asked[-1]
    assert (site, ignored, workspace.options.python) == ("site", ("p",), "py")


def test_uses_and_lint_take_the_schemas_of_another_input(cli):
    write({"a.txt": ["d::f(int a) -> int", "d::g() -> int"]})
    write({"u.py": [*calls("d.f", "d.g"), "torch.ops.d.f(*x)"]})

    def used_lines(*words):
        result = cli("uses", "u.py", "--on", "a.txt", "--format", "json", *words)
        return [use["location"]["line"] for use in json.loads(result.out)["uses"]]

    assert (used_lines(), used_lines("--op", "g"), used_lines("--unchecked")) == (
        [2, 3, 4],
        [3],
        [4],
    )
    assert cli("uses", "u.py", "--on", "a.txt").out.endswith("\n2 schemas; 2 uses checked, 1 not\n")
    assert cli("lint", "u.py", "--on", "a.txt", "--format=json").found == [
        ("call-mismatch", "d::f")
    ]


def test_a_run_on_source_is_cached(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    write({"p/o.cpp": library("f() -> int")})
    cli("dump", "p")
    assert list(tmp_path.glob("bccheck/index-*"))
