"""Headers of other operators' kernels.

The builds of ops-math, ops-nn and vllm-ascend copy each NAME/op_kernel to a folder NAME, side by side. So a kernel
includes `../NAME/file.h`, which is not where the file lies. opreg generates a header at that place which includes it.
"""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from opreg.hookspecs import Context
from opreg.plan import Unit

_TEMPLATE = Path(__file__).with_name("templates") / "sibling.h.j2"
_TOP = "siblings"


def find_sibling(context: Context, source: str, includes: Sequence[str], header: str) -> str | None:
    """The file that an #include means there: beside the source's operator, or in a group below one of `includes`."""
    levels, rest = _climb(header)
    name, _, inner = rest.partition("/")
    operator, is_laid_out, _ = f"/{source}".rpartition("/op_kernel/")
    if not (levels and inner and is_laid_out):
        return None
    groups = [posixpath.dirname(operator[1:])]
    for folder in includes:
        children = (each.name for each in (context.root / folder).glob("*/") if (each / name).is_dir())
        groups += [folder, *(posixpath.join(folder, child) for child in sorted(children))]
    paths = (posixpath.join(group, name, "op_kernel", inner) for group in groups)
    return next(filter(context.exists, paths), None)


def sibling_folders(found: Mapping[str, str], context: Context) -> tuple[str, ...]:
    """The include folders from which each `..` leads to the generated headers."""
    depths = sorted({_climb(header)[0] for header in found})
    return tuple(f"{context.folder}/{_below(depth)}" for depth in depths)


def sibling_units(found: Mapping[str, str], context: Context) -> list[Unit]:
    """`found` has the real path for each #include."""
    units = {}
    for header, path in found.items():
        depth, rest = _climb(header)
        name = f"{_TOP}/{rest}"
        if not posixpath.isabs(path):
            path = posixpath.relpath(path, posixpath.dirname(f"{context.folder}/{name}"))
        units[name] = Unit(name, _TEMPLATE, {"path": path})
        # A path can only climb out of a folder that exists.
        marker = f"{_below(depth)}/folder.h"
        units[marker] = Unit(marker, _TEMPLATE, {"path": None})
    return list(units.values())


def _below(depth: int) -> str:
    return _TOP + "/_" * depth


def _climb(header: str) -> tuple[int, str]:
    """How many folders the path goes up, and the rest of it."""
    parts = posixpath.normpath(header).split("/")
    levels = parts.count("..")
    return levels, "/".join(parts[levels:])
