"""Git, the index and two directories give one verdict, whatever the cache holds."""

import os
import random
import shutil

import pytest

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
    return files | uses(word) | computed(word)


def computed(word):
    """Operators that cannot be read, and that other files feed."""
    return {
        "include/reg.h": "inline void reg(Library& m, const char* n) { m.def(n, &run); }",
        "src/fed.cpp": f'TORCH_LIBRARY_FRAGMENT(fed, m) {{ reg(m, "{word()}"); }}',
        "p/rows.py": "ROWS = []\ndef note(name):\n  ROWS.append(name)",
        "p/row.py": f"from p.rows import note\nnote('{word()}')",
        "p/fed.py": "import torch\nfrom p.rows import ROWS\n"
        "for name in ROWS: torch.library.define(name, '() -> int')",
    }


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
    outcomes = []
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
        outcomes.append(verdicts[0])
        shutil.rmtree("../new")
        git("reset", "-q", "--hard")
    assert sum(bool(found) for _, found in outcomes) > len(outcomes) / 2 and (0, []) in outcomes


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
        ({"names.h": FILES["names.h"] + "\n#ifdef A\n#define B\n#endif\nint f();"}, [], 0),
        ({"names.h": FILES["names.h"] + '\n#include "more.h"'}, ["a.cpp"], 0),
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


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("using T = int64_t;", "using T = double;"),
        ("#if 1\nusing T = bool;\n#else\nusing T = double;\n#endif",) * 2,
        (
            "#define A\n#ifndef A\nusing T = bool;\n#endif",
            "#ifndef A\nusing T = bool;\n#endif\n#define A",
        ),
        ("namespace a { using T = bool; }\nusing namespace a;", "namespace a { using T = bool; }"),
        ('using T = bool;\nauto N = "f";', 'using T = bool;\nauto N = "g";'),
    ],
)
def test_a_header_edit_that_touches_what_a_file_sought_is_noticed(cli, monkeypatch, old, new):
    source = '#include "h.h"\nT f(T x);\nTORCH_LIBRARY(d, m) { m.def("k", &f); m.def(N, &f); }'
    write({"a.cpp": source, "h.h": old})
    before = cli("dump", ".")
    write({"h.h": new.replace("#if 1", "#if 0")})
    warm = cli("dump", ".")
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    assert before != warm == cli("dump", ".")


def test_a_header_that_appears_where_git_ignores_it_is_noticed(cli, repository):
    commit(
        {
            "a.cpp": '#include "made.h"\n' + library("f() -> int", namespace="NS"),
            ".gitignore": "made.h",
        }
    )
    assert cli("dump", "HEAD:").out == cli("dump", ".").out == "NS::f() -> int\n"
    write({"made.h": "#define NS acme"})
    assert (cli("dump", ".").out, cli("dump", "HEAD:").out) == (
        "acme::f() -> int\n",
        "NS::f() -> int\n",
    )


def test_only_files_that_can_name_the_operators_in_question_are_read(cli, repository, parsed):
    calls = {f"{name}.py": f"import torch\ndef f(): torch.ops.demo.{name}()" for name in "ab"}
    aten = {"c.py": "import torch\ndef f(): torch.ops.aten.a()"}
    commit({"o.cpp": library("a() -> int", "b() -> int")} | calls | aten)
    write({"o.cpp": library("a(int n) -> int", "b() -> int")})
    assert "call-mismatch" in cli("check", "--base", "HEAD").out
    assert parsed == ["o.cpp", "o.cpp", "a.py"]
    cli("lint", ".")
    assert parsed[3:] == ["b.py"]


def test_an_export_is_known_by_its_module(cli, parsed):
    helper = "import torch\ndef add(name):\n  torch.library.define(name, '() -> int')"
    write(
        {"kit.py": helper, "a.py": "from kit import add\nadd('d::f')", "b.py": "from x import add"}
    )
    assert (cli("dump", ".").out, parsed) == ("d::f() -> int\n", ["kit.py", "a.py"])


@pytest.mark.parametrize("seed", range(6))
def test_a_history_of_edits_gets_the_verdicts_of_a_cold_run(cli, repository, monkeypatch, seed):
    """Edits pile up, are undone and are committed, so that each run inherits from another state."""
    rng = random.Random(seed)
    files = project(rng)
    commit(files)
    for _ in range(14):
        for name in rng.sample(sorted(files), 2):
            text = files[name] if rng.random() < 0.4 else edited(files[name], rng)
            write({name: text} if text or os.path.exists(name) else {})
        command = rng.choice([("check", "--base", "HEAD"), ("lint", "."), ("check", "HEAD:", ".")])
        results = []
        for cache in os.path.abspath("../warm"), os.devnull:
            monkeypatch.setenv("XDG_CACHE_HOME", cache)
            results.append(cli(*command, "--format", "json"))
        assert results[0] == results[1]
        if rng.random() < 0.3:
            commit({})
