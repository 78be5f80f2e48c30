"""A backend's converters are uses of PyTorch's operators."""

import pytest

from tests.helpers import write

SCAN = "aten::scan(Tensor x, int step) -> Tensor"
LONGER = SCAN.replace("step", "step, bool back=False")
KEPT = "aten::kept(Tensor x) -> Tensor"
CONFIG = "version: 1\nconverters: [{name: registry.converts}]\n"
FORMS = [
    ("a.cpp", 'auto rule = add("aten::scan(Tensor x, "\n "int step) -> (Tensor)", lower);'),
    ("a.cpp", 'auto pattern = R"IR(\ngraph(%a, %b):\n  %c : Tensor = aten::scan(%a, %b)\n)IR";'),
    ("a.py", "@converts\ndef scan(context, node): ..."),
    ("a.py", "@registry.converts(alias=['scan'])\ndef sweep(context, node): ..."),
    ("a.py", "from registry import converts as c\n@c\ndef scan(context, node): ..."),
    ("a.py", "def scan(context, node): ...\nconverts(scan)"),
]


@pytest.mark.parametrize(("name", "source"), FORMS)
@pytest.mark.parametrize("new", [[KEPT], [KEPT, LONGER]])
def test_a_converter_is_hit(cli, name, source, new):
    write({"bccheck.yaml": CONFIG, "old.txt": [KEPT, SCAN], "new.txt": new, f"app/{name}": source})
    result = cli("check", "old.txt", "new.txt", "--used-by", "app")
    assert result.code == 1 and name in result.out
    uses = cli("uses", "app", "--on", "old.txt", "--format", "json").json["uses"]
    assert [(use["op"], use["kind"]) for use in uses] == [("aten::scan", "converter")]


@pytest.mark.parametrize(
    ("old", "new"), [(SCAN, SCAN.replace("step", "step=1")), (SCAN.replace("int", "*, int"), SCAN)]
)
def test_a_change_that_leaves_the_signature_does_not_fail_a_converter(cli, old, new):
    write({"old.txt": old, "new.txt": new, "app/a.py": "TABLE = {'aten::scan': convert}"})
    result = cli("diff", "old.txt", "new.txt", "--used-by", "app", "--format", "json")
    assert (result.code, [each["level"] for each in result.json["findings"]]) == (0, ["info"])


def test_a_converter_that_spells_the_new_schema_passes(cli):
    write({"old.txt": SCAN, "new.txt": LONGER, "app/a.cpp": f'auto rule = add("{LONGER}");'})
    assert cli("check", "old.txt", "new.txt", "--used-by", "app").code == 0
    assert "spells 3 arguments" in cli("lint", "app", "--on", "old.txt").out


def test_a_converter_needs_a_name(cli):
    write({"bccheck.yaml": "version: 1\nconverters: [{namespace: aten}]\n"})
    assert "a converter needs a `name`" in cli("lint").err
