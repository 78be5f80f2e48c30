"""What becomes of declarations that cannot be read, and of operators that only some builds have."""

import re
import shlex

import pytest

from bccheck.common import limits
from tests.helpers import commit, git, library, write

KEPT, SCAN = "kept(Tensor x) -> Tensor", "scan(Tensor x) -> Tensor"
LIB = 'import torch\nlib = torch.library.Library("demo", "DEF")\n'
REMOVED, EDITED = [("operator-removed", "demo::scan")], [("unknown-edited", "demo::scan")]
NAMELESS = [("unknown-edited", "(unnamed)")]


def block(body):
    return f"TORCH_LIBRARY(demo, m) {{\n{body}\n}}\n"


@pytest.fixture
def changed(report, repository):
    """The report on a change in git, whose findings must be those of two directories."""

    def compare(old, new, *options):
        old = {"kept.cpp": library(KEPT)} | old
        commit(old)
        write(new)
        for side, files in ("a", old), ("b", old | new):
            write({f"../{side}/{name}": text for name, text in files.items() if text is not None})
        result, plain = report("--base", "HEAD", *options), report("../a", "../b", *options)
        assert result.code == plain.code
        assert result.code == 2 or result.found == plain.found
        return result

    return compare


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"o.yaml": f"- func: {SCAN}\n"}, {"o.yaml": f"- func: {SCAN}\n\tvariants: x\n"}),
        ({"o.py": f'{LIB}lib.define("{SCAN}")'}, {"o.py": f'{LIB}lib.define("{SCAN}"'}),
        ({"o.cpp": library(SCAN)}, {"o.cpp": "#if A\n" * 100 + library(SCAN)}),
        ({"c.py": f'S = "{SCAN}"', "o.py": f"{LIB}from c import S\nlib.define(S)"},
         {"c.py": "S = ("}),
        ({"h.py": f"{LIB}def add(s):\n  lib.define(s)",
          "o.py": f'from h import add\nadd("{SCAN}")'},
         {"h.py": f"{LIB}def add(s)\n  lib.define(s)"}),
    ],
)  # fmt: skip
def test_a_file_that_operators_depend_on_must_go_on_parsing(changed, old, new):
    result = changed(old, new)
    assert result.code == 2
    assert result.err.startswith(f"error: {next(iter(new))}:")


def test_a_file_that_never_parsed_is_noted_when_edited_and_can_be_repaired(changed, report):
    source = f'{LIB}lib.define("{SCAN}"'
    assert changed({"o.py": source}, {"o.py": f"{source}, 1"}).found == NAMELESS
    write({"o.py": f"{source})"})
    assert report("--base", "HEAD", "--profile", "strict").code == 0


def test_a_limit_that_is_hit_is_never_a_quiet_pass(changed, monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 3)
    source = LIB + 'lib.define("limit(int {}) -> ()")'
    result = changed(
        {"o.py": source.format("a")}, {"o.py": source.format("b")}, "--fail-on-unknown"
    )
    assert (result.code, result.found) == (1, NAMELESS)


TEMPLATE = 'm.def("scan_{{ kind }}(Tensor x) -> ()");'


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (TEMPLATE, f"// A note.\n\n{TEMPLATE}".replace("(Tensor", '(" /* in */\n"Tensor'), []),
        (TEMPLATE, TEMPLATE.replace(" x", " y"), NAMELESS),
        (TEMPLATE, "", NAMELESS),
        ('m.def("scan", &elsewhere);', "", REMOVED),
        ('m.def("scan", &elsewhere);', 'm.def("scan", &another);', EDITED),
        ('m.def("scan(" + one() + ") -> ()");', f'm.def("{SCAN}");', EDITED),
        (f'm.def("{SCAN}");', 'm.def("scan(" + one() + ") -> ()");', EDITED),
        (f'm.def("{SCAN}");', "m.def(one());", EDITED),
        (f'm.def("{SCAN}"); m.def(one());', "m.def(one());", REMOVED),
        (f'm.def("{SCAN}"); m.def(one());', "m.def(two());", NAMELESS + REMOVED),
    ],
)
def test_edits_to_what_cannot_be_read(changed, old, new, found):
    assert sorted(changed({"o.cpp": block(old)}, {"o.cpp": block(new)}).found) == sorted(found)


@pytest.mark.parametrize(
    "source",
    [
        'schema = f"scan(Tensor x, {more()}, int EDIT) -> ()"\nlib.define(schema)',
        'extra = more("EDIT")\nlib.define("scan(" + extra + ") -> ()")',
        'lib.define("scan(int a) -> ()" if x else "scan(int EDIT) -> ()")',
        "@torch.library.custom_op('demo::scan')\ndef f(n: int = limit(EDIT)) -> None: ...",
        "@torch.library.custom_op('demo::scan')\ndef f(n: handles.EDIT) -> None: ...",
    ],
)
def test_an_edit_to_any_part_of_a_computed_schema_is_seen(changed, source):
    old, new = ({"o.py": LIB + source.replace("EDIT", name)} for name in "bc")
    assert changed(old, new).found == EDITED


