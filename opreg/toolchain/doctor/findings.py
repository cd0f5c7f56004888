"""What a machine has and lacks for each target, from its files alone."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from opreg.errors import UnsupportedError, UserError
from opreg.execute.profiler import find_profiler
from opreg.hardware import DEFAULT_SOCS
from opreg.plan import Flags
from opreg.settings import Settings
from opreg.toolchain.cann import CannToolchain
from opreg.toolchain.discover import candidates, prefixes
from opreg.toolchain.environment import DEVICES, device_nodes, toolkit_around
from opreg.toolchain.select import select_toolchain
from opreg.toolchain.toolkit import COMMON_HEADERS, Toolkit

_REINSTALL = "install the whole Ascend-cann-toolkit package again"


class Finding(NamedTuple):
    """A `note` limits what can be done here. A `fault` stops the build that the settings ask for."""

    status: Literal["ok", "note", "fault"]
    subject: str
    text: str
    remedy: str = ""

    @classmethod
    def of(cls, status: Literal["note", "fault"], subject: str, error: UserError) -> Finding:
        return cls(status, subject, error.problems[0].message, error.problems[0].remedy)


def search(settings: Settings) -> Iterator[Finding]:
    """Where toolkits were sought, and each that was seen."""
    home = settings.environ.get("ASCEND_HOME_PATH")
    yield Finding("ok", "ASCEND_HOME_PATH", home or "not set, and it need not be")
    yield Finding("ok", "looked in", ", ".join(map(str, prefixes(settings.environ))))
    found = candidates(settings.environ)
    for each in found:
        if isinstance(each.outcome, Toolkit):
            yield Finding("ok", "toolkit", f"CANN {each.outcome.version.name} in {each.outcome.root}")
        else:
            yield Finding.of("note", "toolkit", each.outcome)
    if not found and not settings.cann:
        remedy = "to build for an NPU, install Ascend-cann-toolkit there, or name its folder with cann=PATH"
        yield Finding("note", "toolkit", "none was found", remedy)


def host(settings: Settings, status: Literal["note", "fault"]) -> Iterator[Finding]:
    """The tools of the host target. `status` is that of a missing one."""
    try:
        toolchain = select_toolchain(settings._replace(target="host", sanitize=False))
        compiler = toolchain.support()[0].argv[0]
    except UserError as error:
        yield Finding.of(status, "host compiler", error)
        return
    for name in (compiler, "ld", "objcopy"):
        subject = "host compiler" if name == compiler else name
        if path := shutil.which(name, path=settings.environ.get("PATH", os.defpath)):
            yield Finding("ok", subject, path)
        else:
            remedy = "the host model needs a C++17 compiler and binutils; cxx= names the compiler"
            yield Finding(status, subject, f"{name} is not on PATH", remedy)


def parts(toolchain: CannToolchain, settings: Settings) -> Iterator[Finding]:
    """The chosen toolkit, part by part."""
    toolkit = toolchain.toolkit
    yield Finding("ok", "version", f"{toolkit.version.name}, from {toolkit.version_file}")
    if os.access(toolkit.compiler, os.X_OK):
        yield Finding("ok", "bisheng", str(toolkit.compiler))
    else:
        remedy = "let this user run it, or install the toolkit with --install-for-all"
        yield Finding("fault", "bisheng", f"{toolkit.compiler} is not executable", remedy)
    for name in ("kernel_operator.h", "acl/acl.h"):
        looked = f"in none of {', '.join(map(str, toolkit.includes()))}"
        path = toolkit.header(name)
        yield Finding("ok", name, str(path)) if path else Finding("fault", name, looked, _REINSTALL)
    wanted = [name for name in toolkit.release.libraries.words if name not in ("m", "dl", "stdc++")]
    folders = ", ".join(map(str, toolkit.library_folders()))
    if missing := [name for name in wanted if not toolkit.library(name)]:
        yield Finding("fault", "libraries", f"{', '.join(missing)}: not in {folders}", _REINSTALL)
    else:
        yield Finding("ok", "libraries", folders)
    config = toolkit.platform_config()
    yield Finding("ok", "SoC descriptions", str(config or "opreg's own, as the toolkit has none"))
    if profiler := find_profiler(toolkit.root):
        yield Finding("ok", "msprof", str(profiler))
    else:
        yield Finding("note", "msprof", "missing, so perf uses ACL events and has no pipe times", _REINSTALL)
    yield from _run_modes(toolkit, settings)
    yield from _communication(toolkit)
    yield from _other_toolkits(toolkit, settings)


def device(toolchain: CannToolchain) -> Iterator[Finding]:
    nodes = device_nodes()
    if not nodes:
        remedy = "install the driver, or pass /dev/davinci* and /usr/local/Ascend/driver into the container"
        yield Finding(
            "note", "devices", f"no {DEVICES}/davinci*, so checks on target=npu are skipped", remedy
        )
    elif not any(os.access(node, os.R_OK | os.W_OK) for node in nodes):
        remedy = "join the group that owns them, usually HwHiAiUser"
        yield Finding("note", "devices", f"this user cannot open {nodes[0]} or any other", remedy)
    else:
        yield Finding("ok", "devices", ", ".join(node.name for node in nodes))
    try:
        soc, why = toolchain.choose_soc()
    except UserError as error:
        yield Finding.of("fault", "SoC", error)
        return
    if soc:
        cores = f"{soc.cube_cores} cube and {soc.vector_cores} vector cores"
        yield Finding("ok", "SoC", f"{soc.name}, from {why}: dav-{soc.arch}, {cores}")
        try:
            toolchain.link([], "probe.so", soc, Flags())
        except UnsupportedError as error:
            yield Finding("fault", "SoC", str(error), "name a newer toolkit with cann=")
        except UserError as error:
            yield Finding.of("fault", "SoC", error)


def _run_modes(toolkit: Toolkit, settings: Settings) -> Iterator[Finding]:
    for target in ("cann-sim", "cann-cpu"):
        try:
            toolchain = CannToolchain(settings._replace(target=target, sanitize=False), toolkit, "")
            toolchain.runtime(DEFAULT_SOCS[0])
        except UserError as error:
            yield Finding.of("note", target, error)
        else:
            yield Finding("ok", target, "its folders are present")


def _communication(toolkit: Toolkit) -> Iterator[Finding]:
    """What only multi-rank operators need."""
    if library := toolkit.library("hccl_fwk") or toolkit.library("hcomm"):
        alias = f", a link to {library.resolve().name}" if library.is_symlink() else ""
        advice = "if HcclChannelAcquire is undefined, link it last, after -Wl,--no-as-needed"
        yield Finding("ok", "hccl_fwk", f"{library}{alias}", advice)
    else:
        text = "neither libhccl_fwk.so nor libhcomm.so, so HcclChannelAcquire would be undefined"
        yield Finding("note", "hccl_fwk", text, "multi-rank operators need a toolkit with the hcomm package")
    roots = toolkit.folders(COMMON_HEADERS)
    for name in ("blaze", "tensor_api/tensor.h"):
        paths = [root / inner / name for root in roots for inner in ("", "tensor_api/include", "tensor_api")]
        if found := next(filter(Path.exists, paths), None):
            yield Finding("ok", name, str(found))
        else:
            looked = "\n".join(f"looked in {toolkit.root / place}" for place in COMMON_HEADERS)
            remedy = f"{looked}\ninstall the ops-transformer package of CANN 9.1 or later"
            yield Finding("note", name, "missing; only multi-rank operators need it", remedy)


def _other_toolkits(toolkit: Toolkit, settings: Settings) -> Iterator[Finding]:
    for name in ("PATH", "LD_LIBRARY_PATH"):
        roots = {toolkit_around(Path(entry)) for entry in settings.environ.get(name, "").split(os.pathsep)}
        if others := sorted({str(root) for root in roots if root and root.resolve() != toolkit.root}):
            remedy = (
                "builds and checks leave it out; before calling an operator from Python, source this toolkit"
            )
            yield Finding("note", name, f"names another toolkit: {', '.join(others)}", remedy)
