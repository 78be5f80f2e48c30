"""Runs `support`: decides which uses can be judged, and against what."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bccheck.commands.loading.installed import Given, clashes, fits_beside, load_given
from bccheck.commands.out_of_reach import beyond_pytorchs_source
from bccheck.commands.usage.catalogue import Catalogue, catalogue_of, every_release
from bccheck.commands.usage.collect import Usage, collect_uses, uses_of_pytorch
from bccheck.commands.usage.fitting import fit_of, fit_of_each_release, misfit, packets_of, side_of
from bccheck.common.errors import BccheckError, counted
from bccheck.common.matching import group
from bccheck.model.facts import IN_A_RUNTIME, Declaration, Role, Use
from bccheck.model.findings import Fit, Obstacle, Support
from bccheck.model.location import Location
from bccheck.model.snapshot import Order, Snapshot, is_pytorchs
from bccheck.releases.store import bundled
from bccheck.rules.linting.side import Side
from bccheck.workspace import Workspace

_NOWHERE = Location("", 0)


def find_support(
    paths: Sequence[str], on: Sequence[str], built_for: str | None, workspace: Workspace
) -> Support:
    release = bundled().name(built_for.removeprefix("torch@")) if built_for else None
    usage = collect_uses(paths, workspace.loader, workspace.source_options, with_packages=True)
    has_program = any(use.role is Role.EXECUTORCH for use in usage.uses)
    inputs = [load_given(workspace.resolved(e), workspace, with_kernels=has_program) for e in on]
    found = _on_inputs(usage, inputs, release) if on else _on_each_release(paths, usage, release)
    fits, warnings = [], list(found.warnings)
    for fit in found.releases:
        versions = (one.snapshot.torch_version for one in inputs if one.is_torch)
        version = next(versions, "") if on else fit.release
        packages = fits_beside(usage.packages, inputs, version, workspace.progress)
        problems = (each for package in packages for each in package.problems)
        unread = tuple(each for package in packages for each in package.unread)
        fits.append(fit._replace(problems=(*problems, *fit.problems), unread=unread))
        warnings += (f"{e.location.path}: {e.message}" for p in packages for e in p.warnings)
    is_unsure = found.unchecked or usage.warnings or fits[0].unread
    is_ok = any(fit.fits for fit in fits) and not (workspace.fail_on_unknown and is_unsure)
    has_symbols = any(each.loads is not None and each.libraries for each in packages)
    return found._replace(
        ok=is_ok, releases=tuple(fits), warnings=tuple(warnings), has_symbols=has_symbols
    )


def misfits_in_aten(sources: list[Snapshot], torch: Snapshot) -> list[Obstacle]:
    """The calls, kernels and spellings of an installed package that its PyTorch does not take."""
    uses = [use for one in sources for use in uses_of_pytorch(one) if use.namespace == "aten"]
    usage = Usage([use for use in uses if use.kind in ("call", "kernel", "fake")], sources=sources)
    # Of a release, a YAML file holds only what YAML declares.
    rows = (row for row in bundled().rows if row.in_yaml or not torch.is_source)
    torchs = Catalogue(row.text for row in rows if row.text.startswith("aten::"))
    judged = [use for use in _of_others(usage, torchs) if torchs.named(use)]
    requirements = [each for one in sources for each in one.requirements]
    return list(fit_of(judged, requirements, torch).problems)


def _of_others(usage: Usage, torchs: Catalogue) -> list[Use]:
    """Each distinct use of an operator that the project does not declare itself."""
    own = Side(usage.sources)
    distinct: dict[str, Use] = {}
    for use in usage.uses:
        distinct.setdefault(repr(use._replace(location=_NOWHERE, source=use.source[:1])), use)
    return [
        use
        for use in distinct.values()
        if torchs.named(use) or not (own.meant_by(use) or own.is_unread(use))
        if use.role is not Role.FUNCTION
    ]


def _is_an_operator(use: Use) -> bool:
    """TorchScript's own constructs are in `prim`. What it prints as ATen's is always looked up."""
    return not use.is_tentative or (use.role is Role.SCRIPTED and use.namespace == "aten")


def _on_each_release(paths: Sequence[str], usage: Usage, built_for: str | None) -> Support:
    torchs = every_release()
    # A custom operator is no release's affair, but a missing ATen one is every release's.
    judged = [
        use
        for use in _of_others(usage, torchs)
        if torchs.named(use) or (use.namespace == "aten" and _is_an_operator(use))
    ]
    left_out = {use.op for use in usage.uses if not use.is_tentative} - {use.op for use in judged}
    if not (judged or usage.asks_for_more):
        others = f", only {', '.join(sorted(left_out))}" if left_out else ""
        raise BccheckError(f"{', '.join(paths)}: uses none of PyTorch's operators{others}")
    fits = tuple(fit_of_each_release(judged, usage.requirements, built_for))
    releases = {release: Catalogue(bundled().schemas(release)) for release in bundled().builds}
    warnings = (*usage.warnings, *_lost_functions(usage, releases))
    return Support(any(fit.fits for fit in fits), fits, tuple(sorted(left_out)), warnings=warnings)


def _lost_functions(usage: Usage, sides: dict[str, Catalogue]) -> Iterator[str]:
    """A public function may live on in Python when its operator has gone."""
    calls = (use for use in usage.uses if use.role is Role.FUNCTION)
    unguarded = (use for use in calls if not use.is_guarded and not use.is_versioned)
    for op, (use, *_) in sorted(group(unguarded, lambda use: use.op).items()):
        if name := next((name for name, side in sides.items() if not side.named(use)), ""):
            yield f"{use.location}: `torch.{use.name}` may not work on {name}, which lacks `{op}`"


def _on_inputs(usage: Usage, given: list[Given], built_for: str | None) -> Support:
    inputs = [one.snapshot for one in given]
    compiled = _compiled_namespaces(usage, given)
    torchs = every_release()
    uses = _of_others(usage, torchs)
    side = _taken_together(inputs, uses)
    declared = catalogue_of(side.declarations)
    unread = Side(inputs, only=set())
    beyond = [each for one in inputs for each in beyond_pytorchs_source(one)]
    hidden = catalogue_of(beyond)
    signatures = catalogue_of(each for each in side.declarations if each.is_function_signature)

    judged, unchecked = [], {}
    for use in uses:
        is_declared = bool(declared.named(use))
        if signatures.named(use) or (not is_declared and unread.is_unread(use)):
            unchecked[use.op] = Obstacle(use.op, "its schema cannot be read", use.location)
        elif hidden.named(use) and misfit(use, declared.named(use)):
            reason = "PyTorch declares it in code that no input holds"
            unchecked[use.op] = Obstacle(use.op, reason, use.location)
        elif not is_declared and use.namespace in compiled and not torchs.named(use):
            if _is_an_operator(use):
                unchecked[use.op] = Obstacle(use.op, "compiled code may declare it", use.location)
        elif is_declared or _is_an_operator(use) or torchs.named(use):
            judged.append(use)

    if not (judged or unchecked or usage.asks_for_more):
        raise BccheckError("no operator is in use that these inputs or PyTorch could have")
    reference = side_of(built_for, packets_of(judged)) if built_for else None
    fit = fit_of(judged, usage.requirements, side, reference)
    unlisted = _without_a_kernel(judged, given, {each.op for each in fit.problems})
    fit = fit._replace(problems=(*clashes(given), *fit.problems, *unlisted))
    warnings = [*usage.warnings, *(each for one in inputs for each in one.warnings)]
    if side.torch_version:
        warnings += _lost_functions(usage, {side.name: catalogue_of([*side.declarations, *beyond])})
    warnings += _doubts(fit, inputs, usage, side)
    if not built_for:
        warnings += _unseen_signatures(judged, declared)
    return Support(fit.fits, (fit,), (), tuple(sorted(unchecked.values())), tuple(warnings))


def _compiled_namespaces(usage: Usage, given: list[Given]) -> set[str]:
    """Those that a package with compiled code has a part in, unless another input shows them."""
    sources = [one.snapshot for one in given if one.is_compiled]
    if any(each.libraries for each in usage.packages):
        sources += usage.sources
    names = {use.namespace for one in sources for use in one.uses}
    names.update(each.name.namespace for one in sources for each in one.declarations)
    names.update(p.name.replace("-", "_") for one in given if one.is_compiled for p in one.packages)
    for one in (each.snapshot for each in given if not each.is_compiled):
        names.difference_update(each.namespace for each in one.libraries)
        names.difference_update(each.name.namespace for each in one.declarations if not each.site)
    return {name for name in names if not is_pytorchs(name)}


def _without_a_kernel(uses: list[Use], given: list[Given], said: set[str]) -> list[Obstacle]:
    """An ExecuTorch runtime has only the ATen kernels that it was built with."""
    runtimes = [one.snapshot for one in given if not one.is_torch]
    kernels = [use for one in runtimes for use in one.uses if use.role is Role.KERNEL]
    if not any(use.dispatch_key == IN_A_RUNTIME for use in kernels):
        return []
    had = said | {use.op for use in kernels}
    had.update(str(each.name) for one in runtimes for each in one.declarations if each.site)
    called = {u.op: u for u in uses if u.role is Role.EXECUTORCH and u.namespace == "aten"}
    message = "the runtime lists no kernel for it"
    return [
        Obstacle(op, message, use.location) for op, use in sorted(called.items()) if op not in had
    ]


def _taken_together(inputs: list[Snapshot], uses: list[Use]) -> Snapshot:
    versions = {one.torch_version: one.name for one in inputs if one.torch_version}
    if len(versions) > 1:
        raise BccheckError(
            f"--on takes its inputs together, so {' and '.join(versions.values())} cannot both be"
            " given; leave it out to see every release"
        )
    declarations: list[Declaration] = []
    for declaration in (each for one in inputs for each in one.declarations):
        declarations.append(declaration)
        if declaration.site and declaration.has_unset_namespace:  # It may be any library's.
            namesakes = (use.operator for use in uses if use.name == declaration.name.name)
            for library in {name.library for name in namesakes} - {"", "aten", "prim", "prims"}:
                declarations.append(declaration.in_namespace(library))
    name = " + ".join(one.name for one in inputs)
    return Snapshot(name, declarations, order=Order.LOST, torch_version=next(iter(versions), ""))


def _unseen_signatures(uses: list[Use], declared: Catalogue) -> Iterator[str]:
    """A list of kernels does not show which form of an operator each one is written for."""
    listed = (use for use in uses if use.role is Role.KERNEL and use.kernel is None)
    ops = {use.op for use in listed if declared.named(use) and len(every_release().named(use)) > 1}
    if ops:
        yield (
            f"not checked without --built-for: the signatures of {counted(len(ops), 'kernel')}"
            f" whose schema differs between releases, such as `{min(ops)}`"
        )


def _doubts(fit: Fit, inputs: list[Snapshot], usage: Usage, side: Snapshot) -> Iterator[str]:
    """What the verdict rests on, and that the inputs do not say."""
    missing = [each for each in fit.problems if each.message == "missing"]
    nameless = [each for one in inputs for each in one.unknowns if not each.op]
    if missing and nameless:
        first = next((each for each in nameless if each.is_compiled), nameless[0])
        yield (
            f"what is missing may be among {counted(len(nameless), 'unread declaration')},"
            f" as at {first.location}: {first.reason}"
        )
    has_aten = any(each.name.namespace == "aten" for each in side.declarations)
    if not has_aten and any(each.op.startswith("aten::") for each in missing):
        yield "no input is a PyTorch; add one, such as `--on torch@2.13`"
    if usage.requirements and not side.torch_version:
        yield (
            "not checked, as no input says which release of PyTorch it is: file formats, and how"
            " custom operators are written"
        )
