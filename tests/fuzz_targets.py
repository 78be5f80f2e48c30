"""What is fuzzed. Each target takes any bytes, and may fail only with a BccheckError."""

import contextlib
import functools
import io
import pickle
import tarfile
import tempfile
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path

from bccheck.common.errors import BccheckError
from bccheck.index.reading import read_source
from bccheck.index.run import Index
from bccheck.index.store import packed
from bccheck.inputs import snapshots, source_snapshots
from bccheck.inputs.loader import Loader
from bccheck.inputs.placement import Placement
from bccheck.model.facts import Exports
from bccheck.policy.allowlist_file import parse_allowlist
from bccheck.policy.comments import Comments
from bccheck.policy.config import parse_config
from bccheck.policy.entry_index import EntryIndex
from bccheck.readers import elf, symbols
from bccheck.readers.editing import patch_together
from bccheck.readers.models.reader import read_model
from bccheck.readers.names import uses_in_list
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import SourceFile, Unparsable
from bccheck.readers.text import decode
from bccheck.rules.compare.engine import compare
from bccheck.rules.linting import find_problems
from bccheck.rules.linting.side import Side
from bccheck.rules.mending.sources import Sources
from bccheck.schema.names import name_of
from bccheck.schema.parser import parse, parse_whole, surely_parses
from bccheck.schema.printer import show
from bccheck.trees.archive import open_archive
from tests.helpers import DATA


class NoFiles:
    def open(self, path):
        return None

    def files_named(self, name):
        return []

    def remembered(self, key, find):
        return find()

    def piece(self, text, read):
        return read(text)

    def exports_named_in(self, path):
        return Exports()


def grammar(text):
    if surely_parses(text):
        assert _parsed(parse_whole, text)
    schema = _parsed(parse, text)
    assert schema == _parsed(parse_whole, text)
    assert schema is None or parse(show(schema)) == schema


def _parsed(read, text):
    with contextlib.suppress(BccheckError):
        return read(text)
    return None


def dumps(text):
    sides = [snapshots.of_dump(part, "fuzz", "fuzz") for part in text.partition("\n\n")[::2]]
    if not any(side.malformed for side in sides):
        compare(*sides, forward=True)


def _read(text, language):
    with contextlib.suppress(Unparsable):
        file = SourceFile("fuzz", text)
        reading = read_source(file, language, SourceOptions(), NoFiles(), named_as="fuzz")
        assert pickle.loads(packed(reading)[1]).declarations == reading.declarations
        snapshot = source_snapshots.of_readings([reading], "fuzz", Placement())
        snapshot = snapshot._replace(text_of=lambda path: text)
        comments, sources = Comments([snapshot]), Sources([snapshot])
        fixes = []
        for rule, problem in find_problems(Side([snapshot])):
            comments.accept(rule.id, problem.location)
            fixes.append(sources.fix_for(rule, problem).edits)
        patch_together(fixes, {"fuzz": text.encode(errors="surrogateescape")})


def cpp(text):
    _read(text, "cpp")


def python(text):
    _read(text, "python")


def yaml(text):
    _read(text, "yaml")


def tablegen(text):
    _read(text, "tablegen")


def name_list(text):
    list(uses_in_list(text, "fuzz"))


def config(text):
    parse_config(text.encode(errors="replace"), "fuzz")


def cache_of_facts(text):
    """The text is written over a part of a real cache, which must not change what is read."""
    folder, expected, whole = _cached_project()
    (file,) = Path(folder.name, "cache").glob("index-*")
    start = zlib.crc32(_binary(text)) % len(whole)
    file.write_bytes(
        whole[:start] + _binary(text) + whole[start + len(text) :][: None if len(text) % 5 else 0]
    )
    assert _read_with_cache(folder.name) == expected


@functools.cache
def _cached_project():
    folder = tempfile.TemporaryDirectory(prefix="fuzz")
    Path(folder.name, "ops.py").write_text(TARGETS[python][1])
    expected = _read_with_cache(folder.name)
    (file,) = Path(folder.name, "cache").glob("index-*")
    return folder, expected, file.read_bytes()


