"""A kernel's `args`, `blocks` and `workspace`, checked against its declaration and the SoC."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from opreg.backend import check_expression
from opreg.document import KeyPath
from opreg.errors import Problem, UserError, raise_errors
from opreg.expressions import Expression
from opreg.hardware import MAX_BLOCKS, SOCS, Soc

from .declarations import Parameter, core_count, waits_for_other_cores
from .spec import Kernel

# In `args`, a null pointer.
ABSENT = "nullptr"
_SOC_VALUES = ("cores", "ub_bytes")


@dataclass(frozen=True)
class Argument:
    """A tensor or buffer by `name`, a number, or a struct whose type is `name`."""

    kind: Literal["tensor", "buffer", "number", "struct"]
    name: str
    values: tuple[Expression, ...] = ()
    parameter: Parameter | None = None


def parse_expression(kernel: Kernel, source: Any, path: KeyPath) -> Expression:
    """An expression over the call's dimensions and scalar attrs."""
    operator = kernel.operator
    expression = Expression.parse(source, operator.document.locate(*path))
    if expression.names == ("workspace",) and "workspace" not in operator.dimensions:
        raise kernel.error(path, "the workspace has no size", "add `workspace: BYTES` to the kernel's keys")
    raise_errors(check_expression(operator, expression, path))
    others = {attr.name for attr in operator.attrs if attr.type in ("ints", "floats", "str")}
    if (expression.is_name and expression.text in others) or re.fullmatch(
        r"'[^']*'|\"[^\"]*\"", expression.text
    ):
        remedy = 'pass a list as an input tensor, and text as a comparison: mode == "fast"'
        raise kernel.error(path, f"{expression} is not a number", remedy)
    return expression


def parse_arguments(kernel: Kernel, default: Sequence[str], buffers: Sequence[str]) -> list[Argument]:
    """Its `args`, which may name `buffers`, each with the parameter that it meets."""
    items = kernel.keys.get("args", default)
    parameters = _parameters(kernel, items)
    arguments: list[Argument] = []
    problems: list[Problem] = []
    for index, item in enumerate(items):
        parameter = parameters[index] if parameters else None
        try:
            arguments.append(_argument(kernel, item, kernel.path("args", index), buffers, parameter))
        except UserError as error:
            problems += error.problems
    raise_errors(problems)
    return arguments


def _parameters(kernel: Kernel, items: Sequence[Any]) -> Sequence[Parameter] | None:
    for declaration in kernel.declarations:
        if declaration.accepts(len(items)):
            return declaration.parameters
    if not kernel.declarations:
        return None
    wanted = kernel.declarations[0].parameters or ()
    given = "args has" if "args" in kernel.keys else "without `args` it is given"
    listed = ", ".join(map(str, items))
    raise kernel.error(
        kernel.path("args"),
        f"{kernel.entry.name} takes {len(wanted)} arguments, but {given} {len(items)}: {listed}",
        f"list in `args` one for each of: {', '.join(each.text for each in wanted)}\n"
        'quote an expression that holds a comma, as "min(n, 8)"',
    )


def _argument(
    kernel: Kernel, item: Any, path: KeyPath, buffers: Sequence[str], parameter: Parameter | None
) -> Argument:
    if isinstance(item, Mapping):
        [(name, fields)] = item.items()
        if not re.fullmatch(r"[A-Za-z_]\w*(?:::\w+)*(?:<[\w:, <>]*>)?", str(name), re.A):
            raise kernel.error(path, f'"{name}" is not the name of a struct', "write {Tiling: [n, 8]}")
        values = (parse_expression(kernel, field, (*path, name, i)) for i, field in enumerate(fields))
        argument = Argument("struct", name, tuple(values), parameter)
    elif any(item == tensor.name for tensor in kernel.operator.tensors):
        argument = Argument("tensor", item, (), parameter)
    elif item in buffers:
        argument = Argument("buffer", item, (), parameter)
    else:
        argument = Argument("number", str(item), (parse_expression(kernel, item, path),), parameter)
    if parameter and (misfit := _misfit(kernel, argument, parameter)):
        raise kernel.error(
            path,
            f'"{argument.name}" is {misfit}, but {kernel.entry.name} takes `{parameter.text}` there',
            "list `args` in the order of the kernel's parameters",
        )
    return argument


def _misfit(kernel: Kernel, argument: Argument, parameter: Parameter) -> str | None:
    """What the argument is, if the parameter cannot take that."""
    if parameter.is_pointer if argument.kind == "number" else parameter.number_type:
        return f"a {argument.kind}"
    default = next((attr.default for attr in kernel.operator.attrs if attr.name == argument.name), None)
    is_integer = parameter.number_type not in (None, "float", "double")
    if is_integer and isinstance(default, float) and not default.is_integer():
        return f"{default} by default"
    return None


def parse_count(kernel: Kernel, key: str, soc: Soc, default: str) -> tuple[Expression, int | None]:
    """The expression of `blocks` or `workspace`, and its value if that is the same in every call."""
    expression = parse_expression(kernel, kernel.keys.get(key, default), kernel.path(key))
    if expression.tensors or not set(expression.names) <= set(_SOC_VALUES):
        return expression, None
    least = int(key == "blocks")
    try:
        value = expression.evaluate({"cores": core_count(kernel.core, soc), "ub_bytes": soc.ub_bytes})
    except TypeError:
        value = expression.text
    if type(value) is not int or value < least:
        raise kernel.error(
            kernel.path(key), f"{key} is {value}", f"it must be a whole number, at least {least}"
        )
    return expression, value


def parse_blocks(kernel: Kernel, soc: Soc) -> tuple[Expression, int | None]:
    """As `parse_count`. A fixed count must not exceed the cores."""
    expression, value = parse_count(kernel, "blocks", soc, "cores")
    cores = core_count(kernel.core, soc)
    if value is not None and value > cores:
        kind = "vector" if kernel.core == "vector" else "cube"
        larger = [s.name for s in SOCS.values() if s.arch == soc.arch and core_count(kernel.core, s) >= value]
        raise kernel.error(
            kernel.path("blocks"),
            f"{value} blocks do not fit the {cores} {kind} cores of {soc.name}",
            f"write `blocks: cores`, which is {cores} here"
            + (f", or build with soc={larger[0]}" if larger and not expression.names else ""),
        )
    return expression, value


def block_limit(kernel: Kernel, soc: Soc) -> int:
    """The most blocks of one launch. Independent vector blocks may queue for a core; others would hang."""
    queues = kernel.core == "vector" and not waits_for_other_cores(kernel.code)
    return MAX_BLOCKS if queues else core_count(kernel.core, soc)
