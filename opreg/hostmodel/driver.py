"""Compiles and links Ascend C for the host model, with an ordinary C++ compiler."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from opreg.files.depfile import parse_depfile
from opreg.hardware import ARCHITECTURES
from opreg.hostmodel import COMMON_FLAGS, COVERAGE_NOTES, FOLDER, MODEL_INCLUDE, DriverError
from opreg.hostmodel.arguments import Command, Source
from opreg.hostmodel.lookup import template_declarations
from opreg.hostmodel.optional_parts import unused_parts
from opreg.hostmodel.precompiled import Precompiled, Recipe, find_precompiled
from opreg.hostmodel.shapes import PROBE, Shapes, code_from, judge
from opreg.hostmodel.unit import Staged, sources_of, stage

if TYPE_CHECKING:
    from opreg.hostmodel.sides import Report

# The output is the same wherever opreg is installed.
_PREFIX_MAP = f"-ffile-prefix-map={FOLDER.parents[1]}/="

_CUBE, _VECTOR = 1, 2  # AscendC::AIC and AscendC::AIV
_CORE_MACROS = {
    _CUBE: ("__DAV_CUBE__", "__DAV_{}_CUBE__", "SPLIT_CORE_CUBE"),
    _VECTOR: ("__DAV_VEC__", "__DAV_{}_VEC__", "SPLIT_CORE_VEC"),
}
_PRELUDE = "model/prelude.h"
_TWO_PASSES = "-DOPREG_TWO_PASSES"
_SIDES = "opregCubeSides"


class CommandError(Exception):
    """A tool failed, and has said why."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        # A shell's way to say that a signal ended it.
        self.status = status if status > 0 else 128 - status


