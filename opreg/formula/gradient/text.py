"""Writes a graph of `opreg.formula.gradient.written` as a formula, with a line for each named or shared value."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum
from itertools import chain, count
from typing import NamedTuple

from opreg.formula.extents import LEADING, ONE, ZERO, Dims, Extent, counts_leading, dims_text
from opreg.formula.forms import Item, Mark, Span
from opreg.formula.functions import FUNCTIONS, REDUCTIONS, SHORTHANDS
from opreg.formula.gradient.patterns import find
from opreg.formula.gradient.terms import without_ones
from opreg.formula.gradient.written import WHOLE_AXIS
from opreg.formula.graph import Node
from opreg.formula.tensors import TensorGraph

# An operand that is longer gets a line of its own.
_LONGEST_OPERAND = 72
_LONGEST_NAME = 40
_LEAVES = ("const", "name", "input", "extent")
# Of a leaf, these are written out wherever they are used.
_SHORT = ("neg", "reshape", "slice", "permute")
_STORES = ("store", "scatter_add")
_REDUCING = {
    *REDUCTIONS,
    "argmax",
    "argmin",
    *(name for name, each in SHORTHANDS.items() if not each.keeps_width),
}
_NOUNS = {"sum": "total", "amax": "largest", "amin": "least", "order": "order", "softmax": "shares"}


class _Binds(IntEnum):
    """How tightly an expression holds together, as in Python."""

    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    BIT_OR = 4
    BIT_XOR = 5
    BIT_AND = 6
    SHIFT = 7
    SUM = 8
    PRODUCT = 9
    SIGN = 10
    POWER = 11
    ATOM = 12


_OPERATORS: dict[type[ast.AST], tuple[str, _Binds]] = {
    ast.Or: ("or", _Binds.OR),
    ast.And: ("and", _Binds.AND),
    ast.Not: ("not ", _Binds.NOT),
    ast.Lt: ("<", _Binds.COMPARISON),
    ast.LtE: ("<=", _Binds.COMPARISON),
    ast.Gt: (">", _Binds.COMPARISON),
    ast.GtE: (">=", _Binds.COMPARISON),
    ast.Eq: ("==", _Binds.COMPARISON),
    ast.NotEq: ("!=", _Binds.COMPARISON),
    ast.BitOr: ("|", _Binds.BIT_OR),
    ast.BitXor: ("^", _Binds.BIT_XOR),
    ast.BitAnd: ("&", _Binds.BIT_AND),
    ast.LShift: ("<<", _Binds.SHIFT),
    ast.RShift: (">>", _Binds.SHIFT),
    ast.Add: ("+", _Binds.SUM),
    ast.Sub: ("-", _Binds.SUM),
    ast.Mult: ("*", _Binds.PRODUCT),
    ast.Div: ("/", _Binds.PRODUCT),
    ast.FloorDiv: ("//", _Binds.PRODUCT),
    ast.Mod: ("%", _Binds.PRODUCT),
    ast.USub: ("-", _Binds.SIGN),
    ast.Invert: ("~", _Binds.SIGN),
    ast.Pow: ("**", _Binds.POWER),
}


class _Text(NamedTuple):
    """With `is_column`, the language would give it another last axis wherever that fits."""

    text: str
    binds: _Binds = _Binds.ATOM
    is_column: bool = False

    def within(self, binds: int) -> str:
        return self.text if self.binds >= binds else f"({self.text})"

    @property
    def declared(self) -> _Text:
        """The value in its own shape."""
        return _Text(f"{self.within(_Binds.ATOM)}[...]") if self.is_column else self


def formula_text(
    tensors: TensorGraph, taken: Collection[str], columns: Collection[str], *, by_rows: bool
) -> str:
    """`taken` are the operator's names, and `columns` its inputs that may act as a column.

    With `by_rows` the text is a formula on rows, in which they always do. Without, it is none.
    """
    tensors = _condensed(tensors, by_rows=by_rows)
    if not by_rows and all(_is_along_rows(node, tensors.shapes[node]) for node in tensors.nodes):
        name, node = next(iter(tensors.outputs.items()))
        tensors.outputs[name] = tensors.make(
            "broadcast", tensors.shapes[node], node, value=tensors.shapes[node]
        )
    return _Writer(tensors, taken, () if by_rows else columns).write()


def _is_along_rows(node: Node, shape: Dims) -> bool:
    if node.op in _REDUCING or node.op in SHORTHANDS:
        return bool(node.value == ((len(shape) - 1,), True))
    return node.op in (*FUNCTIONS, *_LEAVES, "cast", "slice", "concat")


def _condensed(source: TensorGraph, *, by_rows: bool) -> TensorGraph:
    """With softmax and its like as single nodes. Theirs and a reduction's `value` is (axes, whether they stay)."""
    result = TensorGraph()
    new: dict[Node, Node] = {}
    for node in source.nodes:
        op, args, value, shape = node.op, [new[arg] for arg in node.args], node.value, source.shapes[node]
        if op in _REDUCING:
            value = (value, True)
        for name, shorthand in SHORTHANDS.items():
            match = find({name: shorthand.rule}, node)
            if match and not (shorthand.keeps_width and [shape[n] != LEADING for n in match.axes] != [True]):
                op, args, value = name, [new[match.names["x"]]], (match.axes, True)
        if op in _STORES and args[1].op == "broadcast":
            args[1] = args[1].args[0]
        if op == "reshape" and args[0].op in _REDUCING and args[0].value[1] and not by_rows:
            axes = args[0].value[0]
            if shape == tuple(dim for axis, dim in enumerate(result.shapes[args[0]]) if axis not in axes):
                op, args, value = args[0].op, list(args[0].args), (axes, False)
        if op == "reshape" and (by_rows or shape == result.shapes[args[0]]):
            new[node] = args[0]
        else:
            new[node] = result.make(op, shape, *args, value=value)
        if node in source.names:
            result.names.setdefault(new[node], source.names[node])
    result.outputs = {name: new[node] for name, node in source.outputs.items()}
    return result


