"""The loader's search, on libraries whose tables are written out as JSON.

tests/commands/test_loading.py does the same with libraries that a compiler made.
"""

import json
import os
import shutil

import pytest

import bccheck
from bccheck.readers import elf
from tests.commands.helpers import obstacles, refusal
from tests.helpers import fake_torch, library, write

WARN, SAY = "_ZN3c104warnEi", "_ZN3c103sayEv"
OLD_STRING = "_ZN3c103sayESs"
NEW_STRING = "_ZN3c103sayENSt7__cxx1112basic_stringIcEE"
VERSION = "2.13.0+cpu"
REBUILD = f"install or make a build for PyTorch {VERSION}"
NO_LIBRARIES = "no input has PyTorch's own libraries for Linux, to hold compiled code to"


def tables(needs=("libc10.so",), imports=(), defines=(), machine="x64"):
    return json.dumps({"needs": needs, "imports": imports, "defines": defines, "machine": machine})


def install(name, files, requires=(), site="site"):
    files = {f"{name}/{path}": text for path, text in {"__init__.py": "", **files}.items()}
    fields = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {each}" for each in requires)]
    record = [f"{path},," for path in files]
    files |= {f"{name}-1.0.dist-info/METADATA": fields, f"{name}-1.0.dist-info/RECORD": record}
    write({f"{site}/{path}": content for path, content in files.items()})


def torch(version=VERSION, **libraries):
    write({f"site/torch/lib/{name}.so": text for name, text in libraries.items()})
    write({"site/torch/version.py": f"__version__ = {version!r}"})


@pytest.fixture(autouse=True)
def opened(monkeypatch):
    """The names of the libraries in which a symbol has been sought."""
    names = []

    def read(file):
        if text := file.read():
            return json.loads(text)
        raise elf.UnreadLibrary("it is empty")

    def linkage_of(file):
        found = read(file)
        return elf.Linkage(found["machine"], tuple(found["needs"]))

    def defined_in(file, names, opened=names):
        opened.append(os.path.basename(str(file.name)))
        return set(read(file)["defines"]) & set(names)

    monkeypatch.setattr(elf, "linkage_of", linkage_of)
    monkeypatch.setattr(elf, "imports_of", lambda file: read(file)["imports"])
    monkeypatch.setattr(elf, "defined_in", defined_in)
    torch(libc10=tables((), defines=[WARN]))
    return names


def problems(*names):
    """Of these packages, beside the installed PyTorch."""
    found = bccheck.support(*(f"site/{name}" for name in names), on="site/torch")
    return list(found.releases[0].problems)


def of_operator(name):
    return f"_ZN2at4_ops{len(name)}{name}4callEv"


ANOTHER_FORM = "it is built for another form of this operator"


@pytest.mark.parametrize(
    ("built", "op", "message", "fix"),
    [
        (tables(machine="arm"), "", "it is built for arm, and PyTorch for x64",
         "install its build for x64"),
        (tables(["libc10.so", "libshm.so"], [SAY], machine="arm"), "",
         "it is built for arm, and PyTorch for x64", "install its build for x64"),
        (tables(["libtorch_cpu.so", "libshm.so", "libz.so"], [SAY]), "",
         "it needs libshm.so, which this PyTorch lacks", ""),
        (tables(["libshm.so", "libtorch_hip.so"]), "",
         "it is built for ROCm: it needs libtorch_hip.so, which this PyTorch lacks",
         "install a PyTorch for ROCm, or a build of the package without ROCm"),
        (tables(imports=[WARN, SAY, "malloc"]), "",
         "it needs `c10::say`, which this PyTorch lacks", REBUILD),
        (tables(imports=[f"torch_{n}" for n in range(5)]), "",
         "it needs `torch_0`, `torch_1`, `torch_2`, `torch_3`, `torch_4`, which this PyTorch lacks",
         REBUILD),
        (tables(imports=[f"torch_{n}" for n in range(6)]), "",
         "it needs `torch_0`, `torch_1`, `torch_2`, `torch_3`, `torch_4` and 1 more, which this"
         " PyTorch lacks", REBUILD),
        (tables(imports=[OLD_STRING, "torch_a"]), "",
         "it is built for the old C++ ABI: it needs another `c10::say`",
         f"{REBUILD}, with _GLIBCXX_USE_CXX11_ABI=1"),
        (tables(imports=[NEW_STRING]), "",
         "it needs `c10::say`, which this PyTorch lacks", REBUILD),
        (tables(imports=[of_operator("nothing")]), "",
         "it needs `at::_ops::nothing::call`, which this PyTorch lacks", REBUILD),
        (tables(imports=[of_operator("add_Tensor")]), "aten::add.Tensor", ANOTHER_FORM, REBUILD),
        (tables(imports=[of_operator("qr")]), "aten::qr", f"{ANOTHER_FORM}, which left in 2.14",
         REBUILD),
        (tables(imports=[of_operator("rrelu_with_noise")]), "aten::rrelu_with_noise",
         f"{ANOTHER_FORM}, which changed in 2.6", REBUILD),
        (tables(imports=[of_operator("_assert_scalar")]), "aten::_assert_scalar",
         f"{ANOTHER_FORM}, which came in 2.3", REBUILD),
    ],
)  # fmt: skip
def test_why_a_library_cannot_load(built, op, message, fix):
    install("lens", {"a.so": built})
    assert problems("lens") == [(op, message, ("site/lens/a.so", 1), fix)]


