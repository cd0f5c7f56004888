import os

import pytest

from opreg.planning.project import Project
from opreg.runtime.calling import run_arrays
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings

# The shipped operators' own checks cover every float type. These reach each branch of the headers.
DTYPES = {
    "gather": "int32",
    "index_select": "float16",
    "scatter_add": "float32, int32",
    "sort": "float32",
    "topk": "float16",
    "avg_pool2d": "float32",
    "max_pool2d": "float16",
}


class Built:
    """One kind on the host model. A call gives its outputs in order."""

    def __init__(self, manifest):
        self.manifest = manifest
        self.launcher = open_launcher(manifest)
        self.dtype = manifest.variants[0].dtype.numpy

    def __call__(self, inputs, attrs):
        return list(run_arrays(self.launcher, inputs, attrs)[1].values())


@pytest.fixture(scope="session")
def built(make_project):
    project = make_project(
        {
            f"registry/{kind}.yaml": f"backend: ascendc\nkind: {kind}\ndtypes: [{names}]\n"
            for kind, names in DTYPES.items()
        }
    )
    project.scons("build", "target=host")
    plans = Project(Settings(project.root, os.environ, target="host")).plans()
    kinds = {plan.operator.name: Built(Manifest.load(plan.manifest, project.root)) for plan in plans}
    yield kinds
    for each in kinds.values():
        each.launcher.close()
