"""The attention kinds in NumPy, with bounds on honest rounding. Only the checks' processes import this.

Each softmax here is taken over a whole row at once, so it shares no method with the kernels. A bound is of first
order, and counts in units of ROUNDING. It allows for float32's error in each score and each sum, and for one
rounding of each operand that the vector cores hand to the cube.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from opreg.backend import ROUNDING, Array, Expected
from opreg.hardware import DType
from opreg.model import Operator

from .signatures import is_causal, signature_of

Arrays = Mapping[str, Array]

# The most scores that are held at once.
_SCORES = 2**20
# For each type, the most that rounding to it moves a value: relative to a normal one, and at the least.
_ROUNDINGS = {"float16": (2.0**-11, 2.0**-25), "bfloat16": (2.0**-8, 2.0**-126), "float32": (0.0, 2.0**-126)}


class _Part(NamedTuple):
    """Some queries of one head, against all their keys. `rows` and `source` index the query's and the key's tensor."""

    rows: tuple[Any, ...]
    source: tuple[int, int]
    query: Array
    key: Array
    value: Array
    hidden: Array


def evaluate(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Arrays, attrs: Mapping[str, Any]
) -> Expected:
    signature = signature_of(operator)
    scale = attrs["scale"] or inputs["query"].shape[-1] ** -0.5

    def compute(bounds: bool) -> Arrays:
        shapes = {
            name: inputs[name.removeprefix("grad_")].shape for name in signature.outputs if name != "out"
        }
        outputs = {name: np.zeros(shapes.get(name, inputs["query"].shape)) for name in signature.outputs}
        for part in _paged_parts(inputs) if signature.paged else _dense_parts(inputs, is_causal(operator)):
            softmax = _Softmax(part, scale, dtypes["query"])
            if signature.backward:
                method = softmax.gradient_bounds if bounds else softmax.gradients
                query, key, value = method(inputs["grad_out"][part.rows])
                outputs["grad_query"][part.rows] = query
                outputs["grad_key"][part.source] += key
                outputs["grad_value"][part.source] += value
            else:
                outputs["out"][part.rows] = softmax.out_bound() if bounds else softmax.out
        return outputs

    return Expected(compute(bounds=False), lambda: compute(bounds=True))


def make_data(operator: Operator, inputs: Arrays) -> Arrays:
    """NaN wherever a cache holds no sequence's key, as a real one may."""
    if not signature_of(operator).paged or operator.data:
        return {}
    unused = np.ones(inputs["key_cache"].shape, bool)
    for sequence in range(len(inputs["seq_lens"])):
        _, blocks, slots = _cached_keys(inputs, sequence)
        unused[blocks, slots] = False
    return {name: np.where(unused, np.nan, inputs[name]) for name in ("key_cache", "value_cache")}


def _dense_parts(inputs: Arrays, causal: bool) -> Iterator[_Part]:
    query, key, value = inputs["query"], inputs["key"], inputs["value"]
    (batch, heads, q_len, _), (_, kv_heads, kv_len, _) = query.shape, key.shape
    step = max(1, _SCORES // max(kv_len, 1))
    for sequence, head in np.ndindex(batch, heads):
        source = sequence, head // (heads // kv_heads)
        for first in range(0, q_len, step):
            queries = np.arange(first, min(first + step, q_len))
            hidden = causal & (np.arange(kv_len) > queries[:, None] + kv_len - q_len)
            rows = sequence, head, queries
            yield _Part(rows, source, query[rows], key[source], value[source], hidden)


def _cached_keys(inputs: Arrays, sequence: int) -> tuple[Array, Array, Array]:
    """The positions of the keys that a sequence has, and the block and the slot of each."""
    count, size = inputs["key_cache"].shape[:2]
    table = np.repeat(inputs["block_table"][sequence], size)[: max(int(inputs["seq_lens"][sequence]), 0)]
    positions = np.flatnonzero((table >= 0) & (table < count))
    return positions, table[positions], positions % max(size, 1)


def _paged_parts(inputs: Arrays) -> Iterator[_Part]:
    query, kv_heads = inputs["query"], inputs["key_cache"].shape[2]
    batch, heads, _ = query.shape
    for sequence in range(batch):
        _, blocks, slots = _cached_keys(inputs, sequence)
        key, value = (inputs[name][blocks, slots] for name in ("key_cache", "value_cache"))
        for head in range(heads):
            rows, own = (sequence, [head]), head // (heads // kv_heads)
            yield _Part(rows, (sequence, own), query[rows], key[:, own], value[:, own], np.zeros(1, bool))


class _Softmax:
    def __init__(self, part: _Part, scale: float, dtype: DType) -> None:
        self.part, self.scale = part, scale
        self.relative, self.least = _ROUNDINGS[dtype.name]
        scores = np.where(part.hidden, -np.inf, scale * part.query @ part.key.T)
        peaks = scores.max(-1, keepdims=True, initial=-np.inf)
        self.shifted = scores - np.where(peaks == -np.inf, 0, peaks)
        powers = np.exp(self.shifted)
        sums = powers.sum(-1, keepdims=True)
        self.sums = np.where(sums == 0, 1, sums)
        self.weights = powers / self.sums
        self.out = self.weights @ part.value

    def gradients(self, grad: Array) -> tuple[Array, Array, Array]:
        grad_scores = self.weights * self._centred(grad) * self.scale
        return grad_scores @ self.part.key, grad_scores.T @ self.part.query, self.weights.T @ grad

    def out_bound(self) -> Array:
        # The kernel rounds each weight before it divides by the sum.
        rounding = self._rounding(self.weights * self.sums) / self.sums
        errors = self._power_errors()
        return np.asarray(
            (errors + rounding) @ abs(self.part.value) + errors.sum(-1, keepdims=True) * abs(self.out)
        )

    def gradient_bounds(self, grad: Array) -> tuple[Array, Array, Array]:
        part, weights, centred = self.part, self.weights, abs(self._centred(grad))
        errors = self._power_errors()
        of_weights = errors + weights * errors.sum(-1, keepdims=True)
        of_mean = (abs(grad) * (self.out_bound() + abs(self.out))).sum(-1, keepdims=True)
        of_centred = abs(grad) @ abs(part.value).T + of_mean
        of_scores = abs(self.scale) * (
            of_weights * centred + weights * of_centred + self._rounding(weights * centred)
        )
        of_weights += self._rounding(weights)
        return of_scores @ abs(part.key), of_scores.T @ abs(part.query), of_weights.T @ abs(grad)

    def _centred(self, grad: Array) -> Array:
        """The gradient of the weights, less its mean under them."""
        grad_weights = grad @ self.part.value.T
        return np.asarray(grad_weights - (self.weights * grad_weights).sum(-1, keepdims=True))

    def _power_errors(self) -> Array:
        """The error of each exponential, over its row's sum. An error in a score is a relative error there."""
        scores = abs(self.scale) * abs(self.part.query) @ abs(self.part.key).T
        return np.where(self.weights > 0, self.weights * (scores + abs(self.shifted) + 1), 0)

    def _rounding(self, operand: Array) -> Array:
        """The error of rounding a positive operand for the cube, and of its part in the cube's sum."""
        return np.asarray(np.clip(self.least, self.relative * operand, operand) / ROUNDING + operand)
