"""Calls the operator `shift` as a Python program of the release does. Its argument is the project."""

import os
import sys

import numpy as np

import opreg
from opreg.errors import UserError


def raises(kind, function, *arguments, **named):
    try:
        function(*arguments, **named)
    except kind:
        return True
    return False


sys.modules["torch"] = None  # as if it were not installed: importing it takes seconds
settings = {"target": "host", "soc": "Ascend910B3"}
shift = opreg.load("shift", project=sys.argv[1], **settings)
x, bias = np.arange(12, dtype=np.float32).reshape(2, 6), np.ones(6, np.float32)
np.testing.assert_array_equal(shift(x), x / 2)
np.testing.assert_array_equal(shift(x, bias, alpha=2, steps=3), 2 * x + 3)
np.testing.assert_array_equal(shift(x.T, None, 4.0), 4 * x.T)
assert shift(x).dtype == np.float32 and shift.evidence == "host"

assert raises(TypeError, shift) and raises(TypeError, shift, x, beta=1)
assert raises(TypeError, shift, x.astype(np.int8))
assert raises(ValueError, shift, x, bias[:5]) and raises(ValueError, shift, np.ones(65, np.float32))

os.chdir(sys.argv[1])
np.testing.assert_array_equal(opreg.load("shift", dtype="float32", **settings)(x), x / 2)
assert raises(UserError, opreg.load, "absent", **settings)
assert raises(UserError, opreg.load, "shift", no_such_setting=1)
