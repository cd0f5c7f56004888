"""The SoCs that opreg knows without a toolkit."""

from __future__ import annotations

from typing import NamedTuple

from opreg.errors import UserError, suggest

KIB = 1024


class Soc(NamedTuple):
    """One chip. `arch` is the number in `--npu-arch=dav-NNNN`."""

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

    def matches(self, pattern: str) -> bool:
        """Whether a registry file's `soc` value, a name or the start of one, covers this chip."""
        return self.name.lower().startswith(pattern.lower().rstrip("*"))


SOCS = {
    soc.name: soc
    for soc in (
        Soc("Ascend910B3", 2201, 20, 40, 192 * KIB, 512 * KIB, 64 * KIB, 64 * KIB, 128 * KIB, KIB, True),
        Soc(
            "Ascend950PR_9599",
            3510,
            36,
            72,
            248 * KIB,
            512 * KIB,
            64 * KIB,
            64 * KIB,
            256 * KIB,
            4 * KIB,
            True,
        ),
    )
}

# With no device and no soc=, an operator gets the first of these that it can run on.
DEFAULT_SOCS = (SOCS["Ascend910B3"], SOCS["Ascend950PR_9599"])


def find_soc(name: str) -> Soc:
    """The SoC of that name, in any letter case. Raises UserError if there is none."""
    for soc in SOCS.values():
        if soc.name.lower() == name.lower():
            return soc
    raise UserError(f'unknown SoC "{name}"', remedy=suggest(name, SOCS))
