"""The older and internal interfaces that CANN's own operators call, and the built-ins on pointers."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opreg.hostmodel import MODEL_INCLUDE
from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver
from opreg_plugins.ascendc.kernel.library_headers import library_units

X = np.random.default_rng(0).integers(-400, 400, 1024).astype(np.float32) / 8
NOTHING = np.zeros(1024, np.float32)
OP_HOST = Path(__file__).parents[2] / "plugins/ascendc/kernel/op_host"


@pytest.fixture(scope="module")
def internals(kernels):
    return kernels("internals.asc", "-Wall", "-Wextra", "-Werror")


def test_scalar_built_ins(internals):
    y = internals.run("Scalars", X, NOTHING, -(2**40))
    assert list(y[:11]) == [2**40, 61, 3, 61, 3, 3, 62, 5, 5, 16, 2.5]


def test_other_spellings(internals):
    assert_array_equal(internals.run("Named", X, NOTHING)[:18], [*X[:8] + 1, *X[:4] * 2, 0, 0, 0, 0, 7, 5])


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
def test_the_copies_take_pointers_to_global_memory(tmp_path):
    (tmp_path / "unit.asc").write_text("""
        #include "kernel_operator.h"
        __global__ __vector__ void Kernel(__gm__ half* x)
        {
            __ubuf__ half* local = reinterpret_cast<__ubuf__ half*>(0);
            copy_gm_to_ubuf(local, x, 0, 1, 1, 0, 0);
            copy_gm_to_ubuf_align_b16(local, x, 0, 1, 2, 0, 0, 0, 0);
            copy_ubuf_to_gm(x, local, 0, 1, 1, 0, 0);
            copy_ubuf_to_gm_align_b16(x, local, 0, 1, 2, 0, 0, 0, 0);
            AscendC::DataCopyUB2GMImpl(x, local, {1, 1, 0, 0});
            AscendC::OOMCheckAddrRange(x, 2);
        }
    """)
    words = ["--npu-arch=dav-2201", "-O0", "-c", str(tmp_path / "unit.asc"), "-o", str(tmp_path / "unit.o")]
    assert run_driver(words, Settings(tmp_path, os.environ), check_sides=True) == 0


def test_a_toolkits_internal_headers_are_found():
    assert len(library_units(["kernel_macros.h", "kernel_event.h", "kernel_unknown.h"])) == 2


def test_a_kernel_makes_its_softmax_tiling(internals):
    assert list(internals.run("Tiled", X, NOTHING)[:4]) == [1280, 8, 2, 4]


def test_vector_built_ins_obey_the_mask_and_their_strides(internals):
    y = internals.run("Arithmetic", X, NOTHING)
    assert_array_equal(y[:64], [*(X[:16] + X[64:80]), *(2 * X[64:80]), *[0] * 32])
    assert_array_equal(y[64:80], 3 * y[:16])
    assert_array_equal(y[128:144], np.floor(X[:16]))
    assert (y[192], y.view(np.uint32)[193]) == (X[:16].max(), X[:16].argmax())
    assert_array_equal(y[256:258], X[:16].reshape(2, 8).sum(1))
    assert_array_equal(y[512:613], [*abs(X[:100]), 0])


def test_a_missing_event_between_built_ins_is_a_fault(internals):
    fault, _ = internals.attempt("Hasty", X, NOTHING)
    assert "[hazard] vabs" in fault
    assert "internals.asc" in fault


def test_vsel_takes_its_bits_from_the_register_or_from_its_address(internals):
    y = internals.run("Choice", X, NOTHING)
    assert_array_equal(y[:64], np.maximum(X[:64], X[64:128]))
    assert_array_equal(y[128:256], np.maximum(X[:128], X[128:256]))


def test_gathers_and_the_count_of_the_last_one(internals):
    assert_array_equal(internals.run("Picked", X, NOTHING)[:130], [*X[1:193:3], *X[1:128:2], 64, 16])


def test_a_pointer_outside_ub_is_a_fault(internals):
    assert "does not lead into UB" in internals.attempt("Stray", X, NOTHING)[0]


def test_padded_copies_on_pointers(internals):
    assert_array_equal(internals.run("Padded", X, NOTHING)[:16], [9, *X[:5], 9, 9, 9, *X[6:11], 9, 0])


def test_a_copy_from_nz_to_nd(internals):
    y = internals.run("FromNz", X, NOTHING, 32)
    assert_array_equal(y, X.reshape(2, 2, 16, 16).swapaxes(1, 2).ravel())
    assert "a multiple of 16" in internals.attempt("FromNz", X, NOTHING, 24)[0]


def test_an_enhanced_copy_does_not_convert(internals):
    assert "DataCopyEnhancedParams" in internals.attempt("Converted", X, NOTHING)[0]


def test_fixpipe_by_bursts_and_the_older_flags(internals):
    x = np.random.default_rng(1).integers(-4, 4, (128, 16)).astype(np.float16)
    product = x[:16] @ x[16:48].T
    rows, fractals = (internals.run("Bursts", x, np.zeros(2048, np.float16), nz) for nz in (0, 1))
    assert_array_equal(rows[:480].reshape(16, 30), product[:, :30])
    assert_array_equal(rows[1024:1040], product[0, :16])
    assert_array_equal(fractals[:576].reshape(2, 18, 16)[:, :16], product.reshape(16, 2, 16).swapaxes(0, 1))


def test_a_matmul_takes_a_function_template_as_a_callback(internals):
    internals.run("Callback", X, NOTHING)


def test_the_first_declaration_of_template_keys_counts():
    keys = """
        ASCENDC_TPL_ARGS_DECL(Op, ASCENDC_TPL_UINT_DECL(mode, {0}, ASCENDC_TPL_UI_LIST, 0, 1));
        ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_LIST, 0, 1)));
    """
    source = '#include "ascendc/host_api/tiling/template_argument.h"\n' + "".join(map(keys.format, (1, 2, 3)))
    source += "static_assert(OPREG_DECLARED_ARGUMENTS.begin()->bits == 1);"
    folders = [f"-I{each}" for each in (OP_HOST / "kernel_include", OP_HOST / "include", MODEL_INCLUDE)]
    words = ["-std=c++17", "-fsyntax-only", "-include", "model/prelude.h", *folders, "-xc++", "-"]
    subprocess.run(["g++", *words], input=source, text=True, check=True)
