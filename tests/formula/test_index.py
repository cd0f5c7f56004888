"""Where the scheduler cuts a formula, and what it says of the result."""

from dataclasses import replace

import pytest
from formula.formulas import block, read

from opreg.errors import UserError
from opreg.formula import formula_of
from opreg.formula.index.text import schedule_text
from opreg.formula.index.verify import verify
from opreg.formula.lower import lower_kernels

INPUTS = """
inputs:
  x: {shape: [b, m, n]}
  w: {shape: [n]}
  ids: {shape: [k], dtype: int32, unique: true}
  new: {shape: [k, m, n]}
dtypes: [float32]
"""


def scheduled(folder, formula):
    operator = read(folder, INPUTS + block(formula))
    return lower_kernels(formula_of(operator), operator.variants[0].dtypes).schedule


@pytest.mark.parametrize(
    ("formula", "families", "buffers"),
    [
        ("y = permute(x, [2, 0, 1])[::2, :, None, ::-1] + 1", "Map", 0),
        ("y = reshape(permute(x, [1, 0, 2]), [m, -1])", "Map", 0),
        ("y = softmax(reshape(x, [b, -1]))\nz = sum(x, axis=(1, 2))", "InnerReduce", 0),
        ("y = sqrt(mean(x * x, axis=(0, 1))) * w", "OuterReduce", 0),
        ("y = sum(x, axis=(0, 2))", "InnerReduce OuterReduce", 1),
        ("y = x - mean(x, axis=0)", "OuterReduce Map", 1),
        ("y = cumsum(softmax(x))", "Scan", 0),
        ("x = cumsum(x, axis=0)", "Scan Map", 1),
        ("y = sum(x, axis=(1, 2))[ids] + 1", "InnerReduce Indirect", 1),
        ("y = x[..., arange(n) - 1] - x[arange(b) + 1]", "Map", 0),
        ("y = cumsum(x, axis=1)", "Scan Map", 1),
        ("y = exp(x[ids]) * w", "Indirect", 0),
        ("y = exp(x)[ids]", "Map Indirect", 1),
        ("y = concat([x, new], axis=0)", "Map Map", 0),
        ("y, order = topk(x, 2)", "Sort", 0),
        ("x[ids] = new", "Indirect", 0),
        ("y = zeros([b, m, n])\ny[ids] += new", "Map Indirect", 0),
    ],
)
def test_cuts(tmp_path, formula, families, buffers):
    schedule = scheduled(tmp_path, formula)
    assert " ".join(kernel.family for kernel in schedule.kernels) == families
    assert len(schedule.workspace) == buffers


def test_the_text_has_an_index_for_each_axis(tmp_path):
    assert schedule_text(scheduled(tmp_path, "total = sum(x[ids, 1:], axis=0)")) == [
        "kernel 1: OuterReduce, for i0 < m - 1, r < k",
        "  %1: float = x[ids[r], i0 + 1, j]",
        "  %2: float = across(%1; sum, n)  # total",
        "  total[i0, j] = %2, for j < n",
    ]


def test_the_verifier_finds_a_wrong_order_and_a_missing_loop(tmp_path):
    schedule = scheduled(tmp_path, "centre = mean(x, axis=0)\ny = x - centre")
    first, second = schedule.kernels
    with pytest.raises(ValueError, match=r"kernel 1: it reads \w+ before it is written"):
        verify(replace(schedule, kernels=(second, first)))
    with pytest.raises(ValueError, match="kernel 1: an index of x has an axis that is no loop"):
        verify(replace(schedule, kernels=(replace(first, across=None), second)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("t = x\n" + "t = sort(t + 1)\n" * 30 + "y = t", "more than 48 kernels"),
        ("y = x[None, None, None, None, None, None]", "has 9 axes, and the limit is 8"),
        ("y = x[0, 0, 0] + arange(3000000000)", "an axis of 3000000000 is too long"),
        ("t = x\n" + "t = t[::2] + t[::-2]\n" * 40 + "y = t", "split the operator"),
    ],
    ids=["kernels", "axes", "length", "places"],
)
def test_limits(tmp_path, formula, expected):
    with pytest.raises(UserError, match=expected) as caught:
        scheduled(tmp_path, formula)
    assert caught.value.problems[0].location.line


def test_a_long_chain_needs_no_deep_recursion(tmp_path):
    assert len(scheduled(tmp_path, "t = x[::2]\n" + "t = -t\n" * 600 + "y = t").kernels) == 1


def test_a_column_that_meets_no_row_keeps_its_declared_axis(tmp_path):
    text = "inputs: {x: {shape: [m, n]}, share: {shape: [m]}}\n"
    operator = read(tmp_path, text + block("y = sum(x * share, axis=0) / sum(share)\nz = cumsum(share)"))
    assert [str(tensor.shape) for tensor in operator.outputs] == ["[n]", "[m]"]
