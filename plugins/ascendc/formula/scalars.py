"""The values that are the same for every element. The host computes them, and the tiling carries them."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from typing import NamedTuple

from opreg.backend import (
    LAST_AXIS,
    LEADING,
    ONE,
    Extent,
    Given,
    Node,
    Program,
    Step,
    cpp_expression,
    cpp_name,
    hoist_scalars,
    integer_range,
    ordered,
)
from opreg.expressions import cpp_string

from .calls import ON_HOST
from .names import plain_name, unused

# How the host counts the rows that `...` stands for.
LEADING_COUNT = "FindLeading(args).count"
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103


class Field(NamedTuple):
    """A member of the kernel's Scalars, with the host's expression for it."""

    name: str
    type: str
    meaning: str
    value: str


class Constant(NamedTuple):
    """A number that the formula, or a function's expansion, has a name for."""

    name: str
    type: str
    value: str


class Statement(NamedTuple):
    """A local of the host, made by a function of opreg/formula/host_scalars.h."""

    name: str
    function: str
    args: tuple[str, ...]


class Scalars:
    """Collects the scalars that a variant's kernels ask for."""

    def __init__(self, program: Program) -> None:
        self.names: dict[Node, str] = {}
        self.constants: dict[tuple[str, str], Constant] = {}
        self.fields: dict[object, Field] = {}
        self.statements: list[Statement] = []
        self.int32_attrs: dict[str, None] = {}
        self._locals: dict[Node, str] = {}
        output = cpp_name(program.stores[0].window.tensor)
        self._spellings = {str(LAST_AXIS): f"args.{output}.Dim(-1)"} if program.layout.free else {}
        self._spellings[str(LEADING)] = LEADING_COUNT

    def ctype(self, node: Node) -> str:
        """The type in which a kernel computes the node."""
        return f"{node.type}_t" if node.is_integer else "float"

    def hoist(self, steps: Iterable[Step]) -> None:
        """Give a field to every scalar that these steps read."""
        for scalar in hoist_scalars(steps):
            self.spell(scalar)

    def spell(self, scalar: Node | Given) -> str:
        """How a kernel spells a step's operand."""
        match scalar:
            case Node():
                return self.value(scalar)
            case Given("present", str(tensor)):
                return self.present(tensor)
            case Given("columns", Extent() as width):
                return "1" if width == ONE else f"tile.Columns({self.width(width)})"
            case Given("width", Extent() as width):
                return self.width(width)
            case Given("window", int(number)):
                return f"tiling_.windows[{number}]"
        raise ValueError(f"a kernel does not supply {scalar}")

    def stem(self, scalar: Node | Given) -> str:
        """A word for a scalar, to start the name of a local."""
        if isinstance(scalar, Given):
            return scalar.name
        name = self.names.get(scalar) or (str(scalar.value) if scalar.op in ("name", "extent") else "")
        name = name or ("one" if scalar.value == 1 else "")
        first, *others = name.lower().split("_") if name.isupper() else [name]
        return plain_name(first + "".join(map(str.capitalize, others))) or "constant"

    def value(self, node: Node) -> str:
        """How a kernel spells a SCALAR node. A condition is 0 or 1."""
        if node.op == "const":
            return self._constant(node)
        for each in ordered([node], stop=lambda each: each in self._locals):
            if each not in self._locals:
                self._locals[each] = self._on_host(each)
        ctype = "int64_t" if node.type == "bool" else self.ctype(node)
        # Each kernel has its own nodes, and they share the field of an attr or a length.
        leaf = node.op, node.value, node.type
        if node.op == "name":
            return self._field(
                leaf, cpp_name(node.value), ctype, f"the value of {node.value}", self._locals[node]
            )
        if node.op == "extent":
            stem = plain_name(self.names.get(node) or f"{node.value}Value") or "length"
            return self._field(leaf, stem, ctype, str(node.value), self._locals[node])
        stem = plain_name(self.names.get(node, "")) or "scalar"
        return self._field(
            node, stem, ctype, "computed on the host from attrs and dimensions", self._locals[node]
        )

    def _constant(self, node: Node) -> str:
        ctype, stem = self.ctype(node), self.names.get(node, "")
        value = self.literal(node.value, ctype)
        if not plain_name(stem.lower()):
            return value
        if (stem, value) not in self.constants:
            # Without its prefix, a name in capitals could be a macro's.
            name = unused(f"K_{stem.upper()}", {each.name for each in self.constants.values()})
            self.constants[stem, value] = Constant(name, ctype, value)
        return self.constants[stem, value].name

    def width(self, extent: Extent, stem: str = "width") -> str:
        """How a kernel spells a number of columns, or of whatever `stem` says."""
        if not extent.terms:
            return str(extent.constant)
        meaning = f"{extent} columns" if stem == "width" else f"the {stem} {extent}"
        return self._field(extent, plain_name(str(extent)) or stem, "int64_t", meaning, self.extent(extent))

    def present(self, tensor: str) -> str:
        """How a kernel asks whether an optional input was given."""
        value = f"args.{cpp_name(tensor)}.Present()"
        return self._field(tensor, f"{tensor}Present", "int64_t", f"whether {tensor} was given", value)

    def extent(self, extent: Extent) -> str:
        """How the host spells a number of columns."""
        return cpp_expression(extent.expression, self._spellings)

    @staticmethod
    def literal(value: float, ctype: str) -> str:
        """A constant of exactly that type, as Ascend C deduces its templates from both operands."""
        if ctype == "int32_t":
            return "INT32_MIN" if value == -(2**31) else str(int(value))
        if ctype == "int64_t":
            return "INT64_MIN" if value == -(2**63) else f"int64_t{{{int(value)}}}"
        if math.isnan(value):
            return '__builtin_nanf("")'
        if abs(value) >= _FLOAT32_OVERFLOW:
            return "__builtin_inff()" if value > 0 else "-__builtin_inff()"
        single = _to_float32(value)
        texts = (f"{single:.{digits}g}" for digits in range(1, 10))
        shortest = next(float(text) for text in texts if _to_float32(float(text)) == single)
        return f"{shortest!r}f"

    def _field(self, key: object, stem: str, ctype: str, meaning: str, value: str) -> str:
        if key not in self.fields:
            name = unused(stem, {field.name for field in self.fields.values()})
            self.fields[key] = Field(name, ctype, meaning, value)
        return f"tiling_.scalars.{self.fields[key].name}"

    def _on_host(self, node: Node) -> str:
        if node.op == "const":
            return self._host_literal(node)
        if not node.args:
            text = f"args.{cpp_name(node.value)}" if node.op == "name" else self.extent(node.value)
            if node.type == "int32" and node.op == "name":
                self.int32_attrs[node.value] = None
            return text if node.type in ("bool", "str") else f"{self._host_cast(node)}({text})"
        args = [self._locals[arg] for arg in node.args]
        if node.op == "from_int":
            return f"{self._host_cast(node)}({args[0]})"
        if node.op == "narrow":
            function = "Narrow"
            args.append(f"host::{node.value.name.upper()}")
        elif node.op == "to_int":
            function = "ToInt"
            args += [self.literal(end, self.ctype(node)) for end in integer_range(node.value)]
        else:
            function = ON_HOST[node.op]
        self.statements.append(Statement(f"value{len(self.statements) + 1}", function, tuple(args)))
        return self.statements[-1].name

    def _host_cast(self, node: Node) -> str:
        return f"static_cast<{self.ctype(node) if node.is_integer else 'double'}>"

    def _host_literal(self, node: Node) -> str:
        if node.type == "str":
            return f"opreg::Text{{{cpp_string(node.value)}}}"
        if node.type == "float":
            return (
                repr(node.value)
                if math.isfinite(node.value)
                else f"double{{{self.literal(node.value, 'float')}}}"
            )
        return self.literal(node.value, self.ctype(node)) if node.is_integer else str(node.value).lower()


def _to_float32(value: float) -> float:
    if abs(value) >= _FLOAT32_OVERFLOW:
        return math.copysign(math.inf, value)
    return float(struct.unpack("f", struct.pack("f", value))[0])
