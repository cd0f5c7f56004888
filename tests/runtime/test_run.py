"""`opreg run`, in this process but for the first test, and the runner on real libraries."""

import io
import json
import os
import subprocess
import sys
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

from opreg.checks.runner import Runner
from opreg.checks.subject import Subject
from opreg.cli import main
from opreg.runtime.calling import plan_call
from opreg.runtime.launcher import AclLauncher

X = np.arange(24, dtype=np.float32).reshape(4, 6) - 7


@pytest.fixture
def run(built, manifests, tmp_path, monkeypatch, capfd):
    """Runs `bump` on x and a step of 1. Gives the exit status and what was printed."""

    def build(settings, name):
        manifest = manifests(name)
        return replace(
            manifest, facts={n: f for n, f in manifest.facts.items() if all(d in n for d in settings.dtype)}
        )

    monkeypatch.chdir(built.root)
    monkeypatch.setattr("opreg.scons.child.build_operator", build)

    def call(x, *words, out="y=" + str(tmp_path / "y.npy")):
        path = tmp_path / "x.npy"
        path.write_bytes(x) if isinstance(x, bytes) else np.save(path, x)
        np.save(tmp_path / "step.npy", np.float32(1))
        status = main(
            ["run", "bump", "--in", f"x={path}", "--in", f"step={tmp_path}/step.npy", "--out", out, *words]
        )
        return status, "".join(capfd.readouterr())

    return call


def saved(save, *arrays):
    stream = io.BytesIO()
    save(stream, *arrays)
    return stream.getvalue()


def test_it_builds_and_runs_from_the_command_line(built):
    np.save(built.root / "x.npy", X)
    done = built.opreg(
        "run", "norm", "--in", "x=x.npy", "--out", "y=result", "--attr", "eps=0.5", "target=host"
    )
    assert "norm_float32 ran for Ascend910B3, with evidence host" in done.stdout
    expected = X / np.sqrt((X * X).mean(-1, keepdims=True) + 0.5)
    np.testing.assert_allclose(np.load(built.root / "result"), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "x", [np.asfortranarray(X), X.astype(">f4"), np.float32(3), X[:0]], ids=["fortran", "big", "0-d", "empty"]
)
def test_any_layout_gives_the_same_result(run, tmp_path, x):
    assert run(x)[0] == 0
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.float32(2 * x), strict=True)


@pytest.mark.parametrize("kind", [np.float64, ml_dtypes.bfloat16])
def test_dtype_rounds_first_and_bfloat16_comes_back_as_float32(run, tmp_path, kind):
    assert run(np.array([1.003, 1.005]).astype(kind), "dtype=bfloat16")[0] == 0
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.float32([2, 2.015625]), strict=True)


def test_the_toolkits_environment_reaches_the_process_that_runs(run, tmp_path, manifests, monkeypatch):
    manifest = replace(manifests("bump"), environment={"LD_DEBUG": "libs"})
    monkeypatch.setattr("opreg.scons.child.build_operator", lambda settings, name: manifest)
    status, output = run(X)
    assert status == 0
    assert "calling init" in output
    assert (np.load(tmp_path / "y.npy") == 2 * X).all()


def test_an_output_may_replace_its_input(run, tmp_path):
    assert run(X, out=f"x={tmp_path}/x.npy")[0] == 0
    assert (np.load(tmp_path / "x.npy") == X + 1).all()


@pytest.mark.parametrize(
    ("x", "words", "expected"),
    [
        (X.astype(np.float64), [], "does not take x: float64, step: float32"),
        (X.astype(np.float64), [], "add dtype=bfloat16"),
        (X.astype(np.int64), ["dtype=float32"], "convert the array with astype"),
        (X.astype(np.complex64), [], "holds complex64, not real numbers"),
        (saved(np.save, np.array([{}])), [], "holds Python objects"),
        (saved(np.save, X)[:-9], [], "is cut short"),
        (saved(np.save, X).replace(b"(4, 6), }" + b" " * 12, b"(4000000000000, 6), }"), [], "is cut short"),
        (saved(np.savez, X), [], "is an archive"),
        (b"1,2,3\n", [], "is not a .npy file"),
        (b"", [], "is empty"),
        (X, ["--in", "stpe=a.npy"], 'did you mean "step"?'),
        (X, ["--in", "x=a.npy"], 'names "x" twice'),
        (X, ["--attr", "eps=1"], '--attr cannot name "eps"'),
        (X, ["--out", "x=nowhere/x.npy"], "its folder does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_explained_and_nothing_is_lost(run, tmp_path, x, words, expected):
    (tmp_path / "y.npy").write_text("earlier")
    status, output = run(x, *words)
    assert (status, (tmp_path / "y.npy").read_text()) == (2, "earlier")
    assert expected in output


def test_sizes_past_32_bits_reach_the_library_without_any_allocation(manifests):
    manifest = manifests("swiglu")
    launcher = AclLauncher(manifest)
    call = plan_call(manifest, manifest.variants, {"x": (2**31 + 8, 2)}, {}, launcher.refusal)
    assert call.binding.shapes["y"] == (2**31 + 8, 1)
    # The same in its lowest 32 bits.
    call.binding.shapes["y"] = (2**32 + 2**31 + 8, 1)
    assert "6442450952" in launcher.refusal(call)


def test_a_fault_fails_its_own_case_and_the_check_lists_what_it_imported(built, manifests):
    manifest = manifests("faulty")
    argv = [f"{manifest.folder}/manifest.json", "faulty_float32", "precision", "--output", "rows.json"]
    done = subprocess.run(
        [sys.executable, "-m", "opreg.checks", *argv],
        cwd=built.root,
        env={**os.environ, **manifest.environment},
    )
    rows = json.loads((built.root / "rows.json").read_text())
    assert done.returncode == 1
    assert [row["status"] for row in rows] == ["passed", "failed", "failed", "passed"]
    assert {row["evidence"] for row in rows} == {"host"}
    assert "kernel.asc:9" in rows[1]["message"]
    assert "changed its input x, first at element 3" in rows[2]["message"]
    assert str(built.root / "common.py") in (built.root / "rows.json.d").read_text().split()


def test_perf_on_the_host_gives_exact_counts_and_no_time(manifests):
    manifest = manifests("swiglu")
    [row] = Runner(Subject(manifest, manifest.variants[0]), "perf", case="rows:80,d:1024").run()
    assert row["metrics"]["global_bytes"] == row["metrics"]["least_global_bytes"] == 80 * 3 * 1024 * 4
    assert "1.000 x the least possible" in row["summary"]
    assert "microseconds" not in row["metrics"]
