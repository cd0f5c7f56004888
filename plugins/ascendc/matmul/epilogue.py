"""The `formula` beside a kind of product. It is a formula's kernel on rows, which the product hands its tiles."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from opreg.backend import ONE, PRODUCT, epilogue_dtypes, epilogue_inputs, is_per_group
from opreg.errors import Problem, UnsupportedError, UserError
from opreg.hardware import Soc
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Flags, Unit

from .. import formula
from ..formula.addressing import Route
from ..formula.context import template_context
from ..formula.designs import Design, design
from ..formula.kernels import Transfer
from ..formula.report import facts
from .entries import GROUPED, keys_of
from .header import PARTS_BYTES

# What Eraser, of include/opreg/product/groups.h, takes of UB.
_ZEROS_BYTES = 4 * 1024


def epilogue_problems(operator: Operator, soc: Soc) -> Iterator[Problem]:
    document = operator.document
    for entry in keys_of(operator).entries:
        if entry.may_share:
            yield document.problem(entry.path, "mode ibshare takes no epilogue", "use another `mode`")
    for tensor in operator.outputs:
        if str(tensor.shape) != "[m, n]":
            message = f"an epilogue cannot give {tensor.name} the shape {tensor.shape}"
            yield document.problem(("outputs", tensor.name), message, "every output is [m, n]")
            return
    for variant in (each for each in operator.variants if each.allows(soc)):
        try:
            _design(operator, variant, soc)
        except UserError as error:
            yield from error.problems
        except UnsupportedError:
            continue


def _design(operator: Operator, variant: Variant, soc: Soc) -> Design:
    inner = replace(operator, inputs=epilogue_inputs(operator.inputs, operator.kind))
    room = soc._replace(ub_bytes=soc.ub_bytes - PARTS_BYTES - _ZEROS_BYTES)
    types = epilogue_dtypes(variant.dtypes)
    dtypes = {tensor.name: types[tensor.name] for tensor in inner.tensors}
    return design(inner, replace(variant, dtypes=dtypes), room, in_rows=True)


def add_epilogue(unit: Unit, operator: Operator, variant: Variant, context: Context) -> Unit:
    """A kind's unit, with the operator's formula on its vector cores."""
    made = _design(operator, variant, context.soc)
    routes = [_route(operator, each) for each in made.kernels["Rows"].kernel.transfers]
    extents = ["args.m", *(["args.groups"] if operator.kind == GROUPED else [])]
    loops = {"routes": routes, "extents": extents, "broadcasts": False}
    values = {**template_context(made), "epilogue": True, "loops": loops, "result": PRODUCT}
    own, ours = facts(made), unit.facts
    parts = {"name": "parts", "purpose": "the sums of a split K", "count": 1, "bytes": PARTS_BYTES}
    added = {
        "calls": [*ours["calls"], *own["calls"]],
        "buffers": [*own["buffers"], parts],
        "casts": f"{ours['casts']}; {own['casts']}",
        "workspace_bytes": "two blocks of sums for each core, or 4 * m * n for each part where K is split",
    }
    return replace(
        unit,
        context={**unit.context, **values},
        flags=unit.flags + Flags(includes=(formula.INCLUDE.as_posix(),), cores=("vector",)),
        facts={**ours, **added},
        template_dirs=(formula.TEMPLATES,),
    )


def _route(operator: Operator, transfer: Transfer) -> Route:
    """How a tensor is walked from row to row, and from group to group."""
    name = transfer.window.tensor
    tensor = next((each for each in operator.tensors if each.name == name), None)
    rows = [dim.text for dim in tensor.shape.dims[:-1]] if tensor and tensor.shape else ["m"]
    width, columns = ("1", "SINGLE") if transfer.window.width == ONE else ("args.n", "RANGE")
    by_group = tensor is not None and is_per_group(tensor, operator.kind)
    return Route("0", width, columns, [width if rows == ["m"] else "0", width if by_group else "0"], "", name)
