import pytest

from bccheck.model.facts import ClassName, Declaration, Site, Unknown, UnknownPart
from bccheck.model.location import Location
from tests.readers.cpp.reading import block, declared, read

SELF = "__torch__.torch.classes.d.Box _0"
BOX = (
    "namespace n { using B = bool; struct C { B get(); void set(B b); void put(IValue v); B flag;"
    "static tuple<B> make(B b); }; using Self = intrusive_ptr<C>; using Alias = C;"
    'auto name = "named";'
)
ARGS = "its `torch::arg`s are computed, or do not match its function"
NOT_FOUND = "the prototype of `g` is not found"


def registered(calls):
    return read(f'{BOX} auto c = torch::class_<Alias>("d", "Box")\n{calls}; }}')


def methods(calls):
    reading = registered(calls)
    assert reading.unknowns == ()
    return [each.text.replace(SELF, "@") for each in reading.declarations]


def test_all_that_is_known_of_a_class():
    reading = registered('#if A\n.def("get", &C::get)\n#endif\n.def_static("make", &C::make)')
    assert reading.classes == (ClassName("C", "d.Box"),)
    assert reading.declarations == (
        Declaration(f"get({SELF}) -> bool _0", "ops.cpp", 3, Site("ops.cpp", "if A", "A")),
        Declaration(
            "make(bool _0) -> ((bool) _0)", "ops.cpp", 5, Site("ops.cpp"), static_of="d.Box"
        ),
    )
    assert reading.unknowns == reading.kernels == ()


GETTER, SETTER = "p_getter(@) -> bool _0", "p_setter(@, bool _1) -> NoneType _0"


@pytest.mark.parametrize(
    ("calls", "found"),
    [
        (".def(init<>())", ["__init__(@) -> NoneType _0"]),
        (".def(init<B, Self>)", ["__init__(@, bool _1, <class.C> _2) -> NoneType _0"]),
        (".def(init<Self>())", ["__init__(@, <class.C> _1) -> NoneType _0"]),
        (".def(init([](Self s, B b) {}))", ["__init__(@, <class.C> _1, bool _2) -> NoneType _0"]),
        ('.def(init<B>(), "doc", {arg("b")})', ["__init__(@, bool b) -> NoneType _0"]),
        (".def(name, &C::set)", ["named(@, bool _1) -> NoneType _0"]),
        ('.def("f", &C::set, "doc")', ["f(@, bool _1) -> NoneType _0"]),
        ('.def("f", &C::set, "doc", {})', ["f(@, bool _1) -> NoneType _0"]),
        ('.def("f", &C::set, "doc", {arg(name)})', ["f(@, bool named) -> NoneType _0"]),
        ('.def("f", [](Self s, B b) { return b; })', ["f(@, bool _1) -> bool _0"]),
        ('.def("f", (B (C::*)(Self)) &C::g)', ["f(@, <class.C> _1) -> bool _0"]),
        ('.def("f", [](B b) {})', ["f(@, bool _1) -> NoneType _0"]),
        ('.def("f", [] {})', ["f(@) -> NoneType _0"]),
        ('.def_property("p", &C::get)', [GETTER]),
        ('.def_property("p", &C::get, std::string("doc"))', [GETTER]),
        ('.def_property("p", &C::get, &C::set, "doc")', [GETTER, SETTER]),
        ('.def_property("p", &C::get, [](Self s, B b) { f("a"); })', [GETTER, SETTER]),
        ('.def_readonly("p", &C::flag)', [GETTER]),
        ('.def_readwrite("p", &C::flag)', [GETTER, SETTER]),
        (".def_pickle([](Self s) -> B {}, [](B b) -> Self {})",
         ["__getstate__(@) -> bool _0", "__setstate__(@, bool _1) -> NoneType _0"]),
        (".def_pickle(&C::get, [](Self s) {})",
         ["__getstate__(@) -> bool _0", "__setstate__(@, <class.C> _1) -> NoneType _0"]),
        ('.other("f", &C::get).def_pickle(g).def_static().def_static(init<>())', []),
    ],
)  # fmt: skip
def test_the_methods_of_each_call(calls, found):
    assert methods(calls) == found


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("true", "True"),
        ("false", "False"),
        ("-1'000LL", "-1000"),
        ("2u", "2"),
        ("-1.5e-3", "-1.5e-3"),
        ("1E+3", "1E+3"),
        ('"aX" "b"', '"aXb"'),
        ('std::string("a")', '"a"'),
        ("c10::nullopt", "None"),
        ("optional<B>{}", "None"),
        ("IValue()", "None"),
        ("IValue(1)", "1"),
        ("int64_t{1}", "1"),
        ("static_cast<long>(1)", "1"),
        ("c10::List<long>()", "[]"),
        ("std::vector<long>{1, 2}", "[1, 2]"),
        ("vector<B>({true})", "[True]"),
    ],
)
def test_a_default_is_printed_by_its_value(written, printed):
    calls = f'.def("f", &C::put, "", {{torch::arg("v") = {written}}})'
    assert methods(calls) == [f"f(@, Any v={printed}) -> NoneType _0"]


