"""The kinds' own cases: one for each path through their kernels, and the sizes at which the path changes."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import Any

from opreg.backend import Subject

from .limits import TILE, WINDOW_BYTES

Spec = dict[str, Any]

_ROWS = ((3, 1), (300, 7), (3, 4097), (1, 200_000))
_SPECIAL = {"with": {"fill": "special"}}
_RANGE = {"with": {"fill": "range"}}
_DRAWN_VOLUME = 2**16


def cases(subject: Subject, purpose: str) -> Iterator[Spec]:
    """The cases of any of the kinds, less the attrs that this kind lacks."""
    kind = str(subject.operator.kind)
    family = _sorting if kind in ("sort", "topk") else _pooling if kind.endswith("pool2d") else _indexing
    known = {"shapes", "with", *(attr.name for attr in subject.operator.attrs)}
    for spec in family(subject, purpose):
        yield {key: value for key, value in spec.items() if key in known}


def _drawn_shape(rng: random.Random, rank: int) -> list[int]:
    """Extents that are uniform in their logarithm, so that extreme aspect ratios are common."""
    extents, room = [], float(_DRAWN_VOLUME)
    for _ in range(rank):
        extents.append(max(1, int(room ** rng.random())))
        room /= extents[-1]
    return rng.sample(extents, rank)


def _indexing(subject: Subject, purpose: str) -> Iterator[Spec]:
    kind = subject.operator.kind

    def case(shape: Sequence[int], dim: int, picks: int, spare: int = 0) -> Spec:
        """`spare` makes index that much shorter than the other tensors, where it may be."""
        index = [max(extent - spare, min(extent, 1)) for extent in shape]
        if shape:
            index[dim] = picks
        shapes = {"input": list(shape), "index": [picks] if kind == "index_select" else index}
        if kind == "scatter_add":
            shapes["src"] = [extent + spare for extent in index]
        return {"shapes": shapes, "dim": dim}

    if purpose == "smoke":
        yield case((5, 37), -1, 23)
    elif purpose == "perf":
        yield case((512, 2048), -1, 2048)
    elif purpose == "generated":
        rng = subject.random()
        while True:
            shape = _drawn_shape(rng, rng.randint(1, 4))
            dim = rng.randrange(len(shape))
            yield case(shape, dim, max(1, int((2 * shape[dim]) ** rng.random())), rng.choice((0, 0, 1)))
    else:
        window = WINDOW_BYTES // subject.variant.dtype.size
        yield from (case((rows, length), -1, min(length, 2 * TILE + 1)) for rows, length in _ROWS)
        yield from (case((2, length), 1, 150) for length in (window, window + 1))
        yield from (case((), 0, 1), case((0, 5), 1, 3), case((4, 5), 0, 0), case((3,), 0, 5 * TILE + 1))
        yield from (case((200_000,), 0, 7), case((40, 5, 3), 1, 9), case((2, 700, 19), 1, 130))
        yield from (case((5, TILE + 9), 0, 3), case((3, 4, 5, 6), -3, 7, 1), case((9, 300), 1, 500, 2))
        yield from ({**case((16, 131), -1, 140), **fill} for fill in (_RANGE, _SPECIAL))


def _sorting(subject: Subject, purpose: str) -> Iterator[Spec]:
    def case(shape: Sequence[int], dim: int, k: int, largest: bool = False) -> Spec:
        return {
            "shapes": {"input": list(shape)},
            "dim": dim,
            "k": k,
            "descending": largest,
            "largest": largest,
        }

    if purpose == "smoke":
        yield case((5, 137), -1, 9, True)
    elif purpose == "perf":
        yield case((512, 2048), -1, 64, True)
    elif purpose == "generated":
        rng = subject.random()
        while True:
            shape = _drawn_shape(rng, rng.randint(1, 4))
            dim = rng.randrange(len(shape))
            yield case(shape, dim, int((shape[dim] + 1) ** rng.random()), rng.random() < 0.5)
    else:
        yield from (case((rows, n), -1, min(n, 5 + n // 50), n % 2 == 0) for rows, n in _ROWS)
        yield from (case((3, n), 1, n, n % 2 == 1) for n in (32, 33, 129, TILE, TILE + 1))
        yield from (case((), 0, 1), case((0, 5), 1, 2), case((3, 0), 1, 0), case((3, 5), 0, 0))
        yield from (case((40, 5, 3), 1, 4), case((150, 70), 0, 1, True), case((2, 70, 3, 25), -3, 66))
        yield {**case((16, 131), -1, 100), **_RANGE}
        for largest in (False, True):
            yield from ({**case((4, n), -1, n - 3, largest), **_SPECIAL} for n in (131, 2 * TILE + 3))


def _pooling(subject: Subject, purpose: str) -> Iterator[Spec]:
    def case(shape: Sequence[int], kernel: Any, stride: Any = (), padding: Any = 0, **others: Any) -> Spec:
        return {
            "shapes": {"input": list(shape)},
            "kernel_size": kernel,
            "stride": stride,
            "padding": padding,
        } | others

    if purpose == "smoke":
        yield case((2, 3, 13, 17), 3, 2, 1)
    elif purpose == "perf":
        yield case((2, 40, 112, 112), 3, 2, 1)
    elif purpose == "generated":
        rng = subject.random()
        while True:
            shape = _drawn_shape(rng, rng.randint(3, 4))
            kernel = [max(1, int(min(extent + 1, 40) ** rng.random())) for extent in shape[-2:]]
            stride, padding = (
                [rng.randint(least, most + k // 2) for k in kernel] for least, most in ((1, 2), (0, 0))
            )
            flags = {name: rng.random() < 0.5 for name in ("ceil_mode", "count_include_pad")}
            yield case(shape, kernel, stride, padding, dilation=rng.choice((1, 1, 2)), **flags)
    else:
        yield from (case((1, min(rows, 3), length), (1, 3), (1, 2), (0, 1)) for rows, length in _ROWS)
        yield from (case((0, 3, 8, 8), 2), case((1, 1, 1), 1), case((1, 4097, 1), (5, 1), 3, (2, 0)))
        yield from (case((2, 90, 7, 7), 7), case((2, 3, 70, 70), 70), case((1, 2, 9000), (2, 4500), 1500))
        yield case((3, 45, 9, 11), 3, 2, 1, ceil_mode=True, count_include_pad=False)
        yield case((2, 6, 5), 3, 2, 1, ceil_mode=True)
        yield case((1, 2, 130, 150), (3, 2), 1, 1, dilation=(2, 3), divisor_override=5)
        yield case((1, 40, 1100), 5, (2, 3), 2, ceil_mode=True, count_include_pad=False)
        yield case((1, 150, 150), 3, 7, 1, dilation=70)
        yield from ({**case((2, 33, 131), 2), **fill} for fill in (_RANGE, _SPECIAL))
