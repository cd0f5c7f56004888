"""Judge every element of an output against its exact value."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from opreg.checks.tolerance_rules import Rule
from opreg.errors import UserError
from opreg.hardware import DType
from opreg.values.arrays import Array, bits, float_info, has_infinity, numpy_dtype, store

# CANN's two standards (opbase, docs/*/ops_precision_standard): the threshold of MERE, then rtol, atol and
# the cap on the absolute error of the mixed one.
_STANDARDS = {
    "float16": (2.0**-10, 2.0**-9, 2.0**-9, 0.1),
    "bfloat16": (2.0**-7, 2.0**-6, 2.0**-6, 1.0),
    "float32": (2.0**-13, 2.0**-10, 2.0**-16, 0.01),
    "e4m3": (2.0**-3, 2.0**-2, 2.0**-4, 1.0),
    "e5m2": (2.0**-2, 2.0**-1, 2.0**-3, 0.1),
}
# Vector units may flush what float32 holds only as a subnormal.
_UNDERFLOW = 2.0**-126


@dataclass(frozen=True)
class Verdict:
    """The arrays are flat. `errors` is 0 where a NaN or an infinity is right, and inf where one is wrong."""

    rule: str
    bad: Array
    errors: Array
    unwritten: Array

    @property
    def passed(self) -> bool:
        return not self.bad.any()


def marker(exact: Array, dtype: DType) -> Array:
    """An output's content before the run: at each element, something that cannot pass for the result."""
    unsigned = np.dtype(f"u{dtype.size}")
    usual, other = (np.frombuffer(bytes([byte] * dtype.size), unsigned)[0] for byte in (0xA5, 0x5A))
    if has_infinity(dtype) and dtype.size > 1:
        # A quiet NaN with a payload that no arithmetic makes.
        filled = np.full(exact.shape, usual | bits(store([np.nan], dtype))[0], unsigned)
    elif dtype.kind == "float":
        filled = np.where(np.isnan(store(exact, dtype)), other, unsigned.type(0xFF))
    else:
        near = np.abs(store(exact, dtype) - float(usual.view(dtype.numpy))) < 32
        filled = np.where(near & (dtype.kind != "bool"), other, usual)
    return np.asarray(filled, unsigned, order="C").view(numpy_dtype(dtype))


def spacing(values: Array, dtype: DType) -> Array:
    """One ULP of a floating type, at each value."""
    info = float_info(dtype)
    exponents = np.frexp(np.clip(np.abs(values), float(info.tiny), float(info.max)))[1]
    return np.asarray(np.ldexp(1.0, exponents - 1 - info.nmant))


def judge(
    actual: Array,
    exact: Array,
    dtype: DType,
    rule: Rule,
    slack: Callable[[], Array] | None = None,
    before: Array | None = None,
) -> Verdict:
    """`slack` gives the default rule's allowance for rounding. `before` is the output's marker."""
    actual, exact = actual.reshape(-1), exact.reshape(-1)
    unwritten = np.zeros(actual.shape, bool) if before is None else bits(actual) == bits(before.reshape(-1))
    with np.errstate(all="ignore"):
        if dtype.kind == "float":
            text, bad, errors = _floats(actual, exact.astype(np.float64, copy=False), dtype, rule, slack)
        else:
            text, bad, errors = _integers(actual, store(exact, dtype), rule)
    return Verdict(text, bad | unwritten | np.isinf(errors), errors, unwritten)


def _integers(actual: Array, wanted: Array, rule: Rule) -> tuple[str, Array, Array]:
    if actual.dtype.kind == "b":
        actual, wanted = bits(actual), bits(wanted)
    # Subtracting as unsigned integers is exact for every pair of values.
    errors = (bits(np.maximum(actual, wanted)) - bits(np.minimum(actual, wanted))).astype(np.float64)
    differing = errors > 0
    if "mismatch" not in rule:
        return "exact", differing, errors
    allowed, atol = math.ceil(round(rule["mismatch"] * actual.size, 9)), rule.get("atol", 1)
    text = f"at most {allowed:,} may differ, by {atol:g} at most"
    return text, differing if differing.sum() > allowed else errors > atol, errors


