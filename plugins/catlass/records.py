"""The records of components.yaml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class Arch:
    """What CATLASS does differently on one architecture."""

    tag: str
    options: list[str]
    aligned_tiles: bool
    host_model: bool


@dataclass(frozen=True)
class Kind:
    """How a kind differs from a plain product."""

    definition: str
    formula: bool = False
    reference: str | None = None
    axes: list[str] = field(default_factory=list)
    inputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    outputs: Mapping[str, Mapping[str, Any]] | None = None
    attrs: Mapping[str, Mapping[str, Any]] | None = None
    dtypes: list[str] | None = None


@dataclass(frozen=True)
class Policy:
    """A DispatchPolicy, and the rules of the BlockMmad that it selects."""

    name: str
    header: str
    architectures: list[str]
    parameters: Mapping[str, int | bool]
    capacities: list[Mapping[str, Any]]
    multiples: Mapping[str, str | int]
    fixed: Mapping[str, int] = field(default_factory=dict)
    conditions: list[Mapping[str, str]] = field(default_factory=list)
    arch_tag: bool = False  # whether the architecture is its first template argument
    longest_k: str | None = None
    tiles: list[list[int]] | None = None  # the default ones of L1 and L0, where they are not a matmul's


@dataclass(frozen=True)
class Kernel:
    """A family: one of CATLASS's kernels, what it computes, and how it is put together."""

    name: str
    header: str
    kind: str
    policies: list[str]
    # Tried in order at run time. `when` reads m, n, k and the tiles' sizes.
    schedulers: list[Mapping[str, str]]
    arguments: list[str | list[str]]

    # What it can make of the product, each with the values that its C++ then takes, and maybe one more `part`.
    formulas: Mapping[str, Mapping[str, str]] = field(default_factory=lambda: {"product": {}})
    dtypes: Sequence[Mapping[str, str]] = ()  # without any, those of its epilogue or of the cube
    options: Mapping[str, str] = field(default_factory=dict)  # profile keys of its own, with their defaults
    architectures: Sequence[str] = ("AtlasA2",)
    standin: bool = False  # whether the stand-in has it

    capacities: Sequence[Mapping[str, Any]] = ()  # beside the policy's
    conditions: Sequence[Mapping[str, str]] = ()  # beside the policy's
    policy_rules: Mapping[str, Any] = field(default_factory=dict)  # in place of the policy's
    limits: Sequence[str] = ()  # on a call, which goes to the next profile if one fails
    shapes: Sequence[Sequence[int]] = ()  # that its checks must also try

    includes: Sequence[str] = ()
    parts: Sequence[str] = ()  # opreg's own components, from templates/parts/
    layer: str = "Gemm"  # the namespace of its block, kernel and adapter
    tla: bool = False
    aliases: Mapping[str, str] = field(
        default_factory=dict
    )  # C++ types, beside or in place of A's, B's and C's
    block_arguments: Sequence[str] = (
        "DispatchPolicy",
        "L1TileShape",
        "L0TileShape",
        "AType",
        "BType",
        "CType",
    )
    epilogue: str | None = None  # one of the catalogue's, which dequantise
    epilogue_arguments: Sequence[str] = ()  # those of any other BlockEpilogue
    parameters: Sequence[str] = ("BlockMmad", "BlockEpilogue", "BlockScheduler")
    wrapper: str | None = None  # a class template around it

    params: Sequence[str | list[str]] = ()  # those of its Params, if a kernel can make them: see exported.j2

    cores: Sequence[str] = ("cube",)
    all_cores: bool = False  # whether it has work for more cores than there are tiles
    fills_result: bool = False  # whether the result must start as x, or as zeros where there is no x
    workspace: str | None = None  # for the design

    @property
    def block(self) -> str:
        """The class template that computes one tile."""
        if self.layer == "Gemv":
            return "BlockGemv"
        return "BlockMmadTla" if self.tla else "BlockMmad"

    @property
    def staged(self) -> bool:
        """Whether its sums pass through a few slots for each core."""
        return "WORKSPACE_STAGES" in self.parameters

    def policy(self, name: str) -> Policy:
        """One of its policies, with all the rules that hold for the two together."""
        policy = replace(catalogue().policies[name], **self.policy_rules)
        return replace(
            policy,
            architectures=[tag for tag in policy.architectures if tag in self.architectures],
            capacities=[*policy.capacities, *self.capacities],
            conditions=[*policy.conditions, *self.conditions],
        )


@dataclass(frozen=True)
class Epilogue:
    name: str
    header: str
    dtypes: list[list[str]]
    capacity: Mapping[str, Any]


@dataclass(frozen=True)
class Catalogue:
    architectures: Mapping[str, Arch]
    kinds: Mapping[str, Kind]
    operands: Mapping[str, str]
    policies: Mapping[str, Policy]
    kernels: Mapping[str, Kernel]
    epilogues: Mapping[str, Epilogue]


@cache
def catalogue() -> Catalogue:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    data = yaml.load(Path(__file__).with_name("components.yaml").read_bytes(), loader)
    return Catalogue(
        {tag: Arch(tag, **keys) for tag, keys in data["architectures"].items()},
        {name: Kind(**keys) for name, keys in data["kinds"].items()},
        data["operands"],
        {name: Policy(name, **keys) for name, keys in data["policies"].items()},
        {name: Kernel(name, **keys) for name, keys in data["kernels"].items()},
        {name: Epilogue(name, **keys) for name, keys in data["epilogues"].items()},
    )


def kernels_of(kind: str) -> list[Kernel]:
    return [kernel for kernel in catalogue().kernels.values() if kernel.kind == kind]


def policies_of(kind: str) -> dict[str, Policy]:
    return {name: catalogue().policies[name] for kernel in kernels_of(kind) for name in kernel.policies}
