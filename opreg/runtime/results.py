"""What a caller may say about a call's results: `out=` holds them, and `dtype=` gives a type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..errors import UserError
from ..model import Operator

OUT, DTYPE, GROUP = "out", "dtype", "group"


def fresh_outputs(operator: Operator) -> list[str]:
    """The outputs that are not inputs too."""
    return [tensor.name for tensor in operator.outputs if tensor.name not in operator.in_place]


def result_keywords(operator: Operator) -> list[str]:
    """Those of `out` and `dtype` that a call takes. An input or an attr called `out` keeps the word.

    An operator with a tensor list takes no `out`.
    """
    if not fresh_outputs(operator):
        return []
    taken = [tensor.name for tensor in operator.inputs] + [attr.name for attr in operator.attrs]
    return [DTYPE] if OUT in taken or operator.lists else [OUT, DTYPE]


def takes_group(operator: Operator) -> bool:
    """Whether a call takes a process group as `group`. An input or an attr of that name keeps the word."""
    taken = [tensor.name for tensor in operator.inputs] + [attr.name for attr in operator.attrs]
    return bool(operator.ranks) and GROUP not in taken


def typed_output(operator: Operator) -> str:
    """The output that `dtype=` speaks of: the first whose type the inputs leave open, or else the first."""
    fresh = fresh_outputs(operator)
    required = [tensor.name for tensor in operator.inputs if not tensor.optional]
    for name in fresh:
        of_inputs = {tuple(v.dtypes[each] for each in required) for v in operator.variants}
        with_output = {tuple(v.dtypes[each] for each in (*required, name)) for v in operator.variants}
        if len(with_output) > len(of_inputs):
            return name
    return next(iter(fresh), "")


def check_out_shapes(given: Mapping[str, Sequence[int]], needed: Mapping[str, Sequence[int]]) -> None:
    """Raises UserError."""
    for name, shape in given.items():
        if tuple(shape) != tuple(needed[name]):
            message = f"out has shape {list(shape)}, but {name} has {list(needed[name])}"
            raise UserError(message, remedy="out is never resized")
