"""Writes example_NAME.py for a formula or a matrix product."""

from __future__ import annotations

from opreg.errors import UserError
from opreg.hardware import Soc
from opreg.model import Operator, Variant

from .formula import FormulaScript
from .matmul import MatmulScript

Script = FormulaScript | MatmulScript


def make_script(operator: Operator, variant: Variant, soc: Soc) -> Script:
    """Raises UserError, with the sum that failed, if the variant does not fit the chip."""
    if operator.kind:
        return MatmulScript(operator, variant, soc)
    if operator.formula is None:
        place = operator.document.locate("profiles", variant.profile.name, key=True)
        raise UserError(
            f'profile "{variant.profile.name}" has no kernel', place, "give it one, or add a formula"
        )
    return FormulaScript(operator, variant, soc)
