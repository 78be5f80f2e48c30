"""Which uses a change hits under `--used-by`."""

import pytest

from tests.helpers import write

CALL = "import torch\n{}torch.ops.d.f({})"
KERNEL = '{} k({});\nTORCH_LIBRARY_IMPL(d, CPU, m) {{ m.impl("f", &k); }}'


@pytest.mark.parametrize(
    ("old", "new", "name", "use", "is_hit"),
    [
        ("(int n) -> (int, int)", "(int n) -> (int, int, int)", "a.py", ("a, b = ", 1), True),
        ("(int n) -> (int, int)", "(int n) -> (int, int, int)", "a.py", ("a, b, c = ", 1), False),
        ("(int? n) -> int", "(int n) -> int", "a.py", ("", "None"), True),
        ("(int? n) -> int", "(int n) -> int", "a.py", ("", "n"), True),
        ("(int? n) -> int", "(int n) -> int", "a.py", ("", 1), False),
        ("(SymInt n) -> int", "(int n) -> int", "a.cpp", ("int64_t", "c10::SymInt"), True),
        ("(SymInt n) -> int", "(int n) -> int", "a.cpp", ("int64_t", "int64_t"), False),
        ("(int n) -> int", "(int n) -> float", "a.cpp", ("int64_t", "int64_t"), True),
        ("(int n) -> int", "(int n) -> float", "a.cpp", ("double", "int64_t"), False),
        ("(int n) -> int", "(bool n) -> int", "a.cpp", ("int64_t", "bool"), False),
        ("(int n) -> int", "(bool n) -> int", "a.cpp", ("int64_t", "Unknown"), True),
    ],
)
def test_a_use_is_hit_unless_it_is_seen_to_fit(report, old, new, name, use, is_hit):
    source = (CALL if name.endswith(".py") else KERNEL).format(*use)
    write({"old.txt": f"d::f{old}", "new.txt": f"d::f{new}", name: source})
    assert bool(report("old.txt", "new.txt", "--used-by", name).found) == is_hit


@pytest.mark.parametrize(
    ("use", "is_hit"), [("f(1)", True), ("f('a')", False), ("f.any(1)", False), ("f(*a)", True)]
)
def test_a_new_overload_takes_only_the_calls_that_leave_the_choice(report, use, is_hit):
    kept = ["d::f.any(Any n) -> int", "d::b() -> int", "d::a() -> int"]
    write({"old.txt": kept, "new.txt": ["d::f.int(int n) -> int", *kept]})
    write({"a.py": f"import torch\ntorch.ops.d.{use}"})
    assert bool(report("old.txt", "new.txt", "--used-by", "a.py").found) == is_hit
