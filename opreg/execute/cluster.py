"""`executor=`: compile steps on a Dask cluster whose workers have the same opreg and the same toolkit."""

from __future__ import annotations

import asyncio
import hashlib
import os
import posixpath
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from opreg.errors import UserError
from opreg.execute.executor import SIGNED_VARIABLES, Finished, LocalExecutor
from opreg.execute.signatures import SEARCH_PATHS, Roots, Signatures
from opreg.execute.sources import gather_sources
from opreg.files.depfile import format_depfile, parse_depfile
from opreg.hardware import DEFAULT_SOCS, Soc
from opreg.plan import Flags, Step
from opreg.settings import Settings
from opreg.tools import Toolchain

PATIENCE = 30  # seconds to wait for the scheduler, or for a worker when none is left


class Project(Protocol):
    """What the build and a worker must each know of their own machine."""

    @property
    def settings(self) -> Settings: ...

    root: Path

    @property
    def toolchain(self) -> Toolchain: ...

    @property
    def soc_choice(self) -> tuple[Soc | None, str]: ...

    @property
    def roots(self) -> Mapping[str, str]: ...


OpenProject = Callable[[Settings], Project]


@dataclass(frozen=True)
class _Request:
    open_project: OpenProject  # it travels by name, and the worker imports its own
    settings: tuple[tuple[str, Any], ...]  # those that choose a toolchain
    release: str | None
    tools: str
    step: Step  # with portable paths
    files: dict[str, bytes]


class _Reply(NamedTuple):
    finished: Finished
    outputs: dict[str, bytes]
    read: dict[str, str]  # the digest of each file that the compiler read, by portable path


def _probe(project: Project) -> Step:
    soc = project.soc_choice[0] or DEFAULT_SOCS[0]
    return project.toolchain.compile("probe.asc", "probe.o", soc, Flags(cores=("vector",)), device=True)


def _tools(project: Project) -> str:
    """Names the machine's architecture and its compiler, so that two machines can be compared."""
    return f"{os.uname().machine} {hashlib.sha256(_probe(project).identity.encode()).hexdigest()[:12]}"


def _mapped(step: Step, convert: Any) -> Step:
    environment = {name: convert(value) for name, value in step.environment.items()}
    return replace(step, argv=tuple(map(convert, step.argv)), environment=environment)


async def _greet(address: str) -> None:
    """Raises what a Client would. One whose TLS settings are wrong also hangs at exit, then prints a traceback."""
    from distributed import Security
    from distributed.comm import connect

    comm = await connect(address, timeout=PATIENCE / 3, **Security().get_connection_args("client"))
    await comm.close()


