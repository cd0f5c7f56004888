"""Where a command runs."""

from __future__ import annotations

import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from opreg.execute.resident import Resident
from opreg.plan import Step
from opreg.tools import Executor as Executor, Finished as Finished

# A step sees only these of the caller's variables, so that the others cannot change its output.
SIGNED_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH")
_PASSED = (
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "XDG_CACHE_HOME",
)
_PASSED_PREFIXES = ("CCACHE_", "SCCACHE_", "DISTCC_")


def step_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The caller's variables that a compiler needs."""
    names = [
        name for name in environ if name in (*_PASSED, *SIGNED_VARIABLES) or name.startswith(_PASSED_PREFIXES)
    ]
    return {name: environ[name] for name in names}


def run_command(argv: Sequence[str], root: Path, environment: Mapping[str, str]) -> Finished:
    """Run without a shell, so that no word is ever expanded."""
    try:
        done = subprocess.run(
            argv,
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    except (OSError, ValueError) as error:
        return Finished(127, f"cannot run {argv[0]}: {error}\n")
    return _finished(done.returncode, done.stdout)


def _finished(status: int, printed: bytes) -> Finished:
    # What a tool prints as Ctrl-C ends it, such as a traceback, says nothing about the build.
    interrupted = status in (-signal.SIGINT, 128 + signal.SIGINT)
    return Finished(status, "" if interrupted else printed.decode(errors="replace"))


def explain_status(finished: Finished) -> str:
    """How a command ended, in words."""
    # A shell reports a killed child as 128 + 9, and a compiler's driver does so in words.
    killed = finished.status in (-signal.SIGKILL, 128 + signal.SIGKILL, 256 - signal.SIGKILL)
    if (
        killed
        or "Killed signal terminated" in finished.log
        or "unable to execute command: Killed" in finished.log
    ):
        return "killed, probably out of memory: run fewer jobs with -j"
    if finished.status < 0:
        return f"ended by a signal: {signal.strsignal(-finished.status)}"
    return f"exit status {finished.status}"


class LocalExecutor:
    """Runs steps on this machine, or wherever a launcher such as `srun` puts them."""

    jobs = None

    def __init__(self, environ: Mapping[str, str], launcher: Sequence[str] = ()) -> None:
        self._launcher = tuple(launcher)
        # A launcher needs its own variables, whose names only it knows.
        self._environment = dict(environ) if launcher else step_environment(environ)
        self._idle: dict[str, list[Resident]] = {}
        self._lock = threading.Lock()

    def run(self, step: Step, root: Path) -> Finished:
        environment = {**self._environment, **step.environment}
        if self._launcher or not step.resident:
            return run_command((*self._launcher, *step.argv), root, environment)
        try:
            return self._run_resident(step, root, environment)
        except OSError as error:
            return Finished(127, f"cannot run {step.argv[0]}: {error}\n")

    def _run_resident(self, step: Step, root: Path, environment: Mapping[str, str]) -> Finished:
        script, words = step.argv[: step.resident], step.argv[step.resident :]
        # The step is signed with the script as it is now, so a process that loaded an older one will not do.
        code = [(root / path).stat().st_ctime_ns for path in step.inputs if path.endswith(".py")]
        with self._lock:
            idle = self._idle.setdefault(repr((script, root, environment, code)), [])
            resident = idle.pop() if idle else None
        if resident and not resident.alive:
            resident.close()
            resident = None
        resident = resident or Resident(script, root, environment)
        finished = _finished(*resident.run(words))
        idle.append(resident)
        return finished

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().close()
