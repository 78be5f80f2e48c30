"""How the options of a run are laid over the config."""

import os
from contextlib import nullcontext, suppress
from datetime import date
from typing import get_type_hints

import pytest

from bccheck.common.errors import BccheckError
from bccheck.index import workers
from bccheck.inputs import loader
from bccheck.policy.config import Config
from bccheck.policy.profiles import Profile
from bccheck.readers.options import BuildMacro, Converter, LiveOptions, SourceOptions, Wrapper
from bccheck.workspace import Options, Workspace
from tests.helpers import library, write
from tests.trees.histories import history, make_shallow

RULE = "argument-renamed"


def workspace(text=None, said=None, **options):
    write({"bccheck.yaml": text} if text else {})
    return Workspace(Options(**options), iter, lambda *message: said.append(message))


@pytest.mark.parametrize(
    ("options", "path", "released"),
    [
        ({}, os.path.join("..", "bccheck.yaml"), "v1"),
        ({"released": "v3"}, os.path.join("..", "bccheck.yaml"), "v3"),
        ({"config": "other.yaml", "finds_files": False}, "other.yaml", "v2"),
        ({"finds_files": False}, None, None),
    ],
)
def test_which_config_is_read(options, path, released):
    write({"bccheck.yaml": "released: v1", "sub/other.yaml": "released: v2"})
    os.chdir("sub")
    found = workspace(**options)
    assert (found.config_path, found.released) == (path, released)


@pytest.mark.parametrize(
    ("config", "flag", "fails"),
    [(None, False, False), (None, True, True), ("fail_on_unknown: true", False, True)],
)
def test_either_may_fail_on_unknowns(config, flag, fails):
    assert workspace(config, fail_on_unknown=flag).fail_on_unknown is fails


STRICT = f"profile: strict\nforward: error\ncompile: true\nrules: {{{RULE}: info}}"


@pytest.mark.parametrize(
    ("config", "options", "profile"),
    [
        (None, {}, Profile("standard", "ignore", {}, False)),
        (None, {"compile": True}, Profile("standard", "ignore", {}, True)),
        (STRICT, {}, Profile("strict", "error", {RULE: "info"}, True)),
        (
            STRICT,
            {"profile": "torch", "forward": "warn", "levels": (f"{RULE}=off",)},
            Profile("torch", "warn", {RULE: "off"}, True),
        ),
        (STRICT, {"existing_schemas": "a"}, Profile("torch", "warn", {RULE: "info"}, True)),
        (
            None,
            {"existing_schemas": "a", "profile": "strict", "forward": "error"},
            Profile("strict", "error", {}, False),
        ),
    ],
)
def test_the_profile(config, options, profile):
    assert workspace(config, **options).profile == profile


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ({"levels": ("nonsense=off",)}, "--level nonsense=off: unknown rule `nonsense`"),
        ({"levels": (f"{RULE}=a=b",)}, f"--level {RULE}=a=b: unknown level `a=b`"),
        ({"defines": ("1=2",)}, "--define 1=2: `1` is not the name of a macro"),
        ({"today": "soon"}, "--today: `soon` is not a date"),
    ],
)
def test_an_option_that_is_wrong(options, start):
    with pytest.raises(BccheckError) as error:
        workspace(**options).require_valid()
    assert str(error.value).startswith(start)


def test_an_option_that_is_not_given_is_the_empty_value_of_its_type():
    empty = {tuple[str, ...]: (), bool: False, str | None: None}
    types = get_type_hints(Options)
    assert Options(finds_files=False)._asdict() == {name: empty[types[name]] for name in types}


def test_today():
    assert workspace(today="2027-03-01").today == date(2027, 3, 1)
    assert date.today() <= workspace().today <= date.today()


def test_a_side_is_read_with_its_own_config_but_excludes_what_the_run_does():
    found = workspace("exclude: [old]\nmacros: {OWN: x}", defines=("A", "B=", "C=x=y"))
    defined = BuildMacro("A", "1"), BuildMacro("B", ""), BuildMacro("C", "x=y")
    assert found.source_options == SourceOptions(
        (BuildMacro("OWN", "x"), *defined), exclude=("old",)
    )
    own = {"wrappers": (Wrapper("op"),), "converters": (Converter("convert"),)}
    side = Config(exclude=("other",), written_sources=("src",), written_uses_in=("app",), **own)
    assert found.source_options_under(side) == SourceOptions(
        defined, exclude=("old",), sources=("src",), uses_in=("app",), **own
    )