class Driver:
    """`soc` holds the fields of the C++ struct Soc, with commas between them.

    `precompile` pays only where several units are compiled alike.
    """

    def __init__(
        self, compiler: Sequence[str], soc: str, command: Command, *, precompile: bool = False
    ) -> None:
        # An option inside the compiler's name is not one of those that are vetted.
        self._precompile = precompile and not any(word.startswith("-") for word in compiler)
        self._compiler = list(compiler)
        self._soc = soc
        self._command = command

    def compile(
        self, source: Source, output: str, *, isolate: bool = False, parts: Path | None = None
    ) -> None:
        """With `isolate`, a device object keeps all its symbols to itself; it is reached by its constructors.

        The objects of its passes are made in `parts`, or else in a temporary folder.
        """
        if not source.device:
            _run(self.host_argv(source, output))
            return
        depfile = self._depfile(output)
        with tempfile.TemporaryDirectory(prefix="opreg-") as name:
            folder = Path(name)
            staged = self._stage(source, folder)
            self._warn(staged)
            types = _core_types(staged)
            objects = [str((parts or folder) / f"{each}.o") for each in types]
            for core_type, path in zip(types, objects, strict=True):
                flags = self._device_flags(staged, core_type, twice=len(types) > 1)
                used = self._compile_device(
                    staged, flags, self._depend(output, depfile and f"{path}.d"), path
                )
            if depfile:
                _merge_depfiles([Path(f"{path}.d") for path in objects], Path(depfile), staged, used)
            _join(objects, output, isolate=isolate)

    def compile_or(self, clang: Driver, source: Source, output: str) -> None:
        """Compile an isolated object, with `clang` if this compiler refuses the unit. If both do, this one says why.

        bisheng is a clang, and takes C++ that GCC refuses or crashes on.
        """
        try:
            with _held_output() as said:
                self.compile(source, output, isolate=True)
        except CommandError as refusal:
            try:
                with _held_output() as said_by_clang:
                    clang.compile(source, output, isolate=True)
            except CommandError:
                raise refusal from None
            said = said_by_clang
        finally:
            sys.stderr.buffer.write(said)
            sys.stderr.flush()

    def check_sides(self, source: Source) -> Report:
        """What the compiler, which must be a clang, finds of `__aicore__` and `__gm__` in a device source."""
        from opreg.hostmodel.sides import check_sides

        def parse(core_type: int, words: Sequence[str]) -> str:
            flags = self._device_flags(staged, core_type, twice=False)
            argv = self._argv(flags, [*_beside(staged), *words, staged.source], os.devnull)
            return os.fsdecode(subprocess.run(argv, capture_output=True, check=False).stderr)

        with tempfile.TemporaryDirectory(prefix="opreg-") as folder:
            staged = self._stage(source, Path(folder))
            return check_sides(staged, [partial(parse, each) for each in _core_types(staged)])

    def compile_with_counters(self, source: Source, output: str, folder: Path) -> None:
        """Compile a unit for gcov, whose files lie beside the object that the compiler writes: here, in `folder`.

        It leaves all of COVERAGE_NOTES there. Those of a pass that the unit does not have are empty.
        """
        if source.device:
            self.compile(source, output, isolate=True, parts=folder)
        else:
            part = folder / f"{_VECTOR}.o"
            words = [*self._depend(output, self._depfile(output)), source.path]
            _run(self._argv(self._host_flags(source), words, str(part)))
            shutil.move(part, output)
        for path in folder.glob("*.o*"):
            path.unlink()
        for name in COVERAGE_NOTES:
            (folder / name).touch()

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

    def host_argv(self, source: Source, output: str) -> list[str]:
        """The one command that compiles a source of plain C++."""
        words = [*self._depend(output, self._depfile(output)), source.path]
        return self._argv(self._host_flags(source), words, output)

    def _host_flags(self, source: Source) -> list[str]:
        command = self._command
        sources = sources_of(source.path, command.quote_includes, command.includes)
        return [f"-D{macro}" for macro in unused_parts(sources, command.options)]

    def _stage(self, source: Source, folder: Path) -> Staged:
        """Raises DriverError where the tokens show that the device's compiler would refuse it."""
        command = self._command
        staged = stage(source.path, command.quote_includes, command.includes, folder, command.core_rules)
        if refused := [str(each) for each in staged.findings if each.refused]:
            raise DriverError("\n".join(refused))
        staged = staged._replace(without=unused_parts(staged.sources, command.options))
        return staged if staged.settled else staged._replace(shapes=self._preprocessed_shapes(staged, folder))

    def _warn(self, staged: Staged) -> None:
        """The one warning is about automatic synchronisation."""
        if self._command.auto_sync:
            for finding in staged.findings:
                print(f"warning: {finding}", file=sys.stderr)

    def _depfile(self, output: str) -> str:
        command = self._command
        return (command.depfile or str(Path(output).with_suffix(".d"))) if command.writes_depfile else ""

    def _depend(self, output: str, depfile: str) -> list[str]:
        return ["-MMD", "-MF", depfile, *(self._command.targets or ["-MQ", output])] if depfile else []

    def _preprocessed_shapes(self, staged: Staged, folder: Path) -> Shapes:
        """Judge by what the compiler's preprocessor leaves, for either type of core."""
        output = folder / "preprocessed"
        words = [
            *_beside(staged),
            "-w",
            "-E",
            "-include",
            str(MODEL_INCLUDE / PROBE),
            "-x",
            "c++",
            staged.source,
        ]
        pieces = []
        for core_type in (_VECTOR, _CUBE):
            argv = self._argv(self._device_flags(staged, core_type, twice=False), words, str(output))
            # A unit may refuse one type of core with #error. Any other fault is the compile's to report.
            if subprocess.run(argv, capture_output=True, check=False).returncode == 0:
                pieces += code_from(os.fsdecode(output.read_bytes()), staged.paths)
        return judge(pieces, self._command.core_rules) if pieces else staged.shapes

    def _device_flags(self, staged: Staged, core_type: int, *, twice: bool) -> list[str]:
        architecture = ARCHITECTURES[int(self._soc.split(",")[1])]
        core = architecture.cce_name.upper()
        defines = [
            f"__NPU_ARCH__={architecture.number}",
            f"__CCE_AICORE__={core[1:]}",
            *(macro.format(core) for macro in _CORE_MACROS[core_type]),
            *architecture.macros,
            f"OPREG_CORE_TYPE={core_type}",
            "OPREG_BLOCK_SHAPE={},{}".format(*staged.shapes.default),
            f"OPREG_AUTO_SYNC={str(self._command.auto_sync).lower()}",
            *staged.without,
        ]
        # objcopy cannot make GCC's unique symbols local.
        return [
            *([] if is_clang(self._compiler) else ["-fno-gnu-unique"]),
            *(f"-D{each}" for each in defines),
            *([_TWO_PASSES] if twice else []),
        ]

    def _compile_device(
        self, staged: Staged, flags: Sequence[str], depend: Sequence[str], output: str
    ) -> Precompiled | None:
        """Returns the precompiled headers, if they were used."""
        folders = {str(Path(copy).parent): str(Path(name).parent) for copy, name in staged.originals.items()}
        words = [
            *depend,
            *(f"-ffile-prefix-map={copy}={name}" for copy, name in folders.items()),
            *_beside(staged),
        ]
        source = ("-x", "c++", staged.source)
        found = None
        # GCC forgets a precompiled template's init_priority, which joins the two passes of a mixed unit.
        if self._precompile and "kernel_operator.h" in staged.opening and _TWO_PASSES not in flags:
            clang = is_clang(self._compiler)
            recipe = Recipe(
                (*self._compiler, *self._common_flags()), flags, (_PRELUDE, *staged.opening), clang
            )
            found = find_precompiled(recipe, self._command.options)
            if found and _attempt(self._argv(flags, [*words, *found.options(clang=clang), *source], output)):
                return found
        if declarations := template_declarations(staged.sources):
            words.append(f"-DOPREG_TEMPLATE_DECLARATIONS={declarations}")
        _run(self._argv(flags, [*words, "-include", str(MODEL_INCLUDE / _PRELUDE), *source], output))
        if found and not declarations:  # the fault was not the unit's
            found.discard()
        return None

    def _common_flags(self) -> list[str]:
        name, _, sizes = self._soc.partition(",")
        soc = [f'-DOPREG_SOC="{name}",{sizes}'] if self._soc else []
        return [*COMMON_FLAGS, self._command.optimization, "-Wno-attributes", _PREFIX_MAP, *soc]

    def _argv(self, flags: Sequence[str], words: Sequence[str], output: str) -> list[str]:
        return [
            *self._compiler,
            f"-fdebug-prefix-map={Path.cwd()}=.",
            f"-ffile-prefix-map={Path.cwd()}/=",
            *self._common_flags(),
            *self._command.options,
            f"-I{MODEL_INCLUDE}",
            *flags,
            *words,
            *("-c", "-o", output),
        ]


