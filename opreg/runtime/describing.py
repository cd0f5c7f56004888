"""An operator's function in words: the text of `help()`, and the parameters of its signature and type stub."""

from __future__ import annotations

import contextlib
import inspect
import textwrap
from typing import Any, NamedTuple

from ..model import Attr, Operator, Tensor
from .manifest import Manifest
from .results import DTYPE, GROUP, OUT, fresh_outputs, result_keywords, takes_group, typed_output
from .signature import LAST_AXIS, NORMALIZED_SHAPE, signature

_PYTHON_TYPES = {"ints": "int | Sequence[int]", "floats": "Sequence[float]"}
REQUIRED = inspect.Parameter.empty


class Parameter(NamedTuple):
    """`annotation` calls an array or a tensor `Tensor`."""

    name: str
    annotation: str
    default: Any = REQUIRED
    keyword_only: bool = False


def python_parameters(operator: Operator) -> list[Parameter]:
    parameters = [_parameter(each) for each in signature(operator).parameters]
    if OUT in result_keywords(operator):
        parameters.append(Parameter(OUT, f"{_tensors(len(fresh_outputs(operator)))} | None", None, True))
    if DTYPE in result_keywords(operator):
        parameters.append(Parameter(DTYPE, "object", None, True))
    if takes_group(operator):
        parameters.append(Parameter(GROUP, "object", None, True))
    return parameters


def result_annotation(operator: Operator) -> str:
    results = ["list[Tensor]" if tensor.is_list else "Tensor" for tensor in operator.outputs]
    return results[0] if len(results) == 1 else f"tuple[{', '.join(results)}]"


def python_signature(operator: Operator) -> inspect.Signature | None:
    """None if Python cannot spell it, as when a required attr follows an optional input."""
    kinds = {False: inspect.Parameter.POSITIONAL_OR_KEYWORD, True: inspect.Parameter.KEYWORD_ONLY}
    with contextlib.suppress(ValueError):
        parameters = python_parameters(operator)
        return inspect.Signature(
            [inspect.Parameter(p.name, kinds[p.keyword_only], default=p.default) for p in parameters]
        )
    return None


def docstring(manifest: Manifest) -> str:
    operator = manifest.operator
    words = []
    for each in python_parameters(operator):
        if each.keyword_only and "*" not in words:
            words.append("*")
        words.append(each.name if each.default is REQUIRED else f"{each.name}={each.default!r}")
    types = [", ".join(f"{name}: {t.name}" for name, t in v.dtypes.items()) for v in manifest.variants]
    sections = {
        "Formula": (operator.formula or "").strip().splitlines(),
        "Arguments": _arguments(operator),
        "Returns": [_tensor(operator, tensor) for tensor in operator.outputs],
        "Requires": [condition.text for condition in operator.require],
        "Types": list(dict.fromkeys(types)),
    }
    head = f"{operator.name}({', '.join(words)}) -> {', '.join(tensor.name for tensor in operator.outputs)}"
    parts = [head, operator.description.strip()]
    parts += [f"{k}:\n" + textwrap.indent("\n".join(lines), "    ") for k, lines in sections.items() if lines]
    return "\n\n".join(filter(None, parts))


def _tensors(count: int) -> str:
    return "Tensor" if count == 1 else f"tuple[{', '.join(['Tensor'] * count)}]"


def _parameter(each: Tensor | Attr) -> Parameter:
    if isinstance(each, Attr):
        default = REQUIRED if each.default is None else each.default
        return Parameter(each.name, _PYTHON_TYPES.get(each.type, each.type), default)
    kind = "Sequence[Tensor]" if each.is_list else "Tensor"
    return Parameter(each.name, f"{kind} | None", None) if each.optional else Parameter(each.name, kind)


def _arguments(operator: Operator) -> list[str]:
    parameters, takes_normalized_shape, _ = signature(operator)
    lines = [_tensor(operator, each) if isinstance(each, Tensor) else _attr(each) for each in parameters]
    if takes_normalized_shape:
        lines.insert(1, f"{NORMALIZED_SHAPE}: may stand here as in PyTorch, and must be the last extent")
    if OUT in result_keywords(operator):
        lines.append(f"{OUT}: where to write {', '.join(fresh_outputs(operator))}")
    if DTYPE in result_keywords(operator):
        lines.append(f"{DTYPE}: the type of {typed_output(operator)}")
    if takes_group(operator):
        lines.append(f"{GROUP}: a torch process group; the tensors are then this rank's, with no rank axis")
    return lines


def _tensor(operator: Operator, tensor: Tensor) -> str:
    words = [f"a tensor of shape {tensor.shape}" if tensor.shape else "a tensor"]
    if tensor.is_list:
        words = ["a list of tensors"]
    traits = {
        "optional": tensor.optional,
        "may broadcast": tensor.broadcast,
        "updated in place": tensor.name in operator.in_place,
    }
    return f"{tensor.name}: {', '.join(words + [trait for trait, holds in traits.items() if holds])}"


def _attr(attr: Attr) -> str:
    if attr is LAST_AXIS:
        return f"{attr.name}: must name the last axis"
    return f"{attr.name}: {_PYTHON_TYPES.get(attr.type, attr.type)}"
