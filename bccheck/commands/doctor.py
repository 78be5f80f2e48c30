"""Runs `doctor`: whether each package of an environment loads beside its PyTorch."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from bccheck.commands.loading.installed import schemas_of
from bccheck.commands.loading.linking import Linker
from bccheck.commands.support import misfits_in_aten
from bccheck.common.errors import BccheckError, did_you_mean
from bccheck.common.files import not_found, read_file
from bccheck.inputs.packages import Package, installed_in, site_of
from bccheck.model.findings import Diagnosis, Obstacle
from bccheck.model.snapshot import Question, Snapshot
from bccheck.readers.live import ask_for_paths
from bccheck.releases.store import bundled
from bccheck.schema.names import name_of
from bccheck.workspace import Workspace


def run_doctor(site: str | None, ignored: Sequence[str], workspace: Workspace) -> Diagnosis:
    sites, markers = _environment(site, workspace.options.python)
    installed = installed_in(sites)
    torch = next((each for each in installed if each.is_torch and each.folders), None)
    if torch is None:
        place = site or f"the environment of `{markers['executable']}`"
        raise BccheckError(f"{place} has no PyTorch; name a site-packages folder, or use --python")
    linker = Linker(torch, markers, workspace.progress)
    packages = sorted(linker.dependants(installed), key=lambda each: each.name)
    packages = [_for_this_python(each, markers.get("python_version", "")) for each in packages]
    fits = linker.judge(packages, [each for each in installed if not each.is_torch])

    names, warnings = [each.name for each in packages], []
    excused = {canonicalize_name(name) for name in ignored}
    for name in sorted(excused.difference(names)):
        warnings.append(f"--ignore {name}: no such package uses PyTorch{did_you_mean(name, names)}")
    try:
        misfits = _misfits(packages, schemas_of(torch, workspace), workspace)
    except BccheckError as error:
        warnings.append(f"calls and kernels are not checked: {error}")
        misfits = [[] for _ in packages]
    fits = [
        fit._replace(warnings=(*fit.warnings, *found), is_ignored=fit.name in excused)
        for fit, found in zip(fits, misfits, strict=True)
    ]
    counted = [fit for fit in fits if not fit.is_ignored]
    is_unsure = workspace.fail_on_unknown and any(fit.loads is None for fit in counted)
    is_ok = not is_unsure and not any(fit.problems for fit in counted)
    return Diagnosis(is_ok, torch.version, site_of(torch.folders[0]), tuple(fits), tuple(warnings))


def _environment(site: str | None, python: str | None) -> tuple[list[str], dict[str, str]]:
    """The folders that packages are imported from, and the values of the markers that differ."""
    if site is None:
        return ask_for_paths(python)
    if python:
        raise BccheckError("give a site-packages folder or --python, not both")
    if not os.path.isdir(site):
        raise BccheckError(f"{site}: is no folder") if os.path.exists(site) else not_found(site)
    sites = [site, *glob.glob(os.path.join(glob.escape(site), "lib/python*/site-packages"))]
    version = re.search(r"python(\d+\.\d+)", os.path.abspath(sites[-1]))
    # A `.pth` file adds folders, such as those of `setup.py develop`. Its code is not run.
    for path in (p for each in sites[:] for p in glob.glob(f"{glob.escape(each)}/*.pth")):
        lines = os.fsdecode(read_file(path)).splitlines()
        folders = (os.path.join(os.path.dirname(path), line.strip()) for line in lines if line)
        sites += filter(os.path.isdir, folders)
    keys = ("python_version", "python_full_version")
    return sites, dict.fromkeys(keys, version[1]) if version else {}


def _for_this_python(package: Package, version: str) -> Package:
    """A project that is built in place may have one module for each of several Pythons."""
    tag, paths = f".cpython-{version.replace('.', '')}-", {each.path for each in package.libraries}
    twins = ((each, re.sub(r"\.cpython-\d+-", tag, each.path)) for each in package.libraries)
    kept = [library for library, twin in twins if twin == library.path or twin not in paths]
    return package._replace(libraries=kept)


def _misfits(
    packages: Sequence[Package], torch: Snapshot, workspace: Workspace
) -> list[list[Obstacle]]:
    """Only an operator that some release has in another form can be the environment's fault."""
    present = {each.text for each in torch.declarations}
    rows = (row for row in bundled().rows if row.text not in present)
    names = {name for row in rows if (name := name_of(row.text)).namespace == "aten"}
    question = Question({(name.namespace, name.name) for name in names})
    # Named tensors gave the commonest operators overloads that next to nobody calls.
    words = {
        f"{name.name}.{name.overload}" if "name" in name.overload.lower() else name.name
        for name in names
    }

    def uses_in(folder: str) -> Snapshot:
        options = workspace.source_options._replace(installed_naming=frozenset(words))
        return workspace.loader.load(folder, options, with_uses=True).with_uses(question)

    folders = (filter(os.path.isdir, package.folders) for package in packages)
    return [misfits_in_aten(list(map(uses_in, each)), torch) for each in folders]
