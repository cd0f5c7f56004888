"""Decides where a formula computes in integers, and in how many bits.

An integer expression is made of integer tensors, attrs and constants, by operations that keep them whole. It
is computed in integers when it is stored or cast to an integer type, compared with another, or read by an operator
that takes only integers. All else is float32.

Each such expression has 32 bits, or 64 if one of its tensors, casts or constants needs them, or the type that it is
stored or cast to. A comparison, a condition, an index and the operand of a cast each start an expression of their own.
Integers wrap around as NumPy's do.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from opreg.errors import Problem, raise_errors
from opreg.formula.functions import FUNCTIONS
from opreg.formula.graph import Node, Type
from opreg.formula.parse import Formula
from opreg.formula.products import sum_type
from opreg.formula.record import Kind
from opreg.formula.tensors import POSITIONS, TensorGraph, updated_input
from opreg.hardware import DTYPES, DType

# These give the same low bits at any width. So of a constant made by them, such as 2**31 - 1, only the value counts.
_WRAPPING: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "invert")},
    "pow": lambda base, exponent: base ** min(exponent, 65),
    "lshift": lambda value, places: value << min(places, 65) if places >= 0 else 0,
}
_BEYOND = 2**65

Use = tuple[Node, Type]


@dataclass(frozen=True)
class Typing:
    """A use is a node, and the type of number in which it is wanted there. One node may have several."""

    outputs: Mapping[str, Use]
    operands: Mapping[Use, tuple[Use, ...]]  # every use, operands first
    ops: Mapping[Node, str]  # what each node does: `&` of two conditions is "and"


def integer_range(dtype: DType) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    bits = 1 if dtype.kind == "bool" else dtype.bits
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if dtype.kind == "int" else (0, 2**bits - 1)


def assign_types(formula: Formula, dtypes: Mapping[str, DType], tensors: TensorGraph | None = None) -> Typing:
    """The typing of one variant's tensor graph, or of `tensors` in its place.

    Raises UserError where an index, or the operand of an operator on integers, is a float.
    """
    tensors = tensors or formula.tensors
    nodes = tensors.nodes
    facts = _Facts(formula, tensors, dtypes)
    for node in nodes:
        facts.add(node)
    raise_errors(facts.problems)
    outputs = {name: (node, facts.type_for([node], dtypes[name])) for name, node in tensors.outputs.items()}
    wanted = set(outputs.values())
    operands = {}
    types: tuple[Type, ...] = ("float", "int32", "int64")
    for node in reversed(nodes):
        for type_ in types:
            if (node, type_) in wanted:
                operands[node, type_] = tuple(zip(node.args, facts.operand_types(node, type_), strict=True))
                wanted.update(operands[node, type_])
    return Typing(outputs, dict(reversed(operands.items())), facts.ops)


def _needs_64_bits(dtype: DType) -> bool:
    return integer_range(dtype)[1] >= 2**31


class _Facts:
    """What follows for each node from its operands."""

    def __init__(self, formula: Formula, tensors: TensorGraph, dtypes: Mapping[str, DType]) -> None:
        self.formula, self.places, self.dtypes = formula, tensors.places, dtypes
        self.ops: dict[Node, str] = {}
        self.problems: list[Problem] = []
        self.conditions: set[Node] = set()
        self.whole: set[Node] = set()
        self.wide: set[Node] = set()
        self.constants: dict[Node, int] = {}

    def add(self, node: Node) -> None:
        function = FUNCTIONS.get(node.op)
        if function and function.on_conditions and self.conditions.issuperset(node.args):
            function = FUNCTIONS[function.on_conditions]
        self.ops[node] = function.name if function else node.op
        if function and function.kind is Kind.INTEGER and not self.whole.issuperset(node.args):
            message = "this operator takes integers, but is given a float"
            remedy = (
                f"{function.on_floats}\nor make the operand an integer, by its `dtype` or as cast(a, int32)"
            )
            self.problems.append(Problem(message, self.places[node], remedy))
        for index in node.args[1:] if node.op == "take" else ():
            self.check_index(index, node)
        if self.is_condition(node):
            self.conditions.add(node)
            self.whole.add(node)
        elif self.is_whole(node):
            self.whole.add(node)
            if self.is_wide(node):
                self.wide.add(node)

    def check_index(self, index: Node, node: Node) -> None:
        if index in self.conditions:
            remedy = "no shape can depend on data: keep the shape, with where(condition, x, 0)"
            self.problems.append(Problem("a condition cannot be an index", self.places[node], remedy))
        elif index not in self.whole:
            remedy = "give the tensor `dtype: int32` or `dtype: int64`, or write cast(index, int32)"
            self.problems.append(
                Problem("an index must be an integer, but this is a float", self.places[node], remedy)
            )

    def kind(self, node: Node) -> Kind | None:
        """None for what is no function: a leaf, a cast, or an operation on axes."""
        function = FUNCTIONS.get(self.ops[node])
        return function.kind if function else None

    def dtype(self, node: Node) -> DType | None:
        if node.op == "input":
            return self.dtypes[node.value]
        if node.op == "update" and (name := updated_input(node)):
            return self.dtypes[name]
        if node.op in POSITIONS or node.op in ("arange", "places"):
            return DTYPES["int32"]
        if node.op == "sorted":
            return DTYPES["float32"]
        if node.op == "matmul":
            return sum_type(node, self.dtypes)
        return node.value if node.op == "cast" else None

    def numbers(self, node: Node) -> Sequence[Node]:
        """Its operands, but for the condition of a choice, and for indices."""
        if node.op in ("take", "update"):
            return node.args[:1] if node.op == "take" else node.args[::2]
        return node.args[1:] if self.kind(node) is Kind.CHOICE else node.args

    def is_condition(self, node: Node) -> bool:
        if dtype := self.dtype(node):
            return dtype.kind == "bool"
        if node.op == "const":
            return isinstance(node.value, bool)
        if node.op == "name":
            return self.formula.signature.attrs.get(node.value) == "bool"
        kind = self.kind(node)
        if node.op == "cumsum" or (node.op == "update" and node.value):
            return False
        if kind in (None, Kind.CHOICE):
            return self.conditions.issuperset(self.numbers(node))
        return bool(kind and kind.gives_condition)

    def is_whole(self, node: Node) -> bool:
        if dtype := self.dtype(node):
            return dtype.kind != "float"
        if node.op == "const":
            return isinstance(node.value, int)
        if node.op == "name":
            return self.formula.signature.attrs.get(node.value, "int") == "int"
        kind = self.kind(node)
        if kind is Kind.FLOAT or (kind is Kind.POWER and node.args[1].op != "const"):
            return False
        return kind is Kind.INTEGER or self.whole.issuperset(self.numbers(node))

    def is_wide(self, node: Node) -> bool:
        if dtype := self.dtype(node):
            return _needs_64_bits(dtype)
        if node.op == "const":
            self.constants[node] = node.value
        elif node.op in _WRAPPING and all(arg in self.constants for arg in node.args):
            value = _WRAPPING[node.op](*(self.constants[arg] for arg in node.args))
            self.constants[node] = max(-_BEYOND, min(value, _BEYOND))
        else:
            return not self.wide.isdisjoint(self.numbers(node))
        return not -(2**31) <= self.constants[node] < 2**31

    def type_for(self, nodes: Sequence[Node], target: DType | None = None) -> Type:
        """The type of an expression that starts at these nodes, and is stored or cast to `target`, if given."""
        if not self.whole.issuperset(nodes) or (target and target.kind == "float"):
            return "float"
        return "int64" if (target and _needs_64_bits(target)) or not self.wide.isdisjoint(nodes) else "int32"

    def operand_types(self, node: Node, type_: Type) -> list[Type]:
        kind = self.kind(node)
        if kind is Kind.LOGIC:
            return [self.type_for([arg]) for arg in node.args]
        if kind is Kind.CHOICE:
            return [self.type_for(node.args[:1]), type_, type_]
        if node.op == "take":
            return [type_, *(self.type_for([index]) for index in node.args[1:])]
        if node.op == "update":
            dtype = self.dtype(node)
            type_ = self.type_for(self.numbers(node), dtype) if dtype else type_
            return [type_, "int32", type_]
        if node.op == "cast":
            type_ = self.type_for(node.args, node.value)
        elif (
            kind is Kind.COMPARISON
            or node.op in ("argmax", "argmin")
            or (kind is Kind.INTEGER and type_ == "float")
        ):
            type_ = self.type_for(node.args)
        elif kind is Kind.TEST or node.op in ("sorted", "order"):
            type_ = "float"
        elif node.op == "matmul":
            type_ = "int32" if node in self.whole else "float"
        return [type_] * len(node.args)
