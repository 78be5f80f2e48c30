"""What is known of a partial schema is compared, and the rest by its source text."""

import pytest

from tests.helpers import write

HEADER = (
    "import torch\nfrom typing import Optional\nfrom torch import Tensor\nfrom ext import A, B\n"
)


@pytest.mark.parametrize(
    ("old", "new", "rules"),
    [
        ("(a: A, n: int) -> None", "(a: A, n: int) -> None", []),
        ("(a: A, n: int) -> None", "(a: A, m: int) -> None", ["argument-renamed"]),
        ("(a: A) -> None", "(b: A) -> None", ["argument-renamed"]),
        ("(a: A) -> None", "(a: B) -> None", ["unknown-edited"]),
        ("(a: str) -> None", "(a: A) -> None", ["unknown-edited"]),
        ("(a: A) -> None", "(a: list[int]) -> None", ["unknown-edited"]),
        ("(a: Optional[A]) -> None", "(a: list[A]) -> None", ["argument-type-changed"]),
        ("(a: Optional[A]) -> None", "(a: A) -> None", ["argument-type-changed"]),
        ("(n: int) -> None", "(n: int, a: Optional[A] = None) -> None", []),
        ("(n: int, a: A) -> None", "(n: int) -> None", ["argument-removed"]),
        ("() -> A", "() -> tuple[Tensor, Tensor]", ["unknown-edited"]),
        ("(a: A) -> Tensor", "(a: A) -> tuple[Tensor, Tensor]", ["return-count-changed"]),
        ("(n: int = A.one) -> None", "(n: int = A.two) -> None", ["unknown-edited"]),
        ("(n: int = A.one) -> None", "(n: int) -> None", ["default-removed"]),
    ],
)
@pytest.mark.parametrize("profile", ["standard", "torch"])
def test_changes(report, old, new, rules, profile):
    source = HEADER + '@torch.library.custom_op("d::f", mutates_args=())\ndef f{}: ...'
    write({"a.py": source.format(old), "b.py": source.format(new)})
    assert [rule for rule, _ in report("a.py", "b.py", "--profile", profile).found] == rules


def test_it_is_listed_by_name_and_not_dumped(cli):
    defines = 'torch.library.define("d::f", f"(Tensor x, {kind()} n) -> int")\n'
    write({"a.py": f'{HEADER}{defines}torch.library.define("d::g", "() -> int")'})
    result = cli("dump", "a.py")
    assert result.out == "d::g() -> int\n"
    assert "unknown: a.py:5: d::f: the type of `n` is not known" in result.err
    assert cli("lint", "a.py").code == 0


SURGERY = f"""{HEADER}
lib = torch.library.Library("d", "DEF")
def guard(f):
    schema = torch.library.infer_schema(f, mutates_args=())
    lib.define(f.__name__ + outside(schema))
"""
REGISTRY = f"""{HEADER}
ALL = {{}}
def guard(f):
    ALL[f.__name__] = f
def finish():
    for name, f in ALL.items():
        torch.library.custom_op(name, f, mutates_args=())
"""


@pytest.mark.parametrize("helper", [SURGERY, REGISTRY])
def test_a_signature_stands_in_where_its_schema_cannot_be_followed(report, helper):
    for side in "ab":
        user = f"from h import guard\n@guard\ndef f({side}: int) -> None: ..."
        write({f"{side}/h.py": helper, f"{side}/u.py": user})
    assert [(rule, op.endswith("::f")) for rule, op in report("a", "b").found] == [
        ("argument-renamed", True)
    ]


def test_a_stand_in_is_not_held_to_a_real_schema(report):
    write({"s/h.py": f"{SURGERY}@guard\ndef f(n: int) -> None: ..."})
    write({"built.txt": "d::f(Tensor dummy, SymInt n) -> ()"})
    assert report("built.txt", "s").found == report("s", "built.txt").found == []


@pytest.mark.parametrize(
    ("old", "new", "messages"),
    [
        ("(int n) -> ()", "({A} n) -> ()",
         ["it is compared only in part, as the type of `n` is not known"]),
        ("({A} n) -> ()", "(int[2] n) -> ()",
         ["it is compared only in part, as on the old side the type of `n` is not known"]),
        ("({A} n) -> ()", "({B} n) -> ()",
         ["the type of `n` is not known, and changed from `ext.A` to `ext.B`"]),
        ("({A} n, int k) -> ()", "(Tensor(a!) n, int k) -> ()",
         ["`n` was `Tensor` and is now `Tensor(a!)`: it is written to",
          "it is compared only in part, as on the old side the type of `n` is not known"]),
        ("({A} n, int k) -> ()", "(int k, str n) -> ()",
         ["the order `n`, `k` is now `k`, `n`",
          "it is compared only in part, as on the old side the type of `n` is not known"]),
        ("({A} n) -> ()", "(str m) -> ()",
         ["argument 1 was `n` and is now `m`",
          "it is compared only in part, as on the old side the type of `n` is not known"]),
        ("({A}[] n) -> ()", "(int[] n) -> ()",
         ["it is compared only in part, as on the old side the type of `n` is not known"]),
        ("({A}? n) -> ()", "(int n) -> ()",
         ["`n` was `int?` and is now `int`, so None is refused",
          "it is compared only in part, as on the old side the type of `n` is not known"]),
        ("(int n={A}) -> ()", "(int n=1) -> ()",
         ["it is compared only in part, as on the old side the default of `n` is computed"]),
        ("() -> ({A}, int)", "() -> (str, int)",
         ["it is compared only in part, as on the old side the type of a return is not known"]),
    ],
)  # fmt: skip
def test_what_is_said_of_an_unknown_part(report, old, new, messages):
    for name, schema in ("a.py", old), ("b.py", new):
        write({name: f'{HEADER}torch.library.define("d::f", f"{schema}")'})
    assert [each["message"] for each in report("a.py", "b.py").json["findings"]] == messages
