"""What a registry file declares about its checks, and the mistakes in it. The planner imports this."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from numbers import Real
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from opreg.checks.case import (
    EXTRAS,
    MAX_CASE_BYTES,
    Case,
    Spec,
    case_keys,
    has_dtype,
    resolve,
    spec_from_cells,
    spec_name,
)
from opreg.errors import Location, Problem, UserError, nearest, suggest
from opreg.hardware import Soc
from opreg.model import Operator, Variant
from opreg.runtime.manifest import Manifest

_MAX_PROBLEMS = 50


class Declared(NamedTuple):
    """`skip` says why the backend cannot run a row that is right in itself."""

    spec: Spec
    location: Location
    skip: str = ""

    @property
    def place(self) -> str:
        """Its file's name and its line, by which `case=` can name it."""
        return f"{PurePosixPath(self.location.file).name}:{self.location.line}"


def wants_standard(operator: Operator) -> bool:
    return not operator.cases or "standard" in operator.cases


def is_watched(manifest: Manifest, variant: Variant) -> bool:
    """Whether its standard cases grow from its loops. They need not if it states its tile, or has its backend's own."""
    operator = manifest.operator
    facts = manifest.facts[variant.name]
    stated = (
        facts.get("tile_length") or (facts.get("any_axis") and facts.get("tile")) or manifest.harness.cases
    )
    return wants_standard(operator) and not (stated or operator.ranks)


def check_inputs(operator: Operator) -> list[str]:
    """The hand-written files that the checks read, from the project's root."""
    names = [each for each in operator.cases if isinstance(each, str) and each != "standard"]
    names += [
        text.rpartition(":")[0] for text in (operator.reference, operator.data) if text and ".py:" in text
    ]
    return [f"{operator.folder}/{name}" for name in dict.fromkeys(names)]


def declared_cases(operator: Operator, root: Path) -> tuple[list[Declared], list[Problem]]:
    """The cases that the file lists, and those of its CSV files."""
    document = operator.document
    found: list[Declared] = []
    problems: list[Problem] = []
    for index, entry in enumerate(operator.cases):
        if isinstance(entry, Mapping):
            found.append(Declared(entry, document.locate("cases", index)))
        elif entry == "standard":
            continue
        elif missing := _missing(operator, root, entry, ("cases", index), "*.csv"):
            problems.append(missing)
        else:
            from opreg.checks.case_table import read_cases

            keys = [key for key in case_keys(operator) if key != "shapes"] + [t.name for t in operator.inputs]
            keys += operator.case_columns
            numbers = dict.fromkeys(operator.dimensions, "int")
            numbers |= {attr.name: attr.type for attr in operator.attrs if attr.type in ("int", "float")}
            try:
                rows, faults = read_cases(root, f"{operator.folder}/{entry}", keys, numbers)
            except UserError as error:
                rows, faults = [], list(error.problems)
            problems += faults
            for row in rows:
                try:
                    cells, skip = own_cells(operator, row.cells, row.location)
                    found.append(Declared(spec_from_cells(operator, cells), row.location, skip))
                except UserError as error:
                    problems += error.problems
    return found, problems


def own_cells(operator: Operator, cells: Mapping[str, str], location: Location) -> tuple[dict[str, str], str]:
    """A row with the backend's `case_columns` spelt out, and why it is skipped, if it is. Raises UserError."""
    columns = operator.case_columns
    own, skip = {key: text for key, text in cells.items() if key not in columns}, ""
    for key in (each for each in cells if each in columns):
        meaning = columns[key].get(re.sub(r"\.0+$", "", cells[key].lower()))
        if meaning is None:
            raise UserError(
                f'{key} cannot be "{cells[key][:60]}"', location, f"choose from: {', '.join(columns[key])}"
            )
        if isinstance(meaning, str):
            skip = meaning
        else:
            own |= meaning
    return own, skip


def validate_cases(operator: Operator, root: Path, soc: Soc) -> list[Problem]:
    """Every mistake in `cases`, `reference`, `data` and `tolerance` that shows without running anything."""
    cases, problems = declared_cases(operator, root)
    names: dict[str, Declared] = {}
    for case in cases:
        if sum(not problem.warning for problem in problems) >= _MAX_PROBLEMS:
            break
        warned = len(problems) >= _MAX_PROBLEMS
        problems += [each for each in _case_problems(operator, soc, case) if not (each.warning and warned)]
        if case.spec.get("name") is not None:
            first = names.setdefault(f"{spec_name(case.spec)} {case.spec.get('dtype')}", case)
            if first.spec != case.spec:
                message = f'two cases are named "{spec_name(case.spec)}"'
                problems.append(
                    Problem(message, case.location, f"rename this one, or that at {first.location}")
                )
    problems += _function_problems(operator, root, "reference", operator.reference)
    problems += _function_problems(operator, root, "data", operator.data)
    if operator.tolerance or any(tensor.tolerance for tensor in operator.tensors):
        from opreg.checks.tolerance_rules import unused_tolerances

        problems += unused_tolerances(operator)
    return problems


