"""Second values of attrs, data beyond the domain, and the warnings about both."""

import os

import numpy as np
import pytest
from checks.bench import SOC, cases, failures, run, statuses, subject
from hypothesis import given, settings, strategies as st

from opreg.checks.case import resolve
from opreg.checks.data import make_inputs
from opreg.checks.second_values import needs_second_value, second_values
from opreg.hardware import DTYPES
from opreg.values.arrays import widen

SCALE = "formula: y = alpha * x\nattrs: {alpha: 0.5}\ndtypes: [float32]\n"
ROWS = "inputs: {x: {shape: [..., cols]%s}}\ndtypes: [float32]\n"
FLOOR = "formula: y = floor(a / b)\nreference: numpy.floor_divide\ndtypes: [int32]\n"


def warned(rows):
    assert statuses(rows) == {"passed"}
    return {row["case"]: "\n".join(row["warnings"]) for row in rows if "warnings" in row}


@pytest.mark.parametrize("listed", ["", "cases: [{n: 9}]", "cases: [{n: 9}, {n: 9, alpha: 2}]"])
@pytest.mark.parametrize("slip", [lambda alpha: 0.5 if alpha < 1 else alpha, np.float16])
def test_an_attr_that_is_ignored_or_narrowed_fails(listed, slip):
    [name] = failures(run(SCALE + listed, lambda x, alpha: x * np.float32(slip(alpha))))
    assert cases(SCALE + listed, wanted=name)[0].attrs == {"alpha": 0.3685302734375}


def test_an_axis_of_one_element_does_not_hide_an_ignored_attr():
    text = ROWS % "" + "formula: y = x - alpha * (x - amax(x))\nattrs: {alpha: 0.5}\n"
    text += "cases: [{rows: 2000, cols: 1}, {rows: 3, cols: 5}]"
    [name] = failures(run(text, lambda x, alpha: x - 0.5 * (x - x.max(-1, keepdims=True))))
    assert name.startswith("rows:3,cols:5,alpha:")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.floats(-60_000, 60_000) | st.sampled_from([np.inf, -np.inf]))
def test_a_second_value_fits_float32_and_no_16_bit_type(first):
    value = next(second_values(first))
    assert float(np.float32(value)) == value != float(np.float16(value))
    assert np.signbit(value) == np.signbit(first)
    assert not needs_second_value([first, value])


def test_a_second_value_meets_require():
    tried = {case.attrs["alpha"] for case in cases(SCALE + "require: [alpha >= 0.5]")}
    assert len(tried) == 2
    assert min(tried) == 0.5


@pytest.mark.parametrize(
    ("keys", "listed", "warns"),
    [("default: 2", "", True), ("default: 2", ", {n: 3, k: 4}", False), ("values: [2]", "", False)],
)
def test_an_int_attr_with_one_value_is_named(keys, listed, warns):
    text = f"formula: y = k * x\nattrs: {{k: {{type: int, {keys}}}}}\ncases: [{{n: 3, k: 2}}{listed}]"
    found = warned(run(text, lambda x, k: k * x))
    assert ["k is tried only at 2" in each for each in found.values()] == ([True] if warns else [])


def floor_in_float32(a, b):
    return np.floor(a.astype(np.float32) / b.astype(np.float32))


def test_integers_beyond_the_default_domain_warn_and_inside_a_declared_one_fail():
    inputs = "inputs: {a: {%s}, b: {domain: [1, 1000]}}"
    [(name, text)] = warned(run(FLOOR + inputs % "", floor_in_float32)).items()
    assert "give a the `domain`" in text
    assert f"case={name}" in text
    assert "range" in failures(run(FLOOR + inputs % "domain: [0, 2000000001]", floor_in_float32))
    assert not warned(run(FLOOR + inputs % "domain: [-9999, 9999]", floor_in_float32))


def centre(x):
    return x - x.mean(-1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("large_values", lambda x: centre(np.where(np.isfinite(x), x.clip(-1e4, 1e4), x))),
        ("large_values", lambda x: os._exit(1) if 1e4 < abs(x).max(initial=0) < np.inf else centre(x)),
        ("tiny_values", lambda x: centre(np.where(abs(x).max(-1, keepdims=True) < 2**-15, 0, x))),
        ("constant_rows", lambda x: np.where((x == x[..., :1]).sum(-1, keepdims=True) == 67, x, centre(x))),
    ],
)
def test_a_failure_on_unvouched_data_is_a_warning(name, kernel):
    assert list(warned(run(ROWS % "" + "formula: y = x - mean(x)", kernel))) == [name]


def test_nan_from_finite_inputs_is_a_warning():
    def kernel(x):
        return x / abs(x).max(-1, keepdims=True)

    text = ROWS + "formula: y = x / amax(abs(x))"
    assert "finite inputs gave NaN in y" in warned(run(text % "", kernel))["constant_rows"]
    assert not warned(run(text % ", domain: [1, 2]", kernel))


@pytest.mark.parametrize("dtype", [name for name, each in DTYPES.items() if each.kind != "bool"])
def test_large_and_tiny_values_are_finite_and_reach_far(dtype):
    own = subject(f"inputs: {{x: }}\noutputs: {{y: }}\ndtypes: [{dtype}]")
    large, tiny = (
        widen(make_inputs(own, resolve(own.operator, SOC, {"n": 999, "with": {"fill": fill}}))["x"])
        for fill in ("large_values", "tiny_values")
    )
    if DTYPES[dtype].kind == "float":
        assert 256 < abs(large).max() <= 2**40
        assert 0 < abs(tiny).max() <= 2**-9
    else:
        assert (large.min(), large.max()) == (np.iinfo(dtype).min, np.iinfo(dtype).max)
