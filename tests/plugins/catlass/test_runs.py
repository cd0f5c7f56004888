"""Generated units on the stand-in. tests/test_shipped.py runs the shipped operators' own checks."""

from pathlib import Path

import numpy as np
import pytest

SHIPPED = Path(__file__).parents[3] / "registry"
QUANT = "quant_matmul_full_load_a"

FIRST_64 = """
#pragma once
#include "catlass/gemm/block/block_swizzle.hpp"

// Multiplies only the first 64 columns of A.
struct First64 : Catlass::Gemm::Block::GemmIdentityBlockSwizzle<1, 0> {
    using GemmIdentityBlockSwizzle::GemmIdentityBlockSwizzle;

    CATLASS_DEVICE Catlass::GemmCoord GetActualBlockShape(Catlass::GemmCoord block)
    {
        const auto whole = GemmIdentityBlockSwizzle::GetActualBlockShape(block);
        return Catlass::GemmCoord{whole.m(), whole.n(), whole.k() < 64 ? whole.k() : 64};
    }
};
"""


def run(project, name, inputs, output, *words):
    for key, array in inputs.items():
        np.save(project.root / f"{key}.npy", array)
    project.opreg(
        "run", name, *(f"--in={key}={key}.npy" for key in inputs), f"--out={output}=out.npy", *words
    )
    return np.load(project.root / "out.npy")


@pytest.fixture(scope="module")
def quant(make_project):
    project = make_project()
    # Without its `when`, only the size of L1 keeps a long k from the first profile.
    text = (SHIPPED / f"{QUANT}.yaml").read_text().replace("    when: k <= 2048\n", "")
    project.write(f"registry/{QUANT}.yaml", text.replace("generate: 200", "cases: [{m: 9, n: 9, k: 9}]"))
    return project


@pytest.mark.parametrize(("m", "n", "k"), [(300, 700, 2048), (7, 300, 2049)])
def test_the_quantised_product_agrees_with_numpy(quant, m, n, k):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-128, 128, shape, np.int8) for shape in ((m, k), (k, n)))
    scale, per_token = (rng.random(size, np.float32) for size in (n, m))
    d = run(quant, QUANT, {"a": a, "b": b, "scale": scale, "per_token_scale": per_token}, "d")
    np.testing.assert_allclose(d, a.astype(float) @ b * scale * per_token[:, None], rtol=2**-8 + 1e-6)


def test_a_full_load_reads_less_of_a_and_the_design_says_so(quant):
    quant.scons("perf", "design", "case=m:128,n:20480,k:64")
    rows = {row["variant"].rpartition("_")[2]: row for row in quant.results() if row["check"] == "perf"}
    assert {row["evidence"] for row in rows.values()} == {"host-standin"}
    read = {profile: row["metrics"]["counts"]["tensors"]["a"]["read"] for profile, row in rows.items()}
    assert read == {"load": 20 * 128 * 64, "streamed": 80 * 128 * 64}
    design = (quant.root / f"build/design/{QUANT}.md").read_text()
    assert "| kernel | QuantMatmulFullLoadATla | CATLASS |" in design
    assert "| host-standin |" in design
    assert f"opreg run {QUANT} --in a=a.npy" in (quant.root / f"build/design/{QUANT}.README.md").read_text()


def test_a_users_own_scheduler_changes_the_result(project):
    project.write(
        "registry/mm.yaml",
        "backend: catlass\nkind: matmul\nprofiles: {p: {components: {scheduler: mine.hpp:First64}}}",
    )
    project.write("operators/mm/mine.hpp", FIRST_64)
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in ((150, 100), (100, 300)))
    c = run(project, "mm", {"a": a, "b": b}, "c")
    np.testing.assert_array_equal(c, a[:, :64] @ b[:64])
    assert (c != a @ b).any()
    project.scons("design")
    assert (
        "| scheduler | First64 | operators/mm/mine.hpp |" in (project.root / "build/design/mm.md").read_text()
    )


@pytest.mark.parametrize(
    "keys",
    [
        "kind: matmul\ndtypes: float32\ntranspose_a: true\n"
        "profiles: {p: {dispatch: MmadPingpong, l1_tile: [32, 48, 40]}}",
        "kind: matmul\ndtypes: bfloat16\nprofiles: {p: {soc: Ascend950, l1_tile: [64, 64, 64]}}",
        "kind: quant_matmul\ntranspose_b: true\ndtypes: {a: int8, scale: float16, d: float16}\n"
        "profiles: {p: {l1_tile: [32, 64, 64]}}",
    ],
)
def test_other_layouts_types_and_socs_pass(project, keys):
    project.write("registry/mm.yaml", f"backend: catlass\n{keys}")
    project.scons("precision")
    assert {row["status"] for row in project.results()} == {"passed"}
