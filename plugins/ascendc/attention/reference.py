"""The attention kinds in NumPy, with bounds on honest rounding. Only the checks' processes import this.

Each softmax here is taken over a whole row at once, so it shares no method with the kernels. A bound is of first
order, and counts in units of ROUNDING. It allows for float32's error in each score and each sum, and for one
rounding of each operand that the vector cores hand to the cube.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opreg import backend
from opreg.backend import ROUNDING, Array, Expected
from opreg.hardware import DEFAULT_SOCS, DType
from opreg.model import GRADIENT, Operator

from .score import INDICES, SCORE, Read, read_scores
from .signatures import is_causal, signature_of

Arrays = Mapping[str, Array]

# The most scores that are held at once.
_SCORES = 2**20
# For each type, the most that rounding to it moves a value: relative to a normal one, and at the least.
_ROUNDINGS = {"float16": (2.0**-11, 2.0**-25), "bfloat16": (2.0**-8, 2.0**-126), "float32": (0.0, 2.0**-126)}
# The checks allow a formula four times its first-order bound, which counts in units of 2**-24.
_FORMULA_UNIT = 2.0**-22 / ROUNDING


class _Part(NamedTuple):
    """Some queries of one head, against all their keys. `rows` and `source` index the query's and the key's tensor."""

    rows: tuple[Any, ...]
    source: tuple[int, int]
    query: Array
    key: Array
    value: Array
    hidden: Array
    q_index: Array
    kv_index: Array

    def indices(self) -> dict[str, Array]:
        """Those of each score, by the axes of a Read."""
        given = {"BATCH": self.source[0], "HEAD": self.rows[1], "KV_HEAD": self.source[1], "NONE": 0}
        given |= {"QUERY": self.q_index[:, None], "KEY": self.kv_index}
        shape = len(self.query), len(self.key)
        return {axis: np.broadcast_to(index, shape) for axis, index in given.items()}


def evaluate(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Arrays, attrs: Mapping[str, Any]
) -> Expected:
    signature = signature_of(operator)
    scale = attrs["scale"] or inputs["query"].shape[-1] ** -0.5
    formula = _Formula(operator, dtypes, inputs, attrs)

    def compute(bounds: bool) -> Arrays:
        outputs = {
            tensor.name: np.zeros([dim.evaluate(formula.values) for dim in tensor.shape.dims])
            for tensor in operator.outputs
            if tensor.shape
        }
        for part in _paged_parts(inputs) if signature.paged else _dense_parts(inputs, is_causal(operator)):
            softmax = _Softmax(part, scale, formula, dtypes["query"], bounds)
            if not signature.backward:
                outputs["out"][part.rows] = softmax.out_bound() if bounds else softmax.out
                continue
            found = (softmax.gradient_bounds if bounds else softmax.gradients)(inputs["grad_out"][part.rows])
            outputs["grad_query"][part.rows] = found.query
            outputs["grad_key"][part.source] += found.key
            outputs["grad_value"][part.source] += found.value
            for name, terms in found.reads.items():
                formula.add(outputs, name, part, terms)
        return outputs

    return Expected(compute(bounds=False), lambda: compute(bounds=True))


def make_data(operator: Operator, inputs: Arrays) -> Arrays:
    """NaN wherever a cache holds no sequence's key, as a real one may."""
    if not signature_of(operator).paged or operator.data:
        return {}
    unused = np.ones(inputs["key_cache"].shape, bool)
    for sequence in range(len(inputs["seq_lens"])):
        _, _, blocks, slots = _cached_keys(inputs, sequence)
        unused[blocks, slots] = False
    return {name: np.where(unused, np.nan, inputs[name]) for name in ("key_cache", "value_cache")}


