"""`opreg debug`."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path

from opreg.errors import UserError
from opreg.hostmodel import FOLDER
from opreg.scons.child import build_operator
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    gdb = shutil.which("gdb")
    if gdb is None:
        raise UserError("gdb is not on PATH", remedy="install it, as with `apt install gdb`")
    if settings.target not in ("auto", "host"):
        raise UserError("opreg debug runs kernels on the host model", remedy="write target=host")
    manifest = build_operator(settings._replace(target="host", debug=True), options.name)
    if manifest.library is None or manifest.harness.launcher:
        message = f"{options.name} runs through its backend, where gdb cannot follow"
        raise UserError(message, remedy="print from the kernel instead")
    if len(manifest.variants) != 1:
        names = ", ".join(variant.name for variant in manifest.variants) or "none"
        raise UserError(
            f"gdb runs one variant, and these are chosen: {names}", remedy="add dtype= or profile="
        )
    commands = ["set breakpoint pending on", "set print thread-events off", f"break {options.at}", "run"]
    commands += [f"tensor {expression}" for expression in options.tensors]
    argv = [gdb, "-q", "-iex", "set auto-load python-scripts off", "-x", str(FOLDER / "gdb_commands.py")]
    if options.tensors:
        argv.append("-batch")
    for command in commands:
        argv += ["-ex", command]
    argv += [
        "--args",
        sys.executable,
        "-m",
        "opreg.checks.single",
        str(Path(manifest.library).with_name("manifest.json")),
    ]
    argv += [manifest.variants[0].name, str(settings.seed), settings.case]
    os.chdir(settings.root)
    # gdb takes this process's place, so that Ctrl-C is its own.
    os.execve(gdb, argv, {**settings.environ, **manifest.environment, "OPENBLAS_NUM_THREADS": "1"})
