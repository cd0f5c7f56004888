"""Conversions, exact integers and typed attrs, on the host model."""

import ml_dtypes
import numpy as np
import pytest
from formula.formulas import block
from plugins.ascendc.formula.running import Built

from opreg.errors import UserError
from opreg.formula.reference import evaluate
from opreg.hardware import DTYPES
from opreg.values.arrays import store

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "bool"]


def tensors(prefix, dtypes):
    return "{" + ", ".join(f"{prefix}{name}: {{dtype: {name}}}" for name in dtypes) + "}"


def extremes(name):
    if name == "bool":
        return np.arange(9) % 2 == 0
    info = np.iinfo(name)
    return np.array([0, 1, 2, 77, info.max, info.max - 1, info.max // 2 + 2, info.min, info.min + 1], name)


def test_a_store_rounds_half_to_even_saturates_and_gives_0_for_nan(tmp_path):
    lines = "\n".join(f"y{name} = x" for name in INTEGERS)
    built = Built(tmp_path, "stores", f"outputs: {tensors('y', INTEGERS)}\ndtypes: float32\n{block(lines)}")
    # As a half, 2.5009 would first round to the tie 2.5.
    x = np.array(
        [0, 0.5, 1.5, 2.5, 2.5009, -0.5, -1.5, 127.5, 300, -7e4, 3e9, 1e30, -np.inf, np.nan], np.float32
    )
    outputs = built(x=x)
    assert outputs["yint8"].tolist() == [0, 0, 2, 2, 3, 0, -2, 127, 127, -128, 127, 127, -128, 0]
    for name in INTEGERS:
        np.testing.assert_array_equal(outputs[f"y{name}"], store(x, DTYPES[name]), name)


@pytest.mark.parametrize("names", [INTEGERS[:5], INTEGERS[4:]], ids=["32 bits", "64 bits"])
def test_integers_are_exact_over_the_whole_type(tmp_path, names):
    lines = [f"y{n} = where(x{n} > 1, x{n} - 1, abs(x{n} + 1)) + (x{n} == amax(x{n}))" for n in names]
    lines += [f"total = {' + '.join(f'x{name} * 0.5' for name in names)}"]
    outputs = tensors("y", names).replace("{", "{total: {dtype: float32}, ", 1)
    built = Built(
        tmp_path, "exact", f"inputs: {tensors('x', names)}\noutputs: {outputs}\n" + block("\n".join(lines))
    )
    built.assert_agrees_with_numpy(**{f"x{name}": np.stack([extremes(name)] * 3) for name in names})


def test_fp8_on_the_soc_that_has_it_saturates(tmp_path):
    text = "dtypes: [{x: e5m2, y: e4m3, soc: Ascend950}]\nformula: y = x * 1.1"
    x = np.array([*np.linspace(-600, 600, 1001), np.inf, -np.inf]).astype(ml_dtypes.float8_e5m2)
    expected = (x.astype(np.float32) * np.float32(1.1)).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn)
    np.testing.assert_array_equal(
        Built(tmp_path, "fp8", text)(x=x)["y"].view(np.uint8), expected.view(np.uint8)
    )


@pytest.fixture(scope="module")
def with_attrs(tmp_path_factory):
    """Its names are ones that C++, or the generated code itself, has a use for."""
    text = """
inputs: {count: {dtype: float32}, union: {dtype: int32}}
outputs: {tile: {dtype: float32}, NULL_: {dtype: int32}, near: {dtype: float32}}
attrs:
  scalar: 0.1
  int: {type: int, default: 3}
  mode: {type: str, default: 'a"b', values: ['a"b', other]}
  auto: true
formula: |
  tile = where(mode == 'a"b' and not auto, count * cast(scalar, bf16), count + cast(scalar * 1e4, int8))  # ??/
  NULL_ = where(auto or count > 1, union * int, union - int ** 2)
  near = tanh(count)
"""
    return Built(tmp_path_factory.mktemp("attrs"), "attrs", text)


@pytest.mark.parametrize("attrs", [{}, {"auto": False}, {"auto": False, "mode": "other", "int": -7}], ids=str)
def test_typed_attrs(with_attrs, attrs):
    inputs = {
        "count": np.geomspace(1e-30, 50, 300, dtype=np.float32),
        "union": np.arange(300, dtype=np.int32),
    }
    outputs = with_attrs(**inputs, **attrs)
    tile, integers, near = evaluate(
        with_attrs.operator, with_attrs.call.variant.dtypes, [*inputs.values()], attrs
    )
    np.testing.assert_allclose(outputs["tile"], tile, 2e-7)
    np.testing.assert_array_equal(outputs["NULL_"], integers)
    np.testing.assert_allclose(outputs["near"], near, 4e-7)


def test_an_int_attr_beyond_the_formulas_integers_is_refused(with_attrs):
    with pytest.raises(UserError, match="int = 4294967296 does not fit the 32 bits"):
        with_attrs(count=np.ones(3, np.float32), union=np.ones(3, np.int32), int=2**32)


def test_an_in_place_shift_reads_a_copy_when_a_row_is_stored_in_parts(tmp_path):
    text = """
inputs: {x: {shape: [..., n]}}
require: [n >= 1]
dtypes: float32
profiles: {small: {tile_length: 64}}
formula: x = concat(x[..., -1:], x[..., :-1]) - x[..., :1]
"""
    built = Built(tmp_path, "shift", text)
    for columns in (1, 2, 64, 65, 66, 5000):
        x = np.arange(3 * columns, dtype=np.float32).reshape(3, columns) ** 2
        np.testing.assert_array_equal(built(x=x)["x"], np.roll(x, 1, -1) - x[:, :1])


def test_an_input_may_broadcast_along_a_row_that_is_reduced(tmp_path):
    text = "inputs: {x: {}, b: {broadcast: true}}\ndtypes: float32\nformula: y = (x + b) / sum(abs(x + b))"
    built = Built(tmp_path, "masked", text)
    rng = np.random.default_rng(0)
    for x, b in [((1,), ()), ((90, 5), (90, 1)), ((2, 3, 70), (2, 1, 70)), ((2, 20_000), (2, 1))]:
        built.assert_agrees_with_numpy(
            x=np.array(rng.random(x), np.float32), b=np.array(rng.random(b), np.float32)
        )


def test_rows_may_be_empty_and_inputs_may_have_one_value_a_row(tmp_path):
    text = """
inputs: {x: {shape: [..., n]}, s: {shape: [...]}, c: {shape: []}}
outputs: {top: {shape: [...]}, total: {}}
dtypes: float32
formula: |
  top = amax(x)
  total = sum(x * s) + c
"""
    built = Built(tmp_path, "empty", text)
    s, c = np.array([2, 3], np.float32), np.array(5, np.float32)
    outputs = built(x=np.zeros((2, 0), np.float32), s=s, c=c)
    assert (outputs["top"].tolist(), outputs["total"].tolist()) == ([-np.inf] * 2, [[5], [5]])
    outputs = built(x=np.array([[1, 2], [np.nan, 1]], np.float32), s=s, c=c)
    np.testing.assert_array_equal(outputs["top"], [2, np.nan])
    np.testing.assert_array_equal(outputs["total"], [[11], [np.nan]])