class _Writer:
    def __init__(self, tensors: TensorGraph, taken: Collection[str], columns: Collection[str]) -> None:
        self.tensors, self.shapes, self.columns = tensors, tensors.shapes, columns
        self.taken = {*taken, *tensors.outputs, "_", "inf", "nan"}
        self.nodes = tensors.nodes
        self.uses = Counter([*(arg for node in self.nodes for arg in node.args), *tensors.outputs.values()])
        self.names: dict[Node, str] = {}
        self.texts: dict[Node, _Text] = {}
        self.lines: list[str] = []

    def write(self) -> str:
        self.choose_names()
        for node in self.nodes:
            if node.op == "store":
                self.store(node)
                continue
            text = self.texts[node] = self.expression(node)
            is_short = node.op in _LEAVES or (node.op in _SHORT and node.args[0].op in _LEAVES)
            is_shared = self.uses[node] > 1 and not is_short
            if node in self.names or is_shared or node.op == "order" or len(text.text) > _LONGEST_OPERAND:
                name = self.names.get(node) or self.fresh(_NOUNS.get(node.op, ""))
                self.lines.append(f"{'_, ' if node.op == 'order' else ''}{name} = {text.text}")
                self.texts[node] = _Text(name, is_column=text.is_column)
        for name, node in self.tensors.outputs.items():
            if self.texts[node].text != name:
                self.lines.append(f"{name} = {self.texts[node].text}")
        return "\n".join(self.lines) + "\n"

    def choose_names(self) -> None:
        """An output that is also an input is assigned last, as the lines before need its old value."""
        inputs = {node.value for node in self.nodes if node.op == "input"}
        for name, node in self.tensors.outputs.items():
            if node not in self.names and (node.op not in _LEAVES or name in inputs):
                self.names[node] = self.fresh(f"new_{name}") if name in inputs else name
        for node in reversed(self.nodes):
            wanted = self.tensors.names.get(node, "")
            if node not in self.names and node.op not in _LEAVES and (wanted or node.op == "store"):
                self.names[node] = self.fresh(wanted)
            if node.op == "store" and self.uses[node.args[0]] == 1:
                self.names.setdefault(node.args[0], self.names[node])

    def fresh(self, wanted: str) -> str:
        if 0 < len(wanted) <= _LONGEST_NAME:
            choices: Iterator[str] = chain([wanted], (f"{wanted}_{n}" for n in count(2)))
        else:
            choices = (f"t{n}" for n in count(1))
        name = next(each for each in choices if each not in self.taken)
        self.taken.add(name)
        return name

    def store(self, node: Node) -> None:
        (base, new, *indices), (items, adds) = node.args, node.value
        name, sign = self.names[node], "+=" if adds else "="
        if self.texts[base].text != name:
            self.lines.append(f"{name} = {self.texts[base].text}")
        self.lines.append(f"{name}[{self.subscript(items, indices)}] {sign} {self.texts[new].declared.text}")
        self.texts[node] = _Text(name)

    def expression(self, node: Node) -> _Text:
        match node.op:
            case "const":
                return _number(node.value)
            case "name" | "input":
                return _Text(node.value, is_column=node.op == "input" and node.value in self.columns)
            case "extent":
                return _Text(str(node.value), _Binds.ATOM if str(node.value).isidentifier() else _Binds.SUM)
            case "arange":
                return _call("arange", str(node.value))
            case op if op == "cast" or (op in FUNCTIONS and op not in REDUCTIONS):
                return self.elementwise(node)
            case "reshape" | "permute" | "slice" | "index":
                return self.view(node)
            case "matmul":
                return self.product(node)
        return self.form(node)

    def elementwise(self, node: Node) -> _Text:
        shapes = [self.shapes[arg] for arg in node.args]
        args = [self.texts[arg] for arg in node.args]
        for number, own in enumerate(shapes):
            if own and any(each[-1 - len(own) : -1] == own and each[-1:] != own[-1:] for each in shapes):
                args[number] = args[number].declared
        is_column = any(shapes) and all(
            arg.is_column or not own for arg, own in zip(args, shapes, strict=True)
        )
        if node.op == "cast":
            return _call("cast", args[0].text, node.value.name)._replace(is_column=is_column)
        function = FUNCTIONS[node.op]
        if not function.operator:
            return _call(function.spellings[0], *(arg.text for arg in args))._replace(is_column=is_column)
        sign, binds = _OPERATORS[function.operator]
        if len(args) == 1:
            return _Text(sign + args[0].within(binds), binds, is_column)
        left = args[0].within(binds + 1 if binds in (_Binds.COMPARISON, _Binds.POWER) else binds)
        return _Text(f"{left} {sign} {args[1].within(binds + 1)}", binds, is_column)

    def product(self, node: Node) -> _Text:
        left, right = (self.texts[arg] for arg in node.args)
        if node.value:
            rows = self.shapes[node.args[0]][:-1]
            if len(rows) > 1 or counts_leading(rows[0]):
                left, right = (
                    _call("reshape", self.texts[arg].text, f"[-1, {self.shapes[arg][-1]}]")
                    for arg in node.args
                )
            left = _Text(f"{left.within(_Binds.ATOM)}.T")
        return _Text(f"{left.within(_Binds.SIGN)} @ {right.within(_Binds.SIGN)}", _Binds.PRODUCT)

    def view(self, node: Node) -> _Text:
        x, *indices = node.args
        own, shape, closed = self.shapes[x], self.shapes[node], self.texts[x].within(_Binds.ATOM)
        items: Sequence[Item]
        match node.op:
            case "permute" if node.value == (*range(len(own) - 2), len(own) - 1, len(own) - 2):
                return _Text(f"{closed}.T")
            case "permute":
                return _call(
                    "permute", self.texts[x].text, f"[{', '.join(_axis(own, n) for n in node.value)}]"
                )
            case "reshape" if not own or without_ones(own) != without_ones(shape):
                dims = [Extent(-1) if counts_leading(dim) and dim != LEADING else dim for dim in shape]
                return _call("reshape", self.texts[x].text, dims_text(dims))
            case "reshape":
                items = _shortened(own, _ones_moved(own, shape))
            case "slice":
                ends = [(each.start, each.start + each.length) for each in node.value]
                pairs = zip(ends, own, strict=True)
                items = _shortened(
                    own, [Span(None if a == ZERO else a, None if b == n else b) for (a, b), n in pairs]
                )
            case _:
                items = node.value
        return _Text(f"{closed}[{self.subscript(items, indices)}]")

    def subscript(self, items: Sequence[Item], indices: Sequence[Node]) -> str:
        tensors = iter(indices)

        def spelt(item: Item) -> str:
            if isinstance(item, Span):
                bounds = ["" if bound is None else str(bound) for bound in item[:2]]
                return ":".join(bounds if item.step == 1 else [*bounds, str(item.step)])
            if item is Mark.TENSOR:
                return self.texts[next(tensors)].text
            return item.value if isinstance(item, Mark) else str(item)

        return ", ".join(map(spelt, items))

    def form(self, node: Node) -> _Text:
        args = [self.texts[arg].declared.text for arg in node.args]
        own, shape = self.shapes[node.args[0]], self.shapes[node]
        match node.op:
            case "broadcast" if args == ["0"]:
                return _call("zeros", dims_text(shape))
            case "broadcast":
                return _call("broadcast_to", *args, dims_text(shape))
            case "concat" if node.value == len(shape) - 1:
                return _call("concat", *args)
            case "concat":
                return _call("concat", f"[{', '.join(args)}]", f"axis={_axis(shape, node.value)}")
            case "cumsum":
                return _call("cumsum", *args)
            case "sorted" | "order" if node.value[0] == own[-1]:
                return _call("sort", *args, *(["descending=True"] if node.value[1] else []))
            case "sorted" | "order":
                return _call("topk", *args, str(node.value[0]), *([] if node.value[1] else ["largest=False"]))
            case "take_along_axis":
                return _call(node.op, *args, f"axis={_axis(shape, node.value)}")
            case "scatter_add":
                return _call(node.op, args[0], args[2], args[1], f"axis={_axis(shape, node.value)}")
        axes, stay = node.value
        if stay and axes == (len(own) - 1,) and own != (LEADING,):
            return _call(node.op, *args)
        words = ", ".join(_axis(own, axis) for axis in axes)
        keeps = ["keepdims=True"] if stay and node.op in _REDUCING else []
        return _call(node.op, *args, f"axis=({words})" if len(axes) > 1 else f"axis={words}", *keeps)


