"""`kind: matmul` and `kind: grouped_matmul`: the whole kernel, around the one Matmul of each profile."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from opreg.backend import changed_tensors, foreign_names, signature
from opreg.document import Document, KeyPath
from opreg.errors import Problem
from opreg.hardware import Soc, archs_with, sums_type
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Flags, Unit

from ..launch_stub import cores_may_meet
from ..schedule import block_problems, hint_problems, schedule_of
from .config import Matmul, matmuls, round_up
from .dispatch import limits
from .entries import GROUPED, Triple, keys_of, read_matmuls
from .header import PRODUCT_INCLUDES, TEMPLATES, with_matmuls

if TYPE_CHECKING:
    from opreg.backend import Formula

# A Matmul that gives none of these has only bounds, within which each call gets a block of its own.
_BLOCK_KEYS = ("typical", "base", "depth_a1", "depth_b1", "step_m", "step_n", "step_ka", "step_kb")
# Results so small that K is split, and one so large that every core takes several whole blocks.
_CHOSEN_SHAPES = ((3, 40, 4099), (35, 21, 2500), (1409, 2050, 3))
_TILING_FIELDS = {
    "m": "rows of C",
    "n": "columns of C",
    "k": "terms in each sum",
    "pitchA": "elements from one row of A to the next",
    "pitchB": "the same for B",
    "resultRows": "rows of all the matrices of C",
    "blockM": "rows of a block",
    "blockN": "columns of a block",
    "blockK": "terms in one part of K",
    "parts": "parts into which K is cut",
    "cores": "cube cores",
}
_SIGNATURE_KEYS = ("transpose_a", "transpose_b", "bias")
_DEFAULT_PROFILES = {"default": {"matmuls": {"mm": {"single_core": [128, 256, 65_535]}}}}


def defaults(document: Document) -> Defaults:
    stated = {key: document.data[key] for key in _SIGNATURE_KEYS if key in document.data}
    keys = read_matmuls(document.data.get("profiles", _DEFAULT_PROFILES), stated)
    flags = {key: getattr(first, key) for first in keys.entries[:1] for key in _SIGNATURE_KEYS}
    common = signature(document, **flags, grouped=document.data["kind"] == "grouped_matmul")
    if "formula" in document.data:
        from opreg.backend import with_epilogue

        common = with_epilogue(common, document.data["formula"], document)
    return replace(
        common,
        keys={**common.keys, "profiles": _DEFAULT_PROFILES},
        archs=archs_with(lambda each: each.cube_types),
        parsed=keys._replace(implied=common.keys, formula=cast("Formula | None", common.parsed)),
    )


def structure_problems(operator: Operator) -> Iterator[Problem]:
    """What the generated kernel asks of the file."""
    document, keys = operator.document, keys_of(operator)
    for profile in operator.profiles:
        path: KeyPath = ("profiles", profile.name)
        if (count := len(keys.profiles.get(profile.name, ()))) != 1:
            message = f'profile "{profile.name}" has {count} Matmuls, and `kind: {operator.kind}` runs one'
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
                remedy = f"`kind: {operator.kind}` takes row-major tensors; NZ needs a hand-written kernel"
                yield document.problem((*path, "formats", role), f"{role} cannot be {name}", remedy)
    if operator.kind == GROUPED:
        yield from _group_problems(operator)
    if operator.formula is None:
        yield from foreign_names(document, keys.implied, {"bias": "add `bias: true`"})
        yield from changed_tensors(document, keys.implied, optional=["bias"], transposable=("a", "b"))


def schedule_problems(operator: Operator, soc: Soc) -> Iterator[Problem]:
    """The keys of a schedule that the kernel cannot follow."""
    yield from hint_problems(operator, ("a", "b"))
    for profile in operator.profiles:
        for entry in keys_of(operator).profiles.get(profile.name, ()):
            yield from block_problems(operator, profile, entry.on(soc).single_core)
            for key in ("block", "split_k") if entry.may_share else ():
                if key in profile.options:
                    path = ("profiles", profile.name, key)
                    yield operator.document.problem(
                        path, f"mode ibshare takes no {key}", "use another `mode`"
                    )


def _group_problems(operator: Operator) -> Iterator[Problem]:
    document = operator.document
    for entry in keys_of(operator).entries:
        if entry.transpose_a:
            remedy = "remove it: the groups are rows of a[m, k]"
            yield document.problem(entry.places["transpose_a"], f"{GROUPED} cannot transpose a", remedy)
        if entry.may_share:
            yield document.problem(entry.path, f"{GROUPED} has no mode ibshare", "use another `mode`")
    if any(variant.dtypes["group_list"].name != "int64" for variant in operator.variants):
        own = ("inputs", "group_list", "dtype")
        path = own if own in document.places else ("dtypes",)
        yield document.problem(path, f"{GROUPED} sets the type of group_list", "remove its type: it is int64")


def chooses_block(matmul: Matmul) -> bool:
    """Whether the host picks the block for each call."""
    return not matmul.shared and not any(key in matmul.entry.places for key in _BLOCK_KEYS)


def block_shape(matmul: Matmul) -> Triple:
    """The largest block, which the kernel passes as constants. A fixed one is `typical`, in whole base blocks."""
    wanted = matmul.base if chooses_block(matmul) else matmul.typical
    m, n = (min(round_up(wanted[i], matmul.base[i]), matmul.single_core[i]) for i in (0, 1))
    return Triple(m, n, matmul.typical.k)


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    (matmul,) = matmuls(operator, variant, context.soc)
    block, chooses, grouped = block_shape(matmul), chooses_block(matmul), operator.kind == GROUPED
    schedule = schedule_of(variant.profile)
    if schedule.block:
        block, chooses = block._replace(m=schedule.block[0], n=schedule.block[1]), False
    workspace = context.soc.architecture.system_workspace if matmul.shared else 0
    a, c = matmul.types["a"], matmul.types["c"]
    sums = sums_type(a)
    splits = (schedule.split_k > 1 if schedule.split_k else chooses) and cores_may_meet(context)
    values = {
        "matmul": matmul,
        "block": block,
        "chooses": chooses,
        "splits": splits,
        "schedule": schedule,
        "epilogue": False,
        "grouped": grouped,
        "sums": sums,
        "workspace": workspace,
    }
    tiling = [
        {"name": name, "type": "int64_t", "meaning": meaning} for name, meaning in _TILING_FIELDS.items()
    ]
    if not matmul.static:
        meaning = "the Matmul's tiling, read at run time"
        tiling.append({"name": "cubeTiling", "type": "TCubeTiling", "meaning": meaning})
    start = "Init" if matmul.object == "MatmulImpl" else "REGIST_MATMUL_OBJ"
    inputs = ["SetTensorA", "SetTensorB", *["SetBias"] * matmul.entry.bias]
    facts = {
        "calls": [start, "SetOrgShape", "SetSingleShape", *inputs, "IterateAll", "End"],
        "kernel": f"{variant.name}_kernel",
        "cores": schedule.cores_of(context.soc.cube_cores),
        "tiling_fields": tiling,
        "workspace_bytes": "4 * m * n for each part, where K is split" if splits else workspace,
        "casts": f"products of {a.name} are summed in {sums.name}"
        + f", and rounded once to {c.name}" * (c != sums),
        "tile": [min(block.m, 2 * matmul.base.m), min(block.n, 2 * matmul.base.n), matmul.base.k],
        "block": list(block),
        "block_choice": "for each call, up to `block`" if chooses else "fixed",
        "shapes": [list(shape) for shape in _CHOSEN_SHAPES if chooses or splits],
        "limits": [limit.text for limit in limits(operator, [matmul])],
    }
    cores = ("cube", "vector") if matmul.shared or splits or grouped else ("cube",)
    flags = Flags(includes=PRODUCT_INCLUDES, cores=cores)
    kernel = Unit(f"{variant.name}.asc", TEMPLATES / "matmul.asc.j2", values, "device", flags, facts)
    if operator.formula is not None:
        from .epilogue import add_epilogue

        kernel = add_epilogue(kernel, operator, variant, context)
    tiler = Unit(f"{variant.name}_tiling.cpp", TEMPLATES / "tiling.cpp.j2", values, "host")
    return with_matmuls([kernel] if matmul.static else [kernel, tiler], operator, variant, context)
