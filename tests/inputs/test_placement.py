import pytest

from bccheck.inputs.placement import Placement
from bccheck.model.facts import Declaration, Site, Unknown
from bccheck.model.location import Location


@pytest.mark.parametrize(
    ("placement", "path", "shown", "shared"),
    [
        (Placement("", "."), "a/ops.py", "a/ops.py", "a/ops.py"),
        (Placement("", "../old"), "a/ops.py", "../old/a/ops.py", "a/ops.py"),
        (Placement("src", "src"), "src/ops.py", "src/ops.py", "ops.py"),
        (Placement("src", "."), "src/a/ops.py", "a/ops.py", "a/ops.py"),
        (Placement("src", "new/src/"), "src2/ops.py", "new/src2/ops.py", "../src2/ops.py"),
        (Placement("a/b/c", "c"), "a/ops.py", "../ops.py", "../../ops.py"),
        (Placement("a/ops.py", "./ops.py", True), "a/ops.py", "ops.py", ""),
        (Placement("a/ops.py", "ops.py", True), "a/util.py", "util.py", "util.py"),
        (Placement("ops.cpp", "new/ops.cpp", True), "ops.h", "new/ops.h", "ops.h"),
        (Placement("ops.cpp", "<stdin>", True), "ops.cpp", "<stdin>", ""),
    ],
)
def test_a_path_as_it_is_shown_and_as_both_sides_have_it(placement, path, shown, shared):
    assert (placement.shown(path), placement.shared(path)) == (shown, shared)
    assert placement.unshown(shown) == placement.in_tree(shared) == path

    found = Declaration("d::f() -> ()", path, 3, Site(path, "#if A"), through=((path, "add()"),))
    placed = Declaration("d::f() -> ()", shown, 3, Site(shared, "#if A"))
    assert placement.declaration(found) == placed._replace(through=((shared, "add()"),))

    unknown = placement.unknown(Unknown(Location(path, 3).spanning(5, 3, 9), "why", "", path))
    assert unknown == Unknown(Location(shown, 3), "why", "", shared)
    assert (unknown.location.column, unknown.location.end_column) == (5, 9)


def test_a_line_of_a_dump_stays_where_it_is():
    line = Declaration("d::f() -> ()", "a.txt", 1)
    assert Placement("src", "new/src").declaration(line) == line
