"""For maintainers: `python -m bccheck.cli.add_release` bundles a release of PyTorch."""

from __future__ import annotations

import os
import re
from contextlib import ExitStack

import click

from bccheck.common.errors import BccheckError
from bccheck.index.run import Index
from bccheck.index.selection import PACKAGED_YAML
from bccheck.inputs.loader import LIVE, Loader
from bccheck.inputs.snapshots import canonical_lines, require_schemas
from bccheck.readers.languages import Language
from bccheck.readers.options import LiveOptions, SourceOptions
from bccheck.releases import store
from bccheck.schema.names import OperatorName, name_of


@click.command()
@click.option("--python", metavar="EXE", help="The Python that has the release installed.")
@click.option("--store", "path", default=store.PATH, metavar="FILE", help="The file to add it to.")
def add_release(python: str | None, path: str) -> None:
    """Add the installed PyTorch to the bundled releases, or replace its release there."""
    try:
        loader = Loader(Index, ExitStack(), LiveOptions(python))
        snapshot = require_schemas(loader.load(LIVE, SourceOptions()))
        assert snapshot.build is not None
        version, lacks = snapshot.build.version, snapshot.build.lacks
        release = re.match(r"\d+\.\d+", version)
        if release is None or lacks:
            lacking = f", built without {' or '.join(lacks)}" if lacks else ""
            raise BccheckError(
                f"this is PyTorch `{version}`{lacking}; install the official Linux x86-64 wheel"
            )
        lines = canonical_lines([snapshot])
        declared = _declared_in_source(snapshot.build.folder, loader)
        schemas = {line: declared.get(name_of(line), "cpp") for line in lines}
        store.add_release(release[0], f"official Linux x86-64 wheel, {version}", schemas, path)
    except BccheckError as error:
        raise click.UsageError(str(error)) from None
    click.echo(f"added torch@{release[0]}: {len(lines):,} schemas")


def _declared_in_source(package: str, loader: Loader) -> dict[OperatorName, Language]:
    """The operators that a wheel of this release would be seen to declare."""
    native_functions = os.path.join(os.path.dirname(package), PACKAGED_YAML)
    declared: dict[OperatorName, Language] = {}
    sources: dict[Language, str] = {"python": package, "yaml": native_functions}
    for language, path in sources.items():
        declarations = loader.load(path, SourceOptions(exclude=("include",))).declarations
        declared.update((declaration.name, language) for declaration in declarations)
    return declared


if __name__ == "__main__":
    add_release()
