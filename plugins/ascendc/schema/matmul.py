"""The `matmuls` key of a profile."""

from __future__ import annotations

from typing import Any

MODES = ("norm", "mdl", "specialmdl", "ibshare")
MAX_EXTENT = 2**24  # CANN's tiling multiplies these in 32 bits


def _flag(description: str) -> dict[str, Any]:
    return {"type": "boolean", "description": description}


def _count(description: str) -> dict[str, Any]:
    return {"type": "integer", "minimum": 1, "maximum": 4096, "description": description}


def _object(properties: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False, **more}


def _triple(description: str, item: dict[str, Any] | None = None) -> dict[str, Any]:
    item = item or {"type": "integer", "minimum": 1, "maximum": MAX_EXTENT}
    return {"description": description, "type": "array", "items": item, "minItems": 3, "maxItems": 3}


# At the top of a file, as in the other backends. They hold for the Matmul of every profile.
SIGNATURE = {
    "transpose_a": _flag("For `kind: matmul`: a is stored as [k, m]."),
    "transpose_b": _flag("For `kind: matmul` and `grouped_matmul`: each matrix of b is stored as [n, k]."),
    "bias": _flag("For `kind: matmul` and `grouped_matmul`: there is an input bias[n], or bias[groups, n]."),
}

# What may differ from one SoC to another.
_TILING = {
    "mode": {"enum": list(MODES), "description": "Matmul's template. Default: mdl."},
    "single_core": _triple("Upper bounds of M, N and K in one SetSingleShape."),
    "typical": _triple("The usual M, N and K of one SetSingleShape. Default: the bounds."),
    "base": _triple("M, N and K of one Mmad."),
    "depth_a1": _count("Base blocks of A in L1: once or twice step_m x step_ka."),
    "depth_b1": _count("Base blocks of B in L1: once or twice step_n x step_kb."),
    "step_m": _count("Base blocks along M in one load of A into L1."),
    "step_n": _count("Base blocks along N in one load of B into L1."),
    "step_ka": _count("Base blocks along K in one load of A into L1."),
    "step_kb": _count("Base blocks along K in one load of B into L1."),
    **{f"db_l0{role}": {"enum": [1, 2], "description": f"Buffers in L0{role.upper()}."} for role in "abc"},
}

_MATMUL = _object(
    {
        **_TILING,
        "object": {"enum": ["Matmul", "MatmulImpl"], "description": "The C++ class. Default: Matmul."},
        "tiling": {
            "enum": ["static", "runtime"],
            "description": "Whether the tiling is folded. Default: static.",
        },
        "types": _object(
            {
                role: {"type": "string", "description": f"The type of {role}."}
                for role in ("a", "b", "c", "bias")
            },
            description="A dtype, or the tensor whose type it shares.",
        ),
        "formats": _object(
            {
                role: {"enum": ["ND", "NZ", "nd", "nz"], "description": f"The layout of {role}."}
                for role in "abc"
            },
            description="Layouts in global memory. Default: ND.",
        ),
        "transpose_a": _flag("Whether A is stored as [K, M]."),
        "transpose_b": _flag("Whether B is stored as [N, K]."),
        "bias": _flag("Whether a bias is added to each row."),
        "shared": {"enum": ["a", "b"], "description": "The operand that ibshare keeps in L1. Default: b."},
        "long_rows": _flag("Whether a row of A or B may exceed 65,535 elements."),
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

MATMULS = {
    "description": "Static Matmul configurations, by name.",
    "type": "object",
    "minProperties": 1,
    "maxProperties": 4,  # as many as one cube core serves
    "propertyNames": {"pattern": "^[A-Za-z][A-Za-z0-9_]{0,63}$"},
    "additionalProperties": _MATMUL,
}
