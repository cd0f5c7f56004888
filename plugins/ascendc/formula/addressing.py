"""How a kernel over views finds its rows: the loops and routes that the host fills in, and the call for each copy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opreg.backend import (
    ACROSS,
    COLUMN,
    ONE,
    ZERO,
    Axis,
    Extent,
    Index,
    Indirect,
    Level,
    Nest,
    Role,
    View,
    cpp_name,
)

from .kernels import Kernel, Transfer

# A transpose moves blocks this many columns wide.
_TRANSPOSED_COLUMNS = 128


# Loads of one row share a copy while their columns lie this near.
_NEAR_COLUMNS = 256


class Tap(NamedTuple):
    """A load of neighbouring columns from `shift` on, in the `rows` of a view. Outside `limit` it is 0."""

    rows: View
    limit: Extent
    shift: Extent


def _tap(transfer: Transfer) -> Tap | None:
    view, start = transfer.window.view, transfer.window.start
    if not view or not view.buffer.shape:
        return None
    steps = tuple(each for each in view.address.terms if each in view.row_steps)
    rows = View(view.buffer, Index(view.address.offset, steps))
    match view.along_columns:
        case [(Indirect() as shifted, _)] if shifted.is_counted:
            return Tap(rows, shifted.limit, shifted.access.address.offset + start)
    is_plain = (Axis(COLUMN, ZERO), ONE) in view.address.terms and not view.coordinates
    return Tap(rows, view.buffer.shape[-1], start) if is_plain else None


def _is_shifted(transfer: Transfer) -> bool:
    view = transfer.window.view
    return bool(
        view and any(isinstance(atom, Indirect) and atom.is_counted for atom, _ in view.along_columns)
    )


class Route(NamedTuple):
    """A formula::Route, in the host's C++."""

    start: str
    width: str
    columns: str
    strides: list[str]
    broadcast: str
    what: str


class Lookup(NamedTuple):
    """A formula::Indices, and the statement that fills it for a tile."""

    member: str
    read: str


