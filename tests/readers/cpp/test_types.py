import pytest

from bccheck.common import limits
from tests.readers.cpp.reading import block, declared, read


def inferred(written, before="", headers=None):
    """The schema type of a parameter, in each build."""
    source = block('m.def("f", &f);', f"{before}\nvoid f({written});")
    texts = declared(source, headers)
    return " | ".join(each.removeprefix("d::f(").removesuffix(" _0) -> ()") for each in texts)


def kernel(written, before=""):
    (use,) = read(block('m.impl("f", &f);', f"{before}\nvoid f({written});")).kernels
    return use.kernel


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("const at::Tensor& x", "Tensor"),
        ("::torch::autograd::Variable const&& x = {}", "Tensor"),
        ("torch::stable::Tensor", "Tensor"),
        ("signed long", "int"),
        ("c10::string_view", "str"),
        ("at::TensorList", "Tensor[]"),
        ("const c10::Scalar&", "Scalar"),
        ("at::Generator", "Generator?"),
        ("std::optional<at::Generator>", "Generator?"),
        ("const c10::List<std::optional<const Tensor>>&", "Tensor?[]"),
        ("std::array<bool, 3>", "bool[]"),
        ("OptionalArrayRef<double>", "float[]?"),
        ("c10::Dict<std::string, double>", "Dict(str, float)"),
        ("std::unordered_map<int64_t, bool, Hash>", "Dict(int, bool)"),
        ("std::tuple<bool, std::tuple<double>>", "(bool, (float))"),
        ("c10::complex<double>", "complex"),
        ("c10::intrusive_ptr<const a::Box<b::c, d>>", "<class.Box_c_d>"),
        ("c10::tagged_capsule<Box>", "<class.Box>"),
        ("intrusive_ptr<Böx>", "<class.B_x>"),
        ("Dict<bool>", "<Dict_bool>"),
        ("std::set<bool>", "<std::set_bool>"),
        ("acme::Tensor", "<acme::Tensor>"),
        ("acme::torch::Tensor", "<acme::torch::Tensor>"),
        ("Tensor* x", "<Tensor>"),
        ("unsigned long", "<unsigned_long>"),
        ("long int", "<long_int>"),
        ("acme::ID", "<acme::ID>"),
        ("acme::ID x", "<acme::ID>"),
        ("ID x", "<ID>"),
        ("ID<bool> x", "<ID_bool>"),
        ("ID::Kind x", "<ID::Kind>"),
        ("Box<const A&> const x", "<Box_A>"),
        ("UNUSED OTHER bool x", "bool"),
        ("__restrict__ bool __restrict__ x", "bool"),
        ("[[maybe_unused, a::b]] bool x", "bool"),
    ],
)
def test_pytorchs_types(written, expected):
    assert inferred(written) == expected


@pytest.mark.parametrize(
    ("written", "before", "expected"),
    [
        ("A", "using B = bool; typedef const B& A;", "bool"),
        ("A", "using A = bool; using A = double;", "float"),
        ("n::A", "using B = bool; namespace n { using B = double; using A = B; }", "float"),
        ("Tensor", "using Tensor = bool;", "bool"),
        ("at::Tensor", "using Tensor = bool;", "Tensor"),
        ("Tensor", "using at::Tensor;", "Tensor"),
        ("Tensor", "struct Tensor {};", "<Tensor>"),
        ("Tensor", "namespace other { struct Tensor {}; }", "Tensor"),
        ("Tensor", "void Tensor();", "Tensor"),
        ("vector<bool>", "using std::vector;", "bool[]"),
        ("n::P<A, bool>", "using A = double; namespace n { using B = long;"
         "template <class T, class U> using P = tuple<U, T, B>; }", "(bool, float, int)"),
        ("P<bool>", "template <class T, class U = x> using P = tuple<T, U>;", "(bool, <U>)"),
        ("P<bool>", "namespace T { using A = long; } template <class T> using P = T::A;", "int"),
        ("REAL", "#define REAL const double", "float"),
        ("A", "using A = B; using B = A;", "<A>"),
        ("A", "#if X\nusing A = bool;\n#elif Y\nusing A = long;\n#else\nusing A = double;\n#endif",
         "bool | int | float"),
        ("A", "#if X\nusing A = bool;\n#else\nusing A = long;\n#endif", "bool | int"),
        ("intrusive_ptr<n::A>", "namespace n { using B = Box<long>; using A = const B; }",
         "<class.Box_long>"),
        ("intrusive_ptr<A<long>>", "template <class T> using A = Box<T>;", "<class.A_long>"),
        ("intrusive_ptr<A>", "using A = One; using A = Other;", "<class.Other>"),
        ("intrusive_ptr<A>", "using A = A;", "<class.A>"),
        ("intrusive_ptr<A>", "struct A : Base {};", "<class.A>"),
    ],
)  # fmt: skip
def test_a_projects_own_names(written, before, expected):
    assert inferred(written, before) == expected


