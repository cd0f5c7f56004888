import numpy as np


def reference(x, residual, gain, offset, *, eps, negate, steps, level):
    total = x + residual
    signed = -total if negate else total
    return signed * gain * steps + (0 if offset is None else offset) + eps * level, total


def data(rng, shapes):
    return {"gain": rng.choice(np.array([0.5, 1.0]), shapes["gain"])}
