"""Each rule of the host model, with a kernel that breaks it and the same kernel mended."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

X = np.arange(1, 257, dtype=np.float32)
Y = np.zeros_like(X)


def expectations():
    name = None
    lines = (Path(__file__).parent / "kernels/faults.asc").read_text().splitlines()
    for number, line in enumerate(lines, 1):
        if match := re.match(r"FAULTY\((\w+),", line):
            name = match[1]
        if match := re.search(r"// (?:core (\d+): )?(\[\w+\]) (.*)", line):
            yield name, (f"faults.asc:{number}: vector core {match[1] or 0}: {match[2]} ", match[3])


FAULTS = dict(expectations())


@pytest.mark.parametrize("name", FAULTS)
def test_a_broken_kernel_is_stopped_with_its_line_core_and_rule(kernels, name):
    fault, _ = kernels("faults.asc").attempt(name, X, Y, 1)
    place, words = FAULTS[name]
    assert place in fault
    assert words in fault


@pytest.mark.parametrize("name", FAULTS)
def test_its_mended_twin_passes(kernels, name):
    np.testing.assert_array_equal(kernels("faults.asc").run(name, X, Y), X)


def test_a_crash_outside_a_kernel_still_reaches_the_handler_of_the_process(kernels):
    script = (
        "import ctypes, sys; library = ctypes.CDLL(sys.argv[1]);"
        "library.run_trap_instruction(None, None, ctypes.c_int64(1));"
        "print(library.aclrtSynchronizeStream(None), flush=True); ctypes.string_at(0)"
    )
    command = [sys.executable, "-X", "faulthandler", "-c", script, kernels("faults.asc").library._name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("507015\n", -signal.SIGSEGV)
    assert "Fatal Python error: Segmentation fault" in done.stderr


def test_every_rule_has_a_kernel():
    rules = {re.search(r"\[(\w+)\]", place)[1] for place, _ in FAULTS.values()}
    header = (Path(__file__).parents[2] / "opreg/hostmodel/include/model/abi.h").read_text()
    rules |= {"overlap", "cache", "state"}  # test_device_rules.py has theirs
    assert rules == set(re.search(r"enum class Rule.*\{ (.*) \}", header)[1].lower().split(", "))


def test_counts_are_exact(kernels):
    built = kernels("faults.asc")
    built.run("cores_overlap", X, Y)
    counts = built.counts()
    assert counts["bytes"] == {"GM->UB": 1024, "UB->GM": 1024}
    assert counts["pipes"] == {"MTE2": 32, "MTE3": 32}
    assert counts["instructions"] == 4
    assert counts["cores"] == [32, 32]
    assert {(0, 1024), (1024, 0)} <= {(each["read"], each["written"]) for each in counts["allocations"]}
    built.run("scalar_before_global", X, Y)
    assert built.counts()["scalar_accesses"] == 512