class Addressing:
    """`routes` has one for each of a kernel's transfers, and then one for each coordinate that they need."""

    def __init__(self, nest: Nest, kernel: Kernel) -> None:
        self.nest, self.scalars = nest, kernel.scalars
        views = {each: each.window.view for each in kernel.transfers if each.window.view}
        self.gathers = any(view.is_gathered for view in views.values())
        self.picks = any(view.picks for view in views.values())
        self.broadcasts = any(view.buffer.broadcasts for view in views.values())
        self.has_coordinates = any(view.coordinates for view in views.values())
        by_rows = any(each.level == Level.ROW for each in kernel.stores)
        self.loops, self.transposes = self._loops(views.values(), may_reorder=not by_rows)
        self.extents = [self.scalars.extent(axis.extent) for axis in self.loops]
        self.routes = [self._route(each, view, stored=each in kernel.stores) for each, view in views.items()]
        self.lookups: dict[Indirect, Lookup] = {}
        self._positions: dict[Index, str] = {}
        self._arguments = {each.number: self._coordinates(each, view) for each, view in views.items()}

    @property
    def strip_length(self) -> str:
        """The columns of a tile that need not hold whole rows, where its views decide that."""
        if self.transposes:
            return f"opreg::Min(TILE_LENGTH, {_TRANSPOSED_COLUMNS})"
        if self.picks and not self.nest.across:
            return "formula::PickedStripLength(tiling, tiling.windows, TILE_LENGTH, args.cores)"
        # Each strip of a row would find its place anew.
        return "TILE_LENGTH" if self.has_coordinates and not self.nest.across else ""

    def _loops(self, views: Iterable[View], *, may_reorder: bool) -> tuple[list[Axis], bool]:
        """Innermost first. A tile's rows lie along the first, which for a transpose is where its source is dense."""
        loops = [*map(Axis, range(len(self.nest.rows)), self.nest.rows)][::-1]
        if self.nest.across:
            return [Axis(ACROSS, self.nest.across), *loops], False
        for view in (each for each in views if each.is_gathered):
            for axis in loops[: None if may_reorder and not self.broadcasts else 1]:
                if view.address.step(axis.number) == ONE and not view.coordinates:
                    return [axis, *(each for each in loops if each != axis)], True
        return loops, False

    def _strides(self, address: Index) -> list[str]:
        return [self.scalars.extent(address.step(axis.number)) for axis in self.loops]

    def _route(self, transfer: Transfer, view: View, *, stored: bool) -> Route:
        window, buffer = transfer.window, view.buffer
        columns = "RANGE" if view.is_contiguous and buffer.role is not Role.COUNTER else "SPACED"
        width = self.scalars.extent(window.width)
        member = f"args.{cpp_name(buffer.name)}"
        return Route(
            self.scalars.extent(view.address.offset + window.start.times(view.step)),
            f"{member}.Present() ? {width} : 0" if transfer.present else width,
            "SINGLE" if window.width == ONE and not stored else columns,
            self._strides(view.address),
            f"{{&{member}, {len(buffer.shape) - 1}}}" if buffer.broadcasts else "",
            transfer.name,
        )

    def _window(self, address: Index, start: Extent, what: str) -> str:
        """The window that counts an address from row to row."""
        address = address._replace(offset=address.offset + start.times(address.step(COLUMN)))
        if address not in self._positions:
            self._positions[address] = f"tiling_.windows[{len(self.routes)}]"
            self.routes.append(
                Route(self.scalars.extent(address.offset), "0", "SINGLE", self._strides(address), "", what)
            )
        return self._positions[address]

    def _coordinates(self, transfer: Transfer, view: View) -> list[str]:
        """What a copy takes after its tile."""
        start = transfer.window.start

        def value(extent: Extent, meaning: str = "stride") -> str:
            return self.scalars.width(extent, meaning)

        if view.buffer.role is Role.COUNTER:
            return [value(view.step)]
        if _is_shifted(transfer) and (tap := _tap(transfer)):
            return ["staging_", value(tap.limit, "extent"), value(tap.shift, "shift")]
        if view.picks:
            name = view.picks.access.buffer.name
            rows = self._window(view.picks.access.address, start, name)
            return ["staging_", f"{name}Src_", rows, value(view.picks.limit, "extent")]
        arguments = ["staging_", f"{{{value(view.step)}}}"] if view.is_gathered else []
        for atom, stride in view.coordinates:
            if isinstance(atom, Indirect) and atom.is_counted:
                counted = self._window(atom.access.address, ZERO, f"indices of {transfer.name}")
                arguments.append(
                    f"formula::Bounded{{{counted}, {value(atom.limit, 'extent')}, {value(stride)}}}"
                )
                continue
            if isinstance(atom, Indirect):
                arguments.append(f"formula::Picked{{{self._lookup(atom).member}, {value(stride)}}}")
                continue
            positions = self._window(atom.position, start, f"positions of {transfer.name}")
            divisor = value(atom.divisor, "divisor")
            if (atom, stride) in view.along_columns:
                arguments[1] = f"{{{value(stride)}, {divisor}, &{positions}}}"
            else:
                extent = value(atom.dims[atom.place], "extent")
                arguments.append(f"formula::Digit{{{positions}, {divisor}, {extent}, {value(stride)}}}")
        return arguments

    def _lookup(self, atom: Indirect) -> Lookup:
        if atom not in self.lookups:
            name = atom.access.buffer.name
            earlier = sum(each.access.buffer.name == name for each in self.lookups)
            member = f"{name}Rows{earlier + 1 if earlier else ''}_"
            window, limit = (
                self._window(atom.access.address, ZERO, name),
                self.scalars.width(atom.limit, "extent"),
            )
            self.lookups[atom] = Lookup(member, f"{member}.Read({name}Src_, {window}, {limit}, tile);")
        return self.lookups[atom]

    def reads(self, transfers: Sequence[tuple[Transfer, object]]) -> Iterator[str]:
        """The statements that read the indices of a stage's loads and stores."""
        needed = {
            atom for each, _ in transfers if each.window.view for atom, _ in each.window.view.coordinates
        }
        return (lookup.read for atom, lookup in self.lookups.items() if atom in needed)

    def _sharing(self, transfer: Transfer, loads: Sequence[Transfer]) -> list[Transfer]:
        """The loads of a stage that one copy serves with this one, if one of them is shifted."""

        def key(load: Transfer) -> object:
            tap = _tap(load)
            is_near = tap and not tap.shift.terms and abs(tap.shift.constant) <= _NEAR_COLUMNS
            return (tap.rows, tap.limit, load.window.width) if tap and is_near else load

        group = [load for load in loads if key(load) == key(transfer)]
        return group if any(map(_is_shifted, group)) else []

    def _shifted(self, group: Sequence[Transfer]) -> str:
        first = next(filter(_is_shifted, group))
        staging, limit, _ = self._arguments[first.number]
        taps = [
            f"{{{load.name}, {self._arguments[load.number][2] if _is_shifted(load) else load.window.start}}}"
            for load in group
        ]
        source = f"{first.window.tensor}Src_, tiling_.windows[{first.number}], tile"
        return f"formula::LoadShifted<{first.ctype}>({source}, {staging}, {limit}, {{{', '.join(taps)}}});"

    def load(self, transfer: Transfer, loads: Sequence[Transfer], *, padded: bool) -> str:
        """The statement for one of a stage's `loads`. It is empty if that of a later one does the work."""
        view = transfer.window.view
        assert view
        if group := self._sharing(transfer, loads):
            return self._shifted(group) if transfer == group[-1] else ""
        rest = ", ".join([f"tiling_.windows[{transfer.number}]", "tile", *self._arguments[transfer.number]])
        if view.buffer.role is Role.COUNTER:
            return f"formula::LoadCounter({transfer.name}, {rest});"
        function = "LoadRows" if view.coordinates else "Load"
        function += "<formula::Padding::ZEROS>" if padded else ""
        if view.is_gathered:
            function = "LoadPicked" if view.picks else "LoadGathered"
        return f"formula::{function}({transfer.name}, {transfer.window.tensor}Src_, {rest});"

    def store(self, transfer: Transfer) -> str:
        window, arguments = transfer.window, self._arguments[transfer.number]
        function = "StoreRowValues" if transfer.level == Level.ROW else "StoreRows" if arguments else "Store"
        rest = ", ".join([f"tiling_.windows[{transfer.number}]", "tile", *arguments])
        return f"formula::{'AddRows' if window.adds else function}({window.tensor}Dst_, {transfer.name}, {rest});"
