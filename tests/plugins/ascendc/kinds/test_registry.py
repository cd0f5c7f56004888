import os
import re

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.values.shapes import bind


def plan(project, text, **settings):
    project.write("registry/mine.yaml", f"backend: ascendc\n{text}\n")
    return Project(Settings(project.root, os.environ, target="host", **settings)).plans()[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "kind: sort\ndtypes: [int32]",
            "3:9: sort does not take int32\n  it takes float32, float16, bfloat16",
        ),
        (
            "kind: topk\nattrs: {larges: true}",
            '3:9: topk has no "larges" among its attrs\n  did you mean "largest"?',
        ),
        ("kind: gather\ninputs: {x: {}}", '3:10: gather has no "x" among its inputs'),
        ("kind: gather\ninputs: {index: {dtype: int32}}", "3:25: index is int32, but must be int64"),
        ("kind: sort\noutputs: {values: {dtype: float16}}", "3:27: values is float16, but must be float32"),
        ("kind: gather\nattrs: {dim: {type: float}}", "3:21: dim is of type int in gather"),
        (
            "kind: scatter_add\ninputs: {src: {optional: true}}",
            "3:26: src of scatter_add takes no `optional`",
        ),
    ],
)
def test_a_file_cannot_change_the_signature(project, text, message):
    with pytest.raises(UserError, match=re.escape(f"registry/mine.yaml:{message}")):
        plan(project, text)


def test_a_file_can_change_defaults(project):
    made = plan(project, "kind: max_pool2d\nattrs: {kernel_size: 3, ceil_mode: true}")
    assert bind(made.operator, {"input": [2, 7, 9]}, {}, made.soc).shapes["out"] == (2, 3, 3)


@pytest.mark.parametrize(
    ("kind", "shapes", "attrs"),
    [
        ("sort", {"input": [2**30 + 1]}, {}),
        ("scatter_add", {"input": [2**20 + 1, 2**10], "index": [1, 2**10], "src": [1, 2**10]}, {"dim": 0}),
        ("avg_pool2d", {"input": [1, 1, 2**29 + 1]}, {"kernel_size": [1]}),
    ],
)
def test_limits(project, kind, shapes, attrs):
    made = plan(project, f"kind: {kind}")
    with pytest.raises(UserError, match=r"1,073,741,824|536,870,912"):
        bind(made.operator, shapes, attrs, made.soc)
