"""Which files the first phase reads, and in which order."""

import pytest

from bccheck.index import tree_reader
from bccheck.index.run import Index
from bccheck.index.selection import Selection
from bccheck.index.workers import Work
from bccheck.readers.options import BuildMacro, SourceOptions, Wrapper
from tests.helpers import library
from tests.index.scans import ALIAS, HELPER, PLAIN, scan, schemas_of, stored_index

DEFINE = "import torch\ntorch.library.define('d::f', '() -> int')\n"
CALL = "import torch\ndef f(): torch.ops.demo.scan()\n"
FAKE = "import torch\n@torch.library.register_fake('d::f')\ndef f(): ...\n"


def rounds(files, options=PLAIN, **more):
    """The files that are read, a round at a time."""
    batches = []
    work = Work(progress=lambda paths: batches.append(" ".join(paths)) or paths)
    scan(files, options, index=Index(work), **more)
    return list(filter(None, batches[1:]))  # The first is the search of them all.


@pytest.mark.parametrize(
    ("source", "for_schemas", "for_uses"),
    [
        ("x = 1", False, False),
        (DEFINE, True, True),
        (FAKE, False, True),
        (ALIAS, False, True),
        ("import torch\naten = torch.ops.aten\nrun = aten.abs", False, True),
        (CALL, False, False),
    ],
)
def test_the_files_of_the_first_phase(source, for_schemas, for_uses):
    assert rounds({"a.py": source}, with_uses=False) == ["a.py"] * for_schemas
    assert rounds({"a.py": source}) == ["a.py"] * for_uses


def test_a_file_that_is_named_is_read_without_a_marker():
    assert rounds({"a.py": "x = 1", "b.py": "x = 2"}, selection=Selection(["a.py"])) == ["a.py"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": DEFINE, "b.py": DEFINE, "c.cpp": library("f() -> int")}, ["a.py b.py", "c.cpp"]),
        ({"a.py": f"import b\n{DEFINE}", "b.py": DEFINE}, ["b.py", "a.py"]),
        ({"a.py": FAKE, "b.py": DEFINE}, ["b.py", "a.py"]),
        ({"a.py": FAKE, "b.py": f"import a\n{FAKE}", "c.py": FAKE}, ["a.py c.py", "b.py"]),
        ({"a.py": FAKE, "b.py": HELPER.replace("define", "custom_op")}, ["b.py", "a.py"]),
        ({"a.py": f"import b\n{DEFINE}", "b.py": f"import a\n{DEFINE}"}, ["a.py b.py"]),
        (
            {"p/__init__.py": f"import p.b\n{DEFINE}", "p/b.py": f"import p\n{DEFINE}"},
            ["p/b.py", "p/__init__.py"],
        ),
        (
            {
                "p/__init__.py": f"import q\n{DEFINE}",
                "q/__init__.py": f"import p\n{DEFINE}",
                "z.cpp": library("f() -> int"),
            },
            ["p/__init__.py q/__init__.py", "z.cpp"],
        ),
        (
            {
                "a.py": "from b import more\nmore('d::f')",
                "b.py": "from c import add\ndef more(name): add(name)",
                "c.py": HELPER,
            },
            ["c.py", "b.py", "a.py"],
        ),
        (
            {"a.py": "from b import run\nagain = run", "b.py": ALIAS, "c.py": "from b import run"},
            ["b.py", "a.py"],
        ),
        ({"a.py": f"from b import run\n{DEFINE}def f(): run()", "b.py": ALIAS}, ["a.py", "b.py"]),
    ],
)
def test_a_file_waits_for_what_it_imports_and_so_is_read_once(files, expected):
    assert rounds(files) == expected


