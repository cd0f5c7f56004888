"""The order of an operator's arguments in Python: PyTorch's, where PyTorch has an operator of that name."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import Problem
from ..model import Attr, Operator, Tensor

_UNARY = """
    abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc erfinv exp exp2 expm1 floor frac hardsigmoid
    hardswish log log10 log1p log2 logical_not mish neg reciprocal relu relu6 round rsqrt selu sigmoid sign silu
    sin sinh sqrt square tan tanh trunc
"""
_BINARY = "atan2 div eq fmod ge gt hypot le logaddexp lt matmul maximum minimum mul ne remainder"

# As in ATen's native_functions.yaml. A tensor starts with "@", and an argument with a default ends in "=".
TORCH_SIGNATURES = {
    **dict.fromkeys(_UNARY.split(), "@self"),
    **dict.fromkeys(_BINARY.split(), "@self @other"),
    **dict.fromkeys(("add", "sub"), "@self @other alpha="),
    **dict.fromkeys(("mm", "bmm"), "@self @mat2"),
    **dict.fromkeys(("softmax", "log_softmax"), "@self dim dtype="),
    **dict.fromkeys(("addcmul", "addcdiv"), "@self @tensor1 @tensor2 value="),
    "avg_pool2d": "@self kernel_size stride= padding= ceil_mode= count_include_pad= divisor_override=",
    "clamp": "@self min= max=",
    "elu": "@self alpha= scale= input_scale=",
    "gather": "@self dim @index sparse_grad=",
    "gelu": "@self approximate=",
    "hardtanh": "@self min_val= max_val=",
    "index_select": "@self dim @index",
    "layer_norm": "@input normalized_shape @weight= @bias= eps= cudnn_enable=",
    "leaky_relu": "@self negative_slope=",
    "lerp": "@self @end @weight",
    "linear": "@input @weight @bias=",
    "max_pool2d": "@self kernel_size stride= padding= dilation= ceil_mode=",
    "rms_norm": "@input normalized_shape @weight= eps=",
    "scatter_add": "@self dim @index @src",
    "softplus": "@self beta= threshold=",
    "sort": "@self dim= descending= stable=",
    "topk": "@self k dim= largest= sorted=",
    "where": "@condition @self @other",
}

SHARED_NAMESPACE = "opreg"  # of torch.ops

# What PyTorch asks for, and an operator on the last axis already knows.
LAST_AXIS = Attr("dim", "int", -1)
NORMALIZED_SHAPE = "normalized_shape"
_IMPLIED = {
    "softmax": "dim",
    "log_softmax": "dim",
    "layer_norm": NORMALIZED_SHAPE,
    "rms_norm": NORMALIZED_SHAPE,
}


class Signature(NamedTuple):
    """`difference` says why it does not follow PyTorch's operator of that name, if there is one."""

    parameters: tuple[Tensor | Attr, ...]
    takes_normalized_shape: bool = False
    difference: str = ""


def signature(operator: Operator) -> Signature:
    plain: tuple[Tensor | Attr, ...] = (*operator.inputs, *operator.attrs)
    words = TORCH_SIGNATURES.get(operator.name, "").split()
    if not words:
        return Signature(plain)
    tensors, attrs = list(operator.inputs), {attr.name: attr for attr in operator.attrs}
    implied = None if _IMPLIED.get(operator.name) in attrs else _IMPLIED.get(operator.name)
    ordered: list[Tensor | Attr] = []
    left_out = ""
    for word in words:
        name = word.strip("@=")
        own = (tensors.pop(0) if tensors else None) if word[0] == "@" else attrs.pop(name, None)
        if name == implied:
            ordered += [LAST_AXIS] * (name == LAST_AXIS.name)
        elif own is None and not word.endswith("="):
            return Signature(plain, difference=f"it lacks {name}")
        elif own is None:
            left_out = left_out or name
        elif left_out:
            return Signature(plain, difference=f"it lacks {left_out}, which comes before {name}")
        else:
            ordered.append(own)
    if spare := [tensor.name for tensor in tensors] + list(attrs):
        return Signature(plain, difference=f"PyTorch's has no {', '.join(spare)}")
    return Signature(tuple(ordered), implied == NORMALIZED_SHAPE)


def signature_warnings(operator: Operator) -> list[Problem]:
    """For `opreg check`."""
    if not (difference := signature(operator).difference):
        return []
    theirs = ", ".join(word.strip("@=") for word in TORCH_SIGNATURES[operator.name].split())
    message = f"the arguments differ from those of PyTorch's {operator.name}({theirs}): {difference}"
    remedy = "follow PyTorch, so that one can replace the other, or choose another name"
    return [Problem(message, operator.document.locate("inputs", key=True), remedy, warning=True)]