def test_an_operator_that_changed_more_than_once():
    install("lens", {"a.so": tables(imports=[of_operator("_cslt_sparse_mm")])})
    (problem,) = problems("lens")
    assert problem.message.startswith(f"{ANOTHER_FORM}, which came in 2.1 and changed in 2.2 and ")


@pytest.mark.parametrize(
    ("symbol", "message", "fix"),
    [
        (NEW_STRING, "it is built for the new C++ ABI: it needs another `c10::say`",
         f"{REBUILD}, with _GLIBCXX_USE_CXX11_ABI=0"),
        (OLD_STRING, "it needs `c10::say`, which this PyTorch lacks", REBUILD),
    ],
)  # fmt: skip
def test_beside_a_pytorch_of_the_old_abi(symbol, message, fix):
    torch(libc10=tables((), ["malloc", "_ZNSs4sizeEv"]))
    install("lens", {"a.so": tables(imports=[symbol])})
    assert problems("lens") == [("", message, ("site/lens/a.so", 1), fix)]


def test_the_search_begins_with_the_core_and_ends_when_all_is_found(opened):
    torch(libbig_gpu=tables(defines=[SAY]))
    install("lens", {"a.so": tables(imports=[WARN])})
    assert (problems("lens"), opened) == ([], ["libc10.so"])
    install("lens", {"a.so": tables(imports=[SAY])})
    assert problems("lens") == []


@pytest.mark.parametrize(
    "files",
    [
        {"a.so": tables(imports=[SAY]), "b.so": tables((), defines=[SAY])},
        {"a.so": tables(["libshm.so"]), "libshm.so": tables(())},
        {"a.so": tables(["libz.so"], machine="arm")},
        {"a.so": tables(["libnear.so"], [SAY])},
    ],
)
def test_what_a_package_has_or_links_to_serves_it(files):
    install("near", {"libnear.so": tables(["libfar.so", "libnear.so"])})
    install("far", {"libfar.so": tables(defines=[SAY])})
    install("lens", files)
    assert problems("lens") == []


def test_a_failure_spreads_to_all_that_need_the_library():
    chain = {"a.so": tables(["b.so"]), "b.so": tables(["d.so", "c.so"]), "e.so": tables()}
    install("lens", chain | dict.fromkeys(["c.so", "d.so"], tables(["libshm.so"])))
    assert obstacles(problems("lens"))[:2] == [
        "site/lens/a.so:1: : it needs b.so, which cannot load",
        "site/lens/b.so:1: : it needs c.so, which cannot load",
    ]
    assert len(problems("lens")) == 4


def test_one_of_two_libraries_of_a_name_is_enough():
    twins = {"cpu/b.so": tables(), "gpu/b.so": tables(["libshm.so"])}
    install("lens", {"a.so": tables(["b.so"]), **twins})
    assert [each.location.path for each in problems("lens")] == ["site/lens/gpu/b.so"]


