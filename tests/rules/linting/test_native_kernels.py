"""What an entry of `native_functions.yaml` says beside its schema."""

import pytest

from tests.helpers import commit, write

ENTRY = "- func: scan(Tensor self, int step) -> Tensor\n  dispatch:\n    CPU: scan_cpu\n"
OVERLOAD = ENTRY.replace("scan(", "scan.dim(").replace("step", "step, int dim")
FITTING = "Tensor scan_cpu(const Tensor& self, /* one, or more; */ int64_t step) { return self; }"


def native(*definitions):
    return ["namespace at::native {", *definitions, "}"]


def outcome(cli):
    findings = cli("lint", ".", "--format", "json").json["findings"]
    uses = cli("uses", ".", "--format", "json").json["uses"]
    return [each["op"] for each in findings], [use["reason"] for use in uses]


@pytest.mark.parametrize(
    ("definition", "is_wrong"),
    [
        (FITTING, False),
        (FITTING.replace("int64_t", "Index"), False),
        (FITTING.replace("int64_t", "double"), True),
        (FITTING.replace(", /* one, or more; */ int64_t step", ""), True),
        (FITTING.replace("Tensor scan", "std::tuple<Tensor, Tensor>\nscan"), True),
        (FITTING + "\nTensor scan_cpu(Tensor self) { return scan_cpu(self, 1); }", False),
    ],
)
def test_a_kernel_under_dispatch(cli, definition, is_wrong):
    write({"native_functions.yaml": ENTRY, "Scan.cpp": native(definition)})
    assert outcome(cli) == (["aten::scan"] * is_wrong, [None])


@pytest.mark.parametrize(
    ("entries", "definition", "reason"),
    [
        (ENTRY + "  structured: True\n", "", "structured"),
        (ENTRY, "DEFINE_KERNEL(scan_cpu)", "a macro"),
        (ENTRY, "static Tensor scan_cpu(Tensor self) { return self; }", "a macro"),
        (ENTRY + OVERLOAD, FITTING, "other overloads'"),
    ],
)
def test_a_kernel_that_cannot_be_checked_is_listed(cli, entries, definition, reason):
    write({"native_functions.yaml": entries, "Scan.cpp": native(definition)})
    findings, reasons = outcome(cli)
    assert findings == [] and [reason in each for each in reasons if each] == [True]


@pytest.mark.parametrize(
    "edit",
    [
        {"native_functions.yaml": ENTRY.replace("step", "step, bool back=False")},
        {"Scan.cpp": native(FITTING.replace("int64_t step", "int64_t step, bool back"))},
    ],
)
def test_the_gate_sees_an_edit_of_either(cli, repository, edit):
    commit({"native_functions.yaml": ENTRY, "Scan.cpp": native(FITTING)})
    write(edit)
    result = cli("check")
    assert result.code == 1 and "`scan_cpu` takes" in result.out


def test_an_entry_with_no_dispatch_has_a_function_of_its_own_name(cli):
    entry = "- func: scan(Tensor self) -> Tensor"
    write({"native_functions.yaml": entry, "Scan.cpp": native(FITTING.replace("_cpu", ""))})
    assert outcome(cli) == (["aten::scan"], [None])


@pytest.mark.parametrize("name", ["scan_cpu", "scan_symint"])
@pytest.mark.parametrize("written", ["int64_t", "c10::SymInt"])
def test_only_its_name_gives_a_kernel_symbolic_integers(cli, name, written):
    entry = ENTRY.replace("int step", "SymInt step").replace("scan_cpu", name)
    definition = FITTING.replace("scan_cpu", name).replace("int64_t", written)
    write({"native_functions.yaml": entry, "Scan.cpp": native(definition)})
    assert cli("lint", ".").code == (("symint" in name) != ("SymInt" in written))


def test_the_gate_says_when_a_kernel_has_gone(cli, repository):
    commit({"native_functions.yaml": ENTRY, "Scan.cpp": native(FITTING)})
    write({"Scan.cpp": native(FITTING.replace("scan_cpu", "scan_host"))})
    assert "`scan_cpu` is no longer found" in cli("check").out


@pytest.mark.parametrize(("more", "is_lost"), [("", True), ("  structured: True\n", False)])
def test_the_gate_says_when_dispatch_names_no_function(cli, repository, more, is_lost):
    commit({"native_functions.yaml": ENTRY, "Scan.cpp": native(FITTING)})
    write({"native_functions.yaml": ENTRY.replace("scan_cpu", "scan_cpuu") + more})
    assert ("`scan_cpuu` is no longer found" in cli("check").out) == is_lost


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        ("variants: method, function", None),
        ("variants: function", "`Tensor.scan`"),
        ("variants: method", "`torch.scan`"),
        ("variants: function, method\n  python_module: nn", "`torch.scan`"),
    ],
)
def test_a_spelling_that_python_loses(cli, repository, now, lost):
    commit({"native_functions.yaml": f"{ENTRY}  variants: function, method\n"})
    write({"native_functions.yaml": f"{ENTRY}  {now}\n"})
    result = cli("check")
    assert result.code == bool(lost) and (lost or "0 broken") in result.out
    assert cli("check", "--profile", "torch").code == 0
