"""The single headers of Ascend C's library, for a source that includes one by its name.

The host model declares everything in a few headers. So each name that a source uses, and that the toolkit has too,
becomes a generated header that includes those.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import yaml

from opreg.backend import MODEL_INCLUDE
from opreg.plan import Unit

_HERE = Path(__file__).parent
# A toolkit has each folder on its include path, and under these names too.
_SPELLINGS = {"basic_api": ("", "basic_api", "interface"), "adv_api": ("", "adv_api", "lib")}
_HOST_SIDE = re.compile(r"_(tiling|tiling_intf|tiling_base|tilingdata)\.h$")


@cache
def _public_headers() -> frozenset[str]:
    table = yaml.safe_load((_HERE / "library_headers.yaml").read_text(encoding="utf-8"))
    table["adv_api"]["matrix/matmul"] = table["adv_api"]["matmul"]
    return frozenset(
        posixpath.normpath(posixpath.join(prefix, folder, f"{name}.h"))
        for part, prefixes in _SPELLINGS.items()
        for prefix in prefixes
        for folder, names in table[part].items()
        for name in names
    )


def library_units(missing: Iterable[str]) -> list[Unit]:
    """A header for each of these names that a toolkit has and the model lacks."""
    lacking = [name for name in dict.fromkeys(missing) if "/" in name or name.startswith("kernel_")]
    lacking = [name for name in lacking if not (MODEL_INCLUDE / name).is_file()]
    return [
        Unit(name, _HERE / "templates/library.h.j2", {"headers": _declaring(name)})
        for name in lacking
        if name in _public_headers()
    ]


def _declaring(name: str) -> tuple[str, str]:
    """The model's header for a device source, and for a host source."""
    host = "tiling/tiling_api.h"
    if _HOST_SIDE.search(name):
        return host, host
    return "lib/matmul_intf.h" if "matmul" in name else "kernel_operator.h", host
