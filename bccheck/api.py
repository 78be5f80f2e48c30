"""The functions of the Python API. Each turns its arguments into a workspace, as a command does.

They import what they need when they are called, so that `import bccheck` stays quick.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bccheck.common.errors import BccheckError
from bccheck.model.findings import Diagnosis, Dump, Report, Support, Uses

if TYPE_CHECKING:
    from datetime import date

    from bccheck.workspace import Workspace

Path = str | os.PathLike[str]


def check(
    old: Path | None = None,
    new: Path | None = None,
    *,
    profile: str | None = None,
    forward: str | None = None,
    allowlist: Path | None = None,
    today: date | None = None,
    namespaces: Sequence[str] = (),
    used_by: Sequence[Path] = (),
    macros: Mapping[str, str] | None = None,
    changelog: bool = False,
    config: Path | bool = False,
    base: str | None = None,
    head: str | None = None,
    staged: bool = False,
    released: Path | None = None,
    internal: Sequence[str] = (),
    compile: bool = False,
) -> Report:
    """Compares two inputs, or with none the change at hand in git, as `bccheck check` does.

    With `changelog` it is `bccheck diff`. Raises BccheckError for bad arguments or input.
    """
    from bccheck.commands.comparison import run_check

    workspace = _workspace(
        config,
        macros,
        profile=profile,
        forward=forward,
        allowlist=allowlist and os.fspath(allowlist),
        today=today and str(today),
        namespaces=_texts(namespaces),
        used_by=_texts(used_by),
        base=base,
        head=head,
        staged=staged,
        released=released and os.fspath(released),
        internal=_texts(internal),
        compile=compile,
    )
    inputs = [os.fspath(each) for each in (old, new) if each is not None]
    with workspace:
        return run_check(inputs, workspace, is_changelog=changelog)


def compare_schemas(old: str, new: str, *, profile: str = "standard") -> Report:
    """Compares two schemas, which need no namespace. Harmless changes are listed too."""
    from bccheck.commands.check import Policy, check_snapshots
    from bccheck.inputs import snapshots

    workspace = _workspace(False, None, profile=profile)
    before, after = snapshots.of_schemas(str(old), str(new))
    policy = Policy(workspace.today, workspace.profile)
    return check_snapshots(before, after, policy, is_changelog=True).report


def lint(
    *inputs: Path,
    on: Sequence[Path] = (),
    profile: str | None = None,
    allowlist: Path | None = None,
    today: date | None = None,
    macros: Mapping[str, str] | None = None,
    config: Path | bool = False,
    compile: bool = False,
) -> Report:
    """What `bccheck lint` reports. Raises BccheckError for bad arguments or input."""
    from bccheck.commands.lint import run_lint

    workspace = _workspace(
        config,
        macros,
        profile=profile,
        allowlist=allowlist and os.fspath(allowlist),
        today=today and str(today),
        compile=compile,
    )
    with workspace:
        return run_lint(_texts(inputs), _texts(on), workspace)


def uses(
    *inputs: Path,
    on: Sequence[Path] = (),
    op: str | Sequence[str] = (),
    unchecked: bool = False,
    macros: Mapping[str, str] | None = None,
    config: Path | bool = False,
) -> Uses:
    """What `bccheck uses` lists. Raises BccheckError for bad arguments or input."""
    from bccheck.commands.uses import run_uses

    with _workspace(config, macros) as workspace:
        return run_uses(
            _texts(inputs), _texts(on), workspace, globs=_texts(op), only_unchecked=unchecked
        )


def support(
    *paths: Path,
    on: Sequence[Path] = (),
    built_for: str | None = None,
    macros: Mapping[str, str] | None = None,
    config: Path | bool = False,
) -> Support:
    """What `bccheck support` answers. Raises BccheckError for bad arguments or input."""
    from bccheck.commands.support import find_support

    if not paths:
        raise BccheckError("name a project or a saved model")
    with _workspace(config, macros) as workspace:
        return find_support(_texts(paths), _texts(on), built_for, workspace)


def doctor(
    site_packages: Path | None = None, *, python: Path | None = None, ignore: Sequence[str] = ()
) -> Diagnosis:
    """What `bccheck doctor` answers. Raises BccheckError if the environment has no PyTorch."""
    from bccheck.commands.doctor import run_doctor

    site = None if site_packages is None else os.fspath(site_packages)
    with _workspace(False, None, python=python and os.fspath(python)) as workspace:
        return run_doctor(site, _texts(ignore), workspace)


def dump(
    *inputs: Path, macros: Mapping[str, str] | None = None, config: Path | bool = False
) -> Dump:
    """The lines that `bccheck dump` writes. Raises BccheckError for bad input."""
    from bccheck.commands.one_side import run_dump

    if not inputs and not config:
        return Dump()
    with _workspace(config, macros) as workspace:
        return run_dump(_texts(inputs), workspace)


def render(report: Report, format: str = "text") -> str:
    """The report in one of the formats of `--format`, without colour."""
    from bccheck import reports
    from bccheck.policy import profiles

    profiles.require(profiles.choice_problem("format", format, reports.FORMATS))
    return reports.render(report, format)


def _texts(given: Path | Sequence[Path]) -> tuple[str, ...]:
    """One string is taken for a list of one, and not for a list of letters."""
    items = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(item) for item in items)


def _workspace(config: Path | bool, macros: Mapping[str, str] | None, **options: Any) -> Workspace:
    from bccheck.policy import profiles
    from bccheck.workspace import Options, Workspace

    for key, choices in ("profile", profiles.PROFILES), ("forward", tuple(profiles.FORWARD_LEVELS)):
        if options.get(key) is not None:
            profiles.require(profiles.choice_problem(key, options[key], choices))
    given = Options(
        config=os.fspath(config) if config and config is not True else None,
        finds_files=bool(config),
        defines=tuple(f"{name}={value}" for name, value in (macros or {}).items()),
        **options,
    )
    return Workspace(given, iter, _log)


def _log(kind: str, message: str) -> None:
    """What a command says on standard error."""
    import logging

    level = logging.WARNING if kind in ("warning", "unknown") else logging.INFO
    logging.getLogger("bccheck").log(level, "%s: %s", kind, message)