def test_an_unknown_that_moves_is_not_edited(changed):
    result = changed({"o.cpp": block(TEMPLATE)}, {"o.cpp": None, "p.cpp": block(TEMPLATE)})
    assert (result.found, result.json["unknowns"]) == ([], [])


@pytest.mark.parametrize("old", [TEMPLATE, 'm.def("scan(Tensor x" + one());'])
def test_under_strict_the_printed_command_accepts_that_edit_and_no_later_one(changed, cli, old):
    strict = "--base", "HEAD", "--profile", "strict"
    changed({"o.cpp": block(old)}, {"o.cpp": block(old.replace(" x", " y"))})
    printed = re.search(r"accept it: bccheck (.*)", cli("check", *strict).out)[1]
    assert cli(*shlex.split(printed)).code == cli("check", *strict).code == 0
    commit({})
    write({"o.cpp": block(old.replace(" x", " z"))})
    assert cli("check", *strict).code == 1


def test_in_git_only_the_unknowns_of_the_change_count(report, repository):
    commit({"o.cpp": block(TEMPLATE), "p.cpp": library(KEPT)})
    write({"p.cpp": library(KEPT, SCAN)})
    assert report("--base", "HEAD", "--fail-on-unknown").code == 0
    write({"p.cpp": library(KEPT, "more_{{ kind }}() -> ()")})
    result = report("--base", "HEAD", "--fail-on-unknown")
    assert (result.code, [u["location"]["path"] for u in result.json["unknowns"]]) == (1, ["p.cpp"])


@pytest.mark.parametrize(
    ("name", "helper", "call"),
    [
        ("o.cpp", f'void add(Library& m) {{ m.def("{SCAN}"); }}\n', block("add(m);")),
        ("o.py", f'{LIB}def add(into):\n  into.define("{SCAN}")\n', "add(lib)"),
        ("o.py", f"{LIB}def add(schema):\n  lib.define(schema)\n", f'add("{SCAN}")'),
    ],
)
@pytest.mark.parametrize("config", ["", "sources: [., d.txt]"])
def test_a_helper_that_loses_its_caller_hides_no_removal(changed, name, helper, call, config):
    old = {name: helper + call, "d.txt": "other::f() -> int", "bccheck.yaml": config}
    assert changed(old, {name: helper}).found == REMOVED


@pytest.mark.parametrize(
    ("schema", "rules"), [(SCAN, []), ("scan(Tensor y) -> Tensor", ["argument-renamed"])]
)
def test_a_namespace_that_becomes_unknown_leaves_the_rest_compared(changed, schema, rules):
    new = f'from elsewhere import lib\nlib.define("{schema}")'
    result = changed({"o.py": f'{LIB}lib.define("{SCAN}")'}, {"o.py": new})
    assert [rule for rule, _ in result.found] == [*rules, "unknown-edited"]


def under(*directives):
    return "".join(f"{directive}\n{library(SCAN)}" for directive in directives) + "#endif\n"


@pytest.mark.parametrize(
    ("old", "new", "is_narrower"),
    [
        (library(SCAN), under("#ifndef ROCM"), True),
        (under("#ifdef A"), under("#if defined(A) && B"), True),
        (under("#ifdef A", "#else"), under("#ifdef A"), True),
        (under("#ifdef A"), library(SCAN), False),
        (under("#ifdef A"), under("#if defined A || B"), False),
        (under("#ifndef A"), under("#if !defined(A)"), False),
        (library(SCAN), under("#if A", "#elif B", "#else"), False),
        (library(SCAN), under("#ifndef O_H\n#define O_H"), False),
    ],
)
def test_an_operator_that_some_builds_lose(changed, old, new, is_narrower):
    result = changed({"o.cpp": old}, {"o.cpp": new}, "--profile", "strict")
    assert result.found == [("build-condition-added", "demo::scan")] * is_narrower
    assert result.code == is_narrower


@pytest.mark.parametrize(
    ("new", "is_narrower"),
    [
        ("def go():\n  DEFINE\nif torch.version.hip:\n  go()", True),
        ("def go():\n  if not torch.cuda.is_available():\n    return\n  DEFINE\ngo()", True),
        ("if not hasattr(torch.ops.demo, 'scan'):\n  DEFINE", False),
        ("try:\n  DEFINE\nexcept RuntimeError:\n  pass", False),
    ],
)
def test_a_python_condition(changed, new, is_narrower):
    define = f'lib.define("{SCAN}")'
    result = changed({"o.py": LIB + define}, {"o.py": LIB + new.replace("DEFINE", define)})
    assert result.found == [("build-condition-added", "demo::scan")] * is_narrower
    assert result.code == 0


