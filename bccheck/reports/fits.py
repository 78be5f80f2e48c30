"""The answers of `support` and `doctor`, as text and as JSON."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.findings import Diagnosis, Fit, Obstacle, Support
from bccheck.readers.languages import COMPILED
from bccheck.reports.escapes import as_json
from bccheck.reports.json import as_data

ONLY_PYTORCHS = "libraries and symbols that are not PyTorch's, such as FFmpeg's, are not checked"


def render_json(support: Support) -> str:
    releases = [
        {
            "release": fit.release,
            "fits": fit.fits,
            "problems": list(map(as_data, fit.problems)),
            "changes": list(map(as_data, fit.changes)),
            "unread": list(map(as_data, fit.unread)),
        }
        for fit in support.releases
    ]
    return as_json(
        {
            "version": 1,
            "ok": support.ok,
            "releases": releases,
            "in_no_release": support.in_no_release,
            "unchecked": list(map(as_data, support.unchecked)),
            "warnings": support.warnings,
        }
    )


def table(support: Support, most: int | None) -> Iterator[str]:
    """A row for each release, with at most `most` lines."""
    yield f"{'release':12}fits  what is wrong"
    for fit in support.releases:
        yield from _row(fit, most)
    if any(fit.changes for fit in support.releases):
        yield "note: what is `changed` fits only before or after that release; see --built-for"
    if support.in_no_release:
        yield f"note: in no release, so left out: {', '.join(support.in_no_release)}"


def _row(fit: Fit, most: int | None) -> Iterator[str]:
    texts = [*map(_line, fit.problems), *(f"changed: {_line(each)}" for each in fit.changes)]
    if fit.fits and fit.unread:
        texts.insert(0, "but its compiled code is not checked")
    shown = texts[:most]
    if len(shown) < len(texts):
        shown.append(f"and {counted(len(texts) - len(shown), 'other')}; see --all")
    return _hanging(f"{'torch@' + fit.release:12}{'yes' if fit.fits else 'no':6}", shown)


def _hanging(head: str, texts: Sequence[str]) -> Iterator[str]:
    """A row of a table, whose last column has a line for each text."""
    first, *others = texts or [""]
    yield f"{head}{first}".rstrip()
    yield from (" " * len(head) + text for text in others)


def verdict(support: Support) -> Iterator[str]:
    """The lines that `support --on` prints: each problem, and then yes or no."""
    (fit,) = support.releases
    yield from _explained(fit.problems)
    unchecked_lines = [*map(_line, support.unchecked), *_grouped(fit.unread)]
    yield from (f"not checked: {line}" for line in unchecked_lines)
    if support.has_symbols:
        yield f"note: {ONLY_PYTORCHS}"
    count = len(support.unchecked) + len(fit.unread)
    unchecked = f"; {count:,} not checked" if count else ""
    if fit.fits and not support.ok:
        yield f"unknown: what could be checked fits {fit.release}{unchecked}; see --fail-on-unknown"
    elif fit.fits:
        doubt = ", if its compiled code loads there" if fit.unread else ""
        yield f"yes: it fits {fit.release}{doubt}{unchecked}"
    else:
        yield f"no: {counted(len(fit.problems), 'problem')} on {fit.release}{unchecked}"


def _line(obstacle: Obstacle, place: str = "") -> str:
    subject = f"{obstacle.op}: " if obstacle.op else ""
    return f"{subject}{obstacle.message} ({place or obstacle.location})"


def _grouped(obstacles: Sequence[Obstacle]) -> Iterator[str]:
    """The libraries of one package mostly fail for one cause, which is said once."""
    by_cause = group(obstacles, lambda each: (each.op, each.message.partition(": ")[0]))
    for first, *others in by_cause.values():
        is_library = COMPILED.search(first.location.path)
        place = first.location.path if is_library or first.fix else first.location
        more = f" and {len(others):,} more" if others else ""
        yield _line(first, f"{place}{more}")


def _explained(problems: Sequence[Obstacle]) -> Iterator[str]:
    yield from _grouped(problems)
    yield from (f"fix: {fix}" for fix in dict.fromkeys(each.fix for each in problems) if fix)


def diagnosis_as_json(diagnosis: Diagnosis) -> str:
    packages = [
        {
            "name": package.name,
            "version": package.version,
            "loads": package.loads,
            "ignored": package.is_ignored,
            "problems": list(map(as_data, package.problems)),
            "warnings": list(map(as_data, package.warnings)),
            "unread": list(map(as_data, package.unread)),
        }
        for package in diagnosis.packages
    ]
    return as_json({"version": 1, **diagnosis._asdict(), "packages": packages})


def diagnosis_as_table(diagnosis: Diagnosis) -> Iterator[str]:
    packages = diagnosis.packages
    labels = [f"{package.name} {package.version}" for package in packages]
    width = max(map(len, ["package", *labels])) + 2
    yield f"PyTorch {diagnosis.torch}, in {diagnosis.folder}"
    yield f"{'package':{width}}{'loads':9}what is wrong"
    for label, package in zip(labels, packages, strict=True):
        texts = [*_explained(package.problems)]
        texts += (f"not checked: {line}" for line in _grouped(package.unread))
        texts += (f"warning: {line}" for line in _grouped(package.warnings))
        texts = [text.replace(f"({diagnosis.folder}{os.sep}", "(") for text in texts]
        loads = {True: "yes", False: "no", None: "unknown"}[package.loads]
        yield from _hanging(f"{label:{width}}{loads:9}", texts)
    yield f"note: {ONLY_PYTORCHS}"
    failing = [package for package in packages if package.problems]
    counts = {
        "with problems": sum(not package.is_ignored for package in failing),
        "ignored": sum(package.is_ignored for package in failing),
        "unknown": sum(package.loads is None for package in packages),
    }
    tally = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    yield f"{counted(len(packages), 'package')} on PyTorch{tally}"