@pytest.mark.parametrize(
    "written",
    [
        "kDefault",
        "-x",
        "g(1)",
        '"a"+b',
        '"a\'"',
        '"\\n"',
        "string()",
        "optional<long>(1)",
        "static_cast<double>(1)",
        "vector<long>(2)",
        "vector<long>{1, x}",
        'vector<string>{"a"}',
    ],
)
def test_any_other_default_is_an_unknown_part(written):
    (found,) = registered(f'.def("f", &C::put, "", {{arg("v") = {written}}})').declarations
    assert found.text == f'f({SELF}, Any v="<computed>") -> NoneType _0'
    assert found.unknown_parts == (UnknownPart("the default of `v` is computed", written),)


def test_a_field_that_is_not_found_is_an_unknown_part():
    found = registered('.def_readwrite("p", &C::other)').declarations
    assert [[part.source for part in each.unknown_parts] for each in found] == [["&C::other"]] * 2


@pytest.mark.parametrize(
    ("call", "arguments", "method", "reason"),
    [
        ("def", '"f", g', "f", NOT_FOUND),
        ("def", "init(g)", "__init__", NOT_FOUND),
        ("def_static", '"f", g', "f", NOT_FOUND),
        ("def", "other, g", "", "the name of a method is computed"),
        ("_def_unboxed", '"f", g', "f", "its schema is made at run time"),
        ("def", '"f", &C::get, "doc", {arg("a")}', "f", ARGS),
        ("def", '"f", &C::set, "doc", {arg(other)=1}', "f", ARGS),
        ("def", '"f", &C::set, "doc", {argument}', "f", ARGS),
        ("def", '"f", &C::set, "doc", {arg("a=b"+c)}', "f", "its schema is computed"),
    ],
)
def test_a_method_that_cannot_be_told(call, arguments, method, reason):
    reading = registered(f".{call}({arguments})")
    op, owner = (f"Box.{method}", "d.Box") if method else ("", "")
    assert reading.declarations == ()
    assert reading.unknowns == (
        Unknown(Location("ops.cpp", 2), reason, op, "ops.cpp", arguments, owner=owner),
    )


@pytest.mark.parametrize(
    ("source", "owner", "placeholder"),
    [
        ('torch::class_<C> c("d", "Box", "a doc"); c@;', "d.Box", ""),
        ('class_<C> c{"d", "Box"}; x.c; c@;', "d.Box", ""),
        ('auto ns = "d"; torch::class_<C>(ns, "Box")@;', "d.Box", ""),
        ('auto ns = "d"; jit::class_<C>(ns, "Box")@;', "d.Box", ""),
        ('auto c = ::torch::selective_class_<C>("d", "Box"); c@;', "d.Box", ""),
        ('using ::torch::jit::class_; auto ns = "d"; class_<C> c(ns, "Box"); c@;', "d.Box", ""),
        (block('m.class_<C>("Box", "doc")@;'), "d.Box", ""),
        ('void add(Library& m) { m.class_<C>("Box")@; }', "add.Box", "add"),
        ('void add(Library* m) { auto c = m->class_<C>("Box"); c@; }', "add.Box", "add"),
        ('m.class_<C>("Box")@;', "library.Box", ""),
    ],
)
def test_ways_to_register_a_class(source, owner, placeholder):
    reading = read(source.replace("@", '.def("f", [] {})'))
    assert (reading.classes, reading.unknowns) == ((ClassName("C", owner),), ())
    assert [(each.text, each.placeholder_namespace) for each in reading.declarations] == [
        (f"f(__torch__.torch.classes.{owner} _0) -> NoneType _0", placeholder)
    ]


def test_a_variable_that_is_given_another_class_starts_anew():
    source = 'auto c = class_<C>("d", "{0}"); c.def("{0}", [] {{}});'
    assert declared(source.format("a") + source.format("b")) == [
        f"{name}(__torch__.torch.classes.d.{name} _0) -> NoneType _0" for name in "ab"
    ]


@pytest.mark.parametrize(
    "source",
    [
        'py::class_<C>(m, "Box");',
        'using torch::class_; py::class_<C>(m, "Box");',
        'class_<C>(m, "Box");',
        'class_<C>("Box");',
        'class_<C>(, "Box");',
        'class_<C>["d", "Box"];',
        'class_("d", "Box");',
        'torch::class_<>("d", "Box");',
        "torch::class_<C>& c = other;",
        "torch::class_<C> make(A a, B b) { x; }",
        block('m.class_<C>("Box");', macro="TORCH_LIBRARY_IMPL(d, CPU, m)"),
    ],
)
def test_what_registers_no_class(source):
    reading = read(source)
    assert (reading.classes, reading.unknowns) == ((), ())


@pytest.mark.parametrize("arguments", ['"d", name', 'name, "Box"', '"d"'])
def test_a_class_whose_name_is_computed(arguments):
    reason, source = "the name of a custom class is computed", f"class_<C>({arguments}).x()"
    assert read(f"\ntorch::{source};").unknowns == (
        Unknown(Location("ops.cpp", 2), reason, "", "ops.cpp", source),
    )
