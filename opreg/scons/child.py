"""Runs SCons in a child process, for the front ends that need something built. It does not import SCons."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from opreg.errors import UserError
from opreg.execute.executor import Finished, run_command
from opreg.planning.project import Project, one_operator
from opreg.runtime.manifest import Manifest
from opreg.settings import KEYS, Settings

SCONSTRUCT = Path(__file__).with_name("SConstruct")


def run_scons(settings: Settings, *words: str, capture: bool = True) -> Finished:
    """Run opreg's aliases, without the project's own SConstruct."""
    argv = [sys.executable, "-m", "SCons", "-Q", "-f", str(SCONSTRUCT), *words]
    # An empty value restores the default, whatever opreg.yaml or the environment says.
    argv += [*(f"{key}=" for key in (*KEYS, *settings.added)), *settings.arguments()]
    if capture:
        return run_command(argv, settings.root, settings.environ)
    return Finished(subprocess.call(argv, cwd=settings.root, env=settings.environ), "")


def build_operator(settings: Settings, name: str) -> Manifest:
    """Build the variants of one operator that the filters select, if need be. Raises UserError."""
    return build_with_backward(settings, name)[name]


def build_with_backward(settings: Settings, name: str) -> dict[str, Manifest]:
    """As `build_operator`, by name, with what the filters and the SoC leave of its gradient's operator."""
    settings = one_operator(settings, name)
    plans = Project(settings).plans(backward=True)
    if plans[0].operator.name != name:
        Project(settings).plans()  # raises, as the filters fit only the gradient
    status, log = run_scons(settings, "build")
    if status:
        raise UserError(f"{name} did not build", remedy=log)
    return {
        plan.operator.name: Manifest.load(plan.manifest, settings.root) for plan in plans if plan.variants
    }
