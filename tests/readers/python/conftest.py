import pytest


@pytest.fixture(autouse=True)
def isolated():
    """These tests read from memory, so they need no folder of their own."""
