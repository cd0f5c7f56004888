"""The generated cases. They come by rank count, since each count has processes of its own."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from opreg.backend import Subject

from .kinds import KINDS, WINDOW_PREFIX

TILE_COUNTS = (1, 2, 4, 8, 16, 32)

_SIGNED: dict[str, list[float]] = {
    "a": [-8, 8],
    "b": [-8, 8],
    "scale_a": [0.125, 8],
    "scale_b": [0.125, 8],
    "bias": [-512, 512],
}
_BYTES: dict[str, list[float]] = {"a": [0, 255], "b": [0, 255]}
# Filling a larger window would take long, and show nothing more.
_MOST_FILLED_BYTES = 4 * 2**20


class Size(NamedTuple):
    """`rows` go from one rank to each other, and `n` and `k` are those of one product."""

    name: str
    rows: int
    n: int
    k: int
    head_m_size: int = 0
    tile_count: int = 0
    buffer_count: int = 0
    local_matmul: int = 0
    signed: bool = False


_STANDARD = (
    Size("default", 48, 64, 256),
    Size("one_tile", 32, 64, 128, tile_count=1),
    Size("several_tiles", 64, 48, 256, head_m_size=16),
    Size("tail", 77, 50, 384, head_m_size=32, buffer_count=2),
    Size("blocks_across_ranks", 96, 40, 128, signed=True),
    Size("one_slot", 24, 16, 128, head_m_size=8, buffer_count=1),
    Size("more_tiles_than_flags", 17, 16, 128, head_m_size=1),
    Size("tiny", 1, 1, 128),
    Size("half_scale_pair", 5, 17, 96),
    Size("tall", 530, 3, 128),
    Size("wide", 2, 2100, 128),
    Size("deep", 3, 20, 4224),
    Size("own_rows_first", 45, 40, 128, head_m_size=16, buffer_count=2, local_matmul=1),
    Size("own_rows_first_in_tile", 45, 40, 128, head_m_size=16, buffer_count=2, local_matmul=2),
    Size("signed", 37, 70, 256, tile_count=3, signed=True),
    Size("signed_own_rows_first", 19, 33, 128, tile_count=2, local_matmul=1, signed=True),
)
# More blocks than cores. One rank count is enough for that.
_LARGE = Size("large", 300, 5000, 128, tile_count=1, signed=True)


def cases(subject: Subject, purpose: str) -> Iterator[dict[str, Any]]:
    counts = subject.operator.ranks
    if purpose == "generated":
        yield from _drawn(subject, counts)
        return
    for ranks in counts:
        if purpose == "smoke":
            sizes = [Size("smoke", 24, 32, 128)]
        elif purpose == "perf":
            sizes = [Size(f"tiles:{count}", 512, 256, 512, tile_count=count) for count in TILE_COUNTS]
        else:
            sizes = [*_STANDARD, *[_LARGE] * (ranks == min(counts)), *_full_window(subject, ranks)]
        yield from filter(None, (_spec(subject, size, ranks) for size in sizes))


def _drawn(subject: Subject, counts: tuple[int, ...]) -> Iterator[dict[str, Any]]:
    random = subject.random()
    for number in itertools.count():
        rows, n, k = random.randint(1, 150), random.randint(1, 300), 128 * random.randint(1, 4)
        tiling = random.randint(0, rows), random.randint(0, 8), random.randint(0, 4), random.randint(0, 2)
        size = Size(f"generated_{number}", rows, n, k, *tiling, signed=random.random() < 0.5)
        if spec := _spec(subject, size, counts[number // 8 % len(counts)]):
            yield spec


def _full_window(subject: Subject, ranks: int) -> Iterator[Size]:
    """Two tiles, each with the most rows that the window holds."""
    room = subject.manifest.facts[subject.variant.name]["window_bytes"] - WINDOW_PREFIX
    if room < _MOST_FILLED_BYTES:
        compute_first = KINDS[str(subject.operator.kind)].compute_first
        n, k = (512, 128) if compute_first else (8, 2048 if subject.manifest.harness.options["fp4"] else 1024)
        scales = k // 32 if not compute_first and "scale_a" in subject.variant.dtypes else 0
        head = room // ranks // (1024 + scales)
        yield Size("full_window", 2 * head, n, k, head_m_size=head)


def _spec(subject: Subject, size: Size, ranks: int) -> dict[str, Any] | None:
    """None for a size that the kind has no use for."""
    kind = KINDS[str(subject.operator.kind)]
    if (kind.splits_k and size.k % 128) or (kind.compute_first and size.local_matmul):
        return None
    attrs = {attr.name: getattr(size, attr.name) for attr in subject.operator.attrs}
    signed = _SIGNED | _BYTES if subject.manifest.harness.options["fp4"] else _SIGNED
    return {
        "name": f"{size.name},ranks:{ranks}",
        "ranks": ranks,
        "m": size.rows * (ranks if kind.reduces else 1),
        "n": size.n * (ranks if kind.splits_n else 1),
        "k": size.k * (ranks if kind.splits_k else 1),
        **{name: value for name, value in attrs.items() if value},
        # Sums that cancel are judged by the size of their terms.
        **({"with": {"domain": signed, "tolerance": "default"}} if size.signed else {}),
    }
