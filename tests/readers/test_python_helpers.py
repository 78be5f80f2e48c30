"""However a helper is reached, its operators are read or listed as unknown."""

import pytest

from bccheck.index.tree_files import TreeFiles, Visible
from bccheck.readers.options import SourceOptions
from bccheck.trees.directory import DirectoryTree
from tests.helpers import commit, library, read_tree, write

SCAN = "acme::scan(Tensor x) -> Tensor"
FUNCTION = "def scan(x: torch.Tensor) -> torch.Tensor: ..."
MAKE = "import torch\ndef op(name):\n  return torch.library.custom_op(name, mutates_args=())\n"
USER = f'import torch\nfrom kit import op\n@op("acme::scan")\n{FUNCTION}'
LIBRARY = 'import torch\nlib = torch.library.Library("acme", "DEF")\n'


@pytest.mark.parametrize(
    ("helper", "use", "is_read"),
    [
        ("op = lambda name, **more: torch.library.custom_op(name, **more)", "op", True),
        ("class Compat:\n  op = staticmethod(torch.library.custom_op)", "Compat.op", True),
        ("class Compat:\n  op = torch.library.custom_op\nkit = Compat", "kit.op", True),
        ("OPS = {'plain': torch.library.custom_op}", "OPS['plain']", True),
        ("import types\nkit = types.SimpleNamespace(op=torch.library.custom_op)", "kit.op", False),
        ("from other import logged\nop = logged(torch.library.custom_op)", "op", False),
    ],
)
def test_a_helper_that_is_no_plain_function(helper, use, is_read):
    user = f'import torch, helper\n@helper.{use}("acme::scan", mutates_args=())\n{FUNCTION}'
    schemas, unknowns = read_tree({"helper.py": f"import torch\n{helper}", "ops.py": user})
    assert (schemas, bool(unknowns)) == ([SCAN] if is_read else [], not is_read)


@pytest.mark.parametrize(
    ("helper", "call"),
    [
        ("def add(m, text): m.define(text)", "add(lib, {})"),
        ("add = lambda m, text: m.define(text)", "add(lib, {})"),
        ("def add(text, m=lib): m.define(text)", "add({})"),
        ("class Kit:\n  M = lib\n  @classmethod\n  def add(c, t): c.M.define(t)", "Kit.add({})"),
        ("@dataclass\nclass Kit:\n  add: object\nkit = Kit(lib.define)", "kit.add({})"),
    ],
)
def test_a_helper_whose_library_has_no_telling_name(helper, call):
    user = "import kit\nfrom kit import lib\nkit." + call.format('"scan(Tensor x) -> Tensor"')
    assert read_tree({"kit.py": LIBRARY + helper, "ops.py": user}) == ([SCAN], [])


def test_a_method_of_a_library_in_another_projects_object():
    helper = LIBRARY + "import types\nheld = types.SimpleNamespace(add=lib.define)"
    user = 'from kit import held\nheld.add("scan(Tensor x) -> Tensor")'
    schemas, unknowns = read_tree({"kit.py": helper, "ops.py": user})
    assert (schemas, "cannot be followed" in unknowns[0]) == ([], True)


def test_defining_something_else_declares_nothing():
    helper = "def add(module, source): module.define(source)"
    user = 'from kit import add\nimport torch\nadd(torch.jit.CompilationUnit(), "def f(): pass")'
    assert read_tree({"kit.py": helper, "ops.py": user}) == ([], [])


@pytest.mark.parametrize(
    "code",
    [
        "class Script:\n  def define(self, source): self.inner.define(source)",
        "def fill(module, n): module.define(f'def size(self): return {n}')",
    ],
)
def test_what_defines_torchscript_is_no_helper(code):
    """Its callers would all be followed, which in PyTorch's tree is most of the code."""
    write({"kit.py": code})
    files = TreeFiles(DirectoryTree("."), SourceOptions(), ["kit.py"])
    assert not files.read_aside("kit.py", Visible({}, {})).exports


def test_a_helper_in_a_package_below_another_root():
    assert read_tree({"libs/kit/kit/__init__.py": MAKE, "ops.py": USER}) == ([SCAN], [])


@pytest.mark.parametrize("folder", ["tests", "examples", "benchmarks", "build"])
def test_a_helper_in_a_skipped_folder(folder):
    user = USER.replace("from kit", f"from {folder}.kit")
    toy = LIBRARY + 'lib.define("toy() -> ()")\n'
    assert read_tree({f"{folder}/kit.py": MAKE + toy, "ops.py": user}) == ([SCAN], [])


