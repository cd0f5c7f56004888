"""acosh on 2^24 float32 on the host model, hazard checks on, against NumPy: python benchmarks/hostmodel.py

NumPy evaluates the same formula in float32. The model's figure is the launch alone, without the copies to and
from the device. Both are in CPU time over all threads, and each is the least of several runs.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

import opreg
from opreg.runtime.calling import run_arrays
from opreg.runtime.launcher import AclLauncher, Call
from opreg.values.arrays import Array

RUNS = 7
TEXTBOOK = "backend: ascendc\nformula: y = ln(x + sqrt(x * x - 1))\ndtypes: [float32]\n"
SHIPPED = Path(__file__).parents[1] / "registry/acosh.yaml"


def textbook(x: Array) -> Array:
    return np.asarray(np.log(x + np.sqrt(x * x - 1)))


def shipped(x: Array) -> Array:
    t = x - 1
    s = t + np.sqrt(t) * np.sqrt(x + 1)
    u = 1 + s
    large = x > 1e8
    logarithm = np.log(np.where(large, x, u))
    with np.errstate(invalid="ignore"):
        return np.where(
            large, logarithm + np.float32(np.log(2)), np.where(u == 1, s, logarithm * (s / (u - 1)))
        )


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


class TimedLauncher(AclLauncher):
    seconds = 0.0

    def run(self, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]) -> None:
        with self.staged(call, inputs, outputs) as launch:
            self.seconds = min(cpu_seconds(lambda: (launch(), self.synchronize())) for _ in range(RUNS))  # type: ignore[func-returns-value]


def measure(registry: str, formula: Callable[[Array], Array], x: Array) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "registry").mkdir()
        (Path(folder) / "registry/acosh.yaml").write_text(registry)
        launcher = TimedLauncher(opreg.load("acosh", project=folder, target="host", dtype="float32").manifest)
        _, outputs = run_arrays(launcher, {"x": x}, {})
        launcher.close()
    np.testing.assert_allclose(outputs["y"], formula(x), rtol=1e-6)
    model, peer = launcher.seconds, min(cpu_seconds(lambda: formula(x)) for _ in range(RUNS))
    print(
        f"{formula.__name__}: host model {model * 1e3:.0f} ms, NumPy {peer * 1e3:.0f} ms, ratio {model / peer:.2f}"
    )


if __name__ == "__main__":
    data = np.random.default_rng(0).uniform(1, 100, 1 << 24).astype(np.float32)
    measure(TEXTBOOK, textbook, data)
    measure(SHIPPED.read_text(), shipped, data)
