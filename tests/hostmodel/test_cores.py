"""Cube, vector and mixed kernels."""

import numpy as np
import pytest

X = np.arange(16, dtype=np.int32)
Y = np.zeros((6, 16), np.int32)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cube", [100, 110, 0, 0, 0, 0]),
        ("vector", [0, 0, 200, 210, 0, 0]),
        ("mixed", [1100, 1110, 1200, 1211, 1220, 1231]),
        ("header", [10, 10, 10, 10, 0, 0]),
    ],
)
def test_each_core_runs_the_code_compiled_for_its_type(kernels, name, expected):
    assert kernels("cores.asc").run(name, X, Y)[:, 0].tolist() == expected


def test_a_unit_compiled_twice_is_constructed_once(kernels):
    assert kernels("cores.asc").library.Constructed() == 1


def test_a_cross_core_flag_orders_cube_and_vector_cores(kernels):
    np.testing.assert_array_equal(kernels("cores.asc").run("hand_over", X, Y), np.tile(X, (6, 1)))


def test_a_cross_core_flag_that_nobody_sets(kernels):
    fault, _ = kernels("cores.asc").attempt("hand_over", X, Y, 1)
    assert "cores.asc:31: vector core 0: [deadlock] CrossCoreWaitFlag: waits for cross-core flag 5" in fault


def test_without_automatic_synchronisation_the_kernel_orders_v_after_v(kernels):
    x = np.arange(256, dtype=np.float32)
    built = kernels("faults.asc", "--cce-auto-sync=off")
    fault, _ = built.attempt("unwritten_operand", x, x)
    assert "[hazard] Add:" in fault
    assert "PipeBarrier<PIPE_V>" in fault
    np.testing.assert_array_equal(built.run("queue_skipped", x, x * 0), x)
