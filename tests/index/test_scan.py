"""What a scan answers, and which files it reads for that."""

import pytest

from bccheck.index.run import Index
from bccheck.index.selection import Selection
from bccheck.model.snapshot import Question
from bccheck.readers.options import Converter, SourceOptions, Wrapper
from tests.helpers import library
from tests.index.scans import ALIAS, HELPER, changed, scan, schemas_of

DEFINE = "import torch\ntorch.library.define('d::f', '() -> int')\n"
BROKEN = "import torch\ntorch.ops.demo.scan(\n"


def calls(*operators):
    return "import torch\ndef f():\n" + "".join(f"  torch.ops.{each}()\n" for each in operators)


def kernel(namespace, name):
    return f'TORCH_LIBRARY_IMPL({namespace}, CPU, m) {{\n  m.impl("{name}", &f);\n}}\n'


def seeking_uses():
    selection = Selection(["src"])
    selection.seek_uses("", ["app", "src/tests"])
    return selection


TREE = {
    "ops.cpp": library("scan() -> int", "sort() -> int"),
    "both.py": calls("demo.scan", "other.sort"),
    "sort.py": calls("demo.sort"),
    "aten.py": calls("aten.abs"),
    "cpu.cpp": kernel("aten", "neg"),
    "fake.py": "import torch\n@torch.library.register_fake('other::pad')\ndef f(): ...\n"
    "torch.ops.other.pad()\ntorch.library.register_vmap('other::pad', f)",
    "tests/call.py": calls("demo.scan"),
}
SCAN, SORT = "call demo::scan", "call other::sort"
PAD = ["fake other::pad", "lookup other::pad", "call other::pad"]


@pytest.mark.parametrize(
    ("question", "read", "uses"),
    [
        (Question(set()), "", []),
        (Question({("demo", "scan")}), "both.py", [SCAN]),
        (Question({("demo", "sort")}), "both.py sort.py", [SORT, "call demo::sort"]),
        (Question({("demo", "")}), "both.py sort.py", [SCAN, "call demo::sort"]),
        (Question({("aten", "neg")}), "cpu.cpp", ["kernel aten::neg"]),
        (Question({("other", "pad")}), "", PAD),
        (Question(set(), {"both.py", "aten.py"}, {("demo", "")}), "both.py", [SCAN, SORT]),
        (Question(set(), {"fake.py"}), "", PAD),
        (Question(set(), has_registrations=True), "cpu.cpp", ["kernel aten::neg", PAD[0]]),
        (
            None,
            "aten.py both.py cpu.cpp sort.py",
            ["call aten::abs", SCAN, SORT, "kernel aten::neg", *PAD, "call demo::sort"],
        ),
    ],
)
def test_a_question_reads_only_the_files_that_may_answer_it(parsed, question, read, uses):
    found = scan(TREE)
    parsed.clear()
    for _ in range(2):
        answer = found.uses(question)
        assert [f"{use.kind} {use.op}" for use in answer.uses] == uses
        assert (parsed, answer.unreadable) == (read.split(), [])


@pytest.mark.parametrize(
    ("packets", "paths"),
    [
        (set(), []),
        ({("demo", "sort")}, ["computed.py"]),
        ({("demo", "scan")}, ["computed.py", "helper.cpp"]),
        ({("demo", "")}, ["computed.py", "helper.cpp"]),
    ],
)
def test_a_use_whose_name_or_namespace_is_open_may_be_of_any(packets, paths):
    files = {
        "computed.py": "import torch\ndef f(name): getattr(torch.ops.other, name)()",
        "helper.cpp": 'void add(torch::Library& m) { m.impl("scan", &f); }',
    }
    assert [use.location.path for use in scan(files).uses(Question(packets)).uses] == paths


def test_an_unreadable_file_is_named_if_it_may_have_uses():
    files = {
        "call.py": BROKEN,
        "both.py": DEFINE + BROKEN,
        "declares.py": DEFINE + "(",
        "unknown.py": "import torch\ntorch.library.define(x, y)\ntorch.ops.demo.scan()",
        "cpu.cpp": kernel("demo", "scan"),
    }
    unreadable = scan(files).uses(None).unreadable
    assert [each.file for each in unreadable] == ["both.py", "call.py"]


