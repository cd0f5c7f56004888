"""The scripts that run a product on the cube, and that of `kind: matmul`, whose formula is its epilogue."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from opreg.backend import (
    PRODUCT,
    Budget,
    Extent,
    Program,
    changed_tensors,
    cpp_name,
    epilogue_dtypes,
    foreign_names,
    lower,
    nearest_fit,
    signature,
    with_epilogue,
)
from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors
from opreg.hardware import CUBE_TYPES, MAX_BLOCKS, Soc, sums_type
from opreg.model import Defaults, Operator, Variant

from ..dialect import AUTO_COMBINE, AUTO_SYNC, MEMORY_PLANNING, PASS_KEYS, capacities, staged_depth
from ..keys import keys_of, options_of, read_matmul_flags
from .buffers import LANES
from .formula import COLUMN_UNIT, LEAST_TILE, overflow, type_problems
from .golden import golden
from .interface import Interface, Quantity, View
from .script import facts, frame
from .text import INDENT, identifier
from .vector import VectorCode

FRACTAL = 16

_AXES = ("block_M", "block_N", "block_K")


def defaults(document: Document) -> Defaults:
    """The tensors, with the epilogue's formula as `parsed` if there is one. Raises UserError."""
    flags = read_matmul_flags(document)
    base = signature(document, **flags)
    bias = flags.get("bias", False)
    text = document.data.get("formula", f"c = {PRODUCT} + bias" if bias else None)
    if text is None:
        remedies = {"bias": "add `bias: true`"}
        changed = changed_tensors(document, base.keys, transposable=("a", "b"))
        raise_errors([*foreign_names(document, base.keys, remedies), *changed])
        return base
    return with_epilogue(base, text, document)


class Product(NamedTuple):
    """c = a @ b. With an epilogue, c is the workspace. Its `outer` axes are the batch."""

    a: View
    b: View
    c: View
    transposed: tuple[bool, bool]
    sizes: tuple[str, str, str]  # m, n and k


def _tile(view: View, rows: tuple[str, str], columns: tuple[str, str]) -> str:
    """Each pair is a start and a length."""
    return view.tile(rows[0], columns[0], rows[1], columns[1])