def _read_with_cache(folder):
    index = Index(folder=f"{folder}/cache")
    loader = Loader(lambda: index, ExitStack())
    snapshot = loader.load(f"{folder}/ops.py", SourceOptions(), with_uses=True).with_uses(None)
    index.close()
    return snapshot.declarations, snapshot.unknowns, snapshot.uses


def allowlist(text):
    EntryIndex(parse_allowlist(text, "fuzz")).about(name_of(SCHEMA), SCHEMA)


def saved_model(text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        zipped.writestr(
            "m/models/m.json" if text.startswith("{") else "m/code/m.py",
            text.encode(errors="surrogateescape"),
        )
    read_model(io.BytesIO(packed.getvalue()), "fuzz.pt")


def _binary(text):
    """Targets take text, in which each character stands for a byte."""
    return text.encode("latin-1", "replace")


def model_file(text):
    read_model(io.BytesIO(_binary(text)), "fuzz.pte")


def lite_bytecode(text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        zipped.writestr("m/bytecode.pkl", _binary(text))
    read_model(io.BytesIO(packed.getvalue()), "fuzz.ptl")


def archive(text):
    name = "fuzz.zip" if text.startswith("PK") else "fuzz.tar"
    with open_archive(io.BytesIO(_binary(text)), name, bool) as tree:
        for path in tree.paths:
            tree.read(path)


def compiled_library(text):
    for read in elf.linkage_of, elf.imports_of, lambda file: elf.defined_in(file, ["f", "g"]):
        with contextlib.suppress(elf.UnreadLibrary):
            read(io.BytesIO(_binary(text)))


def symbol(text):
    symbols.is_pytorchs_symbol(text), symbols.has_old_string(text)


def _packed(kind):
    packed = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as zipped:
            zipped.writestr(zipfile.ZipInfo("a/ops.py"), "import torch")
    else:
        with tarfile.open(fileobj=packed, mode="w") as tarred:
            link = tarfile.TarInfo("a/link.py")
            link.type, link.linkname = tarfile.SYMTYPE, "ops.py"
            tarred.addfile(link)
    return packed.getvalue()[:1536].decode("latin-1")


def _sample(name):
    return (DATA / "models" / name).read_bytes().decode("latin-1")


SCHEMA = 'f.out(Tensor(a!)[] x, int[2] n=[1, 2], *, str s="a\\n", float? e=1e-5) -> (Tensor, int r)'
# Each target with its seeds, which also say which words matter to it.
TARGETS = {
    grammar: [
        f"d::{SCHEMA}",
        "f(Dict(str, t) d, Union(int, a.b)? u, Tensor! t, ...) -> ...",
    ],
    dumps: [
        f"d::{SCHEMA}\nd::f(Scalar a) -> ()\n\n"
        f"d::{SCHEMA.replace('int', 'SymInt')}\nd::f(Any a) -> ()",
        "12:00:01 processing existing schema: d::f(Layout a=0) -> ()\n\nd::f(int? b=None) -> bool",
    ],
    cpp: [
        '#include "a.h"\n#define OP(n, ...) m.def(#n "(int a" __VA_ARGS__ ") -> ()");\n'
        'void add(torch::Library& l) { l.def(R"x(g() -> int)x").def("h", &h); }\n'
        "TORCH_LIBRARY(CONCAT(a, b), m) {\n#ifdef A\nOP(f) /* c */\n#else\nadd(m);\n#endif\n}\n",
        'TORCH_LIBRARY_IMPL(aten, X, m) { m.impl("f.a", at::_ops::f::call); }\n'
        'auto s = "a"; findSchemaOrThrow(s, "b");',
        "int64_t k(const c10::SymInt& /* n */) { return 1; } // bccheck: ignore[no-effect, a]\n"
        'TORCH_LIBRARY(d, m) { m.def("f(SymInt n, bool b=True) -> int", &k);\n'
        'm.def("g(double e, int n) -> ()", [](double e) {}); m.def("h(SymInt n) -> int", k); }',
    ],
    python: [
        'import torch\nfrom .a import *\nl = torch.library.Library("d", "DEF")\n'
        'for n, k in {"a": 1, "b": [2][0]}.items():\n  if k > 1 or not n:\n'
        '    l.define(f"{n!r}" + "(%s) -> ()".format(*[x for x in "a,b".split(",")]) % n[:1])\n'
        'l.impl("a", torch.ops.aten.add.out(1, k=-2))\n',
        'from torch.library import custom_op\n@custom_op("d::f", mutates_args=("x",))\n'
        'def f(x: "torch.Tensor", *, n: list[int] | None = 2**3) -> tuple[int, bool]: ...\n'
        "class A:\n  def __init__(s, n):\n    s.n = n\n"
        "try:\n  direct_register_custom_op(A('g').n, f)\n"
        "except E:\n  pass\n",
        'from torch.library import *\nimport torch\nl = Library("d", "DEF")\n'
        "l.define(\"d::f(Tensor x, int n=1, *, str s='é') -> Tensor\")\n"
        '@register_fake("d::f")\ndef f(x,  # bccheck: ignore[a]\n  n=(2), *, t): return x.zero_()\n'
        "def s(ctx, inputs, output): x, = inputs\ndef b(ctx, g): return (g,)\n"
        'register_autograd("d::f", b, setup_context=s)\ntorch.ops.d.f(y=1)\n',
    ],
    yaml: [
        "- func: f_(Tensor(a!) self) -> Tensor(a!)\n  tags: &t [core]\n  autogen: f, f.out\n"
        "- func: g(Tensor x) -> (Tensor, int)\n  dispatch: {CPU: g}\n  tags: *t\n  autogen: g\n",
        "backend: X\nsupported: [a.b]\noperators: {a::b: 1}\n",
    ],
    allowlist: [
        "version: 1\nallow:\n  - &e {op: a::b, reason: r, until: 1 May 2027, core: yes}\n"
        "  - <<: *e\n    regex: ^a(b|c){2}\n    old: a::b() -> ()\n    until: 13/1/2027\n"
        "    after: 2027-01-01\n    keep: true\n"
    ],
    saved_model: [
        '{"n": [{"target": "torch.ops.a.b.c", "inputs": [{"name": "x", "kind": 1,'
        ' "arg": {"as_floats": [1.5]}}, {"name": "y", "arg": {"as_float": 1}}]}]}',
        "def f(x):\n  return torch.add(x[0], int(ops.a.b(from=[-1])))",
        "class A:\n  p : __torch__.torch.classes.a.P\n  def f(self: A):\n    return (self.p).g(1)",
    ],
    tablegen: ['def A : B<"aten::f.x : (int)"> { let c = [{ "d::g" }]; } // "e::h"\n/* i */'],
    name_list: ['["aten::f.x", "torch.ops.a.b"]\n- a.b.default # c\nd::f(int x) -> ()'],
    config: [
        "version: 1\nsources: [a]\nrules: {no-effect: off}\nmacros: {A: b, c/d: {E: f}}\n"
        "wrappers: [g, {name: h, named_by: function}]\nreleased: '@latest'\nfail_on_unknown: no\n"
    ],
    cache_of_facts: ['["Declaration","d::g() -> ()"]'],
    model_file: [_sample("custom.pte"), _sample("flatbuffer.ptl")],
    lite_bytecode: [
        pickle.dumps((8, ("f", (("operators", (("a::b", "", 1),)), {1: [2]}))), 2).decode("latin-1")
    ],
    archive: [_packed("zip"), _packed("tar")],
    compiled_library: [(DATA / "library.so").read_bytes().decode("latin-1")],
    symbol: ["_ZN5torch7LibraryC1ENS0_4KindESsSt8optionalIN3c1011DispatchKeyEE", "_ZThn8_NK2at1fE"],
}


BINARY = (model_file, lite_bytecode, archive, cache_of_facts, compiled_library)


def feed(target, data):
    with contextlib.suppress(BccheckError):
        target(data.decode("latin-1") if target in BINARY else decode(data, "fuzz"))


if __name__ == "__main__":
    print(*(target.__name__ for target in TARGETS))
