"""Where the values of a tensor graph lie in global memory, once a kernel has to store them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from itertools import count

from opreg.formula.extents import LEADING, Dims
from opreg.formula.graph import Node
from opreg.formula.index.ir import Buffer, Role
from opreg.formula.parse import Formula
from opreg.formula.products import sum_type
from opreg.formula.tensors import TensorGraph, updated_input
from opreg.formula.types import Typing, Use
from opreg.hardware import DTYPES, DType

# The types that the sorting kernels read.
_SORTABLE = ("float16", "bfloat16", "float32")
_INDEX_TYPES = ("int32", "int64")


class Homes:
    """A value's home is an output that holds it exactly, or else a buffer of the workspace.

    A home costs nothing until a kernel reads it. The inputs in `copied` are read from a copy.
    """

    def __init__(
        self,
        formula: Formula,
        tensors: TensorGraph,
        typing: Typing,
        dtypes: Mapping[str, DType],
        copied: Collection[str],
    ) -> None:
        self.tensors, self.typing, self.dtypes = tensors, typing, dtypes
        self.by_rows, self.checks_indices = formula.by_rows, formula.signature.check_indices
        self.declared = {tensor.name: tensor for tensor in formula.signature.inputs}
        self.shapes = {node.value: shape for node, shape in tensors.shapes.items() if node.op == "input"}
        self.in_place = set(formula.syntax.inputs) & set(tensors.outputs)
        self.taken = set(dtypes)
        self.counter = self.new_name("arange")
        self.contents: dict[Buffer, Use] = {}
        self.filled: set[Buffer] = set()
        self._homes: dict[object, Buffer] = {}
        self.copies = {name: self.scratch(f"old_{name}", self.shapes[name], dtypes[name]) for name in copied}
        for name, use in typing.outputs.items():
            is_index = use[0].op == "order" and dtypes[name].name in _INDEX_TYPES
            may_overlap = use[0].op in ("sorted", "order", "matmul") and name in self.in_place
            if (is_index or dtypes[name] == self.dtype(use)) and not may_overlap and use[0].op != "input":
                self._homes.setdefault(self._key(use), self.output(name))

    def new_name(self, wanted: str) -> str:
        stem = wanted if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", wanted) else "value"
        name = next(name for n in count(1) if (name := f"{stem}{n if n > 1 else ''}") not in self.taken)
        self.taken.add(name)
        return name

    def scratch(self, name: str, shape: Dims, dtype: DType) -> Buffer:
        return Buffer(self.new_name(name), shape, dtype, Role.WORKSPACE)

    def given(self, name: str) -> Buffer:
        """An input, in the caller's memory."""
        shape, tensor = self.shapes[name], self.declared.get(name)
        broadcasts = bool(tensor and tensor.broadcast) and LEADING in shape and name not in self.in_place
        return Buffer(name, shape, self.dtypes[name], Role.INPUT, broadcasts)

    def input(self, name: str) -> Buffer:
        return self.copies.get(name) or self.given(name)

    def output(self, name: str) -> Buffer:
        shape = self.tensors.shapes[self.tensors.outputs[name]]
        buffer = Buffer(name, shape, self.dtypes[name], Role.OUTPUT)
        self.contents[buffer] = self.typing.outputs[name]
        return buffer

    def home(self, use: Use) -> Buffer:
        key, node = self._key(use), use[0]
        if key not in self._homes:
            name = self.tensors.names.get(node) or (node.value if node.op == "input" else node.op)
            buffer = self._homes[key] = self.scratch(name, self.tensors.shapes[node], self.dtype(use))
            self.contents[buffer] = use
        return self._homes[key]

    def dtype(self, use: Use) -> DType:
        """The type that holds a value exactly."""
        node, type_ = use
        if node.op == "update" and (name := updated_input(node)):
            return self.dtypes[name]
        if node.op == "sorted":
            return self.dtypes[node.args[0].value] if self.is_sortable(node.args[0]) else DTYPES["float32"]
        if node.op == "matmul":
            return sum_type(node, self.dtypes)
        if node.op == "order":
            return DTYPES["int32"]
        return DTYPES["float32" if type_ == "float" else type_]

    def _key(self, use: Use) -> object:
        """Some values are the same in whatever type they are used."""
        node = use[0]
        return (
            node
            if node.op in ("sorted", "order", "matmul") or (node.op == "update" and updated_input(node))
            else use
        )

    def is_ready(self, use: Use) -> bool:
        """Whether an earlier kernel has left the value in the workspace."""
        buffer = self._homes.get(self._key(use))
        return buffer is not None and buffer.role is Role.WORKSPACE and buffer in self.filled

    def is_plain_input(self, node: Node) -> bool:
        """Whether it is an input that is always given, and in full."""
        tensor = self.declared.get(node.value) if node.op == "input" else None
        return node.op == "input" and not (tensor and (tensor.optional or self.given(node.value).broadcasts))

    def is_optional(self, name: str) -> bool:
        return name in self.declared and self.declared[name].optional

    def is_sortable(self, node: Node) -> bool:
        return self.is_plain_input(node) and self.dtypes[node.value].name in _SORTABLE

    def is_stored(self, use: Use) -> bool:
        """Whether a value is a view of what lies in memory anyway."""
        node = _viewed(use[0], ("reshape", "permute", "slice"))
        return self.is_plain_input(node) or node.op in ("places", "update", "sorted", "order")

    def is_index(self, use: Use) -> bool:
        """Whether a kernel can read a value's memory as indices. A check reads all of that memory."""
        node = _viewed(
            use[0],
            ("reshape", "permute") if self.checks_indices else ("reshape", "permute", "slice", "broadcast"),
        )
        return node.op == "order" or (
            self.is_plain_input(node) and self.dtypes[node.value].name in _INDEX_TYPES
        )


def _viewed(node: Node, views: Collection[str]) -> Node:
    while node.op in views:
        node = node.args[0]
    return node
