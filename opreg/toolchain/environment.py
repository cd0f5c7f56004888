"""What sourcing set_env.sh would set, for one toolkit and no other."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from opreg.toolchain import fixture
from opreg.toolchain.discover import SYSTEM_PREFIX
from opreg.toolchain.toolkit import Toolkit, looks_like_toolkit

# From runtime@681ef761:scripts/package/runtime/set_env.sh.
DRIVER_FOLDERS = tuple(SYSTEM_PREFIX / "driver/lib64" / name for name in ("", "common", "driver"))
DEVICES = Path("/dev")
_PROGRAMS = ("bin", "tools/profiler/bin")
_PLUGINS = ("lib64/plugin/opskernel", "lib64/plugin/nnengine")


def toolkit_variables(
    toolkit: Toolkit, environ: Mapping[str, str], first: Iterable[Path] = ()
) -> dict[str, str]:
    """The variables for a process that uses the toolkit. Libraries in `first` come before its own."""
    root = toolkit.root
    programs = [toolkit.compiler.parent, *toolkit.folders(_PROGRAMS)]
    libraries = [
        *first,
        *toolkit.library_folders(),
        *toolkit.folders(_PLUGINS),
        *(folder for folder in DRIVER_FOLDERS if folder.is_dir()),
        *without_toolkits(environ.get("LD_LIBRARY_PATH", "")),
    ]
    # The stubs would shadow a driver that only ld.so.conf names, so they are for a machine with no device.
    if not any(Path(folder, "libascend_hal.so").exists() for folder in libraries) and not device_nodes():
        libraries += toolkit.stub_folders()
    return {
        "ASCEND_HOME_PATH": str(root),
        "ASCEND_TOOLKIT_HOME": str(root),
        "ASCEND_AICPU_PATH": str(root),
        "ASCEND_OPP_PATH": str(root / "opp"),
        "TOOLCHAIN_HOME": str(root / "toolkit"),
        "PATH": _join([*programs, *without_toolkits(environ.get("PATH", os.defpath))]),
        "LD_LIBRARY_PATH": _join(libraries),
        **({fixture.VARIABLE: toolkit.version.name} if toolkit.fixture else {}),
    }


def without_toolkits(search_path: str) -> list[Path]:
    """The folders of a search path that lie in no toolkit."""
    folders = [Path(entry) for entry in search_path.split(os.pathsep) if entry]
    return [folder for folder in folders if not toolkit_around(folder)]


def toolkit_around(path: Path) -> Path | None:
    return next((parent for parent in path.parents if parent.name and looks_like_toolkit(parent)), None)


def device_nodes() -> list[Path]:
    """The driver makes one for each NPU."""
    return sorted(DEVICES.glob("davinci[0-9]*"))


def _join(folders: Iterable[Path]) -> str:
    return os.pathsep.join(dict.fromkeys(map(str, folders)))
