"""Finds breaking changes in PyTorch-style operator schemas.

This module is the whole public API; every other one is internal. See docs/api.md.
"""

from bccheck.api import check, compare_schemas, doctor, dump, lint, render, support, uses
from bccheck.common.errors import BccheckError
from bccheck.model.findings import (
    Deprecation,
    Diagnosis,
    Dump,
    Finding,
    Fit,
    ListedUnknown,
    Obstacle,
    PackageFit,
    Report,
    Summary,
    Support,
    Uses,
)
from bccheck.model.location import Edit, Location
from bccheck.version import __version__

Unreadable = ListedUnknown
"""The public name of an item of `Report.unknowns`."""

__all__ = [
    "BccheckError",
    "Deprecation",
    "Diagnosis",
    "Dump",
    "Edit",
    "Finding",
    "Fit",
    "Location",
    "Obstacle",
    "PackageFit",
    "Report",
    "Summary",
    "Support",
    "Unreadable",
    "Uses",
    "__version__",
    "check",
    "compare_schemas",
    "doctor",
    "dump",
    "lint",
    "render",
    "support",
    "uses",
]
