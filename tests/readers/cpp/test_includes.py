import pytest

from bccheck.readers.cpp.preprocessor import Unit
from bccheck.readers.project import SourceFile
from tests.readers.cpp.reading import (
    TOO_LARGE,
    Files,
    block,
    builds,
    declared,
    preprocessed,
    read,
    spaced,
)

REGISTERS = "#define OP(s) m.def(s)"


def included(source, headers, path="ops.cpp"):
    return [header.file.path for header in preprocessed(source, headers, path).headers]


@pytest.mark.parametrize(
    ("name", "paths", "found"),
    [
        ("k.h", "k.h a/k.h a/b/include/k.h a/b/k.h", "a/b/k.h"),
        ("k.h", "k.h a/k.h a/b/include/k.h", "a/b/include/k.h"),
        ("k.h", "k.h a/c/k.h", "k.h"),
        ("../c/k.h", "a/c/k.h c/k.h", "a/c/k.h"),
        ("k.h", "z/k.h a/c/k.h", "a/c/k.h"),
        ("k.h", "a/c/k.h a/d/k.h", None),
        ("x/k.h", "z/x/k.h a/c/k.h a/xx/k.h", "z/x/k.h"),
        ("top/z/k.h", "z/k.h y/k.h", "z/k.h"),
        ("top/k.h", "k.h", None),
        ("k.h", "../include/k.h", "../include/k.h"),
        ("k.h", "../../../k.h", "../../../k.h"),
        ("k.h", "../../../../k.h", None),
        ("k.h", "a/b/k.h.in", "a/b/k.h.in"),
        ("k.h", "a/b/k.h.in k.h", "k.h"),
        ("math.h", "z/math.h", None),
        ("math.h", "a/math.h", "a/math.h"),
        ("vector", "a/b/vector", None),
    ],
)
@pytest.mark.parametrize("form", ['#include "{}"', "# import <{}> // why"])
def test_where_a_header_is_found(form, name, paths, found):
    headers = dict.fromkeys(paths.split(), "")
    assert included(form.format(name), headers, "a/b/ops.cpp") == ([found] if found else [])


def test_a_file_that_is_named_from_the_root_finds_its_headers():
    assert included('#include "k.h"', {"z/k.h": "", "a/c/k.h": ""}, "/a/ops.cpp") == ["a/c/k.h"]


@pytest.mark.parametrize(
    ("name", "headers", "found"),
    [
        ("acme/x/k.h", {"cmake/k.h": REGISTERS}, ["cmake/k.h"]),
        ("acme/k.h", {"cmake/k.h": "#define A 1\n#if LIBRARY\n#endif"}, []),
        ("acme/k.h", {"cmake/k.h": REGISTERS, "other/k.h": REGISTERS}, []),
        ("ATen/x/k.h", {"cmake/k.h": REGISTERS}, []),
        ("math.h", {"cmake/math.h": REGISTERS}, []),
    ],
)
def test_a_header_that_the_build_copies_is_taken_only_if_it_registers(name, headers, found):
    assert included(f"#include <{name}>", headers) == found


def test_a_header_that_is_too_large_is_passed_over():
    assert included('#include "k.h"', {"k.h": TOO_LARGE}) == []


def test_files_of_one_project_each_find_their_own_headers():
    headers = {"a/x/k.h": '#include "j.h"', "a/y/k.h": '#include "j.h"', "a/x/j.h": "", "j.h": ""}
    project = Files(headers)
    units = (Unit(SourceFile(f"a/{at}/o.cpp", '#include "k.h"'), {}, project) for at in "xy")
    assert [[header.file.path for header in unit.headers] for unit in units] == [
        ["a/x/j.h", "a/x/k.h"],
        ["j.h", "a/y/k.h"],
    ]


@pytest.mark.parametrize(
    ("source", "times"),
    [
        ("@\n@", 1),
        ("@\n#if A\n@\n#endif", 1),
        ("#if A\n@\n@\n#endif", 1),
        ("#if A\n@\n#else\n@\n#endif", 2),
        ("#if A\n@\n#else\n#if B\n@\n#endif\n#endif", 2),
    ],
)
def test_a_header_is_included_once_in_each_build(source, times):
    headers = {"k.h": '#include "k.h"\n#include "ops.cpp"', "ops.cpp": ""}
    assert included(source.replace("@", '#include "k.h"'), headers) == ["k.h"] * times


