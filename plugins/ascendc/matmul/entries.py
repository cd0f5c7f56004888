"""The `matmuls` of a file's profiles, read once into typed values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from opreg.document import KeyPath
from opreg.hardware import Soc
from opreg.model import Operator

if TYPE_CHECKING:
    from opreg.backend import Formula

GROUPED = "grouped_matmul"


class Triple(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"[{self.m}, {self.n}, {self.k}]"


class Entry(NamedTuple):
    """One Matmul as the user wrote it, with a field for each key of its schema. None is for opreg to choose.

    `places` has the path of each key that was written.
    """

    name: str
    path: KeyPath
    places: Mapping[str, KeyPath]
    single_core: Triple
    typical: Triple | None = None
    base: Triple | None = None
    mode: str = "mdl"
    depth_a1: int | None = None
    depth_b1: int | None = None
    step_m: int | None = None
    step_n: int | None = None
    step_ka: int | None = None
    step_kb: int | None = None
    db_l0a: int | None = None
    db_l0b: int | None = None
    db_l0c: int = 1
    object: str = "Matmul"
    tiling: str = "static"
    types: Mapping[str, str] = {}
    formats: Mapping[str, str] = {}
    transpose_a: bool = False
    transpose_b: bool = False
    bias: bool = False
    shared: str = "b"
    long_rows: bool | None = None
    single_shape: tuple[str | int, ...] = ()
    soc: Mapping[str, Mapping[str, Any]] = {}  # by pattern, the fields that differ

    @property
    def may_share(self) -> bool:
        """Whether its mode is ibshare on any SoC."""
        return "ibshare" in (self.mode, *(fields.get("mode") for fields in self.soc.values()))

    def on(self, soc: Soc) -> Entry:
        """With the values for this SoC in place. The most exact name wins."""
        entry = self
        for pattern in sorted(filter(soc.matches, self.soc), key=len):
            places = {key: (*self.path, "soc", pattern, key) for key in self.soc[pattern]}
            entry = entry._replace(places={**entry.places, **places}, **self.soc[pattern])
        return entry


class MatmulKeys(NamedTuple):
    """`Operator.parsed` of `kind: matmul`. That of a hand-written kernel holds it as `matmuls`."""

    profiles: Mapping[str, tuple[Entry, ...]]
    implied: Mapping[str, Any] = {}  # the registry keys that the kind implies
    formula: Formula | None = None  # its epilogue

    @property
    def entries(self) -> list[Entry]:
        return [entry for own in self.profiles.values() for entry in own]


def read_matmuls(profiles: Mapping[str, Mapping[str, Any]], common: Mapping[str, Any] = {}) -> MatmulKeys:
    """`profiles` is the value of that key, which the schema has accepted. `common` holds for every Matmul."""
    return MatmulKeys(
        {
            profile: tuple(
                _entry(profile, name, entry, common) for name, entry in keys.get("matmuls", {}).items()
            )
            for profile, keys in profiles.items()
        }
    )


def keys_of(operator: Operator) -> MatmulKeys:
    keys = getattr(operator.parsed, "matmuls", operator.parsed)
    assert isinstance(keys, MatmulKeys)
    return keys


def _entry(profile: str, name: str, keys: Mapping[str, Any], common: Mapping[str, Any]) -> Entry:
    path = ("profiles", profile, "matmuls", name)
    places: dict[str, KeyPath] = {key: (key,) for key in common}
    places |= {key: (*path, key) for key in keys}
    return Entry(name, path, places, **_fields({**common, **keys}))


def _fields(keys: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(keys)
    for key, value in keys.items():
        if key in ("single_core", "typical", "base"):
            fields[key] = Triple(*map(int, value))
        elif key == "single_shape":
            fields[key] = tuple(value)
        elif key == "soc":
            fields[key] = {pattern: _fields(own) for pattern, own in value.items()}
        elif isinstance(value, float):  # the schema takes 2.0 for an integer
            fields[key] = int(value)
    return fields
