"""Settles the shapes of a formula's tensors: those that the file leaves out, and those of its outputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count, zip_longest

from opreg.document import Document
from opreg.errors import Problem, raise_errors
from opreg.formula.extents import LAST_AXIS, LEADING, ONE, ZERO, Dims, Extent, counts_leading, dims_text
from opreg.formula.functions import FUNCTIONS, REDUCTIONS
from opreg.formula.graph import Node, ordered
from opreg.formula.shapes import ShapeInference, position
from opreg.formula.signature import Axes, Signature
from opreg.formula.syntax import Syntax
from opreg.formula.tensors import TensorGraph


@dataclass(frozen=True)
class Layout:
    """The shapes of a formula's tensors, and how a kernel on rows sees them.

    With `free`, no tensor names an axis: every width is LAST_AXIS, and an input that broadcasts may have a
    last axis of 1 in one call and not in the next. With `flat`, all tensors have one shape in every call and
    each element stands alone, so shapes do not matter.
    """

    free: bool
    flat: bool
    shapes: Mapping[str, Axes | None]  # of every tensor, declared or inferred
    columns: Mapping[str, Extent]  # the length of each tensor's rows
    dropped: frozenset[str]  # tensors with one value a row, whose shapes leave out that last axis of 1
    widths: Mapping[Node, Extent]  # the last axis of each node of the syntax, in a formula on rows
    starts: Mapping[Node, Extent]  # where each of its slices begins
    require: tuple[str, ...]

    def rows(self, tensor: str) -> Axes:
        """The axes that count a tensor's rows."""
        return _rows(self.shapes[tensor], tensor in self.dropped)


def _rows(axes: Axes | None, dropped: bool) -> Axes:
    axes = axes or Axes(True, ())
    return axes if dropped else Axes(axes.batch, axes.dims[:-1])


def column_inputs(shapes: Mapping[str, Axes | None]) -> set[str]:
    """The inputs that have one value for each row of another."""
    known = {name: axes for name, axes in shapes.items() if axes}
    found = set()
    for name, axes in known.items():
        longer = [each for each in known.values() if len(each.dims) == len(axes.dims) + 1]
        is_rows = any(axes == Axes(each.batch, each.dims[:-1]) for each in longer)
        if is_rows and all(each.dims[-1:] != axes.dims[-1:] for each in longer):
            found.add(name)
    return found


def first_beyond_rows(syntax: Syntax) -> Node | None:
    """The first node that is not elementwise, a reduction or concat of the last axis, or a plain slice of it.

    A formula without one sees each tensor as rows. It is one kernel, and all its outputs have the same rows.
    """
    for node in ordered(syntax.outputs.values()):
        if node.op in REDUCTIONS or node.op == "concat":
            if node.value is not None or node.op == "prod":
                return node
        elif node.op not in FUNCTIONS and node.op not in ("const", "name", "input", "cast", "slice"):
            return node
    return None


def infer_layout(document: Document, signature: Signature, syntax: Syntax) -> tuple[Layout, TensorGraph]:
    """Raises UserError where shapes cannot agree."""
    layout, tensors = _Inference(document, signature, syntax).run()
    if layout.free or all(("inputs", name) in signature.shapes for name in syntax.inputs):
        return layout, tensors
    # An input's inferred shape becomes the operator's, so it must hold just as a declared one would.
    settled = signature.with_shapes(syntax.inputs, syntax.outputs, layout.shapes)
    again, tensors = _Inference(document, settled, syntax).run()
    return replace(again, require=layout.require), tensors


def _measure_rows(values: ShapeInference) -> tuple[dict[Node, Extent], dict[Node, Extent]]:
    widths = {node: (values.shapes[value] or (ONE,))[-1] for node, value in values.values.items()}
    starts = {
        node: position(node.value[0] or ZERO, widths[node.args[0]]) for node in widths if node.op == "slice"
    }
    return widths, starts


