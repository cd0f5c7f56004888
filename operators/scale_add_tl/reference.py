from typing import Any


def scale_add(x: Any, other: Any, alpha: float) -> Any:
    return alpha * x + other
