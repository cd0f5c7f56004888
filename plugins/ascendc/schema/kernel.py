"""The `kernel` key, of an operator or of a profile."""

_TEXT = {"type": "string", "minLength": 1}
_EXPRESSION = {"type": ["string", "number", "boolean"]}
_KEY = {"type": "integer", "minimum": 0, "maximum": 2**64 - 1}
_STRUCT = {
    "minProperties": 1,
    "maxProperties": 1,
    "additionalProperties": {"type": "array", "items": _EXPRESSION},
}
KERNEL = {
    "description": "A hand-written Ascend C kernel",
    "type": "object",
    "examples": [{"source": "kernel.asc", "entry": "twice", "args": ["x", "y", "numel(x)"]}],
    "additionalProperties": False,
    "properties": {
        "source": {**_TEXT, "description": "The kernel's file, from operators/NAME/"},
        "entry": {
            "description": "The __global__ function, with any template arguments; or one for each dtype",
            "type": ["string", "object"],
            "minLength": 1,
            "additionalProperties": _TEXT,
        },
        "args": {
            "description": "Tensors, workspace, expressions and {Struct: [fields]}, in the kernel's order",
            "type": "array",
            "items": {"type": ["string", "number", "boolean", "object"], **_STRUCT},
        },
        "tiling": {
            "description": "CANN op_host sources, whose tiling function sets the blocks, workspace and tiling key",
            "type": "array",
            "minItems": 1,
            "items": _TEXT,
        },
        "keys": {
            "description": "The tiling keys to compile, or a list for each dtype. Absent means all.",
            "type": ["array", "object"],
            "items": _KEY,
            "additionalProperties": {"type": "array", "items": _KEY},
        },
        "shapes": {
            "description": "With `inferred`, the op_host sources give the shapes of outputs that have none",
            "enum": ["inferred"],
        },
        "blocks": {"description": "How many blocks to launch", "type": ["string", "integer"]},
        "workspace": {"description": "The bytes of the workspace argument", "type": ["string", "integer"]},
    },
}
