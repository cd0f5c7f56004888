"""Each of the device's rules, with a kernel that breaks it and the same kernel at the rule's edge."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

from opreg.errors import UserError
from opreg.files.cpp.lexer import Source
from opreg.hostmodel import FOLDER
from opreg.hostmodel.subset import check_subset
from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver

KERNELS = Path(__file__).parent / "kernels"
DOCS = Path(__file__).parents[2] / "docs"
GENERATOR = runpy.run_path(str(DOCS / "device_rules.py"))
RULES = GENERATOR["device_rules"]()
OPTIONS = {
    "rules.asc": ("-O1",),
    "rules_mixed.asc": ("--npu-arch=dav-3510",),
    "rules_workspace.asc": (),
    "registers.asc": ("--npu-arch=dav-3510",),
}
ONES = np.ones(1024, np.int32)
ZEROS = np.zeros(1024, np.float32)


def marks(file):
    """The kernel, line, rule and words of each marked line."""
    kernel = None
    for number, line in enumerate((KERNELS / file).read_text().splitlines(), 1):
        if match := re.match(r"(?:CASE|KERNEL|ON_CORES|FUNCTION)\((\w+)[,)]", line):
            kernel = match[1]
        if match := re.search(r"\S  // (?:(\w+), )?([A-Z]\w+): (.*)", line):
            yield match[1] or kernel, number, match[2], match[3]


CASES = {kernel: (file, *rest) for file in OPTIONS for kernel, *rest in marks(file)}


@pytest.fixture
def built(kernels):
    def build(file):
        library = kernels(file, *OPTIONS[file])
        library.warnings()
        return library

    return build


@pytest.mark.parametrize("kernel", CASES)
def test_a_broken_rule_gets_its_verdict_at_its_line(built, kernel):
    file, line, rule, words = CASES[kernel]
    library = built(file)
    fault, _ = library.attempt(kernel, ONES, ZEROS, 1)
    warnings = library.warnings()
    if RULES[rule].verdict == "warning":
        assert fault is None
        [text] = warnings
    else:
        assert warnings == []
        text = fault
    assert re.search(rf"{file}:{line}: \w+ core \d: \[{RULES[rule].name}\] ", text)
    assert words in text


@pytest.mark.parametrize("kernel", CASES)
def test_its_twin_is_not_reported(built, kernel):
    library = built(CASES[kernel][0])
    library.run(kernel, ONES, ZEROS)
    assert library.warnings() == []


def test_what_the_toolkit_refuses_does_not_compile(tmp_path, capfd):
    words = ["--npu-arch=dav-2201", "-c", str(KERNELS / "refused.asc"), "-o", str(tmp_path / "refused.o")]
    assert run_driver(words, Settings(Path.cwd(), os.environ)) != 0
    printed = capfd.readouterr().err
    marked = list(marks("refused.asc"))
    assert {int(line) for line in re.findall(r"refused\.asc:(\d+):\d+:", printed)} == {
        each[1] for each in marked
    }
    for *_, text in marked:
        assert text in printed


def test_code_outside_the_devices_subset_is_found_at_its_line():
    findings = check_subset([Source((KERNELS / "subset.asc").read_text(), "subset.asc")], [])
    found = {each.token.location.line: each for each in findings}
    marked = list(marks("subset.asc"))
    assert sorted(found) == [line for _, line, _, _ in marked]
    for _, line, rule, words in marked:
        assert words in str(found[line])
        assert found[line].refused == (RULES[rule].verdict == "refused")


def test_the_driver_refuses_a_header_outside_the_subset(tmp_path):
    (tmp_path / "twice.h").write_text(
        "int Twice(int x) { return 2 * x; }\n__aicore__ int Four() { return Twice(2); }\n"
    )
    (tmp_path / "unit.asc").write_text('#include "twice.h"\n')
    words = ["--npu-arch=dav-2201", "-c", str(tmp_path / "unit.asc"), "-o", str(tmp_path / "unit.o")]
    with pytest.raises(UserError, match=r"twice\.h:2:32: device code calls Twice"):
        run_driver(words, Settings(Path.cwd(), os.environ))


def test_host_code_reaches_device_memory_only_by_a_copy(tmp_path):
    program = str(tmp_path / "program")
    words = ["--npu-arch=dav-2201", str(KERNELS / "host_access.asc"), "-o", program]
    assert run_driver(words, Settings(Path.cwd(), os.environ)) == 0
    assert subprocess.check_output([program], text=True) == "2\n"
    done = subprocess.run([program, "directly"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "2\n")
    assert "[bounds] host code reads or writes device memory" in done.stderr


def test_a_waiver_lets_a_stale_read_go_on(built):
    library = built("rules.asc")
    library.acl.opregHostWaive(b"cache")
    try:
        library.run("rereads_after_a_copy", ONES, ZEROS, 1)
    finally:
        library.acl.opregHostWaive(None)
    [warning] = library.warnings()
    assert warning.endswith("(waived)")


def test_every_rule_has_a_kernel_and_a_row_in_the_manual():
    tried = {
        rule
        for file in (*OPTIONS, "refused.asc", "host_access.asc", "subset.asc")
        for _, _, rule, _ in marks(file)
    }
    assert tried == set(RULES)
    assert len(RULES) == (FOLDER / "src/device_rules.h").read_text("utf-8").count("constexpr DeviceRule")
    assert (DOCS / "device-rules.md").read_text("utf-8") == GENERATOR["page"]()


def test_a_wait_on_a_queues_id_takes_the_queues_signal(built):
    library = built("rules.asc")
    fault, _ = library.attempt("wait_takes_the_queues_signal", ONES, ZEROS, 0)
    assert "[hazard] Abs: reads UB address 0" in fault
    library.run("wait_takes_the_queues_signal", ONES, ZEROS, 1)


def test_copy_counts_each_repeats_elements_in_counter_mode(built):
    x = np.arange(1, 129, dtype=np.float32)
    expected = np.zeros(256, np.float32)
    for row in range(3):
        expected[row * 80 : row * 80 + 72] = x[row * 8 : row * 8 + 72]
    np.testing.assert_array_equal(built("rules.asc").run("copy_in_counter_mode", x, ZEROS[:256]), expected)


def test_a_cube_core_sees_what_its_vector_cores_copied_to_l1_before_their_flag(built):
    x = np.arange(256, dtype=np.float32)
    library = built("rules_mixed.asc")
    np.testing.assert_array_equal(library.run("through_l1", x, ZEROS[:256]), x)
    assert "[unwritten]" in library.attempt("through_l1", x, ZEROS[:256], 1)[0]


def test_two_vector_cores_that_share_both_operands_get_one_product(built):
    x = (np.arange(256).reshape(16, 16) % 7).astype(np.float16)
    y = built("rules_mixed.asc").run("shared_product", x, np.ones((16, 16), np.float32))
    np.testing.assert_array_equal(y, 1 + x.astype(np.float32) @ x.astype(np.float32))


def test_a_fill_from_a_cube_core_changes_nothing(built):
    assert not built("rules_mixed.asc").run("fills_from_a_cube", ONES, ZEROS, 1).any()
