"""With `check_indices: false` an index out of range loads 0 or drops its store, and the call never waits."""

import contextlib
import os

import numpy as np
import pytest
from replaying import Replayer

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.runtime.calling import run_arrays
from opreg.runtime.errors import LaunchError
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings

DTYPES = {"gather": "float32", "index_select": "float16", "scatter_add": "float32"}
# The input's shape, dim and the number of picks, for each path through the kernels.
PATHS = {
    "many rows a tile": ((50, 9), 1, 5),
    "a middle axis": ((6, 7, 5), 1, 11),
    "a row beyond UB": ((1, 30_000), 1, 3000),
    "few picks from a long row": ((1, 30_000), 1, 7),
    "transposed": ((3000, 9), 0, 40),
    "whole rows": ((9, 3000), 0, 6),
    "many tiles of rows": ((3, 12_000), 0, 130),
}


@pytest.fixture(scope="module")
def manifests(make_project):
    text = "backend: ascendc\nkind: {}\ndtypes: [{}]\ncheck_indices: false\n"
    project = make_project(
        {f"registry/{kind}.yaml": text.format(kind, name) for kind, name in DTYPES.items()}
    )
    project.scons("smoke", "target=host")
    plans = Project(Settings(project.root, os.environ, target="host")).plans()
    return {plan.operator.name: Manifest.load(plan.manifest, project.root) for plan in plans}


def expected(kind, inputs, dim):
    """With one more slice on `dim`, of zeros, for every stray index to name."""
    source, index = inputs["input"], inputs["index"]
    length = source.shape[dim]
    padded = np.concatenate([source, np.zeros_like(source.take([0], dim))], dim)
    index = np.where((index < 0) | (index >= length), length, index)
    if kind == "index_select":
        return padded.take(index, dim)
    if kind == "gather":
        return np.take_along_axis(padded, index, dim)
    places = list(np.indices(index.shape))
    places[dim] = index
    np.add.at(padded, tuple(places), inputs["src"])
    return padded.take(range(length), dim)


@pytest.mark.parametrize("kind", DTYPES)
@pytest.mark.parametrize("path", PATHS)
def test_a_replayed_call_skips_stray_indices(manifests, kind, path):
    shape, dim, picks = PATHS[path]
    if path == "many tiles of rows" and kind != "index_select":
        picks = 2
    rng = np.random.default_rng(0)
    extents = picks if kind == "index_select" else (*shape[:dim], picks, *shape[dim + 1 :])
    strays = rng.choice([-1, shape[dim], 2**31, 2**32, -(2**63)], extents)
    index = np.where(rng.random(extents) < 0.5, strays, rng.integers(0, shape[dim], extents))
    inputs = {"input": rng.integers(1, 99, shape).astype(DTYPES[kind]), "index": index}
    if kind == "scatter_add":
        dropped = (index < 0) | (index >= shape[dim])
        inputs["src"] = np.where(dropped, np.nan, rng.integers(1, 99, extents)).astype(DTYPES[kind])
    with contextlib.closing(Replayer(manifests[kind])) as launcher:
        [out] = run_arrays(launcher, inputs, {"dim": dim})[1].values()
        assert launcher.take_warnings() == []
    np.testing.assert_array_equal(out, expected(kind, inputs, dim))


def test_a_call_that_checks_says_why_it_cannot_be_captured(built):
    inputs = {"input": np.ones(4, built["gather"].dtype), "index": np.zeros(2, "int64")}
    launcher = Replayer(built["gather"].manifest)
    with contextlib.closing(launcher), pytest.raises(LaunchError, match="set `check_indices: false`"):
        run_arrays(launcher, inputs, {"dim": 0})


def test_a_kind_without_indices_refuses_the_key(project):
    project.write("registry/s.yaml", "backend: ascendc\nkind: sort\ncheck_indices: false\n")
    with pytest.raises(UserError, match=r"s\.yaml:3:1: sort takes no indices"):
        Project(Settings(project.root, os.environ, target="host")).plans()