def test_a_header_includes_only_what_some_build_does():
    text = '#include "none.h"\n#if 0\n#include "a.h"\n#else\n#include "b.h"\n#endif'
    assert included('#include "k.h"', {"k.h": text, "a.h": "", "b.h": ""}) == ["b.h", "k.h"]


@pytest.mark.parametrize(
    "header",
    ["#endif", "#else", "#if 0", "#ifdef B\n#ifndef C\n#if 0\n#endif", "#if B\n#endif\n#endif"],
)
def test_a_header_leaves_the_ifs_of_its_includer_alone(header):
    unit = preprocessed('#if A\n#include "k.h"\nx\n#endif', {"k.h": header})
    assert [arm.label for arm in unit.tokens[-1].branch] == ["if A"]


@pytest.mark.parametrize(
    ("header", "live"),
    [
        ("a\n#define B\nb\n#if 0\nc\n#else\nd\n#endif\ne", "a b d e"),
        ("#if ON\na\n#if X\nb\n#endif\nc\n#else\nd\n#endif", "a b c"),
        ("#pragma once\na\n#if 0\nb", "a"),
        ("#ifndef ON\n#define ON\na\n#endif", "a"),
    ],
)
def test_the_code_of_a_header_that_some_build_has(header, live):
    (found,) = preprocessed('#define ON 1\n#include "k.h"', {"k.h": header}).headers
    assert spaced(found.tokens()) == live


def test_the_code_of_a_header_knows_its_arms():
    text = "a\n#if X\nb\n#if Y\nc\n#else\nd\n#endif\n#elif Z\ne\n#else\nf\n#endif\ng"
    one, other = preprocessed('#include "a.h"\n#include "b.h"', {"a.h": text, "b.h": text}).headers
    tokens = one.tokens()
    numbers = [[arm.number for arm in token.branch] for token in tokens]
    assert numbers == [[], [0], [0, 0], [0, 1], [1], [2], []]
    assert {arm.condition for token in tokens for arm in token.branch} == {True}
    groups = {arm.group for token in tokens + other.tokens() for arm in token.branch}
    assert len(groups) == 4
    assert max(groups) < 0  # The file's own are counted up from 0.


def test_a_headers_macros_are_not_the_files_own():
    source = '#define OWN 1\nLibrary A\n#include "k.h"\nA'
    assert builds(source, {"k.h": "#define A 2"}) == ["Library A k.h 2"]
    assert preprocessed(source, {"k.h": "#define A 2"}).own_macros == {"OWN"}


def test_a_list_of_calls_of_the_files_macro_is_read_in_its_place():
    listed = 'OP("a() -> ()");\n#ifdef X\n#include "k.h"\nOP(B);\n#endif'
    headers = {"list.inc": listed, "k.h": '#define B "b() -> ()"\nOP("never() -> ()");'}
    reading = read(block('#include "list.inc"', REGISTERS), headers)
    assert [(each.text, each.line, each.site.branch) for each in reading.declarations] == [
        ("d::a() -> ()", 3, ""),
        ("d::b() -> ()", 3, "ifdef X"),
    ]
    assert (reading.handovers, "*" in reading.looked_up) == ((), True)


@pytest.mark.parametrize(
    ("macro", "listed", "sought"),
    [
        (REGISTERS, "x", {"=OP"}),
        (REGISTERS, 'OP("a() -> ()"); m.def ("b() -> ()");', {"*"}),
        ("#define OP(s) print(s)", 'OP("a() -> ()");', set()),
        (f"{REGISTERS}\n#undef OP", 'OP("a() -> ()");', set()),
    ],
)
def test_any_other_header_is_left_to_be_read_by_itself(macro, listed, sought):
    source, headers = f'{macro}\n#include "list.inc"', {"list.inc": listed}
    unit = preprocessed(source, headers)
    assert (spaced(unit.tokens), unit.looked_up - {"OP"}) == ("list.inc", sought)
    assert declared(source, headers) == []


def test_a_reading_notes_what_it_sought_in_headers():
    source = block('m.def(MACRO); m.def(constant); m.def("f", &function);', "#if TESTED\n#endif")
    assert {"TESTED", "MACRO", "=constant", "function"} <= read(source).looked_up
