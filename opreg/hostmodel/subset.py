"""Finds C++ that a host compiler takes and the device's does not. docs/device-rules.md has the rules.

It reads tokens and resolves no name, so it judges only what is certain: code outside every `#if`, functions whose heads
use no macro, and names that mean one thing in the whole unit. sides.py sees more, where there is a clang.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple

from opreg.files.cpp.code import IF, CppCode, code_of, fork
from opreg.files.cpp.lexer import OPENS, Source, Token
from opreg.hostmodel import MODEL_INCLUDE

_DEVICE_FUNCTIONS = ("__aicore__", "__simd_vf__", "__simd_callee__")
_DEVICE_WORDS = (*_DEVICE_FUNCTIONS, "__global__")
_EITHER_SIDE = ("constexpr", "__host__", "__host_aicore__")
_STATEMENTS = ("if", "for", "while", "switch", "catch", "operator")
_BEFORE_A_CALL = ("return", "else", "do")
_HEAP = ("malloc", "calloc", "realloc")
# The rest of std may be type traits and constexpr functions, which need no library at run time.
_LIBRARY = """vector string map set unordered_map unordered_set list deque queue stack function shared_ptr unique_ptr
make_shared make_unique cout cerr ofstream ifstream sort stable_sort fill copy accumulate transform memcpy memset malloc
exp exp2 expm1 log log2 log10 log1p pow sqrt sin cos tan tanh erf floor ceil round fabs fmod""".split()  # noqa: SIM905
_ELEMENT = re.compile(r"[A-Z]|DTYPE_\w+|u?int\d+_t|int|float|half|bfloat16_t|bool")
_MACRO = re.compile(r"__\w+|[A-Z][A-Z\d_]+|#if")


class Side(Enum):
    """Where a function runs."""

    HOST = "host"
    DEVICE = "device"
    KERNEL = "kernel"
    UNKNOWN = "unknown"  # both, or as a macro says


class Finding(NamedTuple):
    """A breach of the subset. One that is not `refused` compiles, and is a warning."""

    token: Token
    cause: str
    remedy: str
    refused: bool = True

    def __str__(self) -> str:
        return f"{self.token.location}: {self.cause}\n  {self.remedy}"


class _Function(NamedTuple):
    name: Token
    side: Side
    head: CppCode  # up to its name
    body: CppCode  # empty in a declaration
    member: bool


def check_subset(judged: Sequence[Source], others: Sequence[Source]) -> list[Finding]:
    """`judged` are the files that the unit certainly includes, and `others` those that it may."""
    read = [source for source in judged if source.mentions(_DEVICE_WORDS)]
    unit = _Unit(read, [source for source in (*judged, *others) if source not in read])
    return [finding for function in unit.functions for finding in unit.findings(function)]


def is_device_code(source: Source, line: int) -> bool:
    """Whether a line lies in a function that only the device runs, whatever condition it stands under."""
    return any(first <= line <= last for first, last in _device_lines(source))


@lru_cache(maxsize=64)
def _device_lines(source: Source) -> list[tuple[int, int]]:
    return [
        (function.name.location.line, function.body.tokens[-1].location.line)
        for function in _functions(code_of(source, source.parts))
        if function.body and function.side in (Side.DEVICE, Side.KERNEL)
    ]


class _Unit:
    def __init__(self, read: Sequence[Source], unread: Sequence[Source]) -> None:
        self._read = read
        self._unread = unread
        self.functions = [function for source in read for function in _functions(_certain_code(source))]
        self._named: dict[str, list[_Function]] = {}
        for function in self.functions:
            self._named.setdefault(function.name.text, []).append(function)

    def findings(self, function: _Function) -> Iterator[Finding]:
        if function.side is Side.UNKNOWN:
            return
        if function.side is not Side.HOST:
            yield from _features(function)
        body = function.body
        for index in body.find([name for name in body.words if name in self._named], "("):
            if _is_plain_call(body, index) and (finding := self._judge_call(function, body.tokens[index])):
                yield finding

    def _judge_call(self, caller: _Function, call: Token) -> Finding | None:
        name = call.text
        named = self._named[name]
        sides = {each.side for each in named}
        defined = [each for each in named if each.body]
        free = not any(each.member for each in named)
        if caller.side is Side.HOST:
            # The C library has many a name in lower case.
            if sides != {Side.DEVICE} or not free or not name[0].isupper():
                return None
            cause = f"host code calls {name}, which is an __aicore__ function"
            remedy = "give the host a function of its own"
        elif sides == {Side.HOST} and free and defined:
            cause = f"device code calls {name}, which is a host function"
            remedy = f"declare it `__aicore__ inline`, at {defined[0].name.location}"
        elif len(named) == 1 and named[0] is caller and not caller.head.has_any(("template", "::")):
            cause = f"{name} calls itself, and device code has no recursion"
            remedy = "write it as a loop"
        else:
            return None
        # A member hides the interfaces of its name.
        if self._may_mean_another(name) or (free and name in _model_words()):
            return None
        return Finding(call, cause, remedy)

    def _may_mean_another(self, name: str) -> bool:
        """Whether the name occurs where no function was looked for."""
        for source in self._read:
            certain = set(source.unconditional)
            hidden = (part for part in source.parts if part.directive or part not in certain)
            if any(token.text == name for part in hidden for token in source.tokens(part)):
                return True
        return any(source.mentions((name,)) for source in self._unread)


@cache
def _model_words() -> frozenset[str]:
    """Every word of the model's headers, as macros make some of the interfaces' names."""
    texts = (re.sub(r"//.*", "", path.read_text("utf-8")) for path in MODEL_INCLUDE.rglob("*.h"))
    return frozenset(word for text in texts for word in re.findall(r"\w+", text))


def _certain_code(source: Source) -> CppCode:
    """The code outside every condition, with an `#if` where each one was."""
    certain = set(source.unconditional)
    tokens: list[Token] = []
    for part in source.parts:
        if part.directive in OPENS and part != source.guard:
            tokens.append(fork(IF, source, part.start))
        elif part.directive is None and part in certain:
            tokens += source.tokens(part)
    return CppCode(tokens)


def _functions(code: CppCode) -> Iterator[_Function]:
    scopes: list[bool] = []  # for each open brace, whether it is not a namespace's
    start = index = 0
    while index < len(code):
        text = code.at(index)
        if text == "(":
            index = code.items(index)[1]
            continue
        end = index + 1
        if text in (";", "{"):
            head = code[start:index]
            name = _name_in(head)
            if name is not None:
                end = code.items(index)[1] if text == "{" else end
                member = any(scopes) or head.at(name - 1) == "::"
                body = code[index:end] if text == "{" else CppCode()
                yield _Function(head.tokens[name], _side(head, name), head[:name], body, member)
            elif text == "{":
                scopes.append(not head.has_any(("namespace", "extern")))
        elif text == "}" and scopes:
            scopes.pop()
        if text in (";", "{", "}"):
            start = end
        index = end


def _name_in(head: CppCode) -> int | None:
    """The index of the name, if this is a function's head."""
    index = 0
    while index < len(head):
        text = head.at(index)
        if text in ("=", *_STATEMENTS):
            return None
        if text in ("(", "[") or (text == "<" and head.at(index - 1) == "template"):
            index = head.items(index)[1]
        elif text.isidentifier() and head.at(index + 1) == "(" and not text.startswith("__"):
            return index
        else:
            index += 1
    return None


