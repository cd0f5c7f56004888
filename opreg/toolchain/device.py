"""Which SoC a CANN build is for: the one that `soc=` names, or the device's own."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path

from opreg.errors import UserError
from opreg.hardware import ARCHITECTURES
from opreg.hardware.platform_config import read_soc
from opreg.hardware.socs import SOCS, Soc, canonical_name
from opreg.toolchain.environment import device_nodes, toolkit_variables
from opreg.toolchain.toolkit import Toolkit

_PROBE_SECONDS = 60
_NAME_IT = "name one, such as soc=Ascend910B3"


def describe_soc(name: str, toolkit: Toolkit) -> Soc:
    """The toolkit's description of the SoC, else opreg's own. Raises UserError."""
    folder = toolkit.platform_config()
    files = {path.stem: path for path in sorted(folder.glob("*.ini"))} if folder else {}
    found = canonical_name(name, SOCS.keys() | files.keys())
    soc = read_soc(files[found]) if found in files else SOCS[found]
    if soc.arch not in ARCHITECTURES:
        raise UserError(
            f"bisheng cannot build Ascend C for {found}, whose architecture is {soc.arch}",
            remedy="choose an Atlas A2, A3, 950 or 310P part, such as soc=Ascend910B3",
        )
    return soc


def probe_soc_name(toolkit: Toolkit, environ: Mapping[str, str]) -> str:
    """Ask the device for its name. Raises UserError, on one line, if none answers.

    This is the one process that planning may start, and only with no soc= and a device present: no file gives
    the name, and ACL cannot be loaded here because its folders must be on the path when a process starts.
    """
    if not device_nodes() or toolkit.fixture:
        raise UserError(f"there is no NPU to take the SoC from: {_NAME_IT}")
    import subprocess

    acl = toolkit.library("ascendcl") or "libascendcl.so"
    try:
        probe = subprocess.run(
            [sys.executable, "-I", str(Path(__file__).with_name("soc_probe.py")), str(acl)],
            env={**environ, **toolkit_variables(toolkit, environ)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"the NPU did not give its SoC in {_PROBE_SECONDS} s: {_NAME_IT}") from None
    # ACL may log to the same stream.
    for line in probe.stdout.splitlines():
        if line.startswith("soc="):
            return line.removeprefix("soc=")
    cause = probe.stderr.strip().rpartition("\n")[2] or f"exit status {probe.returncode}"
    raise UserError(f"cannot ask the NPU for its SoC ({cause}): {_NAME_IT}")
