"""Existing CANN operators: op_host sources whose tiling function drives the launch of an op_kernel source."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opreg.backend import MODEL_INCLUDE, CppCode, CppUnit, under_fixture
from opreg.errors import UnsupportedError
from opreg.hardware import MAX_BLOCKS
from opreg.hardware.cann_names import cann_dtype, cann_format
from opreg.hookspecs import Context
from opreg.plan import Flags, Unit

from ..arguments import ABSENT, parse_arguments
from ..declarations import waits_for_other_cores
from ..direct import INCLUDE, check_template, include_name, source_flags, upload_units
from ..spec import Kernel
from .definition import Slot, bind_attrs, bind_tensors, check_dtypes, check_formats, read_as_double
from .host import read_host
from .keys import Build, find_builds, has_template_keys, listed_keys
from .structs import find_structs

_HERE = Path(__file__).parent
_TEMPLATES = _HERE / "templates"
_OWN = Flags(includes=(str(INCLUDE), str(_HERE / "include")))

_LEGACY_NAMES = (
    "TilingPrepareForOpCache",
    "GenTiling",
    "GenWqbmmTiling",
    "GetTbeTiling",
    "CheckSupportConditionQbmm",
    "QueryBank",
    "TuningTilingClassFactory",
    "OpBankKeyFuncRegistry",
    "OpBankKeyFuncRegistryV2",
)
_KERNEL_ONLY = ("__vector__", "__cube__", "__mix__", "__kfc_workspace__")

# As in asc-devkit's cmake/asc/fwk_modules/{intf,func}.cmake, and the FindOPBASE.cmake of ops-math.
_CANN_DEFINES = ("_GLIBCXX_USE_CXX11_ABI=0", "OP_TILING_LIB")
_CANN_LIBRARIES = (
    "tiling_api",
    "register",
    "opp_registry",
    "exe_graph",
    "graph",
    "graph_base",
    "metadef",
    "platform",
)
_BUILDERS = "base/context_builder"
_CANN_ROOTS = ("include", "pkg_inc")
HOST_FOLDERS = ("", "op_common", "op_common/op_host", "exe_graph", "tiling")
# vllm-ascend's and ops-transformer's log headers expect these from their CMake files.
_LOG_DEFINES = {"OPS_UTILS_LOG_SUB_MOD_NAME": '"OP_TILING"', "OPS_UTILS_LOG_PACKAGE_TYPE": '""'}


def op_host_units(kernel: Kernel, context: Context) -> list[Unit]:
    """Raises UserError where the registry file and the sources disagree."""
    for key in ("blocks", "workspace"):
        if key in kernel.keys:
            raise kernel.error(kernel.path(key), f"the tiling function sets the {key}", f"remove `{key}`")
    _check_inference(kernel)
    includes, texts, code, constants, definition = read_host(kernel)
    op_type = definition.type
    inputs, outputs = (bind_tensors(kernel, definition, kind) for kind in ("Input", "Output"))
    check_dtypes(kernel, definition, [*inputs, *outputs])
    check_formats(kernel, definition, [*inputs, *outputs])
    structs = find_structs(kernel, code, op_type)
    builds = find_builds(kernel, structs)
    if not has_template_keys(kernel):
        check_template(kernel)

    flags = _host_flags(includes, list(texts.values()), context)
    name = kernel.operator.name
    units = [_source_unit(kernel, source, texts[source], op_type, flags) for source in texts]
    call = {
        "op_type": op_type,
        "inputs": inputs,
        "outputs": outputs,
        "attrs": bind_attrs(kernel, definition, read_as_double(code, constants)),
        "formats": _formats(kernel),
        # A library that the user names may have the real ones.
        "lacks_legacy_library": code.has_any(_LEGACY_NAMES) and not kernel.operator.libraries,
    }
    units.append(Unit(f"{name}_tile_{op_type}.cpp", _TEMPLATES / "tile.cpp.j2", call, "host", flags))
    launch = {
        "op_type": op_type,
        "arguments": _arguments(kernel, [*inputs, *outputs]),
        "cleared": [slot.tensor for slot in outputs if slot.tensor and _starts_at_zero(kernel, slot)],
        "listed_keys": listed_keys(kernel),
    }
    facts = {
        "source": kernel.source,
        "entry": kernel.entry.name,
        "op_type": op_type,
        "tiling_keys": [key for build in builds for key in build.keys],
        "tiling_fields": [
            {"name": field.name, "type": field.type + f"[{field.count}]" * bool(field.count), "meaning": ""}
            for field in structs.declared.get(structs.default or "", ())
        ],
    }
    units.append(
        Unit(f"{kernel.variant.name}_launch.cpp", _TEMPLATES / "launch.cpp.j2", launch, "host", _OWN, facts)
    )
    values = launch | {"structs": structs} | _types(kernel, inputs, outputs)
    return units + [_kernel_unit(kernel, build, values, context) for build in builds] + upload_units(kernel)


def _check_inference(kernel: Kernel) -> None:
    """A call's shapes are settled before its profile is chosen."""
    own = kernel.variant.profile.options.get("kernel", {})
    if "shapes" in own:
        raise kernel.error(
            kernel.path("shapes"), "a profile cannot infer shapes", "move it to the operator's `kernel`"
        )
    if kernel.operator.infers_shapes and "tiling" in own:
        message = "with `shapes: inferred`, all profiles have the same op_host sources"
        raise kernel.error(kernel.path("tiling"), message, "list them once, in the operator's `kernel`")


