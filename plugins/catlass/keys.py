"""The backend's registry keys, and what its kinds imply."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from opreg.backend import changed_tensors, foreign_names, signature
from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors, suggest
from opreg.hardware import archs_with
from opreg.model import Defaults

from .profiles import CatlassKeys, read_profile
from .records import Kind, catalogue, kernels_of

if TYPE_CHECKING:
    from opreg.backend import Formula

# Not PADDING_BLOCK_ND, which copies out UB that it never wrote.
_PADDINGS = ("NO_PADDING", "PADDING_ND", "PADDING_NZ")
SLOTS = ("block_mmad", "epilogue", "scheduler", "kernel")

_MEANINGS = {
    "unit_flag": "Whether Mmad and Fixpipe synchronise through the unit flag. Off by default for int8.",
    "shuffle_k": "Whether cores start at different tiles of K.",
    "hf32": "Whether float32 operands are rounded to HF32.",
    "l1_resident": "Whether a tile that is still in L1 is used again.",
    "preload_stages": "How many tiles are loaded ahead.",
    "stages": "The number of buffers in each of L1, L0A and L0B.",
}


def schema() -> dict[str, dict[str, Any]]:
    def sizes(count: int, meaning: str) -> dict[str, Any]:
        items = {"type": "integer", "minimum": 1, "maximum": 65535}
        return {"description": meaning, "type": "array", "minItems": count, "maxItems": count, "items": items}

    def stages(most: int, meaning: str) -> dict[str, Any]:
        return {"description": meaning, "type": "integer", "minimum": 1, "maximum": most}

    parameters = {}
    for policy in catalogue().policies.values():
        for name, default in policy.parameters.items():
            meaning = _MEANINGS.get(name, f"The number of buffers in {name.partition('_')[0].upper()}.")
            switch = {"description": meaning, "type": "boolean"}
            parameters[name] = switch if isinstance(default, bool) else stages(8, meaning)
    component = {"type": "string", "pattern": r'^[^"\\\n:]+:[A-Za-z_][A-Za-z0-9_:]*$'}
    slots = {slot: {**component, "description": f"Your own {slot}, as `header.hpp:Name`."} for slot in SLOTS}
    return {
        "operator": {
            "transpose_a": {
                "description": "a is stored as [k, m], which is column-major.",
                "type": "boolean",
            },
            "transpose_b": {
                "description": "b is stored as [n, k], which is column-major.",
                "type": "boolean",
            },
            "bias": {"description": "The operator adds bias[n] to the product.", "type": "boolean"},
        },
        "profile": {
            "family": {"description": "CATLASS's kernel, such as `SplitkMatmul`.", "type": "string"},
            "dispatch": {
                "description": "The DispatchPolicy, with or without its template arguments.",
                "type": "string",
            },
            "l1_tile": sizes(3, "M, N and K of the tile in L1."),
            "l0_tile": sizes(3, "M, N and K of the tile in L0."),
            **parameters,
            **{
                f"pad_{name}": {
                    "description": f"How `OptimizedMatmul` lays out {name} first.",
                    "enum": list(_PADDINGS),
                }
                for name in "ab"
            },
            "epilogue_tile": sizes(2, "The rows and columns of the epilogue's tile."),
            "ub_stages": stages(2, "The number of the epilogue's buffers in UB."),
            "workspace_stages": stages(4, "How many tiles a cube core may be ahead of its vector cores."),
            "components": {
                "description": "Your own components, from operators/NAME/, in place of CATLASS's.",
                "type": "object",
                "additionalProperties": False,
                "properties": slots,
            },
        },
    }


def defaults(document: Document) -> Defaults:
    data = document.data
    kind = data.get("kind", "")
    kinds = catalogue().kinds
    if kind not in kinds:
        message = f'unknown kind "{kind}"' if kind else 'this backend needs the key "kind"'
        raise UserError(message, document.locate("kind"), suggest(kind, kinds))
    transposed = {key: data.get(key, False) for key in ("transpose_a", "transpose_b")}
    bias = data.get("bias", False)
    base = signature(document, **transposed, bias=bias, grouped=kind == "grouped_matmul")
    base = replace(base, keys=_adapted(base.keys, kinds[kind]))
    problems = []
    if "formula" in data and kinds[kind].formula:
        from opreg.backend import with_epilogue

        base = with_epilogue(base, data["formula"], document)
    else:
        problems += _foreign_keys(document, base.keys)
    if transposed["transpose_a"] and kind == "grouped_matmul":
        remedy = "remove it: the groups are rows of a[m, k]"
        problems.append(document.problem(("transpose_a",), f"{kind} cannot transpose a", remedy))
    profiles = {}
    for name, written in (data.get("profiles") or {"default": {}}).items():
        try:
            profiles[name] = read_profile(written, kind, document.locate("profiles", name, "dispatch"))
        except UserError as error:
            problems += error.problems
    raise_errors(problems)
    offered = {tag for kernel in kernels_of(kind) for tag in kernel.architectures}
    tags: set[str] = set()
    for profile in profiles.values():
        tags |= offered.intersection(profile.dispatch.architectures) if profile.dispatch else offered
    archs = archs_with(lambda each: each.name in tags)
    parsed = CatlassKeys(profiles, **transposed, bias=bias, formula=cast("Formula | None", base.parsed))
    return replace(base, archs=archs, parsed=parsed)


def _adapted(plain: Mapping[str, Any], kind: Kind) -> dict[str, Any]:
    """The keys of a plain product, changed as the kind's record says."""
    keys = dict(plain)
    for side in ("inputs", "outputs"):
        keys[side] = {
            name: {**each, "shape": [*kind.axes, *each["shape"]]} for name, each in plain[side].items()
        }
    for name, changes in kind.inputs.items():
        keys["inputs"][name] = {**keys["inputs"].get(name, {}), **changes}
    if kind.outputs:
        keys["outputs"] = kind.outputs
        del keys["dtype_defaults"]
    if kind.attrs:
        keys["attrs"] = kind.attrs
    if kind.dtypes:
        keys["dtypes"] = kind.dtypes
    return keys


def _foreign_keys(document: Document, keys: Mapping[str, Any]) -> list[Problem]:
    kind = document.data["kind"]
    problems = [
        *foreign_names(document, keys, {"bias": "add `bias: true`"} if kind == "matmul" else None),
        *changed_tensors(document, keys, transposable=("a", "b")),
    ]
    for name, fixed in keys.get("attrs", {}).items():
        if (document.data.get("attrs", {}).get(name) or {}).get("type", fixed["type"]) != fixed["type"]:
            message = f"{kind} sets the type of {name}"
            problems.append(document.problem(("attrs", name, "type"), message, f"it is {fixed['type']}"))
    if "formula" in document.data:
        problems.append(document.problem(("formula",), f"{kind} takes no formula", "remove it"))
    return problems
