"""Witnesses are run in PyTorch, and so are calls on changes that pass in silence."""

import itertools
import random

import pytest
from hypothesis import given, settings

from bccheck.policy.profiles import Profile
from bccheck.rules.catalogue import RULES
from bccheck.rules.compare.change import Change, Trigger
from bccheck.rules.registry import CALLERS, Scope
from bccheck.schema.parser import parse
from bccheck.schema.printer import show_type
from tests.conformance.oracle import outcomes
from tests.helpers import detect
from tests.strategies import CALLABLE_TYPES, pairs

# Written apart from bccheck's own samples: PyTorch decides which of them an old schema takes.
VALUES = [
    "None",
    "True",
    "False",
    "0",
    "3",
    "2.5",
    "2j",
    '"cpu"',
    '"text"',
    "torch.ones(2)",
    "torch.tensor(3)",
    "[]",
    "[2, 3]",
    "(2, 3)",
    "[2.5, 1.5]",
    "[True, False]",
    "[torch.ones(2)]",
    "[None]",
    '["a"]',
    '{"k": 3}',
    "{}",
    'torch.device("cpu")',
    "torch.Generator()",
]
ENUM_VALUES = {
    "ScalarType": "torch.float64",
    "Layout": "torch.strided",
    "MemoryFormat": "torch.channels_last",
}


def keeps_its_values(before, after, old, new):
    if after is None or before[0] != after[0]:
        return False
    return all(before[1][i] == after[1][j] for i, j in Change(old, new).new_index_of.items())


def confirm_witnesses(old, new):
    confirmed = 0
    for found in detect(old, new):
        if found.witness and found.witness.code:
            names = [argument.name for argument in found.schema.arguments]
            before, after = (outcomes(side, [found.witness.code], names)[0] for side in (old, new))
            assert before is not None, found.witness
            assert (after is None) == found.witness.fails, (old, new, found.witness)
            assert not (
                found.new and keeps_its_values(before, after, found.schema, found.new.schema)
            )
            confirmed += 1
    return confirmed


@pytest.mark.parametrize(
    "rule",
    [r for r in RULES.values() if CALLERS in r.breaks and r.scope is Scope.SCHEMAS],
    ids=lambda r: r.id,
)
def test_each_rules_witness(rule, tally):
    (found,) = (d for d in detect(rule.old, rule.new) if d.rule is rule)
    has_call = found.hit.trigger is not Trigger.UNBOUND and rule.id != "symint-made-int"
    assert confirm_witnesses(rule.old, rule.new) == has_call
    tally["witnesses of rule examples"] += has_call


@settings(max_examples=3000)
@given(pairs(tuple(CALLABLE_TYPES)))
def test_generated_witnesses(tally, pair):
    tally["witnesses of generated pairs"] += confirm_witnesses(pair[:1], pair[1:])


_taken = {}


def values_taken_by(argument):
    written = show_type(argument.type, size=argument.size)
    if written not in _taken:
        calls = [f"torch.ops.demo.f({value})" for value in VALUES]
        results = outcomes([f"demo::f({written} x) -> ()"], calls, [])
        # A tensor or string that PyTorch happens to iterate as a list is no valid call.
        is_list = argument.type.required.name in ("[]", "()", "Dict")
        taken = [
            v for v, r in zip(VALUES, results, strict=True) if r and not (is_list and v[0] in 't"')
        ]
        _taken[written] = taken + [
            v for name, v in ENUM_VALUES.items() if name == argument.type.core.name
        ]
    return _taken[written]


def sample_calls(schema, count):
    chance = random.Random(0)
    positional = sum(not argument.keyword_only for argument in schema.arguments)
    for _ in range(count):
        split, parts = chance.randint(0, positional), []
        for index, argument in enumerate(schema.arguments):
            value = chance.choice(values_taken_by(argument))
            if index < split:
                parts.append(value)
            elif argument.default is None or chance.random() < 0.5:
                parts.append(f'**{{"{argument.name}": {value}}}')
        yield f"torch.ops.demo.f({', '.join(parts)})"


@settings(max_examples=4000)
@given(pairs(tuple(CALLABLE_TYPES)))
def test_calls_survive_a_change_that_passes_with_no_warning(tally, pair):
    old, new = pair
    if parse(old) == parse(new) or any(Profile().level(d.rule) != "info" for d in detect(old, new)):
        return
    calls = list(sample_calls(parse(old), 20))
    for call, before, after in zip(
        calls, outcomes([old], calls, []), outcomes([new], calls, []), strict=True
    ):
        if before is not None:
            assert keeps_its_values(before, after, parse(old), parse(new)), call
            tally["calls that survive a passed change"] += 1
    tally["generated pairs that pass with no warning"] += 1


def test_every_change_of_type_between_two_callable_types(tally):
    for before, after in itertools.permutations(CALLABLE_TYPES, 2):
        old, new = (f"demo::f({written} x) -> ()" for written in (before, after))
        tally["witnesses of changes between two types"] += confirm_witnesses([old], [new])
        if all(Profile().level(found.rule) == "info" for found in detect(old, new)):
            calls = [f"torch.ops.demo.f({v})" for v in values_taken_by(parse(old).arguments[0])]
            assert outcomes([old], calls, []) == outcomes([new], calls, []), (old, new)
