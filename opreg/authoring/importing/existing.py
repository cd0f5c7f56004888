"""An operator project that a backend has read, as a definition with the cases of its own lists."""

from __future__ import annotations

import importlib
import importlib.util
import re
from collections.abc import Sequence
from typing import Any

from opreg.authoring.importing.calls import Call, case_cell, domains
from opreg.authoring.importing.definition import Case, Definition, dtype_name, listed
from opreg.authoring.importing.read import read_case_list
from opreg.authoring.importing.shapes import Shapes, infer_shapes
from opreg.errors import UserError
from opreg.model import Existing

_TORCH_MODULES = ("torch", "torch.nn.functional", "torch.special", "torch.linalg")


def existing_definition(existing: Existing) -> Definition:
    """Its tensors and attrs, under names that the registry can take."""
    definition = Definition(existing.name)
    for note in existing.notes:
        definition.note(note)
    keys = existing.keys
    names: dict[str, str] = {}
    for role, side in (("input", definition.inputs), ("output", definition.outputs)):
        for given, own in keys[f"{role}s"].items():
            names[given] = names.get(given) or definition.rename(given, role, names.values())
            side[names[given]] = dict(own)
    for given, own in keys["attrs"].items():
        definition.attrs[definition.rename(given, "attr", [*names.values(), *definition.attrs])] = dict(own)
    definition.dtypes = [{names[given]: dtype for given, dtype in row.items()} for row in keys["dtypes"]]
    return definition


def add_own_cases(definition: Definition, existing: Existing) -> None:
    """Take the cases of the list that has most calls of the operator, and the shapes and domains that they show."""
    lists = {}
    tensor_lists = [index for index, keys in enumerate(definition.inputs.values()) if keys.get("list")]
    for path in existing.case_lists:
        scratch = Definition(definition.name)
        try:
            calls = _fitting(
                definition, scratch, read_case_list(scratch, path, definition.name, tensor_lists)
            )
        except UserError as error:
            definition.note(f"{path.name}: {error.problems[0].message}")
        else:
            lists[path] = (calls, scratch)
    best = max(lists, key=lambda path: len(lists[path][0]), default=None)
    if unused := [path.name for path in lists if path != best or not lists[path][0]]:
        definition.note(f"the cases in {listed(unused)}")
    if best and lists[best][0]:
        calls, scratch = lists[best]
        definition.ids = scratch.ids
        if not existing.infers_shapes:
            definition.note(
                f"an OpDef has no shapes, so they are a guess from {best.name}: check the outputs'"
            )
        for note in scratch.notes:
            definition.note(note)
        _add_calls(definition, calls, existing.infers_shapes)
    elif existing.infers_shapes:
        definition.note(
            "an OpDef has no shapes, so the standard cases give all inputs one; else list `cases`"
        )
    else:
        definition.note("an OpDef has no shapes, so all tensors share one; add `shape` to any that differs")


def _fitting(definition: Definition, scratch: Definition, calls: Sequence[Call]) -> list[Call]:
    """The calls that suit the operator, each with all its inputs, and the types of one of its combinations."""
    count = len(definition.inputs)
    required = [index for index, keys in enumerate(definition.inputs.values()) if not keys.get("optional")]
    kept, left = [], []
    for call in calls:
        shapes = [*call.inputs, *[None] * (count - len(call.inputs))]
        given = [(i, dtype_name(call.dtypes[i])) for i, shape in enumerate(shapes) if shape is not None]
        rows = (list(row.values()) for row in definition.dtypes)
        fits = len(shapes) == count and all(shapes[index] is not None for index in required)
        types = next((row for row in rows if fits and all(row[i] == dtype for i, dtype in given)), None)
        if types:
            kept.append(call._replace(inputs=shapes, dtypes=types[:count]))
        else:
            left.append(call.location)
    scratch.leave_out(left, "the operator has other inputs or dtypes")
    return kept


def _add_calls(definition: Definition, calls: Sequence[Call], infers_shapes: bool) -> None:
    inputs = list(definition.inputs)
    outputs = [name for name in definition.outputs if name not in inputs]
    by_name = [_shapes(definition, call) for call in calls]
    shapes = infer_shapes(inputs, outputs or inputs[:1], by_name)
    definition.is_uniform = not any(shapes.keys.values())
    if infers_shapes:
        shapes = Shapes({name: {} for name in shapes.keys}, {})
    for name in (*inputs, *outputs):
        side = definition.inputs if name in inputs else definition.outputs
        if not side[name].get("list"):
            side[name] = shapes.keys[name] | side[name]
    for index, ends in domains(calls).items():
        definition.inputs[inputs[index]]["domain"] = ends
    offered = list(dict.fromkeys(key for call in calls for key in call.attrs))
    attrs = _attr_names(offered, list(definition.attrs))
    definition.attrs |= {name: {"type": "int", "default": 1} for name in shapes.sizes}
    if shapes.sizes:
        definition.note(
            f"no input explains {listed(list(shapes.sizes))}, so each is an attr that the cases give"
        )
    if unknown := [key for key in offered if key not in attrs]:
        definition.note(f"attributes that {definition.name} does not have: {listed(unknown)}")
    for call, tensors in zip(calls, by_name, strict=True):
        cells = {"name": call.name, "dtype": "_".join(call.dtypes)}
        cells |= call.cells(inputs)
        given = {attrs.get(key): value for key, value in call.attrs.items() if value is not None}
        cells |= {name: case_cell(value) for name, value in given.items() if name}
        if shapes.admits(tensors):
            cells |= {attr: str(tensors[name][axis]) for attr, (name, axis) in shapes.sizes.items()}
        definition.cases.append(Case(cells, call.location))


def _attr_names(offered: Sequence[str], own: Sequence[str]) -> dict[str, str]:
    """The operator's name for a list's attr: the same name, or else, if all the others are in place, the same place."""
    names = {_plain(name.removesuffix("_attr")): name for name in own} | {_plain(name): name for name in own}
    by_name = {key: names[_plain(key)] for key in offered if _plain(key) in names}
    by_place = dict(zip(offered, own, strict=False))
    return by_place if len(offered) == len(own) and by_name.items() <= by_place.items() else by_name


def _shapes(definition: Definition, call: Call) -> dict[str, Any]:
    """By tensor. Where a list does not give each output, all get the shape of its first."""
    names = list(definition.outputs)
    outputs = call.outputs if len(call.outputs) == len(names) else call.outputs[:1] * len(names)
    inputs = dict(zip(definition.inputs, call.inputs, strict=True))
    return inputs | {name: shape for name, shape in zip(names, outputs, strict=True) if name not in inputs}


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def torch_function(name: str) -> str | None:
    """The one that is named as the operator, apart from a suffix such as _v2. None without torch."""
    if importlib.util.find_spec("torch") is None:
        return None
    wanted = _plain(re.sub(r"(_custom|_v\d+)+$", "", name))
    for path in _TORCH_MODULES:
        module = importlib.import_module(path)
        for each in dir(module):
            is_public = each.islower() and each == each.strip("_")
            if is_public and _plain(each) == wanted and callable(getattr(module, each)):
                return f"{path}.{each}"
    return None
