"""Prints a schedule for people."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opreg.formula.extents import ONE, ZERO, Extent, dims_text
from opreg.formula.graph import Node
from opreg.formula.index.ir import (
    ACROSS,
    COLUMN,
    Access,
    Atom,
    Axis,
    Contract,
    Index,
    Indirect,
    Nest,
    Schedule,
    Sort,
)
from opreg.hardware import DType


def schedule_text(schedule: Schedule) -> list[str]:
    """The workspace, and then each kernel with a line for each operation. `j` counts columns."""
    lines = [f"workspace {buffer}" for buffer in schedule.workspace]
    for number, kernel in enumerate(schedule.kernels, 1):
        if isinstance(kernel, Nest):
            loops = [f"i{axis} < {_extent(extent)}" for axis, extent in enumerate(kernel.rows)]
            loops += [f"r < {_extent(kernel.across)}"] if kernel.across else []
            head, body = f"for {', '.join(loops)}" if loops else "once", list(_nest(kernel, schedule))
        elif isinstance(kernel, Contract):
            loops = [f"i{axis} < {_extent(extent)}" for axis, extent in enumerate((*kernel.batch, kernel.m))]
            head = f"for {', '.join(loops)}, j < {_extent(kernel.n)}, r < {_extent(kernel.k)}"
            body = [f"{kernel.result.name} = sum({_access(kernel.a.access)} * {_access(kernel.b.access)})"]
            body += _nest(kernel.epilogue, schedule) if kernel.epilogue else ()
        elif isinstance(kernel, Sort):
            head = "descending" if kernel.descending else "ascending"
            body = [f"{kernel.values.name}, {kernel.order.name} = sort({kernel.source.name})"]
        else:
            head, body = "on the host", [f"0 <= {kernel.indices.name} < {_extent(kernel.limit)}"]
        lines += [f"kernel {number}: {kernel.family}, {head}", *(f"  {line}" for line in body)]
    return lines


def _nest(nest: Nest, schedule: Schedule) -> Iterator[str]:
    spelt: dict[Node, str] = {}
    made = 0
    for node in nest.nodes:
        if node.op in ("const", "name"):
            spelt[node] = repr(node.value) if node.op == "const" else node.value
            continue
        made += 1
        spelt[node] = f"%{made}"
        parts = filter(None, [", ".join(spelt[arg] for arg in node.args), _value(node.value)])
        text = _access(node.value) if node.op == "load" else f"{node.op}({'; '.join(parts)})"
        yield f"%{made}: {node.type} = {text}" + (
            f"  # {schedule.names[node]}" if node in schedule.names else ""
        )
    for write in nest.writes:
        columns = "" if write.width == ONE else f", for j < {_extent(write.width)}"
        yield f"{_access(write.access)} {'+=' if write.adds else '='} {spelt[write.value]}{columns}"


def _value(value: object) -> str:
    if isinstance(value, DType):
        return value.name
    if isinstance(value, tuple):
        return ", ".join(map(_value, value))
    return _extent(value) if isinstance(value, Extent) else str(value or "")


def _extent(extent: Extent) -> str:
    return dims_text([extent])[1:-1]


def _access(access: Access) -> str:
    guards = "".join(f" if {_index(guard)} == 0" for guard in access.guards)
    return f"{access.buffer.name}[{_indices(access.indices)}]{guards}"


def _indices(indices: Iterable[Index]) -> str:
    return ", ".join(map(_index, indices))


def _index(index: Index) -> str:
    terms = [
        _atom(atom) if factor == ONE else f"{_closed(factor)}*{_atom(atom)}" for atom, factor in index.terms
    ]
    return " + ".join([*terms, _extent(index.offset)] if index.offset != ZERO or not terms else terms)


def _closed(extent: Extent) -> str:
    return _extent(extent) if len(extent.terms) + bool(extent.constant) < 2 else f"({_extent(extent)})"


def _atom(atom: Atom) -> str:
    if isinstance(atom, Axis):
        return {COLUMN: "j", ACROSS: "r"}.get(atom.number, f"i{atom.number}")
    if isinstance(atom, Indirect):
        return _access(atom.access)
    flat, divisor = atom.position, atom.divisor
    text = _index(flat) if len(flat.terms) == 1 and flat.offset == ZERO else f"({_index(flat)})"
    text += "" if divisor == ONE else f" // {_closed(divisor)}"
    return f"({text} % {_closed(atom.dims[atom.place])})" if atom.place else f"({text})"
