"""examples/transformer trains on derived gradients, as it does on torch's."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[1] / "examples/transformer"


@pytest.mark.slow
def test_the_loss_follows_torchs(project):
    pytest.importorskip("torch")
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build"))
    environ = {**project.environ, "OPREG_TARGET": "host"}
    printed = subprocess.check_output([sys.executable, "train.py"], cwd=project.root, env=environ, text=True)
    steps, ours, theirs = np.loadtxt(printed.splitlines()[1:]).T
    assert len(steps) == 20
    assert ours[-1] < ours[0] / 2
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
