"""The limits of one Matmul configuration. CANN's constant tiling checks none of those on L1."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from opreg.backend import nearest_fit
from opreg.document import KeyPath
from opreg.errors import suggest
from opreg.hardware import SOCS

from .config import Matmul, Share
from .entries import Triple

_MAX_MMAD = 4095
_L0_ROLES = {"L0A": "a", "L0B": "b", "L0C": "c"}


class Breach(NamedTuple):
    """`message` follows the Matmul's name."""

    path: KeyPath
    message: str
    remedy: str


def type_breach(matmul: Matmul, *, scaled: bool) -> tuple[str, str] | None:
    """What is wrong with its types, and the remedy. With `scaled`, the kernel can set a scale for int8."""
    a, b, c, bias = (matmul.types[role].name for role in ("a", "b", "c", "bias"))
    known = matmul.soc.architecture.cube_types
    if a not in known or a != b:
        return f"cannot multiply {a} by {b}", f"a and b share one of these types: {', '.join(known)}"
    cube = known[a]
    results = cube.results + cube.scaled_results if scaled else cube.results
    if c not in results:
        return f"cannot store a product of {a} as {c}", f"give c one of these types: {', '.join(results)}"
    if matmul.entry.bias and bias not in cube.biases:
        remedy = f"give the bias one of these types: {', '.join(cube.biases)}"
        return f"cannot add a bias of {bias} to a product of {a} on {matmul.soc.name}", remedy
    return None


def breaches(matmul: Matmul) -> Iterator[Breach]:
    """Every rule that it breaks. L1 is judged only once the base block is legal, as it follows from that."""
    yield from _settings(matmul)
    base = [*_shapes(matmul), *_l0(matmul)]
    yield from base
    yield from _steps(matmul, "a", "m", matmul.a1)
    yield from _steps(matmul, "b", "n", matmul.b1)
    if not base:
        yield from _l1(matmul)


def _settings(matmul: Matmul) -> Iterator[Breach]:
    for pattern in matmul.entry.soc:
        if not any(soc.matches(pattern) for soc in SOCS.values()):
            yield Breach(
                (*matmul.entry.path, "soc", pattern),
                f'names the unknown SoC "{pattern}"',
                suggest(pattern, SOCS),
            )
    if matmul.shared and matmul.object != "Matmul":
        remedy = "ibshare serves two vector cores from one cube core: use `object: Matmul`, or another mode"
        yield Breach(matmul.place("object"), "cannot share an operand as a MatmulImpl", remedy)
    if "shared" in matmul.entry.places and not matmul.entry.may_share:
        yield Breach(matmul.place("shared"), f"shares nothing in mode {matmul.mode}", "add `mode: ibshare`")


def _shapes(matmul: Matmul) -> Iterator[Breach]:
    base, typical, bounds = matmul.base, matmul.typical, matmul.single_core
    if over := _excess(typical, bounds):
        remedy = f"{over}\n`single_core` bounds every SetSingleShape: raise it, or lower `typical`"
        yield Breach(matmul.place("typical"), f"has a typical shape above its bounds {bounds}", remedy)
    odd = [
        f"{axis}: {size} is not a multiple of {unit}"
        for axis, size, unit in zip("MNK", base, matmul.alignment, strict=True)
        if size % unit
    ]
    if odd:
        yield Breach(
            matmul.place("base"), "has a base that the cube cannot take", _lines(*odd, _working(matmul))
        )
    if any(
        size > max(limit, usual)
        for size, limit, usual in zip(base, matmul.largest_base, typical, strict=True)
    ):
        what = "typical shape" if matmul.entry.typical else "bounds"
        remedy = _lines(f"{_excess(base, typical)}, so every block would be a tail", _working(matmul))
        yield Breach(matmul.place("base"), f"has a base {base} above its {what} {typical}", remedy)
    if max(base) > _MAX_MMAD:
        remedy = _lines(f"one Mmad takes {_MAX_MMAD:,} at most on each axis", _working(matmul))
        yield Breach(matmul.place("base"), f"has a base {base} too long for the cube", remedy)


