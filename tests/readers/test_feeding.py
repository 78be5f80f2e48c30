"""An edit to what feeds a computed declaration is noticed, and no other edit is."""

import os

import pytest

from tests.helpers import commit, library, write

# Each project has one line with `GONE` in it, and one with `idle` that feeds nothing.
IDLE_CPP = '\nint kernel(int a) {\n  check(a, "idle");\n  return a;\n}'
IDLE_PYTHON = '\ndef kernel(a):\n  print("idle")\n  return a'
HELPER = "void reg(torch::Library& m, const char* n) { m.def(n, &kernel); }"
MACRO = '#define OP(n) reg(m, "d::" n)'
LIBRARY = 'import torch\nlib = torch.library.Library("d", "DEF")\n'


def block(*statements):
    return "\nTORCH_LIBRARY(d, m) {\n" + "\n".join(statements) + "\n}"


def loop(items, name="each"):
    return f'\nfor each in {items}:\n  lib.define({name} + "() -> ()")'


CALLS = block('reg(m, "kept");', 'reg(m, "GONE");')
CPP = {
    "a helper": {"o.cpp": HELPER + CALLS},
    "a helper in another file": {"o.cpp": CALLS, "h.cpp": HELPER},
    "a helper of a helper": {
        "o.cpp": block('outer(m, "kept");', 'outer(m, "GONE");'),
        "g.cpp": "void outer(torch::Library& l, std::string s) { reg(l, s.c_str()); }",
        "h.cpp": HELPER,
    },
    "a macro around a helper": {
        "o.cpp": '#include "m.h"' + block('OP("kept");', 'OP("GONE");'),
        "m.h": f'#include "h.h"\n{MACRO}',
        "h.h": f"inline {HELPER}",
    },
    "a macro of the file's own": {"o.cpp": f"{HELPER}\n{MACRO}" + block('OP("GONE");')},
    "local variables": {
        "o.cpp": "static void reg(torch::Library& m, const char* n) {\n"
        "auto name = parse(n); Schema s = inferred->named(name);\n"
        "if (!found) { m.def(std::move(s)); } }" + CALLS
    },
    "a lambda": {
        "o.cpp": block(
            'auto reg = [&](const std::string& n) { m.def((n + "() -> ()").c_str()); };',
            'reg("kept");',
            'reg("GONE");',
        )
    },
    "a name after a lambda": {
        "o.cpp": "void reg(torch::Library& m, F f, const char* n) { m.def(n, f); }"
        + block("reg(m, [](int a) { return a; }", ', "GONE"', ");")
    },
    "a lambda that is called at once": {
        "o.cpp": block(
            "const auto text = [] {", 'std::string s = "f(";', 's += "int GONE";',
            'return s + ") -> ()";', "}();", "m.def(text);",
        )
    },
    "the old registry": {
        "o.cpp": 'bool reg(std::string n) { torch::RegisterOperators().op("d::" + n, &kernel); }\n'
        'static bool a = reg("kept");\nstatic bool b = reg("GONE");'
    },
    "a class in a header": {
        "o.cpp": '#include "h.h"\nstatic auto a = bind<A>("A");\nstatic auto b = bind<B>("GONE");',
        "h.h": 'template <class T> auto bind(const char* n) { return torch::class_<T>("d", n); }',
    },
    "a constructor": {
        "o.cpp": '#include "h.h"\nstatic Binder a("A");\nstatic Binder b("GONE");',
        "h.h": 'struct Binder { Binder(const char* n) { torch::class_<T>("d", n); } };',
    },
    "a template's argument": {
        "o.cpp": "template <class T> void reg(torch::Library& m) { m.def(T::schema); }"
        + block("reg<Kept>(m);", "reg<GONE>(m);")
    },
    "a class template's argument": {
        "o.cpp": 'template <class T> struct B { B() { torch::class_<T>("d", T::name); } };\n'
        "static auto a = B<Kept>();\nstatic auto b = B<GONE>();"
    },
    "a method": {
        "o.cpp": "struct R { void add(torch::Library& l, const char* n) { l.def(n); } };"
        + block("R r;", 'r.add(m, "kept");', 'r.add(m, "GONE");', 'sum.add(idle);')
    },
    "rows": {
        "o.cpp": 'const Row rows[] = {\n{"kept", &kernel},\n{"GONE", &kernel},\n};'
        + block("for (const auto& row : rows) { m.def(row.name, row.function); }")
    },
    "rows in a header": {
        "o.cpp": '#include "h.h"' + block("for (auto& row : rows) m.def(row.name, row.function);"),
        "h.h": 'const Row rows[] = {\n{"kept", &kernel},\n{"GONE", &kernel},\n};',
    },
    "rows that other files add": {
        "o.cpp": "int add_row(const char* n) { rows().push_back({n}); return 0; }"
        + block("for (auto& row : rows()) { m.def(row.name); }"),
        "p.cpp": 'int a = add_row("kept");\nint b = add_row("GONE");',
    },
    "a function that builds the text": {
        "o.cpp": 'std::string sig() {\nstd::stringstream s;\ns << "int GONE";\nreturn s.str();\n}'
        + block('m.def("f(" + sig() + ") -> ()");')
    },
    "such a function in a header": {
        "o.cpp": '#include "h.h"' + block('m.def("f(" + sig() + ") -> ()");'),
        "h.h": 'inline std::string sig() { return "int a"\n", int GONE"\n; }',
    },
    "such a function in another file": {
        "o.cpp": '#include "h.h"' + block('m.def(sig("f"));'),
        "h.h": "std::string sig(std::string n);",
        "p.cpp": '#include "h.h"\nS sig(S n) {\nn += "(int GONE";\nreturn n + ") -> ()";\n}',
    },
    "a registry behind a macro": {
        "o.cpp": '#include "h.h"' + block("for (auto& op : all()) m.def(op->schema());"),
        "h.h": "List& all();\n#define ADD(T) static bool T##_ = (all().emplace_back(new T), true)",
        "p.cpp": '#include "h.h"\nADD(Kept)\nADD(GONE)\nint a;',
    },
    "the constants of several classes": {
        "o.cpp": 'struct A { static constexpr auto schema = "a() -> ()"; };\n'
        'struct B { static constexpr auto schema = "b() -> ()"; };\n'
        "template <class T> void reg(torch::Library& m) { m.def(T::schema); }"
        + block("reg<A>(m); // GONE", "reg<B>(m);")
    },
    "the constants of many classes in a header": {
        "o.cpp": '#include "h.h"\n'
        "template <class T> void reg(torch::Library& m) { m.def(T::name, &kernel); }"
        + block("reg<A0>(m);"),
        "h.h": "\n".join(
            f'struct A{n} {{ static constexpr auto name = "a{n}"{more}\n; }};'
            for n, more in enumerate(['\n"_GONE"', *[""] * 11])
        ),
    },
    "the bound of a loop": {
        "o.cpp": '#include "h.h"' + block("for (int d = 0; d < most; ++d) { m.def(sig(d)); }"),
        "h.h": "constexpr int most = 1\n+ GONE\n;",
    },
    "a prototype in a header": {
        "o.cpp": '#include "h.h"' + block('m.def("f", shim(&f));'),
        "h.h": "void f(int a\n, int GONE\n);",
    },
    "an alias in the prototype that a helper is passed": {
        "o.cpp": '#include "h.h"' + block('reg<&f>(m, "f");'),
        "h.h": "using Size = int\nGONE\n;\nvoid f(Size a);\n"
        "template <auto F> void reg(torch::Library& m, const char* n) { m.def(n, F); }",
    },
    "the function that the schema is inferred from": {
        "o.cpp": "int f(int a\n, int GONE\n) { return idle; }\n"
        "template <class F> void reg(torch::Library& m, const char* n, F g) { m.def(n, g); }"
        + block('reg(m, "f", &f);')
    },
}  # fmt: skip

