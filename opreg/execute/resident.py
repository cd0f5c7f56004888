"""Runs many commands of one Python script in one process, as starting it can take longer than its work.

The script is started with `--serve` as its only argument. Each command's words reach it as a line of JSON,
and its exit status comes back as a line.
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path


class Resident:
    """The build's side, for one thread at a time. The process ends when its input does, even if the build is killed."""

    def __init__(self, script: Sequence[str], root: Path, environment: Mapping[str, str]) -> None:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._process = subprocess.Popen(
            [*script, "--serve"],
            cwd=root,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, words: Sequence[str]) -> tuple[int, bytes]:
        """The command's exit status and all that it printed. If the process ends, the status is its own."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with contextlib.suppress(BrokenPipeError):
            requests.write(f"{json.dumps(list(words))}\n".encode())
            requests.flush()
        reply = replies.readline()
        status = int(reply) if reply else self._process.wait() or 1
        self._log.seek(0)
        printed = self._log.read()
        self._log.seek(0)
        self._log.truncate()
        return status, printed

    def close(self) -> None:
        self._process.communicate()
        self._log.close()
