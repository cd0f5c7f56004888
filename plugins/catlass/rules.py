"""Refuses before compiling what CATLASS would answer with pages of template errors, or with wrong numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from opreg.errors import Problem, UnsupportedError, UserError
from opreg.hookspecs import Context
from opreg.model import Operator

from .assembly import Assembly, assemble
from .budget import epilogue_budget, nearest_epilogue_tile, nearest_tiles, steps, tile_budget
from .profiles import EPILOGUE_DEFAULTS


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    for variant in operator.variants:
        if not variant.allows(context.soc):
            continue
        try:
            assembly = assemble(operator, variant, context.soc)
        except UnsupportedError:
            continue
        except UserError as error:
            yield from error.problems
            continue
        yield from _keys(assembly, context.root)
        if wrong_types := list(_dtypes(assembly)):
            yield from wrong_types
            continue
        yield from _tiles(assembly)
        yield from _epilogue(assembly)
        yield from _parameters(assembly)


def _problem(assembly: Assembly, key: str, message: str, remedy: str, *, warning: bool = False) -> Problem:
    name = assembly.variant.profile.name
    return assembly.operator.document.problem(
        ("profiles", name, key), f'profile "{name}" {message}', remedy, warning=warning
    )


def _keys(assembly: Assembly, root: Path) -> Iterator[Problem]:
    policy, profile = assembly.policy, assembly.profile
    for key in sorted(profile.parameters.keys() - policy.parameters.keys()):
        if policy.fixed.get(key) != profile.parameters[key]:
            remedy = (
                f"its parameters are {', '.join(policy.parameters)}" if policy.parameters else "remove it"
            )
            yield _problem(assembly, key, f"sets {key}, which {policy.name} does not take", remedy)
    kernel = assembly.kernel
    has_epilogue = bool(kernel.epilogue or kernel.epilogue_arguments)
    untaken = sorted(profile.options.keys() - kernel.options.keys())
    for key in profile.epilogue_keys:
        if not has_epilogue:
            yield _problem(assembly, key, f"sets {key}, but {kernel.name} has no epilogue", "remove it")
        elif not kernel.epilogue or (key == "workspace_stages" and not kernel.staged):
            untaken.append(key)
    for key in untaken:
        yield _problem(assembly, key, f"sets {key}, which {kernel.name} does not take", "remove it")
    if "scheduler" in assembly.own and not kernel.schedulers:
        yield _problem(assembly, "components", f"names a scheduler, but {kernel.name} has none", "remove it")
    if "epilogue" in assembly.own and not has_epilogue and "kernel" not in assembly.own:
        message = f"names an epilogue, which {assembly.kernel.name} would never run"
        yield _problem(assembly, "components", message, "name a kernel of your own that runs it")
    for slot, component in assembly.own.items():
        file = f"{assembly.operator.folder}/{component.header}"
        if not (root / file).is_file():
            path = ("profiles", assembly.variant.profile.name, "components", slot)
            yield assembly.operator.document.problem(
                path, f"{file} does not exist", f"define {component.name} there"
            )


def _legal_dtypes(assembly: Assembly) -> Sequence[Mapping[str, str]]:
    if assembly.epilogue:
        return [
            {"a": "int8", "b": "int8", "scale": scale, "per_token_scale": scale, "d": d}
            for scale, d in assembly.epilogue.dtypes
        ]
    cube_types = assembly.soc.architecture.cube_types
    return assembly.kernel.dtypes or [
        {"a": a, "b": a, "c": c} for a, cube in cube_types.items() for c in cube.usual_results
    ]


def _dtypes(assembly: Assembly) -> Iterator[Problem]:
    given = tuple(dtype.name for dtype in assembly.variant.dtypes.values())
    choices = [{**each, "group_list": "int64"} for each in _legal_dtypes(assembly)]
    legal = dict.fromkeys(tuple(each[role] for role in assembly.tensors) for each in choices)
    if given not in legal:
        names = ", ".join(assembly.variant.dtypes)
        listed = "\n".join(f"  {', '.join(each)}" for each in legal)
        message = f"{assembly.kernel.name} does not take {', '.join(given)}"
        yield assembly.operator.document.problem(
            ("dtypes",), message, f"the types of {names} can be:\n{listed}"
        )


def _tiles(assembly: Assembly) -> Iterator[Problem]:
    l1, l0, soc = assembly.l1, assembly.l0, assembly.soc
    dtype = assembly.variant.dtype.name
    faults = []
    if l1[:2] != l0[:2]:
        faults.append(
            (
                "l0_tile",
                "has tiles that differ in M or N",
                f"L1's is {l1.m} x {l1.n}, and L0's is {l0.m} x {l0.n}",
            )
        )
    if l0.k > l1.k:
        faults.append(("l0_tile", "has an L0 tile that is longer in K than its L1 tile", f"{l0.k} > {l1.k}"))
    for key, tile in (("l1_tile", l1), ("l0_tile", l0)):
        for axis, size, step in zip("MNK", tile, assembly.multiples, strict=True):
            if size % step and (key == "l1_tile" or size != getattr(l1, axis.lower())):
                faults.append(
                    (key, f"is not aligned in {dtype}", f"{size} ({axis}) is not a multiple of {step}")
                )
    for memory, total in tile_budget(assembly).overflows().items():
        key = "l0_tile" if memory.startswith("L0") else "l1_tile"
        faults.append((key, f"does not fit {memory} on {soc.name} in {dtype}", total))
    if not faults and assembly.longest_k == 0:
        faults.append(
            (
                "l1_tile",
                "leaves no room in L1 for A",
                f"{l1.m} rows of A and two tiles of B exceed it for any k",
            )
        )
    if faults:
        near = nearest_tiles(assembly)
        way_out = (
            f"the nearest tile that fits is l1_tile: {near.l1}, l0_tile: {near.l0}"
            if near
            else "use fewer stages"
        )
        yield from (
            _problem(assembly, key, message, f"{detail}\n{way_out}") for key, message, detail in faults
        )
    elif any(size % step for tile in (l1, l0) for size, step in zip(tile, steps(assembly), strict=True)):
        remedy = "CATLASS compiles it, but its buffers can overlap; use multiples of {}, {} and {}".format(
            *steps(assembly)
        )
        yield _problem(
            assembly, "l1_tile", f"has tiles that are not whole fractals in {dtype}", remedy, warning=True
        )


def _epilogue(assembly: Assembly) -> Iterator[Problem]:
    if not assembly.epilogue:
        return
    rows, columns = assembly.profile.epilogue_tile
    # Brcb spreads eight scales at a time, a row of D is whole blocks, and a repeat's stride is 8 bits of blocks.
    if rows % 8 or columns % 16 or columns > 2032:
        remedy = f"rows must be a multiple of 8, and columns one of 16 up to 2032; it is {rows} x {columns}"
        yield _problem(assembly, "epilogue_tile", "has an epilogue tile that is not aligned", remedy)
    elif total := epilogue_budget(assembly).overflows().get("UB"):
        near = nearest_epilogue_tile(assembly) or EPILOGUE_DEFAULTS["epilogue_tile"]
        remedy = f"{total}\nthe nearest tile that fits is epilogue_tile: {near}"
        yield _problem(assembly, "epilogue_tile", f"does not fit UB on {assembly.soc.name}", remedy)


def _parameters(assembly: Assembly) -> Iterator[Problem]:
    for rule in assembly.broken_conditions:
        yield _problem(assembly, rule["key"], f"breaks a rule: {rule['message']}", rule["remedy"])
    if assembly.values.get("unit_flag") and assembly.variant.dtype.name == "int8":
        remedy = "CATLASS compiles it, but says that the flag must be off for int8"
        yield _problem(assembly, "unit_flag", "sets the unit flag with int8", remedy, warning=True)
