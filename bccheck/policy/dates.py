"""Dates as people type them."""

import contextlib
import re
from datetime import date

from bccheck.common.errors import BccheckError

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
