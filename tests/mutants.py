"""Plants a seeded sample of mutmut's faults, one at a time, and counts those that a test catches.

mutmut's own runner would first rewrite the whole package, which makes the suite far too slow. So
each fault is written into a copy, and gets the tests that coverage saw run its line.
"""

import difflib
import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from importlib.util import cache_from_source
from pathlib import Path

import click
import libcst
from coverage import CoverageData
from mutmut.mutation import file_mutation

from tests.helpers import ROOT

WORK = ROOT / "build" / "mutants"
ORIGINAL = WORK / "original"
DURATIONS = WORK / "durations.txt"
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
# What one fault's tests may have taken under coverage, which about trebles their time.
SECONDS_OF_TESTS = 150
SECONDS_OF_A_HANG = 240


class Visitor(file_mutation.MutationVisitor):
    def _skip_node_and_children(self, node):
        """mutmut passes over decorated functions, and every rule is one."""
        if isinstance(node, libcst.FunctionDef | libcst.ClassDef):
            return False
        return isinstance(node, libcst.Decorator) or super()._skip_node_and_children(node)


def run_pytest(arguments, copy, **options):
    env = os.environ | {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": ""}
    command = [*PYTEST, *arguments]
    return subprocess.run(command, cwd=copy, env=env, capture_output=True, text=True, **options)


def copy_of_the_project():
    copy = WORK / str(os.getpid())
    if not copy.exists():
        shutil.copytree(ORIGINAL, copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


@cache
def durations():
    seconds = Counter()
    lines = re.findall(r"^([\d.]+)s (?:setup|call|teardown) +(.*)", DURATIONS.read_text(), re.M)
    for taken, test in lines:
        seconds[test] += float(taken)
    return seconds


def tests_of(path, lines):
    """The tests that run these lines: the quickest first, and as many as there is time for."""
    data = CoverageData(ORIGINAL / ".coverage")
    data.read()
    by_line = data.contexts_by_lineno(str(ORIGINAL / path))
    start = max((line for line in by_line if line <= lines.start), default=0)
    contexts = (context for line in {start, *lines} for context in by_line.get(line, ()))
    tests = {context.rpartition("|")[0] for context in contexts if context}
    if not tests:  # The line runs at import or in a child process, or no test reaches it.
        tests = set(durations())

    def rank(test):
        is_namesake = Path(path).stem.rpartition("_")[2] in test.partition("::")[0]
        return not is_namesake, durations()[test], test

    chosen, seconds = [], 0
    for test in sorted(tests, key=rank):
        if seconds < SECONDS_OF_TESTS:
            chosen.append(test)
            seconds += durations()[test]
    return chosen


@cache
def faults_in(path):
    file_mutation.MutationVisitor = Visitor
    module, found, *_ = file_mutation.create_mutations(path, (ORIGINAL / path).read_text())
    return module, [each for each in found if each.contained_by_top_level_function]


def rewrite(file, text):
    """Bytecode is told apart by size and whole seconds, which two faults can share."""
    file.write_text(text)
    Path(cache_from_source(file)).unlink(missing_ok=True)


def survivor(seed, paths, tests, number):
    """The diff of this fault if no test fails, and else an empty string."""
    chance, copy = random.Random(f"{seed} {number}"), copy_of_the_project()
    faults = []
    while not faults:
        (path,) = chance.choices(paths, [(ORIGINAL / each).stat().st_size for each in paths])
        module, faults = faults_in(path)
    fault = chance.choice(faults)
    mutated = module.deep_replace(fault.original_node, fault.mutated_node).code
    span = fault.source_span
    tests = tests or tests_of(path, range(span.start_line, span.end_line + 1))
    rewrite(copy / path, mutated)
    try:
        catching = up_to_a_failure(tests, copy)
    finally:
        rewrite(copy / path, module.code)
    if catching and up_to_a_failure(catching, copy):
        raise click.ClickException(f"{catching[-1]} fails with no fault planted")
    if catching:
        return ""
    diff = difflib.unified_diff(module.code.split("\n"), mutated.split("\n"), n=0, lineterm="")
    return "\n".join([f"fault {number}: {path}", *list(diff)[2:]])


def up_to_a_failure(tests, copy):
    """The tests as far as the first that fails, or none if all pass. A hang is a failure."""
    Path(copy, "chosen.txt").write_text("\n".join(tests))
    try:
        done = run_pytest(["-x", "--tb=no", "@chosen.txt"], copy, timeout=SECONDS_OF_A_HANG)
    except subprocess.TimeoutExpired:
        return tests
    if done.returncode == 0:
        return []
    failed = (count for count, test in enumerate(tests, 1) if f"FAILED {test}" in done.stdout)
    return tests[: next(failed, len(tests))]


@click.command()
@click.option("--seed", default=0)
@click.option("--count", default=200)
@click.option("--jobs", type=int, help="Processes. The default is one for each core.")
@click.option("--source", "globs", multiple=True, default=["bccheck/**/*.py"], help="A glob.")
@click.argument("tests", nargs=-1)
def main(seed, count, jobs, globs, tests):
    """With TESTS, every fault gets just those, which spares the run under coverage."""
    shutil.rmtree(WORK, ignore_errors=True)
    ignored = shutil.ignore_patterns(".git", ".venv*", "build", "*_cache", "__pycache__")
    shutil.copytree(ROOT, ORIGINAL, ignore=ignored)
    measuring = ["-n", "auto", "--cov=bccheck", "--cov-context=test", "--cov-report="]
    measuring += ["--durations=0", "--durations-min=0"]
    unchanged = run_pytest(tests or measuring, ORIGINAL)
    if unchanged.returncode != 0:
        raise click.ClickException(f"the tests fail with no fault planted:\n{unchanged.stdout}")
    DURATIONS.write_text(unchanged.stdout)
    files = {file for glob in globs for file in ORIGINAL.glob(glob)}
    paths = sorted(str(file.relative_to(ORIGINAL)) for file in files)
    missed = 0
    with ProcessPoolExecutor(jobs) as pool:
        for diff in filter(None, pool.map(partial(survivor, seed, paths, tests), range(count))):
            missed += 1
            click.echo(diff)
    click.echo(f"{count - missed} of {count} faults are caught")


if __name__ == "__main__":
    main()
