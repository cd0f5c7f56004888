"""Turns the two things that bisheng adds to C++'s grammar into C++: launches, and a kernel's core type.

It works on text, before the preprocessor, so that a unit costs one compiler call. No line moves.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from opreg.hostmodel import DriverError

Shape = tuple[int, int]  # the cube and vector cores of one block
VECTOR: Shape = (0, 1)
CUBE: Shape = (1, 0)
MIXED: Shape = (1, 2)

_TASK_TYPES = {
    "AIV_ONLY": VECTOR,
    "AIC_ONLY": CUBE,
    "MIX_AIV_1_0": VECTOR,
    "MIX_AIC_1_0": CUBE,
    "MIX_AIC_1_1": (1, 1),
    "MIX_AIC_1_2": MIXED,
}
_NOT_CODE = (
    r"""//(?:\\\r?\n|[^\n])*|/\*.*?\*/|R"([^\s()\\]{0,16})\(.*?\)\1"|"(?:\\.|[^"\\\n])*\""""
    r"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])+'"
)
_CORE_TYPE = r"\b__vector__\b|\b__cube__\b|\b__mix__\s*\(([^,()]+),([^,()]+)\)"
_CUBE_WORK = r"\b(?:Mmad|Fixpipe|LoadData|REGIST_MATMUL_OBJ|MatmulImpl)\b"
_SPACE = " \t\r\n\\"


class Rewritten(NamedTuple):
    text: str
    shapes: frozenset[Shape]  # of the kernels that state theirs
    has_plain_kernel: bool
    task_shapes: frozenset[Shape]  # from KERNEL_TASK_TYPE_DEFAULT
    uses_cube: bool


def blank_comments_and_strings(text: str) -> str:
    return re.sub(_NOT_CODE, lambda match: " " * len(match[0]), text, flags=re.DOTALL)


def rewrite(text: str, path: str) -> Rewritten:
    """Raises DriverError for a launch that is cut short."""
    if not re.search(rf"<<<|__global__|__vector__|__cube__|__mix__|KERNEL_TASK_TYPE|{_CUBE_WORK}", text):
        return Rewritten(text, frozenset(), has_plain_kernel=False, task_shapes=frozenset(), uses_cube=False)
    code = blank_comments_and_strings(text)
    edits = list(_launch_edits(code, text, path))
    shapes = set()
    for match in re.finditer(_CORE_TYPE, code):
        counts = (match[1], match[2]) if match[1] else ("1", "0") if match[0] == "__cube__" else ("0", "1")
        cubes, vectors = (" ".join(each.replace("\\", " ").split()) for each in counts)
        shapes.add((int(cubes), int(vectors)) if (cubes + vectors).isdigit() else MIXED)
        if body := _body_after(code, match.end()):
            edits.append((body, body, f" OPREG_KERNEL({cubes}, {vectors})"))
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    tasks = re.findall(r"\bKERNEL_TASK_TYPE(?:_DEFAULT\s*\(|\s*\([^,]*,)\s*KERNEL_TYPE_(\w+)", code)
    heads = re.findall(r"[^;{}#]*", code) if "__global__" in code else []
    return Rewritten(
        text,
        frozenset(shapes),
        any("__global__" in head and not re.search(_CORE_TYPE, head) for head in heads),
        frozenset(_TASK_TYPES[name] for name in tasks if name in _TASK_TYPES),
        bool(re.search(_CUBE_WORK, code)),
    )


def _body_after(code: str, start: int) -> int | None:
    """The place after the brace that opens the function declared at `start`, if it is defined there."""
    line = re.split(r"(?<![\\\r])\r?\n", code[max(0, start - 4096) : start])[-1]
    in_macro = line.lstrip().startswith("#")
    depth = 0
    for match in re.compile(r"[(){;]|(?<![\\\r])\r?\n").finditer(code, start):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth == 0 and match[0] == "{":
            return match.end()
        if match[0] == ";" or (in_macro and match[0].isspace()):
            break
    return None


def _launch_edits(code: str, text: str, path: str) -> Iterator[tuple[int, int, str]]:
    for match in re.finditer(r"<<<", code):
        start = _callee_start(code, match.start())
        if code[start : match.start()].strip(_SPACE).endswith("operator"):
            continue
        close = re.compile(r"[^;]*?(>>>)(?=[\s\\]*\()").match(code, match.end())
        if not close or start == match.start():
            line = text.count("\n", 0, match.start()) + 1
            column = match.start() - text.rfind("\n", 0, match.start())
            raise DriverError(
                f"{path}:{line}:{column}: this launch is incomplete\n"
                "  write kernel<<<blocks, nullptr, stream>>>(arguments)"
            )
        yield start, start, " ::opreg::host::Launch(::opreg::host::Site(), [&](const auto&... opregArgs) { "
        yield match.start(), match.end(), "(opregArgs...); }, "
        yield close.start(1), close.end(1), ")"


def _callee_start(code: str, end: int) -> int:
    """Walks back over a name such as `ns::kernel_##T<half, (N > 8)>`."""
    start = end
    while True:
        at = _skip_space(code, start)
        if code[at - 1 : at] == ">":
            at = _skip_space(code, _opening(code, at - 1))
        if code[at - 1 : at] == ")" and start == end:
            # A name in brackets, or one that a macro makes.
            at = _opening(code, at - 1)
        elif not re.match(r"\w", code[at - 1 : at]):
            return start
        word = re.search(r"\w*\Z", code[max(0, at - 512) : at])
        if word and word[0] in ("else", "return", "do"):
            return min(start, at) if code[at : at + 1] == "(" else start
        start = at - (len(word[0]) if word else 0)
        before = _skip_space(code, start)
        if code[max(0, before - 2) : before] not in ("::", "##"):
            return start
        start = before - 2


def _skip_space(code: str, at: int) -> int:
    while at > 0 and code[at - 1] in _SPACE:
        at -= 1
    return at


def _opening(code: str, close: int) -> int:
    """The bracket that the one at `close` closes. Within round brackets, `<` and `>` compare."""
    angles = rounds = 0
    for at in range(close, -1, -1):
        rounds += {")": 1, "(": -1}.get(code[at], 0)
        if rounds == 0:
            angles += {">": 1, "<": -1}.get(code[at], 0)
            if angles == 0:
                return at
    return close
