"""The filters `backend=`, `dtype=`, `profile=` and `ranks=`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import TYPE_CHECKING

from opreg.errors import Problem, suggest
from opreg.settings import Settings

if TYPE_CHECKING:
    from opreg.model import Operator, Variant

# The values that an operator offers to each filter.
Offers = Mapping[str, Sequence[str]]


def _canonical(key: str, pattern: str) -> str:
    if key != "dtype":
        return pattern.lower() if key == "backend" else pattern
    from opreg.hardware import find_dtype

    whole = find_dtype(pattern)
    parts = [whole.name] if whole else pattern.lower().split("_")
    return "_".join(dtype.name if (dtype := find_dtype(part)) else part for part in parts)


def matches(key: str, patterns: Iterable[str], values: Iterable[str]) -> bool:
    """Whether a filter lets one of the values through. No pattern lets everything through."""
    wanted = [_canonical(key, pattern) for pattern in patterns]
    return not wanted or any(fnmatchcase(value, pattern) for value in values for pattern in wanted)


def variant_offers(operator: Operator, variant: Variant) -> Offers:
    """`dtype=` can name the first tensor's type, or those of several leading tensors.

    Gradients that come first may be passed over, so that one filter selects an operator and its `backward`.
    """
    from opreg.model import GRADIENT

    tensors = list(variant.dtypes)
    gradients = list(takewhile(lambda name: name.startswith(GRADIENT), tensors[: len(operator.inputs)]))
    orders = [tensors]
    if gradients:
        orders.append([*tensors[len(gradients) : len(operator.inputs)], *gradients])
    types = [[variant.dtypes[name].name for name in order] for order in orders]
    return {
        "dtype": ["_".join(names[:count]) for names in types for count in range(1, len(names) + 1)],
        "profile": [variant.profile.name],
        "ranks": [str(count) for count in operator.ranks or [1]],
    }


def select_variants(operator: Operator, settings: Settings) -> list[Variant]:
    return [
        variant
        for variant in operator.variants
        if all(
            matches(key, getattr(settings, key), values)
            for key, values in variant_offers(operator, variant).items()
        )
    ]


def operator_offers(operator: Operator) -> Offers:
    offers: dict[str, dict[str, None]] = {"backend": {operator.backend: None}}
    for variant in operator.variants:
        for key, values in variant_offers(operator, variant).items():
            offers.setdefault(key, {}).update(dict.fromkeys(values))
    return {key: list(values) for key, values in offers.items()}


def unmatched(settings: Settings, offers: Sequence[Offers], selected: int) -> list[Problem]:
    """A problem for each pattern that matches none of the operators, or one if together they select nothing."""
    keys = [key for key in ("backend", "dtype", "profile", "ranks") if getattr(settings, key)]
    problems = []
    for key in keys:
        known = {value for each in offers for value in each.get(key, ())}
        for pattern in getattr(settings, key):
            if not matches(key, [pattern], known):
                choices = [
                    value for value in known if key != "dtype" or value.count("_") == pattern.count("_")
                ]
                remedy = suggest(pattern, choices or known, always_list=True)
                problems.append(Problem(f"{key}={pattern} matches nothing", remedy=remedy))
        if problems and key == "backend":
            break
    if keys and not problems and not selected:
        given = " ".join(f"{key}={','.join(getattr(settings, key))}" for key in keys)
        problems.append(
            Problem(f"no variant matches all of {given}", remedy="`opreg list` shows the variants")
        )
    return problems
