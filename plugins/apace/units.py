"""A variant's unit, the headers that variants share, and those that lead to the stand-in on the host."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from opreg.backend import on_host_model
from opreg.errors import UnsupportedError
from opreg.expressions import Expression
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Flags, Unit

from .keys import keys_of
from .library import Generation, find_apace, include_folders, missing, probe_generation
from .linking import STANDIN, link_flags

TEMPLATES = Path(__file__).with_name("templates")
INCLUDE = Path(__file__).with_name("include")


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    modelled = on_host_model(context.toolchain)
    if context.toolchain.target not in ("npu", "host"):
        raise UnsupportedError(
            f"target={context.toolchain.target} models one device, so there are no other ranks"
        )
    parent = find_apace(context)
    if not parent and not modelled:
        raise UnsupportedError(missing(context))
    generation = probe_generation(context, parent) if parent else Generation()
    flags = _flags(operator, context, None if modelled else parent)

    name, keys = operator.name, keys_of(operator)
    kind = keys.kind
    op = "".join(word.capitalize() for word in name.split("_"))
    stock = f"stock/{name}_impl.h"
    shared = {
        "op": op,
        "kind": kind,
        "generation": generation,
        "window_mib": keys.window_mib,
        "fp4": keys.fp4,
    }
    sizes = {"rows": kind.rows, "n": kind.n, "k": kind.k, "row_bytes": kind.row_bytes(keys.fp4)}
    sizes["scale_bytes"] = kind.scale_bytes(keys.scales)
    operands = [variant.dtypes[tensor] for tensor in ("a", "b")]
    pair = "".join("E2M1" if keys.fp4 else dtype.name.upper() for dtype in operands)
    own = {
        "entry": f"{op}Kernel{pair}",
        "operand_types": ["fp4x2_e2m1_t" if keys.fp4 else dtype.cpp for dtype in operands],
        "impl": keys.impl or stock,
        "options": keys.tiling_for(variant.profile),
        "sizes": {key: Expression.parse(text) for key, text in sizes.items()},
    }
    facts: dict[str, Any] = {
        "library": f"opreg's stand-in for {generation}" if modelled else f"{generation}, in {parent}",
        "entry": own["entry"],
        "impl": f"{operator.folder}/{keys.impl}" if keys.impl else f"{context.folder}/{stock}",
        "tiling": own["options"],
        "window_bytes": keys.window_mib << 20,
        "cores": context.soc.cube_cores,
    }
    headers = {
        stock: f"{operator.kind}.h.j2",
        **{f"{name}_{each}.h": f"{each}.h.j2" for each in ("tiling_data", "ranks")},
        **{f"apace_{each}.h": f"apace_{each}.h.j2" for each in ("context", "headers")},
    }
    if kind.reduces:
        headers["apace_fragments.h"] = "apace_fragments.h.j2"
    forwarded = generation.headers if modelled else {}
    device = Flags(cores=("cube", "vector"))
    return [
        Unit(f"{variant.name}.asc", TEMPLATES / "unit.asc.j2", shared | own, "device", flags + device, facts),
        Unit(f"{name}_ranks.cpp", TEMPLATES / "ranks.cpp.j2", shared, "host", flags),
        *(Unit(path, TEMPLATES / template, shared) for path, template in headers.items()),
        *(
            Unit(f"standin/{path}", TEMPLATES / "forward.h.j2", {"part": part, "generation": generation})
            for path, part in forwarded.items()
        ),
    ]


def _flags(operator: Operator, context: Context, parent: str | None) -> Flags:
    """Upstream's, from tests/st/CMakeLists.txt. Without a `parent`, the headers are the stand-in's."""
    folders, tensors = (
        include_folders(context, parent) if parent else ([f"{context.folder}/standin", str(STANDIN)], [])
    )
    own = [operator.folder] if keys_of(operator).impl else []
    # The toolkit has a tensor API of its own, which must not win over the one that Blaze was made with.
    options = ("-w", *(f"-iquote{folder}" for folder in tensors)) if parent else ()
    includes = (*folders, *tensors, str(INCLUDE), *own)
    return Flags(defines=("ASC_DEVKIT_MAJOR=9",), includes=includes, options=options) + link_flags(context)
