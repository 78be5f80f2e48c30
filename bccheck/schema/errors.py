"""A schema that cannot be read."""

from bccheck.common.errors import BccheckError

_CONTEXT = 500


class SchemaError(BccheckError):
    """Says what is wrong and where, as an offset into the schema's text."""

    def __init__(self, problem: str, offset: int | None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.offset = offset or 0

    def pointer(self, text: str) -> str:
        """The text with a caret under the fault. Only a very long text is cut."""
        start = max(0, self.offset - _CONTEXT)
        excerpt = text[start : self.offset + _CONTEXT]
        flat = "".join(" " if character.isspace() else character for character in excerpt)
        return f"  | {flat}\n  | {' ' * (self.offset - start)}^"