def _call(function: str, *arguments: str) -> _Text:
    return _Text(f"{function}({', '.join(arguments)})")


def _number(value: float | str) -> _Text:
    is_negative = not isinstance(value, str) and math.copysign(1, value) < 0
    return _Text(repr(value), _Binds.SIGN if is_negative else _Binds.ATOM)


def _axis(shape: Dims, axis: int) -> str:
    if shape[axis] == LEADING:
        return "..."
    return str(axis - len(shape) if shape[0] == LEADING or axis == len(shape) - 1 else axis)


def _ones_moved(own: Dims, shape: Dims) -> list[Item]:
    """The subscript that gives a value a shape which differs only in axes of length 1."""
    items: list[Item] = []
    before, after = list(own), list(shape)
    while before or after:
        if before[:1] == after[:1]:
            items.append(WHOLE_AXIS)
            before, after = before[1:], after[1:]
        elif before[:1] == [ONE]:
            items.append(ZERO)
            before = before[1:]
        else:
            items.append(Mark.NEW)
            after = after[1:]
    return items


def _shortened(own: Dims, items: list[Item]) -> list[Item]:
    """A subscript that has an item for each axis, without the whole axes at one of its ends."""
    used = [number for number, item in enumerate(items) if item != WHOLE_AXIS]
    if own[0] == LEADING or (used[-1] == len(items) - 1 and (used[0] > 1 or isinstance(items[-1], Span))):
        return [Mark.REST, *items[used[0] :]]
    return items[: used[-1] + 1]
