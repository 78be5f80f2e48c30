"""`bccheck server`."""

from __future__ import annotations

from importlib.util import find_spec

import click

from bccheck.common.errors import BccheckError


@click.command()
@click.option("--stdio", is_flag=True, hidden=True)  # Some editors pass it to every server.
@click.pass_obj
def server(cache: str | None, stdio: bool) -> int:
    """Serve an editor, by the language server protocol on standard input and output."""
    if find_spec("pygls") is None:
        raise BccheckError(
            "the server needs pygls; install it with `pip install 'bccheck[server]'`"
        )
    from bccheck.cli.language_server import Server

    Server(cache).start_io()
    return 0
