"""`opreg export`: the operators whose call is one launch, and the units that CANN's layout is made from."""

from __future__ import annotations

from opreg.errors import UnsupportedError
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Exportable

from .families import family_name, family_of
from .formula.launches import launches

_REFUSED = {
    "aclnn": "it calls an operator that CANN already has",
    "attention": "a call of attention may launch several kernels, and an operator of CANN launches one",
    "kinds": "the index, sort and pooling kinds launch their kernels from templates that only bisheng can compile",
}


def exportable(operator: Operator, variant: Variant, context: Context) -> Exportable:
    """Raises UnsupportedError with the reason."""
    family = family_name(operator.document)
    if family in _REFUSED:
        raise UnsupportedError(_REFUSED[family])
    if family == "kernel":
        from .kernel.export import exportable_kernel

        return exportable_kernel(operator, variant, context)
    if family == "formula":
        _require_one_kernel(operator, variant, context)
    units = tuple(family_of(operator.document).units(operator, variant, context))
    if any(unit.language == "host" for unit in units):
        raise UnsupportedError(f'the profile "{variant.profile.name}" tiles its Matmul at run time')
    return Exportable(units, f"{variant.name}_unit")


def _require_one_kernel(operator: Operator, variant: Variant, context: Context) -> None:
    made = launches(operator, variant, context.soc, teams=False)
    if made.sorts:
        raise UnsupportedError("a sort may launch several kernels, and an operator of CANN launches one")
    families = [kernel.family for kernel in made.lowered.schedule.kernels]
    if len(families) > 1:
        steps = f"{len(families)} steps ({', '.join(families)})"
        raise UnsupportedError(f"its formula takes {steps}, and an operator of CANN is one launch")
