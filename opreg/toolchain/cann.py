"""bisheng's command lines, for the device and for CANN's simulator and CPU run modes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from opreg.errors import UnsupportedError, UserError
from opreg.hardware import Soc
from opreg.plan import Flags, Step
from opreg.settings import Settings
from opreg.toolchain import releases
from opreg.toolchain.base import is_library_file
from opreg.toolchain.device import describe_soc, probe_soc_name
from opreg.toolchain.discover import watched_places
from opreg.toolchain.environment import DEVICES, DRIVER_FOLDERS, toolkit_variables
from opreg.toolchain.fixture import UNIT_VARIABLE
from opreg.toolchain.releases import RELEASES, Sourced
from opreg.toolchain.toolkit import Toolkit, probed_places

_SIMULATORS = ("tools/simulator", "{A}/simulator", "simulator")
_CPU_FOLDER = "tools/tikicpulib/lib"


class CannToolchain:
    """The Toolchain of the targets npu, cann-sim and cann-cpu."""

    def __init__(self, settings: Settings, toolkit: Toolkit, why: str) -> None:
        self.toolkit = toolkit
        self.target = "npu" if settings.target == "auto" else settings.target
        self.release: str | None = toolkit.version.name
        self.roots: Mapping[str, str] = {"cann": str(toolkit.root)}
        self._settings = settings
        self._record = toolkit.release
        self._why = why
        if self.target == "cann-cpu" and not self._record.cpu:
            first = next(release.name for release in RELEASES if release.cpu)
            raise UserError(
                f"target=cann-cpu needs CANN {first} or later, and {toolkit.root} is {self.release}",
                remedy="name a newer toolkit with cann=, or use target=cann-sim or target=host",
            )
        if self.target == "cann-cpu" and settings.sanitize:
            remedy = "the sanitizer instruments device code: use it with target=npu or target=cann-sim"
            raise UserError("sanitize=1 does not apply to target=cann-cpu", remedy=remedy)

    @property
    def reason(self) -> str:
        toolkit = self.toolkit
        name = f"CANN {self.release}"
        if toolkit.fixture:
            name = f"layout fixture of {name}, which runs on the host model,"
        text = f"{name} in {toolkit.root}, chosen by {self._why}"
        if toolkit.version.series != self._record.series:
            text += f"; opreg does not know this release, and builds as for {self._record.name}"
        return text

    @property
    def folder(self) -> str:
        # Two installs may bear one version.
        place = hashlib.sha256(bytes(self.toolkit.root)).hexdigest()[:6]
        modes = {
            "fixture": self.toolkit.fixture,
            "debug": self._settings.debug,
            "san": self._settings.sanitize,
        }
        return "-".join([self.target, self.toolkit.version.name, place, *filter(modes.get, modes)])

    @property
    def watched(self) -> Sequence[str]:
        toolkit = self.toolkit
        places = [*probed_places(toolkit.root, toolkit.machine), *DRIVER_FOLDERS, DEVICES / "davinci_manager"]
        if folder := toolkit.platform_config():
            places += sorted(folder.glob("*.ini"))
        if self.target != "npu":
            places += toolkit.folders([*_SIMULATORS, _CPU_FOLDER, *releases.CPU_INCLUDES.words])
        return list(dict.fromkeys([*watched_places(self._settings), *map(str, places)]))

    def choose_soc(self) -> tuple[Soc | None, str]:
        return self._soc

    @cached_property
    def _soc(self) -> tuple[Soc | None, str]:
        if self._settings.soc:
            return describe_soc(self._settings.soc, self.toolkit), "soc="
        if self.target != "npu":
            return None, "the default, as no device is used"
        return describe_soc(probe_soc_name(self.toolkit, self._settings.environ), self.toolkit), "the device"

    def support(self) -> Sequence[Step]:
        return ()

    def compile(self, source: str, output: str, soc: Soc, flags: Flags, *, device: bool) -> Step:
        self._require(soc)
        record, cpu = self._record, self.target == "cann-cpu"
        groups = [releases.COMMON, self._optimization()]
        if device:
            groups += record.device + record.device_by_architecture.get(soc.architecture.name, ())
            groups += [record.sanitize] if self._settings.sanitize else []
        cpu_mode = _fill(record.cpu + record.cpu_launch, soc, flags) if cpu else []
        if not device:
            # Plain C++ only has to agree with the run mode's libraries on the layout of std::string.
            cpu_mode = [word for word in cpu_mode if word.startswith("-D_GLIBCXX")]
            cpu_mode += ["-DOPREG_CPU_RUN_MODE"] if cpu else []
        system = self.toolkit.folders(releases.CPU_INCLUDES.words) if cpu else []
        depfile = f"{output}.d"
        unit = " ".join([soc.name, _core(soc, flags), *["clang"] * flags.clang])
        argv = [
            str(self.toolkit.compiler),
            *_fill(groups, soc, flags),
            *(f"-D{define}" for define in flags.defines),
            *cpu_mode,
            *(f"-I{folder}" for folder in dict.fromkeys(flags.includes)),
            *(f"-isystem{folder}" for folder in system),
            *(f"-I{folder}" for folder in ([] if cpu and device else self._includes)),
            *flags.options,
            *self._settings.cxxflags,
            *releases.DEPENDENCIES.words,
            depfile,
            *("-c", source, "-o", output),
        ]
        return Step(
            f"compile {PurePosixPath(source).name}",
            tuple(argv),
            inputs=(source,),
            outputs=(output,),
            search=flags.includes,
            depfile=depfile,
            environment={**self._variables, **({UNIT_VARIABLE: unit} if self.toolkit.fixture else {})},
            identity=self._identity,
            cost=8.0 if device else 1.0,
        )

    def link(self, objects: Sequence[str], output: str, soc: Soc, flags: Flags) -> Step:
        self._require(soc)
        record = self._record
        groups = [*record.link, releases.SHARED, *(record.sanitize_link if self._settings.sanitize else ())]
        files = [name for name in flags.libraries if is_library_file(name)]
        own = [name if name in files else f"-l{name}" for name in flags.libraries]
        folders = [*flags.library_dirs, *self.toolkit.library_folders(), *self.toolkit.stub_folders()]
        argv = [
            str(self.toolkit.compiler),
            *_fill(groups, soc, flags),
            *objects,
            *("-o", output),
            *self._run_mode_link(soc),
            *(f"-L{folder}" for folder in dict.fromkeys(folders)),
            *self._libraries(own, soc),
            *self._settings.linkflags,
            *flags.link_last,
        ]
        return Step(
            f"link {PurePosixPath(output).name}",
            tuple(argv),
            inputs=(*objects, *dict.fromkeys(files)),
            outputs=(output,),
            environment=self._variables,
            identity=self._identity,
        )

    def runtime(self, soc: Soc) -> tuple[str, Mapping[str, str]]:
        toolkit = self.toolkit
        first = self._run_mode_folders(soc) if soc.arch in self._record.archs else []
        variables = toolkit_variables(toolkit, self._settings.environ, first)
        name = "libascendcl.so"
        if self.target == "cann-cpu":
            name = f"lib{releases.CPU_ACL.words[0]}.so"
        if self.target == "cann-sim":
            # ACL is loaded before the operator, and would bind to the device's runtime whatever that links.
            variables["LD_PRELOAD"] = ":".join(f"lib{each}.so" for each in releases.SIMULATOR_LIBRARIES.words)
        paths = [folder / name for folder in [*first, *toolkit.library_folders()]]
        return str(next((path for path in paths if path.exists()), paths[0])), variables

    def _require(self, soc: Soc) -> None:
        if soc.arch not in self._record.archs:
            first = "{}.{}".format(*soc.architecture.first_cann)
            raise UnsupportedError(f"{soc.name} needs CANN {first} or later, and this is {self.release}")

    def _optimization(self) -> Sourced:
        # The sanitizer does not work at -O0, and brings its own -g.
        return (
            releases.DEBUG if self._settings.debug and not self._settings.sanitize else self._record.optimize
        )

    def _libraries(self, own: list[str], soc: Soc) -> list[str]:
        record = self._record
        if self.target == "cann-cpu":
            # CPU mode brings its own ACL, and forbids the real one.
            words = [word for word in own if word != "-lascendcl"]
            words += _linked([*releases.CPU_ACL.words, soc.architecture.model_library])
            words += soc.architecture.model_link_options
            words += _linked(releases.CPU_LIBRARIES.words)
        else:
            optional = [name for name in record.optional_libraries.words if self.toolkit.library(name)]
            words = [*own, *_linked([*record.libraries.words, *optional])]
            if self.target == "cann-sim":
                models = [name for group in record.simulator_libraries for name in group.words]
                words = [*_linked(models), *(word for word in words if word != "-lascend_hal")]
        # A library serves those before it, so of two mentions the last is the one to keep.
        return list(dict.fromkeys(reversed(words)))[::-1]

    def _run_mode_link(self, soc: Soc) -> list[str]:
        if self.target == "npu" or (self.target == "cann-sim" and not self._record.simulator_libraries):
            return []
        words = list(releases.RUN_MODE_LINK.words)
        for folder in self._run_mode_folders(soc):
            words += [f"-L{folder}", f"-Wl,-rpath,{folder}"]
        return words + list(releases.CPU_LINK.words if self.target == "cann-cpu" else ())

    def _run_mode_folders(self, soc: Soc) -> list[Path]:
        """The libraries that stand in for the device. Raises UserError if the toolkit lacks them."""
        if self.target == "npu":
            return []
        model = soc.architecture.model_soc
        if self.target == "cann-sim":
            return [self._simulator([f"dav_{soc.arch}", soc.name, model])]
        folders = [self._part("CPU run mode", [place]) for place in (_CPU_FOLDER, f"{_CPU_FOLDER}/{model}")]
        return [*self.toolkit.library_folders()[:1], *folders, self._simulator([model, f"dav_{soc.arch}"])]

    def _simulator(self, names: Sequence[str]) -> Path:
        return self._part("simulator", [f"{base}/{name}/lib" for base in _SIMULATORS for name in names])

    def _part(self, part: str, places: Sequence[str]) -> Path:
        if found := self.toolkit.folders(places):
            return found[0]
        raise UserError(
            f"target={self.target} needs CANN's {part}, and {self.toolkit.root / places[0]} is missing",
            remedy="install the whole Ascend-cann-toolkit package, or use target=host",
        )

    @cached_property
    def _includes(self) -> list[Path]:
        return self.toolkit.includes()

    @cached_property
    def _variables(self) -> Mapping[str, str]:
        return toolkit_variables(self.toolkit, self._settings.environ)

    @cached_property
    def _identity(self) -> str:
        # bisheng is too large to hash on every build; its two ends tell one build of it from another.
        size = self.toolkit.compiler.stat().st_size
        with self.toolkit.compiler.open("rb") as file:
            digest = hashlib.sha256(file.read(65536))
            file.seek(max(0, size - 65536))
            digest.update(file.read())
        return f"CANN {self.release} {self.toolkit.machine} bisheng {size} {digest.hexdigest()[:16]}"


def _fill(groups: Iterable[Sourced], soc: Soc, flags: Flags) -> list[str]:
    return [word.format(arch=soc.arch, core=_core(soc, flags)) for group in groups for word in group.words]


def _core(soc: Soc, flags: Flags) -> str:
    """The architecture and core type, as the cce form names them."""
    architecture = soc.architecture
    if len(set(flags.cores)) > 1 or not architecture.split_cores:
        return f"dav-{architecture.cce_name}"
    return f"dav-{architecture.cce_name}" + ("-cube" if "cube" in flags.cores else "-vec")


def _linked(names: Iterable[str]) -> list[str]:
    return [f"-l{name}" for name in names]
