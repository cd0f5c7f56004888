"""The attention kinds' own cases: one for each path through the kernels, and the sizes at which the path changes."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Any

from opreg.backend import Subject

from .signatures import head_sizes, signature_of

Spec = dict[str, Any]

# Scores then lie tens apart, so that a later peak all but erases what came before.
_PEAKED = {"domain": {"query": [-24, 24]}}
# For a dimension that only a further input has. Some cases index past it.
_FREE_EXTENT = 150
_INT32 = [-(2**31), 2**31 - 1]


def cases(subject: Subject, purpose: str) -> Iterator[Spec]:
    for spec in _own_cases(subject, purpose):
        yield {name: _FREE_EXTENT for name in subject.operator.dimensions if name not in spec} | spec


def _own_cases(subject: Subject, purpose: str) -> Iterator[Spec]:
    paged = signature_of(subject.operator).paged
    if purpose == "generated":
        rng, sizes = subject.random(), list(head_sizes(subject.operator.document).values())
        while True:
            yield {**(_drawn_paged if paged else _drawn_dense)(rng), "d": rng.choice(sizes)}
    rows, keys, d = subject.facts["tile"]
    for spec in (_paged if paged else _dense)(purpose, rows, keys, subject.facts["cores"]):
        yield {**spec, "d": d}


def _up_to(rng: random.Random, most: int) -> int:
    """Uniform in its logarithm, so that extreme aspect ratios are common."""
    return int((most + 1) ** rng.random())


def _dense_case(batch: int, heads: int, kv_heads: int, q_len: int, kv_len: int) -> Spec:
    return {"batch": batch, "heads": heads, "kv_heads": kv_heads, "q_len": q_len, "kv_len": kv_len}


def _drawn_dense(rng: random.Random) -> Spec:
    kv_heads = _up_to(rng, 3)
    return _dense_case(
        _up_to(rng, 3), kv_heads * _up_to(rng, 5), kv_heads, _up_to(rng, 300), _up_to(rng, 1500)
    )


def _dense(purpose: str, rows: int, keys: int, cores: int) -> Iterator[Spec]:
    case = _dense_case
    if purpose == "smoke":
        yield case(1, 4, 2, 17, keys + 33)
    elif purpose == "perf":
        yield case(1, 4, 2, 1024, 1024)
    elif purpose == "standard":
        yield from (case(1, 1, 1, 1, 1), case(2, 6, 2, 17, 17), case(1, 1, 1, rows, keys))
        yield from (case(0, 2, 1, 3, 3), case(1, 2, 1, 0, 3), case(1, 2, 1, 3, 0))
        # Tails of both tiles, and then more queries than keys, which leaves causal rows and a tile with none.
        yield from (case(1, 2, 1, rows + 1, keys + 1), case(1, 1, 1, 2 * rows + 5, 65))
        # Heads that share a tile, with one left over.
        yield case(1, 5, 1, rows // 2 - 1, 70)
        # Keys that are split across cores; then three tasks for each core, and three steps in each task.
        yield from (case(1, 3, 1, 1, 4099), {**case(1, 2, 2, 19, 5 * keys + 3), "with": _PEAKED})
        yield case(2 * cores + 3, 2, 1, 2, 7)
        yield {**case(1, cores + 1, cores + 1, 3, 2 * keys + 9), "with": _PEAKED}
        yield {**case(1, 2, 1, 33, 130), "scale": -0.3}


def _paged_case(batch: int, heads: int, kv_heads: int, block_size: int, max_blocks: int, blocks: int) -> Spec:
    sizes = {"batch": batch, "heads": heads, "kv_heads": kv_heads}
    return {**sizes, "block_size": block_size, "max_blocks": max_blocks, "blocks": blocks}


def _drawn_paged(rng: random.Random) -> Spec:
    kv_heads, block_size = _up_to(rng, 4), _up_to(rng, 400)
    max_blocks, blocks = (_up_to(rng, 1500 // block_size) for _ in range(2))
    return _paged_case(_up_to(rng, 12), kv_heads * _up_to(rng, 20), kv_heads, block_size, max_blocks, blocks)


def _paged(purpose: str, rows: int, keys: int, cores: int) -> Iterator[Spec]:
    case = _paged_case

    def of_length(length: int, spec: Spec, **domains: list[int]) -> Spec:
        return {**spec, "with": {"domain": {"seq_lens": [length, length], **domains}}}

    if purpose == "smoke":
        yield case(3, 6, 2, 16, 20, 40)
    elif purpose == "perf":
        yield of_length(2048, case(8, 8, 2, 128, 16, 128))
    elif purpose == "standard":
        yield from (
            of_length(length, case(1, 3, 1, 16, -(-length // 16), 9)) for length in (1, 17, 512, 4099)
        )
        yield from (
            case(0, 2, 1, 4, 2, 3),
            case(2, 2, 1, 4, 0, 3),
            case(2, 2, 1, 0, 2, 3),
            case(2, 2, 1, 4, 2, 0),
        )
        # Blocks of one key, blocks that straddle steps, and blocks longer than a step.
        yield from (case(3, 2, 2, 1, 40, 3), case(4, 4, 2, 100, 7, 2), case(3, 1, 1, keys + 44, 3, 4))
        # More query heads than a tile holds; then three tasks for each core.
        yield from (case(2, 2 * rows + 3, 1, 16, 3, 5), case(2 * cores + 3, 2, 1, 8, 3, 30))
        yield of_length(2 * keys + 9, case(cores + 1, 2, 1, 128, 5, 8), **_PEAKED["domain"])
        yield {**case(3, 4, 2, 16, 5, 9), "scale": -0.3}
        for name, table, lengths in (("some_bad", [-2, 7], [-50, 900]), ("wild", _INT32, _INT32)):
            bad = {"domain": {"block_table": table, "seq_lens": lengths}}
            yield {"name": f"{name}_indices", **case(9, 2, 1, 16, 40, 6), "with": bad}