def _formats(kernel: Kernel) -> dict[str, str]:
    """CANN's name for each tensor's format."""
    return {tensor.name: cann_format(tensor.format) for tensor in kernel.operator.tensors}


def uses_model_headers(context: Context) -> bool:
    return _toolkit(context) is None


def _toolkit(context: Context) -> Path | None:
    """The root of CANN, or None where the host model stands in for it."""
    root = context.toolchain.roots.get("cann")
    return Path(root) if root and not under_fixture(context.toolchain) else None


def _cann_folders(context: Context, folders: Sequence[str]) -> tuple[str, ...]:
    """Those that exist of these folders, below each root of CANN's headers or of the host model's."""
    toolkit = _toolkit(context)
    roots = [toolkit / each for each in _CANN_ROOTS] if toolkit else [MODEL_INCLUDE]
    return tuple(str(root / each) for root in roots for each in folders if (root / each).is_dir())


def _host_flags(includes: tuple[str, ...], units: Sequence[CppUnit], context: Context) -> Flags:
    logs = tuple(
        f"{name}={value}"
        for name, value in _LOG_DEFINES.items()
        if any(name in unit or name in unit.named for unit in units)
        and not any(name in unit.defined for unit in units)
    )
    flags = _OWN + Flags(logs, (*includes, *_cann_folders(context, HOST_FOLDERS)), ("-fvisibility=hidden",))
    toolkit = _toolkit(context)
    if toolkit is None:
        return flags
    if not _cann_folders(context, [_BUILDERS]):
        raise UnsupportedError(
            f"a tiling function needs a CANN that has include/{_BUILDERS}, which {toolkit} lacks"
        )
    # Releases divide these symbols among their libraries in different ways.
    uses_base = any(unit.find("Ops", "::", "Base") for unit in units)
    wanted = ("ops_base", *_CANN_LIBRARIES) if uses_base else _CANN_LIBRARIES
    libraries = tuple(name for name in wanted if any(toolkit.glob(f"lib64/lib{name}.*")))
    return flags + Flags(_CANN_DEFINES, libraries=libraries)


def _source_unit(kernel: Kernel, source: str, code: CppCode, op_type: str, flags: Flags) -> Unit:
    name, folders = include_name(kernel, source)
    # Two sources may have one name in different folders.
    stem = (
        f"{re.sub(r'[^A-Za-z0-9]', '_', Path(source).stem)}_{hashlib.sha256(name.encode()).hexdigest()[:4]}"
    )
    values = {
        "source": name,
        "op_type": op_type if code.find("OP_ADD", "(", op_type) else None,
    }
    return Unit(
        f"op_host_{stem}.cpp", _TEMPLATES / "source.cpp.j2", values, "host", flags + Flags(includes=folders)
    )


