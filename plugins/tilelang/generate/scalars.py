"""Prints the values that are the same for every element. The scalar unit computes them before the first tile."""

from __future__ import annotations

import math

from opreg.backend import Extent, Given, Node, ordered

from .instructions import SCALAR_FORMS
from .interface import Interface
from .text import literal

# An integer scalar that may wrap around states its width.
_WRAPPING = ("add", "sub", "mul", "neg", "shift_up")
_LARGEST_FLOAT = 3.4028235e38


class Scalars:
    """`bindings` has the name of each expression that the kernel computes first."""

    def __init__(self, interface: Interface) -> None:
        self.interface = interface
        self.bindings: dict[str, str] = {}
        self._names: dict[Node, str] = {}

    def spell(self, scalar: Node | Given) -> str:
        if isinstance(scalar, Given):
            return self._given(scalar)
        for node in ordered([scalar], stop=self._names.__contains__):
            if node not in self._names and node.type != "str":
                self._names[node] = self._operation(node) if node.args else self._leaf(node)
        return self._names[scalar]

    def _given(self, given: Given) -> str:
        match given:
            case Given("present", str(tensor)):
                return self._bound(f"{self.interface.reads[tensor].rows} > 0")
            case Given("narrow", str(tensor)):
                return self._bound(f"{self.interface.reads[tensor].cols} == 1")
            case Given("chunked", Extent() as width):
                return self._bound(f"T.ceildiv({self.interface.extent(width)}, block_N) != 1")
            case Given("ragged", Extent() as width):
                return f"{self.interface.extent(width)} - col < block_N"
            case Given("columns", Extent() as width):
                return f'T.cast({self.interface.extent(width)} - col, "float32")'
        raise ValueError(f"a kernel does not supply {given}")

    def _bound(self, expression: str) -> str:
        return self.bindings.setdefault(expression, f"s{len(self.bindings)}")

    def _operation(self, node: Node) -> str:
        if node.args[0].type == "str":
            return self._bound(f"{self.interface.condition(node)} != 0")
        text = SCALAR_FORMS.get(node.op, "{}").format(*(self._names[arg] for arg in node.args))
        if node.op == "from_int" or (node.is_integer and node.op in _WRAPPING):
            text = _cast(text, node)
        return self._bound(text)

    def _leaf(self, node: Node) -> str:
        if node.op == "const":
            return _number(node)
        if node.op == "given":
            return self._given(node.value)
        name, is_float = (
            self.interface.named(node.value)
            if node.op == "name"
            else (self.interface.extent(node.value), False)
        )
        if is_float or node.type == "int32":
            return name
        return self._bound(f"{name} != 0" if node.type == "bool" else _cast(name, node))


def _cast(text: str, node: Node) -> str:
    return f'T.cast({text}, "{node.type if node.is_integer else "float32"}")'


def _number(node: Node) -> str:
    if node.type == "float":
        number = math.copysign(math.inf, node.value) if abs(node.value) > _LARGEST_FLOAT else node.value
        return literal(number, 'T.infinity("float32")')
    return f"T.int64({node.value})" if node.type == "int64" else str(node.value)
