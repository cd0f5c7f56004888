"""The backend's registry keys, and what its kinds imply."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opreg.backend import changed_tensors, foreign_names, signature
from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors, suggest
from opreg.hardware import archs_with
from opreg.model import Defaults

from .profiles import CatlassKeys, read_profile
from .records import catalogue, policies_of

KINDS = ("matmul", "quant_matmul")
SLOTS = ("block_mmad", "epilogue", "scheduler", "kernel")

_MEANINGS = {
    "unit_flag": "Whether Mmad and Fixpipe synchronise through the unit flag. Off by default for int8.",
    "shuffle_k": "Whether cores start at different tiles of K.",
    "hf32": "Whether float32 operands are rounded to HF32.",
    "l1_resident": "Whether a tile that is still in L1 is used again.",
    "preload_stages": "How many tiles are loaded ahead.",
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
        },
        "profile": {
            "dispatch": {
                "description": "The DispatchPolicy, with or without its template arguments.",
                "type": "string",
            },
            "l1_tile": sizes(3, "M, N and K of the tile in L1."),
            "l0_tile": sizes(3, "M, N and K of the tile in L0."),
            **parameters,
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
    kind = data.get("kind")
    if kind not in KINDS:
        message = f'unknown kind "{kind}"' if kind else 'this backend needs the key "kind"'
        raise UserError(message, document.locate("kind"), suggest(kind or "", KINDS))
    transposed = {key: data.get(key, False) for key in ("transpose_a", "transpose_b")}
    base = signature(document, **transposed)
    keys = _quantised(base.keys) if kind == "quant_matmul" else base.keys
    problems = _foreign_keys(document, keys)
    profiles = {}
    for name, written in (data.get("profiles") or {"default": {}}).items():
        try:
            profiles[name] = read_profile(written, kind, document.locate("profiles", name, "dispatch"))
        except UserError as error:
            problems += error.problems
    raise_errors(problems)
    tags: set[str] = set()
    for profile in profiles.values():
        for choice in [profile.dispatch] if profile.dispatch else policies_of(kind).values():
            tags.update(choice.architectures)
    archs = archs_with(lambda each: each.name in tags)
    return replace(base, keys=keys, archs=archs, parsed=CatlassKeys(profiles, **transposed))


def _quantised(keys: Mapping[str, Any]) -> dict[str, Any]:
    """d[m, n] = (a[m, k] @ b[k, n]) * scale[n] * per_token_scale[m]. The scales keep d within float16's range."""
    return {
        "inputs": {
            **{name: {**tensor, "domain": [-128, 127]} for name, tensor in keys["inputs"].items()},
            "scale": {"shape": ["n"], "dtype": "float32", "domain": [-0.01, 0.01]},
            "per_token_scale": {"shape": ["m"], "dtype": "scale", "domain": [-1, 1]},
        },
        "outputs": {"d": {"shape": ["m", "n"], "dtype": "bfloat16"}},
        "dtypes": ["int8"],
        "require": keys["require"],
    }


def _foreign_keys(document: Document, keys: Mapping[str, Any]) -> list[Problem]:
    problems = [*foreign_names(document, keys), *changed_tensors(document, keys, transposable=("a", "b"))]
    if "formula" in document.data:
        problems.append(document.problem(("formula",), "this backend takes no formula", "remove it"))
    return problems
