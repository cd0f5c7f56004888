"""What each CANN release changes, as one record. Every group of arguments names where upstream uses it.

In an argument, {arch} is an architecture's number and {core} its name in the cce form.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from opreg.hardware import archs_with

if TYPE_CHECKING:
    from opreg.tools import Toolchain


class Sourced(NamedTuple):
    """Arguments or names, with `repository@revision:path` for the upstream file that has them."""

    words: tuple[str, ...]
    source: str


class Release(NamedTuple):
    """How bisheng is called in one series of releases."""

    series: tuple[int, int]
    device: tuple[Sourced, ...]  # makes a unit device source
    optimize: Sourced
    libraries: Sourced
    optional_libraries: Sourced  # linked where the file exists
    sanitize: Sourced
    sanitize_link: tuple[Sourced, ...] = ()
    device_by_architecture: Mapping[str, tuple[Sourced, ...]] = {}  # more, by the architecture's name
    link: tuple[Sourced, ...] = ()
    simulator_libraries: tuple[Sourced, ...] = ()  # without them the simulator is only preloaded
    cpu: tuple[Sourced, ...] = ()  # empty where the release has no CPU run mode
    cpu_launch: tuple[Sourced, ...] = ()

    @property
    def name(self) -> str:
        return "{}.{}".format(*self.series)

    @property
    def qualifiers(self) -> bool:
        """Whether `__vector__`, `__cube__` and `__mix__` state a kernel's core type."""
        return _NO_QUALIFIERS[0] not in self.device

    @property
    def launch_stub(self) -> bool:
        """Whether a launch sets up the system workspace and the flags between cores, as that of -xasc does."""
        return _ASC in self.device

    @property
    def batch_mode(self) -> bool:
        """Whether `__schedmode__(1)` has a launch wait for all its cores. asc-devkit first documents it in 9.1.0."""
        return self.series >= (9, 1)

    @property
    def archs(self) -> tuple[int, ...]:
        """The architectures that it builds for."""
        return archs_with(lambda each: each.first_cann <= self.series)


def _words(text: str, source: str) -> Sourced:
    return Sourced(tuple(text.split()), source)


_CCE_RULES = "catlass@v1.5.0:cmake/modules/CMakeASCENDInformation.cmake"
_CCE_COMPILER = "catlass@v1.5.0:cmake/modules/CMakeDetermineASCENDCompiler.cmake"
_CCE_EXAMPLES = "catlass@v1.5.0:examples/CMakeLists.txt"
_CATLASS = "catlass@0dfcf9df:examples/CMakeLists.txt"
_TILELANG = "tilelang-ascend@95acbd7f:tilelang/jit/adapter/libgen.py"
_ANALYZER_85 = "asc-devkit@v8.5.0:tools/ascc/asc_plugin/src/asc_ast_device_analyzer.cpp"
_RULES_90 = "asc-devkit@v9.0.0:cmake/asc/asc_modules/CMakeASCInformation.cmake"
_RULES_91 = "asc-devkit@0da921b9:cmake/asc/asc_modules/CMakeASCInformation.cmake"
_SANITIZER_90 = (
    "asc-devkit@v9.0.0:examples/01_simd_cpp_api/01_utilities/05_mindstudio_tools/msSanitizer/CMakeLists.txt"
)
_CPU_GUIDE = "asc-devkit@0da921b9:docs/zh/guide/编程指南/调试调优/功能调试/CPU域孪生调试.md"

# The same in every release.
COMMON = _words("-std=c++17 -fPIC", _TILELANG)
DEBUG = _words("-O0 -g", _RULES_91)
DEPENDENCIES = _words("-MD -MF", _RULES_91)
SHARED = _words("-fPIC --shared", _TILELANG)

# The run modes, where a release has them.
RUN_MODE_LINK = _words("-Wl,--disable-new-dtags", _RULES_90)
SIMULATOR_LIBRARIES = _words("runtime_camodel npu_drv_camodel", _RULES_90)
CPU_LINK = _words("--run-mode=cpu -Wl,-Bdynamic,--no-as-needed", _RULES_90)
CPU_INCLUDES = _words(
    "tools/tikicpulib/lib/include include asc/impl/adv_api asc/impl/basic_api asc/impl/c_api "
    "asc/impl/micro_api asc/impl/simt_api asc/impl/utils asc/include asc/include/adv_api "
    "asc/include/adv_api/matmul asc/include/aicpu_api asc/include/basic_api asc/include/c_api "
    "asc/include/interface asc/include/micro_api asc/include/simt_api asc/include/tiling asc/include/utils",
    _RULES_90,
)
CPU_ACL = _words("ascendc_acl_stub", _RULES_90)
CPU_LIBRARIES = _words(
    "cpudebug_cceprint cpudebug_npuchk cpudebug_stubreg cpudebug c_sec stdc++ runtime register "
    "error_manager profapi ge_common_base unified_dlog mmpa dl ascend_dump",
    _RULES_90,
)

