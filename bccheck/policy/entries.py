"""An entry of the allowlist, and the findings that it covers."""

import contextlib
import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.model.facts import Declaration
from bccheck.model.location import Location
from bccheck.model.snapshot import Snapshot
from bccheck.rules.changes.operators import REMOVED
from bccheck.rules.compare.engine import Detection, compare
from bccheck.rules.registry import RULES, Scope, Severity
from bccheck.schema.model import Schema
from bccheck.schema.names import OperatorName
from bccheck.schema.parser import parse
from bccheck.schema.printer import show


class Excusable(NamedTuple):
    """A finding, as far as entries look at it."""

    rule: str
    name: OperatorName | None
    old_text: str
    old: Schema | None
    new: Schema | None
    is_core: bool = False
    is_lint: bool = False
    message: str = ""


class AllowEntry(NamedTuple):
    """The fields before `location` are the allowlist's keys, in the order they are written."""

    op: str = ""
    regex: str = ""
    reason: str = ""
    until: date | None = None
    rule: str = ""
    old: str = ""
    new: str = ""
    core: bool = False
    after: date | None = None
    keep: bool = False
    location: Location | None = None
    """None for an entry that is in no allowlist file, and so is never noted as unused."""

    def as_written(self) -> dict[str, str | bool]:
        fields = ((key, getattr(self, key)) for key in KEYS)
        return {key: value if value is True else str(value) for key, value in fields if value}

    def has_expired(self, today: date) -> bool:
        return self.until is not None and self.until < today

    @property
    def is_standing(self) -> bool:
        """Whether it is meant for good. PyTorch's list says so with the last year there is."""
        return self.keep or (self.until is not None and self.until.year == date.max.year)

    @property
    def is_for_lint(self) -> bool:
        """Whether it names one of lint's rules, which were imported when it was checked."""
        return self.rule in RULES and RULES[self.rule].scope in (Scope.LINT, Scope.USES)

    def covers(self, change: Excusable) -> bool:
        """Whether its `rule`, `old` and `new` fit. The index has seen to `op` and `regex`."""
        # Accepting a break does not accept what is wrong with the new side alone.
        rules = (change.rule,) if change.is_lint else ("", change.rule)
        return (
            self.rule in rules
            and (not self.old or parse(self.old) == change.old)
            and (not self.new or parse(self.new) == change.new)
        )

    def accepted_the_same(self, change: Excusable) -> bool:
        """Whether the change that it is pinned to had this very break, amid other edits."""
        if not self.old or change.is_lint or self.rule not in ("", change.rule):
            return False
        if change.old is None or not is_harmless(change.old, parse(self.old)):
            return False
        if not self.new:
            return self.rule == change.rule == REMOVED.id
        found = findings_between(parse(self.old), parse(self.new))
        return (change.rule, change.message) in ((each.rule.id, each.hit.message) for each in found)


KEYS = AllowEntry._fields[:-1]


@lru_cache(maxsize=4096)
def findings_between(old: Schema, new: Schema) -> list[Detection]:
    return compare(*(Snapshot("", [Declaration(show(each), "", 1)]) for each in (old, new)))


def is_harmless(old: Schema, new: Schema) -> bool:
    """Whether the edit is one that passes with no entry."""
    severities = {found.rule.severity for found in findings_between(old, new)}
    return severities.isdisjoint({Severity.REJECTED, Severity.MISSED})


_MONTHS = "january february march april may june july august september october november december"


def parse_date(text: str) -> date:
    """Raises BccheckError for what is no date, or could be two."""
    readings = set()
    for year, month, day in _readings(text.strip()):
        with contextlib.suppress(ValueError):
            readings.add(date(year, month, day))
    if len(readings) > 1:
        first, second = sorted(readings)
        raise BccheckError(f"the date `{text}` could be {first} or {second}; write one of those")
    if not readings:
        raise BccheckError(f"`{text}` is not a date; write it as YYYY-MM-DD")
    return readings.pop()


def _readings(text: str) -> list[tuple[int, int, int]]:
    text = re.sub(r"[Tt ]+\d\d?:\d\d.*", "", text)
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)", text):
        year, month, day = (int(part) for part in match.groups() if part)
        return [(year, month, day)]
    if match := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", text):
        first, second, year = map(int, match.groups())
        return [(year, first, second), (year, second, first)]
    words = re.findall(r"[a-z]{3,}", text.lower())
    numbers = sorted(re.findall(r"\d+", text), key=len)
    if len(words) != 1 or len(numbers) != 2 or len(numbers[1]) != 4:
        return []
    months = [number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(words[0])]
    return [(int(numbers[1]), month, int(numbers[0])) for month in months]
