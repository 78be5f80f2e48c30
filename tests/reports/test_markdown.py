"""The job summary and the release notes, whole."""

import pytest

from bccheck import render
from tests.reports.samples import (
    ADDED,
    ALLOWED,
    DEPRECATED,
    MISMATCH,
    REMOVED,
    RENAMED,
    SILENT,
    UNKNOWN,
    report_of,
)


def test_a_summary():
    report = report_of(SILENT, RENAMED, MISMATCH, ALLOWED, unknowns=[UNKNOWN], notes=["see `a_b`"])
    expected = """\
## bccheck failed

### Breaking

- **`d::g`** (`default-changed` at `b.txt:2`): it is now 2 \
**(silent: wrong results with no error)**.
  ```diff
  - d::g(int n=1) -> ()
  + d::g(int n=2) -> ()
  ```
  - Changes meaning: `g()`
  - Fix: undo it, or accept it: `bccheck allow d::g --reason "..."`
- **`d::f`** (`argument-renamed` at `b.txt:2`): `a` is now `b`.
  ```diff
  - d::f(int a) -> ()
  + d::f(int b) -> ()
  ```
  - Breaks callers.
  - Stops working: `f(a=1)`
  - Used at `u.py:3`, `u.py:4`.
  - Fix: undo it, or accept it: `bccheck allow d::f --reason "..."`

### Warnings

- **`d::h`** (`call-mismatch` at `u.py:1`): too many.
  ```diff
  + d::h() -> ()
  ```
  - Fix: undo it, or accept it: `bccheck allow d::h --rule call-mismatch --reason "..."`

### Allowed

- **`d::old`** (`operator-removed` at `a.txt:1`): it was removed. Allowed: un\\_used

To accept all of these breaks: `bccheck allow '*' --reason "..."`

### Not readable from source

- `o.cpp:7`: d::odd: it is `computed`

Note: see `a_b`.

2 broken, 1 allowed, 0 added, 1 unknown; 9 schemas compared.
"""
    assert render(report, "markdown") == expected


def test_a_pass():
    expected = "## bccheck passed\n\n0 broken, 0 allowed, 0 added; 9 schemas compared.\n"
    assert render(report_of(), "markdown") == expected


def test_lint_has_errors_and_no_breaks():
    report = report_of(MISMATCH._replace(level="error"), is_lint=True)
    assert render(report, "markdown").startswith("## bccheck failed\n\n### Errors\n\n- ")


def test_release_notes():
    first = RENAMED._replace(message="not shown", remarks=("see c",), reasons=("one", "t\nwo"))
    second = RENAMED._replace(cause="it flips", silent=True, reasons=("one",))
    findings = first, second, REMOVED, ALLOWED, ADDED._replace(namespace="e")
    report = report_of(*findings, deprecated=[DEPRECATED], is_changelog=True, since="v_1")
    expected = """\
## Operator changes since v\\_1

These changes call for a **major** version.

### `d`

#### Breaking

- `d::f`: `a` is now `b`; see c. Also, it flips **(silent: wrong results with no error)**. \
Reason: one; t wo
  ```diff
  - d::f(int a) -> ()
  + d::f(int b) -> ()
  ```
- `d::gone`: it was removed.
- `d::old`: it was removed. Reason: un\\_used

#### Deprecated

- `d::dated`: may be removed from 2030-01-01 on. Reason: use d::f

### `e`

#### Added

- `d::new() -> ()`
"""
    assert render(report, "markdown") == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"is_lint": True},
        {"is_unguarded": True},
        {"is_ignored": True},
        {"op": "(unnamed)"},
        {"direction": "forward"},
    ],
)
def test_release_notes_leave_out_what_is_no_public_change(fields):
    report = report_of(RENAMED._replace(**fields), is_changelog=True)._replace(next_version="patch")
    expected = "## Operator changes\n\nNo operator changed, which calls for a **patch** version.\n"
    assert render(report, "markdown") == expected
