import pytest

from bccheck.model.location import Edit, Location
from bccheck.readers.editing import Patches, Source, encoding_of, parses, patch_together


def edit(start, end, text, path="a.cpp", line=1):
    return Edit(Location(path, line).spanning(start, line, end), text)


def applied(text, *edits):
    return patch_together([edits], {"a.cpp": text.encode()}).files["a.cpp"].decode()


def test_lines_end_in_any_style():
    source = Source("a.cpp", "a\r\r\nb\r\nc\rd\nef")
    assert [source.offset(line, 1) for line in range(1, 7)] == [0, 4, 7, 9, 11, 11]
    assert source.offset(5, 2) == 12


def test_the_span_of_a_location():
    source = Source("a.cpp", "ab\ncde\nf\ng")
    assert source.span(Location("a.cpp", 2).spanning(2, 3, 2)) == (4, 8)
    assert source.span(Location("a.cpp", 2)) == (3, 6)
    assert source.span(Location("a.cpp", 2).spanning(2, None, 2)) == (3, 6)
    assert source.span(Location("a.cpp", 2).spanning(2, 3, None)) == (3, 6)


def test_an_edit_between_two_offsets():
    made = Source("a.cpp", "ab\ncde\nf").edit(1, 7, "x")
    assert (made.location.path, made.start, made.end, made.text) == ("a.cpp", (1, 2), (3, 1), "x")


def test_respelling_replaces_the_first_group():
    source = Source("a.cpp", "ab ab ab")
    assert applied(source.text, *source.respelled("a(b)", "c")) == "ac ac ac"
    assert applied(source.text, *source.respelled("a(b)", "c", (2, 6))) == "ab ac ab"


@pytest.mark.parametrize(
    ("text", "index", "expected"),
    [
        ("f(A, B)", 0, "f(x, y, A, B)"),
        ("f(A, B)", 1, "f(A, x, y, B)"),
        ("f(A, B)\n", 2, "f(A, B, x, y)\n"),
        ("f(\n  A, B\n)", 0, "f(\n  x, y, A, B\n)"),
        ("f(\n  A, B\n)", 2, "f(\n  A, B, x, y\n)"),
        ("f(A,\n  B)", 0, "f(x, y, A,\n  B)"),
        ("\nf(\n A,\n\tB)", 1, "\nf(\n A,\n\tx,\n\ty,\n\tB)"),
        ("f(A,\n  B)", 2, "f(A,\n  B,\n  x,\n  y)"),
        ("f(\n A,\n B,  # b\n)", 2, "f(\n A,\n B,  # b\n x,\n y,\n)"),
        ("f(\n A,\n B // b\n)", 2, "f(\n A,\n B, // b\n x,\n y\n)"),
        ("\n A,\n B", 0, "\n x,\n y,\n A,\n B"),
    ],
)
def test_new_items_are_laid_out_as_the_others_are(text, index, expected):
    items = [(text.index(name), text.index(name) + 1) for name in "AB"]
    assert applied(text, Source("a.cpp", text).inserted(items, index, ["x", "y"])) == expected


@pytest.mark.parametrize(
    ("fixes", "text", "count"),
    [
        ([[edit(4, 5, "x")], [edit(1, 3, "y")]], "ycxe", 2),
        ([[edit(1, 3, "x")], [edit(4, 5, "y")]], "xcye", 2),
        ([[edit(1, 3, "x")], [edit(3, 4, "y")]], "xcde", 1),
        ([[edit(3, 4, "x")], [edit(1, 3, "y")]], "abxde", 1),
        ([[edit(1, 2, "x")], [edit(1, 2, "y"), edit(5, 6, "z")]], "xbcde", 1),
        ([[edit(1, 2, "x")], [edit(1, 2, "x"), edit(5, 6, "z")]], "xbcdz", 2),
        ([[edit(1, 2, "x")], [edit(1, 3, "x")]], "xbcde", 1),
        ([[edit(2, 3, "z"), edit(2, 2, "y"), edit(2, 2, "x")]], "ayxzcde", 1),
    ],
)
def test_a_fix_that_touches_an_earlier_one_waits(fixes, text, count):
    assert patch_together(fixes, {"a.cpp": b"abcde"}) == ({"a.cpp": text.encode()}, count, {})


@pytest.mark.parametrize(
    ("path", "data", "text", "reason"),
    [
        ("b.py", None, "x", "it has unstaged changes, or changed since it was read"),
        ("b.py", b"a = 1", "(", "it would no longer parse"),
        ("b.yaml", b"a: 1", "[", "it would no longer parse"),
        ("b.py", b"# coding: ascii\n", "é", "its encoding cannot hold the fix"),
        ("b.cpp", b"\xfe\xff\0a", "x", "its bytes would not be kept"),
    ],
)
def test_a_file_that_is_refused_holds_back_each_fix_that_edits_it(path, data, text, reason):
    files = {"a.cpp": b"abc"} | ({path: data} if data else {})
    fixes = [[edit(1, 2, "x"), edit(1, 1, text, path)], [edit(1, 3, "y")]]
    assert patch_together(fixes, files) == Patches({"a.cpp": b"yc"}, 1, {path: reason})


@pytest.mark.parametrize(
    ("path", "data", "line", "patched"),
    [
        ("a.cpp", b"a\nb\r\nc", 2, b"a\n#\r\nb\r\nc"),
        ("a.cpp", b"a\r\nb", 2, b"a\r\n#\r\nb"),
        ("a.cpp", b"a", 1, b"#\na"),
        ("a.py", b"a # \xff", 1, b"#\na # \xff"),
        ("a.cpp", b"\xef\xbb\xbfa", 1, b"\xef\xbb\xbf#\na"),
        ("a.cpp", "ab".encode("utf-16"), 1, "#\nab".encode("utf-16")),
    ],
)
def test_a_patch_keeps_encodings_and_line_endings(path, data, line, patched):
    assert patch_together([[edit(1, 1, "#\n", path, line)]], {path: data}).files == {path: patched}


def test_only_python_names_its_own_encoding():
    data = b"# coding: cp1252\n"
    assert (encoding_of(data, "a.py"), encoding_of(data, "a.cpp")) == ("cp1252", "utf-8")


@pytest.mark.parametrize(
    ("text", "paths"),
    [("[", ["a.cpp"]), ("- a: b", ["a.cpp", "a.yaml"]), ("[a] + b", ["a.cpp", "a.py"])],
)
def test_whether_a_text_parses(text, paths):
    assert [path for path in ("a.cpp", "a.py", "a.yaml") if parses(text, path)] == paths