def test_the_whole_diagnosis():
    install("zoom", {"a.so": tables(imports=[WARN]), "b.so": tables(())})
    install("lens", {"a.so": tables(["libshm.so"]), "b.so": ""}, ["torch<2", "torch>=>2"])
    install("other", {"a.so": tables(["libz.so"])}, ["torchvision"])
    metadata = "site/lens-1.0.dist-info", 1
    pin = (
        "lens requires torch<2",
        metadata,
        f"install torch<2, or a lens that is made for PyTorch {VERSION}",
    )
    absent = "it needs libshm.so, which this PyTorch lacks", ("site/lens/a.so", 1), ""
    vague = "", f"the requirement `torch>=>2` cannot be held to PyTorch {VERSION}", metadata, ""
    unread = "", "it is empty", ("site/lens/b.so", 1), ""
    lens = "lens", "1.0", False, (("", *pin), ("", *absent)), (vague,), (unread,), False, 2
    zoom = "zoom", "1.0", True, (), (), (), False, 2
    assert bccheck.doctor("site") == (False, VERSION, "site", (lens, zoom), ())
    ignored = bccheck.doctor("site", ignore=["Lens", "zom", "other"])
    assert (ignored.ok, [each.is_ignored for each in ignored.packages]) == (True, [True, False])
    assert ignored.warnings == (
        "--ignore other: no such package uses PyTorch",
        "--ignore zom: no such package uses PyTorch; did you mean `zoom`?",
    )


@pytest.mark.parametrize(
    ("path", "loads", "unread"),
    [
        ("lens/a.so", None, "site/lens/a.so:1: : it cannot be opened: No such file or directory"),
        ("lens-1.0.dist-info/RECORD", True, None),
        ("torch/lib/libc10.so", None, f"site/lens/a.so:1: : {NO_LIBRARIES}"),
    ],
)
def test_a_file_that_is_missing(cli, path, loads, unread):
    install("lens", {"a.so": tables()}, ["torch"])
    write({f"site/{path}": None})
    (lens,) = bccheck.doctor("site").packages
    assert (lens.loads, obstacles(lens.unread)) == (loads, [unread] if unread else [])
    assert cli("doctor", "site", "--fail-on-unknown").code == (not loads)
    assert cli("doctor", "site", "--fail-on-unknown", "--ignore", "lens").code == 0


def test_a_package_whose_files_cannot_be_found_is_unknown():
    write({"site/lens-1.0.dist-info/METADATA": "Requires-Dist: torch"})
    install("pure", {}, ["torch"])
    lens, _ = bccheck.doctor("site").packages
    assert obstacles(lens.unread) == ["site/lens-1.0.dist-info:1: : its files cannot be found"]
    shutil.rmtree("site/torch/lib")
    assert [lens.loads, *(each.loads for each in bccheck.doctor("site").packages)] == [
        None,
        None,
        True,
    ]


def test_pins_are_judged_even_where_pytorch_has_no_libraries():
    shutil.rmtree("site/torch/lib")
    install("lens", {}, ["torch<2; python_version == '3.7'"])
    (lens,) = bccheck.doctor(shutil.move("site", "python3.7")).packages
    assert [each.message for each in lens.problems] == ["lens requires torch<2"]


def test_a_damaged_library_of_pytorchs_may_hold_what_is_missing():
    torch(libtorch_cpu="", libtorch_python="")
    install("lens", {"a.so": tables(imports=[SAY]), "b.so": tables(imports=[WARN])})
    (lens,) = bccheck.doctor("site").packages
    reason = "what it needs may be in site/torch/lib/libtorch_cpu.so, which is unread"
    assert (lens.problems, obstacles(lens.unread)) == ((), [f"site/lens/a.so:1: : {reason}"])


@pytest.mark.parametrize(
    ("on", "has_symbols", "unread"),
    [("site/torch", True, []), ("torch@2.13", False, [NO_LIBRARIES])],
)
def test_support_says_whether_symbols_were_looked_at(cli, on, has_symbols, unread):
    install("lens", {"a.so": tables()}, ["torch>=>2"])
    found = bccheck.support("site/lens", on=on)
    assert (found.ok, found.has_symbols) == (True, has_symbols)
    assert [each.message for each in found.releases[0].unread] == unread
    version = VERSION if has_symbols else "2.13"
    vague = f"the requirement `torch>=>2` cannot be held to PyTorch {version}"
    assert found.warnings[-1] == f"site/lens-1.0.dist-info: {vague}"


