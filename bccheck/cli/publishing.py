"""Writes a report where it was asked for, in each format."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bccheck import reports
from bccheck.cli import output
from bccheck.cli.options import require_no_input, workspace_of
from bccheck.common.errors import BccheckError
from bccheck.common.files import path_inside, repository_top
from bccheck.model.findings import INFO, Report
from bccheck.model.location import Location
from bccheck.policy import profiles
from bccheck.reports.escapes import printable_in_patch
from bccheck.reports.wording import fixable, summary_line
from bccheck.workspace import Workspace

_READ_BY_CI = ("github", "sarif", "gitlab", "junit")


class Destination(NamedTuple):
    format: str
    path: str | None
    """None is standard output."""


def _destinations(format: str, outputs: Sequence[str]) -> list[Destination]:
    found: list[Destination] = []
    for each in outputs:
        name, _, path = each.partition("=")
        if not path:
            raise BccheckError(f"--output {each}: expected FORMAT=FILE")
        if problem := profiles.choice_problem("format", name, reports.FORMATS):
            raise BccheckError(f"--output {each}: {problem}")
        others = (other.path for other in found if other.path and other.format != name)
        if _is_replaced(path) and os.path.realpath(path) in map(os.path.realpath, others):
            raise BccheckError(f"--output {each}: another format is written to that file")
        found.append(Destination(name, None if path == "-" else path))
    return [Destination(format, None), *found]


def _is_replaced(path: str) -> bool:
    """A terminal or a pipe takes one report after another."""
    return os.path.isfile(path) or not os.path.exists(path)


def publish(
    make_report: Callable[[Workspace], Report],
    inputs: Sequence[str],
    options: dict[str, Any],
    *,
    new_side: Sequence[str],
) -> int:
    """Runs a command with these options, `--format` and `--output` among them.

    Returns the exit code.
    """
    format = options.pop("format")
    targets = _destinations(format, options.pop("outputs"))
    fix, diff, unsafe = (options.pop(name) for name in ("fix", "diff", "unsafe_fixes"))
    if diff and format != "text":
        raise BccheckError("--diff takes the place of the report; write that with --output")
    files = [target.path for target in targets if target.path]
    try:
        workspace = workspace_of(options)
    except BccheckError as error:
        # With no config, it is not known which of the files that exist are inputs.
        _publish_error(error, [each for each in targets if _is_a_reports_file(each.path)])
        raise
    require_no_input(files, inputs, workspace)
    try:
        if fix and not diff:
            _require_work_tree(new_side, workspace)
        if fix or diff:
            report = _fixed(make_report, workspace, writes=not diff, unsafe=unsafe)
        else:
            report = make_report(workspace)
    except BccheckError as error:
        _publish_error(error, targets)
        raise
    for warning in report.warnings:
        output.say("warning", warning)
    if format == "markdown" and report.presentation.is_changelog:
        _say_what_notes_leave_out(report)
    _publish_report(report, targets[1:] if diff else targets)
    # lintrunner takes any other code to mean that the linter itself failed.
    return 0 if report.ok or format == "lintrunner" else 1


def _require_work_tree(new_side: Sequence[str], workspace: Workspace) -> None:
    from bccheck.inputs.loader import is_archive, is_stream

    others = [e for e in new_side if not os.path.exists(e) or is_archive(e) or is_stream(e)]
    options = workspace.options
    if other := next(iter(others), options.head or (options.existing_schemas and "torch@live")):
        raise BccheckError(f"--fix changes the work tree, and `{other}` is not that")


def _fixed(
    make_report: Callable[[Workspace], Report], workspace: Workspace, *, writes: bool, unsafe: bool
) -> Report:
    from bccheck.commands import fixing

    fixed = fixing.fix_in_buffers(make_report, workspace, unsafe=unsafe)
    if writes:
        return fixing.write_fixes(fixed, workspace)
    lines = fixing.diff_of(fixed, workspace)
    output.write("".join(map(printable_in_patch, lines)))
    output.say("note", "; ".join(filter(None, [summary_line(fixed.before), fixable(fixed.after)])))
    return fixed.before


def _is_a_reports_file(path: str | None) -> bool:
    return path is None or path.endswith(".xml") or not os.path.isfile(path)


def _say_what_notes_leave_out(report: Report) -> None:
    for finding in report.findings:
        is_standing = finding.level != INFO and not finding.allowed
        if is_standing and (finding.obstacle or not finding.is_public_change):
            output.say(finding.level, f"{finding.location}: {finding.op}: {finding.message}")
    for note in report.notes:
        output.say("note", note)
    output.say("note", summary_line(report))


def _publish_report(report: Report, targets: Sequence[Destination]) -> None:
    for format, path in targets:
        shown = report
        if format in _READ_BY_CI:
            shown = _moved(report, repository_top() or ".")
        elif format == "lintrunner":  # It takes paths from the folder that it runs a linter in.
            shown = _moved(report, ".")
        if format == "text" and path is None and output.wants_colour():
            from bccheck.reports.text import render_in_colour

            output.write(render_in_colour(shown))
        else:
            _deliver(reports.render(shown, format), path)
        if format == "github":
            _append_step_summary(shown)


def _publish_error(error: BccheckError, targets: Sequence[Destination]) -> None:
    """A JUnit reader takes a missing file for no tests, so it is told of the error."""
    for format, path in targets:
        if format == "junit":
            from bccheck.reports.junit import render_error

            _deliver(render_error(str(error)), path)


def _deliver(text: str, path: str | None) -> None:
    if path is None:
        output.write(text)
    else:
        from bccheck.common.writing import replace_file

        replace_file(path, text.encode(errors="backslashreplace"))


def _append_step_summary(report: Report) -> None:
    from bccheck.reports.github import step_summary

    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "ab") as file:
                file.write(step_summary(report, file.tell()))
        except OSError as error:
            problem = f"the step summary cannot be written: {error.strerror}"
            raise BccheckError(f"{path}: {problem}") from None


def _moved(report: Report, top: str) -> Report:
    """The report, with each path that lies in `top` given from there."""
    top, folder = os.path.realpath(top), report.presentation.folder

    def moved(location: Location, start: str = folder) -> Location:
        on_disk = os.path.realpath(os.path.join(start, location.path))
        relative = path_inside(on_disk, top)
        return location.moved_to(relative) if relative and os.path.exists(on_disk) else location

    findings = tuple(
        finding._replace(
            old_location=finding.old_location and moved(finding.old_location),
            new_location=finding.new_location and moved(finding.new_location),
            used_at=tuple(moved(use, ".") for use in finding.used_at),
            edits=tuple(each._replace(location=moved(each.location)) for each in finding.edits),
        )
        for finding in report.findings
    )
    unknowns = tuple(each._replace(location=moved(each.location)) for each in report.unknowns)
    files = {moved(Location(p, 1)).path: data for p, data in report.presentation.files.items()}
    presentation = report.presentation._replace(files=files)
    return report._replace(findings=findings, unknowns=unknowns, presentation=presentation)
