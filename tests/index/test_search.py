"""Which files are read for an operator that another module offers."""

import pytest

from bccheck.common.matching import group
from bccheck.index.search import Search
from bccheck.index.store import Store
from bccheck.index.tree_files import TreeFiles
from bccheck.index.workers import Work, Workers
from bccheck.model.facts import Export
from bccheck.readers.languages import language_of
from bccheck.readers.search_terms import module_name
from tests.helpers import library, write
from tests.index.scans import ALIAS, PLAIN, MemoryTree

RUN = Export("run", ("demo", "scan"))
TREE = {
    "ops.cpp": library("turn(Tensor x) -> Tensor"),
    "acme/__init__.py": "",
    "acme/kernels/__init__.py": "from . import rope",
    "acme/kernels/rope.py": "import torch\nrope = torch.ops.demo.turn",
}


@pytest.mark.parametrize(
    "caller",
    [
        "import acme\nacme.kernels.rope.rope(x, 1)",
        "from acme.kernels import rope\nrope.rope(x, 1)",
        "from acme.kernels.rope import rope\nrope(x, 1)",
    ],
)
def test_an_alias_with_the_name_of_its_module_is_followed(cli, caller):
    write(TREE | {"model.py": caller})
    assert "model.py:2" in cli("lint", ".").out


@pytest.mark.parametrize(
    "text",
    ["def f(rope): return rope", "import torch\nALL = (torch.ops.aten.abs, torch.ops.aten.neg)"],
)
def test_a_namesake_and_a_table_are_not_read(cli, monkeypatch, text):
    paths, read = [], TreeFiles.read
    monkeypatch.setattr(TreeFiles, "read", lambda *given: paths.append(given[1]) or read(*given))
    write(TREE | {"model.py": text})
    assert cli("lint", ".").code == 0
    assert "acme/kernels/rope.py" in paths
    assert "model.py" not in paths


def search_of(contents):
    files = TreeFiles(MemoryTree(contents), PLAIN, list(contents))
    search = Search(Store(None, "project"), files, Workers(Work(), files))
    search.add(group(contents, language_of))
    return search


def test_a_file_has_one_term_of_each_collection():
    search = search_of({"a.py": "a x", "copy.py": "a x", "b.py": "b x", "c.py": "a", "d.py": None})
    assert search.having(["a"]) == {"a.py", "copy.py", "c.py"}
    assert search.having(["a", "b"], ["x", "y"]) == {"a.py", "copy.py", "b.py"}
    assert search.having(["a"], ["x"], ["b"]) == search.having([]) == search.having(["z"]) == set()
    assert [search.has(path, "a") for path in ("copy.py", "b.py", "d.py")] == [True, False, False]
    assert search.numbers.keys() == {"a.py", "copy.py", "b.py", "c.py"}
    assert search.numbers["a.py"] == search.numbers["copy.py"]


def test_the_same_text_has_other_terms_in_another_language():
    search = search_of({"a.cpp": "import kit", "a.py": "import kit"})
    assert search.having(["@kit"]) == {"a.py"}
    assert search.imports_of("a.py") == {"import", "kit"}
    assert search.imports_of("a.cpp") == search.imports_of("gone.py") == set()


def test_a_file_is_imported_only_by_others_of_its_language():
    search = search_of({"kit.py": "import kit", "a.py": "import kit", "b.cpp": '#include "kit.h"'})
    assert (search.importing("kit.py"), search.importing("x/kit.h")) == ({"a.py"}, {"b.cpp"})


def test_plain_aliases_are_told_from_the_text():
    search = search_of({"a.py": f"import numpy as np\n{ALIAS}space = torch.ops.demo\n"})
    assert search.likely_exports("a.py") == {RUN, Export("space", ("demo",))}


CALLERS = {
    "scan": "torch.ops.demo.scan()",
    "sort": "torch.ops.demo.sort()",
    "aten": "torch.ops.aten.scan()",
    "other": "torch.ops.other.scan()",
    "any_scan": "ops = torch.ops\nx.scan()",
    "any_demo": "ops = torch.ops\nx.demo",
    "computed": "getattr(torch.ops.aten, name)",
    "words": "demo.scan()",
}


@pytest.mark.parametrize(
    ("packets", "callers"),
    [
        ({("demo", "scan")}, "scan any_scan"),
        ({("demo", "scan"), ("demo", "sort")}, "scan sort any_scan"),
        ({("demo", "sort"), ("aten", "scan")}, "sort aten any_scan"),
        ({("demo", "")}, "scan sort any_demo"),
        ({("", "scan")}, "scan other any_scan"),
        (set(), ""),
    ],
)
def test_the_files_that_may_call_an_operator_by_its_name(packets, callers):
    search = search_of({f"{name}.py": source for name, source in CALLERS.items()})
    assert search.calling(packets, {}) == {f"{name}.py" for name in ["computed", *callers.split()]}


