import io
import json
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from bccheck.cli.main import run
from bccheck.index import tree_files
from tests.helpers import git

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--conformance", action="store_true", help="run only the tests that need torch"
    )


def pytest_ignore_collect(collection_path, config):
    if collection_path.name.startswith("test_"):
        is_conformance = collection_path.parent.name == "conformance"
        return is_conformance != config.getoption("--conformance") or None
    return None


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """An empty working directory, and none of the surrounding CI's or user's settings."""
    for name in list(os.environ):
        if name == "CI" or name.startswith(("GIT", "CI_", "PRE_COMMIT", "NO_COLOR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def found(self):
        """Each finding's rule and operator, from a JSON report."""
        return [(finding["rule"], finding["op"]) for finding in self.json["findings"]]


@pytest.fixture
def cli(capsys, monkeypatch):
    def invoke(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        code = run([str(argument) for argument in arguments])
        result = Result(code, *capsys.readouterr())
        assert code != 3, result.err
        return result

    return invoke


@pytest.fixture
def report(cli):
    return lambda *arguments: cli("check", *arguments, "--format", "json")


@pytest.fixture
def on_path(monkeypatch):
    """For shells and hooks that call `bccheck` by name."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


@pytest.fixture
def repository():
    git("init", "-q", "-b", "main")


@pytest.fixture
def parsed(monkeypatch):
    """The files that a reader has been given."""
    paths, read = [], tree_files.read_source
    monkeypatch.setattr(
        tree_files, "read_source", lambda f, *r: paths.append(f.path) or read(f, *r)
    )
    return paths
