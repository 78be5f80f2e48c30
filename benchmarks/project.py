"""A made-up project of the size and shape of ExecuTorch.

It has 9,300 files, of which 3,800 are Python (800,000 lines) and 2,400 are C++. A quarter of the
Python names operators. About 500 operators are declared: in Python, directly and through two
helpers, in C++ through a header's macro, and in YAML.
"""

from collections.abc import Iterator
from pathlib import Path

UNRELATED_FILE = "big/part1/sub1/module1.py"
DECLARING_FILE = "big/ops/direct0.py"

_SIGNATURE = "(Tensor x, Tensor? bias, SymInt[] size, int step=1) -> Tensor"
_FUNCTION = '''
def step{n}(graph, nodes, scale=1.0):
    """Visits the nodes, and returns those that were changed."""
    changed = []
    for index, node in enumerate(nodes):
        if node.target is {target} and index % {n} == 0:
            node.meta["scale"] = scale * len(graph.inputs)
            changed.append(node)
    return changed

'''
_KERNEL = """
Tensor& kernel{n}(Context& context, const Tensor& x, int64_t step, Tensor& out) {{
  for (size_t i = 0; i < x.numel(); i += step) {{
    out.data<float>()[i] = x.data<float>()[i] * {n};
  }}
  return out;
}}
"""


def write_project(top: Path) -> None:
    for name, text in (*_ordinary_files(), *_declaring_files()):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text, encoding="utf-8")


def _ordinary_files() -> Iterator[tuple[str, str]]:
    for number in range(9230):
        folder = f"big/part{number % 60}/sub{number % 17}"
        if number % 5 in (2, 3):
            folder += "/test"
        if number < 3770:
            target = "torch.ops.aten.add.Tensor" if number % 4 == 0 else "TARGET"
            body = "".join(_FUNCTION.format(n=n, target=target) for n in range(1, 22))
            yield f"{folder}/module{number}.py", f"import torch\n{body}TARGET = {number}\n"
        elif number < 6150:
            body = "".join(_KERNEL.format(n=number + n) for n in range(25))
            yield f"{folder}/kernel{number}.{'h' if number % 3 else 'cpp'}", body
        else:
            yield f"{folder}/note{number}.md", f"Note {number}\n"


def _declaring_files() -> Iterator[tuple[str, str]]:
    library = 'import torch\nlib = torch.library.Library("big", "FRAGMENT")\n'
    yield "big/ops/library.py", f"{library}def add(schema):\n    lib.define(schema)\n"
    helper = f'def operator(name):\n    add(name + "{_SIGNATURE}")\n'
    yield "big/ops/helpers.py", f"from big.ops.library import add\n{helper}"
    yield "big/ops/macros.h", f'#define OP(name) m.def(#name "{_SIGNATURE}")\n'
    for number in range(20):
        names = [f"op{number}_{n}" for n in range(6)]
        calls = "".join(f'lib.define("direct_{name}{_SIGNATURE}")\n' for name in names)
        yield f"big/ops/direct{number}.py", library + calls
        calls = "".join(f'operator("helped_{name}")\n' for name in names)
        yield f"big/ops/helped{number}.py", f"from big.ops.helpers import operator\n{calls}"
        calls = "".join(f"  OP(native_{name});\n" for name in names)
        block = f"TORCH_LIBRARY_FRAGMENT(big, m) {{\n{calls}}}\n"
        yield f"big/ops/native{number}.cpp", f'#include "macros.h"\n{block}'
    entries = (f"- func: big::listed{n}{_SIGNATURE}\n" for n in range(140))
    yield "big/ops/functions.yaml", "".join(entries)
