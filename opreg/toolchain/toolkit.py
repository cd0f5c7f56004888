"""One installed CANN toolkit. Its parts are probed for, since they move between builds of one release."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from opreg.errors import UserError
from opreg.execute.profiler import profiler_folders
from opreg.toolchain.releases import RELEASES, Release, release_for
from opreg.toolchain.version import Version, read_version, version_files

FIXTURE_MARK = "opreg-layout-fixture"

_ELF_MACHINES = {62: "x86_64", 183: "aarch64"}

# CUDA and Ruby have a folder named x86_64-linux too, so only what is inside one counts.
_MARKS = (
    *(
        f"{machine}-linux/{name}"
        for machine in _ELF_MACHINES.values()
        for name in ("ascend_toolkit_install.info", "ascend_all_cann_install.info", "ccec_compiler", "asc")
    ),
    "compiler/version.info",
    "compiler/ccec_compiler",
    "tools/ccec_compiler",
    "share/info/asc-devkit",
    "version.cfg",
)

# Places are relative to the root, and {A} is the folder for this machine. Sources are in docs/cann.md.
_COMPILERS = ("{A}/ccec_compiler/bin", "tools/ccec_compiler/bin", "compiler/ccec_compiler/bin")
_ACL_HEADERS = ("include", "{A}/include")
_ASCENDC_HEADERS = ("{A}/asc/include", "asc/include", "compiler/tikcpp/tikcfw", "{A}/tikcpp/tikcfw")
_LIBRARIES = ("lib64", "{A}/lib64")
_LINK_STUBS = ("{A}/devlib", "devlib")
_PLATFORM_CONFIG = ("{A}/data/platform_config", "compiler/data/platform_config", "data/platform_config")
_INCLUDES = (
    *_ACL_HEADERS,
    "include/experiment/runtime",
    "include/experiment/msprof",
    "pkg_inc",
    "pkg_inc/runtime",
    "pkg_inc/profiling",
    "{A}/asc/include",
    "asc/include",
    "{A}/ascendc/include/highlevel_api",
    "compiler/tikcpp",
    "compiler/tikcpp/tikcfw",
    "{A}/tikcpp/tikcfw",
)
# Where the operator packages put the headers that communication kernels build on. The paths are reported for
# 9.2 and 9.1, and no upstream source confirms them.
COMMON_HEADERS = (
    "opp/built-in/op_impl/ai_core/tbe/impl/ops_transformer/ascendc/common",
    "opp/vendors/custom_transformer/op_impl/ai_core/tbe/custom_transformer_impl/ascendc/common",
    "vendors/custom_transformer/op_impl/ai_core/tbe/custom_transformer_impl/ascendc/common",
)
# Only the cce form needs these; -xasc finds them by itself.
_CCE_INCLUDES = ("compiler/tikcpp/tikcfw/impl", "compiler/tikcpp/tikcfw/interface")
# Headers whose root has moved. A root below is added when it alone has one of them.
_ROVING_HEADERS = ("kernel_operator.h", "tiling/platform/platform_ascendc.h", "tiling/tiling_api.h")
_FURTHER_ROOTS = (
    "{A}/asc/include/basic_api",
    "{A}/asc/include/utils",
    "{A}/asc/include/adv_api",
    "{A}/asc/include/interface",
    "{A}/ascendc/include/basic_api",
    "{A}/include/ascendc/basic_api",
    "{A}/include/ascendc/highlevel_api",
)


class Toolkit(NamedTuple):
    """A toolkit that has every part a build needs. `root` is what set_env.sh calls ASCEND_HOME_PATH."""

    root: Path
    machine: str
    version: Version
    version_file: Path
    release: Release
    compiler: Path
    fixture: bool  # opreg's layout fixture, which compiles for the host model

    def folders(self, places: Iterable[str]) -> list[Path]:
        """Those of the places that exist, each once, whatever links lead to it."""
        found: dict[Path, Path] = {}
        for path in _paths(self.root, self.machine, places):
            if path.is_dir():
                found.setdefault(path.resolve(), path)
        return list(found.values())

    def includes(self) -> list[Path]:
        """The folders for -I."""
        roots = self.folders(_INCLUDES + (_CCE_INCLUDES if self.release.series < (8, 3) else ()))
        for header in _ROVING_HEADERS:
            if not _find(roots, header):
                roots += [root for root in self.folders(_FURTHER_ROOTS) if (root / header).is_file()][:1]
        return roots

    def header(self, name: str) -> Path | None:
        """The file that `#include "name"` means."""
        return _find(self.includes(), name)

    def library_folders(self) -> list[Path]:
        return self.folders(_LIBRARIES)

    def stub_folders(self) -> list[Path]:
        """Stand-ins for the driver's libraries, for linking on a machine without one."""
        return self.folders(_LINK_STUBS)[:1]

    def library(self, name: str) -> Path | None:
        """The file that `-lname` means."""
        folders = self.library_folders() + self.stub_folders()
        return _find(folders, f"lib{name}.so") or _find(folders, f"lib{name}.a")

    def platform_config(self) -> Path | None:
        return next(iter(self.folders(_PLATFORM_CONFIG)), None)


