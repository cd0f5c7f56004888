"""MXFP4, with two elements in each byte of a and b."""

import ml_dtypes
import numpy as np
import pytest

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def test_upstreams_rows_run_and_every_code_has_its_value(project):
    project.write(
        "registry/op.yaml", "backend: apace\nkind: all_gather_matmul\nfp4: true\ncases: cases.csv\n"
    )
    project.write("operators/op/cases.csv", "m,k,n,rank_num,quant_type\n5,96,7,2,0\n5,128,7,2,1\n")
    project.scons("precision")
    rows = [row for row in project.results() if row["check"] == "precision"]
    assert {row["case"]: row["status"] for row in rows}["m:5,k:96,n:7,ranks:2"] == "passed"
    [skipped] = [row["message"] for row in rows if row["status"] == "skipped"]
    assert "it is for fp8" in skipped

    random = np.random.default_rng(0)
    values, words = {}, []
    for name, rows in (("a", 3), ("b", 5)):
        codes, scales = random.integers(0, 16, (2, rows, 128)), 2.0 ** random.integers(-2, 3, (2, rows, 4))
        values[name] = E2M1[codes] * np.repeat(scales, 32, -1)
        np.save(project.root / f"{name}.npy", (codes[..., ::2] | codes[..., 1::2] << 4).astype(np.uint8))
        np.save(project.root / f"scale_{name}.npy", scales.astype(np.float32))
        words += ["--in", f"{name}={name}.npy", "--in", f"scale_{name}=scale_{name}.npy"]
    project.opreg("run", "op", *words, "--out", "c=c.npy")
    wanted = np.concatenate(values["a"]) @ values["b"].swapaxes(1, 2)
    np.testing.assert_array_equal(
        np.load(project.root / "c.npy"), wanted.astype(ml_dtypes.bfloat16).astype(np.float32)
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["all_to_all_matmul", "matmul_reduce_scatter", "matmul_all_to_all"])
def test_the_other_kinds_pass(project, kind):
    keys = "fp4: true\nbias: true\ncases: [{m: 42, n: 34, k: 768, head_m_size: 16}]"
    project.write("registry/op.yaml", f"backend: apace\nkind: {kind}\n{keys}\n")
    project.scons("precision")
    assert {row["status"] for row in project.results()} == {"passed"}
