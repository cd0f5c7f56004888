"""The attention kinds: over dense keys, over a paged cache, and the gradient."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opreg.document import Document
from opreg.errors import Problem, UnsupportedError, UserError, raise_errors
from opreg.hardware import Soc, archs_with
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Flags, Harness, Unit

from ..matmul.header import matmul_libraries
from .facts import describe
from .signatures import departures, implied_keys, is_causal, signature_of, unread_keys
from .tiles import Tiles, tiles_of

if TYPE_CHECKING:
    from .score import Score
    from .steps import Steps

_BACKEND = Path(__file__).parents[1]
_FORMULA = _BACKEND / "formula"
INCLUDES = (Path(__file__).with_name("include"), _BACKEND / "kinds/include", _FORMULA / "include")
_TEMPLATE = Path(__file__).with_name("templates") / "unit.asc.j2"


@dataclass
class _Parsed:
    """`Operator.parsed`. The formula is read on first use, since that takes the operator's own tensors."""

    scores: list[Score] = field(default_factory=list)


def defaults(document: Document) -> Defaults:
    raise_errors(unread_keys(document))
    archs = archs_with(lambda each: each.cube_types and each.split_cores)
    backward = _gradient_keys if document.data["kind"] == "attention" else None
    return Defaults(implied_keys(document), archs=archs, cube=True, backward=backward, parsed=_Parsed())


def _gradient_keys(operator: Operator) -> dict[str, Any]:
    """Those of the operator that `backward: auto` stands for. Its kind brings the conditions of this one again."""
    data = operator.document.data
    implied = implied_keys(operator.document)["require"]
    require = [
        each.text for each in operator.require if each.text not in implied and "out" not in each.tensors
    ]
    shared = {key: data[key] for key in ("causal", "head_sizes", "formula") if key in data}
    return {"kind": "attention_backward", "require": require, **shared}


def validate(operator: Operator, context: Context) -> Iterable[Problem]:
    if problems := list(departures(operator)):
        return problems
    for variant in operator.variants:
        try:
            _design(operator, variant, context.soc)
        except UserError as error:
            return error.problems
        except UnsupportedError:
            continue
    return []


def _design(operator: Operator, variant: Variant, soc: Soc) -> tuple[Tiles, list[Steps]]:
    tiles = tiles_of(operator, variant)
    if operator.formula is None:
        return tiles, []
    from .score import read_scores
    from .steps import fitted, steps_of

    parsed = operator.parsed
    assert isinstance(parsed, _Parsed)
    parsed.scores = parsed.scores or read_scores(operator)
    steps = [steps_of(score, operator, variant, soc) for score in parsed.scores]
    return fitted(tiles, steps, operator, variant, soc), steps


def units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]:
    signature = signature_of(operator)
    tiles, steps = _design(operator, variant, context.soc)
    values = {"signature": signature, "tiles": tiles, "causal": is_causal(operator), "steps": steps}
    flags = Flags(
        includes=tuple(folder.as_posix() for folder in INCLUDES),
        libraries=matmul_libraries(context),
        cores=("cube", "vector"),
    )
    buffers = steps[-1].buffers(tiles) if steps else []
    facts = describe(signature, tiles, variant.dtype, context.soc, buffers)
    if steps:
        facts["calls"] = list(dict.fromkeys([*facts["calls"], *steps[-1].calls]))
    return [Unit(f"{variant.name}.asc", _TEMPLATE, values, "device", flags, facts, (_FORMULA / "templates",))]


def checks(operator: Operator, context: Context) -> Harness:
    return Harness(
        reference=f"{__name__}.reference:evaluate",
        cases=f"{__name__}.cases:cases",
        options={"data": f"{__name__}.reference:make_data"},
    )
