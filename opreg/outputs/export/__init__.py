"""`opreg export`: an operator as a CANN operator project, which needs nothing of opreg.

A backend's unit is one source for both the host and the device, as bisheng takes it. CANN wants the two apart. So the
unit is read as declarations (declarations.py), its launches become tiling keys (launches.py), each side takes what it
reaches (sides.py), and templates put CANN's registration around them (files.py).
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from opreg.errors import UnsupportedError, UserError
from opreg.files import write_atomically
from opreg.model import Operator
from opreg.outputs.export.files import project_files
from opreg.outputs.export.program import Program
from opreg.plan import Plan
from opreg.planning.project import Project

_MOST_NAMED = 5


class Export(NamedTuple):
    """A project's text by path, with the operator's type in CANN."""

    type: str
    stem: str
    files: Mapping[str, str]


def export(project: Project, plan: Plan, layout: str) -> Export:
    """The plan's variants, for its SoC. Raises UnsupportedError with the reason why they cannot be exported."""
    operator = plan.operator
    context, backend = project.context(operator, plan.soc), project.plugins.backend(operator.backend)
    if not plan.variants:
        raise UnsupportedError(next(iter(plan.skipped.values())))
    offers = [offer for each in plan.variants if (offer := backend.export(operator, each, context))]
    if len(offers) < len(plan.variants):
        raise UnsupportedError(
            f"the {operator.backend} backend has no kernel that CANN's build could compile"
        )
    _require_definable(operator)
    program = Program(operator, context, project.renderer)
    for variant, offer in zip(plan.variants, offers, strict=True):
        program.add(variant, offer)
    library = offers[0].library
    if library and layout != "msopgen":
        raise UnsupportedError(
            f"its kernel includes headers from {library}, which only the msopgen layout adds"
        )
    files = project_files(program, operator, plan.soc, layout, library, project.renderer)
    return Export(program.naming.type, program.naming.stem, files)


def refusal(operator: Operator, reason: UnsupportedError) -> UserError:
    remedy = "`scons wheel` and `scons install` ship any operator; dtype= and profile= leave variants out"
    return UserError(f"{operator.name} cannot be exported: {reason}", operator.document.locate(), remedy)


def _require_definable(operator: Operator) -> None:
    if max(operator.ranks, default=1) > 1:
        raise UnsupportedError("it runs on several ranks")
    if operator.shape_rule:
        raise UnsupportedError("a Python function gives its shapes, and CANN infers shapes in C++")
    if operator.infers_shapes:
        raise UnsupportedError("its own op_host sources give its shapes, so it is a CANN project already")
    if any(tensor.is_list or tensor.format != "nd" for tensor in operator.tensors):
        raise UnsupportedError("it has a tensor list, or a format other than ND")
    if operator.libraries:
        raise UnsupportedError("it links `libraries`, and CANN links none to a kernel")


def write_project(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Adds the files that are missing, and returns their paths. Raises UserError, with none added, if one differs."""
    missing = [path for path in files if not os.path.lexists(folder / path)]
    differing = [path for path in files if path not in missing and not _holds(folder / path, files[path])]
    if differing:
        more = f" and {len(differing) - _MOST_NAMED} more" if len(differing) > _MOST_NAMED else ""
        message = (
            f"{folder} has files that differ from the export: {', '.join(differing[:_MOST_NAMED])}{more}"
        )
        raise UserError(message, remedy="nothing was written; export to another folder, and compare the two")
    for path in missing:
        blocked = [each for each in (folder / path).parents if os.path.lexists(each) and not each.is_dir()]
        if blocked:
            raise UserError(
                f"{blocked[0]} is not a folder", remedy="nothing was written; name another folder"
            )
    for path in missing:
        write_atomically(folder / path, files[path].encode())
    return missing


def _holds(file: Path, text: str) -> bool:
    return file.is_file() and file.read_bytes() == text.encode()
