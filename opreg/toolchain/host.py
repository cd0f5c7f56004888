"""The host target: any C++17 compiler, and opreg's host model."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from opreg.errors import UnsupportedError, UserError
from opreg.hardware import Soc, find_soc
from opreg.hostmodel import COMMON_FLAGS, COVERAGE_NOTES, FOLDER, MODEL_INCLUDE
from opreg.hostmodel.arguments import CANN_LIBRARIES
from opreg.plan import Flags, Step
from opreg.settings import Settings
from opreg.toolchain.base import is_library_file
from opreg.toolchain.discover import watched_places
from opreg.toolchain.wrappers import programs_behind, read_head

_CLANGS = ("clang++", *(f"clang++-{version}" for version in range(22, 13, -1)))
_COMPILERS = ("g++", "c++", *_CLANGS)
# The last three let loops with sqrt or a choice vectorise, and change no result.
_LIBRARY_FLAGS = ("-O2", "-fvisibility=hidden", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd")
# It names no folder above the package, so that every installation has the same key in the cache.
_PREFIX_MAP = f"-ffile-prefix-map={FOLDER.parent}/=opreg/"
# Cores run on several threads.
_COVERAGE_FLAGS = ("-O0", "--coverage", "-fprofile-update=atomic")
# A check's process never reaches exit(), so it calls these itself.
_COVERAGE_LINK_FLAGS = ("--coverage", "-Wl,-u,__gcov_dump,-u,__gcov_reset")
_DRIVER = ("hostmodel/*.py", "files/cpp/*.py", "hardware/architectures.py")  # what decides how it compiles


def soc_fields(soc: Soc) -> str:
    """The SoC as the driver takes it. Raises UnsupportedError if the model lacks its architecture."""
    if not soc.architecture.host_model:
        raise UnsupportedError(f"the host model has Atlas A2, A3 and Ascend 950 parts, and not {soc.name}")
    memories = (soc.ub_bytes, soc.l1_bytes, soc.l0a_bytes, soc.l0b_bytes, soc.l0c_bytes, soc.bias_bytes)
    fields = (soc.name, soc.arch, soc.cube_cores, soc.vector_cores, *memories, soc.architecture.fixpipe_bytes)
    return ",".join(map(str, fields))


@cache
def library_name() -> str:
    """The model's file and soname. The loader shares a library by name, so each version needs its own."""
    digest = hashlib.sha256()
    for folder, children, names in os.walk(FOLDER):
        children.sort()
        for name in sorted(name for name in names if name.endswith((".h", ".cpp"))):
            digest.update(Path(folder, name).read_bytes())
    return f"libopreg_host-{digest.hexdigest()[:12]}.so"


