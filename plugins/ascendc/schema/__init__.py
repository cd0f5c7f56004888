"""The backend's own keys. Every file is checked against all of them, so they stand apart from their families."""

from .aclnn import ACLNN
from .kernel import KERNEL
from .matmul import MATMULS, SIGNATURE

_TILE_LENGTH = {
    "description": "Elements in a tile. The default is the most that UB holds.",
    "type": "integer",
    "minimum": 1,
}

SCHEMA = {
    "operator": {"aclnn": ACLNN, "kernel": KERNEL, **SIGNATURE},
    "profile": {"tile_length": _TILE_LENGTH, "kernel": KERNEL, "matmuls": MATMULS},
}