def test_pure_python_has_no_symbols_and_a_lone_library_no_more_than_those():
    install("pure", {}, ["torch"])
    install("lens", {"a.so": tables()})
    paths = "site/pure", "site/lens/a.so"
    assert [bccheck.support(each, on="site/torch").has_symbols for each in paths] == [False, True]


def test_a_live_pytorch_lends_its_libraries(monkeypatch):
    folder = os.path.abspath("site/torch")
    more = f"__file__ = {folder + '/__init__.py'!r}"
    monkeypatch.setenv("PYTHONPATH", fake_torch(["aten::relu(Tensor self) -> Tensor"], more))
    install("lens", {"a.so": tables(imports=[WARN, SAY])})
    (fit,) = bccheck.support("site/lens", on="torch@live").releases
    assert [each.message for each in fit.problems] == [
        "it needs `c10::say`, which this PyTorch lacks"
    ]


def test_a_package_that_is_an_input_must_load_too():
    install("lens", {"a.so": tables(["libshm.so"])})
    write({"u.txt": "aten::relu"})
    (fit,) = bccheck.support("u.txt", on=["site/lens", "site/torch"]).releases
    assert [each.location.path for each in fit.problems] == ["site/lens/a.so"]


@pytest.mark.parametrize(
    ("more", "unchecked"),
    [
        ({}, "declared my_lens used"),
        ({"more.txt": "used::g() -> ()"}, "declared my_lens"),
        ({"more.cpp": library("g() -> int", namespace="used")}, "declared my_lens used"),
        ({"more.cpp": library("g() -> int", namespace="used").replace("_FRAGMENT", "")},
         "declared my_lens"),
    ],
)  # fmt: skip
def test_which_namespaces_compiled_code_may_declare(more, unchecked):
    source = """
        import torch
        torch.ops.used.h(), torch.ops.quantized.h()
        torch.library.define("declared::g", "() -> int")
    """
    install("my_lens", {"a.so": tables(), "ops.py": source})
    names = ["declared", "my_lens", "quantized", "stranger", "used"]
    calls = [f"torch.ops.{name}.f()" for name in names]
    more_uses = ["torch.ops.declared.g()", "T = {'used::word': 1}"]
    write({"u.py": ["import torch", *calls, *more_uses], **more})
    found = bccheck.support("u.py", on=["site/my_lens", *more])
    assert obstacles(found.unchecked) == [
        f"u.py:{names.index(name) + 2}: {name}::f: compiled code may declare it"
        for name in unchecked.split()
    ]
    missing = [f"{name}::f" for name in names if name not in unchecked]
    assert [each.op for each in found.releases[0].problems] == missing
    assert "as at site/my_lens/a.so:1: it is a compiled library" in found.warnings[-1]


def test_a_compiled_project_may_declare_what_it_calls_unless_pytorch_has_had_it():
    install(
        "lens",
        {"a.so": tables(), "u.py": "from torch import ops\nops.own.f(), ops.mkl._mkl_linear()"},
    )
    write({"d.txt": "d::f() -> ()"})
    found = bccheck.support("site/lens", on="d.txt")
    assert [each.op for each in found.unchecked] == ["own::f"]
    assert [each.op for each in found.releases[0].problems] == ["mkl::_mkl_linear"]


@pytest.mark.parametrize(
    ("version", "yaml", "missing"),
    [
        ("2.13.1.post2+cpu", None, ["aten::own"]),
        ("2.14.0", "torchgen/packaged/ATen/native", ["aten::own", "aten::qr"]),
        ("2.13.0a0", "torchgen/packaged/ATen/native", ["aten::qr"]),
        ("2.99.0", "aten/src/ATen/native", ["aten::qr"]),
    ],
)
def test_the_schemas_of_an_installed_pytorch(version, yaml, missing):
    torch(version)
    entries = "- func: own() -> int\n- func: relu(Tensor self) -> Tensor"
    write({f"site/{yaml}/native_functions.yaml": entries, "u.txt": "aten::own\naten::qr"})
    (fit,) = bccheck.support("u.txt", on="site/torch").releases
    assert (fit.release, [each.op for each in fit.problems]) == ("site/torch", missing)


