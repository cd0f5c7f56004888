"""The driver's side of a resident step. execute/resident.py has the build's side, and the protocol."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable


def serve(main: Callable[[list[str]], int]) -> None:
    """Run one command after another, until the input ends. `main` must keep nothing from one command to the next."""
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb", buffering=0) as replies:  # noqa: PTH123
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for line in requests:
            status = main(json.loads(line))
            sys.stdout.flush()
            sys.stderr.flush()
            replies.write(b"%d\n" % status)
