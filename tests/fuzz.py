"""Fuzzes one target with atheris: python -m tests.fuzz TARGET SECONDS"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bccheck"]):
    import bccheck.index.autogen
    import bccheck.readers.cpp.editing
    import bccheck.readers.cpp.reader
    import bccheck.readers.models.executorch
    import bccheck.readers.python.reader  # noqa: F401 (a lazy import would not be instrumented)
    from tests import fuzz_targets


def main(name, seconds):
    target = getattr(fuzz_targets, name)
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(fuzz_targets.TARGETS[target]):
            Path(corpus, str(number)).write_text(seed, "latin-1")
        options = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=3000", "-verbosity=0"]
        atheris.Setup([sys.argv[0], corpus, *options], partial(fuzz_targets.feed, target))
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
