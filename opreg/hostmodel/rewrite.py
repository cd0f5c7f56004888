"""Turns what bisheng adds to C++'s grammar into C++: launches, sides, core types, workspaces, vector functions.

It works before the preprocessor, so that a unit costs one compiler call. No line moves.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from opreg.files.cpp.code import FORKS, CppCode, as_written
from opreg.files.cpp.kernels import CORE_TYPES, REGISTERS_MATMUL, CppKernels, body_after, core_types
from opreg.files.cpp.lexer import Source
from opreg.hostmodel import DriverError

Edit = tuple[int, int, str]  # what replaces a span of the text

_WORKSPACE_MARK = "__kfc_workspace__"
_VECTOR_FUNCTION = "__simd_vf__"
_SIDES = re.compile(r"aicore\s*\]")
_CLOSURE = "[=](const auto&... opregArgs)"
_AFTER_A_VALUE = ("and", "or", "xor", "not_eq", "bitand", "bitor")
_BEFORE_A_LAUNCH = ("else", "return", "do")


def rewrite(source: Source, *, qualifiers: bool = True, stub: bool = True) -> list[Edit]:
    """Raises DriverError for a launch that is cut short. The options are those of CoreRules."""
    if not source.mentions(("<<<", _WORKSPACE_MARK, _VECTOR_FUNCTION, *CORE_TYPES)) and not _SIDES.search(
        source.text
    ):
        return []
    makers = (
        _launch_edits,
        _side_edits,
        _vector_function_edits,
        *([_workspace_edits] if stub else []),
        *([_kernel_edits] if qualifiers else []),
    )
    # Where an #if gives a kernel several heads, each asks for the same edit of its body.
    edits = (edit for code in as_written(source) for make in makers for edit in make(code))
    return [*dict.fromkeys(edits), *_redefinition_edits(source)]


def edited(text: str, edits: Iterable[Edit]) -> str:
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + "\\\n" * text.count("\n", start, end) + text[end:]
    return text


def _kernel_edits(code: CppCode) -> Iterator[Edit]:
    stated: dict[int, set[str]] = {}
    for each in core_types(code):
        if (brace := body_after(code, each.end)) is not None:
            stated.setdefault(brace, set()).add(f" OPREG_KERNEL({each.cubes}, {each.vectors})")
    plain = {body_after(code, index) for index in code.find("__global__") if _states_no_cores(code, index)}
    for brace, statements in stated.items():
        # Where an #if chooses among several, the kernel takes the unit's shape.
        if len(statements) == 1 and brace not in plain:
            _, after = code.tokens[brace].span
            yield after, after, statements.pop()


def _side_edits(code: CppCode) -> Iterator[Edit]:
    """The attributes that `__aicore__` and `__host_aicore__` stand for. An index or a lambda may look like one."""
    for index in code.find("[", "aicore", "]"):
        if code.at(index + 3).isidentifier() and code.at(index + 3) not in _AFTER_A_VALUE:
            yield code.tokens[index].span[0], code.tokens[index + 2].span[1], " __aicore__ "
    for index in code.find("[", "host", ",", "aicore", "]"):
        if code.at(index + 5) not in ("(", "{"):
            yield code.tokens[index].span[0], code.tokens[index + 4].span[1], " __host_aicore__ "


def _redefinition_edits(source: Source) -> Iterator[Edit]:
    """A source may repeat bisheng's definition of `__aicore__`, which must not replace the model's."""
    for part in source.parts:
        if part.directive == "define":
            code = CppCode(source.tokens(part))
            if code.texts == ["__aicore__", "[", "aicore", "]"]:
                yield *code.tokens[0].span, "OPREG_UNUSED_AICORE"


def _vector_function_edits(code: CppCode) -> Iterator[Edit]:
    """A kernel may call one without asc_vf_call, so its own body says where it starts and ends."""
    for brace in {body_after(code, index) for index in code.find(_VECTOR_FUNCTION)}:
        if brace is not None:
            _, after = code.tokens[brace].span
            yield after, after, " OPREG_VECTOR_FUNCTION "


def _workspace_edits(code: CppCode) -> Iterator[Edit]:
    if _WORKSPACE_MARK not in code:
        return
    for kernel in CppKernels(code).functions:
        marked = next((each for each in kernel.parameters or () if _WORKSPACE_MARK in each), None)
        if marked is None or not kernel.body:
            continue
        name = marked.texts[-1]
        if name.isidentifier() and name not in (_WORKSPACE_MARK, "GM_ADDR"):
            registers = code[kernel.body.start : kernel.body.stop].has_any(REGISTERS_MATMUL)
            _, after = code.tokens[kernel.body.start].span
            yield after, after, f" OPREG_KFC_WORKSPACE({name}, {str(registers).lower()})"


def _states_no_cores(code: CppCode, index: int) -> bool:
    """Whether the `__global__` at `index` has a head of its own, after a directive, with no core type."""
    start = end = index
    while code.at(start) not in (*FORKS, ";", "{", "}", ""):
        start -= 1
    while code.at(end) not in (*FORKS, ";", "{", ""):
        end += 1
    head = code[start + 1 : end]
    return code.at(start) in FORKS and head.has_any(("(",)) and not head.has_any(CORE_TYPES)


def _launch_edits(code: CppCode) -> Iterator[Edit]:
    tokens = code.tokens
    closes = code.find(">", ">", ">", "(")
    for index in code.find("<<", "<"):
        if code.at(index - 1) == "operator" or tokens[index + 1].spaced:
            continue
        start = _callee_start(code, index)
        close = closes[later] if (later := bisect_right(closes, index)) < len(closes) else None
        if close is None or start == index or ";" in code[index:close]:
            raise DriverError(
                f"{tokens[index].location}: this launch is incomplete\n"
                "  write kernel<<<blocks, nullptr, stream>>>(arguments)"
            )
        before, _ = tokens[start].span
        yield before, before, f" ::opreg::host::Launch(::opreg::host::Site(), {_CLOSURE} {{ OPREG_LAUNCHED "
        yield tokens[index].span[0], tokens[index + 1].span[1], "(opregArgs...); }, "
        yield tokens[close].span[0], tokens[close + 2].span[1], ")"


def _callee_start(code: CppCode, end: int) -> int:
    """Walks back over a name such as `ns::kernel_##T<half, (N > 8)>`."""
    start = end
    while True:
        at = code.opening(start - 1) if code.at(start - 1) == ">" else start
        if code.at(at - 1) == ")" and start == end:
            # A name in brackets, or one that a macro makes.
            start = at = code.opening(at - 1)
        word = code.at(at - 1)
        if not f"_{word}".isidentifier() or word in ("", *_BEFORE_A_LAUNCH):
            return start
        start = at - 1
        if code.at(start - 1) not in ("::", "##"):
            return start
        start -= 1
