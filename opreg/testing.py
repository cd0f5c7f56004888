"""pytest fixtures for opreg's tests and for plugin authors: `pytest_plugins = ["opreg.testing"]`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest


@dataclass(frozen=True)
class Run:
    """A finished command. `output` is its standard output, then its standard error."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


class ScratchProject:
    """A throw-away project, in which the real `scons` and `opreg` run. They ignore the caller's settings."""

    def __init__(self, root: Path, files: Mapping[str, str | bytes] | None = None) -> None:
        self.root = root
        self.environ = {k: v for k, v in os.environ.items() if not k.startswith(("OPREG_", "SCONSFLAGS"))}
        (root / "registry").mkdir(parents=True, exist_ok=True)
        for path, content in {"SConstruct": "import opreg\nopreg.build()\n", **(files or {})}.items():
            self.write(path, content)

    def write(self, path: str, content: str | bytes) -> Path:
        """Text is dedented. Bytes are written as they are."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(
            textwrap.dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
        )
        return file

    def scons(self, *words: str, fails: bool | None = False, env: Mapping[str, str] | None = None) -> Run:
        """Run scons, and assert that it succeeds, or that it `fails` without a traceback. None allows both."""
        return self._run(["SCons", "-Q", *words], fails, env)

    def opreg(self, *words: str, fails: bool | None = False, env: Mapping[str, str] | None = None) -> Run:
        """Run the `opreg` command in the same way."""
        return self._run(["opreg", *words], fails, env)

    def results(self, build_dir: str = "build") -> list[dict[str, Any]]:
        """The rows of results.json in the build folder."""
        return list(json.loads((self.root / build_dir / "results.json").read_bytes())["results"])

    def _run(self, words: list[str], fails: bool | None, env: Mapping[str, str] | None) -> Run:
        __tracebackhide__ = True
        done = subprocess.run(
            [sys.executable, "-m", *words],
            cwd=self.root,
            env={**self.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        run = Run(done.returncode, done.stdout, done.stderr)
        if "Traceback (most recent call last)" in run.output or fails not in (None, bool(run.returncode)):
            pytest.fail(f"{' '.join(words)} gave status {run.returncode}:\n{run.output}")
        return run


@pytest.fixture
def project(tmp_path: Path) -> ScratchProject:
    """An empty project."""
    return ScratchProject(tmp_path)


@pytest.fixture(scope="session")
def make_project(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., ScratchProject]:
    """Makes a project from `{path: content}`, for fixtures that share one build between tests."""
    return lambda files=None: ScratchProject(tmp_path_factory.mktemp("project"), files)
