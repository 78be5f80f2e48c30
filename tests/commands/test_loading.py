"""Whether compiled packages load: `doctor`, and `support` beside a real PyTorch."""

import json
import os
import random
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import bccheck
from bccheck.readers import symbols
from tests.helpers import DATA, library, write

pytestmark = pytest.mark.skipif(
    not shutil.which("g++") or sys.platform != "linux", reason="it compiles ELF libraries"
)
# `ab` and `bA` have one hash.
C10 = "namespace c10 { void warn(int) {} void ab() {} void bA() {} void say(std::string) {} }"
SOUND = (
    "namespace c10 { void warn(int), ab(), bA(); } void f() { c10::warn(1); c10::ab(); c10::bA(); }"
)
STALE = "namespace c10 { void warn(long); } void f() { c10::warn(1); }"


@cache
def compiled(name, source, needed=(), options=()):
    for each in needed:
        Path(each).write_bytes(compiled(each, ""))
    command = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-x", "none", "-o", "out", *options]
    command += [f"-Wl,-soname,{name},--no-as-needed", *needed]
    header = "#include <string>\n" if "string" in source else ""
    subprocess.run(command, input=header + source, text=True, check=True)
    return Path("out").read_bytes()


def install(name, source=None, needed=("libc10.so",), requires=(), options=(), python=""):
    files = {f"{name}/__init__.py": python}
    if source is not None:
        files[f"{name}/lib{name}.so"] = compiled(f"lib{name}.so", source, needed, options)
    fields = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {each}" for each in requires)]
    record = [f"{path},," for path in files]
    files |= {f"{name}-1.0.dist-info/METADATA": fields, f"{name}-1.0.dist-info/RECORD": record}
    write({f"site/{path}": content for path, content in files.items()})


@pytest.fixture
def site(cli):
    write({"site/torch/lib/libc10.so": compiled("libc10.so", C10)})
    write({"site/torch/version.py": "__version__ = '2.13.0+cpu'"})


def diagnosis(name):
    (package,) = (each for each in bccheck.doctor("site").packages if each.name == name)
    return package


@pytest.mark.parametrize(
    ("source", "more", "cause"),
    [
        (SOUND, {}, None),
        (STALE, {}, "it needs `c10::warn`, which this PyTorch lacks"),
        (STALE, {"options": ("-Wl,--hash-style=sysv",)}, "`c10::warn`"),
        (STALE, {"needed": (), "requires": ["torch"]}, "`c10::warn`"),
        (STALE.replace("void warn", "__attribute__((weak)) void warn"), {}, None),
        (STALE.replace("c10", "av"), {"needed": ("libc10.so", "libavcodec.so")}, None),
        (SOUND, {"needed": ("libc10.so", "libtorchaudio.so")}, None),
        (
            SOUND,
            {"needed": ("libshm.so", "libc10_cuda.so")},
            "built for CUDA: it needs libc10_cuda",
        ),
        (
            'namespace c10 { void say(std::string); } void f() { c10::say(""); }',
            {"options": ("-D_GLIBCXX_USE_CXX11_ABI=0",)},
            "built for the old C++ ABI",
        ),
        (
            "namespace at::_ops { struct stft { static void call(); }; }"
            " void f() { at::_ops::stft::call(); }",
            {},
            "which changed in 2.7",
        ),
    ],
)
def test_what_a_library_needs(site, source, more, cause):
    install("lens", source, **more)
    package = diagnosis("lens")
    assert package.loads == (cause is None)
    assert [cause in each.message for each in package.problems] == [True] * (cause is not None)


def test_a_linked_package_may_define_a_symbol_or_fail_its_dependants(cli, site):
    install("lens", STALE)
    install("user", "", needed=("libc10.so", "liblens.so"))
    assert "liblens.so, which cannot load" in diagnosis("user").problems[0].message
    assert cli("support", "site/user", "--on", "site/torch").code == 1
    install("shim", "namespace c10 { void warn(long) {} }")
    assert diagnosis("lens").loads is False
    install("lens", STALE, needed=("libc10.so", "libshim.so"))
    assert bccheck.doctor("site").ok
    assert cli("support", "site/lens", "--on", "site/torch").code == 0


