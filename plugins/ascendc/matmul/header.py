"""matmuls.h: a variant's configurations as C++ types, with their tilings folded at compile time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from opreg.errors import UnsupportedError
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Flags, Unit

from .config import ACCUMULATOR_BYTES, Matmul, matmuls
from .entries import keys_of

TEMPLATES = Path(__file__).with_name("templates")
INCLUDE = Path(__file__).with_name("include")
# The second folder has opreg/device_math.h.
PRODUCT_INCLUDES = (INCLUDE.as_posix(), (Path(__file__).parents[1] / "kinds/include").as_posix())
PARTS_BYTES = 16 * 1024  # what Adder, of include/opreg/product/vector.h, takes of UB

# What a program that uses the Matmul interface links, beyond what bisheng adds by itself.
_LIBRARIES = ("tiling_api", "register", "platform", "m", "dl")


def matmul_libraries(context: Context) -> tuple[str, ...]:
    return () if context.toolchain.target == "host" else _LIBRARIES


def with_matmuls(units: Sequence[Unit], operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    """The units and, if the profile has `matmuls`, the header, which they can include as "matmuls.h"."""
    if not keys_of(operator).profiles.get(variant.profile.name):
        return list(units)
    if not context.soc.architecture.cube_types:
        raise UnsupportedError(f"`matmuls` needs an Atlas A2, A3 or 950 part, not {context.soc.name}")
    return with_header(units, matmuls(operator, variant, context.soc), variant, context)


def with_header(
    units: Sequence[Unit], configurations: Sequence[Matmul], variant: Variant, context: Context
) -> list[Unit]:
    flags = Flags(includes=(f"{context.folder}/{variant.name}",), libraries=matmul_libraries(context))
    facts = {
        "buffers": [buffer for matmul in configurations for buffer in _buffers(matmul)],
        "matmuls": {matmul.name: _summary(matmul) for matmul in configurations},
    }
    values = {"matmuls": configurations}
    header = Unit(f"{variant.name}/matmuls.h", TEMPLATES / "matmuls.h.j2", values, facts=facts)
    return [
        header,
        *(replace(unit, flags=unit.flags + flags) if unit.language == "device" else unit for unit in units),
    ]


def _summary(matmul: Matmul) -> dict[str, Any]:
    shapes = {name: list(getattr(matmul, name)) for name in ("single_core", "typical", "base")}
    return {
        "mode": matmul.mode,
        "tiling": "static" if matmul.static else "runtime",
        **shapes,
        **matmul.fields,
    }


def _buffers(matmul: Matmul) -> list[dict[str, Any]]:
    m, n, k = matmul.base
    blocks = {"a": f"{m} x {k}", "b": f"{k} x {n}", "c": f"{m} x {n}"}
    rows = [
        ("A1", f"{blocks['a']} blocks of A, as loaded", matmul.a1.depth, matmul.block_bytes("a"), "L1"),
        ("B1", f"{blocks['b']} blocks of B, as loaded", matmul.b1.depth, matmul.block_bytes("b"), "L1"),
    ]
    for role, name, use in (("a", "A2", "left operand"), ("b", "B2", "right operand"), ("c", "CO1", "sums")):
        purpose = f"the {blocks[role]} {use} of one Mmad"
        rows.append((name, purpose, matmul.l0_buffers(role), matmul.block_bytes(role), f"L0{role.upper()}"))
    if matmul.entry.bias:
        rows.append(("C1", f"{n} biases, as loaded", 1, matmul.bias_bytes, "L1"))
        rows.append(("C2", f"{n} biases, from which the sums start", 1, n * ACCUMULATOR_BYTES, "BT"))
    keys = ("name", "purpose", "count", "bytes", "memory")
    return [dict(zip(keys, (f"{matmul.name}.{name}", *rest), strict=True)) for name, *rest in rows]