NOTE = "OPS = []\ndef note(name):\n  OPS.append(name)\n"
ENUM = "import enum\nclass Kind(enum.Enum):\n  KEPT = enum.auto()\n  GONE = enum.auto()\n"
PYTHON = {
    "a list that a function fills": {
        "o.py": f'{LIBRARY}{NOTE}def more():\n  note("a")\n  note("GONE")\nlater(more){loop("OPS")}'
    },
    "a list that another module fills": {
        "o.py": f"{LIBRARY}OPS = []\ndef declare():" + loop("OPS").replace("\n", "\n  "),
        "p.py": 'from o import OPS as NAMES\nNAMES.append("kept")\nNAMES.append("GONE")',
    },
    "a list of a third module": {
        "o.py": f"{LIBRARY}import p\nfrom table import OPS{loop('OPS')}",
        "table.py": NOTE,
        "p.py": 'import table\ntable.note("kept")\ntable.note("GONE")\nset().note("idle")',
    },
    "a decorator that fills a dict": {
        "o.py": f"{LIBRARY}import p\nfrom table import OPS{loop('OPS')}",
        "table.py": "OPS = {}\ndef op():\n  def keep(f):\n    OPS[f.__name__] = f\n  return keep",
        "p.py": "from table import op\n@op()\ndef f(a,\n  GONE,\n):\n  return 'idle'",
    },
    "a dict that looks empty": {
        "o.py": f"{LIBRARY}import p\nfrom table import OPS{loop('sorted(OPS)')}",
        "table.py": "OPS = {}",
        "p.py": "from table import OPS\nOPS['GONE'] = 1",
    },
    "a list that looks whole": {
        "o.py": f"{LIBRARY}import p\nfrom table import OPS{loop('OPS')}",
        "table.py": "OPS = ['kept']",
        "p.py": "from table import OPS\nOPS.append('GONE')",
    },
    "a test in the loop": {
        "o.py": f"{LIBRARY}ON = {{\n'GONE',\n'kept'}}\nfor each in outside():\n"
        "  if each in ON:\n    lib.define(each)"
    },
    "the functions of a module": {
        "o.py": f"{LIBRARY}import inspect, p{loop('inspect.getmembers(p)', 'each[0]')}",
        "p.py": "def kept(): return 'idle'\ndef GONE(): ...",
    },
    "a helper that its caller does not make known": {
        "o.py": "from h import add\nadd(outside())",
        "h.py": f"{LIBRARY}def add(op):\n  text = str(op)\n  text = other(text, 'GONE')\n"
        "  lib.define(text)",
    },
    "an enumeration": {"o.py": f"{LIBRARY}{ENUM}{loop('Kind', 'each.name')}"},
    "an imported enumeration": {
        "o.py": f"{LIBRARY}from kinds import Kind{loop('Kind', 'each.name')}",
        "kinds.py": ENUM,
    },
    "a generator": {
        "o.py": f'{LIBRARY}def names():\n  yield "kept"\n  yield "GONE"{loop("names()")}'
    },
    "the members of a class": {
        "o.py": f"{LIBRARY}class Ops:\n  def kept(): ...\n  def GONE(): ...{loop('vars(Ops)')}"
    },
    "subclasses": {
        "o.py": f"{LIBRARY}class Base: ...\nclass Kept(Base): ...\nclass GONE(Base): ..."
        + loop("Base.__subclasses__()", "each.__name__")
    },
    "subclasses in another module": {
        "o.py": f"{LIBRARY}class Base: ...\ndef declare():"
        + loop("Base.__subclasses__()", "each.name").replace("\n", "\n  ")
        + "\ndeclare()",
        "p.py": 'from o import Base\nclass A(Base):\n  name = ("a"\n  "GONE"\n)',
    },
    "attributes of a class that is not known": {
        "o.py": f"{LIBRARY}class Base:\n  @classmethod\n  def declare(cls):\n"
        '    lib.define(cls.schema)\nclass A(Base):\n  other = "idle"\n  schema = "GONE"\n  pass'
    },
}
PROJECTS = {
    **{name: files | {"o.cpp": files["o.cpp"] + IDLE_CPP} for name, files in CPP.items()},
    **{name: files | {"o.py": files["o.py"] + IDLE_PYTHON} for name, files in PYTHON.items()},
}


