"""Hands a build that has work to do to SCons, which runs its nodes once the SConstruct has been read."""

from __future__ import annotations

import atexit
import gc
import os
from collections.abc import Mapping, Sequence
from typing import Any

import SCons.Script

from opreg.building.notes import Notes
from opreg.building.session import Session, Switches
from opreg.building.stamps import Stamps
from opreg.scons.nodes import Graph
from opreg.settings import Settings


def declare_session(
    env: Any,
    settings: Settings,
    goals: Sequence[str],
    stamps: Stamps,
    stale: Sequence[str],
    fresh: Mapping[str, Notes],
    *,
    dry: bool,
) -> None:
    option = SCons.Script.GetOption
    switches = Switches(dry, silent=bool(option("silent")), keep_going=bool(option("keep_going")))
    session = Session(Graph(env), settings, goals, stamps, switches)
    jobs = session.declare(stale, fresh)
    if option("num_jobs") == 1:  # -j on the command line beats this
        SCons.Script.SetOption("num_jobs", jobs)
    session.add_plugin_targets(env)
    if not dry:
        # SCons has no other hook that follows a failed or interrupted build.
        atexit.register(_finish, session)


def _finish(session: Session) -> None:
    if not session.finish(failed=bool(SCons.Script.GetBuildFailures())):
        os._exit(2)  # at exit, nothing else can change the status
    gc.freeze()  # Python would search all that planning made for garbage, only to exit
