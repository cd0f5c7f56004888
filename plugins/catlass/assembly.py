"""One variant's choice of components and sizes, with every default filled in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from opreg.expressions import Expression
from opreg.hardware import DType, Soc
from opreg.model import Operator, Variant

from .families import Family, choose, keys_of
from .profiles import CatlassKeys, Component, ProfileKeys, Tile
from .records import Arch, Epilogue, Kernel, Policy, catalogue

parse = cache(Expression.parse)


@dataclass(frozen=True)
class Assembly:
    operator: Operator
    variant: Variant
    soc: Soc
    keys: CatlassKeys
    profile: ProfileKeys
    family: Family
    policy: Policy
    parameters: Mapping[str, int | bool]  # the policy's template arguments
    l1: Tile
    l0: Tile

    @property
    def arch(self) -> Arch:
        return catalogue().architectures[self.soc.architecture.name]

    @property
    def kernel(self) -> Kernel:
        return self.family.kernel

    @property
    def tensors(self) -> dict[str, str]:
        """The name of each tensor, by what the kernel's record calls it. What is dequantised is d."""
        roles = {name: role for role, name in self.family.names.items()}
        if self.epilogue:
            roles["c"] = "d"
        return {roles.get(name, name): name for name in self.variant.dtypes}

    @property
    def dtypes(self) -> dict[str, DType]:
        return {role: self.variant.dtypes[name] for role, name in self.tensors.items()}

    @property
    def epilogue(self) -> Epilogue | None:
        return catalogue().epilogues[self.kernel.epilogue] if self.kernel.epilogue else None

    @property
    def formula_values(self) -> Mapping[str, str]:
        return self.kernel.formulas[self.family.formula]

    @property
    def parts(self) -> list[str]:
        """opreg's own components."""
        extra = self.formula_values.get("part")
        return [*self.kernel.parts, extra] if extra else list(self.kernel.parts)

    @property
    def own(self) -> Mapping[str, Component]:
        """The user's components, by slot."""
        return self.profile.components

    @property
    def values(self) -> dict[str, Any]:
        """What the rules of components.yaml read."""
        sizes = {name: dtype.size for name, dtype in self.dtypes.items()}
        rows, columns = self.profile.epilogue_tile
        return {
            **self.policy.fixed,
            **self.parameters,
            **self.kernel.options,
            **self.profile.options,
            **sizes,
            "float16": self.variant.dtype.name == "float16",
            **{
                f"{level}_{axis}": size
                for level in ("l1", "l0")
                for axis, size in getattr(self, level)._asdict().items()
            },
            "transpose_a": self.keys.transpose_a,
            "transpose_b": self.keys.transpose_b,
            "aligned_tiles": self.arch.aligned_tiles,
            "half_l1": self.soc.l1_bytes // 2,
            "half_m": self.l1.m // 2,
            "accumulator": 4,
            "rows": rows,
            "columns": columns,
            "rows_and_columns": rows + columns,
            "ub_stages": self.profile.ub_stages,
            "staged_element": 4 + sizes.get("d", 0),
            "two_floats": 8,
            "block": 32,
            "widened_scale": 0 if sizes.get("scale") == 4 else 4,
        }

    @property
    def multiples(self) -> Tile:
        """What each size of a tile must be a multiple of."""
        values = self.values
        return Tile(*(parse(self.policy.multiples[axis]).evaluate(values) for axis in "mnk"))

    @property
    def longest_k(self) -> int | None:
        return int(parse(self.policy.longest_k).evaluate(self.values)) if self.policy.longest_k else None

    @property
    def limits(self) -> list[str]:
        """The kernel's conditions on a call, with the tiles' sizes written out."""
        values = self.values
        return [
            re.sub(r"\bl1_[mnk]\b", lambda name: str(values[name[0]]), each) for each in self.kernel.limits
        ]

    @property
    def broken_conditions(self) -> list[Mapping[str, str]]:
        values = self.values
        return [rule for rule in self.policy.conditions if not parse(rule["holds"]).evaluate(values)]


def assemble(operator: Operator, variant: Variant, soc: Soc) -> Assembly:
    """Raises UserError if no family is what the profile names, and UnsupportedError if none is for the SoC."""
    keys = keys_of(operator)
    profile = keys.profiles[variant.profile.name]
    family, policy = choose(operator, variant.profile.name, soc)
    given = dict(profile.dispatch.arguments if profile.dispatch else {})
    given |= {key: value for key, value in profile.parameters.items() if key in policy.parameters}
    parameters = {**policy.parameters, **given}
    if "unit_flag" in parameters.keys() - given and (
        variant.dtype.size == 1 or parameters.get("l0c_stages", 1) > 1
    ):
        parameters["unit_flag"] = False
    # The samples' tiles hold 512 bytes of K in L1, and 128 in L0.
    size = variant.dtype.size
    usual_l1, usual_l0 = policy.tiles or ([128, 256, 512 // size], [128, 256, 128 // size])
    m, n, _ = profile.l1_tile or profile.l0_tile or usual_l1
    l1 = profile.l1_tile or Tile(m, n, max(usual_l1[2], profile.l0_tile.k if profile.l0_tile else 0))
    l0 = profile.l0_tile or Tile(m, n, min(l1.k, usual_l0[2]))
    return Assembly(operator, variant, soc, keys, profile, family, policy, parameters, l1, l0)


def with_tiles(assembly: Assembly, m: int, n: int, l1_k: int, l0_k: int) -> Assembly:
    return replace(assembly, l1=Tile(m, n, l1_k), l0=Tile(m, n, l0_k))
