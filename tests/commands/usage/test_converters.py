"""Operators that are named in strings, tables and lists, and those that are only looked up."""

import pytest

from tests.helpers import write

OLD = ["aten::f(Tensor x, SymInt n) -> Tensor", "aten::f.ov(Tensor x, str n) -> Tensor"]
ATEN = "import torch\naten = torch.ops.aten\n"


def outcome(report, files, new, old=OLD):
    write({"a.txt": old, "b.txt": new} | {f"app/{name}": text for name, text in files.items()})
    result = report("a.txt", "b.txt", "--used-by", "app")
    return result.code, [op for _, op in result.found] if result.code < 2 else result.err


def block(code):
    return f"TORCH_LIBRARY_IMPL(aten, XPU, m) {{\n{code}\n}}"


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": '@lowers("aten::f")\ndef f(x, n): ...'},
        {"a.py": '@lowers(("aten::g", "aten::f.default"))\ndef f(x, n): ...'},
        {"a.py": 'TABLE = {"aten::f": lower}'},
        {"a.py": 'def all():\n  emit("aten::f : (Tensor, int) "\n "-> (Tensor)")'},
        {"a.td": 'def F : Op<"f"> { let summary = "Op for `aten::f : (Tensor, int)`"; }'},
        {"a.template": block('std::vector<std::string> all = {"g", "f",};'
                       'for (auto& n : all) m.impl(n.c_str(), k);')},
        {"a.cpp.template": block('std::array<const char*, 1> all{{"f"}};'
                       'for (auto n : all) m.impl(n, k);')},
        {"a.cpp": block('const char* all[2] = {"g", "f"};'
                       'for (int i = 0; i < 2; i++) m.impl(all[i], k);')},
        {"a.cpp": block('std::set<std::string> all({"f"});'
                       'for (auto n : all) m.impl(n.data(), k);')},
        {"a.cpp": block('for (auto n : std::vector<const char*>{"f"}) m.impl(n, k);')},
        {"a.h": 'namespace a { static const std::vector<std::string> all = {"f"}; }',
         "a.cpp": '#include "a.h"\n' + block("for (auto& n : a::all) m.impl(n.c_str(), k);")},
    ],
)  # fmt: skip
def test_a_bare_name_means_the_default_overload_and_any_change_counts(report, files):
    appended = [text.replace(") ->", ", bool k=False) ->") for text in OLD]
    assert outcome(report, files, appended) == (1, ["aten::f"])
    assert outcome(report, files, [OLD[0].replace("SymInt", "int")]) == (0, [])


def test_a_harmless_change_says_why_it_breaks_a_converter(report):
    write({"a.txt": OLD, "b.txt": OLD[0].replace("SymInt", "SymInt?"), "u.py": 'x = "aten::f"'})
    (finding,) = report("a.txt", "b.txt", "--used-by", "u.py").json["findings"]
    assert (finding["level"], "kernels" in finding["breaks"]) == ("error", True)


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": 'raise Error("aten::f is not supported")\nname = f"aten::f{suffix}"'},
        {"a.py": 'TYPES = ["std::vector", "at::Tensor"]'},
        {"a.td": '// "aten::f"\n/* "aten::f" */ let description = [{ Like "aten::f". }];'},
    ],
)
def test_other_strings_are_no_uses(report, files):
    code, error = outcome(report, files, ["aten::g() -> ()"])
    assert (code, "uses no operators" in error) == (2, True)


def test_a_list_that_is_added_to_is_noted_as_computed(cli):
    code = 'std::vector<std::string> all = {"f"}; all.push_back(x); m.impl("f.ov", k);'
    write({"a.txt": OLD, "a.cpp": block(f"{code}\nfor (auto& n : all) m.impl(n.c_str(), k);")})
    assert "computed: 1 registration" in cli("check", "a.txt", "a.txt", "--used-by", "a.cpp").out


