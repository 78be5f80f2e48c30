"""Each rule's `saved` and `kernels` claims, and the verdict on a saved file."""

import pytest
from torchgen import local
from torchgen.api.types import DispatcherSignature
from torchgen.model import FunctionSchema

from bccheck.rules.catalogue import RULES
from bccheck.rules.compare.calls import sample_call, show_call
from bccheck.rules.compare.change import Change
from bccheck.rules.registry import KERNELS, SAVED, Scope
from tests.conformance.programs import saved_and_rerun
from tests.helpers import detect, write

# PyTorch cannot define the first one's new schema, and the second has no old one.
ON_SCHEMAS = [rule for rule in RULES.values() if rule.scope is Scope.SCHEMAS]
DEFINABLE = [r for r in ON_SCHEMAS if r.id not in ("printer-changed", "operator-added")]


def detection_of(rule):
    return next(d for d in detect(rule.old, rule.new, forward=True) if d.rule is rule)


def programs(found):
    """Calls with the fewest and the most arguments, and the witness."""
    schema = found.schema
    everything = dict.fromkeys(range(len(schema.arguments)))
    calls = [show_call(sample_call(schema, chosen), schema) for chosen in ({}, everything)]
    if schema.overload:  # TorchScript has no way to name an overload.
        calls = [call.replace(f".{schema.overload}(", "(") for call in calls]
    return [(kind, call) for call in dict.fromkeys(calls) for kind in ("script", "export")]


def renames(found):
    matches = Change(found.schema, found.new.schema).arguments if found.new else ()
    return {match.old.name: match.new.name for match in matches}


@pytest.mark.parametrize("rule", DEFINABLE, ids=lambda rule: rule.id)
def test_saved_claim_and_the_verdict_on_each_saved_file(rule, tally, cli):
    found, old, new = detection_of(rule), rule.old, rule.new
    if found.direction == "forward":
        found, old, new = found._replace(old=found.new, new=found.old), new, old
    survivals = []
    for kind, call in programs(found):
        path, namespace, survives = saved_and_rerun(
            kind, call, found.schema, old, new, renames(found)
        )
        survivals.append(survives)
        write(
            {
                name: [s.replace("demo::", f"{namespace}::") for s in side]
                for name, side in (("a", old), ("b", new))
            }
        )
        findings = cli("check", "a", "b", "--used-by", path, "--format", "json").json["findings"]
        assert bool(findings) != survives, (kind, call)
        tally["saved files whose verdict matches their fate"] += 1
    assert (SAVED in rule.breaks) != all(survivals)
    tally["`saved` claims of rules"] += 1


def cpp_signature(schema):
    """The dispatcher's function type, which a kernel must have."""
    with local.parametrize(
        use_const_ref_for_mutable_tensors=False, use_ilistref_for_tensor_lists=False
    ):
        signature = DispatcherSignature.from_schema(
            FunctionSchema.parse(schema.removeprefix("demo::"))
        )
        return signature.type()


@pytest.mark.parametrize("rule", DEFINABLE, ids=lambda rule: rule.id)
def test_kernels_claim(rule, tally):
    found = detection_of(rule)
    if found.new is None or found.new.schema.op != found.schema.op or found.direction == "forward":
        pytest.skip("the example is not one schema that changes")
    try:
        old, new = (cpp_signature(entry.declaration.text) for entry in (found.old, found.new))
    except (AssertionError, RuntimeError, ValueError):
        pytest.skip("torchgen cannot read the example")
    if "SymInt" not in old:  # A kernel for `int` still registers for `SymInt`.
        new = new.replace("c10::SymIntArrayRef", "at::IntArrayRef").replace(
            "c10::SymInt", "int64_t"
        )
    assert (KERNELS in rule.breaks) == (old != new), (old, new)
    tally["`kernels` claims of rules"] += 1