def test_latest_is_looked_up_and_told_once():
    said = []
    make_shallow(history("one", **{"refs__tags__v1.0": "one"})["one"])
    found = workspace(said=said)
    for spelling in "main", "@latest-fix", "a@latest":
        assert found.resolved(spelling) == found.revision(spelling) == spelling
    assert said == []
    for rest in "", ":src", "~1", "^":
        assert found.resolved(f"@latest{rest}") == f"v1.0{rest}"
        assert found.revision(f"@latest{rest}") == f"tags/v1.0{rest}"
    assert said == [
        ("note", "@latest is v1.0"),
        ("warning", "@latest: this clone is shallow, so it may lack a newer tag"),
    ]


def test_latest_needs_a_repository():
    with pytest.raises(BccheckError, match=r"^@latest stands for a tag in git: not a git repo"):
        workspace().resolved("@latest")


@pytest.mark.parametrize(
    ("files", "options", "path"),
    [
        ({}, {}, "bccheck-allow.yaml"),
        ({"../.git": ""}, {}, "../bccheck-allow.yaml"),
        ({"../.git": "", "bccheck.yaml": "version: 1"}, {}, "bccheck-allow.yaml"),
        ({"../bccheck.yaml": "version: 1"}, {}, "../bccheck-allow.yaml"),
        ({"bccheck.yaml": "version: 1", "../bccheck-allow.yaml": ""}, {}, "../bccheck-allow.yaml"),
        ({"../bccheck.yaml": "allowlist: a.yaml", "bccheck-allow.yaml": ""}, {}, "../a.yaml"),
        ({"bccheck.yaml": "allowlist: a.yaml"}, {"allowlist": "b.yaml"}, "b.yaml"),
    ],
)
def test_where_the_allowlist_is_or_would_be(files, options, path):
    write(files)
    assert workspace(**options).allowlist_path == path


def test_only_an_allowlist_that_is_named_must_exist():
    assert workspace().read_allowlist() == []
    assert workspace(allowlist="a.yaml").read_allowlist(must_exist=False) == []
    for found, more in (workspace(allowlist="a.yaml"), {}), (workspace(), {"must_exist": True}):
        with pytest.raises(BccheckError, match="no such file"):
            found.read_allowlist(**more)
    write({"bccheck-allow.yaml": "version: 1\nallow:\n- {op: 'd::f', reason: Meant.}"})
    assert len(workspace().read_allowlist()) == 1
    assert workspace(finds_files=False).read_allowlist() == []


@pytest.mark.parametrize(
    ("error", "is_saved"), [(None, True), (BccheckError(), True), (ValueError(), False)]
)
def test_the_index_is_saved_unless_a_bug_ends_the_run(parsed, error, is_saved):
    write({"src/ops.cpp": library("f() -> int")})
    for _ in range(2):
        with suppress(Exception), Workspace(Options(), iter, print, cache="cache") as found:
            found.loader.load("src", found.source_options)
            if error:
                raise error
    assert len(parsed) == (1 if is_saved else 2)


def test_what_is_kept_open_is_closed_and_an_unused_index_is_never_made():
    closed = []

    class Resource(nullcontext):
        def __exit__(self, *_):
            closed.append(True)

    with workspace() as found:
        assert (found.keep_open(Resource("entered")), closed) == ("entered", [])
    assert (closed, "index" in vars(found)) == ([True], False)


@pytest.mark.parametrize(("options", "cores"), [({}, 1), ({"may_fork": True}, 3)])
def test_only_a_command_may_fork(monkeypatch, options, cores):
    monkeypatch.setattr(workers, "usable_cores", lambda: 3)
    monkeypatch.setattr("bccheck.index.run.Index", lambda *given: given)
    assert Workspace(Options(), reversed, print, **options).index == ((reversed, cores), None)


def test_the_loader_gets_the_buffers_and_the_way_to_pytorch(monkeypatch):
    monkeypatch.setattr(loader, "Loader", lambda *given: given)
    found = workspace(python="py", imports=("kit",), libraries=("a.so",))
    assert LiveOptions("py", ("kit",), ("a.so",)) in found.loader
    assert found.buffers == {} and any(each is found.buffers for each in found.loader)