def _floats(
    actual: Array, exact: Array, dtype: DType, rule: Rule, slack: Callable[[], Array] | None
) -> tuple[str, Array, Array]:
    found = actual.astype(np.float64)
    errors = np.abs(found - exact)
    largest = float(float_info(dtype).max)
    odd = np.flatnonzero(~np.isfinite(errors) | (np.abs(exact) > largest))
    if odd.size:
        errors[odd] = _errors_at_the_edge(found[odd], exact[odd], dtype)
        exact = exact.copy()
        exact[odd] = np.clip(np.nan_to_num(exact[odd]), -largest, largest)
    if "standard" in rule:
        return (*_official(errors, np.abs(exact), dtype, rule["standard"]), errors)
    if "ulp" in rule:
        # The exact value may lie half a step from the nearest one that the type has.
        steps = spacing(exact, dtype)
        bad = errors > rule["ulp"] * steps + np.abs(store(exact, dtype).astype(np.float64) - exact)
        return f"{rule['ulp']:g} ULP", bad, errors
    if "rtol" in rule or "atol" in rule:
        rtol, atol = rule.get("rtol", 0), rule.get("atol", 0)
        bad = (errors > atol + rtol * np.abs(exact)) & (found != store(exact, dtype).astype(np.float64))
        return f"rtol {rtol:g}, atol {atol:g}", bad, errors
    allowed = spacing(exact, dtype) + (4 * 2.0**-23 * np.abs(exact) + _UNDERFLOW)
    bad = errors > allowed
    if slack and (bad & np.isfinite(errors)).any():
        bad = errors > allowed + slack().reshape(-1)
    return "the default: 1 ULP, plus float32 rounding of the terms", bad, errors


def _errors_at_the_edge(found: Array, exact: Array, dtype: DType) -> Array:
    """The errors where either side is NaN or infinite, or the exact value is beyond the type."""
    largest = float(float_info(dtype).max)
    rounded = store(exact, dtype).astype(np.float64)
    right = (found == rounded) | (np.isnan(found) & np.isnan(exact))
    # An overflow is a small error if the exact value all but overflows too.
    step = float(spacing(np.array(largest), dtype))
    errors = np.abs(np.clip(found, -largest - step, largest + step) - exact)
    hopeless = np.isnan(errors) | ((np.isinf(found) | np.isinf(rounded)) & (errors > 8 * step))
    return np.where(right, 0.0, np.where(hopeless, np.inf, errors))


def _official(errors: Array, sizes: Array, dtype: DType, name: str) -> tuple[str, Array]:
    if dtype.name not in _STANDARDS:
        raise UserError(f"the {name} standard has no figures for {dtype.name}", remedy="give it `ulp`")
    threshold, rtol, atol, cap = _STANDARDS[dtype.name]
    if name == "mere_mare":
        relative = errors / (sizes + 1e-7)
        mean, worst = (float(relative.mean()), float(relative.max())) if errors.size else (0.0, 0.0)
        text = (
            f"MERE {mean:.3g} must be below {threshold:.3g}, and MARE {worst:.3g} below {10 * threshold:.3g}"
        )
        return text, relative >= (10 * threshold if mean < threshold else threshold)
    missed = errors > atol + rtol * sizes
    # The text caps the error at a figure "or 32 ULP", so either is enough.
    beyond = errors > np.maximum(cap, 32 * spacing(sizes, dtype))
    text = f"mixed: 99% within rtol {rtol:.3g}, atol {atol:.3g}; all within {cap:g} or 32 ULP"
    return text, missed | beyond if missed.sum() > 0.01 * errors.size else beyond