@pytest.fixture(autouse=True)
def known(isolated):
    """A side with no schema at all is refused."""
    write({f"{folder}/known.cpp": library("f() -> ()") for folder in ("old", "new")})


def without_the_line(files):
    kept = {name: [e for e in text.split("\n") if "GONE" not in e] for name, text in files.items()}
    return {name: "\n".join(lines) for name, lines in kept.items()}


def rules(result):
    return result.code, {rule for rule, _ in result.found}


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_what_feeds_a_declaration_does_not_go_unnoticed(report, repository, monkeypatch, files):
    commit(files)
    write({name: "\n" + text.replace("idle", "busy") for name, text in files.items()})
    assert rules(report("--base", "HEAD")) == (0, set())
    write(without_the_line(files))
    assert rules(report("--base", "HEAD")) == (0, {"unknown-edited"})
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("../cold"))
    assert rules(report("HEAD:", ".")) == (0, {"unknown-edited"})


def findings(report, old, new):
    write({f"old/{name}": text for name, text in old.items()})
    write({f"new/{name}": text for name, text in (old | new).items()})
    return report("old", "new").json["findings"]


def test_the_warning_shows_the_statement_as_it_was_written(report):
    files = PROJECTS["a macro around a helper"]
    (gone,) = findings(report, files, without_the_line(files))
    assert (gone["old"], gone["old_location"]["path"], gone["old_location"]["line"]) == (
        'OP("GONE")', "old/o.cpp", 4,
    )  # fmt: skip
    assert gone["message"] == "it is gone, and a computed schema is made from it"
    (edited,) = findings(report, files, {"o.cpp": files["o.cpp"].replace("GONE", "other")})
    assert (edited["old"], edited["new"]) == ('OP("GONE")', 'OP("other")')


@pytest.mark.parametrize("name", ["a helper", "rows", "an enumeration", "a generator"])
def test_one_more_statement_is_no_finding(report, name):
    assert findings(report, without_the_line(PROJECTS[name]), PROJECTS[name]) == []