class DaskExecutor:
    """Dask itself runs a lost worker's steps again."""

    def __init__(self, project: Project, open_project: OpenProject) -> None:
        settings = project.settings
        try:
            import dask
            import distributed
        except ImportError:
            raise UserError("executor= needs Dask", remedy="install opreg with its `dask` extra") from None
        try:
            asyncio.run(_greet(settings.executor))
            self._client = distributed.Client(settings.executor, timeout=PATIENCE / 3, set_as_default=False)
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            remedy = (
                "start a scheduler and a worker with `dask scheduler` and `dask worker`, or remove executor="
            )
            if settings.executor.startswith("tls://") or dask.config.get(
                "distributed.comm.require-encryption"
            ):
                remedy += "\nfor a tls:// address, check the DASK_DISTRIBUTED__COMM__TLS__ variables and their files"
            raise UserError(f"no Dask worker at {settings.executor}: {error}", remedy=remedy) from None
        soc = project.soc_choice[0]
        chosen = {"target": project.toolchain.target, "soc": soc.name if soc else ""}
        chosen |= settings.added
        chosen |= {"cann": settings.cann, "cxx": settings.cxx or settings.environ.get("CXX", "")}
        self._blank = _Request(
            open_project,
            tuple(chosen.items()),
            project.toolchain.release,
            _tools(project),
            _probe(project),
            {},
        )
        self._variables = {
            name: settings.environ[name] for name in SIGNED_VARIABLES if name in settings.environ
        }
        self._roots = Roots(project.roots)
        self._signatures = Signatures(project.root, self._roots, {})
        self.jobs: int | None = sum(self._client.nthreads().values())

    def run(self, step: Step, root: Path) -> Finished:
        portable = _mapped(
            replace(step, environment={**self._variables, **step.environment}), self._roots.portable
        )
        request = replace(self._blank, step=portable, files=gather_sources(step, root))
        try:
            reply = self._wait(self._client.submit(_serve, request, pure=False))
        except Exception as error:  # whatever the worker raised comes back as it is
            return Finished(1, f"the Dask cluster failed: {type(error).__name__}: {error}\n")
        read = {self._roots.local(path): digest for path, digest in reply.read.items()}
        for path, digest in read.items():
            if path.startswith("/") and digest != self._signatures.digest(path):
                return Finished(
                    1, f"a worker's copy of {path} differs: install the same headers on every worker\n"
                )
        for path in step.outputs:
            if path in reply.outputs:
                (root / path).write_bytes(reply.outputs[path])
        if step.depfile and read:
            (root / step.depfile).write_bytes(os.fsencode(format_depfile(step.outputs[0], read)))
        return reply.finished

    def _wait(self, future: Any) -> _Reply:
        staffed = time.monotonic()
        while True:
            try:
                return _Reply(*future.result(timeout=2))
            except (TimeoutError, asyncio.TimeoutError):  # one type since Python 3.11
                if self._client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > PATIENCE:
                    future.cancel()
                    raise TimeoutError(f"it has had no worker for {PATIENCE} s") from None

    def close(self) -> None:
        self._client.close()


@cache
def _worker_project(
    open_project: OpenProject, settings: tuple[tuple[str, Any], ...], release: str | None
) -> Project:
    chosen = dict(settings)
    if release and not Path(chosen["cann"] or "/nowhere").is_dir():
        chosen["cann"] = release
    return open_project(Settings(Path(__file__).parent, os.environ, **chosen))


def _serve(request: _Request) -> _Reply:
    """Runs on a worker."""
    project = _worker_project(request.open_project, request.settings, request.release)
    if (tools := _tools(project)) != request.tools:
        message = (
            f"the worker on {os.uname().nodename} has other tools ({tools}) than this build ({request.tools})"
        )
        return _Reply(Finished(1, f"{message}: install the same opreg, compiler and toolkit on it\n"), {}, {})
    roots = Roots(project.roots)
    step = _mapped(request.step, roots.local)
    own = {name: value for name, value in _probe(project).environment.items() if name in SEARCH_PATHS}
    step = replace(step, environment={**step.environment, **own}, resident=0)
    with tempfile.TemporaryDirectory() as scratch:
        # Deep enough that a path above the project's root stays inside the scratch folder.
        depth = max((posixpath.normpath(path).count("../") for path in request.files), default=0)
        root = Path(scratch, *["up"] * depth)
        for path in (*request.files, *step.outputs, *filter(None, [step.depfile])):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
        for path, content in request.files.items():
            (root / path).write_bytes(content)
        finished = LocalExecutor(os.environ).run(step, root)
        if finished.status:
            return _Reply(finished, {}, {})
        depfile = root / (step.depfile or "")
        read = parse_depfile(os.fsdecode(depfile.read_bytes())) if depfile.is_file() else []
        read = list(map(Roots({**project.roots, "project": str(root.resolve())}).shortened, read))
        signatures = Signatures(root, roots, {})
        outputs = {path: (root / path).read_bytes() for path in step.outputs if (root / path).is_file()}
        return _Reply(finished, outputs, {roots.portable(path): signatures.digest(path) for path in read})