def host_machine() -> str:
    return os.uname().machine


def looks_like_toolkit(root: Path) -> bool:
    """Whether the folder is a toolkit's root, even if a broken one or another machine's."""
    return any(os.path.exists(root / mark) for mark in _MARKS)  # noqa: PTH110  (Path.exists raises on EACCES)


def probed_places(root: Path, machine: str) -> list[Path]:
    """Every file and folder, present or not, that decides what `open_toolkit` and a Toolkit answer."""
    folders = _INCLUDES + _CCE_INCLUDES + _FURTHER_ROOTS + _LIBRARIES + _LINK_STUBS + _PLATFORM_CONFIG
    compilers = [folder / "bisheng" for folder in _paths(root, machine, _COMPILERS)]
    versions = [path for path, _ in version_files(root, machine)]
    return [root, *_paths(root, machine, folders), *profiler_folders(root, machine), *compilers, *versions]


def open_toolkit(root: Path, machine: str) -> Toolkit:
    """Raises UserError if the folder is no toolkit, or one that cannot build on this machine."""
    try:
        return _open(root.resolve(), machine)
    except (OSError, RuntimeError) as error:  # resolve() raises RuntimeError for a loop of links
        remedy = "give this user the right to read the whole toolkit, or name another with cann="
        raise UserError(f"cannot read the CANN toolkit in {root}: {error}", remedy=remedy) from None


def _open(root: Path, machine: str) -> Toolkit:
    if not looks_like_toolkit(root):
        raise UserError(
            f"{root} is not a CANN toolkit" if root.exists() else f"{root} does not exist",
            remedy=f"name the folder that holds {machine}-linux/, such as /usr/local/Ascend/cann or "
            "/usr/local/Ascend/ascend-toolkit/latest",
        )
    compiler = _find(_paths(root, machine, _COMPILERS), "bisheng")
    _check_machine(root, machine, compiler)
    version, version_file = read_version(root, machine)
    # In 8.x, `latest` is a real folder of links into the release's own, and an upgrade changes it in place.
    if root.name == "latest" and (real := root.with_name(version.name).resolve()) != root and real.is_dir():
        return _open(real, machine)
    if not (release := release_for(version.series)):
        raise UserError(
            f"CANN {version.name} in {root} is older than opreg supports",
            remedy=f"install CANN {RELEASES[0].name} or later, and name it with cann=",
        )
    missing = [] if compiler else [_gap("the compiler bisheng", root, machine, _COMPILERS)]
    for part, places in (
        ("the Ascend C headers", _ASCENDC_HEADERS),
        ("the ACL headers", _ACL_HEADERS),
        ("the libraries", _LIBRARIES),
    ):
        if not any(path.is_dir() for path in _paths(root, machine, places)):
            missing.append(_gap(part, root, machine, places))
    if missing or not compiler:
        remedy = "install the whole Ascend-cann-toolkit package; nnrt and the kernels package cannot compile"
        raise UserError(f"CANN {version.name} in {root} is incomplete", remedy="\n".join([*missing, remedy]))
    return Toolkit(root, machine, version, version_file, release, compiler, (root / FIXTURE_MARK).exists())


def _check_machine(root: Path, machine: str, compiler: Path | None) -> None:
    built_for = None
    if compiler:
        with compiler.open("rb") as file:
            head = file.read(20)
        if head.startswith(b"\x7fELF"):
            built_for = _ELF_MACHINES.get(int.from_bytes(head[18:20], "little"))
    # A toolkit may carry the other machine's libraries for cross-linking, so a folder alone proves nothing.
    if not built_for and not next(version_files(root, machine))[0].exists():
        installed = (each for each in _ELF_MACHINES.values() if next(version_files(root, each))[0].exists())
        built_for = next(installed, None)
    if built_for not in (None, machine):
        raise UserError(
            f"the CANN toolkit in {root} is for {built_for}, and this machine is {machine}",
            remedy=f"install the package whose name ends in linux-{machine}.run",
        )


def _gap(part: str, root: Path, machine: str, places: Iterable[str]) -> str:
    return f"missing: {part}; looked in {', '.join(map(str, _paths(root, machine, places)))}"


def _paths(root: Path, machine: str, places: Iterable[str]) -> list[Path]:
    return [root / place.format(A=f"{machine}-linux") for place in places]


def _find(folders: Iterable[Path], name: str) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)
