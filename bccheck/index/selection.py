"""Which files of a tree or a built package are looked at."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck.common import matching
from bccheck.common.errors import BccheckError
from bccheck.index.store import digest
from bccheck.model.facts import Unknown
from bccheck.model.location import Location
from bccheck.readers.languages import COMPILED, LANGUAGES, Language, can_be_imported, language_of
from bccheck.readers.search_terms import folder_of_module, module_name
from bccheck.trees.tree import Listing, is_under

EXCLUDED = "excluded"

_ENVIRONMENTS = r"node_modules|site-packages|\.?venv|\.tox"
_SKIPPED_FOLDERS = {
    "build": r"_?build|build[-_.]?(?:temp|lib|debug|release).*|dist"
    r"|cmake-(?:out|build).*|buck-out|bazel-.*|.*\.egg-info|__pycache__|\.git",
    "vendored": rf"third[-_]?party|3rdparty|_?vendor|vendored|external|extern|{_ENVIRONMENTS}",
    "test": r"tests?",
    "example": r"examples?",
    "benchmark": r"bench|benchmarks?",
}
_SKIPPED = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _SKIPPED_FOLDERS.items()))
_TEST_FILE = re.compile(r"test_[^.]*\.|[^.]*_(?:unit)?tests?\.|conftest\.py")


class Sorted(NamedTuple):
    """A tree's source files, by what is done with them."""

    every: list[str]
    chosen: dict[Language, list[str]]
    named_as_tests: dict[Language, list[str]]
    """Chosen only if a chosen file imports them."""
    beside: dict[Language, list[str]]
    """Not chosen, but chosen files may take helpers from them."""
    skipped: dict[str, str]
    """The paths under the roots that are passed over, each with the reason."""
    named: list[str]
    """The chosen files that are roots themselves."""
    skipped_modules: dict[str, list[tuple[str, str, str]]]
    """The modules of skipped folders by name, which count as `beside` if they are imported.

    Each is a path, the folder that has the module with a slash after it, and that folder's name.
    """
    skipped_names: set[str]
    """The names of the folders and files for which those are skipped."""
    using: set[str] | None = None
    """The files whose uses count, if they are not the chosen ones."""

    def searched(self, language: Language) -> list[str]:
        return self.chosen[language] + self.named_as_tests[language] + self.beside[language]


