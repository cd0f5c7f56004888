"""Schedules `a @ b`. The cube reads a side where it lies if it can, and else from the workspace, where a prologue
has left it in the product's type. The nest that alone reads a product, element by element, becomes its epilogue.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from opreg.formula.extents import LEADING, ONE, ZERO, Dims, Extent, product
from opreg.formula.functions import FUNCTIONS, REDUCTIONS
from opreg.formula.graph import Node, ordered
from opreg.formula.index.homes import Homes
from opreg.formula.index.ir import (
    ACROSS,
    COLUMN,
    Access,
    Atom,
    Axis,
    Buffer,
    Contract,
    Factor,
    Index,
    Indirect,
    Kernel,
    Nest,
    Role,
    axes_of,
    flatten,
    window_of,
)
from opreg.formula.index.rows import Request, Rows, RowWriter
from opreg.formula.products import factor_type
from opreg.formula.types import Use
from opreg.hardware import CUBE_TYPES, DType

# A prologue computes what these views are taken of. It skips the elements that a slice leaves out.
_WHOLE_VIEWS = ("reshape", "permute", "broadcast")
ELEMENTWISE = frozenset({*FUNCTIONS.keys() - REDUCTIONS, "cast", "reshape"})

Along = tuple[int, Extent]  # the number of an axis, and its extent


class Products:
    """`ensure` adds the kernels that fill a home, and `fill` those that store a value in any other buffer."""

    def __init__(
        self, homes: Homes, ensure: Callable[[Buffer], None], fill: Callable[[Use, Buffer], None]
    ) -> None:
        self.homes, self.ensure, self.fill = homes, ensure, fill
        self.tensors = homes.tensors
        self.prologues: dict[Node, Buffer] = {}

    def kernel(self, use: Use, result: Buffer) -> Contract:
        """The product's own kernel, once those that it waits for have been added."""
        node = use[0]
        *leading, m, n = self.tensors.shapes[node]
        k = self.tensors.shapes[node.args[0]][-1]
        batch = tuple(dim for dim in leading if dim != ONE)
        numbers = iter(range(len(batch)))
        outer = [Index() if dim == ONE else Index.along(next(numbers), dim) for dim in leading]
        row, column, inner = Index.along(len(batch), m), Index.along(COLUMN, n), Index.along(ACROSS, k)
        writer = RowWriter(self.homes, Rows(), batch, n, result)
        dtype = factor_type(node, self.homes.dtypes)
        left, right = (
            writer.operand(Request(use, ()), number, [*outer, *own])
            for number, own in enumerate(((row, inner), (inner, column)))
        )
        a = self.factor(writer, left, dtype, (len(batch), m), (ACROSS, k))
        b = self.factor(writer, right, dtype, (ACROSS, k), (COLUMN, n))
        return Contract(batch, m, n, k, a, b, result)

    def factor(self, writer: RowWriter, side: Request, dtype: DType, down: Along, across: Along) -> Factor:
        access = self.in_memory(writer, _through(writer, side, (*_WHOLE_VIEWS, "slice")))
        found = _as_factor(access, len(writer.rows), down, across) if access else None
        if found and found.access.buffer.dtype == dtype:
            for lookup, _ in found.lookups:
                self.ensure(lookup.access.buffer)
            return found
        use, indices, _ = _through(writer, side, _WHOLE_VIEWS)
        dense = Buffer("", self.tensors.shapes[use[0]], dtype, Role.WORKSPACE)
        if not _as_factor(Access(dense, indices), len(writer.rows), down, across):
            use, indices, _ = side
        found = _as_factor(Access(self.prologue(use, dtype), indices), len(writer.rows), down, across)
        assert found, "the cube can read a dense value at its own indices"
        return found

    def in_memory(self, writer: RowWriter, request: Request) -> Access | None:
        """Where the elements of a side lie in an input, if they do."""
        homes, (use, indices, _) = self.homes, request
        node = use[0]
        if node.op == "take" and not homes.checks_indices and homes.is_stored(homes.typing.operands[use][0]):
            loaded = writer.write(use, indices)
            access: Access = loaded.value
            return access if access.buffer not in homes.contents else None
        if node.op != "input" or homes.is_optional(node.value):
            return None
        # Only the host knows the leading axes of one that broadcasts, and it makes them batches.
        buffer = homes.input(node.value)
        is_batch = writer.rows[:1] == (LEADING,) and indices[0] == Index.along(0, LEADING)
        fits = not buffer.broadcasts or (is_batch and 0 not in axes_of(indices[1:]))
        return Access(buffer, indices) if fits else None

    def prologue(self, use: Use, dtype: DType) -> Buffer:
        """A dense buffer that holds a value in this type."""
        homes, node = self.homes, use[0]
        if homes.dtype(use) == dtype:
            self.ensure(home := homes.home(use))
            return home
        if node not in self.prologues or self.prologues[node].dtype != dtype:
            name = self.tensors.names.get(node) or (
                f"{node.value}_converted" if node.op == "input" else "factor"
            )
            self.prologues[node] = homes.scratch(name, self.tensors.shapes[node], dtype)
            self.fill(use, self.prologues[node])
        return self.prologues[node]

    def cut_reductions(self, use: Use) -> None:
        """Where a value joins a product with reductions of other values, such as each row's scale, have those stored.

        What is left is elementwise, and so can be the epilogue.
        """
        frontier, stack = {use: None}, [use]
        while stack:
            each = stack.pop()
            operands = self.homes.typing.operands[each] if each[0].op in ELEMENTWISE else ()
            stack += [operand for operand in operands if operand not in frontier]
            frontier |= dict.fromkeys(operands)
        products = [each for each in frontier if each[0].op == "matmul"]
        reductions = [each for each in frontier if each[0].op in REDUCTIONS]
        if not products or not reductions:
            return
        if not set(ordered(node for node, _ in reductions)).isdisjoint(node for node, _ in products):
            return
        if any(self.spaces(use, self.tensors.shapes[use[0]])):
            # The products come first, so that a reduction can join a prologue that computes it anyway.
            for each in (*products, *reductions):
                self.ensure(self.homes.home(each))

    def spaces(self, use: Use, shape: Dims) -> Iterator[tuple[Dims, Extent]]:
        """The rows and the width of each product that a value of this shape could be the epilogue of."""
        for node in reversed(ordered([use[0]], stop=lambda each: each.op not in ELEMENTWISE)):
            own = self.tensors.shapes[node]
            if node.op == "matmul" and product(own) == product(shape):
                yield tuple(dim for dim in own[:-1] if dim != ONE), own[-1]


