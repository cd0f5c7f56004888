"""Explain an output that failed: the figures, the first bad element and a likely cause."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opreg.checks.data import Inputs
from opreg.checks.tolerance import Verdict, spacing
from opreg.hardware import DType
from opreg.values.arrays import Array, bits, store

_NO_MATMUL = "the Matmul never ran or wrote back: see its Init or registration, and that a cube core runs it"
_SMALL = 0.01  # of the value, or of a typical one
_MAP_BINS = 64
_PLOT_BINS = 48
_PLOT_SAMPLES = 2**14


@dataclass(frozen=True)
class Outcome:
    """One output of one case, judged. `cube` says whether a matrix unit computed it."""

    name: str
    dtype: DType
    actual: Array
    exact: Array
    verdict: Verdict
    inputs: Inputs
    cube: bool = False

    @cached_property
    def found(self) -> Array:
        with np.errstate(invalid="ignore"):
            return self.actual.reshape(-1).astype(np.float64)

    @cached_property
    def places(self) -> Array:
        return np.flatnonzero(self.verdict.bad)

    @property
    def all_zero(self) -> bool:
        return bool(self.actual.size) and not self.found.any()

    def metrics(self, plot: bool = False) -> dict[str, Any]:
        """The errors are those of the elements that are finite on both sides."""
        errors = self.verdict.errors
        finite = np.isfinite(errors)
        figures: dict[str, Any] = {
            "elements": errors.size,
            "bad": self.places.size,
            "max_error": float(errors.max(initial=0, where=finite)),
            "mean_error": float(errors.sum(where=finite) / max(1, finite.sum())),
        }
        if self.places.size:
            figures |= {"shape": list(self.actual.shape), "first_bad": self._index(), "bad_map": self._map()}
        if plot and (points := self._plot()):
            figures["error_by_input"] = points
        return figures

    def explain(self) -> str:
        figures, first = self.metrics(), self.places[0]
        index = self._index()
        got = "nothing (never written)" if self.verdict.unwritten[first] else self._show(self.actual, index)
        lines = [
            f"{self.name}: {self.places.size:,} of {self.actual.size:,} are wrong ({self.verdict.rule})",
            f"max error {figures['max_error']:.3g}, mean error {figures['mean_error']:.3g}"
            + (
                f", apart from {count:,} NaN or infinite"
                if (count := np.isinf(self.verdict.errors).sum())
                else ""
            )
            + f"; all zero: {'yes' if self.all_zero else 'no'}",
            f"first at index {index}: got {got}, expected {self._expected(index)}",
        ]
        if inputs := [text for name, array in self.inputs.items() if (text := self._input(name, array))]:
            lines.append(f"with {', '.join(inputs)}")
        return "\n  ".join([*lines, f"likely cause: {self._cause()}"])

    def _index(self) -> list[int]:
        return [int(each) for each in np.unravel_index(self.places[0], self.actual.shape)]

    @staticmethod
    def _show(array: Array, index: list[int]) -> str:
        """A bool is shown as its byte, since a kernel can store one that is neither 0 nor 1."""
        value = (bits(array) if array.dtype.kind == "b" else array)[tuple(index)]
        return str(int(value)) if array.dtype.kind in "iub" else f"{float(value):.9g}"

    def _expected(self, index: list[int]) -> str:
        """An integer output is compared with the reference as its type holds it, so that is what is shown."""
        exact = np.asarray(self.exact[tuple(index)]).reshape(1)
        if self.dtype.kind == "float":
            return self._show(exact, [0])
        stored = self._show(store(exact, self.dtype), [0])
        return stored if int(stored) == exact.item() else f"{stored} (from {exact.item()!r})"

    def _input(self, name: str, array: Array | None) -> str:
        """The element at the same place, if the input has one, or else the range of its row or of it all."""
        if array is None or not array.size:
            return f"{name} absent" if array is None else ""
        index, shape = self._index(), self.actual.shape
        tail = shape[len(shape) - array.ndim :]
        if (
            not self.cube
            and array.ndim <= len(shape)
            and all(a in (1, b) for a, b in zip(array.shape, tail, strict=True))
        ):
            own = [i % n for i, n in zip(index[len(shape) - array.ndim :], array.shape, strict=True)]
            return f"{name} = {self._show(array, own)}"
        row = index[: array.ndim - 1] if array.shape[:-1] in (shape, shape[:-1]) else []
        values = array[tuple(row)].astype(np.float64)
        return (
            f"{name}{row or ''} in [{np.fmin.reduce(values, None):.6g}, {np.fmax.reduce(values, None):.6g}]"
        )

    def _cause(self) -> str:
        causes = (self._unfinished, self._not_finite, self._not_bool, self._moved, self._rounding)
        return next(filter(None, (cause() for cause in causes)), None) or self._misplaced()

    def _unfinished(self) -> str | None:
        unwritten, size = self.verdict.unwritten, self.actual.size
        if unwritten.all():
            return (
                _NO_MATMUL
                if self.cube
                else "nothing was written: the kernel did not run, or never copied out"
            )
        if unwritten.any():
            first, count = int(unwritten.argmax()), int(unwritten.sum())
            if first + count == size:
                return (
                    f"the last {count:,} elements, from {first:,} on, were never written: a tail is dropped"
                )
            return f"{count:,} elements, the first at {first:,}, were never written: a tile is left out"
        if self.all_zero:
            lost = "the result never reached the buffer that is copied out"
            return f"the output is all zero: {_NO_MATMUL if self.cube else lost}"
        return None

    def _not_finite(self) -> str | None:
        found, exact = self.found[self.places], self.exact.reshape(-1)[self.places].astype(np.float64)
        if (np.isinf(found) & np.isfinite(exact)).mean() > 0.25:
            return "an intermediate overflows, though the result fits: rearrange it, or narrow the `domain`"
        if (np.isnan(found) & ~np.isnan(exact)).mean() > 0.25:
            return "NaN from inf - inf, 0 * inf or 0 / 0 on the way, or from memory that holds no data"
        if not np.isfinite(exact).any():
            return "a NaN or an infinity is lost: the method and the reference differ at special values"
        return None

    def _not_bool(self) -> str | None:
        if self.dtype.kind == "bool" and (bits(self.actual) > 1).any():
            return "a bool is the byte 0 or 1, and the kernel stores others, such as a mask's bits"
        return None

    @property
    def _stride(self) -> str:
        return (
            "see SetOrgShape, the transposes and Ka against Kb"
            if self.cube
            else "see the offsets and strides"
        )

    def _moved(self) -> str | None:
        """Sorting also matches values that are each a little off, so the errors must be as large as their spread."""
        errors = self.verdict.errors[self.places]
        held = np.sort(self.found[self.places])
        due = np.sort(store(self.exact, self.dtype).reshape(-1)[self.places].astype(np.float64))
        finite = np.isfinite(held) & np.isfinite(due)
        if finite.sum() < 2 or np.isclose(held, due, rtol=2e-3).mean() <= 0.98:
            return None
        error, spread = np.median(errors), np.median(np.abs(due[finite] - np.median(due[finite])))
        if error > 0.2 * spread and error > 10 * np.median(np.abs(held[finite] - due[finite])):
            return f"the right values are in the wrong places, from a wrong stride or a transpose: {self._stride}"
        return None

    def _rounding(self) -> str | None:
        places, exact = self.places, self.exact.reshape(-1)
        errors = self.verdict.errors[places]
        if self.dtype.kind != "float":
            if exact.dtype.kind == "f" and (self.found[places] == np.trunc(exact[places])).mean() > 0.9:
                return "the kernel truncates; a store to an integer rounds half to even"
            if exact.dtype.kind == "f" and errors.max() <= 1:
                return "values are rounded the wrong way; a store to an integer rounds half to even"
            return None
        sizes = np.abs(exact.astype(np.float64))
        typical = float(np.mean(sizes, where=np.isfinite(sizes))) if np.isfinite(sizes).any() else 0.0
        reach = np.maximum(sizes[places], typical)
        if (errors <= np.maximum(_SMALL * reach, 4 * spacing(reach, self.dtype))).all():
            if self.cube:
                return "the errors are small: the order of accumulation, or partial sums in a narrow type"
            return (
                "the errors are small: cancellation, the order of a sum, or an intermediate in a narrow type"
            )
        return None

    def _misplaced(self) -> str:
        places, size = self.places, self.actual.size
        if places.size > 0.6 * size:
            wrong = (
                "a wrong stride or shape"
                if self.cube
                else "other arithmetic than the reference's, or a wrong stride"
            )
            return f"most elements are wrong, from {wrong}: {self._stride}"
        box = [(int(axis.min()), int(axis.max()) + 1) for axis in np.unravel_index(places, self.actual.shape)]
        inside = int(np.prod([stop - start for start, stop in box]))
        runs = 1 + int((np.diff(places) > 1).sum())
        if (inside < size and places.size > max(1, 0.6 * inside)) or places.size >= 8 * runs:
            where = ", ".join(f"{start}:{stop}" for start, stop in box)
            bound = (
                "a tail, or a shape above the static bound" if self.cube else "a tail, or one core's share"
            )
            return f"only some tiles are wrong, all within [{where}]: {bound}"
        return "scattered elements are wrong: the method may differ from the reference for such inputs"

    def _map(self) -> list[list[float]]:
        """The share of bad elements in each cell of a grid over rows and the last axis."""
        bad = self.verdict.bad.reshape(-1, self.actual.shape[-1] if self.actual.ndim else 1)
        counts, cells = bad, np.ones((1, 1))
        for axis, bins in enumerate((_MAP_BINS // 4, _MAP_BINS)):
            starts = np.unique(np.arange(bins) * bad.shape[axis] // bins)
            counts = np.add.reduceat(counts, starts, axis, np.int64)
            cells = cells * np.expand_dims(np.diff(starts, append=bad.shape[axis]), 1 - axis)
        return list((np.ceil(counts / cells * 100) / 100).tolist())

    def _plot(self) -> Mapping[str, Any] | None:
        """The largest error in ULP for equal shares of the first input's values, if it has the same shape."""
        name, array = next(iter(self.inputs.items()))
        if array is None or array.shape != self.actual.shape or self.dtype.kind != "float" or self.cube:
            return None
        with np.errstate(all="ignore"):
            x = array.reshape(-1)[:_PLOT_SAMPLES].astype(np.float64)
            steps = spacing(np.nan_to_num(self.exact.reshape(-1)[: x.size].astype(np.float64)), self.dtype)
            ulps = self.verdict.errors[: x.size] / steps
        order = np.argsort(x)[np.isfinite(np.sort(x))]
        points = [
            [float(f"{x[part[part.size // 2]]:.4g}"), float(f"{ulps[part].max():.3g}")]
            for part in np.array_split(order, _PLOT_BINS)
            if part.size
        ]
        return {"input": name, "points": points} if points else None
