"""Runs a fusion on its ranks, unless the host model would take too long over it."""

from __future__ import annotations

import math

from opreg.backend import Call, RankLauncher

# The host model multiplies some billions of pairs a second.
MAX_HOST_PRODUCTS = 2**36


class FusionLauncher(RankLauncher):
    def refusal(self, call: Call) -> str | None:
        if (refusal := super().refusal(call)) or not (call.checked and self.modelled):
            return refusal
        values = call.binding.values
        products = call.ranks * math.prod(call.binding.shapes["a"] or ()) * values["n"]
        if self.manifest.harness.options["fp4"]:
            products *= 2
        if self.manifest.operator.kind == "all_gather_matmul":
            products *= call.ranks
        size = f"m = {values['m']}, k = {values['k']} and n = {values['n']} on {call.ranks} ranks"
        limit = f"{products:,} multiplications, and the limit is {MAX_HOST_PRODUCTS:,}"
        return f"too large for the host: {size} take {limit}" if products > MAX_HOST_PRODUCTS else None
