"""`opreg import`."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import textwrap
from collections.abc import Iterator
from pathlib import Path

from opreg.authoring.importing.adopt import adopt
from opreg.authoring.importing.definition import Definition
from opreg.authoring.importing.read import read_definitions
from opreg.authoring.importing.write import cases_file, cases_text, keep_legal_cases, left_out, operator_files
from opreg.authoring.scaffold.files import adding, appending, schema_file
from opreg.authoring.scaffold.starters import SKELETON, existing_file, find_starter, require_name, validate
from opreg.errors import UserError, error_text
from opreg.hardware import DEFAULT_SOCS, find_soc
from opreg.model import Operator
from opreg.planning.project import Project
from opreg.registry.index import all_names
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    all_names(settings.root)  # refuses a folder that is no project
    if len(settings.op) > 1:
        raise UserError("op= names more than one operator", remedy=f"write op={settings.op[0]}")
    project = Project(Settings(settings.root, settings.environ, target="host"))
    if options.file.is_dir():
        return _from_folder(options.file, project, settings)
    definitions = read_definitions(
        options.file, next(iter(settings.op), None), lambda name: _read(project, name)
    )
    # If one operator of several fails, none is left behind.
    with contextlib.ExitStack() as written:
        lines = [line for each in definitions for line in _add(each, options.file.name, project, written)]
    print("\n".join(lines))
    return 0


def _from_folder(given: Path, project: Project, settings: Settings) -> int:
    """One operator's error is the command's. Among several, each is taken or left on its own."""
    folder, soc = given.resolve(), find_soc(settings.soc) if settings.soc else None
    backends = project.plugins.working.items()
    found = ((name, each) for name, backend in backends for each in backend.existing(folder, settings, soc))
    first = list(itertools.islice(found, 2))
    if not first:
        remedy = "name an operator's folder, which holds op_host and op_kernel, or a folder above some"
        raise UserError(f"{given} holds no operator", remedy=remedy)
    if len(first) == 1:
        print("\n".join(adopt(project, *first[0])))
        return 0
    if settings.op:
        raise UserError(f"op= gives one name, and {given} has several operators", remedy="leave op= out")
    counts = {"took": 0, "left": 0}
    for backend, existing in itertools.chain(first, found):
        try:
            verb, told = "took", "\n".join(adopt(project, backend, existing))
        except UserError as error:
            verb, told = "left", error_text(error)
        counts[verb] += 1
        print(f"{verb} {existing.name}, in {given / existing.folder.relative_to(folder)}:")
        print(textwrap.indent(told, "  "), flush=True)
    print(f"took {counts['took']} of {sum(counts.values())} operators")
    return 0 if counts["took"] else 1


def _read(project: Project, name: str) -> Operator | None:
    require_name(name)
    return project.registry.read(name)[0] if existing_file(project.root, name) else None


def _add(
    definition: Definition, source: str, project: Project, written: contextlib.ExitStack
) -> Iterator[str]:
    """Write one operator's files, and give the lines that tell of it."""
    root, name = project.root, definition.name
    require_name(name)
    if definition.inputs and (taken := existing_file(root, name)):
        raise UserError(f"{taken} already exists", remedy="import under another name, with op=NAME")
    files: dict[str, str] = {}
    cases = None
    if definition.inputs:
        skeleton = find_starter(project.plugins, None, SKELETON)
    if definition.cases:
        # The cases are tried on the operator, so a new one is written for a moment without them.
        draft = operator_files(definition, skeleton, source, None) if definition.inputs else {}
        with adding(root, draft, keep=False):
            operator = _read(project, name)
        keep_legal_cases(definition, operator, project.soc_for(operator) if operator else DEFAULT_SOCS[0])
        text = cases_text(definition.cases)
        cases = cases_file(root / "operators" / name, text)
        if not (root / "operators" / name / cases).exists():
            files[f"operators/{name}/{cases}"] = text
    if definition.inputs:
        files = (
            operator_files(definition, skeleton, source, cases) | files | schema_file(root, project.plugins)
        )
    written.enter_context(adding(root, files))
    yield from (f"wrote {path}" for path in files)
    if definition.inputs:
        step = f"write the kernel and the reference in operators/{name}/, then `scons op={name}`"
    else:
        step = _attach(project, name, str(cases), written)
    if existing_file(root, name):
        validate(project.settings, name)
    if definition.cases:
        yield f"{name} has {len(definition.cases)} case(s) from {source}"
    yield from left_out(definition.notes)
    yield f"next: {step}"


def _attach(project: Project, name: str, cases: str, written: contextlib.ExitStack) -> str:
    """Have the operator's file name the cases, if a line at its end can do that. Returns the next step."""
    if not (operator := _read(project, name)):
        return f"the file defines no operator: add one with `opreg new {name} STARTER`, and give it `cases: [{cases}]`"
    document = operator.document
    if cases not in document.data.get("cases", ()):
        by_hand = f"add {cases} to `cases` in {document.file}"
        if document.has("cases"):
            return by_hand
        try:
            with contextlib.ExitStack() as change:
                change.enter_context(appending(project.root / document.file, f"cases: [standard, {cases}]"))
                _read(project, name)
                written.enter_context(change.pop_all())
        except UserError:
            return by_hand
    return f"{document.file} names them under `cases`; run `scons precision op={name}`"
