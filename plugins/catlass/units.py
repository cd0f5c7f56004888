"""A variant's unit, and the headers that lead to the stand-in where there is no CATLASS."""

from __future__ import annotations

from pathlib import Path
from string import Template
from typing import Any

from opreg.backend import cpp_expression, cpp_name, on_host_model, under_fixture
from opreg.errors import UnsupportedError
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Exportable, Flags, Unit

from .assembly import Assembly, assemble, parse
from .budget import epilogue_budget, tile_budget
from .library import VARIABLE, find_catlass, missing

TEMPLATES = Path(__file__).with_name("templates")
STANDIN = Path(__file__).with_name("standin")

_HEADERS = (
    "catlass/arch/arch.hpp",
    "catlass/catlass.hpp",
    "catlass/gemm/block/block_mmad.hpp",
    "catlass/gemm/block/block_swizzle.hpp",
    "catlass/gemm/dispatch_policy.hpp",
    "catlass/gemm/gemm_type.hpp",
    "catlass/layout/layout.hpp",
    "catlass/status.hpp",
)
_EPILOGUE_HEADERS = (
    "catlass/epilogue/block/block_epilogue.hpp",
    "catlass/epilogue/dispatch_policy.hpp",
    "catlass/epilogue/tile/tile_broadcast_mul.hpp",
    "catlass/epilogue/tile/tile_broadcast_one_blk.hpp",
    "catlass/epilogue/tile/tile_swizzle.hpp",
)
# From CATLASS's examples/CMakeLists.txt.
_WARNINGS = ("-Wno-macro-redefined", "-Wno-ignored-attributes", "-Wno-unused-value")


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    assembly = assemble(operator, variant, context.soc)
    library = None if under_fixture(context.toolchain) else find_catlass(context)
    if not library and not on_host_model(context.toolchain):
        raise UnsupportedError(missing(context))
    kernel = assembly.kernel
    if not library and not kernel.standin:
        raise UnsupportedError(f"opreg's stand-in for CATLASS has no {kernel.name}, and {missing(context)}")
    if library and on_host_model(context.toolchain) and not assembly.arch.host_model:
        raise UnsupportedError("CATLASS's headers for the 950 need interfaces that the host model lacks")
    headers = [*_headers(assembly), f"catlass/{kernel.layer}/device/device_{kernel.layer}.hpp".lower()]
    includes = [library] if library else [f"{context.folder}/standin", str(STANDIN)]
    flags = Flags(
        # Without CATLASS_ARCH, DeviceGemm launches nothing and reports success.
        defines=(f"CATLASS_ARCH={context.soc.arch}", "K_MAX_SHAPE_DIM=0"),
        includes=(*includes, *[operator.folder] * bool(assembly.own)),
        options=(*_WARNINGS, *assembly.arch.options),
        cores=tuple(kernel.cores),
        clang=bool(library),
    )
    release = context.toolchain.release
    values = _values(assembly, headers) | {
        # CATLASS v1.5.0, the last for these releases, gets the address from the runtime instead of from ACL.
        "runtime_sync_address": bool(release and release.startswith(("8.2", "8.3"))),
    }
    unit = Unit(
        f"{variant.name}.asc", TEMPLATES / "unit.asc.j2", values, "device", flags, _facts(assembly, library)
    )
    forwarders = (
        [] if library else [Unit(f"standin/{each}", TEMPLATES / "forward.hpp.j2") for each in headers]
    )
    return [unit, *forwarders]


def exportable(operator: Operator, variant: Variant, context: Context) -> Exportable:
    """The same unit, with kernels of its own in place of DeviceGemm's launch."""
    assembly = assemble(operator, variant, context.soc)
    if "kernel" in assembly.own or not assembly.kernel.params:
        name = assembly.own["kernel"].name if "kernel" in assembly.own else assembly.kernel.name
        raise UnsupportedError(f"{name} makes its Params on the host, where a tiling function has no CATLASS")
    values = _values(assembly, _headers(assembly)) | {"exported": True, "runtime_sync_address": False}
    flags = Flags(defines=(f"CATLASS_ARCH={context.soc.arch}",), includes=(operator.folder,))
    unit = Unit(f"{variant.name}.asc", TEMPLATES / "unit.asc.j2", values, "device", flags)
    return Exportable((unit,), variant.name, library=VARIABLE)


