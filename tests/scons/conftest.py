import shutil

import pytest
from toys import toy_files

from opreg.testing import ScratchProject


@pytest.fixture(scope="session")
def _checked(make_project):
    project = make_project(toy_files("one", "two"))
    project.scons()
    return project


@pytest.fixture
def built(_checked, tmp_path):
    """A project of two toy operators, built and through smoke."""
    shutil.copytree(_checked.root, tmp_path / "project")
    return ScratchProject(tmp_path / "project")
