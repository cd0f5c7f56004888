"""The two tools of a build that a plugin can replace: what describes commands, and what runs them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from opreg.hardware import Soc
from opreg.plan import Flags, Step


class Toolchain(Protocol):
    """One target's compiler. Its methods only describe commands; none runs any."""

    @property
    def target(self) -> str:
        """npu, cann-sim, cann-cpu or host."""

    @property
    def reason(self) -> str:
        """Why this target and toolkit were chosen, for the first line of a build."""

    @property
    def release(self) -> str | None:
        """The CANN release, or None on the host."""

    @property
    def folder(self) -> str:
        """The name of its folder in the build folder, which no other toolkit or mode shares."""

    @property
    def roots(self) -> Mapping[str, str]:
        """Absolute paths in its commands, by a name that is the same on every machine."""

    @property
    def watched(self) -> Sequence[str]:
        """The files and folders, present or not, whose change could alter this choice or its tools."""

    def choose_soc(self) -> tuple[Soc | None, str]:
        """The SoC that `soc=` or the device names, and why. None lets each operator take a default one.

        Raises UserError if the SoC is unknown, or if the target needs one and none can be found.
        """

    def support(self) -> Sequence[Step]:
        """Steps that all operators share, such as building the host model."""

    def compile(self, source: str, output: str, soc: Soc, flags: Flags, *, device: bool) -> Step:
        """Compile one unit to an object. Raises UnsupportedError if it cannot build for the SoC."""

    def link(self, objects: Sequence[str], output: str, soc: Soc, flags: Flags) -> Step:
        """Link objects into a shared library."""

    def runtime(self, soc: Soc) -> tuple[str, Mapping[str, str]]:
        """The path of the library that exports ACL, and the variables that a process needs to load it."""


class Finished(NamedTuple):
    """A command's exit status, negative for a signal, and all that it printed."""

    status: int
    log: str


class Executor(Protocol):
    """Runs compile steps. It is called from several threads."""

    @property
    def jobs(self) -> int | None:
        """How many steps it can run at once, or None to go by this machine."""

    def run(self, step: Step, root: Path) -> Finished:
        """Run the step so that, on success, its outputs and depfile exist under `root`."""

    def close(self) -> None:
        """Called once, when the build ends."""