def test_a_condition_on_the_call_of_a_helper_counts(changed):
    helper = f'void add(Library& m) {{ m.def("{SCAN}"); }}'
    old = {"h.cpp": helper, "o.cpp": block("add(m);")}
    result = changed(old, {"o.cpp": block("#if A\nadd(m);\n#endif")})
    assert result.found == [("build-condition-added", "demo::scan")]


def test_a_twin_in_another_file_does_not_make_up_for_a_condition(changed):
    result = changed({"a.cpp": library(SCAN), "b.cpp": library(SCAN)}, {"b.cpp": under("#if A")})
    assert result.found == [("build-condition-added", "demo::scan")]


BY_MACRO = library(SCAN, namespace="NS")
BY_WRAPPER = f'from outside import op\nop("{SCAN}")'
WRAPPERS = "wrappers: [{name: op, namespace: demo}]"


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("macros: {NS: demo}", "macros: {NS: other}", REMOVED),
        (None, "macros: {NS: demo}", []),
        ("profile: standard", "macros: {NS: demo}", []),
        ("macros: {", "macros: {NS: demo}", []),
        (WRAPPERS, WRAPPERS.replace("demo", "other"), REMOVED),
        (WRAPPERS, "", REMOVED),
    ],
)
def test_each_side_is_read_with_its_own_config(changed, report, old, new, found):
    files = {"o.cpp": BY_MACRO, "o.py": BY_WRAPPER} | ({"bccheck.yaml": old} if old else {})
    assert changed(files, {"bccheck.yaml": new}).found == found
    commit({})
    assert (
        report("--base", "HEAD^", "--head", "HEAD").found
        == report("HEAD^:", "HEAD:").found
        == found
    )


def test_the_staged_config_is_the_one_that_counts(report, repository):
    commit({"o.cpp": BY_MACRO, "bccheck.yaml": "macros: {NS: demo}"})
    write({"bccheck.yaml": "macros: {NS: other}"})
    assert report("--staged", "--base", "HEAD").found == []
    git("add", "-A")
    assert report("--staged", "--base", "HEAD").found == REMOVED


@pytest.mark.parametrize("config", ["exclude: [c]", "sources: [d]"])
def test_a_changed_file_that_the_config_hides_is_named(report, repository, config):
    commit({"c/o.cpp": library(SCAN), "c/p.cpp": library("p() -> int"), "d/k.cpp": library(KEPT)})
    write(
        {"bccheck.yaml": config, "c/o.cpp": None, "c/p.cpp": "// Note.\n" + library("p() -> int")}
    )
    (warning,) = report("--base", "HEAD").json["warnings"]
    assert warning.startswith("c/o.cpp: ") and config.partition(":")[0] in warning


@pytest.mark.parametrize("name", ["bccheck.yaml", "bccheck-allow.yaml"])
def test_a_spoilt_config_or_allowlist_is_refused_by_itself(report, repository, name):
    commit({"o.cpp": library(SCAN)})
    write({name: "a: [b"})
    result = report("--base", "HEAD")
    assert result.code == 2
    assert result.err.startswith(f"error: {name}:")


def test_an_unknown_whose_namespace_is_not_known_still_bears_the_name(changed):
    new = 'from elsewhere import lib\nlib.define("scan(" + more())'
    assert (
        changed({"o.py": f'{LIB}lib.define("{SCAN}")'}, {"o.py": None, "p.py": new}).found == EDITED
    )


def test_a_namespace_that_becomes_known_is_no_removal(changed):
    define = f'lib.define("{SCAN}")'
    assert (
        changed({"o.py": f"from elsewhere import lib\n{define}"}, {"o.py": LIB + define}).found
        == []
    )


def test_a_helper_that_may_be_called_unseen_is_no_removal(changed):
    old = {"h.cpp": f'void add(Library& m) {{ m.def("{SCAN}"); }}', "o.cpp": block("add(m);")}
    assert changed(old, {"o.cpp": block("run_all(m, add);")}).found == EDITED


@pytest.mark.parametrize(("call", "found"), [(f'add("{SCAN}")', EDITED), ("", REMOVED)])
def test_a_call_of_a_helper_that_moves_out_of_the_tree_is_no_removal(changed, call, found):
    helper = f"{LIB}def add(schema):\n  lib.define(schema)\n"
    old = {"h.py": helper, "o.py": f'from h import add\nadd("{SCAN}")'}
    assert changed(old, {"h.py": None, "o.py": f"from outside import add\n{call}"}).found == found


