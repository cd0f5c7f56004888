"""Between opreg's element types and torch's, which names them as NumPy and ml_dtypes do."""

from __future__ import annotations

from typing import Any

import torch

from ..hardware import DType


def type_name(dtype: Any) -> str:
    """NumPy's name for one of torch's types."""
    return str(dtype).removeprefix("torch.")


def torch_dtype(dtype: DType) -> Any:
    return getattr(torch, dtype.numpy)
