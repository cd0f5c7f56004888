"""Hand-written kernels and CANN operators, built at -O0 and run on the host model."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import opreg

VARIANTS = {"scaled": 4, "standalone": 2, "templated": 2, "keyed": 1}


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project({"opreg.yaml": "target: host\ncxxflags: -O0\n"})
    shutil.copytree(Path(__file__).with_name("project"), project.root, dirs_exist_ok=True)
    project.scons("-k", "precision", fails=None)
    return project, project.results()


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_matches_its_reference(built, name):
    rows = [row for row in built[1] if row["operator"] == name]
    assert [row for row in rows if row["status"] != "passed"] == []
    assert len({row["variant"] for row in rows if row["check"] == "precision"}) == VARIANTS[name]


def test_a_number_that_the_kernel_would_truncate_is_refused(built):
    scaled = opreg.load("scaled", project=built[0].root)
    assert scaled(np.ones(65535, np.int32))[-1] == 6
    with pytest.raises(ValueError, match="n is 65536, which does not fit the kernel's uint16_t"):
        scaled(np.ones(65536, np.int32))


@pytest.fixture(scope="module")
def templated(built):
    function = opreg.load("templated", project=built[0].root)
    return lambda **attrs: function(np.arange(4, dtype=np.int32), np.array([3]), **attrs)


def test_tiling_reads_an_input_and_the_rest_of_the_output_is_cleared(templated):
    assert templated(mode="multiply", negate=True).tolist() == [0, -3, -6, 0]


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        (
            {"mode": "divide"},
            r"tiling function of Templated refuses x \[4\], count \[1\]: no mode divide \(host",
        ),
        ({"mode": "unselected"}, "chose the key 1027, which the kernel does not have"),
        ({"slack": 1}, r"the registry file gives y \[5\], but Templated infers y \[4\]"),
    ],
)
def test_a_refusal_of_the_host_code_gives_its_reason(templated, attrs, message):
    with pytest.raises(ValueError, match=message):
        templated(**attrs)


def test_no_blocks_are_refused_unless_the_outputs_are_empty(built):
    keyed = opreg.load("keyed", project=built[0].root)
    assert keyed(np.zeros(0, np.int32)).shape == (0,)
    with pytest.raises(ValueError, match="the tiling function set 0 blocks"):
        keyed(np.zeros(13, np.int32))