def test_a_name_in_a_string_is_no_user_for_the_gate(report):
    declared = 'import torch\ntorch.library.Library("d", "DEF").define("{}() -> int")'
    write({"old/ops.py": declared.format("f"), "new/ops.py": declared.format("g")})
    write(
        {
            f"{side}/table.py": 'import torch\ntorch.ops.load_library("d::f")'
            for side in ("old", "new")
        }
    )
    assert report("old", "new").found == [("operator-removed", "d::f")]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("table = {aten.f}", 0),
        ("table = {aten.f.ov}", 1),
        ("aten.f(x, 'name')", 1),
        ("op = getattr(aten.f, 'ov', None)\nif op is not None:\n  table.add(op)", 0),
        ("def g():\n  op = getattr(aten.f, 'ov', None)\n  return op and op(x, n)", 0),
        ("if hasattr(aten.f, 'ov'):\n  table.add(aten.f.ov)", 0),
        ("if 'ov' in aten.f.overloads():\n  table.add(aten.f.ov)", 0),
        ("HAS = hasattr(aten.f, 'ov')\ndef g():\n  if not HAS:\n    return\n  aten.f.ov(x, n)", 0),
        ("try:\n  table.add(aten.f.ov)\nexcept AttributeError:\n  pass", 0),
        ("try:\n  table.add(aten.f.ov)\nexcept KeyError:\n  pass", 1),
        ("if hasattr(config, 'ov'):\n  table.add(aten.f.ov)", 1),
        ("if hasattr(aten.g, 'ov'):\n  table.add(aten.f.ov)", 1),
        ("if FLAG or hasattr(aten.f, 'ov'):\n  table.add(aten.f.ov)", 1),
        ("if FLAG and hasattr(aten.f, 'ov'):\n  table.add(aten.f.ov)", 0),
        ("if not (FLAG or not hasattr(aten.f, 'ov')):\n  table.add(aten.f.ov)", 0),
        ("if not (FLAG and not hasattr(aten.f, 'ov')):\n  table.add(aten.f.ov)", 1),
        ("if not hasattr(aten.f, 'ov'):\n  table.add(aten.f.ov)", 1),
        ("def g():\n  if not hasattr(aten.f, 'ov'):\n    return\n  aten.f.ov(x, n)", 0),
        ("try:\n  table.add(aten.f.ov)\nexcept AttributeError:\n  raise", 1),
        ("table = {'aten.f.ov': 1}", 1),
        ("if hasattr(node, 'meta'):\n  table.add(aten.f.ov)", 1),
        ("if hasattr(aten, 'other'):\n  table.add(aten.f.ov)", 1),
    ],
)
def test_what_a_lost_overload_hits(report, code, expected):
    found = outcome(report, {"a.py": ATEN + code}, OLD[:1])
    assert found == (expected, ["aten::f.ov"] * expected)


@pytest.mark.parametrize("code", ["[aten.f]", "hasattr(aten.f, 'ov')", "getattr(aten.f, 'ov', 0)"])
def test_a_named_operator_needs_one_overload(report, code):
    assert outcome(report, {"a.py": ATEN + code}, ["aten::g() -> ()"])[0] == 1


@pytest.mark.parametrize(
    ("test", "code"),
    [
        ("torch.__version__ < '2.13'", 0),
        ("not is_torch_equal_or_newer('2.13')", 0),
        ("IS_OLD", 0),
        ("do_conversion", 1),
        ("opset_version >= 11", 1),
        ("torch.version.cuda", 1),
    ],
)
def test_a_use_under_a_test_of_pytorchs_version_is_a_warning(report, test, code):
    source = f"{ATEN}IS_OLD = torch.__version__ < '2'\nif {test}:\n  aten.f.ov(x, n)"
    assert outcome(report, {"a.py": source}, OLD[:1]) == (code, ["aten::f.ov"])


@pytest.mark.parametrize(("section", "code"), [("supported", 0), ("symint", 1)])
def test_symint_matters_only_to_a_kernel_that_is_listed_for_it(report, section, code):
    files, plain = {"a.yaml": f"backend: X\n{section}: [f]"}, [OLD[0].replace("SymInt", "int")]
    expected = code, ["aten::f"] * code
    assert outcome(report, files, plain) == outcome(report, files, OLD[:1], plain) == expected


@pytest.mark.parametrize(("parameter", "code"), [("int64_t", 0), ("c10::SymInt", 1)])
def test_or_to_one_that_is_seen_to_take_it(report, parameter, code):
    source = f"at::Tensor k(at::Tensor x, {parameter} n);\n" + block('m.impl("f", &k);')
    assert outcome(report, {"a.cpp": source}, [OLD[0].replace("SymInt", "int")])[0] == code


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("acme.scan", ["acme::scan", "acme::scan.out"]),
        ("acme.scan.default", ["acme::scan"]),
        ("torch.ops.acme.scan.out", ["acme::scan.out"]),
        ("add.out", ["aten::add.out"]),
        ("mine.out", ["aten::mine.out"]),
    ],
)
def test_a_list_may_use_dots(report, name, expected):
    names = "acme::scan", "acme::scan.out", "aten::add.out", "aten::mine.out"
    write({"a.txt": [f"{each}() -> ()" for each in names], "b.txt": "d::g() -> ()", "u": name})
    assert [op for _, op in report("a.txt", "b.txt", "--used-by", "u").found] == expected
