"""The keys of a profile that say how a generated kernel shares out its work."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from opreg.errors import Problem, suggest
from opreg.model import Operator, Profile

_FRACTAL = 16


class Schedule(NamedTuple):
    """None leaves a choice to the host, for each call."""

    cores: int | None = None
    tile_rows: int | None = None
    block: tuple[int, ...] | None = None
    split_k: int | None = None
    bypass_l2: tuple[str, ...] = ()

    def cores_of(self, chip: int) -> int:
        return min(self.cores or chip, chip)

    def spell_cores(self, chip: str) -> str:
        """The host's C++ for the most cores of a launch. `chip` spells how many there are."""
        return f"opreg::Min({chip}, {self.cores})" if self.cores else chip


def schedule_of(profile: Profile) -> Schedule:
    keys = profile.options
    # The schema takes 2.0 for an integer.
    cores, rows, parts = (
        int(keys[key]) if key in keys else None for key in ("cores", "tile_rows", "split_k")
    )
    block = tuple(map(int, keys["block"])) if "block" in keys else None
    return Schedule(cores, rows, block, parts, tuple(keys.get("bypass_l2", ())))


def hint_problems(operator: Operator, hintable: Collection[str]) -> Iterator[Problem]:
    """The names in `bypass_l2` for which the operator's kernels would set no hint."""
    tensors = [tensor.name for tensor in operator.tensors]
    for profile in operator.profiles:
        for index, name in enumerate(schedule_of(profile).bypass_l2):
            path = ("profiles", profile.name, "bypass_l2", index)
            if name not in tensors:
                yield operator.document.problem(path, f'there is no tensor "{name}"', suggest(name, tensors))
            elif name not in hintable:
                remedy = f"remove it: only {' and '.join(hintable)} can"
                yield operator.document.problem(path, f"{name} cannot be kept out of L2 here", remedy)


def block_problems(operator: Operator, profile: Profile, bounds: Sequence[int]) -> Iterator[Problem]:
    """A block is whole fractals, within the `bounds` of its Matmul."""
    for index, side in enumerate(schedule_of(profile).block or ()):
        if side % _FRACTAL or side > bounds[index]:
            path = ("profiles", profile.name, "block", index)
            remedy = f"use a multiple of {_FRACTAL}, up to {bounds[index]}"
            yield operator.document.problem(path, f"a block's {'MN'[index]} cannot be {side}", remedy)


def idle_keys(operator: Operator, keys: Collection[str], needs: str) -> Iterator[Problem]:
    """For each use of one of these keys, which the operator's kernels have nothing to apply to."""
    for profile in operator.profiles:
        for key in keys:
            if key in profile.options:
                place = operator.document.locate("profiles", profile.name, key, key=True)
                yield Problem(f'"{key}" has no meaning here', place, f"remove it: it is for {needs}")