class Selection:
    """The files under `roots`.

    A folder or file that is skipped by its name counts if it is named.
    """

    def __init__(
        self,
        roots: Sequence[str] = ("",),
        exclude: Sequence[str] = (),
        sources: Sequence[str] = (),
        *,
        is_wheel: bool = False,
    ) -> None:
        """`sources` are not skipped where they lie under a root. Nor is anything a wheel ships."""
        self.roots = sorted(roots, key=len, reverse=True)
        self._named = {*roots, *sources}
        self._is_wheel = is_wheel
        self._exclude = [pattern.strip("/").removeprefix("./") for pattern in exclude]
        self._for_uses: Selection | None = None

    def seek_uses(self, project: str, uses_in: Sequence[str]) -> None:
        """Has uses sought in all of the project, or else in `uses_in`, beside the named roots."""
        roots = {*(uses_in or [project]), *(root for root in self.roots if root != project)}
        if roots != set(self.roots):
            self._for_uses = Selection(list(roots), self._exclude, list(self._named))

    def key_for(self, listing: Listing) -> str:
        """A text that is the same wherever `sort` gives the same."""
        options = ascii((self.roots, sorted(self._named), self._exclude, self._is_wheel))
        options += ascii(self._for_uses and sorted(self._for_uses.roots))
        paths = "\n".join("\0".join(each) for each in listing)
        return digest(os.fsencode(options + paths))

    def sort(self, listing: Listing) -> Sorted:
        files, wider = self._sort(listing), self._for_uses
        if wider is None:
            if all(root.endswith(".py") for root in self.roots):
                files.beside["cpp"].clear()  # A module takes no helpers from headers.
            return files
        for root in filter(None, wider.roots):
            if root not in self.roots and not any(is_under(path, root) for path in listing.files):
                raise BccheckError(f"`uses_in` names {root}, which has no file that is read")
        found = wider._sort(listing._replace(unreadable=[]))
        # Whoever names a folder of tests wants the files that are named as tests too.
        named = [root for root in wider.roots if any(map(_SKIPPED.fullmatch, root.split("/")))]
        using = set()
        for language in LANGUAGES:
            paths = set(found.chosen[language])
            paths.update(p for p in found.named_as_tests[language] if wider.root_of(p) in named)
            files.beside[language] += sorted(paths.difference(files.searched(language)))
            using |= paths
        return files._replace(using=using)

    def _sort(self, listing: Listing) -> Sorted:
        files = Sorted(
            [], _by_language(), _by_language(), _by_language(), {}, [], defaultdict(list), set()
        )
        present = set(listing.files)
        self.require_readable(listing.unreadable, present)
        folders: dict[str, tuple[str | None, str]] = {}
        for path in listing.files:
            language = language_of(path)
            if language is None:
                continue
            files.every.append(path)
            folder, _, name = path.rpartition("/")
            if folder not in folders:
                folders[folder] = self.root_of(f"{folder}/"), self.reason_to_skip(folder, present)
            root, reason = folders[folder]
            if path in self.roots:
                files.chosen[language].append(path)
                files.named.append(path)
                continue
            if root is not None and self._exclude and self.is_excluded(path, root):
                reason = EXCLUDED
            is_test = "test" in name and language != "yaml" and bool(_TEST_FILE.match(name))
            if root is not None and not reason:
                is_test = is_test and not self._is_wheel and path not in self._named
                (files.named_as_tests if is_test else files.chosen)[language].append(path)
                continue
            if root is not None:
                files.skipped[path] = reason
            if not can_be_imported(path):
                continue
            if not is_test and _may_offer_helpers(folder, reason):
                files.beside[language].append(path)
            elif reason != "vendored":
                _keep_for_importers(files, path)
        for paths, reason in (listing.submodules, "submodule"), (listing.ignored, "git-ignored"):
            files.skipped.update((path, reason) for path in paths if self.root_of(path) is not None)
        return files

    def require_readable(self, unreadable: Sequence[str], present: set[str]) -> None:
        """A folder that cannot be opened would look empty, and its operators would pass unread."""
        for folder in unreadable:
            root = self.root_of(folder)
            is_above_a_root = any(is_under(each, folder) for each in self.roots)
            is_chosen = root is not None and not (
                self.is_excluded(folder, root) or self.reason_to_skip(folder, present)
            )
            if is_chosen or is_above_a_root:
                raise BccheckError(
                    f"the folder `{folder or '.'}` cannot be read: Permission denied; if it holds"
                    " no operators, add it to `.gitignore` or to the config's `exclude`"
                )

    def root_of(self, path: str) -> str | None:
        return next((root for root in self.roots if is_under(path, root)), None)

    def is_excluded(self, path: str, root: str) -> bool:
        """A pattern is matched from the top of the tree, and from the folder that was named."""
        return any(
            matching.matches(pattern, each) or matching.matches(f"{pattern}/*", each)
            for each in (path, path[len(root) :].lstrip("/"))
            for pattern in self._exclude
        )

    def reason_to_skip(self, folder: str, present: set[str]) -> str:
        """Why a folder is passed over, or an empty string. `present` has the tree's files."""
        path = ""
        for name in folder.split("/"):
            parent, path = path, posixpath.join(path, name)
            match = _SKIPPED.fullmatch(name)
            if match is None or self._is_wheel or any(is_under(e, path) for e in self._named):
                continue
            is_package = any(
                posixpath.join(each, "__init__.py") in present for each in (path, parent) if each
            )
            if not (match.lastgroup == "build" and is_package and name.isidentifier()):
                return match.lastgroup or ""
        return ""


def _by_language() -> dict[Language, list[str]]:
    return {language: [] for language in LANGUAGES}


def _keep_for_importers(files: Sorted, path: str) -> None:
    """A skipped file still offers helpers to the code that imports or includes it."""
    if language_of(path) == "cpp":  # A header may be included by its bare name from anywhere.
        files.beside["cpp"].append(path)
        return
    holder = folder_of_module(path)
    module = path, holder and f"{holder}/", module_name(holder)
    files.skipped_modules[module_name(path)].append(module)
    skipped_folders = list(filter(_SKIPPED.fullmatch, path.split("/")[:-1]))
    files.skipped_names.update(skipped_folders or [module_name(path)])


def _may_offer_helpers(folder: str, reason: str) -> bool:
    if reason == "vendored":
        return re.search(rf"(?:^|/)(?:{_ENVIRONMENTS})(?:/|$)", folder) is None
    return reason in ("", EXCLUDED)


PACKAGED_YAML = "torchgen/packaged/ATen/native/native_functions.yaml"


def without_torchs_headers(listing: Listing) -> Listing:
    """PyTorch's wheel declares its operators in its packaged YAML and in its Python.

    Its headers and its code generator only hold the means by which operators are declared.
    """
    if PACKAGED_YAML not in listing.files:
        return listing
    kept = [path for path in listing.files if not path.startswith(("torch/include/", "torchgen/"))]
    return listing._replace(files=[*kept, PACKAGED_YAML])


def compiled_libraries(listing: Listing) -> Iterator[Unknown]:
    """They may register any operator. Strings taken from them are too damaged to trust."""
    if paths := list(filter(COMPILED.search, listing.files)):
        reason = "it is a compiled library, whose operators cannot be read"
        if others := len(paths) - 1:
            reason += f"; there {'is' if others == 1 else 'are'} {others:,} more"
        yield Unknown(Location(paths[0], 1), reason, "", "*", "compiled code", is_compiled=True)


def torch_version(listing: Listing) -> str:
    """The version of PyTorch's wheel, or an empty string for any other tree."""
    matches = (re.match(r"torch-(\d[^/]*)\.dist-info/", path) for path in listing.files)
    return next((match[1] for match in matches if match), "")
