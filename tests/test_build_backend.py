"""The PEP 517 backend, and the Python example."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "examples/python-package"
PIP = ["-m", "pip", "-q"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index", "--config-settings=target=host"]
USE = """
import importlib.metadata, sys
sys.modules["opreg"] = sys.modules["torch"] = None
import numpy, my_stack
print(my_stack.triple(numpy.float32([1, 2])).tolist(), importlib.metadata.requires("my-stack")[0])
"""


def python(project, *words, cwd=None):
    argv = [sys.executable, *words]
    return subprocess.run(argv, cwd=cwd or project.root, env=project.environ, capture_output=True, text=True)


@pytest.mark.slow
def test_the_example_installs_from_its_source_archive_and_runs(project, tmp_path_factory):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    site = tmp_path_factory.mktemp("site")
    for words in (
        ["-c", "import opreg.build_backend as backend; backend.build_sdist('dist')"],
        [*PIP, "install", *ALONE, "--target", site, "dist/my_stack-1.0.0.tar.gz"],
    ):
        done = python(project, *words)
        assert done.returncode == 0, done.stderr
    assert python(project, "-c", USE, cwd=site).stdout == "[3.0, 6.0] numpy>=1.24\n"
    assert {path.name for path in site.iterdir()} == {"my_stack", "my_stack-1.0.0.dist-info"}


@pytest.mark.slow
def test_a_project_of_operators_alone_gives_a_package_of_its_name(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("my_stack"))
    done = python(project, *PIP, "wheel", *ALONE, ".")
    assert done.returncode == 0, done.stderr
    [wheel] = project.root.glob("my_stack-1.0.0-py3-none-linux_*.whl")
    assert "my_stack/include/scale.h" in zipfile.ZipFile(wheel).namelist()


def test_the_operators_never_replace_a_module_of_the_project(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    call = "import opreg.build_backend as backend; backend.build_wheel('dist', {'wheel_name': 'my_stack'})"
    done = python(project, "-c", call)
    assert done.returncode and "Traceback" not in done.stderr
    assert "cannot become my_stack, since the project has that module" in done.stderr
