"""A float16 GEMM on the host model, hazard checks on, against NumPy's float32: python benchmarks/gemm.py [SIZE]

Both are in CPU time over all threads, with NumPy held to one, and each figure is the least of several runs.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import opreg

RUNS = 9
REGISTRY = """\
backend: ascendc
kind: matmul
dtypes: [float16]
profiles:
  default:
    matmuls:
      mm: {single_core: [128, 256, 8192]}
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(size: int) -> None:
    # Idle BLAS threads spin, which would count as NumPy's time and flatter the model.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    import numpy as np

    a, b = np.random.default_rng(0).uniform(-1, 1, (2, size, size)).astype(np.float16)
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "registry").mkdir()
        (Path(folder) / "registry/gemm.yaml").write_text(REGISTRY)
        gemm = opreg.load("gemm", project=folder, target="host")
        np.testing.assert_allclose(gemm(a, b), wide_a @ wide_b, rtol=2**-10, atol=2**-10)
        runs = [(cpu_seconds(lambda: gemm(a, b)), cpu_seconds(lambda: wide_a @ wide_b)) for _ in range(RUNS)]
    model, peer = map(min, zip(*runs, strict=True))
    print(f"{size}^3: host model {model * 1e3:.0f} ms, NumPy {peer * 1e3:.1f} ms, ratio {model / peer:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1024)
