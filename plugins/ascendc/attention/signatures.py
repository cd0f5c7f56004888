"""The tensors, attrs and conditions of each attention kind, and where a file departs from them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from opreg.backend import changed_tensors, foreign_names
from opreg.document import Document
from opreg.errors import Problem
from opreg.model import GRADIENT, Operator, Tensor

FLOATS = ("float16", "bfloat16", "float32")
HEAD_SIZES = (64, 128, 256)
# Elements from one row of a copy into L1 to the next, before the 950.
_MAX_PITCH = 65_535

# Scores then have a spread near 1, so that every key counts. Some standard cases widen it.
_DOMAIN = [-2, 2]
_QUERIES = ["batch", "heads", "q_len", "d"]
_KEYS = ["batch", "kv_heads", "kv_len", "d"]
_TOKENS = ["batch", "heads", "d"]
_CACHE = ["blocks", "block_size", "kv_heads", "d"]


def _inputs(**shapes: list[str]) -> dict[str, dict[str, Any]]:
    return {name: {"shape": shape, "domain": _DOMAIN} for name, shape in shapes.items()}


def _outputs(**shapes: list[str]) -> dict[str, dict[str, Any]]:
    return {name: {"shape": shape, "dtype": "query"} for name, shape in shapes.items()}


class Signature(NamedTuple):
    """What a kind takes and gives. `header` holds its kernels, and the function `launch`."""

    inputs: Mapping[str, Mapping[str, Any]]
    outputs: Mapping[str, Mapping[str, Any]]
    header: str = "forward.h"
    launch: str = "LaunchForward"
    paged: bool = False
    backward: bool = False


SIGNATURES = {
    "attention": Signature(_inputs(query=_QUERIES, key=_KEYS, value=_KEYS), _outputs(out=_QUERIES)),
    "attention_backward": Signature(
        _inputs(grad_out=_QUERIES, query=_QUERIES, key=_KEYS, value=_KEYS),
        _outputs(grad_query=_QUERIES, grad_key=_KEYS, grad_value=_KEYS),
        "backward.h",
        "LaunchBackward",
        backward=True,
    ),
    "paged_attention": Signature(
        {
            **_inputs(query=_TOKENS, key_cache=_CACHE, value_cache=_CACHE),
            "block_table": {
                "shape": ["batch", "max_blocks"],
                "dtype": "int32",
                "domain": [0, "max(blocks - 1, 0)"],
            },
            "seq_lens": {"shape": ["batch"], "dtype": "int32", "domain": [0, "max_blocks * block_size"]},
        },
        _outputs(out=_TOKENS),
        paged=True,
    ),
}


def signature_of(operator: Operator) -> Signature:
    return SIGNATURES[str(operator.kind)]


def further_inputs(operator: Operator) -> list[Tensor]:
    """Those that the file adds, for its formula."""
    return [tensor for tensor in operator.inputs if tensor.name not in signature_of(operator).inputs]


def _outputs_of(document: Document) -> dict[str, Mapping[str, Any]]:
    """The kind's own, and each gradient of a further input that the file asks for."""
    signature = SIGNATURES[document.data["kind"]]
    outputs = dict(signature.outputs)
    for name, keys in document.data.get("inputs", {}).items() if signature.backward else ():
        if name not in signature.inputs and GRADIENT + name in document.data.get("outputs", {}):
            outputs[GRADIENT + name] = {"shape": list((keys or {}).get("shape", ())), "dtype": name}
    return outputs


def is_causal(operator: Operator) -> bool:
    return bool(operator.document.data.get("causal"))


def head_sizes(document: Document) -> dict[str, int]:
    """By the name of their profiles."""
    return {f"d{size}": size for size in document.data.get("head_sizes", HEAD_SIZES)}


def implied_keys(document: Document) -> dict[str, Any]:
    signature, sizes = SIGNATURES[document.data["kind"]], head_sizes(document)
    profiles = {name: {"when": f"d == {size}"} for name, size in sizes.items()}
    conditions = {
        "kv_heads >= 1 and heads % kv_heads == 0": "each key head serves the same number of query heads",
        " or ".join(profile["when"] for profile in profiles.values()): (
            "each head size is a profile; add this one to `head_sizes`"
        ),
    }
    if "formula" in document.data:
        keys = "max_blocks * block_size" if signature.paged else "max(q_len, kv_len)"
        conditions[f"{keys} < {2**31}"] = "a formula's indices have 32 bits"
    if signature.paged:
        conditions[f"kv_heads * d <= {_MAX_PITCH}"] = "one copy cannot skip more elements between keys"
    return {
        "inputs": signature.inputs,
        "outputs": _outputs_of(document),
        "attrs": {"scale": {"type": "float", "default": 0.0}},
        "dtypes": ["float16", "bfloat16"],
        "profiles": profiles,
        "require": list(conditions),
        "require_reasons": conditions,
    }


def unread_keys(document: Document) -> Iterator[Problem]:
    """Those that the file may not set for its kind."""
    kind = document.data["kind"]
    if "profiles" in document.data:
        place = document.locate("profiles", key=True)
        yield Problem(f"{kind} sets its own profiles", place, "choose them with `head_sizes: [64, 128]`")
    if SIGNATURES[kind].paged and "causal" in document.data:
        place = document.locate("causal", key=True)
        yield Problem(f'"causal" has no meaning in {kind}', place, "remove it: the one query sees every key")


def departures(operator: Operator) -> Iterator[Problem]:
    """Where the file asks for what its kind's kernels do not do."""
    document, signature = operator.document, signature_of(operator)
    implied: dict[str, Any] = {"inputs": signature.inputs, "outputs": _outputs_of(document)}
    yield from changed_tensors(document, implied)
    if operator.formula is None:
        unread = dict.fromkeys(document.data["inputs"], "only a `formula` can read a further input")
        yield from foreign_names(document, {**implied, "attrs": {"scale": {}}}, unread)
    else:
        yield from foreign_names(document, {"outputs": implied["outputs"]})
    if any(attr.name == "scale" and attr.type != "float" for attr in operator.attrs):
        yield document.problem(("attrs", "scale", "type"), "scale is a float", "remove `type`")
    yield from dict.fromkeys(_dtype_departures(operator, signature))


def _dtype_departures(operator: Operator, signature: Signature) -> Iterator[Problem]:
    document = operator.document
    for variant in operator.variants:
        data = variant.dtype.name
        if data not in FLOATS:
            message = f"{operator.kind} does not take {data}"
            yield document.problem(("dtypes",), message, f"it takes {', '.join(FLOATS)}")
            continue
        for tensor in operator.outputs[len(signature.outputs) :]:
            if variant.dtypes[tensor.name].name not in FLOATS:
                message = f"{tensor.name} is {variant.dtypes[tensor.name].name}, but a gradient is a float"
                yield document.problem(("outputs", tensor.name), message, f"it takes {', '.join(FLOATS)}")
        for section, tensors in (("inputs", signature.inputs), ("outputs", signature.outputs)):
            for name, keys in tensors.items():
                found, wanted = variant.dtypes[name].name, "int32" if keys.get("dtype") == "int32" else data
                if found != wanted:
                    own = (section, name, "dtype")
                    message = f"{name} is {found}, but must be {wanted}"
                    yield document.problem(
                        own if document.has(*own) else ("dtypes",), message, "remove its type"
                    )