class CubeScript(ABC):
    """One block of the launch computes one block of a product, and its vector cores run the `program` on that."""

    template = "matmul.py.j2"
    block_names = _AXES

    def __init__(
        self,
        operator: Operator,
        variant: Variant,
        soc: Soc,
        interface: Interface,
        product: Product,
        program: Program | None,
    ) -> None:
        """Raises UserError."""
        self.operator, self.variant, self.soc = operator, variant, soc
        self.interface, self.product, self.program = interface, product, program
        self.options = options_of(operator, variant)
        self.expert = self.options.expert
        self.sums = sums_type(product.a.dtype)
        self.transposed = product.transposed
        self.code = None
        if program:
            interface.reads[product.c.tensor] = product.c
            program = replace(program, layout=replace(program.layout, flat=False))
            self.code = VectorCode(program, interface, soc, expert=self.expert)
            del interface.reads[product.c.tensor]
        given = self.options.block
        self.blocks: list[tuple[int, ...]] = [self._checked(given) if given else self._chosen()]

    @abstractmethod
    def case(self, sizes: tuple[int, ...]) -> dict[str, int]:
        """The sizes of a test case, whose m, n and k are about these."""

    @abstractmethod
    def golden(self) -> list[str]:
        """The body of the script's own reference."""

    @property
    def batch(self) -> list[str]:
        return [axis.extent for axis in self.product.c.outer]

    def _budget(self, block: tuple[int, ...]) -> tuple[Budget, list[dict[str, Any]]]:
        """What the cube's buffers take, and their rows in the facts."""
        (m, n, k), dtype = block, self.product.a.dtype
        budget, staged = Budget(capacities(self.soc)), staged_depth(k)
        buffers = [
            ("a_l1", f"{m} x {k} of a", "L1", (m, "M"), (k, "K"), dtype),
            ("b_l1", f"{k} x {n} of b", "L1", (k, "K"), (n, "N"), dtype),
            ("gemm_v0", f"{m} x {staged} of a, in steps of 128", "L0A", (m, "M"), (staged, "of K"), dtype),
            ("gemm_v0", f"{staged} x {n} of b, in steps of 128", "L0B", (staged, "of K"), (n, "N"), dtype),
            (
                "c_l0",
                f"{m} x {n} sums",
                "L0C",
                (m, "M"),
                (n, "N"),
                self.sums,
            ),
        ]
        rows = []
        for name, purpose, memory, height, width, element in buffers:
            size = budget.add(memory, height, width, element)
            rows.append({"name": name, "purpose": purpose, "count": 1, "bytes": size, "memory": memory})
        return budget, rows

    def epilogue_rows(self, block: tuple[int, ...]) -> int:
        """The rows that a vector core takes at a time, out of its half of a block. 0 if none fit."""
        half, cols = block[0] // 2, block[1]
        choices = [
            rows for rows in range(1, min(half, LANES) + 1) if half % rows == 0 and rows * cols >= LEAST_TILE
        ]
        return max(
            (r for r in choices if self.code and not overflow(self.code.buffers, r, cols, self.soc)),
            default=0,
        )

    def _steps(self) -> tuple[int, int, int]:
        """What a block's M, N and K are multiples of."""
        # A fractal is 16 rows of 32 bytes, and int8 is transposed in squares of 32.
        wide = 2 * FRACTAL if self.product.a.dtype.size == 1 else FRACTAL
        m = wide if self.transposed[0] else FRACTAL
        n = FRACTAL if self.transposed[1] else wide
        return m, COLUMN_UNIT if self.code else n, wide

    def _fits(self, block: tuple[int, ...]) -> bool:
        return not next(self._faults(block), None)

    def _faults(self, block: tuple[int, ...]) -> Iterator[tuple[str, str]]:
        for axis, extent, unit in zip(_AXES, block, self._steps(), strict=True):
            if extent % unit:
                why = "the epilogue works on" if unit == COLUMN_UNIT else "a fractal has"
                yield f"{axis} is {extent}", f"{why} {unit}: use {-(-extent // unit) * unit}"
        for memory, total in self._budget(block)[0].overflows().items():
            yield f"block {list(block)} does not fit {memory} on {self.soc.name}", total
        if self.code and not self.epilogue_rows(block):
            total_ub = overflow(self.code.buffers, -(-LEAST_TILE // block[1]), block[1], self.soc)
            yield (
                f"the epilogue of block {list(block)} does not fit UB on {self.soc.name}",
                total_ub or "use a larger block",
            )

    def legal_blocks(self) -> list[tuple[int, ...]]:
        blocks = itertools.product((32, 64, 128, 256), (64, 128, 256), (32, 64, 128))
        return list(filter(self._fits, blocks))

    def _chosen(self) -> tuple[int, ...]:
        """The most sums for each byte loaded, and then the fewest steps along K."""
        legal = [block for block in self.legal_blocks() if block[0] <= 128]
        return max(legal, key=lambda b: (b[0] * b[1], b[2])) if legal else self._checked([16, 64, 32])

    def _checked(self, given: list[int]) -> tuple[int, ...]:
        place = self.operator.document.locate(*self.options.block_path)
        if len(given) != 3:
            raise UserError(
                f"block has {len(given)} numbers", place, "give its M, N and K, as in [128, 256, 64]"
            )
        faults = list(self._faults(tuple(given)))
        near = nearest_fit(given, self._steps(), self._fits) if faults else None
        fits = f"\n{list(near)} fits" if near else ""
        raise_errors(Problem(message, place, remedy + fits) for message, remedy in faults)
        return tuple(given)

    def _cube_statements(self) -> list[str]:
        """What the cube core runs for one block of the product."""
        a, b, c, (turn_a, turn_b), (_, _, k) = self.product
        down, along, across = ("bx", "block_M"), ("ko * block_K", "block_K"), ("by", "block_N")
        barrier = ["T.barrier_all()"] if self.expert else []
        turns = [f"transpose_{name}=True" for name, turn in zip("AB", self.transposed, strict=True) if turn]
        step = [
            f"T.copy({_tile(a, along, down) if turn_a else _tile(a, down, along)}, a_l1)",
            f"T.copy({_tile(b, across, along) if turn_b else _tile(b, along, across)}, b_l1)",
            *barrier,
            f"T.gemm_v0({', '.join(['a_l1', 'b_l1', 'c_l0', *turns])}, init=(ko == 0))",
            *barrier,
        ]
        statements = [
            f"for ko in T.serial(T.ceildiv({k}, block_K)):",
            *(INDENT + line for line in step),
            f"T.copy(c_l0, {_tile(c, down, across)})",
        ]
        if self.expert and self.code:
            statements.append('T.set_cross_flag("FIX", 0)')
        return statements

    def _vector_statements(self) -> list[str]:
        """What each vector core runs for its half of that block. Nothing, without an epilogue."""
        if not self.code:
            return []
        return [
            *(["T.wait_cross_flag(0)"] if self.expert else []),
            *self.code.setup,
            "for step in T.serial(half_M // sub_M):",
            f"{INDENT}row = bx + vid * half_M + step * sub_M",
            f"{INDENT}col = by",
            f"{INDENT}if row < {self.product.sizes[0]}:",
            *(2 * INDENT + line for line in self.code.body),
        ]

    @property
    def facts(self) -> dict[str, Any]:
        (block,) = self.blocks
        m, n, _ = self.product.sizes
        grid = [*self.batch, f"ceil_div({m}, {block[0]})", f"ceil_div({n}, {block[1]})"]
        parts = {"The cube core": self._cube_statements(), "Each vector core": self._vector_statements()}
        return {
            **facts(self.operator, self.variant, self.interface, parts),
            "cores": self.soc.cube_cores,
            "tile": list(block),
            "grid": f"{' * '.join(grid)} blocks, up to {MAX_BLOCKS:,}",
            "buffers": self._budget(block)[1]
            + (self.code.buffers.table(self.epilogue_rows(block), block[1]) if self.code else []),
            "workspace_bytes": " * ".join(["4", *self.product.c.extents]) if self.code else 0,
        }

    @property
    def context(self) -> dict[str, Any]:
        ((m, n, k),) = self.blocks
        classes = {
            "aligned": (m, n, k),
            "one axis padded": (m, n, k - 3),
            "every axis padded": (m + 3, n + 5, k + 7),
            "many blocks": (3 * m, 2 * n, 4 * k),
        }
        cases = [(label, self.case(sizes)) for label, sizes in classes.items()]
        tunable = self.legal_blocks() if self.options.autotune else []
        automatic = list(PASS_KEYS) if self.code else [AUTO_SYNC, AUTO_COMBINE, MEMORY_PLANNING]
        return {
            **frame(self.variant, self.interface, self.soc, "BLOCKS[0]", cases),
            "code": self.code,
            "cube": self._cube_statements(),
            "vector": self._vector_statements(),
            "expert": self.expert,
            "transposed": self.transposed,
            "accumulator": self.sums.name,
            "blocks": self.blocks,
            "block_names": _AXES,
            "max_blocks": MAX_BLOCKS,
            "epilogue_rows": {block[:2]: self.epilogue_rows(block) for block in [*self.blocks, *tunable]},
            "tunable": tunable,
            "tuned_against": list(self.product.sizes),
            "passes": [] if self.expert else automatic,
            "workspace": self.product.c if self.code else None,
            "product": self.product,
            "batch": self.batch,
            "golden": self.golden(),
        }


class MatmulScript(CubeScript):
    def __init__(self, operator: Operator, variant: Variant, soc: Soc) -> None:
        """Raises UserError."""
        self.operator, self.variant = operator, variant
        keys, types = keys_of(operator), epilogue_dtypes(variant.dtypes)
        program = lower(keys.formula, types) if keys.formula else None
        self._check_types(program)
        interface = self._interface(soc)
        c = View(PRODUCT, "workspace", types[PRODUCT], "m", "n") if program else interface.writes["c"]
        turn_a, turn_b = (keys.matmul_flags.get(f"transpose_{name}", False) for name in "ab")
        product = Product(interface.reads["a"], interface.reads["b"], c, (turn_a, turn_b), ("m", "n", "k"))
        super().__init__(operator, variant, soc, interface, product, program)

    def _check_types(self, program: Program | None) -> None:
        a, b, c = (self.variant.dtypes[name].name for name in "abc")
        place = self.operator.document.locate("dtypes")
        if a != b or a not in CUBE_TYPES:
            raise UserError(
                f"the cube cannot multiply {a} by {b}",
                place,
                f"a and b share one of: {', '.join(CUBE_TYPES)}",
            )
        results = CUBE_TYPES[a].usual_results
        if not program and c not in results:
            remedy = f"make c {' or '.join(results)}, or convert it in an epilogue: `formula: c = {PRODUCT}`"
            raise UserError(f"a product of {a} cannot be stored as {c}", place, remedy)
        raise_errors(type_problems(self.operator, program) if program else ())

    def _interface(self, soc: Soc) -> Interface:
        interface = Interface(self.operator, soc)
        interface.rows = "m"
        for name in "mnk":
            interface.size(Extent.term(name), name)
        for tensor in self.operator.tensors:
            dims = [dim.text for dim in tensor.shape.dims] if tensor.shape else []
            rows, cols = ["1", "1", *dims][-2:]
            view = View(
                tensor.name,
                identifier(tensor.name),
                self.variant.dtypes[tensor.name],
                rows,
                None if cols == "1" else cols,
            )
            view.single = rows == "1"
            if tensor.optional:
                view.rows, view.default = f"{view.name}_rows", tensor.default
                count = (
                    f"0 if {view.name}_shape is None else {rows}",
                    f"args.{cpp_name(tensor.name)}.Present() ? {'args.m' if rows == 'm' else 1} : 0",
                )
                interface.sizes[view.rows] = Quantity(
                    view.rows, "int32", *count, f"rows of {tensor.name}, or 0 without it"
                )
            (interface.reads if tensor in self.operator.inputs else interface.writes)[tensor.name] = view
        return interface

    def case(self, sizes: tuple[int, ...]) -> dict[str, int]:
        named = dict(zip("mnk", sizes, strict=True))
        return {name: named[name] for name in self.operator.dimensions}

    def golden(self) -> list[str]:
        a, b = (f"{name}.double(){'.T' * flip}" for name, flip in zip("ab", self.transposed, strict=True))
        first = [f"{PRODUCT} = {a} @ {b}"]
        if self.program:
            return golden(self.program, self.interface, first)
        return [*first, f"return [{PRODUCT}.to(torch.{self.variant.dtypes['c'].name})]"]
