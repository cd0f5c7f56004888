"""The operations that Ascend C has a call for. The core expands every other one into these."""

from __future__ import annotations

from typing import NamedTuple

from opreg.backend import ONE, Level, Node, Program, expand


class Call(NamedTuple):
    """A vector call, with its form for a scalar as the second operand, if it has one."""

    name: str
    with_scalar: str = ""
    scratch: int = 0  # floats for each element, that a high-level call takes (Get*TmpBufferFactorSize)


_ARITHMETIC = {
    "add": Call("Add", "Adds"),
    "sub": Call("Sub"),
    "mul": Call("Mul", "Muls"),
    "max": Call("Max", "Maxs"),
    "min": Call("Min", "Mins"),
}
ON_FLOATS = {
    **_ARITHMETIC,
    "div": Call("Div"),
    "abs": Call("Abs"),
    "relu": Call("Relu"),
    "exp": Call("Exp"),
    "ln": Call("Ln"),
    "sqrt": Call("Sqrt"),
    "erf": Call("Erf", scratch=3),
    "near_sin": Call("Sin", scratch=3),
    "near_cos": Call("Cos", scratch=3),
    "pow": Call("Power", scratch=4),
}
ON_INTEGERS = {
    **_ARITHMETIC,
    "bitand": Call("And"),
    "bitor": Call("Or"),
    "shift_down": Call("", "ShiftRight"),
}
# These are in opreg/formula/serial_integers.h. They serve wherever the vector unit has no form for the operands.
ON_SCALAR_UNIT = {
    "bitand": "BitAnd",
    "bitor": "BitOr",
    "quotient": "Quotient",
    "shift_up": "ShiftUp",
    "shift_down": "ShiftDown",
}
ON_MASKS = {"and": "And", "or": "Or", "not": "Not"}
COMPARE_MODES = {"lt": "LT", "le": "LE", "gt": "GT", "ge": "GE", "eq": "EQ", "ne": "NE"}
ROUND_MODES = {"round": "CAST_RINT", "floor": "CAST_FLOOR", "ceil": "CAST_CEIL"}
# These are in opreg/formula/host_scalars.h.
ON_HOST = {
    **{op: call.name for op, call in _ARITHMETIC.items()},
    **ON_SCALAR_UNIT,
    **ON_MASKS,
    "lt": "Lt",
    "le": "Le",
    "gt": "Gt",
    "ge": "Ge",
    "eq": "Eq",
    "ne": "Ne",
    "where": "Where",
    "neg": "Neg",
    "abs": "Abs",
    "div": "Div",
    "pow": "Pow",
    "exp": "Exp",
    "ln": "Ln",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
    "erf": "Erf",
    "sin": "Sin",
    "cos": "Cos",
    "round": "Round",
    "floor": "Floor",
    "ceil": "Ceil",
}

_FOR_INTEGERS = {*ON_INTEGERS, *ON_SCALAR_UNIT, "eq", "where"}
_FOR_OTHERS = {*ON_FLOATS, *ON_MASKS, *COMPARE_MODES, *ROUND_MODES, "where"}


def in_calls(program: Program, flat: bool) -> Program:
    """The same values, by operations that have calls. Every load is then of ELEMENT level."""

    def load(node: Node) -> Node:
        tile = Node("load", (), node.value, node.type, Level.ELEMENT, node.origin)
        if node.level == Level.ELEMENT or flat:
            return tile
        # A copy puts each row's value in a block of its own. Reducing that one column packs them.
        return Node("amax", (tile,), ONE, node.type, Level.ROW, node.origin)

    return expand(program, _has_call, load)


def _has_call(node: Node) -> bool:
    if node.level == Level.SCALAR:
        return node.op in ON_HOST
    if node.op == "sub" and node.args[0].level == Level.SCALAR:
        return False  # Muls and Adds need no tile to hold the scalar
    return node.op in (_FOR_INTEGERS if node.args[-1].is_integer else _FOR_OTHERS)
