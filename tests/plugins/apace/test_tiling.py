import ctypes
import subprocess
from pathlib import Path

import pytest
from hypothesis import example, given, settings, strategies as st

from opreg.planning import abi
from opreg_plugins.apace.kinds import WINDOW_PREFIX
from opreg_plugins.apace.units import INCLUDE

SIZES = st.integers(1, 600) | st.integers(1, 2**31 - 1)


@pytest.fixture(scope="module")
def planning(tmp_path_factory):
    library = tmp_path_factory.mktemp("planning") / "planning.so"
    source = Path(__file__).with_name("planning.cpp")
    flags = ["-std=c++17", "-shared", "-fPIC", "-ftrapv", f"-I{INCLUDE}", f"-I{abi.ABI_INCLUDE}"]
    subprocess.run(["c++", *flags, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


@pytest.fixture(scope="module")
def tile(planning):
    def tile(*given):
        found = (ctypes.c_uint64 * 4)()
        planning.plan((ctypes.c_int64 * 8)(*given), found)
        return list(found)

    return tile


@settings(max_examples=500)
@given(
    SIZES,
    SIZES,
    st.integers(1, 32),
    st.just(0) | SIZES,
    st.integers(0, 40),
    st.integers(0, 20),
    st.integers(1, 16384),
)
@example(16384, 8192, 4, 0, 1, 0, 16384)
@example(16384, 8192, 4, 1024, 0, 8, 200)
def test_tiles_cover_the_rows_and_fit_the_window(tile, rows, width, ranks, head, count, buffers, mib):
    scales, room = width // 32, mib * 2**20 - WINDOW_PREFIX
    rows_each, tiles, slots, slot_bytes = tile(rows, width, scales, ranks, head, count, buffers, mib * 2**20)
    assert (tiles - 1) * rows_each < rows <= tiles * rows_each
    if head or count:
        assert rows_each == (min(head, rows) if head else -(-rows // count))
    least = rows_each if head or count else 1
    assert bool(slots) == (ranks * least * (width + scales) <= room and least * width < 2**28)
    if slots:
        assert ranks * rows_each * (width + scales) <= slot_bytes and slots * slot_bytes <= room
        assert slots == min(buffers or 11, 11, tiles, room // slot_bytes)


def test_the_engine_searches_once_for_a_shape_and_its_exception_is_a_refusal(planning):
    message = ctypes.create_string_buffer(1024)

    def find(rows, n):
        """The status, the tiling's baseM and n, and the searches so far."""
        found = (ctypes.c_int64 * 4)()
        planning.find(ctypes.c_int64(rows), ctypes.c_int64(n), found, message)
        return list(found)

    shapes = [(16, 8), (32, 8), (16, 8), (16, 9)]
    assert [find(*each) for each in shapes] == [[0, 16, 8, 1], [0, 32, 8, 2], [0, 16, 8, 2], [0, 16, 9, 3]]
    assert find(13, 8)[0] == 1
    assert message.value == b"apace has no tiling for 13 x 8 x 128 (rows, n, k): no base shape"
    assert find(32, 8) == [0, 32, 8, 4]
