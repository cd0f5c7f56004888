import os

import pytest

import opreg
from opreg.planning.project import Project
from opreg.runtime.calling import run_arrays
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings

FILES = {
    "causal": "kind: attention\ncausal: true\nbackward: auto\ndtypes: [float32]",
    "paged": "kind: paged_attention\ndtypes: [float16]",
}


class Built:
    """A project whose operators have heads of 64. Each is built when a test first asks for it."""

    def __init__(self, project):
        self.project, self.launchers = project, {}

    def launcher(self, name):
        if name not in self.launchers:
            self.project.scons("build", f"op={name}", "target=host")
            root = self.project.root
            (plan,) = Project(Settings(root, os.environ, op=(name,), target="host")).plans()
            self.launchers[name] = open_launcher(Manifest.load(plan.manifest, root))
        return self.launchers[name]

    def run(self, name, inputs, **attrs):
        """The outputs, in order."""
        return list(run_arrays(self.launcher(name), inputs, attrs)[1].values())

    def function(self, name):
        return opreg.load(name, project=self.project.root, target="host")


@pytest.fixture(scope="session")
def built(make_project):
    files = {
        f"registry/{name}.yaml": f"backend: ascendc\nhead_sizes: [64]\n{keys}\n"
        for name, keys in FILES.items()
    }
    operators = Built(make_project(files))
    yield operators
    for launcher in operators.launchers.values():
        launcher.close()
