"""The `matmuls` key of a profile."""

from __future__ import annotations

from typing import Any

MODES = ("norm", "mdl", "specialmdl", "ibshare")
MAX_EXTENT = 2**24  # CANN's tiling multiplies these in 32 bits

_FLAG = {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 1, "maximum": 4096}
_BUFFERS = {"enum": [1, 2]}


def _object(properties: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False, **more}


def _triple(description: str, item: dict[str, Any] | None = None) -> dict[str, Any]:
    item = item or {"type": "integer", "minimum": 1, "maximum": MAX_EXTENT}
    return {"description": description, "type": "array", "items": item, "minItems": 3, "maxItems": 3}


# What may differ from one SoC to another.
_TILING = {
    "mode": {"enum": list(MODES), "description": "Matmul's template. Default: mdl."},
    "single_core": _triple("Upper bounds of M, N and K in one SetSingleShape."),
    "typical": _triple("The usual M, N and K of one SetSingleShape. Default: the bounds."),
    "base": _triple("M, N and K of one Mmad."),
    **dict.fromkeys(("depth_a1", "depth_b1", "step_m", "step_n", "step_ka", "step_kb"), _COUNT),
    **dict.fromkeys(("db_l0a", "db_l0b", "db_l0c"), _BUFFERS),
}

_MATMUL = _object(
    {
        **_TILING,
        "object": {"enum": ["Matmul", "MatmulImpl"]},
        "tiling": {
            "enum": ["static", "runtime"],
            "description": "Whether the tiling is folded. Default: static.",
        },
        "types": _object(
            {role: {"type": "string"} for role in ("a", "b", "c", "bias")},
            description="A dtype, or the tensor whose type it shares.",
        ),
        "formats": _object({role: {"enum": ["ND", "NZ", "nd", "nz"]} for role in ("a", "b", "c")}),
        "transpose_a": _FLAG,
        "transpose_b": _FLAG,
        "bias": _FLAG,
        "shared": {"enum": ["a", "b"], "description": "The operand that ibshare keeps in L1. Default: b."},
        "long_rows": {**_FLAG, "description": "Whether a row of A or B may exceed 65,535 elements."},
        "single_shape": _triple(
            "The largest M, N and K that a hand-written kernel passes to SetSingleShape, as expressions.",
            {"type": ["string", "integer"]},
        ),
        "soc": {
            "description": "Values that differ on a SoC, by its name or the start of it.",
            "type": "object",
            "additionalProperties": _object(_TILING),
        },
    },
    required=["single_core"],
)

SCHEMA = {
    "profile": {
        "matmuls": {
            "description": "Static Matmul configurations, by name.",
            "type": "object",
            "minProperties": 1,
            "maxProperties": 4,  # as many as one cube core serves
            "propertyNames": {"pattern": "^[A-Za-z][A-Za-z0-9_]{0,63}$"},
            "additionalProperties": _MATMUL,
        }
    }
}
