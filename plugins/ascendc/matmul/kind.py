"""`kind: matmul`: the whole kernel, around the one Matmul of each profile."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from opreg.backend import changed_tensors, foreign_names, signature
from opreg.document import Document, KeyPath
from opreg.errors import Problem
from opreg.hardware import archs_with
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Flags, Unit

from .config import Matmul, matmuls, round_up
from .dispatch import limits
from .entries import Triple, keys_of, read_matmuls
from .header import TEMPLATES, with_matmuls

_SIGNATURE_KEYS = ("transpose_a", "transpose_b", "bias")
_DEFAULT_PROFILES = {"default": {"matmuls": {"mm": {"single_core": [128, 256, 65_535]}}}}


def defaults(document: Document) -> Defaults:
    stated = {key: document.data[key] for key in _SIGNATURE_KEYS if key in document.data}
    keys = read_matmuls(document.data.get("profiles", _DEFAULT_PROFILES), stated)
    flags = {key: getattr(first, key) for first in keys.entries[:1] for key in _SIGNATURE_KEYS}
    common = signature(document, **flags)
    return replace(
        common,
        keys={**common.keys, "profiles": _DEFAULT_PROFILES},
        archs=archs_with(lambda each: each.cube_types),
        parsed=keys._replace(implied=common.keys),
    )


def structure_problems(operator: Operator) -> Iterator[Problem]:
    """What the generated kernel asks of the file."""
    document, keys = operator.document, keys_of(operator)
    for profile in operator.profiles:
        path: KeyPath = ("profiles", profile.name)
        if (count := len(keys.profiles.get(profile.name, ()))) != 1:
            message = f'profile "{profile.name}" has {count} Matmuls, and `kind: matmul` runs one'
            yield document.problem(
                (*path, "matmuls"), message, "write `matmuls: {mm: {single_core: [M, N, K]}}`"
            )
    entries = keys.entries
    for entry in entries:
        path = entry.path
        for key in _SIGNATURE_KEYS:
            if key in document.data:
                if getattr(entry, key) != document.data[key]:
                    remedy = f"remove it here, as the one at {document.locate(key)} holds for every profile"
                    yield document.problem((*path, key), f'"{key}" differs from the file\'s own', remedy)
            elif getattr(entry, key) != (first := getattr(entries[0], key)):
                message = f'"{key}" differs between profiles "{entries[0].path[1]}" and "{path[1]}"'
                remedy = f"it sets the operator's arguments, so write `{key}: {str(first).lower()}` here too"
                yield document.problem((*path, key), message, remedy)
        for key, instead in (("types", "write them under `dtypes`"), ("single_shape", "remove it")):
            if key in entry.places:
                yield document.problem((*path, key), f'"{key}" is for hand-written kernels', instead)
        for role, name in entry.formats.items():
            if name.upper() != "ND":
                remedy = "`kind: matmul` takes row-major tensors; NZ needs a hand-written kernel"
                yield document.problem((*path, "formats", role), f"{role} cannot be {name}", remedy)
    if operator.formula is not None:
        remedy = "keep either `kind` or `formula`; `backend: tilelang` takes a formula as the epilogue"
        yield Problem("matmul takes no formula in this backend", document.locate("formula", key=True), remedy)
    yield from foreign_names(document, keys.implied, {"bias": "add `bias: true`"})
    yield from changed_tensors(document, keys.implied, optional=["bias"], transposable=("a", "b"))


def block_shape(matmul: Matmul) -> Triple:
    """The shape that the kernel passes as constants: the typical one, with M and N in whole base blocks."""
    m, n = (min(round_up(matmul.typical[i], matmul.base[i]), matmul.single_core[i]) for i in (0, 1))
    return Triple(m, n, matmul.typical.k)


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    (matmul,) = matmuls(operator, variant, context.soc)
    block = block_shape(matmul)
    workspace = context.soc.architecture.system_workspace if matmul.shared else 0
    values = {
        "matmul": matmul,
        "block": block,
        "workspace": workspace,
        "bias": next((t for t in operator.inputs if t.name == "bias"), None),
    }
    fields = [("m", "rows of C"), ("n", "columns of C"), ("k", "terms in each sum")]
    tiling = [{"name": name, "type": "int32_t", "meaning": meaning} for name, meaning in fields]
    if not matmul.static:
        tiling.append(
            {"name": "tiling", "type": "TCubeTiling", "meaning": "the Matmul's tiling, read at run time"}
        )
    start = "Init" if matmul.object == "MatmulImpl" else "REGIST_MATMUL_OBJ"
    inputs = ["SetTensorA", "SetTensorB", *["SetBias"] * matmul.entry.bias]
    a, c = matmul.types["a"], matmul.types["c"]
    sums = context.soc.architecture.cube_types[a.name].sums
    facts = {
        "calls": [start, "SetOrgShape", "SetSingleShape", *inputs, "IterateAll", "End"],
        "cores": context.soc.cube_cores,
        "tiling_fields": tiling,
        "workspace_bytes": workspace,
        "casts": f"products of {a.name} are summed in {sums}"
        + f", and rounded once to {c.name}" * (c.name != sums),
        "tile": [min(block.m, 2 * matmul.base.m), min(block.n, 2 * matmul.base.n), matmul.base.k],
        "block": list(block),
        "limits": [limit.text for limit in limits(operator, [matmul])],
    }
    flags = Flags(cores=("cube", "vector") if matmul.shared else ("cube",))
    kernel = Unit(f"{variant.name}.asc", TEMPLATES / "matmul.asc.j2", values, "device", flags, facts)
    tiler = Unit(f"{variant.name}_tiling.cpp", TEMPLATES / "tiling.cpp.j2", values, "host")
    return with_matmuls([kernel] if matmul.static else [kernel, tiler], operator, variant, context)
