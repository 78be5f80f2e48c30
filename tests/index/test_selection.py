"""What is done with each file of a listing."""

import pytest

from bccheck.common.errors import BccheckError
from bccheck.index import selection
from bccheck.index.selection import PACKAGED_YAML, Selection
from bccheck.model.facts import Unknown
from bccheck.model.location import Location
from bccheck.trees.tree import Listing


def fate(path, chooser=None, others=()):
    """All the lists that have the file, and why it is skipped."""
    files = (chooser or Selection()).sort(Listing(sorted([path, *others]), []))
    lists = {
        "chosen": files.chosen.values(),
        "named": [files.named],
        "test?": files.named_as_tests.values(),
        "beside": files.beside.values(),
        "if-imported": [[each[0] for each in same] for same in files.skipped_modules.values()],
        "using": [files.using or ()],
    }
    words = [word for word, groups in lists.items() for paths in groups if path in paths]
    return " ".join([*words, files.skipped[path]] if path in files.skipped else words)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("README.md", ""),
        ("a.py", "chosen"),
        ("src/latest.py", "chosen"),
        ("src/testing/a.cpp", "chosen"),
        ("src/test_a.py", "test?"),
        ("a_test.cpp", "test?"),
        ("conftest.py", "test?"),
        ("test_ops.yaml", "chosen"),
        ("src/tests/a.cpp", "test"),
        ("tests/a.h", "beside test"),
        ("tests/a_test.h", "beside test"),
        ("tests/a.py", "if-imported test"),
        ("examples/deep/a.py", "if-imported example"),
        ("bench/a.yaml", "benchmark"),
        ("build/tests/a.py", "if-imported build"),
        ("third_party/a.py", "beside vendored"),
        ("third_party/a.h", "beside vendored"),
        ("third_party/a.cpp", "vendored"),
        ("third_party/test_a.py", "vendored"),
        ("third_party/venv_tools/a.py", "beside vendored"),
        ("third_party/node_modules/a.h", "vendored"),
        (".venv/lib/a.py", "vendored"),
    ],
)
def test_a_whole_tree(path, expected):
    assert fate(path) == expected


@pytest.mark.parametrize(
    ("chooser", "path", "expected"),
    [
        (Selection(["src"]), "src/a.py", "chosen"),
        (Selection(["src"]), "src2/a.cpp", ""),
        (Selection(["src"]), "lib/a.py", "beside"),
        (Selection(["src"]), "lib/test_a.py", "if-imported"),
        (Selection(["src"]), "tests/a.py", "if-imported"),
        (Selection(["src"]), "src/tests/a.cpp", "test"),
        (Selection(["tests/ops"]), "tests/ops/a.cpp", "chosen"),
        (Selection(["tests/test_a.py"], ["*.py"]), "tests/test_a.py", "chosen named"),
        (Selection(sources=["extern"]), "extern/a.cpp", "chosen"),
        (Selection(sources=["extern"]), "extern/tests/a.cpp", "test"),
        (Selection(sources=["test_a.py"]), "test_a.py", "chosen"),
        (Selection(is_wheel=True), "tests/test_a.py", "chosen"),
        (Selection(exclude=["old"]), "old/a.py", "beside excluded"),
        (Selection(exclude=["old"]), "old/a.cpp", "excluded"),
        (Selection(exclude=["old"]), "older/a.cpp", "chosen"),
        (Selection(exclude=["old"]), "src/old/a.cpp", "chosen"),
        (Selection(exclude=["/old/"]), "old/a.cpp", "excluded"),
        (Selection(exclude=["./old"]), "old/a.cpp", "excluded"),
        (Selection(exclude=["XoldX"]), "XoldX/a.cpp", "excluded"),
        (Selection(exclude=["*.cu"]), "tests/a.cu", "excluded"),
        (Selection(["src"], ["old"]), "src/old/a.cpp", "excluded"),
        (Selection(["src"], ["Xold"]), "src/Xold/a.cpp", "excluded"),
        (Selection(["src"], ["src/old"]), "src/old/a.cpp", "excluded"),
        (Selection(["src"], ["old"]), "old/a.cpp", ""),
        (Selection(["z", "z/b", ""], ["old"]), "z/b/old/a.cpp", "excluded"),
    ],
)
def test_roots_sources_and_exclusions(chooser, path, expected):
    assert fate(path, chooser) == expected