def test_a_run_without_uses_follows_no_alias():
    assert rounds(
        {"a.py": "from b import run\nagain = run", "b.py": ALIAS + DEFINE}, with_uses=False
    ) == ["b.py"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (PLAIN, ["vllm.py"]),
        (SourceOptions(wrappers=(Wrapper("kit.make_op"),)), ["a.py vllm.py"]),
        (SourceOptions(macros=(BuildMacro("make_op", "TORCH_LIBRARY"),)), ["vllm.py", "a.cpp"]),
        (SourceOptions(macros=(BuildMacro("make_op", "1"),)), ["vllm.py"]),
    ],
)
def test_the_options_name_helpers(options, expected):
    files = {"a.py": "make_op(f)", "a.cpp": "make_op(d, m) {}"}
    assert rounds(files | {"vllm.py": "direct_register_custom_op(f)"}, options) == expected


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({"test_a.py": DEFINE, "b.py": "import test_a"}, {"b.py", "test_a.py"}),
        ({"test_a.py": CALL, "b.py": "import test_a"}, {"b.py", "test_a.py"}),
        (
            {"test_a.py": DEFINE, "test_b.py": f"import test_a\n{DEFINE}", "c.py": "import test_b"},
            {"c.py", "test_a.py", "test_b.py"},
        ),
        ({"test_a.py": "x = 1", "b.py": "import test_a"}, {"b.py"}),
        ({"test_a.py": DEFINE, "b.py": "test_a = 1"}, {"b.py"}),
        ({"test_a.py": DEFINE, "test_b.py": "import test_a"}, set()),
        ({"test_a.py": DEFINE, "b.cpp": '#include "test_a.h"'}, {"b.cpp"}),
    ],
)
def test_a_file_named_as_a_test_counts_if_chosen_code_imports_it(files, chosen):
    found = scan(files)
    assert found.chosen == chosen
    assert sorted(found.skipped_files) == sorted(files.keys() - chosen)


@pytest.mark.parametrize(("main", "schemas"), [("import test_ops", ["d::f() -> int"]), ("", [])])
def test_an_imported_test_may_declare_through_a_helper(main, schemas):
    files = {"kit.py": HELPER, "test_ops.py": "from kit import add\nadd('d::f')", "main.py": main}
    found = scan(files)
    assert (schemas_of(found), found.skipped["test"]) == (schemas, 1 - len(schemas))


def test_the_uses_of_an_imported_test_count_too():
    selection = Selection(["src"])
    selection.seek_uses("", [])
    found = scan({"src/test_a.py": CALL, "src/b.py": "import test_a"}, selection=selection)
    assert [use.op for use in found.uses(None).uses] == ["demo::scan"]


@pytest.mark.parametrize(
    ("importers", "is_read"),
    [
        ({"a.py": "from tests.sub.kit import add"}, True),
        ({"a.py": "from tests.sub import kit"}, True),
        ({"a.py": "import sys\nsys.path.append('tests')\nimport kit"}, True),
        ({"a.py": "import tests.first", "tests/first.py": "from .sub import kit"}, True),
        ({"a.py": "import tests.sub.first", "tests/sub/first.py": "from . import kit"}, True),
        ({"a.py": "import tests.first", "tests/first.py": "from . import kit"}, False),
        ({"a.py": "import kit"}, False),
        ({"a.py": "import tests, kit"}, False),
        ({"a.py": "import sys, kit\nsys.path.append('other')"}, False),
        ({"a.py": "import sys, kit\nprint('tests')"}, False),
        ({"a.py": "import kit\npath = 'tests'"}, False),
        ({"test_a.py": "from tests.sub import kit"}, False),
        ({"test_a.py": "import sys\nsys.path.append('tests')\nimport kit"}, False),
    ],
)
def test_a_module_of_a_skipped_folder_is_read_if_it_is_imported(parsed, importers, is_read):
    found = scan({"tests/sub/kit.py": HELPER + DEFINE, **importers})
    assert ("tests/sub/kit.py" in parsed) == is_read
    assert (schemas_of(found), len(found.readings(chosen=False))) == ([], is_read)


def test_a_module_named_as_a_test_at_the_top_is_read_if_it_is_imported():
    files = {"test_kit.py": HELPER, "src/a.py": "from test_kit import add\nadd('d::f')"}
    assert schemas_of(scan(files, selection=Selection(["src"]))) == ["d::f() -> int"]


def test_the_first_guess_at_the_exports_is_what_the_last_run_found():
    files = {"a.py": "from b import add\nadd('d::f')", "b.py": HELPER}
    with stored_index() as index:
        scan(files, index=index)
    with stored_index() as index:
        assert schemas_of(scan(files | {"b.py": "def add(name): ..."}, index=index)) == []


def test_a_chain_that_takes_more_rounds_than_the_limit_is_still_followed(monkeypatch):
    monkeypatch.setattr(tree_reader, "_ROUNDS_TO_SETTLE", 0)
    files = {"m0.py": HELPER.replace("add", "add0"), "user.py": "from m3 import add3\nadd3('d::f')"}
    for n in range(3):
        files[f"m{n + 1}.py"] = f"from m{n} import add{n}\ndef add{n + 1}(name): add{n}(name)"
    assert schemas_of(scan(files | {"own.py": DEFINE})) == ["d::f() -> int"] * 2
