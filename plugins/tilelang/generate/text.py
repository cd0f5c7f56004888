"""Names, literals and line breaks of generated Python, such that `ruff format` leaves it alone."""

from __future__ import annotations

import ast
import builtins
import itertools
import keyword
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from opreg.backend import cpp_name
from opreg.expressions import Expression

WIDTH = 88
INDENT = "    "
_COMMENT_WIDTH = 60

# What the templates bind, what the fork's C++ binds, and what ruff takes for a digit.
_TAKEN = frozenset(
    """
    T tilelang torch math argparse functools main kernel plan golden check solve runs source_row choose_blocks
    get_configs supply_prog ub_bytes dtype accum_dtype cid vid step tile tiles chunk chunks row col start valid
    broadcast rows batch lead sizes scalars blocks shapes tensors results result expected actual compiled
    autotune device rng i j bx by ko lanes stream pipe call fftsAddr fftsLen a_l1 b_l1 c_l0
    sub_M sub_N half_M m_num n_num block_M block_N block_K VEC_NUM CORES BLOCKS CASES PASS_CONFIGS THREADS
    TUNABLE TOLERANCES l I O maximum minimum to_integer values common counts given present saturate draw within
    tuned label limits listed wanted rtol atol each workspace help EPILOGUE_ROWS
    matrix counters take put distinct in_range
    """.split()  # noqa: SIM905
)
_NUMBERED = re.compile(r"(t|r|u|m|s|v|i|p|extent|flag|size)\d+|.*_(rows|cols|shape|before|(step|span)\d)")


def identifier(name: str) -> str:
    """A user's name as a variable of the script, and of the C++ that TileLang makes of it.

    Different names stay different.
    """
    safe = name if name[0].isupper() and not name.endswith("_") else cpp_name(name)
    # A tensor whose name holds "workspace" gets cross-core flags.
    safe = re.sub(r"work(_*)space", r"work_\1space", safe)
    clash = safe in _TAKEN or keyword.iskeyword(safe) or hasattr(builtins, safe) or _NUMBERED.fullmatch(safe)
    return f"{safe}_" if clash else safe


def literal(value: Any, infinity: str = "math.inf") -> str:
    if isinstance(value, str):
        text = "".join(c if c.isalnum() or c in " _-." else f"\\U{ord(c):08X}" for c in value)
        return '"' + re.sub(r"\\U([0-9A-F]{8})", lambda m: "\\U" + m[1].lower(), text) + '"'
    if isinstance(value, list | tuple):
        return f"({', '.join(literal(each) for each in value)}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return "math.nan" if math.isnan(value) else f"{'-' * (value < 0)}{infinity}"
    return repr(value).replace("e+", "e")


def comment(text: str) -> list[str]:
    """A formula's text, as comment lines that fit beside a kernel's statements."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.wrap(printable, _COMMENT_WIDTH, initial_indent="# ", subsequent_indent=f"# {INDENT}")


def python(expression: Expression, constants: Mapping[str, Any], names: Mapping[str, str]) -> str:
    """A registry expression in Python. A tensor x has its shape in `x_shape`."""

    class Respell(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            given = {"true": True, "false": False, **constants}
            return ast.Constant(given[node.id]) if node.id in given else ast.Name(names[node.id])

        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            return ast.Name(literal(node.value))

        def visit_Call(self, node: ast.Call) -> ast.expr:
            function = ast.unparse(node.func)
            if function == "numel":
                return ast.Name(f"math.prod({identifier(ast.unparse(node.args[0]))}_shape)")
            function = "tilelang.cdiv" if function == "ceil_div" else function
            return ast.Call(ast.Name(function), [self.visit(each) for each in node.args], [])

    return ast.unparse(Respell().visit(ast.parse(expression.text, mode="eval")))


def mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w.]){re.escape(name)}\b", text))


def needed(assignments: Sequence[tuple[str, str]], readers: Iterable[str]) -> list[str]:
    """The assignments that the readers depend on, as statements."""
    text, kept = "\n".join(readers), []
    for name, value in reversed(assignments):
        if mentions(text, name):
            kept.append(f"{name} = {value}")
            text += f"\n{value}"
    return kept[::-1]


def tidy(source: str) -> str:
    """Break long lines at their brackets. With a trailing comma, a formatter keeps that at any width."""
    return "".join(f"{part}\n" for line in source.strip().splitlines() for part in _broken(line.rstrip()))


def _broken(line: str) -> Iterator[str]:
    code, marker, comment = line.partition("  # ")
    group = None if len(code) <= WIDTH or line.lstrip().startswith(("#", '"""')) else _last_brackets(code)
    if not group:
        yield line
        return
    indent = code[: len(code) - len(code.lstrip())]
    yield code[: group[0] + 1] + marker + comment
    for start, stop in itertools.pairwise(group):
        if item := code[start + 1 : stop].strip():
            yield from _broken(f"{indent}{INDENT}{item},")
    yield indent + code[group[-1] :]


def _last_brackets(code: str) -> list[int] | None:
    """The positions of the last outermost brackets that can take a trailing comma, and of their commas."""
    found, depth = None, 0
    marks: list[int] = []
    for token in re.finditer(r'"(?:\\.|[^"\\])*"|[][(){},]', code):
        symbol = token[0]
        if symbol in "([{":
            depth += 1
            marks = [token.start()] if depth == 1 else marks
        elif symbol == "," and depth == 1:
            marks.append(token.start())
        elif symbol in ")]}":
            depth -= 1
            is_call = symbol == ")" and re.match(r"[\w)]", code[max(0, marks[0] - 1)])
            if not depth and token.start() > marks[0] + 1 and (is_call or len(marks) > 1 or symbol == "}"):
                found = [*marks, token.start()]
    return found
