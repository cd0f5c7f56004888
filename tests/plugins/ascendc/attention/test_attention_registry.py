import os
import re

import pytest

from opreg.errors import UserError
from opreg.hardware import DEFAULT_SOCS
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg_plugins.ascendc.attention import INCLUDES
from opreg_plugins.ascendc.attention.signatures import SIGNATURES
from opreg_plugins.ascendc.schema.attention import KINDS


def plans(project, text, **settings):
    project.write("registry/mine.yaml", f"backend: ascendc\n{text}\n")
    return Project(Settings(project.root, os.environ, target="host", **settings)).plans(backward=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: attention\ndtypes: [int8]", "3:9: attention does not take int8\n  it takes float16, "),
        ("kind: attention\ninputs: {mask: {}}", '3:10: attention has no "mask" among its inputs'),
        ("kind: attention\ninputs: {key: {dtype: float32}}", "3:23: key is float32, but must be float16"),
        ("kind: attention\ninputs: {key: {shape: [n, d]}}", "3:23: attention sets the shape of key"),
        ("kind: attention\nattrs: {scale: {type: int, default: 1}}", "3:23: scale is a float"),
        ("kind: attention\nprofiles: {d64: {}}", "3:1: attention sets its own profiles"),
        ("kind: attention\nhead_sizes: [64, 72]", "3:18: "),
        ("kind: paged_attention\ncausal: true", '3:1: "causal" has no meaning in paged_attention'),
        ("kind: paged_attention\ninputs: {seq_lens: {dtype: int64}}", "3:28: seq_lens is int64, but must be"),
        ("kind: paged_attention\nbackward: auto", "3:11: no gradient can be derived"),
        ("kind: sort\ncausal: true", '3:1: "causal" has no meaning here'),
    ],
)
def test_a_mistake_has_its_place(project, text, message):
    with pytest.raises(UserError, match=re.escape(f"registry/mine.yaml:{message}")):
        plans(project, text)


def test_each_head_size_is_a_profile_and_the_gradient_has_the_same(project):
    forward, backward = plans(
        project, "kind: attention\ndtypes: [float16]\nbackward: auto\nrequire: [batch < 9]"
    )
    for plan in (forward, backward):
        assert [variant.profile.name for variant in plan.variants] == ["d64", "d128", "d256"]
    assert backward.operator.require == forward.operator.require


@pytest.mark.parametrize("soc", DEFAULT_SOCS, ids=lambda soc: soc.name)
@pytest.mark.parametrize("kind", KINDS)
def test_every_head_size_fits_every_memory(project, kind, soc):
    text = f"kind: {kind}\ndtypes: [float16, float32]\nhead_sizes: {list(range(16, 257, 16))}"
    (plan,) = plans(project, text, soc=soc.name)
    for facts in plan.facts.values():
        for memory, room in soc.memories.items():
            assert sum(b["count"] * b["bytes"] for b in facts["buffers"] if b["memory"] == memory) <= room


def test_the_facts_name_what_the_headers_hold(project):
    assert set(KINDS) == set(SIGNATURES)
    source = "".join(header.read_text() for folder in INCLUDES for header in folder.rglob("*.h"))
    struct = re.search(
        r"struct Tiling \{\n(.*?)\};", (INCLUDES[0] / "opreg/attention/tiling.h").read_text(), re.S
    )
    (plan,) = plans(project, "kind: attention")
    for facts in plan.facts.values():
        assert [call for call in facts["calls"] if not re.search(rf"\b{call}[(<]", source)] == []
        fields = [(field["type"], field["name"]) for field in facts["tiling_fields"]]
        assert fields == re.findall(r"(\w+) (\w+);", struct[1])
