"""`scons design`: an operator's design document, from the same plan that is compiled."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from opreg.model import Attr, Operator
from opreg.outputs.design.quotation import quote_calls
from opreg.plan import Plan, Unit
from opreg.planning.abi.names import cpp_name
from opreg.planning.project import Project

TEMPLATES = Path(__file__).with_name("templates")

_ATEN_TYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "c10::string_view",
    "ints": "at::IntArrayRef",
    "floats": "at::ArrayRef<double>",
}


def documents(project: Project, plan: Plan) -> list[Unit]:
    """The backend's own documents, or else the common one."""
    own = project.plugins.backend(plan.operator.backend).design(plan.operator)
    return own or [Unit(f"{plan.operator.name}.md", TEMPLATES / "design.md.j2")]


def render_document(project: Project, plan: Plan, unit: Unit) -> str:
    common = {
        "operator": plan.operator,
        "plan": _with_call_sequences(project, plan),
        "soc": plan.soc,
        "toolchain": project.toolchain,
        "signature": aten_signature(plan.operator),
        "perf": _perf_rows(project.root, plan),
        "table": table,
        "cell": cell,
    }
    return project.renderer.render(replace(unit, template_dirs=(*unit.template_dirs, TEMPLATES)), common)


def _with_call_sequences(project: Project, plan: Plan) -> Plan:
    """Gives a `call_sequence` to each variant that only names its `calls`, if its C++ makes them."""
    backend, context = (
        project.plugins.backend(plan.operator.backend),
        project.context(plan.operator, plan.soc),
    )
    facts = dict(plan.facts)
    for variant in plan.variants:
        own = facts[variant.name]
        if "calls" not in own or "call_sequence" in own:
            continue
        for unit in backend.units(plan.operator, variant, context):
            if unit.language and "calls" in unit.facts:
                folders = [project.root / folder for folder in unit.flags.includes]
                text = plan.files[f"{context.folder}/{unit.name}"]
                if parts := quote_calls(text, folders, own["calls"], own.get("kernel")):
                    facts[variant.name] = {**own, "call_sequence": {"language": "cpp", "parts": parts}}
    return replace(plan, facts=facts)


def aten_signature(operator: Operator) -> str:
    """The declaration that a hand-written PyTorch binding would have."""
    parameters = []
    for tensor in operator.inputs:
        if tensor.is_list:
            kind = "c10::optional<at::TensorList>" if tensor.optional else "at::TensorList"
            parameters.append(f"{kind} {cpp_name(tensor.name)}")
            continue
        kind = "const c10::optional<at::Tensor>" if tensor.optional else "const at::Tensor"
        parameters.append(
            f"{'at::Tensor' if tensor.name in operator.in_place else kind} &{cpp_name(tensor.name)}"
        )
    # C++ allows defaults only at the end.
    required = max((i for i, attr in enumerate(operator.attrs) if attr.default is None), default=-1)
    for index, attr in enumerate(operator.attrs):
        parameters.append(
            f"{_ATEN_TYPES[attr.type]} {cpp_name(attr.name)}{_default(attr) * (index > required)}"
        )
    results = ", ".join(
        "std::vector<at::Tensor>" if each.is_list else "at::Tensor" for each in operator.outputs
    )
    result = results if len(operator.outputs) == 1 else f"std::tuple<{results}>"
    return f"{result} {operator.name}({', '.join(parameters)});"


def _default(attr: Attr) -> str:
    text = json.dumps(attr.default)
    return f" = {{{text[1:-1]}}}" if attr.type in ("ints", "floats") else f" = {text}"


def cell(value: Any) -> str:
    """Any value, as text that stays in its place in Markdown."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} = {cell(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    text = f"{value:,}" if type(value) is int else "" if value is None else " ".join(str(value).split())
    return "".join(f"\\{each}" if each in "\\|<*`" else each for each in text)


def table(rows: Iterable[Mapping[str, Any]]) -> str:
    """A Markdown table with a column for every key."""
    rows = list(rows)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines = [[key.replace("_", " ").capitalize() for key in columns], ["---"] * len(columns)]
    lines += [[cell(row.get(key)) for key in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _perf_rows(root: Path, plan: Plan) -> list[dict[str, Any]]:
    """The last perf run of each variant, unless a generated source has changed since."""
    sources = [root / path for path in plan.files if path != plan.manifest]
    changed = max((file.stat().st_mtime_ns for file in sources if file.exists()), default=0)
    rows = []
    for variant in plan.variants:
        file = root / plan.result_path(variant.name, "perf")
        if file.exists() and file.stat().st_mtime_ns >= changed:
            rows += [row for row in json.loads(file.read_bytes()) if row["status"] == "passed"]
    return rows
