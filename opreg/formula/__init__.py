"""Formulas: parsed, typed and scheduled into steps, for any backend to spell."""

from opreg.formula.parse import Formula, formula_defaults, formula_of, parse_formula

__all__ = ["Formula", "formula_defaults", "formula_of", "parse_formula"]
