"""The key `backward`: the signature of a gradient's operator, and the file that `backward: auto` stands for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from opreg.document import Document, KeyPath
from opreg.errors import Problem, UserError
from opreg.hardware import DType
from opreg.model import GRADIENT, Defaults, Operator, Tensor, Variant

_SECTIONS = ("inputs", "outputs", "attrs")
_INHERITED = ("backend", "attrs", "ranks", "generate", "tolerance")


def derived_document(forward: Operator, defaults: Defaults) -> Document:
    """The keys of NAME_backward, as if all of them stood at `backward: auto`. Raises UserError."""
    assert defaults.backward is not None
    data = _signature_keys(forward)
    for key, own in defaults.backward(forward).items():
        if key in _SECTIONS and own is not None:
            own = _laid_over(data.get(key, {}), own)
        data[key] = own
    data = {key: value for key, value in data.items() if value is not None and key != "backward"}
    place = forward.document.places[("backward",)]
    return Document(forward.document.file, data, dict.fromkeys(_paths(data, ()), place))


def blamed_on_key(problems: Iterable[Problem], name: str, document: Document) -> list[Problem]:
    """The problems of a derived operator. It has no lines of its own, so they stand at `backward: auto`."""
    return [
        problem._replace(message=f"in {name}: {problem.message}", location=document.locate("backend"))
        if problem.location and problem.location.file == document.file
        else problem
        for problem in problems
    ]


def check_differentiable(forward: Operator) -> None:
    """Raises UserError unless a gradient's operator could have the contract's signature."""
    location = forward.document.locate("backward")
    for side, tensors in (("input", forward.inputs), ("output", forward.outputs)):
        if not forward.floats(tensors):
            raise UserError(
                f"{forward.name} has no float {side}, so it has no gradient", location, "remove it"
            )
    names = {*forward.dimensions, *(t.name for t in forward.inputs), *(attr.name for attr in forward.attrs)}
    for tensor in forward.floats(forward.tensors):
        if (name := GRADIENT + tensor.name) in names:
            message = f'the gradient of {tensor.name} needs the name "{name}", which is taken'
            raise UserError(message, location, f"rename {name}")


def signature_problems(forward: Operator, backward: Operator) -> Iterator[Problem]:
    """Where the operator that `backward` names differs from the contract."""
    gradients = [GRADIENT + tensor.name for tensor in forward.floats(forward.outputs)]
    wanted = {
        "inputs": [*gradients, *(tensor.name for tensor in forward.inputs)],
        "outputs": [GRADIENT + tensor.name for tensor in forward.floats(forward.inputs)],
        "attrs": [f"{attr.name} ({attr.type})" for attr in forward.attrs],
    }
    found = {
        "inputs": [tensor.name for tensor in backward.inputs],
        "outputs": [tensor.name for tensor in backward.outputs],
        "attrs": [f"{attr.name} ({attr.type})" for attr in backward.attrs],
    }

    def problem(message: str, path: KeyPath, remedy: str, *, warning: bool = False) -> Problem:
        remedy = f"{remedy}, at {backward.document.locate(*path, key=True)}"
        return forward.document.problem(("backward",), message, remedy, warning=warning)

    for section in _SECTIONS:
        if found[section] != wanted[section]:
            has, needs = (", ".join(each[section]) or "none" for each in (found, wanted))
            message = f"the {section} of {backward.name} are {has}, but {forward.name}'s gradient has {needs}"
            yield problem(message, (section,), f"declare those {section}, in that order")
    if found != wanted:
        return
    for own, other in zip(forward.inputs, backward.inputs[len(gradients) :], strict=True):
        if own.optional and not other.optional:
            message = f"{own.name} is optional, but {backward.name} needs it"
            yield problem(message, ("inputs", own.name), "add `optional: true`")
    taken = [[variant.dtypes[name] for name in wanted["inputs"]] for variant in backward.variants]
    needed = {
        ", ".join(f"{name}: {types[name].name}" for name in wanted["inputs"]): [
            types[name] for name in wanted["inputs"]
        ]
        for types, _ in _types(forward)
    }
    if missing := [text for text, types in needed.items() if types not in taken]:
        message = f"{backward.name} does not take {missing[0]}, so such a call has no gradient"
        yield problem(message, ("dtypes",), "add those types", warning=len(missing) < len(needed))


def _types(forward: Operator) -> Iterator[tuple[dict[str, DType], Variant]]:
    """The types of the gradient's tensors, for each variant in which all that can be float are."""
    outputs, inputs = forward.floats(forward.outputs), forward.floats(forward.inputs)
    for variant in forward.variants:
        own = variant.dtypes
        if all(own[tensor.name].kind == "float" for tensor in (*outputs, *inputs)):
            types = {GRADIENT + tensor.name: own[tensor.name] for tensor in outputs}
            types |= {tensor.name: own[tensor.name] for tensor in forward.inputs}
            yield types | {GRADIENT + tensor.name: own[tensor.name] for tensor in inputs}, variant


def _signature_keys(forward: Operator) -> dict[str, Any]:
    written = forward.document.data
    inputs = {GRADIENT + tensor.name: _shape_key(tensor) for tensor in forward.floats(forward.outputs)}
    for tensor in forward.inputs:
        own = written["inputs"][tensor.name] or {}
        inputs[tensor.name] = {key: value for key, value in own.items() if key not in ("dtype", "tolerance")}
    outputs = {GRADIENT + tensor.name: _shape_key(tensor) for tensor in forward.floats(forward.inputs)}
    variants = list(_types(forward))
    if not variants:
        message = f"no variant of {forward.name} has floats in all the tensors that can be float"
        raise UserError(message, forward.document.locate("backward"), "split it into two operators")
    listed = _share_types({**outputs, **inputs}, [types for types, _ in variants])
    entries = [
        {name: types[name].name for name in listed} | ({"soc": list(variant.socs)} if variant.socs else {})
        for types, variant in variants
    ]
    fresh = {tensor.name for tensor in forward.outputs} - forward.in_place
    return {
        **{key: written[key] for key in _INHERITED if key in written},
        "description": f"The gradient of {forward.name}.",
        "inputs": inputs,
        "outputs": outputs,
        "dtypes": list({repr(entry): entry for entry in entries}.values()),
        "require": [each.text for each in forward.require if fresh.isdisjoint(each.tensors)],
        # Files, shapes and a first type are spelt for the forward operator's tensors.
        "cases": [
            case
            for case in forward.cases
            if (case == "standard" if isinstance(case, str) else not case.keys() & {"shapes", "dtype"})
        ],
    }


def _shape_key(tensor: Tensor) -> dict[str, Any]:
    if tensor.shape is None:
        return {}
    return {"shape": [*(["..."] if tensor.shape.batch else []), *(dim.source for dim in tensor.shape.dims)]}


def _share_types(tensors: Mapping[str, dict[str, Any]], variants: Sequence[Mapping[str, DType]]) -> list[str]:
    """Give a `dtype` to each tensor whose type is another's or fixed. The rest, which name a variant, are returned."""
    listed: dict[tuple[DType, ...], str] = {}
    for name in variants[0]:
        types = tuple(each[name] for each in variants)
        if types in listed:
            tensors[name]["dtype"] = listed[types]
        elif listed and len(set(types)) == 1:
            tensors[name]["dtype"] = types[0].name
        else:
            listed[types] = name
    return list(listed.values())


def _laid_over(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, keys in own.items():
        both = isinstance(keys, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = {**base[name], **keys} if both else keys
    return merged


def _paths(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    yield path
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths(each, (*path, key))
