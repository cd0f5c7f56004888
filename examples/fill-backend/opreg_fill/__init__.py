"""An example backend: y is a tensor of x's shape in which every element is `value`."""

from pathlib import Path
from typing import Any

from opreg.errors import Problem
from opreg.hookspecs import hookimpl
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Harness, Unit


@hookimpl
def opreg_schema() -> dict[str, Any]:
    return {"operator": {"value": {"description": "The value of every element.", "type": "number"}}}


@hookimpl
def opreg_defaults() -> Defaults:
    return Defaults({"inputs": {"x": {}}, "outputs": {"y": {}}, "value": 1})


@hookimpl
def opreg_validate(operator: Operator) -> list[Problem]:
    if abs(operator.document.data["value"]) > 65504:
        return [operator.document.problem(("value",), "float16 cannot hold it", "stay within 65504")]
    return []


@hookimpl
def opreg_units(variant: Variant) -> list[Unit]:
    return [Unit(f"{variant.name}.asc", Path(__file__).with_name("fill.asc.j2"), language="device")]


@hookimpl
def opreg_checks() -> Harness:
    return Harness(reference=f"{__name__}:reference")


def reference(operator: Operator, dtypes: Any, inputs: Any, attrs: Any) -> dict[str, Any]:
    import numpy as np  # only here, as the rest of this module runs inside SCons

    return {"y": np.full(inputs["x"].shape, operator.document.data["value"], float)}