def _arguments(kernel: Kernel, slots: Sequence[Slot]) -> list[str]:
    default = [*(slot.tensor or ABSENT for slot in slots), "workspace", "tiling"]
    arguments = parse_arguments(kernel, default, ["workspace", "tiling", ABSENT])
    for index, argument in enumerate(arguments):
        if argument.values:
            remedy = "it takes tensors, `workspace` and `tiling`; numbers reach it in the tiling data"
            raise kernel.error(
                kernel.path("args", index), "a kernel with a tiling function takes only pointers", remedy
            )
    return [argument.name for argument in arguments]


def _starts_at_zero(kernel: Kernel, slot: Slot) -> bool:
    value = slot.member.calls.get("InitValue")
    numbers = [text for text in CppCode.of(value or "").texts if text.lstrip(".")[:1].isdigit()]
    if any(number.lower().strip("0.xful") for number in numbers):
        remedy = "opreg can only clear an output: declare it as an input too, and fill it in `data`"
        raise kernel.error(
            ("outputs", slot.tensor or ""), f'"{slot.member.name}" has InitValue({value})', remedy
        )
    return value is not None


def _types(kernel: Kernel, inputs: Sequence[Slot], outputs: Sequence[Slot]) -> dict[str, object]:
    """The types of the DTYPE_ macros, by CANN's names and by the registry's, and those of the slots in order."""
    dtypes = kernel.variant.dtypes
    by_cann = {slot.member.name: dtypes[slot.tensor] for slot in (*inputs, *outputs) if slot.tensor}
    # CANN defines the macro of an absent optional tensor too.
    absent = {slot.member.name: kernel.variant.dtype for slot in (*inputs, *outputs) if not slot.tensor}
    macros = {name.upper(): dtype for name, dtype in (*absent.items(), *dtypes.items(), *by_cann.items())}
    formats = _formats(kernel)
    formats |= {slot.member.name: formats[slot.tensor] for slot in (*inputs, *outputs) if slot.tensor}
    by_macro = {name.upper(): each for name, each in formats.items()}
    return {
        "macros": {
            name: (dtype.cpp, cann_dtype(dtype), by_macro.get(name, "FORMAT_ND"))
            for name, dtype in macros.items()
        },
        "slot_formats": [
            [f"FORMAT_{slot.member.name.upper()}" for slot in side] for side in (inputs, outputs)
        ]
        if set(formats.values()) != {"FORMAT_ND"}
        else [],
        "slot_types": [
            [f"ORIG_DTYPE_{slot.member.name.upper()}" for slot in side] for side in (inputs, outputs)
        ],
    }


def _kernel_unit(kernel: Kernel, build: Build, values: dict[str, object], context: Context) -> Unit:
    soc = context.soc
    queues = not waits_for_other_cores(kernel.code)
    name = (
        kernel.variant.name + f"_key{build.keys[0]}"
        if build.fixed or build.is_one_of_several
        else kernel.variant.name
    )
    values = values | {
        "name": name,
        "source": include_name(kernel, kernel.source)[0],
        "entry": kernel.entry,
        "build": build,
        "template": kernel.declarations[0].template if kernel.declarations else (),
        "qualifiers": ["__global__", *(q for q in _KERNEL_ONLY if q in kernel.code)],
        "uses_matmul": kernel.uses_matmul,
        "block_limits": {
            task.name: soc.cube_cores if task.cubes else MAX_BLOCKS if queues else soc.vector_cores
            for task in build.tasks
        },
    }
    cores = [
        core
        for core, field in (("cube", "cubes"), ("vector", "vectors"))
        if any(getattr(t, field) for t in build.tasks)
    ]
    own = Flags(includes=(str(_HERE / "kernel_include"),)) + _OWN
    flags = own + source_flags(kernel, context) + Flags(includes=_cann_folders(context, ["op_common"]))
    flags = replace(flags, cores=tuple(cores))
    return Unit(f"{name}.asc", _TEMPLATES / "kernel.asc.j2", values, "device", flags)
