"""The calls of a kernel that is written as C++, quoted from its source with the loops and conditions around them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from opreg.files.cpp.lexer import Source, Token, spell

_CONTROLS = frozenset({"if", "else", "for", "while", "do", "switch"})
_JUMPS = frozenset({"return", "break", "continue"})
_SCOPES = frozenset({"namespace", "class", "struct", "union", "enum", "extern"})
_ACCESS = (["public"], ["protected"], ["private"])
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


@dataclass(eq=False)
class _Statement:
    """A statement or a declaration. With a `body`, `head` is what stands before its braces."""

    head: list[Token]
    body: list[_Statement] | None = None

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.head]

    def walk(self) -> Iterator[_Statement]:
        yield self
        for statement in self.body or ():
            yield from statement.walk()


def quote_calls(
    text: str, folders: Sequence[Path], names: Collection[str], kernel: str | None = None
) -> dict[str, list[str]]:
    """The calling statements of each function that the kernels reach, callers first. Empty if none uses `names`.

    `text` is a unit's. Unless it uses all of the `names` itself, the headers that it includes from `folders` are read
    too. The quotation starts at `kernel`, and goes on with the other `__global__` functions; a unit that has none
    is quoted whole. Directives are left out, so both sides of an `#if` appear.
    """
    unit = Source(text)
    known = _definitions(unit)
    if not all(_uses(known, [name]) for name in names):
        known += [each for header in _headers(unit, folders, set()) for each in _definitions(header)]
    starts = [each for each in known if "__global__" in each.words] or known
    functions = {
        label: function
        for start in sorted(starts, key=lambda each: _name(each) != kernel)
        for definition in _reached(start, known)
        for label, function in _functions(definition)
    }
    if not _uses(functions.values(), names):
        return {}

    # A function of the source's own may have the name of one of Ascend C's, as a scalar Max does.
    working = set(names) - {_name(function) for function in functions.values()}
    while True:
        callers = {label: each for label, each in functions.items() if _calls(each.body or [], working)}
        if working.issuperset(map(_name, callers.values())):
            return {label: _lines(each.body or [], working) for label, each in callers.items()}
        working.update(map(_name, callers.values()))


def _headers(source: Source, folders: Sequence[Path], seen: set[Path]) -> Iterator[Source]:
    for include in source.includes.values():
        path = next((each / include.name for each in folders if (each / include.name).is_file()), None)
        if path and path not in seen:
            seen.add(path)
            header = Source(path.read_text(encoding="utf-8", errors="replace"))
            yield header
            yield from _headers(header, folders, seen)


def _definitions(source: Source) -> list[_Statement]:
    """Its functions and classes, out of their namespaces."""

    def flat(statements: list[_Statement]) -> Iterator[_Statement]:
        for each in statements:
            if each.body is not None and each.head and _name(each):
                yield each
            elif each.body:
                yield from flat(each.body)

    tokens = (token for part in source.parts if part.directive is None for token in source.tokens(part))
    return list(flat(_read_block(tokens, in_function=False)))


def _read_block(tokens: Iterator[Token], *, in_function: bool) -> list[_Statement]:
    """Reads up to the brace that closes the block."""
    statements: list[_Statement] = []
    current, depth = _Statement([]), 0
    for token in tokens:
        if depth == 0 and token.text == "}":
            break
        if depth == 0 and token.text == "{" and _opens_block(current.words, in_function=in_function):
            current.body = _read_block(tokens, in_function=in_function or "(" in current.words)
            statements.append(current)
            current = _Statement([])
        elif token.text == ":" and current.words in _ACCESS:
            current = _Statement([])
        else:
            current.head.append(token)
            depth += _DEPTHS.get(token.text, 0)
            if depth == 0 and token.text == ";":
                statements.append(current)
                current = _Statement([])
    return statements


def _opens_block(words: Sequence[str], *, in_function: bool) -> bool:
    """Whether a brace after these words does, as opposed to opening an initialiser or a lambda."""
    if not words:
        return True
    if in_function:
        return words[0] in _CONTROLS
    return words[-1] in (")", "}", "const", "noexcept", "override") or not _SCOPES.isdisjoint(words)


def _name_index(definition: _Statement) -> int | None:
    """Where a function's name stands: before the first bracket that is not that of an attribute like `__mix__`."""
    pairs = enumerate(pairwise(definition.words))
    return next((at for at, (word, after) in pairs if after == "(" and not word.startswith("__")), None)


