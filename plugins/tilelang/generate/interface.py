"""How a call's tensors and attrs become a kernel's parameters.

The kernel sees each tensor as rows. Sizes are arguments of the function that builds it: numbers when it is
compiled just in time, and symbols ahead of time. Every other quantity is a scalar parameter. Each is worked
out twice, by the script's `plan` in Python and by the library's host code in C++.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from opreg.backend import (
    LAST_AXIS,
    ONE,
    Extent,
    Node,
    Program,
    cpp_expression,
    cpp_name,
    leading_groups,
    overwritten_early,
    solving_order,
)
from opreg.expressions import Expression
from opreg.hardware import DType, Soc
from opreg.model import Operator, Tensor

from .text import identifier, python

# A shape of up to seven axes has at most so many separate runs of axes that do not broadcast.
MAX_RUNS = 3


class Quantity(NamedTuple):
    """A size or a scalar parameter."""

    name: str
    type: str
    python: str
    cpp: str
    meaning: str


class Fixed(NamedTuple):
    """An axis of a tensor, along which a whole block has one index."""

    extent: str
    position: str


class RowMap(NamedTuple):
    """Where the kernel's row `row + i` lies in a tensor, once the `bindings` have run, and if it is `inside`."""

    bindings: tuple[str, ...]
    row: str
    inside: tuple[str, ...]


@dataclass
class View:
    """A tensor parameter. Without `cols` its rows are single elements. `runs` map the output's rows to its own."""

    tensor: str
    name: str
    dtype: DType
    rows: str
    cols: str | None
    runs: list[str] = field(default_factory=list)
    single: bool = False  # one row serves all
    narrow: bool = False  # its last axis may be 1 in some calls
    default: float | None = None  # of an optional input, which has no rows when it is absent
    is_copy: bool = False
    outer: tuple[Fixed, ...] = ()  # the axes before its rows
    inner: tuple[Fixed, ...] = ()  # and those between its rows and its columns

    @property
    def storage(self) -> str:
        """TileLang has no bool in global memory."""
        return "uint8" if self.dtype.kind == "bool" else self.dtype.name

    @property
    def extents(self) -> list[str]:
        outer, inner = ([axis.extent for axis in axes] for axes in (self.outer, self.inner))
        return [*outer, self.rows, *inner, *filter(None, [self.cols])]

    @property
    def shape(self) -> str:
        return f"({', '.join(self.extents)}{',' * (len(self.extents) == 1)})"

    def at(self, row: str, column: str) -> str:
        outer, inner = ([axis.position for axis in axes] for axes in (self.outer, self.inner))
        return f"{self.name}[{', '.join([*outer, row, *inner, *([column] if self.cols else [])])}]"

    def tile(self, row: str, column: str, height: str, width: str) -> str:
        """An operand of a copy. A corner is enough only where the tile lies along the last two axes."""
        if self.inner:
            return self.at(f"{row} : {row} + {height}", f"{column} : {column} + {width}")
        return self.at(row, column)


