"""What `torch.library` refuses, operators that are declared twice, and marked side effects."""

import pytest

from tests.helpers import library, write

HEAD = "from typing import *\nimport torch\nfrom torch import Tensor\nfrom torch.library import *\n"
SCAN = "scan(Tensor x) -> Tensor"
DEFINE = 'define("demo::scan", "(Tensor x) -> Tensor")'


def op(options, signature="(x: Tensor) -> Tensor"):
    return f'@custom_op("demo::scan", {options})\ndef scan{signature}: ...'


# The conformance suite runs each of these in PyTorch.
DECLARATIONS = [
    ('define("demo::scan", """(Tensor x,\n int n) -> Tensor""")', True),
    ('define("demo::scan", "(Tensor x)->Tensor")', True),
    ('lib = Library("demo", "FRAGMENT"); lib.define("scan(Tensor x,\\n int n)->Tensor")', False),
    (f'lib = Library("demo", "IMPL"); lib.define("{SCAN}")', True),
    (op("mutates_args=()", '(x: List["Tensor"]) -> Tensor'), True),
    (op("mutates_args=()", '(x: list["Tensor"]) -> Tensor'), False),
    (op("mutates_args=()", '(x: Tensor) -> Tuple["Tensor", int]'), True),
    (op('mutates_args=(), schema="(Tensor(a!) x) -> ()"'), True),
    (op('mutates_args=["x"], schema="(Tensor x) -> Tensor"'), True),
    (op('mutates_args={"x"}, schema="(Tensor(a!) x) -> ()"'), False),
    (op("mutates_args=None"), True),
    (op('mutates_args=(), device_types="cpu"', "(n: int) -> Tensor"), True),
    (op('mutates_args=(), device_types="cpu"', "(n: int, device: torch.device) -> Tensor"), False),
    (op("mutates_args=()", "(n: int) -> Tensor"), False),
    (op("mutates_args=()", "(x: Tensor, *, out: Tensor) -> Tensor"), True),
    (
        op("mutates_args=()", '(x: Tensor, *, isTensor: bool, kind: str = "Tensor") -> Tensor'),
        False,
    ),
]


@pytest.fixture
def lint(cli):
    def run(files):
        write({n: HEAD + text if n.endswith(".py") else text for n, text in files.items()})
        findings = cli("lint", ".", "--format", "json").json["findings"]
        return [f"{each['level']} {each['rule']}" for each in findings]

    return run


@pytest.mark.parametrize(("code", "is_refused"), DECLARATIONS)
def test_what_torch_library_refuses(lint, code, is_refused):
    assert lint({"ops.py": code}) == ["error refused"] * is_refused


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (DEFINE, ["warning declared-twice"]),
        (DEFINE.replace("x", "y"), ["error declared-twice"]),
        (f"if not built: {DEFINE.replace('x', 'y')}", ["warning declared-twice"]),
        (f'if not hasattr(torch.ops.demo, "scan"): {DEFINE}', []),
        (f'if hasattr(torch.ops.demo, "scan"): {DEFINE}', ["warning declared-twice"]),
        (f"try: torch.ops.demo.scan\nexcept AttributeError: {DEFINE}", []),
        (
            f'if x and not hasattr(torch.ops.demo, "scan"): {DEFINE.replace("x", "y")}',
            ["warning declared-twice"],
        ),
    ],
)
def test_one_name_in_two_modules(lint, other, expected):
    assert lint({"a.py": DEFINE, "b.py": other}) == expected


@pytest.mark.parametrize(("macro", "rule"), [("_FRAGMENT", "declared"), ("", "library-defined")])
def test_two_builds_that_agree_get_one_warning(lint, macro, rule):
    source = library(SCAN, "fold() -> int", "sweep() -> int").replace("_FRAGMENT", macro)
    assert lint({"a.cpp": source, "b.cpp": source}) == [f"warning {rule}-twice"]


@pytest.mark.parametrize(
    ("code", "is_marked"),
    [
        ("torch.fx.node.has_side_effect(torch.ops.demo.log.default)", True),
        (
            "def keep(p): torch.fx.has_side_effect(p.default)\nkeep(torch.ops.demo.log)",
            True,
        ),
        ("torch.fx.node._side_effectful_functions.add(torch.ops.demo.log.default)", True),
        ('Library("demo", "FRAGMENT")._register_effectful_op("demo::log", ORDERED)', True),
        ("torch.fx.node.has_side_effect(torch.ops.other.log.default)", False),
    ],
)
def test_an_operator_with_a_side_effect(lint, code, is_marked):
    found = lint({"a.cpp": library("log(Tensor x) -> ()"), "b.py": code})
    assert found == ([] if is_marked else ["warning no-effect"])


def test_a_mutation_that_is_not_known_is_not_taken_for_none(lint):
    function = "def fill(out: Tensor) -> None: ..."
    schema = '"fill" + respell(infer_schema(fill, mutates_args=()))'
    assert lint({"a.py": f'{function}\nLibrary("demo", "DEF").define({schema})'}) == []


def test_the_same_unknown_is_listed_once(cli):
    write({"a.py": HEAD + 'for n in "a", "b":\n  define(names(n), schemas(n))\n' + DEFINE})
    assert len(cli("lint", ".", "a.py", "--format", "json").json["unknowns"]) == 1
