"""The options that several commands share, and the settings that they add up to."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from bccheck.cli import output
from bccheck.errors import BccheckError
from bccheck.files import find_upward
from bccheck.policy import profiles
from bccheck.policy.config import ALLOWLIST_NAME, CONFIG_NAME, Config, load_config, macro_problem
from bccheck.sources.options import LiveOptions, SourceOptions

if TYPE_CHECKING:
    from datetime import date

    from bccheck.inputs.loader import Loader
    from bccheck.inputs.scanner import Scanner

PATH = click.Path(readable=False)


def _all(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


source_options = _all(
    click.option(
        "--config",
        type=PATH,
        metavar="FILE",
        help=f"Use this instead of the nearest {CONFIG_NAME}.",
    ),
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
    "--fail-on-unknown", is_flag=True, help="Fail if a declaration cannot be read."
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
        click.option(
            "--load-library",
            "libraries",
            multiple=True,
            type=PATH,
            metavar="FILE",
            help="Load this before asking torch@live.",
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
        "--existing-schemas",
        type=PATH,
        metavar="FILE",
        help="As PyTorch's script: check FILE against torch@live.",
    ),
)

_policy_options = _all(
    click.option(
        "--profile",
        type=click.Choice(profiles.PROFILES),
        help="Which changes are errors. [default: standard]",
    ),
    click.option(
        "--forward",
        type=click.Choice(tuple(profiles.FORWARD_LEVELS)),
        help="What to do about forward breaks. [default: ignore]",
    ),
    click.option(
        "--level",
        "levels",
        multiple=True,
        metavar="RULE=LEVEL",
        help="Set one rule to error, warning, info or off.",
    ),
    click.option(
        "--allowlist",
        type=PATH,
        metavar="FILE",
        help=f"Use this instead of the nearest {ALLOWLIST_NAME}.",
    ),
    click.option("--today", metavar="YYYY-MM-DD", help="The date that entries expire against."),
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
)


comparison_options = _all(_side_options, _policy_options, source_options)


class Options(NamedTuple):
    """As they were typed. Each command has some of them."""

    config: str | None = None
    defines: tuple[str, ...] = ()
    python: str | None = None
    imports: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    base: str | None = None
    head: str | None = None
    staged: bool = False
    paths: tuple[str, ...] = ()
    existing_schemas: str | None = None
    profile: str | None = None
    forward: str | None = None
    levels: tuple[str, ...] = ()
    allowlist: str | None = None
    today: str | None = None
    namespaces: tuple[str, ...] = ()
    used_by: tuple[str, ...] = ()
    fail_on_unknown: bool = False


class Settings:
    """The options laid over the config."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.config_path = options.config or find_upward(CONFIG_NAME, ".")
        self.config = load_config(self.config_path) if self.config_path else Config()

    @property
    def fail_on_unknown(self) -> bool:
        return self.options.fail_on_unknown or self.config.fail_on_unknown

    @cached_property
    def source_options(self) -> SourceOptions:
        macros = dict(self.config.macros)
        for definition in self.options.defines:
            name, equals, value = definition.partition("=")
            profiles.require(
                macro_problem(name) and f"--define {definition}: {macro_problem(name)}"
            )
            macros[name] = value if equals else "1"
        return SourceOptions(macros, self.config.wrappers, self.config.exclude)

    @cached_property
    def scanner(self) -> Scanner:
        from bccheck.inputs.scanner import Scanner

        return Scanner(self.source_options, output.progress)

    @cached_property
    def loader(self) -> Loader:
        from bccheck.inputs.loader import Loader

        options = self.options
        return Loader(self.scanner, LiveOptions(options.python, options.imports, options.libraries))

    @cached_property
    def profile(self) -> profiles.Profile:
        options, config = self.options, self.config
        overrides = dict(config.rules)
        for setting in options.levels:
            rule_id, _, level = setting.partition("=")
            problem = profiles.rule_problem(rule_id) or profiles.choice_problem(
                "level", level, profiles.LEVELS
            )
            profiles.require(problem and f"--level {setting}: {problem}")
            overrides[rule_id] = level
        if options.existing_schemas:
            return profiles.Profile(
                options.profile or "torch", options.forward or "warn", overrides
            )
        name = options.profile or config.profile or "standard"
        return profiles.Profile(name, options.forward or config.forward or "ignore", overrides)

    @cached_property
    def today(self) -> date:
        from datetime import date

        from bccheck.policy.dates import parse_date

        try:
            return parse_date(self.options.today) if self.options.today else date.today()
        except BccheckError as error:
            raise BccheckError(f"--today: {error}") from None

    @cached_property
    def allowlist_path(self) -> str:
        """Where the allowlist is, or would be made."""
        named = self.options.allowlist or self.config.allowlist or find_upward(ALLOWLIST_NAME, ".")
        anchor = self.config_path or find_upward(".git", ".") or ""
        return named or os.path.join(os.path.dirname(anchor), ALLOWLIST_NAME)
