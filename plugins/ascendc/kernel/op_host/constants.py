"""The constants that a source defines, for the few places where opreg needs a value before compiling."""

from __future__ import annotations

from opreg.backend import CppCode

_QUALIFIERS = ("const", "constexpr", "static", "vector")
_IN_TYPE = ("::", "<", ">")
_INTEGERS = (*(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)), "size_t", "int")
_MAX_DEPTH = 8
_MAX_LENGTH = 10_000


def statement_end(code: CppCode, index: int) -> int:
    while code.at(index) not in (";", ""):
        index += 1
    return index


def _switch_results(code: CppCode, function: str) -> dict[str, CppCode]:
    """What a function that is one `switch` returns, by the unqualified name of each label, and by "default"."""
    ends = (call.end for call in code.calls(function))
    start = next((end for end in ends if (code.at(end), code.at(end + 1)) == ("{", "switch")), None)
    body = CppCode() if start is None else code[start : code.items(start)[1]]
    if body.has_any(("if", "break", "?")):
        return {}
    results = {}
    returns = body.find("return")
    for colon in body.find(":"):
        if after := next((index for index in returns if index > colon), None):
            results[body.at(colon - 1)] = body[after + 1 : statement_end(body, after)]
    return results


class Constants:
    """The `const` variables of preprocessed code, by their unqualified names.

    A name's first definition holds, or with `latest` its last.
    """

    def __init__(self, code: CppCode, *, latest: bool = False) -> None:
        self._code = code
        self._latest = latest
        self._values: dict[str, CppCode | None] = {}

    def _value(self, name: str) -> CppCode | None:
        if name not in self._values:
            self._values[name] = None  # so a list that is made from itself has no value
            self._values[name] = self._filled_list(name) or self._assigned(name) or self._mapped_list(name)
        return self._values[name]

    def _assigned(self, name: str) -> CppCode | None:
        code = self._code
        for index in sorted(code.find(name, ("=", "{")), reverse=self._latest):
            start = index
            while code.at(start - 1).isidentifier() or code.at(start - 1) in _IN_TYPE:
                start -= 1
            if code[start:index].has_any(_QUALIFIERS):
                end = statement_end(code, index)
                return code[index + 2 if code.at(index + 1) == "=" else index + 1 : end].choices()[0]
        return None

    def _filled_list(self, name: str) -> CppCode | None:
        """A vector that is made as `name(count, value)`, or as `name{other.size(), value}`."""
        for index in self._code.find(">", name, ("(", "{")):
            arguments, _ = self._code.items(index + 2)
            if self._code.at(index + 2) == "{" and not (arguments and "size" in arguments[0]):
                continue
            count = self._count(arguments[0]) if len(arguments) == 2 else None
            if count and count < _MAX_LENGTH:
                return CppCode.of("{" + ", ".join([str(arguments[1])] * count) + "}")
        return None

    def _count(self, code: CppCode) -> int | None:
        """A whole number, or `other.size()`."""
        if str(code[1:]) != ".size()":
            return self.integer(code)
        other = self._value(code.at(0))
        return len(other.items(0)[0]) if other and other.at(0) == "{" else None

    def _mapped_list(self, name: str) -> CppCode | None:
        """A list that `std::for_each` fills from another, with `name.push_back(Function(item))`."""
        pushes = self._code.find(name, ".", "push_back", "(")
        if len(pushes) != 1:
            return None
        for loop in self._code.calls("for_each"):
            if not loop.start < pushes[0] < loop.end or len(loop.arguments) != 3:
                continue
            source, work = loop.arguments[0].at(0), loop.arguments[2]
            push = self._code.call(pushes[0] + 2)
            is_all = len(work.find(";")) == 1 and not work.has_any(("if", "?"))
            items = self._value(source) if is_all and push.arguments else None
            if not items or items.at(0) != "{":
                return None
            results = _switch_results(self._code, push.arguments[0].at(0))
            found = [
                results.get(each.texts[-1], results.get("default")) for each in items.items(0)[0] if each
            ]
            return CppCode.of(f"{{{', '.join(map(str, found))}}}") if all(found) else None
        return None

    def expand(self, code: CppCode) -> CppCode:
        """The code with each constant replaced by its definition."""
        code = code.choices()[0]
        for _ in range(_MAX_DEPTH):
            if len(code) < _MAX_LENGTH:
                code = self._expand_once(code)
        return code

    def _expand_once(self, code: CppCode) -> CppCode:
        tokens = code.tokens[:0]
        for index, token in enumerate(code.tokens):
            is_variable = (
                token.text.isidentifier() and code.at(index - 1) != "." and code.at(index + 1) != "::"
            )
            value = self._value(token.text) if is_variable else None
            if not value:
                tokens.append(token)
                continue
            if len(value) > 1 and value.at(0) != "{":
                value = CppCode.of(f"({value})")
            first = token
            while len(tokens) > 1 and tokens[-1].text == "::":  # its namespaces
                first = tokens[-2]
                del tokens[-2:]
            tokens += [value.tokens[0]._replace(spaced=first.spaced), *value.tokens[1:]]
        return CppCode(tokens)

    def integer(self, code: CppCode) -> int | None:
        """The value of a simple constant expression."""
        code = self.expand(code)
        casts = [range(at, at + 3) for at in code.find("(", _INTEGERS, ")") if code.at(at - 1) != "sizeof"]
        casts += [range(at, code.call(at).end) for at in code.find("static_cast", "<")]
        brackets = {"{": "(", "}": ")"}
        return CppCode(
            token._replace(text=brackets.get(token.text, token.text))
            for index, token in enumerate(code.tokens)
            if not any(index in cast for cast in casts)
        ).integer()
