"""What is wrong with a kernel, and the line that did it."""

from __future__ import annotations

import itertools
import sys
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from opreg.errors import Location, UserError


def shown(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


class Site(NamedTuple):
    """An instruction of the user's program. It is cheap to note, and rarely turned into a line."""

    code: CodeType
    offset: int

    @property
    def location(self) -> Location:
        file = shown(self.code.co_filename)
        if sys.version_info >= (3, 11):
            line, _, column, _ = next(itertools.islice(self.code.co_positions(), self.offset // 2, None))
            return Location(file, line or 1, (column or 0) + 1)
        return Location(file, next(n or 1 for start, end, n in self.code.co_lines() if self.offset < end))

    def __str__(self) -> str:
        return f"line {self.location.line}"


def here() -> Site:
    """The innermost place outside the interpreter."""
    frame = sys._getframe(1)
    while frame.f_globals.get("__package__") == __package__ and frame.f_back:
        frame = frame.f_back
    return Site(frame.f_code, frame.f_lasti)


class KernelError(UserError):
    """The kernel would not compile, or would corrupt memory, race or hang on a device."""

    def __init__(self, message: str, remedy: str = "", site: Site | Location | None = None) -> None:
        super().__init__(message, site if isinstance(site, Location) else (site or here()).location, remedy)


class MissingError(KernelError, AttributeError):
    """The program uses something that the interpreter lacks."""


def located(error: BaseException, file: str) -> KernelError:
    """A Python error from running `file`, as a fault at its innermost line there."""
    site, trace = None, error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == file:
            site = Site(trace.tb_frame.f_code, trace.tb_lasti)
        trace = trace.tb_next
    return KernelError(f"{type(error).__name__}: {error}", site=site)