def _side(head: CppCode, name: int) -> Side:
    before = head[:name]
    if before.has_any(_EITHER_SIDE):
        return Side.UNKNOWN
    if "__global__" in before:
        return Side.UNKNOWN if "__aicpu__" in before else Side.KERNEL
    if before.has_any(_DEVICE_FUNCTIONS):
        return Side.DEVICE
    marked = any(_MACRO.fullmatch(text) for text in head.texts[: name + 1]) or head.has_any(
        ("[", "__aicore__")
    )
    return Side.UNKNOWN if marked or name == 0 else Side.HOST


def _is_plain_call(body: CppCode, index: int) -> bool:
    """Not a member's, not a variable's declaration, and not of a lambda with that name."""
    before = body.at(index - 1)
    if before in (".", "->", "::", ">") or (before.isidentifier() and before not in _BEFORE_A_CALL):
        return False
    return not body.find(body.at(index), "=")


def _features(function: _Function) -> Iterator[Finding]:
    head, body = function.head, function.body
    for index in head.find("virtual"):
        yield Finding(
            head.tokens[index], "device code has no virtual functions", "choose with a template parameter"
        )
    for index in head.find(("noinline", "__noinline__")):
        cause = f"{function.name.text} is not inline, so it gets no automatic synchronisation"
        yield Finding(head.tokens[index], cause, "remove noinline, or order its pipes by hand", refused=False)
    # A placement new takes no memory.
    allocations = [at for at in body.find("new") if body.at(at + 1) != "("]
    allocations += [at for at in body.find(_HEAP, "(") if _is_plain_call(body, at)]
    for index in allocations:
        cause = f"device code has no heap, and so no {body.at(index)}"
        yield Finding(body.tokens[index], cause, "use a local variable, or a LocalTensor")
    for index in body.find("typeid"):
        yield Finding(body.tokens[index], "device code has no typeid", "compare types with IsSameType")
    for index in body.find("std", "::", _LIBRARY):
        if body.at(index - 1) != "::" or not body.at(index - 2).isidentifier():
            cause = f"device code cannot use std::{body.at(index + 2)}"
            yield Finding(body.tokens[index], cause, "use Ascend C's tensors and instructions")
    for call in body.calls("SetGlobalBuffer"):
        texts = call.arguments[0].texts if call.arguments else []
        cast = texts[1:4] if texts[:1] == ["reinterpret_cast"] else texts[:3]
        if cast[:1] in (["("], ["<"]) and cast[2:] == ["*"] and _ELEMENT.fullmatch(cast[1]):
            cause = "SetGlobalBuffer takes a pointer to global memory, and this cast drops __gm__"
            yield Finding(call.arguments[0].tokens[0], cause, f"cast to `__gm__ {cast[1]}*`")
