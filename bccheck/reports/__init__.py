"""One module a format, each with a `render` that is a function of the report alone."""

from importlib import import_module

from bccheck.model.findings import Report

FORMATS = ("text", "json", "github", "markdown", "sarif", "junit", "gitlab", "lintrunner")


def render(report: Report, format: str) -> str:
    text: str = import_module(f"bccheck.reports.{format}").render(report)
    return text
