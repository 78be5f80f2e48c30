"""What is learnt of a built package from its files."""

import json
import os
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from bccheck.index.run import Index
from bccheck.inputs.loader import Loader
from bccheck.inputs.packages import installed_in, packages_at, site_of, torch_at
from tests.helpers import write

VERSION_FILE = "import os\n__version__: str = '2.6.0+cu124'\ncuda = '12.4'\n"


def described(packages):
    """Each package's fields that are set, with its libraries by their paths."""
    for package in packages:
        fields = package._replace(libraries=[each.path for each in package.libraries])._asdict()
        yield {name: value for name, value in fields.items() if value}


def in_archive(name, files):
    with zipfile.ZipFile(name, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    with ExitStack() as resources:
        (package,) = Loader(Index, resources).packages(name)
        with package.libraries[0].open() as library:
            assert library.read() == b"code"
    return next(described([package]))


def test_a_wheel():
    metadata = "Name: Acme_Ops\nVersion: 1.0\nRequires-Dist: torch>=2\nRequires-Dist: numpy\n"
    files = {"acme/_C.so": "code", "acme/a.py": "", "acme-1.0.dist-info/METADATA": metadata}
    assert in_archive("a.whl", files | {"torch/version.py": VERSION_FILE}) == {
        "name": "acme-ops",
        "path": "a.whl/acme-1.0.dist-info/METADATA",
        "libraries": ["a.whl/acme/_C.so"],
        "version": "1.0",
        "requires": ["torch>=2", "numpy"],
    }


def test_an_archive_with_little_or_no_metadata():
    os.mkdir("dist")
    expected = {"name": "a.zip", "path": "dist/a.zip", "libraries": ["dist/a.zip/_C.so"]}
    assert in_archive("dist/a.zip", {"_C.so": "code"}) == expected
    expected |= {"name": "acme", "path": "dist/a.zip/PKG-INFO"}
    assert in_archive("dist/a.zip", {"_C.so": "code", "PKG-INFO": "Name: acme\n"}) == expected


@pytest.mark.parametrize(
    ("more", "version"), [({}, "2.6.0"), ({"torch/version.py": VERSION_FILE}, "2.6.0+cu124")]
)
def test_pytorchs_wheel_names_its_build(more, version):
    files = {"torch/c10.so": "code", "t.dist-info/METADATA": "Name: torch\nVersion: 2.6.0\n"}
    assert in_archive("torch.whl", files | more)["version"] == version


@pytest.fixture
def site():
    record = ["acme/__init__.py,,", '"acme/a,b.so",sha256=0,1', "one.py,,", "../bin/run.py,,"]
    write(
        {
            "site/Acme_Ops-1.0.dist-info/METADATA": b"Version: 9\nRequires-Dist: torch\n\n\xff",
            "site/Acme_Ops-1.0.dist-info/RECORD": record,
            "site/acme/__init__.py": "",
            "site/acme/unlisted.so": "",
        }
    )
    return {
        "name": "acme-ops",
        "path": "site/Acme_Ops-1.0.dist-info",
        "libraries": ["site/acme/a,b.so"],
        "version": "1.0",
        "requires": ["torch"],
        "folders": ["site/acme"],
    }


@pytest.mark.parametrize("path", ["site", "site/acme", "./site/acme/"])
def test_an_installed_package_has_the_files_of_its_record(site, path):
    assert list(described(packages_at(path))) == [site]


def test_of_two_packages_of_one_name_the_first_counts(site):
    write({"later/acme_ops-2.0.dist-info/RECORD": "acme/__init__.py,,"})
    assert list(described(installed_in(["site", "later"]))) == [site]


def test_a_folder_that_no_package_owns_is_walked(site):
    names = ["b.so", "a/c.so.1", "a/d.py", "build/e.so", ".git/f.so", "cmake-out/g.so"]
    write({f"site/mine/{name}": "code" for name in names})
    (package,) = packages_at("site/mine")
    libraries = ["site/mine/a/c.so.1", "site/mine/b.so"]
    assert next(described([package])) == {
        "name": "mine",
        "path": "site/mine",
        "libraries": libraries,
    }
    assert [each.name for each in package.libraries] == ["c.so.1", "b.so"]
    with package.libraries[0].open() as file:
        assert file.read() == b"code"


def test_a_lone_file_is_a_package_only_if_it_is_compiled():
    write({"lib/a.so": "", "lib/a.py": ""})
    packages = Loader(Index, ExitStack()).packages
    expected = {"name": "a.so", "path": "lib/a.so", "libraries": ["lib/a.so"]}
    assert list(described(packages("lib/a.so"))) == [expected]
    assert packages("lib/a.py") == packages("missing.so") == []


@pytest.mark.parametrize("home", ["", "src", "python"])
def test_an_editable_install_is_followed_to_its_project(home):
    project = Path("my project").resolve()
    url = {"dir_info": {"editable": True}, "url": project.as_uri()}
    write(
        {
            "site/acme-1.0.dist-info/direct_url.json": json.dumps(url),
            "site/acme-1.0.dist-info/RECORD": "finder.py,,",
            "site/acme-1.0.dist-info/top_level.txt": ["ops", "absent"],
            f"my project/{home}/ops/_C.so": "",
        }
    )
    (found,) = described(installed_in(["site"]))
    folder = project / home / "ops"
    assert (found["folders"], found["libraries"]) == ([str(folder)], [str(folder / "_C.so")])
    assert "lacks_files" not in found


@pytest.mark.parametrize(
    ("files", "lacks_files"),
    [
        ({"METADATA": ""}, True),
        ({"RECORD": "one.py,,"}, False),
        (
            {"RECORD": "a,,", "direct_url.json": '{"dir_info": {"editable": true}, "url": "x"}'},
            True,
        ),
        ({"RECORD": "a,,", "direct_url.json": '{"dir_info": {}, "url": "x"}'}, False),
    ],
)
def test_a_package_whose_files_cannot_be_found_says_so(files, lacks_files):
    write({f"site/acme-1.0.dist-info/{name}": text for name, text in files.items()})
    assert [package.lacks_files for package in installed_in(["site"])] == [lacks_files]


@pytest.mark.parametrize(
    ("site", "info", "version"),
    [
        ("site", "acme-1.0-py3.11.egg-info", "1.0"),
        ("site", "acme.egg-info", "3.0"),
        ("acme-2.0-py3.11.egg", "EGG-INFO", "2.0"),
    ],
)
def test_eggs(site, info, version):
    write({f"{site}/{info}/PKG-INFO": "Version: 3.0\n", f"{site}/acme/_C.so": ""})
    assert list(described(installed_in([site]))) == [
        {
            "name": "acme",
            "path": f"{site}/{info}",
            "libraries": [f"{site}/acme/_C.so"],
            "version": version,
            "folders": [f"{site}/acme"],
        }
    ]


@pytest.mark.parametrize("metadata", [{}, {"site/torch-2.6.0.dist-info/METADATA": ""}])
def test_pytorch_is_known_by_its_version_file(metadata):
    libraries = {"site/torch/lib/libc10.so": "", "site/torch/lib/a.h": "", "site/torch/_C.so": ""}
    write({"site/torch/version.py": VERSION_FILE} | libraries | metadata)
    expected = {
        "name": "torch",
        "path": "site/torch/version.py",
        "libraries": ["site/torch/lib/libc10.so"],
        "version": "2.6.0+cu124",
        "folders": ["site/torch"],
    }
    for packages in installed_in(["site"]), packages_at("site/torch"):
        assert list(described(packages)) == [expected] and packages[0].is_torch
    assert site_of("site/torch") == "site"


def test_what_only_looks_like_pytorch():
    write({"a/torch/version.py": "x = '1'", "b/torch/x.py": "", "c/other/version.py": VERSION_FILE})
    assert list(map(torch_at, ["a/torch", "b/torch", "c/other"])) == [None] * 3


def test_a_package_that_ships_a_torch_folder_keeps_its_own_name():
    record = {"site/acme-1.0.dist-info/RECORD": "torch/version.py,,"}
    write({"site/torch/version.py": VERSION_FILE} | record)
    assert [package.name for package in installed_in(["site"])] == ["acme", "torch"]
