"""What the allowlist and the config share: one versioned YAML mapping, checked key by key."""

from bccheck.common.yaml_nodes import Node, YamlError, load_documents
from bccheck.policy.profiles import choice_problem

VERSION = 1
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Document:
    def __init__(self, text: str, path: str, keys: tuple[str, ...]) -> None:
        self.path = path
        roots = [n for n in load_documents(text, path, unique_keys=True) if n.value is not None]
        if len(roots) > 1:
            raise self.error(roots[1], "expected one YAML document, found a second")
        self.root = roots[0] if roots else None
        version = self.root.fields.get("version") if self.root else None
        if version and version.value is not None and version.text not in ("1", "1.0"):
            problem = f"unknown version `{version.text}`; this bccheck reads version {VERSION}"
            raise self.error(version, f"{problem}, so upgrade it or write `version: {VERSION}`")
        self.fields = self.mapping(self.root, ("version", *keys)) if self.root else {}

    def error(self, node: Node, problem: str) -> YamlError:
        return YamlError(self.path, node.line, problem)

    def require(self, node: Node, problem: str) -> None:
        if problem:
            raise self.error(node, problem)

    def mapping(self, node: Node, keys: tuple[str, ...] = ()) -> dict[str, Node]:
        """The fields that have a value. With `keys`, any other key is an error."""
        if node.keys is None:
            example = f" such as {' and '.join(f'`{key}:`' for key in keys[:2])}" if keys else ""
            raise self.error(node, f"expected keys{example}, each followed by a space and a value")
        for name, key in node.keys.items() if keys else ():
            self.require(key, choice_problem("key", name, keys))
        return {name: value for name, value in node.fields.items() if value.value is not None}

    def text(self, node: Node, key: str) -> str:
        if not node.text.strip():
            hint = "" if isinstance(node.value, str) else "; if it is one, put it in quotes"
            raise self.error(node, f"`{key}` needs a text{hint}")
        return node.text.strip()

    def items(self, key: str) -> list[Node]:
        """Those of the list under a top-level key, but for the empty ones."""
        items = self.fields[key].items if key in self.fields else []
        return [item for item in items if item.value is not None]

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self.text(item, key) for item in self.items(key))

    def choice(self, node: Node, key: str, choices: tuple[str, ...]) -> str:
        word = self.text(node, key).lower()
        self.require(node, choice_problem(key, word, choices))
        return word

    def truth(self, node: Node | None, key: str) -> bool:
        if node is None:
            return False
        if node.text.lower() not in _TRUTHS:
            raise self.error(node, f"`{key}` must be true or false")
        return _TRUTHS[node.text.lower()]
