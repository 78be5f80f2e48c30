"""Prints what lint reads and holds to a schema in each folder, as `docs/accuracy.md` quotes it."""

import sys
from collections import Counter
from contextlib import ExitStack

from bccheck.index.scan import Index
from bccheck.inputs.loader import Loader
from bccheck.model.facts import Role
from bccheck.model.signatures import CppKernel, PythonKernel
from bccheck.readers.options import SourceOptions
from bccheck.rules.linting.side import Side


def count(folder: str) -> Counter[str]:
    snapshot = Loader(Index, ExitStack()).load(folder, SourceOptions(), with_uses=True)
    snapshot = snapshot.with_uses(None)
    partial = {each.op for each in snapshot.unknowns if each.is_partial}
    counts = Counter(
        whole=len({str(each.name) for each in snapshot.declarations} - partial),
        partial=len(partial),
        unknown=sum(not each.is_partial for each in snapshot.unknowns),
    )
    for use, _ in Side([snapshot]).judged():
        if isinstance(use.kernel, CppKernel):
            counts["C++ kernels"] += 1
        elif isinstance(use.kernel, PythonKernel):
            counts["fakes" if use.kernel.is_fake else "Python kernels"] += 1
        elif use.role is not Role.CALLER:
            counts["kernels that cannot be seen"] += 1
        elif use.call and not use.is_guarded:
            counts["calls"] += 1
    return counts


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(argument, dict(count(argument)))
