"""The host model's graph capture."""

import shutil
import subprocess
from pathlib import Path


def test_a_capture_records_work_and_refuses_waits(project):
    shutil.copy(Path(__file__).with_name("capture.asc"), project.root)
    project.opreg("compile", "capture.asc", "-O0", "--npu-arch=dav-2201", "-o", "capture")
    done = subprocess.run([project.root / "capture"], capture_output=True, text=True, check=True)
    assert {name: int(value) for name, value in map(str.split, done.stdout.splitlines())} == {
        "stream": 107027,
        "device": 107027,
        "blocking": 107030,
        "pageable": 107000,
        "relaxed": 0,
        "captured": 0,
        "replayed": 16,
        "destroyed": 107000,
    }
