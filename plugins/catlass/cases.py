"""Shapes for `kind: batched_matmul`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from opreg.backend import Subject, matmul_cases

_BATCHES = (3, 1, 23, 2, 5)
_MOST_PRODUCTS = 2**26  # in a case that has more than one matrix


def batched(subject: Subject, purpose: str) -> Iterator[dict[str, Any]]:
    """Those of a plain product, each for several matrices. The standard ones also have an empty batch."""
    for spec, batch in zip(matmul_cases(subject, purpose), itertools.cycle(_BATCHES)):
        most = _MOST_PRODUCTS // (max(spec["m"], 16) * max(spec["n"], 16) * max(spec["k"], 16))
        yield {**spec, "batch": max(1, min(batch, most))}
    if purpose == "standard":
        yield from ({**spec, "batch": 0} for spec in matmul_cases(subject, "smoke"))
