"""Which tag `@latest` stands for."""

import pytest

from bccheck.common.errors import BccheckError
from bccheck.trees.git import Repository
from bccheck.trees.tags import latest_release, release_between
from tests.helpers import git
from tests.trees.histories import history, make_shallow


def tagged(*tags, side=""):
    """A line of commits, each with these tags, and one on a branch from the first."""
    commits = ["c0", *(f"c{n + 1} c{n}" for n in range(len(tags) - 1)), "side c0"]
    named = {f"c{n}": each for n, each in enumerate(tags)} | {"side": side}
    refs = {f"refs__tags__{tag}": name for name, each in named.items() for tag in each.split()}
    return history(*commits, **refs)


@pytest.mark.parametrize(
    ("tags", "side", "latest", "passed_over"),
    [
        (["v1.9", "v1.10", "v1.11rc1 nightly"], "", "v1.10", ""),
        (["v1.0", "v1.0.post1"], "v0.9", "v1.0.post1", ""),
        (["v1.0.post9", "v1.0.post10"], "", "v1.0.post10", ""),
        (["v1.0", "v1.1"], "v2.0", "v2.0", ""),
        (["1.0", "v2", "300 v4-1 v/5 pr-6"], "", "v2", ""),
        (["1.0", "V2"], "", "V2", ""),
        (["v4.0", "v5.0", "v1.0", "v1.1"], "", "v1.1", ""),
        (["v0.9", "v5.0", "v1.0 v2.0"], "v0.9.1", "v2.0", ""),
        (["v1.0", "v2.0 v1.5"], "", "v2.0", ""),
        (["v0.1", "v5.0", "v1.0"], "v3.0", "v3.0", ""),
        (["v1.0", "1.0.0"], "", "v1.0", ""),
        (["acme-1.0", "acme-1.1"], "", "acme-1.1", ""),
        (["tool-9.0", "v2.0", "tool-1.0 tool-2.0"], "", "v2.0", ""),
        (["v2.0", "acme-2.1", "acme-2.2", "acme-2.3"], "", "v2.0", "acme-2.3"),
    ],
)
def test_the_latest_release(tags, side, latest, passed_over):
    tagged(*tags, side=side)
    doubt = passed_over and f"the later tag {passed_over} is not taken for a release"
    assert latest_release(Repository()) == (latest, doubt)


def test_the_tags_before_a_new_start_are_not_asked_about_one_by_one(commands):
    tagged("v3.0", "v4.0", "v5.0", "v1.0")
    assert latest_release(Repository()).tag == "v1.0"
    assert sum("--contains" in each for each in commands) == 2


def test_a_shallow_clone_may_lack_a_newer_tag():
    make_shallow(tagged("v1.0")["c0"])
    doubt = "this clone is shallow, so it may lack a newer tag"
    assert latest_release(Repository()) == ("v1.0", doubt)


NONE = "this clone has no tag of a final release, such as `v1.2.0`; run `git fetch --tags{}`"
IN_CI = " (in GitHub Actions set `fetch-depth: 0`)"


@pytest.mark.parametrize(
    ("tags", "is_shallow", "message"),
    [
        ("v1.0rc1", False, NONE.format("") + IN_CI),
        ("", True, NONE.format(" --unshallow") + IN_CI),
        (
            "b-1.0 a/v2.0",
            False,
            "the tags start with `a/` and with `b-`, so they may be of several packages;"
            " name the tag instead",
        ),
    ],
)
def test_no_latest_release(tags, is_shallow, message):
    ids = tagged(tags)
    if is_shallow:
        make_shallow(ids["c0"])
    with pytest.raises(BccheckError) as error:
        latest_release(Repository())
    assert str(error.value) == f"@latest: {message}"


def test_the_release_between_two_commits():
    ids = tagged("v3.0", "v1.0", "", "v1.2rc1", side="v4.0")
    git("tag", "-am", "An annotated tag.", "v1.1", ids["c2"])
    repository = Repository()
    assert release_between(repository, ids["c0"], ids["c3"]) == "v1.1"
    assert release_between(repository, ids["c2"], ids["c3"]) is None
