"""A launch that the runtime refuses fails the call, whichever backend made the unit."""

import shutil
import subprocess
from pathlib import Path

from opreg.planning.abi import ABI_INCLUDE


def test_only_a_launch_of_this_call_fails_it(project):
    shutil.copy(Path(__file__).with_name("launch_errors.asc"), project.root)
    project.opreg(
        "compile", "launch_errors.asc", "-O0", f"-I{ABI_INCLUDE}", "--npu-arch=dav-2201", "-o", "calls"
    )
    done = subprocess.run([project.root / "calls"], capture_output=True, text=True, check=True)
    refused, *others = (line.split("|") for line in done.stdout.splitlines())
    assert refused[:3] == ["refused", "2", "1"]
    assert refused[3].startswith("the launch of idle failed with code 107000: ")
    assert others == [["next", "0", "1", ""], ["after another error", "0", "1", ""]]
