import shutil

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_gdb_stops_at_a_line_of_a_failing_case_and_prints_local_tensors(project, dtype):
    project.opreg("new", "wrong", "twice")
    kernel = project.root / "operators/wrong/kernel.asc"
    kernel.write_text(kernel.read_text().replace("Add(y, x, x, count)", "Muls(y, x, DTYPE_X(-4), count)"))
    line = 1 + [each.strip() for each in kernel.read_text().splitlines()].index("out_.EnQue(y);")
    words = ("debug", "wrong", f"dtype={dtype}", "case=x:5000")
    output = project.opreg(*words, "--at", f"kernel.asc:{line}", "--tensor", "x@8", "--tensor", "y@8").stdout
    assert "out_.EnQue(y);" in output and "y: the first 8 of 4096 values" in output
    x, y = (
        [float(word) for word in row.split()[1:]] for row in output.splitlines() if row.startswith("  [0] ")
    )
    assert len(set(x)) > 4 and y == pytest.approx([-4 * each for each in x], rel=1e-3)
    missed = project.opreg(*words, "--at", "other.asc:1", "--tensor", "x", fails=True).output
    assert "never reached that line" in missed and "failed" in missed
