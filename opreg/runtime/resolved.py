"""An operator in JSON's types, with every default applied, so that reading it back needs no registry parser."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..document import Document
from ..expressions import Expression
from ..hardware import DTYPES
from ..model import Attr, Operator, Profile, Shape, Tensor, Variant

# The fields of Operator that JSON holds as they are, and those that it holds as lists.
_PLAIN = (
    "name",
    "shape_rule",
    "infers_shapes",
    "cube",
    "description",
    "formula",
    "reference",
    "data",
    "case_columns",
    "generate",
    "tolerance",
    "baseline",
    "backward",
    "require_reasons",
)
_TUPLES = ("archs", "ranks", "cases", "defines", "includes", "libraries")


def operator_to_json(operator: Operator) -> dict[str, Any]:
    """All of it but the places of its keys, `parsed` and `inference`."""
    return {
        **{name: getattr(operator, name) for name in (*_PLAIN, *_TUPLES)},
        "document": {"file": operator.document.file, "data": operator.document.data},
        "inputs": [_tensor_to_json(tensor) for tensor in operator.inputs],
        "outputs": [_tensor_to_json(tensor) for tensor in operator.outputs],
        "attrs": [vars(attr) for attr in operator.attrs],
        "profiles": [_profile_to_json(profile) for profile in operator.profiles],
        "variants": [_variant_to_json(variant) for variant in operator.variants],
        "require": [condition.source for condition in operator.require],
    }


def operator_from_json(record: Mapping[str, Any]) -> Operator:
    profiles = {each["name"]: _profile_from_json(each) for each in record["profiles"]}
    return Operator(
        **{name: record[name] for name in _PLAIN},
        **{name: tuple(record[name]) for name in _TUPLES},  # type: ignore[arg-type]
        document=Document(**record["document"]),
        inputs=tuple(map(_tensor_from_json, record["inputs"])),
        outputs=tuple(map(_tensor_from_json, record["outputs"])),
        attrs=tuple(map(_attr_from_json, record["attrs"])),
        profiles=tuple(profiles.values()),
        variants=tuple(_variant_from_json(each, profiles) for each in record["variants"]),
        require=tuple(map(Expression.parse, record["require"])),
    )


def _tensor_to_json(tensor: Tensor) -> dict[str, Any]:
    record = dict(vars(tensor))
    if tensor.shape:
        record["shape"] = {"batch": tensor.shape.batch, "dims": [dim.source for dim in tensor.shape.dims]}
    if tensor.domain:
        record["domain"] = [bound.source for bound in tensor.domain]
    return record


def _tensor_from_json(record: Mapping[str, Any]) -> Tensor:
    fields = dict(record)
    if shape := record["shape"]:
        fields["shape"] = Shape(shape["batch"], tuple(map(Expression.parse, shape["dims"])))
    if domain := record["domain"]:
        fields["domain"] = tuple(map(Expression.parse, domain))
    return Tensor(**fields)


def _attr_from_json(record: Mapping[str, Any]) -> Attr:
    return Attr(**{name: _frozen(value) for name, value in record.items()})


def _frozen(value: Any) -> Any:
    """An attr holds its lists as tuples, which JSON cannot tell apart."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _profile_to_json(profile: Profile) -> dict[str, Any]:
    return {**vars(profile), "when": profile.when.source if profile.when else None}


def _profile_from_json(record: Mapping[str, Any]) -> Profile:
    when = None if record["when"] is None else Expression.parse(record["when"])
    return Profile(record["name"], when, tuple(record["socs"]), record["options"])


def _variant_to_json(variant: Variant) -> dict[str, Any]:
    dtypes = {tensor: dtype.name for tensor, dtype in variant.dtypes.items()}
    return {**vars(variant), "dtypes": dtypes, "profile": variant.profile.name}


def _variant_from_json(record: Mapping[str, Any], profiles: Mapping[str, Profile]) -> Variant:
    dtypes = {tensor: DTYPES[name] for tensor, name in record["dtypes"].items()}
    return Variant(
        record["name"], dtypes, profiles[record["profile"]], record["order"], tuple(record["socs"])
    )
