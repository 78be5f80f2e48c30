"""The answer of `support`, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.model.findings import Fit, Obstacle, Support
from bccheck.reports.escapes import as_json
from bccheck.reports.json import as_data


def render_json(support: Support) -> str:
    releases = [
        {
            "release": fit.release,
            "fits": fit.fits,
            "problems": list(map(as_data, fit.problems)),
            "changes": list(map(as_data, fit.changes)),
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
    shown = texts[:most]
    if len(shown) < len(texts):
        shown.append(f"and {counted(len(texts) - len(shown), 'other')}; see --all")
    first, *others = shown or [""]
    yield f"{'torch@' + fit.release:12}{'yes' if fit.fits else 'no':6}{first}".rstrip()
    yield from (f"{'':18}{text}" for text in others)


def verdict(support: Support) -> Iterator[str]:
    """The lines that `support --on` prints: each problem, and then yes or no."""
    (fit,) = support.releases
    yield from map(_line, fit.problems)
    yield from (f"not checked: {_line(each)}" for each in support.unchecked)
    unchecked = f"; {len(support.unchecked):,} not checked" if support.unchecked else ""
    if fit.fits and not support.ok:
        yield f"unknown: what could be checked fits {fit.release}{unchecked}; see --fail-on-unknown"
    elif fit.fits:
        yield f"yes: it fits {fit.release}{unchecked}"
    else:
        yield f"no: {counted(len(fit.problems), 'problem')} on {fit.release}{unchecked}"


def _line(obstacle: Obstacle) -> str:
    subject = f"{obstacle.op}: " if obstacle.op else ""
    return f"{subject}{obstacle.message} ({obstacle.location})"
