"""Git, the index and two directories give one verdict, whatever the cache holds."""

import os
import random
import shutil
from pathlib import Path

import pytest

from bccheck.common import limits
from bccheck.index import tree_files
from bccheck.index.scan import Scan
from tests.helpers import commit, git, library, write

EDITABLE = ("one", "two", "three")


def project(rng):
    """Operators that rest on chains of modules and headers of any length, with words to edit."""
    word = lambda: rng.choice(EDITABLE)  # noqa: E731
    files = {
        "bccheck.yaml": f"macros: {{EXT: {word()}}}",
        "p/__init__.py": "",
        "p/n0.py": f'NS = "{word()}"\nKIND = "int {word()}"',
        "p/unrelated.py": f"def {word()}(x):\n  return x",
        "include/h0.h": f'#define ARGS0 "Tensor {word()}"\n#define SPACE {word()}',
        "src/unrelated.cpp": f"int {word()}() {{ return 0; }}",
        "ops.yaml": f"- func: y::f(Tensor {word()}) -> Tensor",
    }
    names, helpers, headers = (rng.randint(1, 5) for _ in range(3))
    for n in range(1, names + 1):
        files[f"p/n{n}.py"] = f'from .n{n - 1} import NS, KIND as K\nKIND = K + ", int {word()}{n}"'
    files["p/w0.py"] = (
        f"import torch\nfrom p.n{names} import NS, KIND\nlib = torch.library.Library(NS, 'DEF')\n"
        f"def step0(name):\n  lib.define(f'{{name}}({{KIND}}, int {word()}_) -> ()')"
    )
    for n in range(1, helpers + 1):
        call = f"w{n - 1}.step{n - 1}(name + '_{word()}')"
        files[f"p/w{n}.py"] = f"from p import w{n - 1}\ndef step{n}(name):\n  {call}"
    files["p/user.py"] = f"from .w{helpers} import step{helpers} as make\nmake('{word()}')"
    for n in range(1, headers + 1):
        body = f'ARGS{n - 1} ", int {word()}{n}"'
        files[f"include/h{n}.h"] = f'#include "h{n - 1}.h"\n#define ARGS{n} {body}'
    files["include/op.h"] = (
        f'#include "h{headers}.h"\n#define OP(n) TORCH_LIBRARY_FRAGMENT(SPACE, m)'
        f' {{ m.def(#n "(" ARGS{headers} ") -> ()"); }}'
    )
    files["src/user.cpp"] = f'#include "op.h"\nOP(c_{word()})'
    files["src/block.cpp"] = "TORCH_LIBRARY(EXT, m) { add(m); }"
    files["src/add.cpp"] = f'void add(Library& m) {{ m.def("a(int {word()}) -> ()"); }}'
    return files | uses(word)


def uses(word):
    """A kernel, a fake and calls, each of which reaches its operator through another file."""
    keyword, space = word(), f"u_{word()}"
    kernel = f'#include "kernel.h"\nTORCH_LIBRARY_IMPL({space}, CPU, m) {{ m.impl(NAME, &run); }}'
    fake = "import torch\nfrom p.name import NAME\n@torch.library.register_fake(NAME)\n"
    return {
        "src/used.cpp": library(f"g(Tensor x, *, int {keyword}) -> Tensor", namespace=space),
        "include/kernel.h": '#define NAME "g"\nusing other = bool;\nusing one = int64_t;\n'
        '#include "prototype.h"',
        "include/prototype.h": "at::Tensor run(at::Tensor x, one n);",
        "src/kernel.cpp": kernel,
        "p/name.py": f'NAME = "{space}::g"',
        "p/fake.py": f"{fake}def fake(x, *, {keyword}): return x",
        "p/alias.py": f"import torch\nspace = torch.ops.{space}\nrun = space.g",
        "p/call.py": f"from p.alias import run\ndef f(x): return run(x, {keyword}=1)",
        "p/other_call.py": f"from p import alias\ndef f(x): return alias.space.g(x, {keyword}=1)",
    }


def edited(text, rng):
    choice = rng.random()
    if choice < 0.15:
        return None
    if choice < 0.25 or not any(word in text for word in EDITABLE):
        return f"\n{text}"
    word = rng.choice([word for word in EDITABLE if word in text])
    return text.replace(word, "other", 1)


def verdict(result):
    return result.code, result.code != 2 and sorted(result.found)


@pytest.mark.parametrize("seed", range(4))
def test_any_edit_gets_one_verdict(report, repository, monkeypatch, seed):
    rng = random.Random(seed)
    files = project(rng)
    commit(files)
    write({f"../old/{name}": text for name, text in files.items()})
    warm = os.path.abspath("../warm")
    codes = []
    for name in files:
        write({name: edited(files[name], rng)})
        git("add", "-A")
        shutil.copytree(".", "../new", ignore=shutil.ignore_patterns(".git"))
        verdicts = []
        for arguments in ["--base", "HEAD"], ["--staged", "--base", "HEAD"], ["../old", "../new"]:
            for cache in os.path.abspath("../cold"), warm:
                monkeypatch.setenv("XDG_CACHE_HOME", cache)
                verdicts.append(verdict(report(*arguments)))
            shutil.rmtree("../cold", ignore_errors=True)
        assert verdicts == verdicts[:1] * 6, name
        codes.append(verdicts[0][0])
        shutil.rmtree("../new")
        git("reset", "-q", "--hard")
    assert codes.count(1) > len(codes) / 2 and 0 in codes


