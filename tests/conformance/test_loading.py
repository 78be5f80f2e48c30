"""`doctor` on this very environment, against the dynamic loader."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import bccheck


def test_a_library_is_said_to_fail_if_the_loader_refuses_it(tally):
    site = Path(sysconfig.get_path("purelib"))
    packages = {package.name: package for package in bccheck.doctor(site).packages}
    for name in "torchao", "executorch":
        failing = {each.location.path for each in packages[name].problems}
        for path in sorted(site.glob(f"{name}/**/*.so"))[:3]:
            load = [sys.executable, "-c", f"import ctypes, torch; ctypes.CDLL({str(path)!r})"]
            said = subprocess.run(load, capture_output=True, text=True).stderr
            assert (str(path) in failing) == ("OSError" in said), (path, said)
            tally["compiled libraries"] += 1
    assert [packages[name].loads for name in ("torchao", "executorch")] == [False, True]
