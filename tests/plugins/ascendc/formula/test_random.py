"""Random formulas on the host model, against NumPy. Many are compiled as the outputs of one operator."""

import random

import numpy as np
import pytest
from formula.formulas import Generator, block
from plugins.ascendc.formula.running import Built

ATTRS = "attrs: {alpha: 0.7, k: {type: int, default: 3}, flag: true}\n"
WIDTHS = {"a": (2, 0), "b": (2, 0), "w": (2, 0), "r": (0, 1)}


def draw(rng, shape, dtype):
    return np.asarray(rng.uniform(-5, 5, shape)).astype(dtype)


def elementwise(root, seed, dtypes, **settings):
    """Two inputs of any shapes that broadcast."""
    integer = np.dtype(dtypes[0]).kind != "f"
    generator = Generator(random.Random(seed), {"a": (2, 0), "b": (2, 0)}, rows=False, integer=integer)
    lines = [f"y{n} = {generator.expression((2, 0), 3 if integer else 4)}" for n in range(12)]
    text = "inputs: {a: {broadcast: true}, b: {broadcast: true}}\n" + ATTRS + block("\n".join(lines))
    built = Built(
        root, f"elementwise{seed}", f"{text}dtypes: {{a: {dtypes[0]}, b: {dtypes[1]}}}\n", **settings
    )
    rng = np.random.default_rng(seed)
    shapes = [((), ()), ((1031,), (1031,)), ((5, 37), (37,)), ((300, 1), (1, 3)), ((2, 1, 2100), (3, 1))]
    for number, (a, b) in enumerate([*shapes, ((7, 3, 2, 5), (3, 1, 1)), ((), (3, 700)), ((0, 3), (1,))]):
        built.assert_agrees_with_numpy(
            a=draw(rng, a, dtypes[0]), b=draw(rng, b, dtypes[1]), flag=number % 2 == 1
        )


def on_rows(root, seed, dtypes, *, reduces=True, **settings):
    """Slices, concat and reductions, with an optional weight, inputs that broadcast, and one updated in place."""
    integer = np.dtype(dtypes[0]).kind != "f"
    generator = Generator(random.Random(seed), WIDTHS, integer=integer)
    generator.reductions = generator.reductions if reduces else ()
    widths = {"y0": (2, 0), "y1": (1, 0), "y2": (0, 1), "y3": (1, -1), "a": (2, 0)}
    lines = [f"{name} = {generator.expression(width, 3)}" for name, width in widths.items()]
    if reduces:
        # Chance alone may draw no sum, or no reduction that waits for another.
        terms = (generator.expression((2, 0), 1) for _ in range(3))
        lines.insert(0, "y4 = b * amin({}) + sum(a * amax({}) + {})".format(*terms))
        widths["y4"] = (2, 0)
    text = f"""
inputs:
  a: {{shape: [..., heads, 2*d]}}
  b: {{shape: [..., 1, 2*d], broadcast: true}}
  w: {{shape: [2*d], optional: true, default: 2}}
  r: {{shape: [..., heads, 1]}}
outputs: {{{", ".join(f"{name}: {{}}" for name in widths)}}}
dtypes: {{a: {dtypes[0]}, b: {dtypes[1]}}}
require: [d >= 3]
profiles: {{small: {{tile_length: 256}}}}
"""
    built = Built(root, f"rows{seed}", text + ATTRS + block("\n".join(lines)), **settings)
    rng = np.random.default_rng(seed)
    sizes = [(1, 1, 3), (3, 90, 4), (50, 3, 37), (2, 2, 128), (43, 1, 129), (1, 2, 700), (0, 2, 5)]
    for number, (batch, heads, d) in enumerate([*sizes, *[(1, 1, 26_000)] * (not integer)]):
        inputs = {
            "a": draw(rng, (batch, heads, 2 * d), dtypes[0]),
            "b": draw(rng, (1 if number % 3 == 1 else batch, 1, 2 * d), dtypes[1]),
            "r": draw(rng, (batch, heads, 1), dtypes[0]),
        }
        weight = {"w": draw(rng, (2 * d,), dtypes[0])} if number % 3 != 2 else {}
        built.assert_agrees_with_numpy(**inputs, **weight, flag=number % 2 == 1)


@pytest.mark.parametrize(("seed", "dtypes"), [(0, ("float32", "float16")), (1, ("int32", "int8"))], ids=str)
def test_elementwise(tmp_path, seed, dtypes):
    elementwise(tmp_path, seed, dtypes)


@pytest.mark.parametrize(
    ("seed", "dtypes", "options"),
    [
        (0, ("float32", "float16"), {}),
        (1, ("float16", "float32"), {"reduces": False}),
        (2, ("int32", "int16"), {}),
        (3, ("float32", "int8"), {"soc": "Ascend950PR_9599"}),
    ],
    ids=str,
)
def test_on_rows(tmp_path, seed, dtypes, options):
    on_rows(tmp_path, seed, dtypes, **options)
