"""Loads in which each element of a row has its own index."""

import numpy as np
import pytest
from formula.formulas import block
from plugins.ascendc.formula.running import Built

TEXT = """
inputs:
  x: {shape: [rows, n]}
  table: {shape: [n], dtype: float16}
  own: {shape: [rows, k], dtype: int64}
  shared: {shape: [k], dtype: int32}
outputs: {along: {}, columns: {}, looked_up: {}, turned: {}, total: {}, down: {}}
dtypes: [float32]
require: [k > 0]
""" + block("""\
along = take_along_axis(x, own, axis=-1)
columns = x[::-1, shared]
looked_up = table[own[::-1]]
turned = concat(along[:, 1:], along[:, :1])
total = sum(along)
down = sum(along, axis=0)""")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("picks"), "picks", TEXT, cxxflags=("-O0",))


def call(built, rows, n, k, wild=()):
    rng = np.random.default_rng(n)
    x, table = np.float32(rng.integers(1, 99, (rows, n))), np.float16(rng.integers(1, 99, n))
    own, shared = rng.integers(-1, n + 1, (rows, k)), rng.integers(-1, n + 1, k, np.int32)
    own.flat[: len(wild)] = wild
    outputs = built(x=x, table=table, own=own, shared=shared)
    own, shared = (np.where((each >= 0) & (each < n), each, n) for each in (own, shared))
    x, table = np.pad(x, [(0, 0), (0, 1)]), np.pad(table, (0, 1))
    along = np.take_along_axis(x, own, -1)
    expected = [along, x[::-1, shared], table[own[::-1]], np.roll(along, -1, -1)]
    expected += [along.sum(-1, keepdims=True), along.sum(0)]
    for (name, actual), wanted in zip(outputs.items(), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted, name)
    return built.launcher.counts()


# Many rows to a copy; one; the longest row that is copied whole, and one more; few of a long row; nothing to pick from.
@pytest.mark.parametrize(
    "sizes",
    [(900, 13, 5), (43, 2000, 1100), (2, 8192, 6000), (2, 8193, 1100), (130, 3000, 3), (3, 0, 9)],
    ids=str,
)
def test_an_index_out_of_range_gives_0(built, sizes):
    call(built, *sizes, wild=[2**32, 2**32 + 1, 1 - 2**32, 2**31, -(2**31), 2**63 - 1, -(2**63)])


def test_the_vector_unit_picks_from_a_row_that_fits(built):
    rows, k = 80, 500
    # Only the single column of `turned` is read by the scalar unit.
    assert call(built, rows, 500, k)["scalar_accesses"] <= rows


def test_a_long_row_is_not_read_for_a_few_elements(built):
    assert call(built, 4, 50_000, 10)["tensors"]["x"]["read"] < 2000
