import json
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from opreg_plugins.apace.needed import needed

KINDS = ("all_to_all_matmul", "all_gather_matmul", "matmul_reduce_scatter", "matmul_all_to_all")
SHIPPED = Path(__file__).parents[3] / "registry"


def verdicts(project, check):
    return {row["case"]: row["status"] for row in project.results() if row["check"] == check}


def exact(kind, a, b, scale_a, scale_b):
    """Written with loops over the ranks, apart from the backend's own reference."""
    a, b = a * np.repeat(scale_a, 32, -1), b * np.repeat(scale_b, 32, -1)
    ranks = len(a)
    if kind == "all_gather_matmul":
        return np.stack([np.vstack([a[s] @ b[r].T for s in range(ranks)]) for r in range(ranks)])
    if kind == "matmul_all_to_all":
        n = b.shape[1] // ranks
        return np.stack(
            [np.vstack([a[s] @ b[s, r * n : (r + 1) * n].T for s in range(ranks)]) for r in range(ranks)]
        )
    rows, k = a.shape[1] // ranks, a.shape[2]
    block = [slice(r * rows, (r + 1) * rows) for r in range(ranks)]
    if kind == "all_to_all_matmul":
        return np.stack(
            [sum(a[s, block[r]] @ b[r, :, s * k : (s + 1) * k].T for s in range(ranks)) for r in range(ranks)]
        )
    return np.stack([sum(a[s, block[r]] @ b[s].T for s in range(ranks)) for r in range(ranks)])


