"""`kind: matmul`, generated, compiled and run on the host model."""

import numpy as np
import pytest

TAILS = "cases: [{m: 1, n: 1, k: 1}, {m: 75, n: 139, k: 101}, {m: 64, n: 64, k: 128}, {m: 3, n: 70001, k: 2}]"


def registry(dtypes, profiles, rest=TAILS):
    lines = [f"  {name}: {{matmuls: {{mm: {{{keys}}}}}}}" for name, keys in profiles.items()]
    return "\n".join(["backend: ascendc", "kind: matmul", f"dtypes: {dtypes}", "profiles:", *lines, rest])


SMALL = "single_core: [64, 64, 128]"
OPERATORS = {
    "turn_a": registry(
        "[int8]", {"p": f"{SMALL}, transpose_a: true, base: [48, 16, 16], object: MatmulImpl"}
    ),
    "turn_both": registry(
        "[{a: float32, c: bfloat16, bias: float16}]",
        {
            "p": f"{SMALL}, transpose_a: true, transpose_b: true, bias: true, mode: specialmdl, tiling: runtime"
        },
        f"inputs: {{bias: {{optional: true}}}}\n{TAILS}",
    ),
    "shared": registry("[bfloat16]", {"p": f"{SMALL}, mode: ibshare, base: [32, 32, 32]"}),
    "steps": registry(
        "[float16]",
        {
            "resident": "single_core: [128, 256, 128], base: [32, 32, 32], step_m: 4, step_n: 8",
            "streamed": "single_core: [128, 256, 256], base: [32, 32, 32], step_ka: 2, step_kb: 2",
        },
        "baseline: streamed\ncases: [{m: 128, n: 256, k: 128}]",
    ),
}


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project({f"registry/{name}.yaml": text for name, text in OPERATORS.items()})
    project.scons("test", "op=turn_*,shared")
    project.rows = project.results()
    project.scons("perf", "op=steps")
    project.rows += project.results()
    return project


@pytest.mark.parametrize("name", OPERATORS)
def test_every_layout_and_mode_passes(built, name):
    rows = [row for row in built.rows if row["operator"] == name and row["check"] == "precision"]
    assert len(rows) >= 2
    assert {(row["status"], row["evidence"]) for row in rows} == {("passed", "host")}


def test_the_tiling_changes_the_bytes_that_perf_counts(built):
    metrics = {row["variant"]: row["metrics"] for row in built.rows if row["check"] == "perf"}
    a, b, c = 128 * 128 * 2, 128 * 256 * 2, 128 * 256 * 2
    assert metrics["steps_float16_resident"]["global_bytes"] == a + b + c
    # Streamed, each of the 8 x 4 blocks of C loads its own rows of A and columns of B.
    assert metrics["steps_float16_streamed"]["global_bytes"] == 8 * a + 4 * b + c
    assert metrics["steps_float16_resident"]["ratio_to_baseline"]["global_bytes"] < 0.3


def test_k_picks_the_profile_and_is_refused_past_the_last_bound(built):
    def run(k, **expect):
        a, b = np.random.default_rng(k).integers(-3, 4, (2, 37, k)).astype(np.float16)
        np.save(built.root / "a.npy", a)
        np.save(built.root / "b.npy", b.T)
        words = ["--in", "a=a.npy", "--in", "b=b.npy", "--out", "c=c.npy"]
        return built.opreg("run", "steps", *words, **expect).output, a @ b.T

    output, expected = run(129)
    assert "steps_float16_streamed" in output
    assert np.array_equal(np.load(built.root / "c.npy"), expected)
    assert "k is 257" in run(257, fails=True)[0]


def test_the_header_folds_and_the_kernel_registers_before_it_sets_the_shape(built):
    (header,) = built.root.glob("build/**/steps_float16_resident/matmuls.h")
    assert "constexpr static MatmulApiStaticTiling CONFIG = Fold();" in header.read_text()
    assert "tiling.stepN = 8;" in header.read_text()
    kernel = header.parent.with_suffix(".asc").read_text()
    assert kernel.index("static_cast<TCubeTiling*>(nullptr)") < kernel.index("multiplier.Store(")
