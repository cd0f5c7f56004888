from typing import Any


def affine(x: Any, bias: Any, scale: float) -> Any:
    return x * scale if bias is None else x * scale + bias
