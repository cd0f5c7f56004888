"""The sums of a budget, and the search for sizes that fit."""

import doctest
import math

from hypothesis import given, strategies as st

from opreg.hardware import DTYPES, SOCS, DType
from opreg.matmul import budget as module
from opreg.matmul.budget import Budget, nearest_fit

HALF = DTYPES["float16"]


def test_the_example_holds():
    assert doctest.testmod(module) == (0, 3)


def test_only_a_memory_that_is_too_small_shows_its_sum():
    budget = Budget(SOCS["Ascend910B3"].memories)
    assert budget.add("L0A", (128, "M"), (128, "K"), HALF, (2, "stage")) == 65_536
    assert budget.fits and budget.overflows() == {}
    budget.add("L0B", (128, "K"), (512, "N"), HALF, (2, "stage"))
    budget.add("L1", (1, "buffer"), (524_288, ""))
    budget.add("L1", (0, "bias"))
    budget.add("L1", DTYPES["int8"])
    assert not budget.fits
    assert budget.overflows() == {
        "L0B": "128 (K) x 512 (N) x 2 bytes x 2 stages = 262,144 bytes (131,072 per stage); L0B holds 65,536",
        "L1": "1 buffer x 524,288 + 1 byte = 524,289 bytes; L1 holds 524,288",
    }


def test_a_type_below_a_byte_is_counted_in_bits():
    budget = Budget({"UB": 4})
    budget.add("UB", (3, "M"), (3, "K"), DType("int4", 4, "int", "int4b_t", "int4"))
    assert budget.overflows() == {"UB": "3 (M) x 3 (K) x 4 bits = 5 bytes; UB holds 4"}


def fits_l0(soc, dtype):
    def fits(sizes):
        m, n, k = sizes
        budget = Budget(SOCS[soc].memories)
        budget.add("L0A", (m, "M"), (k, "K"), DTYPES[dtype], (2, "stage"))
        budget.add("L0B", (k, "K"), (n, "N"), DTYPES[dtype], (2, "stage"))
        budget.add("L0C", (m, "M"), (n, "N"), DTYPES["float32"])
        return budget.fits

    return fits


@given(
    st.tuples(*[st.integers(1, 600) | st.integers(1, 2**24)] * 3),
    st.tuples(*[st.sampled_from([8, 16, 32, 64])] * 3),
    st.builds(fits_l0, st.sampled_from(sorted(SOCS)), st.sampled_from(["int8", "float16", "float32"])),
)
def test_the_nearest_sizes_fit_and_k_cannot_grow(wanted, steps, fits):
    m, n, k = near = nearest_fit(wanted, steps, fits)
    assert fits(near)
    for size, goal, step in zip(near, wanted, steps, strict=True):
        assert size % step == 0 and step <= size <= max(step, goal + step // 2)
    assert k + steps[2] > wanted[2] or not fits((m, n, k + steps[2]))
    assert nearest_fit(near, steps, fits) == near


def test_the_nearest_sizes_change_the_least_and_m_first():
    fits = fits_l0("Ascend910B3", "float16")
    assert nearest_fit((256, 256, 64), (16, 16, 16), fits) == (128, 256, 64)
    assert nearest_fit((64, 64, 4096), (16, 16, 16), fits) == (64, 64, 256)
    assert nearest_fit((64, 64, 64), (16, 16, 16), lambda sizes: math.prod(sizes) < 16**3) is None
