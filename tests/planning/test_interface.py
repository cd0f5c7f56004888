"""The library's own checks accept exactly the calls that opreg.values.shapes accepts."""

import ctypes
import os
import random

import pytest
from toys import toy_files

from opreg.errors import UserError
from opreg.planning.abi.names import cpp_name
from opreg.scons.child import build_operator
from opreg.settings import Settings
from opreg.values.shapes import bind

OPERATOR = """
backend: toy
inputs:
  x: {shape: [..., 2*d + 1]}
  new: {shape: [..., d], broadcast: true}
  EOF: {shape: [template, "ceil_div(d, 2)"], optional: true}
outputs:
  y: {shape: [..., d]}
attrs:
  errno: {type: int, default: 2}
require: [d % errno == 0 or numel(x) < 4]
dtypes: float32
profiles:
  narrow: {when: d < 2}
  wide: {when: d < 2147483660}
cases: []
"""


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", ctypes.c_void_p),
        ("dtype", ctypes.c_char_p),
        ("rank", ctypes.c_int32),
    )


class Call(ctypes.Structure):
    _fields_ = (
        *(
            (name, ctypes.c_void_p)
            for name in ("tensors", "attrs", "stream", "allocate", "allocator", "communicator")
        ),
        ("ranks", ctypes.c_int32),
        ("choose_only", ctypes.c_int32),
        ("variant", ctypes.c_char_p),
        ("chosen", ctypes.c_char_p),
        ("message", ctypes.c_char * 1024),
    )


@pytest.fixture(scope="module")
def manifest(make_project):
    project = make_project({**toy_files("one"), "registry/one.yaml": OPERATOR})
    return build_operator(Settings(project.root, os.environ), "one")


def choose(manifest, shapes, dtype=b"float32", variant=None):
    """The variant that the library chooses, or its refusal."""
    ctypes.CDLL(str(manifest.root / manifest.acl))
    arrays = [(ctypes.c_int64 * len(shape or ()))(*(shape or ())) for shape in shapes]
    tensors = (Tensor * 4)(
        *(
            Tensor(None, ctypes.addressof(a), dtype, -1 if s is None else len(s))
            for a, s in zip(arrays, shapes, strict=True)
        )
    )
    attrs = (ctypes.c_int64 * 4)(2)
    call = Call(ctypes.addressof(tensors), ctypes.addressof(attrs), choose_only=1, variant=variant)
    status = ctypes.CDLL(str(manifest.root / manifest.library)).opreg_one(ctypes.byref(call))
    assert call.variant == variant, "a call that is used again would force this one's choice"
    return call.chosen.decode() if status == 0 else f"refused: {call.message.decode()}"


def test_random_calls(manifest):
    rng = random.Random(0)
    accepted = 0
    for _ in range(2000):
        d = rng.randrange(4)
        leading = [rng.choice([0, 1, 2, 3]) for _ in range(rng.randrange(3))]
        shapes = {
            "x": [*leading, 2 * d + rng.choice([1, 1, 1, 0])],
            "new": [*(rng.choice([n, n, 1, 2]) for n in leading[rng.randrange(2) :]), d][
                rng.random() < 0.1 :
            ],
            "EOF": rng.choice([None, [5, (d + 1) // 2], [5, d], [d]]),
        }
        try:
            output = bind(manifest.operator, shapes, {}, manifest.soc).shapes["y"]
        except UserError:
            assert choose(manifest, [*shapes.values(), [*leading, d]]).startswith("refused"), shapes
            continue
        accepted += 1
        assert output == (*leading, d)
        assert choose(manifest, [*shapes.values(), output]) == f"one_float32_{'narrow' if d < 2 else 'wide'}"
        assert choose(manifest, [*shapes.values(), [7, *output]]).startswith("refused: y has shape [7")
    assert 200 < accepted < 1800


def call_of(d):
    return [[2 * d + 1], [d], None, [d]]


def test_sizes_are_64_bit(manifest):
    assert choose(manifest, call_of(2**31 + 8)) == "one_float32_wide"
    assert "no profile takes this shape" in choose(manifest, call_of(2**32 + 2))


def test_a_variant_can_be_forced(manifest):
    assert choose(manifest, call_of(4), variant=b"one_float32_narrow") == "one_float32_narrow"
    assert "no variant one_other" in choose(manifest, call_of(4), variant=b"one_other")
    assert "takes these dtypes" in choose(manifest, call_of(4), dtype=b"float16")


def test_different_names_stay_different_in_cpp():
    names = ["new", "new_", "new__", "x", "X", "NAN", "size_t"]
    assert len(set(map(cpp_name, names))) == len(names)
