"""What every tree offers."""

from typing import NamedTuple, Protocol

from bccheck.errors import BccheckError


class Tree(Protocol):
    def read(self, path: str) -> bytes | None:
        """The file at a `/`-separated path from the tree's top, if there is one."""


class Listing(NamedTuple):
    files: list[str]
    submodules: list[str]
    ignored: int = 0

    def refuse_submodule(self, path: str) -> None:
        for submodule in self.submodules:
            if is_under(path, submodule):
                raise BccheckError(
                    f"{path}: is in the submodule `{submodule}`; run bccheck inside that"
                )


def is_under(path: str, folder: str) -> bool:
    return folder in ("", path) or path.startswith(f"{folder}/")
