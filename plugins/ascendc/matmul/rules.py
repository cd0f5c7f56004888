"""The limits of one Matmul configuration. CANN's constant tiling checks none of those on L1."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from opreg.document import KeyPath
from opreg.errors import suggest
from opreg.hardware import SOCS

from .config import ACCUMULATOR_BYTES, Matmul, Share, Triple, default_base

_MAX_MMAD = 4095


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
    if matmul.flag("bias") and bias not in cube.biases:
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
    for pattern in matmul.keys.get("soc", {}):
        if not any(soc.matches(pattern) for soc in SOCS.values()):
            yield Breach(
                (*matmul.path, "soc", pattern), f'names the unknown SoC "{pattern}"', suggest(pattern, SOCS)
            )
    if matmul.shared and matmul.object != "Matmul":
        remedy = "ibshare serves two vector cores from one cube core: use `object: Matmul`, or another mode"
        yield Breach(matmul.place("object"), "cannot share an operand as a MatmulImpl", remedy)
    modes = [each.get("mode") for each in (matmul.keys, *matmul.keys.get("soc", {}).values())]
    if "shared" in matmul.keys and "ibshare" not in modes:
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
        what = "typical shape" if "typical" in matmul.keys else "bounds"
        remedy = _lines(f"{_excess(base, typical)}, so every block would be a tail", _working(matmul))
        yield Breach(matmul.place("base"), f"has a base {base} above its {what} {typical}", remedy)
    if max(base) > _MAX_MMAD:
        remedy = _lines(f"one Mmad takes {_MAX_MMAD:,} at most on each axis", _working(matmul))
        yield Breach(matmul.place("base"), f"has a base {base} too long for the cube", remedy)


def _l0(matmul: Matmul) -> Iterator[Breach]:
    base, soc = matmul.base, matmul.soc
    for role, axes in (("a", "MK"), ("b", "NK"), ("c", "MN")):
        buffers, room = matmul.l0_buffers(role), matmul.l0_bytes(role)
        if (needed := matmul.block_bytes(role) * buffers) <= room:
            continue
        sizes = (base.m, base.n) if role == "c" else matmul.block(role)
        size = ACCUMULATOR_BYTES if role == "c" else matmul.types[role].size
        memory = f"L0{role.upper()}"
        total = (
            f"{sizes[0]} ({axes[0]}) x {sizes[1]} ({axes[1]}) x {_count(size, 'byte')}"
            f" x {_count(buffers, 'buffer')} = {needed:,} bytes; {memory} holds {room:,}"
        )
        single = f"`db_l0{role}: 1` fits" if needed // buffers <= room else ""
        place = matmul.place(*[f"db_l0{role}"] * bool(single), "base")
        yield Breach(place, f"does not fit {memory} on {soc.name}", _lines(total, single, _working(matmul)))
    if (needed := _bias_table_bytes(matmul)) > soc.bias_bytes:
        total = f"{base.n} (N) x {ACCUMULATOR_BYTES} bytes = {needed:,} bytes; it holds {soc.bias_bytes:,}"
        yield Breach(
            matmul.place("base"),
            f"does not fit the bias table on {soc.name}",
            _lines(total, _working(matmul)),
        )


def _bias_table_bytes(matmul: Matmul) -> int:
    """A bias is widened to the accumulator's type on its way into the table."""
    return matmul.base.n * ACCUMULATOR_BYTES * matmul.flag("bias")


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
    room = matmul.soc.l1_bytes
    if matmul.l1_bytes <= room:
        return
    depths = {"a": matmul.a1.depth, "b": matmul.b1.depth}
    terms = [f"{depth} (depth_{role}1) x {matmul.block_bytes(role):,}" for role, depth in depths.items()]
    terms += [f"{matmul.bias_bytes:,} (bias)"] * matmul.flag("bias")
    advice = []
    for role, depth in depths.items():
        most = (room - matmul.l1_bytes) // matmul.block_bytes(role) + depth
        advice += [f"the largest depth_{role}1 that fits is {most}"] * (most > 0)
    if matmul.shared:
        advice = [f"ibshare keeps all of {matmul.shared} in L1: lower `single_core`"]
    total = f"{' + '.join(terms)} = {matmul.l1_bytes:,} bytes; L1 holds {room:,}"
    place = matmul.place("depth_a1", "depth_b1", "step_ka", "step_kb", "step_m", "step_n", "single_core")
    remedy = _lines(total, *advice or ["leave the depths and steps out, and they are chosen to fit"])
    yield Breach(place, f"does not fit L1 on {matmul.soc.name}", remedy)


def _working(matmul: Matmul) -> str:
    """The legal base nearest to the user's: aligned, within the typical shape, then halved until it fits."""
    units = matmul.alignment
    sizes = zip(matmul.base, units, matmul.largest_base, strict=True)
    base = Triple(
        *(min(max(unit, min(size, _MAX_MMAD) // unit * unit), limit) for size, unit, limit in sizes)
    )
    while base != units:
        trial = replace(matmul, base=base)
        over = [
            role for role in "cab" if trial.block_bytes(role) * trial.l0_buffers(role) > trial.l0_bytes(role)
        ]
        if _bias_table_bytes(trial) > matmul.soc.bias_bytes:
            axis = "n"
        elif not over:
            return f"`base: {base}` works"
        elif over[0] == "c":
            axis = "m" if base.m >= base.n else "n"
        else:
            axis = "k" if base.k > units.k else "mn"["ab".index(over[0])]
        unit = getattr(units, axis)
        base = base._replace(**{axis: max(unit, getattr(base, axis) // 2 // unit * unit)})
    return f"`base: {default_base(matmul)}` works"


def _excess(sizes: Triple, limits: Triple) -> str:
    pairs = zip("MNK", sizes, limits, strict=True)
    return ", ".join(f"{axis}: {size} > {limit}" for axis, size, limit in pairs if size > limit)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
