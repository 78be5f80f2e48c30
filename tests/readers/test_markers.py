"""A form that a reader knows but the markers lack would pass unread."""

import pytest

from bccheck.readers import markers
from bccheck.readers.python import torch_api

# Making a library registers nothing yet, and its methods are called by other names.
REGISTERING = sorted(
    name for name in torch_api.NAMES if "library" not in name.lower() and name != "infer_schema"
)


@pytest.mark.parametrize("name", REGISTERING)
def test_each_registering_function_is_searched_for(name):
    call = f"torch.library.{name}(name)"
    assert markers.may_declare(call, "python") or markers.may_register(call, "python")
    assert markers.REGISTERING_CALL.search(call)


@pytest.mark.parametrize("language", markers.LANGUAGES)
def test_each_language_has_a_suffix_and_a_marker(language):
    assert language in markers._SUFFIXES.values()
    assert language in markers._DECLARING | markers._REGISTERING | markers._NAMING
