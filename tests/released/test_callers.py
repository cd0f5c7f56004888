"""Programs that call a built operator, and those that read its results."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

HOST = ("target=host", "soc=Ascend910B3")
STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module")
def calls(released_project):
    project = released_project("calls")
    project.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads cost each process CPU time
    return project


@pytest.fixture(scope="module")
def wheel(calls):
    """The folder that holds the unpacked package."""
    calls.scons("wheel", "wheel_name=my_ops", "wheel_version=1.2.0", "prefix=mine", *HOST)
    (file,) = calls.root.glob("build/dist/my_ops-1.2.0-*.whl")
    with zipfile.ZipFile(file) as archive:
        archive.extractall(calls.root / "site")
    return calls.root / "site"


def run(project, *argv, cwd):
    done = subprocess.run(argv, cwd=cwd, env=project.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("headers", ["released", "site/my_ops/include"])
def test_a_c_program_calls_the_library(calls, wheel, headers):
    """With the release's header, it stands for a program that is not compiled again."""
    flags = ("-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{headers}")
    run(calls, "cc", *flags, "caller.c", "-o", "caller", "-ldl", cwd=calls.root)
    runtime = ":".join({str(library.parent) for library in wheel.rglob("*.so")})
    library = wheel / "my_ops/lib/Ascend910B3/libshift.so"
    run(calls, "env", f"LD_LIBRARY_PATH={runtime}", "./caller", library, cwd=calls.root)


def test_python_imports_the_wheel(calls, wheel):
    program = """
import sys
sys.modules["opreg"] = sys.modules["torch"] = None
import numpy, my_ops
assert my_ops.shift(numpy.ones(3, "float32"), alpha=3).tolist() == [3, 3, 3]
assert "shift" in str(my_ops.MANIFEST)
"""
    run(calls, sys.executable, "-c", program, cwd=wheel)
    assert (wheel / "my_ops/include/shift.h").is_file() and (wheel / "my_ops/manifest.json").is_file()


def test_python_loads_the_operator(calls, tmp_path):
    run(calls, sys.executable, calls.root / "caller.py", calls.root, cwd=tmp_path)


def test_the_command_runs_it_on_files(calls):
    np.save(calls.root / "x.npy", np.float32([1, 2, 3]))
    calls.opreg("run", "shift", "--in", "x=x.npy", "--out", "y=y.npy", "--attr", "alpha=2", *HOST)
    assert np.load(calls.root / "y.npy").tolist() == [2, 4, 6]


def key_paths(value, depth):
    if not isinstance(value, dict) or not depth:
        return set()
    return {(key, *rest) for key, each in value.items() for rest in {(), *key_paths(each, depth - 1)}}


def test_results_keep_every_key_that_the_release_wrote(calls):
    def by_case(rows):
        listed = [row for row in rows if row["operator"] == "shift" and row["case"] in ("narrow", "wide")]
        return {(row["variant"], row["check"], row["case"]): row for row in listed}

    calls.scons("perf", *HOST)
    old, new = by_case(json.loads((STORED / "results.json").read_text())["results"]), by_case(calls.results())
    assert {check for _, check, _ in old} >= {"precision", "perf"}
    for case, row in old.items():
        assert key_paths(row, 3) <= key_paths(new[case], 3)
        assert [new[case][key] for key in ("status", "evidence", "soc")] == ["passed", "host", row["soc"]]
    assert {"first", "第三"} <= {row["case"] for row in calls.results() if row["status"] == "passed"}
    suites = ElementTree.parse(calls.root / "build/junit.xml")
    assert len(suites.findall(".//testcase")) == len(calls.results())
