"""A TileLang registry file's own keys, read once and kept as `Operator.parsed`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from opreg.backend import Formula
from opreg.document import Document, KeyPath
from opreg.model import Operator, Variant

_GENERATOR_KEYS = ("mode", "block", "autotune")


@dataclass(frozen=True)
class KernelKeys:
    """One `kernel:` mapping, which stands at `path`. A key that it leaves out is None."""

    path: KeyPath
    source: str | None
    entry: str | Mapping[str, str] | None
    args: Mapping[str, Any] | list[Any] | None


@dataclass(frozen=True)
class Options:
    """A profile's keys, laid over the file's."""

    mode: str
    block: list[int] | None
    block_path: KeyPath
    autotune: bool
    kernels: tuple[KernelKeys, ...]  # the file's, then the profile's; none if the kernel is generated
    generator_keys: tuple[KeyPath, ...]  # those meant for this profile that only a generated kernel reads

    @property
    def expert(self) -> bool:
        return self.mode == "expert"


@dataclass(frozen=True)
class Keys:
    """The whole file. Beside `kind: matmul`, `formula` is the epilogue."""

    formula: Formula | None
    matmul_flags: Mapping[str, bool]  # those of `transpose_a`, `transpose_b` and `bias` that the file gives
    profiles: Mapping[str, Options]


def read_matmul_flags(document: Document) -> dict[str, bool]:
    return {key: document.data[key] for key in ("transpose_a", "transpose_b", "bias") if key in document.data}


def read_keys(document: Document, formula: Formula | None) -> Keys:
    profiles = document.data.get("profiles") or {"default": {}}
    options = {name: _read_options(document.data, name, own) for name, own in profiles.items()}
    return Keys(formula, read_matmul_flags(document), options)


def _read_options(common: Mapping[str, Any], profile: str, own: Mapping[str, Any]) -> Options:
    def path(key: str) -> KeyPath:
        return ("profiles", profile, key) if key in own else (key,)

    kernels = [
        KernelKeys((*prefix, "kernel"), kernel.get("source"), kernel.get("entry"), kernel.get("args"))
        for prefix, level in (((), common), (("profiles", profile), own))
        if (kernel := level.get("kernel")) is not None
    ]
    keys = {**common, **own}
    # Unless the whole file is hand-written, its `mode` or `block` may be there for another profile.
    meant = keys if "kernel" in common else own
    return Options(
        mode=keys.get("mode", "developer"),
        block=keys.get("block"),
        block_path=path("block"),
        autotune=keys.get("autotune", False),
        kernels=tuple(kernels),
        generator_keys=tuple(path(key) for key in _GENERATOR_KEYS if key in meant),
    )


def keys_of(operator: Operator) -> Keys:
    """For the hooks only: the process that checks has no `parsed`."""
    return cast("Keys", operator.parsed)


def options_of(operator: Operator, variant: Variant) -> Options:
    return keys_of(operator).profiles[variant.profile.name]
