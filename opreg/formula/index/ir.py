"""The data of the index IR."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from typing import NamedTuple

from opreg.errors import Location
from opreg.formula.extents import ONE, ZERO, Dims, Extent, dims_text, product
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Node, ordered
from opreg.hardware import DType

# The numbers of the two axes of a nest that do not count its rows.
COLUMN = -1
ACROSS = -2


class Role(Enum):
    INPUT = "input"  # as it is when the call starts
    OUTPUT = "output"
    WORKSPACE = "workspace"
    COUNTER = "counter"  # no memory: each element is its own index


class Buffer(NamedTuple):
    """A dense tensor. One that is updated in place is two: an INPUT and an OUTPUT of one name."""

    name: str
    shape: Dims
    dtype: DType
    role: Role
    broadcasts: bool = False  # its leading axes may be 1, or missing

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype.name} {dims_text(self.shape)}"


class Axis(NamedTuple):
    """A loop of a nest: over its rows' axis `number`, along a COLUMN, or ACROSS the rows that it reduces."""

    number: int
    extent: Extent


class Digit(NamedTuple):
    """Coordinate `place` in the shape `dims`, of the element that has the coordinates `parts` in another shape."""

    parts: tuple[Part, ...]
    dims: Dims
    place: int

    @property
    def position(self) -> Index:
        """The element's number, in either shape."""
        return flatten(self.parts)

    @property
    def divisor(self) -> Extent:
        return product(self.dims[self.place + 1 :])


class Indirect(NamedTuple):
    """An index that is read from memory. Outside 0 up to `limit` it makes a load 0, and drops a store."""

    access: Access
    limit: Extent

    @property
    def is_counted(self) -> bool:
        """Whether it is an arange plus a number, so that its address is its value."""
        return self.access.buffer.role is Role.COUNTER


class Index(NamedTuple):
    """`offset` plus a multiple of each atom."""

    offset: Extent = ZERO
    terms: tuple[tuple[Atom, Extent], ...] = ()

    @classmethod
    def of(cls, atom: Atom) -> Index:
        return cls(ZERO, ((atom, ONE),))

    @classmethod
    def along(cls, number: int, extent: Extent) -> Index:
        return cls() if extent == ONE else cls.of(Axis(number, extent))

    def plus(self, other: Index) -> Index:
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, ZERO) + factor
        return Index(self.offset + other.offset, tuple((a, f) for a, f in factors.items() if f != ZERO))

    def times(self, factor: Extent) -> Index:
        return Index(self.offset.times(factor), tuple((a, f.times(factor)) for a, f in self.terms))

    def step(self, number: int) -> Extent:
        """How far it moves with one step along an axis, leaving its other atoms aside."""
        return next((f for atom, f in self.terms if isinstance(atom, Axis) and atom.number == number), ZERO)

    @property
    def is_affine(self) -> bool:
        return all(isinstance(atom, Axis) for atom, _ in self.terms)


Atom = Axis | Digit | Indirect
Part = tuple[Index, Extent]  # a coordinate, and the extent of its axis
Indices = tuple[Index, ...]


class Access(NamedTuple):
    """An element of a buffer. `guards` are its indices into axes of extent 1: each is 0, or else out of range."""

    buffer: Buffer
    indices: Indices
    guards: Indices = ()

    @property
    def address(self) -> Index:
        """Its place among the buffer's elements."""
        return reduce(Index.plus, self.guards, flatten(_rejoined(self.indices, self.buffer.shape)))

    @property
    def atoms(self) -> list[Atom]:
        return list(atoms((*self.indices, *self.guards)))


def inner_address(atom: Digit | Indirect) -> Index:
    """What a Digit divides, or where an Indirect reads."""
    return atom.position if isinstance(atom, Digit) else atom.access.address


def atoms(indices: Iterable[Index]) -> Iterator[Atom]:
    """Every atom of these, and those within the atoms."""
    for index in indices:
        for atom, _ in index.terms:
            yield atom
            if not isinstance(atom, Axis):
                yield from atoms([inner_address(atom)])


def axes_of(indices: Iterable[Index]) -> set[int]:
    """The numbers of the axes that these depend on."""
    return {atom.number for atom in atoms(indices) if isinstance(atom, Axis)}


def flatten(parts: Iterable[Part]) -> Index:
    flat = Index()
    for index, extent in parts:
        flat = flat.times(extent).plus(index)
    return flat


def reshaped(indices: Indices, source: Dims, target: Dims) -> Indices:
    """The indices in the shape `target` of the element that has these in the shape `source`."""
    parts, dims = _rejoined(indices, source), [dim for dim in target if dim != ONE]
    head: list[Index] = []
    tail: list[Index] = []
    while parts and dims and parts[-1][1] == dims[-1]:
        tail.insert(0, parts.pop()[0])
        dims.pop()
    while dims:
        many, few = _first_group([extent for _, extent in parts], dims)
        if few == 1 or not parts:
            head += [flatten(parts[:many])] * few
        else:
            head += _split(tuple(parts[:many]), tuple(dims[:few]))
        parts, dims = parts[many:], dims[few:]
    found = iter([*head, *tail])
    return tuple(Index() if dim == ONE else next(found) for dim in target)


