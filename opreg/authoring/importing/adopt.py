"""Adds one existing operator to a project: a registry file that points at its sources, its cases, and a stub."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from opreg.authoring.importing.definition import Definition, listed
from opreg.authoring.importing.existing import add_own_cases, existing_definition, torch_function
from opreg.authoring.importing.write import (
    cases_file,
    cases_text,
    comments,
    keep_legal_cases,
    left_out,
    yaml_key,
)
from opreg.authoring.scaffold.files import SCHEMA_FILE, adding, schema_file
from opreg.authoring.scaffold.starters import existing_file, require_name
from opreg.errors import UserError, raise_errors
from opreg.hardware import DEFAULT_SOCS
from opreg.model import Existing
from opreg.planning.project import Project


def adopt(project: Project, backend: str, existing: Existing) -> list[str]:
    """Returns the lines that tell of it. Raises UserError, and then leaves nothing behind."""
    raise_errors(existing.problems)
    root, name, soc = project.root, existing.name, existing.soc or DEFAULT_SOCS[0]
    require_name(name)
    if taken := existing_file(root, name):
        raise UserError(
            f"{taken} already exists", remedy="import its folder under another name, with op=NAME"
        )
    registry, folder = f"registry/{name}.yaml", f"operators/{name}"
    suggested = torch_function(name)

    def files(definition: Definition, cases: str | None) -> dict[str, str]:
        made = {registry: _registry_text(definition, backend, existing, cases, suggested)}
        made[f"{folder}/reference.py"] = _reference_text(definition, suggested)
        if cases:
            made[f"{folder}/{cases}"] = cases_text(definition.cases)
        return {path: text for path, text in made.items() if not os.path.lexists(root / path)}

    definition = existing_definition(existing)
    add_own_cases(definition, existing)
    if definition.cases:
        try:
            # The cases are tried on the operator, so it is written for a moment without them.
            with adding(root, files(definition, None), keep=False):
                keep_legal_cases(definition, project.registry.read(name)[0], soc)
        except UserError as error:
            definition = existing_definition(existing)
            definition.note(f"the project's cases, and so its shapes: {error.problems[0].message}")
    required = [attr for attr, keys in definition.attrs.items() if "default" not in keys]
    if required and not definition.cases:
        definition.note(
            f"a default for {listed(required)}, as the OpDef has none: give `values` for the checks"
        )
    cases = cases_file(root / folder, cases_text(definition.cases)) if definition.cases else None
    written = files(definition, cases) | schema_file(root, project.plugins)
    with adding(root, written), _without_places(registry):
        [plan] = Project(project.settings._replace(op=(name,), soc=soc.name)).plans()

    lines = [f"wrote {path}" for path in written]
    lines += map(str, plan.warnings)
    if definition.cases:
        lines.append(f"{name} has {len(definition.cases)} case(s) from its own list")
    lines += left_out(definition.notes)
    hint = f" (or try `reference: {suggested}`)" if suggested else ""
    chip = "" if soc == project.soc_for(plan.operator) and not project.settings.soc else f" soc={soc.name}"
    return [*lines, f"next: write {folder}/reference.py{hint}, then `scons test op={name}{chip}`"]


@contextlib.contextmanager
def _without_places(file: str) -> Iterator[None]:
    """An error must not point into a file that is taken back."""
    try:
        yield
    except UserError as error:
        problems = [
            p._replace(location=None) if p.location and p.location.file == file else p for p in error.problems
        ]
        raise UserError.of(each for each in problems if not each.warning) from None


def _registry_text(
    definition: Definition, backend: str, existing: Existing, cases: str | None, suggested: str | None
) -> str:
    has_defaults = all("default" in keys for keys in definition.attrs.values())
    own = _typed(definition, existing.socs) | {"attrs": definition.attrs}
    data = {key: own.get(key, value) for key, value in existing.keys.items()}
    if cases:
        # The standard cases would try shapes and broadcasts that nothing says the kernel takes.
        data["cases"] = ["standard", cases] if definition.is_uniform and has_defaults else [cases]
    hint = f"  # or try {suggested}" if suggested else ""
    lines = [
        f"# yaml-language-server: $schema=../{SCHEMA_FILE}",
        comments(existing.folder.name, definition.notes),
        f"backend: {backend}",
        *(yaml_key(key, value) for key, value in data.items() if value),
        f"reference: reference.py:reference{hint}",
    ]
    return "\n".join(lines) + "\n"


def _typed(definition: Definition, socs: Sequence[str]) -> dict[str, Any]:
    """`inputs`, `outputs` and `dtypes`. A tensor whose type is fixed, or is another's, stays out of `dtypes`."""
    sides = {
        side: {n: dict(keys) for n, keys in getattr(definition, side).items()}
        for side in ("inputs", "outputs")
    }
    leaders: dict[tuple[str, ...], str] = {}
    for name in definition.dtypes[0]:
        keys = sides["inputs" if name in definition.inputs else "outputs"][name]
        column = tuple(row[name] for row in definition.dtypes)
        if column in leaders:
            keys["dtype"] = leaders[column]
        elif leaders and len(set(column)) == 1:
            keys["dtype"] = column[0]
        else:
            leaders[column] = name
    chips = {"soc": list(socs)} if socs else {}
    entries: list[dict[str, Any]] = [
        {name: row[name] for name in leaders.values()} for row in definition.dtypes
    ]
    if len(leaders) == 1:
        entries = [{name: list(column) for column, name in leaders.items()}]
    return sides | {"dtypes": [entry | chips for entry in entries]}


def _reference_text(definition: Definition, suggested: str | None) -> str:
    parameters = [*definition.inputs, *(["*", *definition.attrs] if definition.attrs else [])]
    lines = [
        f"def reference({', '.join(parameters)}):",
        f'    """Return {", ".join(definition.outputs)}. The inputs are NumPy arrays, floats as float64."""',
        *([f"    # {suggested} has the operator's name, and may compute the same."] if suggested else []),
        f'    raise NotImplementedError("write the reference of {definition.name}")',
    ]
    return "\n".join(lines) + "\n"
