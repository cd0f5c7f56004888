"""Gradients of formulas: one reverse pass over a tensor graph, whose result is written as a formula again."""

from opreg.formula.gradient.derive import gradient_keys, with_slopes

__all__ = ["gradient_keys", "with_slopes"]
