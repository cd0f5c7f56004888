"""Builds on the host model outside a project, with the model's library in the user's cache."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from opreg.errors import UnsupportedError, UserError
from opreg.files.kept import checksum_of, keep, kept
from opreg.hardware import DEFAULT_SOCS, Soc, find_soc
from opreg.hardware.costs import costs_text
from opreg.hostmodel import FOLDER, DriverError
from opreg.hostmodel.arguments import MODELLED, Command, parse_arguments
from opreg.hostmodel.driver import CommandError, Driver
from opreg.hostmodel.sides import NO_CLANG, Report
from opreg.settings import BUILD_DIR, Settings
from opreg.toolchain.host import HostToolchain, library_name, soc_fields

_START = "program.o"
_CHECKSUMS = "checksums"


def run_driver(words: Sequence[str], settings: Settings, *, check_sides: bool = False) -> int:
    """Returns the status of the tool that failed, or 0. Raises UserError for a bad command line or source.

    With `check_sides`, clang first checks `__aicore__` and `__gm__`.
    """
    toolchain = HostToolchain(settings._replace(sanitize=False, build_dir=BUILD_DIR), "")
    try:
        command = parse_arguments(words)
        soc = _choose_soc(command, settings)
        if soc and soc.architecture.host_model:
            command.options.append(f'-DOPREG_COSTS="{costs_text(soc)}"')
        driver = Driver(toolchain.compiler, soc_fields(soc) if soc else "", command)
        if check_sides and soc:
            _check_sides(toolchain.any_clang, soc, command, settings)
        if command.product in ("object", "static"):
            driver.build()
        else:
            library = model_library(settings)
            driver.build(library, library.with_name(_START))
    except (DriverError, UnsupportedError) as error:
        raise UserError(str(error)) from None
    except CommandError as error:
        return error.status
    return 0


def _check_sides(clang: Sequence[str], soc: Soc, command: Command, settings: Settings) -> None:
    waivers = [each.strip() for each in settings.environ.get("OPREG_WAIVE", "").split(",")]
    driver = Driver(clang, soc_fields(soc), command)
    refused = []
    for source in (each for each in command.sources if each.device):
        report = driver.check_sides(source) if clang else Report([], [], NO_CLANG)
        if report.unchecked:
            print(f"{source.path}: note: {report.unchecked}", file=sys.stderr)
        for breach in report.breaches:
            if breach.waiver_in(waivers):
                print(f"warning: {breach.message}", file=sys.stderr)
            else:
                refused.append(breach.message)
    if refused:
        raise DriverError("\n".join(refused))


def _choose_soc(command: Command, settings: Settings) -> Soc | None:
    named = find_soc(settings.soc or command.soc) if settings.soc or command.soc else None
    if named and command.arch in (None, named.arch):
        return named
    if named and settings.soc:
        raise UserError(f"soc={named.name} is dav-{named.arch}, and the arguments ask for dav-{command.arch}")
    if command.arch is None:
        if any(source.device for source in command.sources):
            raise UserError(
                "no architecture is named",
                remedy="add " + " or ".join(f"--npu-arch={name}" for name in MODELLED),
            )
        return None
    for soc in DEFAULT_SOCS:
        if soc.arch == command.arch:
            return soc
    raise UserError(f"the host model has {' and '.join(MODELLED)}, and not dav-{command.arch}")


def model_library(settings: Settings) -> Path:
    """The model's library in the user's cache, built if need be.

    Its folder is named for its content and never changes, so programs keep working when opreg is upgraded.
    """
    toolchain = HostToolchain(settings._replace(sanitize=False, build_dir=BUILD_DIR), "")
    name = library_name()
    folder = settings.user_cache / "hostmodel" / f"{Path(name).stem}-{toolchain.identity}"
    if not _is_intact(folder):
        from filelock import FileLock

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not _is_intact(folder):
                _build_model(settings, toolchain, folder)
    return folder / name


def _checksums(folder: Path) -> list[bytes]:
    return [checksum_of(folder / name) for name in (_START, library_name())]


def _is_intact(folder: Path) -> bool:
    try:
        return bool(kept(folder / _CHECKSUMS) == _checksums(folder))
    except OSError:
        return False


def _build_model(settings: Settings, toolchain: HostToolchain, folder: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from opreg.execute.engine import Engine

    if sys.stderr.isatty():
        print("opreg: building the host model, once", file=sys.stderr)
    *objects, link = toolchain.support()
    start = toolchain.model_object(FOLDER / "program.cpp")
    with tempfile.TemporaryDirectory(dir=folder) as root:
        local = settings._replace(root=Path(root), build_dir=BUILD_DIR, cache="", launcher=())
        engine = Engine(local, {"python": sys.executable, "opreg": str(FOLDER.parent)})
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for steps in ([*objects, start], [link]):
                for step, outcome in zip(steps, pool.map(engine.update, steps), strict=True):
                    if outcome.state == "failed":
                        raise UserError(f"could not {step.title}: {outcome.reason}\n{outcome.log}".rstrip())
        engine.close()
        Path(root, start.outputs[0]).replace(folder / _START)
        Path(root, link.outputs[0]).replace(folder / library_name())
    keep(folder / _CHECKSUMS, _checksums(folder))
