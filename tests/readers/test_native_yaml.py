from pathlib import Path

import pytest

from bccheck.readers import native_yaml
from tests.helpers import read_tree, write

KERNEL = "  dispatch:\n    CPU: kernel\n"


@pytest.mark.parametrize(
    ("written", "autogen", "generated"),
    [
        (
            "f_(Tensor(a!) self, int n) -> Tensor(a!)",
            "f, f.out",
            ["f(Tensor self, int n) -> Tensor",
             "f.out(Tensor self, int n, *, Tensor(a!) out) -> Tensor(a!)"],
        ),
        (
            "f(int n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,"
            " bool? pin_memory=None) -> Tensor",
            "f.out",
            ["f.out(int n, *, Tensor(a!) out) -> Tensor(a!)"],
        ),
        (
            "f(Tensor(a!) x) -> (Tensor, Tensor[])",
            "f_functional, f.out",
            ["f.out(Tensor(a!) x, *, Tensor(b!) out0, Tensor(c!)[] out1) -> ()",
             "f_functional(Tensor x) -> (Tensor, Tensor[], Tensor x_out)"],
        ),
        ("f(Tensor(a) self) -> Tensor(a)", "f.out", []),
    ],
)  # fmt: skip
def test_autogen(written, autogen, generated):
    schemas, _ = read_tree({"n.yaml": f"- func: {written}\n{KERNEL}  autogen: {autogen}\n"})
    assert schemas == sorted(f"aten::{text}" for text in [written, *generated])


@pytest.mark.parametrize(("more", "count"), [("", 1), ("  tags: [core]\n", 2), (KERNEL, 2)])
def test_a_composite_generates_nothing_unless_it_is_core(more, count):
    entry = f"- func: f(Tensor self) -> Tensor\n  autogen: f.out\n{more}"
    assert len(read_tree({"n.yaml": entry})[0]) == count


@pytest.mark.parametrize(
    "text",
    [
        "# note\n\n- func: d::a() -> int\n- op: add.out\n\n- func: d::b(int {}) -> int",
        "---\n- func: d::a() -> int\n  tags: &t [x]\n\n\n- func: d::b(int {}) -> int\n  tags: *t",
        '- func: d::a() -> int\n  doc: "a\n- func: d::c() -> int"\n\n\n- func: d::b(int {}) -> int',
        " - tags: x\n   func: >\n    d::a()\n    -> int\n\n - func: 'd::b(int {}) -> int'",
    ],
)
def test_layouts_give_the_same_schemas_and_lines(report, text):
    write({"a.yaml": text.format("x"), "b.yaml": text.format("y")})
    result = report("a.yaml", "b.yaml").json
    assert result["summary"]["old"] == 2
    (place,) = (finding["new_location"] for finding in result["findings"])
    assert (place["path"], place["line"]) == ("b.yaml", 6)
    line = Path("b.yaml").read_text().splitlines()[5]
    assert line[place["column"] - 1 : place["end_column"] - 1] == "int y"


@pytest.mark.parametrize(
    "text",
    [
        "- func: aten::add.Tensor\n  namespace: edge\n",
        "jobs:\n- func: run(a) -> b\n",
        "name: b\nfunc: relu(x)\n",
        "- func: relu(x)\n- func: run(a) -> b\n",
        "- func: {{ template }}: [\n",
        "- func: f\n  k: " + "[" * 100,
    ],
)
def test_other_uses_of_func_declare_nothing(text):
    assert read_tree({"edge.yaml": text}) == ([], [])


def test_invalid_yaml_is_an_unknown():
    assert "not valid YAML" in read_tree({"n.yaml": "- func: a() -> ()\n  b: [\n"})[1][0]


BOMB = "".join(f"  k{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(20))


@pytest.mark.parametrize("rest", [f"  k0: &a0 [x]\n{BOMB}", "  k: " + "[" * 100 + "]" * 100])
def test_yaml_past_the_limits_is_exit_2(cli, rest):
    write({"n.yaml": f"- func: a() -> ()\n{rest}"})
    result = cli("dump", "n.yaml")
    assert result.code == 2
    assert result.err.startswith("error: n.yaml:") and "limit" in result.err


@pytest.mark.parametrize("start", ["# A comment.\n\n", "# A comment.\n---\n"])
def test_each_entry_has_its_line(cli, start):
    entries = "- func: a(Tensor x) -> ()\n  tags: core\n\n# More.\n- func: b(Tensor x) -> ()\n"
    write({"ops.yaml": start + entries})
    findings = cli("lint", "ops.yaml", "--format", "json").json["findings"]
    assert [each["location"]["line"] for each in findings] == [3, 7]


@pytest.mark.parametrize("start", ["", "---\n"])
@pytest.mark.parametrize(
    ("rest", "kinds"), [("", []), ("  kernels:\n    - kernel_name: demo::scan\n", ["kernel"])]
)
def test_an_entry_is_a_use_only_if_it_names_a_kernel(cli, start, rest, kinds):
    write({"ops.yaml": f"{start}- func: demo::scan(Tensor x) -> Tensor\n{rest}"})
    assert [use["kind"] for use in cli("uses", ".", "--format", "json").json["uses"]] == kinds


def test_a_comment_on_kernels_does_not_make_a_file_be_read_whole(monkeypatch):
    texts, load = [], native_yaml.load_documents
    monkeypatch.setattr(
        native_yaml,
        "load_documents",
        lambda text, *a, **k: texts.append(text) or load(text, *a, **k),
    )
    entries = ["- func: first(Tensor x) -> Tensor\n", "- func: second(Tensor x) -> Tensor\n"]
    read_tree({"ops.yaml": "# On kernels: see below.\n" + "".join(entries)})
    assert [text.count("func") for text in texts] == [1, 1]
