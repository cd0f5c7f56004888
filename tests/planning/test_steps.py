import os

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings

PLUGIN = """
from opreg.hookspecs import hookimpl
from opreg.plan import Step

@hookimpl
def opreg_steps():
    return [Step(name, ("true",), tuple(reads), (name,)) for name, reads in READS]
"""


def titles(project, reads):
    project.write("backends/own.py", f"READS = {reads!r}\n{PLUGIN}")
    project.write("registry/one.yaml", "backend: own\ninputs: [x]\noutputs: [y]\ndtypes: float32")
    (plan,) = Project(Settings(project.root, os.environ, target="host")).plans()
    return [step.title for step in plan.steps]


def test_a_step_follows_those_whose_outputs_it_reads(project):
    assert titles(project, [("c", "b"), ("x", ""), ("b", "a"), ("a", "")]) == ["x", "a", "b", "c"]


def test_steps_that_wait_for_each_other_are_refused(project):
    with pytest.raises(UserError, match="wait for each other: a -> b -> a"):
        titles(project, [("a", "b"), ("b", "a")])