def test_the_table_and_the_exit_code(cli, site):
    install("lens", STALE)
    install("plain", requires=["torch>=2"], python="raise SystemExit")
    install("other", "", needed=(), requires=["torchvision", "torch; extra == 'all'"])
    result = cli("doctor", "site")
    rows = [line.split()[:3] for line in result.out.splitlines()]
    assert (
        result.code == 1 and "(lens/liblens.so)" in result.out and "other" not in result.out.split()
    )
    assert ["lens", "1.0", "no"] in rows and ["plain", "1.0", "yes"] in rows
    ignored = cli("doctor", "site", "--ignore", "Lens", "--ignore", "lense", "--format", "json")
    assert ignored.code == 0 and "did you mean `lens`" in ignored.err
    assert [each["loads"] for each in ignored.json["packages"]] == [False, True]


@pytest.mark.parametrize(
    ("version", "pin", "problems", "warnings"),
    [
        ("2.13.0+cpu", "torch (==2.13.0)", 0, 0),
        ("2.13.0+cpu", "torch==2.13.0+cu128", 1, 0),
        ("2.13.0+cpu", "Torch[all]<2.13", 1, 0),
        ("2.13.0+cpu", "torch<2; python_version < '3'", 0, 0),
        ("2.13.0+cpu", "torch>=>2", 0, 1),
        ("2.13.0a0+git1", "torch>=2.12", 0, 0),
        ("2.13.0a0+git1", "torch==2.13.0", 0, 1),
        ("2.13.0a0+git1", "torch==2.12.0", 1, 0),
    ],
)
def test_a_pin(site, version, pin, problems, warnings):
    write({"site/torch/version.py": f"__version__ = {version!r}"})
    install("lens", requires=["torch", pin])
    package = diagnosis("lens")
    assert (package.loads, len(package.problems), len(package.warnings)) == (
        True,
        problems,
        warnings,
    )


@pytest.mark.parametrize(
    ("pin", "expected"),
    [("==2.6.0+cu124", ["2.6"]), (">2.15.0", ["2.15", "2.16"]), ("<2.1", ["2.0"])],
)
def test_a_bundled_release_stands_for_its_series(cli, site, pin, expected):
    install("lens", SOUND, requires=[f"torch{pin}"])
    shutil.rmtree("site/torch")
    wheel = shutil.make_archive("lens", "zip", "site")
    assert [fit.release for fit in bccheck.support(wheel).releases if fit.fits] == expected
    assert "yes   but its compiled code is not checked" in cli("support", "site/lens").out
    assert cli("support", wheel, "--fail-on-unknown").code == 1
    assert "if its compiled code loads" in cli("support", wheel, "--on", f"torch@{expected[0]}").out


def test_the_wheel_of_a_pytorch_has_its_symbols(cli, site):
    write({"site/torch-2.13.0.dist-info/METADATA": "Name: torch"})
    wheel = shutil.make_archive("torch", "zip", "site")
    install("lens", STALE)
    install("sound", SOUND)
    assert "`c10::warn`" in cli("support", "site/lens/liblens.so", "--on", wheel).out
    sound = cli("support", "site/sound", "--on", wheel, "--fail-on-unknown")
    assert sound.code == 0 and "not PyTorch's" in sound.out


def test_a_call_that_does_not_fit_is_a_warning(cli, site):
    write({"site/torch/version.py": "__version__ = '2.14.0'"})
    install("lens", requires=["torch"], python="import torch\ntorch.ops.aten.cholesky(x)")
    result = cli("doctor", "site")
    assert result.code == 0 and "warning: aten::cholesky: missing" in result.out


def test_a_project_that_is_installed_in_place(site):
    install("lens", STALE)
    shutil.move("site/lens", "project/src/lens")
    origin = {"url": Path("project").absolute().as_uri(), "dir_info": {"editable": True}}
    write({"site/lens-1.0.dist-info/direct_url.json": json.dumps(origin)})
    assert diagnosis("lens").loads is False


@pytest.mark.parametrize("metadata", ["project/lens.egg-info", "lens-1.0-py3.11.egg/EGG-INFO"])
def test_a_folder_that_a_pth_file_adds(site, metadata):
    install("lens", STALE)
    home = metadata.partition("/")[0]
    write(
        {
            f"{metadata}/PKG-INFO": b"Name: lens\nVersion: 1.0\nAuthor: \xe9",
            "site/a.pth": f"../{home}",
        }
    )
    shutil.move("site/lens", home)
    shutil.rmtree("site/lens-1.0.dist-info")
    assert diagnosis("lens")[:3] == ("lens", "1.0", False)


