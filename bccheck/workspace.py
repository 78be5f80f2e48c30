"""A project's config and index, with the options of a run laid over them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.common.files import ALLOWLIST_NAME, CONFIG_NAME, find_upward
from bccheck.policy import profiles
from bccheck.policy.config import Config, load_config, macro_problem
from bccheck.readers.options import BuildMacro, LiveOptions, SourceOptions

if TYPE_CHECKING:
    from datetime import date

    from bccheck.index.run import Index
    from bccheck.index.workers import Progress
    from bccheck.inputs.loader import Loader
    from bccheck.policy.entries import AllowEntry
    from bccheck.trees.git import Repository

Say = Callable[[str, str], None]
"""Tells the user something on the way, as a kind such as `note` and a message."""


class Options(NamedTuple):
    """The options of a run, as they were typed. Each command has some of them."""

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
    internal: tuple[str, ...] = ()
    fail_on_unknown: bool = False
    compile: bool = False
    released: str | None = None
    finds_files: bool = True
    """Whether a config and an allowlist are looked for. The Python API does so only if asked."""


class Workspace:
    def __init__(
        self,
        options: Options,
        progress: Progress,
        say: Say,
        *,
        may_fork: bool = False,
        cache: str | None = None,
    ) -> None:
        """A program that calls the API may have threads, so only a command `may_fork`."""
        self.may_fork = may_fork
        self._cache = cache
        self._resources = ExitStack()
        """Trees stay open to the end, since uses are read from them only when they are needed."""
        self.buffers: dict[str, bytes] = {}
        """What is read in place of some files of the work tree, by their real paths."""
        self.options = options
        self.progress = progress
        self.say = say
        self.config_path = options.config or self._find(CONFIG_NAME)
        self.config = load_config(self.config_path) if self.config_path else Config()

    def __enter__(self) -> Workspace:
        return self

    def __exit__(self, _: object, error: object, __: object) -> None:
        if "index" in vars(self):
            self.index.close(saves=error is None or isinstance(error, BccheckError))
        self._resources.close()

    def keep_open(self, repository: Repository) -> Repository:
        return self._resources.enter_context(repository)

    def _find(self, name: str) -> str | None:
        return find_upward(name, ".") if self.options.finds_files else None

    @property
    def released(self) -> str | None:
        return self.options.released or self.config.released

    def resolved(self, spelling: str) -> str:
        """An input or a revision, with a tag's name for `@latest`."""
        if re.match(r"@latest(?:[:~^]|$)", spelling):
            return self._latest_tag + spelling.removeprefix("@latest")
        return spelling

    def revision(self, spelling: str) -> str:
        """As `resolved`, but so that no branch of the same name can be taken for the tag."""
        resolved = self.resolved(spelling)
        return spelling if resolved == spelling else f"tags/{resolved}"

    @cached_property
    def _latest_tag(self) -> str:
        from bccheck.trees.git import NoRepository, Repository
        from bccheck.trees.tags import latest_release

        try:
            tag, doubt = latest_release(Repository())
        except NoRepository as error:
            raise BccheckError(f"@latest stands for a tag in git: {error}") from None
        self.say("note", f"@latest is {tag}")
        if doubt:
            self.say("warning", f"@latest: {doubt}")
        return tag

    @property
    def fail_on_unknown(self) -> bool:
        return self.options.fail_on_unknown or self.config.fail_on_unknown

    @cached_property
    def source_options(self) -> SourceOptions:
        return self.source_options_under(self.config)

    def source_options_under(self, config: Config) -> SourceOptions:
        """For a side that has a config of its own. What is excluded is the same for both sides."""
        macros = list(config.macros)
        for definition in self.options.defines:
            name, equals, value = definition.partition("=")
            if problem := macro_problem(name):
                raise BccheckError(f"--define {definition}: {problem}")
            macros.append(BuildMacro(name, value if equals else "1"))
        return SourceOptions(
            tuple(macros),
            config.wrappers,
            self.config.exclude,
            config.written_sources,
            config.written_uses_in,
            config.converters,
        )

    @cached_property
    def index(self) -> Index:
        from bccheck.index.run import Index
        from bccheck.index.workers import Work, usable_cores

        return Index(Work(self.progress, usable_cores() if self.may_fork else 1), self._cache)

    @cached_property
    def loader(self) -> Loader:
        from bccheck.inputs.loader import Loader

        options = self.options
        return Loader(
            lambda: self.index,
            self._resources,
            LiveOptions(options.python, options.imports, options.libraries),
            self.buffers,
        )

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
            name, forward = options.profile or "torch", options.forward or "warn"
        else:
            name = options.profile or config.profile or "standard"
            forward = options.forward or config.forward or "ignore"
        return profiles.Profile(name, forward, overrides, options.compile or config.compile)

    @cached_property
    def today(self) -> date:
        from datetime import date

        from bccheck.policy.entries import parse_date

        try:
            return parse_date(self.options.today) if self.options.today else date.today()
        except BccheckError as error:
            raise BccheckError(f"--today: {error}") from None

    @cached_property
    def allowlist_path(self) -> str:
        """Where the allowlist is, or would be made."""
        named = self.options.allowlist or self.config.allowlist or self._find(ALLOWLIST_NAME)
        anchor = self.config_path or find_upward(".git", ".") or ""
        return named or os.path.join(os.path.dirname(anchor), ALLOWLIST_NAME)

    def require_valid(self) -> None:
        """Options are checked when they are first needed, which in a quick run may be never."""
        _ = self.source_options, self.profile, self.options.today and self.today

    def read_allowlist(self, *, must_exist: bool | None = None) -> list[AllowEntry]:
        """By default, only an allowlist that the command line names must exist."""
        if must_exist is None:
            must_exist = bool(self.options.allowlist)
        if not must_exist and not (
            self.options.finds_files and os.path.exists(self.allowlist_path)
        ):
            return []
        from bccheck.policy.allowlist_file import load_allowlist

        return load_allowlist(self.allowlist_path)