def _core_types(staged: Staged) -> list[int]:
    cubes, vectors = (any(counts) for counts in zip(*staged.shapes.used, strict=True))
    return [_VECTOR, _CUBE] if cubes and vectors else [_CUBE] if cubes else [_VECTOR]


def _beside(staged: Staged) -> list[str]:
    """The options by which a copy finds the headers beside its original."""
    return list(dict.fromkeys(f"-idirafter{Path(name).parent}" for name in staged.originals.values()))


def is_clang(compiler: Sequence[str]) -> bool:
    """By its name or by that of its link's target: `c++` may lead to clang, and `clang++` to ccache."""
    paths = [Path(path) for path in map(shutil.which, compiler) if path]
    return any("clang" in path.name or "clang" in path.resolve().name for path in paths)


def _run(argv: Sequence[str]) -> None:
    try:
        status = subprocess.run(argv, check=False).returncode
    except OSError as error:
        remedy = "the host model needs a C++17 compiler and binutils; cxx= or CXX names the compiler"
        raise DriverError(f"cannot run {argv[0]}: {error.strerror}\n  {remedy}") from None
    if status:
        raise CommandError(status)


@contextmanager
def _held_output() -> Iterator[bytearray]:
    """What this process and its children write to the standard error meanwhile. It is filled at the end."""
    said = bytearray()
    with tempfile.TemporaryFile() as held:
        shown = os.dup(2)
        os.dup2(held.fileno(), 2)
        try:
            yield said
        finally:
            sys.stderr.flush()
            os.dup2(shown, 2)
            os.close(shown)
            held.seek(0)
            said += held.read()


def _attempt(argv: Sequence[str]) -> bool:
    """Whether it succeeded. If not, what it printed is dropped."""
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode == 0:
        sys.stderr.buffer.write(done.stdout)
        sys.stderr.flush()
    return done.returncode == 0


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


def _merge_depfiles(parts: Sequence[Path], depfile: Path, staged: Staged, used: Precompiled | None) -> None:
    """Name the originals in place of their copies and precompiled forms. A compiler that wrote no list leaves none."""
    rules = [os.fsdecode(part.read_bytes()) for part in parts if part.exists()]
    if not rules:
        return
    target, _, _ = rules[0].replace("\\\n", " ").partition(": ")
    paths = [staged.originals.get(path, path) for rule in rules for path in parse_depfile(rule)]
    if used:
        paths = [path for path in paths if not path.startswith(used.header)]
        paths += [path for path in used.read if path.startswith(f"{MODEL_INCLUDE}/")]
    depfile.write_bytes(os.fsencode(f"{target}: " + " \\\n ".join(map(_escape, dict.fromkeys(paths))) + "\n"))


def _escape(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")
