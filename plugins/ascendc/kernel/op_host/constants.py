"""The constants that a source defines, for the few places where opreg needs a value before compiling."""

from __future__ import annotations

import re

from opreg.errors import UserError
from opreg.expressions import Expression

_DEFINITION = re.compile(
    r"^[ \t]*#[ \t]*define[ \t]+(?P<macro>\w+)[ \t]+(?P<body>\S.*)$"
    r"|\b(?:const|constexpr|static|vector)\b[\w:<> \t]*[ \t](?P<name>\w+)\s*(?:=(?P<value>[^;]+)|(?P<list>\{[^;]*\}));",
    re.M,
)
_NAME_OR_STRING = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\w.:])(?:\w+::)*([A-Za-z_]\w*)')
_MAX_DEPTH = 8
_MAX_LENGTH = 10_000


class Constants:
    """Macros and `const` variables by their unqualified names. The first definition of a name holds."""

    def __init__(self, code: str) -> None:
        self._values: dict[str, str] = {}
        for match in _DEFINITION.finditer(code):
            value = match["body"] or match["value"] or match["list"]
            self._values.setdefault(match["macro"] or match["name"], " ".join(value.split()))

    def expand(self, text: str) -> str:
        """The text with each constant replaced by its definition."""

        def replace(match: re.Match[str]) -> str:
            value = self._values.get(match[1], match[0])
            return value if value == match[0] or re.fullmatch(r'[\w.]+|[{"].*', value) else f"({value})"

        for _ in range(_MAX_DEPTH):
            text = _NAME_OR_STRING.sub(replace, text) if len(text) < _MAX_LENGTH else text
        return text

    def integer(self, text: str) -> int | None:
        """The value of a simple constant expression."""
        text = re.sub(r"\bstatic_cast<[\w: ]+>|\(\s*(?:u?int\d+_t|size_t|int)\s*\)", "", self.expand(text))
        text = re.sub(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]*\b", r"\1", text.replace("'", ""))
        text = re.sub(r"\b0(?=\d)", "0o", text.replace("{", "(").replace("}", ")"))
        try:
            # A tiling key may take all of 64 bits, one more than an expression holds.
            return int(text, 0)
        except ValueError:
            pass
        try:
            expression = Expression.parse(text.replace("/", "//"))
        except UserError:
            return None
        value = None if expression.names or expression.tensors or '"' in text else expression.evaluate({})
        return value if type(value) is int else None
