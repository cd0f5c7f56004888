"""The rules of every backend's operators that a schema cannot state."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator

from opreg.document import KeyPath
from opreg.errors import Problem, suggest
from opreg.expressions import Expression
from opreg.hardware import SOCS
from opreg.model import BUILT_IN_VALUES, Operator
from opreg.registry.schema import NAME_RULE
from opreg.values.shapes import solving_order

# A case holds attrs and dimensions beside its own keys.
_CASE_KEYS = ("name", "dtype", "shapes")
RESERVED_NAMES = (*BUILT_IN_VALUES, *_CASE_KEYS, "true", "false", "inf", "soc")

# As in the schema, which never sees the names that a formula or a shape brings in.
_NAME = r"[A-Za-z][A-Za-z0-9_]{0,63}"


def check_rules(operator: Operator) -> Iterator[Problem]:
    yield from _names(operator)
    yield from _dimensions(operator)
    for path, expression in _expressions(operator):
        yield from check_expression(operator, expression, path)
    yield from _socs(operator)
    yield from _tolerances(operator)
    document = operator.document
    if operator.kind and "kernel" in document.data:
        yield document.problem(("kernel",), "a kind generates its own kernel", "remove `kind` or `kernel`")
    for tensor in operator.inputs:
        if tensor.default is not None and not tensor.optional:
            path = ("inputs", tensor.name, "default")
            yield document.problem(path, "only an optional input has a default", "add `optional: true`")


def check_expression(operator: Operator, expression: Expression, path: KeyPath) -> Iterator[Problem]:
    """The names in an expression that the operator does not have, or that it uses as the wrong type."""
    types = {attr.name: attr.type for attr in operator.attrs}
    tensors = [tensor.name for tensor in operator.tensors]
    known = [*operator.dimensions, *types, *BUILT_IN_VALUES]
    for name in expression.names:
        if name not in known:
            remedy = (
                f"for its element count, write numel({name})" if name in tensors else suggest(name, known)
            )
            yield operator.document.problem(path, f'unknown name "{name}" in "{expression}"', remedy)
        elif types.get(name) in ("ints", "floats") and not expression.is_name:
            yield operator.document.problem(path, f'"{name}" is a list', "expressions take single values")
    if not expression.compares_text_only({name for name, kind in types.items() if kind == "str"}):
        message = f'"{expression}" computes with text'
        yield operator.document.problem(path, message, "text can only be compared with text, by == and !=")
    for name in expression.tensors:
        if name not in tensors:
            yield operator.document.problem(path, f'unknown tensor "{name}"', suggest(name, tensors))


def _expressions(operator: Operator) -> Iterator[tuple[KeyPath, Expression]]:
    for tensor in operator.tensors:
        side = "inputs" if tensor in operator.inputs else "outputs"
        if tensor.shape:
            for index, dim in enumerate(tensor.shape.dims, tensor.shape.batch):
                yield (side, tensor.name, "shape", index), dim
        for index, end in enumerate(tensor.domain or ()):
            yield (side, tensor.name, "domain", index), end
    for index, condition in enumerate(operator.require):
        yield ("require", index), condition
    for profile in operator.profiles:
        if profile.when:
            yield ("profiles", profile.name, "when"), profile.when


def _declaration(operator: Operator, dimension: str) -> KeyPath:
    return next(path for path, each in _expressions(operator) if dimension in each.names)


def _names(operator: Operator) -> Iterator[Problem]:
    declared: list[tuple[str, str, KeyPath]] = [
        *(
            (t.name, "tensor", ("inputs" if t in operator.inputs else "outputs", t.name))
            for t in operator.tensors
        ),
        *((attr.name, "attr", ("attrs", attr.name)) for attr in operator.attrs),
        *((name, "dimension", _declaration(operator, name)) for name in operator.dimensions),
    ]
    seen: dict[str, str] = {}
    for name, role, path in declared:
        location = operator.document.locate(*path, key=True)
        if name in RESERVED_NAMES or keyword.iskeyword(name):
            yield Problem(f'"{name}" is a reserved word', location, f"give the {role} another name")
        elif not re.fullmatch(_NAME, name):
            yield Problem(f'"{name[:80]}" cannot be a name', location, NAME_RULE)
        elif name in seen:
            yield Problem(
                f'the {role} "{name}" has the name of a {seen[name]}', location, "rename one of them"
            )
        seen[name] = role


def _dimensions(operator: Operator) -> Iterator[Problem]:
    solved = {source.dimension for source in solving_order(operator)}
    for name in operator.dimensions:
        if name not in solved:
            remedy = f"let some input have it alone, as {name}, or in a linear form, as 2*{name} + 1"
            yield operator.document.problem(_declaration(operator, name), f'no shape gives "{name}"', remedy)
    outputs = {tensor.name for tensor in operator.outputs} - operator.in_place
    for path, dim in _expressions(operator):
        if path[2:3] == ("shape",) and outputs.intersection(dim.tensors):
            yield operator.document.problem(path, "a shape cannot depend on an output", "use the inputs")


def _tolerances(operator: Operator) -> Iterator[Problem]:
    """Beside `mismatch`, `atol` counts whole steps of an integer, which would let any float pass."""
    data = operator.document.data
    holders = [
        ((), data),
        *(((side, n), keys or {}) for side in ("inputs", "outputs") for n, keys in data[side].items()),
    ]
    for path, keys in holders:
        tolerance = keys.get("tolerance", {})
        rules = [
            ((), tolerance),
            *(((key,), rule) for key, rule in tolerance.items() if isinstance(rule, dict)),
        ]
        for inner, rule in rules:
            if "mismatch" in rule and "atol" in rule and "rtol" in rule:
                remedy = "give the integer output or dtype a tolerance of its own"
                message = "this `atol` would serve both integers, with `mismatch`, and floats, with `rtol`"
                yield operator.document.problem((*path, "tolerance", *inner, "atol"), message, remedy)


def _socs(operator: Operator) -> Iterator[Problem]:
    """A warning only, since a newer toolkit can describe SoCs that opreg does not know."""
    data = operator.document.data
    entries = data.get("dtypes", ())
    holders = [(("profiles", name), keys) for name, keys in data.get("profiles", {}).items()]
    holders += [(("dtypes", i), keys) for i, keys in enumerate(entries) if isinstance(keys, dict)]
    for path, keys in holders:
        for name in keys.get("soc", ()) if operator.document.has(*path, "soc") else ():
            if not any(soc.matches(name) for soc in SOCS.values()):
                message = f'no known SoC starts with "{name}"'
                yield operator.document.problem((*path, "soc"), message, suggest(name, SOCS), warning=True)
