from collections import Counter

import pytest

_TALLY = Counter()


@pytest.fixture(scope="session")
def tally():
    """Counts what was confirmed. docs/accuracy.md quotes the totals that a run prints."""
    return _TALLY


def pytest_terminal_summary(terminalreporter):
    for what, count in sorted(_TALLY.items()):
        terminalreporter.write_line(f"{count:7,} {what}")
