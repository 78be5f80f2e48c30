"""What each key of a config is read as."""

import pytest

from bccheck import BccheckError
from bccheck.policy.config import Config, load_config, parse_config
from bccheck.readers.options import BuildMacro, Converter, Wrapper
from tests.helpers import write


def test_every_key():
    text = r"""
        sources: [./a\b, ~]
        uses_in: ..
        exclude: ["*/gen"]
        profile: Strict
        forward: warn
        rules: {no-effect: OFF, argument-renamed: warning, default-changed: ~}
        allowlist: l\list.yaml
        macros:
          ./a\X/: {Z: deep}
          z: {Z: shallow}
          _b1: 1
        wrappers:
          - plain
          - {name: full, namespace: n, named_by: function, mutates: m, fake: f}
          - {name: other, named_by: string}
        converters: [{name: c, namespace: n}, {name: d}]
        compile: yes
        ignore: [_*, a::b]
        internal: c
        fail_on_unknown: true
        released: ./old.txt
    """
    write({"p/config": text, "p/old.txt": ""})
    assert load_config("p/config") == Config(
        sources=("p/a/b",),
        written_sources=("./a/b",),
        uses_in=(".",),
        written_uses_in=("..",),
        exclude=("*/gen",),
        profile="strict",
        forward="warn",
        rules={"no-effect": "off", "argument-renamed": "warning"},
        allowlist="p/l/list.yaml",
        macros=(
            BuildMacro("_b1", "1", ""),
            BuildMacro("Z", "shallow", "z"),
            BuildMacro("Z", "deep", "a/X"),
        ),
        wrappers=(
            Wrapper("plain"),
            Wrapper("full", "n", "function", "m", "f"),
            Wrapper("other", named_by="string"),
        ),
        converters=(Converter("c", "n"), Converter("d", "aten")),
        compile=True,
        ignore=("*::_*", "a::b"),
        internal=("*::c",),
        fail_on_unknown=True,
        released="p/old.txt",
    )


@pytest.mark.parametrize("text", [b"", b"rules: []\nmacros: []\nwrappers:\ncompile: no"])
def test_an_empty_config(text):
    assert parse_config(text, "config") == Config()


def test_what_is_released_is_a_revision_if_no_file_has_its_name():
    assert parse_config(b"released: v1", "p/config").released == "v1"


NO_TEXT = "needs a text; if it is one, put it in quotes"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("sources: [[a]]", f"`sources` {NO_TEXT}"),
        ("allowlist: [a]", f"`allowlist` {NO_TEXT}"),
        ("released: [a]", f"`released` {NO_TEXT}"),
        ("profile: [a]", f"`profile` {NO_TEXT}"),
        ("profile: zzz", "unknown profile `zzz`; expected one of standard, torch, strict"),
        ("forward: zzz", "unknown forward `zzz`; expected one of ignore, warn, error"),
        ("compile: zzz", "`compile` must be true or false"),
        ("fail_on_unknown: zzz", "`fail_on_unknown` must be true or false"),
        ("rules: zzz", "expected keys, each followed by a space and a value"),
        ("rules: {zzz: off}", "unknown rule `zzz`; see `bccheck explain`"),
        ("rules: {no-effect: eror}", "unknown level `eror`; did you mean `error`?"),
        ("macros: {a-b: c}", "`a-b` is not the name of a macro"),
        ("macros: {a: {B: {C: d}}}", f"`B` {NO_TEXT}"),
        ("wrappers: [{namespace: n}]", "a wrapper needs a `name`"),
        ("wrappers: [{name: [w]}]", f"`name` {NO_TEXT}"),
        ("wrappers: [{fakes: f}]", "unknown key `fakes`; did you mean `fake`?"),
        (
            "wrappers: [{name: w, named_by: zzz}]",
            "unknown named_by `zzz`; expected one of function, string",
        ),
        ("converters: [{namespace: n}]", "a converter needs a `name`"),
        ("converters: [{name: [c]}]", f"`name` {NO_TEXT}"),
        ("converters: [{zzz: c}]", "unknown key `zzz`; expected one of name, namespace"),
    ],
)
def test_a_fault(text, problem):
    with pytest.raises(BccheckError) as raised:
        parse_config(f"\n{text}".encode(), "config")
    assert str(raised.value) == f"config:2: {problem}"


def test_a_choice_of_a_wrapper_may_have_capitals_as_any_other_may():
    (wrapper,) = parse_config(b"wrappers: [{name: w, named_by: Function}]", "config").wrappers
    assert wrapper.named_by == "function"
