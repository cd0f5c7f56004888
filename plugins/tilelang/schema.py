"""The registry keys of the TileLang backend."""

from __future__ import annotations

from typing import Any

_ARGUMENT = {"type": ["string", "number", "boolean"]}

_OF_A_PROFILE: dict[str, Any] = {
    "mode": {
        "description": "Developer mode leaves placement and synchronisation to TileLang; Expert mode spells them.",
        "enum": ["developer", "expert"],
    },
    "block": {
        "description": "The rows and columns of a formula's block, or the M, N and K of a matmul's.",
        "type": "array",
        "minItems": 1,
        "maxItems": 3,
        "items": {"type": "integer", "minimum": 1, "maximum": 2**20},
    },
    "autotune": {
        "description": "Whether the script can search the legal blocks on a device.",
        "type": "boolean",
    },
    "kernel": {
        "description": "A hand-written kernel.",
        "type": "object",
        "examples": [{"source": "kernel.py"}],
        "additionalProperties": False,
        "properties": {
            "source": {
                "description": "Its Python file, in operators/NAME/.",
                "type": "string",
                "minLength": 1,
            },
            "entry": {
                "description": "The function under tilelang.jit, or one for each dtype.",
                "type": ["string", "object"],
                "additionalProperties": {"type": "string"},
            },
            "args": {
                "description": "That function's arguments, by name or in order: expressions, `dtype` or `x_dtype`.",
                "type": ["object", "array"],
                "items": _ARGUMENT,
                "additionalProperties": _ARGUMENT,
            },
        },
    },
}

SCHEMA = {
    "operator": {
        **_OF_A_PROFILE,
        "transpose_a": {"description": "For a matmul: a is stored as [k, m].", "type": "boolean"},
        "transpose_b": {"description": "For a matmul: b is stored as [n, k].", "type": "boolean"},
        "bias": {"description": "For a matmul: there is an input bias[n].", "type": "boolean"},
    },
    "profile": _OF_A_PROFILE,
}