def test_the_files_that_count_for_schemas_and_for_uses():
    files = {
        "src/ops.py": DEFINE + calls("demo.a"),
        "src/alias.py": ALIAS,
        "src/tests/test_b.py": calls("demo.b"),
        "src/examples/c.py": calls("demo.c"),
        "src/test_d.py": calls("demo.d"),
        "app/ops.py": DEFINE.replace("d::", "app::") + calls("demo.e"),
        "lib/ops.py": DEFINE.replace("d::", "lib::") + calls("demo.f"),
        "lib/cpu.h": kernel("demo", "g"),
    }
    found = scan(files, selection=seeking_uses())

    def texts(readings):
        return [each.declarations[0].name.namespace for each in readings]

    assert (texts(found.readings()), found.own_packets()) == (["d"], {("d", "")})
    assert texts(found.readings(chosen=False)) == ["app", "lib"]
    assert texts(found.readings_for_uses()) == ["app"]
    assert [use.name for use in found.uses(None).uses] == ["e", "scan", "a", "b"]
    assert found.uses(Question(set(), has_registrations=True)).uses == []
    used = {"src/ops.py", "src/alias.py", "src/tests/test_b.py", "app/ops.py"}
    assert found.versions().keys() == found.naming("demo") == used
    assert found.skipped == {"example": 1, "test": 1}


def test_what_is_skipped_is_counted_and_but_for_exclusions_listed():
    paths = ["a.py", "old/a.py", "tests/a.py", "test_a.py", "test_b.py", "extern/a.cpp"]
    found = scan(dict.fromkeys(paths, ""), selection=Selection(exclude=["old"]))
    assert found.skipped == {"excluded": 1, "test": 3, "vendored": 1}
    assert sorted(found.skipped_files) == sorted(paths[2:])
    assert scan({"a.py": ""}).skipped == {}


def test_own_packets_have_a_name_only_where_the_namespace_is_not_the_trees():
    files = {"a.cpp": library("f() -> int"), "b.yaml": "- func: g() -> int\n- func: h() -> int"}
    assert scan(files).own_packets() == {("demo", ""), ("aten", "g"), ("aten", "h")}


SIDE = {
    "src/ops.cpp": library("scan() -> int"),
    "src/alias.py": ALIAS,
    "src/call.py": calls("demo.scan"),
    "src/through.py": "from alias import run\ndef f(): run()",
    "src/aten.py": calls("aten.abs"),
    "lib/kit.py": HELPER,
}


@pytest.mark.parametrize(
    ("edits", "versions", "is_same"),
    [
        ({}, "", True),
        ({"src/notes.py": "x = 1"}, "", True),
        ({"src/ops.cpp": SIDE["src/ops.cpp"] + "// More."}, "", True),
        ({"src/ops.cpp": library("sort() -> int")}, "", False),
        ({"src/ops.cpp": None}, "", False),
        ({"src/more.py": DEFINE}, "more", False),
        ({"lib/kit.py": HELPER.replace("int", "str")}, "", False),
        ({"src/call.py": calls("demo.scan") + "# More."}, "call", True),
        ({"src/call.py": calls("demo.scan", "demo.scan")}, "call", False),
        ({"src/aten.py": calls("aten.neg")}, "aten", True),
        ({"src/alias.py": ALIAS + "# More."}, "", True),
        ({"src/alias.py": ALIAS.replace("scan", "sort")}, "alias through", False),
    ],
)
def test_whether_two_trees_have_the_same_facts(edits, versions, is_same):
    shared = {"index": Index(), "selection": Selection(["src"])}
    old, new = scan(SIDE, **shared), scan(changed(SIDE, edits), name="new", **shared)
    differing = {path for path, _ in old.versions().items() ^ new.versions().items()}
    assert differing - {"src/ops.cpp"} == {f"src/{name}.py" for name in versions.split()}
    assert old.has_same_facts(new) == is_same


NATIVE = {
    "native_functions.yaml": "- func: f() -> int\n  dispatch:\n    CPU: f_cpu\n"
    "- func: g() -> int\n  dispatch:\n    CPU: g_cpu\n- func: h() -> int",
    "f.cpp": "namespace at::native {\nint64_t f_cpu() { return 0; }\n}",
    "g.cpp": "namespace at::native {\nint64_t g_cpu() { return 0; }\n}",
    "plain.cpp": "int64_t g_cpu() { return 0; }",
    "tests/g.h": "namespace at::native {\nint64_t g_cpu() { return 0; }\n}",
}


