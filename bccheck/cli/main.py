"""The `bccheck` command: finds the subcommand, and turns every ending into an exit code."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module

import click

from bccheck.cli import output
from bccheck.common import cache_files
from bccheck.common.errors import BccheckError
from bccheck.version import __version__

BAD_INPUT, BUG, INTERRUPTED = 2, 3, 130

_MODULES = {"diff": "check"}
_JOBS = {
    "Compare two sides": ("check", "diff", "allow"),
    "Look at one project": ("lint", "uses", "dump"),
    "Ask what runs where": ("support", "doctor", "history"),
    "Set up and learn": ("init", "server", "explain"),
}
_COMMANDS = [name for names in _JOBS.values() for name in names]


class _LazyGroup(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"bccheck.cli.{_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in _JOBS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(job):
                formatter.write_dl([(n, c.get_short_help_str(80)) for n, c in commands if c])


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bccheck", message="%(prog)s %(version)s")
def bccheck() -> None:
    """Find breaking changes in PyTorch-style operator schemas, with no build and no PyTorch.

    Exit codes: 0 compatible, 1 breaking, 2 bad usage or input, 3 a bug in bccheck.
    """


def _cache_directory() -> str | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    directory = os.path.join(home or os.path.expanduser("~/.cache"), "bccheck")
    return directory if os.path.isabs(directory) else None


def run(arguments: Sequence[str] | None = None) -> int:
    cache = _cache_directory()
    cache_files.keep_in(cache)
    try:
        code = bccheck.main(arguments, prog_name="bccheck", standalone_mode=False, obj=cache)
        cache_files.save_pending()
        return int(code or 0)
    except click.UsageError as error:
        error.show()
        return BAD_INPUT
    except BccheckError as error:
        output.say("error", str(error))
        return BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        output.say("error", "interrupted")
        return INTERRUPTED
    except MemoryError:
        pass  # Reported below, when the frames that hold the memory are gone.
    except OSError as error:
        output.say("error", f"{error.filename or 'the system'}: {error.strerror or error}")
        return BAD_INPUT
    except Exception:
        import traceback

        traceback.print_exc()
        output.say("error", "this is a bug in bccheck; please report it with the lines above")
        return BUG
    output.say("error", "out of memory while reading or comparing the inputs")
    return BAD_INPUT
