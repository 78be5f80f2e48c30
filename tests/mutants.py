"""Plants a seeded sample of mutmut's faults, one at a time, and counts those that a test catches.

mutmut's own runner would first rewrite the whole package, which makes the suite far too slow. So
each fault is written into a copy, and gets the tests that coverage saw run its line.
"""

import difflib
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import libcst
from coverage import CoverageData
from mutmut.mutation import file_mutation

from tests.helpers import ROOT

WORK = ROOT / "build" / "mutants"
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
MOST_TESTS = 300
SECONDS_OF_A_HANG = 240


class Visitor(file_mutation.MutationVisitor):
    def _skip_node_and_children(self, node):
        """mutmut passes over decorated functions, and every rule is one."""
        if isinstance(node, libcst.FunctionDef | libcst.ClassDef):
            return False
        return isinstance(node, libcst.Decorator) or super()._skip_node_and_children(node)


def copy_of_the_project():
    copy = WORK / str(os.getpid())
    if not copy.exists():
        shutil.copytree(WORK / "original", copy)
    return copy


def tests_of(path, lines):
    """One case of each test comes first, so that a few hundred reach widely."""
    data = CoverageData(WORK / "original" / ".coverage")
    data.read()
    by_line = data.contexts_by_lineno(str(WORK / "original" / path))
    start = max((line for line in by_line if line <= lines.start), default=0)
    contexts = (context for line in {start, *lines} for context in by_line.get(line, ()))
    tests = sorted({context.rpartition("|")[0] for context in contexts if context})
    if not tests:  # The line runs at import or in a child process, or no test reaches it.
        everywhere = {context.rpartition("|")[0] for context in data.measured_contexts() if context}
        tests = sorted(everywhere)
    random.Random(0).shuffle(tests)
    seen, ranked = Counter(), []
    for test in tests:
        seen[test.partition("[")[0]] += 1
        ranked.append((seen[test.partition("[")[0]], test))
    ranked.sort(key=lambda pair: (pair[0], Path(path).stem.rpartition("_")[2] not in pair[1]))
    return [test for _, test in ranked[:MOST_TESTS]]


def survivor(seed, number):
    """The diff of this fault if no test fails, and else an empty string."""
    chance, copy = random.Random(f"{seed} {number}"), copy_of_the_project()
    files = sorted(copy.glob("bccheck/**/*.py"))
    mutations = []
    while not mutations:
        (file,) = chance.choices(files, [each.stat().st_size for each in files])
        path, original = str(file.relative_to(copy)), file.read_text()
        file_mutation.MutationVisitor = Visitor
        module, found, *_ = file_mutation.create_mutations(path, original)
        mutations = [each for each in found if each.contained_by_top_level_function]
    fault = chance.choice(mutations)
    mutated = module.deep_replace(fault.original_node, fault.mutated_node).code
    span = fault.source_span
    tests = tests_of(path, range(span.start_line, span.end_line + 1))
    file.write_text(mutated)
    try:
        if fails(tests, copy):
            return ""
    finally:
        file.write_text(original)
    label = f"{path} ({len(tests)} tests)"
    diff = difflib.unified_diff(original.split("\n"), mutated.split("\n"), n=0, lineterm="")
    return "\n".join([label, *list(diff)[2:]])


def fails(tests, copy):
    env = os.environ | {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    Path(copy, "chosen.txt").write_text("\n".join(tests))
    command = [*PYTEST, "-x", "@chosen.txt"]
    try:
        done = subprocess.run(
            command, cwd=copy, env=env, capture_output=True, timeout=SECONDS_OF_A_HANG
        )
    except subprocess.TimeoutExpired:
        return True
    if done.returncode == 4 and b"not found" in done.stderr:
        raise click.ClickException(done.stderr.decode())
    return done.returncode != 0


@click.command()
@click.option("--seed", default=0)
@click.option("--count", default=200)
def main(seed, count):
    shutil.rmtree(WORK, ignore_errors=True)
    original = WORK / "original"
    shutil.copytree(
        ROOT,
        original,
        ignore=shutil.ignore_patterns(".git", ".venv*", "build", "*_cache", "__pycache__"),
    )
    measuring = ["-n", "auto", "--cov=bccheck", "--cov-context=test", "--cov-report="]
    env = os.environ | {"PYTHONPATH": str(original)}
    subprocess.run([*PYTEST, *measuring], cwd=original, env=env, check=True)
    missed = 0
    with ProcessPoolExecutor() as pool:
        for diff in filter(None, pool.map(partial(survivor, seed), range(count))):
            missed += 1
            click.echo(diff)
    click.echo(f"{count - missed} of {count} faults are caught")


if __name__ == "__main__":
    main()
