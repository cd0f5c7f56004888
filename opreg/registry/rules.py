"""The rules of every backend's operators that a schema cannot state."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from typing import Any

from opreg.document import Document, KeyPath
from opreg.errors import Problem, nearest, suggest
from opreg.expressions import Expression
from opreg.formula.advice import formula_warnings
from opreg.hardware import SOCS
from opreg.model import BUILT_IN_VALUES, Defaults, Operator
from opreg.registry.schema import NAME_RULE
from opreg.values.shapes import solving_order

# A case holds attrs and dimensions beside its own keys.
_CASE_KEYS = ("name", "dtype", "shapes")
RESERVED_NAMES = (*BUILT_IN_VALUES, *_CASE_KEYS, "true", "false", "inf", "soc")

# As in the schema, which never sees the names that a formula or a shape brings in.
_NAME = r"[A-Za-z][A-Za-z0-9_]{0,63}"
# The text under these keys is only ever quoted. Any other may become a path, or a word of a command.
_FREE_TEXT = ("description", "attrs", "formula")
_PLACE = r"(?! )[^,:\0-\x1f]+(?<! )(:[1-9][0-9]{0,8})?"


def check_rules(operator: Operator) -> Iterator[Problem]:
    yield from _names(operator)
    yield from _dimensions(operator)
    yield from _sizes(operator)
    for path, expression in _expressions(operator):
        yield from check_expression(operator, expression, path)
    yield from _socs(operator)
    yield from _tolerances(operator)
    yield from _waivers(operator)
    yield from formula_warnings(operator)
    document = operator.document
    if operator.kind and "kernel" in document.data:
        yield document.problem(("kernel",), "a kind generates its own kernel", "remove `kind` or `kernel`")
    for tensor in operator.inputs:
        if tensor.default is not None and not tensor.optional:
            path = ("inputs", tensor.name, "default")
            yield document.problem(path, "only an optional input has a default", "add `optional: true`")


def check_text(document: Document) -> Iterator[Problem]:
    """The characters that an escape such as "\\0" can put into text, and that no path or command can hold."""

    def visit(value: Any, path: KeyPath) -> Iterator[Problem]:
        if isinstance(value, dict | list):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from visit(each, (*path, key))
        elif isinstance(value, str) and "\0" in value:
            remedy = "remove it; in single quotes a backslash stays a backslash, as in '\"\\0\"'"
            yield document.problem(path, "this text holds a NUL character", remedy)
        elif isinstance(value, str) and path[0] == "defines" and re.search(r"[\r\n]", value.rstrip()):
            remedy = "a compiler drops all but the first: write it on one line, or in a header"
            yield document.problem(path, "this macro has several lines", remedy)

    for key, value in document.data.items():
        if key not in _FREE_TEXT:
            yield from visit(value, (key,))


def unused_attrs(operator: Operator, defaults: Defaults) -> Iterator[Problem]:
    """A formula takes each unknown name for an input, so a misspelt attr shows only by the attr going unused."""
    document = operator.document
    if operator.formula is None:
        return
    used = set(re.findall(r"\w+", re.sub(r"#.*", "", operator.formula)))
    used.update(defaults.keys.get("attrs", ()), *(each.names for _, each in _expressions(operator)))
    undeclared = [tensor.name for tensor in operator.inputs if not document.has("inputs", tensor.name)]
    has_kernel = "kernel" in document.data or any("kernel" in each.options for each in operator.profiles)
    for name in (attr.name for attr in operator.attrs if attr.name not in used):
        if slip := nearest(name, undeclared):
            message = f'"{slip}" is taken for an input tensor, and the attr "{name}" is never used'
            yield document.problem(("inputs", slip), message, f'did you mean "{name}"?', warning=True)
        elif not has_kernel and not operator.data:
            place = document.locate("attrs", name, key=True)
            remedy = "use it in the formula, or remove it"
            yield Problem(f'the attr "{name}" is never used', place, remedy, warning=True)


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
        if tensor.shape and tensor.is_list:
            yield (side, tensor.name, "count"), tensor.shape.dims[0]
        elif tensor.shape:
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
            yield Problem(
                f'"{name}" is a reserved word',
                location,
                f"give the {role} another name, such as {name}_{role}",
            )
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
        if path[2:3] in (("shape",), ("count",)) and outputs.intersection(dim.tensors):
            yield operator.document.problem(path, "a shape cannot depend on an output", "use the inputs")


def _sizes(operator: Operator) -> Iterator[Problem]:
    """The fixed extents that no tensor can have, alone or together."""
    elements: dict[KeyPath, int] = {}
    for path, dim in _expressions(operator):
        if path[2:3] != ("shape",) or dim.names or dim.tensors or not dim.compares_text_only(()):
            continue
        extent, before = dim.evaluate({}), elements.get(path[:2], 1)
        if isinstance(extent, str) or not extent >= 0 or extent % 1 > 0:
            yield operator.document.problem(
                path, f"an extent cannot be {dim}", "write a whole number, 0 or more"
            )
        elif extent and before < 2**63:
            elements[path[:2]] = before * extent
            if before * extent >= 2**63:
                message = f'"{path[1]}" would have {before * extent:,} elements or more'
                yield operator.document.problem(path, message, "sizes are 64-bit integers: make it smaller")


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


def _waivers(operator: Operator) -> Iterator[Problem]:
    for index, waiver in enumerate(operator.document.data.get("waive", ())):
        if "at" in waiver and not re.fullmatch(_PLACE, waiver["at"]):
            remedy = 'write one file and line, as in "kernel.asc:41", or the file alone'
            yield operator.document.problem(("waive", index, "at"), "this is not a place in a source", remedy)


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
