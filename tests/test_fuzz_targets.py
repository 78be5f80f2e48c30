"""The fuzz targets on their seeds, and on seeded edits of them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bccheck.common.errors import BccheckError
from bccheck.readers.languages import LANGUAGES
from tests import fuzz_targets

SEEDS = [(target, seed) for target, seeds in fuzz_targets.TARGETS.items() for seed in seeds]
IDS = [target.__name__ for target, _ in SEEDS]


@st.composite
def edits_of(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        here, there = (draw(st.integers(0, len(text))) for _ in range(2))
        borrowed = text[there : there + draw(st.integers(0, 20))]
        inserted = draw(st.just(borrowed) | st.text(max_size=2))
        text = text[:here] + inserted + text[here + draw(st.integers(0, 8)) :]
    return text


def outcome(target, text):
    try:
        target(text)
    except BccheckError as error:
        return str(error)
    return "read"


@pytest.mark.parametrize(("target", "seed"), SEEDS, ids=IDS)
def test_each_seed_is_valid_input(target, seed):
    assert outcome(target, seed) == "read"


@pytest.mark.parametrize(("target", "seed"), SEEDS, ids=IDS)
@settings(max_examples=100)
@given(data=st.data())
def test_damaged_input_is_read_or_refused_with_its_name(target, seed, data):
    result = outcome(target, data.draw(edits_of(seed)))
    assert result == "read" or "fuzz" in result


def test_each_language_has_a_target():
    assert set(LANGUAGES) <= set(IDS)
