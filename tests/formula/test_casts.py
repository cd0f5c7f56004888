import itertools

import pytest

from opreg.formula.casts import cast_route
from opreg.hardware import ARCHITECTURES, DTYPES


def names(source, target, **options):
    return " ".join(step.dtype.name for step in cast_route(DTYPES[source], DTYPES[target], **options))


@pytest.mark.parametrize(
    ("source", "target", "route"),
    [
        ("float32", "float32", ""),
        ("bfloat16", "float32", "float32"),
        ("float32", "int8", "int16 float16 int8"),  # through a half alone, 2.5009 would round twice
        ("int32", "uint8", "int16 float16 uint8"),  # int32 to half depends on SetDeqScale
        ("int8", "int64", "float16 int32 int64"),
        ("int16", "int32", "float32 int32"),
        ("uint16", "float32", "int32 float32"),
        ("uint32", "float32", "int64 float32"),
        ("float32", "uint32", "int64 uint32"),
        ("e4m3", "float32", "float32"),
    ],
)
def test_route(source, target, route):
    assert names(source, target) == route


def test_a_whole_float_may_pass_through_a_half():
    assert names("float32", "int8", whole=True) == "float16 int8"


def test_every_vector_step_is_one_that_each_chip_has():
    for chip in (each for each in ARCHITECTURES.values() if each.casts):
        for stored, computed in itertools.product(chip.casts, ("float32", "int32")):
            if DTYPES[stored].kind == "float" and computed == "int32":
                continue
            for source, target in ((stored, computed), (computed, stored)):
                steps = cast_route(DTYPES[source], DTYPES[target])
                for before, step in zip([source, *(each.dtype.name for each in steps)], steps, strict=False):
                    assert step.serial or step.dtype.name in chip.casts[before]


def test_a_type_without_casts_has_no_route():
    with pytest.raises(ValueError, match="no casts lead from e8m0 to float32"):
        names("e8m0", "float32")
