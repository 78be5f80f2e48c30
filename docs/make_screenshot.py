"""Draws docs/terminal.svg from what bccheck writes to a real terminal."""

import os
import pty
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

BINDINGS = """TORCH_LIBRARY(acme, m) {{
  m.def("drop(Tensor x, float p={}) -> Tensor");
  m.def("top_k(Tensor logits, int {}) -> Tensor");
}}
"""
ARGUMENTS = ["check", "--base", "main"]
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
    git = ["git", "-C", str(folder), "-c", "user.name=demo", "-c", "user.email=demo@example.com"]
    (folder / "ops.cpp").write_text(BINDINGS.format("0.5", "k"))
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "start"]):
        subprocess.run([*git, *step], check=True)
    (folder / "ops.cpp").write_text(BINDINGS.format("0.25", "count"))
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
