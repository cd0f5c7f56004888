"""Kernels that are right on a device run, and their faulty twins are stopped."""

import numpy as np
import pytest

X = np.arange(1024, dtype=np.float32)
Y = np.zeros(8, np.float32)


@pytest.fixture
def edges(kernels):
    library = kernels("edges.asc")
    library.warnings()
    return library


@pytest.mark.parametrize(
    ("kernel", "call", "lost"),
    [
        ("select_floats", "Select", 32),
        ("select_half_scalar", "Select", 16),
        ("add_deq_relu", "AddDeqRelu", 48),
    ],
)
def test_only_what_a_call_overwrites_in_the_reserve_is_lost(edges, kernel, call, lost):
    np.testing.assert_array_equal(edges.run(kernel, X, Y, lost), X[lost : lost + 8])
    [warning] = edges.warnings()
    assert f"[capacity] {call}: overwrites UB addresses 188416 to {188416 + 4 * lost}" in warning
    fault, _ = edges.attempt(kernel, X, Y, lost - 8)
    assert f"from the last 8 KiB of UB, which {call} at " in fault


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        ("select_during_copy", "[hazard] Select: writes UB address 188416"),
        ("null_buffer", "buffer is null"),
        ("no_workspace", "uses the workspace, and the launch has none"),
        ("own_constant", "[bounds] DataCopy: writes to a constant"),
        ("gather_in_place", "which a later repeat reads"),
        ("masked_compare", "[bounds] Compare: reads bytes 0 to 68 of a tensor of 64"),
        ("padding_in_workspace", "[unwritten] DataCopy: fills bytes 0 to 32"),
        ("scalar_loop_over_padding", "[unwritten] DataCopy: fills bytes 28 to 32"),
        ("last_value", "[unwritten] GetValue: the value comes from"),
        ("polled_value", "[unwritten] GetValue: the value comes from"),
        ("value_to_global", "[unwritten] GetValue: the value comes from"),
        ("value_in_a_variable", "[unwritten] GetValue: the value comes from"),
        ("copy_after_sum", "[hazard] DataCopy: reads"),
        ("copy_after_long_sum", "[hazard] DataCopy: reads"),
        ("copy_after_broadcast", "[hazard] DataCopy: reads"),
        ("all_cores_fill", "[race] InitGlobalMemory: writes"),
        ("all_cores_clear", "[race] DataCopy: "),
        ("row_in_place", "dst overlaps src"),
        ("column_in_place", "dst overlaps src"),
        ("power_in_place", "dst overlaps the first source"),
        ("power_over_exponent", "dst overlaps the second source"),
    ],
)
def test_only_the_faulty_twin_is_stopped(edges, kernel, words):
    edges.run(kernel, X, Y)
    fault, _ = edges.attempt(kernel, X, Y, 1)
    assert words in fault


def test_a_kernel_reads_its_own_constant(edges):
    np.testing.assert_array_equal(edges.run("own_constant", X, Y), X[1:9])
    assert len(edges.counts()["allocations"]) == 2


def test_a_constant_that_the_host_passes_is_out_of_reach(edges):
    fault, _ = edges.attempt("host_constant", X, Y)
    assert "lies in no aclrtMalloc allocation" in fault


def test_a_second_pipe_starts_again_and_an_assigned_one_goes_on(edges):
    np.testing.assert_array_equal(edges.run("second_pipe", X, Y), X[:8])
    np.testing.assert_array_equal(edges.run("second_pipe", X, Y, 1), Y - 1)


def test_or_of_32_bit_tensors_counts_in_16_bits(edges):
    assert edges.run("wide_or", X, Y).tolist() == [1, 1, 1, 1, 1, 0, 0, 0]


def test_a_row_is_broadcast_in_place(edges):
    np.testing.assert_array_equal(edges.run("row_in_place", X, Y), X[:8])


def test_a_rows_first_element_fills_its_last_block(edges):
    assert edges.run("row_without_padding", X, Y).tolist() == [5, 6, 7, 8, 9, 5, 5, 5]


def test_a_progression_of_over_one_block_fills_its_last(edges):
    np.testing.assert_array_equal(edges.run("progression", X, Y, 8), X[:8])
    np.testing.assert_array_equal(edges.run("progression", X, Y, 9), X[8:16])
    fault, _ = edges.attempt("progression", X, Y, 7)
    assert "[unwritten]" in fault


def test_a_compare_into_a_tensor_obeys_its_repeats_in_counter_mode(edges):
    assert not edges.run("compare_in_counter_mode", X, Y).any()


def test_cores_that_fill_the_same_bytes_alike_get_a_warning(edges):
    assert edges.run("all_cores_fill", X, Y).tolist() == [3] * 8
    [warning] = edges.warnings()
    assert "[race] InitGlobalMemory: fills global bytes that another core fills" in warning
