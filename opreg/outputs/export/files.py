"""The files of an exported project, in either layout."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from opreg.errors import UnsupportedError
from opreg.hardware import Soc
from opreg.hardware.cann_names import cann_dtype, compute_unit
from opreg.model import Operator
from opreg.outputs.export.declarations import Declaration, print_declarations
from opreg.outputs.export.program import Part, Program
from opreg.outputs.export.sides import with_surroundings
from opreg.outputs.export.signature import ATTR_KINDS, combinations, example_call, literal, telling_tensors
from opreg.plan import Unit
from opreg.planning.render import Renderer
from opreg.values.shapes import leading_groups, solving_order

_TEMPLATES = Path(__file__).with_name("templates")

# Each file's template. A * stands for the operator's name.
_CALLERS = {
    "op_host/*_def.cpp": "def.cpp.j2",
    "op_host/*_infershape.cpp": "infershape.cpp.j2",
    "op_host/*_tiling.h": "tiling.h.j2",
    "op_host/*_tiling.cpp": "tiling.cpp.j2",
}
_SOURCES = {
    **_CALLERS,
    "op_kernel/*.cpp": "entry.cpp.j2",
    "op_kernel/*.h": "kernel.h.j2",
    "op_kernel/*_tiling_data.h": "tiling_data.h.j2",
    "op_kernel/*_tiling_key.h": "tiling_key.h.j2",
    "README.md": "README.md.j2",
}
LAYOUTS = {
    "msopgen": {
        "CMakeLists.txt": "msopgen/project.cmake.j2",
        "build.sh": "msopgen/build.sh.j2",
        "op_host/CMakeLists.txt": "msopgen/host.cmake.j2",
        "op_kernel/CMakeLists.txt": "msopgen/kernel.cmake.j2",
    },
    "ops-math": {
        "CMakeLists.txt": "ops-math/operator.cmake.j2",
        "tests/ut/op_host/test_*_infershape.cpp": "ops-math/test_infershape.cpp.j2",
        "tests/ut/op_host/test_*_tiling.cpp": "ops-math/test_tiling.cpp.j2",
    },
}


def project_files(
    program: Program, operator: Operator, soc: Soc, layout: str, library: str, renderer: Renderer
) -> dict[str, str]:
    """Their text, by path. `library` is the variable that names a checkout whose headers the kernel includes."""
    values = _values(program, operator, soc) | {"layout": layout, "library": library}
    if layout == "ops-math":
        values["example"] = example_call(operator, [part.variant for part in program.parts], soc)

    def render(template: str, **more: Any) -> str:
        unit = Unit(template, _TEMPLATES / template, values | more, template_dirs=(_TEMPLATES,))
        text = renderer.render(unit, {})
        return program.renamed(text) if template in _CALLERS.values() else text

    nothing = {"helpers": "", "checks": "", "variants": ""}
    program.add_callers(*(render(template, code=nothing) for template in _CALLERS.values()))
    code, stem = _code(program), program.naming.stem
    templates = _SOURCES | LAYOUTS[layout]
    files = {path.replace("*", stem): render(template, code=code) for path, template in templates.items()}
    for part in program.parts:
        own = with_surroundings(part.own, (program.device - program.host) & set(part.own))
        files[f"op_kernel/{part.variant.name}.h"] = render(
            "variant.h.j2",
            variant=part.variant,
            settings=_print([each for each in own if each.directive and not each.scope]),
            code=_print([each for each in own if each.scope or not each.directive]),
        )
    return files


def _values(program: Program, operator: Operator, soc: Soc) -> dict[str, Any]:
    parts = sorted(program.parts, key=lambda part: part.variant.order)
    rows = combinations([part.variant for part in program.parts])
    groups = [(row, [part for part in parts if part.variant.dtypes == row]) for row in rows]
    for _, group in groups:
        _require_same_macros(group)
    keys = dict.fromkeys(kernel.role for part in program.parts for kernel in part.kernels)
    required = [tensor for tensor in operator.inputs if not tensor.optional]
    return {
        "operator": operator,
        "soc": soc,
        "naming": program.naming,
        "ns": program.naming.library,
        "unit": compute_unit(soc),
        "parts": parts,
        "rows": rows,
        "groups": groups,
        "keys": {role: number for number, role in enumerate(keys)},
        "telling": telling_tensors(operator.tensors, rows),
        "telling_inputs": telling_tensors(required, rows),
        "sources": solving_order(operator),
        "leading": leading_groups(operator),
        "formula": [line for line in (operator.formula or "").splitlines() if line.strip()],
        "attr_kinds": ATTR_KINDS,
        "cann_dtype": cann_dtype,
        "literal": literal,
    }


def _require_same_macros(group: Sequence[Part]) -> None:
    """CANN compiles all the profiles of one choice of types as one source."""
    macros = [{str(each.code) for each in part.own if each.directive == "define"} for part in group]
    for part, own in zip(group, macros, strict=True):
        if differing := sorted(own ^ macros[0]):
            first, other = group[0].variant.profile.name, part.variant.profile.name
            raise UnsupportedError(f'the profiles "{first}" and "{other}" differ in the macro {differing[0]}')


def _code(program: Program) -> Mapping[str, str]:
    host, shared = program.host - program.device, program.host & program.device
    own = [each for part in program.parts for each in part.own]

    def among(declarations: Sequence[Declaration], chosen: set[Declaration]) -> str:
        return _print(with_surroundings(declarations, chosen & set(declarations)))

    macros = [each for each in own if each.directive]
    return {
        "helpers": among(program.common, host),
        "checks": among(program.checks, host),
        "variants": among(own, host),
        "shared": among([*macros, *program.common, *(each for each in own if not each.directive)], shared),
        "device": among(program.common, program.device - program.host),
    }


def _print(declarations: Sequence[Declaration]) -> str:
    """Each header is included once, and first unless a macro or a condition could bear on it."""
    first = next(
        (at for at, each in enumerate(declarations) if each.directive == "define"), len(declarations)
    )
    includes = {each.text: each for each in declarations[:first] if each.include and not each.frames}
    rest = [each for each in declarations if each.frames or each.text not in includes]
    return print_declarations([*includes.values(), *rest])
