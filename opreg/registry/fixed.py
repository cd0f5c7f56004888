"""A kind fixes its tensors. `implied` are the keys of its Defaults, which a file may repeat but not change."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from opreg.document import Document
from opreg.errors import Problem, suggest

_SIDES = ("inputs", "outputs")


def foreign_names(
    document: Document, implied: Mapping[str, Any], remedies: Mapping[str, str] | None = None
) -> Iterator[Problem]:
    """The tensors that the kind lacks, and the attrs, if it has any of its own. `remedies` are by name."""
    for section in (each for each in (*_SIDES, "attrs") if each in implied):
        for name in document.data.get(section, {}):
            if name not in implied[section]:
                yield Problem(
                    f'{document.data["kind"]} has no "{name}" among its {section}',
                    document.locate(section, name, key=True),
                    (remedies or {}).get(name) or suggest(name, implied[section], always_list=True),
                )


def changed_tensors(
    document: Document,
    implied: Mapping[str, Any],
    optional: Collection[str] = (),
    transposable: Collection[str] = (),
) -> Iterator[Problem]:
    """The kind's tensors with another shape than it gives them, broadcast, or `optional` without its leave."""
    kind = document.data["kind"]
    for side in _SIDES:
        for name, fixed in implied.get(side, {}).items():
            keys = document.data.get(side, {}).get(name) or {}
            if "shape" in fixed and list(keys.get("shape", fixed["shape"])) != fixed["shape"]:
                remedy = f"remove it: it is [{', '.join(fixed['shape'])}]"
                remedy += f", and `transpose_{name}` turns it" * (name in transposable)
                yield document.problem((side, name, "shape"), f"{kind} sets the shape of {name}", remedy)
            for key in ("broadcast",) if name in optional else ("optional", "broadcast"):
                if keys.get(key):
                    yield document.problem(
                        (side, name, key), f"{name} of {kind} takes no `{key}`", "remove it"
                    )
