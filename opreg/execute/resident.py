"""Runs many commands of one Python script in one process, as starting it can take longer than its work.

Each command's words arrive as a line of JSON, and its exit status goes back as a line.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path


def serve(main: Callable[[list[str]], int]) -> None:
    """The script's side, when `--serve` is its only argument. `main` must keep nothing from one command to the next."""
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb", buffering=0) as replies:  # noqa: PTH123
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for line in requests:
            status = main(json.loads(line))
            sys.stdout.flush()
            sys.stderr.flush()
            replies.write(b"%d\n" % status)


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