class Interface:
    def __init__(self, operator: Operator, soc: Soc) -> None:
        self.operator = operator
        self.sizes: dict[str, Quantity] = {}
        self.scalars: dict[str, Quantity] = {}
        self.reads: dict[str, View] = {}
        self.writes: dict[str, View] = {}
        self.rows = "rows"
        self.lead = "()"  # the leading axes of the outputs, in `plan`
        self.row_maps: dict[object, RowMap] = {}  # by the `view` of a window whose rows are not the kernel's
        self.unnamed: dict[str, tuple[str, str]] = {}  # in Python and C++, the extents that are no dimension
        self._extents: dict[Extent, str] = {}
        self._constants = operator.built_in_values(soc)
        self._names = {
            name: identifier(name) for name in (*operator.dimensions, *(a.name for a in operator.attrs))
        }

    @property
    def views(self) -> list[View]:
        """In the order of the kernel's parameters."""
        return list({view.name: view for view in (*self.reads.values(), *self.writes.values())}.values())

    @property
    def results(self) -> list[View]:
        """The outputs that the kernel allocates."""
        return [view for name, view in self.writes.items() if name not in self.operator.in_place]

    @property
    def counts(self) -> list[str]:
        """What must fit 32 bits, in Python."""
        elements = [" * ".join(view.extents) for view in self.views]
        whole = [
            f"abs({each.name})"
            for each in self.scalars.values()
            if each.name in self._names.values() and each.type == "int32"
        ]
        return list(dict.fromkeys([*elements, *whole]))

    def spell(self, expression: Expression, unnamed: Mapping[str, tuple[str, str]] | None = None) -> str:
        others = {name: text for name, (text, _) in {**self.unnamed, **(unnamed or {})}.items()}
        return python(expression, self._constants, self._names | others)

    def cpp(self, expression: Expression, unnamed: Mapping[str, tuple[str, str]] | None = None) -> str:
        others = {name: text for name, (_, text) in {**self.unnamed, **(unnamed or {})}.items()}
        return cpp_expression(expression, others)

    def size(self, extent: Extent, fallback: str, in_python: str = "", in_cpp: str = "") -> str:
        """An extent of a tensor parameter."""
        if not extent.terms:
            return str(extent.constant)
        if self._extents.get(extent) not in self.sizes:
            name = identifier(str(extent)) if str(extent) in self.operator.dimensions else fallback
            self.scalars.pop(name, None)  # the kernel can read the size instead
            self._extents[extent] = name
            in_python = in_python or self.spell(extent.expression)
            in_cpp = in_cpp or self.cpp(extent.expression)
            self.sizes[name] = Quantity(
                name, "int32", in_python, in_cpp, f"a length of {extent}".replace("_", " ")
            )
        return self._extents[extent]

    def extent(self, extent: Extent) -> str:
        """A length or an offset, as the kernel reads it."""
        if not extent.terms:
            return str(extent.constant)
        if extent not in self._extents:
            name = self._names.get(str(extent)) or self._numbered("extent")
            self._extents[extent] = self.scalar(name, "int32", extent.expression)
        return self._extents[extent]

    def _numbered(self, word: str) -> str:
        names = (f"{word}{number}" for number in itertools.count(len(self.scalars)))
        return next(name for name in names if name not in self.scalars)

    def scalar(self, name: str, type_: str, expression: Expression) -> str:
        spelt = self.spell(expression)
        in_python = (
            f"float({spelt})"
            if type_ == "float32"
            else spelt
            if spelt not in self._bools
            else f"int({spelt})"
        )
        self.scalars[name] = Quantity(name, type_, in_python, self.cpp(expression), expression.text)
        return name

    def condition(self, test: Node) -> str:
        """A comparison of strings, which only the host can make."""
        words = [arg.value if arg.op == "name" else repr(arg.value) for arg in test.args]
        expression = Expression.parse((" == " if test.op == "eq" else " != ").join(words))
        known = next((each.name for each in self.scalars.values() if each.meaning == expression.text), None)
        name = known or self.scalar(self._numbered("flag"), "int32", expression)
        self.scalars[name] = self.scalars[name]._replace(python=f"int({self.spell(expression)})")
        return name

    def named(self, name: str) -> tuple[str, bool]:
        """An attr or a dimension, and whether it is a float."""
        if any(attr.name == name and attr.type == "float" for attr in self.operator.attrs):
            return self.scalar(identifier(name), "float32", Expression.parse(name)), True
        return self.extent(Extent.term(name)), False

    @property
    def _bools(self) -> set[str]:
        return {identifier(attr.name) for attr in self.operator.attrs if attr.type == "bool"}

    def shape_assignments(self) -> list[tuple[str, str]]:
        """Python that gives the dimensions and the outputs' shapes, from `x_shape` for each input x."""
        lines: dict[str, str] = {}
        for source in solving_order(self.operator):
            name, shape = identifier(source.dimension), f"{identifier(source.tensor.name)}_shape"
            value = f"{shape}[{source.axis}]"
            if source.packed:
                value = f"{value} * {source.packed}"
            elif not source.expression.is_name:
                value = f"solve(lambda {name}: {self.spell(source.expression)}, {value})"
            lines[name] = f"{value} if {shape} else {lines.get(name, 0)}" if source.tensor.optional else value
        leads: dict[str, str] = {}
        for group in leading_groups(self.operator):
            inputs = [tensor for tensor in group if tensor in self.operator.inputs]
            fixed = [tensor for tensor in inputs if not (tensor.broadcast or tensor.optional)][:1]
            parts = [leading(tensor) for tensor in fixed or inputs]
            name = "batch" if group[0].shape else "common"
            lines[name] = parts[0] if len(parts) == 1 else f"broadcast({', '.join(parts)})"
            leads |= dict.fromkeys((tensor.name for tensor in group), name)
        for tensor in self.operator.tensors[len(self.operator.inputs) :]:
            dims = [self.spell(dim) for dim in tensor.shape.dims] if tensor.shape else []
            items = [f"*{leads[tensor.name]}", *dims] if tensor.name in leads else dims
            whole = f"({', '.join(items)}{',' * (len(items) == 1)})"
            lines[f"{identifier(tensor.name)}_shape"] = whole if dims else leads.get(tensor.name, "()")
        return list(lines.items())


def leading(tensor: Tensor) -> str:
    shape = f"{identifier(tensor.name)}_shape"
    shape = f"({shape} or ())" if tensor.optional else shape
    return f"{shape}[:-{len(tensor.shape.dims)}]" if tensor.shape and tensor.shape.dims else shape


