"""The reverse pass: from the gradients of some values of a graph, those of its inputs.

Each node hands a term to each operand, once it has all of its own. A broadcast becomes a sum, slices become a concat,
and an indexed load becomes a store that adds.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce

from opreg.formula.extents import ONE, ZERO, Extent
from opreg.formula.forms import Item, Mark, Span
from opreg.formula.functions import FUNCTIONS, REDUCTIONS
from opreg.formula.gradient.patterns import CLOSED_FORMS, find, with_shorthands
from opreg.formula.gradient.terms import Terms, padded, without_ones
from opreg.formula.gradient.written import WHOLE_AXIS
from opreg.formula.graph import Node, ordered
from opreg.formula.record import Kind
from opreg.formula.rules import follow
from opreg.formula.tensors import POSITIONS, Range
from opreg.hardware import DTYPES
from opreg.model import GRADIENT

_BACKWARDS = Span(None, None, -1)
_STORES = ("store", "scatter_add")


def carriers(node: Node) -> Sequence[Node]:
    """The operands through which a gradient can pass. None does through a condition, an index or an integer."""
    function = FUNCTIONS.get(node.op)
    if function and (function.kind.gives_condition or function.kind is Kind.INTEGER):
        return ()
    if node.op in POSITIONS or (node.op == "cast" and node.value.kind != "float"):
        return ()
    if node.op in ("index", "take_along_axis", *_STORES):
        return node.args[: 2 if node.op in _STORES else 1]
    return node.args[1:] if node.op == "where" else node.args


def _stored_to(node: Node) -> Node:
    while node.op in _STORES:
        node = node.args[0]
    return node


def dependents(roots: Iterable[Node], sources: Collection[str], integers: Collection[str] = ()) -> set[Node]:
    """The nodes from which a gradient reaches one of the inputs in `sources`. A store to one of `integers` rounds."""
    found: set[Node] = set()
    for node in ordered(roots):
        stored = _stored_to(node)
        if stored.op == "input" and stored.value in integers:
            continue
        if (node.op == "input" and node.value in sources) or not found.isdisjoint(carriers(node)):
            found.add(node)
    return found


def gradients(
    terms: Terms, seeds: Sequence[tuple[Node, Node]], active: Collection[Node]
) -> Mapping[str, Node]:
    """The gradient of each input among `active`, given pairs of a value and its gradient."""
    run = _Reverse(terms, active)
    for node, seed in seeds:
        run.give(node, seed)
    found = {}
    for node in reversed(ordered(node for node, _ in seeds)):
        gradient = run.gathered(node)
        if node.op == "input":
            found[node.value] = gradient
        elif gradient is not terms.zero:
            if not run.closed_form(node, gradient):
                run.through(node, gradient)
            run.name(node, gradient)
    return found


def _runs(views: Collection[Node], axis: int) -> list[list[Node]]:
    """Slices of one axis, in runs of which each starts where the one before is known to have ended, or later."""
    starts = {view: view.value[axis].start for view in views}
    runs: list[list[Node]] = []
    for view in sorted(
        views, key=lambda view: sum(each.never_above(starts[view]) for each in starts.values())
    ):
        ends = ((run, starts[run[-1]] + run[-1].value[axis].length) for run in runs)
        if run := next((run for run, end in ends if end.never_above(starts[view])), None):
            run.append(view)
        else:
            runs.append([view])
    return runs


class _Reverse:
    """A node's terms are of three kinds: for all of it, for a slice of it, and changes that add into a tensor."""

    def __init__(self, terms: Terms, active: Collection[Node]) -> None:
        self.terms, self.tensors, self.shapes, self.active = terms, terms.tensors, terms.shapes, active
        self.dense: dict[Node, list[Node]] = defaultdict(list)
        self.slices: dict[Node, dict[Node, Node]] = defaultdict(dict)
        self.additions: dict[Node, list[Callable[[Node], Node]]] = defaultdict(list)

    def give(self, node: Node, term: Node) -> None:
        if node in self.active:
            self.dense[node].append(term)

    def gathered(self, node: Node) -> Node:
        terms = self.terms
        total = reduce(terms.plus, [*self.dense[node][::-1], *self.joined(node)], terms.zero)
        if self.additions[node] and _stored_to(total).op == "input":
            # A store to an input would round to that input's type.
            total = self.tensors.make("cast", self.shapes[total], total, value=DTYPES["float32"])
        for add in self.additions[node]:
            total = add(terms.whole(total, node))
        return total

    def name(self, node: Node, gradient: Node) -> None:
        if node in self.tensors.names:
            self.tensors.names.setdefault(gradient, GRADIENT + self.tensors.names[node])

    def through(self, node: Node, g: Node) -> None:
        terms, x = self.terms, node.args[0]
        match node.op:
            case "cast":
                self.give(x, g)
            case "broadcast":
                self.give(x, terms.total(g, node, self.shapes[x]))
            case "reshape":
                self.give(x, self.unshaped(node, g))
            case "permute":
                order = sorted(range(len(node.value)), key=node.value.__getitem__)
                self.give(x, terms.permute(terms.reshape(g, padded(self.shapes[g], len(order))), order))
            case "slice":
                self.slices[x][node] = g
            case "concat":
                self.concat(node, g)
            case "cumsum":
                flip = partial(self.index, items=(Mark.REST, _BACKWARDS), like=node)
                self.give(x, flip(self.tensors.make("cumsum", self.shapes[node], flip(terms.whole(g, node)))))
            case "sorted":
                indices = self.tensors.make("order", self.shapes[node], x, value=node.value)
                self.scatter(x, indices, len(self.shapes[x]) - 1, node, g)
            case "take_along_axis":
                self.scatter(x, node.args[1], node.value, node, g)
            case "index":
                self.load(node, g)
            case "matmul":
                self.product(node, terms.whole(g, node))
            case "store" | "scatter_add":
                self.store(node, g)
            case op if op in REDUCTIONS:
                values = {"x": x, "y": node, "n": terms.length(x, node.value)}
                factor = follow(FUNCTIONS[op].derivative[0], values, partial(terms.along, x, node.value))
                self.give(x, terms.times(g, terms.node(factor)))
            case _:
                self.elementwise(node, g)

    def closed_form(self, node: Node, g: Node) -> bool:
        for form in CLOSED_FORMS:
            if not (match := find(form.steps, node)):
                continue
            x, eps = match.names["x"], match.names.get("eps")
            if eps and (eps in self.active or self.shapes[eps]):
                continue
            for name in form.steps:
                self.tensors.names.setdefault(match.names[name], name)
            values = {**match.names, "g": g, "n": self.terms.length(x, match.axes)}
            self.give(
                x, follow(form.gradient, values, with_shorthands(partial(self.terms.along, x, match.axes)))
            )
            return True
        return False

    def elementwise(self, node: Node, g: Node) -> None:
        terms, function = self.terms, FUNCTIONS[node.op]
        values = {**dict(zip(function.parameters, node.args, strict=True)), "y": node}
        if node.op == "mul" and node.args[0] is node.args[1]:
            self.give(node.args[0], terms.times(terms.times(g, terms.node(2)), node.args[0]))
            return
        for number, (arg, rule) in enumerate(zip(node.args, function.derivative, strict=True)):
            if arg not in self.active or rule == "0":
                continue
            if node.op == "where":
                term = terms.apply("where", node.args[0], *((g, 0) if number == 1 else (0, g)))
            else:
                term = terms.times(g, terms.node(follow(rule, values, terms.apply)))
            self.give(arg, terms.total(term, node, self.shapes[arg]))

    def product(self, node: Node, g: Node) -> None:
        terms, (a, b) = self.terms, node.args
        if node.value:
            of_a, of_b = terms.matmul(b, terms.turned(g)), terms.matmul(a, g)
        else:
            of_a = terms.matmul(g, terms.turned(b))
            of_b = terms.over_rows(a, g) if len(self.shapes[b]) == 2 else terms.matmul(terms.turned(a), g)
        for side, term in ((a, of_a), (b, of_b)):
            self.give(side, terms.total(term, term, self.shapes[side]))

    def unshaped(self, node: Node, g: Node) -> Node:
        shape, before, own = self.shapes[node], self.shapes[node.args[0]], self.shapes[g]
        if not own:
            return g
        if not without_ones(own):
            return self.terms.reshape(g, (ONE,) * len(before))
        if without_ones(shape) != without_ones(before):
            return self.terms.reshape(self.terms.whole(g, node), before)
        kept = iter([dim for dim, full in zip(padded(own, len(shape)), shape, strict=True) if full != ONE])
        return self.terms.reshape(g, [ONE if dim == ONE else next(kept) for dim in before])

    def part(self, x: Node, axis: int, start: Extent, length: Extent) -> Node:
        ranges = [Range(ZERO, 1, dim) for dim in self.shapes[x]]
        ranges[axis] = Range(start, 1, length)
        return self.tensors.slice(x, ranges)

    def concat(self, node: Node, g: Node) -> None:
        back, start = node.value - len(self.shapes[node]), ZERO
        is_repeated = padded(self.shapes[g], -back)[back] == ONE
        for arg in node.args:
            length = self.shapes[arg][back]
            term = g if is_repeated else self.part(g, back, start, length)
            self.give(arg, self.terms.total(term, self.part(node, back, start, length), self.shapes[arg]))
            start += length

    def joined(self, x: Node) -> Iterator[Node]:
        """The terms of a node's slices, as a concat.

        A sum of concats cuts a row wherever any of them does, so slices that may overlap are added by stores. A backend
        on rows has no store, and gets two concats first.
        """
        shape = self.shapes[x]
        for axis, dim in enumerate(shape):
            own = {view: g for view, g in self.slices[x].items() if view.value[axis] != (ZERO, 1, dim)}
            runs = _runs(own, axis)
            if len(runs) > (2 if self.terms.by_rows else 1):
                for view, g in own.items():
                    start, _, length = view.value[axis]
                    items: list[Item] = [Mark.REST, Span(start, start + length)]
                    items += [WHOLE_AXIS] * len(shape[axis + 1 :])
                    self.additions[x].append(partial(self.added, items, g, ()))
                continue
            for run in runs:
                parts, end = [], ZERO
                for view in run:
                    self.name(view, own[view])
                    start, _, length = view.value[axis]
                    parts += [*self.gap(x, axis, end, start), self.terms.whole(own[view], view)]
                    end = start + length
                yield self.tensors.make("concat", shape, *parts, *self.gap(x, axis, end, dim), value=axis)

    def added(self, items: Sequence[Item], g: Node, indices: Sequence[Node], total: Node) -> Node:
        # Slices alone visit no place twice, so into zeros they need not add.
        is_empty = total.op == "broadcast" and total.args[0] is self.terms.zero
        value = (tuple(items), bool(indices) or not is_empty)
        return self.tensors.make("store", self.shapes[total], total, g, *indices, value=value)

    def gap(self, x: Node, axis: int, start: Extent, stop: Extent) -> list[Node]:
        return (
            []
            if start == stop
            else [self.terms.whole(self.terms.zero, self.part(x, axis, start, stop - start))]
        )

    def index(self, x: Node, *indices: Node, items: Sequence[Item], like: Node) -> Node:
        return self.tensors.make("index", self.shapes[like], x, *indices, value=tuple(items))

    def load(self, node: Node, g: Node) -> None:
        x, *indices = node.args
        shape = self.shapes[x]
        if set(node.value) <= {Mark.REST, WHOLE_AXIS, _BACKWARDS}:
            self.give(x, self.index(self.terms.whole(g, node), items=node.value, like=x))
        elif (
            node.value == (Mark.TENSOR, Mark.TENSOR)
            and indices[0].op == "arange"
            and len(shape) == 2
            and self.shapes[indices[0]] == self.shapes[indices[1]] == shape[:1]
        ):
            index, term = (self.terms.reshape(each, (*self.shapes[each], ONE)) for each in (indices[1], g))
            self.give(x, self.one_hot(x, index, 1, term))
        elif back := self.shifted_back(node):
            self.give(x, self.index(self.terms.whole(g, node), back, items=node.value, like=x))
        else:
            self.additions[x].append(partial(self.added, node.value, g, indices))

    def shifted_back(self, node: Node) -> Node | None:
        """For a load at `arange(n)` plus or minus a scalar, the index of the load that is its transpose.

        Along the last axis that is a copy of each row, where a store would add element by element.
        """
        if len(node.args) != 2 or not set(node.value) <= {Mark.REST, Mark.TENSOR, WHOLE_AXIS}:
            return None
        (x, index), items = node.args, node.value
        if index.op not in ("add", "sub"):
            return None
        counter, shift = (
            index.args[::-1] if index.op == "add" and index.args[1].op == "arange" else index.args
        )
        if counter.op != "arange" or self.shapes[shift]:
            return None
        at = items.index(Mark.TENSOR)
        length = self.shapes[x][at - len(items) if Mark.REST in items[:at] else at]
        numbers = self.tensors.make("arange", [length], value=length)
        return self.terms.apply("sub" if index.op == "add" else "add", numbers, shift)

    def scatter(self, x: Node, index: Node, axis: int, picked: Node, g: Node) -> None:
        shape = self.shapes[x]
        if self.shapes[picked] == (*shape[:axis], ONE, *shape[axis + 1 :]):
            self.give(x, self.one_hot(x, index, axis, g))
        else:
            self.additions[x].append(
                lambda total: self.tensors.make("scatter_add", shape, total, g, index, value=axis)
            )

    def one_hot(self, x: Node, index: Node, axis: int, g: Node) -> Node:
        """For one element of each row. Unlike a store, a comparison joins the kernel of the other terms."""
        # The vector unit compares no int64. A cast saturates, so what is out of range stays so.
        narrow = self.tensors.make("cast", self.shapes[index], index, value=DTYPES["int32"])
        is_picked = self.terms.apply("eq", self.tensors.counting(self.shapes[x], axis), narrow)
        return self.terms.times(g, is_picked)

    def store(self, node: Node, g: Node) -> None:
        x, new, *indices = node.args
        whole = self.terms.whole(g, node)
        if node.op == "scatter_add":
            picked = self.tensors.make("take_along_axis", self.shapes[new], whole, *indices, value=node.value)
        else:
            picked = self.index(whole, *indices, items=node.value[0], like=new)
        self.give(new, picked)
        if node.op == "store" and not node.value[1]:
            g = self.tensors.make(
                "store", self.shapes[node], whole, self.terms.zero, *indices, value=node.value
            )
        self.give(x, g)
