"""`python -m opreg_plugins.apace`: the steps of one check, each alone, on files in upstream's layout."""

from __future__ import annotations

import sys

from opreg.backend import run_check_steps

_PATHS = {
    "input": "input/{rank}/input_{name}.bin",
    "golden": "output/{rank}/cpu_output.bin",
    "result": "output/{rank}/npu_out.bin",
}
_NAMES = {"scale_a": "scaleA", "scale_b": "scaleB"}


def _path(role: str, tensor: str, rank: int) -> str:
    return _PATHS[role].format(rank=rank, name=_NAMES.get(tensor, tensor))


if __name__ == "__main__":
    sys.exit(run_check_steps(f"python -m {__package__}", "apace", _path, sys.argv[1:]))