def _rows(tensor: Tensor, trailing: int) -> tuple[str, str]:
    """The shape of a tensor's rows in Python, and the arguments that give it to the C++ helpers."""
    shape = f"{identifier(tensor.name)}_shape"
    return f"{shape}[:-1]" if trailing else shape, f"args.{cpp_name(tensor.name)}, {trailing}"


def formula_interface(operator: Operator, program: Program, soc: Soc) -> Interface:
    """The parameters of a formula's kernel. A flat one sees every element as a row of its own."""
    interface, layout = Interface(operator, soc), program.layout
    trailing = {t.name: int(not layout.flat and t.name not in layout.dropped) for t in operator.tensors}
    first = operator.outputs[0]
    interface.lead, lead_cpp = _rows(first, trailing[first.name])
    count = "rows", "int32", f"math.prod({interface.lead})", f"Rows({lead_cpp})"
    interface.sizes["rows"] = Quantity(*count, "elements" if layout.flat else "rows of the outputs")
    if layout.free and not layout.flat:
        interface.size(LAST_AXIS, "cols", *last_axis(first))
    copied = overwritten_early(program)
    for tensor in operator.tensors:
        name, columns = identifier(tensor.name), layout.columns[tensor.name]
        view = View(tensor.name, name, program.dtypes[tensor.name], "rows", None)
        if tensor.broadcast and layout.free:
            view.cols, view.narrow = f"{name}_cols", True
            interface.sizes[view.cols] = Quantity(
                view.cols, "int32", *last_axis(tensor), f"columns of {tensor.name}"
            )
        elif not layout.flat and columns != ONE:
            view.cols = interface.size(columns, f"{name}_cols")
        if tensor in operator.inputs:
            _place_rows(interface, program, tensor, view, trailing[tensor.name], lead_cpp)
            before = View(**{**vars(view), "name": f"{name}_before", "is_copy": True})
            interface.reads[tensor.name] = before if tensor.name in copied else view
        if tensor in operator.outputs:
            interface.writes[tensor.name] = view
    return interface


def last_axis(tensor: Tensor) -> tuple[str, str]:
    shape = f"{identifier(tensor.name)}_shape"
    return (
        f"(1, *{f'({shape} or ())' if tensor.optional else shape})[-1]",
        f"args.{cpp_name(tensor.name)}.Dim(-1)",
    )


def _place_rows(
    interface: Interface, program: Program, tensor: Tensor, view: View, trailing: int, lead: str
) -> None:
    def axes(name: str) -> list[object]:
        shape = program.layout.shapes[name]
        dims = shape.dims[: len(shape.dims) - (name not in program.layout.dropped)] if shape else ()
        return ["..."] * (not shape or shape.batch) + list(dims)

    own, common = axes(tensor.name), axes(interface.operator.outputs[0].name)
    in_python, in_cpp = _rows(tensor, trailing)
    differs = not program.layout.flat and (tensor.broadcast or own != common)
    kept = sum(is_kept for is_kept, _ in itertools.groupby(own, lambda axis: axis != ONE))
    if differs or tensor.optional:
        count = f"math.prod({in_python})"
        count = f"0 if {view.name}_shape is None else {count}" if tensor.optional else count
        view.rows = f"{view.name}_rows" if kept or tensor.optional else "1"
        if view.rows != "1":
            meaning = f"rows of {tensor.name}{', or 0 without it' * tensor.optional}"
            interface.sizes[view.rows] = Quantity(view.rows, "int32", count, f"Rows({in_cpp})", meaning)
    view.default = tensor.default if tensor.optional else None
    view.single = differs and not kept
    in_python = (
        in_python.replace(f"{view.name}_shape", f"({view.name}_shape or ())")
        if tensor.optional
        else in_python
    )
    if differs and kept:
        view.runs = add_runs(
            interface, tensor, in_python, in_cpp, lead, MAX_RUNS if tensor.broadcast else kept
        )


def add_runs(
    interface: Interface, tensor: Tensor, in_python: str, in_cpp: str, lead: str, count: int = MAX_RUNS
) -> list[str]:
    """The scalars with which `source_row` finds an input's rows. The texts give its leading axes and the outputs'."""
    names = []
    for run in range(count):
        for offset, (word, meaning) in enumerate((("step", "rows between changes"), ("span", "length"))):
            name, position = f"{identifier(tensor.name)}_{word}{run}", 2 * run + offset
            names.append(name)
            interface.scalars[name] = Quantity(
                name,
                "int32",
                f"runs({in_python}, lead)[{position}]",
                f"FindRuns({in_cpp}, {lead}).values[{position}]",
                f"{meaning} of run {run} of the axes that {tensor.name} does not broadcast",
            )
    return names