def test_a_module_for_another_python_is_passed_over(site):
    install("lens", SOUND)
    modules = {"39": STALE, "311": SOUND}
    files = {f"lens/_C.cpython-{v}-x.so": compiled("_C.so", s) for v, s in modules.items()}
    write({f"site/{path}": data for path, data in files.items()})
    write({"site/lens-1.0.dist-info/RECORD": [f"{p},," for p in ("lens/liblens.so", *files)]})
    assert not bccheck.doctor("site").ok
    assert bccheck.doctor(shutil.move("site", "python3.11")).ok


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("lens/liblens.so", b"\xcf\xfa\xed\xfe", "built for macOS"),
        ("lens/liblens.so", b"MZ\x90\0", "built for Windows"),
        ("lens/liblens.so", b"\x7fELF\2\1\1", "damaged"),
        ("lens/liblens.so", b"", "no ELF library"),
        ("torch/lib/libc10.so", b"", "may be in site/torch/lib/libc10.so"),
    ],
)
def test_a_library_that_cannot_be_read(cli, site, path, content, reason):
    install("lens", SOUND, requires=["torch"])
    write({f"site/{path}": content})
    package = diagnosis("lens")
    assert package.loads is None and reason in package.unread[0].message
    assert [cli("doctor", "site", *more).code for more in ([], ["--fail-on-unknown"])] == [0, 1]


def test_no_damage_is_a_crash(site):
    install("lens", STALE, requires=["torch"])
    path, chance = Path("site/lens/liblens.so"), random.Random(0)
    whole, answers = path.read_bytes(), set()
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(8):  # The tables are at the start, and the list of sections at the end.
            damaged[chance.randrange(-1800, 1200)] = chance.randrange(256)
        path.write_bytes(damaged)
        (fit,) = bccheck.support(path, on="site/torch").releases
        answers.add((fit.fits, bool(fit.unread)))
    assert answers >= {(False, False), (True, True)}


def test_the_environment_of_a_python(cli, site, monkeypatch):
    assert "has no PyTorch" in cli("doctor", "site/torch").err
    assert "cannot run" in cli("doctor", "--python", "no-such-python").err
    install("lens", STALE)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site"))
    assert "c10::warn" in cli("doctor", "--python", sys.executable).out


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZNK2at10TensorBase8data_ptrIfEEPT_v", "at::TensorBase::data_ptr"),
        ("_ZTVN5torch8autograd4NodeE", "torch::autograd::Node"),
        ("_Z16THPVariable_WrapN2at10TensorBaseE", "THPVariable_Wrap"),
        ("aoti_torch_get_dim", "aoti_torch_get_dim"),
        ("_ZN8pybind116detail11type_casterIN2at6TensorEvE4loadEb", "pybind11::detail::type_caster"),
        ("_Z2atN3c105ErrorE", None),
        ("_ZN6fbgemm3runEN2at6TensorE", None),
    ],
)
def test_whose_a_symbol_is(symbol, name):
    assert name == (
        "::".join(symbols.parts_of(symbol)) if symbols.is_pytorchs_symbol(symbol) else None
    )


def test_only_a_packages_own_namespace_may_be_in_its_compiled_code(cli, site):
    install("lens", SOUND, python="import torch\ntorch.ops.optics.focus(x)")
    write({"app.py": "import torch\ntorch.ops.optics.blur(x), torch.ops.zoo.blend(x)"})
    found = bccheck.support("app.py", on=["torch@2.13", "site/lens"])
    assert [each.op for each in found.releases[0].problems] == ["zoo::blend"]
    assert [each.op for each in found.unchecked] == ["optics::blur"]
    write({"optics.txt": "optics::other() -> int"})
    assert not bccheck.support("site/lens", on=["torch@2.13", "optics.txt"]).ok


def test_two_inputs_that_define_one_library(cli):
    source = library("scan() -> int").replace("_FRAGMENT", "")
    write({"a/ops.cpp": source, "b/ops.cpp": source, "u.py": "import torch\ntorch.ops.demo.scan()"})
    assert "cannot be loaded together" in cli("support", "u.py", "--on", "a", "--on", "b").out
    assert cli("support", "u.py", "--on", "a", "--on", "./a").code == 0


def test_a_runtime_has_only_the_kernels_that_it_lists(cli):
    listed = [
        f"- op: {op}\n  kernels: []" for op in ("gt.Scalar_out", "where.self_out", "log1p.out")
    ]
    for count, expected in (2, ["aten::log1p.out"]), (3, []):
        write({"functions.yaml": listed[:count]})
        found = bccheck.support(DATA / "models/delegated.pte", on=["torch@2.13", "functions.yaml"])
        assert [each.op for each in found.releases[0].problems] == expected
