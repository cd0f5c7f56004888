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


class RowSteps(TileBuilder):
    def __init__(self, names: Mapping[Node, str], load: Callable[[Node], Register]) -> None:
        super().__init__(TARGET, names, load)
        self._carries: dict[Node, Register] = {}

    def select(self, node: Node) -> Register:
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
        struct, call, header = _OPERATIONS[node.value if node.op == "across" else node.op]
        count = "tile.pitch" if node.op == "across" else "1"
        spelling = f"team_.Combine<formula::{struct}>({{0}}, {count}, exchange_)"
        self.emit(
            Instruction("exchange", spelling, calls=("SyncAll", call), overlaps=False, needs=header), total
        )
