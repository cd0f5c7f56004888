"""What `opreg explain`, the design document and the checks are told about a variant."""

from __future__ import annotations

from typing import Any

from opreg.backend import (
    cast_route,
    computed_in,
    formula_of,
    live_steps,
    overwritten_early,
    stored_as,
    tile_text,
)
from opreg.plan import CallSequence

from .designs import MANY_TILES, Design, Tiled
from .kernels import is_shared
from .launches import Launches

_REPEAT_LENGTH = 64
_SORTED_TILE = 2048  # longer rows are sorted in runs, and merged

_FLAT_FIELDS = (
    ("totalLength", "int64_t", "elements in each tensor"),
    ("formerNum", "int64_t", "cores that take the longer share"),
    ("formerLength", "int64_t", "elements on each of them, in whole 512-byte lines"),
    ("tailNum", "int64_t", "the other cores"),
    ("tailLength", "int64_t", "elements on each of them; the last core stops at totalLength"),
    ("tileLength", "int64_t", "elements in a tile"),
)
_ROW_FIELDS = (
    ("axes", "int64_t", "axes that count rows, after merging those that every tensor walks alike"),
    ("extents", "int64_t[8]", "their lengths, innermost first"),
    ("tileRows", "int64_t", "rows in a tile"),
    ("pitch", "int64_t", "elements from one row of a tile to the next, in whole 32-byte blocks"),
    ("rowTiles", "int64_t", "tiles along the innermost axis"),
    ("stripTiles", "int64_t", "tiles in one strip of `pitch` columns"),
    ("formerNum", "int64_t", "cores that take one tile more"),
    ("tailTiles", "int64_t", "tiles on each of the others"),
    ("blocks", "int64_t", "cores in use"),
    ("windows", "Window[]", "for each load and store: its first column, width and strides"),
)
_LOAD_BUFFERS = ("loadBuffers", "int64_t", "2, or 3 of shorter tiles where each core has many")


def facts(design: Design) -> dict[str, Any]:
    """They describe the kernel that takes the usual call."""
    tiled = next(iter(design.kernels.values()))
    placement = tiled.placement
    bits = placement.total.bits + placement.total.column_bits
    fields = [*(_FLAT_FIELDS if tiled.kernel.name == "Flat" else _ROW_FIELDS)]
    if design.streamed_length:
        fields.append(_LOAD_BUFFERS)
    fields += [(f"scalars.{each.name}", each.type, each.meaning) for each in design.scalars.fields.values()]
    copied = sorted(overwritten_early(design.program)) if "Rows" in design.kernels else []
    result: dict[str, Any] = {
        "calls": _calls(tiled),
        "call_sequence": _call_sequence(design),
        "buffer_coefficient": bits / 8 if bits % 8 else bits // 8,
        "tile_length": tiled.tile_length,
        "cores": design.soc.vector_cores,
        "buffers": [
            {
                "name": name,
                "purpose": purpose,
                "count": copies,
                "bytes": size.bytes(tiled.capacity, tiled.capacity),
            }
            for name, purpose, copies, size in placement.table
        ],
        "tiling_fields": [dict(zip(("name", "type", "meaning"), each, strict=True)) for each in fields],
        "workspace_bytes": 0,
        "casts": _casts(design),
    }
    if copied:
        result["workspace"] = f"a copy of {', '.join(copied)}, only when a row is longer than a tile"
    if tiled.kernel.name == "Rows":
        result["row_lengths"] = _row_lengths(design)
    if design.streamed_length:
        result["many_tiles"] = MANY_TILES
    return result


def variant_facts(made: Launches) -> dict[str, Any]:
    """Those of its first nest, with the calls and casts of all, and what it has of kernels and workspace."""
    schedule = made.lowered.schedule
    each = {position: facts(design) for position, design in made.designs.items()}
    result: dict[str, Any] = {
        "cores": made.soc.vector_cores,
        "calls": [],
        "workspace_bytes": 0,
        **next(iter(each.values()), {}),
    }
    result["kernels"] = [
        {
            "family": kernel.family,
            "reads": ", ".join(buffer.name for buffer in kernel.sources),
            "writes": ", ".join(buffer.name for buffer in kernel.targets),
        }
        for kernel in schedule.kernels
    ]
    result["tile_ir"] = {
        f"kernel {position + 1}, {name}, {stage.name}": tile_text(stage.steps)
        for position, design in made.designs.items()
        for name, tiled in design.kernels.items()
        for stage in tiled.kernel.stages
    }
    if len(schedule.kernels) > 1:
        result["calls"] = [call for own in each.values() for call in own["calls"]]
        parts = {
            f"kernel{position + 1}::{name}": lines
            for position, own in each.items()
            for name, lines in own["call_sequence"]["parts"].items()
        }
        result["call_sequence"] = {"language": "cpp", "parts": parts}
        casts = [own["casts"] for own in each.values() if own["casts"] != "none"]
        result["casts"] = "; ".join(casts) or "none"
    if schedule.workspace:
        result["workspace_bytes"] = "; ".join(map(str, schedule.workspace))
    if not formula_of(made.operator).by_rows:
        result["any_axis"] = True
    if made.sorts:
        result["row_lengths"] = sorted({*result.get("row_lengths", ()), _SORTED_TILE})
    return result


def _calls(tiled: Tiled) -> list[str]:
    if tiled.chains:
        return [name for chain in tiled.chains for name in chain.calls]
    steps = live_steps(tiled.kernel.steps, tiled.placement.slots)
    return [name for step in steps for name in step.instruction.calls]


def _call_sequence(design: Design) -> CallSequence:
    """Of every kernel, since each takes some calls."""
    functions = {}
    for kernel, tiled in design.kernels.items():
        if tiled.placement.blocks:
            functions[f"{kernel}Kernel::Init"] = [each.fill for each in tiled.placement.blocks.values()]
        functions |= {chain.name: [*chain.setup, *chain.body] for chain in tiled.chains}
        for listing in tiled.listings:
            function = "Compute" if kernel == "Flat" else listing.name
            functions[f"{kernel}Kernel::{function}"] = listing.statements
    return {"language": "cpp", "parts": functions}


def _row_lengths(design: Design) -> list[int]:
    rows = design.kernels["Rows"]
    lengths = {rows.placement.alignment, rows.tile_length, design.longest_row}
    if "LongRows" in design.kernels:
        lengths.add(_REPEAT_LENGTH)
        kept = [each for each in design.worth_keeping() if not is_shared(design.program, each.window)]
        if column_bytes := sum(each.dtype.size for each in kept):
            longest_kept = design.keeping_bytes() // column_bytes // 32 * 32 - _REPEAT_LENGTH
            lengths.add(max(design.longest_row, longest_kept))
    return sorted(lengths)


def _casts(design: Design) -> str:
    kernel = next(iter(design.kernels.values())).kernel
    ends = [
        (load.window.tensor, stored_as(load.dtype), computed_in(node.type))
        for node, load in kernel.loads.items()
    ]
    ends += [
        (target.window.tensor, computed_in(store.value.type), stored_as(target.dtype))
        for store, target in zip(design.program.stores, kernel.stores, strict=True)
    ]
    paths = [
        f"{name}: {' -> '.join([start.cpp, *(step.dtype.cpp for step in cast_route(start, end))])}"
        for name, start, end in ends
        if start != end
    ]
    return "; ".join(dict.fromkeys(paths)) or "none"
