"""Operators that share a communicator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
KEYS = "backend: apace\nscales: false\nwindow_mib: 1\ncases: [{m: 4, n: 8, k: 128}]\n"


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project(
        {
            "registry/gather.yaml": f"{KEYS}kind: all_gather_matmul\n",
            "registry/scatter.yaml": f"{KEYS}kind: matmul_reduce_scatter\n",
        }
    )
    project.scons("build")
    return project


def run_script(project, name, *words, **variables):
    environment = os.environ | {"HCCL_EXEC_TIMEOUT": "30", "OMP_NUM_THREADS": "1"} | variables
    argv = [sys.executable, HERE / name, *words]
    done = subprocess.run(
        argv, cwd=project.root, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_two_operators_pass_back_to_back_on_a_callers_own_communicator(built):
    assert run_script(built, "one_communicator.py").count("is right") == 8
