"""Finds the `defines` whose names are taken, which a compiler would report inside a file that the user never wrote."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from opreg.document import KeyPath
from opreg.errors import Problem, raise_errors
from opreg.files.cpp.lexer import CONTINUES, OPENS, Source, Token
from opreg.model import Operator
from opreg.plan import Step

_NAME = re.compile(r"[A-Za-z_]\w*")
# After any other word, a name is being declared.
_BEFORE_A_USE = ("return", "case", "else", "do", "new", "throw", "sizeof", "const", "constexpr", "volatile")
_AFTER_A_DECLARED_NAME = (",", ";", "=", "(", ")", "{", "[", ">", ":")


def withheld_defines(operator: Operator, step: Step, generated: Mapping[str, str], root: Path) -> list[str]:
    """The macros that a unit must be compiled without, as C++ that is not the user's declares their names.

    `generated` has the text of the generated files, by path. Raises UserError if the user's C++ needs one of them.
    """
    own, foreign = [], []
    for source in _sources(step, generated, root):
        is_installed = source.name.startswith("/") and not source.name.startswith(operator.includes)
        if source.name in generated or is_installed:
            foreign.append(source)
        else:
            own.append(source)
    as_map = isinstance(operator.document.data["defines"], Mapping)
    withheld, problems = [], []
    for index, define in enumerate(operator.defines):
        name, _, value = define.partition("=")
        mentioning = [source for source in foreign if source.mentions((name,))]
        declared = _declaration(mentioning, name)
        if declared is None or any(_asks_for(source, name) for source in mentioning):
            continue
        if _NAME.fullmatch(value) and not any(_has(source, value) for source in foreign):
            continue  # a macro that only gives something a new name does no harm
        withheld.append(name)
        if user := next((source for source in own if _has(source, name)), None):
            path: KeyPath = ("defines", name if as_map else index)
            message = f'the macro "{name}" would replace a name outside {user.name} too'
            remedy = f"it is declared at {declared.location}\ngive the macro another name, such as MY_{name}"
            problems.append(Problem(message, operator.document.locate(*path, key=True), remedy))
    raise_errors(problems)
    return withheld


def _sources(step: Step, generated: Mapping[str, str], root: Path) -> list[Source]:
    """A unit's source, and the headers that it includes from the step's folders."""
    sources: dict[str, Source] = {}
    waiting, search = list(step.inputs[:1]), step.search
    while waiting:
        path = waiting.pop()
        if path in sources:
            continue
        text = generated[path] if path in generated else (root / path).read_text("utf-8-sig", "replace")
        sources[path] = _lexed(text, path)
        for include in sources[path].includes.values():
            folders = (posixpath.dirname(path), *search) if include.quoted else search
            places = (posixpath.normpath(posixpath.join(folder, include.name)) for folder in folders)
            if found := next((each for each in places if each in generated or (root / each).is_file()), None):
                waiting.append(found)
    return list(sources.values())


@lru_cache(maxsize=512)
def _lexed(text: str, path: str) -> Source:
    return Source(text, path)


def _asks_for(source: Source, name: str) -> bool:
    """Whether the file expects that the name may be a macro."""
    parts = [part for part in source.parts if part.directive in (*OPENS, *CONTINUES, "undef")]
    return any(token.text == name for part in parts for token in source.tokens(part))


def _has(source: Source, word: str) -> bool:
    return source.mentions((word,)) and any(t.text == word for p in source.parts for t in source.tokens(p))


def _declaration(sources: Sequence[Source], name: str) -> Token | None:
    for source in sources:
        for part in source.parts:
            if part.directive is None:
                for token in _declared(source.tokens(part)):
                    if token.text == name:
                        return token
    return None


def _declared(tokens: Sequence[Token]) -> Iterator[Token]:
    """The names that follow a type, and the enumerators."""
    in_enum, depth = False, 0
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        in_enum = (in_enum or before.text == "enum") and before.text not in ("}", ";")
        depth += {"(": 1, ")": -1}.get(before.text, 0)
        # `T* name` declares, and `a * name` multiplies.
        ends_a_type = before.text in ("*", "&", ">") and not before.spaced and token.spaced
        is_type = _NAME.fullmatch(before.text) and before.text not in _BEFORE_A_USE
        is_enumerator = in_enum and depth <= 0 and before.text in ("{", ",") and after.text != "("
        if is_enumerator or ((is_type or ends_a_type) and after.text in _AFTER_A_DECLARED_NAME):
            yield token
