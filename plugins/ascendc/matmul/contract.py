"""`@` in a formula: what the unit and the facts of a variant need for each of its Contract kernels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opreg.backend import Buffer, Contract, Extent, Index, Lowered, cpp_name
from opreg.errors import UnsupportedError
from opreg.hardware import Soc, sums_type
from opreg.hookspecs import Context
from opreg.model import Variant
from opreg.plan import Flags, Unit

from ..formula.addressing import Route
from ..launch_stub import cores_may_meet
from .config import Matmul, settled
from .entries import Entry, Triple
from .header import PARTS_BYTES, PRODUCT_INCLUDES, TEMPLATES, with_header

# A longer K is cut into parts. CANN's tiling counts the bits of a core's operand in 32 bits.
BOUNDS = Triple(128, 256, 2**17)
_CUBE_CALLS = (
    "REGIST_MATMUL_OBJ",
    "SetOrgShape",
    "SetSingleShape",
    "SetTensorA",
    "SetTensorB",
    "IterateAll",
    "End",
)


def matmul_of(kernel: Contract, position: int, soc: Soc) -> Matmul:
    """Raises UnsupportedError for a type that the SoC's cube lacks."""
    factor = kernel.a.access.buffer.dtype
    if factor.name not in soc.architecture.cube_types:
        known = ", ".join(soc.architecture.cube_types) or "no type"
        raise UnsupportedError(f"@ would multiply {factor.name}, and on {soc.name} it takes {known}")
    entry = Entry(f"kernel{position + 1}", ("formula",), {}, BOUNDS, long_rows=True)
    entry = entry._replace(transpose_a=kernel.a.transposed, transpose_b=kernel.b.transposed)
    return settled(
        entry, {"a": factor, "b": factor, "c": kernel.result.dtype, "bias": sums_type(factor)}, soc
    )


def beside_the_parts(soc: Soc) -> Soc:
    """The SoC as an epilogue sees it."""
    return soc._replace(ub_bytes=soc.ub_bytes - PARTS_BYTES)


def contract_context(
    kernel: Contract,
    position: int,
    soc: Soc,
    data: Callable[[Buffer], str],
    count: Callable[[Sequence[Extent]], str],
) -> dict[str, Any]:
    """The `product` of contract.j2. `data` and `count` spell a buffer's memory and a size for the host."""
    matmul = matmul_of(kernel, position, soc)
    sides = {"A": kernel.a, "B": kernel.b}
    axes = range(len(kernel.batch))[::-1]

    def route(buffer: Buffer, address: Index, what: str) -> Route:
        broadcast = f"{{&args.{cpp_name(buffer.name)}, {len(buffer.shape) - 1}}}"
        strides = [count([address.step(axis)]) for axis in axes]
        return Route(
            count([address.offset]), "0", "SINGLE", strides, broadcast if buffer.broadcasts else "", what
        )

    routes = [
        route(side.access.buffer, side.access.address, side.access.buffer.name) for side in sides.values()
    ]
    picks = []
    for name, side in sides.items():
        for lookup, stride in side.lookups:
            buffer = lookup.access.buffer
            routes.append(route(buffer, lookup.access.address, buffer.name))
            sizes = {"limit": count([lookup.limit]), "stride": count([stride])}
            picks.append({"side": name, "ctype": buffer.dtype.cpp, "data": data(buffer), **sizes})
        if not side.lookups:
            routes.append(Route("0", "0", "SINGLE", [], "", f"no index picks {name.lower()}"))
    return {
        "matmul": matmul,
        "block": Triple(matmul.base.m, matmul.base.n, BOUNDS.k),
        "sums": sums_type(matmul.types["a"]),
        "sizes": [count([each]) for each in (kernel.m, kernel.n, kernel.k)],
        "pitches": [count([side.pitch]) for side in sides.values()],
        "data": [data(each) for each in (kernel.a.access.buffer, kernel.b.access.buffer, kernel.result)],
        "sides": {name: side.access.buffer.name for name, side in sides.items()},
        "routes": routes,
        "extents": [count([kernel.batch[axis]]) for axis in axes],
        "broadcasts": any(side.access.buffer.broadcasts for side in sides.values()),
        "picks": picks,
        "result": kernel.result.name,
    }


def with_products(unit: Unit, lowered: Lowered, variant: Variant, context: Context) -> list[Unit]:
    """A formula's unit, with the header and the facts of its products."""
    kernels = lowered.schedule.kernels
    products = {at: kernel for at, kernel in enumerate(kernels) if isinstance(kernel, Contract)}
    matmuls = [matmul_of(kernel, at, context.soc) for at, kernel in products.items()]
    flags = unit.flags + Flags(includes=PRODUCT_INCLUDES, cores=("cube", "vector"))
    facts = _facts(unit.facts, matmuls)
    values = {**unit.context, "splits": cores_may_meet(context)}
    unit = replace(
        unit, context=values, flags=flags, facts=facts, template_dirs=(*unit.template_dirs, TEMPLATES)
    )
    return with_header([unit], matmuls, variant, context)


def _facts(nests: Mapping[str, Any], matmuls: list[Matmul]) -> dict[str, Any]:
    """Those of the variant's nests, with the cube's part added."""
    sums = [
        f"products of {each.types['a'].name} are summed in {sums_type(each.types['a']).name}"
        for each in matmuls
    ]
    casts = [*dict.fromkeys(sums), *({nests.get("casts", "none")} - {"none"})]
    own = "the sums that the cube hands to the vector cores"
    facts = {
        **nests,
        "calls": [*_CUBE_CALLS, *nests["calls"]],
        "casts": "; ".join(casts),
        "tile": list(matmuls[0].base),
        "workspace_bytes": f"{nests['workspace_bytes']}; {own}" if nests["workspace_bytes"] else own,
    }
    # Without it, the design document quotes the source, where the cube's calls are too.
    facts.pop("call_sequence", None)
    return facts
