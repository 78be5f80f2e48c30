import pytest

from bccheck.readers.options import BuildMacro, Converter, SourceOptions, Wrapper


@pytest.mark.parametrize("kind", [Wrapper, Converter])
def test_a_function_goes_by_its_last_name(kind):
    assert (kind("a.b.c").function, kind("c").function) == ("c", "c")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("rocm/a.cpp", "folder"),
        ("top/rocm/deep/a.cpp", "folder"),
        ("rocm/a.hip", "file"),
        ("no_rocm/a.cpp", "all"),
        ("rocm2/a.cpp", "all"),
    ],
)
def test_the_last_macro_that_applies_to_a_path_holds(path, value):
    scopes = {"all": "", "folder": "rocm", "file": "*.hip"}
    macros = {value: BuildMacro("A", value, scope) for value, scope in scopes.items()}
    assert SourceOptions(tuple(macros.values())).macros_for(path) == {"A": macros[value]}


def test_options_take_only_what_they_leave_open_from_others():
    own = SourceOptions((BuildMacro("A", "1"),), (Wrapper("a.f"),), ("x",), ("b", "a"))
    macros = BuildMacro("A", "2"), BuildMacro("A", "3", "src"), BuildMacro("B", "4")
    other = SourceOptions(macros, (Wrapper("b.f"), Wrapper("g")), ("y",), ("c", "a"))
    assert own.completed_by(other) == SourceOptions(
        (BuildMacro("A", "3", "src", True), BuildMacro("B", "4", "", True), BuildMacro("A", "1")),
        (Wrapper("a.f"), Wrapper("g")),
        ("x",),
        ("b", "a", "c"),
    )
