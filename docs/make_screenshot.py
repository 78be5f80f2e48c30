"""Draws docs/terminal.svg from what bccheck writes to a real terminal."""

import os
import pty
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

# Two calls that PyTorch 2.14 really broke.
SOLVER = """from torch.ops import aten

def factor(a):
    return aten.cholesky(a)

def backward(grad, x, distances):
    return aten._pdist_backward(grad=grad, self=x, p=2.0, pdist=distances)
"""
ARGUMENTS = ["check", "torch@2.13", "torch@2.14", "--used-by", "solver.py"]
# rich's own template loads a web font, which a README may not.
TEMPLATE = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px/{line_height}px Menlo, Consolas, monospace; }}
.{unique_id}-title {{ font: bold 18px sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def terminal_output(folder: Path) -> str:
    (folder / "solver.py").write_text(SOLVER)
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    command = [sys.executable, "-m", "bccheck", *ARGUMENTS]
    subprocess.run(command, cwd=folder, stdout=theirs, env=env)
    return os.read(ours, 65536).decode().replace("\r\n", "\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, open(os.devnull, "w") as nowhere:
        console = Console(record=True, width=104, file=nowhere)
        console.print(Text(f"$ bccheck {' '.join(ARGUMENTS)}", style="bold"))
        console.print(Text.from_ansi(terminal_output(Path(scratch)).rstrip()))
    picture = console.export_svg(title="bccheck", code_format=TEMPLATE, unique_id="terminal")
    Path(__file__).with_name("terminal.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
