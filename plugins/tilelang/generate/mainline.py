"""The same operators in the dialect of mainline TileLang, which serves the Ascend 950.

There, SIMT threads compute on single elements and reach global memory themselves, so a formula stays one
expression, and needs no tiles.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from opreg.backend import (
    COMBINE,
    ONE,
    PRODUCT,
    ZERO,
    Level,
    Node,
    Program,
    Store,
    Sweep,
    expand,
    identity,
    integer_range,
    ordered,
    sweeps,
)
from opreg.hardware import DType

from .formula import FormulaScript
from .instructions import SCALAR_FORMS
from .interface import Interface
from .matmul import MatmulScript
from .script import frame
from .statements import Statements
from .text import literal

THREADS = 256

_FORMS = {**SCALAR_FORMS, "where": "T.if_then_else({}, {}, {})", "pow": "T.pow({}, {})", "ln": "T.log({})"}
_FORMS |= {
    name: f"T.{name}({{}})" for name in ("abs", "exp", "sqrt", "tanh", "erf", "sin", "cos", "floor", "ceil")
}
# The compiler repeats a value wherever it is read, so an expansion would cost far more than its own calls do.
_FORMS |= {name: f"T.{name}({{}})" for name in ("log1p", "log2", "exp2")}
_FORMS |= {"round": "T.nearbyint({})", "max": "T.max({}, {})", "min": "T.min({}, {})"}
# The compiler takes `a == a` for true, and its max and min drop NaN.
_FLOAT_FORMS = {"max": "maximum({}, {})", "min": "minimum({}, {})"}
# Beside a constant, one comparison passes NaN on, and repeats the other operand only twice.
_WITH_CONSTANT = {"max": "T.Select({0} <= {1}, {1}, {0})", "min": "T.Select({0} >= {1}, {1}, {0})"}
_TYPES = {"float": "float32", "int32": "int32", "int64": "int64"}
_REDUCE = {"sum": "sum", "amax": "max", "amin": "min"}


class ThreadCode:
    """Statements for the element at `row` and `col`, or for all of `row`."""

    def __init__(self, program: Program, interface: Interface) -> None:
        self.program = expand(program, lambda node: node.op in _FORMS)
        self.interface = interface
        self.out = Statements()
        self._names: dict[Node, str] = {}
        self._count = 0

    def element(self) -> list[str]:
        self._bind(self.program.nodes)
        for store in self.program.stores:
            self._store(store)
        return self.out.render(barriers=False)

    def row(self) -> list[str]:
        for sweep in sweeps(self.program):
            self._bind(
                ordered((n for n in sweep.nodes if n.level < Level.ELEMENT), stop=self._names.__contains__)
            )
            self._sweep(sweep)
        return self.out.render(barriers=False)

    def _sweep(self, sweep: Sweep) -> None:
        add, width = self.out.add, self.interface.extent(sweep.width)
        # Each thread keeps its own part of a reduction. A sum of the NaNs restores those that max drops.
        parts = [(node, node.op, "{}") for node in sweep.reductions]
        parts += [
            (n, "sum", "T.if_then_else(T.isnan({0}), {0}, 0.0)")
            for n in sweep.reductions
            if n.op != "sum" and n.type == "float"
        ]
        numbers = [self._fresh() for _ in parts]
        for number, (node, op, _) in zip(numbers, parts, strict=True):
            add(f't{number} = T.alloc_fragment((block_N,), "{_TYPES[node.type]}")')
            add(f'r{number} = T.alloc_fragment((1,), "{_TYPES[node.type]}")')
            add(f"T.fill(t{number}, {self._constant(identity(op, node.type), node.type)})")
        outer = dict(self._names)
        with (
            self.out.block(f"for chunk in T.serial(T.ceildiv({width}, block_N)):"),
            self.out.block("for j in T.Parallel(block_N):"),
        ):
            add("col = chunk * block_N + j")
            with self.out.block(f"if col < {width}:"):
                self._bind(sweep.nodes)
                for number, (node, op, form) in zip(numbers, parts, strict=True):
                    term = form.format(self._names[node.args[0]])
                    add(f"t{number}[j] = {_FORMS[COMBINE[op]].format(f't{number}[j]', term)}")
                for store in sweep.stores:
                    self._store(store)
        self._names = outer
        totals: dict[Node, list[str]] = {}
        for number, (node, op, _) in zip(numbers, parts, strict=True):
            add(f"T.reduce_{_REDUCE[op]}(t{number}, r{number}, dim=0)")
            totals.setdefault(node, []).append(f"r{number}[0]")
        for node, terms in totals.items():
            self._names[node] = self._let(" + ".join(terms))

    def _fresh(self) -> int:
        self._count += 1
        return self._count - 1

    def _let(self, text: str) -> str:
        name = f"v{self._fresh()}"
        self.out.add(f"{name} = {text}")
        return name

    def _constant(self, value: Any, type_: str) -> str:
        if type_ == "bool":
            return f"T.bool({value})"
        if type_ == "float" and abs(value) > 3.4028235e38:
            return f'{"-" * (value < 0)}T.infinity("float32")'
        return f"T.{_TYPES[type_]}({literal(float(value) if type_ == 'float' else value)})"

    def _bind(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node not in self._names and node.type != "str":
                self.out.origin = node.origin
                self._names[node] = self._let(self._spell(node))

    def _spell(self, node: Node) -> str:
        if node.op == "const":
            return self._constant(node.value, node.type)
        if node.op == "load":
            return self._load(node)
        if not node.args:
            name = (
                self.interface.named(node.value)[0]
                if node.op == "name"
                else self.interface.extent(node.value)
            )
            return f"{name} != 0" if node.type == "bool" else f'T.cast({name}, "{_TYPES[node.type]}")'
        if node.args[0].type == "str":
            return f"{self.interface.condition(node)} != 0"
        args = [self._names[arg] for arg in node.args]
        if node.op == "narrow":
            return f'T.cast(T.cast({args[0]}, "{node.value.name}"), "float32")'
        if node.op == "from_int":
            return f'T.cast({args[0]}, "{_TYPES[node.type]}")'
        if node.op == "to_int":
            return _to_integer(args[0], node.value, node.type)
        if node.op in ("eq", "ne") and node.args[0] is node.args[1] and node.args[0].type == "float":
            return f"T.isnan({args[0]})" if node.op == "ne" else f"T.Not(T.isnan({args[0]}))"
        if node.op in _WITH_CONSTANT and node.args[1].op == "const" and not math.isnan(node.args[1].value):
            return _WITH_CONSTANT[node.op].format(*args)
        forms = {**_FORMS, **_FLOAT_FORMS} if node.type == "float" else _FORMS
        return forms[node.op].format(*args)

    def _at(self, view: Any, row: str, start: Any, column: str) -> str:
        if self.program.layout.flat:
            return f"{view.name}[col]"
        offset = " + ".join([self.interface.extent(start)] * (start != ZERO) + [column] * bool(column)) or "0"
        return f"{view.name}[{row}, {offset}]" if view.cols else f"{view.name}[{row}]"

    def _load(self, node: Node) -> str:
        window, dtype = node.value, _TYPES[node.type]
        if window.tensor not in self.interface.reads:
            return f'T.cast({PRODUCT}[i, j], "{dtype}")'
        view = self.interface.reads[window.tensor]
        row = (
            "0"
            if view.single
            else self._let(f"source_row(row, {', '.join(view.runs)})")
            if view.runs
            else "row"
        )
        column = "" if window.width == ONE else f"T.min(col, {view.cols} - 1)" if view.narrow else "col"
        text = f'T.cast({self._at(view, row, window.start, column)}, "{dtype}")'
        if view.default is None:
            return text
        return f"T.if_then_else({view.rows} > 0, {text}, {self._constant(view.default, node.type)})"

    def _store(self, store: Store) -> None:
        view, text = self.interface.writes[store.window.tensor], self._names[store.value]
        self.out.origin = store.origin
        if store.value.type == "float" and view.dtype.kind in ("int", "uint"):
            text = _to_integer(text, view.dtype, view.storage)
        else:
            text = f'T.cast({text}, "{view.storage}")'
        self.out.add(f"{self._at(view, 'row', store.window.start, 'col')} = {text}")


def _to_integer(text: str, limits: DType, dtype: str) -> str:
    low, high = integer_range(limits)
    return f'to_integer({text}, {low}, {high}, "{dtype}")'


def context(script: FormulaScript | MatmulScript) -> dict[str, Any]:
    """For the template of the same name in mainline/. Both dialects take the same arguments."""
    base: dict[str, Any] = {
        **script.context,
        "passes": [],
        "tunable": [],
        "workspace": None,
        "threads": THREADS,
    }
    if isinstance(script, MatmulScript):
        return {
            **base,
            "body": ThreadCode(script.program, script.interface).element() if script.program else [],
        }
    code = ThreadCode(script.program, script.interface)
    flat = script.program.layout.flat
    body = code.element() if flat else code.row()
    return {
        **base,
        **frame(script.variant, script.interface, script.soc, "BLOCKS[0]", script.cases),
        "blocks": [(16 * THREADS if flat else THREADS,)],
        "block_names": ["block_N"],
        "cores": script.soc.vector_cores,
        "body": body,
    }
