"""The options that several commands share, and the outputs that they must not name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click

from bccheck.cli import output
from bccheck.common.errors import BccheckError
from bccheck.common.files import ALLOWLIST_NAME, CONFIG_NAME, path_inside, repository_top
from bccheck.policy import profiles
from bccheck.readers.languages import MODEL_SUFFIXES, language_of
from bccheck.reports import FORMATS
from bccheck.workspace import Options, Workspace

PATH = click.Path(readable=False)
_file_option = partial(click.option, type=PATH, metavar="FILE")


def _all(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


source_options = _all(
    _file_option("--config", help=f"Use this instead of the nearest {CONFIG_NAME}."),
    click.option(
        "--define",
        "-D",
        "defines",
        multiple=True,
        metavar="NAME=VALUE",
        help="Set a build macro for C++ sources.",
    ),
)

unknown_option = click.option(
    "--fail-on-unknown", is_flag=True, help="Fail if a declaration or a file cannot be read."
)

reference_option = click.option(
    "--on",
    "references",
    multiple=True,
    type=PATH,
    metavar="INPUT",
    help="Also hold kernels and calls to the schemas of this input, such as torch@2.13.",
)


def live_options(import_flag: str = "--import") -> Callable[[Any], Any]:
    return _all(
        click.option("--python", type=PATH, metavar="EXE", help="The Python that has torch@live."),
        click.option(
            import_flag,
            "imports",
            multiple=True,
            metavar="MODULE",
            help="Import this before asking torch@live.",
        ),
        _file_option(
            "--load-library", "libraries", multiple=True, help="Load this before asking torch@live."
        ),
    )


_side_options = _all(
    click.option("--base", metavar="REV", help="Compare against the merge base with REV."),
    click.option("--head", metavar="REV", help="The new side, instead of the working tree."),
    click.option("--staged", is_flag=True, help="The new side is the index."),
    click.option(
        "--path", "paths", multiple=True, type=PATH, help="Look only here in the repository."
    ),
    click.option(
        "--released",
        metavar="INPUT",
        help="Guard only what this input or revision has, such as @latest.",
    ),
    _file_option("--existing-schemas", help="As PyTorch's script: check FILE against torch@live."),
)

level_options = _all(
    click.option(
        "--profile",
        type=click.Choice(profiles.PROFILES),
        help="Which changes are errors. [default: standard]",
    ),
    click.option(
        "--level",
        "levels",
        multiple=True,
        metavar="RULE=LEVEL",
        help="Set one rule to error, warning, info or off.",
    ),
    _file_option("--allowlist", help=f"Use this instead of the nearest {ALLOWLIST_NAME}."),
    click.option("--compile", is_flag=True, help="Also warn of what torch.compile cannot take."),
    click.option("--today", metavar="YYYY-MM-DD", help="The date that entries expire against."),
)

_narrowing_options = _all(
    click.option(
        "--forward",
        type=click.Choice(tuple(profiles.FORWARD_LEVELS)),
        help="What to do about forward breaks. [default: ignore]",
    ),
    click.option(
        "--namespace",
        "namespaces",
        multiple=True,
        metavar="NS",
        help="Compare only this namespace.",
    ),
    click.option(
        "--used-by", multiple=True, type=PATH, help="Keep only what breaks this project or model."
    ),
    click.option(
        "--internal",
        multiple=True,
        metavar="GLOB",
        help="These operators may change while their uses in the tree fit.",
    ),
)


comparison_options = _all(_side_options, level_options, _narrowing_options, source_options)

fix_options = _all(
    click.option("--fix", is_flag=True, help="Write the safe fixes, and report what remains."),
    click.option("--diff", is_flag=True, help="Print the fixes as a diff, and write nothing."),
    click.option(
        "--unsafe-fixes", is_flag=True, help="Include the fixes that a person must look at."
    ),
)

report_options = _all(
    click.option(
        "--format",
        type=click.Choice(FORMATS),
        default="text",
        help="The format on standard output.",
    ),
    click.option(
        "--output",
        "-o",
        "outputs",
        multiple=True,
        metavar="FORMAT=FILE",
        help="Also write this format to a file.",
    ),
)


def workspace_of(options: dict[str, Any]) -> Workspace:
    """The workspace of a command that was given these options. It is closed with the command."""
    context = click.get_current_context()
    workspace = Workspace(
        Options(**options), output.progress, output.say, may_fork=True, cache=context.obj
    )
    return context.with_resource(workspace)


def require_no_input(outputs: Iterable[str], inputs: Iterable[str], workspace: Workspace) -> None:
    """With no `inputs`, the command reads the config's sources or the repository."""
    existing = [path for path in outputs if os.path.isfile(path)]
    if not existing:
        return
    options = workspace.options
    top = repository_top() or "."
    named = ["/dev/stdin" if each == "-" else each for each in inputs]
    read = [
        *(named or [top, *workspace.config.sources]),
        *(*options.paths, *options.used_by, *options.libraries),
        *(options.existing_schemas, workspace.released, workspace.config_path),
        workspace.allowlist_path,
    ]
    for target in existing:
        if any(_is_read_through(target, path) for path in read if path and os.path.exists(path)):
            raise BccheckError(f"{target}: is read by this command, so it is not overwritten")


def _is_read_through(output: str, path: str) -> bool:
    if os.path.samefile(output, path):
        return True
    # A file of source may include or import its neighbours.
    folder = os.path.dirname(path) if language_of(path) and os.path.isfile(path) else path
    is_inside = path_inside(os.path.realpath(output), os.path.realpath(folder)) is not None
    is_source = language_of(os.path.realpath(output)) or output.endswith(MODEL_SUFFIXES)
    return is_inside and bool(is_source)
