"""Compiles and links Ascend C for the host model, with an ordinary C++ compiler."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from opreg.hostmodel import FOLDER, INCLUDE, DriverError
from opreg.hostmodel.arguments import Command, Source
from opreg.hostmodel.unit import Staged, stage

# Kernels pun types freely, and a fused multiply-add would make results depend on the host.
COMMON_FLAGS = ("-std=c++17", "-fPIC", "-pthread", "-ffp-contract=off", "-fno-strict-aliasing")
# The output is the same wherever opreg is installed.
PREFIX_MAP = f"-ffile-prefix-map={FOLDER.parents[1]}/="

_CUBE, _VECTOR = 1, 2  # AscendC::AIC and AscendC::AIV
_CORE_MACROS = {
    _CUBE: ("__DAV_CUBE__", "__DAV_{}_CUBE__", "SPLIT_CORE_CUBE"),
    _VECTOR: ("__DAV_VEC__", "__DAV_{}_VEC__", "SPLIT_CORE_VEC"),
}
_CORES = {"2201": ("C220", 220), "3510": ("C310", 310)}
_SIDES = "opregCubeSides"


class CommandError(Exception):
    """A tool failed, and has said why."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        # A shell's way to say that a signal ended it.
        self.status = status if status > 0 else 128 - status


class Driver:
    """`soc` holds the fields of the C++ struct Soc, with commas between them."""

    def __init__(self, compiler: Sequence[str], soc: str, command: Command) -> None:
        self._compiler = list(compiler)
        self._soc = soc
        self._command = command

    def compile(self, source: Source, output: str, *, isolate: bool = False) -> None:
        """With `isolate`, a device object keeps all its symbols to itself; it is reached by its constructors."""
        command = self._command
        depfile = (command.depfile or str(Path(output).with_suffix(".d"))) if command.writes_depfile else ""
        if not source.device:
            self._run_compiler([*self._depend(output, depfile), source.path], output)
            return
        with tempfile.TemporaryDirectory(prefix="opreg-") as name:
            folder = Path(name)
            staged = stage(source.path, command.quote_includes, command.includes, folder, command.cores)
            cubes, vectors = (any(counts) for counts in zip(*staged.shapes, strict=True))
            types = [_VECTOR, _CUBE] if cubes and vectors else [_CUBE] if cubes else [_VECTOR]
            objects = [str(folder / f"{each}.o") for each in types]
            for core_type, path in zip(types, objects, strict=True):
                words = self._device_words(staged, core_type, twice=len(types) > 1)
                self._run_compiler([*self._depend(output, depfile and f"{path}.d"), *words], path)
            if depfile:
                _merge_depfiles([Path(f"{path}.d") for path in objects], Path(depfile), staged)
            _join(objects, output, isolate=isolate)

    def build(self, library: Path | None = None, start: Path | None = None) -> None:
        """Carry out the whole command. Linking takes the model's library, and a program the object that starts it."""
        command = self._command
        if command.product == "object":
            for source in command.sources:
                self.compile(source, command.output or f"{Path(source.path).stem}.o")
            return
        output = command.output or "a.out"
        with tempfile.TemporaryDirectory(prefix="opreg-") as folder:
            words = [w if isinstance(w, str) else f"{folder}/{i}.o" for i, w in enumerate(command.link)]
            for given, word in zip(command.link, words, strict=True):
                if isinstance(given, Source):
                    self.compile(given, word)
            if command.product == "static":
                Path(output).unlink(missing_ok=True)
                _run(["ar", "qcsD", output, *(word for word in words if word.endswith(".o"))])
                return
            kind = ["-shared"] if command.product == "shared" else [str(start), "-Wl,--wrap=main"]
            model = [str(library), "-Xlinker", f"-rpath={library.parent}"] if library else []
            _run([*self._compiler, *kind, *words, *model, "-pthread", "-o", output])

    def _depend(self, output: str, depfile: str) -> list[str]:
        return ["-MMD", "-MF", depfile, *(self._command.targets or ["-MQ", output])] if depfile else []

    def _device_words(self, staged: Staged, core_type: int, *, twice: bool) -> list[str]:
        arch = self._soc.split(",")[1]
        core, version = _CORES[arch]
        defines = [
            f"__NPU_ARCH__={arch}",
            f"__CCE_AICORE__={version}",
            *(macro.format(core) for macro in _CORE_MACROS[core_type]),
            *([f"__DAV_{core}__"] if arch == "3510" else []),
            f"OPREG_CORE_TYPE={core_type}",
            "OPREG_BLOCK_SHAPE={},{}".format(*staged.default),
            f"OPREG_AUTO_SYNC={str(self._command.auto_sync).lower()}",
            *(["OPREG_TWO_PASSES"] if twice else []),
        ]
        folders = {str(Path(copy).parent): str(Path(name).parent) for copy, name in staged.originals.items()}
        return [
            # objcopy cannot make GCC's unique symbols local.
            *([] if is_clang(self._compiler) else ["-fno-gnu-unique"]),
            *(f"-D{define}" for define in defines),
            *(f"-ffile-prefix-map={copy}={name}" for copy, name in folders.items()),
            *(f"-idirafter{name}" for name in dict.fromkeys(folders.values())),
            *("-include", str(INCLUDE / "model/prelude.h"), "-x", "c++", staged.source),
        ]

    def _run_compiler(self, words: Sequence[str], output: str) -> None:
        name, _, sizes = self._soc.partition(",")
        _run(
            [
                *self._compiler,
                *COMMON_FLAGS,
                self._command.optimization,
                "-Wno-attributes",
                f"-fdebug-prefix-map={Path.cwd()}=.",
                f"-ffile-prefix-map={Path.cwd()}/=",
                PREFIX_MAP,
                *([f'-DOPREG_SOC="{name}",{sizes}'] if self._soc else []),
                *self._command.options,
                f"-I{INCLUDE}",
                *words,
                *("-c", "-o", output),
            ]
        )


