"""The torch profile against what PyTorch itself answered."""

import json

import pytest

import bccheck
from bccheck.policy.profiles import Profile
from tests.helpers import detect, read_data, records, release, write

VERDICTS = json.loads(read_data("verdicts.json.gz"))


@pytest.mark.parametrize("name", VERDICTS)
def test_releases(name):
    recorded = VERDICTS[name]
    report = bccheck.check(*map(release, name.split("_")), profile="torch", forward="error")
    for direction in ("backward", "forward"):
        broken = {f.old for f in report.findings if f.fails and f.direction == direction}
        assert broken - set(recorded["unjudged"]) == set(recorded[direction])


def test_generated_pairs():
    profile = Profile("torch", "error")
    for pair in records("pairs.jsonl.gz"):
        detections = detect(pair["old"], pair["new"], forward=True)
        broken = {d.direction for d in detections if profile.level(d.rule, d.direction) == "error"}
        assert broken == {way for way in ("backward", "forward") if not pair[way]}, pair


@pytest.mark.parametrize("case", records("cases.jsonl"), ids=lambda case: case["id"])
def test_cases_from_bug_reports(case, cli):
    write({"old.txt": case["old"], "new.txt": case["new"]})
    assert cli("check", "old.txt", "new.txt").code == case["exit"]


def test_the_block_holds_exactly_the_two_operators_that_went(cli):
    gone = ["aten::is_owner(RRef(t) self) -> (bool)", "aten::to_here(RRef(t) self) -> (t)"]
    lines = read_data("torch-1.5.txt.gz").splitlines()
    write({"old.txt": [*lines, *gone], "new.txt": [line for line in lines if line not in gone]})
    result = cli("check", "old.txt", "new.txt")
    assert result.code == 1
    assert f"Broken ops: [\n\t{gone[0]}\n\t{gone[1]}\n]\n2 broken" in result.out


def test_what_only_the_old_printer_changed_is_no_finding():
    sides = release("1.12"), release("1.13")
    by_torch = bccheck.check(*sides, profile="torch")
    only_printed = {f.old for f in by_torch.findings if f.rule == "printer-changed"}
    assert len(only_printed) == 111
    for profile in ("standard", "strict"):
        report = bccheck.check(*sides, profile=profile)
        assert not [f for f in report.findings if f.rule in ("printer-changed", "enum-int-swapped")]
        assert "printer before 1.13" in report.notes[0]
    assert not only_printed & {f.old for f in bccheck.check(*sides).findings if f.fails}
