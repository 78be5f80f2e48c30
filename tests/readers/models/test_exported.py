"""`torch.export` graphs and AOTInductor packages."""

import json
import math

import pytest

from bccheck.model.facts import Requirement, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from tests.readers.models.building import read, refusal

TOP = Location("m.pt", 1)
GRAPH = Location("m.pt/models/a.json", 1)
PROXY = Location("m.pt/data/aotinductor/a/a.json", 1)
TENSOR = {"as_tensor": {"name": "t"}}
PROBE = {"as_custom_obj": {"class_fqn": "__torch__.torch.classes.acme.Probe"}}
BLEND = "torch.ops.zoo.blend.default"
HIGHER_ORDER = "torch.ops.higher_order."
CALLS_BY_PROXY = "aoti_torch_proxy_executor_call_function(proxy_executor, 0);"


def node(target, **inputs):
    return {"target": target, "inputs": [{"name": n, "arg": arg} for n, arg in inputs.items()]}


def graph(*nodes):
    return {"m/models/a.json": json.dumps({"graph": {"inputs": [], "nodes": nodes}})}


def package(*nodes):
    return {"m/data/aotinductor/a/a.json": json.dumps({"nodes": [{"node": n} for n in nodes]})}


def requirements(root):
    return read({"serialized_exported_program.json": json.dumps(root)}).requirements


def test_a_call_has_its_values_by_name_and_its_number_of_results():
    inputs = [
        {"name": "x", "arg": TENSOR, "kind": 1},
        {"name": "w", "arg": {"as_int": 3}, "kind": 2},
    ]
    model = read(graph({"target": BLEND, "inputs": inputs, "outputs": [TENSOR, TENSOR]}))
    call = Call((), {"x": Value("Tensor", 0), "w": Value("int", 3)})
    use = Use("zoo", "blend", "", Role.EXPORTED, GRAPH, call, frozenset("x"), results=2)
    assert model == ([use], [Requirement("", "this layout of archive", TOP, "2.8")], [])


@pytest.mark.parametrize(
    ("item", "overload", "call"),
    [
        (node("torch.ops.zoo.blend.out"), "out", Call((), {})),
        (node(BLEND) | {"outputs": "ab"}, "", Call((), {})),
        ({"target": BLEND}, "", None),
        ({"as_operator": "torch.ops.zoo.blend.out"}, "out", None),
    ],
)
def test_what_a_node_does_not_say_is_not_known(item, overload, call):
    assert read(graph(item)).uses == [Use("zoo", "blend", overload, Role.EXPORTED, GRAPH, call)]


def test_only_operators_are_uses_and_they_keep_their_order():
    targets = ["torch.ops.a.f.x", "_operator.getitem", "torch.ops.a.g", None, "torch.ops.a.h.x"]
    assert [use.op for use in read(graph(*map(node, targets))).uses] == ["a::f.x", "a::h.x"]


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ({"as_int": 0}, Value("int", 0)),
        ({"as_bool": False}, Value("bool", False)),
        ({"as_string": "a"}, Value("str", "a")),
        ({"as_float": 2}, Value("float", 2.0)),
        ({"as_float": "Infinity"}, Value("float", math.inf)),
        (
            {"as_floats": [1, "-Infinity"]},
            Value("list", (Value("float", 1), Value("float", -math.inf))),
        ),
        ({"as_ints": [4]}, Value("list", (Value("int", 4),))),
        ({"as_bools": [True]}, Value("list", (Value("bool", True),))),
        ({"as_strings": ["a"]}, Value("list", (Value("str", "a"),))),
        ({"as_tensors": [{}, {}]}, Value("list", (Value("Tensor"), Value("Tensor")))),
        ({"as_scalar_type": 7}, Value("ScalarType", 0)),
        ({"as_layout": 7}, Value("Layout", 0)),
        ({"as_memory_format": 1}, Value("MemoryFormat", 0)),
        ({"as_none": True}, NOTHING),
        ({"as_sym_int": {"as_name": "s0"}}, UNSEEN),
        ({}, UNSEEN),
        ({"$type": "as_int", "$value": 5}, Value("int", 5)),
        ({"as_none": None, "as_int": 0, "as_float": None}, Value("int", 0)),
    ],
)
def test_the_value_of_an_argument(argument, value):
    (use,) = read(graph(node(BLEND, x=argument))).uses
    assert use.call.keywords == {"x": value}


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("x _y", "x _y"),
        ("w _x_base_index _x_size _x_stride _all_bases", "w x"),
        ("_xs_length _xs_0_base_index _xs_0_size _xs_10_base_index _all_bases", "xs"),
        ("_k_length _k_0_base_index _k_scale_base_index", "k k_scale"),
        ("_x_0_base_index", "x_0"),
    ],
)
@pytest.mark.parametrize("wrapper", ["auto_functionalized", "auto_functionalized_v2"])
def test_a_functionalized_call_has_the_operators_own_arguments(wrapper, given, names):
    inputs = {name: {"as_int": 1} for name in given.split()}
    model = read(graph(node(HIGHER_ORDER + wrapper, op={"as_operator": BLEND}, **inputs)))
    values = {name: Value("int", 1) if name in inputs else UNSEEN for name in names.split()}
    named = Use("zoo", "blend", "", Role.EXPORTED, GRAPH)
    assert (model.uses, model.warnings) == ([named._replace(call=Call((), values)), named], [])


