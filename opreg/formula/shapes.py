"""Gives every value of a formula its shape, and so turns the syntax into a tensor graph."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest

from opreg.errors import Problem
from opreg.formula.extents import LEADING, ONE, ZERO, Dims, Extent, counts_leading, dims_text, product
from opreg.formula.forms import Along, Item, Mark, Span
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Node, ordered
from opreg.formula.signature import Signature
from opreg.formula.syntax import Syntax
from opreg.formula.tensors import Range, TensorGraph

MAX_RANK = 8
# Positions along an axis are counted in int32, and those of argmax in float32. The sorting kernels need one more bit.
MAX_COUNTED = 2**31 - 1
MAX_SEARCHED = 2**24
MAX_SORTED = 2**30
_MAX_EXTENT_TEXT = 300

_NAME_AXES = "name each axis in the tensor's `shape`, in place of `...`"


class MisfitError(Exception):
    """Holds what does not fit, and the remedy."""


def position(bound: Extent, dim: Extent) -> Extent:
    """A bound that is written with a minus sign counts from the end."""
    return dim + bound if bound != ZERO and bound.never_above(ZERO) else bound


class ShapeInference:
    """`inputs` has each input's shape. `columns` are the inputs that may act as a column, with a value for each row.

    With `by_rows` they always do, as the formula sees nothing but rows. `require` collects the conditions on a call.
    """

    def __init__(
        self, signature: Signature, inputs: Mapping[str, Dims], columns: Collection[str], *, by_rows: bool
    ) -> None:
        self.signature, self.inputs, self.column_inputs, self.by_rows = signature, inputs, columns, by_rows
        self.tensors = TensorGraph()
        self.shapes = self.tensors.shapes
        self.problems: list[Problem] = []
        self.require: list[str] = []
        self.values: dict[Node, Node] = {}
        self.columns: set[Node] = set()

    def run(self, syntax: Syntax) -> None:
        """Fills `values` with the tensor node of each node of the syntax, but for those that a mistake spoils."""
        tensors = self.tensors
        for node in ordered(syntax.outputs.values()):
            if any(arg not in self.values for arg in node.args):
                continue
            tensors.graph.origin, tensors.place = node.origin, syntax.places[node]
            try:
                value = self.resolve(node, [self.values[arg] for arg in node.args])
                self.check(self.shapes[value])
            except MisfitError as error:
                self.problems.append(Problem(error.args[0], syntax.places[node], error.args[1]))
                continue
            self.values[node] = value
            if node in syntax.variables:
                tensors.names.setdefault(value, syntax.variables[node])

    def check(self, shape: Dims) -> None:
        if LEADING in shape[1:]:
            raise MisfitError(
                f"this would have the shape {dims_text(shape)}, but `...` must come first", _NAME_AXES
            )
        if self.by_rows:
            return
        if len(shape) > MAX_RANK:
            raise MisfitError(
                f"this has {len(shape)} axes, and the limit is {MAX_RANK}", "merge some with reshape"
            )
        if any(len(str(dim)) > _MAX_EXTENT_TEXT for dim in shape):
            raise MisfitError("this shape is too long an expression", "split the operator")

    def resolve(self, node: Node, args: list[Node]) -> Node:
        tensors = self.tensors
        match node.op:
            case "const" | "name":
                return tensors.make(node.op, (), value=node.value)
            case "input":
                return self.input(node.value)
            case "arange":
                self.at_most(node.value, MAX_COUNTED)
                return tensors.make("arange", self.lengths([node.value]), value=node.value)
            case "slice":
                x = self.as_rows(args[0]) if self.by_rows or not self.shapes[args[0]] else args[0]
                return self.subscript(x, (Mark.REST, Span(*node.value)), [])
            case "index":
                return self.subscript(args[0], node.value, args[1:])
            case "take_along_axis":
                return self.take_along(args[0], args[1], node.value)
            case "store" | "scatter_add":
                return self.update(node, *args)
        return self.rearranged(node, args) or self.elementwise(node, args)

    def rearranged(self, node: Node, args: list[Node]) -> Node | None:
        """The value of a function that works on axes. None for any other."""
        tensors = self.tensors
        match node.op:
            case "reshape":
                return self.reshape(args[0], node.value)
            case "broadcast":
                return self.fit(args[0], self.lengths(node.value), "the shape")
            case "permute":
                return self.permute(args[0], node.value)
            case "squeeze":
                axes = self.axes(args[1], node.value)
                return tensors.reshape(
                    args[0], [d for n, d in enumerate(self.shapes[args[0]]) if n not in axes]
                )
            case "sorted" | "order":
                return self.sort(node, args[0])
            case "concat":
                return self.concat(args, node.value)
            case "matmul":
                from opreg.formula.products import infer_product

                return infer_product(self, node, *args)
            case op if op in REDUCTIONS or op in ("argmax", "argmin", "cumsum"):
                return self.along(op, args[0], node.value)
        return None

    def input(self, name: str) -> Node:
        node = self.tensors.make("input", self.inputs[name], value=name)
        if name in self.column_inputs:
            self.columns.add(node)
        return self.as_rows(node) if self.by_rows else node

    def as_rows(self, x: Node) -> Node:
        """The value with a last axis, where it is a scalar or stands for a column."""
        shape = self.shapes[x]
        return self.tensors.reshape(x, (*shape, ONE)) if x in self.columns or not shape else x

    def is_column_of(self, x: Node, shape: Dims) -> bool:
        own = self.shapes[x]
        return x in self.columns and shape[-1 - len(own) : -1] == own and shape[-1:] != own[-1:]

    def elementwise(self, node: Node, args: list[Node]) -> Node:
        shapes = [self.shapes[arg] for arg in args]
        args = [self.as_rows(x) if any(self.is_column_of(x, each) for each in shapes) else x for x in args]
        result = self.tensors.make(
            node.op, self.common([self.shapes[x] for x in args]), *args, value=node.value
        )
        if all(x in self.columns or not self.shapes[x] for x in args) and self.shapes[result]:
            self.columns.add(result)
        return result

    def common(self, shapes: Sequence[Dims]) -> Dims:
        """The shape that these broadcast to."""
        result = shapes[0]
        for shape in shapes[1:]:
            pairs = list(zip_longest(result[::-1], shape[::-1], fillvalue=ONE))
            for back, (a, b) in enumerate(pairs):
                if ONE in (a, b) or self.can_equal(a, b):
                    continue
                if self.by_rows and not back:
                    remedy = "they must be equal, or one of them 1: check the shapes and the slices"
                    raise MisfitError(f"a last axis of {a} meets one of {b}", remedy)
                remedy = (
                    "axes pair up from the last, as in NumPy: add one of length 1 with None, as in v[:, None]"
                )
                raise MisfitError(
                    f"the shapes {dims_text(result)} and {dims_text(shape)} do not broadcast",
                    f"{remedy},\nor keep a reduced one with keepdims=True",
                )
            result = tuple(b if a == ONE else a for a, b in reversed(pairs))
        return result

    def can_equal(self, a: Extent, b: Extent) -> bool:
        """Lengths such as `n // 2` and `n - n // 2` agree in some calls, which the operator then requires."""
        if a == b or counts_leading(a - b):
            return a == b
        if any(term not in self.signature.dimensions for term, _ in (a - b).terms):
            self.require.append(f"{a} == {b}")
            return True
        return False

    def fits(self, x: Node, shape: Dims) -> bool:
        """Whether a value broadcasts to a shape."""
        pairs = zip_longest(self.shapes[x][::-1], shape[::-1], fillvalue=ONE)
        return all(own == ONE or self.can_equal(own, dim) for own, dim in pairs)

    def fit(self, x: Node, shape: Dims, what: str) -> Node:
        x = self.as_rows(x) if self.is_column_of(x, shape) else x
        own = self.shapes[x]
        if not self.fits(x, shape):
            remedy = (
                "axes pair up from the last, as in NumPy: add one of length 1 with None, as in v[:, None]"
            )
            raise MisfitError(
                f"a value of shape {dims_text(own)} does not fit {what} {dims_text(shape)}", remedy
            )
        return self.tensors.broadcast(self.tensors.reshape(x, own[max(0, len(own) - len(shape)) :]), shape)

    def in_order(self, low: Extent, high: Extent) -> bool:
        """Whether `low <= high` can hold. If that depends on the call, the operator requires it."""
        if (high + ONE).never_above(low) or (high != low and high.terms and high.never_above(low)):
            return False
        if not low.never_above(high):
            if counts_leading(high - low):
                raise MisfitError("no bound can be held to the length of the axes of `...`", _NAME_AXES)
            self.require.append(f"{low} <= {high}")
        return True

    def at_most(self, extent: Extent, limit: int) -> None:
        if not counts_leading(extent) and not self.in_order(extent, Extent(limit)):
            raise MisfitError(
                f"an axis of {extent} is too long here", f"the limit is {limit:,}: reshape it to two"
            )

    def not_negative(self, extent: Extent) -> None:
        """An Extent takes its terms to be so, which only dimensions are by themselves."""
        self.require += [f"{term} >= 0" for term, _ in extent.terms if term not in self.signature.dimensions]

    def lengths(self, written: Sequence[Extent | Mark]) -> Dims:
        if Mark.REST in written and not any(LEADING in shape for shape in self.inputs.values()):
            raise MisfitError("no input has `...` in its shape", "name each axis")
        for dim in written:
            if isinstance(dim, Extent):
                self.not_negative(dim)
                if not self.in_order(ZERO, dim):
                    raise MisfitError(f"an axis cannot have the length {dim}", "write 0 or more")
        return tuple(dim if isinstance(dim, Extent) else LEADING for dim in written)

    def axes(self, x: Node, written: Along) -> list[int]:
        shape = self.shapes[x]
        if written == (Mark.ALL,):
            return list(range(len(shape)))
        axes = [self.axis(shape, each) for each in written]
        if len(set(axes)) < len(axes):
            raise MisfitError("an axis is named twice", "name each one once")
        return axes

    def axis(self, shape: Dims, written: int | Mark) -> int:
        batch = shape[:1] == (LEADING,)
        if isinstance(written, Mark):
            if not batch:
                raise MisfitError(
                    f"the shape {dims_text(shape)} has no `...`", "give the axes by number, as axis=0"
                )
            return 0
        named = len(shape) - batch
        if -named <= written < (0 if batch else named):
            return written % len(shape)
        if batch:
            remedy = f"beside `...`, count from the end, down to -{named}; a reduction also takes axis=..."
        else:
            remedy = f"its axes are 0 to {named - 1}, or -{named} to -1" if named else "it is a single number"
        raise MisfitError(f"the shape {dims_text(shape)} has no axis {written}", remedy)

    def along(self, op: str, x: Node, written: Along | None) -> Node:
        tensors = self.tensors
        x = self.as_rows(x) if written is None and not self.shapes[x] else x
        shape = self.shapes[x]
        axes = [len(shape) - 1] if written is None else self.axes(x, written)
        if op == "cumsum":
            last = tensors.swap_with_last(x, axes[0])
            return tensors.swap_with_last(tensors.make(op, self.shapes[last], last), axes[0])
        if op in REDUCTIONS:
            return tensors.reduce(op, x, axes or self.no_axes())
        if len(axes) != 1 and written != (Mark.ALL,):
            raise MisfitError(f"{op} takes one axis", "merge the axes with reshape first")
        length = product(shape[axis] for axis in axes)
        if counts_leading(length):
            raise MisfitError(f"{op} cannot search the axes of `...`", _NAME_AXES)
        if not self.in_order(ONE, length):
            raise MisfitError(f"{op} of an empty axis has no value", "give the axis an element")
        self.at_most(length, MAX_SEARCHED)
        if len(axes) == 1:
            return tensors.reduce(op, x, axes)
        return tensors.reshape(tensors.reduce(op, tensors.reshape(x, [length]), [0]), [ONE] * len(shape))

    def no_axes(self) -> list[int]:
        raise MisfitError("there is no axis to reduce", "leave the reduction out")

    def sort(self, node: Node, x: Node) -> Node:
        tensors = self.tensors
        written, keep, descending = node.value
        axis = self.axis(self.shapes[x], written)
        last = tensors.swap_with_last(x, axis)
        *rows, length = self.shapes[last]
        (keep,) = self.lengths([keep]) if keep else (length,)
        if not self.in_order(keep, length):
            raise MisfitError(f"topk cannot take {keep} of {length} elements", f"take at most {length}")
        self.at_most(length, MAX_SORTED)
        return tensors.swap_with_last(
            tensors.make(node.op, [*rows, keep], last, value=(keep, descending)), axis
        )

    def concat(self, parts: list[Node], written: Along | None) -> Node:
        parts = [self.as_rows(part) for part in parts] if written is None else parts
        longest = max((self.shapes[part] for part in parts), key=len)
        axis = len(longest) - 1 if written is None else self.axis(longest, written[0])
        shapes = [(ONE,) * (len(longest) - len(self.shapes[part])) + self.shapes[part] for part in parts]
        shape = list(self.common([(*each[:axis], ONE, *each[axis + 1 :]) for each in shapes]))
        shape[axis] = sum((each[axis] for each in shapes), ZERO)
        return self.tensors.make("concat", shape, *map(self.tensors.reshape, parts, shapes), value=axis)

    def permute(self, x: Node, written: Along) -> Node:
        shape = self.shapes[x]
        named = self.axes(x, tuple(each for each in written if isinstance(each, int)))
        order, rest = [], [axis for axis in range(len(shape)) if axis not in named]
        for each in written:
            if each is not Mark.ALL:
                order += rest if each is Mark.REST else [self.axis(shape, each)]
        if sorted(order) != list(range(len(shape))):
            example = f"[..., {', '.join(map(str, range(-1, -len(shape), -1)))}]"
            example = example if LEADING in shape else str(list(range(len(shape)))[::-1])
            raise MisfitError(
                f"permute must name each axis of {dims_text(shape)} once", f"write them as {example}"
            )
        return self.tensors.permute(x, order)

    def reshape(self, x: Node, written: Sequence[Extent | Mark]) -> Node:
        unknown = [axis for axis, dim in enumerate(written) if dim == Extent(-1)]
        if len(unknown) > 1:
            raise MisfitError("reshape can work out only one -1", "give the other lengths")
        shape = list(self.lengths([dim for dim in written if dim != Extent(-1)]))
        own, other = list(self.shapes[x]), []
        for dim in shape:
            if dim in own:
                own.remove(dim)
            else:
                other.append(dim)
        count, known = product(own), product(other)
        if not unknown:
            fits = self.can_equal(count, known)
        elif missing := count.exactly_over(known):
            shape.insert(unknown[0], missing)
            fits = True
        else:
            fits = bool(count.terms or known.terms) and not counts_leading(count + known)
            if fits:
                shape.insert(unknown[0], count.over(known))
                self.require.append(f"({count}) % ({known}) == 0")
        if not fits:
            wanted = dims_text(dim if isinstance(dim, Extent) else LEADING for dim in written)
            remedy = "the lengths must have the same product; write -1 for one of them, to have it worked out"
            raise MisfitError(f"the shape {dims_text(self.shapes[x])} cannot become {wanted}", remedy)
        # Even to the same shape, as the value then stands for no column.
        return self.tensors.make("reshape", shape, x, value=tuple(shape))

    def subscript(self, x: Node, written: Sequence[Item], indices: Sequence[Node]) -> Node:
        tensors, shape = self.tensors, self.shapes[x]
        items = self.spelt_out(shape, written)
        on_axes = [item for item in items if item is not Mark.NEW]
        ranges = [
            self.range(item, dim, shape[axis + 1 :])
            for axis, (item, dim) in enumerate(zip(on_axes, shape, strict=True))
        ]
        lengths = iter(each.length for each in ranges)
        dims = [(item, ONE if item is Mark.NEW else next(lengths)) for item in items]
        dims = [(item, dim) for item, dim in dims if not isinstance(item, Extent)]
        view = tensors.reshape(tensors.slice(x, ranges), [dim for _, dim in dims])
        if not indices:
            return tensors.make("reshape", shape, x, value=shape) if view is x and x in self.columns else view
        taken = [axis for axis, (item, _) in enumerate(dims) if item is Mark.TENSOR]
        others = [axis for axis in range(len(dims)) if axis not in taken]
        result = self.take(tensors.permute(view, [*taken, *others]), indices)
        # As in NumPy, the indices' axes replace the indexed ones if those stand together, and else come first.
        places = [n for n, item in enumerate(written) if item is Mark.TENSOR or isinstance(item, Extent)]
        before = taken[0] if places[-1] - places[0] == len(places) - 1 else 0
        new = len(self.shapes[result]) - len(others)
        order = [*range(new, new + before), *range(new), *range(new + before, new + len(others))]
        return tensors.permute(result, order)

    def spelt_out(self, shape: Dims, written: Sequence[Item]) -> list[Item]:
        """The items of a subscript, with one for each axis."""
        batch = shape[:1] == (LEADING,)
        used = sum(item not in (Mark.REST, Mark.NEW) for item in written)
        if written.count(Mark.REST) > 1:
            raise MisfitError("a subscript can hold `...` only once", "write : for each of the other axes")
        if used > len(shape) - batch:
            remedy = "declare the tensor's `shape`, with a name for each axis"
            raise MisfitError(
                f"the shape {dims_text(shape)} has too few named axes for {used} subscripts", remedy
            )
        if batch and list(written[:1]) != [Mark.REST]:
            remedy = f"start with it, as in x[..., 0], or {_NAME_AXES}"
            raise MisfitError(f"this subscript leaves out the `...` of {dims_text(shape)}", remedy)
        at = written.index(Mark.REST) if Mark.REST in written else len(written)
        return [*written[:at], *[Span(None, None)] * (len(shape) - used), *written[at + 1 :]]

    def range(self, item: Item, dim: Extent, later: Dims) -> Range:
        if isinstance(item, Mark) or item == Span(None, None):
            return Range(ZERO, 1, dim)
        axis = f"an axis of {dim}" if later else f"a last axis of {dim}"
        if isinstance(item, Extent):
            place = self.place(item, dim)
            if not (self.in_order(ZERO, place) and self.in_order(place + ONE, dim)):
                raise MisfitError(f"the index {item} lies outside {axis}", f"it needs 0 <= index < {dim}")
            return Range(place, 1, ONE)
        ends = (ZERO, dim) if item.step > 0 else (dim - ONE, Extent(-1))
        start, stop = (
            self.place(bound, dim) if bound else end for bound, end in zip(item[:2], ends, strict=True)
        )
        low, high = (start, stop) if item.step > 0 else (stop + ONE, start + ONE)
        if not all(self.in_order(*pair) for pair in ((ZERO, low), (low, high), (high, dim))):
            needs = f"0 <= start <= stop <= {dim}" if item.step > 0 else f"stop <= start < {dim}"
            raise MisfitError(f"the slice {start}:{stop} lies outside {axis}", f"it needs {needs}")
        if item.step > 0 and self.tensors.place:
            self.tensors.bounds.append((self.tensors.place, item[:2], dim))
        size = abs(item.step)
        return Range(
            start, item.step, high - low if size == 1 else (high - low + Extent(size - 1)).over(Extent(size))
        )

    def place(self, bound: Extent, dim: Extent) -> Extent:
        self.not_negative(bound)
        return position(bound, dim)

    def take(self, x: Node, indices: Sequence[Node]) -> Node:
        shape = self.shapes[x]
        for dim in shape[: len(indices)]:
            self.at_most(dim, MAX_COUNTED)
        picked = self.common([self.shapes[index] for index in indices])
        return self.tensors.make("take", [*picked, *shape[len(indices) :]], x, *indices)

    def take_along(self, x: Node, index: Node, written: int) -> Node:
        shape, own = self.shapes[x], self.shapes[index]
        if len(own) != len(shape):
            message = (
                f"the indices have the shape {dims_text(own)}, and need as many axes as {dims_text(shape)}"
            )
            raise MisfitError(message, "add one of length 1 with None, as in indices[:, None]")
        axis = self.axis(shape, written)
        return self.take(
            x, [index if n == axis else self.tensors.counting(shape, n) for n in range(len(shape))]
        )

    def update(self, node: Node, x: Node, new: Node, *indices: Node) -> Node:
        shape = self.shapes[x]
        places = self.tensors.make("places", shape, value=shape)
        if node.op == "scatter_add":
            view, adds = self.take_along(places, indices[0], node.value), True
        else:
            view, adds = self.subscript(places, node.value[0], indices), node.value[1]
        if not adds and not self.are_unique(indices):
            raise MisfitError(
                "this store could write one place twice, as its index is not known to be unique",
                "promise that with `unique: true` on the input that is the index, or add duplicates up with +=",
            )
        new = self.fit(new, self.shapes[view], "the places that it is stored to,")
        return self.tensors.make("update", shape, x, view, new, value=adds)

    def are_unique(self, indices: Sequence[Node]) -> bool:
        """Whether no two elements of these indices, once they are broadcast, are the same in all of them."""

        def varying(x: Node) -> set[int]:
            return {back for back, dim in enumerate(self.shapes[x][::-1]) if dim != ONE}

        distinct = [x for x in indices if self.is_distinct(x)]
        remainders = {x.args for x in indices if x.op == "mod"}
        for x in indices:
            if (
                x.op == "floordiv"
                and x.args in remainders
                and not varying(x.args[1])
                and self.is_distinct(x.args[0])
            ):
                distinct.append(x)
        left = set().union(*map(varying, indices)).difference(*map(varying, distinct))
        return not left or (left == {0} and any(x.op == "order" for x in indices))

    def is_distinct(self, x: Node) -> bool:
        """Whether no two of its elements that are in range are equal."""
        shifted = False
        while x.op in ("reshape", "slice", "permute", "add", "sub"):
            tensors = [arg for arg in x.args if set(self.shapes[arg]) - {ONE}]
            if len(tensors) != 1:
                return False
            shifted |= len(x.args) > 1
            (x,) = tensors
        promised = [tensor.name for tensor in self.signature.inputs if tensor.unique and not tensor.broadcast]
        return x.op == "arange" or (x.op == "input" and x.value in promised and not shifted)
