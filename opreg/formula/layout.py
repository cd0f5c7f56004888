"""Infers the shapes of a formula's values.

Every tensor is seen as rows along its last axis. The rows of all tensors broadcast to those of the outputs.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count, zip_longest

from opreg.document import Document
from opreg.errors import Problem, raise_errors
from opreg.formula.extents import LAST_AXIS, ONE, ZERO, Extent
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Node, ordered
from opreg.formula.signature import Axes, Signature
from opreg.formula.syntax import Syntax


@dataclass(frozen=True)
class Layout:
    """Where each value lies.

    With `free`, no tensor names an axis: every width is LAST_AXIS, and an input that broadcasts may have a
    last axis of 1 in one call and not in the next. With `flat`, all tensors have one shape in every call and
    each element stands alone, so shapes do not matter.
    """

    free: bool
    flat: bool
    shapes: Mapping[str, Axes | None]  # of every tensor, declared or inferred
    columns: Mapping[str, Extent]  # the length of each tensor's rows
    dropped: frozenset[str]  # tensors with one value a row, whose shapes leave out that last axis of 1
    widths: Mapping[Node, Extent]
    starts: Mapping[Node, Extent]  # where each slice begins
    require: tuple[str, ...]

    def rows(self, tensor: str) -> Axes:
        """The axes that count a tensor's rows."""
        return _rows(self.shapes[tensor], tensor in self.dropped)


def _rows(axes: Axes | None, dropped: bool) -> Axes:
    axes = axes or Axes(True, ())
    return axes if dropped else Axes(axes.batch, axes.dims[:-1])


def infer_layout(document: Document, signature: Signature, syntax: Syntax) -> Layout:
    """Raises UserError where shapes cannot agree."""
    layout = _Inference(document, signature, syntax).run()
    if layout.free or all(("inputs", name) in signature.shapes for name in syntax.inputs):
        return layout
    # An input's inferred shape becomes the operator's, so it must hold just as a declared one would.
    settled = signature.with_shapes(syntax.inputs, syntax.outputs, layout.shapes)
    return replace(_Inference(document, settled, syntax).run(), require=layout.require)


class _Inference:
    def __init__(self, document: Document, signature: Signature, syntax: Syntax) -> None:
        self.document = document
        self.signature = signature
        self.syntax = syntax
        self.nodes = ordered(syntax.outputs.values())
        self.ops = {node.op for node in self.nodes}
        self.broadcasts = [tensor.name for tensor in signature.inputs if tensor.broadcast]
        self.problems: list[Problem] = []
        self.require: list[str] = []
        self.shapes: dict[str, Axes | None] = {}
        self.columns: dict[str, Extent] = {}
        self.dropped: set[str] = set()
        self.widths: dict[Node, Extent] = {}
        self.starts: dict[Node, Extent] = {}

    def run(self) -> Layout:
        free = self.try_free()
        if not free:
            self.place_inputs()
            rows = self.common_rows()
            raise_errors(self.problems)
            self.measure()
            for name, node in self.syntax.outputs.items():
                self.place_output(name, rows, self.widths[node])
        raise_errors(self.problems)
        alike = free or len(set(self.shapes.values())) == 1
        flat = alike and not self.broadcasts and not self.ops & {*REDUCTIONS, "slice", "concat"}
        require = tuple(dict.fromkeys(self.require))
        dropped = frozenset(self.dropped)
        return Layout(free, flat, self.shapes, self.columns, dropped, self.widths, self.starts, require)

    def try_free(self) -> bool:
        declared = set(self.signature.shapes.values())
        if declared - {Axes(True, ())} or self.ops & {"slice", "concat"}:
            return False
        names = [*self.syntax.inputs, *self.syntax.outputs]
        self.shapes = dict.fromkeys(names, next(iter(declared), None))
        self.columns = dict.fromkeys(names, LAST_AXIS)
        self.measure()
        if not self.ops & REDUCTIONS:
            return True
        # Naming the last axis would keep an input from broadcasting along it.
        whole = all(self.widths[node] == LAST_AXIS for node in self.syntax.outputs.values())
        return bool(self.broadcasts) and whole and not declared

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
        shapes = [axes for axes in self.shapes.values() if axes]
        for name, axes in declared.items():
            longer = [each for each in shapes if len(each.dims) == len(axes.dims) + 1]
            is_rows = any(axes == Axes(each.batch, each.dims[:-1]) for each in longer)
            if is_rows and all(each.dims[-1:] != axes.dims[-1:] for each in longer):
                self.dropped.add(name)
                self.columns[name] = ONE
            elif axes == Axes(True, ()):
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

    def measure(self) -> None:
        for node in self.nodes:
            widths = [self.widths[arg] for arg in node.args]
            if node.op == "input":
                width = self.columns[node.value]
            elif node.op == "slice":
                width = self.window(node, widths[0])
            elif node.op == "concat":
                width = sum(widths, ZERO)
            else:
                width, *others = [each for each in widths if each != ONE and node.op not in REDUCTIONS] or [
                    ONE
                ]
                for other in others:
                    if not self.can_equal(width, other):
                        message = f"a last axis of {width} meets one of {other}"
                        remedy = "they must be equal, or one of them 1: check the shapes and the slices"
                        self.problems.append(Problem(message, self.syntax.places[node], remedy))
            self.widths[node] = width

    def can_equal(self, a: Extent, b: Extent) -> bool:
        """Lengths such as `n // 2` and `n - n // 2` agree in some calls, which the operator then requires."""
        if any(term not in self.signature.dimensions for term, _ in (a - b).terms):
            self.require.append(f"{a} == {b}")
            return True
        return a == b

    def window(self, node: Node, width: Extent) -> Extent:
        start, stop = (
            default
            if bound is None
            else width + bound
            if bound != ZERO and bound.never_above(ZERO)
            else bound
            for bound, default in zip(node.value, (ZERO, width), strict=True)
        )
        terms = [term for bound in node.value if bound for term, _ in bound.terms]
        self.require += [f"{term} >= 0" for term in terms if term not in self.signature.dimensions]
        for low, high in ((ZERO, start), (start, stop), (stop, width)):
            if (high + ONE).never_above(low) or (high != low and high.terms and high.never_above(low)):
                message = f"the slice {start}:{stop} lies outside a last axis of {width}"
                remedy = f"it needs 0 <= start <= stop <= {width}"
                self.problems.append(Problem(message, self.syntax.places[node], remedy))
            elif not low.never_above(high):
                self.require.append(f"{low} <= {high}")
        self.starts[node] = start
        return stop - start

    def place_output(self, name: str, rows: Axes, width: Extent) -> None:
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
            and (width == ONE or self.can_equal(axes.dims[-1], width))
        ):
            self.columns[name] = axes.dims[-1]
        else:
            message = f"{name} has shape {axes}, but the formula gives it {inferred}"
            remedy = (
                "a tensor updated in place cannot broadcast" if in_place else "mend `shape`, or leave it out"
            )
            self.refuse("outputs", name, message, remedy)
        self.shapes[name] = axes

    def refuse(self, section: str, name: str, message: str, remedy: str) -> None:
        path = (section, name, "shape") if self.document.has(section) else ("formula",)
        self.problems.append(self.document.problem(path, message, remedy))
