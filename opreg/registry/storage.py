"""The rules of tensor lists and of formats other than ND."""

from __future__ import annotations

from collections.abc import Iterator

from opreg.errors import Problem
from opreg.model import NZ, Defaults, Operator, Tensor

_NOT_FOR_LISTS = {
    "shape": "each call gives its members' shapes, and `count` names their number",
    "broadcast": "remove it",
    "unique": "remove it",
}


def check_storage(operator: Operator, defaults: Defaults) -> Iterator[Problem]:
    document = operator.document
    for tensor in operator.tensors:
        place = ("inputs" if tensor in operator.inputs else "outputs", tensor.name)
        if document.has(*place, "count") and not tensor.is_list:
            yield document.problem((*place, "count"), "only a list has a count", "add `list: true`")
        if not tensor.is_list and tensor.format == "nd":
            continue
        key, what = ("list", "a tensor list") if tensor.is_list else ("format", f"the format {tensor.format}")
        if not defaults.takes_storage:
            message = f"only a hand-written Ascend C kernel takes {what}"
            yield document.problem((*place, key), message, f"remove `{key}`")
        elif tensor.is_list or tensor.format == NZ:
            for other in ("backward", "ranks", *(["formula"] if tensor.is_list else [])):
                if other in document.data:
                    message = f"an operator with {what} cannot have `{other}`"
                    yield document.problem((other,), message, "remove it")
        if tensor.is_list:
            yield from _list_problems(operator, tensor, place)
    yield from _unshaped_outputs(operator)


def _list_problems(operator: Operator, tensor: Tensor, place: tuple[str, str]) -> Iterator[Problem]:
    document = operator.document
    for key, remedy in _NOT_FOR_LISTS.items():
        if document.has(*place, key):
            yield document.problem((*place, key), f'a list cannot have "{key}"', remedy)
    if tensor.format == NZ and tensor in operator.outputs:
        yield document.problem(
            (*place, "format"), "an output list cannot have the format nz", "remove `format`"
        )
    if tensor in operator.inputs:
        return
    if not operator.infers_shapes and not any(each.is_list for each in operator.inputs):
        remedy = "they are those of the first input list, or else the operator's own, with `shapes: inferred`"
        yield document.problem(place, f"nothing gives the shapes of {tensor.name}'s members", remedy)
    elif not tensor.shape:
        remedy = "add `count`: a number, or an expression such as an attr's name"
        yield document.problem(place, f"nothing gives the number of {tensor.name}'s members", remedy)


def _unshaped_outputs(operator: Operator) -> Iterator[Problem]:
    """An output without a shape takes an input's, and a list has none to give."""
    if operator.infers_shapes or not operator.lists or not all(each.shape for each in operator.inputs):
        return
    for tensor in operator.outputs:
        if not tensor.shape and not tensor.is_list:
            remedy = "add `shape`, or leave it to the operator's own inference, with `shapes: inferred`"
            message = f"nothing gives the shape of {tensor.name}"
            yield operator.document.problem(("outputs", tensor.name), message, remedy)
