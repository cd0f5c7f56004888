"""`opreg compile`: builds any Ascend C program on the host model, from bisheng's own arguments."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from opreg.errors import UnsupportedError, UserError
from opreg.hardware import DEFAULT_SOCS, Soc, find_soc
from opreg.hostmodel import FOLDER, DriverError
from opreg.hostmodel.arguments import Command, parse_arguments
from opreg.hostmodel.driver import CommandError, Driver
from opreg.settings import KEYS, Settings, read_settings
from opreg.toolchain.host import HostToolchain, library_name, soc_fields

SUMMARY = "build an Ascend C program on the host model, from bisheng's arguments"

_START = "program.o"
_USAGE = """usage: opreg compile ARGS... [soc=NAME] [cxx=COMPILER]

Takes bisheng's arguments:
  opreg compile add.asc -o add --npu-arch=dav-2201            a program
  opreg compile -c add.asc -o add.o --npu-arch=dav-2201       an object; -shared and -lib give libraries
  opreg compile add.o main.cpp -o add                         a program from objects and host sources

dav-2201 models {} and dav-3510 {}, unless soc= or --npu-soc= names another part."""


def main(words: Sequence[str]) -> int:
    if not words or "-h" in words or "--help" in words:
        print(_USAGE.format(*(soc.name for soc in DEFAULT_SOCS)))
        return 0 if words else 2
    pairs = [word.partition("=") for word in words]
    given = [
        i
        for i, (key, mark, _) in enumerate(pairs)
        if mark and key in KEYS and words[i - 1] not in ("-D", "-o")
    ]
    settings = read_settings(Path.cwd(), [pairs[i][::2] for i in given], os.environ)
    rest = [word for i, word in enumerate(words) if i not in given]
    return run_driver([*rest, *settings.cxxflags, *settings.linkflags], settings)


def run_driver(words: Sequence[str], settings: Settings) -> int:
    """Returns the status of the tool that failed, or 0. Raises UserError for a bad command line or source."""
    toolchain = HostToolchain(settings._replace(sanitize=False), "")
    try:
        command = parse_arguments(words)
        soc = _choose_soc(command, settings)
        driver = Driver(toolchain.compiler, soc_fields(soc) if soc else "", command)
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


def _choose_soc(command: Command, settings: Settings) -> Soc | None:
    named = find_soc(settings.soc or command.soc) if settings.soc or command.soc else None
    if named and command.arch in (None, named.arch):
        return named
    if named and settings.soc:
        raise UserError(f"soc={named.name} is dav-{named.arch}, and the arguments ask for dav-{command.arch}")
    if command.arch is None:
        if any(source.device for source in command.sources):
            raise UserError(
                "no architecture is named", remedy="add --npu-arch=dav-2201 or --npu-arch=dav-3510"
            )
        return None
    for soc in DEFAULT_SOCS:
        if soc.arch == command.arch:
            return soc
    raise UserError(f"the host model has dav-2201 and dav-3510, and not dav-{command.arch}")


def model_library(settings: Settings) -> Path:
    """The model's library in the user's cache, built if need be.

    Its folder is named for its content and never changes, so programs keep working when opreg is upgraded.
    """
    toolchain = HostToolchain(settings._replace(sanitize=False), "")
    name = library_name()
    folder = settings.user_cache / "hostmodel" / f"{Path(name).stem}-{toolchain.identity}"
    if not (folder / name).exists():
        from filelock import FileLock

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / name).exists():
                _build_model(settings, toolchain, folder)
    return folder / name


def _build_model(settings: Settings, toolchain: HostToolchain, folder: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from opreg.execute.engine import Engine

    if sys.stderr.isatty():
        print("opreg: building the host model, once", file=sys.stderr)
    *objects, link = toolchain.support()
    start = toolchain.model_object(FOLDER / "program.cpp")
    with tempfile.TemporaryDirectory(dir=folder) as root:
        local = settings._replace(root=Path(root), cache="", launcher=())
        engine = Engine(local, {"python": sys.executable, "opreg": str(FOLDER.parent)})
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for steps in ([*objects, start], [link]):
                for step, outcome in zip(steps, pool.map(engine.update, steps), strict=True):
                    if outcome.state == "failed":
                        raise UserError(f"could not {step.title}: {outcome.reason}\n{outcome.log}".rstrip())
        engine.close()
        Path(root, start.outputs[0]).replace(folder / _START)
        Path(root, link.outputs[0]).replace(folder / library_name())
