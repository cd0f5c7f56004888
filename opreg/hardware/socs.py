"""The SoCs that opreg knows without a toolkit.

The figures are those of src/platform/platform_config in hicann/runtime at 681ef761.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..errors import UserError, suggest
from .architectures import ARCHITECTURES, MIB, Architecture


class Soc(NamedTuple):
    """One chip. `arch` is the number in `--npu-arch=dav-NNNN`.

    `cube_cores` and `vector_cores` are the most blocks that a kernel of that type can run at once.
    """

    name: str
    arch: int
    cube_cores: int
    vector_cores: int
    ub_bytes: int
    l1_bytes: int
    l0a_bytes: int
    l0b_bytes: int
    l0c_bytes: int
    bias_bytes: int
    bfloat16: bool
    l2_bytes: int = 0

    @property
    def architecture(self) -> Architecture:
        """What its cores can do."""
        return ARCHITECTURES[self.arch]

    @property
    def memories(self) -> dict[str, int]:
        """The bytes of a core's memories, by name. BT is the bias table."""
        return {
            "UB": self.ub_bytes,
            "L1": self.l1_bytes,
            "L0A": self.l0a_bytes,
            "L0B": self.l0b_bytes,
            "L0C": self.l0c_bytes,
            "BT": self.bias_bytes,
        }

    def matches(self, pattern: str) -> bool:
        """Whether a registry file's `soc` value, a name or the start of one, covers this chip."""
        return self.name.lower().startswith(pattern.lower().rstrip("*"))


# Prefix, architecture, cube cores, L2 in MiB, and the parts.
_PARTS = (
    ("Ascend310P", 2002, 10, 16, "1"),
    ("Ascend310P", 2002, 8, 16, "3 5 7"),
    ("Ascend910B", 2201, 24, 192, "1 2 2C"),
    ("Ascend910B", 2201, 20, 192, "3"),
    ("Ascend910B", 2201, 20, 96, "4"),
    ("Ascend910B", 2201, 20, 168, "4-1"),
    ("Ascend910_", 2201, 20, 168, "9362 9363"),
    ("Ascend910_", 2201, 20, 192, "9372"),
    ("Ascend910_", 2201, 24, 192, "9381 9382 9391 9392"),
    ("Ascend950PR_", 3510, 36, 128, "9599"),
    ("Ascend950PR_", 3510, 32, 128, "9589"),
    ("Ascend950PR_", 3510, 32, 112, "958b"),
    ("Ascend950PR_", 3510, 28, 128, "9579"),
    ("Ascend950PR_", 3510, 28, 112, "957b 957bx 957c"),
    ("Ascend950PR_", 3510, 28, 96, "957d"),
    ("Ascend950PR_", 3510, 4, 16, "950z"),
    ("Ascend950DT_", 3510, 36, 128, "9591 9592 9595 9596 95A1 95A2"),
    ("Ascend950DT_", 3510, 32, 128, "9581 9581x 9582 9582x 9585 9586"),
    ("Ascend950DT_", 3510, 32, 112, "9583 9584 9587 9588"),
    ("Ascend950DT_", 3510, 28, 128, "9571 9572 9575 9576"),
    ("Ascend950DT_", 3510, 28, 112, "9573 9574 9577 9578"),
    ("Ascend950DT_", 3510, 8, 32, "950x 950y"),
)

# Products and families, which people give where one chip is wanted, with the start of their chips' names.
_FAMILIES = {
    "ascend910c": "Ascend910_93",
    "atlasa3": "Ascend910_93",
    "a3": "Ascend910_93",
    "atlasa2": "Ascend910B",
    "a2": "Ascend910B",
    "a5": "Ascend950",
    "ascend910_95": "Ascend950",
}


def _soc(name: str, arch: int, cubes: int, l2: int) -> Soc:
    record = ARCHITECTURES[arch]
    sizes = record.memories
    return Soc(
        name=name,
        arch=arch,
        cube_cores=cubes,
        vector_cores=2 * cubes if record.split_cores else cubes,
        ub_bytes=sizes["UB"],
        l1_bytes=sizes["L1"],
        l0a_bytes=sizes["L0A"],
        l0b_bytes=sizes["L0B"],
        l0c_bytes=sizes["L0C"],
        bias_bytes=sizes["BT"],
        bfloat16="bfloat16" in record.dtypes,
        l2_bytes=l2 * MIB,
    )


SOCS = {
    prefix + part: _soc(prefix + part, arch, cubes, l2)
    for prefix, arch, cubes, l2, parts in _PARTS
    for part in parts.split()
}

# With no device and no soc=, an operator gets the first of these that it can run on.
DEFAULT_SOCS = (SOCS["Ascend910B3"], SOCS["Ascend950PR_9599"])


def find_soc(name: str) -> Soc:
    """The built-in SoC of that name, in any letter case. Raises UserError if there is none."""
    return SOCS[canonical_name(name, SOCS)]


def canonical_name(name: str, known: Iterable[str]) -> str:
    """Which of `known` is meant. "Ascend" may be left out, as npu-smi does. Raises UserError."""
    names = {each.lower(): each for each in known}
    short = "".join(name.lower().split())
    full = short if short.startswith("ascend") else f"ascend{short}"
    if full == "ascend910b":
        raise UserError(
            f'SoC "{name}" is ambiguous',
            remedy="it names a first-generation chip with 30 cores, which bisheng cannot build for, "
            f"and also the Atlas A2 family\n{_choices('Ascend910B', SOCS)}",
        )
    if found := names.get(full) or names.get(short):
        return found
    prefix = _FAMILIES.get(full) or _FAMILIES.get(short) or full
    if len(prefix) >= len("Ascend950") and (choices := _choices(prefix, names.values())):
        raise UserError(f'unknown SoC "{name}": that names a family, not one chip', remedy=choices)
    raise UserError(f'unknown SoC "{name}"', remedy=suggest(full, names.values()))


def _choices(prefix: str, known: Iterable[str]) -> str:
    members = sorted(name for name in known if name.lower().startswith(prefix.lower()))
    return f"choose from: {', '.join(members)}" if members else ""
