"""The one exception that bad input raises, and the wording that its messages share."""

from collections.abc import Iterable


class BccheckError(Exception):
    """Bad usage or input. The message names the cause and is fit to show as it is."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to append to a message, or nothing when no known word is near."""
    import difflib

    near = difflib.get_close_matches(word, list(known), n=3)
    return f"; did you mean {' or '.join(f'`{name}`' for name in near)}?" if near else ""


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