@pytest.mark.parametrize(
    ("path", "package", "expected"),
    [
        ("p/build/a.cpp", "p/build", "chosen"),
        ("p/build/a.cpp", "p", "chosen"),
        ("p/q/build/a.cpp", "p", "build"),
        ("build/a.cpp", "", "build"),
        ("p/cmake-out/a.cpp", "p", "build"),
        ("p/tests/a.cpp", "p/tests", "test"),
        ("p/build/tests/a.cpp", "p", "test"),
    ],
)
def test_a_package_is_no_build_folder(path, package, expected):
    assert fate(path, others=[f"{package}/__init__.py".lstrip("/")]) == expected


def test_the_modules_that_count_if_they_are_imported():
    paths = ["a.md", "lib/test_x.py", "p/tests/kit.py", "p/tests/sub/__init__.py", "test_y.py"]
    files = Selection(["p"]).sort(Listing([*paths, "examples/bench/kit.py"], []))
    assert files.every == [*paths[1:], "examples/bench/kit.py"]
    assert files.skipped_modules == {
        "test_x": [("lib/test_x.py", "lib/", "lib")],
        "test_y": [("test_y.py", "", "")],
        "sub": [("p/tests/sub/__init__.py", "p/tests/", "tests")],
        "kit": [
            ("p/tests/kit.py", "p/tests/", "tests"),
            ("examples/bench/kit.py", "examples/bench/", "bench"),
        ],
    }
    assert files.skipped_names == {"test_x", "test_y", "tests", "examples", "bench"}


def test_submodules_and_ignored_paths_are_counted_under_the_roots():
    listing = Listing([], ["src/inner", "outer"], ["src/made/", "made/"])
    skipped = Selection(["src"]).sort(listing).skipped
    assert skipped == {"src/inner": "submodule", "src/made/": "git-ignored"}


def seeking(roots, project, uses_in, **more):
    chooser = Selection(roots, **more)
    chooser.seek_uses(project, uses_in)
    return chooser


@pytest.mark.parametrize(
    ("chooser", "path", "expected"),
    [
        (seeking([""], "", []), "a.py", "chosen"),
        (seeking(["src"], "", []), "src/a.py", "chosen using"),
        (seeking(["src"], "", []), "src/test_a.py", "test?"),
        (seeking(["src"], "", []), "app/a.py", "beside using"),
        (seeking(["src"], "", []), "app/a.cpp", "beside using"),
        (seeking(["src"], "", []), "tests/a.cpp", ""),
        (seeking(["src"], "p", []), "app/a.cpp", ""),
        (seeking(["src"], "", [], exclude=["app"]), "app/a.cpp", ""),
        (seeking(["src"], "", [], sources=["extern"]), "extern/a.cpp", "beside using"),
        (seeking(["src"], "", ["lib"]), "app/a.cpp", ""),
        (seeking(["src"], "", ["lib"]), "src/a.cpp", "chosen using"),
        (seeking([""], "", ["lib"]), "app/a.cpp", "chosen"),
        (seeking([""], "", ["lib"]), "lib/test_a.cpp", "test?"),
        (seeking([""], "", ["", "p/tests"]), "p/tests/test_a.cpp", "beside using test"),
        (seeking([""], "", ["", "p/tests"]), "p/test_a.cpp", "test?"),
    ],
)
def test_where_uses_are_sought(chooser, path, expected):
    assert fate(path, chooser, ["lib/b.py", "p/tests/b.py"]) == expected


