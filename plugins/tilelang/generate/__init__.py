"""Writes example_NAME.py for a formula or a matrix product."""

from __future__ import annotations

from opreg.backend import Contract, formula_of, lower_kernels
from opreg.errors import UserError
from opreg.hardware import Soc
from opreg.model import Operator, Variant

from .formula import FormulaScript, RowScript
from .indexing import require_one_kernel
from .matmul import CubeScript, MatmulScript
from .nest import NestScript
from .product import ProductScript

Script = RowScript | CubeScript


def make_script(operator: Operator, variant: Variant, soc: Soc) -> Script:
    """Raises UserError, with the sum that failed, if the variant does not fit the chip."""
    if operator.kind:
        return MatmulScript(operator, variant, soc)
    if operator.formula is None:
        place = operator.document.locate("profiles", variant.profile.name, key=True)
        raise UserError(
            f'profile "{variant.profile.name}" has no kernel', place, "give it one, or add a formula"
        )
    formula = formula_of(operator)
    if formula.by_rows:
        return FormulaScript(operator, variant, soc)
    lowered = lower_kernels(formula, variant.dtypes)
    require_one_kernel(formula, lowered)
    script = ProductScript if isinstance(lowered.schedule.kernels[0], Contract) else NestScript
    return script(operator, variant, soc, formula, lowered)