def check_extras(operator: Operator, case: Case) -> None:
    """Raises UserError unless the `domain` under `with` of a backend's case has the documented form."""
    domains = case.extras.get("domain", {})
    inputs = [tensor.name for tensor in operator.inputs]
    what = f'the `domain` of the case "{case.name}", from the backend {operator.backend},'
    remedy = f'give each input its own ends: {{"domain": {{"{next(iter(inputs), "x")}": [low, high]}}}}'
    if not isinstance(domains, Mapping):
        raise UserError(f"{what} is not a map", remedy=remedy)
    for name, ends in domains.items():
        is_pair = isinstance(ends, list | tuple) and len(ends) == 2
        if not is_pair or not all(isinstance(end, Real) for end in ends):
            raise UserError(f"{what} gives {name} {ends!r}", remedy=remedy)


def _case_problems(operator: Operator, soc: Soc, declared: Declared) -> Iterator[Problem]:
    spec, location, skip = declared
    if skip:
        yield Problem("this case is skipped", location, skip, warning=True)
        return
    if EXTRAS in spec:
        yield Problem(f'a case has no key "{EXTRAS}"', location, suggest(EXTRAS, case_keys(operator)))
        return
    variants = [variant for variant in operator.variants if has_dtype(spec, variant)]
    if not variants:
        known = {variant.dtype.name for variant in operator.variants}
        yield Problem(
            f'no variant has the dtype "{spec["dtype"]}"', location, suggest(str(spec["dtype"]), known)
        )
        return
    counts = () if "ranks" in spec else operator.ranks
    cases: list[Case] = []
    errors: list[Problem] = []
    for each in [{**spec, "ranks": count} for count in counts] or [dict(spec)]:
        try:
            cases.append(resolve(operator, soc, each))
        except UserError as error:
            errors += error.problems
    if not cases:
        yield errors[0]._replace(location=location)
    elif not any(case.reaches(variant) for case in cases for variant in variants):
        conditions = dict.fromkeys(f"{v.profile.name}: {v.profile.when}" for v in variants)
        yield Problem(f'no profile takes the case "{cases[0].name}"', location, "\n".join(conditions))
    elif (size := min(cases[0].size(variant) for variant in variants)) > MAX_CASE_BYTES:
        remedy = f"its tensors take {size:,} bytes, and a case may take {MAX_CASE_BYTES:,}"
        yield Problem(f'the case "{cases[0].name}" is too large to run', location, remedy, warning=True)


def _missing(operator: Operator, root: Path, name: str, path: tuple[Any, ...], like: str) -> Problem | None:
    folder = root / operator.folder
    if (folder / name).is_file():
        return None
    near = [each.name for each in folder.glob(like)] + ["standard"] * (path[0] == "cases")
    remedy = (
        suggest(name, near)
        if nearest(name, near)
        else "create it; the path starts from the operator's folder"
    )
    return operator.document.problem(path, f"there is no file {operator.folder}/{name}", remedy)


def _function_problems(operator: Operator, root: Path, key: str, text: str | None) -> Iterator[Problem]:
    if text is None or (key == "reference" and text.startswith(("numpy.", "torch.")) and ":" not in text):
        return
    name, _, function = text.rpartition(":")
    if not name.endswith(".py") or not function.isidentifier():
        forms = "numpy.NAME, torch.NAME or " * (key == "reference")
        yield operator.document.problem(
            (key,), f'"{text}" names no function', f"write {forms}file.py:function"
        )
    elif missing := _missing(operator, root, name, (key,), "*.py"):
        yield missing
    else:
        file = f"{operator.folder}/{name}"
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse((root / file).read_bytes())
        except (SyntaxError, ValueError, OSError) as error:
            place = Location(file, getattr(error, "lineno", 1) or 1, max(1, getattr(error, "offset", 1) or 1))
            yield Problem(getattr(error, "msg", str(error)), place, "the file must be Python, saved as UTF-8")
            return
        defined = _defined_names(tree)
        if function not in defined and "*" not in defined:
            message = f'{file} defines no "{function}"'
            yield operator.document.problem((key,), message, suggest(function, defined))


def _defined_names(tree: ast.Module) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names