def test_uses_in_must_name_something():
    with pytest.raises(
        BccheckError, match=r"^`uses_in` names lib, which has no file that is read$"
    ):
        fate("library/a.py", seeking([""], "", ["lib"]))


def test_a_folder_of_uses_may_be_unreadable():
    listing = Listing(["src/a.py"], [], [], ["app"])
    assert seeking(["src"], "", []).sort(listing).using == {"src/a.py"}


@pytest.mark.parametrize(
    ("chooser", "folder", "shown"),
    [
        (Selection(), "src", "src"),
        (Selection(), "", "."),
        (Selection(["src/ops"]), "src", "src"),
        (Selection(["src"]), "src/ops", "src/ops"),
        (Selection(), "p/build", "p/build"),
        (Selection(), "build", None),
        (Selection(["src"]), "docs", None),
        (Selection(["src"], ["old"]), "src/old", None),
    ],
)
def test_an_unreadable_folder_is_an_error_if_it_would_be_read(chooser, folder, shown):
    listing = Listing(["p/__init__.py"], [], [], [folder])
    if shown is None:
        assert chooser.sort(listing).every == ["p/__init__.py"]
        return
    with pytest.raises(BccheckError) as error:
        chooser.sort(listing)
    assert str(error.value) == (
        f"the folder `{shown}` cannot be read: Permission denied; if it holds no operators,"
        " add it to `.gitignore` or to the config's `exclude`"
    )


def test_whatever_can_change_the_sorting_changes_its_key():
    listing = Listing(["a", "b"], [])
    choosers = [
        Selection(),
        Selection(["a"]),
        Selection(sources=["a"]),
        Selection(exclude=["a"]),
        Selection(is_wheel=True),
        seeking([""], "", ["a"]),
        seeking([""], "", ["b"]),
        seeking(["a"], "a", ["b"]),
    ]
    others = [Listing(["ab"], []), Listing(["a"], ["b"]), Listing(["a", "b"], [], ["c"])]
    keys = [each.key_for(listing) for each in choosers] + list(map(Selection().key_for, others))
    assert len(set(keys)) == len(keys)
    assert Selection().key_for(listing) == keys[0]


def test_only_pytorchs_wheel_loses_its_headers_and_its_generator():
    other = Listing(["torch/a.py", "torch/include/a.h", "torchgen/gen.py"], ["inner"])
    wheel = other._replace(files=[*other.files, PACKAGED_YAML])
    assert selection.without_torchs_headers(other) == other
    assert selection.without_torchs_headers(wheel) == Listing(
        ["torch/a.py", PACKAGED_YAML], ["inner"]
    )


@pytest.mark.parametrize(
    ("others", "more"),
    [([], ""), (["b.so.1"], "; there is 1 more"), (["b.pyd"] * 1000, "; there are 1,000 more")],
)
def test_compiled_libraries_are_one_unknown(others, more):
    reason = f"it is a compiled library, whose operators cannot be read{more}"
    found = selection.compiled_libraries(Listing(["a.py", "a.so", *others], []))
    assert list(found) == [
        Unknown(Location("a.so", 1), reason, "", "*", "compiled code", is_compiled=True)
    ]


@pytest.mark.parametrize(
    ("path", "version"),
    [("torch-2.8.0+cpu.dist-info/RECORD", "2.8.0+cpu"), ("torch-scatter.dist-info/RECORD", "")],
)
def test_the_version_of_pytorchs_wheel(path, version):
    assert selection.torch_version(Listing(["a.py", path], [])) == version


def test_headers_are_not_searched_for_a_lone_module():
    assert fate("a.h", Selection(["a.py"]), ["a.py"]) == ""
    assert fate("b.py", Selection(["a.py"]), ["a.py"]) == "beside"
    assert fate("a.h", Selection(["a.py", "src"]), ["a.py"]) == "beside"
