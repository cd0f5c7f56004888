"""What the planner asks of a compiler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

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
        """The name of its folder in build/, which no other toolkit or mode shares."""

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


def is_library_file(library: str) -> bool:
    """Whether an item of `Flags.libraries` is a file's path, as opposed to a name for -l."""
    return "/" in library or library.endswith((".a", ".so", ".o"))
