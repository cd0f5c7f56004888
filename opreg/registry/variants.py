"""Expands `dtypes` and `profiles` into named variants."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors, suggest
from opreg.hardware import DTYPES, DType
from opreg.model import Profile, Tensor, Variant

MAX_VARIANTS = 2048
MAX_NAME = 200  # with a suffix, it must fit a file's name

_DEFAULT_DTYPES = ("float16", "float32")


def expand_variants(
    name: str, document: Document, tensors: Mapping[str, Tensor], profiles: Sequence[Profile]
) -> tuple[Variant, ...]:
    """Every combination. A variant's name holds the types that its entry lists, so others never rename it."""
    choices = _choices(document, tensors)
    count = len(profiles) * sum(math.prod(map(len, entry.values())) for entry, _ in choices)
    if count > MAX_VARIANTS:
        message = f"{count:,} variants are more than the limit of {MAX_VARIANTS:,}"
        remedy = "a map gives every combination: list only those that are needed, as a list of maps"
        raise UserError(
            message, document.locate("dtypes" if "dtypes" in document.data else "profiles"), remedy
        )
    by_types: dict[tuple[tuple[DType, ...], str], Variant] = {}
    taken: set[str] = set()
    for entry, socs in choices:
        for combination in itertools.product(*entry.values()):
            dtypes = _resolve(document, tensors, dict(zip(entry, combination, strict=True)))
            for order, profile in enumerate(profiles):
                key = (tuple(dtypes.values()), profile.name)
                if twin := by_types.get(key):
                    by_types[key] = replace(twin, socs=(*twin.socs, *socs) if twin.socs and socs else ())
                    continue
                suffix = [profile.name] * (profile.name != "default")
                names = [[*combination], [dtype.name for dtype in dtypes.values()]]
                free = [n for each in names if each and (n := "_".join([name, *each, *suffix])) not in taken]
                if not free or len(free[0]) > MAX_NAME:
                    message = f"the variants cannot be given distinct names of at most {MAX_NAME} characters"
                    raise UserError(
                        message, document.locate("dtypes"), "list the same tensors in every entry"
                    )
                taken.add(free[0])
                by_types[key] = Variant(free[0], dtypes, profile, order, socs)
    return tuple(by_types.values())


def _choices(
    document: Document, tensors: Mapping[str, Tensor]
) -> list[tuple[dict[str, list[str]], tuple[str, ...]]]:
    """For each entry of `dtypes`: the types it offers by tensor, in the tensors' order, and its SoCs."""
    free = next((name for name, tensor in tensors.items() if not tensor.dtype), None)
    entries = document.data.get("dtypes") or (_DEFAULT_DTYPES if free else [{}])
    entries = [entries] if isinstance(entries, Mapping) else entries
    problems: list[Problem] = []
    choices = []
    for index, entry in enumerate(entries):
        offered = {free or next(iter(tensors)): entry} if isinstance(entry, str) else dict(entry)
        socs = offered.pop("soc", ())
        types = {key: [value] if isinstance(value, str) else list(value) for key, value in offered.items()}
        for key, names in types.items():
            location = document.locate("dtypes", index, key, key=True)
            if key not in tensors:
                problems.append(
                    Problem(f'dtypes names the unknown tensor "{key}"', location, suggest(key, tensors))
                )
                continue
            written = any(document.has(side, key, "dtype") for side in ("inputs", "outputs"))
            if written and document.has("dtypes") and set(names) != {tensors[key].dtype}:
                remedy = f"remove `dtype: {tensors[key].dtype}` from {key}, or remove {key} here"
                problems.append(Problem(f"the type of {key} is given twice", location, remedy))
        ordered = {key: types[key] for key in tensors if key in types}
        choices.append((ordered, (socs,) if isinstance(socs, str) else tuple(socs)))
    raise_errors(problems)
    return choices


def _resolve(
    document: Document, tensors: Mapping[str, Tensor], chosen: Mapping[str, str]
) -> dict[str, DType]:
    # A tensor left out follows the first one that has no type of its own, or else the first that was given one.
    free = [name for name, tensor in tensors.items() if not tensor.dtype or name in chosen]
    leader = next((name for name in free if name in chosen), None)

    implied = document.data.get("dtype_defaults", {}).get(chosen.get(leader or ""), {})

    def resolve(name: str) -> DType:
        source = name
        for _ in range(len(tensors) + 1):
            if source in chosen:
                return DTYPES[chosen[source]]
            follows = implied.get(source) or tensors[source].dtype or leader or ""
            if follows not in tensors:
                if follows in DTYPES:
                    return DTYPES[follows]
                break
            source = follows
        side = "inputs" if document.has("inputs", name) else "outputs"
        remedy = "give it a type under `dtypes`, or let its `dtype` name a tensor that has one"
        raise UserError(f"the type of {name} is never settled", document.locate(side, name, "dtype"), remedy)

    return {name: resolve(name) for name in tensors}
