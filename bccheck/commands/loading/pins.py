"""Holds a PyTorch's version to what a package's metadata requires."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from bccheck.inputs.packages import Package
from bccheck.model.findings import Obstacle, PackageFit
from bccheck.model.location import Location

_OF_TORCH = re.compile(r"\s*torch(?![\w.-])", re.IGNORECASE)
_PATCH_RELEASES = range(10)


def pins_of(package: Package, markers: Mapping[str, str]) -> Iterator[SpecifierSet | str]:
    """What it requires of PyTorch with no extras. One that cannot be read is given as its text."""
    for written in filter(_OF_TORCH.match, package.requires):
        try:
            required = Requirement(written)
            if not required.marker or required.marker.evaluate({**markers, "extra": ""}):
                yield required.specifier
        except (KeyError, ValueError):
            yield written


def fit_by_pins(package: Package, version: str, markers: Mapping[str, str]) -> PackageFit:
    """How it fares, its compiled code aside. A version such as `2.6` stands for that series."""
    problems, warnings, place = [], [], Location(package.path, 1)
    for pin in pins_of(package, markers):
        builds = [] if isinstance(pin, str) else _builds(version, pin)
        if isinstance(pin, str) or not builds:
            torch = f"PyTorch {version or 'of no version'}"
            message = f"the requirement `{pin}` cannot be held to {torch}"
            warnings.append(Obstacle("", message, place))
        elif not any(pin.contains(build, prereleases=True) for build in builds):
            message = f"{package.name} requires torch{pin}"
            if builds[0].is_prerelease and pin.contains(builds[0].base_version):
                warnings.append(Obstacle("", f"{message}, and {version} only leads to it", place))
            else:
                fix = f"install torch{pin}, or a {package.name} that is made for PyTorch {version}"
                problems.append(Obstacle("", message, place, fix))
    return PackageFit(package.name, package.version, True, tuple(problems), tuple(warnings))


def _builds(version: str, pin: SpecifierSet) -> list[Version]:
    try:
        given = Version(version)
        named = [Version(each.version.removesuffix(".*")) for each in pin]
    except InvalidVersion:
        return []
    if not re.fullmatch(r"\d+\.\d+", version):
        return [given]
    patches = [Version(f"{version}.{patch}") for patch in _PATCH_RELEASES]
    return patches + [each for each in named if each.release[:2] == given.release]
