"""Converts the ALLOW_LIST and dont_parse_list of PyTorch's check script, without running it."""

import ast
import re
from collections.abc import Iterator, Sequence
from datetime import date

from bccheck.common.errors import BccheckError, counted
from bccheck.policy.allowlist_file import entry_problem
from bccheck.policy.entries import AllowEntry
from bccheck.policy.regexes import TimedRegexes, required_texts
from bccheck.schema.names import name_of

_LISTS = ("ALLOW_LIST", "allow_list", "white_list", "dont_parse_list")


def convert(source: str, path: str) -> list[AllowEntry]:
    source = source.encode(errors="replace").decode()  # Python's parser takes no stray bytes.
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise BccheckError(f"{path}: is not valid Python: {error}") from None
    lines = source.split("\n")
    lists = list(_lists(module, path))
    if not lists:
        raise BccheckError(f"{path}: has no ALLOW_LIST or dont_parse_list")
    return [_entry(item, name, lines, path) for name, items in lists for item in items]


def _lists(module: ast.Module, path: str) -> Iterator[tuple[str, list[ast.expr]]]:
    for node in ast.walk(module):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name) and target.id in _LISTS and node.value:
                if not isinstance(node.value, ast.List | ast.Tuple):
                    raise BccheckError(f"{path}:{node.lineno}: `{target.id}` is not a plain list")
                yield target.id, node.value.elts
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), method), [given]) if name in _LISTS:
                if method == "append":
                    yield name, [given]
                elif method == "extend" and isinstance(given, ast.List | ast.Tuple):
                    yield name, given.elts
                else:
                    raise BccheckError(f"{path}:{node.lineno}: `{name}.{method}` is not understood")


def _entry(item: ast.expr, list_name: str, lines: list[str], path: str) -> AllowEntry:
    try:
        assert isinstance(item, ast.Tuple | ast.List)
        first, expiry, *others = item.elts
        pattern, second, trusted = (*map(ast.literal_eval, [first, *others]), None, None)[:3]
        assert isinstance(expiry, ast.Call) and isinstance(pattern, str) and pattern
        keywords = {str(k.arg): ast.literal_eval(k.value) for k in expiry.keywords}
        until = date(*map(ast.literal_eval, expiry.args), **keywords)
    except (AssertionError, TypeError, ValueError):
        problem = "expected (pattern, datetime.date(year, month, day), ...) with literal values"
        raise BccheckError(f"{path}:{item.lineno}: {problem}") from None
    regex = f"^(?=.*(?:{pattern}))(?=.*(?:{second}))" if second else pattern
    if problem := entry_problem("regex", regex):
        raise BccheckError(f"{path}:{item.lineno}: {problem}")
    reason = _comment(item, lines) or f"imported from {list_name}"
    # A line that PyTorch does not parse is never checked, core or not.
    core = bool(trusted) or list_name == "dont_parse_list"
    entry = AllowEntry(regex=regex, reason=reason, until=until, core=core)
    return entry._replace(keep=entry.is_standing)


def _comment(item: ast.expr, lines: list[str]) -> str:
    """The comment after the item, or else the ones straight above it."""
    rest = lines[(item.end_lineno or item.lineno) - 1].encode()[item.end_col_offset :].decode()
    if beside := re.match(r"[\s,]*#(.*\S)", rest):
        return beside[1].strip()
    above: list[str] = []
    for line in reversed(lines[: item.lineno - 1]):
        if not line.strip().startswith("#") or not line.startswith((" ", "\t")):
            break
        above.insert(0, line.strip().lstrip("#").strip())
    return " ".join(above).strip()


def overreach(entry: AllowEntry, schemas: Sequence[str], release: str) -> str:
    """A warning if the pattern matches operators beside the one it names, or nothing."""
    named = entry.regex.replace("\\.", ".").strip("^$")
    if named.endswith((".*", "::")) or named.startswith("(?="):
        return ""  # It says itself that it covers many.
    regexes, needed = TimedRegexes(), max(required_texts(entry.regex), key=len, default="")
    matched_texts = (text for text in schemas if needed in text and regexes.found_in(text, [entry]))
    names = [str(name_of(text)) for text in matched_texts]
    others = [n for n in names if named not in (n, n.partition(".")[0], n.partition("::")[0])]
    if not others:
        return ""
    examples = ", ".join(list(dict.fromkeys(others))[:3])
    matched = f"matches {counted(len(names), 'schema')} of {release}"
    return f"`{entry.regex}` covers more than it names: it {matched}, such as {examples}"