def test_a_statement_may_move_to_another_file(report):
    old = {"h.cpp": HELPER, "o.cpp": CALLS, "p.cpp": ""}
    assert findings(report, old, {"o.cpp": "", "p.cpp": CALLS}) == []


def test_a_declaration_that_goes_with_what_fed_it_gives_one_warning(report):
    old = {"o.cpp": HELPER + CALLS, "p.cpp": block('m.def("f() -> ()");')}
    assert [each["old"] for each in findings(report, old, {"o.cpp": ""})] == ["{n}"]


@pytest.mark.parametrize(
    "helper", [f"static {HELPER}", f"namespace {{ {HELPER} }}"], ids=["static", "no namespace"]
)
def test_a_private_helper_is_not_fed_by_the_calls_of_a_namesake(report, helper):
    old = {"h.cpp": helper + block(), "p.cpp": 'int f() {\nreg(m, "GONE");\n}'}
    assert findings(report, old, without_the_line(old)) == []


def test_a_function_of_the_files_own_is_not_the_helper(report):
    old = {"h.cpp": HELPER, "p.cpp": 'void reg(int a, S s) {}\nint f() {\nreg(1, "GONE");\n}'}
    assert (
        findings(report, old | {"o.cpp": block('m.def("f() -> ()");')}, without_the_line(old)) == []
    )


def test_a_common_name_counts_only_where_its_header_is_included(report):
    call = '\nint f() {\nreg(m, "GONE");\n}'
    old = {f"{number}.cpp": f"int a{number};{call}" for number in range(101)}
    old |= {"h.h": HELPER, "o.cpp": '#include "h.h"' + call + block('m.def("f() -> ()");')}
    found = findings(report, old, without_the_line(old))
    assert [each["old_location"]["path"] for each in found] == ["old/o.cpp"]


def test_a_helper_whose_calls_are_followed_has_nothing_to_feed(report):
    helper = LIBRARY + 'T = {"a": "int"}\ndef add(n):\n  lib.define(f"{n}({T[n]} x) -> ()")'
    old = {"h.py": helper, "o.py": 'from h import add\nadd("a")'}
    assert findings(report, old, {"h.py": helper.replace('"int"', '"int", "b": "str"')}) == []


def test_a_statement_whose_operator_was_read_gives_one_finding(report):
    old = {"o.py": f'{LIBRARY}{NOTE}note("kept")\nnote("GONE"){loop("OPS")}'}
    found = findings(report, old, without_the_line(old))
    assert [each["rule"] for each in found] == ["operator-removed"]


@pytest.mark.parametrize(
    "files",
    [
        PROJECTS["a function that builds the text"],
        PROJECTS["such a function in a header"],
        PROJECTS["such a function in another file"]
        | {"p.cpp": '#include "h.h"\nS sig(S n) {\nn += "(";\nn += "int GONE";\nreturn n;\n}'},
        {"o.py": f"{LIBRARY}def f():\n  t = x()\n  t += 'a'\n  t += 'GONE'\n  lib.define(t)"},
        {"o.py": f"{LIBRARY}class A(B):\n  a = 1\n  GONE = 2{loop('B.__subclasses__()')}"},
    ],
)
def test_one_more_part_of_a_text_is_an_edit(report, files):
    assert [each["rule"] for each in findings(report, without_the_line(files), files)] == [
        "unknown-edited"
    ]


def test_a_call_that_goes_is_reported_without_what_it_passed(report):
    old = {"o.cpp": f"int f(int a) {{ return a; }}\n{HELPER}" + block('reg(m, "GONE", &f);')}
    found = findings(report, old, without_the_line(old))
    assert [each["old"] for each in found] == ['reg(m, "GONE", &f)']


def test_every_method_of_a_builder_is_followed(cli):
    builder = (
        "class B:\n  def __init__(self, name):\n    self.name, self.all = name, []\n"
        "  def arg(self, a):\n    self.all.append(a)\n    return self\n"
        "  def build(self):\n    lib.define(self.name + '(' + ', '.join(self.all) + ') -> ()')\n"
    )
    calls = "from h import B\nB('f').arg('int a').build()\nb = B('g')\nb.arg('str b')\nb.build()"
    write({"src/h.py": LIBRARY + builder, "src/o.py": calls})
    assert cli("dump", "src").out == "d::f(int a) -> ()\nd::g(str b) -> ()\n"


def test_a_function_does_not_name_an_operator_that_is_named_after_something_else(cli):
    op = "def run(x: int) -> int: ...\ntorch.library.custom_op('d::' + {}, run, mutates_args=())"
    write({"old/a.py": "import torch\n" + op.format("outside('other')")})
    write({"new/a.py": "import torch\n" + op.format("outside(run.__name__)")})
    assert "d::run" not in cli("dump", "old").err and "d::run" in cli("dump", "new").err
