"""One entry of `matmuls`, settled for a variant and a SoC: every default is filled in here."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from opreg.backend import Budget
from opreg.document import KeyPath
from opreg.errors import UserError
from opreg.hardware import DType, Soc, find_dtype, suggest_dtype, sums_type
from opreg.model import Operator, Variant

from .entries import Entry, Triple, keys_of

FRACTAL = 16  # rows of the cube's smallest block
C0_BYTES = 32  # and its width
ACCUMULATOR_BYTES = 4
BIAS_TABLE = "the bias table"  # as messages name it
MAX_ROW = 65_535  # elements between the rows of one copy into L1, before the 950

_MAX_DEFAULT_STEP = 4


class Share(NamedTuple):
    """An operand's part of L1, in base blocks: `depth` in all, loaded in groups of `step` x `step_k`."""

    step: int
    step_k: int
    depth: int


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    return ceil_div(a, b) * b


@dataclass(frozen=True)
class Matmul:
    """`entry` is the user's, with its values for this SoC in place."""

    entry: Entry
    types: Mapping[str, DType]
    soc: Soc
    base: Triple = Triple(FRACTAL, FRACTAL, C0_BYTES)  # noqa: RUF009
    a1: Share = Share(1, 1, 1)  # noqa: RUF009
    b1: Share = Share(1, 1, 1)  # noqa: RUF009

    def place(self, *keys: str) -> KeyPath:
        """The path of the first of these keys that the user wrote, else of the whole entry."""
        places = self.entry.places
        return next((places[key] for key in keys if key in places), self.entry.path)

    def transposed(self, role: str) -> bool:
        return {"a": self.entry.transpose_a, "b": self.entry.transpose_b}.get(role, False)

    def format(self, role: str) -> str:
        return self.entry.formats.get(role, "ND").upper()

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def mode(self) -> str:
        return self.entry.mode

    @property
    def object(self) -> str:
        return self.entry.object

    @property
    def static(self) -> bool:
        return self.entry.tiling == "static"

    @property
    def shared(self) -> str | None:
        return self.entry.shared if self.mode == "ibshare" else None

    @property
    def single_core(self) -> Triple:
        return self.entry.single_core

    @property
    def typical(self) -> Triple:
        return self.entry.typical or self.single_core

    @property
    def blocks(self) -> Triple:
        """How many base blocks cover the bounds."""
        return Triple(*map(ceil_div, self.single_core, self.base))

    @property
    def alignment(self) -> Triple:
        """What the base sizes are multiples of. K counts C0 units where both operands' rows run along it."""
        along_k = self.entry.transpose_b and not self.entry.transpose_a
        return Triple(FRACTAL, FRACTAL, C0_BYTES // self.types["a"].size if along_k else FRACTAL)

    @property
    def largest_base(self) -> Triple:
        """A base above the typical shape makes every block a tail."""
        if not self.entry.typical:
            return Triple(*map(round_up, self.single_core, self.alignment))
        return Triple(
            *(max(unit, size // unit * unit) for size, unit in zip(self.typical, self.alignment, strict=True))
        )

    def block(self, role: str) -> tuple[int, int]:
        """The M or N, and the K, that one base block of a or b occupies. One-byte types pad to 32."""
        outer, k = self.base["ab".index(role)], self.base.k
        if self.types[role].size > 1:
            return outer, k
        turned = self.transposed(role) == (role == "a")
        return round_up(outer, C0_BYTES) if turned else outer, round_up(k, C0_BYTES)

    def block_bytes(self, role: str) -> int:
        if role == "c":
            return self.base.m * self.base.n * ACCUMULATOR_BYTES
        outer, k = self.block(role)
        return self.types[role].nbytes(outer * k)

    def l0_buffers(self, role: str) -> int:
        entry = self.entry
        if given := {"a": entry.db_l0a, "b": entry.db_l0b, "c": entry.db_l0c}[role]:
            return given
        return 2 if 2 * self.block_bytes(role) <= self.soc.memories[f"L0{role.upper()}"] else 1

    @property
    def bias_bytes(self) -> int:
        return self.types["bias"].nbytes(self.base.n) if self.entry.bias else 0

    @property
    def base_budget(self) -> Budget:
        """What the base block takes of L0 and of the bias table."""
        budget = Budget({**self.soc.memories, BIAS_TABLE: self.soc.bias_bytes})
        for role, axis in (("a", "M"), ("b", "N")):
            outer, k = self.block(role)
            buffers = (self.l0_buffers(role), "buffer")
            budget.add(f"L0{role.upper()}", (outer, axis), (k, "K"), self.types[role], buffers)
        m, n, accumulator = (self.base.m, "M"), (self.base.n, "N"), (ACCUMULATOR_BYTES, "byte")
        budget.add("L0C", m, n, accumulator, (self.l0_buffers("c"), "buffer"))
        if self.entry.bias:  # it is widened to the accumulator's type on its way into the table
            budget.add(BIAS_TABLE, n, accumulator)
        return budget

    @property
    def l1_budget(self) -> Budget:
        budget = Budget(self.soc.memories)
        budget.add("L1", (self.a1.depth, "depth_a1"), (self.block_bytes("a"), ""))
        budget.add("L1", (self.b1.depth, "depth_b1"), (self.block_bytes("b"), ""))
        budget.add("L1", (self.bias_bytes, "bias"))
        return budget

    @property
    def fields(self) -> dict[str, int]:
        """The fields of the tiling that opreg sets, by CANN's names. Every release since 8.5 has them."""
        a1, b1 = self.a1, self.b1
        steps = {"stepM": a1.step, "stepN": b1.step, "stepKa": a1.step_k, "stepKb": b1.step_k}
        buffers = {f"dbL0{role.upper()}": self.l0_buffers(role) for role in "abc"}
        return {"depthA1": a1.depth, "depthB1": b1.depth, **steps, **buffers}

    @property
    def row_by_row(self) -> bool:
        """Whether to visit C's blocks along N first, which reuses A. It pays where A's K stays in L1."""
        holds_a, holds_b = (loops == 1 for loops in self.k_loops)
        if holds_a != holds_b:
            return holds_a
        groups = ceil_div(self.blocks.m, self.a1.step), ceil_div(self.blocks.n, self.b1.step)
        m, n, _ = self.single_core
        return holds_a and m + n * groups[0] < n + m * groups[1]

    @property
    def k_loops(self) -> tuple[int, int]:
        """How many loads into L1 cover K, for a and for b."""
        return ceil_div(self.blocks.k, self.a1.step_k), ceil_div(self.blocks.k, self.b1.step_k)

    @property
    def k_loops_nest(self) -> bool:
        return self.mode not in ("mdl", "specialmdl") or max(self.k_loops) % min(self.k_loops) == 0


def matmuls(operator: Operator, variant: Variant, soc: Soc) -> list[Matmul]:
    """The variant's configurations. Raises UserError for a type that does not exist."""
    entries = keys_of(operator).profiles.get(variant.profile.name, ())
    return [_settle(operator, variant, soc, entry.on(soc)) for entry in entries]


def _settle(operator: Operator, variant: Variant, soc: Soc, entry: Entry) -> Matmul:
    if operator.kind and entry.long_rows is None:
        # m and n have no bound there, and each is a row's length in one of the layouts.
        turned = entry.transpose_a or not entry.transpose_b
        entry = entry._replace(long_rows=turned or entry.single_core.k > MAX_ROW)
    types = _types(operator, variant, entry)
    if operator.kind and operator.formula is not None:
        # The cube only sums. Its epilogue adds any bias, and gives c its type.
        entry = entry._replace(bias=False)
        types["c"] = types["bias"] = sums_type(types["a"])
    return settled(entry, types, soc)


def settled(entry: Entry, types: Mapping[str, DType], soc: Soc) -> Matmul:
    """With a base block and shares of L1, where the entry leaves them open."""
    matmul = Matmul(entry, types, soc)
    return _with_shares(replace(matmul, base=entry.base or default_base(matmul)))


def _types(operator: Operator, variant: Variant, entry: Entry) -> dict[str, DType]:
    types = dict(variant.dtypes) if operator.kind else {}
    for role, name in {} if operator.kind else entry.types.items():
        if not (dtype := variant.dtypes.get(name) or find_dtype(name)):
            location = operator.document.locate(*entry.path, "types", role)
            raise UserError(
                f'"{name}" is neither a tensor nor a dtype',
                location,
                suggest_dtype(name, variant.dtypes),
            )
        types[role] = dtype
    a = types.get("a", variant.dtype)
    return {"a": a, "b": a, "c": a if a.kind == "float" else sums_type(a), "bias": sums_type(a)} | types


def default_base(matmul: Matmul) -> Triple:
    """CANN's recommended block for the SoC, cut down to the typical shape and to the buffers asked for."""
    n = 256
    m = matmul.soc.l0c_bytes // (n * ACCUMULATOR_BYTES * matmul.entry.db_l0c)
    recommended = Triple(min(m, 256), n, 128 // matmul.types["a"].size)
    return Triple(*map(min, recommended, matmul.largest_base))


def _with_shares(matmul: Matmul) -> Matmul:
    """The deepest double-buffered loads that fit beside the user's values, or else the smallest."""
    pairs = itertools.product(_shares(matmul, "a", "m"), _shares(matmul, "b", "n"))
    options = [replace(matmul, a1=a1, b1=b1) for a1, b1 in pairs]
    legal = [each for each in options if each.k_loops_nest and each.l1_budget.fits]

    def merit(each: Matmul) -> tuple[int, ...]:
        # The cube need not wait for an operand that is double-buffered, or loaded only once.
        unhindered = sum(
            share.depth > share.step * share.step_k
            or (share.step >= blocks and share.step_k >= each.blocks.k)
            for share, blocks in ((each.a1, each.blocks.m), (each.b1, each.blocks.n))
        )
        nested = max(each.a1.step_k, each.b1.step_k) % min(each.a1.step_k, each.b1.step_k) == 0
        return nested, unhindered, min(each.a1.step_k, each.b1.step_k), each.a1.step_k + each.b1.step_k

    return max(legal, key=merit) if legal else min(options, key=lambda each: each.l1_budget.used["L1"])


def _shares(matmul: Matmul, role: str, axis: str) -> list[Share]:
    entry, blocks, blocks_k = matmul.entry, getattr(matmul.blocks, axis), matmul.blocks.k
    if role == "a":
        step, given_k, depth = entry.step_m, entry.step_ka, entry.depth_a1
    else:
        step, given_k, depth = entry.step_n, entry.step_kb, entry.depth_b1
    step = step or (blocks if matmul.shared == role else 1)
    if given_k:
        steps_k = [given_k]
    elif depth:
        steps_k = [depth // (step * copies) for copies in (2, 1) if depth % (step * copies) == 0] or [1]
        steps_k = [each for each in steps_k if each >= blocks_k] or steps_k if step > 1 else steps_k
    elif step > 1 or matmul.shared == role:
        steps_k = [blocks_k]
    else:
        steps_k = list(range(1, min(blocks_k, _MAX_DEFAULT_STEP) + 1))
    shares = []
    for step_k in steps_k:
        resident = step >= blocks and step_k >= blocks_k  # then nothing is loaded while it is in use
        depths = [depth] if depth else [step * step_k * copies for copies in (1, 2)[: 1 if resident else 2]]
        shares += [Share(step, step_k, each) for each in depths]
    return shares