def _headers(assembly: Assembly) -> list[str]:
    """All but that of the adapter which launches the kernel."""
    kernel = assembly.kernel
    headers = [*_HEADERS, kernel.header, *kernel.includes]
    return [*headers, *_EPILOGUE_HEADERS * bool(assembly.epilogue), *["tla/layout.hpp"] * kernel.tla]


def _values(assembly: Assembly, headers: list[str]) -> dict[str, Any]:
    return {
        "assembly": assembly,
        "headers": sorted(headers),
        "arch_tag": assembly.arch.tag,
        "schedulers": _schedulers(assembly),
        "fields": {role: cpp_name(name) for role, name in assembly.tensors.items()},
        "limits": [(text, cpp_expression(parse(text))) for text in assembly.limits],
        **_filled_in(assembly),
        "exported": False,
    }


def _filled_in(assembly: Assembly) -> dict[str, Any]:
    """The kernel's aliases and arguments, with each `$name` replaced."""
    kernel, family = assembly.kernel, assembly.family
    attrs = {attr.name: f"static_cast<float>(args.{cpp_name(attr.name)})" for attr in assembly.operator.attrs}
    values = attrs | {role: attrs[name] for role, name in family.names.items() if name in attrs}
    values |= {**kernel.options, **assembly.profile.options, **assembly.formula_values}

    def fill(text: str) -> str:
        return Template(text).substitute(values)

    operands = {} if kernel.tla else {f"{x}Type": f"Gemm::GemmType<Element{x}, LayoutTag{x}>" for x in "ABC"}
    # An operand's type that the record leaves alone comes first, since the record's aliases may use it.
    aliases = {name: cpp for name, cpp in operands.items() if name not in kernel.aliases}
    return {
        "aliases": aliases | {name: fill(cpp) for name, cpp in kernel.aliases.items()},
        "arguments": [
            fill(each) if isinstance(each, str) else list(map(fill, each)) for each in kernel.arguments
        ],
    }


def _schedulers(assembly: Assembly) -> list[tuple[str | None, str]]:
    """Each with its condition in C++."""
    if own := assembly.own.get("scheduler"):
        return [(None, own.name)]

    def spell(name: str) -> str:
        return f"args.{name}" if name in "mnk" else f"{name[:2].upper()}_TILE_{name[-1].upper()}"

    return [
        (parse(each["when"]).to_cpp(spell) if "when" in each else None, f"Gemm::Block::{each['name']}")
        for each in assembly.kernel.schedulers
    ] or [(None, "void")]


def _facts(assembly: Assembly, library: str | None) -> dict[str, Any]:
    kernel, soc = assembly.kernel, assembly.soc
    stock = {
        "block_mmad": kernel.block,
        "epilogue": kernel.epilogue or next(iter(kernel.epilogue_arguments), "none"),
        "scheduler": ", else ".join(
            f"{s['name']} if {s['when']}" if "when" in s else s["name"] for s in kernel.schedulers
        )
        or "none",
        "kernel": kernel.name,
    }
    own = assembly.own
    folder = assembly.operator.folder
    components = [{"slot": "dispatch", "type": assembly.policy.name, "source": "CATLASS"}]
    components += [
        {"slot": slot, "type": own[slot].name, "source": f"{folder}/{own[slot].header}"}
        if slot in own
        else {"slot": slot, "type": name, "source": "CATLASS"}
        for slot, name in stock.items()
    ]
    components += [{"slot": "part", "type": name, "source": "opreg"} for name in assembly.parts]
    used = tile_budget(assembly).used | epilogue_budget(assembly).used
    slots = soc.cube_cores * assembly.profile.workspace_stages if kernel.staged else 0
    return {
        "library": "CATLASS" if library else "opreg's stand-in for CATLASS",
        "components": components,
        "parameters": dict(assembly.parameters),
        "l1_tile": list(assembly.l1),
        "l0_tile": list(assembly.l0),
        "tile": list(assembly.l1),
        "limits": ([f"k <= {assembly.longest_k}"] if assembly.longest_k else []) + assembly.limits,
        "shapes": [list(shape) for shape in kernel.shapes],
        "cores": soc.cube_cores,
        "buffers": [
            {"memory": memory, "bytes": size, "capacity": soc.memories[memory]}
            for memory, size in used.items()
        ],
        "workspace_bytes": kernel.workspace or assembly.l1.m * assembly.l1.n * 4 * slots,
    }