def test_a_functionalized_call_of_what_has_no_schema_is_no_use():
    inner = {"as_operator": HIGHER_ORDER + "invoke_subgraph"}
    assert read(graph(node(HIGHER_ORDER + "auto_functionalized_v2", op=inner))).uses == []


def test_higher_order_operators_are_named_and_their_graphs_are_read():
    cond = node(HIGHER_ORDER + "cond", arm={"as_graph": {"nodes": [node(BLEND)]}})
    effect = node(
        HIGHER_ORDER + "with_effects", op={"as_operator": HIGHER_ORDER + "call_torchbind"}
    )
    model = read(graph(effect, cond, cond))
    assert [use.op for use in model.uses] == ["zoo::blend", "zoo::blend"]
    assert model.warnings == [
        "not checked, as higher-order operators have no schema: `cond`, `with_effects` in m.pt"
    ]


@pytest.mark.parametrize(
    ("archive", "target", "place"),
    [(graph, HIGHER_ORDER + "call_torchbind", GRAPH), (package, "call_torchbind", PROXY)],
)
def test_a_method_is_passed_its_object_first(archive, target, place):
    item = node(target, obj=PROBE, method={"as_string": "scan"}, n={"as_int": 2})
    call = Call((UNSEEN, Value("int", 2)), {})
    use = Use("", "scan", None, Role.SCRIPTED, place, call, owner="acme.Probe")
    assert read(archive(item)).uses == [use]


@pytest.mark.parametrize(
    ("item", "subject"),
    [
        ({"target": BLEND, "inputs": None}, "zoo::blend"),
        ({"target": BLEND, "inputs": [{"arg": {}}]}, "zoo::blend"),
        (node(BLEND, x=[]), "zoo::blend"),
        (node(BLEND, x={"as_float": "much"}), "zoo::blend"),
        (node(BLEND, x={"as_float": 10**400}), "zoo::blend"),
        (node(HIGHER_ORDER + "call_torchbind", obj=PROBE), "a method call"),
        (node(HIGHER_ORDER + "call_torchbind", obj=TENSOR, method=TENSOR), "a method call"),
        (node(HIGHER_ORDER + "auto_functionalized"), "a functionalized call"),
        (
            {
                "target": HIGHER_ORDER + "auto_functionalized",
                "inputs": [{"arg": {"as_operator": BLEND}}, {"name": 1, "arg": {}}],
            },
            "a functionalized call",
        ),
    ],
)
def test_malformed_inputs_are_refused(item, subject):
    assert refusal(graph(item)) == f"the inputs of {subject} are malformed"


def test_a_graph_is_an_object():
    assert refusal({"m/models/a.json": "[]"}) == "m.pt/models/a.json is not an exported program"


@pytest.mark.parametrize(
    ("version", "major", "first", "last"),
    [
        (1, 1, "2.1", "2.1"),
        (2, 2, "2.2", "2.2"),
        ({"major": 5, "minor": 1}, 5, "2.3", "2.4"),
        ({"major": 7}, 7, "2.5", "2.5"),
        ({"major": 8}, 8, "2.6", ""),
        ({"major": 9}, 9, "", ""),
    ],
)
def test_a_loader_takes_only_its_own_major_version(version, major, first, last):
    what = f"version {major} of the export format"
    assert requirements({"schema_version": version}) == [Requirement("", what, TOP, first, last)]


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        ({"schema_version": 0}, []),
        ({"schema_version": "8"}, []),
        (
            {"guards_code": [], "nodes": [{"as_float_lists": []}, {"as_float_lists": []}]},
            [("`as_float_lists` in a graph", "2.12"), ("`guards_code` in a graph", "2.9")],
        ),
        ({"a": {"dtype": 27}, "b": {"dtype": "28"}}, []),
        (
            {"a": [{"dtype": 36}, {"dtype": 28}, {"as_scalar_type": 31}, {"dtype": 28}]},
            [
                ("dtype number 28 in a graph", "2.6"),
                ("dtype number 31 in a graph", "2.9"),
                ("dtype number 36 in a graph", ""),
            ],
        ),
    ],
)
def test_newer_fields_and_dtypes_need_a_newer_release(root, expected):
    assert requirements(root) == [Requirement("", what, TOP, first) for what, first in expected]