@pytest.mark.parametrize(
    ("name", "kind", "dtype", "ranks"),
    [
        ("all_to_all_quant_matmul", KINDS[0], "e4m3_e5m2", 4),
        ("all_gather_quant_matmul", KINDS[1], "e5m2_e4m3", 3),
        ("quant_matmul_reduce_scatter", KINDS[2], "e5m2_e5m2", 2),
        ("quant_matmul_all_to_all", KINDS[3], "e4m3", 5),
    ],
)
def test_run_agrees_with_numpy(project, name, kind, dtype, ranks):
    shutil.copy(SHIPPED / f"{name}.yaml", project.root / "registry")
    rng, k = np.random.default_rng(1), 128 * (ranks if kind == KINDS[0] else 1)
    arrays = {
        "a": rng.integers(1, 8, (ranks, 12, 128)),
        "b": rng.integers(1, 8, (ranks, 5, k)),
        "scale_a": 2.0 ** rng.integers(-3, 4, (ranks, 12, 4)),
        "scale_b": 2.0 ** rng.integers(-3, 4, (ranks, 5, k // 32)),
    }
    words = []
    for tensor, array in arrays.items():
        np.save(project.root / f"{tensor}.npy", array.astype(np.float32))
        words += ["--in", f"{tensor}={tensor}.npy"]
    # A sourced set_env.sh offers another library of the stand-in's name.
    environment = {"LD_LIBRARY_PATH": str(project.write("lib64/libhccl_fwk.so", "").parent)}
    words += ["--out", "c=c.npy", "--attr", "head_m_size=2", f"dtype={dtype}"]
    run = project.opreg("run", name, *words, env=environment)
    assert "with evidence host-standin" in run.output
    found, wanted = np.load(project.root / "c.npy"), exact(kind, *arrays.values())
    if kind == KINDS[2]:
        np.testing.assert_allclose(found, wanted, rtol=2**-7)
    else:
        np.testing.assert_array_equal(found, wanted.astype(ml_dtypes.bfloat16).astype(np.float32))
    assert not list(project.root.glob("build/**/logs-*"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_bias_no_scales_and_a_small_window_pass_with_the_older_headers(project, kind):
    project.write("old/apace/block/aiv_comm/collective_comm_api.h", "")
    keys = "bias: true\nscales: false\nwindow_mib: 1\nranks: [1, 3]\ngenerate: 10"
    project.write("registry/op.yaml", f"backend: apace\nkind: {kind}\n{keys}\n")
    project.scons("precision", "apace=old")
    found = verdicts(project, "precision")
    assert set(found.values()) == {"passed"}
    assert {"full_window,ranks:3", "tiny,ranks:1", "generated_9,ranks:3"} <= set(found)


@pytest.mark.slow
def test_one_product_covers_every_ranks_rows_when_they_are_whole_fractals(project):
    cases = "[{name: whole, m: 64, n: 16, k: 128}, {name: ragged, m: 60, n: 16, k: 128}]"
    project.write("registry/op.yaml", f"backend: apace\nkind: {KINDS[2]}\nranks: [4]\ncases: {cases}\n")
    project.scons("perf")
    rows = [row for row in project.results() if row["check"] == "perf"]
    reads = {row["case"]: row["metrics"]["counts"]["tensors"]["b"]["read"] // (4 * 16 * 128) for row in rows}
    assert reads == {"whole,ranks:4": 1, "ragged,ranks:4": 4}


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project(
        {
            "registry/op.yaml": """
                backend: apace
                kind: all_to_all_matmul
                bias: true
                head_m_size: 4
                local_matmul: 1
                profiles:
                  few: {when: m <= 8, tile_count: 1}
                  many: {buffer_count: 2}
                cases: [standard, cases.csv]
            """,
            "operators/op/cases.csv": """
                type,m,k,n,rank_num,head_m_size,buffer_count
                quant,16,256,16,2,0,0
                quant,16,256,16,2,16,0
                quant,16384,32768,4096,4,512,8
                nonquant,16,256,16,2,0,0
            """,
        }
    )
    project.scons("build")
    return project


@pytest.mark.slow
def test_perf_sweeps_the_tile_counts_and_the_head_size_takes_effect(built):
    built.scons("perf", "profile=many")
    rows = {row["case"]: row for row in built.results() if row["check"] == "perf"}
    reads = {case: row["metrics"]["counts"]["tensors"]["b"]["read"] for case, row in rows.items()}
    # Each tile reads B again, once for each 256 of its rows.
    assert [reads.pop(f"tiles:{n},ranks:2") // (2 * 256 * 1024) for n in (1, 2, 4, 8, 16, 32)] == [
        2,
        2,
        4,
        8,
        16,
        32,
    ]
    assert [size // (2 * 16 * 256) for size in reads.values()] == [4, 1]
    assert not any("microseconds" in row["metrics"] for row in rows.values())
    skips = [row["message"] for row in built.results() if row["status"] == "skipped"]
    assert len(skips) == 2
    assert skips[0].startswith(
        "too large for the host: m = 16384, k = 32768 and n = 4096 on 4 ranks take 8,796,"
    )
    assert "16-bit operands" in skips[1]


def test_one_row_and_one_shape(built):
    built.scons("precision", "profile=many", "case=cases.csv:3")
    assert verdicts(built, "precision") == {"m:16,k:256,n:16,head_m_size:16,buffer_count:0,ranks:2": "passed"}
    built.scons("precision", "profile=few", "case=m:3,k:384,n:5,ranks:3")
    assert verdicts(built, "precision") == {"m:3,k:384,n:5,ranks:3": "passed"}
    assert "op has no case at cases.csv:9" in built.scons("case=cases.csv:9", fails=True).output


def test_data_run_and_verify_work_alone(built):
    def step(name, case="m:9,k:256,n:7", fails=False):
        return built._run(["opreg_plugins.apace", name, "op", "files", f"case={case}"], fails, None).output

    step("data")
    assert (built.root / "files/input/1/input_scaleA.bin").stat().st_size == 2 * 9 * 4
    assert "npu_out.bin does not exist" in step("verify", fails=True)
    assert "evidence host-standin" in step("run")
    assert "op_e4m3_many, case m:9,k:256,n:7,ranks:2: passed" in step("verify")
    assert "input_a.bin has 2,304 bytes" in step("verify", "m:10,k:256,n:7", fails=True)
    shutil.copy(built.root / "files/output/1/cpu_output.bin", built.root / "files/output/1/npu_out.bin")
    assert "passed" in step("verify")
    shutil.copy(built.root / "files/output/0/cpu_output.bin", built.root / "files/output/1/npu_out.bin")
    assert "first at index [1, 0, " in step("verify", fails=True)


def test_a_link_without_the_wrapping_loses_the_library_and_is_refused(built):
    steps = {
        step["title"]: step["argv"]
        for step in json.loads(built.opreg("explain", "op", "--json").stdout)["steps"]
    }
    link, check = steps["link op"], steps["check the link of libop.so"]
    library = link[link.index("-o") + 1]
    assert "libhccl_fwk.so" in needed(str(built.root / library))

    def elsewhere(argv):
        return [word.replace(library, "bare.so") for word in argv]

    bare = ["-Wl,--as-needed" if word == "-Wl,--no-as-needed" else word for word in elsewhere(link)]
    subprocess.run(bare, cwd=built.root, check=True)
    checked = subprocess.run(elsewhere(check), cwd=built.root, capture_output=True, text=True)
    assert checked.returncode == 1 and "bare.so lacks libhccl_fwk.so in DT_NEEDED" in checked.stderr
