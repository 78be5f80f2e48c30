from pathlib import Path

import pytest

from bccheck.index.autogen import with_generated
from bccheck.model.facts import Declaration, Role, Site, Unknown
from bccheck.model.location import Piece
from bccheck.readers import native_yaml
from bccheck.readers.project import Unparsable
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


class NoProject:
    def piece(self, text, read):
        return read(text)


def native(text, is_named=False):
    return native_yaml.read_native_yaml(text, "n.yaml", NoProject(), is_named=is_named)


OWN_NAME = (("CompositeImplicitAutograd", "f"),)


@pytest.mark.parametrize("start", ["#\n", "---\n"])
@pytest.mark.parametrize(
    ("rest", "fields", "is_composite"),
    [
        ("", {}, True),
        ("tags: [core, pointwise]", {"tags": {"core", "pointwise"}}, True),
        ("variants: method, function", {"bindings": ("Tensor", "torch")}, True),
        ("python_module: nn", {"bindings": ("torch._C._nn",)}, True),
        ("structured: True", {}, False),
        ("structured: False", {}, True),
        ("structured_delegate: f.out", {"dispatch": ()}, False),
        ("manual_kernel_registration: True", {"dispatch": ()}, True),
        ("dispatch: {CPU: a::b::g}", {"dispatch": (("CPU", "g"),)}, False),
        (
            "dispatch:\n    CPU, CompositeImplicitAutograd: g",
            {"dispatch": (("CPU, CompositeImplicitAutograd", "g"),)},
            True,
        ),
        (
            "structured: true\n  dispatch: {CPU: g, SparseCPU: h}",
            {"dispatch": (("CPU", "structured g"), ("SparseCPU", "h"))},
            False,
        ),
    ],
)
def test_what_an_entry_says_beside_its_schema(start, rest, fields, is_composite):
    found = native(f"{start}- func: f.x(Tensor x) -> ()\n  {rest}\n")
    pieces = (Piece(0, 9, "f.x(Tensor x) -> ()"),)
    plain = Declaration("aten::f.x(Tensor x) -> ()", "n.yaml", 2, Site("n.yaml"), pieces=pieces)
    expected = plain._replace(**{"bindings": ("torch",), "dispatch": OWN_NAME} | fields)
    assert (found.functions, found.unknowns) == ([(expected, (), is_composite, False)], [])
    uses = [(use.op, use.role, use.location, use.kind) for use in found.kernels]
    assert uses == [("aten::f.x", Role.KERNEL, ("n.yaml", 2), "")]


def test_an_out_overload_with_no_dispatch_wants_a_function_named_so():
    (function,) = native("- func: f.out(*, Tensor(a!) out) -> ()\n").functions
    assert function.declaration.dispatch == (("CompositeImplicitAutograd", "f_out"),)


def test_another_namespace_has_no_bindings_or_native_kernels():
    (function,) = native(f"- func: d::f(Tensor x) -> ()\n{KERNEL}").functions
    assert (function.declaration.bindings, function.declaration.dispatch) == ((), ())


@pytest.mark.parametrize(
    ("written", "piece"),
    [
        ('"f(Tensor x) -> ()"', Piece(0, 10, "f(Tensor x) -> ()")),
        ("f(Tensor x)\n    -> ()  # A note.", Piece(0, 9, "f(Tensor x)\n    -> ()")),
        ("|\n    f(Tensor x)\n    -> ()", Piece(0, 9, "|\n    f(Tensor x)\n    -> ()")),
    ],
)
def test_a_schema_keeps_the_source_that_it_was_made_of(written, piece):
    declaration = native(f"- func: {written}\n").functions[0].declaration
    assert declaration.text == "aten::f(Tensor x) -> ()"
    assert (declaration.pieces, declaration.refusal) == ((piece,), "")


def test_an_entry_with_no_schema_is_an_unknown():
    found = native("- func: f(Tensor x) -> ()\n- func: g.out\n")
    reason = "its `func` is not a schema"
    assert found.unknowns == [Unknown(("n.yaml", 2), reason, "aten::g.out", "n.yaml", "g.out")]


def test_a_repeated_key_and_a_second_document_are_read():
    text = "- func: f(Tensor x) -> ()\n  tags: a\n  tags: b\n"
    assert native(text).functions[0].declaration.tags == {"b"}
    assert len(native(f"{text}---\n{text}").functions) == 2


@pytest.mark.parametrize(
    ("text", "is_named"), [("a: b\n c: [", True), ("- func: f(Tensor x) -> ()\n  a: b: c", False)]
)
def test_invalid_yaml_is_refused_at_its_line_if_it_may_declare(text, is_named):
    with pytest.raises(Unparsable, match=r"^not valid YAML") as raised:
        native(text, is_named)
    assert raised.value.line == 2


@pytest.mark.parametrize(
    ("entries", "generated"),
    [
        ("f(Tensor self) -> Tensor\n  manual_cpp_binding: True\n" + KERNEL, False),
        ("f(Tensor self) -> Tensor\n  manual_cpp_binding: True\n{in_place}", True),
        ("f(Tensor self) -> Tensor\n{in_place}", True),
        ("f(Tensor self, int n) -> Tensor\n{in_place}", False),
        ("f(Tensr self) -> Tensor\n" + KERNEL, False),
    ],
)
def test_whether_a_variant_is_generated_depends_on_the_family(entries, generated):
    first, _, rest = entries.partition("\n")
    rest = rest.format(in_place=f"- func: f_(Tensor(a!) self) -> Tensor(a!)\n{KERNEL}")
    file = native(f"- func: {first}\n  autogen: f.out\n{rest}")
    declarations = with_generated(file, NoProject()).declarations
    text = "aten::f.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)"
    variant = declarations[0]._replace(text=text, tags={"generated"}, dispatch=(), bindings=())
    assert [each for each in declarations if each.name.overload] == [variant] * generated


def test_set_is_the_one_view_that_gets_variants():
    written = "set_(Tensor(a!) self, Tensor(b -> *) source) -> Tensor(a!)"
    schemas, _ = read_tree({"n.yaml": f"- func: {written}\n{KERNEL}  autogen: set\n"})
    assert schemas == ["aten::set(Tensor self, Tensor source) -> Tensor", f"aten::{written}"]
