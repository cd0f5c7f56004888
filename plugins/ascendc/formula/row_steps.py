"""The steps for what a program does along its rows or across them, beyond the core's reductions."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from opreg.backend import Given, Instruction, Level, Node, Register, TileBuilder, computed_in

from .calls import TARGET, helper

# The struct of opreg/formula/ for each reduction, its call, and its header.
_OPERATIONS = {
    "sum": ("Sum", "Add", "teams.h"),
    "amax": ("Greatest", "Max", "teams.h"),
    "amin": ("Smallest", "Min", "teams.h"),
    "prod": ("Product", "Mul", "scan.h"),
}
_SCAN_CALLS = ("Gather", "Duplicate", "Add")
_SCAN = helper("CumulativeSum", _SCAN_CALLS, "{0}, {1}, {2}, {3}, tile", "scan.h")
_CARRIED_SCAN = helper("CumulativeSum", _SCAN_CALLS, "{0}, {1}, {2}, {3}, {4}, tile", "scan.h")
# These are the parts of a `crossing`, which tries each bit of a positive float32 in turn.
CROSSING_ROUNDS = 31
_SUM_CALLS = ("Brcb", "Copy", "Compare", "Select", "BlockReduceSum", "WholeReduceSum", "Add")
_SET_BIT = helper("SetBit", ("Adds",), "{0}, {1}, bit_, tile", "crossing.h")
_SUM_FROM = helper("SumFrom", _SUM_CALLS, "{0}, {1}, {2}, {3}, {4}, {5}, blocks_, tile", "crossing.h")
_CROSSING = helper(
    "Crossing", _SUM_CALLS, "{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, blocks_, tile", "crossing.h"
)


class RowSteps(TileBuilder):
    def __init__(self, names: Mapping[Node, str], load: Callable[[Node], Register]) -> None:
        super().__init__(TARGET, names, load)
        self._carries: dict[Node, Register] = {}

    def select(self, node: Node) -> Register:
        if node.op == "crossing":
            row, limit = self.at(node.args[0], Level.ELEMENT), self.at(node.args[1], Level.ROW)
            found, trial, total = (self.row_value() for _ in range(3))
            return self.emit(_CROSSING, found, row, limit, *self._room_to_sum(node), trial, total)
        if node.op != "cumsum":
            return super().select(node)
        source = self.at(node.args[0], Level.ELEMENT)
        # The sum is made in place. The copy falls away if nothing else reads the source.
        result = self.copy(self.register(source.dtype, Level.ELEMENT), source)
        work = [self.register(computed_in("int32"), Level.ELEMENT) for _ in range(2)]
        columns = Given("columns", node.value)
        if node in self._carries:
            return self.emit(_CARRIED_SCAN, result, *work, columns, self._carries[node])
        return self.emit(_SCAN, result, *work, columns)

    def row_value(self, name: str = "") -> Register:
        value = self.register(computed_in("float"), Level.ROW)
        value.name = name
        return value

    def next_trial(self, found: Register) -> Register:
        """What a long row's crossing would be, with the bit of this round."""
        return self.emit(_SET_BIT, self.row_value("trial"), found)

    def sum_from(self, node: Node, trial: Register) -> Register:
        """Of the values from `trial` up, in this tile's part of a crossing's row."""
        row = self.at(node.args[0], Level.ELEMENT)
        return self.emit(_SUM_FROM, self.row_value(), row, trial, *self._room_to_sum(node))

    def _room_to_sum(self, node: Node) -> tuple[Given, Register, Register]:
        work, mask = (self.register(computed_in(each), Level.ELEMENT) for each in ("float", "bool"))
        return Given("columns", node.value), work, mask

    def start_carry(self, node: Node) -> None:
        """Have a cumsum go on from each part of a long row to the next."""
        self.origin = node.origin
        self._carries[node] = self.fill(self.register(computed_in(node.type), Level.ROW), 0)
        self._carries[node].name = "carry"

    def fold_rows(self, node: Node, total: Register) -> None:
        """Bring a tile of running totals together in its first row."""
        self.origin = node.origin
        struct, call, header = _OPERATIONS[node.value]
        self.emit(
            helper(f"FoldRows<formula::{struct}>", (call,), "{0}, tile.rows, tile.pitch", header), total
        )

    def exchange(self, node: Node, total: Register) -> None:
        """Finish a reduction whose running totals are in `total`, on each core of a team."""
        self.origin = node.origin
        reduction = {"across": node.value, "crossing": "sum"}.get(node.op, node.op)
        struct, call, header = _OPERATIONS[reduction]
        count = "tile.pitch" if node.op == "across" else "1"
        spelling = f"team_.Combine<formula::{struct}>({{0}}, {count}, exchange_)"
        self.emit(
            Instruction("exchange", spelling, calls=("SyncAll", call), overlaps=False, needs=header), total
        )
