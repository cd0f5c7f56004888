"""Hand-written kernels and CANN operators, built at -O0 and run on the host model."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

VARIANTS = {"scaled": 4, "standalone": 2, "templated": 2, "keyed": 1, "adopted": 1}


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


@pytest.fixture(scope="module")
def outcomes(built):
    """The result or the refusal of each call in calls.py, made in a process of its own."""
    script = Path(__file__).with_name("calls.py")
    return json.loads(
        subprocess.check_output([sys.executable, script], cwd=built[0].root, env=built[0].environ)
    )


def test_a_number_that_the_kernel_would_truncate_is_refused(outcomes):
    assert outcomes["longest"] == [6]
    assert "n is 65536, which does not fit the kernel's uint16_t" in outcomes["too long"]


def test_tiling_reads_an_input_and_the_rest_of_the_output_is_cleared(outcomes):
    assert outcomes["counted"] == [0, -3, -6, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("refused", "the tiling function of Templated refuses x [4], count [1]: no mode divide (host.cpp:"),
        ("unselected", "chose the key 1027, which the kernel does not have"),
        ("no blocks", "the tiling function set 0 blocks"),
    ],
)
def test_a_refusal_of_the_host_code_gives_its_reason(outcomes, call, message):
    assert message in outcomes[call]


def test_a_shape_inference_that_disagrees_only_warns(outcomes):
    [warning] = outcomes["misdeclared"]
    assert "the registry file gives y [5], but Templated infers y [4]" in warning


def test_empty_outputs_launch_nothing(outcomes):
    assert outcomes["empty"] == []


def test_cases_grow_for_each_tiling_key_on_the_models_counts(built):
    cases = {row["case"]: row for row in built[1] if row["operator"] == "grown"}
    assert {row["status"] for row in cases.values()} == {"passed"}
    # Tiles of 1,504 on 4 blocks, or for large multiples of 64, of 9,600 on 8.
    assert {"n:1505", "n:6016", "n:6017", "n:65539", "n:76800", "n:76864"} <= set(cases)


@pytest.mark.parametrize(
    ("way", "note"),
    [
        (1, "the shape inference of Adopted crashed on a null pointer. GetData() is null for the input x:"),
        (2, "the tiling function of Adopted crashed\n"),
    ],
)
def test_a_crash_in_host_code_names_the_function(built, way, note):
    call = f"import numpy, opreg; opreg.load('adopted')(numpy.ones(64, 'float32'), dtype_attr={way})"
    done = subprocess.run(
        [sys.executable, "-c", call], cwd=built[0].root, env=built[0].environ, capture_output=True, text=True
    )
    assert done.returncode < 0
    assert note in done.stderr
