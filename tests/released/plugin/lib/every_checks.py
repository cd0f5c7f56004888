"""What the backend `every` runs in the processes that check."""

import os

import numpy as np

from opreg.checks.references import Expected
from opreg.runtime.errors import UnavailableError
from opreg.runtime.launcher import Launcher, LaunchError


class Emulator(Launcher):
    def __init__(self, manifest):
        super().__init__(manifest)
        self.keys = manifest.operator.document.data
        self.counted = None

    def evidence(self):
        return "emulated" + os.environ.get("OPREG_CANN_FIXTURE", "")

    def run(self, call, inputs, outputs):
        fault = self.keys.get("fault")
        if fault == "raises":
            raise LaunchError("every has a fault")
        if fault == "unavailable":
            raise UnavailableError("every has no device")
        assert call.ranks == 1 and call.attrs == {}
        if self.keys.get("kind") == "matmul":
            assert inputs["a"].shape[1] <= 64
            outputs["c"][...] = inputs["a"].astype(float) @ inputs["b"].astype(float).T
            return
        x = inputs["x"]
        assert x.dtype.name == call.variant.dtype.numpy and tuple(call.binding.shapes["x"]) == x.shape
        outputs["y"][...] = x.astype(float) * self.keys.get("factor", 2) + call.options.get("offset", 0)
        if fault == "wrong":
            outputs["y"][-1] += 1
        if self.keys.get("label") != "timed":
            self.counted = {"bytes": {"GM->UB": x.nbytes, "UB->GM": outputs["y"].nbytes}, "cores": [x.size]}
        self.microseconds = 640 / call.variant.profile.options.get("chunk", 8)

    def counts(self):
        return self.counted

    def measure(self, call, inputs, outputs):
        return {"microseconds": self.microseconds, "summary": "every timed it"}


def reference(operator, dtypes, inputs, attrs, options, ranks):
    assert (options["word"], ranks, dtypes["y"].name, inputs["x"].dtype) == (
        "harness",
        1,
        "float32",
        np.float64,
    )
    y = operator.document.data["factor"] * inputs["x"]
    return Expected({"y": y}, lambda: {"y": np.abs(y)})


def data(rng, n):
    return {"x": rng.integers(1, 4, n)}


def cases(subject, purpose):
    assert subject.operator.document.data["kind"] == "emulated" and subject.options["word"] == "harness"
    assert subject.facts["own"]["bytes"] == subject.variant.dtype.size
    assert subject.facts["own"]["arch"] == subject.soc.arch
    if purpose == "generated":
        return [{"name": f"drawn_{subject.seed}", "n": subject.random().randint(100, 200)}]
    if purpose == "perf":
        return [{"name": "large", "n": 1000}]
    if purpose != "standard":
        return None
    return [
        {"name": "tile", "n": subject.facts["tile_length"]},
        {"name": "filled", "n": 9, "with": {"fill": "ends", "tolerance": "default"}},
        {"name": "narrow", "n": 10, "with": {"domain": {"x": [1, 3]}}},
        {"name": "loose", "n": 11, "with": {"tolerance": {"atol": 0.5}, "options": {"offset": 0.25}}},
    ]