def test_a_pytorch_whose_schemas_are_nowhere():
    torch("2.99.0")
    install("lens", {}, ["torch"])
    reason = (
        "site/torch: PyTorch 2.99.0 is no bundled release, and has no"
        " torchgen/packaged/ATen/native/native_functions.yaml beside it"
    )
    assert refusal(bccheck.support, "site/lens", on="site/torch") == reason
    found = bccheck.doctor("site")
    assert (found.ok, found.warnings) == (True, (f"calls and kernels are not checked: {reason}",))


def test_the_doctor_warns_only_of_what_some_release_would_have_taken():
    torch("2.14.0")
    source = """
        import torch
        torch.ops.aten.qr(x)
        torch.ops.aten.mean.names_dim(x, ["a"])
        torch.ops.aten.never(x), torch.ops.aten.relu(), torch.ops.own.qr(x)
        TABLE = [torch.ops.aten.cholesky]
        torch.library.register_fake("aten::qr.Q")(f)
        torch.library.impl("aten::cholesky.out", "CPU", f)
    """
    install("lens", {"u.py": source}, ["torch"])
    (lens,) = bccheck.doctor("site").packages
    assert obstacles(lens.warnings) == [
        "site/lens/u.py:8: aten::cholesky.out: missing",
        "site/lens/u.py:4: aten::mean.names_dim: missing",
        "site/lens/u.py:3: aten::qr: missing",
        "site/lens/u.py:7: aten::qr.Q: missing",
    ]


def test_where_the_doctor_looks():
    install(
        "lens", {}, ["torch<2; python_version == '3.7'", "torch<1; python_full_version == '3.7'"]
    )
    install("added", {}, ["torch"], site="project")
    write({"site/a.pth": ["", "import os", "../../../../project ", "nowhere"]})
    os.renames("site", "env[1]/lib/python3.7/site-packages")
    found = bccheck.doctor("env[1]")
    assert found.folder == "env[1]/lib/python3.7/site-packages"
    assert [(each.name, len(each.problems)) for each in found.packages] == [
        ("added", 0),
        ("lens", 2),
    ]


def test_of_the_modules_for_several_pythons_only_this_ones_counts():
    names = "a.cpython-37-x.so", "a.cpython-38-x.so", "b.cpython-38-x.so", "c.so"
    install("lens", dict.fromkeys(names, tables(["libshm.so"])))
    (lens,) = bccheck.doctor(shutil.move("site", "python3.7")).packages
    assert [os.path.basename(each.location.path) for each in lens.problems] == [
        names[0],
        *names[2:],
    ]


@pytest.mark.parametrize(
    ("site", "python", "message"),
    [
        ("site", "python", "give a site-packages folder or --python, not both"),
        ("site/torch/version.py", None, "site/torch/version.py: is no folder"),
        ("nowhere", None, "nowhere: no such file or directory"),
        (".", None, ". has no PyTorch; name a site-packages folder, or use --python"),
    ],
)
def test_what_is_no_environment(site, python, message):
    assert refusal(bccheck.doctor, site, python=python) == message


@pytest.mark.parametrize(
    ("namespace", "is_clash"), [("demo", True), ("TORCH_EXTENSION_NAME", False)]
)
def test_a_namespace_that_two_inputs_define(namespace, is_clash):
    source = library("f() -> int", namespace=namespace).replace("_FRAGMENT", "")
    write({"a/o.cpp": source, "b/o.cpp": f"\n{source}", "u.txt": "demo::f"})
    (fit,) = bccheck.support("u.txt", on=["a", "b"]).releases
    message = (
        "the namespace `demo` is also defined at a/o.cpp:1, so the two cannot be loaded together"
    )
    assert obstacles(fit.problems) == [f"b/o.cpp:2: : {message}"] * is_clash


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("k.yaml", "- op: relu.out\n  kernels: []", "k.yaml: holds no schemas"),
        ("d.txt", "d::f(int) -> ()", "d.txt:1:"),
    ],
)
def test_an_input_must_have_sound_schemas(name, text, start):
    write({name: text, "u.txt": "d::f"})
    assert refusal(bccheck.support, "u.txt", on=name).startswith(start)
