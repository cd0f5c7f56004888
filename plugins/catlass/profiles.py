"""A file's keys, read once into typed values."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from opreg.errors import Location, UserError, suggest

from .records import Policy, catalogue, policies_of

if TYPE_CHECKING:
    from opreg.backend import Formula

EPILOGUE_DEFAULTS: dict[str, Any] = {"epilogue_tile": [32, 256], "ub_stages": 2, "workspace_stages": 2}


class Tile(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return str(list(self))


class Component(NamedTuple):
    """A user's own type, and the header in operators/NAME/ that defines it."""

    header: str
    name: str


class Dispatch(NamedTuple):
    """A profile's policy, with what its template arguments say, if it has any."""

    policy: Policy
    architectures: list[str]
    arguments: Mapping[str, int | bool]


@dataclass(frozen=True)
class ProfileKeys:
    """One profile. None is for opreg to choose."""

    family: str | None
    options: Mapping[str, str]  # the keys that are an option of some kernel
    dispatch: Dispatch | None
    parameters: Mapping[str, int | bool]  # the keys that are a template argument of some policy
    l1_tile: Tile | None
    l0_tile: Tile | None
    epilogue_tile: tuple[int, ...]  # rows and columns
    ub_stages: int
    workspace_stages: int
    epilogue_keys: tuple[str, ...]  # which of those three it writes
    components: Mapping[str, Component]  # by slot


@dataclass(frozen=True)
class CatlassKeys:
    """`Operator.parsed` of this backend."""

    profiles: Mapping[str, ProfileKeys]
    transpose_a: bool
    transpose_b: bool
    bias: bool
    formula: Formula | None


def read_profile(keys: Mapping[str, Any], kind: str, dispatch_at: Location) -> ProfileKeys:
    """`keys` are those that the schema has accepted. Raises UserError."""
    parameters = {name for policy in catalogue().policies.values() for name in policy.parameters}
    options = {name for kernel in catalogue().kernels.values() for name in kernel.options}
    epilogue = {**EPILOGUE_DEFAULTS, **keys}
    return ProfileKeys(
        family=keys.get("family"),
        options={name: value for name, value in keys.items() if name in options},
        dispatch=_read_dispatch(keys["dispatch"], kind, dispatch_at) if "dispatch" in keys else None,
        parameters={name: value for name, value in keys.items() if name in parameters},
        l1_tile=Tile(*keys["l1_tile"]) if "l1_tile" in keys else None,
        l0_tile=Tile(*keys["l0_tile"]) if "l0_tile" in keys else None,
        epilogue_tile=tuple(epilogue["epilogue_tile"]),
        ub_stages=epilogue["ub_stages"],
        workspace_stages=epilogue["workspace_stages"],
        epilogue_keys=tuple(key for key in EPILOGUE_DEFAULTS if key in keys),
        components={
            slot: Component(*text.split(":", 1)) for slot, text in keys.get("components", {}).items()
        },
    )


def _read_dispatch(text: str, kind: str, location: Location) -> Dispatch:
    name, _, listed = re.sub(r"\b(Catlass|Gemm|Arch)::|\s", "", text).partition("<")
    known = policies_of(kind)
    if name not in known:
        problem = (
            f"{name} has no kernel for {kind}" if name in catalogue().policies else f'unknown policy "{name}"'
        )
        raise UserError(problem, location, suggest(name, known, always_list=True))
    policy = known[name]
    words = [word for word in listed.removesuffix(">").split(",") if word]
    tags = policy.architectures
    if policy.arch_tag and words:
        written = words.pop(0)
        tags = [tag for tag in tags if written in (tag, "ArchTag")]
    arguments: dict[str, int | bool] = {}
    for word, (key, default) in zip(words, policy.parameters.items(), strict=False):
        if re.fullmatch("true|false" if isinstance(default, bool) else "[1-8]", word):
            arguments[key] = word == "true" if isinstance(default, bool) else int(word)
    if not tags or len(arguments) != len(words):
        expected = list(policy.parameters)
        if policy.arch_tag:
            expected.insert(0, " or ".join(f"Arch::{tag}" for tag in policy.architectures))
        remedy = f"they are {', '.join(expected)}; or give the name alone, and set those as keys"
        raise UserError(f"these are not the template arguments of {name}", location, remedy)
    return Dispatch(policy, tags, arguments)