def _through(writer: RowWriter, request: Request, views: Collection[str]) -> Request:
    """The same elements, of the value that these views are taken of."""
    while request.use[0].op in views:
        request = writer.operand(request, 0, writer.moved(request.use[0], request.indices))
    return request


def _picks_a_matrix(atom: Atom, batches: int) -> bool:
    if not isinstance(atom, Indirect) or not atom.access.address.is_affine:
        return False
    return axes_of([atom.access.address]) <= set(range(batches))


def _as_factor(access: Access, batches: int, down: Along, across: Along) -> Factor | None:
    """None unless each matrix is rows of neighbouring elements, or their transpose. One index may pick it."""
    address = access.address
    others = [atom for atom, _ in address.terms if not isinstance(atom, Axis)]
    if len(others) > 1 or not all(_picks_a_matrix(atom, batches) for atom in others):
        return None
    strides = tuple(map(address.step, range(batches)))
    for transposed, (rows, height), (columns, width) in ((False, down, across), (True, across, down)):
        pitch = width if height == ONE else address.step(rows)
        ascends = pitch == width or ZERO.never_above(pitch)
        if (width == ONE or address.step(columns) == ONE) and pitch != ZERO and ascends:
            return Factor(access, transposed, pitch, strides)
    # An axis of 0 leaves nothing to read.
    return Factor(access, False, ONE, strides) if ZERO in (down[1], across[1]) else None


def with_epilogues(kernels: Sequence[Kernel]) -> list[Kernel]:
    """Each product runs in the place of the nest that becomes its epilogue. Of two products, the later gets it."""
    result = list(kernels)
    for position in reversed(range(len(result))):
        kernel = result[position]
        if not isinstance(kernel, Contract) or kernel.result.role is not Role.WORKSPACE:
            continue
        readers = [at for at, other in enumerate(result) if kernel.result in other.sources]
        nest = result[readers[0]] if len(readers) == 1 else None
        if not isinstance(nest, Nest):
            continue
        target = _stored_as_it_is(kernel, nest)
        if not (target or _can_follow(kernel, nest)):
            continue
        written = {buffer.name for other in result[position + 1 : readers[0] + 1] for buffer in other.targets}
        if written.isdisjoint(buffer.name for buffer in (*kernel.sources, kernel.result)):
            result[readers[0]] = replace(kernel, result=target) if target else replace(kernel, epilogue=nest)
            del result[position]
    return result


def _in_order(nest: Nest, width: Extent) -> Index:
    """The address that counts a nest's elements."""
    loops = [(Index.along(number, dim), dim) for number, dim in enumerate(nest.rows)]
    return flatten([*loops, (Index.along(COLUMN, width), width)])


def _is_same(first: Index, second: Index) -> bool:
    return (first.offset, dict(first.terms)) == (second.offset, dict(second.terms))


def _can_follow(kernel: Contract, nest: Nest) -> bool:
    """Whether each tile of the product is all that the nest needs of it, for the same tile of its own."""
    rows = tuple(dim for dim in (*kernel.batch, kernel.m) if dim != ONE)
    if nest.family != "Map" or nest.rows != rows or any(node.op == "concat" for node in nest.nodes):
        return False
    if any(write.adds or write.width != kernel.n for write in nest.writes):
        return False
    # Tiles are finished in any order, so a tensor that is updated in place may be read only where it is written.
    for load, write in itertools.product(nest.loads, nest.writes):
        if load.buffer.name == write.access.buffer.name and not _is_same(load.address, write.access.address):
            return False
    for access in (*nest.loads, *(write.access for write in nest.writes)):
        view, _, width = window_of(access)
        if access.buffer == kernel.result and not _is_same(access.address, _in_order(nest, kernel.n)):
            return False
        if not view.is_contiguous or view.coordinates or width not in (ONE, kernel.n):
            return False
    return True


def _stored_as_it_is(kernel: Contract, nest: Nest) -> Buffer | None:
    """The buffer to which a nest only copies the product, in rows of any length, if the cube can store its type."""
    write, *others = nest.writes
    target = write.access.buffer
    if nest.family != "Map" or others or write.adds or write.value.op != "load":
        return None
    if product((*nest.rows, write.width)) != product((*kernel.batch, kernel.m, kernel.n)):
        return None
    for access in (*nest.loads, write.access):
        if not _is_same(access.address, _in_order(nest, write.width)):
            return None
    cube = CUBE_TYPES.get(kernel.a.access.buffer.dtype.name)
    return target if cube and target.dtype.name in cube.results else None
