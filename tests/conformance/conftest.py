from collections import Counter

import pytest

_TALLY = Counter()


@pytest.fixture(scope="session")
def tally():
    """Counts what was confirmed. docs/accuracy.md quotes the totals that a run prints."""
    return _TALLY


@pytest.fixture(scope="session", autouse=True)
def operators_stay_alive():
    """TorchScript knows an operator by its address, and never forgets one that was freed.

    Any later object at that address would be taken for the operator, and scripting would fail.
    """
    import torch  # This file is also loaded where PyTorch is not installed.

    kept, register = [], torch.jit._builtins._register_builtin

    def keep_and_register(operator, name):
        kept.append(operator)
        register(operator, name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.jit._builtins, "_register_builtin", keep_and_register)
        yield


def pytest_terminal_summary(terminalreporter):
    for what, count in sorted(_TALLY.items()):
        terminalreporter.write_line(f"{count:7,} {what}")


@pytest.fixture
def agree(cli, tally):
    def compare(what, rule, cases, level=None):
        """`cases` has, for each operator, a description and whether PyTorch fails."""
        findings = cli("lint", "src", "--format", "json").json["findings"]
        reported = {
            each["op"].partition("::")[2]
            for each in findings
            if each["rule"] == rule and level in (None, each["level"])
        }
        wrong = [case for name, case in cases.items() if case[1] != (name in reported)]
        assert not wrong, "\n".join(map(str, wrong))
        assert len(cases) / 5 < len(reported) < len(cases) * 4 / 5
        tally[f"pairs of schema and {what}"] = len(cases)
        tally[f"pairs of schema and {what} that fail"] = len(reported)

    return compare