def test_nor_is_one_that_is_handed_only_the_parts_of_a_schema(changed):
    helper = f"{LIB}def add(name):\n  lib.define(name + '() -> int')\n"
    old = {"h.py": helper, "o.py": "from h import add\nadd('scan')"}
    assert changed(old, {"h.py": None}).found == EDITED


def test_a_helper_that_gains_its_first_caller_was_not_edited(changed):
    helper = f"{LIB}def add(schema):\n  lib.define(schema)\n"
    assert changed({"o.py": helper}, {"o.py": f'{helper}add("{SCAN}")'}).found == []


def test_a_dump_cannot_show_that_an_unknown_was_edited(report):
    write({"a.txt": [f"demo::{KEPT}", f"demo::{SCAN}"], "o.cpp": library(KEPT, "scan")})
    result = report("a.txt", "o.cpp")
    assert (result.found, result.json["summary"]["unknown"]) == ([], 1)


def test_used_by_keeps_only_the_edits_to_what_is_used(changed):
    write({"../uses.txt": "demo::scan"})
    old, new = (block(f'm.def("scan", &{f}); m.def("other", &{f});') for f in "fg")
    assert changed({"o.cpp": old}, {"o.cpp": new}, "--used-by", "../uses.txt").found == EDITED


def test_a_lost_build_stays_a_warning_for_a_kernel(changed):
    write({"../uses.yaml": "- op: demo::scan"})
    result = changed(
        {"o.cpp": library(SCAN)}, {"o.cpp": under("#if A")}, "--used-by", "../uses.yaml"
    )
    assert (result.code, result.found) == (0, [("build-condition-added", "demo::scan")])


def test_an_operator_that_moves_under_a_condition_is_lost_too(changed):
    result = changed({"o.cpp": library(SCAN)}, {"o.cpp": None, "p.cpp": under("#if A")})
    assert result.found == [("build-condition-added", "demo::scan")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"f.py": "ON = True", "o.py": f'{LIB}from f import ON\nif ON:\n  lib.define("{SCAN}")'},
         {"f.py": "ON = False"}),
        ({"h.py": f'{LIB}def go():\n  lib.define("{SCAN}")', "o.py": "from h import go\ngo()"},
         {"o.py": "import os\nfrom h import go\nos.name == 'nt' and go()"}),
        ({"h.py": f'{LIB}def go():\n  lib.define("{SCAN}")', "o.py": "from h import go\ngo()"},
         {"o.py": ""}),
        ({"o.py": f'{LIB}lib.define("{SCAN}")'},
         {"o.py": f'{LIB}try:\n  import triton\n  lib.define("{SCAN}")\nexcept ImportError: ...'}),
        ({"o.cpp": library(SCAN)}, {"o.cpp": block(f'if (at::hasCUDA()) {{ m.def("{SCAN}"); }}')}),
        ({"o.cpp": under("#if V >= 11")}, {"o.cpp": under("#if V > 11")}),
        ({"o.cpp": under("#if ON"), "bccheck.yaml": "macros: {ON: 1}"},
         {"bccheck.yaml": "macros: {ON: 0}"}),
        ({"o.cpp": f'#define ADD m.def("{SCAN}");\n{block("ADD")}'},
         {"o.cpp": f'#if A\n#define ADD m.def("{SCAN}");\n#else\n#define ADD\n#endif\n'
          + block("ADD")}),
    ],
)  # fmt: skip
def test_other_ways_to_lose_a_build(changed, report, old, new):
    assert changed(old, new).found == [("build-condition-added", "demo::scan")]
    assert report("../b", "../a").found == []


def test_the_arms_of_a_macro_are_not_interchangeable(changed):
    source = '#if A\n#define T "{}"\n#else\n#define T "{}"\n#endif\n'
    old, new = (
        source.format(*types) + library('f(" T " x) -> ()')
        for types in (("int", "str"), ("str", "int"))
    )
    assert changed({"o.cpp": old}, {"o.cpp": new}).code == 1


@pytest.mark.parametrize("ending", ["/* A note", "#ifdef A"])
def test_cpp_that_is_left_open_is_refused(changed, ending):
    assert changed({"o.cpp": library(SCAN)}, {"o.cpp": f"{ending}\n{library(SCAN)}"}).code == 2


def test_a_schema_that_is_handed_to_code_that_cannot_be_followed_is_watched(changed):
    helper = f"{LIB}from outside import ALL\nfor each in ALL:\n  lib.define(each.schema)"
    user = 'from outside import Op\nOp("scan(Tensor {}) -> Tensor")'
    assert (
        changed({"h.py": helper, "u.py": user.format("x")}, {"u.py": user.format("y")}).found
        == NAMELESS
    )
