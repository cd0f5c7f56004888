"""What each architecture can do, as one record. Other code asks the record, and never compares its number."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .cube import CUBE_TYPES, WITH_ANY_FLOAT_BIAS, CubeType
from .dtypes import DTYPES

KIB = 1024
MIB = 1024 * KIB


class Architecture(NamedTuple):
    """One generation of the AI Core. The comment above a group of fields names the source of their values."""

    number: int  # as in --npu-arch=dav-NNNN
    name: str  # a library's table of the architectures that it serves uses this as its key

    # src/platform/platform_config in hicann/runtime at 681ef761. A toolkit's own copy may give a Soc other sizes.
    memories: Mapping[str, int]  # bytes; BT is the bias table
    split_cores: bool  # cube and vector units are separate cores, two vector cores to each cube core
    dtypes: frozenset[str]

    # RESERVED_WORKSPACE in asc-devkit's kernel_utils_constants.h.
    system_workspace: int

    # cmake/asc/asc_modules/CMakeASCInformation.cmake in asc-devkit at v9.0.0.
    first_cann: tuple[int, int]  # the first series, of those that opreg knows, that builds for it
    cce_name: str  # as in --cce-aicore-arch=dav-NAME; split cores add -cube or -vec
    model_soc: str  # the folder of its CPU-mode and simulator libraries
    model_library: str
    model_link_options: tuple[str, ...] = ()

    # The reference and sources of asc-devkit at 0da921b9. The two tables are empty where opreg generates no kernel.
    casts: Mapping[str, tuple[str, ...]] = {}  # Cast.md: the targets of each type, in one call
    cube_types: Mapping[str, CubeType] = {}  # by the operands' type; cube.py has the source
    mx_matmul: bool = False  # MmadMx.md: float8 operands with e8m0 scales
    long_rows: bool = False  # data_copy_wrapper_nd.h: rows over 65,535 elements need no intrinsicsCheck
    data_copy_pad: bool = False  # DataCopyPad's pages
    sort32: bool = False  # Sort32.md
    select_ub_bytes: int = 0  # Select.md: what it keeps for itself of the end of UB

    # What opreg's host model needs, for the architectures that it has. The macros are those of bisheng.
    host_model: bool = False
    fixpipe_bytes: int = 0
    macros: tuple[str, ...] = ()  # on both kinds of core

    # 约束说明.md of its guide to compiling: bisheng deduces the core type of a unit's only kernel.
    deduces_cores: bool = False
    # compile_op.py of its operator build: a cube core clears Matmul's messages in the system workspace first.
    clears_workspace: bool = False
    # LocalMemBar.md, and its other pages on Reg: vector code may work on registers.
    register_api: bool = False

    @property
    def flag_name(self) -> str:
        """The value of --npu-arch."""
        return f"dav-{self.number}"


def _kib(**sizes: int) -> dict[str, int]:
    return {memory: size * KIB for memory, size in sizes.items()}


_FLOAT8 = frozenset({"e4m3", "e5m2", "e8m0"})

_A2_CASTS: dict[str, tuple[str, ...]] = {
    "float32": ("float32", "float16", "bfloat16", "int16", "int32", "int64"),
    "float16": ("float32", "int8", "uint8", "int16", "int32"),
    "bfloat16": ("float32", "int32"),
    "int8": ("float16",),
    "uint8": ("float16",),
    "int16": ("float16", "float32"),
    "int32": ("float16", "float32", "int16", "int64"),
    "int64": ("float32", "int32"),
}
_CASTS_ADDED_BY_950 = {
    "float32": ("e4m3", "e5m2"),
    "float16": ("bfloat16",),
    "bfloat16": ("float16",),
    "e4m3": ("float32",),
    "e5m2": ("float32",),
    "int8": ("int16", "int32"),
    "uint8": ("uint16", "uint32"),
    "int16": ("uint8", "int32", "uint32"),
    "uint16": ("uint8", "uint32"),
    "int32": ("uint8", "uint16"),
    "uint32": ("uint8", "int16", "uint16"),
}

_RECORDS = (
    Architecture(
        number=2002,
        name="Ascend310P",
        memories=_kib(UB=256, L1=1024, L0A=64, L0B=64, L0C=256, BT=0),
        split_cores=False,
        dtypes=frozenset(DTYPES) - _FLOAT8 - {"bfloat16"},
        system_workspace=2 * MIB,
        first_cann=(8, 2),
        cce_name="m200",
        model_soc="Ascend310P1",
        model_library="_pvmodel",
    ),
    Architecture(
        number=2201,
        name="AtlasA2",  # Atlas A3 has the same core
        memories=_kib(UB=192, L1=512, L0A=64, L0B=64, L0C=128, BT=1),
        split_cores=True,
        dtypes=frozenset(DTYPES) - _FLOAT8,
        system_workspace=16 * MIB,
        first_cann=(8, 2),
        cce_name="c220",
        model_soc="Ascend910B1",
        model_library="pem_davinci",
        casts=_A2_CASTS,
        cube_types=CUBE_TYPES,
        data_copy_pad=True,
        sort32=True,
        select_ub_bytes=8 * KIB,
        deduces_cores=True,
        clears_workspace=True,
        host_model=True,
        fixpipe_bytes=7 * KIB,
    ),
    Architecture(
        number=3510,
        name="Ascend950",
        memories=_kib(UB=248, L1=512, L0A=64, L0B=64, L0C=256, BT=4),  # Select's 8 KiB lie beyond this UB
        split_cores=True,
        dtypes=frozenset(DTYPES),
        system_workspace=16 * MIB,
        first_cann=(9, 0),
        cce_name="c310",
        model_soc="Ascend950PR_9599",
        model_library="pem_davinci",
        model_link_options=("-pthread",),
        casts={
            source: _A2_CASTS.get(source, ()) + _CASTS_ADDED_BY_950.get(source, ())
            for source in _A2_CASTS | _CASTS_ADDED_BY_950
        },
        cube_types=WITH_ANY_FLOAT_BIAS,
        mx_matmul=True,
        long_rows=True,
        data_copy_pad=True,
        sort32=True,
        register_api=True,
        host_model=True,
        fixpipe_bytes=16 * KIB,
        macros=("__DAV_C310__",),
    ),
)

ARCHITECTURES = {record.number: record for record in _RECORDS}


def archs_with(capability: Callable[[Architecture], object]) -> tuple[int, ...]:
    """The numbers of the architectures that have a capability, as `Defaults.archs` takes them."""
    return tuple(record.number for record in _RECORDS if capability(record))
