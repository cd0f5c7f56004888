"""The `aclnn` key of an operator."""

_VALUE = ["string", "number", "boolean"]
ACLNN = {
    "description": "The CANN operator that `kind: aclnn` calls",
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "name": {"description": "Its function, such as aclnnAdd", "type": "string"},
        "args": {
            "description": "The arguments of NAMEGetWorkspaceSize, but for its last two",
            "type": "array",
            "items": {
                "type": [*_VALUE, "array", "object"],
                "items": {"type": _VALUE},
                "required": ["dtype"],
                "additionalProperties": False,
                "properties": {"dtype": {"description": "The tensor whose type to pass", "type": "string"}},
            },
        },
    },
}
