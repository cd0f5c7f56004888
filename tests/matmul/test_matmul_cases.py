"""The shapes and the reference that every backend's `kind: matmul` shares."""

import itertools

import numpy as np
import pytest

from opreg.checks.subject import Subject
from opreg.document import Document
from opreg.hardware import DEFAULT_SOCS
from opreg.matmul import HARNESS, signature
from opreg.matmul.cases import cases
from opreg.matmul.reference import product
from opreg.registry.parse import parse_operator, with_defaults
from opreg.runtime.manifest import Manifest

PROFILES = {"exact": {"when": "k == 777"}, "aligned": {"when": "n % 48 == 0 and k <= 2048"}, "rest": {}}


def operator(dtype="float16", **layout):
    document = Document("op.yaml", {"backend": "test", "dtypes": [dtype], "profiles": PROFILES})
    defaults = signature(document, **layout)
    return parse_operator("op", with_defaults(document, defaults), defaults)


def shapes(purpose, variant=0, seed=0, limits=(), count=200):
    parsed = operator()
    facts = {each.name: {"tile": [128, 256, 64], "limits": limits} for each in parsed.variants}
    manifest = Manifest(parsed, "host", None, DEFAULT_SOCS[0], "build", None, "", {}, facts, HARNESS)
    specs = cases(Subject(manifest, parsed.variants[variant], seed), purpose)
    return [(spec["m"], spec["n"], spec["k"]) for spec in itertools.islice(specs, count)]


def test_generated_shapes_are_distinct_and_seeded_and_shared_by_variants():
    drawn = shapes("generated")
    assert len(set(drawn)) == 200
    assert drawn == shapes("generated", variant=2)
    assert drawn != shapes("generated", seed=1)


def test_generated_shapes_reach_every_profile_with_tails_and_extremes():
    drawn = shapes("generated")
    assert sum(k == 777 for _, _, k in drawn) >= 20
    assert sum(n % 48 == 0 and k <= 2048 for _, n, k in drawn) >= 20
    assert sum(k > 2048 for _, _, k in drawn) >= 5
    assert any(m % 128 == 0 for m, _, _ in drawn)
    assert any(m % 16 and n % 16 and k % 16 for m, n, k in drawn)
    for long, short in itertools.permutations(range(3), 2):
        assert any(sizes[long] > 200 * sizes[short] for sizes in drawn)


def test_generation_ends_when_the_shapes_run_out():
    limits = ["m <= 2", "n <= 1", "k <= 2"]
    assert set(shapes("generated", limits=limits)) == set(itertools.product((1, 2), (1,), (1, 2)))


@pytest.mark.parametrize("purpose", ["smoke", "standard", "perf"])
def test_a_variant_takes_its_own_shapes(purpose):
    assert {k for _, _, k in shapes(purpose)} == {777}
    assert all(n % 48 == 0 and k <= 100 for _, n, k in shapes(purpose, 1, limits=["k <= 100"]))


def test_standard_shapes_stand_on_the_limit_of_k():
    assert 4096 in {k for _, _, k in shapes("standard", 2, limits=["k <= 4096"])}


@pytest.mark.parametrize(("turn_a", "turn_b"), list(itertools.product((False, True), repeat=2)))
def test_the_reference_undoes_transposes_and_adds_the_bias(turn_a, turn_b):
    a, b = np.array([[1.0, -2, 3]]), np.array([[1.0, 0], [1, 2], [1, -1]])
    parsed = operator(transpose_a=turn_a, transpose_b=turn_b, bias=True)
    inputs = {"a": a.T if turn_a else a, "b": b.T if turn_b else b, "bias": np.array([10.0, -10])}
    expected = product(parsed, parsed.variants[0].dtypes, inputs, {})
    assert expected.values["c"].tolist() == [[12, -17]]
    assert expected.magnitudes()["c"].tolist() == [[16, 17]]


def test_int8_sums_are_exact():
    parsed = operator("int8")
    inputs = {"a": np.full((1, 70_001), -127, np.int8), "b": np.full((70_001, 1), 127, np.int8)}
    assert product(parsed, parsed.variants[0].dtypes, inputs, {}).values["c"].item() == -127 * 127 * 70_001
