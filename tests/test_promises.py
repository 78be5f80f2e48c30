"""What each release wrote, ran and offered still works. See docs/api.md."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from bccheck.cli.main import bccheck
from bccheck.rules.catalogue import RULES
from tests.helpers import DATA

RELEASES = ("first-release", "second-release")


def surface(release):
    return json.loads((DATA / release / "surface.json").read_text())


def each(part):
    return [(release, name) for release in RELEASES for name in surface(release)[part]]


@pytest.fixture(autouse=True)
def project(isolated, release):
    shutil.copytree(DATA / release, ".", dirs_exist_ok=True)


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.mark.parametrize(("release", "name"), each("commands"))
def test_each_command_has_its_flags_and_their_choices(release, name):
    parameters = bccheck.get_command(click.Context(bccheck), name).params
    flags = {flag: getattr(each.type, "choices", ()) for each in parameters for flag in each.opts}
    for flag, choices in surface(release)["commands"][name].items():
        assert set(choices) <= set(flags[flag])


def test_each_rule_has_its_id(release):
    assert set(surface(release)["rules"]) <= set(RULES)


def fields_in(data, prefix=""):
    if isinstance(data, list):
        return {field for item in data for field in fields_in(item, prefix)}
    items = data.items() if isinstance(data, dict) else ()
    return {f for key, value in items for f in {prefix + key, *fields_in(value, f"{prefix}{key}.")}}


@pytest.mark.parametrize(("release", "command"), each("runs"))
def test_each_report_has_its_exit_code_and_its_fields(cli, release, command):
    """They run under the stored config and allowlist."""
    result, expected = cli(*command.split(), "--format", "json"), surface(release)["runs"][command]
    assert result.code == expected["exit"]
    assert set(expected["fields"]) - fields_in(result.json) == set()
    assert expected.get("summary", {}).items() <= result.json.get("summary", {}).items()


def test_the_stored_dump_opens_whole(cli):
    assert cli("dump", "schemas.txt").out == Path("schemas.txt").read_text()


def test_the_stored_allowlist_can_be_added_to(cli, release):
    assert cli("allow", "a::f", "--old", "a::f() -> ()", "--reason", "r").code == 0
    assert (
        Path("accepted.yaml")
        .read_bytes()
        .startswith((DATA / release / "accepted.yaml").read_bytes())
    )


def test_the_stored_program_prints_what_it_did():
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "program.py"])
    assert printed.decode() == Path("program.out").read_text(encoding="utf-8")