@pytest.mark.parametrize(
    "body",
    [
        "from kit.make import op\n  return op",
        'return getattr(importlib.import_module(f"{__name__}.{LAZY[name]}"), name)',
        'return getattr(importlib.import_module(".make", __name__), name)',
    ],
)
def test_a_helper_that_a_module_exports_lazily(body):
    package = f'import importlib\nLAZY = {{"op": "make"}}\ndef __getattr__(name):\n  {body}'
    files = {"kit/__init__.py": package, "kit/make.py": MAKE, "ops.py": USER}
    assert read_tree(files) == ([SCAN], [])


def test_a_lazy_export_that_cannot_be_followed_is_unknown():
    package = "import loader\ndef __getattr__(name):\n  return loader.find(name)"
    files = {"kit/__init__.py": package, "kit/make.py": MAKE, "ops.py": USER}
    assert read_tree(files) == ([], ["3 : it calls a helper that cannot be followed"])


@pytest.mark.parametrize(
    ("edit", "rule"),
    [
        ({"kit.py": "from installed import op"}, "unknown-edited"),
        ({"kit.py": None}, "unknown-edited"),
        ({"kit.py": "import installed\ndef op(name):\n  return lambda f: f"}, "operator-removed"),
        ({"kit.py": None, "ops.py": FUNCTION}, "operator-removed"),
    ],
)
def test_an_operator_whose_helper_is_lost_is_unknown_and_not_removed(
    report, repository, edit, rule
):
    commit({"kit.py": MAKE, "ops.py": USER, "kept.cpp": library("kept() -> int")})
    write(edit)
    assert report("--base", "HEAD").found == report("HEAD:", ".").found == [(rule, "acme::scan")]


@pytest.mark.parametrize(
    "loop",
    [
        "bits = 1\nwhile bits <= LAST:\n  lib.define(f'pack{bits}() -> ()')\n  bits *= 2",
        "def add(bits):\n  if bits <= LAST:\n    lib.define(f'pack{bits}() -> ()')\n"
        "    add(bits * 2)\nadd(1)",
        "bits = 1\nfor _ in range(LAST // 2):\n  lib.define(f'pack{bits}() -> ()')\n  bits *= 2",
    ],
)
def test_a_loop_is_followed_to_its_end_or_leaves_an_unknown(loop):
    packs = [f"acme::pack{bits}() -> ()" for bits in (1, 2, 4, 8)]
    assert read_tree({"ops.py": LIBRARY + loop.replace("LAST", "8")}) == (packs, [])
    assert read_tree({"ops.py": LIBRARY + loop.replace("LAST", "torch.most()")})[1]


@pytest.mark.parametrize(
    "code",
    [
        "print('row  # 1', DEFINE)",
        '"Declares it."; DEFINE',
        'print("""\n# a heading""", DEFINE)',
        "if x == 0: pass\n" + "  elif x == 1: pass\n" * 600 + "  else: DEFINE",
    ],
    ids=["hash", "semicolon", "long string", "elif"],
)
def test_a_declaration_is_found_wherever_it_stands_in_a_function(code):
    call = 'torch.library.define("acme::scan", "(Tensor x) -> Tensor")'
    source = f"import torch\ndef add(x):\n  {code.replace('DEFINE', call)}"
    assert read_tree({"ops.py": source}) == ([SCAN], [])


@pytest.mark.parametrize(
    "code",
    [
        "TABLE = []\nfor i in range(4096):\n  TABLE.append(i * i)",
        "T = {}\nfor i in range(999):\n  for j in range(999):\n    T[j] = i * j",
        f"MASK = 0x{'f' * 4000}\nTEXT = str(MASK)\nif torch.ops.acme.scan(0x{'f' * 4000}): pass",
        "class A0: pass\nclass B0: pass\n"
        + "".join(f"class {c}{n + 1}(A{n}, B{n}): pass\n" for n in range(40) for c in "AB"),
    ],
    ids=["table", "nested loops", "huge integer", "lattice"],
)
def test_ordinary_code_beside_a_declaration_leaves_it_readable(code):
    source = f'{LIBRARY}{code}\nlib.define("scan(Tensor x) -> Tensor")'
    assert read_tree({"ops.py": source}) == ([SCAN], [])