def _dense_parts(inputs: Arrays, causal: bool) -> Iterator[_Part]:
    query, key, value = inputs["query"], inputs["key"], inputs["value"]
    (batch, heads, q_len, _), (_, kv_heads, kv_len, _) = query.shape, key.shape
    step, keys = max(1, _SCORES // max(kv_len, 1)), np.arange(kv_len)
    for sequence, head in np.ndindex(batch, heads):
        source = sequence, head // (heads // kv_heads)
        for first in range(0, q_len, step):
            queries = np.arange(first, min(first + step, q_len))
            hidden = causal & (keys > queries[:, None] + kv_len - q_len)
            rows = sequence, head, queries
            yield _Part(rows, source, query[rows], key[source], value[source], hidden, queries, keys)


def _cached_keys(inputs: Arrays, sequence: int) -> tuple[int, Array, Array, Array]:
    """A sequence's length, the positions of the keys that it has, and the block and the slot of each."""
    count, size = inputs["key_cache"].shape[:2]
    table = np.repeat(inputs["block_table"][sequence], size)[: max(int(inputs["seq_lens"][sequence]), 0)]
    positions = np.flatnonzero((table >= 0) & (table < count))
    return len(table), positions, table[positions], positions % max(size, 1)


def _paged_parts(inputs: Arrays) -> Iterator[_Part]:
    query, kv_heads = inputs["query"], inputs["key_cache"].shape[2]
    batch, heads, _ = query.shape
    for sequence in range(batch):
        length, keys, blocks, slots = _cached_keys(inputs, sequence)
        key, value = (inputs[name][blocks, slots] for name in ("key_cache", "value_cache"))
        hidden, last = np.zeros(1, bool), np.array([length - 1])
        for head in range(heads):
            rows, own = (sequence, head, None), head // (heads // kv_heads)
            yield _Part(rows, (sequence, own), query[rows], key[:, own], value[:, own], hidden, last, keys)


class _Formula:
    """What the formula makes of a part's scores: the new ones, and their slopes by the name of each operand."""

    def __init__(
        self, operator: Operator, dtypes: Mapping[str, DType], inputs: Arrays, attrs: Mapping[str, Any]
    ) -> None:
        shapes = {name: None if array is None else array.shape for name, array in inputs.items()}
        bound = backend.bind(replace(operator, require=()), shapes, attrs, DEFAULT_SOCS[0]).values
        self.values = {name: bound[name] for name in (*operator.dimensions, *attrs)}
        self.inputs = inputs
        self.score = None if operator.formula is None else read_scores(operator)[-1]
        if self.score:
            self.operator, self.dtypes = self.score.as_operator(operator), self.score.dtypes(dtypes)

    def apply(self, part: _Part, scores: Array) -> tuple[Array, Arrays]:
        if not self.score:
            return scores, {SCORE: np.ones(1)}
        changed, *slopes = backend.evaluate(*self._call(part, scores))
        return changed, dict(zip(self.score.slopes, slopes, strict=True))

    def errors(self, part: _Part, scores: Array, errors: Array) -> tuple[Array, Arrays]:
        """The same for their errors: the formula's own, and what it makes of those of the scores."""
        if not self.score:
            return errors, {SCORE: np.zeros(1)}
        exact, low, high = (
            np.array(backend.evaluate(*self._call(part, scores + sign * ROUNDING * errors)))
            for sign in (0, -1, 1)
        )
        passed = np.nan_to_num(np.fmax(abs(low - exact), abs(high - exact)) / ROUNDING, posinf=0)
        changed, *slopes = passed + _FORMULA_UNIT * np.array(backend.magnitudes(*self._call(part, scores)))
        return changed, dict(zip(self.score.slopes, slopes, strict=True))

    def add(self, outputs: Arrays, name: str, part: _Part, terms: Array) -> None:
        """Add each term to the gradient of the element that its score read."""
        assert self.score
        read = self.score.reads[name]
        if self.inputs[read.tensor] is not None:
            inside, places = self._places(read, part)
            gradient = outputs[GRADIENT + read.tensor].reshape(-1)
            gradient += np.bincount(places, terms[inside], gradient.size)

    def _call(self, part: _Part, scores: Array) -> tuple[Any, ...]:
        assert self.score
        indices = part.indices()
        operands: list[Array | None] = [scores, *(indices[axis] for axis in INDICES.values())]
        for read in self.score.reads.values():
            tensor, elements = self.inputs[read.tensor], None
            if tensor is not None:
                inside, places = self._places(read, part)
                elements = np.zeros(scores.shape, tensor.dtype)
                elements[inside] = tensor.reshape(-1)[places]
            operands.append(elements)
        return self.operator, self.dtypes, operands, self.values

    def _places(self, read: Read, part: _Part) -> tuple[Array, Array]:
        """The scores whose indices lie within the tensor, and the flat place of the element for each of those."""
        indices = part.indices()
        inside, places = indices["NONE"] == 0, indices["NONE"]
        for axis, extent in zip(read.axes, self.inputs[read.tensor].shape, strict=True):
            inside, places = inside & (indices[axis] < extent), places * extent + indices[axis]
        return inside, places[inside]


class _Gradients(NamedTuple):
    """`reads` holds a term for each score."""

    query: Array
    key: Array
    value: Array
    reads: Arrays


class _Softmax:
    def __init__(self, part: _Part, scale: float, formula: _Formula, dtype: DType, bounds: bool) -> None:
        self.part, self.scale = part, scale
        self.relative, self.least = _ROUNDINGS[dtype.name]
        scaled = scale * part.query @ part.key.T
        scores, slopes = formula.apply(part, scaled)
        self.slopes = {name: np.where(part.hidden, 0, slope) for name, slope in slopes.items()}
        scores = np.where(part.hidden, -np.inf, scores)
        peaks = scores.max(-1, keepdims=True, initial=-np.inf)
        shifted = scores - np.where(peaks == -np.inf, 0, peaks)
        self.powers = np.exp(shifted)
        sums = self.powers.sum(-1, keepdims=True)
        self.sums = np.where(sums == 0, 1, sums)
        self.weights = self.powers / self.sums
        self.out = self.weights @ part.value
        if bounds:
            of_scaled = abs(scale) * abs(part.query) @ abs(part.key).T
            of_scores, self.of_slopes = formula.errors(part, scaled, of_scaled)
            # An error in a score is a relative error in its exponential. These are over the row's sum.
            self.of_powers = np.where(self.weights > 0, self.weights * (of_scores + abs(shifted) + 1), 0)

    def gradients(self, grad: Array) -> _Gradients:
        changed = self.weights * self._centred(grad)
        reads = {name: changed * slope for name, slope in self.slopes.items()}
        scores = self.scale * reads.pop(SCORE)
        return _Gradients(scores @ self.part.key, scores.T @ self.part.query, self.weights.T @ grad, reads)

    def out_bound(self) -> Array:
        # The kernel rounds each weight before it divides by the sum.
        of_weights = self.of_powers + self._rounding(self.powers) / self.sums
        of_sum = self.of_powers.sum(-1, keepdims=True)
        return np.asarray(of_weights @ abs(self.part.value) + of_sum * abs(self.out))

    def gradient_bounds(self, grad: Array) -> _Gradients:
        part, weights, centred = self.part, self.weights, abs(self._centred(grad))
        of_weights = self.of_powers + weights * self.of_powers.sum(-1, keepdims=True)
        of_mean = (abs(grad) * (self.out_bound() + abs(self.out))).sum(-1, keepdims=True)
        of_changed = of_weights * centred + weights * (abs(grad) @ abs(part.value).T + of_mean)
        reads = {
            name: of_changed * abs(slope) + weights * centred * self.of_slopes[name]
            for name, slope in self.slopes.items()
        }
        of_scores = reads.pop(SCORE) + self._rounding(weights * centred * abs(self.slopes[SCORE]))
        of_scores *= abs(self.scale)
        of_values = (of_weights + self._rounding(weights)).T @ abs(grad)
        return _Gradients(of_scores @ abs(part.key), of_scores.T @ abs(part.query), of_values, reads)

    def _centred(self, grad: Array) -> Array:
        """The gradient of the weights, less its mean under them."""
        grad_weights = grad @ self.part.value.T
        return np.asarray(grad_weights - (self.weights * grad_weights).sum(-1, keepdims=True))

    def _rounding(self, operand: Array) -> Array:
        """The error of rounding a positive operand for the cube, and of its part in the cube's sum."""
        return np.asarray(np.clip(self.least, self.relative * operand, operand) / ROUNDING + operand)
