"""Times a call under msprof, which has to start the process that it watches. That process runs `replay`."""

from __future__ import annotations

import os
import pickle
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opreg.checks.perf_device.launches import REPEATS, WARM_UP, cold_launches
from opreg.checks.perf_device.profiles import Task, mean_pipes, read_profile
from opreg.errors import UserError
from opreg.execute.profiler import find_profiler
from opreg.runtime.devices import physical_devices
from opreg.runtime.launcher import AclLauncher

if TYPE_CHECKING:
    from opreg.runtime.launcher import Call
    from opreg.runtime.manifest import Manifest
    from opreg.values.arrays import Array


class ProfilerError(Exception):
    """msprof gave no usable profile."""


def profiler(manifest: Manifest) -> Path | None:
    """The msprof of the toolkit that the operator was built with."""
    home = manifest.environment.get("ASCEND_HOME_PATH") or os.environ.get("ASCEND_HOME_PATH")
    return find_profiler(Path(home)) if home else None


def profiled_command(msprof: Path, argv: Sequence[str], output: Path) -> list[str]:
    """msprof splits the application's command at spaces, so that goes into a script beside `output`."""
    script = output.with_suffix(".sh")
    script.write_text(
        f"#!/bin/sh\ncd {shlex.quote(str(Path.cwd()))} && exec {shlex.join(argv)}\n", encoding="utf-8"
    )
    script.chmod(0o700)
    return [str(msprof), f"--output={output}", f"--application={script}"]


def time_with_msprof(
    msprof: Path,
    launcher: AclLauncher,
    call: Call,
    inputs: Mapping[str, Array | None],
    outputs: Mapping[str, Array],
) -> tuple[list[float], dict[str, float]]:
    """Each call's task duration in microseconds, and the pipes' figures. Raises ProfilerError."""
    # The caller holds the lock of this device, so the child must see no other.
    device = physical_devices(launcher.acl.device_count(), os.environ)[launcher.device]
    # msprof wants a folder that only its user can write to.
    with tempfile.TemporaryDirectory(prefix="opreg-msprof-") as name:
        folder = Path(name)
        request, output = folder / "call.pickle", folder / "profile"
        request.write_bytes(pickle.dumps((launcher.manifest, call, dict(inputs), dict(outputs))))
        replay = [sys.executable, "-c", f"import {__name__} as m; m.replay()", str(request)]
        try:
            run = subprocess.run(
                profiled_command(msprof, replay, output),
                env={**os.environ, "ASCEND_RT_VISIBLE_DEVICES": str(device)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise ProfilerError(f"{msprof}: {error.strerror}") from None
        said = run.stdout.strip().rpartition("\n")[2]
        if run.returncode:
            raise ProfilerError(f"exit status {run.returncode}: {said}")
        try:
            return per_call(read_profile(output))
        except UserError:
            raise ProfilerError(f"it wrote no readable op_summary: {said}") from None


def per_call(tasks: Sequence[Task]) -> tuple[list[float], dict[str, float]]:
    """Add up the kernels of each timed call. Raises ProfilerError."""
    calls = WARM_UP + REPEATS
    by_name: dict[str, list[Task]] = {}
    for task in tasks:
        by_name.setdefault(task.name, []).append(task)
    timed: list[list[Task]] = [[] for _ in range(REPEATS)]
    for name, launches in by_name.items():
        each, odd = divmod(len(launches), calls)
        if odd and len(launches) not in (1, REPEATS):
            raise ProfilerError(f"it recorded {len(launches)} launches of {name} in {calls} calls")
        # What ran once is set-up, and what ran with the timed calls alone is the flush.
        for index, task in enumerate([] if odd else launches[WARM_UP * each :]):
            timed[index // each].append(task)
    if not timed[0]:
        raise ProfilerError("it recorded no kernel")
    kernels = [task for call in timed for task in call]
    pipes = mean_pipes([task.pipes for task in kernels], [task.microseconds for task in kernels])
    for name in pipes:
        if name.endswith("_time"):
            pipes[name] = sum(task.pipes.get(name, 0) for task in kernels) / REPEATS
    return [sum(task.microseconds for task in call) for call in timed], pipes


def replay() -> None:
    manifest, call, inputs, outputs = pickle.loads(Path(sys.argv[1]).read_bytes())
    launcher = AclLauncher(manifest)
    with cold_launches(launcher, call, inputs, outputs) as (flush, launch):
        for _ in range(REPEATS):
            flush()
            launch()
    launcher.close()
    # The profiler writes its last records when the device is reset and ACL ends.
    launcher.acl.call("aclrtResetDevice", launcher.device)
    launcher.acl.call("aclFinalize")
