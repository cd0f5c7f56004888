"""The alias `wheel`. It runs scons itself, once per SoC, so this build declares nothing else and takes no lock."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import SCons.Script

from opreg.errors import UserError
from opreg.files import STATE
from opreg.outputs.wheel import build_wheel
from opreg.scons.child import run_scons
from opreg.scons.nodes import Graph
from opreg.settings import Settings


def declare_wheel(env: Any, settings: Settings, goals: Sequence[str]) -> None:
    def pack() -> bool:
        jobs = SCons.Script.GetOption("num_jobs")
        others = [goal for goal in goals if goal != "wheel"]
        try:
            build_wheel(
                settings,
                run_scons,
                others,
                jobs if jobs > 1 else None,
                bool(SCons.Script.GetOption("keep_going")),
            )
        except UserError as error:
            print(error, file=sys.stderr)
            return False
        return True

    graph = Graph(env)
    dry = SCons.Script.GetOption("no_exec")
    graph.alias("wheel", [graph.add([f"{STATE}/wheel"], pack, [], "check, then pack a wheel" if dry else "")])