@cache
def driver_identity(package: Path = FOLDER.parent) -> str:
    """A digest of the compile driver's code."""
    files = sorted(file for pattern in _DRIVER for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _core_type(soc: Soc, flags: Flags) -> list[str]:
    """For kernels that do not state theirs, in the older dialect's words."""
    suffix = "" if len(set(flags.cores)) > 1 else "-cube" if "cube" in flags.cores else "-vec"
    return [f"--cce-aicore-arch=dav-{soc.architecture.cce_name}{suffix}"] if flags.cores else []


class HostToolchain:
    """The Toolchain of the target host."""

    target = "host"
    release = None

    def __init__(self, settings: Settings, reason: str) -> None:
        self.reason = reason
        self.folder = "host-debug" if settings.debug else "host"
        if settings.coverage:
            self.folder = "host-coverage"
        self.roots: Mapping[str, str] = {}
        self._settings = settings
        if settings.sanitize:
            remedy = "the host model always checks memory and ordering: leave the setting out"
            raise UserError("sanitize=1 is for CANN's sanitizer, and the target is host", remedy=remedy)

    @property
    def library(self) -> str:
        return f"{self._settings.build_dir}/host/model/{library_name()}"

    @cached_property
    def compiler(self) -> tuple[str, ...]:
        """The command. One that is missing fails only when something is compiled, so that planning needs none."""
        named = self._settings.cxx or self._settings.environ.get("CXX", "")
        if not named.strip():
            return (next((name for name in _COMPILERS if self._which(name)), _COMPILERS[0]),)
        try:
            words = (named,) if self._which(named) else tuple(shlex.split(named))
        except ValueError:
            words = (named,)
        if not self._which(words[0]):
            source = "cxx=" if self._settings.cxx else "CXX"
            raise UserError(
                f'{source} names "{words[0]}", which is not a program that can be run',
                remedy="name a C++17 compiler, such as g++ or clang++",
            )
        return words

    @property
    def _named(self) -> str:
        return self._settings.cxx or self._settings.environ.get("CXX", "").strip()

    @cached_property
    def clang(self) -> tuple[str, ...]:
        named = self._named
        found = self.compiler if named else next(((name,) for name in _CLANGS if self._which(name)), ())
        programs = [Path(path) for path in map(self._which, found) if path]
        if not any("clang" in each.name or "clang" in each.resolve().name for each in programs):
            cause = f"the compiler is {named}" if named else "none is on PATH"
            raise UserError(
                f"this operator's headers compile only with clang, and {cause}",
                remedy="install clang and name it with cxx=clang++, or leave cxx= and CXX unset",
            )
        return found

    @cached_property
    def any_clang(self) -> tuple[str, ...]:
        """The compiler if it is a clang, else the one on PATH, else nothing."""
        try:
            return self.clang
        except UserError:
            return next(((name,) for name in _CLANGS if self._which(name)), ())

    @cached_property
    def identity(self) -> str:
        return self._identify(self.compiler)

    @cached_property
    def _clang_identity(self) -> str:
        return self._identify(self.clang)

    def _identify(self, compiler: Sequence[str]) -> str:
        """Running the compiler to ask its version would start a process while planning."""
        digest = hashlib.sha256(platform.machine().encode())
        for program in self._programs(compiler)[0]:
            digest.update(b"%d %s" % (program.stat().st_size, read_head(program)))
        return digest.hexdigest()[:16]

    def _programs(self, compiler: Sequence[str]) -> tuple[list[Path], list[str]]:
        named = list(filter(None, map(self._which, compiler)))
        return programs_behind(named, _COMPILERS, self._path, self._settings.root)

    @property
    def _path(self) -> list[str]:
        return list(filter(None, self._settings.environ.get("PATH", os.defpath).split(os.pathsep)))

    @property
    def watched(self) -> Sequence[str]:
        places = watched_places(self._settings) if self._settings.target == "auto" else []
        clang = next(filter(self._which, _CLANGS), _CLANGS[0])
        programs, wrapped = self._programs([*self.compiler, clang])
        names = [*_COMPILERS, *self.compiler, *wrapped]
        places += [str(Path(folder, name)) for folder in self._path for name in names]
        places += map(str, programs)
        sources = FOLDER / "src"
        return [*dict.fromkeys(places), str(sources), *(str(p) for p in sources.iterdir() if p.is_dir())]

    def choose_soc(self) -> tuple[Soc | None, str]:
        if self._settings.soc:
            return find_soc(self._settings.soc), "soc="
        return None, "the default, as no device is used"

    def support(self) -> Sequence[Step]:
        return self._support

    @cached_property
    def _support(self) -> Sequence[Step]:
        steps = [self.model_object(source) for source in sorted(FOLDER.glob("src/**/*.cpp"))]
        objects = [step.outputs[0] for step in steps]
        options = ("-shared", "-pthread", f"-Wl,-soname,{library_name()},-Bsymbolic-functions,-z,defs")
        argv = (*self.compiler, *options, *objects, "-o", self.library)
        link = Step(
            "link the host model", argv, tuple(objects), (self.library,), identity=self.identity, shared=True
        )
        return (*steps, link)

    def model_object(self, source: Path) -> Step:
        """Compile one of the model's own sources. The user's flags stay out, so that all projects share it."""
        name = source.relative_to(FOLDER)
        output = f"{self._settings.build_dir}/host/model/{name.with_suffix('.o')}"
        search = (str(MODEL_INCLUDE), str(FOLDER / "src"))
        argv = [
            *self.compiler,
            *COMMON_FLAGS,
            *_LIBRARY_FLAGS,
            _PREFIX_MAP,
            *(f"-I{each}" for each in search),
        ]
        return Step(
            f"compile the host model's {name.as_posix().removeprefix('src/')}",
            (*argv, "-MMD", "-MF", f"{output}.d", "-c", str(source), "-o", output),
            inputs=(str(source),),
            outputs=(output,),
            search=search,
            depfile=f"{output}.d",
            identity=self.identity,
            shared=True,
            cost=2.0,
        )

    def compile(self, source: str, output: str, soc: Soc, flags: Flags, *, device: bool) -> Step:
        depfile = f"{output}.d"
        compiler = self.clang if flags.clang else self.compiler
        script = (sys.executable, "-IS", str(FOLDER / "__main__.py"))
        identity = self._clang_identity if flags.clang else self.identity
        counting, notes = [], []
        # Counters need the run-time library of their own compiler, and the link has only one.
        if self._settings.coverage and compiler == self.compiler:
            counting = [f"--counters={output}.counters"]
            notes = [f"{output}.counters/{name}" for name in COVERAGE_NOTES]
            identity += f" {self._settings.root}"  # the object holds that folder's absolute path
        second = []
        if device and not counting and not self._named and self.any_clang not in ((), compiler):
            second = [f"--else={self.any_clang[0]}"]
            identity += f" {self._clang_identity}"
        argv = [
            *(*script, shlex.join(compiler), soc_fields(soc), *counting, *second),
            *(["--precompile", "-xasc", *_core_type(soc, flags)] if device else []),
            *(("-O0", "-g") if self._settings.debug else ()),
            *(f"-D{define}" for define in flags.defines),
            *(f"-I{folder}" for folder in dict.fromkeys(flags.includes)),
            *flags.options,
            *self._settings.cxxflags,
            *(_COVERAGE_FLAGS if counting else ()),
            *("-MD", "-MF", depfile, "-c", source, "-o", output),
        ]
        return Step(
            f"compile {PurePosixPath(source).name}",
            tuple(argv),
            inputs=(source,),
            outputs=(output, *notes),
            search=(*flags.includes, str(MODEL_INCLUDE)),
            depfile=depfile,
            identity=f"{identity} {driver_identity()}",
            cost=1.0 if device else 0.5,
            resident=len(script),
        )

    def sides_words(self, soc: Soc, compile_step: Step) -> list[str]:
        """How clang checks a device unit that this compiles: its command, or "" without one; the SoC; the arguments."""
        arguments = compile_step.argv[compile_step.argv.index("-xasc") :]
        return [shlex.join(self.any_clang), soc_fields(soc), *arguments]

    def link(self, objects: Sequence[str], output: str, soc: Soc, flags: Flags) -> Step:
        files = [name for name in flags.libraries if is_library_file(name)]
        names = [name for name in flags.libraries if name not in CANN_LIBRARIES]
        model = os.path.relpath(PurePosixPath(self.library).parent, PurePosixPath(output).parent)
        argv = [
            *(*self.compiler, "-shared", "-pthread", *objects, "-o", output),
            *(f"-L{folder}" for folder in dict.fromkeys(flags.library_dirs)),
            *(name if name in files else f"-l{name}" for name in names),
            # A wheel and an installation have the model one folder above the library.
            *(self.library, f"-Wl,-rpath,$ORIGIN/{model}:$ORIGIN/..", "-Wl,-z,defs"),
            *(_COVERAGE_LINK_FLAGS if self._settings.coverage else ()),
            *self._settings.linkflags,
            *flags.link_last,
        ]
        return Step(
            f"link {PurePosixPath(output).name}",
            tuple(argv),
            inputs=(*objects, *dict.fromkeys(files), self.library),
            outputs=(output,),
            identity=self.identity,
            cost=0.1,
        )

    def runtime(self, soc: Soc) -> tuple[str, Mapping[str, str]]:
        return self.library, {}

    def _which(self, name: str) -> str | None:
        place = str(self._settings.root / name) if "/" in name else name
        return shutil.which(place, path=self._settings.environ.get("PATH", os.defpath))
