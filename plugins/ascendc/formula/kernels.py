"""Arranges a program's steps into kernels.

    Flat       all tensors have one shape, and are cut into tiles as one run of elements
    Rows       a tile holds whole rows, or, if nothing is reduced, the same columns of several rows
    LongRows   a row that no tile holds is walked once for each round of reductions, and once to store. Several
               cores may share it.
    Across     a strip of columns is reduced down the rows, by one core or several

A kernel is made of stages. Each takes one buffer from the input queue for all its loads, and one from the
output queue for all its stores: a queue for each tensor would run out of the eight events between two pipes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opreg.backend import (
    COMBINE,
    ONE,
    REDUCTIONS,
    Condition,
    Given,
    Level,
    Nest,
    Node,
    Program,
    Register,
    Step,
    Store,
    Sweep,
    Window,
    computed_in,
    identity,
    stored_as,
    sweeps,
)
from opreg.hardware import DType
from opreg.model import Operator

from .calls import REPEAT_ROW, helper, in_calls
from .casts import storage_type
from .row_steps import CROSSING_ROUNDS, RowSteps
from .scalars import Scalars

_BROADCAST = helper("Broadcast", ("Brcb", "Copy", "DataCopy"), "{0}, {1}, blocks_, tile")


class Transfer(NamedTuple):
    """A window that moves between global memory and a queue, where it is the tensor `name`.

    `number` is its place in the tiling. It is loaded only if `present` holds, where that is not empty.
    """

    name: str
    window: Window
    dtype: DType
    level: Level
    number: int
    present: str = ""

    @property
    def ctype(self) -> str:
        return storage_type(self.dtype)


@dataclass
class Stage:
    """One function of a kernel: loads, then steps, then stores. It loops over `width` columns, if given.

    Neighbours that have a `round_of` run in turn, once for each bit of that crossing.
    """

    name: str
    loads: list[Transfer] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    stores: list[Transfer] = field(default_factory=list)
    width: str = ""
    round_of: Node | None = None


@dataclass
class Kernel:
    """`shared` holds the inputs that are the same for every row, which stay in UB from tile to tile."""

    name: str
    scalars: Scalars
    stages: list[Stage] = field(default_factory=list)
    loads: dict[Node, Transfer] = field(default_factory=dict)
    stores: list[Transfer] = field(default_factory=list)
    shared: list[Register] = field(default_factory=list)
    exchanges: int = 0  # the totals that the cores of a team exchange, for each of its tasks
    total_bytes: int = 4  # of the widest of them

    @property
    def steps(self) -> list[Step]:
        return [step for stage in self.stages for step in stage.steps]

    @property
    def transfers(self) -> list[Transfer]:
        return [*self.loads.values(), *self.stores]


def is_shared(program: Program, window: Window) -> bool:
    """Whether a window has just one row, whatever the call."""
    if window.view:
        return not window.view.row_steps and not window.view.coordinates
    rows = program.layout.rows(window.tensor)
    return not rows.batch and all(dim == ONE for dim in rows.dims)


def reduces(program: Program) -> bool:
    """Whether it needs whole rows."""
    return any(node.op in (*REDUCTIONS, "cumsum", "crossing") and node.value != ONE for node in program.nodes)


def build_kernels(
    operator: Operator,
    program: Program,
    scalars: Scalars,
    *,
    in_rows: bool,
    nest: Nest | None = None,
    teams: bool = False,
) -> list[Kernel]:
    """The kernels that between them take every call. The first takes the usual one. `in_rows` rules out Flat.

    `nest` is that of a program whose windows have views. With `teams`, cores may share a reduction.
    """
    layout = program.layout
    if nest and nest.across:
        return [
            _Assembly("Across", operator, in_calls(program, flat=False), scalars, nest).in_strips(teams=teams)
        ]
    kernels = []
    if not in_rows and (layout.flat or (layout.free and not reduces(program))):
        kernels.append(_Assembly("Flat", operator, in_calls(program, flat=True), scalars).in_one_stage())
    if in_rows or not layout.flat:
        expanded = in_calls(program, flat=False)
        kernels.append(_Assembly("Rows", operator, expanded, scalars, nest).in_one_stage())
        if reduces(program):
            kernels.append(_Assembly("LongRows", operator, expanded, scalars, nest).in_sweeps(teams=teams))
    return kernels


class _Assembly:
    def __init__(
        self, name: str, operator: Operator, program: Program, scalars: Scalars, nest: Nest | None = None
    ) -> None:
        self.loops = len(nest.rows) + bool(nest.across) if nest else 0
        self.kernel = Kernel(name, scalars)
        self.program = program
        self.scalars = scalars
        self.inputs = {tensor.name: tensor for tensor in operator.inputs}
        self.selector = RowSteps(program.names, self.load)
        scalars.names.update(program.names)
        for node in program.nodes:
            if node.op == "load":
                tensor = self.inputs.get(node.value.tensor)
                present = scalars.present(tensor.name) if tensor and tensor.optional else ""
                self.kernel.loads[node] = self.transfer(node.value, "In", Level.ELEMENT)._replace(
                    present=present
                )
        self.targets = {store: self.target(store) for store in program.stores}

    def transfer(self, window: Window, suffix: str, level: Level) -> Transfer:
        others = self.kernel.loads.values() if suffix == "In" else self.kernel.stores
        earlier = sum(each.window.tensor == window.tensor for each in others)
        name = f"{window.tensor}{suffix}{earlier + 1 if earlier else ''}"
        return Transfer(name, window, self.program.dtypes[window.tensor], level, len(self.kernel.transfers))

    def target(self, store: Store) -> Transfer:
        window = store.window
        if window.view:
            by_row = window.width == ONE and window.view.packs_rows and not window.adds
        else:
            by_row = self.kernel.name != "Flat" and self.program.layout.columns[window.tensor] == ONE
        level = Level.ROW if by_row and store.value.level < Level.ELEMENT else Level.ELEMENT
        self.kernel.stores.append(self.transfer(store.window, "Out", level))
        return self.kernel.stores[-1]

    def in_one_stage(self) -> Kernel:
        for node, load in self.kernel.loads.items():
            if self.kernel.name == "Rows" and is_shared(self.program, load.window):
                self.begin(f"LoadShared{len(self.kernel.stages) + 1}")
                value = self.load(node)
                home = Register(value.dtype, Level.ELEMENT, home=f"{load.name}Kept")
                self.selector.deliver(value, str(home.home))
                self.selector.values[node] = home
                self.kernel.shared.append(home)
        self.begin("ProcessTile")
        self.store(self.program.stores)
        return self.kernel

    def in_sweeps(self, *, teams: bool) -> Kernel:
        # A running sum passes from each part of a row to the next, so one core walks it all.
        splits = teams and all(node.op != "cumsum" for node in self.program.nodes)
        for number, sweep in enumerate(sweeps(self.program), 1):
            totals = self.prepare(sweep, f"Prepare{number}")
            if sweep.reductions and sweep.reductions[0].op == "crossing":
                self.cross(sweep, number, totals[sweep.reductions[0]], splits=splits)
            else:
                self.walk(sweep, number, totals, splits=splits)
            kept = {node: value for node, value in self.selector.values.items() if node.level == Level.ROW}
            self.selector.values = kept | totals
        self.kernel.stages = [stage for stage in self.kernel.stages if stage.steps]
        return self.kernel

    def begin_walk(self, sweep: Sweep, name: str, round_of: Node | None = None) -> None:
        """A stage that loops along the row. Its running sums start anew each time, at the end of the stage before."""
        for node in sweep.nodes:
            if node.op == "cumsum":
                self.selector.start_carry(node)
        self.begin(name, self.scalars.width(sweep.width), round_of)

    def walk(self, sweep: Sweep, number: int, totals: dict[Node, Register], *, splits: bool) -> None:
        self.begin_walk(sweep, f"{'Store' if sweep.stores else 'Reduce'}{number}")
        guards = self.selector.guards([node.args[0] for node in totals])
        for node, total in totals.items():
            self.selector.compute(node.args[0], guards)
            self.selector.origin = node.origin
            self.selector.apply(COMBINE[node.op], total, self.selector.reduce(node), result=total)
        self.store(sweep.stores)
        self.begin(f"Combine{number}")
        for node, total in totals.items() if splits else ():
            self.exchange(node, total)

    def cross(self, sweep: Sweep, number: int, found: Register, *, splits: bool) -> None:
        """The stages that try one more bit of a crossing, and keep it if the sum is still above the limit."""
        selector, (node,) = self.selector, sweep.reductions
        self.begin(f"Try{number}", round_of=node)
        trial, total = selector.next_trial(found), selector.fill(selector.row_value("total"), 0)
        self.begin_walk(sweep, f"Reduce{number}", node)
        selector.compute(node.args[0], selector.guards(node.args[:1]))
        selector.origin = node.origin
        selector.apply("add", total, selector.sum_from(node, trial), result=total)
        self.begin(f"Combine{number}", round_of=node)
        if splits:
            self.exchange(node, total)
        is_above = selector.apply("gt", total, selector.operand(node.args[1]))
        selector.apply("where", is_above, trial, found, result=found)

    def in_strips(self, *, teams: bool) -> Kernel:
        selector = self.selector
        self.begin("Start")
        totals = {}
        for node in (each for each in self.program.nodes if each.op == "across"):
            selector.origin = node.origin
            total = selector.register(computed_in(node.type), Level.ELEMENT)
            totals[node] = selector.fill(total, identity(node.value, node.type))
            total.name = "total"
        self.begin("Accumulate")
        guards = selector.guards([node.args[0] for node in totals])
        for node, total in totals.items():
            selector.compute(node.args[0], guards)
            selector.origin = node.origin
            selector.apply(COMBINE[node.value], total, selector.operand(node.args[0]), result=total)
        self.begin("Combine")
        for node, total in totals.items():
            selector.fold_rows(node, total)
            if teams:
                self.exchange(node, total)
        self.begin("Finish")
        # Copies, as a value that is stored may be moved into the output's buffer.
        selector.values = {
            node: selector.copy(selector.register(total.dtype, Level.ELEMENT), total)
            for node, total in totals.items()
        }
        self.store(self.program.stores)
        return self.kernel

    def exchange(self, node: Node, total: Register) -> None:
        self.selector.exchange(node, total)
        self.kernel.exchanges += CROSSING_ROUNDS if node.op == "crossing" else 1
        self.kernel.total_bytes = max(self.kernel.total_bytes, total.dtype.size)

    def prepare(self, sweep: Sweep, name: str) -> dict[Node, Register]:
        """Compute the values of the row that a sweep reads, and start its running totals."""
        self.begin(name)
        for node in sweep.nodes:
            if node.level == Level.ROW:
                self.selector.compute(node, {})
        totals = {}
        for node in sweep.reductions:
            self.selector.origin = node.origin
            total = self.selector.register(computed_in(node.type), Level.ROW)
            totals[node] = self.selector.fill(
                total, 0 if node.op == "crossing" else identity(node.op, node.type)
            )
            totals[node].name = self.program.names.get(node, "")
        return totals

    def begin(self, name: str, width: str = "", round_of: Node | None = None) -> None:
        self.kernel.stages.append(Stage(name, width=width, round_of=round_of))
        self.selector.steps = self.kernel.stages[-1].steps

    def store(self, stores: Sequence[Store]) -> None:
        guards = self.selector.guards([store.value for store in stores])
        for store in stores:
            target = self.targets[store]
            self.selector.compute(store.value, guards)
            self.selector.origin = store.origin
            value = self.selector.stored(self.selector.at(store.value, target.level), target.dtype)
            self.selector.deliver(value, target.name)
            self.kernel.stages[-1].stores.append(target)

    def load(self, node: Node) -> Register:
        selector, load = self.selector, self.kernel.loads[node]
        self.kernel.stages[-1].loads.append(load)
        outer = selector.guard
        present = Condition(Given("present", load.window.tensor))
        selector.guard = (*outer, present) if load.present else outer
        raw = Register(stored_as(load.dtype), Level.ELEMENT, home=load.name)
        value = selector.cast(raw, computed_in(node.type))
        if value is raw and self.kernel.name == "Rows" and is_shared(self.program, load.window):
            # The steps that follow then work on the lasting buffer, not on the queue's.
            value = selector.copy(selector.register(raw.dtype, Level.ELEMENT), raw)
        value.name = load.window.tensor
        window = Given("window", load.number)
        if (
            self.kernel.name != "Flat"
            and self.program.layout.free
            and self.inputs[load.window.tensor].broadcast
        ):
            selector.emit(_BROADCAST, value, window)
        elif self.kernel.name in ("Rows", "Across") and self.may_repeat_rows(load.window):
            selector.emit(REPEAT_ROW, value, window)
        if load.present:
            selector.guard = (*outer, present.opposite)
            selector.fill(value, self.inputs[load.window.tensor].default or 0)
        selector.guard = value.guard = outer
        return value

    def may_repeat_rows(self, window: Window) -> bool:
        if view := window.view:
            # The other copies fill every row themselves.
            is_plain = not view.coordinates and not view.is_gathered
            return is_plain and (view.buffer.broadcasts or len(view.row_steps) < self.loops)
        layout, tensor = self.program.layout, window.tensor
        output = self.program.stores[0].window.tensor
        return self.inputs[tensor].broadcast or layout.rows(tensor) != layout.rows(output)
