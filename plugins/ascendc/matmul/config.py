"""One entry of `matmuls`, settled for a variant and a SoC: every default is filled in here."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from opreg.document import KeyPath
from opreg.errors import UserError
from opreg.hardware import DTYPES, DType, Soc, find_dtype, suggest_dtype
from opreg.model import Operator, Variant

FRACTAL = 16  # rows of the cube's smallest block
C0_BYTES = 32  # and its width
ACCUMULATOR_BYTES = 4
MAX_ROW = 65_535  # elements between the rows of one copy into L1, before the 950

_MAX_DEFAULT_STEP = 4


class Triple(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"[{self.m}, {self.n}, {self.k}]"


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
    """`keys` are the user's, with those for this SoC laid over them; `places` says where each was written."""

    name: str
    path: KeyPath
    keys: Mapping[str, Any]
    places: Mapping[str, KeyPath]
    types: Mapping[str, DType]
    soc: Soc
    base: Triple = Triple(FRACTAL, FRACTAL, C0_BYTES)  # noqa: RUF009
    a1: Share = Share(1, 1, 1)  # noqa: RUF009
    b1: Share = Share(1, 1, 1)  # noqa: RUF009

    def place(self, *keys: str) -> KeyPath:
        """The path of the first of these keys that the user wrote, else of the whole entry."""
        return next((self.places[key] for key in keys if key in self.places), self.path)

    def flag(self, key: str) -> bool:
        return bool(self.keys.get(key))

    def format(self, role: str) -> str:
        return str(self.keys.get("formats", {}).get(role, "ND")).upper()

    @property
    def mode(self) -> str:
        return str(self.keys.get("mode", "mdl"))

    @property
    def object(self) -> str:
        return str(self.keys.get("object", "Matmul"))

    @property
    def static(self) -> bool:
        return self.keys.get("tiling") != "runtime"

    @property
    def shared(self) -> str | None:
        return self.keys.get("shared", "b") if self.mode == "ibshare" else None

    @property
    def single_core(self) -> Triple:
        return Triple(*map(int, self.keys["single_core"]))

    @property
    def typical(self) -> Triple:
        return Triple(*map(int, self.keys.get("typical", self.single_core)))

    @property
    def blocks(self) -> Triple:
        """How many base blocks cover the bounds."""
        return Triple(*map(ceil_div, self.single_core, self.base))

    @property
    def alignment(self) -> Triple:
        """What the base sizes are multiples of. K counts C0 units where both operands' rows run along it."""
        along_k = self.flag("transpose_b") and not self.flag("transpose_a")
        return Triple(FRACTAL, FRACTAL, C0_BYTES // self.types["a"].size if along_k else FRACTAL)

    @property
    def largest_base(self) -> Triple:
        """A base above the typical shape makes every block a tail."""
        if "typical" not in self.keys:
            return Triple(*map(round_up, self.single_core, self.alignment))
        return Triple(
            *(max(unit, size // unit * unit) for size, unit in zip(self.typical, self.alignment, strict=True))
        )

    def block(self, role: str) -> tuple[int, int]:
        """The M or N, and the K, that one base block of a or b occupies. One-byte types pad to 32."""
        outer, k = self.base["ab".index(role)], self.base.k
        if self.types[role].size > 1:
            return outer, k
        turned = self.flag(f"transpose_{role}") == (role == "a")
        return round_up(outer, C0_BYTES) if turned else outer, round_up(k, C0_BYTES)

    def block_bytes(self, role: str) -> int:
        if role == "c":
            return self.base.m * self.base.n * ACCUMULATOR_BYTES
        outer, k = self.block(role)
        return outer * k * self.types[role].size

    def l0_bytes(self, role: str) -> int:
        return int(getattr(self.soc, f"l0{role}_bytes"))

    def l0_buffers(self, role: str) -> int:
        double = role != "c" and 2 * self.block_bytes(role) <= self.l0_bytes(role)
        return int(self.keys.get(f"db_l0{role}", 1 + double))

    @property
    def bias_bytes(self) -> int:
        return self.base.n * self.types["bias"].size if self.flag("bias") else 0

    @property
    def l1_bytes(self) -> int:
        return self.a1.depth * self.block_bytes("a") + self.b1.depth * self.block_bytes("b") + self.bias_bytes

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
    entries = variant.profile.options.get("matmuls", {})
    path = ("profiles", variant.profile.name, "matmuls")
    return [_settle(operator, variant, soc, (*path, name), entry) for name, entry in entries.items()]


def _settle(
    operator: Operator, variant: Variant, soc: Soc, path: KeyPath, entry: Mapping[str, Any]
) -> Matmul:
    keys = dict(entry)
    places: dict[str, KeyPath] = {key: (*path, key) for key in entry}
    for pattern in sorted(filter(soc.matches, entry.get("soc", {})), key=len):  # the most exact name wins
        keys |= entry["soc"][pattern]
        places |= {key: (*path, "soc", pattern, key) for key in entry["soc"][pattern]}
    if operator.kind:  # m and n have no bound there, and each is a row's length in one of the layouts
        turned = keys.get("transpose_a") or not keys.get("transpose_b")
        keys.setdefault("long_rows", bool(turned or keys["single_core"][2] > MAX_ROW))
    matmul = Matmul(str(path[-1]), path, keys, places, _types(operator, variant, path, entry), soc)
    return _with_shares(replace(matmul, base=Triple(*map(int, keys.get("base") or default_base(matmul)))))


def _types(operator: Operator, variant: Variant, path: KeyPath, entry: Mapping[str, Any]) -> dict[str, DType]:
    types = dict(variant.dtypes) if operator.kind else {}
    for role, name in {} if operator.kind else entry.get("types", {}).items():
        if not (dtype := variant.dtypes.get(name) or find_dtype(name)):
            location = operator.document.locate(*path, "types", role)
            raise UserError(
                f'"{name}" is neither a tensor nor a dtype',
                location,
                suggest_dtype(name, variant.dtypes),
            )
        types[role] = dtype
    a = types.get("a", variant.dtype)
    accumulator = DTYPES["float32" if a.kind == "float" else "int32"]
    return {"a": a, "b": a, "c": a if a.kind == "float" else accumulator, "bias": accumulator} | types


def default_base(matmul: Matmul) -> Triple:
    """CANN's recommended block for the SoC, cut down to the typical shape and to the buffers asked for."""
    n = 256
    m = matmul.soc.l0c_bytes // (n * ACCUMULATOR_BYTES * int(matmul.keys.get("db_l0c", 1)))
    recommended = Triple(min(m, 256), n, 128 // matmul.types["a"].size)
    return Triple(*map(min, recommended, matmul.largest_base))


def _with_shares(matmul: Matmul) -> Matmul:
    """The deepest double-buffered loads that fit beside the user's values, or else the smallest."""
    pairs = itertools.product(_shares(matmul, "a", "m"), _shares(matmul, "b", "n"))
    options = [replace(matmul, a1=a1, b1=b1) for a1, b1 in pairs]
    legal = [each for each in options if each.l1_bytes <= matmul.soc.l1_bytes and each.k_loops_nest]

    def merit(each: Matmul) -> tuple[int, ...]:
        # The cube need not wait for an operand that is double-buffered, or loaded only once.
        unhindered = sum(
            share.depth > share.step * share.step_k
            or (share.step >= blocks and share.step_k >= each.blocks.k)
            for share, blocks in ((each.a1, each.blocks.m), (each.b1, each.blocks.n))
        )
        nested = max(each.a1.step_k, each.b1.step_k) % min(each.a1.step_k, each.b1.step_k) == 0
        return nested, unhindered, min(each.a1.step_k, each.b1.step_k), each.a1.step_k + each.b1.step_k

    return max(legal, key=merit) if legal else min(options, key=lambda each: each.l1_bytes)


def _shares(matmul: Matmul, role: str, axis: str) -> list[Share]:
    keys, blocks, blocks_k = matmul.keys, getattr(matmul.blocks, axis), matmul.blocks.k
    step = int(keys.get(f"step_{axis}", blocks if matmul.shared == role else 1))
    depth = int(keys.get(f"depth_{role}1", 0))
    if f"step_k{role}" in keys:
        steps_k = [int(keys[f"step_k{role}"])]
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
