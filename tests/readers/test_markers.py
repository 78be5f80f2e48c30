"""A form that a reader knows but the markers lack would pass unread."""

import pytest

from bccheck.readers import markers
from bccheck.readers.forms import FORMS, REGISTRIES
from bccheck.readers.search_terms import IMPLEMENTS, terms_of

# Making a library or inferring a schema registers nothing yet.
REGISTERING = [form.name for form in FORMS if form.makes not in ("library", "inferred")]


@pytest.mark.parametrize("name", REGISTERING)
def test_each_registering_function_is_searched_for(name):
    if name in REGISTRIES:
        assert IMPLEMENTS in terms_of(f"{name}(torch.ops.demo.scan)", "python")[0].split()
        return
    call = f"torch.library.{name}(name)"
    assert markers.may_declare(call, "python") or markers.may_register(call, "python")
    assert any(each.search(call) for each in markers.DECLARING_CALLS + markers.REGISTERING_CALLS)


@pytest.mark.parametrize("language", markers.LANGUAGES)
def test_each_language_has_a_suffix_and_a_marker(language):
    assert language in markers._SUFFIXES.values()
    assert language in markers._DECLARING | markers._REGISTERING | markers._NAMING
