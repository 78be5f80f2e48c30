"""Runs `support`: decides which uses can be judged, and against what."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.commands.out_of_reach import beyond_pytorchs_source
from bccheck.commands.sides import own_options
from bccheck.commands.usage.catalogue import Catalogue
from bccheck.commands.usage.collect import Usage, collect_uses
from bccheck.commands.usage.fitting import Needs, fit_of, fit_of_each_release, misfit, side_of
from bccheck.common.errors import BccheckError, counted
from bccheck.inputs.snapshots import require_schemas, require_well_formed
from bccheck.model.facts import Declaration, Role, Use
from bccheck.model.findings import Fit, Obstacle, Support
from bccheck.model.location import Location
from bccheck.model.snapshot import Order, Snapshot
from bccheck.releases.store import bundled
from bccheck.rules.linting.side import Side
from bccheck.workspace import Workspace

_NOWHERE = Location("", 0)


def find_support(
    paths: Sequence[str], on: Sequence[str], built_for: str | None, workspace: Workspace
) -> Support:
    release = bundled().name(built_for.removeprefix("torch@")) if built_for else None
    usage = collect_uses(paths, workspace.loader, workspace.source_options)
    if on:
        found = _on_inputs(
            usage, [_load(workspace.resolved(spelling), workspace) for spelling in on], release
        )
    else:
        found = _on_each_release(paths, usage, release)
    if workspace.fail_on_unknown and (found.unchecked or usage.warnings):
        return found._replace(ok=False)
    return found


def _load(spelling: str, workspace: Workspace) -> Snapshot:
    options = own_options(spelling, workspace)._replace(lists_compiled=True)
    snapshot = workspace.loader.load(spelling, options)
    is_compiled = any(unknown.is_compiled for unknown in snapshot.unknowns)
    return require_well_formed(snapshot if is_compiled else require_schemas(snapshot))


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
    torchs = Catalogue(row.text for row in bundled().rows)
    # A custom operator is no release's affair, but a missing ATen one is every release's.
    judged = [
        use
        for use in _of_others(usage, torchs)
        if torchs.named(use) or (use.namespace == "aten" and _is_an_operator(use))
    ]
    left_out = {use.op for use in usage.uses if not use.is_tentative} - {use.op for use in judged}
    if not (judged or usage.requirements or usage.models):
        others = f", only {', '.join(sorted(left_out))}" if left_out else ""
        raise BccheckError(f"{', '.join(paths)}: uses none of PyTorch's operators{others}")
    fits = fit_of_each_release(Needs(judged, usage.requirements), bundled(), built_for)
    is_ok = any(fit.fits for fit in fits)
    warnings = usage.warnings
    for release in bundled().builds:
        warnings += _lost_functions(usage, Catalogue(bundled().schemas(release)), release, warnings)
    return Support(is_ok, tuple(fits), tuple(sorted(left_out)), warnings=tuple(warnings))


def _lost_functions(usage: Usage, present: Catalogue, name: str, said: list[str]) -> list[str]:
    """A public function may live on in Python when its operator has gone."""
    functions = {use.op: use for use in reversed(usage.uses) if use.role is Role.FUNCTION}
    return [
        f"{use.location}: `torch.{use.name}` may not work on {name}, which lacks `{op}`"
        for op, use in sorted(functions.items())
        if not present.named(use) and not (use.is_guarded or use.is_versioned)
        if not any(each.endswith(f"`{op}`") for each in said)
    ]


def _on_inputs(usage: Usage, inputs: list[Snapshot], built_for: str | None) -> Support:
    torchs = Catalogue(row.text for row in bundled().rows)
    uses = _of_others(usage, torchs)
    side = _taken_together(inputs, uses)
    declared = Catalogue(each.text for each in side.declarations)
    unread = Side(inputs, only=set())
    hidden = Catalogue(each.text for one in inputs for each in beyond_pytorchs_source(one))
    signatures = Catalogue(
        e.text for one in inputs for e in one.declarations if e.is_function_signature
    )

    judged, unchecked = [], {}
    for use in uses:
        is_declared = bool(declared.named(use))
        if signatures.named(use) or (not is_declared and unread.is_unread(use)):
            unchecked[use.op] = Obstacle(use.op, "its schema cannot be read", use.location)
        elif hidden.named(use) and misfit(use, declared.named(use)):
            reason = "PyTorch declares it in code that no input holds"
            unchecked[use.op] = Obstacle(use.op, reason, use.location)
        elif is_declared or _is_an_operator(use) or torchs.named(use):
            judged.append(use)

    if not (judged or unchecked or usage.requirements or usage.models):
        raise BccheckError("no operator is in use that these inputs or PyTorch could have")
    packets = {schema.packet for use in judged for schema in torchs.named(use)}
    reference = side_of(built_for, bundled(), packets) if built_for else None
    fit = fit_of(Needs(judged, usage.requirements), side, reference)
    warnings = [*usage.warnings, *(each for one in inputs for each in one.warnings)]
    if side.torch_version:
        warnings += _lost_functions(usage, declared, side.name, [])
    warnings += _doubts(fit, inputs, usage, side)
    return Support(fit.fits, (fit,), (), tuple(sorted(unchecked.values())), tuple(warnings))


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


def _doubts(fit: Fit, inputs: list[Snapshot], usage: Usage, side: Snapshot) -> list[str]:
    """What the verdict rests on, and that the inputs do not say."""
    doubts = []
    missing = [each for each in fit.problems if each.message == "missing"]
    nameless = [each for one in inputs for each in one.unknowns if not each.op]
    if missing and nameless:
        first = next((each for each in nameless if each.is_compiled), nameless[0])
        doubts.append(
            f"what is missing may be among {counted(len(nameless), 'unread declaration')},"
            f" as at {first.location}: {first.reason}"
        )
    has_aten = any(each.name.namespace == "aten" for each in side.declarations)
    if not has_aten and any(each.op.startswith("aten::") for each in missing):
        doubts.append("no input is a PyTorch; add one, such as `--on torch@2.13`")
    if usage.requirements and not side.torch_version:
        doubts.append(
            "not checked, as no input says which release of PyTorch it is: file formats, and how"
            " custom operators are written"
        )
    return doubts
