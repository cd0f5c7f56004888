"""Random formulas agree across TileLang, Ascend C and NumPy."""

import random

import numpy as np
import pytest
from formula import formulas
from formula.formulas import Generator
from hypothesis import Phase, given, settings, strategies as st
from plugins.ascendc.formula.running import Built
from plugins.tilelang.operators import Interpreted

ATTRS = "attrs: {alpha: 0.7, k: {type: int, default: 3}, flag: true}\n"
TYPES = [
    ("float32", "float16"),
    ("float16", "int8"),
    ("int32", "int16"),
    ("int64", "uint8"),
    ("int16", "uint16"),
]
ROWS = """
inputs:
  a: {shape: [..., heads, 2*d]}
  b: {shape: [..., 1, 2*d], broadcast: true}
  w: {shape: [2*d], optional: true, default: 2}
  r: {shape: [..., heads, 1]}
outputs: {y0: {}, y1: {}, y2: {}, y3: {}, a: {}}
require: [d >= 3]
"""


def block(text):
    """NumPy refuses a negative whole power of an integer, which a formula computes in floats."""
    return formulas.block(text.replace("** -2)", "** -2.0)"))


def elementwise(seed, dtypes, broadcast=True):
    """A registry file, and calls of it."""
    generator = Generator(
        random.Random(seed), dict.fromkeys("ab", (2, 0)), rows=False, integer="int" in dtypes[0]
    )
    lines = [f"y{n} = {generator.expression((2, 0), 3)}" for n in range(4)]
    keys = "{broadcast: true}" if broadcast else "{}"
    text = f"inputs: {{a: {keys}, b: {keys}}}\ndtypes: {{a: {dtypes[0]}, b: {dtypes[1]}}}\n"
    shapes = [((), ()), ((1031,), (1031,))]
    shapes += [
        ((5, 37), (37,)),
        ((300, 1), (1, 3)),
        ((7, 3, 2, 5), (3, 1, 1)),
        ((2, 1, 3), (4, 1)),
    ] * broadcast
    return text + ATTRS + block("\n".join([*lines, "both = a + b"])), [{"a": a, "b": b} for a, b in shapes]


def on_rows(seed, dtypes):
    """Slices, concat and reductions, with an optional input, two that broadcast, and one updated in place."""
    tensors = {"a": (2, 0), "b": (2, 0), "w": (2, 0), "r": (0, 1)}
    generator = Generator(random.Random(seed), tensors, integer="int" in dtypes[0])
    widths = {"y0": (2, 0), "y1": (1, 0), "y2": (0, 1), "y3": (1, -1), "a": (2, 0)}
    lines = [f"{name} = {generator.expression(width, 2)}" for name, width in widths.items()]
    lines[0] += " + 0 * (a + b + w + r)"
    calls = [
        {"a": (batch, heads, 2 * d), "b": (own, 1, 2 * d), "r": (batch, heads, 1), **weight}
        for batch, own, heads, d in [(1, 1, 1, 3), (3, 1, 5, 32), (2, 2, 3, 77)]
        for weight in [{"w": (2 * d,)} if d > 3 else {}]
    ]
    return f"{ROWS}dtypes: {{a: {dtypes[0]}, b: {dtypes[1]}}}\n{ATTRS}" + block("\n".join(lines)), calls


def compare(backends, calls, dtypes):
    rng = np.random.default_rng(0)
    for number, shapes in enumerate(calls):
        types = {name: dtypes[name == "b"] for name in shapes}
        inputs = {
            name: np.asarray(rng.uniform(-5 * ("uint" not in types[name]), 5, shape)).astype(types[name])
            for name, shape in shapes.items()
        }
        for backend in backends:
            backend.assert_agrees_with_numpy(**inputs, flag=number % 2 == 1)


@settings(max_examples=20, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(
    st.integers(0, 10**6),
    st.sampled_from(TYPES),
    st.sampled_from(["developer", "expert"]),
    st.sampled_from(["flat", "broadcast", "rows"]),
)
def test_tilelang_agrees_with_numpy(tmp_path_factory, seed, dtypes, mode, form):
    text, calls = on_rows(seed, dtypes) if form == "rows" else elementwise(seed, dtypes, form == "broadcast")
    # Small blocks make a row span several chunks.
    compare(
        [Interpreted(tmp_path_factory.mktemp("random"), f"{text}mode: {mode}\nblock: [8, 64]\n")],
        calls,
        dtypes,
    )


@pytest.mark.parametrize(("draw", "dtypes"), [(on_rows, TYPES[0]), (elementwise, TYPES[2])])
def test_changing_the_backend_is_the_only_edit(tmp_path, draw, dtypes):
    text, calls = draw(7, dtypes)
    compare([Built(tmp_path, f"twin_{dtypes[0]}", text), Interpreted(tmp_path, text)], calls, dtypes)
