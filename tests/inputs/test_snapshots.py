"""What a snapshot holds beside its schemas, and which snapshots are refused."""

from contextlib import ExitStack

import pytest

from bccheck.common.errors import BccheckError
from bccheck.index.run import Index
from bccheck.inputs import snapshots
from bccheck.inputs.loader import Loader
from bccheck.model.facts import Unknown
from bccheck.model.location import Location
from bccheck.model.snapshot import Order, Question
from bccheck.readers.options import SourceOptions
from tests.helpers import library, snapshot, write

NO_TYPE = "expected a type, found `Tensr`; did you mean `Tensor`?"


def dump(*lines):
    return snapshots.of_dump("".join(f"{line}\n" for line in lines), "v1:a.txt", "a.txt")


def tree(files, **options):
    write({f"lib/{name}": text for name, text in files.items()})
    return Loader(Index, ExitStack()).load("lib", SourceOptions(**options), with_uses=True)


def refusal(check, *arguments):
    with pytest.raises(BccheckError) as raised:
        check(*arguments)
    return str(raised.value).split("\n")


def test_a_malformed_line_is_shown_with_its_column():
    found = dump("d::a() -> ()", "  d::b(Tensr x) -> ()", "d::c(")
    assert (found.name, found.declarations[1].location) == ("v1:a.txt", ("a.txt", 2))
    assert found.malformed[0][:2] == (found.declarations[1], NO_TYPE)
    shown = [f"v1:a.txt:2:8: {NO_TYPE}", "  | d::b(Tensr x) -> ()", "  |      ^"]
    more = "1 more do not parse; `bccheck lint` lists them"
    assert refusal(snapshots.require_well_formed, found) == [*shown, more]
    alone = found._replace(malformed=found.malformed[:1])
    assert refusal(snapshots.canonical_lines, [alone]) == shown


def test_only_so_many_malformed_lines_are_kept():
    assert len(dump(*["d::c("] * 201).malformed) == 200


def test_the_first_skipped_line_is_quoted():
    warning = f"v1:a.txt: skipped 1 line that is not a schema, first line 2: {'x' * 60}"
    assert dump("d::a() -> ()", " " + "x" * 61).warnings == (warning,)


def test_a_sorted_dump_has_lost_the_order_of_its_overloads():
    lines = [f"d::f.o{number:02}() -> ()" for number in range(20)]
    orders = [dump(*each).order for each in (lines, lines[:19], lines[::-1])]
    assert orders == [Order.LOST, Order.DOUBTFUL, Order.KEPT]


@pytest.mark.parametrize(
    ("old", "new", "texts"),
    [
        (
            "f() -> ()",
            "\n f(int x,\n   int y) -> ()\n",
            ["_::f() -> ()", "_::f(int x, int y) -> ()"],
        ),
        ("a::f() -> ()", "f() -> ()", ["a::f() -> ()"] * 2),
        ("f() -> ()", "b::f() -> ()", ["b::f() -> ()"] * 2),
        ("a::f() -> ()", "b::f() -> ()", ["a::f() -> ()", "b::f() -> ()"]),
    ],
)
def test_two_schemas_share_a_namespace(old, new, texts):
    found = [(side.name, *side.declarations[0][:3]) for side in snapshots.of_schemas(old, new)]
    assert found == [("old", texts[0], "old", 1), ("new", texts[1], "new", 1)]


def test_a_malformed_schema_is_named_by_its_side():
    shown = [f"the new schema: {NO_TYPE}", "  | d::f(Tensr x) -> ()", "  |      ^"]
    assert refusal(snapshots.of_schemas, "d::f() -> ()", "f(Tensr x) -> ()") == shown


@pytest.mark.parametrize(
    ("call", "place"),
    [
        ('m.def("f(Tensr x) -> ()");', "2:10"),
        ('m.def("f(int a, "\n  "int b, Tensr x) -> ()");', "3:11"),
        ('m.def("f(int a, int b, "\n  "Tensr x) -> ()");', "3:4"),
    ],
)
def test_a_malformed_schema_in_source_is_placed_at_its_fault(call, place):
    found = tree({"a.cpp": f"TORCH_LIBRARY(d, m) {{\n{call}\n}}"})
    ((declaration, problem, message),) = found.malformed
    assert (found.declarations, found.unknowns, problem) == ([], [], NO_TYPE)
    first, quoted, _ = message.split("\n")
    assert (first, quoted) == (f"lib/a.cpp:{place}: {NO_TYPE}", f"  | {declaration.text}")


def test_what_a_partial_schema_lacks_is_an_unknown_too():
    found = tree({"a.cpp": 'void add(torch::Library& m) {\n  m.def("f() -> ()");\n}'})
    reason = "its namespace is not known, so `add` stands in for it"
    unknown = Unknown(Location("lib/a.cpp", 2), reason, "add::f", "a.cpp", "add", is_partial=True)
    assert (found.unknowns, snapshots.canonical_lines([found])) == ([unknown], [])