@pytest.fixture
def parsed(monkeypatch):
    """The files that a reader has been given."""
    paths, read = [], tree_files.read_source
    monkeypatch.setattr(
        tree_files, "read_source", lambda f, *r: paths.append(f.path) or read(f, *r)
    )
    return paths


FILES = {
    "names.h": '#define NAME "step"',
    "a.cpp": '#include "names.h"\n#include "later.h"\n' + library('a(int " NAME ") -> ()'),
    "b.cpp": library("b() -> int"),
    "notes.py": "x = 1",
}


@pytest.mark.parametrize(
    ("edit", "again", "code"),
    [
        ({"notes.py": "x = 2"}, [], 0),
        ({"b.cpp": None}, [], 1),
        ({"b.cpp": library("b(int n) -> int")}, ["b.cpp"], 1),
        ({"names.h": '#define NAME "stride"'}, ["a.cpp"], 1),
        ({"later.h": '#undef NAME\n#define NAME "stride"'}, ["a.cpp"], 1),
    ],
)
def test_only_what_an_edit_can_affect_is_read_again(report, repository, parsed, edit, again, code):
    commit(FILES)
    report("--base", "HEAD", "--path", ".")
    assert parsed == ["a.cpp", "b.cpp"]
    write(edit)
    assert report("--base", "HEAD").code == code
    assert parsed[2:] == again


def test_what_earlier_commits_brought_is_watched_too(report, repository):
    commit(FILES)
    report("--base", "HEAD", "--path", ".")
    commit({"more.h": '#define MORE "step"', "notes.py": "x = 2"})
    assert report("--base", "HEAD").code == 0
    commit({"c.cpp": '#include "more.h"\n' + library('c(int " MORE ") -> ()')})
    write({"more.h": '#define MORE "stride"'})
    assert report("--base", "HEAD").found == [("argument-renamed", "demo::c")]


def test_what_a_commit_rests_on_is_worked_out_once(report, repository, monkeypatch):
    asked, watched = [], Scan.watched
    monkeypatch.setattr(Scan, "watched", lambda scan: asked.append(scan) or watched(scan))
    commit(FILES)
    for schema in "b(int n) -> int", "b(int m) -> int":
        write({"b.cpp": library(schema)})
        assert report("--base", "HEAD").code == 1
    assert len(asked) == 1


def test_a_new_user_of_a_helper_is_found_with_a_warm_cache(report, repository):
    commit({"h.py": "import torch\ndef add(n):\n  torch.library.define(n, '() -> ()')"} | FILES)
    report("--base", "HEAD", "--path", ".")
    write({"notes.py": "from h import add\nadd('d::f')"})
    assert report("--base", "HEAD").json["summary"]["added"] == 1


def test_a_new_call_is_found_with_a_warm_cache(report, repository):
    commit(FILES)
    report("--base", "HEAD", "--path", ".")
    write({"notes.py": "import torch\ntorch.ops.demo.b(1)"})
    assert report("--base", "HEAD").found == [("call-mismatch", "demo::b")]


def test_a_linked_folder_is_followed_in_git_as_on_disk(report, repository):
    write({"real/c.py": 'S = "(int step) -> ()"', "src/.keep": ""})
    os.symlink("../real", "src/pkg")
    commit({"o.py": "import torch\nfrom pkg.c import S\ntorch.library.define('d::f', S)"})
    assert report("--base", "HEAD", "--path", ".").json["summary"]["old"] == 1
    write({"real/c.py": 'S = "(int stride) -> ()"'})
    assert (
        report("--base", "HEAD").found
        == report("HEAD:", ".").found
        == [("argument-renamed", "d::f")]
    )


@pytest.mark.parametrize("fault", ["cut", "shared"])
def test_a_damaged_or_shared_cache_is_not_used(cli, parsed, monkeypatch, fault):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("../cache"))
    write({"b.cpp": FILES["b.cpp"]})
    first = cli("dump", ".")
    assert (cli("dump", "."), parsed) == (first, ["b.cpp"])
    (file,) = Path("../cache/bccheck").glob("facts-*")
    if fault == "cut":
        file.write_bytes(file.read_bytes().replace(b"-> int", b"-> str"))
    else:
        file.chmod(0o666)
    assert (cli("dump", "."), parsed) == (first, ["b.cpp"] * 2)


def test_the_cache_is_bounded(cli, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("../cache"))
    monkeypatch.setattr(limits, "CACHE_FILES", 3)
    for n in range(5):
        write({f"p{n}/b.cpp": FILES["b.cpp"]})
        cli("dump", f"p{n}")
    assert len(os.listdir("../cache/bccheck")) == 3


def test_with_a_warm_cache_a_folder_that_stops_being_a_package_is_noticed(report, repository):
    commit(FILES | {"dist/__init__.py": "", "dist/o.cpp": library("f() -> int")})
    report("--base", "HEAD", "--path", ".")
    write({"dist/__init__.py": None})
    assert report("--base", "HEAD").found == [("operator-removed", "demo::f")]


def test_with_a_warm_cache_an_edit_behind_a_link_is_noticed(report, repository):
    write(FILES | {"names.h": "", "real.h": FILES["names.h"]})
    os.remove("names.h")
    os.symlink("real.h", "names.h")
    commit({})
    report("--base", "HEAD", "--path", ".")
    write({"real.h": '#define NAME "stride"'})
    assert report("--base", "HEAD").found == [("argument-renamed", "demo::a")]
