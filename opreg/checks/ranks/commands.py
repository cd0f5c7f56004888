"""The commands that start the ranks, and how a rank that another program started learns its number."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import PurePath

RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")

_COUNT = "{ranks}"
# What tells each program to start that many processes on this machine.
_STARTERS = {
    "torchrun": ("--standalone", f"--nproc-per-node={_COUNT}"),
    "mpirun": ("-n", _COUNT),
    "mpiexec": ("-n", _COUNT),
    "srun": ("--nodes=1", f"--ntasks={_COUNT}"),
}


def commands(launcher: Sequence[str], ranks: int, job: str) -> list[list[str]]:
    """One command that starts them all, or else one for each rank."""
    worker = [sys.executable, "-m", f"{__package__}.worker", job]
    program = PurePath(launcher[0]).name if launcher else ""
    counted = any(_COUNT in word for word in launcher)
    if not counted and program not in _STARTERS:
        return [[*launcher, *worker, str(rank)] for rank in range(ranks)]
    words = [*launcher, *(() if counted else _STARTERS[program])]
    if program == "torchrun":
        words.append("--no-python")
    return [[*(word.replace(_COUNT, str(ranks)) for word in words), *worker]]
