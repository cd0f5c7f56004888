from typing import Any

import numpy as np


def attention(query: Any, key: Any, value: Any, scale: float) -> Any:
    scores = scale * query @ key.swapaxes(-1, -2)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ value