def test_the_facts_of_a_tree_are_in_the_terms_of_its_input():
    found = tree(
        {
            "a.cpp": '#include "a.h"\nTORCH_LIBRARY(NS, m) { m.def("f() -> ()"); }',
            "a.h": "#define NS d\n",
            "b.py": 'import torch\ntorch.ops.d.f()\nKNOWN = {"aten::relu": 1}\n',
            "c.py": "import torch\ntorch.ops.other.g()\n",
            "tests/d.cpp": library("g() -> ()"),
        },
        reads_names=True,
    )
    assert found.declaring_files == {"a.cpp", "a.h"}
    assert found.libraries == [("d", ("lib/a.cpp", 2))]
    assert (set(found.skipped_files), sum(found.skipped.values())) == ({"tests/d.cpp"}, 1)
    assert found.text_of("lib/a.h") == "#define NS d\n"
    assert found.own_packets() == {("d", "")}
    assert {"lib/a.h", "lib/tests/d.cpp"} < set(found.tree.files())
    assert found.tree.naming("KNOWN") == ["lib/b.py"]
    assert [(use.op, use.location) for use in found.tree.names()] == [
        ("aten::relu", ("lib/b.py", 3))
    ]
    question = Question(set(), {"c.py"}, {("other", "")})
    assert [use.location for use in found.tree.uses(question).uses] == [("lib/c.py", 2)]


def test_twins_in_source_count_once_however_they_are_spelled():
    twins = snapshot(["d::f(int x) -> ()", "d::f(int  x) -> ()", "d::f() -> ()", "d::g() -> ()"])
    assert (snapshots.size_of(twins), snapshots.size_of(twins._replace(is_source=True))) == (4, 3)


def test_a_dump_of_the_old_printer_stays_one():
    found = snapshot(["d::g() -> (int)", "d::f( ) -> int"])
    assert snapshots.canonical_lines([found, found]) == ["d::f() -> int", "d::g() -> int"]
    old = found._replace(has_old_printer=True)
    assert snapshots.canonical_lines([old]) == ["d::f() -> (int)", "d::g() -> (int)"]


def test_an_input_with_no_schemas_is_refused_with_what_was_met():
    unknowns = [Unknown(Location("a.py", line), "why") for line in range(1, 7)]
    empty = snapshot([])._replace(
        warnings=("a warning",), skipped={"vendored": 1, "test": 1200}, unknowns=unknowns
    )
    assert refusal(snapshots.require_schemas, empty) == [
        "test: holds no schemas",
        "  a warning",
        "  skipped 1,201 paths (1,200 test, 1 vendored)",
        *(f"  a.py:{line}: why" for line in range(1, 6)),
    ]
    only_malformed = empty._replace(malformed=dump("d::c(").malformed)
    assert snapshots.require_schemas(only_malformed) is only_malformed


@pytest.mark.parametrize(
    ("namespace", "hint"), [("acne", "; did you mean `acme`?"), ("zz", "; there are acme, demo")]
)
def test_a_namespace_that_neither_side_has_is_refused(namespace, hint):
    sides = [snapshot(["demo::f() -> ()", "g() -> ()"]), snapshot("acme::f() -> ()")]
    message = f"--namespace {namespace}: no schemas are in that namespace{hint}"
    assert refusal(snapshots.require_namespaces, ["acme", "demo", namespace], sides) == [message]


def test_only_cpp_files_get_a_new_version_when_a_library_is_handed_elsewhere():
    files = {
        "kernels.cpp": 'void add(torch::Library& m) { m.impl("f", &f); }',
        "calls.py": "import torch\ntorch.ops.d.f()\n",
    }

    def versions(giver):
        found = tree(files | {"giver.cpp": giver}).tree.versions()
        return [found[path] for path in files]

    giver = 'TORCH_LIBRARY(d, m) { m.def("f() -> ()"); add(m); }'
    first, moved, other = map(versions, [giver, f"\n{giver}", giver.replace("(d", "(e")])
    assert first == moved
    assert first[0] != other[0] and first[1] == other[1]


def test_a_computed_part_that_spoils_a_schema_makes_it_an_unknown():
    found = tree(
        {"a.py": 'import torch\ntorch.library.define("d::f", f"(Tensr x, {kind} y) -> ()")'}
    )
    assert (found.declarations, found.malformed) == ([], [])
    source = "d::f(Tensr x, <kind> y) -> () with kind"
    assert found.unknowns == [
        Unknown(("lib/a.py", 2), "its schema is computed", "d::f", "a.py", source)
    ]