@pytest.mark.parametrize(
    ("question", "paths"),
    [
        (None, ["f.cpp", "g.cpp"]),
        (Question(set(), has_registrations=True), ["f.cpp", "g.cpp"]),
        (Question({("aten", "f")}), ["f.cpp"]),
        (Question({("aten", "f")}, {"g.cpp"}), ["f.cpp", "g.cpp"]),
        (Question(set(), {"g.cpp"}), ["g.cpp"]),
        (Question({("aten", "h")}, {"plain.cpp"}), []),
    ],
)
def test_the_functions_that_dispatch_names(question, paths):
    uses = scan(NATIVE).uses(question).uses
    assert [use.location.path for use in uses if use.kernel] == paths


def test_a_file_of_native_functions_has_a_version_only_beside_their_list():
    old, new = scan(NATIVE), scan(NATIVE | {"f.cpp": NATIVE["f.cpp"] + "\n"})
    assert old.versions().keys() == {"native_functions.yaml", "f.cpp", "g.cpp"}
    assert {path for path, _ in old.versions().items() ^ new.versions().items()} == {"f.cpp"}
    renamed = {path.replace("native_", ""): text for path, text in NATIVE.items()}
    assert scan(renamed).versions().keys() == {"functions.yaml"}
    assert scan(NATIVE | {"native_functions.yaml": "[]"}).versions() == {}


def test_names_are_read_from_the_files_that_may_have_them(parsed):
    files = {
        "a.py": "TABLE = ['aten::abs']",
        "b.py": "@convert\ndef neg(node): ...",
        "c.py": "x = 1",
        "d.td": 'def A : Op<"aten::sin">;',
        "e.py": DEFINE,
        "test_f.py": "TABLE = ['aten::cos']",
    }
    found = scan(files, SourceOptions(converters=(Converter("kit.convert"),), reads_names=True))
    assert [use.op for use in found.names()] == ["aten::abs", "aten::neg", "aten::sin"]
    assert parsed == ["e.py", "a.py", "b.py", "d.td"]
    assert found.versions().keys() == {"a.py", "d.td", "e.py"}


def test_the_text_of_a_file_is_empty_if_it_cannot_be_read():
    found = scan({"a.py": "x = 1\r\n", "b.py": "# coding: nonsense"})
    assert list(map(found.text_of, ["a.py", "b.py", "gone.py"])) == ["x = 1\n", "", ""]


@pytest.mark.parametrize(
    ("path", "source", "declared"),
    [
        (
            "tests/a.cpp",
            library("g() -> int", "f() -> int"),
            ["demo::f() -> int", "demo::g() -> int"],
        ),
        ("tests/a.py", "from kit import add\nadd('d::f')", ["d::f() -> int"]),
        ("tests/a.py", "@make_op('f')\ndef f(x: int) -> int: ...", ["w::f(SymInt x) -> SymInt"]),
        (
            "tests/a.py",
            "import torch\ndef f(): torch.library.define('d::f', '() -> int')",
            ["d::f() -> int"],
        ),
        ("tests/a.py", "import torch\ntorch.library.define(x, y)", ["{x}{y}"]),
        ("tests/a.py", "from kit import run\nrun()", None),
        ("tests/a.txt", library("f() -> int"), None),
        ("tests/a.cpp", None, None),
    ],
)
def test_what_a_file_declares_though_it_was_not_chosen(parsed, path, source, declared):
    options = SourceOptions(wrappers=(Wrapper("make_op", "w"),))
    found = scan(changed({"kit.py": HELPER + ALIAS}, {path: source}), options)
    assert (found.declared_in(path), schemas_of(found)) == (declared or [], [])
    assert (path in parsed) == bool(declared)


def test_a_call_that_cannot_be_followed_is_found_in_a_file_that_has_it():
    found = scan({"a.py": "from gone import add\nadd('d::f')", "b.py": "# coding: nonsense"})
    assert found.unfollowed_call("a.py", "add('d::f')").location == ("a.py", 2)
    for path, source in ("a.py", "add('d::g')"), ("b.py", "add('d::f')"), ("c.py", "add('d::f')"):
        assert found.unfollowed_call(path, source) is None
