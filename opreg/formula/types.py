"""Decides where a formula computes in integers.

An integer expression is made of integer tensors, attrs and constants, by operations that keep them whole. It
is computed in integers when it is stored or cast to an integer type, or compared with another. All else is
float32. Integers have 32 bits, or 64 if a tensor, a cast or a constant needs them. They wrap around as
NumPy's do.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from opreg.formula.graph import COMPARISONS, LOGIC, Node, ordered
from opreg.formula.parse import Formula
from opreg.hardware import DType

_KEEP_WHOLE = frozenset(
    "add sub mul neg abs relu max min round floor ceil sum amax amin slice concat".split()  # noqa: SIM905
)

_ARITHMETIC: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")},
    "pow": lambda base, exponent: base ** min(exponent, 65),
}
_BEYOND = 2**65

Use = tuple[Node, bool]


@dataclass(frozen=True)
class Typing:
    """A use is a node, and whether it is computed in integers there. One node may have both uses."""

    bits: int
    outputs: Mapping[str, Use]
    operands: Mapping[Use, tuple[Use, ...]]  # every use, operands first


def integer_range(dtype: DType) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    bits = 1 if dtype.kind == "bool" else dtype.bits
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if dtype.kind == "int" else (0, 2**bits - 1)


def assign_types(formula: Formula, dtypes: Mapping[str, DType]) -> Typing:
    """The typing of one variant."""
    nodes = ordered(formula.syntax.outputs.values())
    whole: set[Node] = set()
    for node in nodes:
        if _is_whole(node, whole, formula, dtypes):
            whole.add(node)
    outputs = {
        name: (node, node in whole and dtypes[name].kind != "float")
        for name, node in formula.syntax.outputs.items()
    }
    wanted = set(outputs.values())
    operands = {}
    for node in reversed(nodes):
        for integer in (False, True):
            if (node, integer) in wanted:
                operands[node, integer] = _operands(node, integer, whole)
                wanted.update(operands[node, integer])
    integers = [node for node, integer in operands if integer]
    named = [dtypes[name] for name, (_, integer) in outputs.items() if integer]
    named += [dtypes[node.value] for node in integers if node.op == "input"]
    named += [node.value for node in integers if node.op == "cast"]
    ends = [integer_range(dtype)[1] for dtype in named] + _constants(integers[::-1], outputs, operands)
    wide = any(not -(2**31) <= end < 2**31 for end in ends)
    return Typing(64 if wide else 32, outputs, dict(reversed(operands.items())))


def _constants(
    integers: Sequence[Node], outputs: Mapping[str, Use], operands: Mapping[Use, tuple[Use, ...]]
) -> list[int]:
    """The values of the largest constant expressions among `integers`, such as `2**31 - 1`."""
    values: dict[Node, int] = {}
    for node in integers:
        if node.op == "const":
            values[node] = node.value
        elif node.op in _ARITHMETIC and all(arg in values for arg in node.args):
            value = _ARITHMETIC[node.op](*(values[arg] for arg in node.args))
            values[node] = max(-_BEYOND, min(value, _BEYOND))
    read = [
        *outputs.values(),
        *(use for (node, _), uses in operands.items() if node not in values for use in uses),
    ]
    return [values[node] for node, integer in read if integer and node in values]


def _is_whole(node: Node, whole: set[Node], formula: Formula, dtypes: Mapping[str, DType]) -> bool:
    match node.op:
        case "const":
            return isinstance(node.value, int)
        case "input":
            return dtypes[node.value].kind != "float"
        case "name":
            return formula.signature.attrs.get(node.value, "int") in ("int", "bool")
        case "cast":
            return bool(node.value.kind != "float")
        case "where":
            return whole.issuperset(node.args[1:])
        case "pow":
            return whole.issuperset(node.args) and node.args[1].op == "const"
    return node.op in COMPARISONS | LOGIC or (node.op in _KEEP_WHOLE and whole.issuperset(node.args))


def _operands(node: Node, integer: bool, whole: set[Node]) -> tuple[Use, ...]:
    if node.op in COMPARISONS:
        integer = whole.issuperset(node.args)
    elif node.op == "cast":
        integer = node in whole and node.args[0] in whole
    conditions = len(node.args) if node.op in LOGIC else int(node.op == "where")
    return tuple((arg, arg in whole if i < conditions else integer) for i, arg in enumerate(node.args))
