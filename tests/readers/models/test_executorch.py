"""ExecuTorch programs, and the FlatBuffers that they are written in."""

import struct

import pytest

from bccheck.common import limits
from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from tests.helpers import uses_in_model, write
from tests.readers.models.building import Tag, flatbuffer, read, refusal

TOP = Location("m.pt", 1)
INT, TENSOR = Value("int"), Value("Tensor")
DAMAGED = "it is damaged or cut off"


def kernel_call(operator, *values):
    return {0: Tag(1), 1: {0: operator, 1: list(values)}}


def plan(*instructions, operators=("zoo::blend.out",), tags=(5, 2), delegates=()):
    """By default, value 0 is a tensor and value 1 an integer."""
    return {
        2: [{0: Tag(tag)} for tag in tags],
        5: [{2: list(instructions)}],
        6: [dict(enumerate(operator.split("."))) for operator in operators],
        7: [{0: backend} for backend in delegates],
    }


def program(*plans):
    return flatbuffer({1: list(plans)}, b"ET12")


def with_header(mark, length, *sizes):
    """A program of 512 bytes. Its offsets are relative, but for the root's."""
    plain = program(plan())
    root = struct.pack("<I", int.from_bytes(plain[:4], "little") + 32)
    header = struct.pack("<4sIQQQ", mark, length, *sizes)
    return (root + plain[4:8] + header + plain[8:]).ljust(512, b"\0")


def test_each_distinct_call_is_a_use_without_its_result():
    move = {0: Tag(3), 1: {0: 0}}
    first = plan(kernel_call(0, 0, 1, 0), move, kernel_call(0, 0, 1, 0), kernel_call(0, 1, 0))
    second = plan({0: Tag(1), 1: {}}, operators=["aten::relu", "aten::unused"])
    assert read(program(first, second)) == (
        [
            Use("zoo", "blend", "out", Role.EXECUTORCH, TOP, Call((TENSOR, INT), {})),
            Use("zoo", "blend", "out", Role.EXECUTORCH, TOP, Call((INT,), {})),
            Use("aten", "relu", "", Role.EXECUTORCH, TOP, Call((), {})),
        ],
        [],
        [],
    )


def test_the_kinds_of_values():
    (use,) = read(program(plan(kernel_call(0, *range(13), 0), tags=range(13)))).uses
    scalars = [INT, Value("bool"), Value("float"), TENSOR, Value("str")]
    items = [(INT,), (Value("float"),), (Value("bool"),), (TENSOR,), (TENSOR, NOTHING)]
    lists = [Value("list", each) for each in items]
    assert use.call.positional == (UNSEEN, NOTHING, *scalars, *lists, UNSEEN)


def test_a_value_without_a_tag_is_unseen():
    (use,) = read(program(plan(kernel_call(0, 0, 0)) | {2: [{}]})).uses
    assert use.call.positional == (UNSEEN,)


def test_executorchs_own_operators_are_tentative():
    operators = ["executorch_prim::add.Scalar", "dim_order_ops::copy.out"]
    model = read(program(plan(kernel_call(0, 1, 1), kernel_call(1, 1, 1), operators=operators)))
    assert [(use.op, use.call, use.is_tentative) for use in model.uses] == [
        (operators[0], None, True),
        (operators[1], Call((INT,), {}), True),
    ]


def test_delegates_are_counted_by_backend():
    model = read(program(plan(delegates=["Xnn", "Core"]), plan(delegates=["Xnn"])))
    assert model.warnings == [
        "not checked, as delegates hide their operators: 1 part of m.pt for Core",
        "not checked, as delegates hide their operators: 2 parts of m.pt for Xnn",
    ]


@pytest.mark.parametrize(
    ("plans", "reason"),
    [
        ([], "it holds no program"),
        ([plan(kernel_call(-1))], "it is damaged"),
        ([plan(kernel_call(0, 0, -1))], "it is damaged"),
        ([plan(kernel_call(1))], DAMAGED),
        ([plan(kernel_call(0, 2))], DAMAGED),
        ([plan({0: Tag(1)})], DAMAGED),
        ([plan(operators=["relu"])], "it calls `relu`, which is no operator's name"),
    ],
)
def test_a_damaged_program_is_refused(plans, reason):
    assert refusal(program(*plans)) == reason


@pytest.mark.parametrize(
    ("header", "is_whole"),
    [
        # The header's mark and length, the program's size, and the segments' start and size.
        ((b"eh00", 32, 512, 0, 0), True),
        ((b"eh00", 32, 513, 0, 0), False),
        ((b"eh00", 32, 400, 500, 12), True),
        ((b"eh00", 32, 400, 500, 13), False),
        ((b"eh00", 24, 400, 512, 13), True),
        ((b"eh00", 24, 400, 513, 0), False),
        ((b"none", 32, 513, 513, 0), True),
    ],
)
def test_the_header_shows_that_weights_are_cut_off(header, is_whole):
    if is_whole:
        assert read(with_header(*header)) == ([], [], [])
    else:
        assert refusal(with_header(*header)) == "it is cut off"


def test_a_file_on_disk_is_mapped_and_so_may_have_any_size(monkeypatch):
    monkeypatch.setattr(limits, "INPUT_BYTES", 1)
    write({"m.pte": program(plan(kernel_call(0, 0, 0)))})
    assert [use.op for use in uses_in_model("m.pte")] == ["zoo::blend.out"]


def test_a_file_may_end_before_its_header_would():
    assert refusal(b"\xff\0\0\0ET12") == DAMAGED
    assert refusal(b"\xff\0\0\0ET12eh00") == DAMAGED


def test_a_name_has_at_most_1024_bytes():
    assert len(read(program(plan(delegates=["x" * 1024]))).warnings) == 1
    assert refusal(program(plan(delegates=["x" * 1025]))) == DAMAGED


def test_a_vector_may_reach_the_end_of_the_file_but_not_pass_it():
    whole = flatbuffer({1: [{7: [{0: "Xnn"}]}]}, b"ET12")
    assert read(whole.removesuffix(b"\0")).warnings[0].endswith("for Xnn")
    assert refusal(whole.removesuffix(b"n\0")) == DAMAGED


def test_tables_and_integers_count_towards_the_limit(monkeypatch):
    # The plan is visited twice. Two values, an operator, a chain and its call of 993 values follow.
    monkeypatch.setattr(limits, "MODEL_ITEMS", 1000)
    assert len(read(program(plan(kernel_call(0, *[0] * 993)))).uses) == 1
    too_long = program(plan(kernel_call(0, *[0] * 994)))
    assert refusal(too_long) == "it has more than the limit of 1,000 items"
