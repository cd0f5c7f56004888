"""`opreg export` of a hand-written kernel: its source, with the tiling that its registry file states."""

from __future__ import annotations

from dataclasses import replace

from opreg.errors import UnsupportedError
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Exportable

from ..matmul.entries import keys_of
from . import kernel_of
from .direct import TEMPLATES, direct_units
from .op_host.keys import default_task


def exportable_kernel(operator: Operator, variant: Variant, context: Context) -> Exportable:
    """Raises UnsupportedError with the reason."""
    kernel = kernel_of(operator, variant, context)
    if "tiling" in kernel.keys:
        raise UnsupportedError(f"it is a CANN operator project already, with its kernel in {kernel.source}")
    if keys_of(operator).profiles.get(variant.profile.name):
        raise UnsupportedError("its source includes matmuls.h, which differs from variant to variant")
    if len({kernel_of(operator, each, context).source for each in operator.variants}) > 1:
        raise UnsupportedError("its profiles have different sources, which CANN would compile as one")
    unit = direct_units(kernel, context)[0]
    # The defines give each variant's entry a name of its own in one library.
    unit = replace(unit, template=TEMPLATES / "exported.asc.j2", flags=replace(unit.flags, defines=()))
    return Exportable((unit,), variant.name, default_task(kernel).name)
