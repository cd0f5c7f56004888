"""A definition as a project's files."""

from __future__ import annotations

import csv
import io
import itertools
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from opreg.authoring.importing.definition import Case, Definition
from opreg.authoring.scaffold.starters import Starter
from opreg.checks.case import has_dtype, resolve, spec_from_cells
from opreg.checks.declared import own_cells
from opreg.errors import Location, UserError
from opreg.hardware import Soc
from opreg.model import Operator

_WIDTH = 100


def operator_files(
    definition: Definition, skeleton: Starter, source: str, cases: str | None
) -> dict[str, str]:
    """The registry file, and the backend's skeleton of a kernel."""
    tensors = list({**definition.inputs, **definition.outputs})
    dimensions = [dim for keys in definition.inputs.values() for dim in keys.get("shape", ())]
    scalars = [{"name": dim, "type": "int", "expression": dim} for dim in dimensions]
    if not dimensions:
        length = next(
            f"length{'_' * i}" for i in range(99) if f"length{'_' * i}" not in {*tensors, *definition.attrs}
        )
        scalars.append(
            {"name": length, "type": "int", "expression": f"numel({next(iter(definition.outputs))})"}
        )
    for name, keys in definition.attrs.items():
        if keys["type"] in ("int", "float", "bool"):
            scalars.append({"name": name, "type": keys["type"], "expression": name})
        else:
            definition.note(
                f"the kernel is not given the attr {name}, since its arguments are single numbers"
            )
    uniform = all(len(set(row.values())) == 1 for row in definition.dtypes)
    data = {
        "inputs": definition.inputs,
        "outputs": definition.outputs,
        "attrs": definition.attrs,
        "dtypes": [row[tensors[0]] for row in definition.dtypes] if uniform else definition.dtypes,
        "cases": [cases] if cases else None,
    }
    context = {
        "comments": comments(source, definition.notes),
        "keys": "\n".join(yaml_key(key, value) for key, value in data.items() if value),
        "tensors": tensors,
        "scalars": scalars,
        **{key: list(getattr(definition, key)) for key in ("inputs", "outputs", "attrs")},
    }
    return skeleton.render(definition.name, context)


def left_out(notes: Sequence[str]) -> list[str]:
    """The lines that the command prints for these notes."""
    return ["not carried over:", *(f"  - {note}" for note in notes)] if notes else []


def comments(source: str, notes: Sequence[str]) -> str:
    """What a new registry file starts with."""
    wrapped = (textwrap.wrap(note, 110, initial_indent="- ", subsequent_indent="  ") for note in notes)
    heading = f"Imported from {source!a}.{' Not carried over:' if notes else ''}"
    lines = [heading, *(line for each in wrapped for line in each)]
    return "\n".join(f"# {line}" for line in lines)


def yaml_key(key: str, value: Any) -> str:
    """A line for each tensor, attr or combination of types, as people write registry files."""

    def flow(item: Any) -> str:
        return yaml.safe_dump(item, default_flow_style=True, sort_keys=False, width=2**20).strip()

    def entry(name: str, item: Any) -> str:
        if isinstance(item, list) and len(flow(item)) > _WIDTH:
            return "\n  - ".join([f"{name}:", *(flow([each])[1:-1] for each in item)])
        return flow({name: item})[1:-1]

    if isinstance(value, dict):
        lines = "\n".join([f"{key}:", *(entry(name, keys) for name, keys in value.items())])
        return lines.replace("\n", "\n  ")
    if isinstance(value[0], dict):
        return "\n  - ".join([f"{key}:", *map(flow, value)])
    return entry(key, value)


def keep_legal_cases(definition: Definition, operator: Operator | None, soc: Soc) -> None:
    """Leave out, with a note, the cases that repeat another or that the operator would refuse."""
    left: dict[str, list[Location]] = {}
    kept: dict[tuple[tuple[str, str], ...], Case] = {}
    for case in definition.cases:
        key = tuple(case.cells.items())
        if (
            reason := "it gives the same case as an earlier row"
            if key in kept
            else operator and _refusal(case, operator, soc)
        ):
            left.setdefault(reason, []).append(case.location)
        else:
            kept[key] = case
    if not kept:
        reason, places = next(iter(left.items()))
        remedy = "import them for another operator, with op=NAME"
        raise UserError(f"no row is a legal call of {definition.name}; here, {reason}", places[0], remedy)
    for reason, places in left.items():
        definition.leave_out(places, reason)
    definition.cases = list(kept.values())


def _refusal(case: Case, operator: Operator, soc: Soc) -> str | None:
    cells, skip = own_cells(operator, {key: text for key, text in case.cells.items() if text}, case.location)
    if skip:
        return skip
    spec = spec_from_cells(operator, cells)
    if not (variants := [variant for variant in operator.variants if has_dtype(spec, variant)]):
        return f"no variant has the dtype {spec['dtype']}"
    try:
        call = resolve(operator, soc, spec)
    except UserError as error:
        return error.problems[0].message
    return None if any(map(call.reaches, variants)) else "no profile takes it"


def cases_file(folder: Path, text: str) -> str:
    """A name that is free, or that holds these very cases."""
    names = (f"cases{f'_{count}' if count > 1 else ''}.csv" for count in itertools.count(1))
    return next(
        name
        for name in names
        if not (folder / name).exists() or (folder / name).read_bytes() == text.encode()
    )


def cases_text(cases: Sequence[Case]) -> str:
    stream = io.StringIO()
    columns = list(dict.fromkeys(key for case in cases for key in case.cells))
    writer = csv.DictWriter(stream, columns, lineterminator="\n")
    writer.writeheader()
    names: set[str] = set()
    for case in cases:
        cells = dict(case.cells)
        if cells.get("name"):
            # `case=` must be able to name it, and a spreadsheet must not take it for a formula.
            name = re.sub(r"[^\w.-]+", "_", cells["name"]).lstrip("-.")
            cells["name"] = f"{name}_line{case.location.line}" if name in names or not name else name
            names.add(cells["name"])
        writer.writerow(cells)
    return stream.getvalue()
