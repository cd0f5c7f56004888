"""Sizes of element types."""

import pytest

from opreg.hardware import DTYPES, DType
from opreg.values.arrays import numpy_dtype


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
def test_sizes_are_numpys(dtype):
    size = numpy_dtype(dtype).itemsize
    assert (dtype.size, dtype.bits, dtype.nbytes(3)) == (size, 8 * size, 3 * size)


def test_a_type_below_a_byte_packs_and_has_no_size_in_bytes():
    int4 = DType("int4", 4, "int", "int4b_t", "int4")
    assert [int4.nbytes(count) for count in (0, 1, 2, 3)] == [0, 1, 1, 2]
    with pytest.raises(ValueError, match="4 bits"):
        _ = int4.size
