"""Checks that a schedule is well formed. A failure is a mistake of the scheduler, never of a formula."""

from __future__ import annotations

from collections.abc import Iterator

from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Node
from opreg.formula.index.ir import ACROSS, COLUMN, Axis, Buffer, Nest, Role, Schedule, Sort, View, axes_of
from opreg.formula.index.rows import is_copyable


def verify(schedule: Schedule) -> None:
    """Raises ValueError, with the first kernel that is wrong."""
    written: set[Buffer] = set()
    for number, kernel in enumerate(schedule.kernels, 1):
        overwritten = {each.name for each in written}
        faults = [
            f"it reads {each.name} " + ("too late" if each.role is Role.INPUT else "before it is written")
            for each in kernel.sources
            if (each.name in overwritten if each.role is Role.INPUT else each not in written)
        ]
        faults += _misfits(kernel) if isinstance(kernel, Nest) else ()
        if isinstance(kernel, Sort) and kernel.source.dtype != kernel.values.dtype:
            faults.append(f"it sorts {kernel.source.name} into another type")
        if faults:
            raise ValueError(f"kernel {number}: {faults[0]}")
        written.update(kernel.targets)


def _misfits(nest: Nest) -> Iterator[str]:
    loops = {
        *map(Axis, range(len(nest.rows)), nest.rows),
        *([Axis(ACROSS, nest.across)] if nest.across else []),
    }
    for access in (*nest.loads, *(write.access for write in nest.writes)):
        name = access.buffer.name
        if len(access.indices) != len(access.buffer.shape):
            yield f"{name} lacks an index for an axis"
            return
        axes = {atom for atom in access.atoms if isinstance(atom, Axis)}
        if len(axes - loops) > 1 or any(axis.number != COLUMN for axis in axes - loops):
            yield f"an index of {name} has an axis that is no loop"
        if not is_copyable(View(access.buffer, access.address)):
            yield f"no copy can take a row of {name}"
    unreduced: set[Node] = set()
    for node in nest.nodes:
        reads_across = node.op == "load" and ACROSS in axes_of([node.value.address])
        if reads_across or (node.op != "across" and not unreduced.isdisjoint(node.args)):
            unreduced.add(node)
    for write in nest.writes:
        if write.value in unreduced:
            yield f"what is stored to {write.access.buffer.name} is not reduced across the rows"
        if not View(write.access.buffer, write.access.address).is_contiguous:
            yield f"a row of {write.access.buffer.name} is not stored in one piece"
    ops = {node.op for node in nest.nodes}
    unbroken = ops & {"cumsum", "crossing"}
    if ("concat" in ops and unbroken) or ("across" in ops and (unbroken or ops & {*REDUCTIONS, "concat"})):
        yield "its operations cannot share a walk along a row"