def test_a_header_cannot_take_over_the_name_of_a_type_of_pytorchs():
    assert inferred("Tensor", '#include "k.h"', {"k.h": "struct Tensor {};"}) == "Tensor"


def test_an_alias_in_a_template_sees_its_parameters():
    before = "template <class T> void f(bool) { using L = vector<T>; } using R = optional<L>;"
    before += "template <class T> void g(R);"
    assert declared(block('m.def("g", &g<double>);', before)) == ["d::g(float[]? _0) -> ()"]


@pytest.mark.parametrize("returned", ['extern "C" API bool', "static inline bool CALL", "A B bool"])
def test_specifiers_are_no_part_of_a_return_type(returned):
    assert declared(block('m.def("f", f);', f"{returned} f();")) == ["d::f() -> bool _0"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("bool x", "x"),
        ("const Tensor& x = y", "x"),
        ("[[a]] bool x", "x"),
        ("UNUSED bool x", "x"),
        ("ID x", "x"),
        ("bool", ""),
        ("[[a]] bool", ""),
        ("at::Tensor", ""),
        ("vector<bool>", ""),
        ("long long", ""),
        ("long int", ""),
    ],
)
def test_the_name_of_a_parameter(written, name):
    assert kernel(written).names == (name,)


@pytest.mark.parametrize(
    ("written", "is_symbolic"),
    [
        ("c10::SymInt n", True),
        ("bool b, const SymInt n = a & b", True),
        ("SymIntArrayRef", True),
        ("at::OptionalSymIntArrayRef", True),
        ("std::optional<SymInt>", True),
        ("ArrayRef<n::Size>", True),
        ("n::Size", True),
        ("n::Maybe", True),
        ("const SymInt& n", False),
        ("SymInt&& n", False),
        ("const n::Size& n", False),
        ("n::Reference", False),
        ("std::vector<SymInt>", False),
        ("optional<vector<SymInt>>", False),
        ("int64_t", False),
    ],
)
def test_pytorch_takes_only_a_symint_by_value_for_symbolic(written, is_symbolic):
    aliases = "using S = SymInt; using Size = S; using Reference = S&; using Maybe = optional<S>;"
    assert kernel(written, f"namespace n {{ {aliases} }}").takes_symint is is_symbolic


def test_the_limit_of_depth():
    assert inferred("vector<" * 31 + "bool" + ">" * 31) == "bool" + "[]" * 31
    assert inferred("vector<" * 32 + "bool" + ">" * 32) == "<bool>" + "[]" * 32


def test_the_limit_of_steps(monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 2)
    assert kernel("bool, bool, bool").parameters == ("bool", "bool", "")


def test_the_limit_of_length(monkeypatch):
    monkeypatch.setattr(limits, "LINE_LENGTH", 8)
    assert kernel("vector<Tensor>, vector<optional<Tensor>>").parameters == ("Tensor[]", "")
