import subprocess

import pytest


@pytest.fixture
def commands(monkeypatch):
    """The arguments of each command that git is started with, from now on."""
    started, start = [], subprocess.Popen.__init__

    def recording(self, command, *more, **options):
        started.append([word for word in command[1:] if word != "--no-optional-locks"])
        start(self, command, *more, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", recording)
    return started
