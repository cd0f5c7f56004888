"""The tiling structs of the kinds' headers, as the design document shows them. A test compares the two."""

from __future__ import annotations

from typing import NamedTuple


class Field(NamedTuple):
    """One member of a struct."""

    type: str
    name: str
    meaning: str


_GATHER = (
    Field("int64_t", "slabs", "the product of the axes before dim"),
    Field("int64_t", "length", "the input's extent on dim"),
    Field("int64_t", "picks", "the output's extent on dim"),
    Field("int64_t", "inner", "the product of the axes after dim"),
    Field("int64_t", "tileSlabs", "slabs in a tile"),
    Field("int64_t", "tilePicks", "output positions along dim in a tile"),
)
_SCATTER_ADD = (
    Field("int64_t", "slabs", "the product of index's axes before dim"),
    Field("int64_t", "length", "the input's extent on dim"),
    Field("int64_t", "picks", "index's extent on dim"),
    Field("int64_t", "inner", "the product of index's axes after dim"),
    Field("int64_t", "groupSlabs", "slabs that are sorted together, as they fit one tile"),
    Field("int64_t", "span", "addends in a sorted run"),
    Field("int64_t", "tileLength", "output elements in a tile"),
)
_SORT = (
    Field("int64_t", "rows", "the product of the axes other than dim"),
    Field("int64_t", "length", "the input's extent on dim"),
    Field("int64_t", "keep", "the outputs' extent on dim"),
    Field("int64_t", "tileRows", "rows in a tile, if a row fits one"),
    Field("float", "direction", "1 for the largest first, -1 for the smallest first"),
)
_SIDE = (
    Field("int64_t", "input", "the input's extent on this side"),
    Field("int64_t", "output", "the output's extent"),
    Field("int64_t", "kernel", "taps in a window"),
    Field("int64_t", "stride", "between windows"),
    Field("int64_t", "padding", "before the input, and after it"),
    Field("int64_t", "dilation", "between taps"),
    Field("int64_t", "tile", "outputs in a tile"),
    Field("int64_t", "taps", "taps that one patch serves"),
    Field("int64_t", "patch", "lanes in a patch"),
    Field("int64_t", "step", "input positions from one lane of a patch to the next"),
)
_POOL = (
    Field("Side", "h", "the height"),
    Field("Side", "w", "the width"),
    Field("int64_t", "planes", "batch x channels"),
    Field("int64_t", "tilePlanes", "planes in a tile"),
    Field("int64_t", "pitch", "of the input's rows in UB"),
    Field("int64_t", "divisor", "of every sum, or 0 to count each window's taps"),
    Field("bool", "countPadding", "whether that count includes padding"),
    Field("bool", "wholeRows", "whether rows are loaded whole, as one block"),
    Field("bool", "wide", "whether lanes run over the taps of one output, instead of over outputs"),
)

# Each family's structs, by their names in its namespace.
STRUCTS: dict[str, dict[str, tuple[Field, ...]]] = {
    "gather": {"Tiling": _GATHER},
    "scatter_add": {"Tiling": _SCATTER_ADD},
    "sort": {"Tiling": _SORT},
    "pool": {"Side": _SIDE, "Tiling": _POOL},
}