_ASC = _words("-xasc --npu-arch=dav-{arch}", _TILELANG)

# The core qualifiers are first attested in 8.5, whose own front end defines them away to parse a unit. Before
# that, the architecture's name (8.2) or the kernel's body (8.3) gives the core type. The values are opreg's.
_NO_QUALIFIERS = (
    _words("-D__vector__=__aicore__ -D__cube__=__aicore__ -D__mix__(cube,vec)=__aicore__", _ANALYZER_85),
    _words("-Wno-macro-redefined -Wno-ignored-attributes", _TILELANG),
)

_8_2 = Release(
    series=(8, 2),
    device=(
        _words("-x cce -pthread", _CCE_RULES),
        _words("--cce-aicore-arch={core}", _CCE_EXAMPLES),
        # -xasc turns this on by itself, and kernels count on it to order the vector and scalar pipes.
        _words("--cce-auto-sync", "asc-devkit@v8.5.0:cmake/asc/legacy_modules/bisheng_intf.cmake"),
        *_NO_QUALIFIERS,
    ),
    device_by_architecture={
        "AtlasA2": (
            _words(
                "-mllvm -cce-aicore-stack-size=0x8000 -mllvm -cce-aicore-function-stack-size=0x8000 "
                "-mllvm -cce-aicore-record-overflow=true -mllvm -cce-aicore-dcci-insert-for-scalar=false",
                _CCE_EXAMPLES,
            ),
        )
    },
    optimize=_words("-O2", _CCE_RULES),
    link=(_words("--cce-fatobj-link", _CCE_RULES),),
    libraries=_words(
        "dl tiling_api platform c_sec nnopbase ascendcl stdc++ runtime", f"{_CCE_EXAMPLES} {_CCE_COMPILER}"
    ),
    optional_libraries=_words("unified_dlog ascend_hal", _CCE_EXAMPLES),
    sanitize=_words("-g --cce-enable-sanitizer", _CCE_EXAMPLES),
    sanitize_link=(_words("--cce-enable-sanitizer --cce-aicore-arch={core}", _CCE_EXAMPLES),),
)

_8_3 = Release(
    series=(8, 3),
    device=(_ASC, *_NO_QUALIFIERS),
    optimize=_words("-O2", _TILELANG),
    libraries=_words("runtime ascendcl m tiling_api platform c_sec dl", _TILELANG),
    # Which of these 8.3 links by itself is not established, and naming one twice does no harm.
    optional_libraries=_words(
        "ascendc_runtime profapi mmpa ascend_dump error_manager ascendalog unified_dlog", _CATLASS
    ),
    sanitize=_words("-g --cce-enable-sanitizer", _CATLASS),
    sanitize_link=(_words("--cce-enable-sanitizer --npu-arch=dav-{arch}", _CATLASS),),
)

_8_5 = _8_3._replace(
    series=(8, 5),
    device=(_ASC,),
    libraries=_words(
        "ascendc_runtime runtime profapi mmpa ascend_dump c_sec error_manager ascendcl tiling_api nnopbase "
        "platform dl",
        _CATLASS,
    ),
    optional_libraries=_words("ascendalog unified_dlog", _CATLASS),
)

_9_0 = _8_5._replace(
    series=(9, 0),
    sanitize=_words("-g --sanitizer", _SANITIZER_90),
    sanitize_link=(),
    simulator_libraries=(SIMULATOR_LIBRARIES,),
    cpu=(
        _words(
            "-g -D_GLIBCXX_USE_CXX11_ABI=0 -DASCENDC_DEBUG=1 -D__NPU_ARCH__={arch} --run-mode=cpu", _RULES_90
        ),
    ),
)

_9_1 = _9_0._replace(
    series=(9, 1),
    optimize=_words("-O3 -DNDEBUG", _RULES_91),
    cpu=(_words("-g -D_GLIBCXX_USE_CXX11_ABI=0 -D__NPU_ARCH__={arch} --run-mode=cpu", _RULES_91),),
    # The guide has each launching source include this; forcing it keeps one source for every target.
    cpu_launch=(_words("-include cpu_debug_launch.h", _CPU_GUIDE),),
)

# Upstream has published nothing that sets 9.2 apart.
_9_2 = _9_1._replace(series=(9, 2))

RELEASES = (_8_2, _8_3, _8_5, _9_0, _9_1, _9_2)


def release_of(toolchain: Toolchain) -> Release | None:
    """The record of the CANN release that a toolchain builds with, if it uses one."""
    toolkit = getattr(toolchain, "toolkit", None)
    return toolkit.release if toolkit else None


def release_for(series: tuple[int, ...]) -> Release | None:
    """The newest record that is not newer than the series. None if the series is older than all."""
    return next((release for release in reversed(RELEASES) if release.series <= series), None)
