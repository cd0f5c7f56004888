"""On large cases the work is the vector units', and all of them share it."""

import numpy as np
import pytest

LARGE = [
    ("gather", {"input": (256, 1000), "index": (256, 1000)}, {"dim": 1}),
    ("gather", {"input": (300, 700), "index": (300, 700)}, {"dim": 0}),
    ("index_select", {"input": (256, 1000), "index": (1000,)}, {"dim": 1}),
    ("index_select", {"input": (4000, 64), "index": (4000,)}, {"dim": 0}),
    ("index_select", {"input": (30_000, 7), "index": (30_000,)}, {"dim": 0}),
    ("scatter_add", dict.fromkeys(("input", "index", "src"), (256, 1000)), {"dim": 1}),
    ("scatter_add", dict.fromkeys(("input", "index", "src"), (200_000,)), {"dim": 0}),
    ("sort", {"input": (30_000, 7)}, {}),
    ("sort", {"input": (200_000,)}, {}),
    ("topk", {"input": (80, 4097)}, {"k": 50}),
    ("avg_pool2d", {"input": (80, 56, 56)}, {"kernel_size": 3, "stride": 1, "padding": 1}),
    ("max_pool2d", {"input": (80, 56, 56)}, {"kernel_size": 3, "stride": 2, "padding": 1}),
]


@pytest.mark.parametrize(("kind", "shapes", "attrs"), LARGE)
def test_scalar_accesses_are_rare(built, kind, shapes, attrs):
    kernel, rng = built[kind], np.random.default_rng(0)
    inputs = {name: rng.uniform(-99, 99, shape).astype(kernel.dtype) for name, shape in shapes.items()}
    if "index" in shapes:
        inputs["index"] = rng.integers(0, shapes["input"][attrs["dim"]], shapes["index"])
    kernel(inputs, attrs)
    counts = kernel.launcher.counts()
    assert counts["scalar_accesses"] < 0.05 * inputs["input"].size
    assert len(counts["cores"]) == kernel.manifest.soc.vector_cores
    assert max(counts["cores"]) < 2 * np.mean(counts["cores"])
