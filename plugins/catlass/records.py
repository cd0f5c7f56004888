"""The records of components.yaml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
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
class Policy:
    """A DispatchPolicy, and the rules of the BlockMmad that it selects."""

    name: str
    header: str
    architectures: list[str]
    kernels: Mapping[str, str]  # by kind
    parameters: Mapping[str, int | bool]
    capacities: list[Mapping[str, Any]]
    multiples: Mapping[str, str | int]
    fixed: Mapping[str, int] = field(default_factory=dict)
    conditions: list[Mapping[str, str]] = field(default_factory=list)
    arch_tag: bool = False  # whether the architecture is its first template argument
    longest_k: str | None = None


@dataclass(frozen=True)
class Kernel:
    name: str
    header: str
    schedulers: list[Mapping[str, str]]
    arguments: list[str | list[str]]
    tla: bool = False
    epilogue: str | None = None


@dataclass(frozen=True)
class Epilogue:
    name: str
    header: str
    dtypes: list[list[str]]
    capacity: Mapping[str, Any]


@dataclass(frozen=True)
class Catalogue:
    architectures: Mapping[str, Arch]
    policies: Mapping[str, Policy]
    kernels: Mapping[str, Kernel]
    epilogues: Mapping[str, Epilogue]


@cache
def catalogue() -> Catalogue:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    data = yaml.load(Path(__file__).with_name("components.yaml").read_bytes(), loader)
    return Catalogue(
        {tag: Arch(tag, **keys) for tag, keys in data["architectures"].items()},
        {name: Policy(name, **keys) for name, keys in data["policies"].items()},
        {name: Kernel(name, **keys) for name, keys in data["kernels"].items()},
        {name: Epilogue(name, **keys) for name, keys in data["epilogues"].items()},
    )


def policies_of(kind: str) -> dict[str, Policy]:
    return {name: policy for name, policy in catalogue().policies.items() if kind in policy.kernels}
