"""Calls that a device would stall on, refuse to capture or run on the wrong memory."""

import os
import shutil
from pathlib import Path

import pytest
from replaying import replay

from opreg.planning.project import Project
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project({"opreg.yaml": "target: host\ncxxflags: -O0\n"})
    shutil.copytree(Path(__file__).with_name("project"), project.root, dirs_exist_ok=True)
    project.scons("-k", "smoke", fails=None)
    return project


@pytest.mark.parametrize("name", ["squared", "tabled"])
def test_the_system_workspace_is_set_cleared_and_skipped_once(built, name):
    [row] = [row for row in built.results() if row["operator"] == name]
    assert (row["status"], row.get("warnings")) == ("passed", None), row


@pytest.mark.parametrize("name", ["squared", "tabled"])
def test_tiling_data_reaches_a_replayed_graph(built, name):
    [plan] = Project(Settings(built.root, os.environ, target="host", cxxflags=("-O0",), op=(name,))).plans()
    manifest = Manifest.load(plan.manifest, built.root)
    assert [each["status"] for each in replay(manifest, manifest.variants[0])] == ["passed"]
