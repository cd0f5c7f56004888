"""An operator's C++ files, as its compile lines will preprocess them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from opreg.backend import CppKernels, CppReader, CppUnit
from opreg.hookspecs import Context
from opreg.model import Operator

from .siblings import find_sibling

# The macros of Ascend C and CANN that opreg looks for. A user's header may define them for another build.
KEPT = frozenset(
    [
        "__global__",
        "__aicore__",
        "__vector__",
        "__cube__",
        "__mix__",
        "__kfc_workspace__",
        "GM_ADDR",
        "SyncAll",
        "KERNEL_TASK_TYPE",
        "KERNEL_TASK_TYPE_DEFAULT",
        "REGIST_MATMUL_OBJ",
        "ASCENDC_TPL_ARGS_DECL",
        "TILING_KEY_IS",
        "TILING_KEY_LIST",
        "TILING_KEY_VAR",
        "GET_TILING_DATA",
        "REGISTER_TILING_DEFAULT",
        "REGISTER_TILING_FOR_TILINGKEY",
        "BEGIN_TILING_DATA_DEF",
        "END_TILING_DATA_DEF",
        "REGISTER_TILING_DATA_CLASS",
        "TILING_DATA_FIELD_DEF",
        "TILING_DATA_FIELD_DEF_ARR",
        "TILING_DATA_FIELD_DEF_STRUCT",
        "OP_ADD",
        "IMPL_OP",
        "IMPL_OP_OPTILING",
    ]
)
# The names that the compiler, the C library, the toolkit or the generated unit may define.
_FOREIGN = re.compile(
    r"(_|ASC|ACL|CANN|OPS?_|OPREG_|DLOG_|(C_)?DT_|(ORIG_)?DTYPE_|FORMAT_|SPLIT_CORE_|KERNEL_|M_|FLT_|DBL_"
    r"|(GET|COPY)_(TPL_)?TILING_|REGIST|IMPL_OP|REPORT_|(ENABLE_)?CV_COMM).*|.*_(MAX|MIN)"
    r"|NDEBUG|NULL|NAN|INFINITY|EOK|ASSERT|assert|(un)?likely|K_MAX_SHAPE_DIM|linux|unix"
)
# These options bring headers or macros that opreg does not read.
_UNREAD = ("-I", "-i", "@", "-Wp,", "-X")


def is_foreign(name: str) -> bool:
    """Whether a macro of this name may come from a header that opreg does not read."""
    return name in KEPT or bool(_FOREIGN.fullmatch(name))


def resolve(folder: str, name: str) -> str:
    """The path, from the project's root or absolute, of a file that is named from `folder`."""
    return posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))


class Sources:
    """What has been read for one operator. All its variants share it."""

    def __init__(self) -> None:
        self._readers: dict[Path, CppReader] = {}
        self._units: dict[object, CppUnit] = {}
        self._kernels: dict[CppUnit, CppKernels] = {}
        self.shared: dict[object, Any] = {}

    def reader(self, root: Path) -> CppReader:
        return self._readers.setdefault(root, CppReader(root))

    def unit(
        self, operator: Operator, context: Context, file: str, includes: Sequence[str], *, device: bool
    ) -> CppUnit:
        """A file after the user's headers, macros and conditions."""
        settings = context.settings
        defines = _defines([*(f"-D{each}" for each in operator.defines), *settings.cxxflags])
        if device:
            architecture = context.soc.architecture
            defines = {
                "__NPU_ARCH__": str(architecture.number),
                "__CCE_AICORE__": architecture.cce_name[1:],
                "__CCE_KT_TEST__": None,  # only a project's own unit tests define it
                **defines,
            }
        unread = any(word.startswith(_UNREAD) for word in settings.cxxflags) or any(
            settings.environ.get(name) for name in ("CPATH", "CPLUS_INCLUDE_PATH")
        )

        def foreign(name: str) -> bool:
            return unread or is_foreign(name)

        key = (context.root, file, tuple(includes), tuple(defines.items()), unread)
        if key not in self._units:
            locate = cache(partial(find_sibling, context, file, includes)) if device else None
            reader = self.reader(context.root)
            self._units[key] = reader.preprocess(file, includes, defines, foreign, KEPT, locate=locate)
        return self._units[key]

    def kernels(self, unit: CppUnit) -> CppKernels:
        if unit not in self._kernels:
            self._kernels[unit] = CppKernels(unit)
        return self._kernels[unit]


def _defines(options: Sequence[str]) -> dict[str, str | None]:
    """The macros of a command line, with None for one that it undefines."""
    defines: dict[str, str | None] = {}
    rest = iter(options)
    for option in rest:
        if option.startswith(("-D", "-U")):
            name, equals, value = (option[2:] or next(rest, "")).partition("=")
            defines[name] = value if equals else "1"
            if option.startswith("-U"):
                defines[name] = None
    return defines
