"""Makes a whole history with one run of git."""

import subprocess

from tests.helpers import git


def history(*commits, head="main", **refs):
    """Makes a repository with no files, and gives each commit's id by its name.

    A commit is its name and its parents', as in `"merge one two"`. A ref is given as
    `origin__main="one"`, and is a local branch unless it starts with `origin` or `refs`.
    """
    names = [each.split()[0] for each in commits]
    lines = []
    for mark, each in enumerate(commits, 1):
        name, *parents = each.split()
        lines += ["reset refs/scratch", "commit refs/scratch", f"mark :{mark}"]
        lines += [f"committer a <a@example.com> {mark} +0000", f"data {len(name)}", name]
        for number, parent in enumerate(parents):
            lines.append(f"{'merge' if number else 'from'} :{names.index(parent) + 1}")
    for ref, name in refs.items():
        start = {"origin": "refs/remotes/", "refs": ""}
        ref = ref.replace("__", "/")
        lines.append(f"reset {start.get(ref.partition('/')[0], 'refs/heads/')}{ref}")
        lines.append(f"from :{names.index(name) + 1}")
    lines += (f"get-mark :{mark}" for mark in range(1, len(names) + 1))
    git("init", "-q", "--template=", "-b", head)
    ids = subprocess.check_output(
        ["git", "fast-import", "--quiet"], input="\n".join([*lines, ""]), text=True
    )
    return dict(zip(names, ids.split(), strict=True))


def make_shallow(commit_id):
    with open(".git/shallow", "w") as file:
        print(commit_id, file=file)
