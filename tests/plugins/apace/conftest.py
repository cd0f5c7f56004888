import os

import pytest

from opreg.planning.project import Project
from opreg.settings import Settings


@pytest.fixture
def plan(project):
    """Plans registry/op.yaml, which is written from its kind and further keys."""

    def plan(kind="all_to_all_matmul", keys="", **settings):
        project.write("registry/op.yaml", f"backend: apace\nkind: {kind}\n{keys}")
        return Project(
            Settings(project.root, os.environ, op=("op",), **{"target": "host", **settings})
        ).plans()[0]

    return plan
