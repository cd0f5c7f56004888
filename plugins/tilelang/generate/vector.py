"""The statements that one vector core runs on a tile of `sub_M` rows, from `row`, and `block_N` columns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import Literal, cast

from opreg.backend import (
    COMBINE,
    ONE,
    REDUCTIONS,
    ZERO,
    Extent,
    Level,
    Program,
    Store,
    Sweep,
    Window,
    identity,
    ordered,
    sweeps,
)

from .buffers import LANES, LINE, ROW, TILE, Buffers, Local
from .interface import Interface, View
from .primitives import FLOAT, INTEGER_FORMS, Rewriter, Value
from .statements import Statements, opposite
from .text import INDENT, literal, mentions

_SCALAR_FORMS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "max": "T.max({}, {})",
    "min": "T.min({}, {})",
    **INTEGER_FORMS,
}
_REDUCE = {"sum": "T.reduce_sum", "amax": "T.reduce_max", "amin": "T.reduce_min"}
_NUMBER_TYPES: dict[str, Literal["float", "int32", "int64"]] = {
    FLOAT: "float",
    "int32": "int32",
    "int64": "int64",
}
# Library routines, which may not write over an operand, and the scratch tiles that the compiler gives them.
_ROUTINES = {"sin": 2, "cos": 2, "pow": 2}


class VectorCode:
    """With one sweep and no reduction, each tile stands alone, and the caller also sets `col`."""

    def __init__(self, program: Program, interface: Interface, *, expert: bool) -> None:
        rewriter = Rewriter(program, interface)
        self.interface, self.flat = interface, program.layout.flat
        self.sweeps = sweeps(rewriter.program)
        self.tiled = len(self.sweeps) == 1
        self.buffers = Buffers()
        self._expert, self._columns = expert, program.layout.columns
        self._setup, self._out = Statements(), Statements()
        self._homes: dict[Value, Local] = {}
        self._guards = _guards(rewriter.program)
        self._kept, self._repeats = _kept_values(self.sweeps)
        for name, text in rewriter.bindings:
            self._setup.add(f"{name} = {text}")
        for number, sweep in enumerate(self.sweeps):
            self._sweep(number, sweep)

    @property
    def width(self) -> str:
        """Of the widest sweep, as far as that can be told."""
        widest = self.sweeps[0].width
        for sweep in self.sweeps:
            widest = sweep.width if widest.never_above(sweep.width) else widest
        return self.interface.rows if self.flat else self.interface.extent(widest)

    @property
    def body(self) -> list[str]:
        return self._out.render(barriers=self._expert)

    @property
    def setup(self) -> list[str]:
        return self._setup.render(barriers=self._expert)

    @property
    def allocations(self) -> list[str]:
        shapes = {
            TILE: "(sub_N,)" if self.flat else "(sub_M, block_N)",
            LINE: "(1, block_N)",
            ROW: f"({LANES},)",
        }
        # The compiler takes a shared buffer for UB only if it sees a vector instruction use it.
        vector = "\n".join(line for line in self.body + self.setup if "T.tile." in line)
        return [
            f"{each} = T.{'alloc_shared' if not self._expert and mentions(vector, each.name) else 'alloc_ub'}"
            f'({shapes.get(each.kind, f"({self._count(TILE)} // 8,)")}, "{each.dtype}")'
            for each in sorted(self.buffers.all, key=lambda each: each.kind, reverse=True)
        ]

    def _count(self, kind: str) -> str:
        return {ROW: str(LANES), LINE: "block_N"}.get(kind, "sub_N" if self.flat else "sub_M * block_N")

    def _sweep(self, number: int, sweep: Sweep) -> None:
        nodes = cast("list[Value]", sweep.nodes)
        for node in cast("list[Value]", ordered(n for n in nodes if n.level == Level.ROW)):
            if node.level == Level.ROW and node not in self._homes:
                self._out.guard(self._guards[node])
                self._compute(node, self._homes.setdefault(node, self.buffers.new(ROW, node.dtype)))
        self._out.guard()
        for total in cast("Sequence[Value]", sweep.reductions):
            self._out.origin = total.origin
            start = identity(total.op, _NUMBER_TYPES[total.dtype])
            text = f"T.int64({start})" if total.dtype == "int64" else _number(start, total.dtype)
            self._fill(self._homes.setdefault(total, self.buffers.new(ROW, total.dtype)), text)
        width = self.interface.rows if self.flat else self.interface.extent(sweep.width)
        looping = not self.tiled and sweep.width != ONE
        with (
            self._out.block(f"for chunk in T.serial(T.ceildiv({width}, block_N)):")
            if looping
            else contextlib.nullcontext()
        ):
            if looping:
                self._out.add("col = chunk * block_N")
            elif not self.tiled and any(self.interface.writes[s.window.tensor].cols for s in sweep.stores):
                self._out.add("col = 0")
            self._elements(number, sweep, [node for node in nodes if node.level == Level.ELEMENT], width)

    def _elements(self, number: int, sweep: Sweep, nodes: list[Value], width: str) -> None:
        roots = cast(
            "list[Value]", [*(t.args[0] for t in sweep.reductions), *(s.value for s in sweep.stores)]
        )
        last = {arg: node for node in nodes for arg in node.args if arg not in roots}
        for node in nodes:
            # A row of one chunk still has in UB what an earlier sweep computed.
            self._out.guard([f"{width} > block_N"] * (node in self._repeats[number]) + self._guards[node])
            dying = [arg for arg in node.args[::-1] if last.get(arg) is node]
            kind = LINE if node.thin else TILE
            if node.op not in _ROUTINES:
                self._release(dying)
            if node not in self._kept:
                self._homes[node] = self.buffers.take(kind, node.dtype)
            elif node not in self._homes:
                self._homes[node] = self.buffers.new(kind, node.dtype)
            self._compute(node, self._homes[node])
            self._release(dying if node.op in _ROUTINES else ())
        self._out.guard()
        for total in cast("Sequence[Value]", sweep.reductions):
            self._reduce(total, width)
        for store in sweep.stores:
            self._store(store, width)
        self._release(roots)

    def _release(self, values: Iterable[Value]) -> None:
        for value in values:
            if value.level == Level.ELEMENT and value not in self._kept:
                self.buffers.release(self._homes[value])

    def _name(self, value: Value) -> str:
        return str(value.value if value.op == "scalar" else self._homes[value])

    def _index(self, kind: str) -> str:
        return {ROW: "i", LINE: "0, j"}.get(kind, "j" if self.flat else "i, j")

    def _each(self, target: Local, text: str) -> None:
        """What the vector unit cannot do, the scalar unit does element by element."""
        loops = {
            ROW: "i in T.serial(sub_M)",
            LINE: "j in T.serial(block_N)",
            TILE: "i, j in T.grid(sub_M, block_N)",
        }
        if self.flat:
            loops = {ROW: "i in T.serial(1)", TILE: "j in T.serial(sub_N)"}
        self._out.add(
            f"for {loops[target.kind]}:\n{INDENT}{target}[{self._index(target.kind)}] = {text}", "s"
        )

    def _element(self, value: Value) -> str:
        return self._name(value) + (
            "" if value.op == "scalar" else f"[{self._index(self._homes[value].kind)}]"
        )

    def _fill(self, target: Local, text: str) -> None:
        if target.dtype == "int64":
            self._each(target, text)
        else:
            self._out.add(f"T.tile.fill({target}, {text})", "v")

    def _compute(self, node: Value, target: Local) -> None:
        names, add = [self._name(arg) for arg in node.args], self._out.add
        self._out.origin = node.origin
        if node.op == "load":
            self._load(node.value, target)
        elif node.op == "fill":
            self._fill(target, names[0])
        elif node.op == "branch":
            self._branch(node, target)
        elif node.op in ("spread", "repeat"):
            self._broadcast(node, target)
        elif node.op == "cast" and node.value:
            add(f'T.tile.cast({target}, {names[0]}, "{node.value}", {self._count(target.kind)})', "v")
        elif node.op == "cast":
            self._each(target, f'T.cast({self._element(node.args[0])}, "{node.dtype}")')
        elif node.op == "pick":
            add(f'T.tile.compare({self.buffers.mask}, {names[0]}, {names[1]}, "{node.value}")', "v")
            mode = "VSEL_TENSOR_SCALAR_MODE" if node.args[3].op == "scalar" else "VSEL_TENSOR_TENSOR_MODE"
            add(f'T.tile.select({target}, mask, {names[2]}, {names[3]}, "{mode}")', "v")
        elif node.dtype == "int64" or node.op in INTEGER_FORMS:
            self._each(target, _SCALAR_FORMS[node.op].format(*map(self._element, node.args)))
        else:
            self.buffers.reserve(_ROUTINES.get(node.op, 0))
            add(f"T.tile.{node.op}({target}, {', '.join(names)})", "v")

    def _broadcast(self, node: Value, target: Local) -> None:
        if node.dtype != FLOAT:
            self._each(target, f"{self._name(node.args[0])}[0]" if self.flat else self._element(node.args[0]))
            return
        self.buffers.reserve(0.25)
        part, axis = ("", 0) if node.op == "repeat" else ("[0:1]", 0) if self.flat else ("[0:sub_M]", 1)
        self._out.add(f"T.tile.broadcast({target}, {self._name(node.args[0])}{part}, axis={axis})", "v")

    def _branch(self, node: Value, target: Local) -> None:
        outer, condition = self._out.guards, self._name(node.args[0])
        for test, value in ((condition, node.args[1]), (opposite(condition), node.args[2])):
            self._out.guard([*outer, test])
            if value.op == "scalar":
                self._fill(target, value.value)
            elif self._homes[value] != target:
                self._out.add(f"T.copy({self._name(value)}, {target})", "v")

    def _column(self, start: Extent, base: str = "col") -> str:
        if start == ZERO:
            return base or "0"
        return " + ".join(filter(None, [self.interface.extent(start), base]))

    def _at(self, view: View, row: str, column: str) -> str:
        return f"{view.name}[{row}, {column}]" if view.cols else f"{view.name}[{row}]"

    def _load(self, window: Window, target: Local) -> None:
        view, add, rows = self.interface.reads[window.tensor], self._out.add, self.interface.rows
        mapped = f"source_row({', '.join(['row + i', *view.runs])})"
        if self.flat:
            add(f"T.copy({view.name}[col], {target})", "mte2")
        elif target.kind == ROW and not (view.cols or view.runs or view.single):
            add(f"T.copy({view.name}[row], {target}[0:sub_M])", "mte2")
        elif target.kind == ROW:
            row = "0" if view.single else mapped if view.runs else f"T.min(row + i, {rows} - 1)"
            self._each(target, self._at(view, row, self._column(window.start, "")))
        elif not view.runs:
            add(
                f"T.copy({self._at(view, '0' if view.single else 'row', self._column(window.start))}, {target})",
                "mte2",
            )
        else:
            column = self._column(window.start)
            with self._out.block(f"if {view.rows} == {rows}:"):
                add(f"T.copy({self._at(view, 'row', column)}, {target})", "mte2")
            with self._out.block("else:"), self._out.block(f"for i in T.serial(T.min(sub_M, {rows} - row)):"):
                add(f"T.copy({self._at(view, mapped, column)}, {target}[i, :])", "mte2")

    def _reduce(self, total: Value, width: str) -> None:
        source, target, add = self._homes[total.args[0]], self._homes[total], self._out.add
        self._out.origin = total.origin
        if total.dtype != FLOAT:
            with self._out.block(f"for j in T.serial(T.min(block_N, {width} - col)):"):
                self._each(target, _SCALAR_FORMS[COMBINE[total.op]].format(f"{target}[i]", f"{source}[i, j]"))
            return
        if not any(each.name == "index" for each in self.buffers.all):
            self._setup.add(f"T.tile.createvecindex({self.buffers.new(LINE, FLOAT, 'lanes')}, 0.0)", "v")
            self._setup.add(f"T.tile.broadcast({self.buffers.new(TILE, FLOAT, 'index')}, lanes, axis=0)", "v")
        self.buffers.reserve(1)
        part, masked = self.buffers.new(ROW, FLOAT, "part"), self.buffers.take(TILE, FLOAT)
        neutral = _number(identity(total.op, "float"), FLOAT)
        # Padding must not count. This also spares the source, which the reduction may use as scratch.
        add(f'T.tile.compare({self.buffers.mask}, index, T.cast({width} - col, "float32"), "LT")', "v")
        add(f'T.tile.select({masked}, mask, {source}, {neutral}, "VSEL_TENSOR_SCALAR_MODE")', "v")
        add(f"{_REDUCE[total.op]}({masked}, {part}[0:sub_M], dim=-1)", "v")
        add(f"T.tile.{COMBINE[total.op]}({target}, {target}, {part})", "v")
        self.buffers.release(masked)

    def _store(self, store: Store, width: str) -> None:
        window, source = store.window, self._homes[cast("Value", store.value)]
        view, add = self.interface.writes[window.tensor], self._out.add
        self._out.origin = store.origin
        if self.flat:
            add(f"T.copy({source}, {view.name}[col])", "mte3")
        elif not view.cols:
            add(f"T.copy({source}[0:sub_M], {view.name}[row])", "mte3")
        elif window.start + window.width == self._columns[window.tensor]:
            add(f"T.copy({source}, {view.name}[row, {self._column(window.start)}])", "mte3")
        else:
            # A copy is cut at the end of the tensor, but this must end with its part of the row.
            add(f"start = {self._column(window.start)}")
            add(f"valid = T.min(block_N, {width} - col)")
            add(f"T.copy({source}, {view.name}[row : row + sub_M, start : start + valid])", "mte3")


def _number(value: float, dtype: str) -> str:
    return literal(float(value), 'T.infinity("float32")') if dtype == FLOAT else str(value)


def _guards(program: Program) -> dict[Value, list[str]]:
    """For each value, the scalar conditions that hold wherever it is used."""
    guards: dict[Value, list[str]] = {cast("Value", store.value): [] for store in program.stores}
    for node in reversed(cast("list[Value]", program.nodes)):
        own = guards[node] = [] if node.op in REDUCTIONS else guards[node]
        for slot, arg in enumerate(node.args):
            test = node.args[0].value
            wanted = [*own, test if slot == 1 else opposite(test)] if node.op == "branch" and slot else own
            guards[arg] = [each for each in dict.fromkeys(guards.get(arg, wanted)) if each in wanted]
    return guards


def _kept_values(passes: Sequence[Sweep]) -> tuple[set[Value], list[set[Value]]]:
    """The tiles that outlive their sweep, and for each sweep those that an earlier one computed too."""
    kept: set[Value] = set()
    repeats: list[set[Value]] = []
    seen: dict[Extent, set[Value]] = {}
    for sweep in passes:
        nodes = [node for node in cast("list[Value]", sweep.nodes) if node.level == Level.ELEMENT]
        earlier = seen.setdefault(sweep.width, set())
        roots = cast(
            "list[Value]", [*(t.args[0] for t in sweep.reductions), *(s.value for s in sweep.stores)]
        )
        fresh = {*roots, *(arg for node in nodes if node not in earlier for arg in node.args)}
        # A tile of constants is cheaper to make again than to keep.
        cheap = {node for node in nodes if node.op in ("fill", "spread")}
        kept |= (fresh & earlier) - cheap
        repeats.append((set(nodes) & earlier) - (fresh & cheap))
        earlier.update(nodes)
    return kept, repeats
