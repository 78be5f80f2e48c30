"""Whether a PyTorch's version meets what a package requires."""

import pytest

from bccheck.commands.loading.pins import fit_by_pins
from bccheck.inputs.packages import Package

PLACE = "METADATA", 1


def fit(version, *requires, **markers):
    return fit_by_pins(Package("lens", "METADATA", [], "1.0", requires), version, markers)


@pytest.mark.parametrize(
    ("version", "met", "unmet"),
    [
        ("2.6.0+cpu", ["==2.6.0", "==2.6.*", ""], ["==2.6.0+cu124", "==2.6.1", "<2.6"]),
        ("2.6", ["==2.6.0+cu124", ">2.6.0", "==2.6.12", "==2.6.*"], ["==2.7.0", "<2.6", "==2.7.*"]),
        ("2.6.0a0+git1", [">=2.5", "<2.7"], ["==2.5.0", ">=2.7"]),
    ],
)
def test_a_pin(version, met, unmet):
    found = fit(version, *(f"torch{pin}" for pin in met + unmet))
    fix = "install torch{}, or a lens that is made for PyTorch {}"
    problems = (("", f"lens requires torch{p}", PLACE, fix.format(p, version)) for p in unmet)
    assert found[:5] == ("lens", "1.0", True, tuple(problems), ())


@pytest.mark.parametrize(
    ("version", "pin", "message"),
    [
        ("2.6.0a0", "torch==2.6.0", "lens requires torch==2.6.0, and 2.6.0a0 only leads to it"),
        ("2.6.0", "torch>=>2", "the requirement `torch>=>2` cannot be held to PyTorch 2.6.0"),
        ("2.6.0", "torch===own", "the requirement `===own` cannot be held to PyTorch 2.6.0"),
        ("", "torch>=2", "the requirement `>=2` cannot be held to PyTorch of no version"),
    ],
)
def test_a_pin_that_is_only_warned_of(version, pin, message):
    assert fit(version, pin)[3:5] == ((), (("", message, PLACE, ""),))


@pytest.mark.parametrize(
    ("pin", "counts"),
    [
        ("Torch[all] <2", True),
        ("torchvision<2", False),
        ("torch<2; extra == 'old'", False),
        ("torch<2; extra != 'new'", True),
        ("torch<2; extra == ''", True),
        ("torch<2; python_version == '3.1'", True),
        ("torch<2; python_version == '3.2'", False),
    ],
)
def test_which_requirements_count(pin, counts):
    found = fit("2.6.0", pin, python_version="3.1")
    assert (len(found.problems), found.warnings) == (counts, ())
