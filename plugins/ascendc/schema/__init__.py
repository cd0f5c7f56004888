"""The backend's own keys. Every file is checked against all of them, so they stand apart from their families."""

from typing import Any

from .aclnn import ACLNN
from .attention import ATTENTION
from .kernel import KERNEL
from .matmul import MATMULS, SIGNATURE

_TILE_LENGTH = {
    "description": "Elements in a tile. The default is the most that UB holds.",
    "type": "integer",
    "minimum": 1,
}

_BYPASS_L2 = {
    "description": "Tensors that a formula's kernels keep out of L2, so that the others stay there.",
    "type": "array",
    "items": {"type": "string"},
}

_CHECK_INDICES = {
    "description": "Whether an index out of range is an error, which makes each call wait for its stream. "
    "Otherwise a load gives 0 and a store is dropped. The index kinds default to true.",
    "type": "boolean",
}

SCHEMA: dict[str, dict[str, Any]] = {
    "operator": {"aclnn": ACLNN, "kernel": KERNEL, "check_indices": _CHECK_INDICES, **SIGNATURE, **ATTENTION},
    "profile": {"tile_length": _TILE_LENGTH, "bypass_l2": _BYPASS_L2, "kernel": KERNEL, "matmuls": MATMULS},
}
