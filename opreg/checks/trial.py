"""Run one case on a variant, and judge its outputs."""

from __future__ import annotations

import contextlib

import numpy as np

from opreg.checks.case import MAX_CASE_BYTES, Case
from opreg.checks.data import Inputs, make_inputs
from opreg.checks.diagnosis import Outcome
from opreg.checks.doubts import nan_from_finite
from opreg.checks.references import Reference
from opreg.checks.subject import Subject
from opreg.checks.tolerance import Verdict, judge, marker
from opreg.checks.tolerance_rules import choose_rule
from opreg.execute.capacity import memory_limit
from opreg.model import Variant
from opreg.results import Finding
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import Call, Launcher
from opreg.values.arrays import Array, bits

# The float64 copies that a reference and the comparison hold at once, per element of a case's tensors.
_WORKING_BYTES = 32
_REDRAWS = 8
_CHANCE_ELEMENTS = 64


def make_call(case: Case, variant: Variant, checked: bool = True) -> Call:
    return Call(variant, case.binding, case.attrs, case.ranks, case.extras.get("options", {}), checked)


def close_quietly(launcher: Launcher) -> None:
    """After a fault a device refuses even this, and the fault is what the row must tell."""
    with contextlib.suppress(LaunchError):
        launcher.close()


def require_memory(case: Case, variant: Variant) -> None:
    """Raises UnavailableError for a case that is too large, before anything is allocated."""
    size = case.size(variant)
    if size > MAX_CASE_BYTES:
        raise UnavailableError(
            f"too large: its tensors take {size:,} bytes, and the limit is {MAX_CASE_BYTES:,}"
        )
    needed, memory = 2 * size + _WORKING_BYTES * case.elements, memory_limit()
    if needed > memory // 2:
        raise UnavailableError(
            f"too large here: its tensors take {size:,} bytes, and checking them about {needed:,}, "
            f"over half of the {memory:,} bytes of memory"
        )


class Trial:
    """A case with its reference, and with its own data unless `inputs` are given."""

    def __init__(self, subject: Subject, case: Case, inputs: Inputs | None = None) -> None:
        require_memory(case, subject.variant)
        self.subject, self.case = subject, case
        small = case.elements < _CHANCE_ELEMENTS
        for attempt in range(_REDRAWS if small else 1):
            self.inputs: Inputs = inputs or make_inputs(subject, case, attempt)
            self.reference = Reference(subject, case, self.inputs)
            filled = [values for values in self.reference.values.values() if values.size]
            self.vacuous = bool(filled) and all(np.isnan(values).all() for values in filled)
            if not self.vacuous:
                break
        # Such data can be all NaN by chance, or by design, in an operator that the other cases do prove.
        self.excusable = small or case.extras.get("fill", "uniform") != "uniform"

    def fresh_outputs(self) -> dict[str, Array]:
        """Markers, or for a tensor updated in place a copy of its input."""
        dtypes = self.subject.variant.dtypes
        return {
            name: marker(exact, dtypes[name]) if (given := self.inputs.get(name)) is None else given.copy()
            for name, exact in self.reference.values.items()
        }

    def run(self, launcher: Launcher, variant: Variant | None = None) -> Finding:
        """The `status`, `metrics` and `message` of the case's row."""
        outputs = self.fresh_outputs()
        before = {name: array.copy() for name, array in outputs.items() if name not in self.inputs}
        launcher.run(make_call(self.case, variant or self.subject.variant), self.inputs, outputs)
        return self.judge(outputs, before)

    def judge(self, outputs: dict[str, Array], before: dict[str, Array]) -> Finding:
        """`before` holds the markers that the outputs started from."""
        if not self.reference.exists:
            return self._unjudged(outputs, before)
        outcomes = [self._outcome(name, array, before.get(name)) for name, array in outputs.items()]
        failures = [outcome.explain() for outcome in outcomes if not outcome.verdict.passed]
        plot = self.case.extras.get("fill") == "range"
        metrics = {each.name: each.metrics(plot or not each.verdict.passed) for each in outcomes}
        if failures:
            return {"status": "failed", "message": "\n".join(failures), "metrics": metrics}
        if self.vacuous:
            message = "the reference is all NaN, so this case proves nothing"
            if self.excusable:
                return {"status": "skipped", "message": message}
            remedy = "give the inputs a `domain` on which the operator is defined"
            return {"status": "failed", "message": f"{message}\n  {remedy}"}
        if warnings := list(nan_from_finite(self.inputs, outputs)):
            return {"status": "passed", "metrics": metrics, "warnings": warnings}
        return {"status": "passed", "metrics": metrics}

    def _unjudged(self, outputs: dict[str, Array], before: dict[str, Array]) -> Finding:
        """Without a reference a case cannot pass, but a fault or a marker that is left still fails it."""
        for name, held in before.items():
            left = np.flatnonzero(bits(outputs[name]) == bits(held))
            # Only a NaN's payload is sure to be the marker. An integer's may be a result.
            if left.size and held.itemsize > 1 and self.subject.variant.dtypes[name].kind == "float":
                message = (
                    f"{name}: {left.size:,} of {held.size:,} were never written, the first at {left[0]:,}"
                )
                return {"status": "failed", "message": message}
        remedy = "add `reference: file.py:function`, numpy.NAME or torch.NAME"
        return {
            "status": "skipped",
            "message": f"it ran, but there is no reference to compare with; {remedy}",
        }

    def _outcome(self, name: str, actual: Array, before: Array | None) -> Outcome:
        operator, variant = self.subject.operator, self.subject.variant
        tensor = next(tensor for tensor in operator.outputs if tensor.name == name)
        tolerances = [
            self.case.extras.get("tolerance"),
            tensor.tolerance,
            operator.tolerance,
        ]
        dtype, exact = variant.dtypes[name], self.reference.values[name]
        rule = {} if tolerances[0] == "default" else choose_rule(tolerances, dtype, variant.dtype)

        def judged(wanted: Array) -> Verdict:
            return judge(actual, wanted, dtype, rule, lambda: self.reference.slack()[name], before)

        verdict = judged(exact)
        if not verdict.passed and not np.isfinite(actual).all():
            for other in self.reference.alternatives():
                nearer = (judged(other[name]).errors < verdict.errors).reshape(exact.shape)
                exact = np.where(nearer & ~np.isfinite(other[name]), other[name], exact)
                verdict = judged(exact)
        return Outcome(name, dtype, actual, exact, verdict, self.inputs, operator.cube)
