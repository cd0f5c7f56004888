"""The script of an operator that is a formula."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from opreg.backend import Program, formula_of, lower
from opreg.errors import Problem, UserError, raise_errors
from opreg.hardware import Soc
from opreg.model import Operator, Variant

from ..dialect import AUTO_COMBINE, AUTO_SYNC, MEMORY_PLANNING, capacities
from ..keys import options_of
from .buffers import LANES, Buffers
from .golden import golden
from .interface import Interface, formula_interface
from .script import facts, frame, row_cases
from .vector import VectorCode

TYPES = (
    "float16",
    "bfloat16",
    "float32",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "bool",
)

COLUMN_UNIT = 64  # float32 elements in a repeat of the vector unit
LEAST_TILE = 256  # elements, so that a mask fills a block of UB
_WIDTHS = (64, 256, 1024, 4096)
_MOST_ELEMENTS = 8192  # of a tile: more hides no more latency


def type_problems(operator: Operator, program: Program) -> Iterator[Problem]:
    casts = [node.value for node in program.nodes if node.op in ("narrow", "to_int")]
    for key, dtypes in (("dtypes", program.dtypes.values()), ("formula", casts)):
        for dtype in (each for each in dtypes if each.name not in TYPES):
            remedy = f"choose from: {', '.join(TYPES)}"
            yield operator.document.problem((key,), f"a TileLang formula cannot use {dtype.name}", remedy)


def overflow(buffers: Buffers, rows: int, cols: int, soc: Soc) -> str | None:
    """The sum, if a tile does not fit UB."""
    if buffers.bytes(rows, cols) <= capacities(soc)["UB"]:
        return None
    terms = " + ".join(
        f"{each['count']} x {each['bytes']:,} ({each['name'][:24]})" for each in buffers.table(rows, cols)
    )
    return f"{terms} = {buffers.bytes(rows, cols):,} bytes; UB holds {capacities(soc)['UB']:,}"


class RowScript(ABC):
    """One variant. `blocks` lists the block_M and block_N that it has; a call takes the first wide enough."""

    template = "formula.py.j2"

    def __init__(
        self, operator: Operator, variant: Variant, soc: Soc, interface: Interface, program: Program
    ) -> None:
        """Raises UserError."""
        self.operator, self.variant, self.soc = operator, variant, soc
        self.interface, self.program = interface, program
        raise_errors(type_problems(operator, self.program))
        self.options = options_of(operator, variant)
        self.expert = self.options.expert
        self.code = VectorCode(self.program, self.interface, soc, expert=self.expert)
        self.width = self.code.width
        self.block_names = ("block_N",) if self.code.flat else ("block_M", "block_N")
        given = self.options.block
        self.blocks = [self._checked(given)] if given else self._chosen()

    @abstractmethod
    def golden(self) -> list[str]:
        """The body of the script's own reference."""

    def _tile(self, block: tuple[int, ...]) -> tuple[int, int]:
        """What one vector core holds of a block."""
        return (1, block[0] // 2) if self.code.flat else (block[0] // 2, block[1])

    def legal_blocks(self) -> list[tuple[int, ...]]:
        """Every block of powers of two that fits, smallest first."""
        sides = [2**power for power in range(15)]
        blocks = [(n,) for n in sides] if self.code.flat else [(m, n) for n in sides for m in sides[1:]]
        return [
            block
            for block in blocks
            for rows, cols in [self._tile(block)]
            if rows <= LANES and cols % COLUMN_UNIT == 0 and LEAST_TILE <= rows * cols <= _MOST_ELEMENTS
            if not overflow(self.code.buffers, rows, cols, self.soc)
        ]

    def _chosen(self) -> list[tuple[int, ...]]:
        legal = self.legal_blocks()
        if not legal:
            remedy = f"{overflow(self.code.buffers, 4, COLUMN_UNIT, self.soc)}\nsplit the operator"
            raise UserError(
                f"the formula does not fit UB on {self.soc.name}",
                self.operator.document.locate("formula"),
                remedy,
            )
        if self.code.flat:
            return legal[-1:]
        tallest = {block[1]: block for block in legal}
        widest = min(max(tallest), _WIDTHS[-1])
        widths = [width for width in _WIDTHS if width < widest and width in tallest] + [widest]
        if self.width.isdecimal():
            widths = [next((width for width in tallest if width >= int(self.width)), max(tallest))]
        return [tallest[width] for width in widths]

    def _checked(self, given: list[int]) -> tuple[int, ...]:
        place = self.operator.document.locate(*self.options.block_path)
        if len(given) == 3 or (len(given) == 1 and not self.code.flat):
            raise UserError(
                f"block has {len(given)} numbers", place, "give its rows and columns, as in [16, 1024]"
            )
        # An elementwise operator has no rows, so only the number of elements counts.
        block = (given[0] * given[-1],) if self.code.flat and len(given) == 2 else tuple(given)
        rows, cols = self._tile(block)
        if block[0] % 2 or cols % COLUMN_UNIT or rows > LANES or rows * cols < LEAST_TILE:
            remedy = f"the two vector cores take half each: {2 * LEAST_TILE} elements or more in all, " + (
                f"a multiple of {2 * COLUMN_UNIT}"
                if self.code.flat
                else f"in an even number of rows up to {2 * LANES}, and a multiple of {COLUMN_UNIT} columns"
            )
            raise UserError(f"a block cannot be {given}", place, remedy)
        if total := overflow(self.code.buffers, rows, cols, self.soc):
            fitting = [each for each in self.legal_blocks() if each[1:] == block[1:]] or self.legal_blocks()
            remedy = total + (f"\n{list(fitting[-1])} fits" if fitting else "")
            raise UserError(f"block {given} does not fit UB on {self.soc.name}", place, remedy)
        return block

    @property
    def facts(self) -> dict[str, Any]:
        tiles = [self._tile(block) for block in self.blocks]
        largest = max(tiles, key=lambda tile: self.code.buffers.bytes(*tile))
        parts = {"Once on each vector core": self.code.setup, "For each tile": self.code.body}
        return {
            **facts(self.operator, self.variant, self.interface, parts),
            "cores": self.soc.vector_cores,
            "blocks": [" x ".join(map(str, block)) for block in self.blocks],
            "tile_length": tiles[-1][1],
            **({} if self.code.flat else {"row_lengths": [cols for _, cols in tiles]}),
            "buffers": self.code.buffers.table(*largest),
            "workspace_bytes": "a copy of each tensor updated in place"
            if any(v.is_copy for v in self.interface.views)
            else 0,
        }

    @property
    def cases(self) -> list[tuple[str, dict[str, int]]]:
        first = self.blocks[0]
        return row_cases(self.operator, *((4, first[0] // 4) if self.code.flat else first))

    @property
    def context(self) -> dict[str, Any]:
        ladder = len(self.blocks) > 1
        return {
            **frame(
                self.variant,
                self.interface,
                self.soc,
                f"choose_blocks({self.width})" if ladder else "BLOCKS[0]",
                self.cases,
            ),
            "code": self.code,
            "expert": self.expert,
            "width": self.width,
            "blocks": self.blocks,
            "block_names": self.block_names,
            "tunable": self.legal_blocks() if self.options.autotune else [],
            "tuned_against": [self.width] if self.code.flat else ["rows", self.width],
            "passes": [] if self.expert else [AUTO_SYNC, AUTO_COMBINE, MEMORY_PLANNING],
            "cores": self.soc.vector_cores // 2,
            "workspace": None,
            "golden": self.golden(),
        }


class FormulaScript(RowScript):
    """For a formula on rows."""

    def __init__(self, operator: Operator, variant: Variant, soc: Soc) -> None:
        """Raises UserError."""
        program = lower(formula_of(operator), variant.dtypes)
        super().__init__(operator, variant, soc, formula_interface(operator, program, soc), program)

    def golden(self) -> list[str]:
        return golden(self.program, self.interface, [])
