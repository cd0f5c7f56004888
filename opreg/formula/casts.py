"""Finds the conversions that take a value from one element type to another."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from opreg.formula.types import integer_range
from opreg.hardware import ARCHITECTURES, DTYPES, DType

_SIGNIFICANT_BITS = {"float32": 24, "float16": 11, "bfloat16": 8}
# Cast has this pair, but multiplies by the scale that SetDeqScale last set.
_SCALED = ("int32", "float16")
# What stands for an unsigned type that the vector unit cannot convert. The scalar unit copies between them.
_WIDER = {"uint16": ("int32", "int64"), "uint32": ("int64",)}


class Conversion(NamedTuple):
    """One step of a route, to `dtype`. If it `rounds`, that is to nearest, ties to even."""

    dtype: DType
    rounds: bool
    serial: bool = False  # it runs on the scalar unit, on values that both types hold


@cache
def cast_route(source: DType, target: DType, *, whole: bool = False) -> tuple[Conversion, ...]:
    """The shortest route on which a value rounds at most once. With `whole`, floats are known to be whole numbers.

    It uses only pairs that Cast has on every architecture with both types, so that one source serves them all. Of
    equally short routes, the one through integers wins, and then the narrower. Raises ValueError if there is none.
    """
    routes: list[tuple[Conversion, ...]] = [()]
    while routes:
        if found := [route for route in routes if (route[-1].dtype if route else source) == target]:
            return min(
                found, key=lambda route: [(step.dtype.kind == "float", step.dtype.bits) for step in route]
            )
        routes = [(*route, step) for route in routes for step in _onward(source, route, target, whole)]
    raise ValueError(f"no casts lead from {source.name} to {target.name}")


def _onward(source: DType, route: tuple[Conversion, ...], target: DType, whole: bool) -> Iterator[Conversion]:
    passed = [source, *(step.dtype for step in route)]
    for step in _conversions(passed[-1]):
        stop = step.dtype
        is_whole = whole or any(each.kind != "float" for each in (*passed, stop))
        harmless = stop == target or _holds(stop, source) or (is_whole and _holds(stop, target))
        if harmless and stop not in passed and (stop == target or not step.serial or not route):
            yield step


@cache
def _conversions(source: DType) -> list[Conversion]:
    steps = []
    for target in DTYPES.values():
        pair = source.name, target.name
        chips = [each for each in ARCHITECTURES.values() if each.casts and each.dtypes.issuperset(pair)]
        if (
            chips
            and pair != _SCALED
            and all(target.name in each.casts.get(source.name, ()) for each in chips)
        ):
            steps.append(Conversion(target, _rounds(source, target)))
        elif target.name in _WIDER.get(source.name, ()) or source.name in _WIDER.get(target.name, ()):
            steps.append(Conversion(target, rounds=False, serial=True))
    return steps


def _rounds(source: DType, target: DType) -> bool:
    return "float" in (source.kind, target.kind) and not _holds(target, source)


def _holds(wide: DType, narrow: DType) -> bool:
    """Whether every value of `narrow` is one of `wide`."""
    if narrow.kind == "float":
        return wide.name == "float32"
    low, high = integer_range(narrow)
    if wide.kind == "float":
        return bool(high <= 2 ** _SIGNIFICANT_BITS.get(wide.name, 0))
    least, greatest = integer_range(wide)
    return least <= low and high <= greatest