@pytest.mark.parametrize(
    ("major", "change", "is_ambiguous"),
    [
        (8, {}, True),
        (8, {"is_hop_single_tensor_return": None}, True),
        (8, {"is_hop_single_tensor_return": False}, False),
        (8, {"outputs": [{"as_tensors": [{}, {}]}]}, False),
        (8, {"outputs": [TENSOR]}, False),
        (8, {"target": BLEND}, False),
        (7, {}, False),
    ],
)
def test_a_list_of_one_tensor_from_cond_was_ambiguous(major, change, is_ambiguous):
    cond = {"target": HIGHER_ORDER + "cond", "outputs": [{"as_tensors": [{}]}]} | change
    what = "a `torch.cond` or its like that returns one tensor, as 2.6 saved it,"
    found = requirements({"schema_version": {"major": major}, "nodes": [cond]})
    assert (Requirement("", what, TOP, "2.6", "2.7") in found) == is_ambiguous


@pytest.mark.parametrize(
    ("paths", "what", "first"),
    [
        ("m/models/a.json", "archive", "2.8"),
        ("m/models/a.json m/data/weights/a_weights_config.json", "archive", "2.9"),
        ("data/aotinductor/a/a.so", "AOTInductor package", "2.6"),
        ("m/data/aotinductor/a/a.so", "AOTInductor package", "2.8"),
        ("data/data/aotinductor/a/a.so", "AOTInductor package", "2.8"),
    ],
)
def test_the_layout_of_an_archive_tells_its_release(paths, what, first):
    model = read(dict.fromkeys(paths.split(), "{}"))
    assert model == ([], [Requirement("", f"this layout of {what}", TOP, first)], [])


def test_compiled_code_calls_through_the_dispatcher_and_through_the_shim():
    called = node("zoo::blend.out", w={"as_int": 1}) | {"outputs": [TENSOR]}
    members = package({"target": "zoo::a"}, {"inputs": []}, called, node("relu")) | {
        "m/data/aotinductor/a/a.cpp": "aoti_torch_cuda_qr_v2(a); aoti_torch_cpu_mm_out(a);"
        f" aoti_torch_cpu_qr(a); aoti_torch_get_dim(a); {CALLS_BY_PROXY}",
        "m/data/aotinductor/a/a.kernel.cpp": "aoti_torch_cpu_abs(a);",
        "m/data/aotinductor/a/a.so": "aoti_torch_cpu_abs(a);",
    }
    call, source = Call((), {"w": Value("int", 1)}), Location("m.pt/data/aotinductor/a/a.cpp", 1)
    shim = Use("aten", "qr", None, Role.SHIM, source, is_mangled=True, is_tentative=True)
    assert read(members).uses == [
        Use("zoo", "blend", "out", Role.COMPILED, PROXY, call, results=1),
        Use("", "relu", "", Role.COMPILED, PROXY, Call((), {})),
        shim._replace(name="mm_out"),
        shim,
    ]


def test_every_model_of_a_package_is_read():
    members = {}
    for name in "ab":
        members[f"data/aotinductor/{name}.json"] = json.dumps(node(f"zoo::{name}"))
        members[f"data/aotinductor/{name}.cpp"] = f"aoti_torch_cpu_{name}()"
    assert [(use.op, use.location.path) for use in read(members).uses] == [
        ("zoo::a", "m.pt/data/aotinductor/a.json"),
        ("zoo::b", "m.pt/data/aotinductor/b.json"),
        ("aten::a", "m.pt/data/aotinductor/a.cpp"),
        ("aten::b", "m.pt/data/aotinductor/b.cpp"),
    ]


def test_a_package_whose_calls_cannot_be_told_is_refused():
    assert refusal(package(node("a b"))) == f"{PROXY.path} calls `a b`, which is no operator"
    members = {"data/aotinductor/a.cpp": CALLS_BY_PROXY, "data/aotinductor/b.cpp": ""}
    assert refusal(members) == "the list of the operators that it calls is missing"
