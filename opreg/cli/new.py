"""`opreg new`."""

from __future__ import annotations

import argparse
import textwrap

from opreg.authoring.scaffold.copies import copy_shipped, shipped_names
from opreg.authoring.scaffold.files import adding, schema_file
from opreg.authoring.scaffold.starters import (
    FORMULA,
    SKELETON,
    all_starters,
    existing_file,
    find_starter,
    require_name,
    validate,
)
from opreg.errors import UserError
from opreg.hardware import find_dtype, suggest_dtype
from opreg.planning.plugins import Plugins
from opreg.registry.index import all_names
from opreg.results import align
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    plugins, name = Plugins(settings.root), options.name
    if name is None:
        offered = [[each.backend, each.name] for each in all_starters(plugins) if each.name != SKELETON]
        print("usage: opreg new NAME [STARTER] [backend=BACKEND]\n")
        print("\n".join(align([["backend", "starter"], *offered])))
        print("\n" + textwrap.fill(f"or a shipped operator to copy: {', '.join(shipped_names())}", 100))
        return 2
    require_name(name)
    all_names(settings.root)  # refuses a folder that is no project
    if file := existing_file(settings.root, name):
        raise UserError(f"{file} already exists", remedy="edit it, or choose another name")
    if len(settings.backend) > 1:
        raise UserError("an operator has one backend", remedy=f"write backend={settings.backend[0]}")
    if options.formula is not None and options.starter not in (None, FORMULA):
        raise UserError(f"the starter {options.starter} takes no formula", remedy="leave one of the two out")
    if options.formula is not None and not options.formula.strip():
        raise UserError("the formula is empty", remedy='write one such as --formula "y = x + 1"')
    starters = {each.name for each in all_starters(plugins)}
    if options.starter in shipped_names() and options.starter not in starters:
        if settings.backend or settings.dtype:
            message = f"a copy of {options.starter} keeps its backend and its types"
            raise UserError(message, remedy="leave out backend= and dtype=, and edit the copy")
        files = copy_shipped(options.starter, name)
    else:
        files = _from_starter(options, settings, plugins)
    files |= schema_file(settings.root, plugins)
    with adding(settings.root, files):
        try:
            validate(settings, name)
        except UserError as error:
            raise UserError(f"{name} would not be valid, so nothing was written", remedy=str(error)) from None
    print("\n".join(f"wrote {path}" for path in files))
    print(f"next: edit it, then `scons op={name}`")
    return 0


def _from_starter(options: argparse.Namespace, settings: Settings, plugins: Plugins) -> dict[str, str]:
    wanted = FORMULA if options.formula else options.starter
    starter = find_starter(plugins, next(iter(settings.backend), None), wanted)
    formula = options.formula and "\n".join(map(str.strip, options.formula.strip().splitlines()))
    return starter.render(
        options.name, {"formula": formula, "dtypes": ", ".join(map(_dtype, settings.dtype)) or None}
    )


def _dtype(spelling: str) -> str:
    if dtype := find_dtype(spelling):
        return dtype.name
    raise UserError(f'unknown dtype "{spelling}"', remedy=suggest_dtype(spelling))
