"""Formulas through the common checks: the richer signatures, every type, and what is refused."""

import numpy as np
import pytest
from plugins.tilelang.operators import Interpreted, plan, registry_text

from opreg.errors import UserError
from opreg.runtime.errors import LaunchError


@pytest.mark.parametrize("name", ["swiglu", "rotary_embedding", "dynamic_quant", "add_rms_norm_quant", "add"])
def test_an_ascend_c_operator_needs_only_its_backend_changed(tmp_path, name):
    assert Interpreted(tmp_path, registry_text(name), name, dtype=("float16*",)).failures("smoke") == []


def test_a_formula_needs_no_other_key(tmp_path):
    text = "inputs: {x: {shape: [rows, cols]}}\nformula: |\n  e = exp(x - amax(x))\n  y = e / sum(e)\ndtypes: [float16]"
    assert Interpreted(tmp_path, text).failures() == []


@pytest.mark.parametrize("function", ["tanh", "erf", "sigmoid"])
def test_composed_functions_are_good_to_float32_over_the_whole_range(tmp_path, function):
    built = Interpreted(tmp_path, f"formula: y = {function}(x)\ndtypes: [float32]")
    sizes = np.concatenate([np.linspace(0, 6, 20_000), np.logspace(-37, 38, 2000), [np.inf, np.nan]])
    built.assert_agrees_with_numpy(x=np.float32([*sizes, *-sizes]))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"])
def test_integers_are_exact_over_the_whole_type(tmp_path, dtype):
    text = f"formula: |\n  y = where(a < b, a - b, max(a, 1))\n  z = f\ndtypes: {{a: {dtype}, f: float32}}"
    limits = np.iinfo(dtype)
    ends = np.array([limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max], dtype)
    a, b = (each.ravel() for each in np.meshgrid(ends, ends))
    floats = np.resize(np.float32([np.nan, np.inf, -np.inf, 2.5, 3.5, -0.5, 1e30, 126.5]), 36)
    outputs = Interpreted(tmp_path, text)(a=a, b=b, f=floats)
    wide = np.int32 if limits.max < 2**31 else np.int64
    difference = (a.astype(wide) - b.astype(wide)).clip(limits.min, limits.max)
    np.testing.assert_array_equal(outputs["y"], np.where(a < b, difference, np.maximum(a, 1)))
    assert outputs["z"][:8].tolist() == [0, limits.max, limits.min, 2, 4, 0, limits.max, 126]


def test_bools_strings_and_names_that_the_script_uses_itself(tmp_path):
    text = """
    inputs: {T: {shape: [row, tile]}, workspace: {shape: [tile], dtype: bool}}
    outputs: {mask: {dtype: bool}, torch: {shape: [row]}}
    attrs: {mode: {type: str, default: 'a"b', values: ['a"b', other]}, step: {type: int, default: 2}}
    formula: |
      mask = workspace and T > step
      torch = where(mode == 'a"b', amax(T), mean(T) / row)
    dtypes: [float32]
    cases: [{row: 3, tile: 70}]
    """
    assert Interpreted(tmp_path, text).failures() == []


def test_a_bool_attr_costs_nothing_per_element(tmp_path):
    built = Interpreted(tmp_path, "attrs: {on: true}\nformula: y = where(on, tanh(x), x)\ndtypes: [float32]")
    work = []
    for on in (True, False):
        built.assert_agrees_with_numpy(x=np.ones(8192, np.float32), on=on)
        work.append(built.launcher.counts()["work"]["V"])
    assert work[1] <= 8192 < 10 * 8192 < work[0]


def test_a_short_row_is_read_once_and_both_vector_cores_work(tmp_path):
    built = Interpreted(tmp_path, registry_text("softmax_tl"), profile=("developer",))
    built.assert_agrees_with_numpy(x=np.ones((640, 1000), np.float32))
    counts = built.launcher.counts()
    assert counts["bytes"] == {"GM->UB": 640 * 4000, "UB->GM": 640 * 4000}
    assert len(counts["cores"]) == 40
    assert len(set(counts["cores"])) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("T.barrier_all()", "pass", "missing barrier"),
        (" + vid * sub_M", "", "two cores write the same elements of y"),
        ("T.tile.fill(r0,", "T.tile.fill(r1,", "read of unwritten memory in r0"),
    ],
)
def test_the_file_itself_is_what_runs(tmp_path, old, new, message):
    built = Interpreted(tmp_path, registry_text("softmax_tl"), profile=("expert",), dtype=("float32",))
    built.edit(old, new)
    with pytest.raises(LaunchError, match=rf"example_op.py:\d+:\d+: {message}"):
        built(x=np.ones((70, 9), np.float32))


def test_too_many_separate_broadcasts_are_refused(tmp_path):
    built = Interpreted(tmp_path, registry_text("add"), dtype=("float32",))
    built.assert_agrees_with_numpy(
        x=np.ones((2,) * 7, "f4"), other=np.arange(16, dtype="f4").reshape(2, 1, 2, 1, 2, 1, 2)
    )
    with pytest.raises(UserError, match="broadcasts in too many separate places"):
        built(x=np.ones((2,) * 8, "f4"), other=np.ones((2, 1) * 4, "f4"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "formula: y = x / sum(x)\nblock: [64, 1024]",
            r"2:8: block \[64, 1024\] does not fit UB.*UB holds 196,352\n.*\[16, 1024\] fits",
        ),
        ("formula: y = x / sum(x)\nblock: [3, 100]", "2:8: a block cannot be .*a multiple of 64 columns"),
        ("formula: y = x / sum(x)\nblock: [512]", "2:8: block has 1 numbers"),
        ("formula: y = x\ndtypes: [e4m3]", "2:9: a TileLang formula cannot use e4m3"),
        ("formula: y = x\nbias: true", '2:1: "bias" has no meaning here'),
        ("formula: y = x\nmode: exprt", "2:7: .*expert"),
        ("kind: matmull", '1:7: unknown kind "matmull"\n  did you mean "matmul"'),
        ("dtypes: [float16]", "no formula, kernel or kind"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(UserError, match=f"(?s){message}"):
        plan(tmp_path, text)
