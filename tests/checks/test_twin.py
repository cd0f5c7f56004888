"""A device run takes the cases that grow on the host model. CANN's layout fixture stands for the device."""

import os

import pytest

from opreg.settings import Settings
from opreg.toolchain.fixture.install import install_fixture

ONE = ("test", "op=mine", "dtype=float16")


@pytest.fixture
def on_device(project):
    project.opreg("new", "mine", "kernel")
    toolkit = install_fixture(Settings(project.root, os.environ), (9, 0))
    return (*ONE, "target=npu", f"cann={toolkit.root}", "soc=Ascend910B3")


def verdicts(project):
    return {row["case"]: row["status"] for row in project.results() if row["check"] == "precision"}


def test_a_kernel_that_stops_after_its_first_tile_fails_in_the_same_cases(project, on_device):
    kernel = project.root / "operators/mine/kernel.asc"
    kernel.write_text(kernel.read_text().replace("first += GetBlockNum() * TILE", "first += length"))
    project.scons(*on_device, fails=True)
    found = verdicts(project)
    assert {row.get("toolkit") for row in project.results()} == {"9.0.0"}
    assert max(int(case[2:]) for case, status in found.items() if status == "failed") > 40 * 4096
    assert "compile" not in project.scons(*ONE, "target=host", fails=True).stdout
    assert verdicts(project) == found


@pytest.mark.slow
def test_a_kernel_that_the_host_cannot_build_is_checked_without_them(project, on_device):
    run = project.scons(*on_device, "cxx=false", "strict=1")
    assert (
        "note: the cases were not grown from the kernel's loops, as the kernel does not build" in run.stdout
    )
    fewer = verdicts(project)
    assert "note:" not in project.scons(*on_device, "strict=1").stdout
    assert "n:163841" in verdicts(project).keys() - fewer.keys()
