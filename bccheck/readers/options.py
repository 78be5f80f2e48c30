"""What a user tells the readers."""

from typing import NamedTuple

from bccheck.common import matching


class Wrapper(NamedTuple):
    """A project's own function or decorator that defines an operator."""

    name: str
    namespace: str = ""
    named_by: str = ""
    """`function` or `string`. If it is not said, the first string is the name unless it repeats."""
    mutates: str = ""
    """The keyword that lists the mutated arguments, or `all` if every tensor is."""
    fake: str = ""
    """The keyword that takes the fake kernel."""

    @property
    def function(self) -> str:
        """The wrapper's name without its module: `register` for `acme.ops.register`."""
        return self.name.rpartition(".")[2]


VLLM_WRAPPER = Wrapper("direct_register_custom_op", named_by="string")


class Converter(NamedTuple):
    """A project's decorator, whose function converts the operator that it is named after."""

    name: str
    namespace: str = "aten"

    @property
    def function(self) -> str:
        return self.name.rpartition(".")[2]


class BuildMacro(NamedTuple):
    """A build macro for C++."""

    name: str
    value: str
    path: str = ""
    """A glob of the files and folders that it is set for. Empty means all."""
    is_fallback: bool = False
    """Whether it gives way to a definition in the source."""


class SourceOptions(NamedTuple):
    macros: tuple[BuildMacro, ...] = ()
    """Where two apply to one file, the later one holds."""
    wrappers: tuple[Wrapper, ...] = ()
    exclude: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """The config's `sources`, from its folder. None of them is skipped for its name."""
    uses_in: tuple[str, ...] = ()
    """The config's `uses_in`, from its folder."""
    converters: tuple[Converter, ...] = ()
    is_project: bool = False
    """Whether the input is the config's folder, in which only `sources` declare operators."""
    reads_names: bool = False
    """Whether to look for strings that name operators, which only a downstream project needs."""
    lists_compiled: bool = False
    """Whether a directory may be an installed package, whose compiled libraries are unread."""
    installed_naming: frozenset[str] = frozenset()
    """If a directory is an installed package, the ATen operators for which its Python is read."""

    def macros_for(self, path: str) -> dict[str, BuildMacro]:
        """A glob may match at any depth, since a tree's top need not be the config's folder."""
        return {
            macro.name: macro
            for macro in self.macros
            if not macro.path
            or any(matching.matches(f"*/{macro.path}{rest}", f"/{path}") for rest in ("", "/*"))
        }

    def completed_by(self, other: "SourceOptions") -> "SourceOptions":
        """These options, with what they leave open taken from `other`.

        A macro that is set for the first time had some value before, and a wrapper that is named
        for the first time did its work before. Neither is a change to the operators.
        """
        own_macros = {(macro.name, macro.path) for macro in self.macros}
        fallbacks = (
            macro._replace(is_fallback=True)
            for macro in other.macros
            if (macro.name, macro.path) not in own_macros
        )
        own_wrappers = {wrapper.function for wrapper in self.wrappers}
        added = (wrapper for wrapper in other.wrappers if wrapper.function not in own_wrappers)
        return self._replace(
            macros=(*fallbacks, *self.macros),
            wrappers=(*self.wrappers, *added),
            sources=tuple(dict.fromkeys(self.sources + other.sources)),
        )


class LiveOptions(NamedTuple):
    """How to reach an installed PyTorch, and what to load into it first."""

    python: str | None = None
    imports: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
