"""Each kind's tensors and attrs, named and defaulted as in PyTorch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from opreg.backend import changed_tensors, foreign_names
from opreg.errors import Problem
from opreg.model import Operator

FLOATS = ("float32", "float16", "bfloat16")
_ANY_BITS = (*FLOATS, "int16", "uint16", "int32", "uint32")

_DATA = {"dtype": "input"}
_INDEX = {"dtype": "int64"}
_EXACT = {"tolerance": {"ulp": 0}}
_LAST_DIM = {"type": "int", "default": -1}


def _flag(default: bool) -> dict[str, Any]:
    return {"type": "bool", "default": default}


class Signature(NamedTuple):
    """What a kind takes and gives.

    `family` names the header that holds its kernels, `dtypes` are the types that its data may have, and `keys` the
    registry keys that it implies.
    """

    family: str
    dtypes: tuple[str, ...]
    keys: Mapping[str, Any]


_PICKING = {
    "inputs": {"input": {}, "index": _INDEX},
    "outputs": {"out": _DATA},
    "attrs": {"dim": {"type": "int"}},
}
_SORTING = {"inputs": {"input": {}}, "outputs": {"values": _DATA, "indices": _INDEX}, **_EXACT}
_POOLING = {"inputs": {"input": {}}, "outputs": {"out": _DATA}}
_WINDOW = {
    "kernel_size": {"type": "ints"},
    "stride": {"type": "ints", "default": []},
    "padding": {"type": "ints", "default": [0]},
}

SIGNATURES = {
    "gather": Signature("gather", _ANY_BITS, {**_PICKING, **_EXACT}),
    "index_select": Signature("gather", _ANY_BITS, {**_PICKING, **_EXACT}),
    "scatter_add": Signature(
        "scatter_add",
        (*FLOATS, "int32"),
        {**_PICKING, "inputs": {"input": {}, "index": _INDEX, "src": _DATA}},
    ),
    "sort": Signature(
        "sort",
        FLOATS,
        {**_SORTING, "attrs": {"dim": _LAST_DIM, "descending": _flag(False), "stable": _flag(False)}},
    ),
    "topk": Signature(
        "sort",
        FLOATS,
        {
            **_SORTING,
            "attrs": {"k": {"type": "int"}, "dim": _LAST_DIM, "largest": _flag(True), "sorted": _flag(True)},
        },
    ),
    "avg_pool2d": Signature(
        "pool",
        FLOATS,
        {
            **_POOLING,
            "attrs": {
                **_WINDOW,
                "ceil_mode": _flag(False),
                "count_include_pad": _flag(True),
                "divisor_override": {"type": "int", "default": 0},
            },
        },
    ),
    "max_pool2d": Signature(
        "pool",
        FLOATS,
        {
            **_POOLING,
            **_EXACT,
            "attrs": {**_WINDOW, "dilation": {"type": "ints", "default": [1]}, "ceil_mode": _flag(False)},
        },
    ),
}


def signature_of(operator: Operator) -> Signature:
    return SIGNATURES[str(operator.kind)]


def checks_indices(operator: Operator) -> bool:
    """Whether an index out of range is an error. Otherwise a load gives 0, and a store is dropped."""
    return bool(operator.document.data.get("check_indices", True))


def departures(operator: Operator) -> Iterator[Problem]:
    """Where the file asks for what its kind's kernels do not do."""
    document, kind, signature = operator.document, operator.kind, signature_of(operator)
    yield from foreign_names(document, signature.keys)
    yield from changed_tensors(document, signature.keys)
    for attr in operator.attrs:
        if (wanted := signature.keys["attrs"].get(attr.name, {}).get("type", attr.type)) != attr.type:
            path = ("attrs", attr.name, "type")
            yield document.problem(path, f"{attr.name} is of type {wanted} in {kind}", "remove `type`")
    if "formula" in document.data:
        place = document.locate("formula", key=True)
        yield Problem(f"{kind} takes no formula", place, "keep either `kind` or `formula`")
    if "check_indices" in document.data and "index" not in signature.keys["inputs"]:
        yield Problem(
            f"{kind} takes no indices", document.locate("check_indices", key=True), "remove `check_indices`"
        )
    yield from _dtype_departures(operator, signature)


def _dtype_departures(operator: Operator, signature: Signature) -> Iterator[Problem]:
    document = operator.document
    for variant in operator.variants:
        data = variant.dtypes["input"].name
        for section in ("inputs", "outputs"):
            for name, keys in signature.keys[section].items():
                own = (section, name, "dtype")
                path = own if document.has(*own) else ("dtypes",)
                found, wanted = variant.dtypes[name].name, "int64" if keys is _INDEX else data
                if name == "input" and data not in signature.dtypes:
                    remedy = f"it takes {', '.join(signature.dtypes)}"
                    yield document.problem(path, f"{operator.kind} does not take {data}", remedy)
                elif found != wanted:
                    remedy = "indices are int64, and the other tensors have the type of input"
                    yield document.problem(path, f"{name} is {found}, but must be {wanted}", remedy)
