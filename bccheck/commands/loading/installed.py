"""The inputs of `--on`, each with its schemas and its built packages. Nothing is run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck.commands.loading.linking import Linker, without_symbols
from bccheck.commands.sides import own_options
from bccheck.common.errors import BccheckError
from bccheck.index.selection import PACKAGED_YAML
from bccheck.index.workers import Progress
from bccheck.inputs.packages import Package, installed_in, site_of, torch_at
from bccheck.inputs.snapshots import require_schemas, require_well_formed
from bccheck.model.facts import Role
from bccheck.model.findings import Obstacle, PackageFit
from bccheck.model.location import Location
from bccheck.model.snapshot import Snapshot
from bccheck.releases.store import bundled
from bccheck.schema.names import is_unset_macro
from bccheck.workspace import Workspace

_YAML_OF_A_CHECKOUT = "aten/src/ATen/native/native_functions.yaml"


class Given(NamedTuple):
    snapshot: Snapshot
    packages: list[Package]

    @property
    def is_torch(self) -> bool:
        return bool(self.snapshot.torch_version)

    @property
    def is_compiled(self) -> bool:
        return not self.is_torch and any(each.libraries for each in self.packages)


def load_given(spelling: str, workspace: Workspace, *, with_kernels: bool) -> Given:
    packages = workspace.loader.packages(spelling)
    if len(packages) == 1 and packages[0].is_torch and packages[0].folders:
        return Given(schemas_of(packages[0], workspace), packages)
    # What a package uses shows which namespaces its compiled code may declare.
    with_uses = with_kernels or any(each.libraries for each in packages)
    with_uses = with_uses and not any(each.is_torch for each in packages)
    options = own_options(spelling, workspace)._replace(lists_compiled=True)
    snapshot = workspace.loader.load(spelling, options, with_uses=with_uses)
    snapshot = snapshot.with_uses(None) if with_uses else snapshot
    if snapshot.build and (torch := torch_at(snapshot.build.folder)):
        packages = [torch]
    is_listed = with_kernels and any(use.role is Role.KERNEL for use in snapshot.uses)
    if not is_listed and not any(each.libraries for each in packages):
        require_schemas(snapshot)
    return Given(require_well_formed(snapshot), packages)


def fits_beside(
    own: Sequence[Package], inputs: Sequence[Given], version: str, progress: Progress
) -> list[PackageFit]:
    """How the packages fare beside the PyTorch of the inputs, whose version may be unknown."""
    every = {each.path: each for each in (*own, *(p for one in inputs for p in one.packages))}
    packages = [each for each in every.values() if not each.is_torch]
    torch = next((p for one in inputs for p in one.packages if p.is_torch), None)
    if torch is None:
        return [without_symbols(each, version, {}) for each in packages]
    beside = [each for each in installed_in(map(site_of, torch.folders)) if not each.is_torch]
    return Linker(torch, {}, progress).judge(packages, beside)


def clashes(inputs: Sequence[Given]) -> Iterator[Obstacle]:
    """PyTorch refuses a second `TORCH_LIBRARY` for a namespace. One input may hold twin builds."""
    earlier: dict[str, Location] = {}
    for one in inputs:
        own = {each.namespace: each.location for each in one.snapshot.libraries}
        for namespace, location in own.items():
            first = earlier.setdefault(namespace, location)
            is_same = os.path.realpath(first.path) == os.path.realpath(location.path)
            if not is_same and not is_unset_macro(namespace):
                message = f"the namespace `{namespace}` is also defined at {first}"
                yield Obstacle("", f"{message}, so the two cannot be loaded together", location)


def schemas_of(torch: Package, workspace: Workspace) -> Snapshot:
    """Those of the bundled release of its version, or else those of its YAML."""
    folder = torch.folders[0]
    series = re.fullmatch(r"(\d+\.\d+)\.\d+(?:\.post\d+)?(?:\+.*)?", torch.version)
    if series and series[1] in bundled().builds:
        spelling = f"torch@{series[1]}"
    else:
        paths = (os.path.join(site_of(folder), e) for e in (_YAML_OF_A_CHECKOUT, PACKAGED_YAML))
        spelling = next(filter(os.path.isfile, paths), "")
    if not spelling:
        raise BccheckError(
            f"{folder}: PyTorch {torch.version} is no bundled release, and has no {PACKAGED_YAML}"
            " beside it"
        )
    snapshot = workspace.loader.load(spelling, workspace.source_options)
    return snapshot._replace(name=folder, torch_version=torch.version)