def is_clang(compiler: Sequence[str]) -> bool:
    return any("clang" in Path(path).resolve().name for path in map(shutil.which, compiler) if path)


def _run(argv: Sequence[str]) -> None:
    try:
        status = subprocess.run(argv, check=False).returncode
    except OSError as error:
        remedy = "the host model needs a C++17 compiler and binutils; cxx= or CXX names the compiler"
        raise DriverError(f"cannot run {argv[0]}: {error.strerror}\n  {remedy}") from None
    if status:
        raise CommandError(status)


def _join(objects: Sequence[str], output: str, *, isolate: bool) -> None:
    """Make one object of a unit's one or two, sharing no inline function with any other unit.

    A linker keeps one copy of each inline function, though two units may have compiled it for different core
    types or dtypes.
    """
    first, *cube = objects
    data = Path(first).read_bytes()
    if not data.startswith(b"\x7fELF"):
        Path(output).write_bytes(data)
        return
    for path in cube:
        _run(["ld", "-r", "--force-group-allocation", path, "-o", f"{path}.r"])
        # The host's code, and so its constructors, come from the vector core's object.
        dropped = ["-R", ".init_array", "-R", ".rela.init_array"]
        _run(["objcopy", *dropped, f"--keep-global-symbol={_SIDES}", f"{path}.r", path])
    joined = f"{first}.r"
    _run(["ld", "-r", "--force-group-allocation", *objects, "-o", joined])
    if isolate:
        _run(["objcopy", "--wildcard", "--localize-symbol=*", joined, output])
        return
    listing = subprocess.run(["nm", "-P", joined], capture_output=True, check=False).stdout
    names = Path(f"{joined}.symbols")
    names.write_bytes(b"\n".join([_SIDES.encode(), *re.findall(rb"(?m)^(\S+) W ", listing), b""]))
    _run(["objcopy", f"--localize-symbols={names}", joined, output])


def _merge_depfiles(parts: Sequence[Path], depfile: Path, staged: Staged) -> None:
    """Name the originals in place of their copies. A compiler that wrote no list leaves none."""
    rules = [os.fsdecode(part.read_bytes()).replace("\\\n", " ") for part in parts if part.exists()]
    if not rules:
        return
    originals = {_escape(copy): _escape(name) for copy, name in staged.originals.items()}
    target, _, _ = rules[0].partition(": ")
    words = [
        word for rule in rules for word in re.findall(r"(?:\\.|\S)+", rule.split("\n")[0].partition(": ")[2])
    ]
    paths = dict.fromkeys(originals.get(word, word) for word in words)
    depfile.write_bytes(os.fsencode(f"{target}: " + " \\\n ".join(paths) + "\n"))


def _escape(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")