class _Inference:
    def __init__(self, document: Document, signature: Signature, syntax: Syntax) -> None:
        self.document = document
        self.signature = signature
        self.syntax = syntax
        self.ops = {node.op for node in ordered(syntax.outputs.values())}
        self.by_rows = first_beyond_rows(syntax) is None
        self.broadcasts = [tensor.name for tensor in signature.inputs if tensor.broadcast]
        self.problems: list[Problem] = []
        self.shapes: dict[str, Axes | None] = {}
        self.columns: dict[str, Extent] = {}
        self.dropped: set[str] = set()

    def run(self) -> tuple[Layout, TensorGraph]:
        free = self.try_free()
        values = free or self.place_tensors()
        alike = bool(free) or len(set(self.shapes.values())) == 1
        flat = (
            alike and self.by_rows and not self.broadcasts and not self.ops & {*REDUCTIONS, "slice", "concat"}
        )
        require = tuple(dict.fromkeys(values.require))
        widths, starts = _measure_rows(values) if self.by_rows else ({}, {})
        dropped = frozenset(self.dropped)
        layout = Layout(bool(free), flat, self.shapes, self.columns, dropped, widths, starts, require)
        return layout, values.tensors

    def infer(self, inputs: Mapping[str, Dims]) -> ShapeInference:
        values = ShapeInference(self.signature, inputs, frozenset(self.dropped), by_rows=self.by_rows)
        values.run(self.syntax)
        raise_errors(values.problems)
        return values

    def try_free(self) -> ShapeInference | None:
        declared = set(self.signature.shapes.values())
        if declared - {Axes(True, ())} or self.ops & {"slice", "concat"} or not self.by_rows:
            return None
        # Naming the last axis would keep an input from broadcasting along it.
        if self.ops & REDUCTIONS and (declared or not self.broadcasts):
            return None
        whole = (LEADING, LAST_AXIS)
        values = self.infer(dict.fromkeys(self.syntax.inputs, whole))
        outputs = {name: values.values[node] for name, node in self.syntax.outputs.items()}
        if self.ops & REDUCTIONS and any(values.shapes[node] != whole for node in outputs.values()):
            return None
        values.tensors.outputs = {
            name: values.tensors.broadcast(node, whole) for name, node in outputs.items()
        }
        names = [*self.syntax.inputs, *self.syntax.outputs]
        self.shapes = dict.fromkeys(names, next(iter(declared), None))
        self.columns = dict.fromkeys(names, LAST_AXIS)
        return values

    def place_tensors(self) -> ShapeInference:
        self.place_inputs()
        rows = self.common_rows() if self.by_rows else None
        raise_errors(self.problems)
        values = self.infer({name: axes.shape for name, axes in self.shapes.items() if axes})
        for name, node in self.syntax.outputs.items():
            values.tensors.place, values.tensors.graph.origin = (
                self.syntax.places[node],
                self.syntax.assignments[name],
            )
            if rows:
                self.place_rows(name, rows, values)
            else:
                self.place_output(name, values)
        raise_errors(self.problems)
        return values

    def place_inputs(self) -> None:
        declared = {name: axes for (side, name), axes in self.signature.shapes.items() if side == "inputs"}
        full = [axes for axes in declared.values() if axes.dims and axes.dims[-1] != ONE]
        widest = max(full, key=lambda axes: (axes.batch, len(axes.dims)), default=None)
        usual = Axes(True, widest.dims) if widest and len(widest.dims) == 1 and not widest.batch else widest
        if widest and not widest.batch and not any(axes.batch for axes in declared.values()):
            # One without a shape may be the twin of an output that has one.
            twins = [axes for axes in self.signature.shapes.values() if axes.dims[-1:] == widest.dims[-1:]]
            usual = twins[-1] if len(twins) > len(full) else usual
        self.shapes, self.columns = {}, {}
        for name in self.syntax.inputs:
            axes = self.shapes[name] = declared.get(name, usual or self.unnamed_shape())
            self.columns[name] = axes.dims[-1] if axes.dims else ONE
        may_be_columns = column_inputs(self.shapes)
        for name, axes in declared.items():
            if name in may_be_columns:
                self.dropped.add(name)
                self.columns[name] = ONE
            elif axes == Axes(True, ()) and self.by_rows:
                message = f'the formula needs the last axis of "{name}"'
                self.refuse("inputs", name, message, "name it, as in `shape: [..., cols]`")

    def unnamed_shape(self) -> Axes:
        """The shape of the inputs that declare none, when no input names a last axis."""
        for axes in self.signature.shapes.values():
            if axes.dims and axes.dims[-1] != ONE:
                return axes
        for axes in self.signature.shapes.values():
            if len(axes.dims) > 1:
                return Axes(axes.batch, (*axes.dims[:-1], self.fresh_dimension()))
        return Axes(True, (self.fresh_dimension(),))

    def fresh_dimension(self) -> Extent:
        taken = {*self.syntax.inputs, *self.syntax.outputs, *self.signature.attrs, *self.signature.dimensions}
        return Extent.term(next(name for n in count() if (name := f"cols{n or ''}") not in taken))

    def rows_of(self, name: str) -> Axes:
        return _rows(self.shapes[name], name in self.dropped)

    def common_rows(self) -> Axes:
        first, *others = sorted(self.syntax.inputs, key=lambda name: -len(self.rows_of(name).dims))
        common = self.rows_of(first)
        for name in others:
            rows = self.rows_of(name)
            pairs = list(zip_longest(common.dims[::-1], rows.dims[::-1], fillvalue=ONE))[::-1]
            if (rows.batch and len(rows.dims) < len(pairs)) or any(
                a != b and ONE not in (a, b) for a, b in pairs
            ):
                message = (
                    f"{name}'s shape {self.shapes[name]} does not line up with {first}'s {self.shapes[first]}"
                )
                remedy = "axes pair up from the last, as in NumPy: write 1 for each axis that it lacks"
                self.refuse("inputs", name, message, remedy)
            common = Axes(common.batch or rows.batch, tuple(b if a == ONE else a for a, b in pairs))
        return common

    def place_rows(self, name: str, rows: Axes, values: ShapeInference) -> None:
        """An output of a formula on rows has the rows of all inputs, and may leave out a last axis of 1."""
        value = values.as_rows(values.values[self.syntax.outputs[name]])
        width = values.shapes[value][-1]
        inferred = Axes(rows.batch, (*rows.dims, width))
        in_place = name in self.syntax.inputs
        axes = self.signature.shapes.get(("outputs", name)) or self.shapes.get(name) or inferred
        if not in_place and ("outputs", name) not in self.signature.shapes and axes == Axes(False, (ONE,)):
            axes = axes if any(each and each.dims for each in self.shapes.values()) else rows
        if axes == rows and width == ONE:
            self.dropped.add(name)
            self.columns[name] = ONE
        elif (
            axes.dims
            and Axes(axes.batch, axes.dims[:-1]) == rows
            and (width == ONE or values.can_equal(axes.dims[-1], width))
        ):
            self.columns[name] = axes.dims[-1]
        else:
            self.refuse_output(name, axes, str(inferred))
            return
        self.shapes[name] = axes
        whole = values.tensors.broadcast(value, (*rows.shape, self.columns[name]))
        values.tensors.outputs[name] = values.tensors.reshape(whole, axes.shape)

    def place_output(self, name: str, values: ShapeInference) -> None:
        """Any other output has its value's shape, or a declared one that the value broadcasts to."""
        value = values.values[self.syntax.outputs[name]]
        own = values.shapes[value]
        axes = self.signature.shapes.get(("outputs", name)) or self.shapes.get(name) or Axes.of(own)
        if any(map(counts_leading, axes.dims)):
            message = f"an axis of {name} would merge those of `...`, which no shape can state"
            self.refuse(
                "outputs", name, message, "keep `...` first in reshape, or name each axis of the inputs"
            )
            return
        if own == (*axes.shape, ONE):
            value = values.tensors.reshape(value, axes.shape)
        if not values.is_column_of(value, axes.shape) and not values.fits(value, axes.shape):
            self.refuse_output(name, axes, dims_text(own))
            return
        self.shapes[name], self.columns[name] = axes, axes.dims[-1] if axes.dims else ONE
        values.tensors.outputs[name] = values.fit(value, axes.shape, name)

    def refuse_output(self, name: str, axes: Axes, inferred: str) -> None:
        in_place = name in self.syntax.inputs
        remedy = "a tensor updated in place cannot broadcast" if in_place else "mend `shape`, or leave it out"
        self.refuse("outputs", name, f"{name} has shape {axes}, but the formula gives it {inferred}", remedy)

    def refuse(self, section: str, name: str, message: str, remedy: str) -> None:
        path = (section, name, "shape") if self.document.has(section) else ("formula",)
        self.problems.append(self.document.problem(path, message, remedy))