def _split(parts: tuple[Part, ...], dims: Dims) -> list[Index]:
    """The coordinates in `dims`. They are plain axes again, where the parts only merged such axes."""
    flat = flatten(parts)
    axes = {(atom.extent, stride): atom for atom, stride in flat.terms if isinstance(atom, Axis)}
    wanted = [(dim, product(dims[place + 1 :])) for place, dim in enumerate(dims)]
    if flat.offset == ZERO and len(flat.terms) == len(dims) and set(axes) == set(wanted):
        return [Index.of(axes[each]) for each in wanted]
    return [Index.of(Digit(parts, dims, place)) for place in range(len(dims))]


def _first_group(source: Sequence[Extent], target: Sequence[Extent]) -> tuple[int, int]:
    """How many first axes of each shape are known to hold the same elements."""
    counts = {product(target[:few]): few for few in range(len(target) - 1, 0, -1)}
    for many in range(1, len(source)):
        if few := counts.get(product(source[:many])):
            return many, few
    return len(source), len(target)


def _rejoined(indices: Indices, shape: Dims) -> list[Part]:
    """The coordinates that can vary, with each whole run of Digits as the parts that they came from."""
    left = [(index, dim) for index, dim in zip(indices, shape, strict=True) if dim != ONE]
    parts: list[Part] = []
    while left:
        first = left[0][0].terms[0][0] if left[0][0].terms else None
        if isinstance(first, Digit):
            run = [(Index.of(first._replace(place=place)), dim) for place, dim in enumerate(first.dims)]
            if left[: len(run)] == run:
                parts += first.parts
                left = left[len(run) :]
                continue
        parts.append(left.pop(0))
    return parts


class Write(NamedTuple):
    """Stores `width` columns of a value, or with `adds` adds them to what is there."""

    access: Access
    width: Extent
    value: Node
    adds: bool
    origin: str


@dataclass(frozen=True)
class Nest:
    """A kernel that does its writes for each of its `rows`. A value is one row long, and is made of these nodes:

        load          of the Access in `value`. It has the extent of its COLUMN axis, or else one column.
        a reduction   of the columns of its operand, whose number is in `value`
        cumsum        along those columns, and so is `crossing`
        across        a reduction over the axis ACROSS, for each column, with `value` = (function, columns)
        concat        of parts with the widths in `value`
        slice         of a concat, with `value` = (start, width)

    The others are as in the tensor graph. Each has the type of its use. `across` is the extent of that axis.
    """

    rows: Dims
    writes: tuple[Write, ...]
    across: Extent | None = None

    @property
    def nodes(self) -> list[Node]:
        return ordered(write.value for write in self.writes)

    @property
    def loads(self) -> list[Access]:
        return [node.value for node in self.nodes if node.op == "load"]

    @property
    def lookups(self) -> list[Indirect]:
        accesses = [*self.loads, *(write.access for write in self.writes)]
        found = dict.fromkeys(atom for access in accesses for atom in access.atoms)
        return [atom for atom in found if isinstance(atom, Indirect) and not atom.is_counted]

    @property
    def sources(self) -> list[Buffer]:
        buffers = [each.buffer for each in (*self.loads, *(lookup.access for lookup in self.lookups))]
        return [buffer for buffer in dict.fromkeys(buffers) if buffer.role is not Role.COUNTER]

    @property
    def targets(self) -> list[Buffer]:
        return list(dict.fromkeys(write.access.buffer for write in self.writes))

    @property
    def family(self) -> str:
        ops = {node.op for node in self.nodes}
        if self.across:
            return "OuterReduce"
        if "cumsum" in ops:
            return "Scan"
        if ops & {*REDUCTIONS, "crossing"}:
            return "InnerReduce"
        return "Indirect" if self.lookups else "Map"


class Sort(NamedTuple):
    """A kernel that sorts the last axis of `source`, and keeps as many elements as `values` and `order` hold."""

    source: Buffer
    values: Buffer
    order: Buffer
    descending: bool
    family: str = "Sort"

    @property
    def sources(self) -> list[Buffer]:
        return [self.source]

    @property
    def targets(self) -> list[Buffer]:
        return [self.values, self.order]


class IndexCheck(NamedTuple):
    """Waits for the stream, and ends the call if `indices` holds a value outside 0 up to `limit`."""

    indices: Buffer
    limit: Extent
    family: str = "IndexCheck"

    @property
    def sources(self) -> list[Buffer]:
        return [self.indices]

    @property
    def targets(self) -> list[Buffer]:
        return []


