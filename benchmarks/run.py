"""Times whole processes in turns beside their peers, and prints ratios and peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.real_tree import workloads_on
from benchmarks.workloads import Workload, workloads

# A child's peak memory counts that of whoever forked it, so a small process does the forking.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""
_SECONDS_A_WORKLOAD = 120


class Run(NamedTuple):
    seconds: float
    megabytes: float
    exit_code: int


def measure(command: list[str], folder: Path) -> Run:
    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    seconds, peak, code = subprocess.check_output(launch, cwd=folder, env=env).split()
    return Run(
        float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10), int(code)
    )


def compare(workload: Workload, rounds: int) -> str:
    deadline = time.monotonic() + _SECONDS_A_WORKLOAD
    turns: list[tuple[Run, Run]] = []
    while len(turns) <= rounds and (len(turns) < 2 or time.monotonic() < deadline):
        workload.prepare()
        ours, peer = (measure(each, workload.folder) for each in (workload.ours, workload.peer))
        expected = (0, 1) if workload.exit_code is None else (workload.exit_code,)
        if ours.exit_code not in expected or peer.exit_code not in (0, 1):
            raise click.ClickException(
                f"{workload.name}: exit codes {ours.exit_code} and {peer.exit_code}"
            )
        turns.append((ours, peer))
    # The first turn fills the file system's cache, and bccheck's own.
    ours, peer = (
        Run(*map(statistics.median, zip(*side, strict=True)))
        for side in zip(*turns[1:], strict=True)
    )
    time_share, memory_share = ours.seconds / peer.seconds, ours.megabytes / peer.megabytes
    is_met = time_share <= workload.most_time and memory_share <= (workload.most_memory or 1e9)
    is_met = is_met and ours.megabytes < (workload.most_megabytes or 1e9)
    cells = [
        workload.name,
        f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB",
        f"{peer.seconds:.2f} s, {peer.megabytes:.0f} MB",
        _ratio(time_share),
        _ratio(memory_share),
        f"{_ratio(workload.most_time)}: {'met' if is_met else 'MISSED'}",
    ]
    return f"| {' | '.join(cells)} |"


def _ratio(share: float) -> str:
    if share < 0.5:
        return f"1/{1 / share:.1f}"
    return f"{share:.2f}x" if share < 2 else f"{share:.1f}x"


@click.command()
@click.option("--torch-python", default="python", help="A Python that has PyTorch.")
@click.option("--tree", type=click.Path(exists=True), help="Measure on this git checkout instead.")
@click.option("--rounds", default=15, help="The most turns that each side takes.")
@click.option("--only", default="", help="Run the workloads with this in their name.")
def main(torch_python: str, tree: str | None, rounds: int, only: str) -> None:
    click.echo("| Work | bccheck | Peer | Time | Memory | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        generated = workloads(Path(scratch), os.path.abspath(torch_python))
        for workload in workloads_on(Path(tree), Path(scratch)) if tree else generated:
            if only in workload.name:
                click.echo(compare(workload, rounds))


if __name__ == "__main__":
    main()
