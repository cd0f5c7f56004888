"""Warnings: what a variant's cases leave untried, and what they find beyond the data that the file vouches for."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from opreg.checks.case import Case
from opreg.checks.data import DEFAULT_DOMAIN, EXPLORING_FILLS, Inputs
from opreg.checks.subject import Subject
from opreg.model import Operator
from opreg.results import Row
from opreg.values.arrays import Array


def explores(case: Case) -> bool:
    """Whether a failure of the case is only a warning."""
    return case.extras.get("fill") in EXPLORING_FILLS


def excuse_exploring(operator: Operator, rows: Sequence[Row]) -> None:
    """Turn the failures of cases that explore into warnings. Beside another failure, the data is not to blame."""
    fills = [row.pop("explores", None) for row in rows]
    failed = [(row, fill) for row, fill in zip(rows, fills, strict=True) if row["status"] == "failed"]
    if all(fill for _, fill in failed):
        for row, fill in failed:
            warning = _exploring_failure(operator, str(fill), row.pop("message"))
            row |= {"status": "passed", "warnings": [*row.get("warnings", ()), warning]}


def _exploring_failure(operator: Operator, fill: str, message: str) -> str:
    names = ", ".join(tensor.name for tensor in operator.inputs if not tensor.domain)
    if names:
        low, high = DEFAULT_DOMAIN
        remedy = (
            f"mend it, or give {names} the `domain` on which it is right; most cases use [{low:g}, {high:g}]"
        )
    else:
        remedy = "mend it, or keep such rows out by the `domain` or with `data`"
    return f"it fails on {EXPLORING_FILLS[fill]}: {remedy}\n{textwrap.indent(message, '  ')}"


def nan_from_finite(inputs: Inputs, outputs: Mapping[str, Array]) -> Iterator[str]:
    """Such a NaN passes where the reference has it too, and is seldom meant."""
    with np.errstate(invalid="ignore"):
        names = [name for name, array in outputs.items() if np.isnan(array).any()]
        if names and all(array is None or np.isfinite(array).all() for array in inputs.values()):
            yield (
                f"finite inputs gave NaN in {', '.join(names)}, as in the reference\n"
                "  guard what is undefined, such as 0 / 0 for a row of zeros, or keep it out by the `domain`"
            )


def untried_attrs(subject: Subject, cases: Sequence[Case]) -> Iterator[str]:
    """Only the file can know an int attr's other legal values. A float may have had all others refused."""
    if subject.operator.kind:
        return  # its attrs and its kernel are the backend's
    when = subject.variant.profile.when
    for attr in subject.operator.attrs:
        tried = {case.attrs[attr.name] for case in cases} if attr.type in ("int", "float") else set()
        pinned = attr.values or (when and attr.name in when.names)
        if len(tried) == 1 and not pinned:
            yield (
                f"the attr {attr.name} is tried only at {tried.pop()}, so a kernel that ignores it passes\n"
                "  give it `values`, or another value in one of the `cases`"
            )
