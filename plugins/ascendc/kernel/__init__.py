"""Hand-written kernels: the user's own source, compiled once for each variant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from opreg.backend import formula_defaults
from opreg.document import Document
from opreg.errors import Problem, UnsupportedError, UserError
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Harness, Unit

from ..launch_stub import require_launch_stub
from ..matmul import read_matmuls, validate_matmuls, with_matmuls
from ..matmul.entries import MatmulKeys
from .core_type import lost_core_type
from .declarations import waits_for_other_cores
from .direct import direct_units
from .library_headers import library_units
from .op_host import op_host_units, uses_model_headers
from .op_host.host import double_attrs, read_host, undeclared_soc
from .siblings import sibling_units
from .sources import Sources
from .spec import Kernel


class _Parsed(NamedTuple):
    """`Operator.parsed` of a hand-written kernel."""

    matmuls: MatmulKeys
    sources: Sources


def defaults(document: Document) -> Defaults:
    """A `formula` beside a kernel is its reference, and implies its tensors."""
    implied = formula_defaults(document) if "formula" in document.data else Defaults()
    return replace(
        implied,
        parsed=_Parsed(read_matmuls(document.data.get("profiles", {})), Sources()),
        infers_shapes=document.has("kernel", "shapes"),
        takes_storage=True,
    )


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    yield from validate_matmuls(operator, context)
    for variant in operator.variants:
        if variant.allows(context.soc):
            try:
                units(operator, variant, context)
                if "tiling" in (kernel := kernel_of(operator, variant, context)).keys:
                    yield from undeclared_soc(kernel)
                    yield from double_attrs(kernel)
                else:
                    yield from lost_core_type(kernel)
            except UserError as error:
                yield from error.problems
            except UnsupportedError:
                pass  # planning states the skip


def kernel_of(operator: Operator, variant: Variant, context: Context) -> Kernel:
    assert isinstance(operator.parsed, _Parsed)
    return Kernel(operator, variant, context, operator.parsed.sources)


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    kernel = kernel_of(operator, variant, context)
    own = op_host_units(kernel, context) if "tiling" in kernel.keys else direct_units(kernel, context)
    mixed = any({"cube", "vector"} <= set(unit.flags.cores) for unit in own)
    if mixed and (kernel.uses_matmul or waits_for_other_cores(kernel.code)):
        require_launch_stub(context)
    own += sibling_units(kernel.code.elsewhere, context)
    if uses_model_headers(context):
        sources = read_host(kernel).sources.values() if "tiling" in kernel.keys else ()
        own += library_units(name for code in (kernel.code, *sources) for name in code.missing)
    return with_matmuls(own, operator, variant, context)


def checks(operator: Operator, context: Context) -> Harness:
    return Harness()