def _name(definition: _Statement) -> str:
    """Of a function or a class. Nothing else has one."""
    at = _name_index(definition)
    if at is not None:
        return definition.words[at]
    classes = [after for word, after in pairwise(definition.words) if word in ("class", "struct")]
    return classes[-1] if classes else ""


def _words_in(definition: _Statement) -> list[str]:
    return [word for statement in definition.walk() for word in statement.words]


def _uses(definitions: Iterable[_Statement], names: Collection[str]) -> bool:
    return any(word in names for each in definitions for word in _words_in(each))


def _reached(start: _Statement, known: Sequence[_Statement]) -> list[_Statement]:
    """A definition and all that it leads to by name, nearest first."""
    by_name: dict[str, list[_Statement]] = {}
    for each in known:
        by_name.setdefault(_name(each), []).append(each)
    reached = [start]
    for each in reached:
        named = [other for word in dict.fromkeys(_words_in(each)) for other in by_name.get(word, ())]
        reached += [other for other in named if other not in reached]
    return reached


def _functions(definition: _Statement, scope: str = "") -> Iterator[tuple[str, _Statement]]:
    """A function, or those of a class, each with its full name and its parameters."""
    at = _name_index(definition)
    if at is None:
        for member in definition.body or ():
            if member.body is not None:
                yield from _functions(member, f"{scope}{_name(definition)}::")
        return
    end, depth = at + 2, 1
    while depth:
        depth += _DEPTHS.get(definition.head[end].text, 0)
        end += 1
    yield scope + _spell(definition.head[at:end]), definition


def _is_call(statement: _Statement) -> bool:
    """Whether it is a call and nothing more: no declaration, assignment or jump."""
    words = statement.words
    if words[-2:] != [")", ";"] or words[0] in _JUMPS or words[0] == "static_assert":
        return False
    callee = words[: words.index("(")]
    declares = any(
        (word.isidentifier() or word in (">", "&", "*")) and after.isidentifier()
        for word, after in pairwise(callee)
        if word != "template"
    )
    return not declares and not any(word.endswith("=") for word in callee)


def _calls(statements: Sequence[_Statement], working: Collection[str]) -> bool:
    """Whether any is a call, or uses one of the `working` functions."""
    return any(
        _is_call(each) or any(word in working for word in each.words)
        for statement in statements
        for each in statement.walk()
    )


def _is_context(statement: _Statement) -> bool:
    """Whether it jumps, or calls a method, as `DeQue` does. That alone is no reason to quote its function."""
    words = statement.words
    if words and words[0] in _JUMPS:
        return True
    triples = zip(words, words[1:], words[2:], strict=False)
    return statement.body is None and any(
        dot == "." and (name == "template" or (name[0].isupper() and after in ("(", "<")))
        for dot, name, after in triples
    )


def _spell(tokens: Sequence[Token]) -> str:
    """On one line, without the space that a line break after a bracket would leave."""
    closed_up = [
        token._replace(spaced=False) if before.text == "(" else token for before, token in pairwise(tokens)
    ]
    return spell([*tokens[:1], *closed_up])


def _lines(statements: Sequence[_Statement], working: Collection[str]) -> list[str]:
    """The statements that call, with the context that they need."""
    kept: list[_Statement] = []
    for statement in reversed(statements):
        has_else = bool(kept) and kept[-1].words[:1] == ["else"]
        if has_else or _calls([statement], working) or any(map(_is_context, statement.walk())):
            kept.append(statement)
    lines: list[str] = []
    for statement in reversed(kept):
        head = _spell(statement.head)
        if statement.words[:1] == ["else"] and lines[-1:] == ["}"]:
            head = f"{lines.pop()} {head}"
        if statement.body is None:
            lines.append(head)
        else:
            lines += [
                f"{head} {{".lstrip(),
                *(f"    {line}" for line in _lines(statement.body, working)),
                "}",
            ]
    return lines