def _l0(matmul: Matmul) -> Iterator[Breach]:
    budget = matmul.base_budget
    for memory, total in budget.overflows().items():
        place, single = matmul.place("base"), ""
        role = _L0_ROLES.get(memory)
        if role and matmul.block_bytes(role) <= budget.capacities[memory]:
            place, single = matmul.place(f"db_l0{role}", "base"), f"`db_l0{role}: 1` fits"
        yield Breach(
            place, f"does not fit {memory} on {matmul.soc.name}", _lines(total, single, _working(matmul))
        )


def _steps(matmul: Matmul, role: str, axis: str, share: Share) -> Iterator[Breach]:
    depth, step, step_k = f"depth_{role}1", f"step_{axis}", f"step_k{role}"
    group, blocks_k = share.step * share.step_k, matmul.blocks.k
    if share.depth not in (group, 2 * group):
        remedy = f"{share.step} ({step}) x {share.step_k} ({step_k}) = {group}"
        remedy += f", so {depth} is {group} or {2 * group}"
        yield Breach(
            matmul.place(depth), f"has a {depth} of {share.depth}, which holds no whole load", remedy
        )
    covers = f"K takes {_count(blocks_k, 'block')} of {matmul.base.k}, and {step_k} is {share.step_k}"
    most = 2 if (matmul.mode, role) == ("specialmdl", "b") else 1
    if matmul.mode in ("mdl", "specialmdl") and share.step > most and share.step_k < blocks_k:
        message = f"has a {step} of {share.step}, which in {matmul.mode} needs all of {role}'s K in L1"
        yield Breach(
            matmul.place(step), message, f"{covers}\nwrite `{step}: {most}`, or `{step_k}: {blocks_k}`"
        )
    whole = getattr(matmul.blocks, axis)
    if matmul.shared == role and (share.step < whole or share.step_k < blocks_k):
        remedy = f"write `{step}: {whole}` and `{step_k}: {blocks_k}`, or leave them and {depth} out"
        yield Breach(
            matmul.place(step, step_k, depth), f"shares {role}, so all of {role} must stay in L1", remedy
        )


def _l1(matmul: Matmul) -> Iterator[Breach]:
    if not matmul.k_loops_nest:
        loops = matmul.k_loops
        remedy = (
            f"K's {matmul.blocks.k} blocks take {loops[0]} loads of a (step_ka {matmul.a1.step_k})"
            f" and {loops[1]} of b (step_kb {matmul.b1.step_k})\n"
            f"in {matmul.mode} one count must divide the other, as it does with equal steps"
        )
        yield Breach(
            matmul.place("step_kb", "step_ka", "depth_b1", "depth_a1"), "has K steps that do not nest", remedy
        )
    budget = matmul.l1_budget
    if budget.fits:
        return
    spare = budget.capacities["L1"] - budget.used["L1"]
    advice = []
    for role, share in (("a", matmul.a1), ("b", matmul.b1)):
        if (most := share.depth + spare // matmul.block_bytes(role)) > 0:
            advice.append(f"the largest depth_{role}1 that fits is {most}")
    if matmul.shared:
        advice = [f"ibshare keeps all of {matmul.shared} in L1: lower `single_core`"]
    total = budget.overflows()["L1"]
    place = matmul.place("depth_a1", "depth_b1", "step_ka", "step_kb", "step_m", "step_n", "single_core")
    remedy = _lines(total, *advice or ["leave the depths and steps out, and they are chosen to fit"])
    yield Breach(place, f"does not fit L1 on {matmul.soc.name}", remedy)


def _working(matmul: Matmul) -> str:
    """The legal base nearest to the user's: aligned, within the typical shape, and fitting L0."""
    units = matmul.alignment
    axes = zip(matmul.base, matmul.largest_base, units, strict=True)
    wanted = [min(size, largest, _MAX_MMAD // unit * unit) for size, largest, unit in axes]
    near = nearest_fit(wanted, units, lambda sizes: replace(matmul, base=Triple(*sizes)).base_budget.fits)
    return f"`base: {Triple(*near)}` works" if near else ""


def _excess(sizes: Triple, limits: Triple) -> str:
    pairs = zip("MNK", sizes, limits, strict=True)
    return ", ".join(f"{axis}: {size} > {limit}" for axis, size, limit in pairs if size > limit)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
