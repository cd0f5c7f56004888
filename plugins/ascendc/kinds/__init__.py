"""The index, sort and pooling kinds, with PyTorch's signatures and semantics."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from opreg.document import Document
from opreg.errors import Problem
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Flags, Harness, Unit

from . import limits
from .facts import describe
from .signatures import FLOATS, SIGNATURES, checks_indices, departures, signature_of

KINDS = tuple(SIGNATURES)
INCLUDE = Path(__file__).with_name("include")
_TEMPLATE = Path(__file__).with_name("templates") / "unit.asc.j2"


def defaults(document: Document) -> Defaults:
    keys = {"dtypes": list(FLOATS), **SIGNATURES[document.data["kind"]].keys}
    if "index" in keys["inputs"]:
        keys["check_indices"] = True
    return Defaults(keys, f"{__name__}.shapes:output_shapes", limits.ARCHS)


def validate(operator: Operator, context: Context) -> Iterable[Problem]:
    return list(departures(operator))


def units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]:
    values = {"family": signature_of(operator).family, "checks_indices": checks_indices(operator)}
    flags = Flags(includes=(INCLUDE.as_posix(),))
    facts = describe(str(operator.kind), variant.dtype, context.soc, checks=checks_indices(operator))
    return [Unit(f"{variant.name}.asc", _TEMPLATE, values, "device", flags, facts)]


def checks(operator: Operator, context: Context) -> Harness:
    return Harness(
        reference=f"{__name__}.reference:evaluate",
        cases=f"{__name__}.cases:cases",
        options={"data": f"{__name__}.reference:make_data"},
    )
