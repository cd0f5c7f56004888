"""The tilings that `opreg tune` tries."""

from __future__ import annotations

import itertools
from typing import Any

from opreg.errors import UnsupportedError
from opreg.hardware import Soc
from opreg.model import Operator

from .assembly import assemble, with_tiles
from .budget import tiles_fit

_SIDES = (16, 32, 64, 128, 256, 512)
_LENGTHS = (1024, 512, 256, 128, 64, 32)


def tilings(operator: Operator, soc: Soc) -> list[dict[str, Any]]:
    """Each profile's components with every M and N that fit, and the longest K for them. The largest come first."""
    found = []
    for profile in operator.profiles:
        try:
            assemblies = [
                assemble(operator, v, soc)
                for v in operator.variants
                if v.profile == profile and v.allows(soc)
            ]
        except UnsupportedError:
            continue
        lengths = [(l1_k, l0_k) for l1_k in _LENGTHS for l0_k in _LENGTHS if l0_k <= l1_k]
        for m, n in itertools.product(_SIDES, repeat=2) if assemblies else ():
            fitting = (
                ks for ks in lengths if all(tiles_fit(with_tiles(each, m, n, *ks)) for each in assemblies)
            )
            if ks := next(fitting, None):
                keys = {**profile.options, "l1_tile": [m, n, ks[0]], "l0_tile": [m, n, ks[1]]}
                # What a tile reads for each product is 1/m + 1/n.
                found.append((1 / m + 1 / n, keys))
    return [keys for _, keys in sorted(found, key=lambda each: each[0])]
