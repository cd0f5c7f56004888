"""Arranges a program's steps for one vector core, which holds a tile of `sub_M` rows and `block_N` columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from opreg.backend import (
    COMBINE,
    ONE,
    REDUCTIONS,
    ZERO,
    Condition,
    Extent,
    Given,
    Level,
    Node,
    Program,
    Register,
    Step,
    Store,
    Sweep,
    TileBuilder,
    computed_in,
    constant,
    identity,
    legalise,
    stored_as,
    sweeps,
)

from .instructions import (
    COLUMN_NUMBERS,
    LOAD,
    REDUCE_INTEGERS,
    REPEAT_FLOATS,
    REPEAT_INTEGERS,
    STORE,
    TARGET,
)
from .interface import Interface, RowMap

_FLOAT = computed_in("float")


class Stage(NamedTuple):
    """Steps that run for each chunk of a sweep, or without one, once for a tile's rows."""

    steps: list[Step]
    sweep: Sweep | None = None


class Inside(NamedTuple):
    """Stands for a window in a load that gives 1 for each row whose indices are in range, and else 0."""

    tensor: str
    start: Extent
    width: Extent
    rows: RowMap


class Assembly:
    """`setup` runs once on each core, and `stages` for each tile of rows."""

    def __init__(self, program: Program, interface: Interface) -> None:
        self.interface, self.flat = interface, program.layout.flat
        program = legalise(program, TARGET, self._addressed)
        self.sweeps = sweeps(program)
        self.setup: list[Step] = []
        self.stages: list[Stage] = []
        self._build = TileBuilder(TARGET, program.names, self._load)
        reductions = [node for node in program.nodes if node.op in REDUCTIONS]
        self._guards = self._build.guards([*reductions, *(store.value for store in program.stores)])
        self._kept = _kept_values(self.sweeps)
        self._index = self._column_numbers() if any(node.type == "float" for node in reductions) else None
        for sweep in self.sweeps:
            self._prepare(sweep)
            self._walk(sweep)

    def _addressed(self, load: Node) -> Node:
        """What a load gives where its tensor is absent, has one column that stands for all, or lacks the row."""
        tensor = load.value.tensor
        view = self.interface.reads[tensor]

        def made(op: str, *args: Node, level: Level, value: object = None) -> Node:
            return Node(op, args, value, load.type, level, load.origin)

        value = made("load", value=load.value, level=Level.ELEMENT if self.flat else load.level)
        if view.narrow:
            column = made("load", value=load.value._replace(width=ONE), level=Level.ROW)
            value = made("where", Given("narrow", tensor).condition, column, value, level=value.level)
        rows = self.interface.row_maps.get(load.value.view)
        if rows and rows.inside:
            flag = Node("load", (), Inside(tensor, ZERO, ONE, rows), "float", Level.ROW, load.origin)
            inside = Node("gt", (flag, constant(0, _FLOAT)), None, "bool", Level.ROW, load.origin)
            value = made("where", inside, value, constant(0, computed_in(load.type)), level=value.level)
        if view.default is None:
            return value
        default = constant(view.default, computed_in(load.type))
        if math.isnan(view.default):
            default = made("mul", constant(math.inf, _FLOAT), constant(0, _FLOAT), level=Level.ROW)
        return made("where", Given("present", tensor).condition, value, default, level=value.level)

    def _column_numbers(self) -> Register:
        build = self._build
        build.steps = self.setup
        line = build.emit(COLUMN_NUMBERS, build.register(_FLOAT, Level.ELEMENT, thin=True))
        return build.emit(REPEAT_FLOATS, build.register(_FLOAT, Level.ELEMENT), line)

    def _begin(self, sweep: Sweep | None = None) -> None:
        self.stages.append(Stage([], sweep))
        self._build.steps = self.stages[-1].steps

    def _prepare(self, sweep: Sweep) -> None:
        """Compute the values of the rows that a sweep reads, and start its totals."""
        build = self._build
        self._begin()
        for node in sweep.nodes:
            if node.level == Level.ROW:
                build.compute(node, self._guards)
        for node in sweep.reductions:
            total = build.register(computed_in(node.type), Level.ROW)
            build.guard, build.origin = () if node.is_integer else (_chunked(sweep.width),), node.origin
            build.values[node] = build.fill(total, identity(node.op, node.type))
        build.guard = ()

    def _walk(self, sweep: Sweep) -> None:
        build = self._build
        self._begin(sweep)
        chunked = _chunked(sweep.width)
        for node in sweep.nodes:
            if node.level < Level.ELEMENT:
                continue
            # A row of one chunk still has in UB what an earlier sweep computed.
            earlier, start = build.values.pop(node, None), len(build.steps)
            build.compute(node, {node: (chunked, *self._guards[node]) if earlier else self._guards[node]})
            if earlier and node in self._kept:
                for step in build.steps[start:]:
                    if step.result is build.values[node]:
                        step.result = earlier
                build.values[node] = earlier
        for node in sweep.reductions:
            self._reduce(node)
        # Every load comes before the first store, which may be to the same tensor.
        for store in sweep.stores:
            self._store(store)

    def _load(self, node: Node) -> Register:
        build, view = self._build, self.interface.reads[node.value.tensor]
        if isinstance(node.value, Inside):
            return build.emit(LOAD, build.register(_FLOAT, Level.ROW), Given("window", node.value))
        thin = view.single and node.level == Level.ELEMENT
        raw = build.register(stored_as(view.dtype), node.level, thin=thin)
        value = build.cast(build.emit(LOAD, raw, Given("window", node.value)), computed_in(node.type))
        if not thin:
            return value
        repeat = REPEAT_FLOATS if value.dtype == _FLOAT else REPEAT_INTEGERS
        return build.emit(repeat, build.register(value.dtype, Level.ELEMENT), value)

    def _reduce(self, node: Node) -> None:
        build = self._build
        build.origin = node.origin
        total, source = build.values[node], build.at(node.args[0], Level.ELEMENT)
        if node.is_integer:
            build.emit(REDUCE_INTEGERS, total, source, Given("reduction", node))
            return
        assert self._index
        # Padding must not count. The reduction may use its source as scratch, so it gets a copy in any case.
        ragged, masked = Condition(Given("ragged", node.value)), build.register(_FLOAT, Level.ELEMENT)
        build.guard = (ragged,)
        inside = build.apply("lt", self._index, Given("columns", node.value))
        build.apply("where", inside, source, constant(identity(node.op, node.type), _FLOAT), result=masked)
        build.guard = (ragged.opposite,)
        build.copy(masked, source)
        build.guard = (_chunked(node.value),)
        build.apply(COMBINE[node.op], total, build.reduce(node, masked), result=total)
        build.guard = (_chunked(node.value).opposite,)
        build.reduce(node, masked, total)
        build.guard = ()

    def _store(self, store: Store) -> None:
        build, view = self._build, self.interface.writes[store.window.tensor]
        build.origin = store.origin
        value = build.at(store.value, Level.ELEMENT if view.cols or self.flat else Level.ROW)
        build.emit(STORE, build.stored(value, view.dtype), Given("window", store.window))


def _chunked(width: Extent) -> Condition:
    """A row of this width is not one chunk, but several or none."""
    return Condition(Given("chunked", width))


def _kept_values(passes: Sequence[Sweep]) -> set[Node]:
    """The tiles that outlive their sweep."""
    kept: set[Node] = set()
    seen: dict[Extent, set[Node]] = {}
    for sweep in passes:
        nodes = [node for node in sweep.nodes if node.level == Level.ELEMENT]
        earlier = seen.setdefault(sweep.width, set())
        kept |= earlier & {
            arg for node in [*nodes, *sweep.reductions] if node not in earlier for arg in node.args
        }
        kept |= earlier & {store.value for store in sweep.stores}
        earlier.update(nodes)
    return kept
