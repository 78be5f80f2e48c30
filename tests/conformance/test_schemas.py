"""The parser and the two verdicts, against PyTorch's."""

import re

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bccheck.policy.profiles import Profile
from bccheck.schema.parser import parse
from bccheck.schema.printer import show, show_type
from tests.helpers import detect
from tests.strategies import pairs

REGISTERED = torch._C._jit_get_all_schemas() + torch._C._jit_get_custom_class_schemas()


def sets_sorted(text):
    return re.sub(r"\w(?:\|\w)+", lambda match: "|".join(sorted(match[0].split("|"))), text)


def assert_same_meaning(ours, theirs):
    assert (ours.packet, ours.overload) == (theirs.name, theirs.overload_name)
    both = zip(ours.arguments + ours.returns, theirs.arguments + theirs.returns, strict=True)
    for mine, real in both:
        assert (mine.name, mine.size, mine.keyword_only) == (real.name, real.N, real.kwarg_only)
        assert (mine.default is not None) == real.has_default_value()
        assert (mine.alias is not None) == (real.alias_info is not None)
        if mine.alias:
            assert mine.alias.is_write == real.alias_info.is_write
        if mine.default:
            value = (
                [item.value for item in mine.default.items]
                if mine.default.kind == "list"
                else mine.default.value
            )
            assert repr(value) == repr(real.default_value) or value == str(real.default_value)
        if not mine.type.core.is_variable and "Union" not in show_type(mine.type):
            assert show_type(mine.compared_type) == real.type.str() or mine.type.core.members


def test_every_registered_schema_is_read_and_printed_as_pytorch_does(tally):
    for real in REGISTERED:
        ours = parse(str(real))
        assert sets_sorted(show(ours)) == sets_sorted(str(real))
        assert_same_meaning(ours, real)
    tally["registered schemas read and printed alike"] = len(REGISTERED)
    assert len(REGISTERED) > 4000


def torch_verdicts(old, new):
    def verdict(ask):
        try:
            return ask(torch._C.parse_schema(new), torch._C.parse_schema(old))
        except IndexError:
            return False

    backward = verdict(lambda n, o: n.is_backward_compatible_with(o))
    return backward, verdict(lambda n, o: n.check_forward_compatible_with(o)[0])


def our_verdicts(old, new):
    profile = Profile("torch", "error")
    found = detect(old, new, forward=True)
    failed = {d.direction for d in found if profile.level(d.rule, d.direction) == "error"}
    return "backward" not in failed, "forward" not in failed


@pytest.mark.parametrize("repeat_names", [False, True])
@settings(max_examples=4000)
@given(data=st.data())
def test_generated_pairs_get_pytorchs_verdicts(data, repeat_names, tally):
    old, new = data.draw(pairs(repeat_names=repeat_names))
    real = torch._C.parse_schema(old)
    assert_same_meaning(parse(old), real)
    assert torch._C.parse_schema(show(parse(old))) == real
    assert our_verdicts(old, new) == torch_verdicts(old, new)
    tally["generated pairs with both verdicts equal"] += 1


def test_registered_overloads_get_pytorchs_verdicts_against_each_other(tally):
    by_name = {}
    for real in REGISTERED:
        if "::" in real.name:
            by_name.setdefault(real.name, []).append(f"demo::f({str(real).partition('(')[2]}")
    for texts in by_name.values():
        for old, new in zip(texts, texts[1:] + texts[:1], strict=True):
            assert our_verdicts(old, new) == torch_verdicts(old, new), (old, new)
            tally["pairs of registered overloads with both verdicts equal"] += 1
