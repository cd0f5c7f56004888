"""`build_dir=` moves everything that opreg writes."""

import json
import os
import subprocess
import sys

import pytest

from opreg.errors import UserError
from opreg.settings import read_settings
from opreg.testing import ScratchProject

FILES = {"registry/inc.yaml": "backend: ascendc\nformula: y = x + 1\ndtypes: [float32]\nincludes: [.]\n"}
IMPORTS = (
    "import sys, opreg\nopreg.build()\nprint('yaml' in sys.modules, 'opreg.building.session' in sys.modules)"
)


def tree(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module", params=["out/ops", pytest.param("../else where", marks=pytest.mark.slow)])
def built(request, tmp_path_factory):
    """The project, its build folder, and the files that it had before any build."""
    files = {**FILES, "opreg.yaml": f"target: host\nbuild_dir: {request.param}\n", "SConstruct": IMPORTS}
    project = ScratchProject(tmp_path_factory.mktemp("above") / "project", files)
    sources = tree(project.root)
    assert f"see {request.param}/results.json" in project.scons("smoke", "design", "compile_commands").stdout
    return project, request.param, sources


def test_builds_and_commands_write_only_there(built):
    project, folder, sources = built
    project.opreg("report")
    project.opreg("doctor", "--no-probes", fails=None)
    assert [row["status"] for row in project.results(folder)] == ["passed"]
    made = {"junit.xml", "report.html", "doctor.md", "design/inc.md", "compile_commands.json"}
    assert made <= tree(project.root / folder)
    assert {path for path in tree(project.root) if not path.startswith(folder)} == sources


def test_a_build_with_nothing_to_do_stays_on_the_fast_path(built):
    project, _, _ = built
    project.scons("build")
    assert "False False" in project.scons("build").stdout


def test_load_builds_there(built):
    project, _, _ = built
    call = "import numpy, opreg; print(opreg.load('inc')(numpy.ones(2, 'float32')).tolist())"
    printed = subprocess.check_output([sys.executable, "-c", call], cwd=project.root, env=project.environ)
    assert json.loads(printed) == [2, 2]
    assert not (project.root / "build").exists()


@pytest.mark.slow
def test_shipping_and_coverage_follow_it(built, tmp_path):
    project, folder, _ = built
    project.scons("wheel", "install", f"prefix={tmp_path}", "wheel_name=mine")
    project.scons("coverage")
    assert list((project.root / folder).glob("dist/mine-*.whl"))
    assert (project.root / folder / "coverage.xml").is_file()
    assert list(tmp_path.rglob("libinc.so"))
    assert not (project.root / "build").exists()


def test_clean_removes_only_what_opreg_made_there(built):
    project, folder, sources = built
    (project.root / folder / "doctor.md").unlink(missing_ok=True)
    project.write(f"{folder}/mine.txt", "kept")
    project.scons("-c")
    assert tree(project.root / folder) == {"mine.txt"}
    assert tree(project.root) >= sources


@pytest.mark.parametrize("given", [".", "..", "/", "registry", "operators/x", "x/..", "-o", "a:b"])
def test_a_folder_that_cannot_serve_is_refused(tmp_path, given):
    with pytest.raises(UserError, match=f'build_dir cannot be "{given}"'):
        read_settings(tmp_path, [("build_dir", given)], {})


def test_every_spelling_gives_one_path_from_the_root(tmp_path):
    for given in ("out", "./out/", tmp_path / "out", f"../{tmp_path.name}/out"):
        assert read_settings(tmp_path, [], {"OPREG_BUILD_DIR": os.fspath(given)}).build_dir == "out"
