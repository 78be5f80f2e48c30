"""Puts off loading modules that click and lark import, but that a usual run never uses."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_SELDOM_USED = ("getpass", "hashlib", "linecache", "pkgutil", "tempfile", "tokenize", "traceback")


class _Deferred(ModuleType):
    """importlib's LazyLoader will not do: an `import` statement alone makes it load."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def defer_imports() -> None:
    """Only for a process of bccheck's own, never for one that calls the API."""
    for name in _SELDOM_USED:
        sys.modules.setdefault(name, _Deferred(name))
