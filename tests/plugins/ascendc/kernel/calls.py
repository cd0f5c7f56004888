"""Calls the operators of the project in the working directory, and prints what each call gave."""

import json
import warnings

import numpy as np

import opreg


def outcome(call):
    try:
        return call().tolist()
    except ValueError as error:
        return str(error)


def warnings_of(call):
    with warnings.catch_warnings(record=True) as caught:
        call()
    return np.array([str(each.message) for each in caught])


scaled, templated, keyed = map(opreg.load, ["scaled", "templated", "keyed"])
x, count = np.arange(4, dtype=np.int32), np.array([3])
calls = {
    "longest": lambda: scaled(np.ones(65535, np.int32))[-1:],
    "too long": lambda: scaled(np.ones(65536, np.int32)),
    "counted": lambda: templated(x, count, mode="multiply", negate=True),
    "refused": lambda: templated(x, count, mode="divide"),
    "unselected": lambda: templated(x, count, mode="unselected"),
    "misdeclared": lambda: warnings_of(lambda: templated(x, count, slack=1)),
    "no blocks": lambda: keyed(np.zeros(13, np.int32)),
    "empty": lambda: keyed(np.zeros(0, np.int32)),
}
print(json.dumps({name: outcome(call) for name, call in calls.items()}))
