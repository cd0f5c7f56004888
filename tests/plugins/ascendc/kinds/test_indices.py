"""An index out of range is an error. The host model would report a stray access as another one."""

import numpy as np
import pytest

from opreg.runtime.errors import LaunchError

# The input's shape, dim and the number of picks, for each path through the kernels.
PATHS = {
    "many rows a tile": ((50, 9), 1, 5),
    "a row beyond UB": ((1, 30_000), 1, 3000),
    "few picks from a long row": ((1, 30_000), 1, 3),
    "transposed": ((3000, 9), 0, 40),
    "whole rows": ((9, 3000), 0, 4),
}


def call(kernel, shape, dim, picks):
    index = list(shape)
    index[dim] = picks
    kind = kernel.manifest.operator.kind
    inputs = {
        "input": np.ones(shape, kernel.dtype),
        "index": np.zeros(picks if kind == "index_select" else index, "int64"),
    }
    return inputs | ({"src": np.ones(index, kernel.dtype)} if kind == "scatter_add" else {})


@pytest.mark.parametrize("kind", ["gather", "index_select", "scatter_add"])
@pytest.mark.parametrize("path", PATHS)
def test_a_stray_index_is_named(built, kind, path):
    shape, dim, picks = PATHS[path]
    inputs = call(built[kind], shape, dim, picks)
    flat = inputs["index"].reshape(-1)
    # The low word of 2**32 and of -2**63 is a valid index.
    for stray in (-1, shape[dim], 2**31, 2**32, -(2**63)):
        flat[-1] = stray
        with pytest.raises(LaunchError) as error:
            built[kind](inputs, {"dim": dim})
        place = f"axis {dim} of size {shape[dim]} (element {flat.size - 1} of index)"
        assert str(error.value) == f"index {stray} is out of range for {place}"
    flat[-1] = shape[dim] - 1
    assert built[kind](inputs, {"dim": dim})[0].min() == 1