@pytest.mark.parametrize(
    ("target", "packet", "callers"),
    [
        (("demo", "scan"), ("demo", "scan"), "abc"),
        (("other", "scan", "out"), ("demo", "scan"), "abc"),
        (("demo", "sort"), ("demo", ""), "abc"),
        (("demo", "sort"), ("demo", "scan"), ""),
        (("other", "sort"), ("demo", ""), ""),
        (("demo",), ("demo", "scan"), "ab"),
        (("demo",), ("", "scan"), "ab"),
        (("demo",), ("demo", ""), "abc"),
        (("other",), ("demo", "scan"), ""),
        (("other",), ("demo", ""), ""),
        ((), ("demo", "scan"), "ab"),
        (None, ("demo", ""), ""),
    ],
)
def test_the_files_that_may_call_an_operator_through_an_alias(target, packet, callers):
    contents = {"a.py": "x.scan()", "b.py": "getattr(x, name)", "c.py": "x.other()"}
    seen = dict.fromkeys(contents, frozenset({Export("x", target)}))
    assert search_of(contents).calling({packet}, seen) == {f"{name}.py" for name in callers}


LAZY = "def __getattr__(name): ...\n"


@pytest.mark.parametrize(
    ("others", "of_a_helper", "of_an_alias"),
    [
        ({"a.py": "from p.kit import run"}, "a", "a"),
        ({"a.py": "import p.kit\np.kit.run()"}, "a", "a"),
        ({"a.py": "from p.kit import other", "b.py": "from other import run"}, "", ""),
        ({"a.cpp": "kit run"}, "", ""),
        ({"a.py": "from p.kit import run", "b.py": "from a import run"}, "a b", "a b"),
        ({"a.py": "import p.kit\np.kit.run()", "b.py": "from a import run"}, "a", "a"),
        ({"a.py": "from p.kit import *", "b.py": "from a import run"}, "b", "b"),
        (
            {"a.py": "from p.kit import *\nfrom b import *", "b.py": "from a import *\nrun"},
            "b",
            "b",
        ),
        ({"a.py": "from p.kit import *", "b.py": "from a import *", "c.py": "b.run"}, "c", "c"),
        ({"p/__init__.py": "from .kit import *", "p/x/a.py": "from .. import run"}, "a", "a"),
        ({"p/__init__.py": "from .kit import *", "p2/a.py": "from . import run"}, "", ""),
        ({"p/a.py": "from . import run", "b.py": "kit"}, "", ""),
        ({"q/__init__.py": "from p import kit as tools", "a.py": "q.tools.run()"}, "a", "a"),
        ({"q/__init__.py": "from p import kit as tools", "a.py": "tools.run()"}, "", ""),
        ({"q/__init__.py": "from p import kit as k, x as tools", "a.py": "q.tools.run()"}, "", ""),
        ({"q.py": "from p import kit as tools", "a.py": "q.tools.run()"}, "", ""),
        ({"p/__init__.py": LAZY, "a.py": "from p import run"}, "a", ""),
        ({"p/__init__.py": f"{LAZY}ALL = ['run']", "a.py": "from p import run"}, "a", "a"),
        ({"q/__init__.py": LAZY, "a.py": "from q import run"}, "", ""),
        ({"p/lazy.py": LAZY, "a.py": "from lazy import run"}, "", ""),
        ({"q.py": f"{LAZY}MODULE = 'kit'", "a.py": "from q import run"}, "a", ""),
        ({"torch/__init__.py": "from p.kit import *", "a.py": "torch.run()"}, "a", ""),
    ],
)
def test_the_files_that_may_take_an_export(others, of_a_helper, of_an_alias):
    search = search_of({"p/kit.py": "run = 1", **others})
    for export, takers in (Export("run"), of_a_helper), (RUN, of_an_alias):
        seen = search.seen({"p/kit.py": frozenset({export})})
        assert {module_name(path): exports for path, exports in seen.items()} == {
            name: {export} for name in takers.split()
        }


def test_a_package_is_taken_from_without_being_named():
    search = search_of({"p/__init__.py": "run = 1", "p/a.py": "from . import run"})
    assert search.seen({"p/__init__.py": frozenset({RUN})}) == {"p/a.py": {RUN}}


def test_a_copy_of_a_module_may_take_from_it():
    search = search_of(dict.fromkeys(["kit.py", "copy.py"], "run = kit.run"))
    assert search.seen({"kit.py": frozenset({RUN})}) == {"copy.py": {RUN}}


@pytest.mark.parametrize(
    ("export", "takers"), [(Export("run"), {"a.py", "b.py", "c.py"}), (RUN, {"a.py", "b.py"})]
)
def test_an_alias_named_as_its_module_needs_a_way_there(export, takers):
    contents = {"p/run.py": "run = 1", "a.py": "import run", "b.py": "p.run.run", "c.py": "run"}
    assert search_of(contents).seen({"p/run.py": frozenset({export})}).keys() == takers


@pytest.mark.parametrize(
    ("path", "takers"),
    [("kit.h", {"a.cpp"}), ("__init__.py", {"a.py"}), ("unsearched.py", {"__init__.py", "a.py"})],
)
def test_an_export_without_a_module_goes_to_each_file_that_names_it(path, takers):
    search = search_of(dict.fromkeys(["kit.h", "__init__.py", "a.py", "a.cpp"], "run"))
    assert search.seen({path: frozenset({Export("run")})}).keys() == takers


def test_a_file_that_is_added_later_sees_the_exports_too():
    contents = {"kit.py": "run = 1", "a.py": "run", "late.py": "from kit import *\nrun"}
    files, offered = TreeFiles(MemoryTree(contents), PLAIN, []), {"kit.py": frozenset({RUN})}
    search = Search(Store(None, "project"), files, Workers(Work(), files))
    search.add({"python": ["kit.py", "a.py"]})
    assert search.seen(offered) == {}
    search.add({"python": ["late.py"]})
    assert search.seen(offered) == {"late.py": {RUN}}
