"""An operator's tensors, dtypes and attrs, as CANN spells them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opreg.errors import UnsupportedError, UserError
from opreg.expressions import cpp_string
from opreg.hardware import DType, Soc
from opreg.model import Attr, Operator, Tensor, Variant
from opreg.values.shapes import Binding, bind, given_values


class AttrKind(NamedTuple):
    """The OpDef's call that declares it, the getter of RuntimeAttrs, and its C++ type."""

    declares: str
    getter: str
    type: str


ATTR_KINDS = {
    "int": AttrKind("Int", "GetInt", "int64_t"),
    "float": AttrKind("Float", "GetFloat", "float"),
    "bool": AttrKind("Bool", "GetBool", "bool"),
    "str": AttrKind("String", "GetStr", "std::string"),
    "ints": AttrKind("ListInt", "GetListInt", "std::vector<int64_t>"),
    "floats": AttrKind("ListFloat", "GetListFloat", "std::vector<float>"),
}
_EXAMPLE_SIZES = (64, 128, 256, 512, 16, 8, 4, 2, 1)


def literal(kind: str, value: Any) -> str:
    """An attr's value in C++."""
    if kind in ("ints", "floats"):
        return f"{{{', '.join(literal(kind[:-1], each) for each in value)}}}"
    if kind == "float" and not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    if kind == "float":
        return f"{float(value)!r}f"
    return cpp_string(value) if kind == "str" else str(value).lower()


def combinations(variants: Sequence[Variant]) -> list[Mapping[str, DType]]:
    """The columns of the OpDef's lists of types."""
    return list({tuple(each.dtypes.values()): each.dtypes for each in variants}.values())


def telling_tensors(tensors: Sequence[Tensor], rows: Sequence[Mapping[str, DType]]) -> list[str]:
    """A few of the tensors, whose types tell the rows apart as well as those of all do."""
    chosen: list[str] = []
    for tensor in sorted(tensors, key=lambda each: each.optional):
        if _count(rows, [*chosen, tensor.name]) > _count(rows, chosen):
            chosen.append(tensor.name)
    return chosen


def _count(rows: Sequence[Mapping[str, DType]], names: Sequence[str]) -> int:
    return len({tuple(row[name] for name in names) for row in rows})


def example_call(operator: Operator, variants: Sequence[Variant], soc: Soc) -> tuple[Variant, Binding]:
    """A call that the operator takes, for the project's own tests. Raises UnsupportedError if none is found."""
    attrs = {attr.name: _example_value(attr) for attr in operator.attrs}
    for size in _EXAMPLE_SIZES:
        values = given_values(operator, attrs, soc) | dict.fromkeys(operator.dimensions, size)
        try:
            binding = bind(operator, {t.name: _example_shape(t, values) for t in operator.inputs}, attrs, soc)
        except UserError:
            continue
        for variant in variants:
            if not variant.profile.when or variant.profile.when.evaluate(binding.values):
                return variant, binding
    raise UnsupportedError("ops-math asks for tests, and no call with equal dimensions meets its conditions")


def _example_value(attr: Attr) -> Any:
    plain = {"int": 1, "float": 1.0, "bool": False, "str": "", "ints": (1,), "floats": (1.0,)}
    return next(each for each in (attr.default, *attr.values, plain[attr.type]) if each is not None)


def _example_shape(tensor: Tensor, values: Mapping[str, Any]) -> list[int]:
    if tensor.shape is None:
        return [8, 256]
    return [*([8] if tensor.shape.batch else []), *(dim.evaluate(values) for dim in tensor.shape.dims)]
