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
    "biased": """\
kind: attention
backward: auto
dtypes: [float32]
inputs:
  slopes: {shape: [heads]}
  bias: {shape: [q_len, kv_len]}
  doc: {shape: [n], dtype: int32, domain: [0, 1]}
  keep: {shape: [batch, kv_len], dtype: bool, optional: true, default: 1}
attrs: {cap: 3.0}
formula: |
  slab = cap * tanh(score / cap) + slopes[head] * (kv_index - q_index) / 64 + bias
  score = where(keep[:, kv_index] and doc[q_index] == doc[kv_index], slab, -inf)""",
    "window": """\
kind: paged_attention
dtypes: [float16]
inputs: {sinks: {shape: [kv_heads], dtype: int64, domain: [0, 4]}}
attrs: {width: {type: int, default: 40}}
formula: score = where(q_index - kv_index < width or kv_index // 4 < sinks, score, -inf)""",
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
