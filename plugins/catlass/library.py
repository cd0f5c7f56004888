"""Finds the user's CATLASS, which is never copied."""

from __future__ import annotations

from pathlib import Path

from opreg.errors import UserError
from opreg.hookspecs import Context

VARIABLE = "CATLASS_HOME"

_USUAL = ("3rdparty/catlass", "third_party/catlass", "catlass", "../catlass")
_MARK = "catlass/catlass.hpp"
_VERSIONS = "v1.5.0 goes with CANN 8.2 and 8.3, and later releases need CANN 8.5"


def find_catlass(context: Context) -> str | None:
    """Its include folder, or None if there is none. Raises UserError if the user named a wrong one."""
    settings = context.settings
    for source, given in (
        ("catlass=", settings.added["catlass"]),
        (VARIABLE, settings.environ.get(VARIABLE)),
    ):
        if given:
            if found := _include_folder(context, given):
                return found
            remedy = f"it must hold include/{_MARK}; {_VERSIONS}"
            raise UserError(f"{source} names {given}, which is not CATLASS", remedy=remedy)
    return next(filter(None, (_include_folder(context, folder) for folder in _USUAL)), None)


def missing(context: Context) -> str:
    """Why a CANN target cannot build without it."""
    return f"CATLASS is not in {', '.join(_USUAL)}: name it with catlass= or {VARIABLE} ({_VERSIONS})"


def _include_folder(context: Context, folder: str) -> str | None:
    options = [str(Path(folder, "include")), str(Path(folder))]
    return next((each for each in options if context.exists(f"{each}/{_MARK}")), None)
