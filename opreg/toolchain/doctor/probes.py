"""Small compiles that show what this bisheng really does, where upstream's sources do not say."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from opreg.hardware import ARCHITECTURES, SOCS, Soc
from opreg.plan import Flags
from opreg.toolchain.cann import CannToolchain
from opreg.toolchain.doctor.findings import Finding

_SOURCES = Path(__file__).with_name("sources")
_SECONDS = 300


class Prober:
    """Runs in `folder`, and keeps every command and its output in `transcript`."""

    def __init__(self, toolchain: CannToolchain, soc: Soc, folder: Path, environ: Mapping[str, str]) -> None:
        self.transcript: list[str] = []
        self._toolchain, self._soc, self._folder = toolchain, soc, folder
        self._environ = {**environ, **toolchain.link([], "", soc, Flags()).environment}
        self._compiler = str(toolchain.toolkit.compiler)

    def run(self) -> Iterator[Finding]:
        passed, said = self._call([self._compiler, "--version"])
        yield Finding("ok" if passed else "note", "bisheng --version", said.partition("\n")[0] or "no answer")
        failure = self._compile("first") or self._link("first")
        if failure:
            remedy = "opreg's record of this release may be wrong: please send doctor.md to its maintainers"
            yield Finding("fault", "opreg's own compile and link lines", failure, remedy)
        else:
            yield Finding("ok", "opreg's own compile and link lines", "they build a kernel")
            yield self._dependencies()
            yield self._implicit_libraries()
            yield from self._linking()
        yield from self._options()

    def _dependencies(self) -> Finding:
        depfile = self._folder / "first.o.d"
        subject = "-MD lists headers that only the device pass reads"
        if depfile.exists() and b"device_only.h" in depfile.read_bytes():
            return Finding("ok", subject, "yes")
        return Finding("note", subject, "no", "after editing such a header, run scons -c")

    def _implicit_libraries(self) -> Finding:
        from elftools.common.exceptions import ELFError
        from elftools.elf.elffile import ELFFile

        subject = "libraries that bisheng links by itself"
        argv = self._toolchain.link(["first.o"], "bare.so", self._soc, Flags()).argv
        if failure := self._failure([word for word in argv if not word.startswith("-l")]):
            return _answer(subject, failure)
        try:
            with (self._folder / "bare.so").open("rb") as file:
                tags = [
                    tag for each in ELFFile(file).iter_sections("SHT_DYNAMIC") for tag in each.iter_tags()
                ]
                names = [tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"]
        except (OSError, ELFError) as error:
            return Finding("note", subject, f"the library cannot be read: {error}")
        return Finding("ok", subject, ", ".join(names) or "none")

    def _linking(self) -> Iterator[Finding]:
        failure = self._compile("declared", "PROBE_DECLARE") or self._link("first", "declared")
        yield _answer("a launch from a unit that only declares the kernel links", failure)
        failure = self._compile("one", "PROBE_TEMPLATE") or self._compile("two", "PROBE_TEMPLATE")
        yield _answer("two units with one kernel template link", failure or self._link("one", "two"))
        archs = [arch for arch in self._toolchain.toolkit.release.archs if arch != self._soc.arch]
        other = SOCS[ARCHITECTURES[archs[-1]].model_soc]
        failure = self._compile("other", soc=other) or self._link("first", "other")
        yield _answer(f"dav-{self._soc.arch} and dav-{other.arch} link into one library", failure)

    def _options(self) -> Iterator[Finding]:
        arch, plain = f"--npu-arch=dav-{self._soc.arch}", "-DPROBE_CORE=__aicore__"
        toolkit = self._toolchain.toolkit
        roots = [
            *toolkit.includes(),
            *toolkit.folders(f"compiler/tikcpp/tikcfw/{name}" for name in ("impl", "interface")),
        ]
        trials = {
            "-xasc": ["-xasc", arch, plain],
            "--asc-aicore-lang": ["--asc-aicore-lang", arch, plain],
            "-x cce": ["-x", "cce", f"--cce-aicore-arch=dav-{self._soc.architecture.cce_name}", plain],
            "__vector__": ["-xasc", arch],
            "-dc": ["-xasc", arch, plain, "-dc"],
            "--sanitizer": ["-xasc", arch, plain, "--sanitizer", "-g"],
            "--run-mode=sim": ["-xasc", arch, plain, "--run-mode=sim"],
        }
        head = [self._compiler, "-std=c++17", "-O2", *(f"-I{root}" for root in roots)]
        objects = {name: self._folder / f"option{index}.o" for index, name in enumerate(trials)}
        for name, words in trials.items():
            tail = ["-c", str(_SOURCES / "kernel.cpp"), "-o", objects[name].name]
            yield _answer(f"takes {name}", self._failure([*head, *words, *tail]))
        pair = [objects["-xasc"], objects["--asc-aicore-lang"]]
        if all(map(Path.exists, pair)):
            same = pair[0].read_bytes() == pair[1].read_bytes()
            yield Finding("ok", "-xasc and --asc-aicore-lang give one object", "yes" if same else "no")
        argv = [*head, "-c", str(_SOURCES / "sync_address.cpp"), "-o", "sync.o"]
        yield _answer("ACL declares aclrtGetHardwareSyncAddr", self._failure(argv))

    def _compile(self, name: str, *defines: str, soc: Soc | None = None) -> str | None:
        flags = Flags(defines=(f"PROBE_NAME={name}", *defines))
        source = str(_SOURCES / "kernel.cpp")
        return self._failure(
            self._toolchain.compile(source, f"{name}.o", soc or self._soc, flags, device=True).argv
        )

    def _link(self, *names: str) -> str | None:
        objects = [f"{name}.o" for name in names]
        return self._failure(self._toolchain.link(objects, f"{names[-1]}.so", self._soc, Flags()).argv)

    def _failure(self, argv: Sequence[str]) -> str | None:
        """The line that best says why the command failed, or None."""
        passed, said = self._call(argv)
        lines = said.splitlines() or ["it failed without a message"]
        return None if passed else next((line for line in lines if "error" in line), lines[0])[:300]

    def _call(self, argv: Sequence[str]) -> tuple[bool, str]:
        try:
            run = subprocess.run(
                argv,
                cwd=self._folder,
                env=self._environ,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_SECONDS,
            )
            passed, said = not run.returncode, run.stdout.decode(errors="replace").strip()
        except (OSError, subprocess.TimeoutExpired) as error:
            passed, said = False, str(error)
        self.transcript += [
            f"$ {shlex.join(argv)}",
            *said.splitlines()[:40],
            "passed" if passed else "failed",
            "",
        ]
        return passed, said


def _answer(subject: str, failure: str | None) -> Finding:
    """Either answer is only a fact, since opreg's own lines do not rest on it."""
    return Finding("ok", subject, f"no: {failure}" if failure else "yes")
