"""The process that runs one command, tuned for a short life."""

import contextlib
import gc
import os
import sys
import warnings


def main() -> None:
    # A run makes many small objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(2_000_000, 50, 50)
    # `re` warns its caller of what a pattern such as `[[a]` may mean in a later Python.
    warnings.simplefilter("ignore", FutureWarning)
    try:
        from bccheck.cli import output
        from bccheck.cli.main import run

        output.use_utf8()
        code = run()
    except KeyboardInterrupt:
        code = 130
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    os._exit(code)  # Every file is closed, and freeing each object first would only take time.


if __name__ == "__main__":
    main()
