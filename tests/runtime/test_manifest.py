import dataclasses
import json
import os
from pathlib import Path

import pytest

from opreg.errors import UserError
from opreg.model import Operator
from opreg.planning.project import Project
from opreg.registry.index import all_names
from opreg.runtime.manifest import Manifest
from opreg.runtime.resolved import operator_from_json, operator_to_json
from opreg.settings import Settings

REPOSITORY = Path(__file__).parents[2]
# What no shipped operator has.
RARE = """
    backend: ascendc
    description: "größe, 大小"
    inputs:
      x: {shape: [..., n], domain: [-n, n]}
      w: {shape: [n], optional: true, default: -.inf, broadcast: true}
    outputs: {y: {shape: [..., n], tolerance: {rtol: 1e-3}}}
    attrs:
      sizes: {type: ints, default: [1, 2]}
      steps: {type: floats, default: [0.5]}
      mode: {type: str, values: [up, down]}
    kernel: {source: kernel.asc, entry: k, args: [x, w, y], blocks: 1}
    dtypes: float32
    profiles: {small: {when: n < 8}, rest: {soc: [Ascend910B3]}}
    require: [n > 0]
    defines: {A: 1, B: null}
    generate: 3
    baseline: rest
"""


def plan_of(root, name):
    (plan,) = Project(Settings(root, os.environ, op=(name,), target="host")).plans()
    return plan


def through_json(operator):
    return operator_from_json(json.loads(json.dumps(operator_to_json(operator))))


def assert_survives(operator):
    back = through_json(operator)
    for field in dataclasses.fields(Operator):
        if field.name not in ("parsed", "document"):
            assert getattr(back, field.name) == getattr(operator, field.name), field.name
    # A backend's defaults may hold tuples, which JSON gives back as lists.
    assert back.document.data == json.loads(json.dumps(operator.document.data))
    assert (back.document.file, back.parsed) == (operator.document.file, None)


@pytest.mark.parametrize("name", all_names(REPOSITORY))
def test_a_shipped_operator_comes_back_as_it_was(name):
    assert_survives(plan_of(REPOSITORY, name).operator)


@pytest.fixture
def rare(project):
    project.write("registry/rare.yaml", RARE)
    project.write(
        "operators/rare/kernel.asc", "__global__ __vector__ void k(GM_ADDR x, GM_ADDR w, GM_ADDR y) {}"
    )
    return plan_of(project.root, "rare")


def test_the_rarer_keys_come_back_too(rare):
    assert_survives(rare.operator)


def test_every_field_is_written_and_read(rare):
    """A field with a default would be lost in silence, wherever no operator above sets it."""
    names = {field.name for field in dataclasses.fields(Operator)} - {"parsed", "inference"}
    assert operator_to_json(rare.operator).keys() == names

    read = set()

    class Record(dict):
        def __getitem__(self, key):
            read.add(key)
            return super().__getitem__(key)

    operator_from_json(Record(operator_to_json(rare.operator)))
    assert read == names


def test_a_manifest_of_another_version_asks_for_a_build(project, rare):
    record = json.loads(rare.files[rare.manifest])
    project.write("whole.json", json.dumps(record))
    assert Manifest.load("whole.json", project.root).dumps() == rare.files[rare.manifest]
    del record["operator"]
    project.write("old.json", json.dumps(record))
    with pytest.raises(UserError, match="not written by this version of opreg\n  run scons build"):
        Manifest.load("old.json", project.root)
