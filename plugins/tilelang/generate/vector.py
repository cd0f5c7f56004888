"""Prints the statements that one vector core runs on a tile of `sub_M` rows, from `row`, and `block_N` columns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from functools import reduce

from opreg.backend import (
    COMBINE,
    ONE,
    ZERO,
    Extent,
    Given,
    Level,
    Node,
    Operand,
    Program,
    Register,
    Room,
    Step,
    Window,
    allocate,
    hoist_fills,
    hoist_scalars,
    improve,
    live_steps,
    verify,
)
from opreg.hardware import Soc

from .buffers import LANES, Buffers, storage
from .instructions import ELEMENT_FORMS, LOAD, REDUCE_INTEGERS, STORE, TARGET
from .interface import Interface, RowMap
from .scalars import Scalars
from .stages import Assembly, Inside, Stage
from .statements import Statements
from .text import INDENT


class VectorCode:
    """With one sweep and no reduction, each tile stands alone, and the caller also sets `col`."""

    def __init__(self, program: Program, interface: Interface, soc: Soc, *, expert: bool) -> None:
        assembly = Assembly(program, interface)
        runs = [assembly.setup, *(stage.steps for stage in assembly.stages)]
        improve(runs, TARGET)
        hoist_fills(runs[1:], assembly.setup)
        self._steps = [step for run in runs for step in run]
        verify(self._steps)
        self._slots = allocate(runs, TARGET)
        self.interface, self.flat, self.sweeps = interface, program.layout.flat, assembly.sweeps
        self.tiled = len(self.sweeps) == 1
        self.buffers = Buffers(self._slots.values(), soc)
        self._expert, self._columns = expert, program.layout.columns
        self._scalars = Scalars(interface)
        for scalar in hoist_scalars(self._steps):
            if not isinstance(scalar, Given) or scalar.name not in ("window", "reduction"):
                self._scalars.spell(scalar)

        self._out = Statements()
        for expression, name in self._scalars.bindings.items():
            self._out.add(f"{name} = {expression}")
        self._print(assembly.setup)
        self.setup = self._out.render(barriers=expert)
        self._out = Statements()
        for stage in assembly.stages:
            self._stage(stage)
        self.body = self._out.render(barriers=expert)

    @property
    def width(self) -> str:
        """Of the widest sweep, as far as that can be told."""
        widest = self.sweeps[0].width
        for sweep in self.sweeps:
            widest = sweep.width if widest.never_above(sweep.width) else widest
        return self._width(widest)

    @property
    def allocations(self) -> list[str]:
        # The compiler takes a shared buffer for UB only if it sees a vector instruction use it.
        on_vectors = {
            self._slots[register]
            for step in self._steps
            if not step.instruction.serial and step.op not in ("load", "store", "copy")
            for register in step.registers
        }
        return [
            f"{name} = T.{'alloc_shared' if slot in on_vectors and not self._expert else 'alloc_ub'}"
            f'({self._shape(slot.room)}, "{storage(slot.room)}")'
            for slot, name in sorted(self.buffers.names.items(), key=lambda each: each[1][0], reverse=True)
        ]

    def _shape(self, room: Room) -> str:
        if room.level == Level.ROW:
            return f"({room.size(LANES).fixed if room.kind == 'mask' else LANES},)"
        if room.kind == "mask":
            return f"({self._count(room)} // 8,)"
        if room.thin:
            return "(1, block_N)"
        return "(sub_N,)" if self.flat else "(sub_M, block_N)"

    def _count(self, shape: Room | Register) -> str:
        if shape.level == Level.ROW:
            return str(LANES)
        if shape.thin:
            return "block_N"
        return "sub_N" if self.flat else "sub_M * block_N"

    def _width(self, extent: Extent) -> str:
        return self.interface.rows if self.flat else self.interface.extent(extent)

    def _stage(self, stage: Stage) -> None:
        steps, sweep = stage
        self._out.guard()
        if sweep and not self.tiled and sweep.width != ONE:
            with self._out.block(f"for chunk in T.serial(T.ceildiv({self._width(sweep.width)}, block_N)):"):
                self._out.add("col = chunk * block_N")
                self._print(steps)
            return
        if (
            sweep
            and not self.tiled
            and any(self.interface.writes[s.window.tensor].cols for s in sweep.stores)
        ):
            self._out.add("col = 0")
        self._print(steps)

    def _print(self, steps: Sequence[Step]) -> None:
        for step in live_steps(steps, self._slots):
            self._out.guard([(self._scalars.spell(test), holds) for test, holds in step.guard])
            self._out.origin = step.origin
            match step.operands:
                case [Given(_, Inside() as inside)]:
                    self._mark_inside(inside.rows, step.result)
                case [Given(_, Window() as window)] if step.instruction == LOAD:
                    self._load(window, step.result)
                case [Given(_, Window() as window)] if step.instruction == STORE:
                    self._store(window, step.result)
                case [Register() as source, Given(_, Node() as node)] if step.instruction == REDUCE_INTEGERS:
                    self._reduce_integers(node, step.result, source)
                case _:
                    self._instruction(step)

    def _instruction(self, step: Step) -> None:
        result, spelling = step.result, step.instruction.spelling
        # The columns of a reduction were masked before, and scratch is the compiler's.
        operands = step.operands[: len(step.instruction.operands) or 1]
        if step.instruction.serial:
            elements = [self._element(each, result) for each in (result, *operands)]
            self._each(result, spelling.format(*elements, dtype=result.dtype.name))
            return
        rows, axis = ("1", 0) if self.flat else ("sub_M", 1)
        names = map(self._name, (result, *operands))
        self._out.add(spelling.format(*names, count=self._count(result), rows=rows, axis=axis), "v")

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, Register):
            return self.buffers.names[self._slots[operand]]
        return self._scalars.spell(operand)

    def _element(self, operand: Operand, result: Register) -> str:
        """Within the loop over the elements of `result`."""
        if not isinstance(operand, Register):
            return self._name(operand)
        if operand.level == Level.ROW:
            index = "0" if self.flat and result.level == Level.ELEMENT else "i"
        elif operand.thin:
            index = "0, j"
        else:
            index = "j" if self.flat else "i, j"
        return f"{self._name(operand)}[{index}]"

    def _each(self, result: Register, text: str) -> None:
        """What the vector unit cannot do, the scalar unit does element by element."""
        if result.level == Level.ROW:
            loop = "i in T.serial(1)" if self.flat else "i in T.serial(sub_M)"
        elif result.thin:
            loop = "j in T.serial(block_N)"
        else:
            loop = "j in T.serial(sub_N)" if self.flat else "i, j in T.grid(sub_M, block_N)"
        self._out.add(f"for {loop}:\n{INDENT}{self._element(result, result)} = {text}", "s")

    def _reduce_integers(self, node: Node, total: Register, source: Register) -> None:
        with self._out.block(f"for j in T.serial(T.min(block_N, {self._width(node.value)} - col)):"):
            elements = self._element(total, total), self._element(source, total)
            self._each(total, ELEMENT_FORMS[COMBINE[node.op]].format(*elements))

    def _column(self, start: Extent, base: str = "col") -> str:
        if start == ZERO:
            return base or "0"
        return " + ".join(filter(None, [self.interface.extent(start), base]))

    @contextlib.contextmanager
    def _each_row(self, rows: RowMap) -> Iterator[None]:
        with self._out.block(f"for i in T.serial(T.min(sub_M, {self.interface.rows} - row)):"):
            for binding in rows.bindings:
                self._out.add(binding)
            yield

    @contextlib.contextmanager
    def _each_row_inside(self, rows: RowMap) -> Iterator[None]:
        with self._each_row(rows), contextlib.ExitStack() as stack:
            if rows.inside:
                stack.enter_context(self._out.block(f"if {_all(rows.inside)}:"))
            yield

    def _mark_inside(self, rows: RowMap, result: Register) -> None:
        with self._each_row(rows):
            self._out.add(f"{self._name(result)}[i] = T.if_then_else({_all(rows.inside)}, 1.0, 0.0)", "s")

    def _load(self, window: Window, result: Register) -> None:
        view, add, rows = self.interface.reads[window.tensor], self._out.add, self.interface.rows
        target, column = (
            self._name(result),
            self._column(window.start, "" if result.level == Level.ROW else "col"),
        )
        mapped = f"source_row({', '.join(['row + i', *view.runs])})"
        if self.flat:
            add(f"T.copy({view.name}[col], {target})", "mte2")
        elif row_map := self.interface.row_maps.get(window.view):
            with self._each_row_inside(row_map):
                if result.level == Level.ROW:
                    add(f"{target}[i] = {view.at(row_map.row, column)}", "s")
                else:
                    add(f"T.copy({view.at(row_map.row, column)}, {target}[i, :])", "mte2")
        elif result.level == Level.ROW and not (view.cols or view.runs or view.single):
            add(f"T.copy({view.at('row', column)}, {target}[0:sub_M])", "mte2")
        elif result.level == Level.ROW:
            row = "0" if view.single else mapped if view.runs else f"T.min(row + i, {rows} - 1)"
            self._each(result, view.at(row, column))
        elif not view.runs:
            add(
                f"T.copy({view.tile('0' if view.single else 'row', column, 'sub_M', 'block_N')}, {target})",
                "mte2",
            )
        else:
            with self._out.block(f"if {view.rows} == {rows}:"):
                add(f"T.copy({view.at('row', column)}, {target})", "mte2")
            with self._out.block("else:"), self._out.block(f"for i in T.serial(T.min(sub_M, {rows} - row)):"):
                add(f"T.copy({view.at(mapped, column)}, {target}[i, :])", "mte2")

    def _store(self, window: Window, value: Register) -> None:
        view, add, source = self.interface.writes[window.tensor], self._out.add, self._name(value)
        if self.flat:
            add(f"T.copy({source}, {view.name}[col])", "mte3")
            return
        if not view.cols:
            add(f"T.copy({source}[0:sub_M], {view.at('row', '')})", "mte3")
            return
        column = self._column(window.start)
        target = view.tile("row", column, "sub_M", "block_N")
        if window.start + window.width != self._columns[window.tensor]:
            # A copy is cut at the end of the tensor, but this must end with its part of the row.
            add(f"start = {column}")
            add(f"valid = T.min(block_N, {self._width(window.width)} - col)")
            column = "start : start + valid"
            target = view.at("row : row + sub_M", column)
        if row_map := self.interface.row_maps.get(window.view):
            with self._each_row_inside(row_map):
                add(f"T.copy({source}[i, :], {view.at(row_map.row, column)})", "mte3")
        else:
            add(f"T.copy({source}, {target})", "mte3")


def _all(conditions: Sequence[str]) -> str:
    return reduce("T.And({}, {})".format, conditions)
