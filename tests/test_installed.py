"""The package works away from its checkout, in a project that holds only an SConstruct and registry/."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "-q"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of what the package is built from."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("opreg", "plugins"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "source"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_builds_and_checks(source, project, tmp_path_factory, way):
    site = tmp_path_factory.mktemp("site")
    requirement = f"git+{source.as_uri()}"
    if way == "wheel":
        wheels = tmp_path_factory.mktemp("wheels")
        subprocess.run([*PIP, "wheel", *ALONE, "-w", wheels, source], check=True)
        (requirement,) = wheels.iterdir()
    subprocess.run([*PIP, "install", *ALONE, "--target", site, requirement], check=True)
    project.write("registry/cube.yaml", "backend: ascendc\nformula: y = x * x * x\ndtypes: float32")
    project.write("plugins/__init__.py", "raise SystemExit('the project has its own plugins/ folder')")
    # The dependencies come from this environment. The installed copy is ahead of them on the path.
    env = {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    assert str(site) in project.opreg("explain", "cube", env=env).stdout
    assert str(REPOSITORY / "opreg") not in project.opreg("explain", "cube", env=env).stdout
    project.scons("precision", env=env)
    assert {(row["status"], row["evidence"]) for row in project.results()} == {("passed", "host")}
    assert (site / "opreg_plugins/ascendc/__init__.py").exists()
    assert "wrote operators/mine/kernel.asc" in project.opreg("new", "mine", "twice", env=env).stdout


def test_the_example_backend_installs_and_passes(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(REPOSITORY / "examples/fill-backend", folder / "source")
    subprocess.run([*PIP, "install", *ALONE, "--target", folder / "site", folder / "source"], check=True)
    env = {"PYTHONPATH": str(folder / "site")}
    project.write("registry/halves.yaml", "backend: fill\nvalue: 0.5\ndtypes: float16")
    project.scons("precision", env=env)
    assert {(row["status"], row["evidence"]) for row in project.results()} == {("passed", "host")}
    project.write("registry/halves.yaml", "backend: fill\nvalue: 1e9")
    assert "halves.yaml:2:8: float16 cannot hold it" in project.opreg("check", env=env, fails=True).stderr
