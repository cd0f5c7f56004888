"""The backend's own keys. Every file is checked against all of them, so they stand apart from their families."""

from typing import Any

from .aclnn import ACLNN
from .attention import ATTENTION
from .kernel import KERNEL
from .matmul import MATMULS, SIGNATURE
from .schedule import SCHEDULE

_CHECK_INDICES = {
    "description": "Whether an index out of range is an error, which makes each call wait for its stream. "
    "Otherwise a load gives 0 and a store is dropped. The index kinds default to true.",
    "type": "boolean",
}

SCHEMA: dict[str, dict[str, Any]] = {
    "operator": {"aclnn": ACLNN, "kernel": KERNEL, "check_indices": _CHECK_INDICES, **SIGNATURE, **ATTENTION},
    "profile": {**SCHEDULE, "kernel": KERNEL, "matmuls": MATMULS},
}
