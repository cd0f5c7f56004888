"""The keys of a profile that steer a generated kernel."""

from typing import Any

MAX_TILE_ROWS = 248  # as in opreg/formula/row_tiling.h


def _count(description: str, **limits: int) -> dict[str, Any]:
    return {"description": description, "type": "integer", "minimum": 1, **limits}


SCHEDULE = {
    "tile_length": _count("Elements in a tile. The default is the most that UB holds."),
    "tile_rows": _count(
        "The most rows in a formula's tile. The default is all that fit.", maximum=MAX_TILE_ROWS
    ),
    "cores": _count(
        "The most cores that a formula's or a product's launch takes. A product counts cube cores.",
        maximum=4096,
    ),
    "block": {
        "description": "M and N of the blocks into which a product is cut. The default depends on the call.",
        "type": "array",
        "items": {"type": "integer", "minimum": 1},
        "minItems": 2,
        "maxItems": 2,
    },
    "split_k": _count("The parts into which a product cuts K. The default depends on the call.", maximum=64),
    "bypass_l2": {
        "description": "Tensors that a formula's or a product's kernels keep out of L2, so that the others stay there.",
        "type": "array",
        "items": {"type": "string"},
    },
}
