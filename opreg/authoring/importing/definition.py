"""What another tool's file says about an operator, in opreg's terms."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opreg.errors import Location
from opreg.hardware import find_dtype
from opreg.registry.rules import RESERVED_NAMES

# Words that expressions, cases or kernel arguments give a meaning of their own.
_RESERVED = frozenset(
    (
        *RESERVED_NAMES,
        "shape",
        "workspace",
        "nullptr",
        "numel",
        "min",
        "max",
        "ceil_div",
    )
)
# For a type that opreg lacks, one of the same width.
_SAME_WIDTH = {
    "complex64": "uint64",
    "double": "uint64",
    "float64": "uint64",
    "fp64": "uint64",
    "complex32": "uint32",
}


class Case(NamedTuple):
    """A row for a CSV file of cases, and the row that it came from."""

    cells: dict[str, str]
    location: Location


@dataclass
class Definition:
    """`notes` list what could not be carried over. `inputs` is empty if the file gives only cases."""

    name: str
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    attrs: dict[str, dict[str, Any]] = field(default_factory=dict)
    dtypes: list[dict[str, str]] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ids: dict[Location, str] = field(default_factory=dict)  # of entries, where lines do not tell them apart
    is_uniform: bool = True  # whether its cases give all tensors one shape
    _stand_ins: bool = False

    def note(self, text: str) -> None:
        # It also goes into a comment, so it must stay one line of plain characters.
        line = "".join(each if each.isprintable() else " " for each in text)[:400]
        if line not in self.notes:
            self.notes.append(line)

    def leave_out(self, rows: Sequence[Location], reason: str) -> None:
        if rows:
            noun = "id" if self.ids else "line"
            plural = "s" if len(rows) > 1 else ""
            self.note(f"{noun}{plural} {listed([self.ids.get(row, row.line) for row in rows], 30)}: {reason}")

    def has_dtypes(self, row: Mapping[str, str]) -> bool:
        """Whether `set_dtypes` kept this combination."""
        return self._stand_ins or all(map(dtype_name, row.values()))

    def rename(self, given: str, role: str, taken: Collection[str]) -> str:
        """A name that the registry, Python and C++ can all take, and that differs from `taken` in any case."""
        plain = "".join(
            each for each in unicodedata.normalize("NFKD", given) if not unicodedata.combining(each)
        )
        name = re.sub(r"[^A-Za-z0-9_]+", "_", plain).strip("_")[:50]
        name = name if name[:1].isalpha() else f"{role}_{name}".rstrip("_")
        folded = {each.lower() for each in taken}
        stem, count = name, 0
        while name.lower() in _RESERVED or keyword.iskeyword(name) or name.lower() in folded:
            count += 1
            name = f"{stem}_{role}{count if count > 1 else ''}"
        if name != given:
            self.note(f'the {role} "{given}" is named {name}, as the registry cannot take its name')
        return name

    def set_dtypes(self, rows: Sequence[Mapping[str, str]]) -> None:
        """Keep the combinations whose types opreg has. If there is none, stand-ins keep the tensors' sizes."""
        unique = list({tuple(row.items()): row for row in rows}.values())
        known = [row for row in unique if all(map(dtype_name, row.values()))]
        self._stand_ins = not known
        lacking = dict.fromkeys(text for row in unique for text in row.values() if not dtype_name(text))
        for text in lacking:
            if known:
                self.note(f"opreg has no dtype {text}, so the combinations with it are left out")
            elif width := _SAME_WIDTH.get(_bare(text)):
                self.note(f"opreg has no dtype {text}, so it is declared as {width}, of the same width")
            else:
                self.note(f"opreg has no dtype {text}, so it is declared as uint8; size its shape in bytes")
        named = [{tensor: stand_in(text) for tensor, text in row.items()} for row in known or unique]
        self.dtypes = list({tuple(row.items()): row for row in named}.values())


def dtype_name(text: str) -> str | None:
    dtype = find_dtype(_bare(text))
    return dtype.name if dtype else None


def stand_in(text: str) -> str:
    return dtype_name(text) or _SAME_WIDTH.get(_bare(text), "uint8")


def _bare(text: str) -> str:
    return text.strip().lower().removeprefix("ge::").removeprefix("dt_")


def snake_case(text: str) -> str:
    """MatmulLeakyReluCustom gives matmul_leaky_relu_custom, Conv2D conv2d, and LSTMCellV2 lstm_cell_v2."""
    composed = unicodedata.normalize("NFKC", text)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", composed)
    return re.sub(r"[^A-Za-z0-9]+", "_", spaced).strip("_").lower()


def listed(items: Sequence[object], most: int = 8) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