class Factor(NamedTuple):
    """A side of a product. Each of its matrices is rows that lie `pitch` elements apart, or their transpose."""

    access: Access
    transposed: bool
    pitch: Extent
    strides: Dims  # from one matrix to the next, along each axis of the batch

    @property
    def lookups(self) -> list[tuple[Indirect, Extent]]:
        """The index that picks each matrix, if there is one, with its stride."""
        return [(atom, stride) for atom, stride in self.access.address.terms if isinstance(atom, Indirect)]


@dataclass(frozen=True)
class Contract:
    """A kernel on the cube: for each matrix of the `batch`, result[m, n] = a[m, k] @ b[k, n]. ACROSS counts k.

    With an `epilogue`, the result never lies whole in memory. That nest loads it, and has its rows and columns.
    """

    batch: Dims
    m: Extent
    n: Extent
    k: Extent
    a: Factor
    b: Factor
    result: Buffer
    epilogue: Nest | None = None
    family: str = "Contract"

    @property
    def sources(self) -> list[Buffer]:
        others = [each for each in self.epilogue.sources if each != self.result] if self.epilogue else []
        indices = [lookup.access.buffer for lookup, _ in (*self.a.lookups, *self.b.lookups)]
        return list(dict.fromkeys([self.a.access.buffer, self.b.access.buffer, *indices, *others]))

    @property
    def targets(self) -> list[Buffer]:
        return self.epilogue.targets if self.epilogue else [self.result]


Kernel = Nest | Sort | IndexCheck | Contract


@dataclass(frozen=True)
class Schedule:
    """The kernels of one variant, in order. `names` and `places` are those of the nests' nodes in the formula."""

    kernels: tuple[Kernel, ...]
    names: Mapping[Node, str]
    places: Mapping[Node, Location]

    @property
    def workspace(self) -> list[Buffer]:
        targets = dict.fromkeys(buffer for kernel in self.kernels for buffer in kernel.targets)
        return [buffer for buffer in targets if buffer.role is Role.WORKSPACE]


class View(NamedTuple):
    """How an access walks its buffer: its `address` at column 0 of a window that starts at 0."""

    buffer: Buffer
    address: Index

    @property
    def step(self) -> Extent:
        """From one column to the next, in elements."""
        return self.address.step(COLUMN)

    @property
    def coordinates(self) -> list[tuple[Digit | Indirect, Extent]]:
        """The atoms of the address that are no axes, each with its stride."""
        return [(atom, stride) for atom, stride in self.address.terms if not isinstance(atom, Axis)]

    @property
    def along_columns(self) -> list[tuple[Digit | Indirect, Extent]]:
        return [each for each in self.coordinates if COLUMN in axes_of([inner_address(each[0])])]

    @property
    def is_contiguous(self) -> bool:
        """Whether each row is one run of elements."""
        return self.step in (ZERO, ONE) and not self.along_columns

    @property
    def is_gathered(self) -> bool:
        """Whether its rows must be put in order after they are copied."""
        return not self.is_contiguous and self.buffer.role is not Role.COUNTER

    @property
    def picks(self) -> Indirect | None:
        """The index in memory that picks each column from a run of neighbours, if that is its only coordinate."""
        match self.coordinates:
            case [(Indirect() as atom, stride)] if (
                stride == ONE and self.step == ZERO and not atom.is_counted
            ):
                return atom if atom.access.address.step(COLUMN) == ONE else None
        return None

    @property
    def row_steps(self) -> list[tuple[Axis, Extent]]:
        """Its stride along each axis of the rows that it moves with, innermost first."""
        steps = [(atom, stride) for atom, stride in self.address.terms if isinstance(atom, Axis)]
        return sorted((each for each in steps if each[0].number != COLUMN), key=lambda each: -each[0].number)

    @property
    def packs_rows(self) -> bool:
        """Whether its rows are single elements, one after another."""
        extents = [axis.extent for axis, _ in self.row_steps]
        dense = [product(extents[:number]) for number in range(len(extents))]
        return not self.coordinates and [stride for _, stride in self.row_steps] == dense


def window_of(access: Access) -> tuple[View, Extent, Extent]:
    """An access as a view, with the start and the width of the columns that it takes."""
    view = View(access.buffer, access.address)
    widths = [atom.extent for atom in access.atoms if isinstance(atom, Axis) and atom.number == COLUMN]
    width = widths[0] if widths else ONE
    last = access.indices[-1] if access.indices else Index()
    if not view.is_contiguous or last != Index.along(COLUMN, width).plus(Index(last.offset)):
        return view, ZERO, width
    # Windows on the same rows then have the same view, whatever their columns.
    rows = Index(
        view.address.offset - last.offset,
        tuple(each for each in view.address.terms if each[0] != Axis(COLUMN, width)),
    )
    return View(access.buffer, rows.plus(Index.of(Axis(COLUMN, ZERO)))), last.offset, width
