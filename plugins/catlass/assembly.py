"""One variant's choice of components and sizes, with every default filled in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from opreg.errors import UnsupportedError
from opreg.expressions import Expression
from opreg.hardware import Soc
from opreg.model import Operator, Variant

from .profiles import CatlassKeys, Component, Dispatch, ProfileKeys, Tile
from .records import Arch, Epilogue, Kernel, Policy, catalogue, policies_of

parse = cache(Expression.parse)


@dataclass(frozen=True)
class Assembly:
    operator: Operator
    variant: Variant
    soc: Soc
    keys: CatlassKeys
    profile: ProfileKeys
    policy: Policy
    parameters: Mapping[str, int | bool]  # the policy's template arguments
    l1: Tile
    l0: Tile

    @property
    def arch(self) -> Arch:
        return catalogue().architectures[self.soc.architecture.name]

    @property
    def kernel(self) -> Kernel:
        return catalogue().kernels[self.policy.kernels[str(self.operator.kind)]]

    @property
    def epilogue(self) -> Epilogue | None:
        return catalogue().epilogues[self.kernel.epilogue] if self.kernel.epilogue else None

    @property
    def own(self) -> Mapping[str, Component]:
        """The user's components, by slot."""
        return self.profile.components

    @property
    def values(self) -> dict[str, int]:
        """What the rules of components.yaml read."""
        sizes = {name: dtype.size for name, dtype in self.variant.dtypes.items()}
        rows, columns = self.profile.epilogue_tile
        return {
            **self.policy.fixed,
            **self.parameters,
            **sizes,
            **{
                f"{level}_{axis}": size
                for level in ("l1", "l0")
                for axis, size in getattr(self, level)._asdict().items()
            },
            "transpose_a": self.keys.transpose_a,
            "transpose_b": self.keys.transpose_b,
            "aligned_tiles": self.arch.aligned_tiles,
            "half_l1": self.soc.l1_bytes // 2,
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


def assemble(operator: Operator, variant: Variant, soc: Soc) -> Assembly:
    """Raises UnsupportedError if the profile's policy does not exist for the SoC."""
    keys = operator.parsed
    assert isinstance(keys, CatlassKeys)
    profile = keys.profiles[variant.profile.name]
    written = profile.parameters
    tag = soc.architecture.name
    usable = [policy for policy in policies_of(str(operator.kind)).values() if tag in policy.architectures]
    dispatch = profile.dispatch
    if dispatch is None:
        # The first policy that has every parameter which the profile sets.
        wanted = written.keys() & {key for policy in usable for key in policy.parameters}
        fitting = [policy for policy in usable if wanted <= policy.parameters.keys()] or usable
        dispatch = Dispatch(fitting[0], fitting[0].architectures, {}) if fitting else None
    if dispatch is None or tag not in dispatch.architectures:
        what = dispatch.policy.name if dispatch else operator.kind
        raise UnsupportedError(f"{what} is not for {soc.name} ({tag})")
    policy = dispatch.policy
    given = {**dispatch.arguments, **{key: written[key] for key in policy.parameters if key in written}}
    parameters = {**policy.parameters, **given}
    if "unit_flag" in parameters.keys() - given and (
        variant.dtype.size == 1 or parameters.get("l0c_stages", 1) > 1
    ):
        parameters["unit_flag"] = False
    # The samples' tiles hold 512 bytes of K in L1, and 128 in L0.
    size = variant.dtype.size
    m, n, _ = profile.l1_tile or profile.l0_tile or (128, 256, 0)
    l1 = profile.l1_tile or Tile(m, n, max(512 // size, profile.l0_tile.k if profile.l0_tile else 0))
    l0 = profile.l0_tile or Tile(m, n, min(l1.k, 128 // size))
    return Assembly(operator, variant, soc, keys, profile, policy, parameters, l1, l0)


def with_tiles(assembly: Assembly, m: int, n: int, l1_k: int, l0_k: int) -> Assembly:
    return replace(assembly, l1=Tile(m, n, l1_k), l0=Tile(m, n, l0_k))
