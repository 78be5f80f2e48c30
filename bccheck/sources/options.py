"""What a user tells the readers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Wrapper(NamedTuple):
    """A project's own function or decorator that defines an operator."""

    name: str
    namespace: str = ""

    @property
    def function(self) -> str:
        """Its name without its module's."""
        return self.name.rpartition(".")[2]


VLLM_WRAPPER = Wrapper("direct_register_custom_op")


class SourceOptions(NamedTuple):
    macros: Mapping[str, str] = {}
    wrappers: tuple[Wrapper, ...] = ()
    exclude: tuple[str, ...] = ()
    fallback_macros: Mapping[str, str] = {}
    """Values for macros that neither `macros` nor the source sets."""

    def completed_by(self, other: SourceOptions) -> SourceOptions:
        """These options, with what they leave open taken from `other`.

        A macro that is set for the first time had some value before, and a wrapper that is named
        for the first time did its work before. Neither is a change to the operators.
        """
        fallbacks = {**other.fallback_macros, **other.macros, **self.fallback_macros}
        own = {wrapper.function for wrapper in self.wrappers}
        return self._replace(
            fallback_macros={
                name: value for name, value in fallbacks.items() if name not in self.macros
            },
            wrappers=(
                *self.wrappers,
                *(each for each in other.wrappers if each.function not in own),
            ),
        )


class LiveOptions(NamedTuple):
    """How to reach an installed PyTorch, and what to load into it first."""

    python: str | None = None
    imports: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
