"""What many tests share."""

import gzip
import json
import os
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

from markdown_it import MarkdownIt

from bccheck.index.run import Index
from bccheck.inputs.loader import Loader
from bccheck.model.facts import Declaration
from bccheck.model.snapshot import Snapshot
from bccheck.readers.models.reader import read_model
from bccheck.readers.options import BuildMacro, SourceOptions
from bccheck.rules.compare.engine import compare

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "bccheck"]


def read_data(name):
    raw = (DATA / name).read_bytes()
    return (gzip.decompress(raw) if name.endswith(".gz") else raw).decode()


def records(name):
    return [json.loads(line) for line in read_data(name).splitlines()]


def release(version):
    """The input that stands for a release, bundled or not."""
    return f"torch@{version}" if version[0] == "2" else str(DATA / f"torch-{version}.txt.gz")


def snapshot(schemas):
    lines = [schemas] if isinstance(schemas, str) else schemas
    return Snapshot("test", [Declaration(text, "test", n) for n, text in enumerate(lines, 1)])


def detect(old, new, forward=False):
    return compare(snapshot(old), snapshot(new), forward=forward)


def write(files):
    """Write files under the working directory. A text is dedented, and None deletes."""
    for name, content in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            text = (
                textwrap.dedent(content) if isinstance(content, str) else "\n".join([*content, ""])
            )
            path.write_text(text, encoding="utf-8")


def library(*schemas, namespace="demo"):
    """A C++ file that declares the schemas, the first on line 2."""
    body = "".join(f'  m.def("{schema}");\n' for schema in schemas)
    return f"TORCH_LIBRARY_FRAGMENT({namespace}, m) {{\n{body}}}\n"


def fences(page):
    tokens = MarkdownIt().parse(Path(page).read_text())
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def fake_torch(schemas, more=""):
    """A folder for PYTHONPATH, whose `torch` lists these schemas and then runs `more`."""
    source = f"""
from types import SimpleNamespace as Namespace

class Schema(str):
    name = property(lambda self: self.partition("(")[0].partition(".")[0])
    overload_name = property(lambda self: self.partition("(")[0].partition(".")[2])

__version__ = "2.13.0"
schemas = {list(schemas)!r}
_C = Namespace(_jit_get_all_schemas=lambda: [Schema(text) for text in schemas])
ops = Namespace(load_library=lambda path: schemas.append(open(path).read().strip()))
"""
    write({"../site/torch.py": source + textwrap.dedent(more)})
    return os.path.abspath("../site")


def spawn(*arguments, **options):
    """Run the real process, for what the `cli` fixture cannot show."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], encoding="utf-8", **options)


def git(*arguments, check=True, **env):
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, env=os.environ | env)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout.strip() if check else done


def commit(files):
    write(files)
    git("add", "-A")
    git("commit", "-qm", "change", "--allow-empty", "--no-verify")
    return git("rev-parse", "HEAD")


def read_tree(files, **macros):
    """The schemas and the unknowns, as `line op: reason`, of a directory with these files."""
    write({f"tree/{name}": content for name, content in files.items()})
    options = SourceOptions(tuple(BuildMacro(*each) for each in macros.items()))
    found = Loader(Index, ExitStack()).load("tree", options)
    assert not found.malformed
    schemas = sorted({declaration.text for declaration in found.declarations})
    return schemas, [f"{u.location.line} {u.op}: {u.reason}" for u in found.unknowns]


def uses_in_model(path):
    with open(path, "rb") as file:
        return read_model(file, str(path)).uses
