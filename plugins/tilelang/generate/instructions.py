"""The table of what `T.tile` has. The core expands every other operation into these.

The spelling of a serial instruction is the value of one element, which the scalar unit computes in a loop. `scratch`
is what the compiler adds for its own routines.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from opreg.backend import Instruction, Node, Target

_FLOAT, _INT32, _INT64 = ("float32",), ("int32",), ("int64",)

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SYMBOLS |= {"eq": "==", "ne": "!="}
# No instruction does these for 32 bits or more, so tiles too go through them element by element.
_INTEGER_FORMS = {
    "quotient": "T.floordiv({}, {})",
    "shift_up": "{} << {}",
    "shift_down": "{} >> {}",
    "bitand": "{} & {}",
    "bitor": "{} | {}",
}
SCALAR_FORMS = {"neg": "-{}", "and": "T.And({}, {})", "or": "T.Or({}, {})", "not": "T.Not({})"}
SCALAR_FORMS |= {"where": "T.Select({}, {}, {})", **_INTEGER_FORMS}
SCALAR_FORMS |= {op: f"{{}} {symbol} {{}}" for op, symbol in _SYMBOLS.items()}
ELEMENT_FORMS = {**SCALAR_FORMS, "max": "T.max({}, {})", "min": "T.min({}, {})"}

_ROUND_MODES = {"round": "CAST_RINT", "floor": "CAST_FLOOR", "ceil": "CAST_CEIL"}
_COMPARE_MODES = {"lt": "LT", "le": "LE", "gt": "GT", "ge": "GE", "eq": "EQ"}
_ROUTINES = {"near_sin": ("sin", "t"), "near_cos": ("cos", "t"), "pow": ("pow", "tt")}
_REDUCERS = {"sum": "reduce_sum", "amax": "reduce_max", "amin": "reduce_min"}

# The printer addresses these.
LOAD = Instruction("load", "", overlaps=False)
STORE = Instruction("store", "")
# Onto the totals so far, as the vector unit reduces no integers.
REDUCE_INTEGERS = Instruction("reduce_integers", "", serial=True)

COLUMN_NUMBERS = Instruction("column_numbers", "T.tile.createvecindex({0}, 0.0)")
REPEAT_FLOATS = Instruction("repeat", "T.tile.broadcast({0}, {1}, axis=0)", overlaps=False, scratch=8)
REPEAT_INTEGERS = Instruction("repeat", "{1}", serial=True, overlaps=False)


def _call(op: str, name: str, operands: str, dtypes: tuple[str, ...], more: str = "") -> Instruction:
    fields = ", ".join(f"{{{index}}}" for index in range(len(operands) + 1))
    return Instruction(op, f"T.tile.{name}({fields}{more})", operands, dtypes)


def _by_element(op: str, operands: str, dtypes: tuple[str, ...]) -> Instruction:
    return Instruction(op, ELEMENT_FORMS[op].format("{1}", "{2}"), operands, dtypes, serial=True)


def _arithmetic() -> Iterator[Instruction]:
    for op in ("add", "sub", "mul", "max", "min"):
        for operands in ["tt"] if op == "sub" else ["ts", "tt"]:
            yield _call(op, op, operands, _FLOAT + _INT32)
            yield _by_element(op, operands, _INT64)
    for op in _INTEGER_FORMS:
        for operands in ("ts", "st", "tt"):
            yield _by_element(op, operands, _INT32 + _INT64)
    yield _call("div", "div", "tt", _FLOAT)
    for op in ("abs", "exp", "ln", "sqrt"):
        yield _call(op, op, "t", _FLOAT)
    for op, mode in _ROUND_MODES.items():
        yield _call(op, "cast", "t", _FLOAT, f', "{mode}", {{count}}')
    for op, (name, operands) in _ROUTINES.items():
        yield _call(op, name, operands, _FLOAT)._replace(scratch=64, overlaps=False)


def _conditions() -> Iterator[Instruction]:
    for op, mode in _COMPARE_MODES.items():
        for operands in ("ts", "tt"):
            yield _call(op, "compare", operands, _FLOAT, f', "{mode}"')
    yield _call("where", "select", "tts", _FLOAT, ', "VSEL_TENSOR_SCALAR_MODE"')
    yield _call("where", "select", "ttt", _FLOAT, ', "VSEL_TENSOR_TENSOR_MODE"')


def _moves() -> Iterator[Instruction]:
    yield Instruction("fill", "{1}", "s", _INT64, serial=True)
    yield _call("fill", "fill", "s", ())
    yield Instruction("copy", "T.copy({1}, {0})", "t")
    for op, mode in (("cast", "CAST_NONE"), ("cast_nearest", "CAST_RINT")):
        yield _call(op, "cast", "t", (), f', "{mode}", {{count}}')._replace(overlaps=False)
    yield Instruction("cast_serial", 'T.cast({1}, "{dtype}")', "t", serial=True, overlaps=False)
    # Outside T.copy, the fork's parser turns a slice that has both bounds into a vector load.
    yield Instruction("spread", "T.tile.broadcast({0}, {1}[:{rows}], axis={axis})", "r", _FLOAT, scratch=8)
    yield Instruction("spread", "{1}", "r", serial=True)
    for op, name in _REDUCERS.items():
        yield Instruction(op, f"T.{name}({{1}}, {{0}}[:{{rows}}], dim=-1)", "t", _FLOAT, scratch=32)


def _suits_scalar_unit(node: Node) -> bool:
    """The fork's C++ has no name for NaN, and its compiler refuses what could not be folded, such as 1 / 0."""
    if node.op == "const":
        return node.type != "float" or not math.isnan(node.value)
    return node.op in (*SCALAR_FORMS, "from_int") and any(arg.op != "const" for arg in node.args)


TARGET = Target([*_arithmetic(), *_conditions(), *_moves()], _suits_scalar_unit)
