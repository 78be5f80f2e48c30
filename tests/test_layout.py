"""Data flows one way, and a run imports only what it needs."""

import ast
import importlib
import re
import subprocess
import sys

import pytest

from tests.helpers import ROOT, commit, write

PACKAGE = ROOT / "bccheck"
# Each may import only from the layers before its own.
LAYERS = [
    {"version"},
    {"common"},
    {"schema"},
    {"model"},
    {"readers", "trees"},
    {"index", "rules"},
    {"releases"},
    {"inputs", "policy"},
    {"reports", "workspace"},
    {"commands"},
    {"api", "cli"},
    {"__init__"},
    {"__main__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((own, (prefix + alias.name).split(".")) for alias in node.names)


def test_imports_go_one_way():
    edges = {(own, parts[1]) for own, parts in imports() if parts[0] == "bccheck"}
    assert [(a, b) for a, b in edges if a != b and DEPTH[a] <= DEPTH[b]] == []


def test_inputs_know_nothing_of_rules_or_policy():
    used = {parts[1] for own, parts in imports() if own == "inputs" and parts[0] == "bccheck"}
    assert used.isdisjoint({"policy", "rules"})


def test_the_commands_choose_no_sides():
    used = {".".join(parts[1:3]) for own, parts in imports() if own == "cli"}
    assert used.isdisjoint({"trees.baseline", "trees.changes", "trees.revision"})


def test_only_the_readers_parse_source():
    assert {own for own, parts in imports() if parts[0] == "ast"} == {"readers", "policy"}


def test_readers_do_not_know_the_grammar():
    used = {parts[2] for own, parts in imports() if own == "readers" and parts[1:2] == ["schema"]}
    assert used <= {"dialect", "model", "names"}


@pytest.mark.parametrize(
    ("module", "users"),
    [("lark", {"schema"}), ("click", {"cli"}), ("subprocess", {"trees", "readers"})],
)
def test_who_may_use_a_library(module, users):
    assert {own for own, parts in imports() if parts[0] == module} == users


def test_the_runtime_dependencies():
    outside = {parts[0] for _, parts in imports()} - sys.stdlib_module_names - {"bccheck"}
    assert outside - {"lsprotocol", "pygls"} == {
        "click",
        "elftools",
        "flatbuffers",
        "lark",
        "packaging",
        "rich",
        "yaml",
    }


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [(["check", "--staged"], set()), (["check", "a.txt", "a.txt"], {"lark"})],
)
def test_heavy_imports_are_lazy(repository, arguments, needed):
    commit({"a.txt": "d::f() -> int"})
    write({"notes.py": "x = 1"})
    script = f"import sys, bccheck.cli.main as m; m.run({arguments}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"flatbuffers", "lark", "rich", "yaml"}.intersection(loaded) <= needed


@pytest.mark.parametrize("package", ["rules/changes", "rules/linting"])
def test_each_module_of_rules_is_imported_by_its_package(package):
    paths = (PACKAGE / package).glob("*.py")
    with_rules = {
        path.stem for path in paths if re.search(r"@rule\(| = define\(", path.read_text())
    }
    listed = importlib.import_module(f"bccheck.{package.replace('/', '.')}").__all__
    assert with_rules == set(listed) - {"find_problems"}
