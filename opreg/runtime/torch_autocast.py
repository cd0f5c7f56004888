"""The casts that make a call under torch.autocast fit a variant, where its mixture of float types fits none."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import torch

from .manifest import Manifest

_CASTABLE = (torch.float16, torch.bfloat16, torch.float32)


def autocast_types(
    manifest: Manifest, inputs: Mapping[str, Any], wanted: Mapping[str, Any], low: Any
) -> dict[str, Any]:
    """The new types of inputs, by name. `wanted` has the types asked of outputs, and `low` is autocast's.

    The cube prefers `low`. Elsewhere the inputs with the most axes decide, so a weight follows its activation.
    """
    operator = manifest.operator
    given = {name: tensor.dtype for name, tensor in inputs.items()} | dict(wanted)
    free = [name for name in inputs if given[name] in _CASTABLE and name not in operator.in_place]
    fitting = []
    for variant in sorted(manifest.variants, key=lambda each: each.order):
        types = {name: getattr(torch, variant.dtypes[name].numpy, None) for name in given}
        casts = {name: dtype for name, dtype in types.items() if dtype != given[name]}
        if not casts:
            return {}
        if all(name in free and dtype in (low, torch.float32) for name, dtype in casts.items()):
            fitting.append(casts)
    if not fitting:
        return {}
    most = max(inputs[name].dim() for name in free)
    leaders = [name for name in free if inputs[name].dim() == most]
    preferred = low if operator.cube else reduce(torch.promote_types, [given[name] for name in leaders])

    def distance(casts: Mapping[str, Any]) -> tuple[int, int]:
        return sum(casts.get(name, given[name]) != preferred for name in leaders), len(casts)

    return min(fitting, key=distance)
