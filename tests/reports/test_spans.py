"""A finding spans exactly what it is about."""

import json

import pytest

from tests.helpers import write

LIBRARY = "TORCH_LIBRARY(d, m) {{ /* é */ m.def({}); }}"
DEFINE = 'import torch\nlib = torch.library.Library("d", "DEF")\né = lib.define({})'


def spanned(location):
    with open(location["path"], encoding="utf-8") as file:
        *first, last = file.read().split("\n")[location["line"] - 1 : location["end_line"]]
    return "\n".join([*first, last[: location["end_column"] - 1]])[location["column"] - 1 :]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "d::f(str mode='int step=1', int step=1) -> ()\n", "int step=1"),
        ("a.txt", "12:00:01  d::f(int step=1) -> ()\n", "int step=1"),
        ("a.yaml", "- func: d::f(Tensor x, int[2] step=[1, 1]) -> ()", "int[2] step=[1, 1]"),
        ("a.yaml", '- func: "d::f(Tensor x,\n    int step=1) -> ()"', "int step=1"),
        (
            "a.cpp",
            LIBRARY.format(r'"f(str s=\"a, int step\", " // step' '\n "int step=1) -> ()"'),
            "int step=1",
        ),
        ("a.cpp", LIBRARY.format('"f(int "\n"step=1) -> ()"'), 'int "\n"step=1'),
        ("a.cpp", LIBRARY.format('R"x(f(Tensor(a!) x,\n  int step=1) -> ())x"'), "int step=1"),
        ("a.py", DEFINE.format('"f(int a,\\n"  # "step"\n  " int step=1) -> ()"'), "int step=1"),
        ("a.py", DEFINE.format('"f(int a, " + f"int b, " + """int step=1) -> ()"""'), "int step=1"),
        (
            "a.py",
            'import torch\n@torch.library.custom_op("d::f", mutates_args=())\n'
            'def f(s: str = "é step",\n      step: int = 1) -> None: ...',
            "step: int = 1",
        ),
    ],
)
def test_a_changed_argument(report, name, text, expected):
    before, _, after = text.rpartition("1")
    write({f"old/{name}": text, f"new/{name}": f"{before}2{after}"})
    (finding,) = report(f"old/{name}", f"new/{name}").json["findings"]
    assert spanned(finding["old_location"]) == expected
    assert spanned(finding["new_location"]) == "2".join(expected.rsplit("1", 1))


def test_an_argument_that_a_macro_writes_has_no_columns(report):
    text = '#define STEP "int step=1"\n' + LIBRARY.format('"f(" STEP ") -> ()"')
    write({"old.cpp": text, "new.cpp": text.replace("=1", "=2")})
    place = report("old.cpp", "new.cpp").json["findings"][0]["new_location"]
    assert (place["line"], place["column"], place["end_line"]) == (2, None, None)


def test_uses(cli):
    kernel = 'bool run();\nTORCH_LIBRARY_IMPL(d, CPU, m) { m.impl("f", &run); }'
    fake = (
        'import torch\n@torch.library.register_fake("d::f")\ndef fake(): é = torch.ops.d.f(1,\n 2)'
    )
    write({"a.cpp": LIBRARY.format('"f(int n) -> bool"') + kernel, "b.py": fake})
    findings = cli("lint", ".", "--format", "json").json["findings"]
    spans = {spanned(each["location"]) for each in findings}
    assert spans == {'"f", &run', "fake", "torch.ops.d.f(1,\n 2)"}


def test_each_format_has_the_columns(cli):
    write({"old.txt": "d::f(int step=1) -> ()\n", "new.txt": "d::f(int step=2) -> ()\n"})

    def out(format):
        return cli("check", "old.txt", "new.txt", "--format", format).out

    assert "  + d::f(int step=2) -> ()\n         ^^^^^^^^^^\n" in out("text")
    assert "line=1,col=6,endColumn=16," in out("github")
    assert json.loads(out("lintrunner"))["char"] == 6
    (place,) = json.loads(out("sarif"))["runs"][0]["results"][0]["locations"]
    assert list(place["physicalLocation"]["region"].values()) == [1, 6, 1, 16]


def test_colour_codes_count_as_columns(report):
    line = "\x1b[36mprocessing existing schema:\x1b[0m d::f(Tensor x, {} step) -> Tensor"
    write({"a.log": line.format("int"), "b.log": line.format("float")})
    place = report("a.log", "b.log").json["findings"][0]["new_location"]
    assert line.format("float")[place["column"] - 1 : place["end_column"] - 1] == "float step"
